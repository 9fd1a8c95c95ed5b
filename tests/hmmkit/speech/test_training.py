import shutil

import numpy as np
import pytest

from hmmkit import speech
from hmmkit.formats import read_mmf
from hmmkit.language import Lexicon, Pronunciation
from hmmkit.speech.spelling import Speller

SMALL = "--config", "small.toml"


def errors(hmmkit, model, tmp_path):
    hmmkit("decode", model, "test", "-o", tmp_path / "hyp")
    return speech.score("test", tmp_path / "hyp").total.errors


@pytest.mark.parametrize("context", ["none", "cross-word"])
def test_each_context_recognises_new_speakers(hmmkit, tmp_path, context):
    hmmkit("train", "train", "--lexicon", "lexicon", "-o", tmp_path / "m", "--context", context, *SMALL)
    assert errors(hmmkit, tmp_path / "m", tmp_path) == 0


def test_whole_words_need_no_lexicon(hmmkit, tmp_path):
    hmmkit("train", "train", "--whole-words", "-o", tmp_path / "m", *SMALL)
    assert errors(hmmkit, tmp_path / "m", tmp_path) == 0


@pytest.mark.parametrize(("speakers", "gaussians"), [(1, range(3, 17)), (3, [1]), (6, [2])])
def test_whole_words_get_a_gaussian_for_every_three_speakers(vowels, tmp_path, speakers, gaussians):
    recordings = enumerate(speech.read_corpus(vowels.folder / "train", transcribed=True))
    speech.write_corpus(tmp_path, [each._replace(speaker=str(number % speakers)) for number, each in recordings])
    assert speech.train(tmp_path, jobs=1).models.mixtures.sizes.max() in gaussians


def test_stages_on_two_threads_give_the_same_file(hmmkit, vowels, tmp_path):
    hmmkit("stage", "features", "--data", "train", "--lexicon", "lexicon", "--exp", tmp_path, *SMALL)
    assert "first run `hmmkit stage normalise`" in hmmkit("stage", "tree", "--exp", tmp_path, code=1).output
    for names in "normalise", "monophones", "tree triphones", "adapt language model":
        hmmkit("stage", *names.split(), "--exp", tmp_path, "--jobs", 2, *SMALL)
    assert (tmp_path / "model.npz").read_bytes() == (vowels.folder / "model").read_bytes()
    assert "a+e" in read_mmf(tmp_path / "tri.mmf", model_list=tmp_path / "tied.list").names
    assert vowels.model.settings.features.rate == 8000


def test_a_rerun_follows_the_transcripts_and_reports_bad_files(hmmkit, vowels, tmp_path):
    data = shutil.copytree("train", tmp_path / "data")
    (tmp_path / "questions").write_text("a o\ne i\n")
    options = "--lexicon", "lexicon", "--questions", tmp_path / "questions", "--exp", tmp_path / "exp", *SMALL
    command = "train", data, "-o", tmp_path / "m", *options
    hmmkit(*command)
    assert "done in" not in hmmkit(*command).output
    (data / "ann/0.txt").write_text("oai " * 40)
    (data / "ann/1.wav").write_text("not audio")
    output = hmmkit(*command, code=3).output
    assert "monophones: done in" in output and "360 frames are needed" in output and "ann/1.wav" in output
    assert output.endswith("2 failed\n")


def test_all_problems_come_together_before_any_audio(hmmkit, tmp_path):
    (tmp_path / "wav.scp").write_text(f"a none.wav\nb touch {tmp_path}/ran |\nc none.wav\n")
    (tmp_path / "text").write_text("a AE oops\nb IO IOU\nd AE\n")
    output = hmmkit("train", tmp_path, "--lexicon", "lexicon", "-o", tmp_path / "m", code=1).output
    assert "wav.scp:2: this is a command" in output and not (tmp_path / "ran").exists()
    assert 'wav.scp:3: "c" is not in text' in output and 'text:3: "d" is not in wav.scp' in output
    assert 'text:1: the lexicon lacks the word "oops"' in output and '"IOU" (closest: "IO"' in output


def test_every_cross_word_unit_is_listed():

    rng, spellings = np.random.default_rng(0), ["a", "bc", "cab", "d"]
    speller = Speller(Lexicon(Pronunciation(word, tuple(word)) for word in spellings), "cross-word")
    words = [[*word, "sp"] if word != "sil" else [word] for word in rng.choice([*spellings, "sil"], 3000).tolist()]
    used = set(speller.in_context([phone for word in words for phone in word])) - {"sil", "sp"}
    assert used == set(speller.units_for(spellings))
