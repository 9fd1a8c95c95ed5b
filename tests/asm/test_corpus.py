import pytest

from asm.corpus import learnable, read_corpus
from hmmkit import HmmkitError

CLEAN = "a/one.mp3\trock\na/one.mp3\tcafé, noir\nb/two.ogg\trock\nb/three.wav\n"


def read(folder, text, artists=None):
    (folder / "tags.tsv").write_bytes(text.encode())
    if artists:
        (folder / "artists.tsv").write_text(artists)
    return [
        song._replace(listed_as="") for song in read_corpus(folder / "tags.tsv", artists and folder / "artists.tsv")
    ]


def test_paths_are_relative_to_the_list(tmp_path):
    assert read(tmp_path, CLEAN) == [
        ("a/one", tmp_path / "a/one.mp3", {"rock": 1, "café, noir": 1}, "", ""),
        ("b/three", tmp_path / "b/three.wav", {}, "", ""),
        ("b/two", tmp_path / "b/two.ogg", {"rock": 1}, "", ""),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "My songs\n\npath\ttag\n" + CLEAN + "\t\n# the end",
        CLEAN.replace("\t", " \t ").replace("/", "\\"),
        CLEAN.replace("\t", ";"),
        CLEAN.replace("café, noir", '"café, noir"').replace("\t", ","),
        CLEAN.replace("é", "e\u0301") + "./b/two.ogg\tRock\n",
        "".join(reversed(CLEAN.splitlines(True))),
    ],
)
def test_lists_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == read(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "tags.tsv: there are no tags"),
        ("a.mp3 rock\nb.mp3 pop\n", "tags.tsv: there are no tags"),
        ("a.mp3\trock\nb.mp3 pop\n", 'tags.tsv:2: "b.mp3 pop" is not an audio file'),
        ("a.mp3\trock\t-1\n", 'tags.tsv:1: the third column is "-1"'),
        ('a.mp3\t"rock\nb.mp3\tpop\n', "tags.tsv:1: a quotation mark"),
    ],
)
def test_bad_lists_name_the_line(tmp_path, text, message):
    with pytest.raises(HmmkitError, match=message):
        read(tmp_path, text)


def test_weights_are_kept_and_zero_means_no(tmp_path):
    assert read(tmp_path, "a.mp3\trock\t0.25\na.mp3\tpop\t0\na.mp3\tlive\n")[0].tags == {"rock": 0.25, "live": 1}


def test_a_song_cannot_have_two_artists(tmp_path):
    with pytest.raises(HmmkitError, match=r'artists.tsv:2: one.mp3 is by "B" here, but by "A" above'):
        read(tmp_path, CLEAN, "a/one.mp3\tA\na/one.mp3\tB\n")


def test_tags_that_cannot_be_learnt_are_left_out_by_name(tmp_path, caplog):
    has = {"all": range(8), "even": range(0, 8, 2), "solo": (0, 1), "most": range(2, 8)}
    tags = "".join(f"{song}.wav\t{tag}\n" for tag in has for song in has[tag])
    targets = learnable(read(tmp_path, tags, "".join(f"{song}.wav\t{song // 2}\n" for song in range(8))))
    targets.log_left_out()
    assert targets.tags == ["even"] and targets.labels[:, 0].tolist() == [True, False] * 4
    for reason in 'every song has it: "all"', 'only one artist has it: "solo"', 'only one artist lacks it: "most"':
        assert reason in caplog.text
