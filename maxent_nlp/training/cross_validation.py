"""K-fold cross-validation, for every task."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.types import Labelled
from maxent_nlp.errors import CorpusError
from maxent_nlp.evaluation.measures import accuracy, headline
from maxent_nlp.evaluation.scoring import evaluate_predictions
from maxent_nlp.model.files import Model
from maxent_nlp.objective.scores import log_softmax
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import kept_entries, offsets
from maxent_nlp.store.in_memory import InMemory
from maxent_nlp.store.shard import Shard
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.calibration import best_factor
from maxent_nlp.training.featurising import Featurised, Split
from maxent_nlp.training.options import Options
from maxent_nlp.training.pipeline import fit, make_task
from maxent_nlp.training.problems.protocol import Job
from maxent_nlp.training.splits import split_into_folds
from maxent_nlp.training.stacking import Vectors
from maxent_nlp.training.tuning import tune


def cross_validate(
    data: Dataset, file: TemplateFile, options: Options, n_folds: int, dev: Labelled | None = None
) -> dict[str, Any]:
    """Means over the folds. Each is fitted from scratch: vocabulary, statistics and tuning included."""
    make_task(data, file, Job(data.classes, options, InMemory()))
    parts, figures = split_into_folds(data, n_folds)[0], []
    for number, held in enumerate(parts):
        training = replace(Dataset.join(parts[:number] + parts[number + 1 :]), has_given_classes=True)
        own_dev = None if dev is None else Dataset.like(data, dev)
        guessed = fit(training, file, replace(options, estimate=False), own_dev).model.predict(held.examples)
        leading = headline(held, guessed)
        figures.append((leading.value, accuracy(held, guessed).value, evaluate_predictions(held, guessed).macro_f1))
    values, accuracies, macro_f1 = np.array(figures).T
    return {
        "folds": n_folds,
        "measure": leading.measure,
        "value": float(values.mean()),
        "deviation": float(values.std(ddof=1)),
        "accuracy": float(accuracies.mean()),
        "accuracy_deviation": float(accuracies.std(ddof=1)),
        "macro_f1": float(macro_f1.mean()),
        "accuracies": accuracies.tolist(),
    }


class OutOfFold:
    """Each row's probabilities from a model that never saw it, for experiments that need many such.

    Features are found once, and the penalty is tuned once, on the first fold. `data` is in the order of the folds.
    """

    def __init__(self, data: Dataset, file: TemplateFile, n_folds: int, encoder: str | None = None) -> None:
        if data.kind == "multi-label":
            raise CorpusError(
                "This needs one label for each text, or one tag for each token; not several labels a text."
            )
        self._task = task = make_task(data, file, Job(data.classes, Options(encoder=encoder), InMemory()))
        assert isinstance(task.data, Dataset)
        kernels.expect(20_000 * len(data))
        parts, self.groups = split_into_folds(task.data, n_folds)
        self.data, self.fold_starts = Dataset.join(parts), offsets(np.array([*map(len, parts)]))
        self._features = Featurised(task.file, parts, task.job)
        self.spec, self._splits = self._features.spec, [*map(self._features.holding_out, range(n_folds))]
        self._l2: float | None = None
        self._parts = parts
        self.models: dict[int, Model] = {}  # by fold, of its templates alone; filled if `predict` is told to keep them

    def predict(
        self, n_folds: int, without: int | None = None, is_rough: bool = False, keeps_models: bool = False
    ) -> tuple[Ints, Floats]:
        """The guesses and log-probabilities for the first folds.

        `without` numbers a template to leave out. The embeddings follow the others, and then comes the whole encoder.
        """
        file, predictions, calibrates = self.spec.config.file, [], False
        block = None if without is None or without < len(file.templates) else without - len(file.templates)
        for number, split in enumerate(self._splits[:n_folds]):
            spec, training, held = split if without is None or block is not None else _without(without, split)
            problem = self._task.problem(spec, training, 0)
            if self._l2 is None:
                self._l2 = tune(problem, held).l2 if problem.is_tuned else problem.l2
            weights, calibrates = problem.solve(self._l2, is_trial=is_rough).weights, problem.calibrates
            if keeps_models:
                self.models[number] = self._task.model(spec, [problem.model(weights)])
            prediction = problem.predictor(held, with_scores=True)(weights, None)
            if len(file.embeddings) - (block is not None) > 0 and block != len(file.embeddings):
                others = Dataset.join(self._parts[:number] + self._parts[number + 1 :])
                vectors = Vectors(file, others, self._parts[number], is_dev=True)
                blend = vectors.blend(self._task.job.store, (training, held), problem, weights, block)
                prediction = blend.prediction or prediction
            predictions.append(prediction)
        guessed, scores, targets, weights = map(np.concatenate, zip(*predictions, strict=True))
        return guessed, log_softmax(scores * best_factor(scores, targets, weights) if calibrates else scores)


def _without(number: int, split: Split) -> Split:
    """The template's entries go, and its weights are pinned at 0."""
    template = split.spec.config.file.templates[number]
    pinned, store = replace(template, strength=0.0, prior=0.0), InMemory()
    blocks = [replace(block, template=pinned) if block.template is template else block for block in split.spec.blocks]
    filtered = partial(_filtered, split.spec.columns_where(lambda block: block.template is not template))
    return Split(
        split.spec.with_blocks(blocks), store.derive(filtered, split.training), store.derive(filtered, split.held_out)
    )


def _filtered(stays: Bools, shard: Shard) -> Shard:
    return replace(shard, matrix=kept_entries(shard.matrix, stays[shard.matrix.columns]))
