import os
import subprocess
import sys
from dataclasses import dataclass, field
from typing import Literal
from unittest.mock import Mock

import click
import numpy as np
import pytest
from click.testing import CliRunner
from threadpoolctl import threadpool_info, threadpool_limits

from hmmkit import HmmkitError
from hmmkit.archive import write_archive
from hmmkit.blas import one_blas_thread
from hmmkit.cli.common import Command
from hmmkit.cluster import _result
from hmmkit.files import check_output, read_text, replacing, short_names, write_text
from hmmkit.models import load_models, log_likelihoods, save_models, tie
from hmmkit.settings import read_settings, to_toml
from hmmkit.tables import format_table, read_table
from hmmkit.work_folders import working_towards
from tests import naive


@dataclass(frozen=True)
class Inner:
    beam: float = np.inf
    rule: Literal["a", "b"] = "a"
    size: int | None = None


@dataclass(frozen=True)
class Outer:
    costs: tuple[float, ...] = (1.0,)
    inner: Inner = field(default_factory=Inner)
    file: str = ""


def test_settings_round_trip(tmp_path):
    for settings in Outer(), Outer((1e-7, 2.0), Inner(3.0, "b", 4), "C:\\\N{MUSICAL NOTE}"):
        (tmp_path / "s.toml").write_text(to_toml(settings))
        assert read_settings(tmp_path / "s.toml", Outer()) == settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("beam = 3", r'unknown setting "beam" \(closest: "inner.beam"\)'),
        ("[inner]\nsize = 2.5", "inner.size is 2.5, but must be a whole number"),
        ('[inner]\nrule = "c"', 'inner.rule is "c", but must be one of "a", "b"'),
        ("inner = 1", "inner is a section"),
        ("costs = ", "Invalid value"),
    ],
)
def test_bad_settings(tmp_path, text, message):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(HmmkitError, match=f"s.toml: {message}"):
        read_settings(tmp_path / "s.toml", Outer())


def test_tables_round_trip_and_hold_no_formula(tmp_path, rng):
    rows = [["".join(rng.choice(list("='\"+-@,;aé"), rng.integers(1, 5))) for _ in range(3)] for _ in range(300)]
    (tmp_path / "t.tsv").write_text(text := format_table(rows))
    assert [cells for _, cells in read_table(tmp_path / "t.tsv")] == rows
    assert not any(cell.removeprefix('"')[0] in "=+-@" for cell in text.split())


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    (tmp_path / "model").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "model") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_private_file_stays_private(tmp_path):
    (tmp_path / "model").touch(0o600)
    write_text(tmp_path / "model", "new")
    assert (tmp_path / "model").stat().st_mode & 0o777 == 0o600


def test_an_input_is_known_by_any_name_and_a_pipe_is_no_file(tmp_path):
    (tmp_path / "tags").touch()
    (tmp_path / "TAGS.link").hardlink_to(tmp_path / "tags")
    with pytest.raises(HmmkitError, match="one of the inputs"):
        check_output(tmp_path / "TAGS.link", [None, tmp_path / "gone", tmp_path / "tags"])
    os.mkfifo(tmp_path / "pipe")
    check_output(tmp_path / "pipe", [tmp_path / "pipe"])


def test_a_file_name_that_is_not_utf8_gets_one_line(tmp_path):
    command = click.command(cls=Command, name="list")(lambda: write_text(tmp_path / "songs", "caf\udce9.mp3"))
    assert "'caf\\udce9.mp3': a name here is not utf-8" in CliRunner().invoke(command, catch_exceptions=False).stderr


def test_work_outlasts_a_cluster_that_runs_out_of_memory(tmp_path):
    killed = pytest.importorskip("distributed").KilledWorker("task", None, 3)
    with pytest.raises(OSError, match="more memory"), working_towards(tmp_path / "model", None) as folder:
        _result(Mock(result=Mock(side_effect=killed)))
    assert folder.exists()


def test_short_names_come_back_from_a_table(tmp_path):
    names = short_names(["/m/a .mp3", "/m/a.mp3", "/m/ a.mp3", "/m/b .mp3", "/m/ .mp3"])
    (tmp_path / "t.tsv").write_text(format_table(enumerate(names)))
    assert [cells[1] for _, cells in read_table(tmp_path / "t.tsv")] == names and len(set(names)) == 5


def test_short_names_differ():
    assert short_names(["/m/a/x.wav", "/m/a/x.mp3", "/m/b/x.wav", "/m/a/x.wav.ogg"]) == [
        "a/x.wav",
        "a/x.mp3",
        "b/x",
        "a/x.wav.ogg",
    ]


def test_saved_models_come_back_whole(tmp_path, rng):
    models, frames = tie(naive.random_models(rng), "variance", [0, 1], "shared"), rng.normal(size=(5, 3))
    save_models(tmp_path / "m", models)
    loaded = load_models(tmp_path / "m")
    assert np.array_equal(log_likelihoods(loaded.mixtures, frames), log_likelihoods(models.mixtures, frames))
    assert (loaded.names, loaded.macros) == (models.names, models.macros)
    write_archive(tmp_path / "m", "model set", 99, {})
    with pytest.raises(HmmkitError, match="version 99"):
        load_models(tmp_path / "m")


@pytest.mark.parametrize(
    ("content", "line"),
    [(b"caf\xe9\nBj\xc3\xb6rk\n", 2), (b"Bj\xc3\xb6rk\tcaf\xe9\n", 1), (b"\xef\xbb\xbfa\r\ncaf\xe9\r\n", 1)],
)
def test_a_file_of_two_encodings_is_refused(tmp_path, content, line):
    (tmp_path / "list").write_bytes(content)
    with pytest.raises(HmmkitError, match=f"list:{line}: this line looks like UTF-8, but other parts"):
        read_text(tmp_path / "list")


def test_western_text_may_hold_bytes_that_happen_to_be_utf8(tmp_path):
    (tmp_path / "list").write_text(text := "\u201eFu\xdf\u201c\nJOS\xc9\u2019S caf\xe9\n", "cp1252")
    assert read_text(tmp_path / "list") == text


def test_blas_can_be_limited_while_another_thread_imports():
    """Older releases of threadpoolctl held the loader's lock while they waited for the GIL."""
    program = """
import sys, threading, numpy
from hmmkit.blas import one_blas_thread

importer = threading.Thread(target=__import__, args=["sklearn.cluster"])
importer.start()
while importer.is_alive():
    with one_blas_thread():
        pass
print("sklearn.cluster" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=120) == "True\n"


def test_blas_is_held_to_one_thread_and_then_freed():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    with threadpool_limits(2):
        before = threads()
        for _ in range(2):
            with one_blas_thread(), one_blas_thread():
                assert threads() == {1}
            assert threads() == before
