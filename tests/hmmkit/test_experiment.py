import configparser
import shutil
from pathlib import Path

import pytest

from hmmkit import HmmkitError
from hmmkit.experiment import Experiment, Step
from hmmkit.feature_cache import FeatureCache
from hmmkit.features import FeatureSettings
from hmmkit.version import VERSION


def fail():
    raise HmmkitError("bad input")


def texts(folder):
    return sorted(path.read_text() for path in folder.glob("out*"))


@pytest.mark.parametrize("ran_before", [False, True])
def test_an_edit_after_a_failed_step_is_kept(tmp_path, ran_before):
    experiment = Experiment(tmp_path)
    if ran_before:
        experiment.put("out", "first")
    with pytest.raises(HmmkitError, match="bad input"):
        experiment.run(Step("out", [], "other settings", ["out"], fail))
    (tmp_path / "out").write_text("mine")
    experiment.put("out", "second")
    assert texts(tmp_path) == ["mine", "second"]


def test_a_failed_steps_own_output_is_replaced(tmp_path):
    experiment = Experiment(tmp_path)
    with pytest.raises(HmmkitError, match="bad input"):
        experiment.run(Step("out", [], "", ["out"], lambda: ((tmp_path / "out").write_text("half"), fail())))
    experiment.put("out", "whole")
    assert texts(tmp_path) == ["whole"]


def test_a_step_with_a_damaged_stamp_is_done_again(tmp_path):
    Experiment(tmp_path).put("out", "first")
    (tmp_path / ".steps/out.json").write_text("")
    (tmp_path / "out").write_text("mine")
    Experiment(tmp_path).put("out", "first")
    assert texts(tmp_path) == ["first", "mine"]


@pytest.mark.parametrize("ran_before", [False, True])
@pytest.mark.parametrize("edited", [False, True])
def test_after_a_kill_an_edit_is_kept_and_the_steps_own_work_is_not(tmp_path, caplog, ran_before, edited):
    running, killed = tmp_path / "running", tmp_path / "killed"
    if ran_before:
        Experiment(running).put("out", "first")
    # A copy from the middle of the step is what a kill would leave.
    Experiment(running).keep(
        "out", "second", lambda path: (path.write_text("second"), shutil.copytree(running, killed))
    )
    if edited:
        (killed / "out").write_text("mine")
    Experiment(killed).put("out", "second")
    assert texts(killed) == ["mine"] * edited + ["second"] and ("your edited version" in caplog.text) == edited


def test_a_new_release_redoes_steps_and_features_but_keeps_corrections(tmp_path, monkeypatch):
    experiment, cache = Experiment(tmp_path), FeatureCache(tmp_path, FeatureSettings())
    step, features = Step("step", [], "", ["made"], (tmp_path / "made").touch), cache.file("song")
    experiment.run(step)
    experiment.put("out", "ours")
    (tmp_path / "out").write_text("mine")
    assert experiment.is_current(step) and cache.file("song") == features
    monkeypatch.setattr("hmmkit.experiment.VERSION", f"{VERSION}.1")
    experiment.put("out", "ours")
    assert not experiment.is_current(step) and cache.file("song") != features and texts(tmp_path) == ["mine"]


def test_the_release_has_one_number():
    setup = configparser.ConfigParser()
    setup.read(Path(__file__).parents[2] / "setup.cfg")
    assert setup["metadata"]["version"] in (VERSION, "attr: hmmkit.version.VERSION")


def test_only_our_own_files_are_withdrawn_and_none_is_lost(tmp_path):
    experiment = Experiment(tmp_path)
    experiment.put("out1", "ours")
    (tmp_path / "out2").write_text("theirs")
    for name in "out1", "out2", "out3":
        experiment.withdraw(name)
    assert not (tmp_path / "out1").exists() and (tmp_path / "out2").exists() and texts(tmp_path) == ["ours", "theirs"]


@pytest.mark.parametrize("name", ["a", "é" * 122])
def test_an_edited_copy_of_an_old_result_is_not_replaced(tmp_path, name):
    folder = Experiment(tmp_path)
    folder.check([])
    for edit in "first", "second":
        folder.put(name, "result")
        folder.withdraw(name)
        [copy] = (path for path in tmp_path.glob("*.old-*") if path.read_text() == "result")
        copy.write_text(edit)
    assert sorted(path.read_text() for path in tmp_path.glob("*.old-*")) == ["first", "second"]
