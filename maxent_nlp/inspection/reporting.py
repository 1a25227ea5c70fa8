"""How a model does on a labelled corpus: metrics, calibration, and its most confident mistakes."""

import html
import os
from collections import Counter
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.corpus import read_corpus
from maxent_nlp.corpus.types import Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.python_inputs import Labels, Texts, labelled
from maxent_nlp.data.sampling import examples_to_score
from maxent_nlp.evaluation.coverage import Coverage, CurvePoint, Outcomes
from maxent_nlp.evaluation.labels import MultiLabelEvaluation, PrecisionRecall, calibration_error, reliability
from maxent_nlp.evaluation.measures import are_right, pad_unseen_labels
from maxent_nlp.evaluation.scoring import (
    AnyEvaluation,
    ScoredExamples,
    evaluate_predictions,
    evaluation_dataset,
    require_shared_labels,
    status_counts,
)
from maxent_nlp.inspection.answers import Answer, row_answers, shown_answer
from maxent_nlp.inspection.contributions import Explanation
from maxent_nlp.inspection.explanation import explain
from maxent_nlp.inspection.render import markup, terminal
from maxent_nlp.inspection.summary import ModelSummary, inspect
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model, ModelSource, corpus_options_for, resolve_model
from maxent_nlp.model.predictions import Status
from maxent_nlp.runtime.arrays import Array, Bools, Floats, Ints
from maxent_nlp.runtime.outputs import Output, OutputKind, PathLike, Stamp
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.text.span_tags import marks_words

_CURVE_POINTS = 40
_PRECISIONS = 0.8, 0.9, 0.95, 0.99  # for which the page gives a threshold
_REASONS_SHOWN = 3
_STAMP = Stamp(b"<!-- Written by maxent-nlp report (%08x) -->\n")
REPORT = OutputKind("an unedited report", _STAMP.is_intact)


@dataclass(frozen=True)
class Bin:
    """The predictions whose confidence lies in one range, with their mean confidence and their accuracy."""

    count: int
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Mistake:
    """A wrong prediction, and the reasons for it."""

    example: int  # its position in the corpus, from 0
    line: int | None  # in the file
    text: str
    actual: Answer
    predicted: Answer
    confidence: float
    effects: list[tuple[int, int, float]]  # each word's, for the prediction; or the token with its confidence
    reasons: list[tuple[float, str, str]]  # the largest: effect, feature, what it matched


@dataclass(frozen=True)
class MultiLabelMistake(Mistake):
    """A wrong set of labels. The confidence and the reasons are those of its most confident wrong yes or no."""

    disputed: Label  # the label of that yes or no


@dataclass(frozen=True, repr=False)
class Report(terminal.Printable):
    """All that the page shows."""

    title: str
    evaluation: AnyEvaluation
    calibration_error: float
    calibration: list[Bin]  # of equal width, by the probability of the predicted label, or set of labels
    mistakes: list[Mistake]
    model: ModelSummary
    coverage: list[CurvePoint]  # at thresholds from high to low; none if a text may have several labels
    thresholds: dict[float, Coverage]  # by precision, as `evaluate --precision` gives them; for one label a text

    @property
    def unit(self) -> str:
        return "tokens" if self.model.kind == "tagger" else "examples"

    @property
    def is_multi_label(self) -> bool:
        return isinstance(self.evaluation, MultiLabelEvaluation)

    @property
    def span_types(self) -> dict[str, PrecisionRecall]:
        """The scores of each type of entity or chunk, if the tags mark any."""
        return {name: scores for name, scores in getattr(self.evaluation, "per_span_type", {}).items() if name}

    @property
    def is_segmenter(self) -> bool:
        return not self.span_types and marks_words(list(self.evaluation.per_label))

    @property
    def mean_error(self) -> float | None:
        return getattr(self.evaluation, "mean_error", None)

    def to_dict(self) -> dict[str, Any]:
        """Return what `report --json` prints."""
        thresholds = {str(precision): found._asdict() for precision, found in self.thresholds.items()}
        return asdict(self) | {"thresholds": thresholds}

    def headlines(self) -> dict[str, float]:
        """Return the main figures by name. The one that matters most comes first."""
        figures = self.evaluation
        spans = getattr(figures, "spans", None)
        shares = {
            "word F1" if self.is_segmenter else "span F1": None if spans is None else spans.f1,
            "micro F1": getattr(figures, "micro_f1", None),
            "accuracy": figures.accuracy,
            "macro F1": figures.macro_f1,
            "accuracy on unseen words": getattr(figures, "unseen_word_accuracy", None),
            "calibration error": self.calibration_error,
        }
        return {name: share for name, share in shares.items() if share is not None}

    def label_rows(self) -> list[tuple[str, ...]]:
        """Return the cells of the table of labels or, if the tags mark typed spans, of those types."""
        rows: list[tuple[str, ...]] = []
        for label, scores in (self.span_types or self.evaluation.per_label).items():
            name = f"{label} (not in training)" if label in self.evaluation.unseen_labels else str(label)
            rows.append((name, *scores.to_cells(".3f"), f"{scores.support:,}"))
        return rows

    def threshold_rows(self) -> list[tuple[str, ...]]:
        """Return the cells of the table of thresholds."""
        rows: list[tuple[str, ...]] = []
        for precision, found in self.thresholds.items():
            if found.reached:
                rows.append((f"{precision:.0%}", f"{found.threshold:g}", f"{found.answered:.1%}"))
            else:
                reason = f"needs about {found.examples_needed:,} examples" if found.examples_needed else "out of reach"
                rows.append((f"{precision:.0%}", "none", reason))
        return rows

    def commonest_labels(self, limit: int) -> list[Label]:
        """Return up to this many of the commonest labels, in their usual order."""
        per_label = self.evaluation.per_label
        commonest = set(sorted(per_label, key=lambda label: -per_label[label].support)[:limit])
        return [label for label in per_label if label in commonest]

    def render(self, colour: bool = False) -> str:
        """Return the main figures as one line."""
        line = ", ".join(f"{name} {share:.2%}" for name, share in self.headlines().items())
        if self.mean_error is not None:
            line += f", mean error {self.mean_error:.2f} if the labels are a scale"
        return f"{line[0].upper()}{line[1:]}, on {self.evaluation.examples:,} {self.unit}"

    def to_html(self) -> str:
        """Return one page that needs no other file and runs no script."""
        return markup.render("report.html", report=self, shown_answer=shown_answer).lstrip() + "\n"

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the page. Any file but an unedited report is replaced only with `force`."""
        Output(path, REPORT, force).write(_STAMP.append_to(self.to_html().encode("utf-8", "replace")))

    def _repr_html_(self) -> str:
        page = html.escape(self.to_html())
        return f'<iframe srcdoc="{page}" sandbox="" style="width:100%;height:720px;border:0"></iframe>'


class _Predictions(NamedTuple):
    """A model's predictions for the rows of a corpus."""

    predicted: Array  # with several labels per text, a column for each of the corpus's classes
    confidence: Floats  # the probability of the whole prediction
    statuses: list[Status]  # none for a tagger
    is_answered: Bools  # whether `predict` would give an answer at all
    probabilities: Floats  # by label


def report(
    estimator: ModelSource,
    corpus: Texts | PathLike,
    labels: Labels | None = None,
    *,
    top: int = 20,
    title: str = "Model report",
) -> Report:
    """Report on a Corpus, a path, or examples and labels, and list the `top` most confident mistakes."""
    terminal.check_top(top)
    model = resolve_model(estimator)
    if isinstance(corpus, str | os.PathLike):
        corpus = read_corpus(corpus, **corpus_options_for(model))
    data = evaluation_dataset(model, labelled(corpus, labels))
    positions = examples_to_score(data)
    data = data.take(positions)
    require_shared_labels(data, model.classes)
    predictions = _predict(model, data)
    evaluation = evaluate_predictions(data, predictions.predicted, model)
    confidence, is_right = predictions.confidence, are_right(data, predictions.predicted)
    bins = [
        Bin(int(count), float(mean_confidence), float(accuracy))
        for count, mean_confidence, accuracy in zip(*reliability(confidence, is_right), strict=True)
    ]
    outcomes = Outcomes(confidence, is_right, predictions.is_answered)
    precisions = _PRECISIONS if data.kind == "multiclass" else ()
    wrong_rows = np.flatnonzero(predictions.is_answered & ~is_right)
    if data.kind == "multi-label":
        mistakes, coverage = _multi_label_mistakes(model, data, predictions, wrong_rows, top), []
    else:
        most_confident = wrong_rows[np.argsort(-confidence[wrong_rows], kind="stable")[:top]]
        mistakes = [_mistake(model, data, predictions, row) for row in most_confident.tolist()]
        curve = outcomes.curve()
        coverage = [curve[point] for point in np.unique(np.linspace(0, len(curve) - 1, _CURVE_POINTS).astype(int))]
    return Report(
        title=title,
        evaluation=replace(evaluation, statuses=status_counts(Counter(predictions.statuses))),
        calibration_error=calibration_error(confidence, is_right),
        calibration=bins,
        mistakes=[replace(mistake, example=int(positions[mistake.example])) for mistake in mistakes],
        model=inspect(model),
        coverage=coverage,
        thresholds={precision: outcomes.for_precision(precision) for precision in precisions},
    )


def _predict(model: Model, data: Dataset) -> _Predictions:
    if not isinstance(model, ClassificationModel):
        tags, marginals = model.predict(data.examples), model.row_probabilities(data.examples)
        return _Predictions(tags, marginals[np.arange(len(tags)), tags], [], np.ones(len(tags), bool), marginals)
    predicted, p, statuses, is_answered = ScoredExamples.of(model, data)
    if not model.multi_label:
        return _Predictions(predicted, p.max(axis=1), statuses, is_answered, p)
    predicted, p = pad_unseen_labels(predicted, data), pad_unseen_labels(p, data)
    return _Predictions(predicted, np.maximum(p, 1 - p).prod(axis=1), statuses, is_answered, p)


def _mistake(model: Model, data: Dataset, predictions: _Predictions, row: int) -> Mistake:
    starts = offsets(data.lengths)
    example = int(starts.searchsorted(row, "right")) - 1
    token = row - int(starts[example]) if model.kind == "tagging" else None
    actual, predicted = data.classes[data.targets[row]], model.classes[predictions.predicted[row]]
    confidence = float(predictions.confidence[row])
    whole = explain(model, data.examples[example], predicted, actual if actual in model.classes else None, token)
    why = whole if isinstance(whole, Explanation) else whole.tokens[0]
    return Mistake(
        example=example,
        line=data.lines[example] if data.lines else None,
        text=whole.text,
        actual=actual,
        predicted=predicted,
        confidence=confidence,
        effects=[(*why.span, confidence)] if why.span else _word_effects(why),
        reasons=_main_reasons(why),
    )


def _multi_label_mistakes(
    model: Model, data: Dataset, predictions: _Predictions, wrong_rows: Ints, top: int
) -> list[Mistake]:
    """List the texts with the most confident wrong yes or no. The model is certain of no for a label that it lacks."""
    is_wrong = (predictions.predicted != data.target_table())[wrong_rows]
    p = predictions.probabilities[wrong_rows]
    wrong_confidence = np.maximum(p, 1 - p) * is_wrong
    order = np.argsort(-wrong_confidence.max(axis=1), kind="stable")[:top]
    rows = wrong_rows[order]
    answers = zip(row_answers(data, rows), row_answers(data, rows, predictions.predicted), strict=True)
    mistakes: list[Mistake] = []
    for row, by_label, (actual, predicted) in zip(rows.tolist(), wrong_confidence[order], answers, strict=True):
        label = int(by_label.argmax())
        is_known = label < len(model.classes)
        why = explain(model, data.examples[row], data.classes[label] if is_known else None)
        assert isinstance(why, Explanation)
        sign = 1 if predictions.predicted[row, label] else -1  # effects are to speak for the model's yes or no
        mistakes.append(
            MultiLabelMistake(
                example=row,
                line=data.lines[row] if data.lines else None,
                text=why.text,
                actual=actual,
                predicted=predicted,
                confidence=float(by_label[label]),
                effects=_word_effects(why, sign) if is_known else [],
                reasons=_main_reasons(why, sign) if is_known else [],
                disputed=data.classes[label],
            )
        )
    return mistakes


def _word_effects(why: Explanation, sign: int = 1) -> list[tuple[int, int, float]]:
    return [(word.start, word.end, sign * word.effect) for word in why.words]


def _main_reasons(why: Explanation, sign: int = 1) -> list[tuple[float, str, str]]:
    return [(sign * reason.effect, reason.feature, reason.matched) for reason in why.reasons[:_REASONS_SHOWN]]
