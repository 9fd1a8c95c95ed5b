import gc

import pytest

from hmmkit import HmmkitError, formats

FILES = [
    ("A ah\nB b iy\n", lambda path: formats.read_lexicon(path).entries),
    ("A ah\nB b iy\n", lambda path: formats.read_dictionary(path).entries),
    ('#!MLF!#\n"*/a.lab"\nA\nB\n.\n', formats.read_mlf),
    ("0 100000 A\n100000 200000 B\n", formats.read_labels),
    ("a\nb\n", formats.read_model_list),
    ("one A\ntwo B\n", formats.read_kaldi_table),
    ("NUMCEPS = 12 # a note\nNUMCHANS = 26\n", formats.read_configuration),
    ("m n\np t\n", formats.read_questions),
]


@pytest.mark.parametrize("end", ["\r", "\r\n", "\x85", "\u2028", "\u2029", "\v", "\f"])
@pytest.mark.parametrize(("text", "read"), FILES)
def test_every_kind_of_line_end_gives_the_same(tmp_path, text, read, end):
    path = tmp_path / "file"
    path.write_bytes(text.encode())
    clean = read(path)
    path.write_bytes(text.replace("\n", end).encode())
    assert read(path) == clean


@pytest.mark.parametrize("name", ["a\x85b", "a\u2028b", "a\fb", "a\nb"])
def test_a_line_end_inside_a_name_survives(tmp_path, name):
    formats.write_labels(tmp_path / "a.lab", labels := [formats.Label("a"), formats.Label(name)])
    assert formats.read_labels(tmp_path / "a.lab") == labels


def test_a_reader_that_fails_leaves_the_garbage_collector_on(tmp_path):
    (tmp_path / "file").write_text("no header")
    with pytest.raises(HmmkitError):
        formats.read_mlf(tmp_path / "file")
    assert gc.isenabled()
