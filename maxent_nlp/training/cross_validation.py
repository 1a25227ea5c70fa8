"""K-fold cross-validation. Each fold is fitted from scratch: vocabulary, statistics and tuning included."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from maxent_nlp.corpus.labels import count_labels
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.errors import CorpusError
from maxent_nlp.training.labelling import has_several, numbered
from maxent_nlp.training.multilabel import membership, strata
from maxent_nlp.training.splits import fingerprints, folds


def cross_validate(fit: Callable[[Corpus], Any], corpus: Corpus, n_folds: int) -> list[Any]:
    """An evaluation for each fold, of the estimator that `fit` makes from the others."""
    if n_folds < 2:
        raise CorpusError(f"Cross-validation needs at least 2 folds, not {n_folds}.")
    classes = sorted(count_labels(corpus.labels))
    several = has_several(corpus.labels)
    groups = strata(membership(corpus.labels, classes)) if several else numbered(corpus.labels, classes)
    fold = folds(fingerprints(corpus.texts), groups, min(n_folds, len(corpus) + 1))
    if len(np.unique(fold)) < n_folds:
        raise CorpusError(f"There are too few distinct texts of each label for {n_folds} stratified folds.")
    return [fit(_chosen(corpus, fold != n)).evaluate(_chosen(corpus, fold == n)) for n in range(n_folds)]


def _chosen(corpus: Corpus, is_chosen: Any) -> Corpus:
    rows = np.flatnonzero(is_chosen).tolist()
    texts, labels, weights = (column and [column[n] for n in rows] for column in (*corpus, corpus.weights))
    return replace(corpus, texts=texts or [], labels=labels or [], weights=weights, lines=[])


def summarise(evaluations: list[Any]) -> dict[str, Any]:
    """Means over the folds."""
    accuracies = [evaluation.accuracy for evaluation in evaluations]
    return {
        "folds": len(evaluations),
        "accuracy": float(np.mean(accuracies)),
        "accuracy_deviation": float(np.std(accuracies, ddof=1)),
        "macro_f1": float(np.mean([evaluation.macro_f1 for evaluation in evaluations])),
        "accuracies": accuracies,
    }
