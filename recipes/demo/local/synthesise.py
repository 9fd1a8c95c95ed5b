"""Synthesise a small tagged corpus.

A clip cycles through four abutting notes. Its instrument is "bells" or "reeds", and its cycle is "rising" or
"falling": the same notes in the opposite order, so that only their order tells those two tags apart.
"""

from itertools import product
from pathlib import Path

import click
import numpy as np
import soundfile

from hmmkit.arrays import Floats
from hmmkit.cli import Command
from hmmkit.files import replacing, write_text
from hmmkit.tables import format_table

RATE = 22050
PITCHES = (147.0, 311.0, 659.0, 1397.0)
PARTIALS = {  # multiples of the pitch, and their amplitudes
    "bells": ((1.0, 1.0), (2.76, 0.5), (5.4, 0.25)),
    "reeds": tuple((float(number), 1 / number) for number in range(1, 8)),
}
ORDERS = {"rising": 1, "falling": -1}
STYLES = list(product(PARTIALS, ORDERS))


def note(rng: np.random.Generator, instrument: str, pitch: float) -> Floats:
    time = np.arange(int(rng.uniform(0.18, 0.32) * RATE)) / RATE
    wave = sum(amplitude * np.sin(2 * np.pi * pitch * multiple * time) for multiple, amplitude in PARTIALS[instrument])
    return wave * np.minimum(1, np.minimum(time, time[::-1]) / 0.003)  # ramps, against clicks


def write_clip(path: Path, seed: int, tuning: float, instrument: str, order: str) -> None:
    rng = np.random.default_rng(seed)
    steps = rng.integers(4) + ORDERS[order] * np.arange(rng.integers(22, 28))
    music = np.concatenate([note(rng, instrument, tuning * PITCHES[step % 4]) for step in steps])
    samples = rng.uniform(0.18, 0.22) * music + rng.normal(0, 0.003, len(music))
    if not path.exists():  # a new file would make every later stage run again
        with replacing(path) as scratch:
            soundfile.write(scratch, samples, RATE)


@click.command(cls=Command)
@click.argument("folder", type=Path)
@click.option("--artists", default=30)
def main(folder: Path, artists: int) -> None:
    tags, credits = [], []
    for seed, (artist, style) in enumerate(product(range(artists), STYLES)):
        name = f"audio/{seed:03}.wav"
        write_clip(folder / name, seed, 0.98 + 0.04 * artist / artists, *style)
        tags += [(name, tag) for tag in style]
        credits.append((name, f"synthesiser {artist}"))
    for number, style in enumerate(STYLES):
        write_clip(folder / "unseen" / f"{'-'.join(style)}.wav", 1_000_000 + number, 1.005, *style)
    write_text(folder / "tags.tsv", format_table(tags))
    write_text(folder / "artists.tsv", format_table(credits))


main()
