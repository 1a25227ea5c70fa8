"""Pseudo-labels for a pool of texts by self-training, from a model of few labels or of rules alone.

Each round fits dense vectors to the texts with the widest margins so far, and lets them label the rest. Two things
stop the labels from drifting: each label gets an equal share of a round, and the first model keeps its vote.
"""

from collections.abc import Sequence

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.encoders.files import EncoderId
from maxent_nlp.features.topics import topic_vectors
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.training.encoder_head import fit_head
from maxent_nlp.training.problems.dense import DenseProblem, PrincipalComponents

_ROUNDS = 0.1, 0.2, 0.35, 0.5, 0.7  # the share of the pool that each learns from
_KEPT_SHARE = 0.8  # of the pool, which gets a label in the end
_L2 = 4.0
_LABELLED_WEIGHT = 5.0  # of a real example, where a pseudo-labelled one weighs 1
_TOPICS = 100  # the width of the pool's own vectors
_COMPONENTS = 128  # that are kept of each of an encoder's embeddings
# The first model's vote, for two labels of eight examples each. An encoder deserves more trust than topics do.
_VOTE_BESIDE_TOPICS = 3.0
_VOTE_BESIDE_ENCODER = 0.5
_MAX_LABELS_COUNTED = 10


def self_train(
    first_scores: Floats, labelled: Dataset, pool: Sequence[Example], file: TemplateFile
) -> tuple[Ints, Ints]:
    """Return the numbers of some texts of the pool, and their labels.

    `first_scores` are the first model's for the pool. `file` names the encoder, if there is one.
    """
    n_labels, n_labelled = first_scores.shape[1], len(labelled)
    known_targets = (labelled.target_table() * labelled.weights[:, None]).astype(np.float32)
    examples = [*labelled.examples, *pool]
    if file.embeddings:
        vectors, vote = _encoder_vectors(file, examples, known_targets), _VOTE_BESIDE_ENCODER
    else:
        vectors, vote = topic_vectors(examples, max(_TOPICS, 3 * n_labels)), _VOTE_BESIDE_TOPICS
    rows = np.hstack([vectors, np.ones((len(vectors), 1))], dtype=np.float32)
    vote = vote * 2 / min(n_labels, _MAX_LABELS_COUNTED) * max(n_labelled / n_labels / 8, 1)
    first_scores = _standardised(first_scores)

    def scores_after_learning(chosen: Ints, labels: Ints) -> Floats:
        """Fit the vectors to the real examples and these texts of the pool, and score the whole pool."""
        targets = np.vstack([_LABELLED_WEIGHT * known_targets, np.eye(n_labels, dtype=np.float32)[labels]])
        problem = DenseProblem(rows[np.append(np.arange(n_labelled), n_labelled + chosen)], targets)
        return _standardised(problem.scores(problem.solve(_L2).weights, rows[n_labelled:]))

    scores = first_scores
    if file.embeddings and n_labelled:  # an encoder learns enough from the real examples to guide the first round
        no_texts = np.zeros(0, int)
        scores = first_scores + 2 * scores_after_learning(no_texts, no_texts)
    for share in _ROUNDS:
        labels, order = scores.argmax(axis=1), _widest_margin_first(scores)
        quota = max(int(share * len(pool) / n_labels), 1)
        chosen = np.concatenate([order[labels[order] == label][:quota] for label in range(n_labels)])
        scores = scores_after_learning(chosen, labels[chosen]) + vote * first_scores
    n_kept = max(int(_KEPT_SHARE * len(pool)), 1)
    kept = np.sort(_widest_margin_first(scores)[:n_kept])
    return kept, scores[kept].argmax(axis=1).astype(np.int32)


def _encoder_vectors(file: TemplateFile, examples: Sequence[Example], known_targets: Floats) -> Floats:
    """Join the embeddings' main components, scaling each by how well it predicts the first, labelled examples."""
    from maxent_nlp.encoders.embeddings import Embedder

    assert file.settings.encoder is not None
    embeddings = Embedder(EncoderId(file.settings.encoder), file.embeddings, is_tagging=False)(examples)
    n_known = len(known_targets)
    shares = np.ones(len(embeddings))
    if n_known:
        known_embeddings = [PrincipalComponents(vectors[:n_known], n_known) for vectors in embeddings]
        shares = fit_head(known_embeddings, known_targets, n_known).shares + 1e-6
    scales = np.sqrt(shares / shares.sum()).astype(np.float32)
    main_components = slice(-1 - _COMPONENTS, -1)
    parts = [
        PrincipalComponents(vectors, len(vectors)).rows[:, main_components] * scale
        for vectors, scale in zip(embeddings, scales, strict=True)
    ]
    return np.hstack(parts)


def _standardised(scores: Floats) -> Floats:
    """Shift and scale the scores, so that no label is favoured over the pool and a row's spread is about 1."""
    centred = scores - scores.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return centred / (centred.std(axis=1).mean() or 1)


def _widest_margin_first(scores: Floats) -> Ints:
    """Order the rows by how far the best score leads the next. These scores are not probabilities."""
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    return np.argsort(second - best, kind="stable")
