"""Finding a corpus's recordings, speakers and transcripts."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from hmmkit.errors import HmmkitError, all_of, describe
from hmmkit.features.audio import find_audio
from hmmkit.files import StrPath, read_text
from hmmkit.formats.kaldi import Entry, read_kaldi_table, write_kaldi_table

_TRANSCRIPT_SUFFIXES = ".lab", ".txt", ".LAB", ".TXT"
_TIMED_LINE = re.compile(r"\s*\d+\s+\d{4,}\s+(.*?)(?:\s+-?\d+\.\d+)?\s*")  # as in HTK's labels and TIMIT's text


class Source(NamedTuple):
    """An audio file, or a shell command that prints one."""

    name: str
    path: Path | None = None
    command: str = ""


class Recording(NamedTuple):
    """One utterance: all of a source, or its seconds [start, end). `place` is the file and line of its text."""

    name: str
    speaker: str
    source: Source
    text: str | None = None
    place: str = ""
    start: float = 0.0
    end: float = math.inf


def read_corpus(
    data: StrPath, *, transcribed: bool = False, run_commands: bool = False, faults: list[str] | None = None
) -> list[Recording]:
    """The utterances of a Kaldi data folder, a folder of audio or one audio file, by name. No audio is read.

    Audio files have their transcripts beside them in .lab or .txt files, and each folder is a speaker. With
    `transcribed`, every utterance must have a transcript. A command in wav.scp is refused without `run_commands`.
    All problems are raised together, or added to `faults`.
    """
    path, found = Path(data), list[str]()
    if not path.exists():
        raise HmmkitError(f"{path}: there is no such file or folder")
    if (path / "wav.scp").exists():
        recordings = _kaldi_folder(path, transcribed, run_commands, found)
    else:
        recordings = _audio_folder(path, transcribed, found)
    if not recordings and not found:
        found.append(f"{path}: there are no utterances")
    if faults is not None:
        faults += found
    elif found:
        raise HmmkitError(all_of(found))
    return sorted(recordings, key=lambda recording: recording.name)


def write_corpus(folder: StrPath, recordings: Iterable[Recording]) -> None:
    """Write a Kaldi data folder, with full paths to the audio."""
    recordings, sources = list(recordings), dict[str, str]()
    for name, path, command in (recording.source for recording in recordings):
        sources[name] = str(path.absolute()) if path else f"{command} |"
    tables = {"wav.scp": sources, "utt2spk": {each.name: each.speaker for each in recordings}}
    tables["text"] = {each.name: each.text for each in recordings if each.text is not None}
    if any((each.source.name, each.start, each.end) != (each.name, 0, math.inf) for each in recordings):
        ends = {each: each.end if each.end < math.inf else -1 for each in recordings}
        tables["segments"] = {each.name: f"{each.source.name} {each.start} {end}" for each, end in ends.items()}
    elif (segments := Path(folder) / "segments").exists():
        raise HmmkitError(f"{segments}: this would not fit the new corpus; remove it or use another folder")
    for name, values in tables.items():
        write_kaldi_table(Path(folder) / name, values)


def files_of(data: StrPath, recordings: Iterable[Recording]) -> Iterator[StrPath | None]:
    """The files that a corpus is made of, which no output should replace."""
    yield from (Path(data) / name for name in ("wav.scp", "text", "utt2spk", "segments"))
    for path in {recording.source.path for recording in recordings}:
        yield from [path, *map(path.with_suffix, _TRANSCRIPT_SUFFIXES)] if path and path.name else ()


def _kaldi_folder(folder: Path, transcribed: bool, run_commands: bool, faults: list[str]) -> list[Recording]:
    def table(name: str) -> dict[str, Entry] | None:
        return read_kaldi_table(folder / name, faults) if (folder / name).exists() else None

    files, segments, speakers = table("wav.scp") or {}, table("segments"), table("utt2spk")
    texts = read_kaldi_table(folder / "text", faults) if transcribed else None
    commands = [entry.place for entry in files.values() if entry.value.endswith("|")]
    if commands and not run_commands:
        others = f" (and so are {len(commands) - 1} more lines)" if commands[1:] else ""
        faults.append(f"{commands[0]}: this is a command{others}; if you trust the file, allow it with --run-commands")
    sources = {name: _source(name, entry, folder, faults) for name, entry in files.items()}

    listed, listing = (files, "wav.scp") if segments is None else (segments, "segments")
    for file, entries in ("text", texts), ("utt2spk", speakers):
        if entries is not None:
            faults += [f'{listed[name].place}: "{name}" is not in {file}' for name in listed if name not in entries]
    faults += [
        f'{text.place}: "{name}" is not in {listing}' for name, text in (texts or {}).items() if name not in listed
    ]

    recordings = []
    for name, entry in listed.items():
        try:
            source, start, end = (sources[name], 0.0, math.inf) if segments is None else _segment(entry, sources)
        except HmmkitError as error:
            faults.append(f"{entry.place}: {error}")
            continue
        speaker = speakers[name].value if speakers and name in speakers else name
        if not speaker:
            faults.append(f'{folder / "utt2spk"}: "{name}" has no speaker after it')
        text, place = texts[name] if texts and name in texts else (None, "")
        recordings.append(Recording(name, speaker, source, text, place, start, end))
    return recordings


def _source(name: str, entry: Entry, folder: Path, faults: list[str]) -> Source:
    """Paths are relative to the list or, as Kaldi has them, to the working folder."""
    if entry.value.endswith("|"):
        return Source(name, command=entry.value[:-1].strip())
    if not entry.value or "\0" in entry.value:
        faults.append(f'{entry.place}: "{name[:80]}" needs a space after it, and then its audio file')
        return Source(name)
    given = Path(entry.value[1:-1] if entry.value[0] == entry.value[-1] == '"' else entry.value)
    found = [path for path in dict.fromkeys([folder / given, given]) if path.exists()]
    if found[1:] and not found[0].samefile(found[1]):
        faults.append(f"{entry.place}: both {found[0]} and {found[1]} exist; give the full path")
    return Source(name, (found[0] if found else folder / given).absolute())


def _segment(entry: Entry, sources: dict[str, Source]) -> tuple[Source, float, float]:
    try:
        source, *times = entry.value.split()
        start, end = (float(time.replace(",", ".")) for time in times)
    except ValueError:
        raise HmmkitError(f'found "{entry.value[:80]}", but a recording, a start and an end are needed') from None
    if source not in sources:
        raise HmmkitError(f'the recording "{source}" is not in wav.scp')
    if not 0 <= start < (end := math.inf if end == -1 else end):
        raise HmmkitError(f"the segment runs from {start:g} to {end:g} s, but must start at 0 or later and then end")
    return sources[source], start, end


def _audio_folder(data: Path, transcribed: bool, faults: list[str]) -> list[Recording]:
    files, recordings = find_audio(data), list[Recording]()
    relative = [file.relative_to(data if data.is_dir() else data.parent) for file in files]
    names = ["_".join(path.with_suffix("").as_posix().split()) or "_" for path in relative]
    uses = Counter(names)
    for file, path, name in zip(files, relative, names, strict=True):
        if uses[name] > 1:
            faults.append(f'{file}: this and another audio file would both be named "{name}"; rename one')
        speaker = "_".join(path.parent.as_posix().split()) if path.parent.name else name
        recording = Recording(name, speaker, Source(name, file.absolute()))
        try:
            recordings.append(_with_transcript(recording, file) if transcribed else recording)
        except (HmmkitError, OSError) as error:
            faults.append(describe(error))
    return recordings


def _with_transcript(recording: Recording, audio: Path) -> Recording:
    path = next(filter(Path.exists, map(audio.with_suffix, _TRANSCRIPT_SUFFIXES)), None)
    if path is None:
        raise HmmkitError(f"{audio}: there is no transcript beside it, in {audio.stem}.lab or {audio.stem}.txt")
    lines = [line for line in read_text(path).split("\n") if line.strip()]
    timed = [match[1] for match in map(_TIMED_LINE.fullmatch, lines) if match]
    return recording._replace(text=" ".join(timed if len(timed) == len(lines) else lines), place=str(path))
