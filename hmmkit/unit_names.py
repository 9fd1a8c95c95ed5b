"""HTK's names for phones in context: l-c+r, c+r, l-c and c."""


def unit_name(left: str, phone: str, right: str) -> str:
    """The name for a phone between two others, either of which may be "".

    >>> unit_name("k", "ae", "t"), unit_name("", "k", "ae")
    ('k-ae+t', 'k+ae')
    """
    return f"{left}{left and '-'}{phone}{right and '+'}{right}"


def phone_of(unit: str) -> str:
    """A unit's name without its contexts.

    >>> phone_of("n-ow+z"), phone_of("ow+z"), phone_of("sil")
    ('ow', 'ow', 'sil')
    """
    return unit.split("-", 1)[-1].rsplit("+", 1)[0] or unit
