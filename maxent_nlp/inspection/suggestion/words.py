"""Words that no lexicon has, and that speak for a label as one lexicon's entries do.

Words are chosen against a plain baseline: what the lexicons and the text's length say. One is suggested only if it
then helps the user's own model on held-out rows, which it seldom does where a family already gives it a weight.
"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from maxent_nlp.inspection.suggestion.candidates import STRUCTURAL_LEXICONS, Pattern, PatternCounter, Term
from maxent_nlp.inspection.suggestion.search import (
    Candidate,
    LabelledRows,
    choose_greedily,
    confirm_on_held_out,
    fit_weights,
)
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.text.normalize import normalize_word

_SMOOTHING = 4.0  # imaginary rows in each stratum, labelled by the base rates
_MIN_LEXICON_GAIN = 6.0  # nats; with less, a lexicon speaks for no label
_MIN_WEIGHT = 1.0  # an entry multiplies its label's odds by e or more
_MIN_RELATIVE_SHARE = 0.95  # a word's rows must have the label nearly as often as the lexicon's do
_WORD_COST = 1.0  # nats that it takes to name a word
_SHORTLIST_SIZE = 150  # for each label
_MAX_TESTED = 30


@dataclass(frozen=True)
class SuggestedWord:
    """A word to add to a lexicon, with the evidence for it."""

    lexicon: str
    word: str
    gain: float  # nats on the search rows, over the baseline and the words chosen before it
    held_out_gain: float
    support: int  # rows on which it occurs


class _LabelLexicon(NamedTuple):
    """The lexicon that speaks for a label."""

    name: str
    label_share: float  # of the search rows that hold one of its entries, the share that have the label


def find_words(counter: PatternCounter, used: Collection[str], p: Floats, rows: LabelledRows) -> list[SuggestedWord]:
    """Return words to add to the lexicons, the greatest gain first.

    `used` names the lexicons that some template reads. `p` is the model's out-of-fold probabilities.
    """
    context = [] if counter.config.tagging else [Term(counter.not_negated)]
    names = [name for name in counter.lexicons if name in used and name not in STRUCTURAL_LEXICONS]
    lexicon_rows = {}
    for name in names:
        fired = counter.count(Term(counter.lexicons[name]), *context).rows
        if not rows.is_held_out[fired].all():
            lexicon_rows[name] = fired
    pattern = counter.count(Term(counter.words), *context)  # it has a condition for each word
    if not lexicon_rows or not len(pattern.keys):
        return []

    words = [counter.words.values[value_id] for value_id in pattern.keys.tolist()]
    is_eligible = _is_eligible(words, counter, names)
    baseline = _baseline(counter.row_lengths, list(lexicon_rows.values()), rows)
    lexicons = _lexicon_by_label(lexicon_rows, rows)
    shortlist = [
        Candidate(gain, _WORD_COST, words[n], label, pattern.rows_of(n))
        for label, lexicon in lexicons.items()
        for n, gain in _best_words(pattern, is_eligible, label, lexicon, baseline, rows)
    ]
    choices = choose_greedily(shortlist, baseline, rows, _MAX_TESTED)
    strong_choices = [choice for choice in choices if choice.weight >= _MIN_WEIGHT]
    return [
        SuggestedWord(lexicons[candidate.label].name, candidate.name, gain, held_out_gain, support=len(candidate.rows))
        for (candidate, _, gain), held_out_gain in confirm_on_held_out(strong_choices, p, rows)
    ]


def _is_eligible(words: list[str], counter: PatternCounter, names: list[str]) -> Bools:
    """Tell which words are made of letters and hyphens, and are not yet in these lexicons or the structural ones."""
    lexicons = counter.config.file.lexicons
    listed = {normalize_word(entry) for name in {*names, *STRUCTURAL_LEXICONS} for entry in lexicons[name]}
    return np.array([word not in listed and word.replace("-", "").isalpha() for word in words])


def _best_words(
    pattern: Pattern, is_eligible: Bools, label: int, lexicon: _LabelLexicon, baseline: Floats, rows: LabelledRows
) -> list[tuple[int, float]]:
    """Return the words that speak for the label as its lexicon does, each as its number in `pattern` and its gain."""
    has_label = rows.targets[pattern.rows] == label
    row_weights = rows.search_weights()[pattern.rows]
    sizes = np.bincount(pattern.conditions)
    word_weights, gains = fit_weights(baseline[pattern.rows, label], has_label, row_weights, sizes)
    with_label = np.bincount(pattern.conditions, row_weights * has_label)
    totals = np.bincount(pattern.conditions, row_weights)
    is_precise = with_label >= _MIN_RELATIVE_SHARE * lexicon.label_share * totals
    suitable = np.flatnonzero(is_eligible & (word_weights >= _MIN_WEIGHT) & is_precise)
    best = suitable[np.argsort(-gains[suitable], kind="stable")[:_SHORTLIST_SIZE]]
    return [(n, gains[n]) for n in best.tolist()]


def _lexicon_by_label(lexicon_rows: dict[str, Ints], rows: LabelledRows) -> dict[int, _LabelLexicon]:
    """Return, for each label that has one, the lexicon that speaks for it most.

    A lexicon speaks only for the label for which it gains most over the base rates, by one Newton step.
    """
    n_labels = len(rows.classes)
    weights = rows.search_weights()
    base_rates = (np.bincount(rows.targets, weights, minlength=n_labels) + 0.5) / (weights.sum() + n_labels / 2)
    claims = []
    for name, fired in lexicon_rows.items():
        counts = np.bincount(rows.targets[fired], weights[fired], minlength=n_labels)
        expected = counts.sum() * base_rates
        gains = np.maximum(counts - expected, 0) ** 2 / (2 * expected * (1 - base_rates))
        label = int(gains.argmax())
        claims.append((gains[label], label, _LabelLexicon(name, float(counts[label] / counts.sum()))))
    # The greatest gain comes last, so it replaces any other claim to its label.
    return {label: lexicon for gain, label, lexicon in sorted(claims) if gain >= _MIN_LEXICON_GAIN}


def _baseline(row_lengths: Ints, lexicon_rows: list[Ints], rows: LabelledRows) -> Floats:
    """Return probabilities, (n_rows, n_labels), that come only from the lexicons and the length of each row.

    A stratum is the rows that hold the same lexicons and have about the same length. Each row gets the smoothed
    label shares among the search rows of its stratum.
    """
    n_labels = len(rows.classes)
    # A row's key has a bit for each lexicon and, above those, the logarithm of its length.
    keys = np.log2(row_lengths + 1).astype(np.int64) << len(lexicon_rows)
    for bit, fired in enumerate(lexicon_rows):
        keys[fired] += 1 << bit
    distinct_keys, strata = np.unique(keys, return_inverse=True)
    cells = strata * n_labels + rows.targets
    counts = np.bincount(cells, rows.search_weights(), minlength=len(distinct_keys) * n_labels).reshape(-1, n_labels)
    counts += _SMOOTHING * (counts.sum(axis=0) + 1) / (counts.sum() + n_labels)
    return (counts / counts.sum(axis=1, keepdims=True))[strata]
