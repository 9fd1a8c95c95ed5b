"""The calls and files of MIREX's audio tag classification task.

Its files are tab-separated with no header and no quoting, and paths and tags come back exactly as they were given.
"""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from asm.corpus import Song, learnable
from asm.recording import Recording
from asm.settings import Settings
from asm.tagger import load, probabilities_of
from asm.training import fit
from asm.workspace import Workspace
from hmmkit import HmmkitError, Outcome, Workers
from hmmkit.files import StrPath, read_text, short_names, write_text

_MODEL, _VOCABULARY = "mirex.model", "mirex.tags"


def extract(scratch: StrPath, listing: StrPath, settings: Settings, workers: Workers) -> list[Outcome[Path]]:
    """Compute the listed songs' features, for the later calls."""
    paths = list(dict.fromkeys(_resolved(listing, row[0]) for row in _rows(listing, columns=1)))
    workspace = Workspace(scratch)
    workspace.configure(settings)
    return workspace.feature_files(paths, workers)


def train(scratch: StrPath, listing: StrPath, system: str, settings: Settings, workers: Workers) -> list[Outcome[Path]]:
    """Train on lines of path and tag, and leave the model in `scratch`."""
    rows, tags_of = _rows(listing, columns=2), dict[Path, dict[str, float]]()
    for given, tag in rows:
        tags_of.setdefault(_resolved(listing, given), {})[tag.strip()] = 1.0
    songs = sorted(map(Song, short_names(list(tags_of)), tags_of, tags_of.values()))
    learnable(songs)
    workspace = Workspace(scratch)
    workspace.configure(settings)
    outcomes = workspace.extract_features(songs, workers)
    load(workspace / fit(workspace, [system], workers)[0]).save(workspace / _MODEL)
    write_text(workspace / _VOCABULARY, _lines([tag] for tag in sorted({tag for _, tag in rows})))
    return outcomes


def classify(
    scratch: StrPath, listing: StrPath, affinity: StrPath, binary: StrPath, workers: Workers
) -> list[Outcome[Path]]:
    """Write every pair of song and tag. A song that cannot be read, or a tag that could not be learnt, gets 0."""
    workspace, given = Workspace(scratch), list(dict.fromkeys(row[0] for row in _rows(listing, columns=1)))
    if os.path.realpath(affinity) == os.path.realpath(binary) != os.devnull:
        raise HmmkitError(f"{binary}: the decisions would overwrite the affinities; give two different files")
    if not (workspace / _MODEL).exists():
        raise HmmkitError(f"{scratch}: there is no model here; first run -train")
    tagger = load(workspace / _MODEL)
    workspace.configure(tagger.settings)
    outcomes = workspace.feature_files([_resolved(listing, path) for path in given], workers)
    good = [each for each in outcomes if each.value]
    results = workers.map(lambda each: tagger.scores(Recording(each.name, tagger.settings, each.value)), good, "tag")
    scores = np.array(list(results))

    tags = [row[0] for row in _rows(workspace / _VOCABULARY, columns=1)]
    columns = [tagger.tags.index(tag.strip()) if tag.strip() in tagger.tags else -1 for tag in tags]
    affinities = scores if tagger.calibrated else probabilities_of(scores)
    for path, values in (affinity, affinities), (binary, tagger.decide(scores).astype(int)):
        table = np.zeros((len(given), len(tagger.tags) + 1), values.dtype)
        table[[each.value is not None for each in outcomes], :-1] = values
        songs = zip(given, table[:, columns].tolist(), strict=True)
        write_text(path, _lines((song, *pair) for song, row in songs for pair in zip(tags, row, strict=True)))
    return outcomes


def _rows(path: StrPath, columns: int) -> list[list[str]]:
    rows = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            rows.append(line.rstrip("\t").split("\t"))
            if len(rows[-1]) != columns or not all(cell.strip() for cell in rows[-1]):
                raise HmmkitError(
                    f"{path}:{number}: each line needs {'a path, a tab and a tag' if columns == 2 else 'just a path'}"
                )
    if not rows:
        raise HmmkitError(f"{path}: there are no songs")
    return rows


def _resolved(listing: StrPath, given: str) -> Path:
    return Path(os.path.normpath(Path(listing).parent.resolve() / given.strip()))


def _lines(rows: Iterable[Iterable[object]]) -> str:
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)
