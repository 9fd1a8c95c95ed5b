"""HResults: score recognised labels against their references."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import islice

from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.paths import LABEL_FLAGS, LabelFinder
from hmmkit.cli.htk.reporting import ToolError
from hmmkit.cli.htk.score_reports import BoxedReport, PlainReport, aligned, confusion_matrix
from hmmkit.cli.htk.transcripts import FORMAT_FLAGS, label_format, read_transcripts, read_words
from hmmkit.decoding import HTK_COSTS, NIST_COSTS, ErrorCounts
from hmmkit.decoding.edit_distance import Pair, align_all
from hmmkit.errors import HmmkitError, some_of
from hmmkit.formats import Label
from hmmkit.formats.normalisers import speaker_of
from hmmkit.unit_names import phone_of

TOOL = Tool(
    "HResults",
    3300,
    "words recognised...",
    {
        "-a": Flag("s", "what to call a sentence [SENT]"),
        "-b": Flag("s", "what to call a word [WORD]"),
        "-c": Flag("", "ignore case"),
        "-d": Flag("i", "score the best of so many alternatives [1]"),
        "-e": Flag("s s", "count the second label as the first"),
        "-f": Flag("", "print each file's counts"),
        "-g": Flag("s", "the format of the recognised labels, HTK or TIMIT [HTK]"),
        "-h": Flag("", "print a table in NIST's style"),
        "-k": Flag("s", "print counts by speaker, whom the % of this mask pick from each name"),
        "-m": Flag("i", "stop after so many files"),
        "-n": Flag("", "align with NIST's costs"),
        "-p": Flag("", "print a confusion matrix"),
        "-s": Flag("", "strip contexts from the labels"),
        "-t": Flag("", "print each alignment that has an error"),
        "-z": Flag("s", "the label that stands for nothing [???]"),
        **LABEL_FLAGS,
        **FORMAT_FLAGS,
    },
    {"-w": "word spotting", "-u": "word spotting"},
)


def run(call: Call) -> None:
    word_list, paths = call.take("a word list"), call.rest("a file of recognised labels")
    label_format(call), label_format(call, "-g")
    if min(call.get("-d", 1), call.get("-m", 1)) < 1:
        raise call.misuse("-d and -m must be at least 1")
    words, finder, names_of = read_words(call, word_list), LabelFinder(call), _normaliser(call)
    costs, depth = NIST_COSTS if "-n" in call else HTK_COSTS, call.get("-d", 1)
    sentences, sizes, used = list[tuple[list[str], list[str]]](), list[tuple[str, int]](), set[int]()
    for path, alternatives in islice(read_transcripts(paths), call.get("-m")):
        used.add(id(reference := finder(path)))
        said = names_of(reference)
        sentences += ((said, names_of(labels)) for labels in alternatives[:depth])
        sizes.append((path, len(alternatives[:depth])))
    alignments = iter(align_all(sentences, costs))
    scored = [(path, _best(list(islice(alignments, size)))) for path, size in sizes]
    if not scored:
        raise ToolError(3331, f"{some_of(paths)}: there are no transcripts to score")
    matrix = confusion_matrix([pairs for _, pairs in scored], words, word_list) if "-p" in call else []
    print(*_report(call, finder, paths, scored, matrix), sep="\n")
    entries = finder.index.entries
    unscored = [entry.name for entry in entries if entry.alternatives and id(entry.alternatives[0]) not in used]
    if unscored and "-m" not in call:
        call.warn(3330, f"these references have no recognised labels, and are not scored: {some_of(unscored, 5)}")


def _best(alignments: list[list[Pair]]) -> list[Pair]:
    return min(alignments, key=lambda pairs: ErrorCounts.of(pairs).errors) if alignments[1:] else alignments[0]


def _normaliser(call: Call) -> Callable[[Sequence[Label]], list[str]]:
    nothing = call.get("-z", "???")

    @cache
    def normalised(name: str) -> str:
        name = phone_of(name) if "-s" in call else name
        for same, other in reversed(call.uses("-e")):
            name = same if name == other else name
        return "" if name == nothing else name.upper() if "-c" in call else name

    return lambda labels: [name for label in labels if (name := normalised(label.name))]


def _report(
    call: Call, finder: LabelFinder, paths: list[str], scored: list[tuple[str, list[Pair]]], matrix: list[str]
) -> list[str]:
    report = (BoxedReport if "-h" in call else PlainReport)(call, call.get("-L", call.get("-I", "")), paths)
    by_file, show_alignments = "-f" in call, "-t" in call
    lines, counts = report.heading() if by_file else [], [ErrorCounts.of(pairs) for _, pairs in scored]
    for (path, pairs), each in zip(scored, counts, strict=True):
        if by_file:
            lines += report.file(path.rpartition("/")[2], each)
        if show_alignments and each.errors:
            lines += aligned(finder.path_for(path), path, pairs)
    if not by_file:
        lines += report.heading()
    if "-k" in call:
        lines += report.speakers(_by_speaker(call, [path for path, _ in scored], counts))
    return lines + report.totals(counts, matrix)


def _by_speaker(call: Call, paths: list[str], counts: list[ErrorCounts]) -> dict[str, list[ErrorCounts]]:
    mask, groups, strays = call.get("-k"), dict[str, list[ErrorCounts]](), []
    for path, each in zip(paths, counts, strict=True):
        try:
            groups.setdefault(speaker_of(path, mask), []).append(each)
        except HmmkitError:
            strays.append(path)
    if strays:
        call.warn(3330, f"the mask {mask} finds no speaker for {some_of(strays, 5)}")
    return dict(sorted(groups.items()))
