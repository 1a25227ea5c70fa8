"""K-fold cross-validation, for every task."""

from dataclasses import replace
from typing import TypedDict

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.python_inputs import Labelled
from maxent_nlp.evaluation.measures import accuracy, main_measure
from maxent_nlp.evaluation.scoring import evaluate_predictions
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.options import Options
from maxent_nlp.training.pipeline import fit
from maxent_nlp.training.splits import can_be_scored, split_into_folds
from maxent_nlp.training.tasks import make_task


class CrossValidation(TypedDict):
    """Means and standard deviations over the folds."""

    folds: int
    measure: str  # the one that leads for the task
    value: float
    deviation: float
    accuracy: float
    accuracy_deviation: float
    macro_f1: float
    accuracies: list[float]  # by fold


def cross_validate(
    data: Dataset, file: TemplateFile, options: Options, n_folds: int, dev: Labelled | None = None
) -> CrossValidation:
    """Score each fold with a model that is fitted to the others from scratch, vocabulary and tuning included.

    After rounds of `review`, examples that would bias the score are in no fold, and every model is trained on them.
    """
    task = make_task(data, file, options)  # a fault of the whole corpus is to be named, and not one of a fold
    is_scored = can_be_scored(data, task.held_out_share)
    scored, unscored = data.split(np.flatnonzero(is_scored), np.flatnonzero(~is_scored))
    is_stratified = len(scored) > len(unscored)  # else labels are too rare
    with data.training_job(n_folds):
        folds, _ = split_into_folds(scored, n_folds, is_stratified)
    dev_data = None if dev is None else Dataset.like(data, dev)
    values, accuracies, macro_f1s = [], [], []
    for number, held_out in enumerate(folds):
        training = replace(Dataset.join([*folds[:number], *folds[number + 1 :], unscored]), has_given_classes=True)
        model = fit(training, file, replace(options, estimate=False), dev_data).model
        predicted = model.predict(held_out.examples)
        leading = main_measure(held_out, predicted)
        values.append(leading.value)
        accuracies.append(accuracy(held_out, predicted).value)
        macro_f1s.append(evaluate_predictions(held_out, predicted).macro_f1)
    return CrossValidation(
        folds=n_folds,
        measure=leading.measure,
        value=float(np.mean(values)),
        deviation=float(np.std(values, ddof=1)),
        accuracy=float(np.mean(accuracies)),
        accuracy_deviation=float(np.std(accuracies, ddof=1)),
        macro_f1=float(np.mean(macro_f1s)),
        accuracies=accuracies,
    )
