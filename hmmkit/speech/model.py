"""Everything that training gives, in one file."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

from hmmkit.archive import reading_archive, write_archive
from hmmkit.arrays import Floats
from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath
from hmmkit.formats.lexicons import read_lexicon
from hmmkit.language import Lexicon, NGram, Pronunciation
from hmmkit.models import Branch, ModelSet, Question, Tree, models_from
from hmmkit.settings import with_changes
from hmmkit.speech import checks
from hmmkit.speech.frames import Spread
from hmmkit.speech.settings import Settings
from hmmkit.speech.spelling import Speller, with_our_silences
from hmmkit.unit_names import phone_of

_KIND, _VERSION = "speech model", 1


@dataclass(frozen=True, eq=False, repr=False)
class SpeechModel:
    """`models` fit any speaker's normalised frames, and `adaptive` fit them after that speaker's CMLLR transform.

    The two have the same units and tying, so one graph serves both. `typical` is the average training
    speaker. The transform `rotation` (MLLT) ends every speaker's normalisation.
    """

    settings: Settings
    lexicon: Lexicon
    ngram: NGram
    trees: list[Tree]
    models: ModelSet
    adaptive: ModelSet
    typical: Spread
    rotation: Floats

    def __post_init__(self) -> None:
        width = self.settings.features.width
        if {self.models.mixtures.width, self.adaptive.mixtures.width} != {width}:
            raise HmmkitError(f"the models must suit the features' {width} columns")
        checks.check_tying(self.models, self.adaptive)
        checks.check_trees(self.trees, self.models)
        checks.check_ngram(self.ngram)
        checks.check_normalisation(self.typical, self.rotation, width)

    def __repr__(self) -> str:
        return f"<SpeechModel: {self.summary}>"

    @property
    def summary(self) -> str:
        """The numbers of words, states and Gaussians."""
        mixtures = self.models.mixtures
        return f"{len(self.lexicon)} words, {len(mixtures)} states, {len(mixtures.weights)} Gaussians"

    @cached_property
    def speller(self) -> Speller:
        """Turns words into units in context."""
        return Speller(self.lexicon, self.settings.context, self.trees)

    @cached_property
    def phones(self) -> frozenset[str]:
        """The phones that a pronunciation may use."""
        return frozenset(map(self.phone_of, self.models.physical_names))

    @property
    def adaptation_rounds(self) -> int:
        """How often to search and adapt: 0 if adaptation is off."""
        return self.settings.adaptation.rounds if self.settings.adaptation.methods else 0

    def phone_of(self, unit: str) -> str:
        """A unit's name without its contexts."""
        return unit if self.settings.context == "none" else phone_of(unit)

    def with_lexicon(self, lexicon: Lexicon | StrPath) -> Self:
        """With more words. Where both have a word, the new pronunciations replace the old."""
        added = with_our_silences(lexicon if isinstance(lexicon, Lexicon) else read_lexicon(lexicon))
        kept = (entry._replace(line=0) for entry in self.lexicon.entries if entry.word not in added)
        return replace(self, lexicon=Lexicon([*kept, *added.entries], added.source))

    def with_settings(self, **sections: dict[str, Any]) -> Self:
        """For example, with_settings(decoding={"beam": 300}, adaptation={"methods": ["cmllr", "map"]})."""
        for section in sections.keys() - {"decoding", "adaptation"}:
            raise HmmkitError(f'only decoding and adaptation can be changed after training, not "{section}"')
        return replace(self, settings=with_changes(self.settings, sections))

    def save(self, path: StrPath) -> None:
        """The file holds arrays and JSON, and no pickle."""
        trees = [
            (tree.phone, tree.state, tree.root, [(q.name, q.patterns, *steps) for q, *steps in tree.branches])
            for tree in self.trees
        ]
        content = {name: asdict(getattr(self, name)) for name in ("settings", "ngram", "models", "adaptive")}
        content["settings"]["units"]["questions"] = None  # a path on the training machine
        entries = [entry[:4] for entry in self.lexicon.entries]
        write_archive(
            path,
            _KIND,
            _VERSION,
            {**content, "lexicon": entries, "trees": trees, "typical": self.typical, "rotation": self.rotation},
        )


def load(path: StrPath) -> SpeechModel:
    """A model that `hmmkit train` or SpeechModel.save wrote. Any other file gives an HmmkitError."""
    with reading_archive(path, _KIND, _VERSION) as content:
        entries = [Pronunciation(word, tuple(phones), *rest) for word, phones, *rest in content["lexicon"]]
        checks.check_entries(entries)
        return SpeechModel(
            with_changes(Settings(), content["settings"]),
            Lexicon(entries),
            NGram(**content["ngram"]),
            [_tree_from(*values) for values in content["trees"]],
            models_from(content["models"]),
            models_from(content["adaptive"]),
            Spread(*content["typical"]),
            content["rotation"],
        )


def _tree_from(phone: str, state: int, root: int | str, branches: list[Any]) -> Tree:
    steps = (Branch(Question(name, tuple(patterns)), no, yes) for name, patterns, no, yes in branches)
    return Tree(phone, state, root, tuple(steps))
