"""Examples to Tokens, with no Python object for each token."""

import threading
from bisect import bisect
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.sparse import ranges
from maxent_nlp.text.characters import HAN, NEW, register_characters
from maxent_nlp.text.chinese import Segmenter
from maxent_nlp.text.examples import Example, content_of, is_feature_row
from maxent_nlp.text.jieba_engines import mixed_script_words
from maxent_nlp.text.normalize import fold, han_runs
from maxent_nlp.text.repair import Span, repair_candidates, repaired
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.splitting import (
    AT_SPACES,
    BY_CHARACTER,
    BY_SCRIPT,
    NO_MARKS,
    NO_PROTECTED_SPANS,
    joined_tokens,
    lay_out,
    may_part,
    split,
)
from maxent_nlp.text.streams import DistinctWords, Words
from maxent_nlp.text.token_types import whole_tokens
from maxent_nlp.text.tokens import Annotator, Tokens, with_pairs
from maxent_nlp.text.word_marks import INSIDE_WORD

# Past this many distinct tokens the tables start afresh, so that a stream of any length runs in bounded memory.
_MOST_TOKEN_TYPES = 400_000


class Tokenizer:
    """`segmenter` is one of the template file's choices, or names the `trained` one. Threads may share a tokenizer.

    Without `repairs`, every token is a piece of the text as typed, and only a user's words are kept whole.
    """

    def __init__(
        self,
        segmenter: str,
        lexicons: Mapping[str, Sequence[str]],
        literals: Collection[str] = (),
        user_dict: tuple[str, ...] = (),
        repairs: bool = True,
        trained: Annotator | None = None,
    ) -> None:
        self.mode = {"whitespace": AT_SPACES, "char": BY_CHARACTER}.get(segmenter, BY_SCRIPT)
        self.repairs = repairs and self.mode == BY_SCRIPT
        self._user_words = mixed_script_words(user_dict) if self.mode == BY_SCRIPT else None
        self._trained = trained
        self._has_chinese_words = segmenter in ("rjieba", "jieba")
        self._make_segmenter = lambda: Segmenter(segmenter, user_dict, lexicons, literals)
        self._segmenter: Segmenter | None = None
        self._lock = threading.Lock()
        self._known = DistinctWords()

    def __call__(self, examples: Sequence[Example]) -> Tokens:
        if len(self._known.table.strings) > _MOST_TOKEN_TYPES:
            self._known = DistinctWords()
        if {*map(type, examples)} == {str}:
            texts: Any = examples
            return Tokens(examples, Words(*self._cut(texts), self._known), self.repairs)
        if self.mode == AT_SPACES:
            examples = [with_pairs(e) if isinstance(e, dict) and is_feature_row(e) else e for e in examples]
        contents = [*map(content_of, examples)]
        if any(isinstance(content, str) for content in contents):
            return Tokens(examples, Words(*self._cut_or_keep(contents), self._known), self.repairs)
        typed = [*chain.from_iterable(contents)]
        return Tokens(examples, Words(*_supplied(contents, typed), self._known, typed))

    def split_entries(self, entries: Sequence[str]) -> dict[str, list[str]]:
        """The tokens of lexicon entries or literals, as a text would have them. Those of one token are left out."""
        if self.mode == BY_SCRIPT:
            entries = may_part(entries, self._has_chinese_words)
        if not entries:
            return {}
        raw, starts = self._cut(entries, segmenting=False)
        tokens, bounds = raw.strings(), zip(entries, pairwise(starts.tolist()), strict=True)
        return {entry: tokens[start:stop] for entry, (start, stop) in bounds if tokens[start:stop] != [entry]}

    def _cut(self, texts: Sequence[str], segmenting: bool = True) -> tuple[Spans, Ints]:
        """The tokens, and where each text's begin."""
        codes, marks, wholes, starts = self.prepared(texts, segmenting)
        raw = split(codes, self.mode, marks, wholes)
        return raw, raw.starts.searchsorted(starts)

    @property
    def troubling_kinds(self) -> int:
        """A text needs `prepared` if it has a character of these kinds, or a suspect where there are repairs."""
        return ~0 if self._user_words else NEW | HAN * (self._has_chinese_words or self._trained is not None)

    def prepared(self, texts: Sequence[str], segmenting: bool = True) -> tuple[Ints, Array, Ints, list[int]]:
        """What `split` takes: the repaired texts end to end, the marks and the wholes. Then where each text begins."""
        text, codes, has_chinese, starts = _joined(texts)
        wholes: list[Span] = []
        if self.repairs and (odd := repair_candidates(codes)):
            numbers = {bisect(starts, start) - 1 for start, _ in odd}
            if changed := {n: new for n in numbers if (new := repaired(texts[n])) != texts[n]}:
                text, codes, has_chinese, starts = _joined([changed.get(n, one) for n, one in enumerate(texts)])
                odd = repair_candidates(codes)
            wholes = [match.span() for start, stop in odd for match in whole_tokens().finditer(text, start, stop)]
        if has_chinese and self._trained:
            wholes = sorted(wholes + self._trained_words(text, starts))
        if self._user_words:
            wholes = sorted(wholes + [match.span() for match in self._user_words.finditer(fold(text))])
        marks = NO_MARKS
        if has_chinese and self._has_chinese_words:
            marks = self._marks(codes) if segmenting else np.full(len(codes), INSIDE_WORD, np.uint8)
        return codes, marks, np.array(wholes).ravel() if wholes else NO_PROTECTED_SPANS, starts

    def _trained_words(self, text: str, starts: list[int]) -> list[Span]:
        """Those with a Chinese character. Other scripts are cut as usual."""
        assert self._trained is not None
        by_text = self._trained.word_spans([text[start : stop - 1] for start, stop in pairwise(starts)])
        spans = [
            (first + start, first + stop) for first, own in zip(starts, by_text, strict=False) for start, stop in own
        ]
        return [span for span in spans if han_runs().search(text, *span)]

    def _marks(self, codes: Ints) -> Array:
        if self._segmenter is None:
            with self._lock:
                self._segmenter = self._segmenter or self._make_segmenter()
        return self._segmenter.marks(codes)

    def _cut_or_keep(self, contents: Sequence[Any]) -> tuple[Spans, Ints]:
        is_text = [isinstance(content, str) for content in contents]
        cut, cut_starts = self._cut([content if text else "" for content, text in zip(contents, is_text, strict=True)])
        sentences = [() if text else content for content, text in zip(contents, is_text, strict=True)]
        kept, kept_starts = _supplied(sentences, [*chain.from_iterable(sentences)])
        shift, kept_starts = len(cut.codes), kept_starts + len(cut.starts)
        both = Spans(*map(np.concatenate, zip(cut, (kept.codes, kept.starts + shift, kept.stops + shift), strict=True)))
        starts, order = ranges(
            np.where(is_text, cut_starts[:-1], kept_starts[:-1]), np.where(is_text, cut_starts[1:], kept_starts[1:])
        )
        return both.take(order), starts


def _joined(texts: Sequence[str]) -> tuple[str, Ints, bool, list[int]]:
    """One text, its code points, whether any is Chinese, and where each of the texts begins."""
    text = "\n".join(texts) + "\n"
    return text, *register_characters(text), [0, *accumulate([len(one) + 1 for one in texts])]


def _supplied(sentences: Sequence[Sequence[str]], tokens: list[str]) -> tuple[Spans, Ints]:
    """`tokens` is the sentences end to end."""
    lengths = np.fromiter(map(len, tokens), np.int64, len(tokens))
    raw = Spans(register_characters(joined_tokens(tokens))[0], np.empty_like(lengths), np.empty_like(lengths))
    lay_out(raw.codes, lengths, raw.starts, raw.stops, work=3 * len(lengths))
    return raw, np.array([0, *accumulate(map(len, sentences))])
