"""Training: Reed and Lee's stages as far as the counts, then the views, then the SVMs."""

import logging
from dataclasses import asdict
from functools import partial

import numpy as np

from asm.fusion.analysis import HIGHEST_FREQUENCY
from asm.fusion.landmarks import Landmarks
from asm.fusion.learning import learn
from asm.fusion.summaries import joined
from asm.fusion.tagger import FusionTagger
from asm.fusion.views import Views, sample_frames
from asm.reed_lee.lsa import read_counts
from asm.reed_lee.stages import ClassifierStages, TokenizerStages, mmf
from asm.reed_lee.tagger import UnitTagger
from asm.reed_lee.tokenizer import Tokenizer
from asm.tagger import Validation, probabilities_of
from asm.workspace import SONGS, Workspace
from hmmkit import HmmkitError, Workers
from hmmkit.archive import reading_archive, write_archive
from hmmkit.arrays import offsets_of
from hmmkit.blas import one_blas_thread
from hmmkit.errors import some_of
from hmmkit.experiment import Step
from hmmkit.files import write_text
from hmmkit.formats import read_mmf
from hmmkit.tables import format_table

log = logging.getLogger(__name__)

VIEWS, VALIDATION = "fusion.views.npz", "fusion.validation.tsv"
_KIND, _VERSION = "set of views", 1
_SAMPLED_SONGS, _SAMPLED_FRAMES = 250, 40_000
_BLOCK_SONGS = 1024


def steps(workspace: Workspace, workers: Workers) -> list[Step]:
    """The steps that train a FusionTagger, in order."""
    settings = workspace.settings
    if settings.features.rate < 2 * HIGHEST_FREQUENCY:
        raise HmmkitError(
            f"features.rate is {settings.features.rate}, but the fusion system needs at least "
            f"{2 * HIGHEST_FREQUENCY}; raise it, or use --system asm"
        )
    count = ClassifierStages(UnitTagger, workspace, workers).steps()[0]
    inputs = [mmf(settings.units.rounds), *count.outputs]
    viewing = workspace.features_version, settings.units, settings.seed
    results = [FusionTagger.model_file(), VALIDATION]
    return [
        *TokenizerStages(workspace, workers).steps(),
        count,
        Step("fusion.views", inputs, viewing, [VIEWS], partial(_views, workspace, workers, *inputs)),
        Step("fusion.svm", [VIEWS, SONGS], settings, results, partial(_svm, workspace, workers)),
    ]


def _views(workspace: Workspace, workers: Workers, models: str, counts: str) -> None:
    settings, songs = workspace.settings, workspace.songs
    chosen = np.random.default_rng(settings.seed).permutation(len(songs))[:_SAMPLED_SONGS]
    sample = partial(sample_frames, _SAMPLED_FRAMES // len(chosen))
    samples = workspace.map(sample, workers, "samples", [songs[index] for index in chosen])
    terms = read_counts(workspace / counts)
    with one_blas_thread():
        views = Views.fit(samples, read_mmf(workspace / models), terms, settings.seed)
    found = workspace.map(partial(views.of, Tokenizer(views.models, settings)), workers, "views")
    sizes = {name: len(vector) for name, vector in found[0].items()}
    vectors = np.array([joined(*song.values()) for song in found])
    write_archive(workspace / VIEWS, _KIND, _VERSION, {"views": asdict(views), "sizes": sizes, "vectors": vectors})


def _svm(workspace: Workspace, workers: Workers) -> None:
    settings, targets = workspace.settings, workspace.targets
    with reading_archive(workspace / VIEWS, _KIND, _VERSION) as content:
        views, vectors, sizes = Views.restore(content["views"]), content["vectors"], list(content["sizes"].values())
    with one_blas_thread():
        landmarks = Landmarks.fit(vectors, offsets_of(sizes), settings.fusion.landmarks, settings.seed)
        projection, blocks = landmarks.projection(), np.split(vectors, range(_BLOCK_SONGS, len(vectors), _BLOCK_SONGS))
        mapped = np.concatenate([landmarks.similarities(block) @ projection for block in blocks])
        learnt = learn(mapped, targets, settings.fusion, workers)
        weights = learnt.weights @ projection.T
    counts = targets.labels.sum(axis=0).tolist(), targets.known.sum(axis=0).tolist()
    records = list(map(Validation, *counts, learnt.auc.tolist()))
    thresholds = probabilities_of(learnt.thresholds)
    tagger = FusionTagger(settings, targets.tags, thresholds, views, landmarks, weights, learnt.biases, records)
    tagger.save(workspace / tagger.model_file())
    rows = [(tag, each.songs, round(each.auc, 3)) for tag, each in tagger.validation.items()]
    write_text(workspace / VALIDATION, format_table([("tag", "songs", "inner AUC"), *rows]))
    if tagger.at_chance:
        log.warning("no better than chance in validation, and so not given to songs: %s", some_of(tagger.at_chance))
