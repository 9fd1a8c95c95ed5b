"""The sound that a song is judged by: of bounded length, without its silences, and at one loudness."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from asm.recording import windows
from hmmkit.arrays import Floats

_SECONDS = 30
_MOST = 16
_SHORTEST_SECONDS = 9  # the views of rhythm need that much
_SILENCE = 1e-3  # of the peak
_PAUSE_SECONDS = 1  # a shorter silence is part of the music
_LEVEL = 0.1


def excerpts_of(blocks: Iterable[Floats], rate: int) -> Floats:
    """(excerpts, samples), of about 30 s each. There are none if all is silent, and a short sound is repeated."""
    pieces = _spread(piece for piece in windows(blocks, _SECONDS * rate, _SECONDS * rate) if piece.any())
    if not pieces:
        return np.empty((0, 0), np.float32)
    sound = _without_silence(np.concatenate(pieces), rate)
    count = max(round(len(sound) / (_SECONDS * rate)), 1)
    excerpts = np.resize(sound, (count, max(len(sound) // count, _SHORTEST_SECONDS * rate)))
    return excerpts * (_LEVEL / np.sqrt(np.square(excerpts).mean(axis=1, keepdims=True)))


def _spread(pieces: Iterable[Floats]) -> list[Floats]:
    """Evenly spaced pieces of a stream whose length is not known: all of them, if they are few."""
    kept, step = list[Floats](), 1
    for number, piece in enumerate(pieces):
        if number % step == 0:
            kept.append(piece)
        if len(kept) > _MOST:
            kept, step = kept[::2], 2 * step
    return kept


def _without_silence(samples: Floats, rate: int) -> Floats:
    samples = samples / abs(samples).max()
    starts, ends = np.flatnonzero(np.diff(abs(samples) > _SILENCE, prepend=False, append=False)).reshape(-1, 2).T
    pauses = np.flatnonzero(starts[1:] - ends[:-1] >= _PAUSE_SECONDS * rate) + 1
    return np.concatenate([samples[starts[a] : ends[b - 1]] for a, b in pairwise([0, *pauses, len(starts)])])
