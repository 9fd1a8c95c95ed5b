"""Writing a ModelSet as an MMF, line for line as HTK does, since scripts cut these files by line number."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from hmmkit.arrays import Floats, Ints
from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath, replacing, write_text
from hmmkit.formats.kinds import kind_code, kind_name
from hmmkit.formats.mmf_tokens import BINARY_CODES, FLOOR_NAME, POOLS, Macro
from hmmkit.formats.scientific import as_printed, format_rows
from hmmkit.formats.strings import quote
from hmmkit.models import ModelSet

_LEVELS = {"u": 0, "v": 0, "t": 0, "m": 1, "s": 2, "h": 3}  # HTK needs each macro defined before its use
_BINARY_LIMIT = 32767


def write_mmf(path: StrPath, models: ModelSet, *, binary: bool = False) -> None:
    """Write the physical HMMs and all that they share, in float32. Text keeps seven digits.

    Shared parameters that have no macro name are given one. Logical names go in write_model_list's file.
    """
    write_mmf_files({path: []}, models, binary=binary)


def write_mmf_files(macros: Mapping[StrPath, Sequence[Macro]], models: ModelSet, *, binary: bool = False) -> None:
    """Write a model set over several files, each with the macros listed for it, as read_mmf_files gives.

    Macros that the set no longer has are left out. New HMMs go to the last file that has any, and other
    new macros to the first file that could use them.
    """
    if not macros:
        raise HmmkitError("at least one model file is needed")
    try:
        speller = _Speller(binary)
        options, definitions = _options(models, speller), _definitions(models, speller)
    except HmmkitError as error:
        raise HmmkitError(f"{next(iter(macros))}: {error}") from None
    files = {path: [macro for macro in listed if macro in definitions] for path, listed in macros.items()}
    placed = {macro for listed in files.values() for macro in listed}
    users = [path for path, listed in files.items() if any(_LEVELS[letter] for letter, _ in listed)]
    homes = users or list(files)[-1:]
    for macro in definitions:
        if macro not in placed:
            files[homes[-1 if macro.letter == "h" else 0]].append(macro)
    with ExitStack() as stack:  # no file is replaced until all are written
        for path, listed in files.items():
            with stack.enter_context(replacing(path)).open("wb") as file:
                file.write(options)
                for macro in sorted(listed, key=lambda macro: _LEVELS[macro.letter]):
                    file.write(speller.macro(macro) + definitions[macro])


def write_variance_floor(path: StrPath, floor: ArrayLike) -> None:
    """Write a variance floor alone, as in the vFloors file of HTK's HCompV."""
    rows = _as_float32(np.reshape(floor, (1, -1)))
    write_text(path, f"~v {FLOOR_NAME}\n<Variance> {rows.size}\n{format_rows(rows)[0].decode()}")


class _Speller:
    """Keywords and numbers, as text or binary."""

    def __init__(self, binary: bool) -> None:
        self.binary, self.newline = binary, b"" if binary else b"\n"

    def keyword(self, keyword: str, *integers: int) -> bytes:
        if not self.binary:
            return " ".join([keyword, *map(str, integers)]).encode()
        if max(integers, default=0) > _BINARY_LIMIT:
            raise HmmkitError(f"{keyword} {max(integers)} is past a binary MMF's {_BINARY_LIMIT}; write text")
        return struct.pack(f">cB{len(integers)}h", b":", BINARY_CODES[keyword], *integers)

    def line(self, keyword: str, *integers: int) -> bytes:
        return self.keyword(keyword, *integers) + self.newline

    def macro(self, macro: Macro) -> bytes:
        name = quote(macro.name, '"', ascii_only=True)
        return f"~{macro.letter} {name}".encode() + self.newline

    def rows(self, values: Floats) -> list[bytes]:
        rows = _as_float32(values)
        if not self.binary:
            return format_rows(rows)
        return rows.astype(">f4", order="C").view(f"V{4 * rows.shape[1]}").ravel().tolist()

    def vectors(self, keyword: str, values: Floats) -> list[bytes]:
        head = self.line(keyword, values.shape[1])
        return [head + row for row in self.rows(values)]


def _as_float32(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        rounded = values.astype(np.float32, copy=False)
    if not np.isfinite(rounded).all():
        raise HmmkitError(f"an MMF keeps float32, which cannot hold {abs(values).max():g}")
    return rounded


def _options(models: ModelSet, speller: _Speller) -> bytes:
    width, kind = models.mixtures.width, kind_name(kind_code(models.feature_kind), htk_order=True)
    sizes = speller.line("<STREAMINFO>", 1, width) + speller.keyword("<VECSIZE>", width)
    return b"~o\n" + sizes + speller.keyword("<NULLD>") + f"<{kind}><DIAGC>".encode() + speller.newline


def _definitions(models: ModelSet, speller: _Speller) -> dict[Macro, bytes]:
    """The body of every macro. Each pool is spelt whole, from the vectors up to the HMMs."""
    mixtures, definitions = models.mixtures, {}
    if models.variance_floor is not None:
        floor = np.reshape(models.variance_floor, (1, -1))
        [definitions[Macro("v", FLOOR_NAME)]] = speller.vectors("<VARIANCE>", floor)

    def share(letter: str, bodies: list[bytes], uses: Ints) -> list[bytes]:
        """What stands at each use of a pool: the entry's body, or its macro's name."""
        for index, name in _macro_names(letter, models, uses).items():
            macro = Macro(letter, name)
            definitions[macro], bodies[index] = bodies[index], speller.macro(macro)
        return [bodies[index] for index in uses.tolist()]

    means = share("u", speller.vectors("<MEAN>", mixtures.means), mixtures.mean_of)
    variances = share("v", speller.vectors("<VARIANCE>", mixtures.variances), mixtures.variance_of)
    constants = speller.rows(_gconsts(mixtures.variances, speller.binary)[mixtures.variance_of, None])
    gconst = speller.keyword("<GCONST>")
    bodies = [b"".join((u, v, gconst, g)) for u, v, g in zip(means, variances, constants, strict=True)]
    gaussians = share("m", bodies, mixtures.gaussian_of)
    states = share("s", _states(models, gaussians, speller), models.states)
    matrices = share("t", _matrices(models, speller), models.transition_of)
    begin, end = speller.line("<BEGINHMM>"), speller.line("<ENDHMM>")
    heads = [speller.line("<STATE>", number) for number in range(2, models.transitions.sizes.max())]
    spans = pairwise(models.offsets.tolist())
    for name, (first, last), matrix in zip(models.physical_names, spans, matrices, strict=True):
        size = speller.line("<NUMSTATES>", last - first + 2)
        parts = _interleave(heads[: last - first], states[first:last])
        definitions[Macro("h", name)] = b"".join([begin, size, *parts, matrix, end])
    return definitions


def _states(models: ModelSet, gaussians: list[bytes], speller: _Speller) -> list[bytes]:
    mixtures, bodies = models.mixtures, []
    weights = speller.rows(mixtures.weights[:, None])
    heads = [speller.keyword("<MIXTURE>", number + 1) for number in range(mixtures.sizes.max())]
    for first, last in pairwise(mixtures.offsets.tolist()):
        if last - first == 1:
            bodies.append(gaussians[first])
        else:
            parts = _interleave(heads[: last - first], weights[first:last], gaussians[first:last])
            bodies.append(b"".join([speller.line("<NUMMIXES>", last - first), *parts]))
    return bodies


def _matrices(models: ModelSet, speller: _Speller) -> list[bytes]:
    transitions = models.transitions
    bodies = [b""] * len(transitions)
    for size in set(transitions.sizes.tolist()):
        alike = np.flatnonzero(transitions.sizes == size).tolist()
        rows = speller.rows(np.concatenate([transitions[index] for index in alike]))
        for place, index in enumerate(alike):
            bodies[index] = b"".join([speller.line("<TRANSP>", size), *rows[place * size : (place + 1) * size]])
    return bodies


def _interleave(*columns: list[bytes]) -> Iterable[bytes]:
    return (part for row in zip(*columns, strict=True) for part in row)


def _macro_names(letter: str, models: ModelSet, uses: Ints) -> dict[int, str]:
    """The name of each entry of a pool that has one, or needs one because it is used twice."""
    given = models.macros.get(POOLS[letter], {})
    names = {index: name for name, index in given.items() if (letter, name) != ("v", FLOOR_NAME)}
    for index in np.flatnonzero(np.bincount(uses) > 1).tolist():
        name = f"{POOLS[letter]}_{index}"
        while name in given:
            name += "_"
        names.setdefault(index, name)
    return names


def _gconsts(variances: Floats, binary: bool) -> Floats:
    """log((2 pi)^D det), of the variances as they will be read back. Summing in float32 gives HTK's value."""
    stored = _as_float32(variances)
    if not stored.all():
        raise HmmkitError(f"an MMF keeps float32, which cannot hold the variance {variances.min():g}")
    logs = np.log(stored if binary else as_printed(stored), dtype=np.float64).astype(np.float32)
    logs[:, 0] += np.float32(logs.shape[1] * np.log(2 * np.pi))
    return logs.cumsum(axis=1)[:, -1]
