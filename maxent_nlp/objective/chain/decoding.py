"""Decoding: the best tag sequences and the marginals. `decoding_kernels.py` explains states and the arrays."""

import heapq
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from maxent_nlp.errors import CorpusError
from maxent_nlp.objective.chain.decoding_kernels import backward, forward_marginals, local_log_norms, viterbi_backtrace
from maxent_nlp.objective.chain.layout import ChainCells, ChainLayout
from maxent_nlp.objective.scores import compute_scores
from maxent_nlp.runtime.arrays import Array, Bools, Floats, Ints
from maxent_nlp.runtime.kernels import composite
from maxent_nlp.runtime.sparse import Matrix

_UNDECIDED = -1  # a tag that the backtrace is to choose
_START_STATE = -1  # the last state, in which every earlier tag is BOS


class ChainDecoder:
    """A tagger's weights, arranged for decoding.

    `allowed[previous, label]` tells which tag may follow which. It has BOS as its last row and EOS as its last column.
    A Markov model (`is_markov`) is normalised at each token, and a CRF over the whole sentence.
    """

    def __init__(self, layout: ChainLayout, weights: Floats, is_markov: bool, allowed: Bools) -> None:
        self.layout = layout
        self.weights = weights
        self.is_markov = is_markov
        # Whether every token has the same (state, label) scores, whatever the text.
        self.has_fixed_transitions = not is_markov and layout.edges.are_constant

        n_tags = layout.n_labels + 1  # with BOS
        self.n_states = n_tags**layout.order
        states = np.arange(self.n_states)
        self.next_states = states * n_tags % self.n_states

        self.group_starts, edge_cells = layout.edges
        self.cells = _state_ranges(edge_cells, n_tags, self.n_states)
        self.cell_scores = weights[edge_cells.weights].astype(float)

        # The edge scores that all tokens share, (n_states, n_labels): as trained, and with -∞ where not allowed.
        constant_cells = edge_cells.take(np.arange(self.group_starts[1]))
        self.transitions = _transition_table(constant_cells, weights, n_tags, self.n_states)
        log_allowed = np.where(allowed, 0, -np.inf)
        self.allowed_transitions = self.transitions + log_allowed[states % n_tags, :-1]
        self.end_scores = log_allowed[:-1, -1].copy()
        self._tables = np.array([self.allowed_transitions])

    def decode_sentence(self, emissions: Floats) -> Ints:
        """Return the best tags of one sentence in one call, as a `Lattice` would. It needs `has_fixed_transitions`."""
        n_tokens, n_labels = emissions.shape
        ints = np.zeros(2 * n_tokens + 3, np.int64)
        floats = np.zeros((n_tokens + 2) * (self.n_states + n_labels))
        _decode_sentence(
            emissions, self.group_starts, self.cells, self.cell_scores, self._tables, self.next_states, self.end_scores,
            ints, floats,
        )  # fmt: skip
        return ints[:n_tokens]


def _state_ranges(cells: ChainCells, n_tags: int, n_states: int) -> Ints:
    """Return a row for each cell: the start, stop and step of the states in which it applies, and its label."""
    start = cells.before_previous.clip(0) * n_tags + cells.previous.clip(0)
    stop = np.where(cells.before_previous < 0, n_states, (cells.before_previous + 1) * n_tags)
    step = np.where(cells.previous < 0, 1, n_tags)
    return np.stack([start, stop, step, cells.labels], axis=1)


def _transition_table(cells: ChainCells, weights: Floats, n_tags: int, n_states: int) -> Floats:
    """Return the sum of these cells' weights for each state and label, (n_states, n_labels)."""
    # The axes are (before_previous, previous, label). Index -1, for any tag, is an extra last row on the first two.
    table = np.zeros((n_states // n_tags + 1, n_tags + 1, n_tags - 1))
    np.add.at(table, (cells.before_previous, cells.previous, cells.labels), weights[cells.weights])
    return (table[:-1, :-1] + table[-1:, :-1] + table[:-1, -1:]).reshape(n_states, -1)


@composite
def _decode_sentence(
    emissions: Floats, group_starts: Ints, cells: Ints, cell_scores: Floats, tables: Floats, next_states: Ints,
    end_scores: Floats, ints: Ints, floats: Floats,
) -> None:  # fmt: skip
    """Write one sentence's best tags to the start of `ints`. All scratch is cut from the zeroed `ints` and `floats`."""
    n_tokens, n_labels = emissions.shape
    n_states = len(next_states)
    tags = ints[:n_tokens]
    sentences = ints[n_tokens : n_tokens + 2]
    starts = ints[n_tokens + 2 :]  # all 0: no token has edge entries
    no_columns = ints.view(np.int32)[:0]
    no_values = no_columns.view(np.float32)
    betas = floats[: n_tokens * n_states].reshape(n_tokens, n_states)
    label_scores = floats[n_tokens * n_states : n_tokens * (n_states + n_labels)].reshape(n_tokens, n_labels)
    scratch = floats[len(floats) - 2 * n_labels :]
    tags[:] = _UNDECIDED
    sentences[1] = n_tokens
    lattice = sentences, emissions, starts, no_columns, no_values, group_starts, cells, cell_scores, tables
    is_summing = False
    backward(*lattice, scratch, next_states, end_scores, is_summing, betas)
    viterbi_backtrace(*lattice, next_states, end_scores, betas, tags, label_scores)


class _Deviation(NamedTuple):
    """A candidate for the n-best list: it follows an earlier sequence up to a token, and there takes another label."""

    cost: float  # -log p
    parent: int  # the rank of the earlier sequence; -1 for the best sequence, which has none
    token: int
    label: int


class Lattice:
    """Every tag sequence of some sentences.

    `matrix` has a row for each token, and `sentences` has each sentence's first token, then the token count.
    `barred[token, label]` rules a tag out. `extra_scores` are further emission scores, each (n_tokens, n_labels).
    """

    def __init__(
        self,
        chain: ChainDecoder,
        matrix: Matrix,
        sentences: Ints,
        is_barred: Bools | None = None,
        extra_scores: Sequence[Floats] = (),
    ) -> None:
        self._chain = chain
        self.sentences = sentences
        self._edge_entries = chain.layout.edge_entries(matrix)
        self._emissions = compute_scores(matrix, chain.layout.emissions, chain.weights)
        n_tokens, n_labels = self._emissions.shape
        # A Markov model is normalised before any tag is ruled out, so constraints condition it as they do a CRF.
        self._log_norms = np.zeros((n_tokens, chain.n_states))
        if chain.is_markov:
            arrays = self._score_arrays(chain.transitions)
            local_log_norms(*arrays, np.empty(n_labels), self._log_norms)
        for extra in extra_scores:
            self._emissions += extra
        if is_barred is not None:
            self._emissions[is_barred] = -np.inf

    def best(self) -> Ints:
        """Return each token's tag on the most probable sequence."""
        tags = np.full(len(self._emissions), _UNDECIDED, np.int64)
        self._backtrace(self.sentences, tags, np.empty_like(self._emissions))
        return tags

    def marginals(self) -> Floats:
        """Return p(y[i] = label | sentence), (n_tokens, n_labels)."""
        chain = self._chain
        marginals = np.zeros_like(self._emissions)
        forward_marginals(
            self.sentences, *self._score_arrays(chain.allowed_transitions), chain.next_states, chain.end_scores,
            self._summed_betas, self._log_norms, np.empty((2, chain.n_states)), marginals,
        )  # fmt: skip
        return marginals / marginals.sum(axis=1, keepdims=True)

    def nbest(self, sentence: int, n: int) -> list[tuple[Ints, float]]:
        """Return up to n tag sequences of one sentence with their probabilities, best first.

        Lawler's method: each sequence leaves an earlier one at some token, and from there takes the best way on.
        """
        bounds = self.sentences[sentence : sentence + 2]
        first, stop = bounds.tolist()
        if first == stop:
            return [(np.zeros(0, np.int64), 1.0)]
        tags = np.empty(len(self._emissions), np.int64)
        label_scores = np.empty_like(self._emissions)
        path = tags[first:stop]  # a view
        best_cost = float(self._summed_betas[first, _START_STATE] - self._best_betas[first, _START_STATE])
        candidates = [_Deviation(best_cost, parent=-1, token=-1, label=-1)]
        ranked: list[tuple[Ints, float]] = []
        while candidates and len(ranked) < n:
            cost, parent, token, label = heapq.heappop(candidates)
            path[:] = _UNDECIDED
            if parent >= 0:
                parent_path, _ = ranked[parent]
                path[:token] = parent_path[:token]
                path[token] = label
            self._backtrace(bounds, tags, label_scores)
            rank = len(ranked)
            ranked.append((path.copy(), min(1.0, float(np.exp(-cost)))))
            free = token + 1  # the first token at which a later sequence may leave this one
            changes = _cheapest_changes(label_scores[first + free : stop], path[free:], n - len(ranked))
            for extra_cost, offset, other_label in changes:
                heapq.heappush(candidates, _Deviation(cost + extra_cost, rank, free + offset, other_label))
        return ranked

    @cached_property
    def _best_betas(self) -> Floats:
        return self._betas(is_summing=False)

    @cached_property
    def _summed_betas(self) -> Floats:
        return self._betas(is_summing=True)

    def _betas(self, is_summing: bool) -> Floats:
        """Return the backward scores, (n_tokens, n_states): of the best way on, or summed over all ways."""
        chain = self._chain
        betas = -self._log_norms
        backward(
            self.sentences, *self._score_arrays(chain.allowed_transitions), np.empty(2 * chain.layout.n_labels),
            chain.next_states, chain.end_scores, is_summing, betas,
        )  # fmt: skip
        first_tokens = self.sentences[:-1][np.diff(self.sentences) > 0]
        if np.isneginf(betas[first_tokens, _START_STATE]).any():
            raise CorpusError("No valid sequence has the fixed tags: a span would go on without beginning, or not end.")
        return betas

    def _backtrace(self, sentences: Ints, tags: Ints, label_scores: Floats) -> None:
        chain = self._chain
        viterbi_backtrace(
            sentences, *self._score_arrays(chain.allowed_transitions), chain.next_states, chain.end_scores,
            self._best_betas, tags, label_scores,
        )  # fmt: skip

    def _score_arrays(self, transitions: Floats) -> tuple[Array, ...]:
        """Return the eight arguments that give a kernel the scores, from `emissions` to `tables`."""
        chain = self._chain
        entries = self._edge_entries
        return (
            self._emissions, entries.starts, entries.columns, entries.values,
            chain.group_starts, chain.cells, chain.cell_scores, np.array([transitions, transitions]),
        )  # fmt: skip


def _cheapest_changes(label_scores: Floats, path: Ints, n: int) -> list[tuple[float, int, int]]:
    """Return up to n ways to leave `path` at one token, as (the score that is lost, token, label), cheapest first."""
    on_path = np.arange(len(path)), path
    costs = label_scores[on_path][:, None] - label_scores
    costs[on_path] = np.inf
    changes = []
    for index in costs.argsort(axis=None, kind="stable")[:n].tolist():
        token, label = divmod(index, costs.shape[1])
        if costs[token, label] < np.inf:
            changes.append((float(costs[token, label]), token, label))
    return changes
