"""Frames that stay on disk until they are used."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from hmmkit.formats.parameters import read_parameter_header, read_parameters


@dataclass(frozen=True)
class ParameterFile:
    """Stands in for the frames of an HTK parameter file wherever an array is wanted, and reads it each time."""

    path: Path

    def __len__(self) -> int:
        return self._frame_count

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(read_parameters(self.path).frames, dtype)

    @cached_property
    def _frame_count(self) -> int:
        return read_parameter_header(self.path).frame_count
