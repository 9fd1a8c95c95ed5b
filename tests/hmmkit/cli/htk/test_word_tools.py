"""HLEd, HDMan, HParse, HBuild, HLStats, HSGen and HResults on small files. The expected texts are HTK's."""

import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from hmmkit.formats import read_arpa, read_mlf, read_slf


def write(name, text):
    Path(name).write_text(text)


def write_mlf(name, extension="lab", **sentences):
    entries = (f'"*/{key}.{extension}"\n' + "\n".join([*words.split(), ".\n"]) for key, words in sentences.items())
    write(name, "#!MLF!#\n" + "".join(entries))


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        ("# nothing", "sil a b sp c sil"),
        ("TC", "sil sil-a+b a-b+sp b-sp+c sp-c+sil sil"),
        ("TC\nWB sp\nWB sil", "sil a+b a-b sp c sil"),
        ("WB sp\nNB sp\nTC", "sil sil-a+b a-b+c sp b-c+sil sil"),
        ("WB sp\nTC x y", "x-sil+a sil-a+b a-b sp c+sil c-sil+y"),
        ("WB sp\nLC", "sil sil-a a-b sp c sil"),
        ("WB sp\nRC x", "sil+a a+b b sp c+sil sil+x"),
        ("ME x a b\nDE sp sil\nRE y c\nIS s t", "s x y t"),
    ],
)
def test_label_edits(tool, script, wanted):
    write_mlf("in.mlf", a="sil a b sp c sil")
    write("script", script)
    tool("HLEd -l '*' -n list -i out.mlf script in.mlf")
    assert [label.name for label in read_mlf("out.mlf")["a"]] == wanted.split()
    assert Path("list").read_text().split() == list(dict.fromkeys(wanted.split()))


def test_expanding_shares_out_time(tool):
    write("a.txt", "1000000 2000000 \\'EM -6\n0 1000000 A -3\n")
    write("dict", "A [x] a b\nA c\n\\'EM é\n")
    write("script", "SO\nEX\nIS s s\n")
    tool("HLEd -d dict script a.txt")
    assert Path("a.lab").read_text() == (
        "0 0 s 0.000000\n0 500000 a -3.000000\n500000 1000000 b 0.000000\n"
        "1000000 2000000 \\303\\251 -6.000000\n2000000 2000000 s 0.000000\n"
    )
    write("dict", "A a\n")
    assert 'a.txt: dict lacks the word "\'EM"' in tool("HLEd -d dict script a.txt", fails=True).err


def test_timit_labels(tool):
    write("a.phn", "0 3050 h#\n3050 4559 sh\n")
    write("script", "")
    tool("HLEd -G TIMIT script a.phn")
    assert Path("a.lab").read_text() == "0 1906250 h#\n1906250 2849375 sh\n"


def test_dictionaries_are_merged_and_edited(tool):
    write("one", "# unsorted\nSIL [] sil\nB B IY1\nB B IY0\nA AH0\nZOO Z UW1\n")
    write("two", "a XX\n'em AH0 M\n")
    write("two.ded", "IR\nUW\n")
    write("words", "A\nB\nQ\nSIL\n\\'EM\n")
    write("global.ded", "AS sp\nRS cmu\nMP sil sil sp\nTC\n")
    assert "Q" in tool("HDMan -m -i -b sp -w words -n phones -l log new one two").err
    assert Path("new").read_text().splitlines() == [
        "\\'EM            [\\'EM]          AH+M AH-M sp",
        "A               [A]             AH sp",
        "A               [A]             XX sp",
        "B               [B]             B+IY B-IY sp",
        "SIL             []              sil",
    ]
    assert Path("phones").read_text().split() == ["AH+M", "AH-M", "sp", "AH", "XX", "B+IY", "B-IY", "sil"]
    assert "Missing Words\n-------------\nQ\n" in Path("log").read_text()
    write("other.ded", "AS sp sil\nDW B SIL ZOO 'x'\nSP AH0 a h\nRP k h\nDD \\'EM\nRW Z A\nDP a\nUP\n")
    tool("HDMan -g other.ded new one two")
    assert Path("new").read_text().split() == ["Z", "K", "SP", "Z", "K", "SIL"]


@pytest.fixture
def text(tool):
    write("words", "C\nA\nB\nD\n")
    write("all", "C\nA\nB\nD\n!ENTER\n!EXIT\n")
    write_mlf("text.mlf", a="A B A B", b="A C X B", c="!ENTER A A !EXIT")


def test_a_backed_off_bigram(tool, text):
    assert "X" in tool("HLStats -o -t 1 -u 2 -b bigram words text.mlf").err
    ngram = read_arpa("bigram")
    logs = [-np.inf, -0.4771, -0.6990, -0.8751, -0.8751, -0.6990, -0.0792, -0.5229, -0.3010]
    assert ngram.log_probabilities / np.log(10) == pytest.approx(logs)
    assert ngram.backoffs[:3] / np.log(10) == pytest.approx([-0.6021, -0.0580, -0.2041])
    assert "!ENTER, !EXIT" in tool("HBuild -n bigram words net", fails=True).err
    tool("HBuild -u A -z -n bigram all net")
    assert set(read_slf("net").vocabulary) == {"!ENTER", "B", "C", "D", "!EXIT"}


def test_a_matrix_bigram(tool, text):
    tool("HLStats -f 0.05 -b bigram words text.mlf")
    assert Path("bigram").read_text().splitlines()[:4] == [
        "!ENTER    0 8.000000e-01 5.000000e-02*4",
        "A         0 1.900000e-01 3.800000e-01 1.900000e-01 5.000000e-02 1.900000e-01",
        "B         0 2.833333e-01 5.000000e-02*3 5.666667e-01",
        "C         0 2.000000e-01*5",
    ]
    tool("HLStats -b bigram words text.mlf")
    tool("HBuild -m bigram all net")
    assert {line.split()[1] for line in tool("HSGen net all").out.splitlines()} == {"A"}


def test_sentences_follow_the_grammar(tool):
    write("grammar", "$x = B | C%c; ( S [ A ] $x E )")
    write("dict", "S [] s\nA [a] a\nB b\nC c\nE e\n")
    tool("HParse -l grammar net")
    counts = Counter(tool("HSGen -n 3000 net dict").out.splitlines())
    assert counts == pytest.approx({"B E ": 1000, "C E ": 1000, "a B E ": 500, "a C E ": 500}, abs=200)
    write("words", "B\nC\n")
    tool("HBuild -t S E words net")
    assert all(line.endswith(("B E ", "C E ")) for line in tool("HSGen -l net dict").out.splitlines())
    write("grammar", "( S ( A | B ) E )")
    tool("HParse grammar net")
    assert "Entropy = 0.333333,  Perplexity = 1.259921\n100 Sentences" in tool("HSGen -q -s net dict").out


@pytest.fixture
def results(tool):
    write("words", "C\nALPHABET\nB\nD\nE\n")
    write_mlf("ref.mlf", s1_a="ALPHABET B D", s2_b="B C B", s1_c="C", lost="C")
    write_mlf("rec.mlf", "rec", s1_a="B b D E /// ALPHABET B", s2_b="B x-B+y", s1_c="C")
    return lambda flags: tool(f"HResults {flags} -I ref.mlf words rec.mlf")


@pytest.mark.parametrize(
    ("flags", "wanted"),
    [
        ("", "SENT: %Correct=33.33 [H=1, S=2, N=3]\nWORD: %Corr=57.14, Acc=28.57 [H=4, D=2, S=1, I=2, N=7]\n"),
        ("-d 2", "[H=4, D=2, S=1, I=0, N=7]"),
        ("-c -s -e ??? E", "[H=5, D=1, S=1, I=0, N=7]"),
        ("-t", " LAB: B C B     \n REC: B   x-B+y \n"),
        ("-t -n", " LAB: B C     B \n REC: B x-B+y   \n"),
        ("-f", "s1_a.rec:   66.67(  0.00)  [H=   2, D=  1, S=  0, I=  2, N=  3]\n"),
        ("-h", "    | Sum/Avg |    3  |  57.14  14.29  28.57  28.57  71.43  66.67 |\n"),
        ("-k %%_*", "s1:  75.00( 25.00)  [H=   3, D=  1, S=  0, I=  2, N=   4]  50.00 [N=  2]\n"),
        ("-c -s -p", "ALPH   0   1   0   0    0 [ 0.0/14.3]\n   B   0   3   0   0    0\n"),
    ],
)
def test_reports(results, flags, wanted):
    assert wanted in results(flags).out


def test_nothing_is_left_out_of_a_score_in_silence(results):
    write_mlf("rec.mlf", "rec", s1_a="", s2_b="B C B", s1_c="C")
    _, out, err = results("")
    assert out.splitlines()[6] == "WORD: %Corr=57.14, Acc=57.14 [H=4, D=3, S=0, I=0, N=7]"
    assert "lost" in err


def test_ties_fall_as_in_htk(results):
    write_mlf("ref.mlf", a="E B D D C")
    write_mlf("rec.mlf", "rec", a="B C E B")
    assert " LAB:     E B D D C \n REC: B C E B       \n" in results("-t").out


@pytest.mark.parametrize("line", ["HResults -w a b", "HBuild -x a b c", "HParse -c a b", "HLEd -G ESPS script a.lab"])
def test_what_is_left_out_is_refused(tool, line):
    write("script", "")
    write("a.lab", "a\n")
    assert "is not supported" in tool(line, fails=True).err


def test_numba_is_not_imported(linked):
    names = "hled", "hdman", "hparse", "hbuild", "hlstats", "hsgen", "hresults"
    program = "".join(f"import hmmkit.cli.htk.{name}; " for name in names) + "import sys; exit('numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], env=linked, check=True)
