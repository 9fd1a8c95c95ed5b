"""What an experiment folder knows before any training: its settings, words, utterances and features."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from hmmkit.errors import HmmkitError, all_of, some_of
from hmmkit.experiment import SETTINGS, ConfiguredExperiment, fingerprint, versions_of
from hmmkit.feature_cache import FeatureCache
from hmmkit.files import StrPath
from hmmkit.formats import ParameterFile, read_lexicon, read_questions, write_lexicon
from hmmkit.jobs import Outcome, Workers
from hmmkit.language import Lexicon
from hmmkit.speech.corpus import Recording, read_corpus
from hmmkit.speech.extraction import Extracted, extract, usual_rate
from hmmkit.speech.settings import Settings
from hmmkit.speech.spelling import SILENCE, whole_words, with_our_silences
from hmmkit.speech.text import Vocabulary, vocabulary_of
from hmmkit.tables import format_table, read_table

log = logging.getLogger(__name__)

LEXICON, UTTERANCES = "lexicon.txt", "utterances.tsv"


class TrainingData(NamedTuple):
    """A corpus that has been checked against its lexicon."""

    recordings: list[Recording]
    transcripts: dict[str, list[str]]
    lexicon: Lexicon


class Row(NamedTuple):
    name: str
    speaker: str
    file: ParameterFile
    words: list[str]


def read_training_data(
    data: StrPath, lexicon: Lexicon | StrPath | None, settings: Settings, run_commands: bool = False
) -> TrainingData:
    """Read all that training needs except the audio. Every problem is listed in the one error."""
    faults, whole = list[str](), settings.units.kind == "words"
    if whole == (lexicon is not None):
        raise HmmkitError("whole-word models take no lexicon" if whole else "give a lexicon, or train whole words")
    recordings = read_corpus(data, transcribed=True, run_commands=run_commands, faults=faults)
    try:
        if lexicon is None:
            lexicon = whole_words(vocabulary_of(recording.text or "" for recording in recordings))
        else:
            lexicon = with_our_silences(lexicon if isinstance(lexicon, Lexicon) else read_lexicon(lexicon))
        transcripts = Vocabulary(lexicon).transcribe(recordings, faults)
        if settings.units.questions:
            read_questions(settings.units.questions)
    except HmmkitError as error:
        raise HmmkitError(all_of([*faults, str(error)])) from None

    entries = [entry for word in set().union(*transcripts.values()) if word in lexicon for entry in lexicon[word]]
    users = {phone: entry for entry in sorted(entries, key=lambda entry: -entry.line) for phone in entry.phones}
    for phone, entry in users.items() if settings.context != "none" else ():
        if "-" in phone or "+" in phone:
            faults.append(f'{lexicon.place_of(entry)}rename the phone "{phone}", since - and + mark contexts')
    if not faults and not users.keys() - {SILENCE}:
        faults.append(f"{data}: the transcripts have no words")
    if faults:
        raise HmmkitError(all_of(faults))
    if empty := [recording.place for recording in recordings if not transcripts[recording.name]]:
        log.warning("these transcripts have no words, so their audio is taken for silence: %s", some_of(empty))
    return TrainingData(recordings, transcripts, _sayable(lexicon, {SILENCE, *users}))


def _sayable(lexicon: Lexicon, phones: set[str]) -> Lexicon:
    kept = [entry for entry in lexicon.entries if phones.issuperset(entry.phones)]
    if unheard := sorted(set(lexicon.phones) - phones):
        lost = len(lexicon.entries) - len(kept)
        log.warning("%d pronunciations are left out, since no training word has their %s", lost, " ".join(unheard))
    return Lexicon(kept)


class Workspace(ConfiguredExperiment[Settings]):
    """Each of these is read from its file when it is first wanted, so that the user's edits count."""

    defaults, first_command = Settings(), "hmmkit stage features --data DATA --exp DIR"

    @cached_property
    def lexicon(self) -> Lexicon:
        return with_our_silences(read_lexicon(self.existing(LEXICON), numbered_variants=False))

    @cached_property
    def rows(self) -> list[Row]:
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
        failures = [outcome.reason for outcome in outcomes.values() if not outcome.value]
        if not rows:
            raise HmmkitError(f"none of the {len(outcomes)} utterances could be read; the first: {failures[0]}")
        for failure in failures:
            log.warning("%s", failure)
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
