"""How a model does on a labelled corpus: metrics, calibration, and the mistakes of which it is surest."""

import os
from collections import Counter
from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

import numpy as np

from maxent_nlp.corpus import Corpus, read_corpus
from maxent_nlp.corpus.python_inputs import as_examples, as_labels
from maxent_nlp.errors import CorpusError, MaxentError
from maxent_nlp.estimators.classifier import as_classes
from maxent_nlp.estimators.loading import predictor
from maxent_nlp.evaluation.labels import Evaluation, calibration_error, reliability
from maxent_nlp.inspection.explanation import explain
from maxent_nlp.inspection.out_of_fold import check_shared_labels
from maxent_nlp.inspection.render import terminal
from maxent_nlp.inspection.render.markup import GENERATOR, tag
from maxent_nlp.inspection.summary import Summary, inspect
from maxent_nlp.runtime.arrays import Bools, Floats
from maxent_nlp.runtime.outputs import Output, OutputKind, PathLike
from maxent_nlp.runtime.sparse import offsets

REPORT = OutputKind("a report that this command wrote", lambda file: GENERATOR.encode() in file.read(200))


@dataclass(frozen=True)
class Bin:
    count: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Mistake:
    example: int  # its position in the corpus, from 0
    line: int | None  # in the file
    text: str
    actual: Any
    predicted: Any
    confidence: float
    effects: list[tuple[int, int, float]]  # each word's, for the prediction; or the token with its confidence
    reasons: list[tuple[float, str, str]]  # the largest: effect, feature, what it matched


@dataclass(frozen=True, repr=False)
class Report(terminal.Printable):
    title: str
    evaluation: Evaluation
    calibration_error: float
    calibration: list[Bin]  # of equal width, by the confidence in the predicted label
    mistakes: list[Mistake]
    model: Summary

    @property
    def unit(self) -> str:
        return "tokens" if self.model.kind == "tagger" else "examples"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def render(self, colour: bool = False) -> str:
        figures = self.evaluation
        return (
            f"Accuracy {figures.accuracy:.2%}, macro F1 {figures.macro_f1:.2%}, "
            f"calibration error {self.calibration_error:.2%}, on {figures.examples:,} {self.unit}"
        )

    def to_html(self) -> str:
        """One page that needs no other file and runs no script."""
        from maxent_nlp.inspection.render.report_page import page

        return page(self)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """A file that is not such a page is replaced only with `force`."""
        Output(path, REPORT, force).write(self.to_html().encode("utf-8", "replace"))

    def _repr_html_(self) -> str:
        return tag("iframe", srcdoc=self.to_html(), sandbox="", style="width:100%;height:720px;border:0")


def report(estimator: Any, corpus: Any, labels: Any = None, *, top: int = 20, title: str = "Model report") -> Report:
    """On a Corpus, a path, or examples and labels. It lists the `top` most confident mistakes."""
    terminal.check_top(top)
    estimator = predictor(estimator)
    model = estimator.model_
    tagging = model.spec.recipe.tagging
    if not tagging and model.multi_label:
        raise MaxentError("A report needs one label for each text. For a multi-label model, use evaluate and inspect.")
    if isinstance(corpus, str | os.PathLike):
        corpus = read_corpus(corpus, **reading_for(model))
    if not isinstance(corpus, Corpus):
        examples = as_examples(corpus)
        corpus = Corpus(examples, as_labels(labels, len(examples)), task="tag" if tagging else "classify")
    if not len(corpus) or (not tagging and any(isinstance(label, list) for label in corpus.labels)):
        raise CorpusError("A report needs some examples, each with one label or, for a tagger, a tag for each token.")
    actual = as_classes(list(chain.from_iterable(corpus.labels)) if tagging else corpus.labels, model.classes)
    check_shared_labels(actual, model.classes)
    evaluation, predicted, confidence, starts = (_tagged if tagging else _classified)(estimator, corpus)
    correct: Bools = np.array([a == b for a, b in zip(actual, predicted, strict=True)], bool)
    wrong, mistakes = np.flatnonzero(~correct), []
    for row in wrong[np.argsort(-confidence[wrong], kind="stable")[:top]].tolist():
        at = int(starts.searchsorted(row, "right")) - 1
        rival = actual[row] if actual[row] in model.classes else None
        if tagging:
            sentence = explain(estimator, corpus.texts[at], against=rival)
            text, why = sentence.text, sentence.tokens[row - starts[at]]
            effects = [(why.span[0], why.span[1], float(confidence[row]))]
        else:
            why = explain(estimator, corpus.texts[at], predicted[row], rival)
            text, effects = why.text, [word[1:] for word in why.words]
        line, reasons = corpus.lines[at] if corpus.lines else None, [tuple(reason) for reason in why.reasons[:3]]
        mistakes.append(Mistake(at, line, text, actual[row], predicted[row], float(confidence[row]), effects, reasons))
    bins = [
        Bin(int(n), float(mean), float(hit)) for n, mean, hit in zip(*reliability(confidence, correct), strict=True)
    ]
    return Report(title, evaluation, calibration_error(confidence, correct), bins, mistakes, inspect(estimator))


def reading_for(model: Any) -> dict[str, Any]:
    """Keywords with which `read_corpus` reads a file as this model's own corpus was read."""
    recipe, training = model.spec.recipe, model.training
    if recipe.tagging:
        own = {
            "task": "tag",
            "columns": training.get("file_columns") or recipe.file.columns,
            "target": training.get("target"),
        }
    else:
        own = {"task": "classify", "known_labels": model.classes, "target": recipe.file.settings.target}
    return {"fields": recipe.file.fields(), "columns": recipe.file.columns} | own


def _classified(classifier: Any, corpus: Corpus) -> tuple[Evaluation, list[Any], Floats, Any]:
    """The evaluation; each row's predicted label and its probability; each example's first row."""
    classes, probabilities = classifier.model_.classes, classifier.predict_proba(corpus.texts)
    predicted = [classes[number] for number in probabilities.argmax(axis=1).tolist()]
    evaluation = Evaluation.of(Counter(zip(as_classes(corpus.labels, classes), predicted, strict=True)), classes)
    return evaluation, predicted, probabilities.max(axis=1), np.arange(len(corpus) + 1)


def _tagged(tagger: Any, corpus: Corpus) -> tuple[Evaluation, list[Any], Floats, Any]:
    evaluation, sentences = tagger.evaluate(corpus), tagger.tag_many(corpus.texts)
    tokens, starts = list(chain.from_iterable(sentences)), offsets(np.array([*map(len, sentences)]))
    return evaluation, [token.tag for token in tokens], np.array([token.probability for token in tokens]), starts
