import numpy as np
import pytest

import asm
from asm.recording import Recording
from tests import naive


@pytest.mark.parametrize("config", ["reed-lee", "barrington"])
def test_scores_follow_the_papers(corpus, tmp_path, config):
    asm.train(corpus / "tags.tsv", system="sml", config=config).save(tmp_path / "model")
    tagger, path = asm.load(tmp_path / "model"), corpus / "new/high-up.wav"
    means = naive.log_likelihoods(tagger.mixtures, Recording(path, tagger.settings).frames).mean(0)
    expected = (
        (means[:4] - means[4:] - tagger.norms[0]) / tagger.norms[1]
        if config == "reed-lee"
        else np.log(np.exp(means) / np.exp(means).sum())
    )
    scores = tagger.tag(path)
    np.testing.assert_allclose([scores[tag] for tag in tagger.tags], expected, atol=1e-3)
    assert "high" in tagger.passing(scores) and "low" not in tagger.passing(scores)


def test_barringtons_decisions_follow_the_training_frequencies(corpus, rng):
    tagger, scores = asm.train(corpus / "tags.tsv", system="sml", config="barrington"), rng.normal(size=(10, 4))
    assert np.array_equal(tagger.decide(scores), scores > np.median(scores, axis=0))


def test_soft_weights_pull_a_tag_towards_its_heavier_songs(corpus, tmp_path):
    def ratio(low, high):
        lines = [f"{corpus}/audio/song {n}.wav\tt\t{[low, high, 0][n % 4 // 2 if n < 16 else 2]}\n" for n in range(24)]
        (tmp_path / "tags.tsv").write_text("".join(lines))
        tagger = asm.train(tmp_path / "tags.tsv", system="sml")
        return tagger.tag(corpus / "new/low-up.wav")["t"] * tagger.norms[1, 0] + tagger.norms[0, 0]

    assert ratio(1, 0.01) > ratio(0.01, 1) + 1


def test_it_has_no_units_to_transcribe(run, corpus, tmp_path):
    run("train", corpus / "tags.tsv", "--system", "sml", "-o", tmp_path / "model")
    result = run("transcribe", "-m", tmp_path / "model", corpus / "new", "-o", tmp_path / "out.mlf")
    assert result.exit_code == 1 and "--system asm" in result.stderr and not (tmp_path / "out.mlf").exists()
