"""From strings of units to vectors, by latent semantic analysis (Reed and Lee, 2009, section 3.2)."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from hmmkit.arrays import Floats, Ints, offsets_of
from hmmkit.blas import one_blas_thread
from hmmkit.files import StrPath


class Terms(NamedTuple):
    """One song's terms and their counts. With J units, term a is a unigram and J + a * J + b the bigram a, b."""

    indices: Ints
    counts: Ints


def count_terms(tokens: Ints, units: int, bigrams: bool = True) -> Terms:
    """The terms of one string of tokens, each of which is below `units`.

    >>> [part.tolist() for part in count_terms(np.array([1, 0, 1]), units=2)]
    [[0, 1, 3, 4], [1, 2, 1, 1]]
    """
    pairs = units + tokens[:-1] * units + tokens[1:] if bigrams else tokens[:0]
    return Terms(*np.unique(np.concatenate([tokens, pairs]), return_counts=True))


def count_matrix(songs: Iterable[Ints], units: int, bigrams: bool = True) -> Any:
    """A sparse array of counts, with a row for each song's tokens."""
    from scipy.sparse import csr_array

    indices, counts = zip(*(count_terms(tokens, units, bigrams) for tokens in songs), strict=True)
    parts = np.concatenate(counts), np.concatenate(indices), offsets_of(list(map(len, counts)))
    return csr_array(parts, shape=(len(counts), units + bigrams * units**2))


def read_counts(path: StrPath) -> Any:
    """A count_matrix from its Matrix Market file."""
    from scipy.io import mmread

    return mmread(path, spmatrix=False).tocsr()


def term_entropy(counts: Any) -> Floats:
    """How evenly each term spreads over the songs: 0 if one song has it all, and 1 if all have as much.

    This is the paper's equation 1, which as printed has log t_i for log(c_ij / t_i). An unseen term gets 1.
    """
    songs, terms = counts.shape
    totals = np.bincount(counts.indices, counts.data, terms)
    shares = counts.data / totals[counts.indices]
    entropy = -np.bincount(counts.indices, shares * np.log(shares), terms) / np.log(max(songs, 2))
    return np.where(totals > 0, entropy, 1.0)


@dataclass(frozen=True, eq=False)
class Lsa:
    """`basis` (terms, dimensions) is the left singular vectors, each term's row times its weight."""

    basis: Floats

    @classmethod
    def fit(cls, counts: Any, units: int, dimensions: int, seed: int) -> Self:
        """From a count_matrix. There are fewer dimensions if its rank is lower."""
        from sklearn.utils.extmath import randomized_svd

        weights = 1 - term_entropy(counts)
        tokens = np.maximum(counts[:, :units].sum(axis=1), 1)
        weighted = counts.multiply(weights).multiply(1 / tokens[:, None]).tocsr().astype(np.float32)
        with one_blas_thread():
            _, values, vectors = randomized_svd(weighted, min(dimensions, *counts.shape), random_state=seed)
        rank = int(np.count_nonzero(values > 1e-5 * values[0])) or 1
        return cls(np.ascontiguousarray(vectors[:rank].T * weights[:, None], np.float32))

    def project(self, terms: Terms) -> Floats:
        """A song's vector. It has length 1, so dividing the counts by the number of tokens would change nothing."""
        vector = np.einsum("t,td->d", terms.counts.astype(np.float64), self.basis[terms.indices])
        return vector / (np.linalg.norm(vector) or 1.0)

    def project_all(self, counts: Any) -> Floats:
        """A vector for each row of a count_matrix."""
        rows = zip(*(np.split(part, counts.indptr[1:-1]) for part in (counts.indices, counts.data)), strict=True)
        return np.array([self.project(Terms(*row)) for row in rows])


def vectors_fitted_to(counts: Any, units: int, dimensions: int, seed: int, songs: Ints) -> Floats:
    """Every song's vector, by an analysis of only some of them."""
    return Lsa.fit(counts[songs], units, dimensions, seed).project_all(counts)
