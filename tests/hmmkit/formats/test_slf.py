from dataclasses import replace

import numpy as np
import pytest

from hmmkit import HmmkitError
from hmmkit.formats import read_slf, write_slf
from tests import naive_words

ON_LINKS = """# a note
VERSION=1.0 base=10
NODES=3 LINKS=3
I=0 t=0.0
I=2 W='EM
I=1
J=0 S=0 E=1 W="NEW YORK" a=-7 l=-1
J=1 START=0 END=1 WORD=A language=-2
J=2 S=1 E=2
"""


@pytest.mark.parametrize("seed", range(20))
def test_a_round_trip(tmp_path, seed):
    network = replace(naive_words.random_word_network(np.random.default_rng(seed)), vocabulary=["'X", "Y = Y", "é\\"])
    write_slf(tmp_path / "net", network)
    expected = naive_words.sentences(network, 4)
    assert naive_words.sentences(read_slf(tmp_path / "net"), 4) == pytest.approx(expected, abs=1e-5)


def test_words_on_links_long_names_and_another_base(tmp_path):
    (tmp_path / "net").write_text(ON_LINKS, newline="\r\n")
    expected = {("NEW YORK", "'EM"): np.log(0.1), ("A", "'EM"): np.log(0.01)}
    assert naive_words.sentences(read_slf(tmp_path / "net"), 4) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("E=2", "E=3", "net:9: there is no node 3"),
        ("l=-1", "l=nan", "net:7: a number is wrong"),
        ("I=1\n", "I=1 L=sub\n", "net:6: sub-lattices"),
        ("NODES=3", "NODES=3000000000000", "found 3 nodes"),
        ("S=1 E=2", "S=0 E=2", "2 have none out"),
    ],
)
def test_faults(tmp_path, old, new, message):
    (tmp_path / "net").write_text(ON_LINKS.replace(old, new))
    with pytest.raises(HmmkitError, match=message):
        read_slf(tmp_path / "net")


def test_a_file_cut_anywhere_is_refused(tmp_path):
    for length in range(len(ON_LINKS) - 1):
        (tmp_path / "net").write_text(ON_LINKS[:length])
        with pytest.raises(HmmkitError):
            read_slf(tmp_path / "net")
