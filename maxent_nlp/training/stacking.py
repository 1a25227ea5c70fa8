"""The stage that stacks a pretrained encoder on the templates.

The encoder's head is fitted apart from the templates' weights. Validation examples then choose the share of each in
the score, and the confidence above which a classifier does without the encoder.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from maxent_nlp.encoders.head import EncoderHead
from maxent_nlp.encoders.identity import EncoderId
from maxent_nlp.objective.scores import confidence
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.runtime.memory import allowed_bytes, spare_bytes
from maxent_nlp.store.protocol import Shards
from maxent_nlp.store.shard import Shard
from maxent_nlp.training.encoder_head import best_shares, fit_head
from maxent_nlp.training.featurising import Features
from maxent_nlp.training.problems.dense import PrincipalComponents
from maxent_nlp.training.problems.protocol import ValidationScores
from maxent_nlp.training.solving import Solution
from maxent_nlp.training.splits import TrainValidationSplit
from maxent_nlp.training.tasks.base import Task

MAX_ROWS = 250_000  # that the head is fitted to; more would teach so few weights little
_BYTES_PER_NUMBER = 12  # of a vector: as it came, its copies on the way, and as float32
_USUAL_SHARES = np.array([0.4, 0.8])  # of the templates and of the encoder, when each alone is calibrated
_CONFIDENCE_THRESHOLDS = 0.9, 0.95, 0.98
_MIN_ROWS_FOR_A_THRESHOLD = 300  # of validation
_MAX_ACCURACY_LOST = 0.002  # by doing without the encoder above the threshold


def stack_encoder(
    task: Task,
    split: TrainValidationSplit,
    features: Features,
    solutions: Iterator[Solution],
    omitted: Collection[int] = (),
) -> Iterator[Solution]:
    """Add an encoder's head to each solution, if the templates have embeddings.

    `omitted` has the numbers of any embeddings to leave out.
    """
    kept = [number for number in range(len(task.file.embeddings)) if number not in omitted]
    if not kept:
        return solutions
    return map(Stacking(task, split, features, kept).stack, solutions)


class Stacking:
    """The encoder's vectors for a split, which serve all of the task's problems."""

    def __init__(self, task: Task, split: TrainValidationSplit, features: Features, kept: list[int]) -> None:
        from maxent_nlp.encoders.embeddings import embedder_for

        assert task.file.settings.encoder is not None
        self._task, self._features, self._is_dev = task, features, split.is_dev
        self._is_tagging = task.data.kind == "tagging"
        columns = features.spec.config.text_columns
        embed = embedder_for(EncoderId(task.file.settings.encoder), task.file.embeddings, self._is_tagging, columns)
        self._encoder = embed.encoder.id
        width = sum(vectors.shape[1] for vectors in embed(split.training.head().examples[:8]))
        rows_that_fit = spare_bytes(allowed_bytes()) // (2 * width * _BYTES_PER_NUMBER)
        training = split.training.first_rows(min(MAX_ROWS, rows_that_fit))
        self._n_training = len(training.targets)
        vectors = embed([*training.examples, *split.validation.examples])
        self._embeddings = [PrincipalComponents(vectors[number], self._n_training) for number in kept]

    def stack(self, solution: Solution) -> Solution:
        """Return the solution with a head for the encoder, and with validation scores that include it."""
        split, n_labels = self._features.split, solution.problem.n_labels
        training_shards = self._task.labelled(split.training if split else self._features.shards, solution.number)
        validation_shards = self._task.labelled(split.validation, solution.number) if split else []
        training_targets = self._target_table(training_shards, n_labels)[: self._n_training]
        validation_targets = self._target_table(validation_shards, n_labels)
        targets = np.vstack([training_targets, validation_targets])
        head = fit_head(self._embeddings, targets, self._n_training, trains_on_validation=not self._is_dev)

        (template_share, encoder_share), outside_bias = _USUAL_SHARES, 0.0
        threshold, call_rate, stacked = 1.0, 1.0, None
        if solution.validated is not None:
            trial, problem = solution.validated
            assert problem is not None
            alone = problem.predictor(validation_shards, with_scores=True)(trial.calibrated_weights)
            assert alone.scores is not None
            shares = best_shares([alone.scores, head.validation_scores], validation_targets, _USUAL_SHARES)
            template_share, encoder_share = shares.tolist()
            weights = template_share * trial.calibrated_weights
            added = encoder_share * head.validation_scores
            outside_bias = problem.tune_outside_bias(weights, problem.predictor(validation_shards, added=added))
            predict = problem.predictor(validation_shards, with_scores=True, added=added)
            stacked = predict(weights)
            if outside_bias:  # it improves the tags, but would miscalibrate the scores
                biased = predict(problem.with_outside_bias(weights, outside_bias))
                stacked = stacked._replace(predicted=biased.predicted)
            if not self._is_tagging:
                threshold, call_rate, stacked = _skip_when_confident(alone, stacked)

        hyperparameters = solution.hyperparameters._replace(outside_bias=outside_bias)
        if self._is_tagging:  # a tagger always runs the encoder, so the templates' share can go into their weights
            hyperparameters = hyperparameters._replace(calibration=hyperparameters.calibration * template_share)
        encoder_head = EncoderHead(
            self._encoder, head.scaled_weights(encoder_share), np.full(n_labels, template_share), threshold
        )
        return replace(
            solution,
            hyperparameters=hyperparameters,
            validation=stacked,
            encoder_head=encoder_head,
            encoder_call_rate=call_rate,
        )

    def _target_table(self, shards: Shards, n_labels: int) -> Floats:
        """Return each row's target as a distribution, times the row's weight."""
        by_shard = self._task.job.store.map(partial(_shard_targets, n_labels), shards)
        return np.vstack([np.zeros((0, n_labels), np.float32), *by_shard])


def _shard_targets(n_labels: int, shard: Shard) -> Floats:
    return shard.add_targets(np.zeros((len(shard.targets), n_labels), np.float32), shard.weights)


def _skip_when_confident(alone: ValidationScores, stacked: ValidationScores) -> tuple[float, float, ValidationScores]:
    """Find the lowest confidence above which the templates alone do about as well as with the encoder.

    Return that threshold, the share of rows that still need the encoder, and the scores that result.
    """
    assert alone.scores is not None and stacked.scores is not None
    confidences = confidence(alone.scores, multi_label=False)
    gains = (stacked.predicted == alone.targets) * 1.0 - (alone.predicted == alone.targets)  # by the encoder
    accuracy_gains = gains * alone.row_weights / alone.row_weights.sum()
    threshold = 1.0
    if len(confidences) >= _MIN_ROWS_FOR_A_THRESHOLD:
        for candidate in _CONFIDENCE_THRESHOLDS:
            if accuracy_gains[confidences > candidate].sum() <= _MAX_ACCURACY_LOST:
                threshold = candidate
                break
    needs_encoder = confidences <= threshold
    scores = np.where(needs_encoder[:, None], stacked.scores, alone.scores)
    return threshold, float(needs_encoder.mean()), stacked._replace(predicted=scores.argmax(axis=1), scores=scores)
