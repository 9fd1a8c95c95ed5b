"""HLEd: edit label files."""

from collections.abc import Iterator, Sequence

from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.paths import LABEL_FLAGS, LabelFinder, renamed
from hmmkit.cli.htk.reporting import ToolError, numbered
from hmmkit.cli.htk.transcripts import (
    FORMAT_FLAGS,
    OUTPUT_FLAGS,
    Transcript,
    is_ascii_only,
    label_format,
    read_transcripts,
    write_transcripts,
)
from hmmkit.errors import HmmkitError
from hmmkit.files import write_text
from hmmkit.formats import LABEL_EDITS, Label, LabelEditor, read_dictionary, read_edit_script, with_score_columns
from hmmkit.formats.labels import with_names
from hmmkit.formats.strings import quote
from hmmkit.unit_names import phone_of

TOOL = Tool(
    "HLEd",
    1200,
    "script labels...",
    {
        "-b": Flag("", "leave out the times"),
        "-d": Flag("s", "the dictionary for EX"),
        "-m": Flag("", "strip contexts from the labels first"),
        "-n": Flag("s", "list the names of the output in this file"),
        "-I": LABEL_FLAGS["-I"],
        "-X": Flag("s", "the extension of the output [lab]"),
        **OUTPUT_FLAGS,
        **FORMAT_FLAGS,
    },
    {"-g": "filling gaps", "-Q": "the summary of commands"},
)

_TICKS_PER_TIMIT_SAMPLE = 625


def run(call: Call) -> None:
    with numbered(1230):
        edits = read_edit_script(call.take("an edit script"), LABEL_EDITS)
    with numbered(1213):
        editor = LabelEditor(edits, read_dictionary(call.get("-d")) if "-d" in call else None)
    names = dict[str, None]()
    edited = _edited(call, editor, names)
    write_transcripts(call, edited if "-i" in call else list(edited))  # so that a fault leaves no file half done
    if "-n" in call:
        ascii_only = is_ascii_only(call)
        write_text(call.get("-n"), "".join(quote(name, ascii_only=ascii_only) + "\n" for name in names))


def _edited(call: Call, editor: LabelEditor, names: dict[str, None]) -> Iterator[Transcript]:
    """Each transcript in turn. Its names are added to `names` if -n wants them."""
    extension, folder, trace = call.get("-X", "lab"), call.get("-l"), call.trace
    for path, alternatives in read_transcripts(call.rest("a label file"), LabelFinder(call).index):
        if trace:
            print(f"Editing file: {path}")
        try:
            results = [with_score_columns(editor(_loaded(call, labels))) for labels in alternatives]
        except HmmkitError as error:
            raise error if isinstance(error, ToolError) else ToolError(1232, f"{path}: {error}") from None
        if "-b" in call:
            results = [[label._replace(start=None, end=None) for label in labels] for labels in results]
        if "-n" in call:
            names |= dict.fromkeys([label.name for labels in results for label in labels])
        yield renamed(path, folder, extension), results


def _loaded(call: Call, labels: Sequence[Label]) -> Sequence[Label]:
    if label_format(call) == "TIMIT":
        scale = _TICKS_PER_TIMIT_SAMPLE
        labels = [Label(name, start and start * scale, end and end * scale) for name, start, end, *_ in labels]
    return with_names(labels, (phone_of(label.name) for label in labels)) if "-m" in call else labels
