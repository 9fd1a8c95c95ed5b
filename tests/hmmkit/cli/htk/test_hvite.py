"""HVite on models whose best paths can be worked out by hand."""

from itertools import product
from pathlib import Path

import numpy as np
import pytest

from hmmkit.formats import read_alternatives, read_labels, read_mlf, read_slf, write_parameters

MEANS = {"a": 0.0, "b": 10.0, "c": 20.0, "sp": 50.0}
FRAME = -0.5 * np.log(2 * np.pi) + np.log(0.5)  # a frame at its state's mean, and the transition after it
ALIGN, RECOGNISE = "HVite -a -H mmf", "HVite -w net -H mmf"


@pytest.fixture(autouse=True)
def files(tool):
    models = (
        f'~h "{name}" <BEGINHMM> <NUMSTATES> 3 <STATE> 2 <MEAN> 1 {mean} <VARIANCE> 1 1.0\n'
        f"<TRANSP> 3 0 {'0.5 0.5' if name == 'sp' else '1 0'} 0 0.5 0.5 0 0 0 <ENDHMM>\n"
        for name, mean in MEANS.items()
    )
    Path("mmf").write_text("~o <VECSIZE> 1 <USER>\n" + "".join(models))
    Path("list").write_text("\n".join(MEANS))
    Path("dict").write_text("AB [ab] a b sp\nC c\nC(2) 0.5 c\nQUIET [] a\n'UNUSED x\n")
    Path("u.lab").write_text("AB\nC\n")
    Path("grammar").write_text("( ( AB | C | QUIET ) ( AB | C | QUIET ) )")
    write_parameters("u.fea", np.array([[0], [0], [10], [20], [20]], np.float32), 0.01, "USER")
    tool("HParse grammar net")


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ("-o S", "0 300000 ab|300000 500000 C"),
        ("-o SC", "50000 250000 ab|350000 450000 C"),
        ("-m -o S", "0 200000 a AB|200000 300000 b|300000 300000 sp|300000 500000 c C"),
        ("-m -o SWT", "a|b|sp|c"),
        ("-f -o ST", "a[2] AB|b[2]|c[2] C"),
        ("-m -f -o ST", "s2 a AB|s2 b|s2 c C"),
        ("-m -f -o STM", "s2 AB|s2|s2 C"),
    ],
)
def test_columns(tool, flags, wanted):
    tool(f"{ALIGN} {flags} dict list u.fea")
    assert Path("u.rec").read_text().splitlines() == wanted.split("|")


@pytest.mark.parametrize("scale", [0, 4])
def test_scores_and_the_printed_line(tool, scale):
    Path("u.lab").write_text("AB\nC(2)\n")
    out = tool(f"{ALIGN} -T 1 -p -3 -r 2 -s {scale} dict list u.fea").out
    scores = np.array([3 * FRAME + np.log(0.5), 2 * FRAME + 2 * np.log(0.5)])
    assert [label.score for label in read_labels("u.rec")] == pytest.approx(scores - 3)
    assert f"\nAB C(2)  ==  [5 frames] {(scores.sum() - 9) / 5:.4f} [Ac={scores.sum():.1f} LM=-9.0] (Act=" in out


def test_a_file_with_no_path_is_reported(tool):
    write_parameters("short.fea", np.zeros((1, 1), np.float32), 0.01, "USER")
    Path("short.lab").write_text("AB\n")
    assert "short.fea: no path: 2 frames are needed" in tool(f"{ALIGN} -i out dict list short.fea u.fea").err
    assert list(read_mlf("out")) == ["u"]
    out = tool(f"{ALIGN} -T 1 -t 100 50 150 dict list short.fea").out
    assert out.endswith("network at beam 100.0\nNo tokens survived to final node of network\n")
    Path("config").write_text("HREC: FORCEOUT = T\n")
    assert "stop short" in tool(f"{ALIGN} -C config dict list short.fea").err
    assert read_labels("short.rec") == []


def test_n_best_has_every_sentence_in_order(tool):
    Path("dict").write_text("AB a b sp\nC c\nQUIET a\n")
    totals = {}
    for words in product(["AB", "C", "QUIET"], repeat=2):
        Path("u.lab").write_text("\n".join(words))
        tool(f"{ALIGN} dict list u.fea")
        totals[words] = sum(label.score for label in read_labels("u.rec"))
    tool(f"{RECOGNISE} -n 4 20 dict list u.fea")
    found = {tuple(x.name for x in each): sum(x.score for x in each) for each in read_alternatives("u.rec")}
    assert found == pytest.approx(totals)
    assert list(found.values()) == pytest.approx(sorted(totals.values(), reverse=True))


@pytest.mark.parametrize(("flags", "field"), [("", "W=AB v=1"), ("-m", "d=:a,0.02,-3.22:b,"), ("-q Aa", " W=AB a=")])
def test_lattices(tool, flags, field):
    tool(f"{RECOGNISE} -n 2 -z lat {flags} dict list u.fea")
    assert field in Path("u.lat").read_text() and "AB" in read_slf("u.lat").vocabulary
    tool("HVite -w -X lat -H mmf -o ST dict list u.fea")
    assert Path("u.rec").read_text() == "ab\nC\n"


@pytest.mark.parametrize(
    ("config", "wanted"),
    [("", "a b sp c"), ("FORCECXTEXP = T", "a c sp c"), ("FORCECXTEXP = T\nALLOWXWRDEXP = T", "a a sp b")],
)
def test_the_configuration_chooses_the_context(tool, config, wanted):
    Path("list").write_text("a\nb\nc\nsp\na+b a\na-b c\na-b+c a\nb-c b\n")
    Path("dict").write_text("AB a b sp\nC c\n")
    Path("config").write_text(config)
    tool(f"{ALIGN} -C config -m -o SWT dict list u.fea")
    assert Path("u.rec").read_text().split() == wanted.split()


@pytest.mark.parametrize(("across", "wanted"), [("F", "c b sp c"), ("T", "c b sp a")])
def test_a_phone_stands_in_for_a_context_that_has_no_model(tool, across, wanted):
    Path("list").write_text("a\nb\nc\nsp\na+b c\nc-b+a c\nb-c a\n")
    Path("config").write_text(f"FORCECXTEXP = T\nALLOWXWRDEXP = {across}")
    tool(f"{ALIGN} -C config -m -o SWT dict list u.fea")
    assert Path("u.rec").read_text().split() == wanted.split()


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("-k dict list u.fea", "adaptation"),
        ("dict list", "live audio"),
        ("-b NO dict list u.fea", "lacks the words: NO"),
    ],
)
def test_refusals(tool, rest, message):
    assert message in tool(f"{ALIGN} {rest}", fails=True).err
