"""Averaged AdaGrad for the CRF, a sentence at a time. A margin, dropout and averaging take the place of a penalty."""

import math

import numpy as np

from maxent_nlp.objective.chain.likelihood import ChainObjective, Steps
from maxent_nlp.runtime.arrays import Floats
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


def adagrad(objective: ChainObjective, variances: Floats, monitor: Monitor) -> Fit:
    """Start from the prior mean. A column's steps grow with the fourth root of its prior variance."""
    matrix, n_sentences = objective.shard.matrix, len(objective.sentences) - 1
    epochs = monitor.max_iter or min(max(_EPOCHS, math.ceil(_LEAST_SENTENCES / n_sentences)), _MOST_EPOCHS)
    unaveraged, n_entries = int(epochs * _UNAVERAGED_SHARE), len(matrix.columns)
    dropped = round(256 * min(_MOST_DROPOUT, _DROPOUT_PER_FEATURE * n_entries / matrix.n_rows))
    rates = (_RATE * variances**0.25).astype(np.float32)
    mean = objective.chain.flat.mean
    weights = np.zeros(objective.chain.flat.n_weights, np.float32)
    if mean is not None:
        weights += mean / _CALIBRATION
    sums = np.zeros((len(weights), 2), np.float32)
    random = np.random.RandomState(0)  # unlike Generator's, its stream is the same in every numpy
    # Each epoch reads the one mask from another offset.
    mask = np.frombuffer(random.bytes(n_entries + epochs * 101), np.uint8) >= dropped
    for epoch in range(epochs):
        lag_step = (epoch >= unaveraged) / ((epochs - unaveraged) * n_sentences)
        lag = (epoch - unaveraged) * n_sentences * lag_step
        steps = Steps(rates, mask[epoch * 101 :], 256 / (256 - dropped), _MARGIN, _LEAST_RESIDUAL, lag, lag_step)
        loss = objective.sweep(random.permutation(n_sentences), weights, sums, steps)
        monitor.done(loss, "loss per token", loss / matrix.n_rows, -math.inf, epochs, lambda: (weights, None))
    monitor.stop(f"ran its {epochs} epochs, ending at a loss per token of {loss / matrix.n_rows:.2g}", converged=False)
    weights += sums[:, 1]  # the mean of the iterates is the last one, less the part of each step that came too late
    weights *= _CALIBRATION
    return monitor.fit(weights)
