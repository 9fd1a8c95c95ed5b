"""Users' data, in any of its forms, as batches of whole sequences."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import pairwise
from typing import IO, Any, NamedTuple

import numpy as np

from hmmkit.arrays import Floats, Ints, for_kernel
from hmmkit.errors import HmmkitError
from hmmkit.hmm.parameters import floats, numbers
from hmmkit.kernels.checks import count_outside

_BATCH_VALUES = 2**21  # short sequences are joined up to this size


class Domain(NamedTuple):
    """The values that a model's frames may hold."""

    wanted: str
    low: float
    high: float
    whole: bool = False
    missing: bool = False


class Batch(NamedTuple):
    """Whole sequences end to end, as the user gave them: neither converted nor checked."""

    frames: np.ndarray
    ends: Ints
    labels: Ints | None = None
    weights: Floats | None = None
    number: int = 0  # of its first sequence, among all

    def start_of(self, sequence: int) -> int:
        return int(self.ends[sequence - 1]) if sequence else 0

    def split(self, size: int) -> list[tuple[slice, "Batch"]]:
        """Batches of at most `size` frames, or of one longer sequence, each with its rows of this one."""
        if len(self.frames) <= size or len(self.ends) == 1:
            return [(slice(None), self)]
        cuts = [0]
        while cuts[-1] < len(self.ends):
            cuts.append(max(cuts[-1] + 1, int(self.ends.searchsorted(self.start_of(cuts[-1]) + size, "right"))))
        return [self._part(first, end) for first, end in pairwise(cuts)]

    def read(self, start: int, stop: int, domain: Domain) -> Floats:
        """Some frames, checked and ready for a kernel."""
        frames = for_kernel(self.frames[start:stop], np.float64)
        if count_outside(frames.ravel(), *domain[1:]):
            index = next(at for at, value in enumerate(frames.reshape(-1, 1)) if count_outside(value, *domain[1:]))
            row, column = divmod(index, frames.shape[1])
            sequence, value = int(self.ends.searchsorted(start + row, "right")), frames[row, column]
            hint = ', or NaN with missing="marginalize"' if np.isnan(value) and domain.low > -np.inf else ""
            raise HmmkitError(
                f"frame {start + row - self.start_of(sequence)} of sequence {self.number + sequence} holds {value:g} "
                f"in column {column}; values must be {domain.wanted}{hint}"
            )
        return frames

    def _part(self, first: int, end: int) -> tuple[slice, "Batch"]:
        rows = slice(self.start_of(first), self.start_of(end))
        labels = None if self.labels is None else self.labels[rows]
        weights = None if self.weights is None else self.weights[first:end]
        return rows, Batch(self.frames[rows], self.ends[first:end] - rows.start, labels, weights, self.number + first)


class Sequences:
    """An array with its `lengths`, or an iterable of sequences, of which only a batch is held at a time."""

    def __init__(self, data: Any, lengths: Any = None, width: int | None = None) -> None:
        self.width, self._data = width, data
        self._labels: Ints | None = None
        self._label_ends: Ints | None = None
        self._weights: Floats | None = None
        self._whole: Batch | None = None
        self.separate = _holds_sequences(data, lengths, width)
        if not self.separate:
            frames = self._frames(data, "X")
            self._whole = Batch(frames, np.array([len(frames)]) if lengths is None else _ends(lengths, len(frames)))
        elif lengths is not None:
            raise HmmkitError("X holds separate sequences, so lengths must be left out")
        elif isinstance(data, np.ndarray):
            frames = self._frames(data.reshape(len(data) * data.shape[1], data.shape[2]), "X")
            self._whole = Batch(frames, np.arange(1, len(data) + 1) * data.shape[1])

    def annotate(self, labels: Any, weights: Any, states: int) -> None:
        if weights is not None:
            self._weights = numbers(weights, "sequence_weights", (None,), lowest=0)
            if not self._weights.any():
                raise HmmkitError("sequence_weights are all zero")
        if labels is None:
            return
        if len(labels) and np.ndim(next(iter(labels))) and self.separate:
            self._label_ends = np.cumsum([len(each) for each in labels])
            labels = np.concatenate(labels)
        self._labels = labels = np.ravel(labels)
        kind = labels.dtype.kind
        if not (kind in "iub" or (kind == "f" and (labels == np.floor(labels)).all())) or not len(labels):
            raise HmmkitError("labels must be state numbers, with -1 where the state is unknown")
        if labels.min() < -1 or labels.max() >= states:
            outside = labels[(labels < -1) | (labels >= states)][0]
            raise HmmkitError(f"labels holds {outside}, but the states are 0 to {states - 1}, and -1 is unknown")

    @property
    def single(self) -> bool:
        """Whether it is known to be one sequence, held in memory."""
        return self._whole is not None and len(self._whole.ends) == 1

    @property
    def held(self) -> int | None:
        """The number of frames, if they are known to be one batch that is held in memory."""
        return None if self._whole is None else len(self._whole.frames)

    def require_width(self, width: int) -> None:
        if self.width not in (None, width):
            raise HmmkitError(f"X has {self.width} columns, but the model's parameters are for {width}")
        self.width = width

    def repeatable(self) -> AbstractContextManager[object]:
        """Allow many passes: an iterator, which gives only one, is copied to a temporary file."""
        return self._spooled() if isinstance(self._data, Iterator) else nullcontext()

    def __iter__(self) -> Iterator[Batch]:
        if self._whole and self._labels is None and self._weights is None:
            return iter((self._whole,))
        return self._annotated([self._whole] if self._whole else self._joined())

    @contextmanager
    def _spooled(self) -> Iterator[None]:
        with tempfile.TemporaryFile() as file:
            self._data = _Spool(file, (self._frames(each, f"sequence {at}") for at, each in enumerate(self._data)))
            yield

    def _annotated(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        frames = count = 0
        for batch in batches:
            rows, sequences = slice(frames, frames + len(batch.frames)), slice(count, count + len(batch.ends))
            frames, count = rows.stop, sequences.stop
            if self._labels is not None:
                batch = batch._replace(labels=self._labels[rows])
                if len(self._labels) < frames:
                    raise HmmkitError(f"there are {len(self._labels)} labels for {frames} frames or more")
            if self._label_ends is not None and not np.array_equal(
                self._label_ends[sequences] - rows.start, batch.ends
            ):
                raise HmmkitError("each sequence of labels must be as long as its sequence of frames")
            if self._weights is not None:
                batch = batch._replace(weights=self._weights[sequences])
                if len(self._weights) < count:
                    raise HmmkitError(f"there are {len(self._weights)} sequence_weights for {count} sequences or more")
            yield batch
        if self._labels is not None and len(self._labels) > frames:
            raise HmmkitError(f"there are {len(self._labels)} labels for {frames} frames")
        if self._weights is not None and len(self._weights) > count:
            raise HmmkitError(f"there are {len(self._weights)} sequence_weights for {count} sequences")

    def _joined(self) -> Iterator[Batch]:
        held: list[np.ndarray] = []
        first = size = 0
        # A reader may fill one buffer again and again, so what it gives is copied unless it is used at once.
        stable = isinstance(self._data, list | tuple | _Spool)
        for number, sequence in enumerate(self._data):
            frames = self._frames(sequence, f"sequence {number}")
            if held and size + frames.size > _BATCH_VALUES:
                yield _join(held, first)
                held, first, size = [], number, 0
            if frames.size > _BATCH_VALUES:
                yield _join([frames], number)
                first = number + 1
            else:
                held.append(frames if stable else frames.copy())
                size += frames.size
        if held:
            batch = _join(held, first)
            self._whole = None if first else batch
            yield batch
        elif not first:
            raise HmmkitError("X holds no sequences")

    def _frames(self, values: Any, name: str) -> np.ndarray:
        frames = values if type(values) is np.ndarray else _as_array(values, name)
        if frames.dtype.kind not in "fiub":
            if frames.dtype.kind != "O":
                raise HmmkitError(f"{name} holds {frames.dtype} values, but real numbers are needed")
            frames = floats(frames, name)
        if frames.ndim == 1:
            frames = frames[:, None]
        if frames.ndim != 2 or not frames.size or self.width not in (None, frames.shape[1]):
            wanted = f"(frames, {self.width or 'features'})"
            raise HmmkitError(f"{name} has shape {np.shape(values)}, but {wanted} with at least one frame is needed")
        self.width = frames.shape[1]
        return frames


class _Spool:
    def __init__(self, file: IO[bytes], arrays: Iterable[np.ndarray]) -> None:
        self._file, self._shapes = file, []
        for array in arrays:
            file.write(np.ascontiguousarray(array).data)
            self._shapes.append((array.shape, array.dtype))

    def __iter__(self) -> Iterator[np.ndarray]:
        self._file.seek(0)
        for shape, dtype in self._shapes:
            array = np.empty(shape, dtype)
            self._file.readinto(array.data)  # type: ignore[attr-defined]
            yield array


def _as_array(values: Any, name: str) -> np.ndarray:
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(np.float64), np.nan)
    try:
        return np.asarray(values)
    except ValueError:
        raise HmmkitError(f"{name} has rows of different lengths") from None


def _holds_sequences(data: Any, lengths: Any, width: int | None) -> bool:
    """Whether the items of `data` are sequences, as opposed to frames."""
    if isinstance(data, np.ndarray):
        return data.ndim == 3
    if hasattr(data, "__array__") or isinstance(data, str | bytes) or not isinstance(data, Iterable):
        return False
    if not isinstance(data, Sequence) or not data:
        return True
    depth = _as_array(data[0], "the first item of X").ndim
    if depth != 1 or lengths is not None:
        return depth > 1
    size = len(data[0])
    if any(np.shape(item) != (size,) for item in data) or (width == 1 and size > 1):
        return True
    if width is None and size > 1 and hasattr(data[0], "__array__"):
        raise HmmkitError(
            f"X is a list of {len(data)} vectors of length {size}, which could be frames or sequences; "
            f"give np.array(X) for frames, or reshape each sequence to ({size}, 1)"
        )
    return False


def _ends(lengths: Any, frames: int) -> Ints:
    sizes = np.atleast_1d(lengths)
    if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or not len(sizes) or sizes.min() < 1:
        raise HmmkitError("lengths must be a list of whole numbers, each at least 1")
    ends = sizes.cumsum(dtype=np.int64)
    if ends[-1] != frames or sizes.max() > frames:
        raise HmmkitError(f"lengths add up to {ends[-1]}, but X has {frames} frames")
    return ends


def _join(sequences: list[np.ndarray], number: int) -> Batch:
    frames = sequences[0] if len(sequences) == 1 else np.concatenate(sequences)
    return Batch(frames, np.cumsum([len(each) for each in sequences]), number=number)
