import re

import pytest

from hmmkit import HmmkitError
from hmmkit.formats import read_lexicon, write_lexicon
from hmmkit.language import Lexicon, Pronunciation


def read(tmp_path, text):
    (tmp_path / "lex").write_text(text, encoding="utf-8-sig", newline="\r\n")
    return [(word, " ".join(phones), *rest) for word, phones, *rest, _ in read_lexicon(tmp_path / "lex").entries]


def test_cmudict(tmp_path):
    text = ";;; a note\n# another\n#and this\n'EM  AH0 M\nA  AH0\nA(2)  EY1 # it's rare\n\n#AM  EY1 M\n(A  EY1\n"
    expected = [("'EM", "AH0 M"), ("A", "AH0"), ("A", "EY1"), ("#AM", "EY1 M"), ("(A", "EY1")]
    assert read(tmp_path, text) == [(*entry, 1.0, None) for entry in expected]


def test_kaldi(tmp_path):
    text = "[noise]\t1\tNSN\nthe\t0.25\tdh iy\nthé 1.0 0.1 1.2 0.9 t e \n"
    assert read(tmp_path, text) == [("[noise]", "NSN", 1, None), ("the", "dh iy", 0.25, None), ("thé", "t e", 1, None)]


def test_phones_may_be_digits_and_marks(tmp_path):
    assert [entry[1] for entry in read(tmp_path, 'y 1 r\\\nmy m 1\nun 9 "a #\n')] == ["1 r\\", "m 1", '9 "a #']


def test_htk(tmp_path):
    text = '<s> [] sil\n\\\'EM [them] 0.5 ah m\n"NEW YORK" [New York] n y\ncaf\\303\\251 k\nNIL []\n'
    assert read(tmp_path, text) == [
        ("<s>", "sil", 1, ""),
        ("'EM", "ah m", 0.5, "them"),
        ("NEW YORK", "n y", 1, "New York"),
        ("café", "k", 1, None),
        ("NIL", "", 1, ""),
    ]


def test_faults_are_listed_together(tmp_path):
    with pytest.raises(HmmkitError, match=r"lex:1: A has no phones.*\n.*lex:3: C has the probability 1.5"):
        read(tmp_path, "A\nB b\nC 1.5 c\n")
    with pytest.raises(HmmkitError) as error:
        read(tmp_path, "A 2.0 a\n\f\nB\n\fC 0.0\n")
    assert re.findall(r"lex:(\d)", str(error.value)) == ["1", "3", "4"]
    with pytest.raises(HmmkitError, match="no pronunciations"):
        read(tmp_path, ";;; empty\n")


def test_a_round_trip(rng, tmp_path):
    def name():
        return "".join(rng.choice(list("ab'\" \\#[];é"), rng.integers(1, 5)))

    entries = [Pronunciation(name(), ("p", "q"), rng.random(), [None, "", name()][n % 3], n + 1) for n in range(300)]
    write_lexicon(tmp_path / "lex", Lexicon(entries))
    assert list(read_lexicon(tmp_path / "lex").entries) == entries
