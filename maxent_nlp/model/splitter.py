"""Cutting raw sentences into tokens as the training corpus would have."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.normalize import is_han, normalize_text
from maxent_nlp.text.token_types import ADDRESS, PATTERNS
from maxent_nlp.text.tokenizer import Tokenizer
from maxent_nlp.text.tokens import Annotator
from maxent_nlp.text.user_dict import dictionary_entries

_CHARACTER_LEVEL_SHARE = 0.98  # a corpus is tagged by character if this share of its tokens are single characters
_MAX_WORD_LENGTH = 16  # of a word that is looked up across the tokenizer's boundaries
_UNSEEN_COST = 10.0  # in nats, beyond the cost of a word that was seen once
_NEW_CUT_COST = 2.0  # of each cut inside one of the tokenizer's words
_CLITIC = "n't|'(?:s|m|d|ll|re|ve)"
_INNER_HYPHEN = r"(?<=\w)(-)(?=[^\W\d])"


class _Convention(NamedTuple):
    """A kind of token that some corpora keep whole and others cut."""

    whole: str  # the pattern of such a token
    sign_of_cut: str  # the pattern of a token which shows that one was cut

    def whole_words(self, words: Iterable[str]) -> list[str]:
        return [word for word in words if re.fullmatch(self.whole, word)]

    def preference_for_whole(self, counts: Mapping[str, int]) -> int:
        """Return how many more times the corpus kept such a token whole than it cut one."""
        n_whole = sum(counts[word] for word in self.whole_words(counts))
        n_cut = sum(count for word, count in counts.items() if re.fullmatch(self.sign_of_cut, word))
        return n_whole - n_cut


_CONVENTIONS = {
    "contraction": _Convention(rf"[^\W\d_]+(?:{_CLITIC})", _CLITIC),
    "hyphen": _Convention(r"[^\W\d_]+(?:-[^\W\d_]+)+", "-"),
    "mention": _Convention(PATTERNS["mention"], "@"),
    "hashtag": _Convention(PATTERNS["hashtag"], "#"),
    "amount": _Convention(r"[$£€¥]\d+(?:[.,]\d+)*", "[$£€¥]"),
    "percentage": _Convention(r"\d+(?:[.,]\d+)*%", "%"),
    "repeated mark": _Convention(r"[!?]{2,}", "(?!)"),  # no token shows a cut
}


def is_character_level(counts: Mapping[str, int]) -> bool:
    """Tell whether nearly all the tokens of a corpus are single characters, given the count of each word."""
    n_single = sum(count for word, count in counts.items() if len(word) == 1)
    return n_single >= _CHARACTER_LEVEL_SHARE * sum(counts.values())


class Splitter:
    """A tokenizer that imitates a training corpus, given the count of each of its words.

    The general tokenizer proposes tokens. They are then cut again along the cheapest path, where a word costs
    -log p(word) in the corpus.
    """

    def __init__(self, file: TemplateFile, counts: Mapping[str, int], trained: Annotator | None = None) -> None:
        segmenter = file.settings.segmenter
        if segmenter == "rjieba" and is_character_level(counts):
            segmenter = "char"
        empty_lexicons = dict.fromkeys(file.lexicons, ())
        self._tokenize = Tokenizer(segmenter, empty_lexicons, (), file.user_dict, repairs=False, trained=trained)
        self._cuts_again = segmenter in ("rjieba", "jieba")

        normalized_counts: Counter[str] = Counter()
        if self._cuts_again:
            for word, count in counts.items():
                normalized_counts[normalize_text(word)] += count
        log_total = math.log(1 + sum(counts.values()))
        self._costs = {word: log_total - math.log(count) for word, count in normalized_counts.items()}
        self._unseen_cost = log_total + _UNSEEN_COST

        punctuated = {word: count for word, count in normalized_counts.items() if not word.isalnum()}
        preferences = {name: convention.preference_for_whole(punctuated) for name, convention in _CONVENTIONS.items()}
        kept_whole = [rf"(?<![a-z\d])(?:{_CONVENTIONS[name].whole})" for name in preferences if preferences[name] > 0]
        self._protected = re.compile("|".join([ADDRESS, *kept_whole]))
        self._cuts_at_hyphens = preferences["hyphen"] < 0  # known words such as e-mail stay whole even then
        if preferences["contraction"] <= 0:  # then the few contractions that the corpus has whole are mistakes
            for word in _CONVENTIONS["contraction"].whole_words(punctuated):
                del self._costs[word]
        self._costs |= dict.fromkeys(map(normalize_text, dictionary_entries(file.user_dict)), 0.0)

    def __call__(self, texts: Sequence[str]) -> list[list[str]]:
        """Return the tokens of each text."""
        tokens = self._tokenize(texts)
        if not self._cuts_again:
            return [tokens.raw(n) for n in range(len(texts))]
        sentences = []
        words_by_run: dict[tuple[str, ...], list[str]] = {}
        for n in range(len(texts)):
            words: list[str] = []
            for run in map(tuple, _unspaced_runs(tokens.raw(n), tokens.spans(n))):
                if run not in words_by_run:
                    words_by_run[run] = self._cut_again(run)
                words += words_by_run[run]
            sentences.append(words)
        return sentences

    def _cut_again(self, run: Sequence[str]) -> list[str]:
        """Return the cheapest words for a run of proposed tokens that have no space between them."""
        if len(run) == 1 and run[0].isascii() and "-" not in run[0]:  # most runs: nothing to join, and nowhere to cut
            return list(run)
        if self._cuts_at_hyphens:
            run = [part for token in run for part in re.split(_INNER_HYPHEN, token)]
        text = "".join(run)
        bounds = [0, *accumulate(map(len, run))]
        proposed_starts = dict(zip(bounds[1:], bounds, strict=False))
        best = self._best_paths(text, proposed_starts)
        words = []
        stop = len(text)
        while stop:
            _, start = best[stop]
            words.append(text[start:stop])
            stop = start
        return words[::-1]

    def _best_paths(self, text: str, proposed_starts: dict[int, int]) -> dict[int, tuple[float, int]]:
        """Return, for each possible cut, the lowest cost of the text up to it and the cut before it on that path.

        `proposed_starts` maps the end of each proposed token to its start. A word may be a known word, a proposed
        token, or a protected span, which costs nothing. New cuts are made only between Chinese characters.
        """
        characters = list(map(normalize_text, text))
        normalized = "".join(characters)
        offsets = [0, *accumulate(map(len, characters))]  # in `normalized`, of each position of `text`
        protected_starts = {
            bisect_left(offsets, match.end()): bisect_left(offsets, match.start())
            for match in self._protected.finditer(normalized)
        }
        best = {0: (0.0, 0)}
        for stop in range(1, len(text) + 1):
            is_proposed = stop in proposed_starts
            if not is_proposed and not (is_han(text[stop - 1]) and is_han(text[stop])):
                continue
            options = []
            for start in range(max(0, stop - _MAX_WORD_LENGTH), stop):
                if start in best:
                    word_cost = self._costs.get(normalized[offsets[start] : offsets[stop]])
                    if word_cost is not None:
                        options.append((best[start][0] + word_cost, start))
            if is_proposed:
                start = proposed_starts[stop]
                options.append((best[start][0] + self._unseen_cost, start))
            start = protected_starts.get(stop, -1)
            if start in best:
                options.append((best[start][0], start))
            if options:
                cost, start = min(options)
                best[stop] = (cost if is_proposed else cost + _NEW_CUT_COST), start
        return best


def _unspaced_runs(tokens: Iterable[str], spans: Iterable[tuple[int, int]]) -> list[list[str]]:
    """Group tokens into runs that have no space between them."""
    runs: list[list[str]] = []
    previous_end = -1
    for token, (start, end) in zip(tokens, spans, strict=True):
        if start != previous_end:
            runs.append([])
        runs[-1].append(token)
        previous_end = end
    return runs
