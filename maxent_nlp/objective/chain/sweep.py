"""One pass of scaled forward-backward over sentences, which either sums the gradient or descends along it."""

import math
from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.kernels import inlined, vectorised_kernel
from maxent_nlp.runtime.prefetching import prefetch

# Two factors this small still multiply to a normal float64, so a token's total never underflows to 0.
_LEAST_EXPONENT = -300.0
_AHEAD = 32  # entries
_FIRST_SQUARES = 0.01  # keeps AdaGrad's first step short when the first gradient is tiny


class Sentences(NamedTuple):
    """A shard's arrays. The `edge_` ones are its entries whose weights depend on the previous tag."""

    bounds: Array
    tags: Array
    weights: Array
    starts: Array
    columns: Array
    values: Array
    edge_starts: Array
    edge_columns: Array
    edge_values: Array


class Parameters(NamedTuple):
    """The weights, and where each belongs. An edge cell's place is previous tag · n_labels + label."""

    weights: Array
    dense: Array  # a view of the first weights, (n_dense, n_labels)
    cell_starts: Array
    cell_labels: Array
    cell_weights: Array
    edge_groups: Array
    edge_places: Array
    edge_weights: Array
    edge_columns: Array


class Steps(NamedTuple):
    """How a sweep descends. With rates of 0 it only sums the gradient."""

    sums: Array  # by weight: the gradient or, when descending, Σ gradient² and Σ lag · step
    rates: Array  # float32, by column
    kept: Array  # by entry of the matrix
    scale: float = 1.0  # on the kept entries
    margin: float = 0.0  # by which the true tag must win at each token
    least: float = 0.0  # smaller residuals are ignored
    lag: float = 0.0  # the share of the running average that is already past
    lag_step: float = 0.0  # what each sentence adds to it


class Scratch(NamedTuple):
    """Made outside the kernel, because allocating inside lengthens its compilation."""

    emissions: Array  # one token's scores
    emitted: Array  # by token, the exp of those
    alphas: Array
    norms: Array
    beta: Array
    total: Array
    residuals: Array  # p(tag) - truth, by token and label
    active: Array
    edge_scores: Array  # (2, places): those that all tokens share, and one token's own
    edge_factors: Array  # their exp, (2, n_labels + 1, n_labels)
    pairs: Array  # the gradient of the shared edge scores, (n_labels + 1, n_labels)
    pending: Array  # that of the other edge weights, held back until the sentence is done

    @staticmethod
    def of(parameters: Parameters, longest: int) -> "Scratch":
        k, n_listed = parameters.dense.shape[1], len(parameters.weights) - parameters.dense.size
        return Scratch(
            np.empty(k, parameters.weights.dtype), np.empty((longest, k)), np.empty((longest + 1, k + 1)),
            np.empty(longest), np.empty(k + 1), np.empty(k), np.empty((longest, k)), np.empty(k, np.int64),
            np.empty((2, (k + 1) * k)), np.empty((2, k + 1, k)), np.empty((k + 1, k)), np.zeros(n_listed),
        )  # fmt: skip


@vectorised_kernel
def sweep(order: Array, data: Sentences, model: Parameters, steps: Steps, scratch: Scratch) -> float:
    """The weighted negative log-likelihood of the sentences in `order`."""
    loss, lag, shared = 0.0, steps.lag, scratch.edge_scores
    for sentence in order:
        first, stop = data.bounds[sentence], data.bounds[sentence + 1]
        for place in range(shared.shape[1]):
            shared[0, place] = 0
        for cell in range(model.edge_groups[1]):
            shared[0, model.edge_places[cell]] += model.weights[model.edge_weights[cell]]
        _exponentiate(0, scratch)
        loss += data.weights[first] * _forward(first, stop, data, model, steps, scratch)
        _backward(first, stop, data, model, steps, scratch)
        _push_edges(first, stop, lag, data, model, steps, scratch)
        _push_emissions(first, stop, lag, data, model, steps, scratch)
        lag += steps.lag_step
    return loss


@inlined
def _emission_scores(token: int, data: Sentences, model: Parameters, kept: Array, out: Array) -> None:
    dense, columns = model.dense, data.columns
    n_dense, n_labels = dense.shape
    for k in range(n_labels):
        out[k] = 0
    for entry in range(data.starts[token], data.starts[token + 1]):
        j, x = columns[entry], data.values[entry] * kept[entry]
        ahead = columns[min(entry + _AHEAD, len(columns) - 1)] * n_labels
        prefetch(dense, ahead)
        prefetch(dense, ahead + n_labels - 1)
        if j < n_dense:
            for k in range(n_labels):
                out[k] += x * dense[j, k]
        else:
            for cell in range(model.cell_starts[j - n_dense], model.cell_starts[j - n_dense + 1]):
                out[model.cell_labels[cell]] += x * model.weights[n_dense * n_labels + model.cell_weights[cell]]


@inlined
def _exponentiate(table: int, scratch: Scratch) -> None:
    """Lower one table of edge scores until the greatest is 0, and take its factors."""
    scores, factors, n_labels = scratch.edge_scores, scratch.edge_factors, len(scratch.total)
    top = scores[table, 0]
    for place in range(scores.shape[1]):
        top = max(top, scores[table, place])
    for previous in range(n_labels + 1):
        for k in range(n_labels):
            scores[table, previous * n_labels + k] -= top
            factors[table, previous, k] = math.exp(max(scores[table, previous * n_labels + k], _LEAST_EXPONENT))


@inlined
def _edge_table(token: int, data: Sentences, model: Parameters, scratch: Scratch) -> int:
    """Which table has this token's edge scores and factors: 0 if they are the shared ones, else 1, filled here."""
    if data.edge_starts[token] == data.edge_starts[token + 1]:
        return 0
    scores = scratch.edge_scores
    for place in range(scores.shape[1]):
        scores[1, place] = scores[0, place]
    for entry in range(data.edge_starts[token], data.edge_starts[token + 1]):
        group = data.edge_columns[entry] + 1
        for cell in range(model.edge_groups[group], model.edge_groups[group + 1]):
            scores[1, model.edge_places[cell]] += data.edge_values[entry] * model.weights[model.edge_weights[cell]]
    _exponentiate(1, scratch)
    return 1


@inlined
def _forward(first: int, stop: int, data: Sentences, model: Parameters, steps: Steps, scratch: Scratch) -> float:
    """Fill `emitted`, `alphas` and `norms`. Returns -log p(tags)."""
    row, total, alphas, emitted = scratch.emissions, scratch.total, scratch.alphas, scratch.emitted
    n_labels, loss = len(row), 0.0
    for k in range(n_labels + 1):
        alphas[0, k] = k == n_labels
    for t in range(stop - first):
        tag = data.tags[first + t]
        previous = data.tags[first + t - 1] if t else n_labels
        table = _edge_table(first + t, data, model, scratch)
        _emission_scores(first + t, data, model, steps.kept, row)
        row[tag] -= steps.margin
        top = row[0]
        norm = 0.0
        for k in range(n_labels):
            top = max(top, row[k])
            total[k] = 0
        for p in range(n_labels + 1):
            alpha = alphas[t, p]
            if alpha > 0:
                for k in range(n_labels):
                    total[k] += alpha * scratch.edge_factors[table, p, k]
        for k in range(n_labels):
            emitted[t, k] = math.exp(max(steps.scale * (row[k] - top), _LEAST_EXPONENT))
            norm += total[k] * emitted[t, k]
        for k in range(n_labels):
            alphas[t + 1, k] = total[k] * emitted[t, k] / norm
        alphas[t + 1, n_labels], scratch.norms[t] = 0, norm
        loss += math.log(norm) - steps.scale * (row[tag] - top) - scratch.edge_scores[table, previous * n_labels + tag]
    return loss


@inlined
def _backward(first: int, stop: int, data: Sentences, model: Parameters, steps: Steps, scratch: Scratch) -> None:
    """Fill `residuals`, `pairs` and `pending`. p(previous = p, tag = k) = alphas[t, p] · factor[p, k] · total[k]."""
    total, alphas, beta = scratch.total, scratch.alphas, scratch.beta
    pairs, factors = scratch.pairs, scratch.edge_factors
    n_labels = len(total)
    for p in range(n_labels + 1):
        beta[p] = 1
        for k in range(n_labels):
            pairs[p, k] = 0
    for t in range(stop - first - 1, -1, -1):
        token = first + t
        tag = data.tags[token]
        previous = data.tags[token - 1] if t else n_labels
        table = _edge_table(token, data, model, scratch)
        for k in range(n_labels):
            scratch.residuals[t, k] = alphas[t + 1, k] * beta[k] - (k == tag)
            total[k] = scratch.emitted[t, k] * beta[k] / scratch.norms[t]
        if abs(scratch.residuals[t, tag]) > steps.least:  # then this token's weights will be pushed
            for entry in range(data.starts[token], data.starts[token + 1]):
                prefetch(steps.sums, (data.columns[entry] * n_labels + tag) * steps.sums.shape[1])
                prefetch(steps.rates, data.columns[entry])
        for p in range(n_labels + 1):
            alpha, onward = alphas[t, p], 0.0
            for k in range(n_labels):
                share = factors[table, p, k] * total[k]
                onward += share
                pairs[p, k] += alpha * share
            beta[p] = onward
        pairs[previous, tag] -= 1
        for entry in range(data.edge_starts[token], data.edge_starts[token + 1]):
            group = data.edge_columns[entry] + 1
            for cell in range(model.edge_groups[group], model.edge_groups[group + 1]):
                p, k = divmod(model.edge_places[cell], n_labels)
                residual = alphas[t, p] * factors[1, p, k] * total[k] - (p == previous and k == tag)
                scratch.pending[model.edge_weights[cell] - model.dense.size] += data.edge_values[entry] * residual


@inlined
def _push(m: int, gradient: float, rate: float, lag: float, weights: Array, sums: Array) -> None:
    """Add to weight m's gradient or, with a rate, take AdaGrad's step."""
    if rate == 0:
        sums[m, 0] += gradient
    else:
        sums[m, 0] += gradient * gradient
        step = rate * gradient / math.sqrt(_FIRST_SQUARES + sums[m, 0])
        weights[m] -= step
        sums[m, 1] += lag * step


@inlined
def _push_edges(
    first: int, stop: int, lag: float, data: Sentences, model: Parameters, steps: Steps, scratch: Scratch
) -> None:
    weight, n_labels = data.weights[first], len(scratch.total)
    for cell in range(model.edge_groups[1]):
        p, k = divmod(model.edge_places[cell], n_labels)
        rate = steps.rates[model.edge_columns[cell]]
        _push(model.edge_weights[cell], weight * scratch.pairs[p, k], rate, lag, model.weights, steps.sums)
    for entry in range(data.edge_starts[first], data.edge_starts[stop]):
        column = data.edge_columns[entry]
        for cell in range(model.edge_groups[column + 1], model.edge_groups[column + 2]):
            m = model.edge_weights[cell]
            _push(
                m, weight * scratch.pending[m - model.dense.size], steps.rates[column], lag, model.weights, steps.sums
            )
            scratch.pending[m - model.dense.size] = 0


@inlined
def _push_emissions(
    first: int, stop: int, lag: float, data: Sentences, model: Parameters, steps: Steps, scratch: Scratch
) -> None:
    residuals, active, weights, sums = scratch.residuals, scratch.active, model.weights, steps.sums
    n_dense, n_labels = model.dense.shape
    for t in range(stop - first):
        n_active = 0
        for k in range(n_labels):
            active[n_active] = k
            n_active += abs(residuals[t, k]) > steps.least
        for entry in range(data.starts[first + t], data.starts[first + t + 1] if n_active else 0):
            j, x = data.columns[entry], steps.scale * data.values[entry] * data.weights[first]
            if not steps.kept[entry]:
                continue
            if j < n_dense:
                for n in range(n_active):
                    _push(j * n_labels + active[n], x * residuals[t, active[n]], steps.rates[j], lag, weights, sums)
            else:
                for cell in range(model.cell_starts[j - n_dense], model.cell_starts[j - n_dense + 1]):
                    m, residual = n_dense * n_labels + model.cell_weights[cell], residuals[t, model.cell_labels[cell]]
                    if abs(residual) > steps.least:
                        _push(m, x * residual, steps.rates[j], lag, weights, sums)
