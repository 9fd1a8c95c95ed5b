from dataclasses import asdict, replace
from functools import cache

import numpy as np
import pytest

from hmmkit import HmmkitError
from hmmkit.archive import reading_archive, write_archive
from hmmkit.formats import read_arpa, write_arpa
from hmmkit.language import NGram, estimate_ngram, ngram_network
from tests import naive_words

PRUNED = """made by hand
\\data\\
ngram 1=4
ngram  2 = 2
ngram 3=2

\\1-grams:
-99 <s> -0.5
-0.4 B -0.1
-0.5\tA\t-0.2
-0.6 </s>

\\2-grams:
-0.3 B A -0.7
-0.2 <s> A -0.25

\\3-grams:
-0.05 A B </s>
-0.15 <s> A A
\\end\\
"""


def text(rng, sentences, words=6):
    return [[f"w{word % words}" for word in rng.zipf(1.5, rng.integers(0, 7))] for _ in range(sentences)]


def naive_log_probability(model, sentence):
    listed = {
        tuple(model.vocabulary[word] for word in gram): (log, backoff)
        for table in model.tables()
        for gram, log, backoff in zip(*table, strict=True)
    }

    @cache
    def log_of(gram):
        return listed[gram][0] if gram in listed else listed.get(gram[:-1], (0, 0))[1] + log_of(gram[1:])

    words = ("<s>", *sentence, "</s>")
    return sum(log_of(words[: end + 1]) for end in range(1, len(words)))


@pytest.mark.parametrize(("sentences", "words"), [(1, 6), (8, 6), (400, 40)])
@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_estimates_sum_to_one_and_score_as_the_definition_says(rng, order, sentences, words):
    model = estimate_ngram(text(rng, sentences, words), order, [f"w{word}" for word in range(words + 1)])
    size = len(model.vocabulary)
    for history in [-1, *rng.integers(0, len(model), 30)]:
        assert np.exp(model.step(np.full(size, history), np.arange(size))[1]).sum() == pytest.approx(1)
    for sentence in text(rng, 5, words + 1):
        assert -np.inf < model.log_probability(sentence) == pytest.approx(naive_log_probability(model, sentence))


def test_a_word_that_follows_only_one_other_is_unlikely_elsewhere():
    model = estimate_ngram([["SAN", "FRANCISCO"]] * 9 + [[word, "BAY"] for word in "ABC"], 2)
    assert model.log_probability(["BAY"]) > model.log_probability(["FRANCISCO"])


@pytest.mark.parametrize("name", ["lm.arpa", "lm.arpa.gz"])
def test_files_and_archives_keep_the_model(rng, tmp_path, name):
    model, sentences = estimate_ngram(text(rng, 50), 3), text(rng, 10)
    write_arpa(tmp_path / name, model)
    write_archive(tmp_path / "saved", "n-gram", 1, asdict(model))
    with reading_archive(tmp_path / "saved", "n-gram", 1) as content:
        for copy in NGram(**content), read_arpa(tmp_path / name):
            found = list(map(copy.log_probability, sentences))
            assert found == pytest.approx(list(map(model.log_probability, sentences)), abs=1e-4)
    for damage in {"histories": model.histories[::-1]}, {"words": model.words + 1}, {"backoffs": model.backoffs[1:]}:
        with pytest.raises(HmmkitError):
            replace(model, **damage)


def test_a_pruned_model_with_an_unlisted_history(tmp_path):
    (tmp_path / "lm").write_text(PRUNED, newline="\r\n")
    model = read_arpa(tmp_path / "lm")
    assert model.log_probability("AB") / np.log(10) == pytest.approx(-0.2 + (-0.25 - 0.2 - 0.4) - 0.05)
    assert model.log_probability("BA") / np.log(10) == pytest.approx((-0.5 - 0.4) - 0.3 + (-0.7 - 0.2 - 0.6))
    for sentence, weight in naive_words.sentences(ngram_network(model), 3).items():
        assert weight > model.log_probability(sentence) - 1e-9


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-0.3 B A", "-0.3 B C", 'lm:14: "C" is not among the 1-grams'),
        ("-0.3 B A", "0.3 B A", "lm:14: .*at most 0"),
        ("-0.3 B A", "-0.3 <s> A", '"<s> A" is listed twice'),
        ("-0.4 B", "-0,4 B", "lm:9: "),
        ("1=4", "1=999999999999", "lm:13: "),
        ("1=4", "1=3", "lm:11: "),
        ("\\data", "data", "not an ARPA"),
    ],
)
def test_faults_have_their_line(tmp_path, old, new, message):
    (tmp_path / "lm").write_text(PRUNED.replace(old, new))
    with pytest.raises(HmmkitError, match=message):
        read_arpa(tmp_path / "lm")


def test_a_file_cut_anywhere_is_refused(tmp_path):
    for length in range(len(PRUNED) - 1):
        (tmp_path / "lm").write_text(PRUNED[:length])
        with pytest.raises(HmmkitError):
            read_arpa(tmp_path / "lm")


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_network_has_every_sentence_at_no_less_than_its_probability(rng, order):
    model = estimate_ngram(text(rng, 30, 3), order)
    weights = naive_words.sentences(ngram_network(model, {"w0", "w1"}), 3)
    excess = np.array([weight - model.log_probability(sentence) for sentence, weight in weights.items()])
    assert len(weights) == 15 and excess.min() == pytest.approx(0, abs=1e-9)
    assert order > 1 or excess.max() == pytest.approx(0, abs=1e-9)
