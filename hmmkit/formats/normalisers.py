"""HTK's files of a speaker's mean and variance, and the masks that find a speaker in a file's name."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, write_text
from hmmkit.formats.lines import read_plain

_FIELD = re.compile(r"\s*+<(\w++)>\s*+(?:<(\w++)>)?([^<]*+)")
_WILDCARDS = {"%": "(.)", "?": ".", "*": ".*?"}


class Normaliser(NamedTuple):
    """The kind of some frames, and any of their count, mean (D,) and variance (D,)."""

    kind: str
    frames: int | None = None
    mean: Floats | None = None
    variance: Floats | None = None


def speaker_of(name: str, mask: str) -> str:
    """The characters of a name at the mask's % signs. * stands for any characters and ? for one.

    >>> speaker_of("data/ann_01.mfc", "*/%%%_*")
    'ann'
    """
    if not (match := _compiled(mask).fullmatch(name)) or not match.groups():
        raise HmmkitError(f"the mask {mask} picks no speaker out of {name}")
    return "".join(match.groups())


def read_normaliser(path: StrPath) -> Normaliser:
    """What HCompV -c wrote. The <VARSCALE> of a file for VARSCALEFN is given as a variance."""
    text, at, normaliser = read_plain(path).rstrip(), 0, Normaliser("")
    while at < len(text) or not at:
        try:
            if not (match := _FIELD.match(text, at)):
                raise ValueError
            normaliser = _with_field(normaliser, match[1].upper(), match[2], match[3].split())
        except ValueError:
            line = text.count("\n", 0, at) + 1
            wanted = "<CEPSNORM> and a kind, or <MEAN>, <VARIANCE> or <VARSCALE> with a size and that many numbers"
            raise HmmkitError(f"{path}:{line}: {wanted} is needed") from None
        at = match.end()
    return normaliser


def write_normaliser(path: StrPath, normaliser: Normaliser) -> None:
    kind, frames, mean, variance = normaliser
    lines = [f"<CEPSNORM> <{kind}>", *([] if frames is None else [f"<NFRAMES> {frames}"])]
    for keyword, values in ("MEAN", mean), ("VARIANCE", variance):
        if values is not None:
            lines += [f"<{keyword}> {len(values)}", "".join(f" {value:e}" for value in values)]
    write_text(path, "\n".join(lines) + "\n")


def _with_field(normaliser: Normaliser, keyword: str, kind: str | None, words: list[str]) -> Normaliser:
    if keyword == "CEPSNORM" and kind and not words:
        return normaliser._replace(kind=kind)
    size, *numbers = words
    values = np.array(numbers, float)
    if keyword == "NFRAMES" and not numbers:
        return normaliser._replace(frames=int(size))
    if int(size) == len(values) and (abs(values) < 1e38).all():
        if keyword == "MEAN":
            return normaliser._replace(mean=values)
        if keyword in ("VARIANCE", "VARSCALE") and (values > 0).all():
            return normaliser._replace(variance=values)
    raise ValueError


@lru_cache
def _compiled(mask: str) -> re.Pattern[str]:
    return re.compile("".join(_WILDCARDS.get(character) or re.escape(character) for character in mask))
