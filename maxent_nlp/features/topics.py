"""Dense vectors from the texts themselves, by latent semantic analysis: words that occur together become alike."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from maxent_nlp.data.batches import batch_bounds
from maxent_nlp.features.extractor import Extractor, ExtractorConfig
from maxent_nlp.features.spec import fit_transform
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import Example

_POWER_STEPS = 4


@functools.cache
def _templates() -> TemplateFile:
    from maxent_nlp.templates.loader import from_mapping

    families = {"word[i]": 2, "word[i], word[i+1]": 3, "ngrams(char, 1, 2) if matches(char[i], '[^ -~]')": 2}
    return from_mapping({"bias": False, "features": [{"feature": one, "min_count": n} for one, n in families.items()]})


def tf_idf(examples: Sequence[Example]) -> Any:
    """A scipy matrix whose rows have length 1, or 0 if they share nothing with another."""
    from scipy.sparse import diags

    batches = [examples[bounds] for bounds in batch_bounds(examples)]
    matrix = Matrix.stack(fit_transform(Extractor(ExtractorConfig(_templates(), ())), batches)[1]).to_scipy()
    matrix = matrix @ diags(np.log(len(examples) / matrix.getnnz(axis=0).clip(1)))
    lengths = np.sqrt(np.asarray(matrix.multiply(matrix).sum(axis=1)).ravel())
    return (diags(1 / (lengths + 1e-9)) @ matrix).astype(np.float32).tocsr()


def topic_vectors(examples: Sequence[Example], width: int) -> Floats:
    """Of length 1. A randomised SVD of `tf_idf`, less its first component, which only says how ordinary a text is."""
    matrix = tf_idf(examples)
    basis = np.random.default_rng(0).standard_normal((len(examples), min(width + 10, len(examples))), np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(matrix @ (matrix.T @ basis))[0]
    projected = matrix.T @ basis
    squares, turn = np.linalg.eigh(projected.T @ projected)
    vectors = (basis @ (turn * np.sqrt(squares.clip(0))))[:, -width:-1]
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
