from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pytest

from hmmkit import HmmkitError
from hmmkit.archive import write_archive
from hmmkit.files import replacing, short_names
from hmmkit.models import load_models, log_likelihoods, save_models, tie
from hmmkit.settings import read_settings, to_toml
from hmmkit.tables import format_table, read_table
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


def test_settings_round_trip(tmp_path):
    for settings in Outer(), Outer((1e-7, 2.0), Inner(3.0, "b", 4)):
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
