"""Averaged AdaGrad for the CRF, a sentence at a time. A margin, dropout and averaging take the place of a penalty."""

import math

import numpy as np

from maxent_nlp.objective.chain.likelihood import ChainObjective
from maxent_nlp.objective.chain.sweep import Steps
from maxent_nlp.trainers.monitor import Fit, Monitor

_RATE = 0.15
_EPOCHS = 8
_LEAST_SENTENCES = 10_000  # a small corpus gets more epochs, up to this many sentences in all
_MOST_EPOCHS = 50
_UNAVERAGED_SHARE = 0.25  # of the epochs
_MOST_DROPOUT = 0.15
_DROPOUT_PER_FEATURE = 0.01  # a token with few features has none to spare
_MARGIN = 3.0  # softmax-margin: the true tag must win by this much
_CALIBRATION = 0.62  # on the weights, which the margin inflates; it changes no ranking
_LEAST_RESIDUAL = 0.04  # most labels are under it at most tokens, so most steps are saved


def adagrad(objective: ChainObjective, start: Fit | None, monitor: Monitor) -> Fit:
    """Start from the prior mean. A column's steps grow with the fourth root of its prior variance."""
    shards, mean = objective.shards, objective.chain.flat.mean
    sizes = np.array(
        [(len(data.bounds) - 1, len(data.tags), len(data.columns)) for data in map(objective.sentences, shards)]
    )
    n_sentences, n_tokens, n_entries = sizes.sum(axis=0).tolist()
    epochs = monitor.max_iter or min(max(_EPOCHS, math.ceil(_LEAST_SENTENCES / n_sentences)), _MOST_EPOCHS)
    unaveraged = int(epochs * _UNAVERAGED_SHARE)
    dropped = round(256 * min(_MOST_DROPOUT, _DROPOUT_PER_FEATURE * n_entries / n_tokens))
    weights = np.zeros(objective.chain.flat.n_weights, np.float32)
    if mean is not None:
        weights += mean / _CALIBRATION
    sums, rates = np.zeros((len(weights), 2), np.float32), (_RATE * objective.variances**0.25).astype(np.float32)
    random = np.random.RandomState(0)  # unlike Generator's, its stream is the same in every numpy
    # Each epoch reads the one mask from another offset.
    mask = np.frombuffer(random.bytes(int(sizes[:, 2].max()) + epochs * 101), np.uint8) >= dropped
    lag = 0.0
    for epoch in range(epochs):
        loss, lag_step = 0.0, (epoch >= unaveraged) / ((epochs - unaveraged) * n_sentences)
        for index in random.permutation(len(shards)).tolist():
            steps = Steps(
                sums, rates, mask[epoch * 101 :], 256 / (256 - dropped), _MARGIN, _LEAST_RESIDUAL, lag, lag_step
            )
            order = random.permutation(sizes[index, 0])
            loss += objective.sweep(objective.sentences(shards[index]), order, weights, steps)
            lag += len(order) * lag_step
        monitor.done(loss, "loss per token", loss / n_tokens, -math.inf, epochs, None)
    monitor.stop(f"ran its {epochs} epochs, ending at a loss per token of {loss / n_tokens:.2g}", converged=False)
    weights += sums[:, 1]  # the mean of the iterates is the last one, less the part of each step that came too late
    weights *= _CALIBRATION
    return monitor.fit(weights)
