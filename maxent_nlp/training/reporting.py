"""The last stage of a fit, which reports how it went and what to expect on new text."""

from dataclasses import asdict

import numpy as np

from maxent_nlp.corpus.reviews import UNCERTAINTY
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.evaluation.estimates import Estimate
from maxent_nlp.evaluation.measures import accuracy
from maxent_nlp.model.files import Model
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.text.text_rows import ONE_TEXT, TextRow, columns_of
from maxent_nlp.training.solving import FinishedProblem
from maxent_nlp.training.splits import TrainValidationSplit
from maxent_nlp.training.tasks.base import Task
from maxent_nlp.training.unused_templates import unused_report


def training_report(
    task: Task, split: TrainValidationSplit, model: Model, results: list[FinishedProblem]
) -> TrainingReport:
    """Report on the examples, the trainer, the validation estimate, and the templates that went unused."""
    report = task.report() | _convergence_report(results) | _validation_report(task, split, results)
    if n_hard := list(task.data.origin.sampling.values()).count(UNCERTAINTY):
        report["hard_examples"] = n_hard
    if model.support is not None:
        report |= unused_report(model.spec, model.support)
    return report


def _convergence_report(results: list[FinishedProblem]) -> TrainingReport:
    """Describe the fit that fared worst. Of several penalties and calibrations, give the median."""
    worst = max(results, key=lambda result: (not result.fit.converged, len(result.fit.history)))
    return worst.report | {
        "l2": float(np.median([result.report["l2"] for result in results])),
        "calibration": float(np.median([result.report["calibration"] for result in results])),
        "iterations": len(worst.fit.history),
        "converged": worst.fit.converged,
        "stopped": worst.fit.stopped,
    }


def _validation_report(task: Task, split: TrainValidationSplit, results: list[FinishedProblem]) -> TrainingReport:
    by_problem = [result.predicted for result in results if result.predicted is not None]
    if not by_problem:
        return {"estimate": None, "held_out_accuracy": None, "held_out_examples": 0}
    validation = split.validation
    predicted = task.join_predictions(by_problem)
    estimate = Estimate.of(validation, predicted, split.groups, split.training.head())
    report = TrainingReport(
        estimate=asdict(estimate),
        held_out_accuracy=accuracy(validation, predicted).value,
        held_out_examples=len(validation.targets),
    )
    if not split.is_dev and (n_sharing := _count_sharing_a_text(validation, split.training.head())):
        report["held_out_sharing_a_text"] = n_sharing
    if validation.kind == "multi-label":
        report["held_out_micro_f1"] = estimate.value
    return report


def _count_sharing_a_text(held_out: Dataset, training: Dataset) -> int:
    """Count the held-out rows with a text that training has too, since it was too common to keep on one side."""
    if columns_of(held_out.examples) == ONE_TEXT:
        return 0
    known = {text for row in training.examples if isinstance(row, TextRow) for text in row.texts if text.strip()}
    return sum(isinstance(row, TextRow) and not known.isdisjoint(row.texts) for row in held_out.examples)
