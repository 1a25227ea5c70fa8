"""Turning examples into `Tokens`, with no Python object for each token.

The texts of a batch are joined into one. `Tokenizer.prepare` repairs it, and finds its protected spans (such as URLs)
and its Chinese word boundaries. One call of a kernel then splits it. Supplied tokens are never split again.
"""

import re
import threading
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, pairwise
from typing import TypeGuard, cast

import numpy as np

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.sparse import concatenate_ranges, length_offsets, offsets
from maxent_nlp.runtime.unicode import from_code_points
from maxent_nlp.text.characters import HAN, KINDS, UNREGISTERED, register_characters, union_of_kinds
from maxent_nlp.text.chinese import Segmenter, users_words
from maxent_nlp.text.examples import Example, content_of, is_feature_row, with_feature_tokens
from maxent_nlp.text.normalize import fold, han_runs
from maxent_nlp.text.repair import Span, repair_joined
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.splitting import (
    AT_SPACES,
    BY_CHARACTER,
    BY_SCRIPT,
    NO_MARKS,
    NO_PROTECTED_SPANS,
    possible_phrases,
    split,
    supplied_spans,
)
from maxent_nlp.text.streams import DistinctWords, Words
from maxent_nlp.text.text_rows import TextRow
from maxent_nlp.text.tokens import Annotator, Tokens
from maxent_nlp.text.user_dict import WordFinder, dictionary_entries, is_mixed
from maxent_nlp.text.word_marks import INSIDE_WORD

# Past this many distinct tokens the tables start afresh, so that a stream of any length runs in bounded memory.
_MAX_DISTINCT_TOKENS = 400_000
_MODES = {"whitespace": AT_SPACES, "char": BY_CHARACTER}  # every other segmenter splits BY_SCRIPT
_ALL_KINDS = ~0
_FREE_RUN = re.compile(b"\1+")


class Tokenizer:
    """A callable that tokenises a batch of examples. Threads may share it.

    `segmenter` is one of the template file's choices, or the name of the `trained` segmenter. jieba's words are
    corrected so that the entries of `lexicons` and the `literals` stay whole.
    Without `repairs`, every token is a piece of the text as typed, and only the words in `user_dict` are protected.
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
        self.mode = _MODES.get(segmenter, BY_SCRIPT)
        self.repairs = repairs and self.mode == BY_SCRIPT
        entries = dictionary_entries(user_dict) if self.mode == BY_SCRIPT else []
        self._user_words = WordFinder(entries if trained else filter(is_mixed, entries))  # jieba finds the others
        self._trained = trained
        self._uses_jieba = segmenter in ("rjieba", "jieba")
        self._has_users_words = self._uses_jieba and bool(users_words(lexicons, literals))
        self._make_segmenter = lambda: Segmenter(segmenter, user_dict, lexicons, literals)
        self._segmenter: Segmenter | None = None  # made for the first Chinese text, since jieba is slow to load
        self._lock = threading.Lock()
        self._distinct_words = DistinctWords()

    def __call__(self, examples: Sequence[Example]) -> Tokens:
        if len(self._distinct_words.table.strings) > _MAX_DISTINCT_TOKENS:
            self._distinct_words = DistinctWords()
        if _are_texts(examples):
            raw, text_starts = self._split_texts(examples)
            return Tokens(examples, Words(raw, text_starts, self._distinct_words), self.repairs)
        if examples and isinstance(examples[0], TextRow):
            return self._tokenize_rows(cast(Sequence[TextRow], examples))
        if self.mode == AT_SPACES:
            examples = [
                with_feature_tokens(example) if isinstance(example, dict) and is_feature_row(example) else example
                for example in examples
            ]
        contents = list(map(content_of, examples))
        if any(isinstance(content, str) for content in contents):
            raw, text_starts = self._split_mixed(contents)
            return Tokens(examples, Words(raw, text_starts, self._distinct_words), self.repairs)
        supplied_tokens = list(chain.from_iterable(contents))
        return Tokens(examples, Words(supplied_tokens, length_offsets(contents), self._distinct_words))

    def split_entries(self, entries: Sequence[str]) -> dict[str, list[str]]:
        """Map lexicon entries or literals to the tokens that they have in a text. Omit those that are one token."""
        phrases = {}
        if self._has_users_words and (chinese := self._jieba().phrases):
            phrases = {entry: chinese[fold(entry)] for entry in entries if fold(entry) in chinese}
        if self.mode == BY_SCRIPT:
            entries = possible_phrases(entries, keeps_chinese_whole=self._uses_jieba)
        if not entries:
            return phrases
        raw, entry_starts = self._split_texts(entries, segmenting=False)
        all_tokens = raw.strings()
        for entry, (start, stop) in zip(entries, pairwise(entry_starts.tolist()), strict=True):
            tokens = all_tokens[start:stop]
            if tokens != [entry]:
                phrases[entry] = tokens
        return phrases

    @property
    def kinds_needing_preparation(self) -> int:
        """Return the kinds of character that make a text go through `prepare` before it is split.

        The fast path handles any other text by itself, unless it is a repair candidate.
        """
        if self._user_words:
            return _ALL_KINDS
        return UNREGISTERED if self._trained is None else UNREGISTERED | HAN

    @property
    def kinds_needing_marks(self) -> int:
        """Return the kinds of character that make a text need `word_marks` before it is split."""
        return HAN if self._uses_jieba else 0

    def word_marks(self, codes: Ints) -> Array:
        """Return the marks of jieba's word boundaries in a repaired text, for `split`."""
        return self._jieba().marks(codes)

    def prepare(self, texts: Sequence[str], segmenting: bool = True) -> tuple[Ints, Array, Ints, Ints]:
        """Repair and join texts. Return the codes, marks and protected spans for `split`, and where each text begins.

        Without `segmenting`, jieba is not run, and a run of Chinese characters stays one word.
        """
        joined = "\n".join(texts) + "\n"
        codes, has_chinese = register_characters(joined)
        text_starts = offsets(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
        protected = NO_PROTECTED_SPANS
        if self.repairs:
            codes, protected = repair_joined(texts, codes, text_starts)
            if not has_chinese and "&" in joined:  # an entity may stand for a Chinese character
                has_chinese = union_of_kinds(codes, KINDS) & HAN != 0
        if self._user_words or (has_chinese and self._trained):
            protected = self._with_users_words(protected, from_code_points(codes), text_starts.tolist(), has_chinese)
        marks = NO_MARKS
        if has_chinese and self._uses_jieba:
            marks = self.word_marks(codes) if segmenting else np.full(len(codes), INSIDE_WORD, np.uint8)
        return codes, marks, protected, text_starts

    def _with_users_words(self, protected: Ints, joined: str, text_starts: list[int], has_chinese: bool) -> Ints:
        """Add to the protected spans the words of the user's dictionary, and those of a trained segmenter."""
        spans = list(zip(protected[::2].tolist(), protected[1::2].tolist(), strict=True))
        if self._user_words:
            spans = sorted(spans + self._user_words.spans(joined), key=lambda span: (span[0], -span[1]))
        if has_chinese and self._trained:
            spans = _with_words_between(spans, _trained_word_spans(self._trained, joined, text_starts), len(joined))
        return np.array(spans, np.int64).ravel()

    def _jieba(self) -> Segmenter:
        if self._segmenter is None:
            with self._lock:
                if self._segmenter is None:  # another thread may have made it
                    self._segmenter = self._make_segmenter()
        return self._segmenter

    def _split_texts(self, texts: Sequence[str], segmenting: bool = True) -> tuple[Spans, Ints]:
        """Return the tokens of all the texts, and the index at which each text's tokens begin."""
        codes, marks, protected_spans, text_starts = self.prepare(texts, segmenting)
        raw = split(codes, self.mode, marks, protected_spans)
        return raw, raw.starts.searchsorted(text_starts)

    def _tokenize_rows(self, rows: Sequence[TextRow]) -> Tokens:
        """Split each field as a text of its own."""
        keys = rows[0].columns.texts
        codes, marks, protected_spans, text_starts = self.prepare([row[key] for row in rows for key in keys])
        raw = split(codes, self.mode, marks, protected_spans)
        words = Words(raw, raw.starts.searchsorted(text_starts), self._distinct_words, len(keys))
        return Tokens(rows, words, self.repairs, text_starts)

    def _split_mixed(self, contents: Sequence[str | Sequence[str]]) -> tuple[Spans, Ints]:
        """Do as `_split_texts` does, for a batch that has both texts and lists of supplied tokens."""
        # Each kind is handled as a batch of its own, in which the examples of the other kind are empty.
        texts = [content if isinstance(content, str) else "" for content in contents]
        sentences = [() if isinstance(content, str) else content for content in contents]
        from_texts, text_starts = self._split_texts(texts)
        supplied = supplied_spans(list(chain.from_iterable(sentences)))
        both = Spans(
            np.concatenate([from_texts.codes, supplied.codes]),
            np.concatenate([from_texts.starts, supplied.starts + len(from_texts.codes)]),
            np.concatenate([from_texts.stops, supplied.stops + len(from_texts.codes)]),
        )
        sentence_starts = length_offsets(sentences) + len(from_texts.starts)
        is_text = [isinstance(content, str) for content in contents]
        first_tokens = np.where(is_text, text_starts[:-1], sentence_starts[:-1])
        end_tokens = np.where(is_text, text_starts[1:], sentence_starts[1:])
        example_starts, order = concatenate_ranges(first_tokens, end_tokens)
        return both.take(order), example_starts


def _are_texts(examples: Sequence[Example]) -> TypeGuard[Sequence[str]]:
    return set(map(type, examples)) == {str}


def _trained_word_spans(segmenter: Annotator, joined: str, text_starts: list[int]) -> list[Span]:
    """Return the spans of a trained segmenter's words that have a Chinese character. Other scripts split as usual."""
    texts = [joined[start : stop - 1] for start, stop in pairwise(text_starts)]
    spans = [
        (offset + start, offset + stop)
        for offset, text_spans in zip(text_starts, segmenter.word_spans(texts), strict=False)
        for start, stop in text_spans
    ]
    return [(start, stop) for start, stop in spans if han_runs().search(joined, start, stop)]


def _with_words_between(protected: list[Span], words: list[Span], n_characters: int) -> list[Span]:
    """Add to the protected spans what they leave of each word, and sort them all."""
    if not protected:
        return words
    is_free = bytearray(b"\1") * n_characters
    for start, stop in protected:
        is_free[start:stop] = bytes(stop - start)
    parts = [match.span() for start, stop in words for match in _FREE_RUN.finditer(is_free, start, stop)]
    return sorted(protected + parts, key=lambda span: span[0])
