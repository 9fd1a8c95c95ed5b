"""Command lines, configuration, errors and linking."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hmmkit import HmmkitError
from hmmkit.cli.htk import dispatch
from hmmkit.formats import write_parameters


@pytest.mark.parametrize("name", dispatch.TOOLS)
def test_a_bare_tool_prints_its_usage_and_succeeds(tool, name):
    assert f"USAGE: {name} " in tool(name).out


@pytest.mark.parametrize(
    ("line", "code", "words"),
    [
        ("HList -q a", 95, "-q is not one of its flags"),
        ("HList -s x a", 157, "-s needs a whole number"),
        ("HList -C missing a", 76, "missing"),
        ("HList missing", 86, "missing"),
        ("HCopy a", 251, "a has no target"),
        ("HCopy missing b", 243, "missing"),
        ("HERest -J folder list a", 15, "(adaptation) is not supported"),
        ("HList -n 2 a", 95, "(multiple streams) is not supported"),
        ("HDecode", 1, "not supported"),
    ],
)
def test_errors_have_a_reason_and_htks_exit_code(tool, line, code, words):
    result = tool(line, fails=True)
    assert (result.code, words in result.err) == (code, True)


def test_a_misspelt_key_is_named_and_has_no_effect(tool):
    write_parameters("a", np.ones((3, 2)), 0.01)
    Path("config").write_text("# deltas\r\nTARGETKND = USER_D  # here\r\n")
    result = tool("HList -C config -t -z a")
    assert 'config:2: the unknown key TARGETKND is ignored (closest: "TARGETKIND"' in result.err
    assert "Sample Kind:   USER\n" in result.out


def test_a_key_that_would_change_the_result_is_refused(tool):
    Path("config").write_text("WARPFREQ = 1.0\nDOUBLEFFT = T\n")
    assert "config:2: DOUBLEFFT = T is not supported" in tool("HList -C config a", fails=True).err


def test_linking_again_is_allowed_but_other_files_are_kept(tmp_path):
    dispatch.link_tools(tmp_path)
    dispatch.link_tools(tmp_path)
    (tmp_path / "HVite").write_text("the real one")
    with pytest.raises(HmmkitError, match="HVite: this file exists"):
        dispatch.link_tools(tmp_path)
    assert (tmp_path / "HVite").read_text() == "the real one"


def test_linked_tools_and_subcommands_agree(linked, tmp_path):
    write_parameters(tmp_path / "a b", np.eye(2), 0.01)
    for start in ["HList"], [sys.executable, "-c", "from hmmkit.cli.main import main; main()", "HList"]:
        out = subprocess.check_output([*start, "-r", "-e", "0", "a b"], cwd=tmp_path, env=linked, text=True)
        assert out == "1.000000e+00 0.000000e+00 \n"


def test_tools_without_kernels_do_not_import_numba(linked):
    names = "hcopy, hlist, hcompv, hhed, hled, hdman, hparse, hbuild, hlstats, hsgen"
    program = f"import sys; from hmmkit.cli.htk import {names}; sys.exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], env=linked, check=True)
