"""The tagging systems by name. Each is imported only when it is used."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from hmmkit.errors import HmmkitError, closest

if TYPE_CHECKING:
    from asm.tagger import Tagger

DEFAULT = "fusion"
SYSTEMS = {
    "fusion": "asm.fusion.tagger:FusionTagger",
    "asm": "asm.reed_lee.tagger:UnitTagger",
    "sml": "asm.hierarchies:HierarchyTagger",
}
# These have the SVMs of "asm" and know nothing of time order, so they show what that order is worth.
CONTROLS = {
    "unigrams": "asm.reed_lee.tagger:UnigramTagger",
    "shuffled": "asm.reed_lee.tagger:ShuffledTagger",
    "mfcc": "asm.baseline:StatisticsTagger",
}


def tagger_class(system: str) -> "type[Tagger]":
    """The class of a system or a control, by its name."""
    known = SYSTEMS | CONTROLS
    if system not in known:
        raise HmmkitError(f'there is no system named "{system}"{closest(system, known)}')
    found: type[Tagger] = resolve_name(known[system])
    return found
