"""Words that no lexicon has, and that speak for a label as one lexicon's entries do.

Words are chosen against a plain baseline: what the lexicons and the text's length say. One is suggested only if it
then helps the user's own model on held-out rows, which it seldom does where a family already gives it a weight.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from maxent_nlp.inspection.suggestion.candidates import STRUCTURAL_LEXICONS, Candidates, Term
from maxent_nlp.inspection.suggestion.search import Candidate, Rows, choose, confirm, fit_weights
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.text.normalize import normalize_word

_SMOOTHING = 4.0  # imaginary rows in each stratum, labelled by the base rates
_LEAST_LEXICON_GAIN = 6.0  # nats; with less, a lexicon speaks for no label
_LEAST_WEIGHT = 1.0  # an entry multiplies its label's odds by e or more
_LEAST_RELATIVE_SHARE = 0.95
_SHORTLIST = 150
_MOST_TESTED = 30


@dataclass(frozen=True)
class SuggestedWord:
    lexicon: str
    word: str
    gain: float  # nats on the search rows, over the baseline and the words chosen before it
    held_out_gain: float
    support: int


def find_words(candidates: Candidates, used: Collection[str], p: Floats, rows: Rows) -> list[SuggestedWord]:
    """`used` names the lexicons that some template reads. `p` is the model's out-of-fold probabilities."""
    context = [] if candidates.config.tagging else [Term(candidates.affirmed)]
    names = [name for name in candidates.lexicons if name in used and name not in STRUCTURAL_LEXICONS]
    entries = {name: candidates.count(Term(candidates.lexicons[name]), *context).rows for name in names}
    entries = {name: fired for name, fired in entries.items() if not rows.is_held[fired].all()}
    words = candidates.count(Term(candidates.words), *context)
    if not entries or not len(words.keys):
        return []
    lexicons, weights = candidates.config.file.lexicons, rows.weights * ~rows.is_held
    listed = {normalize_word(entry) for name in {*names, *STRUCTURAL_LEXICONS} for entry in lexicons[name]}
    texts = [candidates.words.values[kind] for kind in words.keys.tolist()]
    is_new = np.array([text not in listed and text.replace("-", "").isalpha() for text in texts])
    baseline, sizes = _baseline(candidates, list(entries.values()), rows), np.bincount(words.members)
    found: list[Candidate] = []
    owners = _owners(entries, rows)
    for label, (_, share) in owners.items():
        has_label, seen = rows.targets[words.rows] == label, weights[words.rows]
        fitted, gains = fit_weights(baseline[words.rows, label], has_label, seen, sizes)
        hits, totals = (np.bincount(words.members, values) for values in (seen * has_label, seen))
        fitting = np.flatnonzero(is_new & (fitted >= _LEAST_WEIGHT) & (hits >= _LEAST_RELATIVE_SHARE * share * totals))
        best = fitting[np.argsort(-gains[fitting], kind="stable")[:_SHORTLIST]].tolist()
        found += [Candidate(gains[n], 1.0, texts[n], label, words.rows_of(n)) for n in best]
    chosen = [choice for choice in choose(found, baseline, rows, _MOST_TESTED) if choice.weight >= _LEAST_WEIGHT]
    return [
        SuggestedWord(owners[candidate.label][0], candidate.name, gain, held_out_gain, len(candidate.rows))
        for (candidate, _, gain), held_out_gain in confirm(chosen, p, rows)
    ]


def _owners(entries: dict[str, Ints], rows: Rows) -> dict[int, tuple[str, float]]:
    """For each label, the lexicon that speaks for it most, and the label's share of the rows with that lexicon."""
    n_labels, weights = len(rows.classes), rows.weights * ~rows.is_held
    base = (np.bincount(rows.targets, weights, n_labels) + 0.5) / (weights.sum() + n_labels / 2)
    claims = []
    for name, fired in entries.items():
        counts = np.bincount(rows.targets[fired], weights[fired], n_labels)
        expected = counts.sum() * base
        gains = np.maximum(counts - expected, 0) ** 2 / (2 * expected * (1 - base))
        label = int(gains.argmax())
        claims.append((gains[label], label, name, float(counts[label] / counts.sum())))
    return {label: (name, share) for gain, label, name, share in sorted(claims) if gain >= _LEAST_LEXICON_GAIN}


def _baseline(candidates: Candidates, entries: list[Ints], rows: Rows) -> Floats:
    """The label shares among the search rows that hold the same lexicons and have about the same length."""
    n_labels, weights = len(rows.classes), rows.weights * ~rows.is_held
    strata = np.log2(candidates.row_lengths + 1).astype(np.int64) << len(entries)
    for bit, fired in enumerate(entries):
        strata[fired] += 1 << bit
    distinct, strata = np.unique(strata, return_inverse=True)
    counts = np.bincount(strata * n_labels + rows.targets, weights, len(distinct) * n_labels).reshape(-1, n_labels)
    counts += _SMOOTHING * (counts.sum(axis=0) + 1) / (counts.sum() + n_labels)
    return (counts / counts.sum(axis=1, keepdims=True))[strata]
