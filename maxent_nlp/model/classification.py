"""A trained classifier: p(y | x) = exp(w·f(x, y)) / Z(x), over a frozen spec."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.batches import batch_bounds
from maxent_nlp.data.dataset import Kind
from maxent_nlp.data.python_inputs import class_array
from maxent_nlp.encoders.head import EncoderHead
from maxent_nlp.features.length_scaling import Scaling, scaling_groups
from maxent_nlp.features.serialize import spec_to_data
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.counts import PackedCounts
from maxent_nlp.model.fast_path import OneAtATime, once_fused
from maxent_nlp.model.layouts import layout_from_data, layout_to_data
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.model.tagging import spec_with_annotator
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import log_softmax, scores, softmax
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.arrays import Array, Bools, Floats, Ints
from maxent_nlp.runtime.parallel import cores, thread_map
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.runtime.stored import (
    checked,
    counts_from_bytes,
    counts_to_bytes,
    from_codes,
    require,
    to_codes,
)
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.tokens import Tokens

_NO_ROWS = np.zeros(0, int)


@dataclass(frozen=True, eq=False)
class ClassificationModel:
    spec: FeatureSpec
    layout: WeightLayout
    weights: Floats  # calibration is already in them
    classes: list[Label]  # as the caller gave them; spec.config.labels has them as text
    base_rates: Floats
    scaling: Scaling | None = None
    # Whether training often met examples on which nothing fires, so that the bias has learned what that means.
    bias_covers_featureless: bool = False
    training: TrainingReport = field(default_factory=lambda: TrainingReport())
    support: Floats | None = None  # by column: about how many training rows held it. `compress` and `update` read it
    multi_label: bool = False  # each score is then the logit of its own label
    compressed: bool = False  # its weights and length weights take few distinct values, and are saved as codes
    counts: PackedCounts | None = None
    encoder_head: EncoderHead | None = None

    @property
    def kind(self) -> Kind:
        return "multi-label" if self.multi_label else "multiclass"

    @property
    def has_tokens(self) -> bool:
        return not self.spec.config.file.fields()

    @cached_property
    def is_sentiment_rules(self) -> bool:
        """Whether this is the built-in sentiment model, or another of such rules that has seen no example."""
        is_polar = self.spec.config.file.settings.polarity and {"positive", "negative"} <= set(self.classes)
        return is_polar and not any(self.training.get("label_counts", {"": self.training["examples"]}).values())

    @cached_property
    def calls_unknown_neutral(self) -> bool:
        """Whether a text with no known feature has a label all the same: with no opinion in it, it is neutral."""
        return self.is_sentiment_rules and self.classes[self.base_rates.argmax()] == "neutral"

    @cached_property
    def class_array(self) -> Array:
        return class_array(self.classes)

    def matrix(self, tokens: Tokens) -> Matrix:
        """The values that the weights multiply."""
        matrix = self.spec.transform(tokens)
        return matrix if self.scaling is None else self.scaling(matrix)

    def scores(self, examples: Sequence[Example]) -> tuple[Floats, Bools]:
        """Each label's score, and which examples have no known feature."""
        result, unknown = self.template_scores(examples)
        if self.encoder_head is not None and len(asked := self.rows_to_encode(examples, result)):
            by_block = self.encoder_head.block_scores(self.spec, [examples[n] for n in asked.tolist()])
            result[asked], unknown[asked] = self.encoder_head.template_share * result[asked] + sum(by_block), False
        return result, unknown

    def rows_to_encode(self, examples: Sequence[Example], template_scores: Floats) -> Ints:
        """The examples for which the encoder is run."""
        if self.encoder_head is None:
            return _NO_ROWS
        unsure = np.flatnonzero(self.encoder_head.needs_encoder(template_scores, self.multi_label)).tolist()
        return np.array([n for n in unsure if "".join(content_of(examples[n])).strip()], int)

    def template_scores(self, examples: Sequence[Example]) -> tuple[Floats, Bools]:
        """The same without an encoder."""
        if len(examples) < 2:
            if examples and type(examples[0]) is str and (quick := self.fast_path):
                scratch = quick.scratch()
                is_scored, row = quick.score_text(examples[0], scratch) >= 0, scratch.scores.copy()
                quick.spare.append(scratch)
                if is_scored:
                    return row, np.zeros(1, np.bool_)
            return self._score_batch(examples)
        batches = [examples[bounds] for bounds in batch_bounds(examples, workers=cores())]
        kernels.expect_examples(len(examples))
        result, unknown = zip(*thread_map(self._score_batch, batches), strict=True)
        return np.concatenate(result), np.concatenate(unknown)

    @once_fused
    def fast_path(self) -> OneAtATime | None:
        return OneAtATime.of(self.spec, self.layout, self.weights, self.scaling)

    def _score_batch(self, examples: Sequence[Example]) -> tuple[Floats, Bools]:
        tokens = self.spec.tokenize(examples)
        matrix = self.matrix(tokens)
        result = scores(matrix, self.layout, self.weights)
        unknown, by_base_rates = self.uninformed(tokens, matrix)
        if len(by_base_rates):
            result[by_base_rates] = np.log(self.base_rates) - (np.log1p(-self.base_rates) if self.multi_label else 0)
        return result, unknown

    def predict(self, examples: Sequence[Example]) -> Array:
        """Each example's most probable label, by number; with several labels, whether each is more likely than not."""
        return self.best(self.scores(examples)[0])

    def best(self, scores: Floats) -> Array:
        """Return what `predict` does, from the scores."""
        return scores >= 0 if self.multi_label else scores.argmax(axis=1)

    def row_probabilities(self, examples: Sequence[Example]) -> Floats:
        return self.probabilities(self.scores(examples)[0])

    def probabilities(self, scores: Floats) -> Floats:
        return np.exp(self.log_probabilities(scores)) if self.multi_label else softmax(scores)

    def log_probabilities(self, scores: Floats) -> Floats:
        return -np.logaddexp(0, -scores) if self.multi_label else log_softmax(scores)

    def uninformed(self, tokens: Tokens, matrix: Matrix) -> tuple[Bools, Ints]:
        """Which rows have no known feature, and the numbers of those that get the base rates for their scores."""
        unknown, has_bias = np.empty(len(tokens), np.bool_), self.spec.config.file.settings.bias
        if not _mark_featureless(matrix.starts, tokens.words.starts, has_bias, unknown, work=3 * len(unknown)):
            return unknown, _NO_ROWS
        lengths = tokens.words.lengths()
        if empty := [n for n in np.flatnonzero(lengths == 0).tolist() if not self._has_fields(tokens.examples[n])]:
            unknown[empty] = True
        return unknown, np.array(empty, int) if self.bias_covers_featureless else unknown.nonzero()[0]

    def _has_fields(self, example: Example) -> bool:
        return isinstance(example, dict) and bool(self.spec.config.file.fields())

    def to_data(self) -> dict[str, Any]:
        lengths: Any = self.scaling and self.scaling.length_weights
        return {
            "kind": "classifier",
            "spec": spec_to_data(self.spec),
            "layout": layout_to_data(self.layout),
            "weights": to_codes(self.weights) if self.compressed else self.weights,
            "classes": self.classes,
            "base_rates": self.base_rates,
            "masses": to_codes(lengths) if self.compressed and self.scaling else lengths,
            "least_lengths": self.scaling and self.scaling.least,
            "knows_silence": self.bias_covers_featureless,
            "training": self.training,
            "support": None if self.support is None else counts_to_bytes(self.support),
            "multi_label": self.multi_label,
            "compressed": self.compressed,
            "counts": self.counts,
            "vectors": self.encoder_head and self.encoder_head.to_data(),
        }

    @staticmethod
    def from_data(data: dict[str, Any]) -> "ClassificationModel":
        spec, classes = spec_with_annotator(data["spec"]), list(data["classes"])
        require(classes and tuple(map(str, classes)) == spec.config.labels and not spec.config.tagging, "labels")
        require({*map(type, classes)} <= {str, int, float, bool} and len(set(classes)) == len(classes), "labels")
        layout = layout_from_data(data["layout"], spec.n_columns, len(classes))
        base_rates, multi_label = (
            checked(data["base_rates"], (np.float64,), len(classes)),
            data.get("multi_label"),
        )
        require(base_rates.min() > 0 and (base_rates.max() < 1 or not multi_label), "base rates")
        scaling, support, counts = None, data.get("support"), data.get("counts")
        if data["masses"] is not None:
            length_weights = checked(from_codes(data["masses"]), (np.float32,), spec.n_columns)
            least = checked(data.get("least_lengths", np.zeros(2)), (np.float64,), 2)
            scaling = Scaling(scaling_groups(spec), length_weights, least)
        return ClassificationModel(
            spec,
            layout,
            checked(from_codes(data["weights"]), (np.float32, np.float64), layout.n_weights),
            classes,
            base_rates,
            scaling,
            bool(data["knows_silence"]),
            cast(TrainingReport, dict(data["training"])),
            None if support is None else counts_from_bytes(support, spec.n_columns),
            bool(multi_label),
            bool(data.get("compressed")),
            counts and PackedCounts.from_data(counts, spec.n_columns, len(classes)),
            EncoderHead.from_data(data.get("vectors"), spec),
        )


@kernels.kernel
def _mark_featureless(row_starts: Ints, text_starts: Ints, has_bias: bool, is_featureless: Bools) -> bool:
    """Mark the rows with no entry but the bias. Returns whether there is one, or a text with no token."""
    found = False
    for row in range(len(is_featureless)):
        is_featureless[row] = row_starts[row + 1] - row_starts[row] <= has_bias
        found |= is_featureless[row] or text_starts[row + 1] == text_starts[row]
    return found
