"""Songs' tags as text, TSV or JSON, written a song at a time."""

import json
from collections.abc import Callable, Iterable, Iterator

from hmmkit.tables import format_table

Results = Iterable[tuple[str, dict[str, float]]]


def choose(scores: dict[str, float], count: int | None) -> dict[str, float]:
    """From scores that are best first: the first `count`, or with no count those above zero."""
    return {tag: round(score, 6) for tag, score in list(scores.items())[:count] if count or score > 0}


def as_text(results: Results) -> Iterator[str]:
    for path, scores in results:
        lines = [f"  {score:6.2f}  {_printable(tag)}\n" for tag, score in scores.items()]
        yield f"{_printable(path)}\n" + ("".join(lines) or "  no tag passes its threshold\n")


def as_tsv(results: Results) -> Iterator[str]:
    for path, scores in results:
        yield format_table((path, tag, score) for tag, score in scores.items())


def as_json(results: Results) -> Iterator[str]:
    yield "["
    for index, (path, scores) in enumerate(results):
        yield f"{',' if index else ''}\n  {json.dumps({'path': path, 'tags': scores})}"
    yield "\n]\n"


def _printable(text: str) -> str:
    """With control characters spelt out, so that a terminal does not obey them."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


FORMATS: dict[str, Callable[[Results], Iterator[str]]] = {"text": as_text, "tsv": as_tsv, "json": as_json}
