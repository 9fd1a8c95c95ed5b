"""What a beam and Gaussian selection save and cost, on clips of allmusic-4q that the models have not heard."""

from collections.abc import Iterator
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np

from asm import Settings
from asm.corpus import read_corpus
from asm.evaluation.folds import assign_folds
from asm.reed_lee.tagger import UnitTagger
from asm.training import train_on
from benchmarks.timing import Row, best_seconds, data_folder
from hmmkit import Workers
from hmmkit.benchmarking import Workload, sweep, token_passing
from hmmkit.features import FeatureSettings, FrontEnd
from hmmkit.formats import read_mmf
from hmmkit.graphs import loop_graph
from hmmkit.models import ModelSet

WORKLOAD_FEATURES = FeatureSettings.htk(22050, window=0.025, filters=26, c0=True, deltas=2)  # as in its mfcc.cfg
MODES = [(np.inf, np.inf), (np.inf, 16.0), (np.inf, 10.0), (np.inf, 8.0), (30.0, np.inf), (25.0, np.inf)]


def run() -> Iterator[Row]:
    corpus, settings = data_folder() / "music/allmusic-4q", Settings()
    songs = read_corpus(corpus / "tags.tsv", corpus / "artists.tsv")
    fold_of = assign_folds(songs, 10)
    with TemporaryDirectory() as folder:
        tagger, _ = train_on([song for song in songs if fold_of[song.name] != 1], "asm", settings, folder, Workers())
    assert isinstance(tagger, UnitTagger)
    unheard = [str(song.path) for song in songs if fold_of[song.name] == 1]
    yield from _modes("Other artists' models", tagger.models, settings.features, unheard)
    yield from _modes(
        "One album's models", read_mmf(data_folder() / "htk-workload/models.mmf"), WORKLOAD_FEATURES, unheard
    )


def _modes(title: str, models: ModelSet, features: FeatureSettings, clips: list[str]) -> Iterator[Row]:
    workload = Workload(models, loop_graph(models), {clip: FrontEnd(features).file(clip) for clip in clips})
    decoders = [token_passing(workload, beam, selection=margin) for beam, margin in MODES]
    times = best_seconds(*(partial(decode, workload.frames) for decode in decoders), repeats=2)
    for (beam, margin), seconds in zip(MODES, times, strict=True):
        [row] = sweep(workload, [beam], {"hmmkit": partial(token_passing, selection=margin)}, repeats=1)
        yield Row(
            f"{title}, {len(clips)} clips, " + (f"selection {margin:g}" if margin < np.inf else f"beam {beam:g}"),
            f"{times[0] / seconds:.2f} x exact, {row.changed_frames:.3%} of frames changed, {row.failed} clips failed",
        )
