"""A trained classifier: p(y | x) = exp(w·f(x, y)) / Z(x), over a frozen spec."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from maxent_nlp.corpus.python_inputs import class_array
from maxent_nlp.features.extractor import batch_bounds
from maxent_nlp.features.scaling import scale_rows, scaling_groups
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model import parts
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import log_softmax, scores, softmax
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.arrays import Array, Bools, Floats, Ints
from maxent_nlp.runtime.parallel import cores, thread_map
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.text.tokens import Example, Tokens

_NO_ROWS = np.zeros(0, int)


@dataclass(frozen=True, eq=False)
class ClassificationModel:
    spec: FeatureSpec
    layout: WeightLayout
    weights: Floats  # calibration is already in them
    classes: list[Any]  # the labels as the caller gave them; spec.recipe.labels has them as text
    base_rates: Floats
    masses: Floats | None = None  # float32, by column, when values are scaled by length
    # Whether training often met examples on which nothing fires, so that the bias has learned what that means.
    knows_silence: bool = False
    training: dict[str, Any] = field(default_factory=dict)  # how it was fitted, as JSON
    support: Floats | None = None  # by column: about how many training rows held it. `compress` and `update` read it
    multi_label: bool = False  # each score is then the logit of its own label
    compressed: bool = False  # its weights and masses take few distinct values, and are saved as codes

    @cached_property
    def _groups(self) -> Ints:
        return scaling_groups(self.spec)

    @cached_property
    def class_array(self) -> Array:
        return class_array(self.classes)

    def matrix(self, tokens: Tokens) -> Matrix:
        """The values that the weights multiply."""
        matrix = self.spec.transform(tokens)
        return matrix if self.masses is None else scale_rows(matrix, self._groups, self.masses)

    def scores(self, examples: Sequence[Example]) -> tuple[Floats, Bools]:
        """Each label's score, and which examples have no known feature."""
        if len(examples) < 2:
            return self._score_batch(examples)
        batches = [examples[bounds] for bounds in batch_bounds(examples, workers=cores())]
        kernels.expect_examples(len(examples))
        result, unknown = zip(*thread_map(self._score_batch, batches), strict=True)
        return np.concatenate(result), np.concatenate(unknown)

    def _score_batch(self, examples: Sequence[Example]) -> tuple[Floats, Bools]:
        tokens = self.spec.tokenize(examples)
        matrix = self.matrix(tokens)
        result = scores(matrix, self.layout, self.weights)
        unknown, by_base_rates = self.uninformed(tokens, matrix)
        if len(by_base_rates):
            result[by_base_rates] = np.log(self.base_rates) - (np.log1p(-self.base_rates) if self.multi_label else 0)
        return result, unknown

    def probabilities(self, scores: Floats) -> Floats:
        return np.exp(self.log_probabilities(scores)) if self.multi_label else softmax(scores)

    def log_probabilities(self, scores: Floats) -> Floats:
        return -np.logaddexp(0, -scores) if self.multi_label else log_softmax(scores)

    def uninformed(self, tokens: Tokens, matrix: Matrix) -> tuple[Bools, Ints]:
        """Which rows have no known feature, and the numbers of those that get the base rates for their scores."""
        unknown, has_bias = np.empty(len(tokens), np.bool_), self.spec.recipe.file.settings.bias
        if not _mark_silent(matrix.starts, tokens.words.starts, has_bias, unknown, work=3 * len(unknown)):
            return unknown, _NO_ROWS
        lengths = tokens.words.lengths()
        if empty := [n for n in np.flatnonzero(lengths == 0).tolist() if not self._has_fields(tokens.examples[n])]:
            unknown[empty] = True
        return unknown, np.array(empty, int) if self.knows_silence else unknown.nonzero()[0]

    def _has_fields(self, example: Example) -> bool:
        return isinstance(example, dict) and bool(self.spec.recipe.file.fields())

    def to_data(self) -> dict[str, Any]:
        return {
            "kind": "classifier",
            "spec": parts.spec_to_data(self.spec),
            "layout": parts.layout_to_data(self.layout),
            "weights": parts.to_codes(self.weights) if self.compressed else self.weights,
            "classes": self.classes,
            "base_rates": self.base_rates,
            "masses": parts.to_codes(self.masses) if self.compressed and self.masses is not None else self.masses,
            "knows_silence": self.knows_silence,
            "training": self.training,
            "support": None if self.support is None else parts.counts_to_bytes(self.support),
            "multi_label": self.multi_label,
            "compressed": self.compressed,
        }

    @staticmethod
    def from_data(data: dict[str, Any]) -> "ClassificationModel":
        spec, classes = parts.spec_from_data(data["spec"]), list(data["classes"])
        parts.require(classes and tuple(map(str, classes)) == spec.recipe.labels and not spec.recipe.tagging, "labels")
        parts.require({*map(type, classes)} <= {str, int, float, bool} and len(set(classes)) == len(classes), "labels")
        layout = parts.layout_from_data(data["layout"], spec.n_columns, len(classes))
        base_rates, multi_label = (
            parts.checked(data["base_rates"], (np.float64,), len(classes)),
            data.get("multi_label"),
        )
        parts.require(base_rates.min() > 0 and (base_rates.max() < 1 or not multi_label), "base rates")
        masses, support = parts.from_codes(data["masses"]), data.get("support")
        return ClassificationModel(
            spec,
            layout,
            parts.checked(parts.from_codes(data["weights"]), (np.float32, np.float64), layout.n_weights),
            classes,
            base_rates,
            None if masses is None else parts.checked(masses, (np.float32,), spec.n_columns),
            bool(data["knows_silence"]),
            dict(data["training"]),
            None if support is None else parts.counts_from_bytes(support, spec.n_columns),
            bool(multi_label),
            bool(data.get("compressed")),
        )


@kernels.kernel
def _mark_silent(row_starts: Ints, text_starts: Ints, has_bias: bool, is_silent: Bools) -> bool:
    """Mark the rows with no entry but the bias. Returns whether there is one, or a text with no token."""
    found = False
    for row in range(len(is_silent)):
        is_silent[row] = row_starts[row + 1] - row_starts[row] <= has_bias
        found |= is_silent[row] or text_starts[row + 1] == text_starts[row]
    return found
