"""Tying states with decision trees, and finding questions for them in the data.

S. Young, J. Odell and P. Woodland, "Tree-based state tying for high accuracy acoustic modelling", 1994.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Bools, Floats, Ints, offsets_of
from hmmkit.errors import HmmkitError
from hmmkit.models.mixtures import Mixtures
from hmmkit.models.model_set import ModelSet
from hmmkit.models.trees import Branch, Question, Tree
from hmmkit.models.tying import without_unused
from hmmkit.unit_names import phone_of


class Root(NamedTuple):
    """The states that one tree is grown over: number `state`, from 2, of each of `units`.

    A split must gain more than `threshold` in log-likelihood, and leave `min_occupancy` frames on each side.
    The tied states are named `prefix` and a number.
    """

    prefix: str
    units: Sequence[str]
    state: int
    threshold: float
    min_occupancy: float = 0.0


class Tying(NamedTuple):
    """The tied models, a tree for each root, and the occupancy of each of the new models' states."""

    models: ModelSet
    trees: list[Tree]
    occupancy: Floats


def tie_by_trees(models: ModelSet, occupancy: Floats, roots: Iterable[Root], questions: Sequence[Question]) -> Tying:
    """Grow a tree over each root's single-Gaussian states, and replace them with its leaves.

    `occupancy` is each state's number of frames. A leaf's Gaussian is that of all its states' frames together.
    Leaves that cost less than the threshold to join are joined.
    """
    states, trees, names, rows = models.states.copy(), [], list[str](), list[Floats]()

    @lru_cache(maxsize=256)  # a phone's trees are over the same units
    def answers(units: tuple[str, ...]) -> Bools:
        return np.array([list(map(question.holds, units)) for question in questions], bool).reshape(-1, len(units))

    for root in roots:
        places = _places(models, root)
        sums = _sums(models, occupancy, models.states[places])
        tree, leaves = _grow(root, sums, questions, answers(tuple(root.units)), _floor(models))
        for name, members in leaves.items():
            states[places[members]] = len(models.mixtures) + len(names)
            names.append(name)
            rows.append(sums[members].sum(0))
        trees.append(tree)
    if not trees:
        return Tying(models, trees, occupancy)
    counts, means, variances = _gaussians(np.array(rows), _floor(models))
    macros = {**models.macros.get("state", {}), **{name: len(models.mixtures) + n for n, name in enumerate(names)}}
    mixtures = _with_states(models.mixtures, means, variances)
    tied = replace(models, mixtures=mixtures, states=states, macros={**models.macros, "state": macros})
    return Tying(without_unused(tied), trees, np.append(occupancy, counts)[np.unique(states)])


def cluster_questions(models: ModelSet, occupancy: Floats) -> list[Question]:
    """Questions about each phone as a left or right context, and about each group of phones that sound alike.

    The groups come from joining, step by step, the two that lose least likelihood: by the phones' middles, and
    by the ends that touch their neighbours. All states must be single Gaussians.
    """
    questions, hmms_of = {}, dict[str, list[int]]()
    for hmm, name in enumerate(models.physical_names):
        hmms_of.setdefault(phone_of(name), []).append(hmm)
    first, last = models.offsets[:-1], models.offsets[1:] - 1
    for side, pattern, touching in ("L", "{}-*", last), ("R", "*+{}", first):
        for places in touching, (first + last) // 2:
            sums = {p: _sums(models, occupancy, models.states[places[hmms]]).sum(0) for p, hmms in hmms_of.items()}
            for group in _groups(sums, _floor(models)):
                name = "_".join([side, *group])
                questions[name] = Question(name, tuple(map(pattern.format, group)))
    return list(questions.values())


def _with_states(mixtures: Mixtures, means: Floats, variances: Floats) -> Mixtures:
    """The mixtures, followed by a state of one Gaussian for each row."""
    new = np.arange(len(means))
    return Mixtures(
        means=np.concatenate([mixtures.means, means], dtype=mixtures.dtype),
        variances=np.concatenate([mixtures.variances, variances]),
        mean_of=np.append(mixtures.mean_of, len(mixtures.means) + new),
        variance_of=np.append(mixtures.variance_of, len(mixtures.variances) + new),
        offsets=offsets_of(np.append(mixtures.sizes, np.ones_like(new))),
        gaussian_of=np.append(mixtures.gaussian_of, len(mixtures.mean_of) + new),
        weights=np.append(mixtures.weights, np.ones(len(new))),
    )


@dataclass(eq=False)
class _Node:
    members: Ints
    gain: float
    question: int
    children: "tuple[_Node, _Node] | None" = None


def _grow(
    root: Root, sums: Floats, questions: Sequence[Question], answers: Bools, floor: Floats
) -> tuple[Tree, dict[str, Ints]]:
    """The tree, and the rows of `sums` that reach each of its leaves."""

    def node_of(members: Ints) -> _Node:
        return _Node(members, *_best_question(sums[members], answers[:, members], root.min_occupancy, floor))

    leaves, inner = [top := node_of(np.arange(len(sums)))], []
    while (best := max(leaves, key=lambda node: node.gain)).gain > root.threshold:
        yes = answers[best.question, best.members]
        best.children = node_of(best.members[~yes]), node_of(best.members[yes])
        leaves[leaves.index(best) : leaves.index(best) + 1] = best.children
        inner.append(best)

    owners = _join_leaves(np.array([sums[leaf.members].sum(0) for leaf in leaves]), floor, root.threshold)
    names = [f"{root.prefix}{number + 1}" for number in np.unique(owners, return_inverse=True)[1]]
    step_to: dict[_Node, int | str] = {node: index for index, node in enumerate(inner)}
    step_to.update(zip(leaves, names, strict=True))
    branches = [Branch(questions[node.question], *map(step_to.__getitem__, node.children or ())) for node in inner]
    members: dict[str, Ints] = {}
    for leaf, name in zip(leaves, names, strict=True):
        members[name] = np.append(members.get(name, leaf.members[:0]), leaf.members)
    return Tree(phone_of(root.units[0]), root.state, step_to[top], tuple(branches)), members


def _best_question(sums: Floats, answers: Bools, min_occupancy: float, floor: Floats) -> tuple[float, int]:
    """The greatest gain that a question allows, and the first question that gives it."""
    yes, no = answers @ sums, ~answers @ sums
    allowed = answers.any(1) & ~answers.all(1) & (np.minimum(yes[:, 0], no[:, 0]) >= min_occupancy)
    if not allowed.any():
        return -np.inf, 0
    gains = _log_likelihood(yes[allowed], floor) + _log_likelihood(no[allowed], floor)
    gains -= _log_likelihood(sums.sum(0), floor)
    best = np.argmax(gains >= gains.max() - 1e-6)  # questions that split alike differ only by rounding
    return float(gains[best]), int(np.flatnonzero(allowed)[best])


def _join_leaves(sums: Floats, floor: Floats, limit: float) -> Ints:
    """The leaf that each becomes part of. From the last back, as in HTK, each takes in the one that costs least."""
    owners = np.arange(len(sums))
    for leaf in reversed(range(len(sums))):
        if owners[leaf] == leaf and len(others := np.flatnonzero(owners[:leaf] == np.arange(leaf))):
            losses = _loss_of_joining(sums[leaf], sums[others], floor)
            if losses.min() < limit:
                owners[others[losses.argmin()]] = leaf
    return owners


def _groups(sums: Mapping[str, Floats], floor: Floats) -> list[tuple[str, ...]]:
    """Every cluster on the way from single phones to all of them, the larger first so that they win ties."""
    rows: dict[tuple[str, ...], Floats] = {(phone,): row / row[0] for phone, row in sums.items()}  # equal weights
    groups = list(rows)
    while len(rows) > 2:
        table, (firsts, seconds) = np.array(list(rows.values())), np.triu_indices(len(rows), 1)
        best = _loss_of_joining(table[firsts], table[seconds], floor).argmin()
        first, second = list(rows)[firsts[best]], list(rows)[seconds[best]]
        groups.append(tuple(sorted(first + second)))
        rows[groups[-1]] = rows.pop(first) + rows.pop(second)
    return groups[::-1]


def _loss_of_joining(first: Floats, second: Floats, floor: Floats) -> Floats:
    return _log_likelihood(first, floor) + _log_likelihood(second, floor) - _log_likelihood(first + second, floor)


def _places(models: ModelSet, root: Root) -> Ints:
    """Where the root's states are in models.states."""
    hmms = models.hmm_of_unit[models.unit_indices(root.units)]
    if not len(hmms) or not (2 <= root.state < np.diff(models.offsets)[hmms].min() + 2):
        raise HmmkitError(f'the tree "{root.prefix}" needs at least one unit, and a state {root.state} in each')
    return models.offsets[hmms] + root.state - 2


def _sums(models: ModelSet, occupancy: Floats, states: Ints) -> Floats:
    """A row for each state: its count, and the sums of its frames and of their squares."""
    mixtures = models.mixtures
    if (mixed := mixtures.sizes[states] > 1).any():
        raise HmmkitError(f"trees need one Gaussian a state, but {models.state_names(states[mixed])[0]} has more")
    means, variances = np.array(mixtures.parameters(mixtures.gaussian_of[mixtures.offsets[states]]), np.float64)
    counts = np.maximum(occupancy[states], 1e-10)[:, None]  # so that states with no frames still have a mean
    return counts * np.column_stack([np.ones(len(states)), means, variances + means**2])


def _gaussians(sums: Floats, floor: Floats) -> tuple[Floats, Floats, Floats]:
    averages, width = sums[..., 1:] / sums[..., :1], sums.shape[-1] // 2
    means, squares = averages[..., :width], averages[..., width:]
    return sums[..., 0], means, np.maximum(squares - means**2, floor)


def _log_likelihood(sums: Floats, floor: Floats) -> Floats:
    """Of each row's frames under their own Gaussian, less a constant for each frame."""
    counts, _, variances = _gaussians(sums, floor)
    return -0.5 * counts * np.log(variances).sum(-1)


def _floor(models: ModelSet) -> Floats:
    tiny = np.finfo(models.mixtures.dtype).tiny
    return np.maximum(0.0 if models.variance_floor is None else models.variance_floor, tiny)
