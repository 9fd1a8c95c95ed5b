"""Saved models: a NumPy .npz of arrays, with all else as JSON inside it. Nothing is pickled."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, replacing

_HEADER = "header.json"
_NO_DATE = (1980, 1, 1, 0, 0, 0)  # so that equal models are equal files


def write_archive(path: StrPath, kind: str, version: int, content: Mapping[str, Any]) -> None:
    """Save nested dictionaries and lists of arrays and plain values, all or nothing."""
    with replacing(path, durable=True) as scratch, zipfile.ZipFile(scratch, "w") as archive:

        def store(array: np.ndarray) -> dict[str, str]:
            name = f"{len(archive.filelist)}.npy"
            with archive.open(zipfile.ZipInfo(name, _NO_DATE), "w", force_zip64=True) as file:
                np.save(file, array, allow_pickle=False)
            return {"@array": name}

        header = json.dumps({"kind": kind, "version": version, "content": content}, default=store)
        archive.writestr(zipfile.ZipInfo(_HEADER, _NO_DATE), header)


@contextmanager
def reading_archive(path: StrPath, kind: str, version: int) -> Iterator[dict[str, Any]]:
    """Yield what write_archive saved. Whatever goes wrong in rebuilding from it is reported as the file's fault."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                # So that a small file cannot unpack into a huge one.
                if sum(each.file_size for each in archive.filelist) > os.fstat(file.fileno()).st_size:
                    raise ValueError("its parts are compressed, or claim more bytes than it has")
                unread = {each.filename: each for each in archive.filelist}
                header = json.loads(archive.read(_HEADER), object_hook=lambda value: _load(archive, unread, value))
            if header["kind"] != kind:
                raise HmmkitError(f"this file's kind is {header['kind']!r}, but {kind!r} is needed")
            if header["version"] > version:
                raise HmmkitError(
                    f"its format is version {header['version']}, and this program reads {version}; upgrade"
                )
            yield header["content"]
        except HmmkitError as error:
            raise HmmkitError(f"{path}: {error}") from None
        except (
            zipfile.BadZipFile,
            zlib.error,
            OSError,
            EOFError,
            LookupError,
            TypeError,
            ValueError,
            RuntimeError,
            AttributeError,
            ArithmeticError,
            MemoryError,
        ) as error:
            raise HmmkitError(f"{path}: this is not a saved {kind}, or it is damaged ({error})") from None


def write_array(path: StrPath, array: np.ndarray) -> None:
    """Save one array as a .npy file, all or nothing."""
    with replacing(path) as scratch:
        np.save(scratch, array)


def _load(archive: zipfile.ZipFile, unread: dict[str, zipfile.ZipInfo], value: dict[str, Any]) -> Any:
    if not isinstance(value.get("@array"), str):
        return value
    with archive.open(unread.pop(value["@array"])) as file:
        array = np.lib.format.read_array(file, allow_pickle=False)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"an array holds {array.dtype}, and not numbers")
    return array
