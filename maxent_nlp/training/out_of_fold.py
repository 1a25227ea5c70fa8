"""Out-of-fold predictions for `ablate`, `suggest` and `review`, which need many fits on one corpus.

Each fold goes through the stages of `fit`, with itself as the dev examples. Two things are done once to save time:
the features are found once, and the templates' hyperparameters are tuned once, on the first fold. An encoder's head
and its share are tuned on each fold that is scored, as they are on the held-out part of a fit.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.model.files import Model
from maxent_nlp.objective.scores import log_softmax
from maxent_nlp.runtime.arrays import Array, Bools, Floats, Ints
from maxent_nlp.runtime.sparse import filter_entries, length_offsets
from maxent_nlp.store.shard import Shard
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.featurising import Features, FeatureSplit, FeaturisedParts
from maxent_nlp.training.options import Options
from maxent_nlp.training.problems.protocol import Hyperparameters, ValidationScores
from maxent_nlp.training.solving import Solution, finish, run_trials, solve_for_validation
from maxent_nlp.training.splits import TrainValidationSplit, can_be_scored, split_into_folds
from maxent_nlp.training.stacking import stack_encoder
from maxent_nlp.training.tasks import IN_MEMORY, make_task
from maxent_nlp.training.tuning import best_calibration


class Omission(NamedTuple):
    """What an ablation leaves out of the model: one template, or some of the embeddings."""

    name: str = ""
    template: int | None = None  # its number among the file's templates
    embeddings: tuple[int, ...] = ()  # their numbers among the file's embeddings


def omissions(file: TemplateFile) -> list[Omission]:
    """Return all that can be left out: each template, each embedding, and the whole encoder."""
    templates = [Omission(template.name, template=number) for number, template in enumerate(file.templates)]
    embeddings = [Omission(template.name, embeddings=(number,)) for number, template in enumerate(file.embeddings)]
    encoder = [Omission("encoder", embeddings=tuple(range(len(embeddings))))] if embeddings else []
    return templates + embeddings + encoder


_NOTHING = Omission()


class OutOfFoldPredictions(NamedTuple):
    """What models that never saw some rows say about them.

    A task with several labels per text has a problem for each, whose answers are no and yes. Any other has one problem.
    """

    predicted: Array  # as `Model.predict` gives them
    log_probabilities: Floats  # (n_rows, n_problems, n_answers)
    best_answers: Ints  # (n_rows, n_problems)
    given_answers: Ints  # the same, as the corpus has them
    models: list[Model]  # by fold, of the templates alone; empty unless they were asked for

    def of_answers(self, answers: Ints) -> Floats:
        """Return the log-probability of one answer for each row and problem."""
        return np.take_along_axis(self.log_probabilities, answers[:, :, None], axis=2)[:, :, 0]


class OutOfFold:
    """A corpus cut into folds and featurised. Its `data` has the examples in the order of the folds."""

    def __init__(
        self, data: Dataset, file: TemplateFile, n_folds: int, encoder: str | None = None, is_rough: bool = False
    ) -> None:
        """Split, featurise and tune. Rough fits only rank rows: they may stop early, and tune no outside bias."""
        self._task = task = make_task(data, file, Options(encoder=encoder))
        assert isinstance(task.data, Dataset)
        with data.training_job(n_folds):
            self._folds, self.groups = split_into_folds(task.data, n_folds)
            self.data = Dataset.join(self._folds)
            self.fold_starts = length_offsets(self._folds)
            parts = FeaturisedParts(task, self._folds)
            self.spec = parts.spec
            self._feature_splits = [parts.holding_out(fold)._replace(is_dev=True) for fold in range(n_folds)]
            self._is_rough = is_rough
            self._hyperparameters = [self._tune(number) for number in range(task.n_problems)]

    def can_be_scored(self) -> Bools:
        """Tell for each example of `data` whether its predictions stand for those of a new text."""
        return can_be_scored(self.data, self._task.held_out_share)

    def predict(self, n_folds: int, without: Omission = _NOTHING, keeps_models: bool = False) -> OutOfFoldPredictions:
        """Predict the rows of the first `n_folds` folds."""
        with self.data.training_job(n_folds):
            by_fold = [self._predict_fold(fold, without, keeps_models) for fold in range(n_folds)]
        scores_by_fold = [scores for scores, _ in by_fold]
        pooled = [ValidationScores.join(of_one_problem) for of_one_problem in zip(*scores_by_fold, strict=True)]
        best_answers = [scores.predicted for scores in pooled]
        return OutOfFoldPredictions(
            predicted=self._task.join_predictions(best_answers),
            log_probabilities=np.stack([self._calibrated(scores) for scores in pooled], axis=1),
            best_answers=np.stack(best_answers, axis=1),
            given_answers=np.stack([scores.targets for scores in pooled], axis=1),
            models=[model for _, model in by_fold if model is not None],
        )

    def _tune(self, number: int) -> Hyperparameters | None:
        """Tune a problem on the first fold. The calibration is left until all the folds are predicted."""
        task = self._task
        tunes_outside_bias = task.tunes_outside_bias and not self._is_rough
        if not task.tunes_l2 and not tunes_outside_bias:
            return None
        return run_trials(task, self._feature_splits[0], number).trial.hyperparameters._replace(calibration=1.0)

    def _predict_fold(
        self, fold: int, without: Omission, keeps_model: bool
    ) -> tuple[list[ValidationScores], Model | None]:
        """Return each problem's scores for the fold, and perhaps the model of the templates that gave them."""
        task, feature_split = self._task, self._feature_splits[fold]
        if without.template is not None:
            feature_split = _without_template(without.template, feature_split)
        trimmed_models = []

        def solve_problems() -> Iterator[Solution]:
            for number, hyperparameters in enumerate(self._hyperparameters):
                solution = solve_for_validation(
                    task, feature_split, number, hyperparameters, is_rough=self._is_rough, with_scores=True
                )
                if keeps_model:
                    trimmed_models.append(finish(solution).model)
                yield solution

        solutions = solve_problems()
        if task.file.embeddings:
            features = Features(feature_split.spec, feature_split.training, feature_split)
            solutions = stack_encoder(task, self._split(fold), features, solutions, without.embeddings)
        scores = [solution.validation for solution in solutions if solution.validation is not None]
        return scores, task.join_models(feature_split.spec, trimmed_models) if keeps_model else None

    def _split(self, fold: int) -> TrainValidationSplit:
        training = Dataset.join(self._folds[:fold] + self._folds[fold + 1 :])
        groups = self.groups[self.fold_starts[fold] : self.fold_starts[fold + 1]]
        return TrainValidationSplit(training, self._folds[fold], groups, is_dev=True)

    def _calibrated(self, pooled: ValidationScores) -> Floats:
        """Return the log-probabilities, with one calibration for all the folds if the templates ask for it."""
        _, scores, targets, row_weights = pooled
        assert scores is not None
        if self._task.file.settings.calibrate:
            scores = scores * best_calibration(scores, targets, row_weights)
        return log_softmax(scores)


def _without_template(number: int, split: FeatureSplit) -> FeatureSplit:
    """Take a template's entries out of the matrices, and pin its weights at 0."""
    spec = split.spec
    template = spec.config.file.templates[number]
    pinned = replace(template, strength=0.0, prior=0.0)
    blocks = [replace(block, template=pinned) if block.template is template else block for block in spec.blocks]
    drop_entries = partial(_keep_columns, spec.columns_where(lambda block: block.template is not template))
    return split._replace(
        spec=spec.with_blocks(blocks),
        training=IN_MEMORY.derive(drop_entries, split.training),
        validation=IN_MEMORY.derive(drop_entries, split.validation),
    )


def _keep_columns(is_kept: Bools, shard: Shard) -> Shard:
    return replace(shard, matrix=filter_entries(shard.matrix, is_kept[shard.matrix.columns]))
