import pytest

from hmmkit import HmmkitError
from hmmkit.experiment import Experiment, Step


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
