"""The text classifier."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from maxent_nlp.arrays import Array, Floats
from maxent_nlp.corpus.labels import check_trainable
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.errors import CorpusError
from maxent_nlp.estimator import Estimator
from maxent_nlp.examples import as_examples, as_labels, as_weights, sorted_classes
from maxent_nlp.indicators import Templates, TemplateSource
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.objective.scores import softmax
from maxent_nlp.selection.fitting import fit_model
from maxent_nlp.selection.metrics import Evaluation
from maxent_nlp.selection.options import Options
from maxent_nlp.selection.preparing import Labelled, prepare
from maxent_nlp.table_templates import default_templates
from maxent_nlp.templates.binding import named_labels, same_label


class Classifier(Estimator[ClassificationModel]):
    """A maximum-entropy classifier over feature templates.

    An example is a string, a list of tokens or a dict of columns.
    `templates` is a built-in name, a path, YAML text, a list of expressions, a dict or a `Templates`.
    `l2` adds l2/2·‖w‖² to the summed negative log-likelihood, and is chosen on held-out examples if not given.
    `estimate` measures held-out accuracy even when nothing needs tuning.
    """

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
        classifier = Classifier(Templates(model.spec.recipe.file, tested=True))
        classifier._model = model
        return classifier

    def options(self) -> Options:
        return Options(self.trainer, self.l2, self.l1, self.pairs, self.max_iter, self.tol, self.estimate)

    def fit(self, texts: Any = (), labels: Any = None, sample_weight: Any = None, *, dev: Any = None) -> "Classifier":
        """Fit on texts and labels, or on a Corpus; with neither, on the templates' priors alone.

        `dev`, a Corpus or (texts, labels), is used for tuning in place of a held-out part, and is not trained on.
        """
        options = self.options()
        columns = texts.columns if isinstance(texts, Corpus) else []
        if isinstance(texts, Corpus):
            texts, labels, sample_weight = *texts, texts.weights if sample_weight is None else sample_weight
        examples = as_examples(texts)
        file = Templates.of(default_templates(examples) if self.templates is None else self.templates).file
        labels = as_labels([] if labels is None else labels, len(examples))
        if not examples and any(template.prior for template in file.templates):
            classes = sorted_classes(named_labels(file))
            check_trainable(classes, "the rules")
        else:
            check_trainable(labels)
            classes = sorted_classes(labels)
        numbers = {label: number for number, label in enumerate(classes)}
        targets = np.fromiter(map(numbers.__getitem__, labels), np.int32, len(labels))
        weights = as_weights(sample_weight, len(examples)) * self._class_weights(classes, targets)[targets]
        held = None if dev is None else self._dev(dev, classes, self._class_weights(classes, targets))
        data = prepare(file, Labelled(examples, targets, weights), classes, options, held, columns)
        self._model, self.history_ = fit_model(data, options)
        return self

    def fit_file(self, path: Any, *, memory: Any = None, scheduler: Any = None, **reading: Any) -> "Classifier":
        """Fit on a corpus that may be larger than memory. `reading` goes to the reader."""
        from maxent_nlp.scale.training import fit_file

        fit_file(self, path, memory=memory, scheduler=scheduler, **reading)
        return self

    @property
    def classes_(self) -> Array:
        classes = self.model_.classes
        return np.array(classes, object if isinstance(classes[0], str) else None)

    def predict(self, texts: Any) -> Any:
        """An array with the most probable label of each text. A lone string gives a lone label."""
        best = self._scores(texts).argmax(axis=-1)
        return self.model_.classes[best] if isinstance(texts, str) else self.classes_.take(best)

    def predict_proba(self, texts: Any) -> Floats:
        """A row for each text and a column for each of `classes_`. A lone string gives a lone row."""
        return softmax(self._scores(texts))

    def evaluate(self, texts: Any, labels: Any = None) -> Evaluation:
        """Accuracy, per-label figures and confusion, on texts and labels or on a Corpus."""
        texts, labels = texts if isinstance(texts, Corpus) else (texts, labels)
        predicted = self.predict(as_examples(texts)).tolist()
        actual = as_classes(as_labels(labels, len(predicted)), self.model_.classes)
        return Evaluation.of(Counter(zip(actual, predicted, strict=True)), self.model_.classes)

    def score(self, texts: Any, labels: Any = None) -> float:
        return self.evaluate(texts, labels).accuracy

    def explain(self, text: Any) -> Any:
        """What each feature adds to the scores of one text."""
        from maxent_nlp.inspection.explanation import explain

        return explain(self, text)

    def constraints(self, texts: Any, labels: Any = None) -> Any:
        """Each feature's empirical expectation beside the model's."""
        from maxent_nlp.inspection.expectations import expectations

        return expectations(self, texts, labels)

    def _scores(self, texts: Any) -> Floats:
        if isinstance(texts, str):
            return self.model_.scores(as_examples([texts]))[0][0]
        return self.model_.scores(as_examples(texts.texts if isinstance(texts, Corpus) else texts))[0]

    def _class_weights(self, classes: list[Any], targets: Array) -> Floats:
        if self.class_weight == "balanced":
            return len(targets) / (len(classes) * np.bincount(targets, minlength=len(classes)).clip(1))
        given = self.class_weight or {}
        if not isinstance(given, Mapping) or not set(named := as_classes(list(given), classes)) <= set(classes):
            raise CorpusError(f"class_weight must be 'balanced', or a mapping from some of {classes} to numbers.")
        by_class = dict(zip(named, given.values(), strict=True))
        return as_weights([by_class.get(label, 1.0) for label in classes], len(classes))

    @staticmethod
    def _dev(dev: Any, classes: list[Any], class_weights: Floats) -> Labelled:
        texts, labels = dev
        examples, numbers = as_examples(texts), {label: number for number, label in enumerate(classes)}
        labels = as_classes(as_labels(labels, len(examples)), classes)
        if unseen := [label for label in labels if label not in numbers]:
            raise CorpusError(f"The dev examples have the label {unseen[0]!r}, which no training example has.")
        targets = np.array([numbers[label] for label in labels], np.int32)
        return Labelled(examples, targets, class_weights[targets])


def as_classes(labels: list[Any], classes: list[Any]) -> list[Any]:
    """Each label as the model has it, where it does: a file's '1' or '+1' is a script's 1."""
    known = {label: label for label in classes}
    for label in set(labels) - known.keys():
        known[label] = next((other for other in classes if same_label(str(label), str(other))), label)
    return [known[label] for label in labels]
