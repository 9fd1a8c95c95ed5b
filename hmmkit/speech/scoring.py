"""Scoring a file of hypotheses against transcripts as people type them."""

from pathlib import Path

from hmmkit.decoding.scoring import ErrorCounts, WordErrors, word_errors
from hmmkit.errors import HmmkitError
from hmmkit.files import StrPath
from hmmkit.formats.kaldi import read_kaldi_table
from hmmkit.speech.corpus import read_corpus
from hmmkit.speech.text import plain_words


def score(reference: StrPath, hypotheses: StrPath, speakers: StrPath | None = None, exact: bool = False) -> WordErrors:
    """`reference` is a corpus or, like `hypotheses`, a file with lines of an utterance's name and its words.

    `speakers` is an utt2spk file. Unless `exact`, case and punctuation do not count, and hyphens part words.
    """
    folder, texts, speaker_of = Path(reference), dict[str, str](), dict[str, str]()
    if (folder / "text").is_file():
        texts, speakers = _values(folder / "text"), speakers or next(folder.glob("utt2spk"), None)
    elif folder.is_dir():
        for recording in read_corpus(folder, transcribed=True):
            texts[recording.name], speaker_of[recording.name] = recording.text or "", recording.speaker
    else:
        texts = _values(reference)
    heard, split = _values(hypotheses), str.split if exact else _comparable
    if not any(map(split, texts.values())):
        raise HmmkitError(f"{reference}: there are no words to score against")
    if heard and heard.keys().isdisjoint(texts):
        first, wanted = next(iter(heard))[:80], next(iter(texts))[:80]
        raise HmmkitError(
            f'{hypotheses}: no line starts with an utterance\'s name, such as "{wanted}"; found "{first}"'
        )
    said, recognised = ({name: split(text) for name, text in each.items()} for each in (texts, heard))
    return word_errors(said, recognised, _values(speakers) if speakers else speaker_of)


def format_report(errors: WordErrors, confusions: int = 10) -> str:
    """The rate with its 95% interval, then each speaker's, then the commonest errors."""
    total, (low, high) = errors.total, errors.interval()
    lines = [
        f"WER {total.rate:.2%} (95% interval {low:.2%} to {high:.2%}): {total.errors} errors in {total.words} words",
        f"{total.substitutions} substituted, {total.deletions} deleted, {total.insertions} inserted; "
        f"{sum(each.errors > 0 for each in errors.by_utterance.values())} of {len(errors.alignments)} utterances wrong",
    ]
    if errors.missing:
        lines.append(f"{len(errors.missing)} utterances have no hypothesis, and count as deleted")
    if errors.extra:
        lines.append(f"{len(errors.extra)} hypotheses have no reference, and are not scored")
    if len(errors.by_speaker) < len(errors.alignments):
        lines += ["", "    WER  words    sub    del    ins  speaker"]
        lines += [f"{_columns(counts)}  {speaker}" for speaker, counts in errors.by_speaker.items()]
    if commonest := errors.confusions(confusions):
        lines += ["", "  count  said -> recognised"]
        lines += [f"{count:7}  {said or '(nothing)'} -> {heard or '(nothing)'}" for (said, heard), count in commonest]
    return "\n".join(lines) + "\n"


def _columns(counts: ErrorCounts) -> str:
    return f"{counts.rate:7.2%}" + "".join(f"{count:7}" for count in (counts.words, *counts[1:]))


def _values(path: StrPath) -> dict[str, str]:
    return {name: entry.value for name, entry in read_kaldi_table(path).items()}


def _comparable(text: str) -> list[str]:
    return plain_words(text.casefold().replace("-", " "))
