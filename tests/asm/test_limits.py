import io
import json
import pickle
import resource
import struct
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import asm
from asm.systems import SYSTEMS
from hmmkit import HmmkitError
from tests.tampering import tampered


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_tampered_model_is_refused_or_gives_finite_scores(corpus, tmp_path, rng, system):
    asm.train(corpus / "tags.tsv", system=system, config=corpus / "small.toml").save(tmp_path / "good")
    refused = 0
    for content in tampered(tmp_path / "good", rng, 300):
        (tmp_path / "bad").write_bytes(content)
        try:
            tagger = asm.load(tmp_path / "bad")
            scores = tagger.tag(corpus / "new/low-up.wav")
        except HmmkitError:
            refused += 1
        else:
            assert np.isfinite(list(scores.values())).all() and tagger.passing(scores).keys() <= scores.keys()
    assert 100 < refused < 300


def archive_of(array_bytes, compression=zipfile.ZIP_STORED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", compression) as archive:
        archive.writestr("0.npy", array_bytes)
        archive.writestr("header.json", json.dumps({"kind": "tagger", "version": 1, "content": {"@array": "0.npy"}}))
    return content.getvalue()


def npy_header(descr, shape):
    content = io.BytesIO()
    np.lib.format.write_array_header_1_0(content, {"descr": descr, "fortran_order": False, "shape": shape})
    return content.getvalue()


def test_a_pickle_in_a_model_is_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "model").write_bytes(archive_of(npy_header("|O", ()) + pickle.dumps(Touch())))
    with pytest.raises(HmmkitError, match="not a saved tagger"):
        asm.load(tmp_path / "model")
    assert not (tmp_path / "ran").exists()


def test_what_is_past_a_limit_is_refused_under_a_cap_on_memory_and_time(model, corpus, tmp_path):
    def capped(*arguments):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
            resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

        command = [sys.executable, "-m", "asm", "tag", "-m", *arguments]
        return subprocess.run(
            command, cwd=Path(__file__).parents[2], preexec_fn=cap, capture_output=True, text=True
        ).stderr

    (tmp_path / "huge").write_bytes(archive_of(npy_header("<f8", (2**40,))))
    (tmp_path / "bomb").write_bytes(archive_of(npy_header("<f8", (2**20,)) + bytes(2**23), zipfile.ZIP_DEFLATED))
    for name in "huge", "bomb":
        assert capped(tmp_path / name, corpus / "new").startswith(
            f"Error: {tmp_path / name}: this is not a saved tagger"
        )

    size = 25 * 3600 * 8000
    with (tmp_path / "day.wav").open("wb") as file:  # a sparse file, of 8-bit samples
        file.write(
            struct.pack("<4sI8sIHHIIHH4sI", b"RIFF", size + 36, b"WAVEfmt ", 16, 1, 1, 8000, 8000, 1, 8, b"data", size)
        )
        file.truncate(size + 44)
    assert "day.wav: it lasts more than the limit of 24 hours" in capped(model, tmp_path / "day.wav")
