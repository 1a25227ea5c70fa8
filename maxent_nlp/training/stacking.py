"""Adding an encoder to a problem: weights for its vectors, its share beside the templates, and when to ask it."""

from functools import partial
from typing import NamedTuple

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.encoders.files import EncoderId
from maxent_nlp.encoders.head import EncoderHead, confidence
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.runtime.memory import allowed_bytes, spare_bytes
from maxent_nlp.store.protocol import Part, Shards, Store
from maxent_nlp.store.shard import Shard
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.problems.dense import Block, best_shares, fit_blocks
from maxent_nlp.training.problems.protocol import Prediction, Problem

MOST_ROWS = 250_000  # that the vectors' weights are fitted on; more teach so few weights little
_BYTES_PER_NUMBER = 12  # as it came, its copies on the way, and as float32
_USUAL_SHARES = np.array([0.4, 0.8])  # of the templates and of the encoder, when each alone is calibrated
_THRESHOLDS = 0.9, 0.95, 0.98
_LEAST_ROWS_TO_SKIP = 300  # held out
_MOST_CHANGED = 0.002  # the share of held-out answers that not asking may cost


class Blend(NamedTuple):
    vectors: EncoderHead
    outside_bias: float
    prediction: Prediction | None  # for the held-out rows, by weights that never saw them
    asked: float  # the share of them


class Vectors:
    """Those of the training side, or of as much of it as is needed, and then of the held-out side."""

    def __init__(self, file: TemplateFile, training: Part, held_out: Dataset, is_dev: bool) -> None:
        from maxent_nlp.encoders.embeddings import Embedder

        assert file.settings.encoder is not None
        self._is_tagging = held_out.kind == "tagging"
        embed = Embedder(EncoderId(file.settings.encoder), file.embeddings, self._is_tagging)
        head = training.head().examples
        width = sum(block.shape[1] for block in embed(head[:8]))
        most = min(MOST_ROWS, spare_bytes(allowed_bytes()) // (2 * width * _BYTES_PER_NUMBER))
        sample = training.first_rows(most)
        self.n_training, self._encoder, self._is_dev = len(sample.targets), embed.encoder.id, is_dev
        self._blocks = [Block(block, self.n_training) for block in embed([*sample.examples, *held_out.examples])]

    def blend(
        self,
        store: Store,
        shards: tuple[Shards, Shards],
        problem: Problem,
        weights: Floats | None,
        without: int | None = None,
    ) -> Blend:
        """`shards` are the training and held-out ones. `weights` are the templates', calibrated, from the first alone.

        `without` numbers a block to leave out.
        """
        training, held = (_targets(store, own, problem.n_labels) for own in shards)
        targets = np.vstack([training[: self.n_training], held])
        blocks = [block for n, block in enumerate(self._blocks) if n != without]
        fits, shares = fit_blocks(blocks, targets, self.n_training, self.n_training if self._is_dev else len(targets))
        (own_share, share), sure, bias, prediction, asked = _USUAL_SHARES, 1.0, 0.0, None, 1.0
        if weights is not None:
            predict, added = (
                problem.predictor(shards[1], with_scores=True),
                np.tensordot(shares, [fit.held_out for fit in fits], 1),
            )
            alone = predict(weights, None).scores
            assert alone is not None
            own_share, share = best_shares([alone, added], held, _USUAL_SHARES).tolist()
            bias = problem.balance(own_share * weights, lambda own: problem.predictor(shards[1])(own, share * added))
            prediction = predict(problem.balanced(own_share * weights, bias), share * added)
            if not self._is_tagging:
                sure, prediction, asked = _with_threshold(predict(weights, None), prediction)
        final = [fit.weights * np.float32(share * own) for fit, own in zip(fits, shares, strict=True)]
        return Blend(
            EncoderHead(self._encoder, final, np.full(problem.n_labels, own_share), sure), bias, prediction, asked
        )


def vectors_for(file: TemplateFile, training: Part, held_out: Dataset, is_dev: bool) -> Vectors | None:
    return Vectors(file, training, held_out, is_dev) if file.embeddings else None


def _targets(store: Store, shards: Shards, n_labels: int) -> Floats:
    return np.vstack([np.zeros((0, n_labels), np.float32), *store.map(partial(_target_table, n_labels), shards)])


def _target_table(n_labels: int, shard: Shard) -> Floats:
    return shard.add_targets(np.zeros((len(shard.targets), n_labels), np.float32), shard.weights)


def _with_threshold(alone: Prediction, blended: Prediction) -> tuple[float, Prediction, float]:
    """The least confidence past which the templates alone do about as well; what that predicts; and the share asked."""
    assert alone.scores is not None and blended.scores is not None
    sureness = confidence(alone.scores, multi_label=False)
    losses = (
        ((blended.guessed == alone.targets) * 1.0 - (alone.guessed == alone.targets))
        * alone.weights
        / alone.weights.sum()
    )
    enough = _THRESHOLDS if len(sureness) >= _LEAST_ROWS_TO_SKIP else ()
    sure = next((own for own in enough if losses[sureness > own].sum() <= _MOST_CHANGED), 1.0)
    is_asked = sureness <= sure
    scores = np.where(is_asked[:, None], blended.scores, alone.scores)
    return sure, blended._replace(guessed=scores.argmax(axis=1), scores=scores), float(is_asked.mean())
