import json
import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr
from matplotlib.image import imread

import asm
from asm.recording import Recording

STARTER = Path(__file__).parents[3] / "recipes/starter/asm_starter/starter.model"


def test_new_songs_get_probabilities_and_the_right_tags(run, fusion, corpus):
    songs = json.loads(run("tag", "-m", fusion, corpus / "new", "--format", "json").stdout)
    assert len(songs) == 4
    for song in songs:
        assert set(song["tags"]) == set(song["path"].rsplit("/")[-1].removesuffix(".wav").split("-"))
        assert all(0.5 < score < 1 for score in song["tags"].values())


def test_a_tag_at_chance_is_never_given_and_is_marked(run, fusion, corpus):
    tagger, song = asm.load(fusion), corpus / "new/low-up.wav"
    assert tagger.at_chance == ["luck"] and tagger.validation["luck"][:2] == (8, 16)
    assert tagger.passing(dict.fromkeys(tagger.tags, 1.0)).keys() == {"low", "high", "up", "down"}
    assert "luck" not in run("tag", "-m", fusion, song, "--top", 5).stdout
    assert "luck (at chance)" in run("tag", "-m", fusion, song, "--all").stdout
    result = run("tag", "-m", fusion, song, "--all", "--format", "json")
    assert json.loads(result.stdout)[0]["at_chance"] == ["luck"] and "chance in validation: luck" in result.stderr


def test_jobs_and_interface_change_no_byte(fusion, corpus, tmp_path):
    lists = [corpus / "tags.tsv", fusion.with_name("luck.tsv")]
    tagger = asm.train(lists, artists=corpus / "artists.tsv", config=corpus / "small.toml", jobs=4)
    tagger.save(tmp_path / "model")
    assert (tmp_path / "model").read_bytes() == fusion.read_bytes()
    scores = tagger.tag(corpus / "new/low-up.wav")
    assert pickle.loads(pickle.dumps(tagger.tag))(corpus / "new/low-up.wav") == scores


def test_level_silence_and_rate_change_little(fusion, corpus, tmp_path):
    samples, rate = soundfile.read(corpus / "new/high-up.wav")
    soundfile.write(tmp_path / "other.flac", np.pad(soxr.resample(samples, rate, 48000) / 4, 5 * 48000), 48000)
    tagger = asm.load(fusion)
    assert tagger.tag(tmp_path / "other.flac") == pytest.approx(tagger.tag(corpus / "new/high-up.wav"), abs=0.05)


@pytest.mark.parametrize("options", [(), ("--timeline",)])
def test_blips_and_silence_get_no_tags(run, fusion, tmp_path, options):
    soundfile.write(tmp_path / "blip.wav", np.linspace(0, 0.5, 600), 22050)
    soundfile.write(tmp_path / "silent.wav", np.zeros(22050), 22050)
    result = run("tag", "-m", fusion, tmp_path, *options)
    blip, silent, _ = result.stderr.splitlines()
    assert result.exit_code == 1 and not result.stdout and "too short" in blip and "no sound" in silent


@pytest.mark.parametrize("system", ["fusion", "model"])
def test_a_timeline_follows_the_song_and_skips_its_silence(run, request, system, corpus, tmp_path):
    low, high = (soundfile.read(corpus / f"new/{name}-up.wav")[0] for name in ("low", "high"))
    song, second = tmp_path / "$two$.wav", 22050
    soundfile.write(song, np.r_[np.resize(low, 4 * second), np.zeros(4 * second), np.resize(high, 4 * second)], second)
    command = "tag", "-m", request.getfixturevalue(system), song, "--timeline", "--window", 4
    moments = json.loads(run(*command, "--format", "json", "--plot", tmp_path / "plots").stdout)
    assert [(each["start"], each["end"]) for each in moments] == [(0, 4), (2, 6), (6, 10), (8, 12)]
    assert [{"low", "high"} & set(each["tags"]) for each in (moments[0], moments[-1])] == [{"low"}, {"high"}]
    assert imread(tmp_path / "plots/$two$.timeline.png").std() > 0
    assert run(*command, "--format", "tsv", "--top", 1).stdout.startswith(f"{song}\t0.0\t4.0\t")
    assert run(*command).stdout.startswith(f"{song}\n  0:00.0-0:04.0  ")


def test_the_starter_model_is_found_or_its_absence_explained(run, fusion, corpus, tmp_path, monkeypatch):
    song = corpus / "new/low-up.wav"
    (tmp_path / "asm_starter").mkdir()
    (tmp_path / "asm_starter/__init__.py").touch()
    shutil.copy(fusion, tmp_path / "asm_starter/starter.model")
    monkeypatch.syspath_prepend(tmp_path)
    assert run("tag", song).stdout == run("tag", "-m", fusion, song).stdout != ""
    monkeypatch.setitem(sys.modules, "asm_starter", None)
    assert "pip install ./recipes/starter" in run("tag", song).stderr


def test_the_shipped_starter_model_fits_todays_views(data):
    tagger, corpus = asm.load(STARTER), data / "music/emotify"
    # The first clip is the first landmark. If the views change, it no longer matches, and the model needs retraining.
    views = tagger.views.of(tagger._tokenizer, Recording(corpus / "audio/001.ogg", tagger.settings))
    assert tagger.landmarks.similarities(np.concatenate(list(views.values()))[None])[0, 0] > 0.99


def test_the_shipped_starter_model_tags(run, corpus):
    result = run("tag", "-m", STARTER, corpus / "new/low-up.wav", "--all", "--format", "json")
    [song] = json.loads(result.stdout)
    assert len(song["tags"]) == 35 and all(0 < score < 1 for score in song["tags"].values())
    assert STARTER.stat().st_size < 5e6
