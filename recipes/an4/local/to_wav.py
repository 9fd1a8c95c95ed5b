"""AN4's recordings as 16-bit WAV files in one folder, since HTK reads no FLAC."""

import sys
from pathlib import Path

import soundfile

from hmmkit.features import find_audio

source, folder = map(Path, sys.argv[1:])
folder.mkdir(parents=True, exist_ok=True)
for path in find_audio(source):
    soundfile.write(folder / f"{path.stem}.wav", *soundfile.read(path, dtype="int16"))
