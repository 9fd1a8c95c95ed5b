import json
import zipfile

import pytest

from hmmkit import HmmkitError, speech
from hmmkit.language import Lexicon, Pronunciation
from hmmkit.speech.spelling import Speller
from tests.tampering import tampered


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_tampered_model_is_refused_or_gives_words(vowels, tmp_path, rng):
    refused = 0
    for content in tampered(vowels.folder / "model", rng, 400):
        (tmp_path / "bad").write_bytes(content)
        try:
            text = speech.Recogniser(speech.load(tmp_path / "bad")).transcribe(vowels.folder / "test/di/0.wav").text
        except HmmkitError:
            refused += 1
        else:
            assert isinstance(text, str)
    assert 150 < refused < 400


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("lexicon", [[None, ["a"]]], "must be text"),
        ("lexicon", [["AE", ["a"], 1, "\ud800"]], "must be text"),
        ("lexicon", [["AE", ["a"]]] * 1001, "1001 pronunciations"),
        ("trees", [["a", 2, 0, [["q", ["*"], 0, 0]]]], "does not come later"),
        ("trees", [["a", 2, 0.5, [["q", ["*"], "x", "y"]]]], "models lack"),
        ("typical", [1, [0] * 39, [1] * 39], "normalisation"),
        ("settings", {"features": {"rate": 768000, "window": 1e-5, "hop": 2e-6}}, "features.hop"),
        ("settings", {"features": {"kind": "fbank", "filters": 1024}}, "features.width"),
        ("settings", {"adaptation": {"rounds": 2**40}}, "adaptation.rounds"),
    ],
)
def test_a_model_is_checked_as_it_is_loaded(key, value, message, vowels, tmp_path):
    with zipfile.ZipFile(vowels.folder / "model") as good, zipfile.ZipFile(tmp_path / "bad", "w") as bad:
        header = json.loads(good.read("header.json"))
        header["content"][key] = value
        for name in good.namelist():
            bad.writestr(name, json.dumps(header) if name == "header.json" else good.read(name))
    with pytest.raises(HmmkitError, match=f"bad: .*{message}"):
        speech.load(tmp_path / "bad")


def test_a_small_lexicon_cannot_ask_for_countless_triphones():
    lexicon = Lexicon(Pronunciation(f"W{number}", (f"p{number}",)) for number in range(400))
    with pytest.raises(HmmkitError, match="cross-word triphones"):
        Speller(lexicon, "cross-word").units_for(lexicon)
