"""Finding each text's nearest neighbours by the dot product, for sparse vectors and for dense ones."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.parallel import thread_map

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

MAX_POSTINGS = 15_000  # that are read for one sparse row; the commonest terms cost the most and say the least
_ROWS_AT_ONCE = 128

_DotProducts = Callable[[int, int], Floats]  # from the first row and the one past the last, to (n_rows, n_nodes)


class _SparseRows(NamedTuple):
    """A sparse matrix by rows, as a kernel takes it."""

    starts: Ints
    columns: Ints
    values: Floats


def nearest_neighbours(vectors: "csr_matrix | Floats", n_nodes: int, n_neighbours: int) -> "csr_matrix":
    """Return (n_rows, n_nodes), with each row's largest positive dot products with the first `n_nodes` rows.

    No row is its own neighbour.
    """
    from scipy.sparse import csr_matrix

    is_dense = isinstance(vectors, np.ndarray)
    dot_products = _dense_products(vectors, n_nodes) if is_dense else _sparse_products(vectors, n_nodes)
    n_rows = vectors.shape[0]
    neighbours = np.zeros((n_rows, n_neighbours), np.int32)
    similarities = np.zeros((n_rows, n_neighbours), np.float32)

    def search(first: int) -> None:
        stop = min(first + _ROWS_AT_ONCE, n_rows)
        products = dot_products(first, stop)
        _keep_largest(products, first, neighbours[first:stop], similarities[first:stop])

    run = map if is_dense else thread_map  # matrix products use every core already
    list(run(search, range(0, n_rows, _ROWS_AT_ONCE)))
    row_starts = np.arange(n_rows + 1) * n_neighbours
    return csr_matrix((similarities.ravel(), neighbours.ravel(), row_starts), shape=(n_rows, n_nodes))


def _dense_products(vectors: Floats, n_nodes: int) -> _DotProducts:
    return lambda first, stop: vectors[first:stop] @ vectors[:n_nodes].T


def _sparse_products(vectors: "csr_matrix", n_nodes: int) -> _DotProducts:
    """Use an inverted index, and read a row's terms from the rarest on until `MAX_POSTINGS` is passed."""
    rarest_first = np.argsort(vectors[:n_nodes].getnnz(axis=0), kind="stable")
    by_row = vectors[:, rarest_first].sorted_indices()
    by_term = by_row[:n_nodes].T.tocsr()
    rows, postings = (_SparseRows(matrix.indptr, matrix.indices, matrix.data) for matrix in (by_row, by_term))

    def dot_products(first: int, stop: int) -> Floats:
        products = np.zeros((stop - first, n_nodes), np.float32)
        _add_products(rows, postings, first, products)
        return products

    return dot_products


@kernel
def _add_products(rows: _SparseRows, postings: _SparseRows, first: int, products: Floats) -> None:
    """Add up the dot products of the rows from `first` on."""
    for row in range(products.shape[0]):
        n_read = 0
        for entry in range(rows.starts[first + row], rows.starts[first + row + 1]):
            term, value = rows.columns[entry], np.float64(rows.values[entry])
            for posting in range(postings.starts[term], postings.starts[term + 1]):
                products[row, postings.columns[posting & INDEX] & INDEX] += value * postings.values[posting & INDEX]
            n_read += postings.starts[term + 1] - postings.starts[term]
            if n_read > MAX_POSTINGS:
                break


@kernel
def _keep_largest(products: Floats, first: int, neighbours: Ints, similarities: Floats) -> None:
    """Keep each row's largest products in falling order, by insertion. Row 0 is the node `first`, and so on."""
    last = similarities.shape[1] - 1
    for row in range(products.shape[0]):
        least = 0.0
        for node in range(products.shape[1]):
            product = products[row, node]
            if product <= least or node == first + row:
                continue
            place = last
            while place > 0 and similarities[row, place - 1] < product:
                similarities[row, place] = similarities[row, place - 1]
                neighbours[row, place] = neighbours[row, place - 1]
                place -= 1
            similarities[row, place], neighbours[row, place] = product, node
            least = similarities[row, last]
