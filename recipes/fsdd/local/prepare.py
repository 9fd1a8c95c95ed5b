"""Kaldi data folders from the names of FSDD's files, which are DIGIT_SPEAKER_TAKE."""

import re
from pathlib import Path

import click

from hmmkit import HmmkitError
from hmmkit.cli import Command
from hmmkit.features import find_audio
from hmmkit.speech import Recording, Source, write_corpus

DIGITS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
TEST_TAKES = 5


@click.command(cls=Command)
@click.argument("corpus", type=Path)
@click.argument("data", type=Path)
def main(corpus: Path, data: Path) -> None:
    takes = {}
    for file in find_audio(corpus / "recordings"):
        if not (match := re.fullmatch(r"([0-9])_(\w+)_([0-9]+)", file.stem)):
            raise HmmkitError(f"{file}: the name is not of the form DIGIT_SPEAKER_TAKE")
        takes[Recording(file.stem, match[2], Source(file.stem, file), DIGITS[int(match[1])])] = int(match[3])
    write_corpus(data / "all", takes)
    write_corpus(data / "official/train", [each for each, take in takes.items() if take >= TEST_TAKES])
    write_corpus(data / "official/test", [each for each, take in takes.items() if take < TEST_TAKES])
    for speaker in {each.speaker for each in takes}:
        split, test = data / f"without-{speaker}", [each for each in takes if each.speaker == speaker]
        write_corpus(split / "train", [each for each in takes if each.speaker != speaker])
        write_corpus(split / "test", test)
        write_corpus(split / "unnamed", [each._replace(speaker=each.name) for each in test])


main()
