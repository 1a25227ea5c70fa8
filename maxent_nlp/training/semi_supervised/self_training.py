"""Pseudo-labels for a pool of texts, from a model of few labels or of rules alone.

Each round fits dense vectors to the surest texts so far, and lets them label the rest. Two things stop the labels from
drifting: each label gets an equal share of a round, and the first model keeps its vote in every round.
"""

from collections.abc import Sequence

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.encoders.files import EncoderId
from maxent_nlp.features.topics import topic_vectors
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.training.problems.dense import Block, fit_blocks, solve

_ROUNDS = 0.1, 0.2, 0.35, 0.5, 0.7  # the share of the pool that each learns from
_KEPT = 0.8  # the surest of the pool get a label in the end
_L2, _LABELLED_WEIGHT = 4.0, 5.0
_TOPICS, _COMPONENTS = 100, 128  # of the pool's own vectors; of each block of an encoder's
# The first model's vote, for two labels of eight examples each. An encoder deserves more trust than topics do.
_VOTE, _VOTE_BESIDE_ENCODER = 3.0, 0.5
_MOST_LABELS_COUNTED = 10


def pseudo_labels(
    first_scores: Floats, labelled: Dataset, pool: Sequence[Example], file: TemplateFile
) -> tuple[Ints, Ints]:
    """The numbers of some texts of the pool, and their labels. `file` has the encoder, if there is one."""
    n_labels, n_labelled = first_scores.shape[1], len(labelled)
    known = (labelled.target_table() * labelled.weights[:, None]).astype(np.float32)
    examples = [*labelled.examples, *pool]
    vectors = (
        _encoder_vectors(file, examples, known)
        if file.embeddings
        else topic_vectors(examples, max(_TOPICS, 3 * n_labels))
    )
    rows = np.hstack([vectors, np.ones((len(vectors), 1))], dtype=np.float32)
    vote = (_VOTE_BESIDE_ENCODER if file.embeddings else _VOTE) * 2 / min(n_labels, _MOST_LABELS_COUNTED)
    vote *= max(n_labelled / n_labels / 8, 1)
    first = _standardised(first_scores)

    def scores_after(chosen: Ints, labels: Ints) -> Floats:
        targets = np.vstack([_LABELLED_WEIGHT * known, np.eye(n_labels, dtype=np.float32)[labels]])
        weights = solve(rows[np.append(np.arange(n_labelled), n_labelled + chosen)], targets, _L2)
        return _standardised(rows[n_labelled:] @ weights)

    nothing = np.zeros(0, int)
    scores = first + 2 * scores_after(nothing, nothing) if file.embeddings and n_labelled else first
    for share in _ROUNDS:
        labels, order = scores.argmax(axis=1), _surest_first(scores)
        quota = max(int(share * len(pool) / n_labels), 1)
        chosen = np.concatenate([order[labels[order] == label][:quota] for label in range(n_labels)])
        scores = scores_after(chosen, labels[chosen]) + vote * first
    kept = np.sort(_surest_first(scores)[: max(int(_KEPT * len(pool)), 1)])
    return kept, scores[kept].argmax(axis=1).astype(np.int32)


def _encoder_vectors(file: TemplateFile, examples: Sequence[Example], known: Floats) -> Floats:
    """The blocks' main components, each block scaled by how well it predicts the `known` first examples."""
    from maxent_nlp.encoders.embeddings import Embedder

    assert file.settings.encoder is not None
    blocks, n_known = Embedder(EncoderId(file.settings.encoder), file.embeddings, False)(examples), len(known)
    shares = np.ones(len(blocks))
    if n_known:
        shares = fit_blocks([Block(block[:n_known], n_known) for block in blocks], known, n_known, n_known)[1] + 1e-6
    scales = np.sqrt(shares / shares.sum()).astype(np.float32)
    return np.hstack(
        [
            Block(block, len(block)).rows[:, -1 - _COMPONENTS : -1] * scale
            for block, scale in zip(blocks, scales, strict=True)
        ]
    )


def _standardised(scores: Floats) -> Floats:
    """With no label favoured over the pool, and a spread of 1 within a row."""
    centred = scores - scores.mean(axis=0)
    centred -= centred.mean(axis=1, keepdims=True)
    return centred / (centred.std(axis=1).mean() or 1)


def _surest_first(scores: Floats) -> Ints:
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    return np.argsort(second - best, kind="stable")
