"""Checks on the settings, parameters and priors that users give."""

import sys
from numbers import Integral
from typing import Any

import numpy as np

from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.kernels.checks import count_outside
from hmmkit.kernels.dense_update import NEGLIGIBLE
from hmmkit.models.mixtures import SUM_TOLERANCE

Shape = tuple[int | None, ...]

_LARGEST = sys.float_info.max


def whole(value: Any, name: str, lowest: int = 1) -> int:
    if not isinstance(value, (int, Integral)) or int(value) < lowest:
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


def numbers(values: Any, name: str, shape: Shape, lowest: float = -_LARGEST) -> Floats:
    """A finite float64 copy. None in `shape` stands for any size."""
    array = floats(values, name)
    if not array.size or (array.shape != shape and not _fits(array.shape, shape)):
        raise HmmkitError(f"{name} has shape {array.shape}, but {str(shape).replace('None', 'any')} is needed")
    if not in_range(array, lowest):
        limit = f" and at least {lowest:g}" if lowest > -_LARGEST else ""
        first = array[~(np.isfinite(array) & (array >= lowest))][0]
        raise HmmkitError(f"{name} holds {first}, but its values must be finite{limit}")
    return array


def in_range(array: Floats, low: float, high: float = _LARGEST) -> bool:
    """Whether all the values are in that range, at a tenth of NumPy's cost if they are few."""
    return not count_outside(array.ravel(), float(low), high, False, False)


def distributions(values: Any, name: str, shape: Shape) -> Floats:
    """Probabilities along the last axis. Rows that were rounded when typed are scaled to sum to 1."""
    array = numbers(values, name, shape, lowest=0)
    sums = np.add.reduce(array, -1, keepdims=True)
    if in_range(sums, 1 - 1e-14, 1 + 1e-14):
        return array
    errors = abs(sums - 1)
    if errors.max() > SUM_TOLERANCE:
        row = f"row {errors.argmax()} of " if array.ndim > 1 else ""
        raise HmmkitError(f"{row}{name} sums to {sums.flat[errors.argmax()]:.6g}, not 1")
    return array / sums


def prior(values: Any, name: str, shape: tuple[int, ...], lowest: float = -_LARGEST) -> Any:
    """One number, or an array broadcast to `shape`: by NumPy's rule, or else along the first axes, a value a state."""
    if isinstance(values, (int, float)) and lowest <= values <= _LARGEST:
        return float(values)
    array = numbers(values, name, (None,) * np.ndim(values), lowest)
    for aligned in array.shape, array.shape + (1,) * (len(shape) - array.ndim):
        if len(aligned) <= len(shape) and all(a in (1, b) for a, b in zip(aligned[::-1], shape[::-1], strict=False)):
            return np.broadcast_to(array.reshape(aligned), shape)
    raise HmmkitError(f"{name} has shape {array.shape}, which does not broadcast to {shape}")


def flat(values: Any, shape: tuple[int, ...]) -> Floats:
    """A prior as the kernels take it: one value, or one for each entry of `shape`."""
    return np.array((values,)) if isinstance(values, float) else np.broadcast_to(values, shape).flatten()


def flat_prior(values: Any, name: str, shape: tuple[int, ...], lowest: float = -_LARGEST) -> Floats:
    return flat(prior(values, name, shape, lowest), shape)


def visited(occupancy: Floats) -> Any:
    """Which states or Gaussians have more than a rounding error's share of the frames."""
    return occupancy > NEGLIGIBLE * np.add.reduce(occupancy, None)


def generator(seed: Any) -> np.random.Generator:
    """As in scikit-learn, None draws on NumPy's global state, so that np.random.seed makes a run repeatable."""
    if seed is None or isinstance(seed, np.random.RandomState):
        seed = (seed or np.random).randint(2**31)
    return np.random.default_rng(seed)


def _fits(found: tuple[int, ...], wanted: Shape) -> bool:
    if len(found) != len(wanted):
        return False
    return all(size is None or size == length for length, size in zip(found, wanted, strict=True))
