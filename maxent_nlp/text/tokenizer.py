"""Examples to Tokens, with no Python object for each token."""

import threading
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.sparse import offsets, ranges
from maxent_nlp.runtime.trie_kernels import INSIDE_WORD
from maxent_nlp.text.characters import meet
from maxent_nlp.text.chinese import Segmenter
from maxent_nlp.text.examples import Example, content_of, is_feature_row
from maxent_nlp.text.jieba_engines import mixed_script_words
from maxent_nlp.text.normalize import fold, han_runs
from maxent_nlp.text.repair import Span, repaired, suspects
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.splitting import AT_SPACES, BY_CHARACTER, BY_SCRIPT, NO_MARKS, NO_WHOLES, is_one_word, split
from maxent_nlp.text.streams import Tables, Words
from maxent_nlp.text.token_types import whole_tokens
from maxent_nlp.text.tokens import Annotator, Tokens, with_pairs

# Past this many distinct tokens the tables start afresh, so that a stream of any length runs in bounded memory.
_MOST_TOKEN_TYPES = 400_000
FIRST_UNSPACED = 0x3000  # from here on, scripts are written without spaces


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
        self._mode = {"whitespace": AT_SPACES, "char": BY_CHARACTER}.get(segmenter, BY_SCRIPT)
        self.repairs = repairs and self._mode == BY_SCRIPT
        self._user_words = mixed_script_words(user_dict) if self._mode == BY_SCRIPT else None
        self._trained = trained
        self._has_chinese_words = segmenter in ("rjieba", "jieba")
        self._make_segmenter = lambda: Segmenter(segmenter, user_dict, lexicons, literals)
        self._segmenter: Segmenter | None = None
        self._lock = threading.Lock()
        self._tables = Tables()

    def __call__(self, examples: Sequence[Example]) -> Tokens:
        if self._tables.n_words > _MOST_TOKEN_TYPES:
            self._tables = Tables()
        if {*map(type, examples)} == {str}:
            texts: Any = examples
            return Tokens(examples, Words(*self._cut(texts), self._tables), self.repairs)
        if self._mode == AT_SPACES:
            examples = [with_pairs(e) if isinstance(e, dict) and is_feature_row(e) else e for e in examples]
        contents = [*map(content_of, examples)]
        is_repaired = self.repairs and any(isinstance(content, str) for content in contents)
        return Tokens(examples, Words(*self._cut_or_keep(contents), self._tables), is_repaired)

    def split_entries(self, entries: Sequence[str]) -> dict[str, list[str]]:
        """The tokens of lexicon entries or literals, as a text would have them. Those of one token are left out."""
        if self._mode == BY_SCRIPT:
            entries = [entry for entry in entries if not is_one_word(entry, self._has_chinese_words)]
        if not entries:
            return {}
        raw, starts = self._cut(entries, segmenting=False)
        tokens, bounds = raw.strings(), zip(entries, pairwise(starts.tolist()), strict=True)
        return {entry: tokens[start:stop] for entry, (start, stop) in bounds if tokens[start:stop] != [entry]}

    def _cut(self, texts: Sequence[str], segmenting: bool = True) -> tuple[Spans, Ints]:
        """The tokens, and where each text's begin."""
        text, codes, has_chinese, starts = _joined(texts)
        wholes: list[Span] = []
        if self.repairs and (odd := suspects(codes)):
            numbers = set((starts.searchsorted([start for start, _ in odd], "right") - 1).tolist())
            if changed := {n: new for n in numbers if (new := repaired(texts[n])) != texts[n]}:
                text, codes, has_chinese, starts = _joined([changed.get(n, one) for n, one in enumerate(texts)])
                odd = suspects(codes)
            wholes = [match.span() for start, stop in odd for match in whole_tokens().finditer(text, start, stop)]
        if has_chinese and self._trained:
            wholes = sorted(wholes + self._trained_words(text, starts.tolist()))
        if self._user_words:
            wholes = sorted(wholes + [match.span() for match in self._user_words.finditer(fold(text))])
        marks = NO_MARKS
        if has_chinese and self._has_chinese_words:
            marks = self._marks(codes) if segmenting else np.full(len(codes), INSIDE_WORD, np.uint8)
        raw = split(text, codes, self._mode, marks, np.array(wholes).ravel() if wholes else NO_WHOLES)
        return raw, raw.starts.searchsorted(starts)

    def _trained_words(self, text: str, starts: list[int]) -> list[Span]:
        """Those with a Chinese character. Other scripts are cut as usual."""
        assert self._trained is not None
        by_text = self._trained.word_spans([text[start : stop - 1] for start, stop in pairwise(starts)])
        spans = [
            (first + start, first + stop) for first, own in zip(starts, by_text, strict=False) for start, stop in own
        ]
        return [span for span in spans if han_runs().search(text, *span)]

    def _marks(self, codes: Ints) -> Array:
        with self._lock:
            self._segmenter = self._segmenter or self._make_segmenter()
        return self._segmenter.marks(codes)

    def _cut_or_keep(self, contents: Sequence[Any]) -> tuple[Spans, Ints]:
        is_text = [isinstance(content, str) for content in contents]
        if not any(is_text):
            return _supplied(contents)
        cut, cut_starts = self._cut([content if text else "" for content, text in zip(contents, is_text, strict=True)])
        kept, kept_starts = _supplied(
            [() if text else content for content, text in zip(contents, is_text, strict=True)]
        )
        shift, kept_starts = len(cut.codes), kept_starts + len(cut.starts)
        both = Spans(*map(np.concatenate, zip(cut, (kept.codes, kept.starts + shift, kept.stops + shift), strict=True)))
        starts, order = ranges(
            np.where(is_text, cut_starts[:-1], kept_starts[:-1]), np.where(is_text, cut_starts[1:], kept_starts[1:])
        )
        return both.take(order), starts


def _joined(texts: Sequence[str]) -> tuple[str, Ints, bool, Ints]:
    """One text, its code points, whether any is Chinese, and where each of the texts begins."""
    text = "\n".join(texts) + "\n"
    return text, *meet(text), np.array([0, *accumulate([len(one) + 1 for one in texts])])


def _supplied(sentences: Sequence[Sequence[str]]) -> tuple[Spans, Ints]:
    tokens = [*chain.from_iterable(sentences)]
    codes = meet(" ".join(["", *tokens, ""]))[0]
    gaps = offsets(np.fromiter(map(len, tokens), np.int64, len(tokens)) + 1)
    starts = gaps[:-1] + 1
    codes[gaps[:-1][codes.take(starts) >= FIRST_UNSPACED]] = 0
    return Spans(codes, starts, gaps[1:]), offsets(np.fromiter(map(len, sentences), np.int64, len(sentences)))
