"""The text classifier."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from maxent_nlp.configuring.default_templates import require_text
from maxent_nlp.configuring.sources import TemplateSource
from maxent_nlp.corpus.types import Corpus, Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.labels import sorted_classes
from maxent_nlp.data.pool import Unlabelled
from maxent_nlp.data.python_inputs import Labelled, Labels, Texts, Weights, as_examples, as_labels, as_list, is_one_row
from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.estimators.base import Learner
from maxent_nlp.estimators.sklearn_protocol import takes_x_and_y
from maxent_nlp.estimators.table_output import ResultColumns
from maxent_nlp.evaluation.coverage import Coverage, measure_coverage
from maxent_nlp.evaluation.scoring import AnyEvaluation, evaluate, evaluation_dataset
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.fast_path import read_best_label
from maxent_nlp.model.predictions import Prediction, chosen_labels, predict_examples, rank_labels
from maxent_nlp.runtime.arrays import Bools, Floats
from maxent_nlp.text.examples import Example, is_feature_row
from maxent_nlp.text.text_rows import ASPECT, ONE_TEXT
from maxent_nlp.writing.table import AddedColumn

if TYPE_CHECKING:
    from sklearn.utils import Tags

    from maxent_nlp.inspection.contributions import Explanation
    from maxent_nlp.inspection.expectations import Expectations


class Classifier(Learner[ClassificationModel]):
    """A maximum-entropy classifier over feature templates.

    An example is a string, a list of tokens or a dict of columns, which may hold several texts and an "aspect".
    `templates` is a built-in name, a path, YAML text, a list of expressions, a dict or a `Templates`.
    `l2` adds l2/2·‖w‖² to the summed negative log-likelihood, and is chosen on held-out examples if not given.
    `encoder` adds a pretrained one: "auto", a hub model or a folder. A `teacher` only helps to label `unlabelled`.
    `estimate` measures held-out accuracy even when nothing needs tuning.
    """

    _estimator_type = "classifier"  # for scikit-learn before 1.6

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
        class_weight: str | Mapping[Label, float] | None = None,
        estimate: bool = False,
        encoder: str | None = None,
        teacher: str | None = None,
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
        self.encoder = encoder
        self.teacher = teacher

    @takes_x_and_y
    def fit(
        self,
        texts: Texts = (),
        labels: Labels | None = None,
        sample_weight: Weights | None = None,
        *,
        dev: Labelled | None = None,
        unlabelled: Unlabelled | None = None,
    ) -> Self:
        """Fit on texts and labels, or on a Corpus; with neither, on the templates' priors alone.

        With a list of labels for each text, it learns a yes or no for each label.
        `dev`, a Corpus or (texts, labels), is used for tuning in place of a held-out part, and is not trained on.
        `unlabelled` is a pool to learn from too: texts, or the path of a file of them.
        """
        return self._fit(self._dataset(texts, labels, sample_weight), dev, unlabelled)

    @takes_x_and_y
    def partial_fit(
        self, texts: Texts, labels: Labels, classes: Iterable[Label] | None = None, sample_weight: Weights | None = None
    ) -> Self:
        """Call `fit` the first time and `update` after that. Without `classes`, labels are added as they come."""
        if classes is None:
            learn = self.fit if self._model is None else self.update
            return learn(texts, labels, sample_weight)
        declared = as_list(classes, "The classes")
        declared = sorted_classes(as_labels(declared, len(declared)))
        data = self._dataset(texts, labels, sample_weight)
        if undeclared := [label for label in data.classes if label not in declared]:
            raise CorpusError(f"The label {undeclared[0]!r} is not among the classes, {declared}.")
        if self._model is None:
            return self._fit(data.with_classes(declared), None)
        if declared != self._model.classes:
            raise CorpusError(f"The classes {declared} are not those of the first call, {self._model.classes}.")
        return self.update(data.examples, data.labels() if data.kind == "multiclass" else labels, data.weights)

    @takes_x_and_y
    def predict(self, texts: Texts, *, threshold: float | None = None) -> Any:
        """Return an array with the most probable label of each text. A lone string gives a lone label.

        With a `threshold`, it is None where `answer` gives no label. With several labels per text, each text gets the
        list of those that reach the threshold (0.5 unless given).
        """
        model = self.model_
        if threshold is not None or model.multi_label:
            labels = self._labels_above(texts, threshold)
            return labels[0] if self._is_lone(texts) else np.fromiter(labels, object, len(labels))
        text = texts[0] if type(texts) is list and len(texts) == 1 else texts
        is_plain = model.encoder_head is None and model.spec.config.text_columns == ONE_TEXT
        if type(text) is str and is_plain and (fast_path := model.fast_path):
            label = fast_path.score(text, read_best_label)
            if label is not None:
                return model.classes[label] if text is texts else model.class_array[label : label + 1].copy()
        if self._is_lone(texts):
            return model.classes[self._scores(texts).argmax()]
        return model.class_array.take(model.predict(self._examples(texts)))

    def answer(self, texts: Texts, *, top: int | None = None, threshold: float | None = None) -> Any:
        """Return a Prediction for each text. Unlike `predict`, it gives no label to a text that it knows nothing of.

        `top` and `threshold` limit the labels that are given. A lone string gives a lone Prediction.
        """
        answers = predict_examples(self.model_, self._examples(texts), top, threshold)
        return answers[0] if self._is_lone(texts) else answers

    def predict_top(self, texts: Texts, k: int = 3, *, threshold: float = 0.0) -> list[Any]:
        """Return, for each text, up to k (label, probability) pairs that reach `threshold`, the most probable first."""
        rankings = rank_labels(self.model_, np.atleast_2d(self._scores(texts)), k, threshold)
        return rankings[0] if self._is_lone(texts) else rankings

    @takes_x_and_y
    def predict_proba(self, texts: Texts) -> Floats:
        """Return probabilities: a row for each text, and a column for each of `classes_`. A lone string gives a row."""
        return self.model_.probabilities(self._scores(texts))

    @takes_x_and_y
    def predict_log_proba(self, texts: Texts) -> Floats:
        """Return the natural logarithms of `predict_proba`."""
        return self.model_.log_probabilities(self._scores(texts))

    @takes_x_and_y
    def decision_function(self, texts: Texts) -> Floats:
        """Return each label's score. With one of two labels per text, return only the log-odds of the second."""
        scores = self._scores(texts)
        return scores[..., 1] - scores[..., 0] if scores.shape[-1] == 2 and not self.model_.multi_label else scores

    def is_unknown(self, texts: Texts) -> Bools | bool:
        """Tell whether each text is empty or has no known feature, so that its label says nothing about it."""
        is_unknown = self.model_.scores(self._examples(texts))[1]
        return bool(is_unknown[0]) if self._is_lone(texts) else is_unknown

    def evaluate(self, texts: Texts, labels: Labels | None = None) -> AnyEvaluation:
        """Measure accuracy and per-label figures, on texts and labels or on a Corpus."""
        return evaluate(self.model_, [self._checked(self._like_model(texts, labels))])

    def evaluate_parts(self, parts: Iterable[Labelled]) -> AnyEvaluation:
        """Do as `evaluate` does over Corpus chunks or (texts, labels) pairs, one in memory at a time."""
        return evaluate(self.model_, (self._checked(evaluation_dataset(self.model_, part)) for part in parts))

    def coverage(
        self,
        texts: Texts,
        labels: Labels | None = None,
        *,
        precision: float | None = None,
        threshold: float | None = None,
    ) -> Coverage:
        """Return the share of texts answered at `threshold`, or at the lowest one that can promise `precision`.

        The promise holds on new text at least nine times in ten. If none can be made, `reached` is False.
        """
        return measure_coverage(self.model_, [self._checked(self._like_model(texts, labels))], precision, threshold)

    @takes_x_and_y
    def score(self, texts: Texts, labels: Labels | None = None, sample_weight: Weights | None = None) -> float:
        """Return the accuracy. With several labels per text, all of them must be right."""
        return self._accuracy(self._checked(self._like_model(texts, labels, sample_weight)))

    def explain(self, text: Example) -> "Explanation":
        """Show what each feature adds to the scores of one text."""
        from maxent_nlp.inspection.explanation import explain

        return cast("Explanation", explain(self, text))

    def constraints(self, texts: Texts, labels: Labels | None = None) -> "Expectations":
        """Return each feature's empirical expectation beside the model's."""
        from maxent_nlp.inspection.expectations import expectations

        return expectations(self.model_, self._like_model(texts, labels))

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags()
        tags.target_tags.required = True
        return tags

    def _results(self, part: Corpus, top: int | None, threshold: float | None) -> ResultColumns:
        """Return the columns that a table of predictions adds to this part of its input."""
        model = self.model_
        answers = predict_examples(model, self._examples(part), top, threshold, with_probabilities=False)
        if model.multi_label:
            columns = _list_columns(answers)
        else:
            columns = _rank_columns(answers, n_ranks=min(top or 1, len(model.classes)))
        columns["status"] = AddedColumn([str(answer.status) for answer in answers])
        return ResultColumns(columns)

    def _labels_above(self, texts: Texts, threshold: float | None) -> Sequence[Label | list[Label] | None]:
        """Return what reaches the threshold for each text. Only several labels per text have a default threshold."""
        model = self.model_
        if threshold is None:
            return chosen_labels(model, rank_labels(model, np.atleast_2d(self._scores(texts))))
        examples = self._examples(texts)
        return [answer.label for answer in predict_examples(model, examples, None, threshold, with_probabilities=False)]

    def _is_lone(self, texts: object) -> bool:
        """Tell whether this is one example: a string or, for a model of several texts or an aspect, one row."""
        if isinstance(texts, str | list):
            return isinstance(texts, str)
        columns = self.model_.spec.config.text_columns
        return columns != ONE_TEXT and is_one_row(texts, columns.keys)

    def _scores(self, texts: Texts) -> Floats:
        """Return a row of scores for each text, or the lone row of a lone string."""
        if self._is_lone(texts):
            return self.model_.scores(as_examples([texts]))[0][0]
        return self.model_.scores(self._examples(texts))[0]

    def _examples(self, texts: Texts) -> Sequence[Example]:
        """Return the texts, or a lone one, as a list of examples, and check that they have what the templates read."""
        file = self.model_.spec.config.file
        if isinstance(texts, Corpus):
            examples = texts.texts
        else:
            examples = as_examples([texts] if self._is_lone(texts) else texts, not file.fields())
        rows = self.model_.rows(examples)
        require_text(rows, file)
        if rows and isinstance(rows[0], dict) and ASPECT in rows[0]:
            self._warn_of_ignored_aspect(rows[0])
        return rows

    def _warn_of_ignored_aspect(self, row: Example) -> None:
        config = self.model_.spec.config
        if not (config.text_columns.has_aspect or ASPECT in config.file.fields() or is_feature_row(row)):
            warn("This model was trained without an aspect. It ignores the key 'aspect', and judges the whole text.")

    def _checked(self, data: Dataset) -> Dataset:
        """Return the data, after checking that its examples have what the templates read."""
        require_text(data.examples, self.model_.spec.config.file)
        return data


def _list_columns(answers: Sequence[Prediction]) -> dict[str, AddedColumn]:
    """Return two columns with a list in each cell: the labels that a text is given, and their probabilities."""
    labels = [[label for label, _ in answer.top] for answer in answers]
    probabilities = [[probability for _, probability in answer.top] for answer in answers]
    return {
        "predicted": AddedColumn(labels, str, has_lists=True),
        "probability": AddedColumn(probabilities, float, has_lists=True),
    }


def _rank_columns(answers: Sequence[Prediction], n_ranks: int) -> dict[str, AddedColumn]:
    """Return a column of labels and a column of probabilities for each rank, the most probable first."""
    columns = {}
    for rank in range(n_ranks):
        pairs = [answer.top[rank] if rank < len(answer.top) else (None, None) for answer in answers]
        suffix = f"_{rank + 1}" if rank else ""
        columns[f"predicted{suffix}"] = AddedColumn([label for label, _ in pairs])
        columns[f"probability{suffix}"] = AddedColumn([probability for _, probability in pairs], float)
    return columns
