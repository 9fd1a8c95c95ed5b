import re
from itertools import product

import numpy as np
import pytest

from hmmkit import HmmkitError
from hmmkit.formats import read_grammar
from tests import naive_words


def random_expression(rng, depth):
    """A grammar and the regular expression that means the same."""
    if depth == 0:
        return (str(rng.choice(list("ab"))),) * 2
    (first, one), (second, other) = (random_expression(rng, rng.integers(depth)) for _ in range(2))
    opening, closing, repeat = [("(", ")", ""), ("[", "]", "?"), ("{", "}", "*"), ("<", ">", "+")][rng.integers(4)]
    bar = rng.choice(["", "|"])
    return f"{opening} {first} {bar} {second} {closing}", f"(?:{one}{bar}{other}){repeat}"


@pytest.mark.parametrize("seed", range(40))
def test_a_grammar_accepts_what_its_regular_expression_does(tmp_path, seed):
    grammar, pattern = random_expression(np.random.default_rng(seed), 3)
    (tmp_path / "g").write_text(f"/* a\nnote */ $x={grammar};\n($x)")
    expected = {words for n in range(4) for words in product("ab", repeat=n) if re.fullmatch(pattern, "".join(words))}
    assert set(naive_words.sentences(read_grammar(tmp_path / "g"), 3)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("$digit = A;\n( $digt )", r'g:2: \$digt is not defined.*"\$digit"'),
        ("$a = A\n$b = B;\n($a)", "g:2: "),
        ("( A\n[ B )", r'g:2: found "\)", where "]" is needed'),
        ("( A | )", "g:1: .*where a word"),
        ("", "the end of the file"),
        ("( A /* B )", "never closed"),
        ("(" * 5000, "nested more than"),
        ("$a = A;" + "$a = $a $a;" * 60 + "($a)", "more than 2,000,000"),
        ("$a = A;" + "$a = [$a];" * 5000 + "($a)", "nested more than"),
    ],
    ids=range(9),
)
def test_faults(tmp_path, text, message):
    (tmp_path / "g").write_text(text)
    with pytest.raises(HmmkitError, match=message):
        read_grammar(tmp_path / "g")
