import json
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from hmmkit import HmmkitError
from hmmkit.benchmarking import Answer, sweep, synthetic_workload, token_passing
from hmmkit.cli.main import main
from hmmkit.formats import Label, write_mlf, write_mmf, write_parameters


@pytest.fixture(scope="module")
def workload():
    return synthetic_workload(units=8, gaussians=2, dimensions=5, frames=4000)


def bench(*arguments):
    return CliRunner().invoke(main, ["bench", "--repeats", "1", *map(str, arguments)], catch_exceptions=False)


def test_errors_are_counted_against_the_exact_path(workload):
    exact = token_passing(workload, np.inf)(workload.frames)
    first, second, *_ = exact

    def sloppy(workload, beam):
        answers = exact | {second: exact[second]._replace(words=["wrong", *exact[second].words[1:]])}
        return lambda utterances: {name: answers[name] for name in utterances if name != first}

    def timeless(workload, beam):
        return lambda utterances: {name: Answer(workload.references[name]) for name in utterances}

    ours, theirs, oracle = sweep(workload, [np.inf], {"ours": token_passing, "a": sloppy, "b": timeless}, 1)
    assert (ours.failed, ours.search_errors, ours.changed_frames) == (0, 0, 0) and 0 < ours.word_errors < 0.3
    wrong = len(workload.frames[first]) + exact[second].ends[0]
    assert (theirs.failed, theirs.search_errors) == (1, 0.5)
    assert theirs.changed_frames == pytest.approx(wrong / sum(map(len, workload.frames.values())))
    assert (oracle.changed_frames, oracle.word_errors) == (None, 0)
    with pytest.raises(HmmkitError, match='"broken" failed'):
        list(sweep(workload, [1], {"broken": lambda *_: 1 / 0}))


def test_what_a_decoder_does_only_once_is_not_in_its_peak_memory(workload, tmp_path):
    def compiling(workload, beam):
        if not (tmp_path / "cache").exists():
            (tmp_path / "cache").write_text(str(np.ones(50_000_000).sum()))
        return token_passing(workload, beam)

    first, second = sweep(workload, [np.inf, np.inf], {"compiling": compiling}, 1)
    assert first.peak_megabytes == pytest.approx(second.peak_megabytes, abs=100)


def test_the_manuals_decoder_runs_beside_ours_on_files(workload, tmp_path):
    page = (Path(__file__).parents[3] / "docs/benchmarking.md").read_text()
    (tmp_path / "mine.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    write_mmf(tmp_path / "models", workload.models)
    write_mlf(tmp_path / "true.mlf", {name: list(map(Label, words)) for name, words in workload.references.items()})
    for name, frames in workload.frames.items():
        write_parameters(tmp_path / f"{name}.htk", frames, 0.01)
    files = tmp_path / "models", *tmp_path.glob("*.htk"), "--reference", tmp_path / "true.mlf", "-o", tmp_path
    result = bench(*files, "--beam", 3, "--beam", "inf", "--decoder", f"{tmp_path}/mine.py:every_other_frame")
    narrow, exact, _, halved = json.loads((tmp_path / "bench.json").read_text())
    assert exact["beam"] is None and exact["changed_frames"] == 0 < narrow["changed_frames"]
    assert halved["word_errors"] > exact["word_errors"]
    assert len(result.stdout.splitlines()) == 5 and (tmp_path / "bench.png").read_bytes().startswith(b"\x89PNG")


def test_the_built_in_workload_and_bad_usage():
    assert "0.000%" in bench("--units", 4, "--frames", 300).stdout.splitlines()[-1]
    last = bench("--units", 40, "--frames", 300, "--beam", "inf", "--selection", 0.01).stdout.splitlines()[-1]
    assert last.startswith("selection 0.01") and "0.000%" not in last
    assert bench("--lexicon", "dict").exit_code == 2
    assert bench("--units", 4, "--frames", 300, "--beam", 0).stderr == "Error: the beam is 0.0, but must be above 0\n"
    assert "make it smaller" in bench("--frames", 10**9).stderr
