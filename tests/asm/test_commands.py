import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from matplotlib.image import imread

import asm
from hmmkit.formats import read_mlf


def test_new_songs_get_their_tags_those_of_order_too(run, model, corpus):
    result = run("tag", "-m", model, corpus / "new", "--format", "json")
    songs = json.loads(result.stdout)
    assert len(songs) == 4 and result.stderr == "4 done, 0 retried, 0 failed\n"
    for song in songs:
        assert set(song["tags"]) == set(song["path"].rsplit("/")[-1].removesuffix(".wav").split("-"))


def test_formats_agree_with_python_alone_or_in_a_batch(run, model, corpus):
    path = corpus / "new/low-up.wav"
    scores = asm.load(model).tag(path)
    rows = [f"{path}\t{tag}\t{round(score, 6)}" for tag, score in scores.items()]
    assert run("tag", "-m", model, corpus / "new", "--all", "--format", "tsv").stdout.splitlines()[-4:] == rows
    assert run("tag", "-m", model, path, "--top", 3).stdout.split()[2::2] == list(scores)[:3]


def test_jobs_order_and_interface_change_no_byte(train, model, corpus, tmp_path):
    lines = (corpus / "tags.tsv").read_text().splitlines()
    (tmp_path / "tags.tsv").write_text("".join(f"{corpus}/{line}\n" for line in reversed(lines)))
    train(tmp_path / "four", "--jobs", 4, tags=tmp_path / "tags.tsv")
    asm.train(corpus / "tags.tsv", system="asm", config=corpus / "small.toml").save(tmp_path / "python")
    assert (tmp_path / "four").read_bytes() == (tmp_path / "python").read_bytes() == model.read_bytes()


def test_transcripts_cover_the_song_and_no_more(run, model, corpus, tmp_path):
    run("transcribe", "-m", model, corpus / "new", "-o", tmp_path / "out.mlf")
    run("transcribe", "-m", model, corpus / "new", "-o", tmp_path / "labels")
    labels = read_mlf(tmp_path / "out.mlf")["low-up"]
    assert [label.start for label in labels] == [0] + [label.end for label in labels[:-1]]
    assert 0 <= soundfile.info(corpus / "new/low-up.wav").duration - labels[-1].end < 0.03
    rows = [line.split("\t") for line in (tmp_path / "labels/low-up.units.txt").read_text().splitlines()]
    assert [(float(end), name) for _, end, name in rows] == [(pytest.approx(x.end, abs=1e-5), x.name) for x in labels]


def test_bad_files_each_get_a_status_and_the_rest_are_done(run, model, corpus, tmp_path):
    shutil.copy(corpus / "new/low-up.wav", tmp_path / "good.wav")
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.mp3").write_text("not music")
    soundfile.write(tmp_path / "blip.wav", np.linspace(0, 0.5, 600), 22050)
    soundfile.write(tmp_path / "silent.wav", np.zeros(22050), 22050)
    result = run("tag", "-m", model, tmp_path, "--format", "tsv")
    assert result.exit_code == 3 and {line.split("\t")[0] for line in result.stdout.splitlines()} == {
        f"{tmp_path}/good.wav"
    }
    *reasons, counts = result.stderr.splitlines()
    assert [line.split(":")[0] for line in reasons] == [
        f"{tmp_path}/{n}" for n in ("blip.wav", "empty.wav", "silent.wav", "text.mp3")
    ]
    assert "too short" in reasons[0] and "no sound" in reasons[2] and counts == "1 done, 0 retried, 4 failed"
    assert run("tag", "-m", model, tmp_path / "empty.wav").exit_code == 1


def test_training_goes_on_past_a_missing_song_and_sizes_shrink(run, corpus, tmp_path):
    lines = [*(corpus / "tags.tsv").read_text().splitlines()[:8], "gone.wav\tlow"]
    (tmp_path / "tags.tsv").write_text("".join(f"{corpus}/{line}\n" for line in lines))
    result = run("train", tmp_path / "tags.tsv", "-o", tmp_path / "model", "--system", "asm")
    assert result.exit_code == 3 and asm.load(tmp_path / "model").tags == ["down", "high", "low", "up"]
    for message in "gone.wav: No such file", "of 128 units", "only 4 of 250 dimensions", "4 done, 0 retried, 1 failed":
        assert message in result.stderr


def test_names_stay_text(run, train, corpus, tmp_path, monkeypatch):
    text = (corpus / "tags.tsv").read_text().replace("\tlow", "\t=1+1").replace("\tup", '\t<script>é, "x"')
    (tmp_path / "tags.tsv").write_text(text.replace("audio/", f"{corpus}/audio/"))
    train(tmp_path / "model", tags=tmp_path / "tags.tsv")
    monkeypatch.chdir(tmp_path)
    shutil.copy(corpus / "new/low-up.wav", "=a é.wav")
    [song] = json.loads(run("tag", "-m", "model", "=a é.wav", "--format", "json").stdout)
    assert song["path"] == "=a é.wav" and set(song["tags"]) == {"=1+1", '<script>é, "x"'}
    assert "'=a é.wav\t'=1+1\t" in run("tag", "-m", "model", "=a é.wav", "--format", "tsv").stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[units]\ngausians = 4", 'unknown setting "units.gausians" (closest: "units.gaussians"'),
        ("[units]\nrounds = 0", "units.rounds is 0, but must be at least 1"),
        ("[units]\nstates = 5", "segments.min_length is 3"),
    ],
)
def test_bad_settings_get_one_line_and_the_old_model_stays(run, corpus, tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    (tmp_path / "model").write_text("old")
    result = run("train", corpus / "tags.tsv", "-o", tmp_path / "model", "--config", tmp_path / "bad.toml")
    [line] = result.stderr.splitlines()
    assert result.exit_code == 1 and f"bad.toml: {message}" in line and (tmp_path / "model").read_text() == "old"


def test_an_input_is_never_overwritten(train, corpus):
    assert "one of the inputs" in train(corpus / "tags.tsv").stderr


def test_damaged_models_are_refused(run, model, corpus, tmp_path, rng):
    whole = model.read_bytes()
    flipped = bytearray(whole)
    flipped[len(whole) // 3] ^= 0xFF
    for content in b"", b"text", flipped, *(whole[:size] for size in rng.integers(len(whole), size=5)):
        (tmp_path / "bad").write_bytes(content)
        result = run("tag", "-m", tmp_path / "bad", corpus / "new")
        assert result.exit_code == 1 and result.stderr.startswith(f"Error: {tmp_path}/bad: this is not a saved tagger")


def test_help_imports_nothing_heavy():
    code = "import sys, asm.cli; asm.cli.main(['--help'], standalone_mode=False); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_descriptions_come_from_a_template(run, model, corpus, tmp_path):
    song = corpus / "new/low-up.wav"
    assert re.search(r"It is tagged (low and up|up and low)\.\n", run("tag", "-m", model, song, "--describe").stdout)
    (tmp_path / "mine").write_text("So {{ tags | sort | listed }}!")
    assert (
        run("tag", "-m", model, song, "--template", tmp_path / "mine", "--format", "tsv").stdout
        == f"{song}\tSo low and up!\n"
    )
    (tmp_path / "mine").write_text("\n{% if %}")
    assert f"{tmp_path}/mine:2: " in run("tag", "-m", model, song, "--template", tmp_path / "mine").stderr


def test_two_songs_are_plotted_alone_and_together(run, model, corpus, tmp_path):
    songs = corpus / "new/low-up.wav", corpus / "new/low-down.wav"
    assert run("transcribe", "-m", model, *songs, "-o", tmp_path, "--plot").exit_code == 0
    heights = {path.name: len(imread(path)) for path in tmp_path.glob("*.png")}
    assert heights["low-up.units.png"] == heights["low-down.units.png"] < heights["low-up+low-down.units.png"]
    assert (
        "before the plot's start"
        in run("transcribe", "-m", model, *songs, "-o", tmp_path, "--plot", "--start", 9).stderr
    )


def test_corrected_labels_are_never_lost_and_old_ones_do_not_pass_for_new(run, model, corpus, tmp_path):
    song, labels = tmp_path / "song.wav", tmp_path / "out/song.units.txt"
    shutil.copy(corpus / "new/low-up.wav", song)
    command = "transcribe", "-m", model, song, "-o", labels.parent
    run(*command)
    labels.write_text("mine")
    assert run(*command).exit_code == 0 and labels.read_text() == "mine"
    shutil.copy(corpus / "new/high-up.wav", song)
    assert run(*command).exit_code == 0 and "\tx0" in labels.read_text()
    assert [path.read_text() for path in labels.parent.glob("*.edited-*")] == ["mine"]
    song.write_text("no audio")
    assert run(*command).exit_code == 1 and not labels.exists()

    (tmp_path / "song.units.txt").write_text("theirs")
    assert "not written by an earlier run" in run(*command[:-1], tmp_path).stderr
