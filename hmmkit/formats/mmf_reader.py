"""Reading HTK's master macro files (MMF), text or binary, into a ModelSet."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmmkit.arrays import Floats, Ints, offsets_of
from hmmkit.errors import HmmkitError, closest
from hmmkit.files import StrPath
from hmmkit.formats.lines import in_bulk
from hmmkit.formats.mmf_parser import Entry, Parser, Place, Use
from hmmkit.formats.mmf_tokens import FLOOR_NAME, POOLS, Macro
from hmmkit.formats.model_lists import read_model_list
from hmmkit.models import Mixtures, ModelSet, Transitions


class MmfFiles(NamedTuple):
    """A model set, and the macros that each of its files defined, in order."""

    models: ModelSet
    macros: dict[StrPath, list[Macro]]


def read_mmf(*paths: StrPath, model_list: StrPath | None = None) -> ModelSet:
    """The HMMs of one or more files, in any order, as a float32 model set.

    `model_list` chooses the HMMs and gives their logical names and the order of those; without it each HMM
    has its own name. A definition with no ~h takes the name of its file.
    """
    return read_mmf_files(*paths, model_list=model_list).models


@in_bulk()
def read_mmf_files(
    *paths: StrPath,
    model_list: StrPath | Mapping[str, str] | None = None,
    folder: StrPath | None = None,
    extension: str = "",
) -> MmfFiles:
    """As read_mmf, but with what write_mmf_files needs to put each macro back in its own file.

    A listed HMM that none of `paths` defines is looked for in `folder`, in a file with its name and `extension`.
    The list may be given as read_model_list returns it.
    """
    if not paths and (folder is None or model_list is None):
        raise HmmkitError("at least one model file is needed")
    physical_of = model_list if model_list is None or isinstance(model_list, Mapping) else read_model_list(model_list)
    parser = Parser(None if physical_of is None else set(physical_of.values()))
    macros = {path: parser.parse(path) for path in paths}
    names = parser.names["h"]
    if physical_of is not None:
        for name in dict.fromkeys(physical_of.values()) if folder is not None else ():
            if (
                name not in names
                and (own := Path(folder or "", f"{name}.{extension}" if extension else name)).is_file()
            ):
                macros[own] = parser.parse(own, name)
        defined = [name for file in macros.values() for letter, name in file if letter == "h"]
        try:
            names = _logical_names(physical_of, names, defined)
        except HmmkitError as error:
            raise HmmkitError(str(error) if model_list is physical_of else f"{model_list}: {error}") from None
    if not names:
        raise parser.scanner.error("the file ends, and no model (~h) has been defined")
    return MmfFiles(_model_set(parser, names), macros)


def _logical_names(physical_of: Mapping[str, str], hmms: Mapping[str, int], defined: list[str]) -> dict[str, int]:
    if missing := [name for name in dict.fromkeys(physical_of.values()) if name not in hmms]:
        others = f", nor {len(missing) - 1} more of the list" if missing[1:] else ""
        raise HmmkitError(f'no file defines the model "{missing[0]}"{closest(missing[0], defined)}{others}')
    names = {}
    for logical, physical in physical_of.items():
        if physical_of.get(physical, physical) != physical:
            raise HmmkitError(
                f'"{logical}" is tied to "{physical}", which is itself tied to "{physical_of[physical]}"; '
                "rename one of them"
            )
        names[physical] = names[logical] = hmms[physical]  # the first name of an HMM has to be its own
    return names


def _model_set(parser: Parser, names: Mapping[str, int]) -> ModelSet:
    pools, places = parser.pools, parser.places
    offsets = offsets_of([len(states) for states, _ in pools["h"]])
    states = _indices(parser, (state for states, _ in pools["h"] for state in states))
    transition_of = _indices(parser, (matrix for _, matrix in pools["h"]))
    gaussian_of = _indices(parser, (gaussian for _, gaussians in pools["s"] for gaussian in gaussians))
    mean_of = _indices(parser, (mean for mean, _ in pools["m"]))
    variance_of = _indices(parser, (variance for _, variance in pools["m"]))
    mixtures = Mixtures(
        means=_rows(pools["u"], places["u"], "mean"),
        variances=_rows(pools["v"], places["v"], "variance"),
        mean_of=mean_of,
        variance_of=variance_of,
        offsets=offsets_of([len(weights) for weights, _ in pools["s"]]),
        gaussian_of=gaussian_of,
        weights=np.array([weight for weights, _ in pools["s"] for weight in weights]),
    )
    floor = _rows([parser.floor[0]], [parser.floor[1]], "variance floor")[0] if parser.floor else None
    transitions = _transitions(parser, transition_of, np.diff(offsets) + 2)
    macros = {pool: parser.names[letter] for letter, pool in POOLS.items() if parser.names[letter]}
    kind = parser.kind or "USER"
    return ModelSet(mixtures, transitions, offsets, states, transition_of, names, macros, floor, kind)


def _indices(parser: Parser, entries: Iterable[Entry]) -> Ints:
    return np.array([entry if isinstance(entry, int) else _resolve(parser, entry) for entry in entries])


def _resolve(parser: Parser, use: Use) -> int:
    letter, name = use.macro
    known = parser.names[letter]
    if name not in known and use.macro == ("v", FLOOR_NAME) and parser.floor:
        known[name] = len(parser.pools["v"])
        parser.pools["v"].append(parser.floor[0])
        parser.places["v"].append(parser.floor[1])
    if name not in known:
        raise _error(use.place, f"{use.macro} is used, but no file defines it{closest(name, known)}")
    return known[name]


def _rows(vectors: list[bytes], places: list[Place], what: str) -> Floats:
    rows = np.frombuffer(b"".join(vectors), ">f4").astype(np.float32).reshape(len(vectors), -1)
    sound = np.isfinite(rows) & (rows > 0) if what == "variance" else np.isfinite(rows)
    if not sound.all():
        row, column = np.argwhere(~sound)[0]
        wanted = "finite and above zero" if what == "variance" else "finite"
        found = f"number {column + 1} of this {what} is {rows[row, column]!s}"
        raise _error(places[row], f"{found}, but must be {wanted}")
    return rows


def _transitions(parser: Parser, transition_of: Ints, sizes: Ints) -> Transitions:
    transitions = Transitions.of(parser.pools["t"])
    hmms = [Macro("h", name) for name in parser.names["h"]]
    for hmm in np.flatnonzero(transitions.sizes[transition_of] != sizes):
        rows = transitions.sizes[transition_of[hmm]]
        fault = f"{hmms[hmm]} has {sizes[hmm]} states, but its transition matrix has {rows} rows"
        raise _error(parser.places["h"][hmm], fault)
    if first_fault := transitions.first_fault():
        matrix, fault = first_fault
        owners = [hmms[hmm] for hmm in np.flatnonzero(transition_of == matrix)]
        owners += [Macro("t", name) for name, index in parser.names["t"].items() if index == matrix]
        raise _error(parser.places["t"][matrix], f"{owners[0]}: {fault}")
    return transitions


def _error(place: Place, message: str) -> HmmkitError:
    scanner, offset = place
    return scanner.error(message, offset)
