"""Models that release 0.1.0 saved, from synthetic sound. Users have such files, so these are never made again.

A new format gets a new version, and its own files beside these.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import asm
from asm.systems import CONTROLS, SYSTEMS
from hmmkit import hmm, speech
from hmmkit.decoding import Decoder
from hmmkit.graphs import loop_graph
from hmmkit.models import load_models
from hmmkit.models.scoring import pack
from hmmkit.training import load_statistics

FOLDER = Path(__file__).with_name("stored_models")
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


@pytest.mark.parametrize("system", SYSTEMS | CONTROLS)
def test_a_tagger(system):
    tagger, expected = asm.load(FOLDER / f"{system}.model"), EXPECTED[system]
    scores = tagger.tag(FOLDER / "song.flac")
    assert tagger.system == system and scores == pytest.approx(expected["scores"], abs=2e-3)
    assert sorted(tagger.passing(scores)) == expected["passing"]
    if "units" in expected:
        assert [label.name for label in tagger.transcribe(FOLDER / "song.flac")] == expected["units"]


def test_a_speech_model():
    model, expected = speech.load(FOLDER / "speech.model"), EXPECTED["speech"]
    transcript = speech.Recogniser(model).transcribe(FOLDER / "words.flac")
    assert transcript.text == "IO OAI AE" and transcript.score == pytest.approx(expected["score"], rel=1e-3)
    phones = speech.Aligner(model).align(FOLDER / "words.flac", transcript.text).phones
    assert [phone.name for phone in phones] == list("iooaiae")
    assert [phone.start for phone in phones] == pytest.approx(expected["starts"], abs=0.011)


def test_a_model_set():
    models, expected = load_models(FOLDER / "model-set.model"), EXPECTED["model set"]
    frames = np.sin(np.outer(np.arange(40) // 5, np.arange(models.mixtures.width)))
    assert list(models.units) == expected["units"]
    units = [unit for unit in models.units if unit != "sp"]
    assert Decoder(models, loop_graph(models, units)).decode(frames).score == pytest.approx(expected["score"], rel=1e-4)


@pytest.mark.parametrize("kind", ["GaussianHMM", "GMMHMM", "CategoricalHMM", "MultinomialHMM", "PoissonHMM"])
def test_an_estimator(kind):
    model, expected = getattr(hmm, kind).load(FOLDER / f"{kind}.model"), EXPECTED[kind]
    assert model.score(expected["frames"]) == pytest.approx(expected["score"], rel=1e-9)
    assert model.n_iter == 3 and list(model.monitor_.history) == expected["history"]


def test_statistics_even_about_another_centre():
    models, expected = load_models(FOLDER / "model-set.model"), EXPECTED["accumulator"]
    frames = np.sin(np.outer(np.arange(40) // 5, np.arange(models.mixtures.width)))
    pack(models.mixtures).centre[:] += 1
    statistics = load_statistics(FOLDER / "statistics.acc", models)
    moments, centred = statistics.moments, frames - statistics.moments.centre
    assert (statistics.frames, statistics.log_likelihood) == (40, expected["score"])
    assert moments.sums.sum(0) == pytest.approx(centred.sum(0), abs=0.01)
    assert moments.squares.sum(0) == pytest.approx((centred**2).sum(0), rel=1e-4)
