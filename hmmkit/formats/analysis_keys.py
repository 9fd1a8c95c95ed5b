"""The keys of an HTK configuration that say how audio is analysed."""

from typing import Any

from hmmkit.errors import HmmkitError
from hmmkit.features import FeatureSettings
from hmmkit.formats.configurations import Configuration
from hmmkit.formats.labels import TICKS_PER_SECOND

_ANALYSES = ("MFCC", "FBANK", "MELSPEC", "PLP")


def analysis_settings(config: Configuration, kind: str, rate: int) -> FeatureSettings:
    """The front end's settings for the static columns of a kind, from HTK's keys."""
    base, *qualifiers = kind.split("_")
    if base not in _ANALYSES:
        raise HmmkitError(f"{base} cannot be made from audio; {', '.join(_ANALYSES)} can")
    if config.number("TARGETRATE", 0.0) <= 0:
        raise HmmkitError("TARGETRATE must give the time between frames, such as 100000 for 10 ms")
    low, high = config.number("LOFREQ", -1.0), config.number("HIFREQ", -1.0)
    changes: dict[str, Any] = {
        "kind": base.lower(),
        "c0": "0" in qualifiers,
        "energy": "E" in qualifiers,
        "hop": config.number("TARGETRATE", 0.0) / TICKS_PER_SECOND,
        "window": config.number("WINDOWSIZE", 256000.0) / TICKS_PER_SECOND,
        "taper": "hamming" if config.boolean("USEHAMMING", True) else "rectangular",
        "preemphasis": config.number("PREEMCOEF", None),
        "remove_offset": config.boolean("ZMEANSOURCE", None),
        "power": config.boolean("USEPOWER", None),
        "filters": config.integer("NUMCHANS", None),
        "low_frequency": max(low, 0.0),
        "high_frequency": high if high >= 0 else None,
        "cepstra": config.integer("NUMCEPS", 12) + 1,
        "lifter": config.integer("CEPLIFTER", None),
        "lpc_order": config.integer("LPCORDER", None),
        "compression": config.number("COMPRESSFACT", None),
        "raw_energy": config.boolean("RAWENERGY", None),
        "normalise_energy": config.boolean("ENORMALISE", None),
        "energy_scale": config.number("ESCALE", None),
        "silence_floor": config.number("SILFLOOR", None),
    }
    return FeatureSettings.htk(rate, **{key: value for key, value in changes.items() if value is not None})
