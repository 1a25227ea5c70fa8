"""Models whose features are written in Python: functions f(x, y), or NLTK's feature dicts."""

import math
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.labels import check_trainable, sorted_classes
from maxent_nlp.data.python_inputs import Labels, Weights, as_labels, as_list, as_sentences, as_weights
from maxent_nlp.errors import CorpusError, TrainingError
from maxent_nlp.estimators.classifier import Classifier
from maxent_nlp.estimators.sklearn_protocol import not_fitted, takes_x_and_y
from maxent_nlp.inspection.expectations import Expectations
from maxent_nlp.objective.constraints import measure_constraints
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import compute_scores, softmax
from maxent_nlp.runtime.arrays import Array, Floats
from maxent_nlp.runtime.sparse import Matrix, offsets
from maxent_nlp.store.shard import Shard
from maxent_nlp.text.examples import is_feature_row
from maxent_nlp.trainers import registry
from maxent_nlp.training.options import Options

Function = Callable[[Any, Any], object]  # f(x, y), where the user chooses the types of x and y
Functions = Iterable[Function] | Mapping[str, Function]


class FunctionClassifier:
    """A classifier with p(y | x) ∝ exp(Σ_j w_j·f_j(x, y)): one weight for each function, and no bias.

    `functions` is a list, or a dict by name. x may be anything.
    A model file holds no code, so this model is kept by pickling.
    """

    def __init__(
        self,
        functions: Functions,
        *,
        trainer: str | None = None,
        l2: float = 1.0,
        l1: float = 0.0,
        max_iter: int | None = None,
        tol: float | None = None,
    ) -> None:
        self.functions = as_list(functions.values() if isinstance(functions, Mapping) else functions, "The functions")
        if not self.functions or not all(map(callable, self.functions)):
            raise TrainingError("Give at least one feature, and each as a function f(x, y).")
        names = map(str, functions) if isinstance(functions, Mapping) else map(_function_name, self.functions)
        self.names = [f"f{n}" if name == "<lambda>" else name for n, name in enumerate(names, 1)]
        self._options = Options(trainer=trainer, l2=l2, l1=l1, max_iter=max_iter, tol=tol)
        self._l2 = 1.0 if l2 is None else l2
        self._classes: list[Label] = []

    @takes_x_and_y
    def fit(
        self, inputs: Iterable[object], labels: Labels, sample_weight: Weights | None = None
    ) -> "FunctionClassifier":
        """Train on the inputs and their labels, and return this classifier.

        This sets `weights_`, in the order of the functions, and `training_` and `history_`.
        """
        options = self._options
        inputs = as_list(inputs, "The inputs")
        labels = as_labels(labels, len(inputs))
        check_trainable(labels)
        classes = sorted_classes(labels)
        shard = self._shard(inputs, labels, classes, sample_weight)
        has_negatives = bool((shard.matrix.values < 0).any())
        trainer = registry.choose(
            options.trainer, l2=self._l2, l1=options.l1, real_valued=True, negative_values=has_negatives
        )
        objective = FlatObjective([shard], self._layout(len(classes)), self._l2, options.l1)
        fit = registry.train(objective, trainer, max_iter=options.max_iter, tol=options.tol)
        registry.warn_if_unfinished(trainer, [fit])
        self._classes = classes
        self.weights_ = fit.weights
        self.history_ = fit.history
        self.training_ = dict(
            trainer=trainer, iterations=len(fit.history), converged=fit.converged, stopped=fit.stopped
        )
        return self

    @property
    def classes_(self) -> Array:
        """The labels, in sorted order."""
        if not self._classes:
            raise not_fitted("This FunctionClassifier is not fitted: call fit().")
        return np.array(self._classes, object if isinstance(self._classes[0], str) else None)

    @takes_x_and_y
    def predict_proba(self, inputs: Iterable[object]) -> Floats:
        """Return the probabilities, with a row for each input and a column for each of `classes_`."""
        layout = self._layout(len(self.classes_))
        matrix = self._matrix(as_list(inputs, "The inputs"), self._classes)
        return softmax(compute_scores(matrix, layout, self.weights_))

    @takes_x_and_y
    def predict(self, inputs: Iterable[object]) -> Array:
        """Return the most probable label for each input."""
        return self.classes_.take(self.predict_proba(inputs).argmax(axis=1))

    def constraints(
        self, inputs: Iterable[object], labels: Labels, sample_weight: Weights | None = None
    ) -> Expectations:
        """Return each function's expectation on these examples, under their labels and under the model."""
        layout = self._layout(len(self.classes_))
        inputs = as_list(inputs, "The inputs")
        shard = self._shard(inputs, as_labels(labels, len(inputs)), self._classes, sample_weight)
        measured = measure_constraints(FlatObjective([shard], layout, l2=0.0), self.weights_.astype(np.float64))
        return Expectations(**vars(measured), describe=lambda weight: (self.names[weight], tuple(self._classes)))

    def _layout(self, n_labels: int) -> WeightLayout:
        """Return the layout in which column j · n_labels + k, which holds f_j(x, k), has weight j at label k alone."""
        n_functions = len(self.functions)
        n_columns = n_functions * n_labels
        cell_weights, cell_labels = np.divmod(np.arange(n_columns, dtype=np.int32), np.int32(n_labels))
        return WeightLayout(
            n_labels=n_labels,
            dense_variance=np.zeros(0),
            cell_starts=np.arange(n_columns + 1),
            cell_labels=cell_labels,
            cell_weights=cell_weights,
            listed_variance=np.ones(n_functions),
            listed_signs=np.zeros(n_functions, np.int8),
        )

    def _shard(self, inputs: list[object], labels: list[Label], classes: list[Label], weights: Weights | None) -> Shard:
        numbers = {label: number for number, label in enumerate(classes)}
        if unseen := [label for label in labels if label not in numbers]:
            raise CorpusError(f"An example has the label {unseen[0]!r}. The model's labels are {classes}.")
        targets = np.array([numbers[label] for label in labels], np.int32)
        return Shard(self._matrix(inputs, classes), targets, as_weights(weights, len(inputs)))

    def _matrix(self, inputs: list[object], classes: list[Label]) -> Matrix:
        """Call every function on every input and label. The columns are those of `_layout`."""
        lengths = np.zeros(len(inputs), np.int64)
        columns = []
        values = []
        for row, x in enumerate(inputs):
            for column, value in enumerate(function(x, y) for function in self.functions for y in classes):
                if not value:  # `x.get("a") and y == 1` may give None or ""
                    continue
                if not isinstance(value, Real | np.bool_) or not math.isfinite(value):
                    name = self.names[column // len(classes)]
                    raise TrainingError(
                        f"{name} gave {value!r:.40} on example {row}. Return a finite number or a bool."
                    )
                lengths[row] += 1
                columns.append(column)
                values.append(value)
        n_columns = len(self.functions) * len(classes)
        return Matrix(offsets(lengths), np.array(columns, np.int32), np.array(values, float), n_columns)


def _function_name(function: Function) -> str:
    return getattr(function, "name", None) or getattr(function, "__name__", "<lambda>")


def train(labelled: Iterable[tuple[object, Label]], functions: Functions | None = None, **options: Any) -> Any:
    """Fit on (x, label) pairs, as NLTK's `MaxentClassifier.train` does. `options` go to the estimator.

    Without `functions` each x is a dict, each of its `name=value` pairs is a feature, and the result is a Classifier.
    """
    pairs = as_list(labelled, "The examples")
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        raise CorpusError("Give the examples as (features, label) pairs.")
    inputs = [x for x, _ in pairs]
    labels = [label for _, label in pairs]
    if functions is not None:
        return FunctionClassifier(functions, **options).fit(inputs, labels)
    if not all(map(is_feature_row, as_sentences(inputs))):
        raise CorpusError(
            "Give each example's features as a dict, with no string under 'text' and no list under 'word'."
        )
    return Classifier("tokens", **options).fit(inputs, labels)
