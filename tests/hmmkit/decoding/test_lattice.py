import numpy as np
import pytest

from hmmkit import HmmkitError
from hmmkit.decoding import Decoder, Span, decoder
from hmmkit.formats import read_slf
from hmmkit.graphs import loop_graph, word_graph
from hmmkit.language import Lexicon, Pronunciation, estimate_ngram, ngram_network, word_loop
from hmmkit.models import log_likelihoods
from tests import naive, naive_words

TEXT = [list("XYZ"), list("XYX"), list("ZY"), list("YYX")]


def names(hypothesis):
    return tuple(word[0] for word in hypothesis.words)


def best_of_each(pairs):
    best = {}
    for words, score in pairs:
        best[words] = max(score, best.get(words, -np.inf))
    return best


@pytest.mark.parametrize("context", ["none", "cross-word"])
@pytest.mark.parametrize("seed", range(12))
def test_the_lattice_holds_every_sentence_within_its_beam(seed, context, monkeypatch, tmp_path):
    monkeypatch.setattr(decoder, "_SPARE_RECORDS", 2)  # so that garbage is collected on the way
    rng = np.random.default_rng(seed)
    models, lexicon = naive_words.triphone_models(rng), naive_words.random_lexicon(rng)
    network = ngram_network(estimate_ngram(TEXT, 2 + seed % 2))
    options = {"context": context, "silence": "sil", "short_pause": "sp" if seed % 3 == 0 else None}
    scores, beam = log_likelihoods(models.mixtures, rng.normal(size=(4, 3))), np.inf if seed < 6 else 8.0
    readings = naive_words.readings(models, lexicon, network, scores, 2.0, 3.0, **options)
    graph = word_graph(models, lexicon, network, silence_probability=0.3, **options)
    detail = ["words", "units", "states"][seed // 2 % 3]
    path = Decoder(models, graph, lm_scale=2.0, penalty=3.0, lattice_beam=beam, detail=detail).decode_scores(scores)

    expected = best_of_each((names(each), each.score) for each in readings if each.score > path.score - beam)
    found = [each for each in path.lattice.nbest(1000) if each.score > path.score - beam]
    assert {names(each): each.score for each in found} == pytest.approx(expected) and len(found) == len(expected)
    assert (np.diff([each.score for each in found]) < 1e-9).all() and found[0].score == pytest.approx(path.score)
    if beam == np.inf:
        other = estimate_ngram(TEXT[1:], 4)
        exact = best_of_each(
            (names(each), each.score + 2 * (other.log_probability(names(each)) - each.language)) for each in readings
        )
        assert {names(each): each.score for each in path.lattice.rescored(other).nbest(1000)} == pytest.approx(exact)
        path.lattice.write(tmp_path / "lat", utterance="an utterance")
        languages = {names(each): each.language for each in readings}
        assert naive_words.sentences(read_slf(tmp_path / "lat"), 4) == pytest.approx(languages, abs=1e-4)


def test_homophones_share_their_confidence(rng):
    models = naive.chain_models(rng, "ab", gaussians=1, width=40)
    lexicon = Lexicon([Pronunciation("A", ("a",), 0.75), Pronunciation("EH", ("a",), 0.25), Pronunciation("B", ("b",))])
    graph, frames = word_graph(models, lexicon, word_loop(lexicon)), naive.sample(rng, models, "bab")
    path = Decoder(models, graph, lm_scale=2, lattice_beam=30).decode(frames)
    assert path.lattice.nbest(1)[0].words == [pytest.approx(word) for word in path.words]
    assert [word.name for word in path.words] == ["B", "A", "B"]
    assert path.confidences == pytest.approx([1, 0.75, 1], abs=1e-3)
    others = [path.words[1]._replace(name="EH"), Span("A", 0, 1, 0), Span("UNHEARD", 0, 5, 0)]
    assert path.lattice.confidences(others) == pytest.approx([0.25, 0, 0], abs=1e-3)
    with pytest.raises(HmmkitError, match="lattice_beam"):
        Decoder(models, graph).decode(frames).lattice.nbest(1)


def test_posteriors_sum_to_one_at_each_frame_however_the_frames_come(rng):
    models = naive.chain_models(rng)
    frames = rng.normal(size=(200, 3))
    pruned = Decoder(models, loop_graph(models), beam=15, lattice_beam=6)
    lattice, search = pruned.decode(frames).lattice, pruned.start()
    for frame in range(200):
        spanning = (lattice.frames[lattice.sources] <= frame) & (frame < lattice.frames[lattice.targets])
        assert frame % 20 or lattice.posteriors()[spanning].sum() == pytest.approx(1)
        search.advance(frames[frame : frame + 1])
    assert search.finish().lattice.nbest(5) == lattice.nbest(5)


@pytest.mark.parametrize("beam", [3000, np.inf])
def test_a_beam_is_narrowed_until_the_lattice_fits(beam, rng, caplog):
    models, frames = naive.chain_models(rng), rng.normal(size=(600, 3))
    path = Decoder(models, loop_graph(models), lattice_beam=beam).decode(frames)
    assert 0 < path.lattice.beam < 3000 and len(path.lattice.words) <= 600_000 and "narrowed" in caplog.text
    direct = Decoder(models, loop_graph(models), lattice_beam=path.lattice.beam).decode(frames).lattice
    assert direct.beam == path.lattice.beam
    assert np.sort(path.lattice.scores) == pytest.approx(np.sort(direct.scores))
    assert path.lattice.nbest(1)[0].score == pytest.approx(path.score)


def test_a_lattice_that_cannot_fit_is_refused(rng, monkeypatch):
    models = naive.chain_models(rng, "ab")
    lexicon = Lexicon([Pronunciation(word, ("a",)) for word in "XYZ"])
    search = Decoder(models, word_graph(models, lexicon, word_loop(lexicon)), lattice_beam=5)
    frames = rng.normal(size=(40, 3))
    monkeypatch.setattr("hmmkit.decoding.lattice._MOST_RESCORED_LINKS", 10)
    with pytest.raises(HmmkitError, match="narrower lattice beam"):
        search.decode(frames).lattice.rescored(estimate_ngram(TEXT, 3))
    monkeypatch.setattr("hmmkit.decoding.alternatives._MOST_STEPS", 2)
    with pytest.raises(HmmkitError, match="score alike"):
        search.decode(frames).lattice.nbest(1)
