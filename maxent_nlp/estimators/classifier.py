"""The text classifier."""

from collections import Counter
from collections.abc import Iterable, Mapping
from copy import copy
from typing import Any

import numpy as np

from maxent_nlp.compiling.defaults import default_templates, measured_on, name_unread_columns, require_text
from maxent_nlp.corpus.labels import check_trainable, count_labels
from maxent_nlp.corpus.python_inputs import as_examples, sorted_classes
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.errors import CorpusError
from maxent_nlp.estimators.base import Estimator
from maxent_nlp.estimators.sklearn_protocol import takes_x_and_y
from maxent_nlp.estimators.templates import Templates, TemplateSource
from maxent_nlp.evaluation.labels import Evaluation, MultiLabelEvaluation
from maxent_nlp.model import decisions
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.runtime.arrays import Array, Bools, Floats
from maxent_nlp.runtime.memory import release_freed
from maxent_nlp.templates.binding import named_labels
from maxent_nlp.training.fitting import fit_model
from maxent_nlp.training.labelling import (
    as_classes,
    as_lists,
    class_weights,
    has_several,
    numbered,
    require_one_each,
    sides,
    unpack,
)
from maxent_nlp.training.options import Options
from maxent_nlp.training.preparing import Labelled, labelled_dev, prepare
from maxent_nlp.training.problem import FEW_COLUMNS


class Classifier(Estimator[ClassificationModel]):
    """A maximum-entropy classifier over feature templates.

    An example is a string, a list of tokens or a dict of columns.
    `templates` is a built-in name, a path, YAML text, a list of expressions, a dict or a `Templates`.
    `l2` adds l2/2·‖w‖² to the summed negative log-likelihood, and is chosen on held-out examples if not given.
    `estimate` measures held-out accuracy even when nothing needs tuning.
    """

    _estimator_type = "classifier"  # for scikit-learn before 1.6
    model_from_data = staticmethod(ClassificationModel.from_data)

    def __init__(
        self,
        templates: TemplateSource | None = None,
        *,
        trainer: str | None = None,
        l2: float | None = None,
        l1: float = 0.0,
        pairs: str | None = None,
        max_iter: int | None = None,
        tol: float | None = None,
        class_weight: str | Mapping[Any, float] | None = None,
        estimate: bool = False,
    ) -> None:
        self.templates = templates
        self.trainer = trainer
        self.l2 = l2
        self.l1 = l1
        self.pairs = pairs
        self.max_iter = max_iter
        self.tol = tol
        self.class_weight = class_weight
        self.estimate = estimate

    @staticmethod
    def of(model: ClassificationModel) -> "Classifier":
        return Classifier(Templates(model.spec.recipe.file, tested=True)).adopt(model)

    def options(self) -> Options:
        return Options(self.trainer, self.l2, self.l1, self.pairs, self.max_iter, self.tol, self.estimate)

    @takes_x_and_y
    def fit(self, texts: Any = (), labels: Any = None, sample_weight: Any = None, *, dev: Any = None) -> "Classifier":
        """Fit on texts and labels, or on a Corpus; with neither, on the templates' priors alone.

        With a list of labels for each text, it learns a yes or no for each label.
        `dev`, a Corpus or (texts, labels), is used for tuning in place of a held-out part, and is not trained on.
        """
        options, columns = self.options(), texts.columns if isinstance(texts, Corpus) else []
        examples, labels, weights = data = unpack(texts, labels, sample_weight, self.templates is not None)
        dev = None if dev is None else unpack(*sides(dev))
        file = Templates.of(default_templates(examples) if self.templates is None else self.templates).file
        require_text(examples, file)
        name_unread_columns(examples, file)
        by_priors = not examples and any(template.prior for template in file.templates)
        named = named_labels(file) if by_priors else labels
        check_trainable(named, "the rules" if by_priors else "the training data")
        classes = sorted_classes(count_labels(named))
        measure = measured_on if self.templates is None else None
        if has_several(labels):
            from maxent_nlp.training.multilabel import fit_several

            self._model, self.history_ = fit_several(
                file, data, classes, options, self.class_weight, dev, columns, measure
            )
            return self
        targets = numbered(labels, classes)
        factors = class_weights(self.class_weight, classes, np.bincount(targets, minlength=len(classes)))
        held = None if dev is None else labelled_dev(dev[:2], classes, factors)
        training = Labelled(examples, targets, weights * factors[targets])
        prepared = prepare(file, training, classes, options, held, columns, measure)
        self._model, self.history_ = fit_model(prepared, options)
        del prepared
        release_freed(self._model.spec.n_columns > FEW_COLUMNS)
        return self

    def fit_file(self, path: Any, *, memory: Any = None, scheduler: Any = None, **reading: Any) -> "Classifier":
        """Fit on a corpus that may be larger than memory. `reading` goes to the reader."""
        from maxent_nlp.training.from_file import fit_file

        fit_file(self, path, memory=memory, scheduler=scheduler, **reading)
        return self

    def update(self, texts: Any, labels: Any = None, sample_weight: Any = None) -> "Classifier":
        """Train the fitted model further on these examples, which may bring new words and labels."""
        from maxent_nlp.training.continuing import continue_model

        old, (examples, labels, weights) = self.model_, unpack(texts, labels, sample_weight)
        if not examples:
            raise CorpusError("There are no examples to update the model with.")
        require_text(examples, old.spec.recipe.file)
        labels = as_classes(labels, old.classes)
        check_trainable([*old.classes * 2, *labels])
        classes = sorted_classes(count_labels([*old.classes, *labels]))
        data = examples, labels, weights
        self._model, self.history_ = continue_model(old, data, classes, self.options(), self.class_weight)
        return self

    @takes_x_and_y
    def partial_fit(self, texts: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> "Classifier":
        """`fit` the first time and `update` after that. `classes` is not needed: labels are added as they come."""
        return (self.fit if self._model is None else self.update)(texts, y, sample_weight)

    def compress(self, features: int | None = None) -> "Classifier":
        """A copy that keeps this many features at most, with rounded weights, and saves to a small file."""
        from maxent_nlp.model.compression import compress

        smaller = copy(self)
        smaller._model = compress(self.model_, features)
        return smaller

    @property
    def classes_(self) -> Array:
        return self.model_.class_array.copy()

    @takes_x_and_y
    def predict(self, texts: Any, *, threshold: float | None = None) -> Any:
        """An array with the most probable label of each text. A lone string gives a lone label.

        A label less probable than `threshold` gives way to None. With several labels per text, each text gets the list
        of those that reach it (0.5 unless given).
        """
        model, scores = self.model_, self._scores(texts)
        if threshold is None and not model.multi_label:
            best = scores.argmax(axis=-1)
            return model.classes[best] if isinstance(texts, str) else model.class_array.take(best)
        answers = decisions.answers(model, np.atleast_2d(scores), threshold)
        return answers[0] if isinstance(texts, str) else np.fromiter(answers, object, len(answers))

    def predict_top(self, texts: Any, k: int = 3, *, threshold: float = 0.0) -> list[Any]:
        """For each text, up to k (label, probability) pairs that reach `threshold`, the most probable first."""
        ranked = decisions.ranked(self.model_, np.atleast_2d(self._scores(texts)), k, threshold)
        return ranked[0] if isinstance(texts, str) else ranked

    @takes_x_and_y
    def predict_proba(self, texts: Any) -> Floats:
        """A row for each text and a column for each of `classes_`. A lone string gives a lone row."""
        return self.model_.probabilities(self._scores(texts))

    @takes_x_and_y
    def predict_log_proba(self, texts: Any) -> Floats:
        return self.model_.log_probabilities(self._scores(texts))

    @takes_x_and_y
    def decision_function(self, texts: Any) -> Floats:
        """Each label's score. With one of two labels per text, only the log-odds of the second."""
        scores = self._scores(texts)
        return scores[..., 1] - scores[..., 0] if scores.shape[-1] == 2 and not self.model_.multi_label else scores

    def is_unknown(self, texts: Any) -> Bools | bool:
        """Whether each text is empty or has no feature that the model knows, so that its label says nothing of it."""
        if isinstance(texts, str):
            return bool(self.model_.scores(as_examples([texts]))[1][0])
        return self.model_.scores(self._examples(texts))[1]

    def evaluate(self, texts: Any, labels: Any = None) -> Any:
        """Accuracy and per-label figures, on texts and labels or on a Corpus."""
        return self.evaluate_parts([unpack(texts, labels)[:2]])

    def evaluate_parts(self, parts: Iterable[Any]) -> Evaluation | MultiLabelEvaluation:
        """The same over Corpus chunks or (texts, labels) pairs, one in memory at a time."""
        pairs: Counter[tuple[Any, Any]] = Counter()
        for texts, labels in parts:
            pairs.update(self._pairs(texts, labels))
        return (MultiLabelEvaluation if self.model_.multi_label else Evaluation).of(pairs, self.model_.classes)

    @takes_x_and_y
    def score(self, texts: Any, labels: Any = None, sample_weight: Any = None) -> float:
        """Accuracy. With several labels per text, all of them must be right."""
        examples, labels, weights = unpack(texts, labels, sample_weight)
        is_right = [true == guess for true, guess in self._pairs(examples, labels)]
        return float(weights @ is_right / (weights.sum() or 1))

    def explain(self, text: Any) -> Any:
        """What each feature adds to the scores of one text."""
        from maxent_nlp.inspection.explanation import explain

        return explain(self, text)

    def constraints(self, texts: Any, labels: Any = None) -> Any:
        """Each feature's empirical expectation beside the model's."""
        from maxent_nlp.inspection.expectations import expectations

        return expectations(self, texts, labels)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags, tags.target_tags.required = "classifier", ClassifierTags(), True
        return tags

    def _scores(self, texts: Any) -> Floats:
        if isinstance(texts, str):
            return self.model_.scores(as_examples([texts]))[0][0]
        return self.model_.scores(self._examples(texts))[0]

    def _examples(self, texts: Any) -> list[Any]:
        file = self.model_.spec.recipe.file
        examples = texts.texts if isinstance(texts, Corpus) else as_examples(texts, not file.fields())
        require_text(examples, file)
        return examples

    def _pairs(self, texts: Any, labels: list[Any]) -> Iterable[tuple[Any, Any]]:
        """Each example's true and predicted label, or sets of them."""
        actual, predicted = as_classes(labels, self.model_.classes), self.predict(texts).tolist()
        if self.model_.multi_label:
            return zip(map(frozenset, as_lists(actual)), map(frozenset, predicted), strict=True)
        require_one_each(actual)
        return zip(actual, predicted, strict=True)
