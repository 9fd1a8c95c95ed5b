"""Dictionaries, networks, bigrams, grammars and edit scripts: round trips, and errors that name the file."""

from functools import partial

import numpy as np
import pytest

from hmmkit import formats
from hmmkit.errors import HmmkitError
from hmmkit.language import DICTIONARY_EDITS, BigramMatrix, Lexicon, Pronunciation

SAMPLES = {
    "dictionary": (formats.read_dictionary, 'A [a] 0.5 ah sp\n\\\'EM eh m\n"B C" [] b \\303\\251\nNONE\n'),
    "network": (formats.read_slf, "N=3 L=2\nI=0 W=!NULL\nI=1 W=A\nI=2 W=B\nJ=0 S=0 E=1 l=-1.5\nJ=1 S=1 E=2\n"),
    "matrix": (formats.read_bigram_matrix, "!ENTER 0 1 0\nA 0\n 5.0e-01*2\n!EXIT 0 0.5*2\n"),
    "back-off": (
        formats.read_arpa,
        "\\data\\\nngram 1=2\nngram 2=1\n\\1-grams:\n-1 A -0.5\n-1 B\n\\2-grams:\n-0.1 A B\n\\end\\\n",
    ),
    "grammar": (formats.read_grammar, "$d = ONE | TWO; /* c */\n( S [ A ] < $d > { B } E )\n"),
    "labels": (partial(formats.read_edit_script, commands=formats.LABEL_EDITS), "# c\nEX\nIS a 'b'\nME a b c\nTC\n"),
    "edits": (partial(formats.read_edit_script, commands=DICTIONARY_EDITS), "AS sp\nRS cmu\nMP sil sil sp\n"),
}


@pytest.mark.parametrize("kind", SAMPLES)
def test_damage_gives_a_clear_error(kind, damaged, tmp_path):
    (read, text), path, errors = SAMPLES[kind], tmp_path / "file", 0
    path.write_text(text)
    read(path)
    for data in [*damaged(text.encode(), 300), *(text.encode()[:size] for size in range(len(text)))]:
        path.write_bytes(data)
        try:
            read(path)
        except HmmkitError as error:
            errors += 1
            assert str(error).startswith(f"{path}:")
    assert errors


@pytest.mark.parametrize("ascii_only", [False, True])
def test_dictionaries_round_trip(random_names, rng, tmp_path, ascii_only):
    names, path = random_names(200), tmp_path / "dict"
    entries = [Pronunciation(name, ("p", *rng.choice(names, 2).tolist()), 0.25, name[::-1]) for name in names]
    formats.write_dictionary(path, Lexicon(entries), ascii_only=ascii_only)
    assert [entry[:4] for entry in formats.read_dictionary(path).entries] == [entry[:4] for entry in entries]
    assert formats.read_dictionary(path, set(names[::3])).words == tuple(names[::3])


def test_matrices_round_trip(random_names, rng, tmp_path):
    names = random_names(40)
    matrix = BigramMatrix(names, rng.choice([0, 0, 1, 0.125, 1e-9], (len(names), len(names))))
    formats.write_bigram_matrix(tmp_path / "matrix", matrix)
    vocabulary, probabilities = formats.read_bigram_matrix(tmp_path / "matrix")
    assert vocabulary == names and np.array_equal(probabilities, matrix.probabilities)
