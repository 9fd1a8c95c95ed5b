import os
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
import soundfile

RECIPES = Path(__file__).parents[2] / "recipes"


def run(recipe, *arguments):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "no_proxy": "127.0.0.1"}
    return subprocess.run([RECIPES / recipe / "run.sh", *arguments], capture_output=True, text=True, env=environment)


@pytest.fixture
def site(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(("recipe", "audio", "count"), [("an4", "wav", 1078), ("fsdd", "recordings", 3000)])
def test_only_a_whole_download_is_kept(site, tmp_path, recipe, audio, count):
    for name, files in ("short", 5), ("whole", count):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for number in range(files):
                archive.writestr(f"release/{audio}/{number}.wav", "")
    (tmp_path / "cut").write_bytes((tmp_path / "whole").read_bytes()[:9000])
    options = "--exp", tmp_path / "exp", "--stop-stage", "1"
    for name, reason in ("short", "found 5 recordings"), ("cut", "not a zip file"), ("absent", "404"):
        result = run(recipe, "--url", f"{site}/{name}", *options)
        assert result.returncode and reason in result.stderr and not any((tmp_path / "exp").iterdir())
    for name in "whole", "absent":  # the second time, nothing is fetched
        assert run(recipe, "--url", f"{site}/{name}", *options).returncode == 0
    assert (tmp_path / f"exp/corpus/{audio}/7.wav").exists()


def test_fsdd_from_end_to_end_on_tones(tmp_path, rng):
    (tmp_path / "recordings").mkdir()
    for digit, speaker, take in np.ndindex(10, 2, 8):
        tone = np.sin(np.arange(2400) * 0.25 * (digit + 1)) * 0.3
        samples = np.pad(tone, 600) + rng.normal(0, 0.01, 3600)
        soundfile.write(tmp_path / f"recordings/{digit}_s{speaker}_{take}.wav", samples, 8000)
    (tmp_path / "small.toml").write_text('[units]\nkind = "words"\n[training]\ngaussians = 1\nadaptive_rounds = 1\n')
    result = run("fsdd", "--corpus", tmp_path, "--exp", tmp_path / "with space", "--config", tmp_path / "small.toml")
    assert result.returncode == 0, result.stderr
    assert "with CMLLR\n  WER 0.00%" in (tmp_path / "with space/RESULTS").read_text()


def test_an4_folds_hold_out_their_speakers(data, tmp_path):
    assert run("an4", "--corpus", data / "speech/an4", "--exp", tmp_path, "--stop-stage", "2").returncode == 0
    words = {
        path.parent.name: len(path.read_text().split()) - path.read_text().count("\n")
        for path in tmp_path.glob("data/*/text")
    }
    assert (
        words["test"] == 773 and words["fold0"] + words["not-fold0"] == sum(words[f"fold{k}"] for k in range(4)) == 5442
    )
