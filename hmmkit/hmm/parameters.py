"""Checks on the settings and parameters that users give, and the update that all probabilities share."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.models.mixtures import SUM_TOLERANCE

Shape = tuple[int | None, ...]


def whole(value: Any, name: str, lowest: int = 1) -> int:
    if not isinstance(value, Integral) or int(value) < lowest:
        raise HmmkitError(f"{name} is {value!r}, but must be a whole number of at least {lowest}")
    return int(value)


def one_of(value: Any, name: str, *choices: str) -> str:
    if not isinstance(value, str) or value not in choices:
        raise HmmkitError(f"{name} is {value!r}, but must be one of {', '.join(map(repr, choices))}")
    return value


def floats(values: Any, name: str) -> Floats:
    try:
        return np.array(values, np.float64, order="C")
    except (TypeError, ValueError):
        raise HmmkitError(f"{name} is not an array of numbers") from None


def numbers(values: Any, name: str, shape: Shape, lowest: float = -np.inf) -> Floats:
    """A finite float64 copy. None in `shape` stands for any size."""
    array = floats(values, name)
    if array.ndim != len(shape) or any(n == 0 or size not in (None, n) for n, size in zip(array.shape, shape)):  # noqa: B905
        raise HmmkitError(f"{name} has shape {array.shape}, but {str(shape).replace('None', 'any')} is needed")
    valid = np.isfinite(array) & (array >= lowest)
    if not valid.all():
        limit = f" and at least {lowest:g}" if lowest > -np.inf else ""
        raise HmmkitError(f"{name} holds {array[~valid][0]}, but its values must be finite{limit}")
    return array


def distributions(values: Any, name: str, shape: Shape) -> Floats:
    """Probabilities along the last axis. Rows that were rounded when typed are scaled to sum to 1."""
    array = numbers(values, name, shape, lowest=0)
    sums = array.sum(-1, keepdims=True)
    errors = abs(sums - 1)
    if errors.max() > SUM_TOLERANCE:
        row = f"row {errors.argmax()} of " if array.ndim > 1 else ""
        raise HmmkitError(f"{row}{name} sums to {sums.flat[errors.argmax()]:.6g}, not 1")
    return array / sums if errors.max() > 1e-14 else array


def prior(values: Any, name: str, shape: tuple[int, ...]) -> Floats:
    """A prior that broadcasts to `shape`: by NumPy's rule, or else along the first axes, as with one value a state."""
    if isinstance(values, int | float) and math.isfinite(values):
        return np.array(float(values))
    array = numbers(values, name, (None,) * np.ndim(values))
    for aligned in array.shape, array.shape + (1,) * (len(shape) - array.ndim):
        if len(aligned) <= len(shape) and all(a in (1, b) for a, b in zip(aligned[::-1], shape[::-1], strict=False)):
            return np.broadcast_to(array.reshape(aligned), shape)
    raise HmmkitError(f"{name} has shape {array.shape}, which does not broadcast to {shape}")


def proportions(old: Floats, counts: Floats, concentration: Any = 1.0, name: str = "") -> Floats:
    """The mode of each row's Dirichlet posterior. Zeros stay zeros, and a row that is not visited stays as it was."""
    counts = np.where(old > 0, np.maximum(counts + (prior(concentration, name, old.shape) - 1), 0), 0)
    totals = counts.sum(-1, keepdims=True)
    return np.divide(counts, totals, out=old.copy(), where=visited(totals))


def visited(occupancy: Floats) -> Any:
    """Which states or Gaussians have more than a rounding error's share of the frames."""
    return occupancy > 1e-15 * occupancy.sum()


def generator(seed: Any) -> np.random.Generator:
    """As in scikit-learn, None draws on NumPy's global state, so that np.random.seed makes a run repeatable."""
    if seed is None or isinstance(seed, np.random.RandomState):
        seed = (seed or np.random).randint(2**31)
    return np.random.default_rng(seed)
