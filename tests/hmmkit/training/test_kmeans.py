import numpy as np
import pytest
from sklearn.cluster import KMeans

from hmmkit.training.kmeans import kmeans


@pytest.mark.parametrize(("size", "width", "count"), [(7, 1, 2), (333, 2, 6), (1000, 39, 17)])
@pytest.mark.parametrize("scale", [1e-30, 1e60])
def test_the_clusters_are_as_close_as_scikit_learns(rng, size, width, count, scale):
    points = rng.normal(size=(size, width)) + 2 * rng.normal(size=(count, width))[rng.integers(count, size=size)]
    labels = kmeans((points + 1e6) * scale, count, rng, steps=50, tries=5)
    cost = sum(points[labels == label].var(0).sum() * (labels == label).sum() for label in range(count))
    assert cost < 1.02 * KMeans(count, n_init=5, random_state=0).fit(points).inertia_


def test_equal_points_share_a_cluster(rng):
    labels = kmeans(np.repeat([[0.0], [1.0]], 20, axis=0), 5, rng, steps=3)
    assert len(set(labels[:20])) == len(set(labels[20:])) == 1 and labels[0] != labels[-1]
