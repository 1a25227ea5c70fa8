"""Averaged AdaGrad for the CRF, a sentence at a time. A margin, dropout and averaging take the place of a penalty."""

import math

import numpy as np

from maxent_nlp.objective.chain.likelihood import ChainObjective
from maxent_nlp.objective.chain.sweep import UpdateRule
from maxent_nlp.trainers.monitor import Fit, Monitor

_LEARNING_RATE = 0.15
_MIN_EPOCHS = 8
_MAX_EPOCHS = 50
_MIN_SENTENCE_VISITS = 10_000  # a small corpus gets more epochs, up to this many sentences in all
_UNAVERAGED_SHARE = 0.25  # the share of the epochs that run before averaging begins
_MAX_DROPOUT = 0.15
_DROPOUT_PER_FEATURE = 0.01  # a token with few features has none to spare
_BYTE_VALUES = 256  # dropout draws one random byte for each entry of the matrix
_MASK_SHIFT = 101  # all epochs share one dropout mask, and each reads it from this many entries further on
_MARGIN = 3.0  # softmax-margin: the true tag must win by this much
_CALIBRATION = 0.62  # scales the weights, which the margin inflates; it changes no ranking
_MIN_RESIDUAL = 0.04  # most labels are under it at most tokens, so most updates are saved


def adagrad(objective: ChainObjective, start: Fit | None, monitor: Monitor) -> Fit:
    """Run a set number of epochs from the prior mean, ignoring `start`, and return the averaged weights.

    A column's learning rate grows with the fourth root of its prior variance.
    """
    shards = objective.shards
    layout = objective.layout.flat
    sizes = [
        (len(data.sentence_starts) - 1, len(data.tags), len(data.columns))
        for data in map(objective.sentence_arrays, shards)
    ]
    shard_sentences, shard_tokens, shard_entries = zip(*sizes, strict=True)
    n_sentences = sum(shard_sentences)
    n_tokens = sum(shard_tokens)
    n_epochs = monitor.max_iter or _default_epochs(n_sentences)
    n_unaveraged = int(n_epochs * _UNAVERAGED_SHARE)
    n_averaged_sentences = (n_epochs - n_unaveraged) * n_sentences

    weights = np.zeros(layout.n_weights, np.float32)
    if layout.mean is not None:
        weights += layout.mean / _CALIBRATION
    sums = np.zeros((len(weights), 2), np.float32)
    rates = (_LEARNING_RATE * objective.variances**0.25).astype(np.float32)

    random = np.random.RandomState(0)  # unlike Generator's, its stream is the same in every numpy
    dropout = min(_MAX_DROPOUT, _DROPOUT_PER_FEATURE * sum(shard_entries) / n_tokens)
    min_kept_byte = round(_BYTE_VALUES * dropout)
    mask_length = max(shard_entries) + n_epochs * _MASK_SHIFT
    is_kept = np.frombuffer(random.bytes(mask_length), np.uint8) >= min_kept_byte

    lag = 0.0
    for epoch in range(n_epochs):
        loss = 0.0
        lag_step = 1 / n_averaged_sentences if epoch >= n_unaveraged else 0.0
        for index in random.permutation(len(shards)).tolist():
            rule = UpdateRule(
                sums=sums,
                rates=rates,
                is_kept=is_kept[epoch * _MASK_SHIFT :],
                kept_scale=_BYTE_VALUES / (_BYTE_VALUES - min_kept_byte),
                margin=_MARGIN,
                min_residual=_MIN_RESIDUAL,
                lag=lag,
                lag_step=lag_step,
            )
            order = random.permutation(shard_sentences[index])
            loss += objective.sweep(objective.sentence_arrays(shards[index]), order, weights, rule)
            lag += len(order) * lag_step
        monitor.record(
            objective=loss,
            measure="loss per token",
            value=loss / n_tokens,
            tol=-math.inf,
            default_max_iter=n_epochs,
            snapshot=None,
        )
    monitor.stop(f"ran its {n_epochs} epochs, ending at a loss per token of {loss / n_tokens:.2g}", converged=False)
    weights += sums[:, 1]  # the mean of the iterates is the last one, less the part of each step that came too late
    weights *= _CALIBRATION
    return monitor.result(weights)


def _default_epochs(n_sentences: int) -> int:
    wanted = math.ceil(_MIN_SENTENCE_VISITS / n_sentences)
    return min(max(_MIN_EPOCHS, wanted), _MAX_EPOCHS)
