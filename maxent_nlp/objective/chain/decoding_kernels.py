"""Dynamic programming over tag sequences, in logarithms.

A state is the earlier tags that matter: previous, or before_previous · (n_labels + 1) + previous. The last state is
all BOS. The kernels share these arguments:

    sentences                each sentence's first token, then the number of tokens
    emissions                (n_tokens, n_labels), the scores that depend on no earlier tag
    starts, columns, values  a CSR matrix of each token's entries whose columns have edge cells
    group_starts             where each group of edge cells begins; see `Edges`
    cells                    (n_cells, 4): a range of states (start, stop, step), and a label
    cell_scores              (n_cells,), the weight of each
    tables                   (2, n_states, n_labels): the edge scores that all tokens share, and scratch for one token's
    next_states              (n_states,); the state after label k is next_states[state] + k
    end_scores               (n_labels,): 0 if a sentence may end with the label, and -∞ if not
    betas                    (n_tokens, n_states), the score of the sentence from this token on, given its state
    log_norms                (n_tokens, n_states), a Markov model's log Z; all 0 for a CRF
"""

import math

from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel

_NEGLIGIBLE_LOG = 40  # a term this far under the largest would vanish in rounding
_NEGLIGIBLE_PROBABILITY = 1e-18


@inlined
def _edge_table(
    token: int, starts: Array, columns: Array, values: Array, group_starts: Array, cells: Array, cell_scores: Array,
    tables: Array,
) -> int:  # fmt: skip
    """Return which of `tables` has this token's edge scores: 0 if they are the shared ones, or else 1, filled here."""
    if starts[token] == starts[token + 1]:
        return 0
    for state in range(tables.shape[1]):
        for k in range(tables.shape[2]):
            tables[1, state, k] = tables[0, state, k]
    for entry in range(starts[token], starts[token + 1]):
        group = columns[entry] + 1
        for cell in range(group_starts[group], group_starts[group + 1]):
            for state in range(cells[cell, 0], cells[cell, 1], cells[cell, 2]):
                tables[1, state, cells[cell, 3]] += values[entry] * cell_scores[cell]
    return 1


@inlined
def _log_sum_exp(terms: Array, top: float) -> float:
    """Return log Σ exp(terms), given the largest of them."""
    total = 0.0
    for k in range(len(terms)):
        if terms[k] > top - _NEGLIGIBLE_LOG:
            total += math.exp(terms[k] - top)
    return top + math.log(total) if total else top


@kernel
def local_log_norms(
    emissions: Array, starts: Array, columns: Array, values: Array, group_starts: Array, cells: Array,
    cell_scores: Array, tables: Array, terms: Array, log_norms: Array,
) -> None:  # fmt: skip
    """Fill `log_norms` with the Markov model's log Z for each token and state. `terms` is scratch, (n_labels,)."""
    for token in range(len(emissions)):
        table = _edge_table(token, starts, columns, values, group_starts, cells, cell_scores, tables)
        for state in range(tables.shape[1]):
            top = -math.inf
            for k in range(len(terms)):
                terms[k] = tables[table, state, k] + emissions[token, k]
                top = max(top, terms[k])
            log_norms[token, state] = _log_sum_exp(terms, top)


@kernel
def backward(
    sentences: Array, emissions: Array, starts: Array, columns: Array, values: Array, group_starts: Array, cells: Array,
    cell_scores: Array, tables: Array, scratch: Array, next_states: Array, end_scores: Array, is_summing: bool,
    betas: Array,
) -> None:  # fmt: skip
    """Add to betas[token, state] the best score of the rest of the sentence or, if summing, its log Σ exp.

    `scratch` has 2 · n_labels numbers.
    """
    n_labels = len(end_scores)
    terms = scratch[:n_labels]
    ahead = scratch[n_labels:]  # by label: its emission score, and the score of all that follows it
    for sentence in range(len(sentences) - 1):
        last = sentences[sentence + 1] - 1
        for distance in range(last - sentences[sentence] + 1):
            token = (last - distance) & INDEX
            table = _edge_table(token, starts, columns, values, group_starts, cells, cell_scores, tables)
            next_state = -1
            for state in range(tables.shape[1]):
                if next_states[state] != next_state:  # with one earlier tag, all states share what lies ahead
                    next_state = next_states[state] & INDEX
                    for k in range(n_labels):
                        rest = end_scores[k] if token == last else betas[(token + 1) & INDEX, next_state + k]
                        ahead[k] = emissions[token, k] + rest
                top = -math.inf
                for k in range(n_labels):
                    top = max(top, tables[table & INDEX, state, k] + ahead[k])
                if is_summing:
                    for k in range(n_labels):
                        terms[k] = tables[table & INDEX, state, k] + ahead[k]
                    top = _log_sum_exp(terms, top)
                betas[token, state] += top


@kernel
def viterbi_backtrace(
    sentences: Array, emissions: Array, starts: Array, columns: Array, values: Array, group_starts: Array, cells: Array,
    cell_scores: Array, tables: Array, next_states: Array, end_scores: Array, betas: Array, tags: Array,
    label_scores: Array,
) -> None:  # fmt: skip
    """Replace each negative tag with the best choice, from left to right.

    label_scores[token, k] receives the best score of the rest of the sentence, given the tags before and k here.
    """
    for sentence in range(len(sentences) - 1):
        state = tables.shape[1] - 1
        last = sentences[sentence + 1] - 1
        for token in range(sentences[sentence], last + 1):
            table = _edge_table(token, starts, columns, values, group_starts, cells, cell_scores, tables)
            best = 0
            for k in range(tables.shape[2]):
                rest = end_scores[k] if token == last else betas[token + 1, next_states[state] + k]
                label_scores[token, k] = tables[table, state, k] + emissions[token, k] + rest
                if label_scores[token, k] > label_scores[token, best]:
                    best = k
            if tags[token] < 0:
                tags[token] = best
            state = next_states[state] + tags[token]


@kernel
def forward_marginals(
    sentences: Array, emissions: Array, starts: Array, columns: Array, values: Array, group_starts: Array, cells: Array,
    cell_scores: Array, tables: Array, next_states: Array, end_scores: Array, betas: Array, log_norms: Array,
    state_probabilities: Array, marginals: Array,
) -> None:  # fmt: skip
    """Add p(y[token] = k | sentence) to marginals[token, k], by carrying each state's probability forward.

    Given the summed betas, the tags form a Markov chain.
    `state_probabilities` is scratch, (2, n_states): row 0 is for this token, and row 1 for the next.
    """
    n_states = tables.shape[1]
    for sentence in range(len(sentences) - 1):
        last = sentences[sentence + 1] - 1
        for state in range(n_states):
            state_probabilities[1, state] = 1.0 if state == n_states - 1 else 0.0
        for token in range(sentences[sentence], last + 1):
            table = _edge_table(token, starts, columns, values, group_starts, cells, cell_scores, tables)
            for state in range(n_states):
                state_probabilities[0, state] = state_probabilities[1, state]
                state_probabilities[1, state] = 0.0
            for state in range(n_states):
                if state_probabilities[0, state] > _NEGLIGIBLE_PROBABILITY:
                    log_total = betas[token, state] + log_norms[token, state]
                    for k in range(tables.shape[2]):
                        rest = end_scores[k] if token == last else betas[token + 1, next_states[state] + k]
                        log_p = tables[table, state, k] + emissions[token, k] + rest - log_total
                        mass = state_probabilities[0, state] * math.exp(log_p)
                        state_probabilities[1, next_states[state] + k] += mass
                        marginals[token, k] += mass
