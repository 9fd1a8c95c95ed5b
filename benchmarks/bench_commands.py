"""Each command as a whole process on one thread, on inputs of several shapes, and with nothing compiled."""

import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import chdir
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import soundfile

from benchmarks.timing import Row, data_folder
from hmmkit.features import find_audio, read_audio
from hmmkit.files import write_text
from hmmkit.speech import read_corpus
from hmmkit.tables import format_table, read_table

RECIPES, RATE = Path(__file__).parents[1] / "recipes", 22050


class Case(NamedTuple):
    """`out` is removed before each run. A `cold` case first runs with an empty cache of kernels."""

    work: str
    command: str
    cold: bool = False


CASES = [
    Case("asm --help", "asm --help"),
    Case("asm train, 30 clips", "asm train clips.tsv -o tagger -j1", cold=True),
    Case("asm train --system sml, 30 clips", "asm train clips.tsv -o out --system sml -j1", cold=True),
    Case("asm train --system asm, 2,000 clips of 0.4 s", "asm train blips.tsv -o units --system asm --exp exp -j1"),
    Case("asm stage, when all is up to date", "asm stage svm --exp exp -j1"),
    Case("asm tag, one clip", "asm tag -m tagger clips/0.wav -j1", cold=True),
    Case("asm tag, 30 clips", "asm tag -m tagger clips -j1"),
    Case("asm tag, an hour", "asm tag -m tagger hour.wav -j1"),
    Case("asm tag with an asm model, 2,000 clips", "asm tag -m units blips -j1"),
    Case("asm transcribe, one clip", "asm transcribe -m tagger clips/0.wav -o out -j1", cold=True),
    Case("asm transcribe, 2,000 clips", "asm transcribe -m tagger blips -o out -j1"),
    Case("asm transcribe, an hour", "asm transcribe -m tagger hour.wav -o out -j1"),
    Case("asm search, 20,000 songs", "asm search 'calm guitar'"),
    Case("asm similar, 20,000 songs", "asm similar 7.mp3"),
    Case(
        "asm evaluate, 200 clips, 2 folds", "asm evaluate few.tsv -o out --folds 2 --config small.toml -j1", cold=True
    ),
    Case(
        "asm mirex, 200 and 2,000 clips",
        "asm mirex -TrainAndClassify out few.tsv blips.txt out/a out/b --system asm --config small.toml -j1",
        cold=True,
    ),
    Case("hmmkit --help", "hmmkit --help"),
    Case("hmmkit train, 130 utterances", "hmmkit train an4/test --lexicon an4.dic -o recogniser -j1", cold=True),
    Case("hmmkit train, 3,000 single words", "hmmkit train fsdd/all --whole-words -o digits -j1"),
    Case("hmmkit decode, one utterance", "hmmkit decode recogniser one.wav -j1", cold=True),
    Case("hmmkit decode, 3,000 single words", "hmmkit decode digits fsdd/all -o digits.txt -j1"),
    Case("hmmkit decode, 500 words, each its own speaker", "hmmkit decode digits fsdd/without-george/unnamed -j1"),
    Case("hmmkit decode, 20 minutes as one file", "hmmkit decode recogniser long.wav -o long.hyp -j1"),
    Case("hmmkit align, one utterance", "hmmkit align recogniser one.wav -o out -j1", cold=True),
    Case("hmmkit align, 3,000 single words", "hmmkit align digits fsdd/all -o out -j1"),
    Case("hmmkit align, 20 minutes as one file", "hmmkit align recogniser long.wav -o out -j1"),
    Case("hmmkit score, 3,000 single words", "hmmkit score fsdd/all digits.txt"),
    Case("hmmkit score, 20 minutes as one line", "hmmkit score long.ref long.hyp"),
]


def measure(*command: object, log: Path | None = None, **environment: str) -> tuple[float, float]:
    """A process's seconds on the clock, and its peak memory in MB."""
    start = time.perf_counter()
    with (log or Path(os.devnull)).open("w") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file, stderr=file, env=os.environ | environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def best(*command: object) -> float:
    return min(measure(*command)[0] for _ in range(5))


def write_music(corpus: Path) -> None:
    """Thirty clips of 30 s; those cut into 2,000 blips, and joined into an hour; and a library's table."""
    songs, listed = find_audio(corpus / "audio")[::25], [cells for _, cells in read_table(corpus / "tags.tsv")]
    clips = [read_audio(song, RATE).samples.clip(-1, 1) for song in songs]
    tags = [[row[1] for row in listed if corpus / row[0] == song] for song in songs]
    blips = [clips[number % 30][number // 30 * 8000 :][: int(0.4 * RATE)] for number in range(2000)]
    for name, sounds in ("clips", clips), ("blips", blips):
        Path(name).mkdir()
        for number, samples in enumerate(sounds):
            soundfile.write(f"{name}/{number}.wav", samples, RATE)
    for name, folder, count in ("clips", "clips", 30), ("blips", "blips", 2000), ("few", "blips", 200):
        write_text(
            f"{name}.tsv", format_table((f"{folder}/{n}.wav", tag) for n in range(count) for tag in tags[n % 30])
        )
    write_text("blips.txt", "".join(f"blips/{number}.wav\n" for number in range(2000)))
    write_text("small.toml", "[units]\ncount = 16\ngaussians = 2\n")
    with soundfile.SoundFile("hour.wav", "w", RATE, 1) as file:
        for samples in clips * 4:
            file.write(samples)
    rng, words = np.random.default_rng(0), ["emotion-calmness", "guitar", *(f"mood-{number}" for number in range(33))]
    with Path("library.tsv").open("w") as table:
        for path in (f"music/Artist {number // 40}/Album {number // 10}/{number}.mp3" for number in range(20_000)):
            table.writelines(f"{path}\t{word}\t{rng.random():.6f}\n" for word in words)


def write_speech(corpora: Path) -> None:
    """The recipes' data folders, and AN4's test utterances as one alone and as twenty minutes."""
    for name in "an4", "fsdd":
        measure(sys.executable, RECIPES / name / "local/prepare.py", corpora / name, name)
    shutil.copy(corpora / "an4/etc/an4.dic", "an4.dic")
    for name, count in ("one", 1), ("long", 440):
        recordings = list(islice(cycle(read_corpus("an4/test", transcribed=True)), count))
        with soundfile.SoundFile(f"{name}.wav", "w", 16000, 1) as file:
            for each in recordings:
                file.write(read_audio(each.source.path or "").samples)
        write_text(f"{name}.txt", text := " ".join(each.text or "" for each in recordings))
        write_text(f"{name}.ref", f"{name} {text}\n")


def time_case(case: Case) -> Iterator[Row]:
    def once(cache: str) -> tuple[float, float]:
        Path("out").unlink() if Path("out").is_file() else shutil.rmtree("out", ignore_errors=True)
        return measure(*shlex.split(case.command), NUMBA_CACHE_DIR=str(Path(cache).absolute()))

    if case.cold:
        with TemporaryDirectory() as empty:
            cold, _ = once(empty)
            shutil.copytree(empty, "kernels", dirs_exist_ok=True)  # so that the later cases compile nothing
    seconds, peak = once("kernels")
    # A child's peak starts from its parent's size, so a smaller one cannot be seen.
    yield Row(case.work, f"{seconds:.2f} s" + f", {peak:.0f} MB" * (peak > measure("true")[1] + 1))
    if case.cold:
        yield Row("  compiling its kernels", f"{cold - seconds:.1f} s")


def run() -> Iterator[Row]:
    data = data_folder()
    with TemporaryDirectory() as folder, chdir(folder):
        write_music(data / "music/allmusic-4q")
        write_speech(data / "speech")
        for case in CASES:
            yield from time_case(case)
