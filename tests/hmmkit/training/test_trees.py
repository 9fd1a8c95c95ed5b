import re
from itertools import product

import numpy as np
import pytest

from hmmkit import HmmkitError
from hmmkit.formats import read_mmf, read_model_list, read_questions, read_trees, write_trees
from hmmkit.models import Mixtures, ModelSet, Question, compact, left_to_right, split, synthesise, tie
from hmmkit.training import Root, cluster_questions, tie_by_trees

VALUES = {"a": 0.0, "e": 0.1, "m": 5.0, "n": 5.1}


@pytest.fixture
def untied():
    """One-state units whose first column is their own sound, and whose second is their left neighbour's."""
    triples = [triple for triple in product(VALUES, repeat=3) if triple != ("n", "a", "e")]
    means = np.array([[[VALUES[phone], VALUES[left]]] for left, phone, _ in triples])
    matrices = {"{}-{}+{}".format(*triple): left_to_right(1) for triple in triples}
    models = ModelSet.unshared(matrices, Mixtures.unshared(np.ones((len(means), 1)), means, np.ones_like(means)))
    return tie(models, "transition", np.arange(len(means)), "T")


def tied_a(models, threshold=50.0, least=0.0):
    occupancy = np.full(len(models.mixtures), 30.0)
    root = Root("a_", [unit for unit in models.units if "-a+" in unit], 2, threshold, least)
    return tie_by_trees(models, occupancy, [root], cluster_questions(models, occupancy))


def test_clustered_questions_find_the_context_that_matters(untied):
    models, [tree], occupancy = tied_a(untied)
    [branch] = tree.branches
    assert set(branch.question.patterns) in ({"a-*", "e-*"}, {"m-*", "n-*"})
    [state] = models.states_of("m-a+a")
    lefts = np.array([5.0] * 4 + [5.1] * 3)
    _, mean, variance = models.mixtures[state]
    assert occupancy[state] == 7 * 30 and occupancy.sum() == 63 * 30
    np.testing.assert_allclose([mean[0, 1], variance[0, 1]], [lefts.mean(), 1 + lefts.var()])


def test_an_unseen_unit_gets_its_leaf_and_shares_an_hmm(untied):
    models, trees, _ = tied_a(untied)
    models = synthesise(compact(models), trees, ["n-a+e"])
    assert models.names["n-a+e"] == models.names["m-a+m"] != models.names["e-a+m"]
    with pytest.raises(HmmkitError, match='no model of the phone "z"'):
        synthesise(models, trees, ["a-z+a"])


@pytest.mark.parametrize("limits", [{"threshold": 1e4}, {"least": 211}])
def test_splits_need_gain_and_frames(untied, limits):
    assert tied_a(untied, **limits).trees[0].root == "a_1"


def test_mixtures_are_refused(untied):
    with pytest.raises(HmmkitError, match="one Gaussian a state"):
        tied_a(split(untied, 2))


def test_patterns():
    question = Question("q", ("*-a+*", "?-b", "x[1]-*"))
    assert [question.holds(unit) for unit in ("m-a+n", "m-b", "mm-b", "x[1]-c", "a+n")] == [1, 1, 0, 1, 0]


def test_trees_are_read_back_and_damage_names_the_line(untied, tmp_path):
    trees, path = tied_a(untied, threshold=0.01).trees + tied_a(untied, threshold=1e4).trees, tmp_path / "trees"
    questions = list(dict.fromkeys(branch.question for branch in trees[0].branches))
    write_trees(path, questions, trees)
    assert read_trees(path) == (questions, trees)
    text = path.read_text()
    for damaged in text[: text.rindex("}")], text.replace(" -1 ", " 0 ", 1), text.replace("QS 'L", "QS 'X", 1):
        path.write_text(damaged)
        with pytest.raises(HmmkitError, match=r"trees:\d+: "):
            read_trees(path)


def test_groups_of_phones_as_questions(tmp_path):
    (tmp_path / "q").write_text("# nasals\nm n\n")
    assert [question.patterns for question in read_questions(tmp_path / "q")] == [("m-*", "n-*"), ("*+m", "*+n")]


def outline(tree):
    return tree.phone, tree.state, tree.root, [(question.name, *steps) for question, *steps in tree.branches]


def test_htk_ties_the_same_states(data):
    folder = data / "htk-reference"
    models = read_mmf(folder / "models/tri_untied.bin.mmf", model_list=folder / "models/tri_untied.list")
    occupancy = np.zeros(len(models.mixtures))
    for _, name, _, *counts in map(str.split, (folder / "models/tri_untied.stats").read_text().splitlines()):
        occupancy[models.states_of(name.strip('"'))] = counts
    roots = []
    for prefix, patterns, state in re.findall(
        r'TB 350 "(.*)" \{\((.*)\).*\[(\d)', (folder / "hhed/tree.hed").read_text()
    ):
        units = list(filter(Question("", tuple(patterns.split(","))).holds, models.units))
        roots.append(Root(prefix, units, int(state), 350, 100))
    tied, trees, _ = tie_by_trees(models, occupancy, roots, read_questions(folder / "hhed/tree.hed"))
    tied = compact(synthesise(tied, trees, read_model_list(folder / "models/tri_full.list")))

    expected = read_mmf(folder / "models/tied.mmf", model_list=folder / "models/tied.list")
    assert list(map(outline, trees)) == list(map(outline, read_trees(folder / "models/tied.trees")[1]))
    assert (len(tied), len(tied.mixtures)) == (len(expected), len(expected.mixtures))
    for unit in expected.units:
        for ours, theirs in zip(tied.states_of(unit), expected.states_of(unit), strict=True):
            for found, wanted in zip(tied.mixtures[ours], expected.mixtures[theirs], strict=True):
                np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-5)
