import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hmmkit.work_folders import locked


@pytest.fixture
def start(corpus, tmp_path):
    def start(**options):
        command = [sys.executable, "-m", "asm", "train", corpus / "tags.tsv", "-o", tmp_path / "model"]
        command += ["--system", "asm", "--config", corpus / "small.toml"]
        return subprocess.Popen(command, cwd=Path(__file__).parents[2], stderr=subprocess.PIPE, text=True, **options)

    (tmp_path / "model").write_text("old")
    return start


def test_after_a_kill_an_interrupt_and_a_full_disk_it_goes_on_to_the_same_model(start, train, model, tmp_path):
    # A limit on the size of files stands for a full disk: here at an early file, then in the features.
    for size in 500, 20_000:
        process = start(preexec_fn=lambda size=size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))
        *_, advice, error = process.communicate()[1].splitlines()
        assert process.returncode == 1 and "same command again" in advice and "File too large" in error
    for stop, line in (signal.SIGKILL, "quantise: done"), (signal.SIGINT, "decode 1: done"):
        with start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:  # CI may ignore it
            next(each for each in process.stderr if each.startswith(line))
            process.send_signal(stop)
            assert "Traceback" not in process.stderr.read()
    assert (tmp_path / "model").read_text() == "old"
    assert "decode 1: up to date" in train(tmp_path / "model").stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [model.read_bytes()]


def test_a_second_run_on_a_folder_is_refused_and_leftovers_go(train, tmp_path):
    with locked(tmp_path):
        (half := tmp_path / ".0123456789ab.partial.mlf").touch()
        assert "another run is working in this folder" in train(tmp_path / "model", "--exp", tmp_path).stderr
        assert half.exists()
    assert train(tmp_path / "model", "--exp", tmp_path).exit_code == 0 and not half.exists()


def test_a_run_in_a_folder_inside_is_left_alone(tmp_path):
    with locked(tmp_path / "inner") as inner:
        (half := inner / ".0123456789ab.partial.mlf").touch()
        with locked(tmp_path):
            assert half.exists()


def test_features_of_other_settings_go_with_what_was_kept_beside_them(run, corpus, tmp_path):
    for config in "reed-lee", "barrington":
        run(
            "train",
            corpus / "tags.tsv",
            "-o",
            tmp_path / "model",
            "--system",
            "sml",
            "--config",
            config,
            "--exp",
            tmp_path,
        )
        assert sorted(path.suffix for path in (tmp_path / "features").iterdir()) == [".htk"] * 24 + [".npy"] * 24
