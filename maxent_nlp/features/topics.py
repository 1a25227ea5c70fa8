"""Dense vectors from the texts themselves, by latent semantic analysis: words that occur together become alike."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from maxent_nlp.data.batches import batch_bounds
from maxent_nlp.features.extractor import Extractor, ExtractorConfig
from maxent_nlp.features.fitting import fit_transform
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import Example

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_POWER_ITERATIONS = 4
_OVERSAMPLING = 10  # extra random directions, which make the wanted components more accurate
_EPSILON = 1e-9  # keeps a row of zeros from being divided by 0


@functools.cache
def _templates() -> TemplateFile:
    from maxent_nlp.templates.loader import from_mapping

    features = [
        {"feature": "word[i]", "min_count": 2},
        {"feature": "word[i], word[i+1]", "min_count": 3},
        {"feature": "ngrams(char, 1, 2) if matches(char[i], '[^ -~]')", "min_count": 2},  # beyond ASCII, as in Chinese
    ]
    return from_mapping({"bias": False, "features": features})


def tf_idf(examples: Sequence[Example]) -> "csr_matrix":
    """Return the TF-IDF matrix of the examples. A row has length 1, or 0 if it shares nothing with another row."""
    from scipy.sparse import diags

    batches = [examples[bounds] for bounds in batch_bounds(examples)]
    extractor = Extractor(ExtractorConfig(_templates(), labels=()))
    matrix = Matrix.stack(fit_transform(extractor, batches)[1]).to_scipy()
    document_frequencies = matrix.getnnz(axis=0).clip(1)
    matrix = matrix @ diags(np.log(len(examples) / document_frequencies))
    lengths = np.sqrt(np.asarray(matrix.multiply(matrix).sum(axis=1)).ravel())
    return (diags(1 / (lengths + _EPSILON)) @ matrix).astype(np.float32).tocsr()


def topic_vectors(examples: Sequence[Example], width: int) -> Floats:
    """Return a vector of length 1 for each example, from a randomised SVD of the `tf_idf` matrix.

    The largest of the top `width` components is left out, because it only says how ordinary a text is.
    """
    matrix = tf_idf(examples)
    n_directions = min(width + _OVERSAMPLING, len(examples))
    basis = np.random.default_rng(0).standard_normal((len(examples), n_directions), np.float32)
    for _ in range(_POWER_ITERATIONS):
        basis = np.linalg.qr(matrix @ (matrix.T @ basis))[0]
    projected = matrix.T @ basis
    eigenvalues, eigenvectors = np.linalg.eigh(projected.T @ projected)  # in ascending order
    singular_values = np.sqrt(eigenvalues.clip(0))
    vectors = (basis @ (eigenvectors * singular_values))[:, -width:-1]
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + _EPSILON)
