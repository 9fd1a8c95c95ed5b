"""Songs' tags as text, TSV or JSON, written a song at a time."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from hmmkit.tables import format_table


class Entry(NamedTuple):
    path: str
    tags: dict[str, float]
    description: str | None = None


def as_text(entries: Iterable[Entry]) -> Iterator[str]:
    for path, scores, description in entries:
        lines = [description] if description else [f"{score:6.2f}  {tag}" for tag, score in scores.items()]
        yield "\n  ".join(map(_printable, [path, *(lines or ["no tag passes its threshold"])])) + "\n"


def as_tsv(entries: Iterable[Entry]) -> Iterator[str]:
    for path, scores, description in entries:
        rows = [(path, tag, round(score, 6)) for tag, score in scores.items()]
        yield format_table([(path, description)] if description else rows)


def as_json(entries: Iterable[Entry]) -> Iterator[str]:
    yield "["
    for index, (path, scores, description) in enumerate(entries):
        song = {"path": path, "tags": {tag: round(score, 6) for tag, score in scores.items()}}
        yield f"{',' if index else ''}\n  {json.dumps(song | ({'description': description} if description else {}))}"
    yield "\n]\n"


def _printable(text: str) -> str:
    """With control characters spelt out, so that a terminal does not obey them."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


FORMATS: dict[str, Callable[[Iterable[Entry]], Iterator[str]]] = {"text": as_text, "tsv": as_tsv, "json": as_json}
