import json
import shutil

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import asm
from asm.systems import CONTROLS, SYSTEMS
from hmmkit import HmmkitError
from hmmkit.tables import read_table


@pytest.fixture(scope="module")
def evaluate(run, corpus):
    def evaluate(folder, output, *options):
        lists = folder / "tags.tsv", "--artists", folder / "artists.tsv"
        return run("evaluate", *lists, "-o", output, "--folds", 3, "--config", corpus / "small.toml", *options)

    return evaluate


@pytest.fixture(scope="module")
def output(evaluate, corpus, tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation")
    assert evaluate(corpus, folder).stdout.endswith(f"{folder}/report.html\n")
    return folder


def rows(path):
    return [cells for _, cells in read_table(path)]


def test_the_results_follow_from_the_score_files(output, corpus):
    results, truth = json.loads((output / "results.json").read_text()), rows(corpus / "tags.tsv")
    assert list(results["systems"]) == [*SYSTEMS, *CONTROLS]
    for system, figures in results["systems"].items():
        table = rows(output / f"scores.{system}.tsv")
        labels = np.reshape([row[:2] in truth for row in table], (24, 4))
        scores = np.reshape([float(row[2]) for row in table], (24, 4))
        assert figures["auc"] == pytest.approx(roc_auc_score(labels, scores), abs=0.005)  # six places make ties
        assert figures["tags"]["low"]["auc"] == 1


def test_no_artist_is_in_two_folds(output, corpus):
    artist_of = dict(rows(corpus / "artists.tsv"))
    assert len({(artist_of[path], fold) for path, fold in rows(output / "folds.tsv")}) == 6


def test_a_rerun_does_only_the_missing_fold(evaluate, corpus, output):
    before = (output / "report.html").read_bytes()
    shutil.rmtree(output / "work/fold2")
    first, second, third = evaluate(corpus, output).stderr.split("fold ")[1:]
    assert "done in" in second and "done in" not in first + third
    assert (output / "report.html").read_bytes() == before


def test_a_test_folds_audio_and_labels_change_nothing_fitted_for_it(evaluate, corpus, output, tmp_path):
    changed = shutil.copytree(corpus, tmp_path / "corpus")
    test = [path for path, fold in rows(output / "folds.tsv") if fold == "1"]
    for path in test:
        shutil.copy(corpus / "new/high-up.wav", changed / path)
    lines = [
        (path, {"low": "new", "up": "down"}.get(tag, tag) if path in test else tag)
        for path, tag in rows(corpus / "tags.tsv")
    ]
    (changed / "tags.tsv").write_text("".join(f"{path}\t{tag}\n" for path, tag in lines))
    assert evaluate(changed, tmp_path / "out").exit_code == 0
    for system in [*SYSTEMS, *CONTROLS]:
        same = [
            len({(folder / f"work/{fold}/{system}.model").read_bytes() for folder in (output, tmp_path / "out")}) == 1
            for fold in ("fold1", "fold2")
        ]
        assert same == [True, False]


def test_random_labels_score_about_a_half_and_stay_text(corpus, tmp_path, rng, caplog):
    songs = sorted((corpus / "audio").iterdir())
    lines = [f"{song}\t<script>${tag}$\n" for tag in range(40) for song in rng.choice(songs, 12, replace=False)]
    (tmp_path / "tags.tsv").write_text("".join(lines))
    results = asm.evaluate(tmp_path / "tags.tsv", tmp_path / "out", folds=3, config=corpus / "small.toml")
    for figures in results["systems"].values():
        assert figures["auc_within_folds"] == pytest.approx(0.5, abs=0.1)
        # Probabilities follow each fold's base rate, which in so few songs runs against that of its test songs.
        assert figures["auc"] < 0.5 if "ece" in figures else figures["auc"] == pytest.approx(0.5, abs=0.1)
    page = (tmp_path / "out/report.html").read_text()
    assert "optimistic" in caplog.text and "optimistic" in page
    assert "&lt;script&gt;$7$" in page and "<script" not in page and "src=" not in page


def test_too_many_folds_are_refused(evaluate, corpus, tmp_path):
    assert "7 folds need as many artists, but there are 6" in evaluate(corpus, tmp_path, "--folds", 7).stderr


def test_one_fold_and_unlabelled_songs_are_refused(corpus, tmp_path):
    with pytest.raises(HmmkitError, match="at least 2"):
        asm.evaluate(corpus / "tags.tsv", tmp_path, folds=1)
    (tmp_path / "more.tsv").write_text(f"{corpus}/audio/song 0.wav\tlive\n")
    with pytest.raises(HmmkitError, match="one tag list at a time"):
        asm.evaluate([corpus / "tags.tsv", tmp_path / "more.tsv"], tmp_path)
