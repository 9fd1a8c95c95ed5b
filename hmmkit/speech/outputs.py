"""Transcripts and alignments as the files that other programs read."""

import json
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

from hmmkit.files import StrPath, path_for
from hmmkit.formats import Label, format_ctm, format_kaldi_table, write_textgrid
from hmmkit.guarded_folder import GuardedFolder
from hmmkit.speech.aligner import Alignment
from hmmkit.speech.corpus import Recording
from hmmkit.speech.recogniser import Transcript
from hmmkit.tables import format_table

Format = Literal["text", "ctm", "json"]

_SUMMARIES = WORDS, PHONES, JSON, WORST = "words.ctm", "phones.ctm", "alignments.json", "worst.tsv"


def format_transcripts(transcripts: Sequence[Transcript], form: Format = "text") -> str:
    """In text, a line is an utterance's name and its words; N-best lists are named NAME-1, NAME-2 and so on."""
    if form == "ctm":
        return _ctm((each.recording, each.words) for each in transcripts)
    if form == "json":
        return _json(map(_transcript_fields, transcripts))
    ranked = [
        f"{each.recording.name}-{rank} {text}".rstrip() + "\n"
        for each in transcripts
        for rank, (text, _) in enumerate(each.alternatives, 1)
    ]
    return "".join(ranked) or format_kaldi_table({each.recording.name: each.text for each in transcripts})


class AlignmentFolder:
    """A TextGrid for each audio source, and CTM, JSON and a ranking by misfit for them all.

    People correct TextGrids, so a file that was changed or made by anybody else is never lost.
    """

    def __init__(self, folder: StrPath, recordings: Iterable[Recording]) -> None:
        """Refuses at once if a file is in the way."""
        self._files, self._grids = GuardedFolder(folder), list(dict.fromkeys(map(_textgrid_name, recordings)))
        self._files.check([*_SUMMARIES, *self._grids])

    def write(self, alignments: Sequence[Alignment]) -> None:
        """Write the files. Where a source now has no alignment, an earlier run's TextGrid is renamed."""
        files, grids = self._files, {name: list[Alignment]() for name in self._grids}
        for alignment in alignments:
            grids.setdefault(_textgrid_name(alignment.recording), []).append(alignment)
        for name, parts in grids.items():
            if parts:
                tiers, duration = _tiers(parts), parts[0].duration
                files.keep(name, (tiers, duration), partial(write_textgrid, tiers=tiers, duration=duration))
            else:
                files.withdraw(name)
        if alignments:
            self._summarise(alignments)
        else:
            for name in _SUMMARIES:
                files.withdraw(name)

    def _summarise(self, alignments: Sequence[Alignment]) -> None:
        files = self._files
        for name, level in (WORDS, "words"), (PHONES, "phones"):
            files.put(name, _ctm((each.recording, _unscored(getattr(each, level))) for each in alignments))
        files.put(JSON, _json(map(_alignment_fields, alignments)))
        rows = [(each.recording.name, round(each.misfit, 3), each.recording.text) for each in worst_first(alignments)]
        files.put(WORST, format_table([("utterance", "misfit", "text"), *rows]))


def worst_first(alignments: Iterable[Alignment]) -> list[Alignment]:
    """In falling order of misfit."""
    return sorted(alignments, key=lambda alignment: -alignment.misfit)


def _textgrid_name(recording: Recording) -> str:
    return path_for(Path(), recording.source.name, ".TextGrid").as_posix()


def _tiers(alignments: list[Alignment]) -> dict[str, list[Label]]:
    """One pair of tiers; or, where the source has several speakers or overlapping segments, as many as they need."""
    tiers, several = dict[str, list[Label]](), len({each.recording.speaker for each in alignments}) > 1
    several &= any(each.recording.speaker != each.recording.name for each in alignments)
    for each in sorted(alignments, key=lambda each: each.phones[0].start or 0 if each.phones else 0):
        prefix, suffix, lane = f"{each.recording.speaker} - " if several else "", "", 1
        while each.phones and (last := tiers.get(f"{prefix}phones{suffix}")) and _overlap(last[-1], each.phones[0]):
            suffix = f" {(lane := lane + 1)}"
        tiers.setdefault(f"{prefix}words{suffix}", []).extend(_unscored(each.words))
        tiers.setdefault(f"{prefix}phones{suffix}", []).extend(_unscored(each.phones))
    return tiers


def _overlap(earlier: Label, later: Label) -> bool:
    return (earlier.end or 0) > (later.start or 0)


def _unscored(labels: list[Label]) -> list[Label]:
    return [label._replace(score=None) for label in labels]


def _ctm(utterances: Iterable[tuple[Recording, list[Label]]]) -> str:
    sources: dict[str, list[Label]] = {}
    for recording, labels in utterances:
        sources.setdefault(recording.source.name, []).extend(labels)
    return format_ctm(sources)


def _json(utterances: Iterable[dict[str, Any]]) -> str:
    """An array with an utterance a line."""
    return "[\n" + ",\n".join(json.dumps(fields, ensure_ascii=False) for fields in utterances) + "\n]\n"


def _identity(recording: Recording) -> dict[str, Any]:
    return {"utterance": recording.name, "speaker": recording.speaker, "recording": recording.source.name}


def _labels(labels: list[Label], kind: str, score: str) -> list[dict[str, Any]]:
    return [
        {kind: name, "start": start, "end": end, score: value and round(value, 3)}
        for name, start, end, value, _ in labels
    ]


def _transcript_fields(transcript: Transcript) -> dict[str, Any]:
    words = _labels(transcript.words, "word", "confidence")
    nbest = [{"text": text, "score": round(score, 3)} for text, score in transcript.alternatives]
    fields = {"text": transcript.text, "score": round(transcript.score, 3), "words": words}
    return _identity(transcript.recording) | fields | ({"nbest": nbest} if nbest else {})


def _alignment_fields(alignment: Alignment) -> dict[str, Any]:
    words, phones = _labels(alignment.words, "word", "score"), _labels(alignment.phones, "phone", "score")
    return _identity(alignment.recording) | {"misfit": round(alignment.misfit, 3), "words": words, "phones": phones}
