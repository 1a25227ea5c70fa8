"""Label propagation: scores for a pool that come from the labelled texts near each one in a graph of the pool.

A graph is its diffusion vectors, and its scores are a ridge regression on them. A graph groups texts by topic, and
labels need not be topics. So the labelled texts decide, out of fold, what share each graph has beside the templates.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maxent_nlp.objective.scores import log_softmax
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.training.encoder_head import best_shares, spread

_RIDGE = 1.0
# The usual shares of scores with a spread of 1. An encoder's graphs know more than a few examples can show.
_TEMPLATE_SHARE = 0.7
_ENCODER_SHARE = 1.5
_SHARE_BESIDE_RULES = 0.5  # of the graph, where the rules have 1
_MIN_LIKELIHOOD_GAIN = 5.0  # in nats. At 3.5, one draw in twenty let topics outvote a sentiment lexicon
_MIN_ROWS_TO_TEST = 8  # fewer could never pass, and the templates learn next to nothing from them


class Graph(NamedTuple):
    """The diffusion vectors of the pool's texts and of the labelled ones."""

    pool: Floats
    labelled: Floats

    def scores(self, targets: Floats, vectors: Floats) -> Floats:
        """Fit the labelled texts' targets, which are distributions times weights, and score these vectors."""
        return vectors @ _ridge_weights(self.labelled, targets)

    def out_of_fold_scores(self, targets: Floats, folds: Sequence[Ints]) -> Floats:
        """Score the labelled texts of each fold, end to end, by a fit to all the others."""
        by_fold = []
        for fold in folds:
            other_targets = targets.copy()
            other_targets[fold] = 0
            by_fold.append(self.scores(other_targets, self.labelled[fold]))
        return np.vstack(by_fold)


class TemplateScores(NamedTuple):
    """The scores of the model of the real labels alone."""

    pool: Floats
    folds: list[Ints]  # the numbers of some labelled texts; there is no fold if they are too few
    out_of_fold: list[Floats]  # by fold


def propagate_labels(templates: TemplateScores, graphs: Sequence[Graph], targets: Floats) -> Floats | None:
    """Return the pool's scores by the templates and the graphs together, or None if the graphs add nothing.

    The first graph is that of words, and any others are an encoder's. `targets` has the labelled texts' distributions
    times their weights. Alone, the graph of words counts only if it passes a likelihood-ratio test.
    """
    pool_scores = [templates.pool, *(graph.scores(targets, graph.pool) for graph in graphs)]
    has_encoder = len(graphs) > 1
    usual_shares = np.array([_TEMPLATE_SHARE, *[_ENCODER_SHARE / len(graphs)] * len(graphs)])
    scored = np.concatenate([np.zeros(0, int), *templates.folds])
    # A label's only example cannot be predicted from the other folds.
    scored_targets = targets[scored] * (np.count_nonzero(targets, axis=0) > 1)
    n_scored = np.count_nonzero(scored_targets.any(axis=1))
    if not n_scored:
        return np.tensordot(usual_shares / _spreads(pool_scores), pool_scores, 1)

    unseen_scores = [np.vstack(templates.out_of_fold)]
    unseen_scores += [graph.out_of_fold_scores(targets, templates.folds) for graph in graphs]
    spreads = _spreads(unseen_scores)
    standardised = np.array(unseen_scores) / spreads[:, None, None]
    shares = best_shares(list(standardised), scored_targets, usual_shares)
    if not has_encoder and n_scored >= _MIN_ROWS_TO_TEST:
        share_alone = best_shares([standardised[0]], scored_targets, usual_shares[:1])
        together, alone = np.tensordot(shares, standardised, 1), share_alone * standardised[0]
        if (scored_targets * (log_softmax(together) - log_softmax(alone))).sum() < _MIN_LIKELIHOOD_GAIN:
            return None
    return np.tensordot(shares / spreads, pool_scores, 1) if shares[1:].any() else None


def propagate_rules(rule_scores: Floats, is_fired: Floats, graph: Graph) -> Floats:
    """Return the pool's scores by rules with no examples, whose answers stand in for labelled texts."""
    targets = np.eye(rule_scores.shape[1])[rule_scores.argmax(axis=1)] * is_fired[:, None]
    targets *= is_fired.sum() / targets.shape[1] / targets.sum(axis=0).clip(1)  # a rule's coverage is no label's share
    graph_scores = Graph(graph.pool, labelled=graph.pool).scores(targets, graph.pool)
    scores = rule_scores / spread(rule_scores) + _SHARE_BESIDE_RULES * graph_scores / spread(graph_scores)
    return scores - scores.mean(axis=0)  # or a keyword that fires on most texts would give them all its label


def _ridge_weights(vectors: Floats, targets: Floats) -> Floats:
    """Solve (XᵀDX + λI) W = Xᵀ(T - D/K), where T is the targets, D the rows' weights and K the number of labels."""
    row_weights = targets.sum(axis=1, keepdims=True)
    gram = vectors.T @ (vectors * row_weights) + _RIDGE * np.eye(vectors.shape[1])
    return np.linalg.solve(gram, vectors.T @ (targets - row_weights / targets.shape[1])).astype(np.float32)


def _spreads(scores: Sequence[Floats]) -> Floats:
    return np.array(list(map(spread, scores)))
