"""Long runs behind docs/scaling.md: `python -m benchmarks.scaling FOLDER PART...`. FOLDER needs 15 GB."""

import hashlib
import os
import subprocess
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import numpy as np
import soundfile
import soxr

from benchmarks.bench_commands import measure
from benchmarks.timing import Row, data_folder
from hmmkit import Workers
from hmmkit.features import read_audio
from hmmkit.files import replacing, write_text
from hmmkit.tables import format_table, read_table

COPIES, KILLS = 10, 20


def train_command(corpus: Path, output: Path) -> list[object]:
    return ["asm", "train", corpus / "tags.tsv", "--artists", corpus / "artists.tsv", "-o", output]


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:12]


def _train(corpus: Path, model: Path, name: str, *options: object) -> Row:
    """Its log, with each stage's time, goes beside the model."""
    before = sum(os.times()[2:4])
    seconds, peak = measure(*train_command(corpus, model), *options, log=model.with_name(f"{name}.log"))
    used = sum(os.times()[2:4]) - before
    return Row(name, f"{seconds:.1f} s, {used:.0f} s of its own CPU time, {peak:.0f} MB, model {digest(model)}")


def threads(corpus: Path, folder: Path) -> Iterator[Row]:
    yield _train(corpus, folder / "model", "One thread", "--jobs", 1)
    yield _train(corpus, folder / "model", "Two threads", "--jobs", 2)


def dask(corpus: Path, folder: Path) -> Iterator[Row]:
    from distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:
        yield _train(corpus, folder / "model", "Two Dask workers", "--scheduler", cluster.scheduler_address)


def copies(corpus: Path, folder: Path) -> Iterator[Row]:
    """Make the tenfold corpus: each copy is shifted and resampled by its own amount."""
    for name in "tags.tsv", "artists.tsv":
        rows = [cells for _, cells in read_table(corpus / name)]
        copied = ((f"{copy}/{Path(path).stem}.flac", value) for copy in range(COPIES) for path, value in rows)
        write_text(folder / "tenfold" / name, format_table(copied))
    songs = sorted((corpus / "audio").iterdir())
    hours = sum(Workers().map(partial(_write_copies, folder / "tenfold"), songs)) / 3600
    yield Row("The tenfold corpus", f"{hours:.1f} hours")


def _write_copies(folder: Path, song: Path) -> float:
    (samples, rate), seconds = read_audio(song), 0.0
    for copy in range(COPIES):
        changed = soxr.resample(samples[37 * copy :], rate, rate * (0.982 + 0.004 * copy), "LQ")
        seconds += len(changed) / rate
        with replacing(folder / f"{copy}/{song.stem}.flac") as scratch:
            soundfile.write(scratch, changed.clip(-1, 1), rate, compression_level=0)
    return seconds


def tenfold(corpus: Path, folder: Path) -> Iterator[Row]:
    yield _train(folder / "tenfold", folder / "tenfold.model", "Ten times the corpus", "--jobs", 2)


def long(corpus: Path, folder: Path) -> Iterator[Row]:
    """Tag three hours as one file, with the model from `threads`."""
    with soundfile.SoundFile(folder / "long.wav", "w", 22050, 1) as file:
        for song in sorted((corpus / "audio").iterdir()):
            file.write(read_audio(song).samples[: 3 * 3600 * 22050 - file.frames].clip(-1, 1))
    seconds, peak = measure("asm", "tag", "-m", folder / "model", folder / "long.wav")
    yield Row("Tagging three hours as one file", f"{seconds:.0f} s, {peak:.0f} MB")


def kills(corpus: Path, folder: Path) -> Iterator[Row]:
    """Kill training on a part of the corpus at a random moment, run it again, and compare the models."""
    small, rng = folder / "small", np.random.default_rng(0)
    songs = {f"audio/{song.name}" for song in sorted((corpus / "audio").iterdir())[::25]}
    for name in "tags.tsv", "artists.tsv":
        rows = (cells for _, cells in read_table(corpus / name) if cells[0] in songs)
        write_text(small / name, format_table((str(corpus / path), value) for path, value in rows))
    write_text(small / "small.toml", "[units]\ncount = 32\ngaussians = 4\n")
    command = [*train_command(small, small / "model"), "--config", small / "small.toml"]
    seconds, expected, same, killed = min(measure(*command)[0] for _ in range(2)), digest(small / "model"), 0, 0
    while killed < KILLS:
        (small / "model").unlink()
        try:
            subprocess.run(list(map(str, command)), stderr=subprocess.DEVNULL, timeout=rng.uniform(0, seconds))
        except subprocess.TimeoutExpired:  # which has sent SIGKILL
            measure(*command)
            killed, same = killed + 1, same + (digest(small / "model") == expected)
    yield Row(f"Runs of {seconds:.0f} s, killed at random", f"{same} of {killed} reruns gave the same model")


PARTS = {part.__name__: part for part in (threads, dask, copies, tenfold, long, kills)}


@click.command()
@click.argument("folder", type=Path)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(folder: Path, parts: list[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for part in parts or PARTS:
        for row in PARTS[part](data_folder() / "music/allmusic-4q", folder.absolute()):
            print(f"{row.work:<50} {row.result}", flush=True)


if __name__ == "__main__":
    main()
