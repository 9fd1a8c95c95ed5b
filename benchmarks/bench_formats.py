"""Reading and writing files, at the sizes that the music tagger and a large vocabulary meet."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import Row, best_seconds
from hmmkit import formats
from hmmkit.language import Lexicon, Pronunciation, estimate_ngram, ngram_network, trimmed
from hmmkit.models import Mixtures, ModelSet, left_to_right


def run() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        frames = rng.normal(size=(3000, 39)).astype(np.float32)
        for form, kind in {"plain": "USER", "with a checksum": "USER_K", "compressed": "USER_C_K"}.items():
            write = partial(formats.write_parameters, path, frames, 0.01, kind)
            yield _row(f"Parameters, 3,000 x 39, {form}", path, write, formats.read_parameters, repeats=50)
        for units, gaussians in [(128, 16), (2500, 1)]:
            models = _models(rng, units, gaussians)
            for form in ("text", "binary"):
                write = partial(formats.write_mmf, path, models, binary=form == "binary")
                yield _row(f"MMF, {units:,} x 3 x {gaussians} x 39, {form}", path, write, formats.read_mmf)
        for count in (1000, 25_000):
            write = partial(formats.write_mlf, path, _transcripts(rng, count, 250_000 // count))
            yield _row(f"MLF, 250,000 timed labels in {count:,} entries", path, write, formats.read_mlf)
        words = [f"W{number}" for number in range(130_000)]
        spellings = rng.choice([f"p{number}" for number in range(40)], (len(words), 7)).tolist()
        lexicon = Lexicon(map(Pronunciation, words, map(tuple, spellings)))
        yield _row("Lexicon, 130,000 words", path, partial(formats.write_lexicon, path, lexicon), formats.read_lexicon)
        sentences = np.take(words, (20_000 ** rng.random((20_000, 15))).astype(int)).tolist()
        ngram = estimate_ngram(sentences, order=3)
        yield _row(f"ARPA, {len(ngram):,} n-grams", path, partial(formats.write_arpa, path, ngram), formats.read_arpa)
        network = trimmed(ngram_network(estimate_ngram(sentences, order=2)))
        write = partial(formats.write_slf, path, network)
        yield _row(f"SLF, {len(network.words):,} links", path, write, formats.read_slf)


def _row(work: str, path: Path, write: Callable[[], None], read: Callable[[Path], object], repeats: int = 3) -> Row:
    [writing] = best_seconds(write, repeats=repeats)
    reading, copying = best_seconds(partial(read, path), path.read_bytes, repeats=repeats)
    return Row(
        f"{work} ({path.stat().st_size / 1e6:.1f} MB)",
        f"read {reading * 1e3:.3g} ms (its bytes alone {copying * 1e3:.2g} ms), write {writing * 1e3:.3g} ms",
    )


def _models(rng: np.random.Generator, units: int, gaussians: int) -> ModelSet:
    means = rng.normal(size=(3 * units, gaussians, 39)).astype(np.float32)
    mixtures = Mixtures.unshared(rng.dirichlet(np.ones(gaussians), 3 * units), means, np.exp(means))
    return ModelSet.unshared({f"u{unit}": left_to_right(3) for unit in range(units)}, mixtures)


def _transcripts(rng: np.random.Generator, count: int, length: int) -> dict[str, list[formats.Label]]:
    times = (rng.integers(3, 20, length + 1).cumsum() / 100).tolist()
    names, scores = [f"u{unit}" for unit in rng.integers(128, size=length)], rng.normal(-500, 99, length)
    labels = list(map(formats.Label, names, times, times[1:], scores.tolist()))
    return {f"song {song}": labels for song in range(count)}
