"""Examples to Tokens. Python runs once for each distinct chunk of text, never for each token."""

import struct
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.arrays import Ints
from maxent_nlp.sparse import offsets
from maxent_nlp.text.chinese import Segmenter
from maxent_nlp.text.chunks import CLASSES, NO_MARKS, Chunks
from maxent_nlp.text.english import is_plain_word, split_chunk
from maxent_nlp.text.normalize import code_points, han_runs, is_han, normalize_all
from maxent_nlp.text.strings import Derived, Strings, derive_together
from maxent_nlp.text.tokens import Example, Stream, Tokens, content_of, is_feature_row, with_pairs, without_reserved
from maxent_nlp.text.trie_kernels import HAN
from maxent_nlp.text.values import JOINED

# Past this many distinct tokens the tables start afresh, so that a stream of any length runs in bounded memory.
_MOST_TOKEN_TYPES = 400_000
_EDGE_CHARACTERS = "\ufdd0\ufdd1"  # stand for BOS and EOS; no token holds them
_pack = struct.Struct("i").pack


class _Splitter(NamedTuple):
    split: Callable[[str], list[str]]
    is_whole: Callable[[str], bool]  # a quick test that a chunk is one token; it may miss some


_BY_SCRIPT = _Splitter(lambda chunk: [chunk] if is_han(chunk[0]) else split_chunk(chunk), is_plain_word)
_SPLITTERS = {"whitespace": _Splitter(lambda chunk: [chunk], bool), "char": _Splitter(list, lambda c: len(c) == 1)}


class _Memo(dict[str, bytes]):
    """Its hits cost one dictionary look-up and no Python call."""

    def __init__(self, compute: Callable[[str], bytes]) -> None:
        self._compute = compute

    def __missing__(self, key: str) -> bytes:
        value = self[key] = self._compute(key)
        return value


class _Tables:
    """The distinct tokens and characters met so far. Its parts do not refer back to it, so it is freed at once."""

    def __init__(self, splitter: _Splitter) -> None:
        self.words, self.chars = words, chars = Strings(), Strings()
        word_id = _Memo(lambda token: _pack(words.add([token])))
        self._char_ids = char_ids = np.zeros(0x110000, np.int32)
        char_ids[ord(_EDGE_CHARACTERS[1])] = 1
        known_characters: set[str] = set()

        def define(chunks: list[str], joined: list[int]) -> tuple[Ints, Ints]:
            is_whole = [*map(splitter.is_whole, chunks)]
            whole = [JOINED + c if j else c for c, j, w in zip(chunks, joined, is_whole, strict=True) if w]
            lengths, ids = np.ones(len(chunks), np.int64), np.arange(len(whole)) + words.add(whole)
            if len(whole) == len(chunks):
                return lengths, ids
            others = [n for n, w in enumerate(is_whole) if not w]
            parts = [splitter.split(chunks[n]) for n in others]
            lengths[others] = [*map(len, parts)]
            tokens = [
                JOINED + token if k or joined[n] else token
                for n, part in zip(others, parts, strict=True)
                for k, token in enumerate(part)
            ]
            from_whole = np.array(is_whole).repeat(lengths)
            merged = np.empty(len(from_whole), np.int32)
            merged[from_whole] = ids
            merged[~from_whole] = np.frombuffer(b"".join(map(word_id.__getitem__, tokens)), np.int32)
            return lengths, merged

        def supplied_id(token: str) -> bytes:
            token = without_reserved(token)
            return word_id[JOINED + token if token >= "\u3000" else token]  # Chinese is written without spaces

        def spell(tokens: list[str]) -> list[str]:
            spellings = normalize_all([token[1:] if token[:1] == JOINED else " " + token for token in tokens])
            if new := [*set("".join(spellings)) - known_characters]:
                char_ids[[*map(ord, new)]] = np.arange(len(new)) + chars.add(new)
                known_characters.update(new)
            return spellings

        self.chunks = Chunks(define, by_script=splitter is _BY_SCRIPT)
        self._supplied_id = _Memo(supplied_id).__getitem__
        self._first_supplied_id = _Memo(lambda token: word_id[JOINED + without_reserved(token)]).__getitem__
        self._spelling = derive_together(None, spell)
        self._length = Derived(
            self._spelling, lambda values: [len(v) if type(v) is str else 0 for v in values], np.int64
        )

    def supplied(self, tokens: Sequence[str]) -> bytes:
        return self._first_supplied_id(tokens[0]) + b"".join(map(self._supplied_id, tokens[1:])) if tokens else b""

    def spell(self, words: Stream) -> tuple[Stream, Ints]:
        token_starts = offsets(words.values(self._length)[:-2])
        spellings = self.words.array(self._spelling).take(words.ids[:-2]).tolist()
        ids = self._char_ids.take(code_points("".join(spellings) + _EDGE_CHARACTERS))
        return Stream(self.chars, ids, token_starts.take(words.starts)), token_starts


class Tokenizer:
    """`segmenter` is one of the template file's choices. Threads may share a tokenizer."""

    def __init__(
        self,
        segmenter: str,
        lexicons: Mapping[str, Sequence[str]],
        literals: Collection[str] = (),
        user_dict: tuple[str, ...] = (),
    ) -> None:
        self._mode = segmenter
        self._make_segmenter = lambda: Segmenter(segmenter, user_dict, lexicons, literals)
        self._segmenter: Segmenter | None = None
        self._lock = threading.Lock()
        self._splitter = _SPLITTERS.get(segmenter, _BY_SCRIPT)
        self._tables = _Tables(self._splitter)

    def __call__(self, examples: Sequence[Example]) -> Tokens:
        if len(self._tables.words.strings) > _MOST_TOKEN_TYPES:
            self._tables = _Tables(self._splitter)
        tables = self._tables
        if {*map(type, examples)} == {str}:
            texts: Any = examples
            return Tokens(examples, Stream(tables.words, *self._cut(tables, texts)), tables.spell)
        if self._mode == "whitespace":
            examples = [with_pairs(e) if isinstance(e, dict) and is_feature_row(e) else e for e in examples]
        contents = [*map(content_of, examples)]
        rows = [b"" if isinstance(content, str) else tables.supplied(content) for content in contents]
        if texts := {n: content for n, content in enumerate(contents) if isinstance(content, str) and content}:
            ids, starts = self._cut(tables, [*texts.values()])
            for n, start, stop in zip(texts, starts.tolist(), starts[1:].tolist(), strict=False):
                rows[n] = ids[start:stop].tobytes()
        starts = offsets(np.fromiter(map(len, rows), np.int64, len(rows))) >> 2
        ids = np.frombuffer(b"".join([*rows, _pack(0), _pack(1)]), np.int32)
        return Tokens(examples, Stream(tables.words, ids, starts), tables.spell)

    def split_entry(self, entry: str) -> list[str]:
        """The tokens of a lexicon entry or a literal, as a text that holds it would have them."""
        if self._splitter is _BY_SCRIPT and not entry.isascii():
            entry = han_runs().sub(lambda run: f" {' '.join(run[0]) if self._mode == 'hanzi' else run[0]} ", entry)
        return [token for chunk in entry.split() for token in self._splitter.split(chunk)]

    def may_split(self, entries: Sequence[str]) -> Sequence[str]:
        """Quickly leave out most of the entries that are one token."""
        if self._splitter is not _BY_SCRIPT:
            return entries
        others = [entry for entry in entries if not (entry.isascii() and is_plain_word(entry))]
        if self._mode == "hanzi" or not others:
            return others
        return [entry for entry in others if not (min(entry, default="") >= "\u4e00" and max(entry) <= "\u9fff")]

    def _cut(self, tables: _Tables, texts: Sequence[str]) -> tuple[Ints, Ints]:
        text = without_reserved("\n".join(texts) + "\n")
        characters, marks = code_points(text), NO_MARKS
        if self._mode in ("rjieba", "jieba") and not text.isascii() and (CLASSES.take(characters) == HAN).any():
            with self._lock:
                self._segmenter = self._segmenter or self._make_segmenter()
            marks = self._segmenter.marks(characters)
        text_starts = np.array([0, *accumulate([len(one) + 1 for one in texts])])
        return tables.chunks.numbers(text, characters, text_starts, marks)
