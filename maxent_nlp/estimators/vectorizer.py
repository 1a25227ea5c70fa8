"""The template features as a scikit-learn transformer, for any other estimator to use."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from maxent_nlp.compiling.defaults import default_templates
from maxent_nlp.compiling.pos_source import annotator_for
from maxent_nlp.corpus.python_inputs import as_examples, column_names
from maxent_nlp.errors import CorpusError
from maxent_nlp.estimators.base import Estimator
from maxent_nlp.estimators.sklearn_protocol import takes_x_and_y
from maxent_nlp.estimators.templates import Templates, TemplateSource
from maxent_nlp.features.extractor import Extractor, Recipe, batch_bounds
from maxent_nlp.features.names import column_name
from maxent_nlp.features.spec import FeatureSpec, fit_transform
from maxent_nlp.model import parts
from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.templates.binding import bind, named_labels

_SOME_OTHER_LABEL = "\ufdd0"


@dataclass(frozen=True)
class Features:
    spec: FeatureSpec
    training: dict[str, Any] = field(default_factory=dict)

    def to_data(self) -> dict[str, Any]:
        return {"kind": "vectorizer", "spec": parts.spec_to_data(self.spec)}

    @staticmethod
    def from_data(data: dict[str, Any]) -> "Features":
        return Features(parts.spec_from_data(data["spec"]))


class TemplateVectorizer(Estimator[Features]):
    """Examples in, a scipy CSR matrix out: a column for each rule, and for each combination that a family yields.

    Values are as the templates define them, with no bias and no length scaling. A rule that names y gives the column
    of its condition on the text; labels play no part.
    """

    model_from_data = staticmethod(Features.from_data)

    def __init__(self, templates: TemplateSource | None = None) -> None:
        self.templates = templates

    @staticmethod
    def of(model: Features) -> "TemplateVectorizer":
        return TemplateVectorizer(Templates(model.spec.recipe.file, tested=True)).adopt(model)

    @takes_x_and_y
    def fit(self, texts: Any, y: Any = None) -> "TemplateVectorizer":
        self._fit(texts)
        return self

    @takes_x_and_y
    def fit_transform(self, texts: Any, y: Any = None) -> Any:
        return Matrix.stack(self._fit(texts)).to_scipy()

    @takes_x_and_y
    def transform(self, texts: Any) -> Any:
        spec, examples = self.model_.spec, as_examples(texts)
        matrices = thread_map(lambda bounds: spec.transform(spec.tokenize(examples[bounds])), batch_bounds(examples))
        return Matrix.stack(list(matrices)).to_scipy()

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        spec = self.model_.spec
        return np.array([column_name(spec, column) for column in range(spec.n_columns)], object)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags

    def _fit(self, texts: Any) -> list[Matrix]:
        if not (examples := as_examples(texts)):
            raise CorpusError("There are no examples to find features in.")
        file = Templates.of(default_templates(examples) if self.templates is None else self.templates).file
        file = replace(file, labels={}, settings=replace(file.settings, bias=False, polarity=False))
        labels, (fields, token_columns) = (*named_labels(file), _SOME_OTHER_LABEL), column_names(examples)
        file = bind(file, labels, task="classify", fields=fields, token_columns=token_columns)
        extractor = Extractor(Recipe(file, labels, False, tuple(token_columns), annotator_for(file)))
        spec, matrices = fit_transform(extractor, [examples[bounds] for bounds in batch_bounds(examples)])
        self._model = Features(spec)
        return matrices
