"""Dynamic programming over tag sequences, in logarithms.

A state is the earlier tags that matter: previous, or before_previous · (K + 1) + previous. The last state is all BOS.
Every kernel begins with the same nine arguments: the sentences' offsets, the scores that depend on no earlier tag,
and the seven of `_step_scores`.
"""

import math

from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel


@inlined
def _step_scores(
    token: int, starts: Array, columns: Array, values: Array, groups: Array, cells: Array, scores: Array, steps: Array
) -> int:
    """Which of the two tables in `steps` holds this token's (state, label) scores: the shared one, or its own.

    A row of `cells` is a range of states (start, stop, step) and a label.
    """
    if starts[token] == starts[token + 1]:
        return 0
    for state in range(steps.shape[1]):
        for k in range(steps.shape[2]):
            steps[1, state, k] = steps[0, state, k]
    for entry in range(starts[token], starts[token + 1]):
        for cell in range(groups[columns[entry] + 1], groups[columns[entry] + 2]):
            for state in range(cells[cell, 0], cells[cell, 1], cells[cell, 2]):
                steps[1, state, cells[cell, 3]] += values[entry] * scores[cell]
    return 1


@inlined
def _log_sum(terms: Array, top: float) -> float:
    total = 0.0
    for k in range(len(terms)):
        if terms[k] > top - 40:  # the rest would vanish in rounding
            total += math.exp(terms[k] - top)
    return top + math.log(total) if total else top


@kernel
def normalise(
    sentences: Array, emissions: Array, starts: Array, columns: Array, values: Array, groups: Array, cells: Array,
    scores: Array, steps: Array, terms: Array, log_norms: Array,
) -> None:  # fmt: skip
    """The Markov model's log Z for each token and state."""
    for token in range(len(emissions)):
        table = _step_scores(token, starts, columns, values, groups, cells, scores, steps)
        for state in range(steps.shape[1]):
            top = -math.inf
            for k in range(len(terms)):
                terms[k] = steps[table, state, k] + emissions[token, k]
                top = max(top, terms[k])
            log_norms[token, state] = _log_sum(terms, top)


@kernel
def backward(
    sentences: Array, emissions: Array, starts: Array, columns: Array, values: Array, groups: Array, cells: Array,
    scores: Array, steps: Array, scratch: Array, successors: Array, endings: Array, summing: bool, futures: Array,
) -> None:  # fmt: skip
    """Add to futures[token, state] the best score, or the log of the summed weight, of the rest of the sentence."""
    n_labels = len(endings)
    terms, ahead = scratch[:n_labels], scratch[n_labels:]
    for sentence in range(len(sentences) - 1):
        last = sentences[sentence + 1] - 1
        for back in range(last - sentences[sentence] + 1):
            token = last - back & INDEX
            table = _step_scores(token, starts, columns, values, groups, cells, scores, steps)
            base = -1
            for state in range(steps.shape[1]):
                if successors[state] != base:  # with one earlier tag, all states share what lies ahead
                    base = successors[state] & INDEX
                    for k in range(n_labels):
                        ahead[k] = emissions[token, k] + (
                            endings[k] if token == last else futures[token + 1 & INDEX, base + k]
                        )
                top = -math.inf
                for k in range(n_labels):
                    top = max(top, steps[table & INDEX, state, k] + ahead[k])
                if summing:
                    for k in range(n_labels):
                        terms[k] = steps[table & INDEX, state, k] + ahead[k]
                    top = _log_sum(terms, top)
                futures[token, state] += top


@kernel
def viterbi_backtrace(
    sentences: Array, emissions: Array, starts: Array, columns: Array, values: Array, groups: Array, cells: Array,
    scores: Array, steps: Array, successors: Array, endings: Array, futures: Array, tags: Array, options: Array,
) -> None:  # fmt: skip
    """Fill in each negative tag with the best choice. `options` gets the best score of the rest under each label."""
    for sentence in range(len(sentences) - 1):
        state, last = steps.shape[1] - 1, sentences[sentence + 1] - 1
        for token in range(sentences[sentence], last + 1):
            table, best = _step_scores(token, starts, columns, values, groups, cells, scores, steps), 0
            for k in range(steps.shape[2]):
                rest = endings[k] if token == last else futures[token + 1, successors[state] + k]
                options[token, k] = steps[table, state, k] + emissions[token, k] + rest
                if options[token, k] > options[token, best]:
                    best = k
            if tags[token] < 0:
                tags[token] = best
            state = successors[state] + tags[token]


@kernel
def forward_marginals(
    sentences: Array, emissions: Array, starts: Array, columns: Array, values: Array, groups: Array, cells: Array,
    scores: Array, steps: Array, successors: Array, endings: Array, futures: Array, log_norms: Array,
    state_probabilities: Array, marginals: Array,
) -> None:  # fmt: skip
    """Carry each state's probability forward; given the summed futures, the tags form a Markov chain."""
    n_states = steps.shape[1]
    for sentence in range(len(sentences) - 1):
        last = sentences[sentence + 1] - 1
        for state in range(n_states):
            state_probabilities[1, state] = 1.0 if state == n_states - 1 else 0.0
        for token in range(sentences[sentence], last + 1):
            table = _step_scores(token, starts, columns, values, groups, cells, scores, steps)
            for state in range(n_states):
                state_probabilities[0, state] = state_probabilities[1, state]
                state_probabilities[1, state] = 0.0
            for state in range(n_states):
                if state_probabilities[0, state] > 1e-18:
                    total = futures[token, state] + log_norms[token, state]
                    for k in range(steps.shape[2]):
                        rest = endings[k] if token == last else futures[token + 1, successors[state] + k]
                        mass = state_probabilities[0, state] * math.exp(
                            steps[table, state, k] + emissions[token, k] + rest - total
                        )
                        state_probabilities[1, successors[state] + k] += mass
                        marginals[token, k] += mass
