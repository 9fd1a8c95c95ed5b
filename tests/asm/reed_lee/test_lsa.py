import numpy as np
from scipy.sparse import csr_array

from asm.reed_lee.lsa import Lsa, count_matrix, count_terms, term_entropy


def test_the_papers_example_of_counts():
    terms = count_terms(np.array([3, 44, 3]), 128)
    assert dict(zip(*terms, strict=True)) == {3: 2, 44: 1, 128 + 3 * 128 + 44: 1, 128 + 44 * 128 + 3: 1}
    assert count_matrix([np.array([3, 44, 3])], 128).shape == (1, 16512)


def test_entropy_by_hand():
    counts = csr_array(np.array([[8, 0, 0, 0], [2, 2, 2, 2], [4, 4, 0, 0], [6, 2, 0, 0], [0, 0, 0, 0]]).T)
    np.testing.assert_allclose(term_entropy(counts), [0, 1, 0.5, 0.4056, 1], atol=1e-4)


def test_vectors_agree_with_a_dense_svd(rng):
    songs = [rng.integers(0, 5, rng.integers(20, 60)) for _ in range(12)]
    counts = count_matrix(songs, units=6)
    weighted = counts.toarray() * (1 - term_entropy(counts)) / np.array([[len(song)] for song in songs])
    for dimensions in 4, 250:
        lsa = Lsa.fit(counts, 6, dimensions, seed=0)
        expected = weighted @ np.linalg.svd(weighted, full_matrices=False)[2][:dimensions].T
        expected /= np.linalg.norm(expected, axis=1, keepdims=True)
        vectors = lsa.project_all(counts)
        np.testing.assert_allclose(vectors @ vectors.T, expected @ expected.T, atol=1e-4)
    assert lsa.basis.shape == (42, 12)
    assert not lsa.project(count_terms(np.array([5, 5]), 6)).any()  # terms unseen in training have no weight
