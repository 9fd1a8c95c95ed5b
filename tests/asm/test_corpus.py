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
        ("a/one", tmp_path / "a/one.mp3", {"rock": 1, "café, noir": 1}, "", "", set()),
        ("b/three", tmp_path / "b/three.wav", {}, "", "", set()),
        ("b/two", tmp_path / "b/two.ogg", {"rock": 1}, "", "", set()),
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
        ("a.mp3 rock\nb.mp3 pop\n", 'tags.tsv:1: "a.mp3 rock" is not an audio file'),
        ("a.mp3,rock\nb.mp3\tpop\n", 'tags.tsv:1: "a.mp3,rock" is not an audio file'),
        ("a.mp\trock\nb.mp3\tpop\n", 'tags.tsv:1: "a.mp" is not an audio file'),
        ("Oh, no.mp3,rock\nb.mp3,pop\nc.mp3,pop\n", 'tags.tsv:1: "Oh" is not an audio file'),
        ("a.mp3\trock\t0.5\tAbba\nb.mp3\tpop\t1\tQueen\n", "tags.tsv:1: it is not clear what the columns are"),
        ("path,genre,live,loud\na.mp3,rock,0,1\nb.mp3,pop,1,0\n", 'the tags could be in "genre" or in the columns'),
        ("path,a,b\na.mp3,1,?\nb.mp3,0,?\nc.mp3,0,1\n", r'tags.tsv:2: "\?" stands where a weight'),
        ("a.mp3\trock\nb.mp3 pop\n", 'tags.tsv:2: "b.mp3 pop" is not an audio file'),
        ("path\ttag\tweight\na.mp3\trock\t-1\n", 'tags.tsv:2: "-1" stands where a weight'),
        ("a.mp3\trock\t1984\nb.mp3\tpop\t1999\n", "tags.tsv:1: it is not clear what the columns are"),
        ("a.mp3\trock\tAbba\na.mp3\tpop\tAbba\n", "tags.tsv:1: it is not clear what the columns are"),
        ("a.mp3,0,1\nb.mp3,1,0\n", "needs a header that names each column's tag"),
        ("path,a,b\na.mp3,0,1\nb.mp3,1,0\nc.mp3,2,0\n", 'tags.tsv:4: "2" stands where a weight from 0 to 1'),
        ("path,a,b,c\na.mp3,0,1,0\nb.mp3,1,0,4\nc.mp3,1,0,3\nd.mp3,1,0,5\n", 'tags.tsv:3: the column "c" has 4'),
        ("path,a,b\na.mp3,3,1\nb.mp3,5,0\n", 'tags.tsv:2: the column "a" has 3'),
        ("".join(f"{n}.mp3,Band {n // 3},rock{',live' * (n % 2)}\n" for n in range(30)), 'column of "Band 0" could be'),
        ("".join(f"{n}.mp3,tag {n % 3},Song {n}\n" for n in range(9)), 'tags.tsv:1: the column of "Song 0" could be'),
        ("PK\x03\x04\x14\x00", "tags.tsv:1: this is not plain text"),
        ('a.mp3\t"rock\nb.mp3\tpop\n', "tags.tsv:1: a quotation mark"),
    ],
)
def test_bad_lists_name_the_line(tmp_path, text, message):
    with pytest.raises(HmmkitError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_excels_encodings(tmp_path, encoding):
    (tmp_path / "excel.txt").write_text(CLEAN, encoding, newline="\r\n")
    assert [song.tags for song in read_corpus(tmp_path / "excel.txt")] == [song.tags for song in read(tmp_path, CLEAN)]


@pytest.mark.parametrize(
    "text",
    [
        "Tag;Title;File\nrock;One;a.mp3\nlive;One;a.mp3\nrock;Two;b.mp3\n;Three;c.mp3\n",
        "rock\ta.mp3\nlive\ta.mp3\nrock\tb.mp3\n\tc.mp3\n",
        "a.mp3,rock,live\nb.mp3,rock\nc.mp3\n",
        "path,tags\na.mp3,rock,live\nb.mp3,rock\nc.mp3,\n",
        "a.mp3\tRock, live\nb.mp3\trock\nc.mp3\n",
        "id,file,genres\n0,a.mp3,rock|live\n1,b.mp3,rock\n2,c.mp3,\n",
        "path,tags\na.mp3,\"['rock', 'live']\"\nb.mp3,['rock']\nc.mp3,[]\n",
        '"clip_id"\t"live"\t"rock"\t"mp3_path"\n"0"\t"1"\t"1"\t"a.mp3"\n"1"\t"0"\t"1"\t"b.mp3"\n"6"\t"0"\t"0"\t"c.mp3"\n',
        "My songs;;;\n;artist;live;rock\na.mp3;A;x;TRUE\nb.mp3;B;;TRUE\nc.mp3;C;;FALSE\n",
        "My *.mp3 files\nfile.name,tag\na.mp3,rock\t\na.mp3,live\nb.mp3,rock\nc.mp3\n",
        "path,tag,present\na.mp3,rock,1\na.mp3,live,1\nb.mp3,rock,1\nb.mp3,live,0\nc.mp3,rock,0\n",
        "path,tag\na.mp3,rock,yes\na.mp3,live,yes\nb.mp3,rock,yes\nc.mp3,rock,no\n",
        "path,tag,explicit\na.mp3,rock,0\na.mp3,live,0\nb.mp3,rock,1\nc.mp3,,0\n",
        "path,genre,weight,artist\na.mp3,rock|live,1,A\nb.mp3,rock,1,B\nc.mp3,rock,0,C\n",
        "path,rock,live\na.mp3,1.00E+00,1\nb.mp3,1.00E+00,0\nc.mp3,0.00E+00,0\n",
        "C:\\Music\\a.mp3\trock\nC:\\Music\\a.mp3\tlive\nb.mp3\trock\nc.mp3\n",
    ],
)
def test_every_form_of_table(tmp_path, text):
    (tmp_path / "a.mp3").touch()
    songs = [(song.path, song.tags) for song in read(tmp_path, text)]
    assert songs == [
        (tmp_path / "a.mp3", {"rock": 1, "live": 1}),
        (tmp_path / "b.mp3", {"rock": 1}),
        (tmp_path / "c.mp3", {}),
    ]


def test_a_matrix_of_one_tag_may_have_the_songs_titles(tmp_path):
    assert [song.tags for song in read(tmp_path, "path,title,rock\na.mp3,One,1\nb.mp3,Two,0\n")] == [{"rock": 1}, {}]


def test_a_row_a_song_may_have_a_column_for_each_kind_of_tag(tmp_path):
    songs = read(tmp_path, "".join(f"{n:03}.mp3,genre {n % 10},mood {n % 4}\n" for n in range(200)))
    assert songs[13].tags == {"genre 3": 1, "mood 1": 1}


def test_numbers_beside_weights_are_tags(tmp_path):
    assert read(tmp_path, "path,decade,weight\na.mp3,1980,0.5\nb.mp3,1990,1\n")[0].tags == {"1980": 0.5}


def test_a_tag_in_a_list_keeps_its_apostrophe(tmp_path):
    assert read(tmp_path, "a.mp3\t'80s, swingin'\nb.mp3\t'80s\n")[0].tags == {"'80s": 1, "swingin'": 1}


def test_accents_in_paths_may_be_composed_or_not(tmp_path):
    (tmp_path / "café.mp3").touch()
    assert read(tmp_path, "cafe\u0301.mp3\trock\n")[0].path.exists()


def test_a_folder_a_tag(tmp_path):
    for name in "rock/a.au", "rock/album/b.au", "live/notes.txt":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "live/a.au").symlink_to(tmp_path / "rock/a.au")
    assert [song.tags for song in read_corpus(tmp_path)] == [{"rock": 1, "live": 1}, {"rock": 1}]


def test_a_song_is_unlabelled_for_the_tags_of_a_list_that_lacks_it(tmp_path):
    (tmp_path / "genres").write_text("".join(f"{song}.wav\t{['rock', 'pop'][song % 2]}\n" for song in range(6)))
    (tmp_path / "more").write_text("0.wav\tlive\n1.wav\tlive\n2.wav\n3.wav\n")
    targets = learnable(read_corpus([tmp_path / "genres", tmp_path / "more"]))
    assert targets.tags == ["live", "pop", "rock"] and targets.known.T.tolist() == [
        [1, 1, 1, 1, 0, 0],
        [1] * 6,
        [1] * 6,
    ]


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
