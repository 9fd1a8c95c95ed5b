"""HTK's files of questions and of decision trees."""

import re
from collections.abc import Iterable, Iterator, Sequence

from hmmkit.errors import HmmkitError, closest
from hmmkit.files import StrPath, write_text
from hmmkit.formats.lines import at_line, read_lines
from hmmkit.formats.strings import QUOTED, STRING, quote, split_words, unquote
from hmmkit.models.trees import Branch, Question, Tree

_QUESTION = re.compile(rf"QS\s+({STRING})\s*\{{(.*)\}}")
_PATTERN = re.compile(rf"{QUOTED}|(?:[^\s,\\]|\\.)++")
_HEADER = re.compile(r"(.+)\[(\d{1,9})\]")
_BRANCH = re.compile(r"0|-\d{1,9}")


def parse_question(line: str) -> Question:
    """A question as HHEd's QS command gives it.

    >>> parse_question('QS "R_nasal" { *+m,*+n }')
    Question(name='R_nasal', patterns=('*+m', '*+n'))
    """
    if not (match := _QUESTION.fullmatch(line.strip())):
        raise HmmkitError(f'found {line.strip()[:40]!r}, but a question is written QS "name" {{ m-*,n-* }}')
    return Question(unquote(match[1]), tuple(map(unquote, _PATTERN.findall(match[2]))))


def read_questions(path: StrPath) -> list[Question]:
    """The QS lines of a file, such as an HHEd script. In a file with none, each line is a group of phones.

    A group, as in Kaldi's files of questions, is asked about as a left and as a right context.
    """
    lines, questions = _lines(path), []
    scripted = [(number, line) for number, line in lines if line.split()[0] == "QS"]
    for number, line in scripted:
        with at_line(path, number):
            questions.append(parse_question(line))
    for number, line in [] if scripted else lines:
        for side, pattern in ("L", "{}-*"), ("R", "*+{}"):
            questions.append(Question(f"{side}_{number}", tuple(map(pattern.format, line.replace(",", " ").split()))))
    if not questions:
        raise HmmkitError(f"{path}:1: there are no questions")
    return questions


def read_trees(path: StrPath) -> tuple[list[Question], list[Tree]]:
    """What write_trees or HHEd's ST command wrote."""
    questions, trees, lines = dict[str, Question](), [], iter(_lines(path))
    for number, line in lines:
        with at_line(path, number):
            if line.split()[0] == "QS":
                question = parse_question(line)
                questions[question.name] = question
                continue
            if not (header := _HEADER.fullmatch(line)):
                raise HmmkitError(f"found {line[:40]!r}, where a question or a tree such as ah[2] should start")
        root, branches = _read_body(path, number, lines, questions)
        with at_line(path, number):
            trees.append(Tree(unquote(header[1]), int(header[2]), root, branches))
    return list(questions.values()), trees


def write_trees(path: StrPath, questions: Iterable[Question], trees: Sequence[Tree] = ()) -> None:
    """Write questions and trees in the form that HHEd's LT command loads."""
    lines = [
        f"QS {quote(question.name, chr(39))} {{ {','.join(quote(each, chr(34)) for each in question.patterns)} }}"
        for question in questions
    ]
    for tree in trees:
        lines += ["", f"{quote(tree.phone)}[{tree.state}]"]
        rows = [
            f" {-index:3} {quote(question.name, chr(39)):>24} {_step(no):>10} {_step(yes):>10}"
            for index, (question, no, yes) in enumerate(tree.branches)
        ]
        lines += ["{", *rows, "}"] if rows else [f"   {_step(tree.root)}"]
    write_text(path, "\n".join(lines) + "\n")


def _read_body(
    path: StrPath, start: int, lines: Iterator[tuple[int, str]], questions: dict[str, Question]
) -> tuple[int | str, tuple[Branch, ...]]:
    branches: list[Branch] = []
    for count, (number, line) in enumerate(lines):
        with at_line(path, number):
            words = split_words(line)
            if count == 0 and words != ["{"] and len(words) == 1:
                return unquote(words[0]), ()
            if words == ["}"]:
                return 0, tuple(branches)
            if count == 0 and words == ["{"]:
                continue
            if len(words) != 4 or words[0] != str(-len(branches)):
                raise HmmkitError(f"found {line[:40]!r}, but {-len(branches)}, a question and two answers are needed")
            if (name := unquote(words[1])) not in questions:
                raise HmmkitError(f'there is no question "{name}"{closest(name, questions)}')
            no, yes = (-int(word) if _BRANCH.fullmatch(word) else unquote(word) for word in words[2:])
            branches.append(Branch(questions[name], no, yes))
    raise HmmkitError(f"{path}:{start}: the file ends inside this tree")


def _step(step: int | str) -> str:
    return quote(step, '"') if isinstance(step, str) else str(-step)


def _lines(path: StrPath) -> list[tuple[int, str]]:
    stripped = ((number, line.strip()) for number, line in read_lines(path))
    return [(number, line) for number, line in stripped if line and not line.startswith("#")]
