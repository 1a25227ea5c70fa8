"""TF-IDF vectors, which say how alike two texts are without any label."""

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

# Each family of terms, with its weight. Word pairs and runs of letters are many, and repeat what the words say.
_TERM_WEIGHTS = {
    "word[i]": 1.0,
    "word[i], word[i+1]": 0.7,
    "ngrams(char, 1, 2) if matches(char[i], '[^ -~]')": 1.0,  # beyond ASCII, as in Chinese
    "ngrams(char, 4, 4) if matches(char[i], '[ -~]')": 0.6,
}
_EPSILON = 1e-9  # keeps a row of zeros from being divided by 0


@functools.cache
def _templates() -> TemplateFile:
    from maxent_nlp.templates.loader import from_mapping

    features = [{"name": source, "feature": source, "min_count": 2} for source in _TERM_WEIGHTS]
    return from_mapping({"bias": False, "features": features})


def tf_idf(examples: Sequence[Example]) -> "csr_matrix":
    """Return the TF-IDF matrix of the examples. A row has length 1, or 0 if it shares nothing with another row."""
    batches = [examples[bounds] for bounds in batch_bounds(examples)]
    spec, matrices = fit_transform(Extractor(ExtractorConfig(_templates(), labels=())), batches)
    matrix = Matrix.stack(matrices).to_scipy().astype(np.float32)
    term_weights = np.repeat([_TERM_WEIGHTS[block.template.name] for block in spec.blocks], np.diff(spec.block_starts))
    document_frequencies = matrix.getnnz(axis=0).clip(1)
    matrix.data *= (term_weights * np.log(len(examples) / document_frequencies)).astype(np.float32)[matrix.indices]
    matrix.data /= np.repeat(np.sqrt(squared_lengths(matrix)) + _EPSILON, np.diff(matrix.indptr))
    return matrix


def squared_lengths(matrix: "csr_matrix") -> Floats:
    """Return the sum of squares of each row."""
    return np.asarray(matrix.power(2).sum(axis=1)).ravel()
