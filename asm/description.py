"""A sentence about a song, from its tags' categories."""

import re
from collections.abc import Sequence
from pathlib import Path

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from hmmkit import HmmkitError
from hmmkit.files import StrPath, read_text

DEFAULT_TEMPLATE = Path(__file__).with_name("description.jinja")


class Describer:
    """Fills a Jinja template. A tag's category is what comes before its first hyphen, colon, slash or underscore.

    >>> Describer()(["genre-pop", "mood: calm", "genre-electronic", "mood: warm", "live"])
    'This is a pop song that also has an electronic feel. Its mood is calm and warm. It is tagged live.'
    """

    def __init__(self, template: StrPath | None = None) -> None:
        self._path = template or DEFAULT_TEMPLATE
        environment = SandboxedEnvironment(undefined=jinja2.StrictUndefined)
        environment.filters |= {"a": _with_article, "listed": _listed}
        try:
            self._template = environment.from_string(read_text(self._path))
        except jinja2.TemplateSyntaxError as error:
            raise HmmkitError(f"{self._path}:{error.lineno}: {error.message}") from None

    def __call__(self, tags: Sequence[str]) -> str:
        """The description of a song that has these tags, best first."""
        unused = dict.fromkeys(tags)

        def category(*names: str) -> list[str]:
            prefix = re.compile(rf"(?:{'|'.join(map(re.escape, names))})\s*[-:/_]+\s*(.+)", re.IGNORECASE)
            words = {tag: match[1].replace("_", " ") for tag in tags if (match := prefix.fullmatch(tag))}
            for tag in words:
                unused.pop(tag, None)
            return list(words.values())

        try:
            return " ".join(
                self._template.render(tags=list(tags), category=category, rest=lambda: list(unused)).split()
            )
        except (jinja2.TemplateError, TypeError) as error:
            raise HmmkitError(f"{self._path}: {error}") from None


def _with_article(word: str) -> str:
    return f"{'an' if word.lower().startswith(tuple('aeiou')) else 'a'} {word}"


def _listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
