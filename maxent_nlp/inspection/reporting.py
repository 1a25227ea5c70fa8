"""How a model does on a labelled corpus: metrics, calibration, and the mistakes of which it is surest."""

import html
import os
from collections import Counter
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from maxent_nlp.corpus import read_corpus
from maxent_nlp.corpus.types import Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.types import Labels, Texts, labelled
from maxent_nlp.errors import MaxentError
from maxent_nlp.evaluation.coverage import Coverage, coverage_curve
from maxent_nlp.evaluation.labels import Evaluation, calibration_error, reliability
from maxent_nlp.evaluation.scoring import (
    Scored,
    evaluate_predictions,
    require_shared_labels,
    scoring_set,
    status_counts,
)
from maxent_nlp.inspection.contributions import Explanation
from maxent_nlp.inspection.explanation import explain
from maxent_nlp.inspection.render import markup, terminal
from maxent_nlp.inspection.summary import Summary, inspect
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model, ModelSource, model_of, reading_for
from maxent_nlp.runtime.outputs import Output, OutputKind, PathLike, Stamp
from maxent_nlp.runtime.sparse import offsets

_CURVE_POINTS = 40
_STAMP = Stamp(b"<!-- Written by maxent-nlp report (%08x) -->\n")
REPORT = OutputKind("an unedited report", _STAMP.is_intact)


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
    actual: Label
    predicted: Label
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
    coverage: list[Coverage]  # at thresholds from high to low

    @property
    def unit(self) -> str:
        return "tokens" if self.model.kind == "tagger" else "examples"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def headlines(self) -> dict[str, float]:
        """The one that matters most comes first."""
        figures = self.evaluation
        spans = getattr(figures, "spans", None)
        shares = {
            "span F1": spans and spans.f1,
            "accuracy": figures.accuracy,
            "macro F1": figures.macro_f1,
            "accuracy on unseen words": getattr(figures, "unseen_word_accuracy", None),
            "calibration error": self.calibration_error,
        }
        return {name: share for name, share in shares.items() if share is not None}

    def label_rows(self) -> list[tuple[str, ...]]:
        unseen = self.evaluation.unseen_labels
        return [
            (
                f"{label} (not in training)" if label in unseen else str(label),
                *(f"{x:.3f}" for x in (s.precision, s.recall, s.f1)),
                f"{s.support:,}",
            )
            for label, s in self.evaluation.per_label.items()
        ]

    def commonest_labels(self, most: int) -> list[Label]:
        """In their usual order."""
        per_label = self.evaluation.per_label
        commonest = set(sorted(per_label, key=lambda label: -per_label[label].support)[:most])
        return [label for label in per_label if label in commonest]

    def render(self, colour: bool = False) -> str:
        line = ", ".join(f"{name} {share:.2%}" for name, share in self.headlines().items())
        return f"{line[0].upper()}{line[1:]}, on {self.evaluation.examples:,} {self.unit}"

    def to_html(self) -> str:
        """One page that needs no other file and runs no script."""
        return markup.render("report.html", report=self).lstrip() + "\n"

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the page. Any file but an unedited report is replaced only with `force`."""
        Output(path, REPORT, force).write(_STAMP.on(self.to_html().encode("utf-8", "replace")))

    def _repr_html_(self) -> str:
        page = html.escape(self.to_html())
        return f'<iframe srcdoc="{page}" sandbox="" style="width:100%;height:720px;border:0"></iframe>'


def report(
    estimator: ModelSource,
    corpus: Texts | PathLike,
    labels: Labels | None = None,
    *,
    top: int = 20,
    title: str = "Model report",
) -> Report:
    """On a Corpus, a path, or examples and labels. It lists the `top` most confident mistakes."""
    terminal.check_top(top)
    model = model_of(estimator)
    if model.kind == "multi-label":
        raise MaxentError("A report needs one label for each text. For a multi-label model, use evaluate and inspect.")
    if isinstance(corpus, str | os.PathLike):
        corpus = read_corpus(corpus, **reading_for(model))
    data = scoring_set(model, labelled(corpus, labels))
    require_shared_labels(data, model.classes)
    if isinstance(model, ClassificationModel):
        guessed, confidence, statuses, is_answered = Scored.of(model, data)
    else:
        guessed, statuses = model.predict(data.examples), []
        confidence = model.row_probabilities(data.examples)[np.arange(len(guessed)), guessed]
        is_answered = np.ones(len(guessed), bool)
    evaluation = evaluate_predictions(data, guessed, getattr(model, "words", ()))
    evaluation, correct = replace(evaluation, statuses=status_counts(Counter(statuses))), guessed == data.targets
    wrong = np.flatnonzero(is_answered & ~correct)
    surest = wrong[np.argsort(-confidence[wrong], kind="stable")[:top]].tolist()
    mistakes = [_mistake(model, data, row, model.classes[guessed[row]], float(confidence[row])) for row in surest]
    bins = [
        Bin(int(n), float(mean), float(hit)) for n, mean, hit in zip(*reliability(confidence, correct), strict=True)
    ]
    assert isinstance(evaluation, Evaluation)
    curve = coverage_curve(confidence, correct, is_answered)
    points = [curve[n] for n in np.unique(np.linspace(0, len(curve) - 1, _CURVE_POINTS).astype(int))]
    return Report(title, evaluation, calibration_error(confidence, correct), bins, mistakes, inspect(model), points)


def _mistake(model: Model, data: Dataset, row: int, predicted: Label, confidence: float) -> Mistake:
    starts, actual = offsets(data.lengths), data.classes[data.targets[row]]
    at = int(starts.searchsorted(row, "right")) - 1
    token = row - int(starts[at]) if model.kind == "tagging" else None
    whole = explain(model, data.examples[at], predicted, actual if actual in model.classes else None, token)
    why = whole if isinstance(whole, Explanation) else whole.tokens[0]
    effects = [(*why.span, confidence)] if why.span else [word[1:] for word in why.words]
    line = data.lines[at] if data.lines else None
    return Mistake(
        at, line, whole.text, actual, predicted, confidence, effects, [reason[:3] for reason in why.reasons[:3]]
    )
