"""Nearest neighbours against a full sort, and diffusion vectors on graphs whose parts are known."""

import numpy as np
import pytest
from scipy.sparse import csr_matrix

from maxent_nlp.features.diffusion import diffusion_vectors
from maxent_nlp.features.neighbours import MAX_POSTINGS, nearest_neighbours


@pytest.mark.parametrize("as_input", [np.asarray, csr_matrix])
@pytest.mark.parametrize(("n_rows", "n_nodes", "n_neighbours"), [(300, 280, 7), (9, 4, 6), (2, 1, 1)])
def test_neighbours_are_those_of_a_full_sort(as_input, n_rows, n_nodes, n_neighbours):
    rng = np.random.default_rng(0)
    vectors = (rng.random((n_rows, 40)) * (rng.random((n_rows, 40)) < 0.1)).astype(np.float32)
    products = vectors @ vectors[:n_nodes].T
    np.fill_diagonal(products, 0)
    ranks = (-products).argsort(axis=1).argsort(axis=1)
    found = nearest_neighbours(as_input(vectors), n_nodes, n_neighbours).toarray()
    np.testing.assert_allclose(found, products * (ranks < n_neighbours), atol=1e-6)


def test_a_long_search_goes_without_the_commonest_terms():
    n_rows = MAX_POSTINGS + 2
    vectors = np.zeros((n_rows, 3), np.float32)
    vectors[:, 0] = 1  # common enough to end a search
    vectors[:, 1] = 1  # commoner still, as the next line makes it
    vectors[-1, 0] = 0
    vectors[:2, 2] = 0.5
    assert nearest_neighbours(csr_matrix(vectors), n_rows, 1)[0, 1] == 1 + 0.25


def test_texts_that_share_no_word_are_alike_if_others_link_them():
    rng = np.random.default_rng(0)
    topics = np.arange(400) % 2
    vectors = np.zeros((400, 100), np.float32)
    for row, topic in enumerate(topics):
        vectors[row, 50 * topic + rng.choice(50, 4, replace=False)] = 0.5
    diffused = diffusion_vectors(csr_matrix(vectors), 380)
    similarities = diffused @ diffused.T
    is_same_topic = topics[:, None] == topics
    assert similarities[is_same_topic & (vectors @ vectors.T == 0)].min() > 0.5
    assert similarities[~is_same_topic].max() < 0
