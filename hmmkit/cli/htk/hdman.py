"""HDMan: merge and edit dictionaries."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from hmmkit.cli.htk.arguments import Call, Flag, Tool
from hmmkit.cli.htk.paths import renamed
from hmmkit.cli.htk.reporting import numbered
from hmmkit.cli.htk.transcripts import is_ascii_only, read_words
from hmmkit.errors import some_of
from hmmkit.files import check_output, write_text
from hmmkit.formats import read_dictionary, read_edit_script, write_dictionary
from hmmkit.formats.strings import escape
from hmmkit.language import DICTIONARY_EDITS, Edit, Lexicon, edit_lexicon, merge_lexicons

TOOL = Tool(
    "HDMan",
    1400,
    "new-dictionary source...",
    {
        "-a": Flag("s", "the characters that start a comment [#]"),
        "-b": Flag("s", "the phone that is a word boundary [#]"),
        "-e": Flag("s", "look for edit scripts in this folder"),
        "-g": Flag("s", "the script for the merged dictionary [global.ded]"),
        "-h": Flag("i i", "skip so many lines of the source with this number"),
        "-i": Flag("", "write output symbols"),
        "-j": Flag("", "write pronunciation probabilities"),
        "-l": Flag("s", "write a log"),
        "-m": Flag("", "take pronunciations from every source, not just the first"),
        "-n": Flag("s", "list the phones in this file"),
        "-o": Flag("", "write no dictionary"),
        "-w": Flag("s", "keep only the words of this list"),
    },
    {"-p": "checking against a phone list", "-t": "tagging words with their source", "-Q": "the summary of commands"},
)


def run(call: Call) -> None:
    target, paths = call.take("the new dictionary"), call.rest("a source dictionary")
    check_output(target, paths)
    wanted = read_words(call, call.get("-w")) if "-w" in call else None
    script = Path(call.get("-e", ""), call.get("-g", "global.ded"))
    if "-g" in call and not script.exists():
        call.warn(1410, f"there is no script {script}, so the merged dictionary is not edited")
    edits = _edits(script)
    sources = [_source(call, path, number, wanted) for number, path in enumerate(paths, 1)]
    merged = merge_lexicons(sources, wanted, every="-m" in call)
    lexicon = edit_lexicon(merged, edits, call.get("-b", "#"))
    missing = sorted(set(wanted).difference(merged)) if wanted else []
    counted = lexicon.entries if "-n" in call or "-l" in call else ()
    phones, ascii_only = Counter(chain.from_iterable([entry.phones for entry in counted])), is_ascii_only(call)
    with numbered(1411):
        if "-o" not in call:
            write_dictionary(target, lexicon, outputs="-i" in call, probabilities="-j" in call, ascii_only=ascii_only)
        if "-n" in call:
            write_text(call.get("-n"), "".join(escape(phone, ascii_only=ascii_only) + "\n" for phone in phones))
        if "-l" in call:
            write_text(call.get("-l"), _log(target, len(merged), missing, phones))
    if call.trace:
        print(f"Dictionary {target} created - {len(merged) + len(missing)} words processed, {len(missing)} missing")
    if not lexicon.entries:
        call.warn(1450, f"{target} is empty, since no word is left of {some_of(paths)}")
    if missing:
        call.warn(1450, f"no source has these words of {call.get('-w')}: {some_of(missing)}")


def _edits(script: Path) -> list[Edit]:
    with numbered(1450):
        return read_edit_script(script, DICTIONARY_EDITS) if script.exists() else []


def _source(call: Call, path: str, number: int, wanted: Sequence[str] | None) -> Lexicon:
    edits = _edits(Path(renamed(f"{path}.ded", call.get("-e"))))
    commands, skipped = {edit.command for edit in edits}, {source: lines for lines, source in call.uses("-h")}
    words = None if wanted is None or commands & {"LW", "UW", "RW"} else set(wanted)
    with numbered(1410):
        lexicon = read_dictionary(
            path, words, comments=call.get("-a", "#"), skipped=max(skipped.get(number, 0), 0), raw="IR" in commands
        )
    return edit_lexicon(lexicon, edits, call.get("-b", "#")) if edits else lexicon


def _log(target: str, found: int, missing: Sequence[str], phones: Counter[str]) -> str:
    lines = ["Missing Words", "-" * 13, *map(escape, missing), ""] if missing else []
    lines += "Dictionary Usage Statistics", "-" * 27, f"{found + len(missing)} words required, {len(missing)} missing"
    lines += "", "New Phone Usage Counts", "-" * 21
    lines += (f"{number:3}. {escape(phone):5} : {count:5}" for number, (phone, count) in enumerate(phones.items(), 1))
    return "\n".join([*lines, "", f"Dictionary {target} created\n"])
