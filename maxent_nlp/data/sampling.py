"""Telling the examples that `review` chose for being hard, which no estimate may use, from the others."""

import numpy as np

from maxent_nlp.corpus.reviews import UNCERTAINTY
from maxent_nlp.data.copies import MinHashSignatures
from maxent_nlp.data.dataset import CorpusOrigin, Dataset
from maxent_nlp.errors import warn
from maxent_nlp.runtime.arrays import Bools, Ints


def are_sampled_by(method: str, origin: CorpusOrigin, fingerprints: Ints) -> Bools:
    """Tell for each example, given its fingerprint, whether `review` sampled it by this method."""
    texts = [text for text, its_method in origin.sampling.items() if its_method == method]
    if not texts:
        return np.zeros(len(fingerprints), bool)
    return np.isin(fingerprints, MinHashSignatures.of(texts).fingerprints)


def are_hard(data: Dataset) -> Bools:
    """Tell for each example whether `review` chose it for the model's doubt."""
    if not data.origin.sampling:
        return np.zeros(len(data), bool)
    return are_sampled_by(UNCERTAINTY, data.origin, data.minhash_signatures().fingerprints)


def examples_to_score(data: Dataset) -> Ints:
    """Return the numbers of the examples that stand for new text. If all are hard ones, they are all that there is."""
    is_hard = are_hard(data)
    if not is_hard.any():
        return np.arange(len(data))
    if is_hard.all():
        warn(f"{data.origin.name}: review chose every example for being hard, so new text will score higher.")
        return np.arange(len(data))
    warn(
        f"{data.origin.name}: left out {is_hard.sum():,} of {len(data):,} examples, which review chose for being hard."
    )
    return np.flatnonzero(~is_hard)


def without_hard(data: Dataset) -> Dataset:
    """Return the examples that `examples_to_score` names."""
    return data.take(examples_to_score(data)) if data.origin.sampling else data
