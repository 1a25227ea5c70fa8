"""Comparing a pool with the labelled texts, to find its off-topic part and to notice skewed label shares.

A text's score is its mean similarity to the labelled texts less that to the pool's, leaving the text itself out. If
both come from one source, their scores are spread alike. A text on another topic scores below nearly every labelled
one. In a pool that is mostly of one label, most texts score below the labelled texts of the other labels.
"""

from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.sampling import are_hard
from maxent_nlp.features.tf_idf import squared_lengths, tf_idf
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.text.examples import Example

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

_ATYPICAL_SHARE = 0.25  # of one label's examples, which may score as low as the texts that are left out
_MIN_RELEVANT_SHARE = 0.25  # a smaller part may be no more than the tail of a pool that is all off topic
_MAX_AUC = 0.6  # it is 0.5 for texts that cannot be told apart, and 0.7 to 0.9 where one label of several has 95%


class RelevantTexts(NamedTuple):
    """The part of a pool that the labelled texts cover."""

    examples: list[Example]
    is_representative: bool  # whether they are hard to tell from the labelled texts


def find_relevant(pool: list[Example], labelled: Dataset) -> RelevantTexts:
    """Leave out the pool's off-topic texts, and tell whether the rest are like the labelled ones.

    If nearly all would be left out, none is: the labelled texts may only differ in style, as invented ones do.
    A tagger's pool stays whole, since tags do not depend on the topic.
    """
    ordinary = list(compress(labelled.examples, ~are_hard(labelled)))
    if labelled.kind == "tagging" or not len(labelled):
        return RelevantTexts(pool, is_representative=True)
    if min(len(pool), len(ordinary)) < 2:  # leaving a text out would leave nothing to compare it with
        return RelevantTexts(pool, is_representative=False)
    vectors = tf_idf([*pool, *ordinary])
    pool_vectors, labelled_vectors = vectors[: len(pool)], vectors[len(pool) :]
    pool_scores, labelled_scores = _scores(pool_vectors, labelled_vectors)
    is_relevant = pool_scores >= np.quantile(labelled_scores, _ATYPICAL_SHARE / len(labelled.classes))
    if is_relevant.sum() < max(_MIN_RELEVANT_SHARE * len(pool), 2):
        return RelevantTexts(pool, is_representative=False)
    pool_scores, labelled_scores = _scores(pool_vectors[is_relevant], labelled_vectors)
    auc = np.searchsorted(np.sort(pool_scores), labelled_scores).mean() / len(pool_scores)
    return RelevantTexts(list(compress(pool, is_relevant)), is_representative=bool(auc <= _MAX_AUC))


def _scores(pool: "csr_matrix", labelled: "csr_matrix") -> tuple[Floats, Floats]:
    """Return the scores of the pool's texts and of the labelled ones."""
    pool_scores = _mean_similarities(pool, labelled) - _mean_similarities_within(pool)
    labelled_scores = _mean_similarities_within(labelled) - _mean_similarities(labelled, pool)
    return pool_scores, labelled_scores


def _mean_similarities(texts: "csr_matrix", others: "csr_matrix") -> Floats:
    return texts @ np.asarray(others.sum(axis=0)).ravel() / others.shape[0]


def _mean_similarities_within(texts: "csr_matrix") -> Floats:
    """Return each text's mean similarity to all the others."""
    n_texts = texts.shape[0]
    return (n_texts * _mean_similarities(texts, texts) - squared_lengths(texts)) / (n_texts - 1)
