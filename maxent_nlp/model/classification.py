"""A trained classifier: p(y | x) = exp(w·f(x, y)) / Z(x), over a frozen spec."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.batches import batch_bounds, job_on, score_blocks
from maxent_nlp.data.dataset import TaskKind
from maxent_nlp.data.labels import class_array
from maxent_nlp.data.text_keys import as_text_rows
from maxent_nlp.encoders.head import EncoderHead
from maxent_nlp.features.length_scaling import LengthScaling, scaling_groups
from maxent_nlp.features.serialize import spec_to_data
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.counts import PackedCounts
from maxent_nlp.model.fast_path import FastPath, cached_when_serving, read_scores
from maxent_nlp.model.layouts import layout_from_data, layout_to_data
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.model.tagging import spec_with_taggers
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import compute_scores, log_softmax, softmax
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.arrays import Array, Bools, Floats, Ints
from maxent_nlp.runtime.parallel import cores, thread_map
from maxent_nlp.runtime.saved_arrays import (
    checked_array,
    counts_from_bytes,
    counts_to_bytes,
    from_codes,
    require,
    to_codes,
)
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.text_rows import ONE_TEXT, TextRow
from maxent_nlp.text.tokens import Tokens

_MAX_SCORES_AT_ONCE = 8_000_000  # in predicting; that is still enough examples to share among the cores
_NO_ROWS = np.zeros(0, int)


@dataclass(frozen=True, eq=False)
class ClassificationModel:
    """A fitted classifier: its features, its weights, and what is kept of its training. It never changes."""

    spec: FeatureSpec
    layout: WeightLayout
    weights: Floats  # calibration is already in them
    classes: list[Label]  # as the caller gave them; spec.config.labels has them as text
    base_rates: Floats  # each label's share of the training examples
    scaling: LengthScaling | None = None
    # Whether training often saw examples on which nothing fires, so that the bias has learned what that means.
    bias_covers_featureless: bool = False
    training: TrainingReport = field(default_factory=lambda: TrainingReport())
    support: Floats | None = None  # by column: about how many training rows held it. `compress` and `update` read it
    multi_label: bool = False  # each score is then the logit of its own label
    compressed: bool = False  # its weights and length weights take few distinct values, and are saved as codes
    counts: PackedCounts | None = None
    encoder_head: EncoderHead | None = None

    @property
    def kind(self) -> TaskKind:
        return "multi-label" if self.multi_label else "multiclass"

    @property
    def has_tokens(self) -> bool:
        """Tell whether a list is read as an example's tokens. It is not if the templates read named columns."""
        return not self.spec.config.file.fields()

    @cached_property
    def is_sentiment_rules(self) -> bool:
        """Tell whether this is the built-in sentiment model, or another of such rules that has seen no example."""
        if not (self.spec.config.file.settings.polarity and {"positive", "negative"} <= set(self.classes)):
            return False
        label_counts = self.training.get("label_counts", {"": self.training["examples"]})
        return not any(label_counts.values())

    @cached_property
    def calls_unknown_neutral(self) -> bool:
        """Tell whether a text with no known feature still gets a label: with no opinion in it, it is neutral."""
        return self.is_sentiment_rules and self.classes[self.base_rates.argmax()] == "neutral"

    @cached_property
    def class_array(self) -> Array:
        return class_array(self.classes)

    def rows(self, examples: Sequence[Example]) -> Sequence[Example]:
        """Return the examples with the texts and the aspect that the model reads, or raise if they lack one.

        The text and the aspect may also go by the names of their columns in the training file.
        """
        return as_text_rows(examples, self.spec.config.text_columns, self._column_names)

    @cached_property
    def _column_names(self) -> dict[str, str]:
        saved = self.training.get("reading", {})
        return {key: name for key in ("text", "aspect") if isinstance(name := saved.get(key), str)}

    def matrix(self, tokens: Tokens) -> Matrix:
        """Return the feature values that the weights multiply, with a row for each example."""
        matrix = self.spec.transform(tokens)
        return matrix if self.scaling is None else self.scaling(matrix)

    def scores(self, examples: Sequence[Example]) -> tuple[Floats, Bools]:
        """Return the scores, (n_examples, n_labels), and whether each example has no known feature."""
        if self.spec.config.text_columns != ONE_TEXT:
            examples = self.rows(examples)
        result, is_unknown = self.template_scores(examples)
        if self.encoder_head is None:
            return result, is_unknown
        rows = self.rows_to_encode(examples, result)
        if len(rows):
            block_scores = self.encoder_head.embedding_scores(self.spec, [examples[row] for row in rows.tolist()])
            result[rows] = self.encoder_head.template_share * result[rows] + sum(block_scores)
            is_unknown[rows] = False
        return result, is_unknown

    def rows_to_encode(self, examples: Sequence[Example], template_scores: Floats) -> Ints:
        """Return the numbers of the examples that go to the encoder: those with low confidence, unless blank."""
        if self.encoder_head is None:
            return _NO_ROWS
        rows = np.flatnonzero(self.encoder_head.needs_encoder(template_scores, self.multi_label)).tolist()
        return np.array([row for row in rows if "".join(content_of(examples[row])).strip()], int)

    def template_scores(self, examples: Sequence[Example]) -> tuple[Floats, Bools]:
        """Return what `scores` does, from the templates alone and without the encoder."""
        fast_path = self.fast_path
        example = examples[0] if len(examples) == 1 else None
        if fast_path and (type(example) is str or (type(example) is TextRow and len(example.columns.texts) == 1)):
            result = fast_path.score(example, read_scores)
            if result is not None:
                return result
        with job_on(examples, len(self.classes)):
            if len(examples) < 2:
                return self._score_batch(examples)
            batches = [examples[bounds] for bounds in batch_bounds(examples, workers=cores())]
            batch_scores, batch_unknown = zip(*thread_map(self._score_batch, batches), strict=True)
        return np.concatenate(batch_scores), np.concatenate(batch_unknown)

    @cached_when_serving
    def fast_path(self) -> FastPath | None:
        """Return what scores one text in one call, if the templates allow that."""
        if not FastPath.suits(self.spec):
            return None
        unknown_scores = None if self.bias_covers_featureless else self._base_rate_scores()
        return FastPath(self.spec, self.layout, self.weights, self.scaling, unknown_scores)

    def _score_batch(self, examples: Sequence[Example]) -> tuple[Floats, Bools]:
        tokens = self.spec.tokenize(examples)
        matrix = self.matrix(tokens)
        result = compute_scores(matrix, self.layout, self.weights)
        is_unknown, base_rate_rows = self.find_unknown_rows(tokens, matrix)
        if len(base_rate_rows):
            result[base_rate_rows] = self._base_rate_scores()
        return result, is_unknown

    def _base_rate_scores(self) -> Floats:
        """Return the scores whose probabilities are the base rates."""
        log_rates = np.log(self.base_rates)
        return log_rates - np.log1p(-self.base_rates) if self.multi_label else log_rates

    def predict(self, examples: Sequence[Example]) -> Array:
        """Return the number of each example's most probable label.

        With several labels per text, return whether each label is at least as likely as not.
        """
        return np.concatenate([self.predict_from_scores(self.scores(block)[0]) for block in self.blocks(examples)])

    def blocks(self, examples: Sequence[Example]) -> list[Sequence[Example]]:
        """Cut examples into blocks whose scores take little memory, however many labels there are."""
        if len(examples) * len(self.classes) <= _MAX_SCORES_AT_ONCE:
            return [examples]
        return [examples[rows] for rows in score_blocks(len(examples), len(self.classes), _MAX_SCORES_AT_ONCE)]

    def predict_from_scores(self, scores: Floats) -> Array:
        """Return what `predict` does, from the scores."""
        return scores >= 0 if self.multi_label else scores.argmax(axis=1)

    def row_probabilities(self, examples: Sequence[Example]) -> Floats:
        """Return each label's probability for each example: (n_examples, n_labels)."""
        return self.probabilities(self.scores(examples)[0])

    def probabilities(self, scores: Floats) -> Floats:
        """Turn scores into probabilities: by the softmax, or by the sigmoid with several labels per text."""
        return np.exp(self.log_probabilities(scores)) if self.multi_label else softmax(scores)

    def log_probabilities(self, scores: Floats) -> Floats:
        """Turn scores into the logarithms of `probabilities`."""
        return -np.logaddexp(0, -scores) if self.multi_label else log_softmax(scores)

    def find_unknown_rows(self, tokens: Tokens, matrix: Matrix) -> tuple[Bools, Ints]:
        """Return whether each row is empty or has no known feature, and the rows that are scored by the base rates."""
        is_unknown = np.empty(len(tokens), np.bool_)
        has_bias = self.spec.config.file.settings.bias
        if not _mark_featureless(matrix.starts, tokens.words.starts, has_bias, is_unknown):
            return is_unknown, _NO_ROWS
        without_tokens = np.flatnonzero(tokens.words.lengths() == 0).tolist()
        empty_rows = np.array([row for row in without_tokens if not self._has_fields(tokens.examples[row])], int)
        is_unknown[empty_rows] = True
        return is_unknown, empty_rows if self.bias_covers_featureless else is_unknown.nonzero()[0]

    def _has_fields(self, example: Example) -> bool:
        return type(example) is dict and bool(self.spec.config.file.fields())

    def to_data(self) -> dict[str, Any]:
        """Return what a model file holds of this model."""
        length_weights: object = None
        if self.scaling:
            length_weights = to_codes(self.scaling.length_weights) if self.compressed else self.scaling.length_weights
        return {
            "kind": "classifier",
            "spec": spec_to_data(self.spec),
            "layout": layout_to_data(self.layout),
            "weights": to_codes(self.weights) if self.compressed else self.weights,
            "classes": self.classes,
            "base_rates": self.base_rates,
            "masses": length_weights,
            "least_lengths": self.scaling.min_squared_lengths if self.scaling else None,
            "knows_silence": self.bias_covers_featureless,
            "training": self.training,
            "support": None if self.support is None else counts_to_bytes(self.support),
            "multi_label": self.multi_label,
            "compressed": self.compressed,
            "counts": self.counts,
            "vectors": self.encoder_head.to_data() if self.encoder_head else None,
        }

    @staticmethod
    def from_data(data: dict[str, Any]) -> "ClassificationModel":
        """Rebuild a model from what `to_data` gave, and check that its parts fit together."""
        spec = spec_with_taggers(data["spec"])
        classes = list(data["classes"])
        require(classes and tuple(map(str, classes)) == spec.config.labels and not spec.config.tagging, "labels")
        require({*map(type, classes)} <= {str, int, float, bool} and len(set(classes)) == len(classes), "labels")
        layout = layout_from_data(data["layout"], spec.n_columns, len(classes))
        base_rates = checked_array(data["base_rates"], (np.float64,), len(classes))
        multi_label = bool(data.get("multi_label"))
        require(base_rates.min() > 0 and (base_rates.max() < 1 or not multi_label), "base rates")
        scaling = None
        if data["masses"] is not None:
            length_weights = checked_array(from_codes(data["masses"]), (np.float32,), spec.n_columns)
            min_squared_lengths = checked_array(data.get("least_lengths", np.zeros(2)), (np.float64,), 2)
            scaling = LengthScaling(scaling_groups(spec), length_weights, min_squared_lengths)
        support, counts = data.get("support"), data.get("counts")
        return ClassificationModel(
            spec=spec,
            layout=layout,
            weights=checked_array(from_codes(data["weights"]), (np.float32, np.float64), layout.n_weights),
            classes=classes,
            base_rates=base_rates,
            scaling=scaling,
            bias_covers_featureless=bool(data["knows_silence"]),
            training=cast(TrainingReport, dict(data["training"])),
            support=None if support is None else counts_from_bytes(support, spec.n_columns),
            multi_label=multi_label,
            compressed=bool(data.get("compressed")),
            counts=PackedCounts.from_data(counts, spec.n_columns, len(classes)) if counts else None,
            encoder_head=EncoderHead.from_data(data.get("vectors"), spec),
        )


@kernels.kernel
def _mark_featureless(row_starts: Ints, text_starts: Ints, has_bias: bool, is_featureless: Bools) -> bool:
    """Mark the rows with no entry but the bias. Return whether there is one, or a text with no token."""
    has_any = False
    for row in range(len(is_featureless)):
        is_featureless[row] = row_starts[row + 1] - row_starts[row] <= has_bias
        has_any |= is_featureless[row] or text_starts[row + 1] == text_starts[row]
    return has_any
