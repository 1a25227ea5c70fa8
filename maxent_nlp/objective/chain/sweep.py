"""One pass of scaled forward-backward over sentences, which either sums the gradient or descends along it.

In the loops, t counts tokens from the start of the sentence, p is a previous tag, k a label, j a column, x its value,
and m an index into the weights. A pair is p · n_labels + k. BOS is the previous tag n_labels.

numba may reorder the sums here, so even rearranging an expression can change the last bits of a model.
"""

import math
from typing import NamedTuple

import numpy as np

from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.kernels import inlined, vectorised_kernel
from maxent_nlp.runtime.prefetching import prefetch

# Two factors this small still multiply to a normal float64, so a token's total never underflows to 0.
_MIN_EXPONENT = -300.0
_PREFETCH_DISTANCE = 32  # entries
_INITIAL_SQUARES = 0.01  # keeps AdaGrad's first step short when the first gradient is tiny


class SentenceArrays(NamedTuple):
    """A shard's arrays. Its rows are tokens."""

    sentence_starts: Array  # each sentence's first token, then the number of tokens
    tags: Array
    token_weights: Array  # each token has its sentence's weight
    # The CSR matrix.
    starts: Array
    columns: Array
    values: Array
    # A CSR matrix of only those entries whose weights depend on the previous tag.
    edge_starts: Array
    edge_columns: Array
    edge_values: Array


class WeightArrays(NamedTuple):
    """The weights, and where each belongs."""

    weights: Array
    # The emission weights, as in a `WeightLayout`.
    dense: Array  # a view of the first weights, (n_dense, n_labels)
    cell_starts: Array
    cell_labels: Array
    cell_weights: Array
    # The edge cells, grouped as in `Edges`, with the pair, the weight's index and the column of each.
    group_starts: Array
    edge_pairs: Array
    edge_weights: Array
    edge_columns: Array


class UpdateRule(NamedTuple):
    """How a sweep descends, by averaged AdaGrad. With rates of 0 it only sums the gradient."""

    sums: Array  # (n_weights, 1) for the gradient or, when descending, (n_weights, 2) for Σ gradient² and Σ lag · step
    rates: Array  # float32, the learning rate of each column
    is_kept: Array  # the dropout mask, by entry of the matrix
    kept_scale: float = 1.0  # multiplies the kept entries
    margin: float = 0.0  # the true tag must win by this much at each token
    min_residual: float = 0.0  # smaller residuals are ignored
    lag: float = 0.0  # the share of the running average that is already past
    lag_step: float = 0.0  # what each sentence adds to the lag


class Scratch(NamedTuple):
    """Working arrays for one sentence. Allocating them inside the kernel would lengthen its compilation."""

    emissions: Array  # one token's scores, (n_labels,)
    emission_factors: Array  # the exp of each token's scores, (n_tokens, n_labels)
    alphas: Array  # row t + 1 is the forward probability of each tag at token t; row 0 is all BOS
    norms: Array  # what each token's alphas were divided by, (n_tokens,)
    beta: Array  # one token's scaled backward values, (n_labels + 1,)
    by_label: Array  # (n_labels,), for the pass that is running
    residuals: Array  # p(tag) - truth, (n_tokens, n_labels)
    active_labels: Array  # the labels whose residual at one token is not ignored
    edge_scores: Array  # (2, n_pairs): the scores that all tokens share, and one token's own
    edge_factors: Array  # their exp, (2, n_labels + 1, n_labels)
    pair_gradient: Array  # the gradient of the shared edge scores, (n_labels + 1, n_labels)
    edge_gradient: Array  # the gradient of the other edge weights, (n_listed,), held back until the sentence is done

    @staticmethod
    def allocate(model: WeightArrays, max_tokens: int) -> "Scratch":
        """Return scratch for sentences of up to `max_tokens` tokens."""
        n_labels = model.dense.shape[1]
        return Scratch(
            emissions=np.empty(n_labels, model.weights.dtype),
            emission_factors=np.empty((max_tokens, n_labels)),
            alphas=np.empty((max_tokens + 1, n_labels + 1)),
            norms=np.empty(max_tokens),
            beta=np.empty(n_labels + 1),
            by_label=np.empty(n_labels),
            residuals=np.empty((max_tokens, n_labels)),
            active_labels=np.empty(n_labels, np.int64),
            edge_scores=np.empty((2, (n_labels + 1) * n_labels)),
            edge_factors=np.empty((2, n_labels + 1, n_labels)),
            pair_gradient=np.empty((n_labels + 1, n_labels)),
            edge_gradient=np.zeros(len(model.weights) - model.dense.size),
        )


@vectorised_kernel
def sweep(order: Array, data: SentenceArrays, model: WeightArrays, rule: UpdateRule, scratch: Scratch) -> float:
    """Apply `rule` after each sentence in `order`, and return their weighted negative log-likelihood."""
    loss = 0.0
    lag = rule.lag
    edge_scores = scratch.edge_scores
    for sentence in order:
        first, stop = data.sentence_starts[sentence], data.sentence_starts[sentence + 1]
        # The shared edge scores are summed anew, since the last sentence may have changed their weights.
        for pair in range(edge_scores.shape[1]):
            edge_scores[0, pair] = 0
        for cell in range(model.group_starts[1]):
            edge_scores[0, model.edge_pairs[cell]] += model.weights[model.edge_weights[cell]]
        _exponentiate(0, scratch)
        loss += data.token_weights[first] * _forward(first, stop, data, model, rule, scratch)
        _backward(first, stop, data, model, rule, scratch)
        _update_edges(first, stop, lag, data, model, rule, scratch)
        _update_emissions(first, stop, lag, data, model, rule, scratch)
        lag += rule.lag_step
    return loss


@inlined
def _emission_scores(token: int, data: SentenceArrays, model: WeightArrays, is_kept: Array, out: Array) -> None:
    """Set `out` to the token's score for each label, from the entries that dropout keeps."""
    dense = model.dense
    columns = data.columns
    n_dense, n_labels = dense.shape
    for k in range(n_labels):
        out[k] = 0
    for entry in range(data.starts[token], data.starts[token + 1]):
        j, x = columns[entry], data.values[entry] * is_kept[entry]
        ahead = columns[min(entry + _PREFETCH_DISTANCE, len(columns) - 1)] * n_labels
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
    """Lower one table of edge scores until the greatest is 0, and store their exp as its factors."""
    scores = scratch.edge_scores
    factors = scratch.edge_factors
    n_labels = len(scratch.by_label)
    top = scores[table, 0]
    for pair in range(scores.shape[1]):
        top = max(top, scores[table, pair])
    for previous in range(n_labels + 1):
        for k in range(n_labels):
            scores[table, previous * n_labels + k] -= top
            factors[table, previous, k] = math.exp(max(scores[table, previous * n_labels + k], _MIN_EXPONENT))


@inlined
def _edge_table(token: int, data: SentenceArrays, model: WeightArrays, scratch: Scratch) -> int:
    """Return which table has this token's edge scores and factors: 0 for the shared ones, or else 1, filled here."""
    if data.edge_starts[token] == data.edge_starts[token + 1]:
        return 0
    scores = scratch.edge_scores
    for pair in range(scores.shape[1]):
        scores[1, pair] = scores[0, pair]
    for entry in range(data.edge_starts[token], data.edge_starts[token + 1]):
        group = data.edge_columns[entry] + 1
        for cell in range(model.group_starts[group], model.group_starts[group + 1]):
            scores[1, model.edge_pairs[cell]] += data.edge_values[entry] * model.weights[model.edge_weights[cell]]
    _exponentiate(1, scratch)
    return 1


@inlined
def _forward(
    first: int, stop: int, data: SentenceArrays, model: WeightArrays, rule: UpdateRule, scratch: Scratch
) -> float:
    """Fill `emission_factors`, `alphas` and `norms` for one sentence, and return -log p(tags)."""
    emissions = scratch.emissions
    emission_factors = scratch.emission_factors
    alphas = scratch.alphas
    incoming = scratch.by_label  # Σ_p alphas[t, p] · edge_factor[p, k]
    n_labels = len(emissions)
    loss = 0.0
    for k in range(n_labels + 1):
        alphas[0, k] = k == n_labels
    for t in range(stop - first):
        tag = data.tags[first + t]
        previous = data.tags[first + t - 1] if t else n_labels
        table = _edge_table(first + t, data, model, scratch)
        _emission_scores(first + t, data, model, rule.is_kept, emissions)
        emissions[tag] -= rule.margin
        top = emissions[0]
        norm = 0.0
        for k in range(n_labels):
            top = max(top, emissions[k])
            incoming[k] = 0
        for p in range(n_labels + 1):
            alpha = alphas[t, p]
            if alpha > 0:
                for k in range(n_labels):
                    incoming[k] += alpha * scratch.edge_factors[table, p, k]
        for k in range(n_labels):
            emission_factors[t, k] = math.exp(max(rule.kept_scale * (emissions[k] - top), _MIN_EXPONENT))
            norm += incoming[k] * emission_factors[t, k]
        for k in range(n_labels):
            alphas[t + 1, k] = incoming[k] * emission_factors[t, k] / norm
        alphas[t + 1, n_labels] = 0
        scratch.norms[t] = norm
        true_pair = previous * n_labels + tag
        loss += math.log(norm) - rule.kept_scale * (emissions[tag] - top) - scratch.edge_scores[table, true_pair]
    return loss


@inlined
def _backward(
    first: int, stop: int, data: SentenceArrays, model: WeightArrays, rule: UpdateRule, scratch: Scratch
) -> None:
    """Fill `residuals`, `pair_gradient` and `edge_gradient` for one sentence.

    At token t, the probability of the tags (p, k) is alphas[t, p] · edge_factor[p, k] · outgoing[k].
    """
    alphas = scratch.alphas
    beta = scratch.beta
    factors = scratch.edge_factors
    pair_gradient = scratch.pair_gradient
    outgoing = scratch.by_label
    n_labels = len(outgoing)
    for p in range(n_labels + 1):
        beta[p] = 1
        for k in range(n_labels):
            pair_gradient[p, k] = 0
    for t in range(stop - first - 1, -1, -1):
        token = first + t
        tag = data.tags[token]
        previous = data.tags[token - 1] if t else n_labels
        table = _edge_table(token, data, model, scratch)
        for k in range(n_labels):
            scratch.residuals[t, k] = alphas[t + 1, k] * beta[k] - (k == tag)
            outgoing[k] = scratch.emission_factors[t, k] * beta[k] / scratch.norms[t]
        if abs(scratch.residuals[t, tag]) > rule.min_residual:  # then this token's weights will be updated
            for entry in range(data.starts[token], data.starts[token + 1]):
                prefetch(rule.sums, (data.columns[entry] * n_labels + tag) * rule.sums.shape[1])
                prefetch(rule.rates, data.columns[entry])
        for p in range(n_labels + 1):
            alpha = alphas[t, p]
            new_beta = 0.0
            for k in range(n_labels):
                term = factors[table, p, k] * outgoing[k]
                new_beta += term
                pair_gradient[p, k] += alpha * term
            beta[p] = new_beta
        pair_gradient[previous, tag] -= 1
        for entry in range(data.edge_starts[token], data.edge_starts[token + 1]):
            group = data.edge_columns[entry] + 1
            for cell in range(model.group_starts[group], model.group_starts[group + 1]):
                p, k = divmod(model.edge_pairs[cell], n_labels)
                residual = alphas[t, p] * factors[1, p, k] * outgoing[k] - (p == previous and k == tag)
                listed = model.edge_weights[cell] - model.dense.size
                scratch.edge_gradient[listed] += data.edge_values[entry] * residual


@inlined
def _update_weight(m: int, gradient: float, rate: float, lag: float, weights: Array, sums: Array) -> None:
    """Add to weight m's gradient or, with a rate, take AdaGrad's step."""
    if rate == 0:
        sums[m, 0] += gradient
    else:
        sums[m, 0] += gradient * gradient
        step = rate * gradient / math.sqrt(_INITIAL_SQUARES + sums[m, 0])
        weights[m] -= step
        sums[m, 1] += lag * step


@inlined
def _update_edges(
    first: int, stop: int, lag: float, data: SentenceArrays, model: WeightArrays, rule: UpdateRule, scratch: Scratch
) -> None:
    """Update the edge weights of one sentence, and clear `edge_gradient`."""
    sentence_weight = data.token_weights[first]
    n_labels = len(scratch.by_label)
    for cell in range(model.group_starts[1]):
        p, k = divmod(model.edge_pairs[cell], n_labels)
        rate = rule.rates[model.edge_columns[cell]]
        gradient = sentence_weight * scratch.pair_gradient[p, k]
        _update_weight(model.edge_weights[cell], gradient, rate, lag, model.weights, rule.sums)
    for entry in range(data.edge_starts[first], data.edge_starts[stop]):
        j = data.edge_columns[entry]
        for cell in range(model.group_starts[j + 1], model.group_starts[j + 2]):
            m = model.edge_weights[cell]
            gradient = sentence_weight * scratch.edge_gradient[m - model.dense.size]
            _update_weight(m, gradient, rule.rates[j], lag, model.weights, rule.sums)
            scratch.edge_gradient[m - model.dense.size] = 0


@inlined
def _update_emissions(
    first: int, stop: int, lag: float, data: SentenceArrays, model: WeightArrays, rule: UpdateRule, scratch: Scratch
) -> None:
    """Update the emission weights of one sentence, for the kept entries and the residuals that are not ignored."""
    residuals = scratch.residuals
    active_labels = scratch.active_labels
    weights = model.weights
    sums = rule.sums
    n_dense, n_labels = model.dense.shape
    for t in range(stop - first):
        n_active = 0
        for k in range(n_labels):  # without a branch: a label that is not active is overwritten by the next
            active_labels[n_active] = k
            n_active += abs(residuals[t, k]) > rule.min_residual
        if n_active == 0:
            continue
        for entry in range(data.starts[first + t], data.starts[first + t + 1]):
            j, x = data.columns[entry], rule.kept_scale * data.values[entry] * data.token_weights[first]
            if not rule.is_kept[entry]:
                continue
            if j < n_dense:
                for i in range(n_active):
                    k = active_labels[i]
                    _update_weight(j * n_labels + k, x * residuals[t, k], rule.rates[j], lag, weights, sums)
            else:
                for cell in range(model.cell_starts[j - n_dense], model.cell_starts[j - n_dense + 1]):
                    m = n_dense * n_labels + model.cell_weights[cell]
                    residual = residuals[t, model.cell_labels[cell]]
                    if abs(residual) > rule.min_residual:
                        _update_weight(m, x * residual, rule.rates[j], lag, weights, sums)
