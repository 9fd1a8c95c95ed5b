"""HTK's names for kinds of frames, such as MFCC_0_D_A, and the 16-bit codes that stand for them."""

from functools import cache

from hmmkit.errors import HmmkitError, closest

BASES = (
    "WAVEFORM", "LPC", "LPREFC", "LPCEPSTRA", "LPDELCEP", "IREFC",
    "MFCC", "FBANK", "MELSPEC", "USER", "DISCRETE", "PLP",
)  # fmt: skip
BASE_MASK = 0x3F
QUALIFIERS = {letter: 0x40 << bit for bit, letter in enumerate("ENDACZK0VT")}
COMPRESSED, CHECKSUM = QUALIFIERS["C"], QUALIFIERS["K"]

_USUAL_ORDER, _HTK_ORDER = "E0DNATZVCK", "EDNATCKZ0V"


@cache
def kind_code(kind: str) -> int:
    """The code of a kind, whatever its case and the order of its qualifiers."""
    base, *qualifiers = kind.upper().split("_")
    if base not in BASES:
        raise HmmkitError(f'"{kind}" is not a kind of HTK parameters{closest(base, BASES)}')
    for letter in qualifiers:
        if letter not in QUALIFIERS:
            known = " ".join(f"_{known}" for known in _USUAL_ORDER)
            raise HmmkitError(f'the kind "{kind}" has the qualifier _{letter}, which is not one of {known}')
    return BASES.index(base) | sum({QUALIFIERS[letter] for letter in qualifiers})


@cache
def kind_name(code: int, *, htk_order: bool = False) -> str:
    """The name of a kind as people type it (MFCC_0_D_A), or as HTK prints it (MFCC_D_A_0)."""
    if code & BASE_MASK >= len(BASES):
        raise HmmkitError(f"{code} is not the code of a kind of HTK parameters")
    letters = [letter for letter in (_HTK_ORDER if htk_order else _USUAL_ORDER) if code & QUALIFIERS[letter]]
    return "_".join([BASES[code & BASE_MASK], *letters])
