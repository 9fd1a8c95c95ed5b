"""What an experiment folder knows before any training: its settings, words, utterances and features."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from hmmkit.errors import HmmkitError
from hmmkit.experiment import SETTINGS, ConfiguredExperiment, fingerprint, versions_of
from hmmkit.feature_cache import FeatureCache
from hmmkit.formats import ParameterFile, read_lexicon, write_lexicon
from hmmkit.jobs import Outcome, Workers, log_unread
from hmmkit.language import Lexicon
from hmmkit.speech.corpus import Recording
from hmmkit.speech.extraction import Extracted, extract, usual_rate
from hmmkit.speech.settings import Settings
from hmmkit.speech.spelling import with_our_silences
from hmmkit.speech.training_data import TrainingData
from hmmkit.tables import format_table, read_table

log = logging.getLogger(__name__)

LEXICON, UTTERANCES = "lexicon.txt", "utterances.tsv"


class Row(NamedTuple):
    """An utterance's line of utterances.tsv."""

    name: str
    speaker: str
    file: ParameterFile
    words: list[str]


class Workspace(ConfiguredExperiment[Settings]):
    """Each of these is read from its file when it is first wanted, so that the user's edits count."""

    defaults, first_command = Settings(), "hmmkit stage features --data DATA --exp DIR"

    @cached_property
    def lexicon(self) -> Lexicon:
        """The pronunciations that training can say."""
        return with_our_silences(read_lexicon(self.existing(LEXICON), numbered_variants=False))

    @cached_property
    def rows(self) -> list[Row]:
        """The utterances whose audio could be read."""
        rows = []
        for line, cells in read_table(path := self.existing(UTTERANCES)):
            if len(cells) < 3:
                raise HmmkitError(f"{path}:{line}: a name, a speaker and a feature file are needed before the words")
            rows.append(Row(cells[0], cells[1], ParameterFile(self / cells[2]), " ".join(cells[3:]).split()))
        return rows

    @cached_property
    def features_version(self) -> str:
        """Changes when a feature file does."""
        return fingerprint(versions_of(row.file.path for row in self.rows))

    def reconfigure(self, settings: Settings) -> None:
        """Take new settings for the stages after the features."""
        features = self.settings.features
        if replace(settings.features, rate=features.rate) != features or settings.features.rate < features.rate:
            raise HmmkitError(f"{self / SETTINGS}: the features' settings have changed; run that stage again first")
        self.configure(replace(settings, features=features))

    def prepare(self, data: TrainingData, settings: Settings, workers: Workers) -> list[Outcome[Extracted]]:
        """Take this corpus, and compute the features that are not there yet. What cannot be read is left out."""
        self.configure(_suited(settings, data.recordings))
        cache = FeatureCache(self / "features", self.settings.features)
        outcomes, rows = extract(data.recordings, cache, workers), list[Row]()
        for name, speaker, *_ in data.recordings:
            if extracted := outcomes[name].value:
                rows.append(Row(name, speaker, extracted.file, data.transcripts[name]))
        log_unread(outcomes.values(), "utterances")
        cache.keep_only(row.file for row in rows)
        cells = ([*row[:2], row.file.path.relative_to(self.folder).as_posix(), " ".join(row.words)] for row in rows)
        self.put(UTTERANCES, format_table(cells))
        self.keep(LEXICON, data.lexicon.entries, lambda path: write_lexicon(path, data.lexicon))
        self.forget("lexicon", "rows", "features_version")
        return list(outcomes.values())


def _suited(settings: Settings, recordings: Sequence[Recording]) -> Settings:
    """Resampling upwards would leave the top filters nothing to hear."""
    if (rate := usual_rate(recordings)) >= settings.features.rate:
        return settings
    log.info("the audio is at %d Hz, so the features are made at that rate", rate)
    return replace(settings, features=replace(settings.features, rate=int(rate)))
