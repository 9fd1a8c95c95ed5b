"""Download a corpus's zip file, and unpack it if it holds the right number of recordings."""

import shutil
import zipfile
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

import click

from hmmkit import HmmkitError
from hmmkit.cli import Command
from hmmkit.features import find_audio


@click.command(cls=Command)
@click.argument("url")
@click.argument("folder", type=Path)
@click.option("--audio", required=True, help="The release's folder of recordings.")
@click.option("--count", required=True, type=int, help="How many it must hold.")
def main(url: str, folder: Path, audio: str, count: int) -> None:
    if folder.exists():
        require_count(folder / audio, count, f"{folder} (remove it to download it again)")
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".download-", dir=folder.parent) as scratch:
        archive, unpacked = Path(scratch) / "release.zip", Path(scratch) / "unpacked"
        try:
            with urlopen(url, timeout=60) as response, archive.open("wb") as file:
                shutil.copyfileobj(response, file)
            with zipfile.ZipFile(archive) as files:
                files.extractall(unpacked)
        except (OSError, ValueError, HTTPException, zipfile.BadZipFile) as error:
            raise HmmkitError(f"{url}: {error}; try again, or give a copy with --corpus DIR") from None
        recordings = next(unpacked.glob(f"*/{audio}"), unpacked / audio)
        require_count(recordings, count, url)
        recordings.parent.rename(folder)


def require_count(recordings: Path, count: int, origin: str) -> None:
    if (found := len(find_audio(recordings)) if recordings.is_dir() else 0) != count:
        raise HmmkitError(f"{origin}: found {found} recordings in {recordings.name}/, but the release has {count}")


main()
