import re

import pytest

from hmmkit.formats import read_mlf, write_mlf

ROUND = ["reestimate", "decode"]
STAGES = ["segment", "quantise", "bootstrap", *ROUND, *ROUND, "count", "lsa", "svm"]


def redone(result):
    return re.findall(r"^(.+): done in", result.stderr, re.MULTILINE)


@pytest.fixture
def exp(train, tmp_path):
    train(tmp_path / "first", "--exp", tmp_path / "exp")
    return tmp_path / "exp"


def test_stages_one_by_one_give_the_model_of_train(run, corpus, model, tmp_path):
    run("stage", "features", "--exp", tmp_path, "--tags", corpus / "tags.tsv", "--config", corpus / "small.toml")
    assert "first run `asm stage segment`" in run("stage", "bootstrap", "--exp", tmp_path).stderr
    for stage in STAGES:
        assert len(redone(run("stage", stage, "--exp", tmp_path))) == 1
    assert (tmp_path / "asm.model").read_bytes() == model.read_bytes()


def test_a_rerun_does_only_what_has_changed(run, train, corpus, exp, tmp_path):
    assert redone(train(tmp_path / "again", "--exp", exp)) == []
    (tmp_path / "other.toml").write_text(
        (corpus / "small.toml").read_text().replace("dimensions = 8", "dimensions = 5")
    )
    assert redone(train(tmp_path / "again", "--exp", exp, "--config", tmp_path / "other.toml")) == ["lsa", "svm"]


def test_an_edited_transcript_is_used_and_never_lost(train, exp, tmp_path):
    (exp / "notes.txt").write_text("mine")
    transcripts = read_mlf(exp / "round2.mlf")
    transcripts["song 3"] = transcripts["song 3"][:4]
    write_mlf(exp / "round2.mlf", transcripts)
    edited = (exp / "round2.mlf").read_text()
    assert redone(train(tmp_path / "second", "--exp", exp)) == ["count", "lsa", "svm"]
    assert (tmp_path / "second").read_bytes() != (tmp_path / "first").read_bytes()

    (exp / "round2.mmf").write_text((exp / "round2.mmf").read_text() + "\n")
    assert redone(train(tmp_path / "third", "--exp", exp))[0] == "decode 2"
    assert [path.read_text() for path in exp.glob("round2.mlf.edited-*")] == [edited]
    assert (exp / "notes.txt").read_text() == "mine"


def test_a_bad_edit_is_named(run, exp):
    (exp / "round1.mlf").write_text(re.sub(r" x\d+", " y", (exp / "round1.mlf").read_text(), count=1))
    result = run("stage", "reestimate", "--exp", exp)
    assert result.stderr == f'Error: {exp}/round1.mlf: "song 0" uses the unit "y", which the models lack\n'


def test_the_users_own_file_is_not_overwritten(train, tmp_path):
    (tmp_path / "songs.tsv").write_text("mine")
    assert "not written by an earlier run" in train(tmp_path / "model", "--exp", tmp_path).stderr
    assert (tmp_path / "songs.tsv").read_text() == "mine"


def test_selection_changes_the_decoding_and_not_the_models_before_it(train, corpus, exp, tmp_path):
    exact = (exp / "round1.mlf").read_text()
    settings = (corpus / "small.toml").read_text().replace("[units]", "[units]\nselection = 0.01")
    (tmp_path / "other.toml").write_text(settings)
    assert redone(train(tmp_path / "again", "--exp", exp, "--config", tmp_path / "other.toml"))[0] == "decode 1"
    assert (exp / "round1.mlf").read_text() != exact
