"""A corpus and its lexicon, checked against each other before any audio is read."""

import logging
from typing import NamedTuple

from hmmkit.errors import HmmkitError, all_of, some_of
from hmmkit.files import StrPath
from hmmkit.formats import read_lexicon, read_questions
from hmmkit.language import Lexicon
from hmmkit.speech.corpus import Recording, read_corpus
from hmmkit.speech.settings import Settings
from hmmkit.speech.spelling import SILENCE, whole_words, with_our_silences
from hmmkit.speech.text import Vocabulary, vocabulary_of

log = logging.getLogger(__name__)


class TrainingData(NamedTuple):
    """A corpus that has been checked against its lexicon."""

    recordings: list[Recording]
    transcripts: dict[str, list[str]]
    lexicon: Lexicon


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
