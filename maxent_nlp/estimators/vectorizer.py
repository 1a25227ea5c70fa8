"""The template features as a scikit-learn transformer, for any other estimator to use."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from maxent_nlp.configuring.default_templates import default_templates
from maxent_nlp.configuring.extractors import build_unlabelled_extractor
from maxent_nlp.configuring.row_templates import find_text_rows
from maxent_nlp.configuring.sources import TemplateSource, as_template_file
from maxent_nlp.data.batches import batch_bounds, job_on
from maxent_nlp.data.python_inputs import Texts, as_examples
from maxent_nlp.data.text_keys import as_text_rows
from maxent_nlp.encoders.selection import refuse_embeddings
from maxent_nlp.errors import CorpusError
from maxent_nlp.estimators.base import Estimator
from maxent_nlp.estimators.sklearn_protocol import takes_x_and_y
from maxent_nlp.features.fitting import fit_transform
from maxent_nlp.features.names import column_name
from maxent_nlp.model.files import FeaturesOnly
from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.runtime.sparse import Matrix

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix
    from sklearn.utils import Tags


class TemplateVectorizer(Estimator[FeaturesOnly]):
    """A transformer that turns examples into a scipy CSR matrix.

    There is a column for each rule, and for each combination of values that a family yields. Values are as the
    templates define them, with no bias and no length scaling. A rule that names y gives the column of its condition
    on the text; labels play no part.
    """

    def __init__(self, templates: TemplateSource | None = None) -> None:
        self.templates = templates

    @takes_x_and_y
    def fit(self, texts: Texts, y: object = None) -> "TemplateVectorizer":
        """Find the features of these examples, which become the columns. `y` is ignored."""
        self._fit(texts)
        return self

    @takes_x_and_y
    def fit_transform(self, texts: Texts, y: object = None) -> "csr_matrix":
        """Fit on these examples, and return their matrix. `y` is ignored."""
        return Matrix.stack(self._fit(texts)).to_scipy()

    @takes_x_and_y
    def transform(self, texts: Texts) -> "csr_matrix":
        """Return a matrix of shape (n_examples, n_features). Features that `fit` did not see are left out."""
        spec = self.model_.spec
        examples = as_text_rows(as_examples(texts, not spec.config.file.fields()), spec.config.text_columns)
        with job_on(examples):
            matrices = thread_map(
                lambda bounds: spec.transform(spec.tokenize(examples[bounds])), batch_bounds(examples)
            )
            return Matrix.stack(list(matrices)).to_scipy()

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return the name of each column. `input_features` is ignored."""
        spec = self.model_.spec
        return np.array([column_name(spec, column) for column in range(spec.n_columns)], object)

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags

    def _fit(self, texts: Texts) -> list[Matrix]:
        """Fit on these examples, and return the matrix of each batch of them."""
        given = None if self.templates is None else as_template_file(self.templates)
        examples = find_text_rows(as_examples(texts, given is not None), given)
        if not examples:
            raise CorpusError("There are no examples to find features in.")
        file = given or default_templates(examples)
        refuse_embeddings(file, "TemplateVectorizer")
        settings = replace(file.settings, bias=False, polarity=False)
        file = replace(file, labels={}, settings=settings)
        extractor = build_unlabelled_extractor(file, examples)
        with job_on(examples):
            spec, matrices = fit_transform(extractor, [examples[bounds] for bounds in batch_bounds(examples)])
        self._model = FeaturesOnly(spec)
        return matrices
