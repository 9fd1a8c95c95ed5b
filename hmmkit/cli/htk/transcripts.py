"""Reading the label files that a tool's arguments name, and writing those that it makes."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from hmmkit.cli.htk.arguments import Call, Flag
from hmmkit.cli.htk.reporting import numbered
from hmmkit.errors import HmmkitError
from hmmkit.formats import (
    Label,
    LabelIndex,
    MlfEntry,
    read_alternatives,
    read_dictionary,
    read_mlf_entries,
    write_labels,
    write_mlf_entries,
)

Transcript = tuple[str, Sequence[Sequence[Label]]]  # a label file's path, and its alternatives

FORMAT_FLAGS = {"-G": Flag("s", "the format of label files, HTK or TIMIT [HTK]")}
OUTPUT_FLAGS = {
    "-i": Flag("s", "write the labels to this master label file"),
    "-l": Flag("s", "the folder for the output, or '*' in a master label file"),
    "-P": Flag("s", "the format of the output, which must be HTK"),
}


def label_format(call: Call, flag: str = "-G") -> str:
    name = call.get(flag, "HTK").upper()
    if name not in (("HTK",) if flag == "-P" else ("HTK", "TIMIT")):
        raise call.misuse(f"{flag} {name} (a format of label files) is not supported")
    return name


def is_ascii_only(call: Call) -> bool:
    return not call.config.boolean("NONUMESCAPES", False)


def read_words(call: Call, path: str) -> tuple[str, ...]:
    """The first word of each line, so a dictionary or a tied list will do."""
    with numbered(call.tool.number + 10):
        return read_dictionary(path).words


def read_transcripts(paths: Iterable[str], index: LabelIndex | None = None) -> Iterator[Transcript]:
    """Each path is a master label file, a label file, or the name of one in the index."""
    for path in paths:
        with numbered(6550 if Path(path).exists() else 6510):
            is_master = Path(path).exists() and (not Path(path).is_file() or _has_mlf_header(path))
            if not is_master:
                yield path, (index and index.find(path)) or read_alternatives(path)
                continue
            for entry in read_mlf_entries(path):
                if entry.search:
                    raise HmmkitError(f"{path}:{entry.line}: this entry names a folder, where its labels are needed")
                yield entry.pattern.removeprefix("*/"), entry.alternatives


def write_transcripts(call: Call, transcripts: Iterable[Transcript]) -> None:
    """To the master label file of -i, or else each to its own path."""
    label_format(call, "-P")
    if call.get("-l") == "*" and "-i" not in call:
        raise call.misuse("-l '*' names no folder, so it needs -i")
    with numbered(call.tool.number + 14):
        if "-i" in call:
            entries = (MlfEntry(*transcript) for transcript in transcripts)
            write_mlf_entries(call.get("-i"), entries, ascii_only=is_ascii_only(call))
            return
        for path, alternatives in transcripts:
            write_labels(path, *alternatives, ascii_only=is_ascii_only(call))


def _has_mlf_header(path: str) -> bool:
    with Path(path).open("rb") as file:
        return b"#!MLF!#" in file.read(256)
