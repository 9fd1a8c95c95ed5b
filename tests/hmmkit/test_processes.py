"""The kernels under other processes, threads and installs."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import hmmkit
from hmmkit.decoding import Decoder
from hmmkit.graphs import loop_graph
from tests import naive

ROOT = Path(hmmkit.__file__).parents[1]
WAIT = "Compiling kernels for this processor, which takes some seconds. "
SCORE = """
import sys, numpy as np
from hmmkit.models import Mixtures, log_likelihoods
normal = Mixtures.unshared([[0.5, 0.5]], np.zeros((1, 2, 1), sys.argv[1]), [[[1], [1]]])
print(f"{log_likelihoods(normal, [[2]]).item():.4f}")
"""


def start(code, *arguments, cwd=ROOT, **environment):
    command = [sys.executable, "-c", code, *arguments]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=cwd, env={**os.environ, **environment}, text=True, **pipes)


def test_eight_processes_on_an_empty_cache_agree(tmp_path):
    for count, told in (8, {WAIT + "Later runs load them from disk.\n"}), (2, set()):  # these load what those wrote
        processes = [start(SCORE, "fd"[n % 2], NUMBA_CACHE_DIR=str(tmp_path)) for n in range(count)]
        outputs, messages = zip(*(process.communicate() for process in processes), strict=True)
        assert set(outputs) == {"-2.9189\n"} and set(messages) - {""} == told
    assert len(list(tmp_path.rglob("score_frames*.nbc"))) == 2


def test_it_runs_with_nowhere_to_write_and_notices_an_edited_helper(tmp_path):
    shutil.copytree(ROOT / "hmmkit", tmp_path / "hmmkit", ignore=shutil.ignore_patterns("__pycache__"))
    blocked = tmp_path / "hmmkit/kernels/__pycache__"
    blocked.touch()  # a file in the way stops even root
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    output, message = start(SCORE, "f", cwd=tmp_path, **nowhere).communicate()
    assert output == "-2.9189\n" and message.startswith(WAIT + "Set NUMBA_CACHE_DIR")

    blocked.unlink()
    assert start(SCORE, "f", cwd=tmp_path, **nowhere).communicate()[0] == "-2.9189\n"
    helpers = tmp_path / "hmmkit/kernels/elementary.py"
    helpers.write_text(helpers.read_text() + "\n\n@helper\ndef log(x):\n    return x\n")
    assert start(SCORE, "f", cwd=tmp_path, **nowhere).communicate()[0] == "-1.6121\n"  # 2 in place of log 2


def decode(seed):
    rng = np.random.default_rng(seed)
    models = naive.chain_models(rng, dtype=np.float32)
    return Decoder(models, loop_graph(models)).decode(rng.normal(size=(5000, 3))).words


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_a_fork_after_decoding_agree():
    expected = decode(0)
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(decode, [0] * 4)) == [expected] * 4
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(decode, [0]) == expected


def test_the_kernels_pass_as_plain_python_where_every_index_is_checked():
    tests = ["decoding/test_decoder.py", "training/test_accumulation.py"]
    command = [sys.executable, "-m", "pytest", "-q", "-k", "best_of_all or every_path or sketches", *tests]
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    result = subprocess.run(command, cwd=Path(__file__).parent, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
