"""One pass of scaled forward-backward over sentences, which either sums the gradient or descends along it."""

import math
from typing import Any

import numpy as np

from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.kernels import inlined, vectorised_kernel
from maxent_nlp.runtime.prefetching import prefetch

# Two factors this small still multiply to a normal float64, so a token's total never underflows to 0.
_LEAST_EXPONENT = -300.0
_AHEAD = 32  # entries
_FIRST_SQUARES = 0.01  # keeps AdaGrad's first step short when the first gradient is tiny


@inlined
def _push(m: int, gradient: float, rate: float, lag: float, weights: Array, sums: Array) -> None:
    """With rate 0, sums[m] holds the gradient. Otherwise it holds Σ gradient² and Σ lag · step, and AdaGrad steps."""
    if rate == 0:
        sums[m, 0] += gradient
    else:
        sums[m, 0] += gradient * gradient
        step = rate * gradient / math.sqrt(_FIRST_SQUARES + sums[m, 0])
        weights[m] -= step
        sums[m, 1] += lag * step


@inlined
def _exponentiate(scores: Array, factors: Array, table: int) -> float:
    """factors[table] = exp(scores - top); returns top."""
    top = scores[0]
    for k in range(len(scores)):
        top = max(top, scores[k])
    for k in range(len(scores)):
        factors[table, k] = math.exp(max(scores[k] - top, _LEAST_EXPONENT))
    return top


def workspace(n_listed: int, n_labels: int, longest: int, dtype: Any) -> tuple[Array, ...]:
    """Made here because allocating inside a kernel lengthens its compilation."""
    n_places = (n_labels + 1) * n_labels
    shared, own, pairs = np.empty((3, n_places))
    factors = np.empty((2, n_places))  # exp of `shared` and of `own`
    return (
        np.zeros(n_listed),  # the gradient of edge weights, held back until the sentence is done
        *np.empty((2, longest, n_labels)), np.empty((longest + 1, n_labels + 1)), np.empty(longest),
        np.empty(n_labels, dtype), np.empty(n_labels), np.empty(n_labels + 1), np.empty(n_labels, np.int64),
        shared, own, factors, factors.reshape(2, -1, n_labels), pairs, pairs.reshape(-1, n_labels),
    )  # fmt: skip


@vectorised_kernel
def sweep(
    order: Array, sentences: Array, tags: Array, starts: Array, columns: Array, values: Array,
    cell_starts: Array, cell_labels: Array, cell_weights: Array,
    edge_starts: Array, edge_columns: Array, edge_values: Array, groups: Array, places: Array, edge_weights: Array,
    dense: Array, weights: Array, sums: Array, kept: Array, scale: float,
    rates: Array, edge_rates: Array, margin: float, least: float, lag: float, lag_step: float,
    pending: Array, emitted: Array, residuals: Array, alphas: Array, norms: Array, row: Array, total: Array,
    beta: Array, active: Array, shared: Array, own: Array, factors: Array, factor: Array, pairs: Array, pair: Array,
) -> float:  # fmt: skip
    """The negative log-likelihood of the sentences in `order`.

    An edge cell's place is previous · K + label. Entry e of the matrix counts `scale` times if kept[e], and otherwise
    not at all. The true tag's score is lowered by `margin`. A residual under `least` is ignored.
    The arguments from `pending` on are `workspace`'s.
    """
    n_dense, n_labels = dense.shape
    first_listed, n_places = n_dense * n_labels, (n_labels + 1) * n_labels
    loss = 0.0
    for sentence in order:
        first, length = sentences[sentence], sentences[sentence + 1] - sentences[sentence]
        for place in range(n_places):
            shared[place] = pairs[place] = 0
        for cell in range(groups[1]):
            shared[places[cell]] += weights[edge_weights[cell]]
        shared_top = _exponentiate(shared, factors, 0)
        for k in range(n_labels + 1):
            alphas[0, k], beta[k] = k == n_labels, 1

        for turn in range(2 * length):  # forward, then backward
            t = turn if turn < length else 2 * length - 1 - turn
            token = first + t
            previous = tags[token - 1] if t else n_labels
            tag = tags[token]
            gold = previous * n_labels + tag
            varies, edge_score = int(edge_starts[token + 1] > edge_starts[token]), shared[gold] - shared_top
            if varies:
                for place in range(n_places):
                    own[place] = shared[place]
                for entry in range(edge_starts[token], edge_starts[token + 1]):
                    for cell in range(groups[edge_columns[entry] + 1], groups[edge_columns[entry] + 2]):
                        own[places[cell]] += edge_values[entry] * weights[edge_weights[cell]]
                edge_score = own[gold] - _exponentiate(own, factors, 1)

            if turn < length:
                for k in range(n_labels):
                    row[k], total[k] = 0, 0
                for entry in range(starts[token], starts[token + 1]):
                    j, x = columns[entry], values[entry] * kept[entry]
                    ahead = columns[min(entry + _AHEAD, len(columns) - 1)] * n_labels
                    prefetch(dense, ahead)
                    prefetch(dense, ahead + n_labels - 1)
                    if j < n_dense:
                        for k in range(n_labels):
                            row[k] += x * dense[j, k]
                    else:
                        for cell in range(cell_starts[j - n_dense], cell_starts[j - n_dense + 1]):
                            row[cell_labels[cell]] += x * weights[first_listed + cell_weights[cell]]
                row[tag] -= margin
                top = row[0]
                for k in range(n_labels):
                    top = max(top, row[k])
                for p in range(n_labels + 1):
                    alpha = alphas[t, p]
                    if alpha > 0:
                        for k in range(n_labels):
                            total[k] += alpha * factor[varies, p, k]
                norm = 0.0
                for k in range(n_labels):
                    emitted[t, k] = math.exp(max(scale * (row[k] - top), _LEAST_EXPONENT))
                    norm += total[k] * emitted[t, k]
                for k in range(n_labels):
                    alphas[t + 1, k] = total[k] * emitted[t, k] / norm
                alphas[t + 1, n_labels], norms[t] = 0, norm
                loss += math.log(norm) - scale * (row[tag] - top) - edge_score
                continue

            # p(previous = p, tag = k) = alphas[t, p] · factor[p, k] · total[k]
            for k in range(n_labels):
                residuals[t, k] = alphas[t + 1, k] * beta[k] - (k == tag)
                total[k] = emitted[t, k] * beta[k] / norms[t]
            if abs(residuals[t, tag]) > least:  # then this token's weights will be pushed
                for entry in range(starts[token], starts[token + 1]):
                    prefetch(sums, (columns[entry] * n_labels + tag) * sums.shape[1])
                    prefetch(rates, columns[entry])
            for p in range(n_labels + 1):
                alpha, onward = alphas[t, p], 0.0
                for k in range(n_labels):
                    share = factor[varies, p, k] * total[k]
                    onward += share
                    pair[p, k] += alpha * share
                beta[p] = onward
            pairs[gold] -= 1
            for entry in range(edge_starts[token], edge_starts[token + 1]):
                for cell in range(groups[edge_columns[entry] + 1], groups[edge_columns[entry] + 2]):
                    p, k = places[cell] // n_labels, places[cell] % n_labels
                    residual = alphas[t, p] * factor[1, p, k] * total[k] - (places[cell] == gold)
                    pending[edge_weights[cell] - first_listed] += edge_values[entry] * residual

        for cell in range(groups[1]):
            _push(edge_weights[cell], pairs[places[cell]], edge_rates[cell], lag, weights, sums)
        for t in range(length):
            token, n_active = first + t, 0
            for entry in range(edge_starts[token], edge_starts[token + 1]):
                for cell in range(groups[edge_columns[entry] + 1], groups[edge_columns[entry] + 2]):
                    m = edge_weights[cell]
                    _push(m, pending[m - first_listed], edge_rates[cell], lag, weights, sums)
                    pending[m - first_listed] = 0
            for k in range(n_labels):
                active[n_active] = k
                n_active += abs(residuals[t, k]) > least
            if not n_active:
                continue
            for entry in range(starts[token], starts[token + 1]):
                j, x = columns[entry], scale * values[entry]
                if not kept[entry]:
                    continue
                if j < n_dense:
                    for n in range(n_active):
                        _push(j * n_labels + active[n], x * residuals[t, active[n]], rates[j], lag, weights, sums)
                else:
                    for cell in range(cell_starts[j - n_dense], cell_starts[j - n_dense + 1]):
                        residual = residuals[t, cell_labels[cell]]
                        if abs(residual) > least:
                            _push(first_listed + cell_weights[cell], x * residual, rates[j], lag, weights, sums)
        lag += lag_step
    return loss
