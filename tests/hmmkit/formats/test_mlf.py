import re

import numpy as np
import pytest

from hmmkit.errors import HmmkitError
from hmmkit.formats import (
    Label,
    LabelIndex,
    MlfEntry,
    read_alternatives,
    read_labels,
    read_mlf,
    read_mlf_entries,
    write_audacity,
    write_labels,
    write_mlf,
    write_mlf_entries,
)

PLAIN = '#!MLF!#\n"*/song 1.lab"\n0 100000 a -1.500000\n100000 2700000 é 2.000000\n.\n"*/album/01.lab"\nb\n.\n'
LABELS = {"song 1": [Label("a", 0, 0.01, -1.5), Label("é", 0.01, 0.27, 2)], "album/01": [Label("b")]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.mlf"


def random_labels(rng, names):
    """Labels that all have the same columns, or each its own."""
    labels, columns, mixed = [], rng.integers(12), rng.random() < 0.5
    for name in rng.choice(names, rng.integers(6)).tolist():
        columns = rng.integers(12) if mixed else columns
        times = [*(np.sort(rng.integers(10**10, size=columns % 3)) / 1e7).tolist(), None, None]
        score = round(rng.normal(0, 100), 6) if columns % 2 else None
        more = ((rng.choice(names).item(), None), (name, score)) if columns > 8 else ()
        labels.append(Label(name, *times[:2], score, more))
    return labels


def test_the_layout_is_htks(path):
    write_mlf(path, LABELS)
    assert path.read_bytes() == PLAIN.encode()


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", " \r\n\r\n\t"),
        PLAIN.rstrip().replace("0 ", "0\t "),
        PLAIN.replace("é", r"\303\251").replace(" a ", " 'a' "),
        PLAIN.replace("100000", "1e5").replace("2700000", "2700000.0"),
        PLAIN.replace('"*/album/01.lab"', "#!MLF!#\n*/album/01.rec"),
        PLAIN.replace("*/song", "/data/songs/song").replace("b\n.", "b\n///\nc\n."),
    ],
)
def test_hand_edited_files_read_alike(path, text):
    path.write_bytes(text.encode())
    assert read_mlf(path) == LABELS


def test_any_names_and_columns_round_trip(path, rng, random_names):
    for names in (random_names(400), ["a", "7", "-2.5", "nan", "", ".", "///", "*/a.lab", "1,5"], ["a", "7"]):
        transcripts = {name: random_labels(rng, names) for name in random_names(500)}
        write_mlf(path, transcripts, "rec")
        assert read_mlf(path) == transcripts


def test_quotes_and_octal_bytes_are_written_as_htk_does(path):
    path.write_text('#!MLF!#\n"*/a.lab"\n\\\'EM\nO\'NEIL\ncaf\\303\\251\n.\n"*/*.lab" => dir\n')
    entries = read_mlf_entries(path)
    assert entries[0].alternatives == [[Label("'EM"), Label("O'NEIL"), Label("café")]]
    write_mlf_entries(path, entries, ascii_only=True)
    assert path.read_text() == '#!MLF!#\n"*/a.lab"\n"\'EM"\nO\'NEIL\ncaf\\303\\251\n.\n"*/*.lab" => "dir"\n'


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("#!MLF!#\n", "", "1: .*must begin"),
        ("album/01.lab", "song 1.rec", '6: "song 1" already has an entry, on line 2'),
        ("000\n.\n", "000\n", '5: found "./album/01.lab" among the labels; the entry before'),
        ("b\n.\n", "b\n", '6: the entry "./album/01.lab" needs a line'),
        ("\nb\n.", " -> dir", "6: this entry names a folder"),
        ("2700000", "27", "4: the label é ends at 27, before its start"),
        ("2700000", "27OOOOO", "4: .* is not a start, an end and a name"),
        ("100000 2700000", "10OOOO 2700000", "4: .* is not a start, an end and a name"),
        (" é 2.000000", "", "4: .* is not a start, an end and a name"),
        (" é ", " ", "4: .*2.000000 .*put it in quotes"),
        ("100000 2700000", "0.01 0.27", "4: 0.01 is not a time in units of 100 ns"),
        ("2.000000", "2,5", "4: .*decimal point"),
        ("\nb\n", "\n'EM\n", "7: 'EM has an unmatched quote"),
        ('"*/song 1.lab"\n', "", "2: found 0 100000 a .* where a pattern"),
    ],
)
def test_slips_name_the_file_the_line_and_the_cause(path, old, new, message):
    path.write_bytes(PLAIN.replace(old, new).encode())
    with pytest.raises(HmmkitError, match=f"x.mlf:{message}"):
        read_mlf(path)


@pytest.mark.parametrize(
    "label",
    [
        Label("a", 2, 1),
        Label("a", -1, 1),
        Label("a", None, 1),
        Label("a", 0, np.nan),
        Label("a", score=np.inf),
    ],
)
def test_labels_that_would_not_read_back_are_refused(path, label):
    with pytest.raises(HmmkitError, match=r'x.mlf: in "\*/song.lab", the label "a"'):
        write_mlf(path, {"song": [label]})
    assert not path.exists()


def test_cut_and_damaged_files_give_a_line(path, damaged):
    good, messages = PLAIN.encode(), []
    for bad in [*(good[:size] for size in range(len(good))), *damaged(good, 1500)]:
        path.write_bytes(bad)
        try:
            found = read_mlf(path)
        except HmmkitError as error:
            messages.append(str(error))
        else:
            assert not good.startswith(bad) or all(labels == LABELS[name] for name, labels in found.items())
    assert len(messages) > 700
    assert [message for message in messages if not re.search(r"x\.mlf:\d+: .+\Z", message)] == []


def test_the_first_entry_that_fits_is_found(path, tmp_path):
    patterns = ["/full/a.lab", "*/s1/a.lab", "*/b[1]?.lab", "*/a.lab", "*/b[1]x.lab", "*/a.lab", "*z.rec"]
    write_mlf_entries(path, [MlfEntry(pattern, [[Label(f"n{at}")]]) for at, pattern in enumerate(patterns)])
    searches = [
        MlfEntry("*/*.lab", search=(arrow, str(tmp_path / name))) for arrow, name in [("->", "flat"), ("=>", "deep")]
    ]
    write_mlf_entries(tmp_path / "more.mlf", searches)
    for name in ("flat/c", "flat/s1/d", "deep/c", "deep/s1/d"):
        write_labels(tmp_path / f"{name}.lab", [Label(name)])
    index = LabelIndex(path, tmp_path / "more.mlf")
    wanted = {"/full/a.lab": "n0", "x/s1/a.lab": "n1", "xs1/a.lab": "n3", "a.lab": "n3", "b[1]x.lab": "n2"}
    wanted |= {"x/yz.rec": "n6", "x/c.lab": "flat/c", "/x/s1/d.lab": "deep/s1/d"}
    assert {file: index.find(file)[0][0].name for file in wanted} == wanted
    assert index.find("x/aa.lab") is None


def test_single_label_files_hold_alternatives(path):
    write_labels(path, *LABELS.values())
    assert read_alternatives(path) == list(LABELS.values())
    assert read_labels(path) == LABELS["song 1"]
    path.write_text("a\n.\n")
    assert read_labels(path) == [Label("a")]
    write_mlf(path, LABELS)
    with pytest.raises(HmmkitError, match="is a master label file"):
        read_labels(path)


def test_audacity_labels(path):
    write_audacity(path, [Label("a b", 0, 1.25, -3), Label("é\tx\n", 2)])
    assert path.read_bytes().decode() == "0.000000\t1.250000\ta b\n2.000000\t2.000000\té x \n"
    with pytest.raises(HmmkitError, match="has no time"):
        write_audacity(path, [Label("a")])


def test_htks_label_files_are_rewritten_byte_for_byte(data, path):
    mlfs, singles = sorted(data.glob("htk-*/**/*.mlf")), sorted(data.glob("htk-*/**/*.rec"))
    assert len(mlfs) > 20 and singles
    for mlf in mlfs:
        write_mlf_entries(path, read_mlf_entries(mlf))
        assert path.read_bytes() == mlf.read_bytes(), mlf
    for single in singles:
        write_labels(path, *read_alternatives(single))
        assert path.read_bytes() == single.read_bytes(), single
    first = read_mlf(data / "htk-reference/align/models_states.mlf")["an406-fcaw-b"][0]
    assert first == Label("s2", 0, 0.01, -69.46949, (("sil", -1638.04834), ("!ENTER", None)))


def test_wildcard_patterns_are_found_as_by_trying_each_in_turn(tmp_path, rng):
    patterns = ["".join(rng.choice(list("aab/*?["), rng.integers(3, 8))) for _ in range(60)]
    patterns = [pattern for pattern in patterns if set(pattern[2:]) & set("*?")] + ["*"]
    entries = "".join(f'"{pattern}"\nx{number}\n.\n' for number, pattern in enumerate(patterns))
    (tmp_path / "wild.mlf").write_text(f"#!MLF!#\n{entries}")
    index = LabelIndex(tmp_path / "wild.mlf")
    expressions = [re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".") for pattern in patterns]
    for path in ("".join(rng.choice(list("aab/["), rng.integers(1, 9))) for _ in range(300)):
        fits = [re.fullmatch(each, path) or re.fullmatch(each, f"/{path}") for each in expressions]
        assert index.find(path)[0][0].name == f"x{list(map(bool, fits)).index(True)}"
