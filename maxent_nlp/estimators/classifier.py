"""The text classifier."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from maxent_nlp.configuring.default_templates import require_text
from maxent_nlp.configuring.sources import TemplateSource
from maxent_nlp.corpus.types import Corpus, Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.pool import Unlabelled
from maxent_nlp.data.python_inputs import as_examples, as_labels, as_list, sorted_classes
from maxent_nlp.data.types import Labelled, Labels, Texts, Weights
from maxent_nlp.errors import CorpusError
from maxent_nlp.estimators.base import Learner
from maxent_nlp.estimators.sklearn_protocol import takes_x_and_y
from maxent_nlp.estimators.table_output import Results
from maxent_nlp.evaluation.coverage import Coverage, coverage
from maxent_nlp.evaluation.scoring import AnyEvaluation, evaluate, scoring_set
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.predictions import chosen_labels, predictions, ranked
from maxent_nlp.runtime.arrays import Bools, Floats
from maxent_nlp.text.examples import Example
from maxent_nlp.writing.table import AddedColumn

if TYPE_CHECKING:
    from maxent_nlp.inspection.contributions import Explanation
    from maxent_nlp.inspection.expectations import Expectations


class Classifier(Learner[ClassificationModel]):
    """A maximum-entropy classifier over feature templates.

    An example is a string, a list of tokens or a dict of columns.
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
        class_weight: str | Mapping[Any, float] | None = None,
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
        """`fit` the first time and `update` after that. Without `classes`, labels are added as they come."""
        if classes is None:
            return (self.fit if self._model is None else self.update)(texts, labels, sample_weight)
        named = as_list(classes, "The classes")
        named, data = sorted_classes(as_labels(named, len(named))), self._dataset(texts, labels, sample_weight)
        if strangers := [label for label in data.classes if label not in named]:
            raise CorpusError(f"The label {strangers[0]!r} is not among the classes, {named}.")
        if self._model is None:
            return self._fit(data.with_classes(named), None)
        if named != self._model.classes:
            raise CorpusError(f"The classes {named} are not those of the first call, {self._model.classes}.")
        return self.update(data.examples, data.labels() if data.kind == "multiclass" else labels, data.weights)

    @takes_x_and_y
    def predict(self, texts: Texts, *, threshold: float | None = None) -> Any:
        """An array with the most probable label of each text. A lone string gives a lone label.

        With a `threshold`, it is None where `answer` gives no label. With several labels per text, each text gets the
        list of those that reach the threshold (0.5 unless given).
        """
        model = self.model_
        text = texts[0] if type(texts) is list and len(texts) == 1 else texts
        if (
            type(text) is str
            and threshold is None
            and not model.multi_label
            and not model.encoder_head
            and (quick := model.fast_path)
        ):
            best = quick.score_text(text, scratch := quick.scratch())
            quick.spare.append(scratch)
            if best >= 0:
                return model.classes[best] if text is texts else model.class_array[best : best + 1].copy()
        if threshold is not None:
            examples = self._examples([texts] if isinstance(texts, str) else texts)
            answers = [found.label for found in predictions(model, examples, None, threshold, with_probabilities=False)]
        elif model.multi_label:
            answers = chosen_labels(model, ranked(model, np.atleast_2d(self._scores(texts))))
        else:
            best = self._scores(texts).argmax(axis=-1)
            return model.classes[best] if isinstance(texts, str) else model.class_array.take(best)
        return answers[0] if isinstance(texts, str) else np.fromiter(answers, object, len(answers))

    def answer(self, texts: Texts, *, top: int | None = None, threshold: float | None = None) -> Any:
        """Return a Prediction for each text. Unlike `predict`, it gives no label to a text that it knows nothing of.

        `top` and `threshold` limit the labels that are given. A lone string gives a lone Prediction.
        """
        found = predictions(self.model_, self._examples([texts] if isinstance(texts, str) else texts), top, threshold)
        return found[0] if isinstance(texts, str) else found

    def predict_top(self, texts: Texts, k: int = 3, *, threshold: float = 0.0) -> list[Any]:
        """For each text, up to k (label, probability) pairs that reach `threshold`, the most probable first."""
        rankings = ranked(self.model_, np.atleast_2d(self._scores(texts)), k, threshold)
        return rankings[0] if isinstance(texts, str) else rankings

    @takes_x_and_y
    def predict_proba(self, texts: Texts) -> Floats:
        """A row for each text and a column for each of `classes_`. A lone string gives a lone row."""
        return self.model_.probabilities(self._scores(texts))

    @takes_x_and_y
    def predict_log_proba(self, texts: Texts) -> Floats:
        return self.model_.log_probabilities(self._scores(texts))

    @takes_x_and_y
    def decision_function(self, texts: Texts) -> Floats:
        """Each label's score. With one of two labels per text, only the log-odds of the second."""
        scores = self._scores(texts)
        return scores[..., 1] - scores[..., 0] if scores.shape[-1] == 2 and not self.model_.multi_label else scores

    def is_unknown(self, texts: Texts) -> Bools | bool:
        """Whether each text is empty or has no feature that the model knows, so that its label says nothing of it."""
        if isinstance(texts, str):
            return bool(self.model_.scores(as_examples([texts]))[1][0])
        return self.model_.scores(self._examples(texts))[1]

    def evaluate(self, texts: Texts, labels: Labels | None = None) -> AnyEvaluation:
        """Accuracy and per-label figures, on texts and labels or on a Corpus."""
        return evaluate(self.model_, [self._checked(self._like_model(texts, labels))])

    def evaluate_parts(self, parts: Iterable[Labelled]) -> AnyEvaluation:
        """The same over Corpus chunks or (texts, labels) pairs, one in memory at a time."""
        return evaluate(self.model_, (self._checked(scoring_set(self.model_, part)) for part in parts))

    def coverage(
        self,
        texts: Texts,
        labels: Labels | None = None,
        *,
        precision: float | None = None,
        threshold: float | None = None,
    ) -> Coverage:
        """The share of texts answered at `threshold`, or at the lowest threshold whose answers reach `precision`."""
        return coverage(self.model_, [self._checked(self._like_model(texts, labels))], precision, threshold)

    @takes_x_and_y
    def score(self, texts: Texts, labels: Labels | None = None, sample_weight: Weights | None = None) -> float:
        """Accuracy. With several labels per text, all of them must be right."""
        return self._accuracy(self._checked(self._like_model(texts, labels, sample_weight)))

    def explain(self, text: Example) -> "Explanation":
        """What each feature adds to the scores of one text."""
        from maxent_nlp.inspection.explanation import explain

        return cast("Explanation", explain(self, text))

    def constraints(self, texts: Texts, labels: Labels | None = None) -> "Expectations":
        """Each feature's empirical expectation beside the model's."""
        from maxent_nlp.inspection.expectations import expectations

        return expectations(self.model_, self._like_model(texts, labels))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.classifier_tags, tags.target_tags.required = "classifier", ClassifierTags(), True
        return tags

    def _results(self, part: Corpus, top: int | None, threshold: float | None) -> Results:
        model = self.model_
        found = predictions(model, self._examples(part), top, threshold, with_probabilities=False)
        columns = {}
        if model.multi_label:
            columns["predicted"] = AddedColumn([[label for label, _ in one.top] for one in found], str, has_lists=True)
            columns["probability"] = AddedColumn([[p for _, p in one.top] for one in found], float, has_lists=True)
        for rank in range(0 if model.multi_label else min(top or 1, len(model.classes))):
            pairs = [prediction.top[rank] if rank < len(prediction.top) else (None, None) for prediction in found]
            suffix = f"_{rank + 1}" if rank else ""
            columns[f"predicted{suffix}"] = AddedColumn([label for label, _ in pairs])
            columns[f"probability{suffix}"] = AddedColumn([p for _, p in pairs], float)
        return Results(columns | {"status": AddedColumn([str(prediction.status) for prediction in found])})

    def _scores(self, texts: Texts) -> Floats:
        if isinstance(texts, str):
            return self.model_.scores(as_examples([texts]))[0][0]
        return self.model_.scores(self._examples(texts))[0]

    def _examples(self, texts: Texts) -> list[Example]:
        file = self.model_.spec.config.file
        examples = texts.texts if isinstance(texts, Corpus) else as_examples(texts, not file.fields())
        require_text(examples, file)
        return examples

    def _checked(self, data: Dataset) -> Dataset:
        require_text(data.examples, self.model_.spec.config.file)
        return data
