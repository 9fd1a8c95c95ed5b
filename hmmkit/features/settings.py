"""Everything that decides what a feature frame holds."""

import math
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args, get_origin

from hmmkit.errors import HmmkitError
from hmmkit.settings import require_range

LOWEST_RATE, HIGHEST_RATE = 1_000, 768_000
_LONGEST_FFT = 1 << 16


@dataclass(frozen=True)
class FeatureSettings:
    """The front end's settings. Times are in seconds and frequencies in hertz.

    The defaults give 39 columns: c0..c12, their deltas and their accelerations. `convention` chooses whose
    arithmetic and column order to follow: python_speech_features' ("standard") or HTK's.
    """

    rate: int = 22050  # audio is resampled to this
    window: float = 0.025
    hop: float = 0.01
    kind: Literal["mfcc", "fbank", "melspec", "plp"] = "mfcc"
    convention: Literal["standard", "htk"] = "standard"

    remove_offset: bool = False  # subtract each frame's mean sample
    preemphasis: float = 0.97
    taper: Literal["hamming", "hann", "rectangular"] = "hamming"
    fft_size: int | None = None  # unset: see fft_length
    power: bool = True  # else the magnitude spectrum

    filters: int = 26
    low_frequency: float = 0.0
    high_frequency: float | None = None  # unset: half the rate

    cepstra: int = 13  # counting c0, whether or not it is kept
    c0: bool = True
    lifter: int = 22
    lpc_order: int = 12  # PLP only
    compression: float = 0.33  # PLP only: the power that turns intensity into loudness

    energy: bool = False  # add a column of log energy
    raw_energy: bool = True  # measured before pre-emphasis and taper
    normalise_energy: bool = False  # to a peak of 1 in each recording
    energy_scale: float = 0.1
    silence_floor: float = 50.0  # decibels below the peak

    subtract_mean: bool = False  # of each recording, from every static column but energy
    deltas: int = 2
    delta_window: int = 2  # frames on each side
    acceleration_window: int = 2
    simple_differences: bool = False  # use only the two ends of those windows
    absolute_energy: bool = True  # false keeps only the deltas of energy, or of c0 if there is no energy

    def __post_init__(self) -> None:
        for key, kind in FeatureSettings.__annotations__.items():
            if get_origin(kind) is Literal and getattr(self, key) not in get_args(kind):
                choices = ", ".join(f'"{choice}"' for choice in get_args(kind))
                raise HmmkitError(f'{key} is "{getattr(self, key)}", but must be one of {choices}')
        require_range(self, "rate", low=LOWEST_RATE, high=HIGHEST_RATE)
        require_range(self, "window", low=4 / self.rate, high=_LONGEST_FFT / self.rate)
        require_range(self, "hop", low=max(1 / self.rate, self.window / 256), high=10)
        require_range(self, "fft_size", low=self.window_samples, high=_LONGEST_FFT)
        if self.fft_size is not None and self.fft_size & (self.fft_size - 1):
            raise HmmkitError(f"fft_size is {self.fft_size}, but must be a power of two")
        require_range(self, "preemphasis", low=0, high=1)
        require_range(self, "compression", low=0, high=1, above=True)
        require_range(self, "lifter", "energy_scale", "silence_floor", low=0, high=1000)
        require_range(self, "filters", low=1, high=1024)
        require_range(self, "low_frequency", low=0, high=self.rate / 2 - 1)
        require_range(self, "high_frequency", low=self.low_frequency, high=self.rate / 2, above=True)
        if self.is_cepstral:
            require_range(self, "cepstra", low=1 if self.c0 else 2, high=self.filters + self.is_htk)
        if self.kind == "plp":
            require_range(self, "lpc_order", low=1, high=self.filters)
        require_range(self, "deltas", low=0, high=2)
        require_range(self, "delta_window", "acceleration_window", low=1, high=100)
        if not self.absolute_energy and not (self.deltas and (self.energy or self.has_c0)):
            raise HmmkitError("absolute_energy is false, which needs deltas, and energy or c0")

    @classmethod
    def htk(cls, rate: int, **changes: Any) -> Self:
        """What HCopy does for TARGETKIND = MFCC at a 10 ms hop when nothing else is set, with changes.

        >>> FeatureSettings.htk(16000, c0=True, deltas=2).htk_kind
        'MFCC_0_D_A'
        """
        defaults = {"convention": "htk", "window": 0.0256, "power": False, "filters": 20, "c0": False}
        return cls(rate, **{**defaults, "normalise_energy": True, "deltas": 0, **changes})

    @property
    def is_htk(self) -> bool:
        """Whether the convention is HTK's."""
        return self.convention == "htk"

    @property
    def is_cepstral(self) -> bool:
        """Whether the kind is MFCC or PLP."""
        return self.kind in ("mfcc", "plp")

    @property
    def has_c0(self) -> bool:
        """Whether c0 is one of the columns."""
        return self.c0 and self.is_cepstral

    @property
    def window_samples(self) -> int:
        """The window in whole samples: rounded, or in HTK's convention truncated."""
        return self._samples(self.window)

    @property
    def hop_samples(self) -> int:
        """The hop in whole samples: rounded, or in HTK's convention truncated."""
        return self._samples(self.hop)

    @property
    def frame_period(self) -> float:
        """The true seconds between frames. Frame t covers `window` seconds from t * frame_period."""
        return self.hop_samples / self.rate

    @property
    def fft_length(self) -> int:
        """fft_size, or else the least power of two that holds a window and gives every filter a bin."""
        if self.fft_size is not None:
            return self.fft_size
        needed = self.window_samples
        if not self.is_htk:
            low, high = 700 + self.low_frequency, 700 + (self.high_frequency or self.rate / 2)
            narrowest = low * ((high / low) ** (1 / (self.filters + 1)) - 1)
            needed = max(needed, math.ceil(self.rate / max(narrowest, self.rate / _LONGEST_FFT)))
        return 1 << (needed - 1).bit_length()

    @property
    def statics(self) -> int:
        """The number of columns that deltas are taken of."""
        return (self.cepstra - 1 + self.c0 if self.is_cepstral else self.filters) + self.energy

    @property
    def width(self) -> int:
        """The number of columns in a frame."""
        return self.statics * (1 + self.deltas) - (not self.absolute_energy)

    @property
    def htk_kind(self) -> str:
        """The parameter kind for an HTK file's header. It is USER unless the columns are HTK's own."""
        if not self.is_htk:
            return "USER" + ("", "_D", "_D_A")[self.deltas if self.absolute_energy else 0]
        qualifiers = {
            "_E": self.energy,
            "_0": self.has_c0,
            "_D": self.deltas > 0,
            "_N": not self.absolute_energy,
            "_A": self.deltas > 1,
            "_Z": self.subtract_mean,
        }
        return self.kind.upper() + "".join(name for name, present in qualifiers.items() if present)

    def frame_count(self, samples: int) -> int:
        """How many whole windows fit in that many samples."""
        return max(0, (samples - self.window_samples) // self.hop_samples + 1)

    def _samples(self, seconds: float) -> int:
        # HTK truncates, though 0.009 * 48000 must not become 431.
        return int(seconds * self.rate + (1e-6 if self.is_htk else 0.5))
