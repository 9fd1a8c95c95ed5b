import json
import os
import re
import subprocess
import sys
from pathlib import Path

RUN = Path(__file__).parents[2] / "recipes/demo/run.sh"


def run(*arguments):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run([RUN, *arguments], capture_output=True, text=True, env=environment)


def test_the_demo_tags_its_unseen_clips_and_resumes_at_a_stage(tmp_path):
    exp = tmp_path / "with space"
    assert run("--exp", exp, "--stop-stage", "3").returncode == 0
    assert (exp / "segments.mlf").exists() and not (exp / "round0.mlf").exists()
    result = run("--exp", exp, "--stage", "4")
    assert result.returncode == 0, result.stderr
    clips = re.findall(r"(\w+)-(\w+)\.wav\n +\S+ +(\w+)\n +\S+ +(\w+)\n", result.stdout)
    assert len(clips) == 4 and all({*clip[:2]} == {*clip[2:]} for clip in clips)
    assert "synthetic" in result.stdout and "shuffled" in (exp / "RESULTS").read_text()
    assert result.stdout.endswith(f"{exp}/comparison/report.html\n")
    gains = json.loads((exp / "comparison/results.json").read_text())["comparisons"]["asm"]["shuffled"]["tags"]
    assert min(gains["rising"]["auc_gain"], gains["falling"]["auc_gain"]) >= 0.2


def test_an_unknown_option_is_refused():
    result = run("--stag", "3")
    assert result.returncode == 2 and "there is no option --stag" in result.stderr
