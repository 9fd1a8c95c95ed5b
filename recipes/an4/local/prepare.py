"""Kaldi data folders from AN4's lists. Fold k has every fourth training speaker, from the k-th in sorted order."""

from pathlib import Path

import click

from hmmkit import HmmkitError
from hmmkit.cli import Command
from hmmkit.features import find_audio
from hmmkit.files import read_text
from hmmkit.speech import Recording, Source, write_corpus

FOLDS = 4


@click.command(cls=Command)
@click.argument("corpus", type=Path)
@click.argument("data", type=Path)
def main(corpus: Path, data: Path) -> None:
    train, test = (recordings_of(corpus, part) for part in ("train", "test"))
    write_corpus(data / "train", train)
    write_corpus(data / "test", test)
    speakers = sorted({recording.speaker for recording in train})
    for fold in range(FOLDS):
        held_out = set(speakers[fold::FOLDS])
        write_corpus(data / f"fold{fold}", [each for each in train if each.speaker in held_out])
        write_corpus(data / f"not-fold{fold}", [each for each in train if each.speaker not in held_out])


def recordings_of(corpus: Path, part: str) -> list[Recording]:
    """From lines such as `<s> YES </s> (an251-fash-b)`."""
    path, recordings = corpus / f"etc/an4_{part}.transcription", []
    lines, audio = read_text(path).splitlines(), {file.stem: file for file in find_audio(corpus / "wav")}
    for line in filter(str.strip, lines):
        text, _, name = line.strip().removesuffix(")").rpartition("(")
        if name not in audio:
            raise HmmkitError(f'{path}: there is no recording of "{name}" in {corpus / "wav"}')
        words = [word for word in text.split() if word not in ("<s>", "</s>")]
        recordings.append(Recording(name, audio[name].parent.name, Source(name, audio[name]), " ".join(words)))
    return recordings


main()
