import json
import shutil

import numpy as np
import pytest

from asm import Library
from asm.query import parse_query
from hmmkit import HmmkitError
from hmmkit.tables import format_table

TAGS = ["emotion-calmness", "guitar", "drums"]
SONGS = {"a/lute.ogg": (0.9, 0.8, 0.1), "a/pad.ogg": (0.95, 0.1, 0.2), "=b, é.ogg": (0.1, 0.9, 0.9)}
SONGS["#c/pad.ogg"] = (0.6, 0.6, 0.7)
ROWS = [(path, *pair) for path, scores in SONGS.items() for pair in zip(TAGS, scores, strict=True)]


@pytest.fixture
def table(tmp_path):
    (tmp_path / "library.tsv").write_text(format_table(ROWS))
    return tmp_path / "library.tsv"


@pytest.mark.parametrize(
    ("query", "meaning"),
    [
        ("CALM guitars", "q4-calm, guitar"),
        ("rock", "genre-rock"),
        ("rock and roll", "rock-and-roll"),
        ("no vocals", "no-vocals"),
        ("vocal", "female-vocals / male-vocals"),
        ("male vocals without guitar", "male-vocals, not guitar"),
        ("peace -guitar genre-rock", "mood-calm-peaceful, not guitar, genre-rock"),
    ],
)
def test_words_find_their_tags(query, meaning):
    tags = ["mood-calm-peaceful", "q4-calm", "guitar", "genre-rock", "rock-and-roll"]
    tags += ["no-vocals", "female-vocals", "male-vocals"]
    assert ", ".join(map(str, parse_query(query, tags))) == meaning


def test_a_search_needs_all_of_its_words(table):
    library = Library(table)
    assert library.search("calm guitar", 2) == [
        ("a/lute.ogg", pytest.approx(0.72**0.5)),
        ("#c/pad.ogg", pytest.approx(0.6)),
    ]
    assert library.search("calm, no guitar")[0].path == "a/pad.ogg"
    with pytest.raises(HmmkitError, match=r'no tag matches "gitar" \(closest: "guitar"'):
        library.search("calm gitar")
    with pytest.raises(HmmkitError, match="names no tag"):
        library.search("some music")


def test_similar_songs_are_the_nearest_in_log_odds(table):
    library, odds = Library(table), {path: np.log(np.divide(p, np.subtract(1, p))) for path, p in SONGS.items()}
    nearest = sorted(SONGS, key=lambda path: np.linalg.norm(odds[path] - odds["a/lute.ogg"]))
    assert [match.path for match in library.similar("lute")] == nearest[1:]
    assert library.similar(dict(zip(TAGS, SONGS["a/pad.ogg"], strict=True)))[0] == ("a/pad.ogg", 1)
    for song, message in ("pad.ogg", "could be any of"), ("flute.ogg", "closest"), ({"guitar": 1}, "the model lacks"):
        with pytest.raises(HmmkitError, match=message):
            library.similar(song)


def test_a_spreadsheets_copy_gives_the_same(table, tmp_path):
    rows = [f'"{path}";{tag};{str(score).replace(".", ",")}\r\n' for path, tag, score in ROWS[::-1]]
    (tmp_path / "saved.csv").write_text("My music\r\npath;tag;score\r\n" + "".join(rows), encoding="utf-8-sig")
    assert Library(tmp_path / "saved.csv").search("calm drums") == Library(table).search("calm drums")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.ogg\t\t0.5\n", "no row of"),
        ("a.ogg\n  0.93  guitar\n", "no row of a path, a tag and a score"),
        ("a.ogg\tcalm\t0.5\nb.ogg\tcalm\tnan\n", ":2: this is not"),
        (format_table(ROWS[1:]), 'a/lute.ogg has no score for "emotion-calmness"'),
    ],
)
def test_other_files_are_refused_with_the_remedy(table, text, message):
    table.write_text(text)
    with pytest.raises(HmmkitError, match=f"{message}.*asm tag --all --format tsv"):
        Library(table)


def test_playlists_and_tables_keep_names_as_text(run, table, tmp_path):
    result = run("search", "drums", "-t", table, "--top", 2, "-o", tmp_path / "out/list.m3u", "--format", "tsv")
    assert result.stdout == "'=b, é.ogg\t0.9\n#c/pad.ogg\t0.7\n"
    lines = (tmp_path / "out/list.m3u").read_text().splitlines()
    assert lines[0] == "#EXTM3U" and lines[2::2] == [f"{tmp_path}/=b, é.ogg", f"{tmp_path}/#c/pad.ogg"]
    assert run("search", "drums", "-t", table, "-o", table).exit_code == 2 and table.read_text() == format_table(ROWS)


@pytest.mark.parametrize("system", ["fusion", "model"])
def test_from_audio_to_a_search(run, request, system, corpus, tmp_path, monkeypatch):
    model = request.getfixturevalue(system)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(corpus / "new", "music")
    (tmp_path / "library.tsv").write_text(run("tag", "-m", model, "music", "--all", "--format", "tsv").stdout)
    assert run("search", "high up", "--top", 1).stdout.endswith("  music/high-up.wav\n")
    inside = json.loads(run("similar", tmp_path / "music/low-up.wav", "--format", "json").stdout)
    assert len(inside) == 3 and inside[-1]["path"] == "music/high-down.wav"
    assert run("similar", corpus / "audio/song 0.wav", "-m", model, "--top", 1).stdout.endswith("music/low-up.wav\n")
