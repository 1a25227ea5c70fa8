"""Decoding: the best tag sequences and the marginals."""

import heapq
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from maxent_nlp.errors import CorpusError
from maxent_nlp.objective.chain.decoding_kernels import backward, forward_marginals, normalise, viterbi_backtrace
from maxent_nlp.objective.chain.layout import ChainLayout
from maxent_nlp.objective.scores import scores
from maxent_nlp.runtime.arrays import Array, Bools, Floats, Ints
from maxent_nlp.runtime.kernels import composite
from maxent_nlp.runtime.sparse import Matrix


class Chain:
    """Weights, arranged for decoding. `allowed[previous, label]` has BOS as its last row and EOS as its last column."""

    def __init__(self, layout: ChainLayout, weights: Floats, is_markov: bool, allowed: Bools) -> None:
        self.layout, self.weights, self.is_markov = layout, weights, is_markov
        width, (self.groups, cells) = layout.n_labels + 1, layout.edges
        self.n_states = width**layout.order
        states = np.arange(self.n_states)
        self.successors = states * width % self.n_states  # plus the label
        start = cells.before_previous.clip(0) * width + cells.previous.clip(0)
        stop = np.where(cells.before_previous < 0, self.n_states, (cells.before_previous + 1) * width)
        self.cells = np.stack([start, stop, np.where(cells.previous < 0, 1, width), cells.labels], axis=1)
        self.cell_scores = weights[cells.weights].astype(float)
        shared = cells.take(np.arange(self.groups[1]))
        # By (before_previous, previous, label). Index -1, for any tag, is an extra last row on both axes.
        table = np.zeros((self.n_states // width + 1, width + 1, layout.n_labels))
        np.add.at(table, (shared.before_previous, shared.previous, shared.labels), weights[shared.weights])
        self.shared = (table[:-1, :-1] + table[-1:, :-1] + table[:-1, -1:]).reshape(self.n_states, -1)
        penalties = np.where(allowed, 0, -np.inf)
        self.constrained, self.endings = self.shared + penalties[states % width, :-1], penalties[:-1, -1].copy()
        self.is_plain = not is_markov and self.groups[1] == self.groups[-1]  # no step depends on the text
        self._steps = np.array([self.constrained])

    def best_of_one(self, emissions: Floats) -> Ints:
        """`Lattice.best` for one sentence of a plain chain, in one call."""
        n_tokens, n_labels = emissions.shape
        tags, floats = np.zeros(2 * n_tokens + 3, np.int64), np.zeros((n_tokens + 2) * (self.n_states + n_labels))
        edges = self.groups, self.cells, self.cell_scores, self._steps
        _best_of_one(emissions, *edges, self.successors, self.endings, tags, floats)
        return tags[:n_tokens]


@composite
def _best_of_one(
    emissions: Floats, groups: Ints, cells: Ints, cell_scores: Floats, steps: Floats, successors: Ints, endings: Floats,
    ints: Ints, floats: Floats,
) -> None:  # fmt: skip
    """`ints` and `floats` are zeroed scratch. The tags are the first of the former."""
    (n, n_labels), n_states = emissions.shape, len(successors)
    tags, sentences, starts, none = ints[:n], ints[n : n + 2], ints[n + 2 :], ints.view(np.int32)[:0]
    futures, terms = floats[: n * n_states].reshape(n, n_states), floats[len(floats) - 2 * n_labels :]
    options = floats[n * n_states : n * (n_states + n_labels)].reshape(n, n_labels)
    tags[:], sentences[1] = -1, n
    shared = sentences, emissions, starts, none, none.view(np.float32), groups, cells, cell_scores, steps
    backward(*shared, terms, successors, endings, False, futures)
    viterbi_backtrace(*shared, successors, endings, futures, tags, options)


class Lattice:
    """Every tag sequence of some sentences. `barred[token, label]` rules a tag out, and `added` are further scores."""

    def __init__(
        self, chain: Chain, matrix: Matrix, sentences: Ints, barred: Bools | None = None, added: Sequence[Floats] = ()
    ) -> None:
        self._chain, self.sentences = chain, sentences
        self._entries = chain.layout.edge_entries(matrix)
        self._emissions = scores(matrix, chain.layout.emissions, chain.weights)
        n_tokens, n_labels = self._emissions.shape
        self._work = 3 * n_tokens * chain.shared.size
        # A Markov model is normalised before any tag is ruled out, so constraints condition it as they do a CRF.
        self._log_norms = np.zeros((n_tokens, chain.n_states))
        if chain.is_markov:
            normalise(*self._arrays(chain.shared), np.empty(n_labels), self._log_norms, work=self._work)
        for further in added:
            self._emissions += further
        if barred is not None:
            self._emissions[barred] = -np.inf

    def best(self) -> Ints:
        """Each token's tag on the most probable sequence."""
        tags = np.full(len(self._emissions), -1, np.int64)
        self._backtrace(self.sentences, tags, np.empty_like(self._emissions))
        return tags

    def marginals(self) -> Floats:
        """p(y[i] = label | sentence): (n_tokens, n_labels)."""
        chain, result = self._chain, np.zeros_like(self._emissions)
        forward_marginals(
            *self._arrays(chain.constrained), chain.successors, chain.endings, self._summed_futures, self._log_norms,
            np.empty((2, chain.n_states)), result, work=self._work,
        )  # fmt: skip
        return result / result.sum(axis=1, keepdims=True)

    def nbest(self, sentence: int, n: int) -> list[tuple[Ints, float]]:
        """Up to n sequences with their probabilities, best first.

        Lawler's method: each sequence leaves an earlier one at some token, and from there takes the best way on.
        """
        bounds = self.sentences[sentence : sentence + 2]
        first, stop = bounds.tolist()
        if first == stop:
            return [(np.zeros(0, np.int64), 1.0)]
        tags, options = np.empty(len(self._emissions), np.int64), np.empty_like(self._emissions)
        found: list[tuple[Ints, float]] = []
        # -log p, the sequence that it leaves, the token at which it does, and the label that it takes there
        waiting = [(float(self._summed_futures[first, -1] - self._best_futures[first, -1]), -1, -1, -1)]
        while waiting and len(found) < n:
            cost, parent, at, label = heapq.heappop(waiting)
            path = tags[first:stop]
            path[:] = -1
            if parent >= 0:
                path[:at], path[at] = found[parent][0][:at], label
            self._backtrace(bounds, tags, options)
            later, chosen = options[first + at + 1 : stop], (np.arange(len(path) - at - 1), path[at + 1 :])
            regrets = later[chosen][:, None] - later
            regrets[chosen] = np.inf
            for place in regrets.argsort(axis=None, kind="stable")[: n - len(found) - 1].tolist():
                token, label = divmod(place, regrets.shape[1])
                if regrets[token, label] < np.inf:
                    heapq.heappush(waiting, (cost + float(regrets[token, label]), len(found), at + 1 + token, label))
            found.append((path.copy(), min(1.0, float(np.exp(-cost)))))
        return found

    @cached_property
    def _best_futures(self) -> Floats:
        return self._futures(summing=False)

    @cached_property
    def _summed_futures(self) -> Floats:
        return self._futures(summing=True)

    def _futures(self, summing: bool) -> Floats:
        chain, futures = self._chain, -self._log_norms
        backward(
            *self._arrays(chain.constrained), np.empty(2 * chain.layout.n_labels), chain.successors, chain.endings,
            summing, futures, work=self._work,
        )  # fmt: skip
        if np.isneginf(futures[self.sentences[:-1][np.diff(self.sentences) > 0], -1]).any():
            raise CorpusError("No valid sequence has the fixed tags: a span would go on without beginning, or not end.")
        return futures

    def _backtrace(self, sentences: Ints, tags: Ints, options: Floats) -> None:
        chain = self._chain
        viterbi_backtrace(
            sentences, *self._arrays(chain.constrained)[1:], chain.successors, chain.endings, self._best_futures,
            tags, options, work=self._work // chain.n_states,
        )  # fmt: skip

    def _arrays(self, shared: Floats) -> tuple[Array, ...]:
        chain, entries = self._chain, self._entries
        return (
            self.sentences, self._emissions, entries.starts, entries.columns, entries.values,
            chain.groups, chain.cells, chain.cell_scores, np.array([shared, shared]),
        )  # fmt: skip
