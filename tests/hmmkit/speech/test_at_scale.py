import subprocess
import sys
from pathlib import Path

from hmmkit import speech
from tests.cluster import cluster

TRAIN = "train", "train", "--lexicon", "lexicon", "--config", "small.toml"


def test_a_cluster_trains_decodes_and_aligns_as_a_thread_does(hmmkit, vowels, tmp_path):
    with cluster() as (client, _):
        for name, workers in ("here", ["--jobs", 1]), ("there", ["--scheduler", client.scheduler.address]):
            hmmkit(*TRAIN, "-o", tmp_path / name / "model", *workers)
            hmmkit("decode", "model", "test", "-o", tmp_path / name / "words", *workers)
            hmmkit("align", "model", "test", "-o", tmp_path / name / "times", *workers)
    here, there = (
        {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
        for folder in (tmp_path / "here", tmp_path / "there")
    )
    assert len(here) > 10 and here == there


def test_training_goes_on_after_a_kill(hmmkit, vowels, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(speech.__file__).parents[2]))
    command = [sys.executable, "-c", "from hmmkit.cli.main import main; main()", *TRAIN, "-o", tmp_path / "model"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("monophones: done"))
        process.kill()
    assert "monophones: up to date" in hmmkit(*TRAIN, "-o", tmp_path / "model").stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [(vowels.folder / "model").read_bytes()]
