import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from asm.cli import main

RATE = 22050
SMALL = """
[segments]
mean_length = 12
[units]
count = 6
gaussians = 2
rounds = 2
[lsa]
dimensions = 8
[svm]
costs = [0.1, 1]
"""


def write_song(path, seed, register, order):
    """Two seconds that cycle through three tones."""
    rng = np.random.default_rng(seed)
    pitches = np.array([200, 450, 1000]) * {"low": 1, "high": 5}[register]
    steps = rng.integers(3) + {"up": 1, "down": -1}[order] * np.arange(15)
    notes = [np.sin(2 * np.pi * pitches[step % 3] * np.arange(rng.integers(2400, 3400)) / RATE) for step in steps]
    samples = 0.3 * np.concatenate(notes)
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples + rng.normal(0, 0.01, len(samples)), RATE)


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """A folder with 24 songs by 6 artists, their lists, small settings, and 4 further songs in new/."""
    folder = tmp_path_factory.mktemp("corpus")
    styles = [(register, order) for register in ("low", "high") for order in ("up", "down")]
    tags, artists = [], []
    for seed, style in enumerate(styles * 6):
        write_song(folder / f"audio/song {seed}.wav", seed, *style)
        tags += [f"audio/song {seed}.wav\t{tag}\n" for tag in style]
        artists.append(f"audio/song {seed}.wav\tartist {seed // 4}\n")
    for seed, style in enumerate(styles, 100):
        write_song(folder / f"new/{'-'.join(style)}.wav", seed, *style)
    (folder / "tags.tsv").write_text("".join(tags))
    (folder / "artists.tsv").write_text("".join(artists))
    (folder / "small.toml").write_text(SMALL)
    return folder


@pytest.fixture(scope="session")
def run():
    """Runs the asm command, and lets any traceback through."""
    return lambda *arguments: CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="session")
def train(run, corpus):
    def train(output, *options, tags=corpus / "tags.tsv"):
        return run("train", tags, "-o", output, "--system", "asm", "--config", corpus / "small.toml", *options)

    return train


@pytest.fixture(scope="session")
def model(train, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "small.model"
    assert train(path, "--jobs", 1).exit_code == 0
    return path


@pytest.fixture(scope="session")
def fusion(run, corpus, tmp_path_factory):
    """A model of the default system. A second list labels half of the songs, for a tag that the audio does not show."""
    folder = tmp_path_factory.mktemp("fusion")
    lines = (f"{corpus}/audio/song {number}.wav" + "\tluck" * (number // 4 % 2) + "\n" for number in range(16))
    (folder / "luck.tsv").write_text("".join(lines))
    lists = corpus / "tags.tsv", folder / "luck.tsv", "--artists", corpus / "artists.tsv"
    options = "--config", corpus / "small.toml", "--jobs", 1
    assert run("train", *lists, "-o", folder / "fusion.model", *options).exit_code == 0
    return folder / "fusion.model"
