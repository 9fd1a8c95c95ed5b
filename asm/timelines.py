"""How the tags change through a song."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from asm.recording import Recording, SilenceError, windows
from asm.tagger import Tagger
from hmmkit import HmmkitError
from hmmkit.files import StrPath

WINDOW = 15.0


class Moment(NamedTuple):
    """A stretch of a song, in seconds, and its tags' scores, best first."""

    start: float
    end: float
    tags: dict[str, float]


def timeline(tagger: Tagger, path: StrPath, window: float = WINDOW) -> list[Moment]:
    """Every tag's score in windows of that many seconds, which overlap by half. Silent windows are left out."""
    if not 1 <= window <= 600:
        raise HmmkitError(f"the window is {window:g} s, but must be from 1 to 600")
    rate, moments = tagger.settings.features.rate, []
    step = round(window * rate / 2)
    for number, samples in enumerate(windows(Recording(path, tagger.settings).blocks(), 2 * step, step)):
        with suppress(SilenceError):
            scores = tagger.tag_recording(Recording(path, tagger.settings, samples=samples))
            moments.append(Moment(number * step / rate, (number * step + len(samples)) / rate, scores))
    if not moments:
        raise SilenceError(f"{path}: there is no sound in it")
    return moments


def notable(tagger: Tagger, moments: Sequence[Moment], top: int | None = None) -> list[str]:
    """The tags to plot, best first: the `top` highest peaks, or else all that pass at some time."""
    peaks = {tag: max(moment.tags[tag] for moment in moments) for tag in tagger.tags}
    best_first = sorted(peaks if top else tagger.passing(peaks), key=lambda tag: -peaks[tag])
    return [tag for tag in best_first if tag not in tagger.at_chance][:top]
