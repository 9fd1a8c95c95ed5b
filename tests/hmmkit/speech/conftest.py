"""A tiny language of sung vowels, whose true word times are known."""

from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from hmmkit import speech
from hmmkit.cli.main import main

RATE = 8000
FORMANTS = {"a": (800, 1300), "e": (500, 1900), "i": (300, 2500), "o": (450, 900)}
WORDS = {"AE": "a e", "IO": "i o", "OAI": "o a i", "EI": "e i", "IA": "i a"}


def say(words, rng, voice=1.0, pauses=(1000,)):
    """Samples, and each word's start and end. With no pauses, some sentences sound the same."""
    parts, times = [np.zeros(1200)], []
    for word in words:
        start = sum(map(len, parts))
        for phone in WORDS[word].split():
            t = np.arange(rng.integers(700, 1100)) / RATE
            pitches = np.array(FORMANTS[phone]) * voice * rng.uniform(0.97, 1.03)
            parts.append(0.2 * np.sin(2 * np.pi * np.outer(t, pitches)).sum(1))
        times.append((start / RATE, sum(map(len, parts)) / RATE))
        parts.append(np.zeros(rng.choice(pauses)))
    samples = np.concatenate([*parts, np.zeros(1200)])
    return (samples + rng.normal(0, 0.01, len(samples))).astype(np.float32), times


def record(folder, voices, count, rng, pauses):
    truth = {}
    for speaker, voice in voices.items():
        (folder / speaker).mkdir(parents=True)
        for number in range(count):
            words = list(rng.choice(list(WORDS), 4))
            samples, times = say(words, rng, voice, pauses)
            soundfile.write(folder / speaker / f"{number}.wav", samples, RATE)
            (folder / speaker / f"{number}.txt").write_text(", ".join(words).capitalize() + ".\n")
            truth[f"{speaker}/{number}"] = SimpleNamespace(words=words, times=times, samples=samples)
    return truth


@pytest.fixture(scope="session")
def vowels(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("vowels"), np.random.default_rng(0)
    record(folder / "train", {"ann": 1.05, "bob": 0.95, "cy": 1.0}, 14, rng, (0, 1000))
    truth = record(folder / "test", {"di": 1.03, "ed": 0.97}, 5, rng, (600, 1000))
    (folder / "lexicon").write_text("".join(f"{word} {phones}\n" for word, phones in WORDS.items()) + "AE(2) a i e\n")
    (folder / "small.toml").write_text("[training]\ngaussians = 2\nmonophone_gaussians = 2\nadaptive_rounds = 1\n")
    model = speech.train(folder / "train", folder / "lexicon", config=folder / "small.toml", exp=folder / "exp", jobs=1)
    model.save(folder / "model")
    return SimpleNamespace(folder=folder, model=model, truth=truth, say=say, words=list(WORDS))


@pytest.fixture
def hmmkit(vowels, monkeypatch):
    """Runs a command in the corpus's folder, and checks its exit code."""
    monkeypatch.chdir(vowels.folder)

    def run(*arguments, code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run
