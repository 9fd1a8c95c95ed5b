import pytest

from hmmkit import HmmkitError
from hmmkit.formats import read_lexicon
from hmmkit.speech import read_corpus
from hmmkit.speech.text import Vocabulary

WORDS = ["GO", "IT'S", "'EM", "MR.", "X-RAY", "X", "RAY", "U.", "S.", "<UNK>", "[NOISE]", "CAF\u00c9", "1,000"]


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ('<s> "Go," Mr. X-ray! </s>', "GO MR. X-RAY"),
        ("It\u2019s \u2018go\u2019 \u2014 go\u2026 'em", "IT'S GO GO 'EM"),
        ("go,go;ray-go (U.S.)", "GO GO RAY GO U. S."),
        ("<unk>, [noise]. cafe\u0301 1,000.", "<UNK> [NOISE] CAF\u00c9 1,000"),
        ("go & og-go?", "GO & og-go"),
    ],
)
def test_typed_text(typed, words):
    assert Vocabulary(WORDS).words(typed) == words.split()


@pytest.mark.parametrize(
    ("saved", "text"), [("0 4500000 go -12.5\n4500000 9000000 on\n", "go on"), ("\ufeff1 2 3\r\n4\r\n", "1 2 3 4")]
)
def test_transcripts_beside_audio(tmp_path, saved, text):
    (tmp_path / "take 1.wav").touch()
    (tmp_path / "take 1.lab").write_bytes(saved.encode())
    [recording] = read_corpus(tmp_path, transcribed=True)
    assert (recording.name, recording.text) == ("take_1", text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_that_were_saved_on_windows_and_joined(encoding, tmp_path):
    lines = "caf\u00e9 go\r\n", "zo\u00eb it\u2019s\r\n"
    (tmp_path / "text").write_bytes(b"".join(line.encode(encoding) for line in lines))
    (tmp_path / "wav.scp").write_text("caf\u00e9 a.wav\nzo\u00eb b.wav\n", "utf-8")
    assert [each.text for each in read_corpus(tmp_path, transcribed=True)] == ["go", "it\u2019s"]
    assert read_lexicon(tmp_path / "text").words == ("caf\u00e9", "zo\u00eb")


def test_utf_16_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "lexicon").write_bytes("GO g o\n".encode("utf-16")[:-1])
    with pytest.raises(HmmkitError, match=r"lexicon: .* cut short"):
        read_lexicon(tmp_path / "lexicon")
