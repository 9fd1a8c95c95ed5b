"""Pronouncing dictionaries in the forms of CMUdict, Kaldi and HTK."""

import re
from collections.abc import Container
from functools import cache, partial
from itertools import chain, islice

from hmmkit.errors import HmmkitError, all_of
from hmmkit.files import StrPath, write_text
from hmmkit.formats.lines import in_bulk, read_lines
from hmmkit.formats.strings import STRING, escape, quote, unquote, unquote_if_whole
from hmmkit.language.lexicon import Lexicon, Pronunciation, impossible, pronunciation_of_fields

_WORD = re.compile(rf"\s*({STRING})(?!\S)")
_OUTPUT = re.compile(r"\s*\[((?:[^\]\\]|\\.)*)\](?!\S)")
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")
_DECIMAL = re.compile(r"[-+]?(\d+[.,]\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?")
_ESCAPED_PHONE = re.compile(r"""(["']).+\1|.*\\[0-3][0-7][0-7].*""")
_SPECIAL = re.compile(r"""[#\[\\"']|;;;""")
_NUMBER_STARTS = frozenset("0123456789.-+")


@in_bulk()
def read_lexicon(path: StrPath, *, numbered_variants: bool = True) -> Lexicon:
    """Read lines of `WORD [OUTPUT] PROBABILITY PHONE...`, in which the output and the probability are optional.

    `;;;` and `#` start comments. WORD(2) is another pronunciation of WORD, unless `numbered_variants` is off.
    A word may be quoted as in HTK, and a quote with no partner, as in 'EM, is part of the word.
    """
    entries, doubtful = list[Pronunciation](), list[int]()
    for number, line in read_lines(path):
        fields, output = line.split(), None
        if fields and _SPECIAL.search(line):
            if fields[0].startswith(";;;") or not fields[0].strip("#"):
                continue
            if fields[0][0] == "#":
                doubtful.append(len(entries))
            fields, output = _fields(line)
        if not fields:
            continue
        if numbered_variants and fields[0].endswith(")"):
            fields[0] = _VARIANT.sub("", fields[0])
        entries.append(_entry(fields, output, number))
    entries = _with_whole_probabilities(_without_comments(entries, doubtful))
    faults = [f"{path}:{entry.line}: {fault}" for entry in entries if (fault := _fault(entry))]
    if faults or not entries:
        raise HmmkitError(all_of(faults) or f"{path}: there are no pronunciations in this file")
    return Lexicon(entries, str(path))


def write_lexicon(path: StrPath, lexicon: Lexicon) -> None:
    """Write HTK's form, which for plain words with no outputs is also Kaldi's lexicon.txt or lexiconp.txt."""
    weighted, lines = any(entry.probability != 1 for entry in lexicon.entries), []
    for word, phones, probability, output, _ in lexicon.entries:
        fields = [quote(word, '"' if word.startswith(("#", ";;;")) else "")]
        if output is not None or not phones:
            fields.append("[" + re.sub(r"([\]\\])", r"\\\1", word if output is None else output) + "]")
        if weighted:
            fields.append(repr(float(probability)))
        lines.append(" ".join([*fields, *phones]) + "\n")
    write_text(path, "".join(lines))


@in_bulk()
def read_dictionary(
    path: StrPath, words: Container[str] | None = None, *, comments: str = "", skipped: int = 0, raw: bool = False
) -> Lexicon:
    """Read the same lines as HTK's tools do: WORD(2) is a word of its own, and a word needs no phones.

    Given `words`, only their lines are parsed, which is far quicker. The first `skipped` lines are passed over, as
    are those that start with one of `comments`. With `raw`, quotes and backslashes are plain characters.
    """
    entries = []
    for number, line in islice(read_lines(path), skipped, None):
        if not (fields := line.split(None, -1 if words is None else 1)) or fields[0][0] in comments:
            continue
        if words is not None and fields[0] not in words and fields[0][0] not in "\"'" and "\\" not in fields[0]:
            continue
        fields, output = fields if words is None else line.split(), None
        if _SPECIAL.search(line):
            word, output, rest = _word_and_output(line, raw)
            fields = [word, *(rest.split() if raw else map(unquote_if_whole, rest.split()))]
        if words is None or fields[0] in words:
            entries.append(_entry(fields, output, number))
    return Lexicon(_with_whole_probabilities(entries), str(path))


def write_dictionary(
    path: StrPath, lexicon: Lexicon, *, outputs: bool = True, probabilities: bool = True, ascii_only: bool = False
) -> None:
    """Write in columns, as HDMan does. With `ascii_only`, other characters become octal bytes."""
    spell, lines = partial(escape, ascii_only=ascii_only), []
    spell_phone = None if all(spell(phone) == phone for phone in lexicon.phones) else cache(spell)
    for word, phones, probability, output, _ in lexicon.entries:
        line = spell(word).ljust(15)
        if outputs:
            line += (" [" + spell(word if output is None else output).replace("]", "\\]") + "]").ljust(16)
        if probabilities:
            line += f" {probability:f}" if probability >= 1e-6 else f" {probability:e}"
        lines.append(
            f"{line} {' '.join(map(spell_phone, phones) if spell_phone else phones)}\n" if phones else line + "\n"
        )
    write_text(path, "".join(lines))


def _fault(entry: Pronunciation) -> str:
    if not entry.phones and entry.output is None:
        return f"{entry.word[:40]} has no phones; put them after it, with spaces"
    return "" if 0 < entry.probability <= 1 else impossible(entry)


def _entry(fields: list[str], output: str | None, line: int) -> Pronunciation:
    phones, probability = fields[1:], 1.0
    if phones and phones[0][:1] in _NUMBER_STARTS and _DECIMAL.fullmatch(phones[0]):
        probability = float(phones[0].replace(",", "."))
        while phones and _DECIMAL.fullmatch(phones[0]):  # any further numbers are about silence
            del phones[0]
    return pronunciation_of_fields((fields[0], tuple(phones), probability, output, line))


def _word_and_output(line: str, raw: bool = False) -> tuple[str, str | None, str]:
    """And the rest of the line."""
    if not raw and (match := _WORD.match(line)):
        word, rest = unquote(match[1]), line[match.end() :]
    else:
        word, _, rest = " ".join(line.split()).partition(" ")
    output = None
    if match := _OUTPUT.match(rest):
        output, rest = match[1] and unquote(f'"{match[1]}"'), rest[match.end() :]
    return word, output, rest


def _fields(line: str) -> tuple[list[str], str | None]:
    """The word and what follows it, and the output, of a line that has quotes, brackets or a comment."""
    word, output, rest = _word_and_output(line)
    fields = rest.split()
    if "#" in fields[1:-1]:  # alone or last, it is a phone
        del fields[fields.index("#", 1) :]
    return [word, *(unquote(field) if _ESCAPED_PHONE.fullmatch(field) else field for field in fields)], output


def _without_comments(entries: list[Pronunciation], doubtful: list[int]) -> list[Pronunciation]:
    """A line such as CMUdict's `#HASH-MARK HH AE1 SH ...` is an entry only if other words use its phones."""
    if not doubtful:
        return entries
    unsure = set(doubtful)
    known = set(chain.from_iterable(entry.phones for index, entry in enumerate(entries) if index not in unsure))
    comments = {index for index in unsure if not (entries[index].phones and known.issuperset(entries[index].phones))}
    return [entry for index, entry in enumerate(entries) if index not in comments]


def _with_whole_probabilities(entries: list[Pronunciation]) -> list[Pronunciation]:
    """A 0 or 1 straight after the word is a probability, unless the lexicon uses it as a phone elsewhere."""
    numbers = {"0", "1"} & {entry.phones[0] for entry in entries if len(entry.phones) > 1}
    if numbers:
        numbers -= {phone for entry in entries for phone in entry.phones[1:] or entry.phones}
    if not numbers:
        return entries
    return [
        entry._replace(phones=entry.phones[1:], probability=float(entry.phones[0]))
        if entry.phones and entry.phones[0] in numbers
        else entry
        for entry in entries
    ]
