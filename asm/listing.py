"""Songs' tags as text, TSV or JSON, written a song at a time."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple

from hmmkit.tables import format_table


class Entry(NamedTuple):
    """`span` is the start and end, in seconds, of an entry that is for one stretch of a song."""

    path: str
    tags: dict[str, float]
    description: str | None = None
    at_chance: Collection[str] = ()
    span: tuple[float, ...] = ()


def as_text(entries: Iterable[Entry]) -> Iterator[str]:
    """For people: each song's path, with its tags below it."""
    previous = None
    for path, scores, description, at_chance, span in entries:
        named = {f"{tag} (at chance)" if tag in at_chance else tag: score for tag, score in scores.items()}
        if span:
            tags = description or ", ".join(f"{tag} {score:.2f}" for tag, score in named.items()) or "-"
            lines = ["-".join(f"{time // 60:.0f}:{time % 60:04.1f}" for time in span) + f"  {tags}"]
        else:
            lines = [description] if description else [f"{score:6.2f}  {tag}" for tag, score in named.items()]
        heading = [] if span and path == previous else [path]
        indented = [f"  {line}" for line in lines or ["no tag passes its threshold"]]
        yield "".join(f"{printable(line)}\n" for line in heading + indented)
        previous = path


def as_tsv(entries: Iterable[Entry]) -> Iterator[str]:
    """A row for each song and tag."""
    for path, scores, description, _, span in entries:
        rows = [(path, *span, tag, round(score, 6)) for tag, score in scores.items()]
        yield format_table([(path, *span, description)] if description else rows)


def as_json(entries: Iterable[Entry]) -> Iterator[str]:
    """The pieces of one JSON array, with an object a line."""
    yield "["
    for index, (path, scores, description, at_chance, span) in enumerate(entries):
        song: dict[str, Any] = {"path": path, **dict(zip(("start", "end"), span, strict=False))}
        song["tags"] = {tag: round(score, 6) for tag, score in scores.items()}
        extras = {"description": description, "at_chance": [tag for tag in scores if tag in at_chance]}
        yield f"{',' if index else ''}\n  {json.dumps(song | {key: value for key, value in extras.items() if value})}"
    yield "\n]\n"


def printable(text: str) -> str:
    """With control characters spelt out, so that a terminal does not obey them."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


FORMATS: dict[str, Callable[[Iterable[Entry]], Iterator[str]]] = {"text": as_text, "tsv": as_tsv, "json": as_json}
