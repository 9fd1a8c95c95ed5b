"""HVite's recognition and alignment of nine AN4 utterances."""

import pytest

from hmmkit.decoding import Decoder
from hmmkit.formats import (
    read_arpa,
    read_grammar,
    read_lexicon,
    read_mlf,
    read_mlf_entries,
    read_mmf,
    read_parameters,
    read_slf,
)
from hmmkit.graphs import WordCompiler
from hmmkit.language import ngram_network, word_sequence


@pytest.fixture
def folder(data):
    return data / "htk-reference"


def compiler_for(folder, name):
    models = read_mmf(folder / f"models/{name}.mmf", model_list=folder / f"models/{name.rstrip('2')}.list")
    return WordCompiler(models, read_lexicon(folder / "data/dict"), context="word-internal")


def frames_of(folder, name):
    return read_parameters(folder / f"data/an4/{name}.mfc").frames


def spans(labels, score_within=0.0):
    return [
        (each.name, round(each.start * 100), round(each.end * 100), pytest.approx(each.score, 1e-4, score_within))
        for each in labels
    ]


@pytest.mark.parametrize(
    ("result", "models", "network", "scale", "penalty"),
    [
        ("loop", "mono2", "loop.slf", 1, 0),
        ("loop_penalty", "mono2", "loop.slf", 1, -40),
        ("grammar", "mono2", "grammar.slf", 1, 0),
        ("grammar", "mono2", "grammar.txt", 1, 0),
        ("bigram", "mono2", "bigram.slf", 15, -5),
        ("bigram", "mono2", "bigram.arpa", 15, -5),
        ("bigram_tied", "tied", "bigram.slf", 15, -5),
    ],
)
def test_recognition(folder, result, models, network, scale, penalty):
    readers = {"slf": read_slf, "txt": read_grammar, "arpa": lambda p: ngram_network(read_arpa(p), spoken_edges=True)}
    compiler, kind = compiler_for(folder, models), network.split(".")[1]
    graph = compiler.graph(readers[kind](folder / "lm" / network))
    decoder = Decoder(compiler.models, graph, lm_scale=scale, penalty=penalty, detail="words")
    for name, labels in read_mlf(folder / f"decode/{result}.mlf").items():
        words = decoder.decode(frames_of(folder, name)).words
        if "bigram" not in result:  # O and OH tie
            words, labels = ([w._replace(name="O") if w.name == "OH" else w for w in ws] for ws in (words, labels))
        assert words == spans(labels, 0.15 * (kind == "arpa"))  # HTK's network has each of two weights to two places


@pytest.mark.parametrize(("result", "models"), [("models", "mono2"), ("tied_models", "tied")])
def test_alignment(folder, result, models):
    compiler, transcripts = compiler_for(folder, models), read_mlf(folder / "data/test.words.mlf")
    models = compiler.models
    for name, labels in read_mlf(folder / f"align/{result}.mlf").items():
        graph = compiler.graph(word_sequence(["!ENTER", *(label.name for label in transcripts[name]), "!ENTER"]))
        units = Decoder(models, graph).decode(frames_of(folder, name)).units
        assert [unit._replace(name=models.physical_names[models.names[unit.name]]) for unit in units] == spans(
            labels, 0.01
        )


def test_no_alternative_of_htks_is_missed(folder):
    compiler = compiler_for(folder, "mono2")
    graph = compiler.graph(read_slf(folder / "lm/bigram.slf"))
    decoder = Decoder(compiler.models, graph, lm_scale=15, penalty=-5, detail="words", lattice_beam=120)
    for entry in read_mlf_entries(folder / "decode/nbest.mlf"):
        name = entry.name
        ours = [
            [word.name for word in each.words] for each in decoder.decode(frames_of(folder, name)).lattice.nbest(20)
        ]
        ranks = [ours.index([label.name for label in labels]) for labels in entry.alternatives]
        assert ranks[0] == 0 and ranks == sorted(ranks)  # HTK's own list has gaps
