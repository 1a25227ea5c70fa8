"""Dense vectors from the graph that joins each text to its nearest neighbours.

Random vectors are put on the nodes and averaged along the edges, again and again. Two texts then have a large dot
product if short random walks from them end in the same places, even if the texts share no word. This approximates a
diffusion kernel. No label takes part, so it assumes nothing about the labels' shares among the texts.
"""

from typing import TYPE_CHECKING

import numpy as np

from maxent_nlp.features.neighbours import nearest_neighbours
from maxent_nlp.runtime.arrays import Floats

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_NEIGHBOURS = 30
_MIN_NODES_PER_NEIGHBOUR = 10  # or the edges of a small graph would join everything
_WIDTH = 256
_STEPS = 8
_KEPT_AT_NODE = 0.3  # of its own vector in a step, against 1 for its neighbours; it damps oscillation
_EPSILON = 1e-9  # keeps a row of zeros from being divided by 0


def diffusion_vectors(vectors: "csr_matrix | Floats", n_nodes: int) -> Floats:
    """Return a diffusion vector of length 1 for each of these vectors, of which the first `n_nodes` make the graph.

    Every row gets the weighted mean of its nearest nodes, so the later rows are on the same footing as the nodes.
    """
    from scipy.sparse import diags

    n_neighbours = int(np.clip(n_nodes // _MIN_NODES_PER_NEIGHBOUR, 1, _NEIGHBOURS))
    edges = nearest_neighbours(vectors, n_nodes, n_neighbours)
    graph = edges[:n_nodes] + edges[:n_nodes].T
    root_degrees = np.sqrt(np.asarray(graph.sum(axis=1)).ravel() + _EPSILON)
    step = (diags(1 / root_degrees) @ graph @ diags(1 / root_degrees)).tocsr()
    stationary = unit_rows(root_degrees[None])[0]  # where every long walk ends, which tells no texts apart
    state = np.random.default_rng(0).standard_normal((n_nodes, _WIDTH), np.float32)
    for _ in range(_STEPS):
        state = step @ state + _KEPT_AT_NODE * state
        state -= np.outer(stationary, stationary @ state)
    return unit_rows(edges @ unit_rows(state))


def unit_rows(vectors: Floats) -> Floats:
    """Scale each row to length 1."""
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + _EPSILON)
