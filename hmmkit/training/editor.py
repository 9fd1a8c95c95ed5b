"""Running HHEd's scripts on a model set."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

import numpy as np

from hmmkit.arrays import Floats, Ints
from hmmkit.errors import HmmkitError, describe
from hmmkit.files import StrPath
from hmmkit.formats.model_edits import ModelEdit, read_model_edits
from hmmkit.formats.model_lists import read_model_list, write_model_list
from hmmkit.formats.occupancies import read_occupancies
from hmmkit.formats.tree_files import read_trees, write_trees
from hmmkit.models.editing import set_transition, tie_typical, unshare
from hmmkit.models.items import Items, entries_of
from hmmkit.models.model_set import ModelSet
from hmmkit.models.splitting import split
from hmmkit.models.trees import Question, Tree, clone, compact, synthesise
from hmmkit.training.trees import Root, tie_by_trees

MOST_GAUSSIANS = 4096  # in a state

COMMANDS = {
    "AT": ("iifl", "add a transition: from, to, probability, matrices"),
    "RT": ("iil", "remove a transition: from, to, matrices"),
    "TI": ("sl", "tie the items under a macro name"),
    "MU": ("+l", "split mixtures up to n Gaussians, or by +n"),
    "CL": ("s", "clone the phones' models for a list of triphones"),
    "LS": ("s", "load HERest's statistics"),
    "RO": ("fo", "set the fewest frames for a tied state, and perhaps load statistics"),
    "QS": ("sl", "define a question"),
    "TB": ("fsl", "tie states by a decision tree: threshold, macro prefix, states"),
    "AU": ("s", "make the models of a list, from the trees if they are new"),
    "CO": ("s", "merge equal models, and write the tied list"),
    "ST": ("s", "write the questions and trees"),
    "LT": ("s", "load questions and trees"),
    "TR": ("i", "set the trace level"),
}
_REFUSED = {
    **dict.fromkeys(["RC", "XF", "PR"], "adaptation"),
    **dict.fromkeys(["SS", "SU", "SW"], "multiple streams"),
    **dict.fromkeys(["JO", "HK"], "tied mixtures"),
    **dict.fromkeys(["NC", "TC"], "clustering without trees"),
    **dict.fromkeys(["FA", "FV"], "setting the variance floor"),
    "FC": "full covariances",
    "DP": "duplicating a set",
    "MD": "merging Gaussians",
    "MM": "making macros",
    "MT": "triphones from biphones",
    "RM": "removing a mean",
    "RN": "naming a set",
    "SH": "showing a set",
    "SK": "changing the kind",
    "UT": "untying",
}


class ModelEditor:
    """Applies scripts to `models`. `warn` gets a line for each edit that found nothing to act on."""

    def __init__(self, models: ModelSet, warn: Callable[[str], None], trace: int = 0) -> None:
        self.models, self.trace, self._warn = models, trace, warn
        self.questions: dict[str, Question] = {}
        self.trees: list[Tree] = []
        self.report: list[str] = []  # a line for each command that ran with the trace on
        self._frames: dict[str, Floats] = {}  # in each state of each unit; names outlast edits, as indices do not
        self._min_occupancy = 0.0
        self._roots: list[Root] = []
        self._place = ""

    def run(self, script: StrPath) -> ModelSet:
        """The models after a script. The whole of it is read before any command runs."""
        edits = read_model_edits(script, {name: signature for name, (signature, _) in COMMANDS.items()}, _REFUSED)
        try:
            for command, alike in groupby(edits, lambda edit: edit.command):
                for edit in alike:
                    self._apply(edit)
                self._grow_trees()  # together, since each change of the pools costs as much as many trees
                if self.trace and command not in ("QS", "TR"):
                    self.report.append(f"{command}: {self.models!r}")
        except (HmmkitError, OSError) as error:
            raise HmmkitError(f"{self._place}: {describe(error)}") from None
        return self.models

    def _apply(self, edit: ModelEdit) -> None:
        self._place = edit.place
        action: Any = getattr(self, f"_{edit.command.lower()}")
        action(*edit.arguments)

    def _entries(self, items: list[Items], *parts: str) -> Ints:
        if items and items[0].part not in parts:
            raise HmmkitError(f"this command takes {' or '.join(parts)} items, not {items[0].part} items")
        if not len(entries := entries_of(self.models, items)):
            self._warn(f"{self._place}: the item list fits nothing")
        return entries

    def _at(self, source: int, target: int, probability: float, items: list[Items]) -> None:
        self.models = set_transition(self.models, self._entries(items, "transition"), source, target, probability)

    def _rt(self, source: int, target: int, items: list[Items]) -> None:
        self._at(source, target, 0.0, items)

    def _ti(self, name: str, items: list[Items]) -> None:
        if len(entries := self._entries(items, "transition", "state", "gaussian", "mean", "variance")):
            pool: Any = items[0].part
            if self.models.macros.get(pool, {}).get(name, entries[0]) not in entries:
                raise HmmkitError(f'there is already a {pool} macro "{name}"')
            self.models = tie_typical(self.models, pool, entries, name)

    def _mu(self, count: str, items: list[Items]) -> None:
        states, sizes = self._entries(items, "mixture"), self.models.mixtures.sizes.copy()
        sizes[states] = int(count) + (sizes[states] if count.startswith("+") else 0)
        if sizes.max() > MOST_GAUSSIANS:
            raise HmmkitError(f"a state can have at most {MOST_GAUSSIANS} Gaussians")
        self.models = split(self.models, sizes)

    def _cl(self, model_list: str) -> None:
        self.models = unshare(clone(self.models, read_model_list(model_list)))

    def _ls(self, statistics: str) -> None:
        occupancy = read_occupancies(statistics, self.models)
        self._frames = {unit: occupancy[self.models.states_of(unit)] for unit in self.models.units}

    def _ro(self, frames: float, statistics: str | None) -> None:
        self._min_occupancy = frames
        if statistics:
            self._ls(statistics)

    def _qs(self, name: str, items: list[Items]) -> None:
        if name in self.questions:
            raise HmmkitError(f'there is already a question "{name}"')
        self.questions[name] = Question(name, tuple(pattern for each in items for pattern in each.patterns))

    def _tb(self, threshold: float, prefix: str, items: list[Items]) -> None:
        if not self._frames:
            raise HmmkitError("TB needs the statistics that RO or LS loads")
        if not len(self._entries(items, "state")):
            return
        spans = {span for each in items for span in each.states}
        if len(spans) > 1 or min(spans)[0] != min(spans)[1]:
            raise HmmkitError("a tree is grown over one state of each model, such as state[2]")
        units = [unit for each in items for unit in each.units(self.models)]
        distinct = {self.models.names[unit]: unit for unit in units}
        self._roots.append(Root(prefix, list(distinct.values()), min(spans)[0], threshold, self._min_occupancy))

    def _grow_trees(self) -> None:
        if not self._roots:
            return
        occupancy = np.zeros(len(self.models.mixtures))
        for unit in self._frames.keys() & self.models.names.keys():
            occupancy[self.models.states_of(unit)] = self._frames[unit]
        self.models, trees, _ = tie_by_trees(self.models, occupancy, self._roots, list(self.questions.values()))
        self.trees += trees
        self._roots = []

    def _au(self, model_list: str) -> None:
        if not self.trees:
            raise HmmkitError("AU needs trees, from TB or LT")
        units = read_model_list(model_list)
        self.models = unshare(clone(synthesise(self.models, self.trees, units), units))

    def _co(self, model_list: str) -> None:
        self.models = compact(self.models)
        write_model_list(model_list, self.models, ascii_only=True)

    def _st(self, path: str) -> None:
        write_trees(path, self.questions.values(), self.trees)

    def _lt(self, path: str) -> None:
        questions, trees = read_trees(path)
        self.questions |= {question.name: question for question in questions}
        self.trees += trees

    def _tr(self, level: int) -> None:
        self.trace = level
