from itertools import pairwise

import numpy as np
import pytest

from hmmkit import HmmkitError, NoPathError
from hmmkit.decoding import Decoder
from hmmkit.graphs import word_graph
from hmmkit.language import Lexicon, Pronunciation, estimate_ngram, ngram_network, word_loop, word_sequence
from hmmkit.models import log_likelihoods
from tests import naive, naive_words


@pytest.mark.parametrize("context", ["none", "word-internal", "cross-word"])
@pytest.mark.parametrize("seed", range(24))
def test_the_path_is_the_best_of_all(seed, context):
    rng = np.random.default_rng(seed)
    models, lexicon = naive_words.triphone_models(rng), naive_words.random_lexicon(rng, ["sp"] * (seed % 3 == 1))
    network = naive_words.random_word_network(rng)
    if seed % 4 == 3:
        network = ngram_network(estimate_ngram([list("XYZ"), list("XYX"), list("ZY")], 3))
    options = {
        "context": context,
        "silence": "sil" if seed % 8 < 6 else None,
        "short_pause": [None, None, "sp"][seed % 3],
    }
    scores = log_likelihoods(models.mixtures, rng.normal(size=(4 + seed % 2, 3)))
    readings = naive_words.readings(models, lexicon, network, scores, 2.0, 3.0, **options)
    graph = word_graph(models, lexicon, network, silence_probability=0.3, **options)
    for detail in "words", "units", "states":
        decoder = Decoder(models, graph, lm_scale=2.0, penalty=3.0, detail=detail)
        if not readings:
            with pytest.raises(NoPathError):
                decoder.decode_scores(scores)
            continue
        path = decoder.decode_scores(scores)
        assert path.score == pytest.approx(readings[0].score)
        ties = [reading for reading in readings if reading.score > path.score - 1e-9]
        assert [word.name for word in path.words] in [[word[0] for word in reading.words] for reading in ties]
        if not any(map(has_a_unit_twice_running, ties)):  # whose boundary could be anywhere
            spoken = [pytest.approx((word.pronunciation.word, *word[1:4])) for word in path.spoken]
            assert spoken in [list(reading.words) for reading in ties]
            assert [word[1:3] for word in path.words] == [word[1:3] for word in path.spoken]
        assert detail == "words" or tuple(unit.name for unit in path.units) in [reading.units for reading in ties]


def has_a_unit_twice_running(reading):
    return any(a == b for a, b in pairwise(unit for unit in reading.units if unit != "sp"))


def test_outputs_replace_words_and_an_empty_transcript_is_silence(rng):
    models = naive.chain_models(rng, ["a", "b", "sil"])
    lexicon = Lexicon([Pronunciation("A", ("a",), output="ay"), Pronunciation("B", ("b",), output="")])
    frames = naive.sample(rng, models, "ab")
    path = Decoder(models, word_graph(models, lexicon, word_sequence("AB"))).decode(frames)
    assert [word.name for word in path.words] == ["ay"]
    assert [word.pronunciation for word in path.spoken] == list(lexicon.entries)
    path = Decoder(models, word_graph(models, lexicon, word_sequence([]), silence="sil")).decode(frames)
    assert not path.words and [unit.name for unit in path.units] == ["sil"]


def test_all_that_is_unknown_is_listed(rng):
    models = naive.chain_models(rng, ["eh", "r", "r+eh", "r-eh"])
    lexicon = Lexicon([Pronunciation("READ", ("r", "ee"), line=14), Pronunciation("DO", ("d",), line=3)], "lex.txt")
    with pytest.raises(HmmkitError) as error:
        word_graph(models, lexicon, word_loop(["READ", "GO", "DO", "NO"]))
    assert "lex.txt lacks the words: GO, NO" in str(error.value)
    assert 'lex.txt:14: READ uses phone "ee", which the model lacks (closest: "eh"' in str(error.value)
    assert 'lex.txt:3: DO uses phone "d"' in str(error.value)
    with pytest.raises(HmmkitError, match=r"lack: .*eh-r\+eh"):
        word_graph(models, Lexicon([Pronunciation("RE", ("r", "eh"))]), word_loop(["RE"]), context="cross-word")
