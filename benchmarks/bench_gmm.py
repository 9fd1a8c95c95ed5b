"""A song's 16-Gaussian mixture, against scikit-learn's."""

import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.mixture import GaussianMixture

from benchmarks.timing import Row, best_seconds, data_folder
from hmmkit.features import FeatureSettings, FrontEnd
from hmmkit.models import log_likelihoods
from hmmkit.training import fit_gmm


def run() -> Iterator[Row]:
    for hop in 0.006, 0.01:
        front_end = FrontEnd(FeatureSettings(hop=hop))
        songs = [front_end.file(path) for path in sorted((data_folder() / "music/emotify/audio").iterdir())[::10]]
        yield _compare(songs, iterations=20, tolerance=0)
    yield _compare(songs, iterations=100, tolerance=1e-3)


def _compare(songs: list[np.ndarray], iterations: int, tolerance: float) -> Row:
    def ours() -> list[float]:
        return [
            log_likelihoods(fit_gmm(song, 16, iterations=iterations, tolerance=tolerance), song).mean()
            for song in songs
        ]

    def theirs() -> list[float]:
        with warnings.catch_warnings(action="ignore"):
            peer = GaussianMixture(16, covariance_type="diag", max_iter=iterations, tol=tolerance, random_state=0)
            return [peer.fit(song).score(song) for song in songs]

    our_time, their_time = best_seconds(ours, theirs, repeats=1)
    gains = np.subtract(ours(), theirs())
    return Row(
        f"16 Gaussians on {len(songs[0]):,} x 39, {len(songs)} songs, {'to convergence' if tolerance else '20 steps'}",
        f"{1000 * our_time / len(songs):.1f} ms, {their_time / our_time:.1f} x scikit-learn; log-likelihood "
        f"{gains.mean():+.3f} a frame, and better on {(gains > 0).sum()} songs",
    )
