"""Examples to Tokens. Python runs once for each distinct chunk of text, never for each token."""

import struct
import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from maxent_nlp.arrays import Ints
from maxent_nlp.sparse import offsets
from maxent_nlp.text.chinese import Segmenter, part_words
from maxent_nlp.text.english import is_plain_word, split_chunk
from maxent_nlp.text.memo import Memo
from maxent_nlp.text.normalize import han_runs, is_han, normalize_text
from maxent_nlp.text.strings import Derived, Strings, derive_text
from maxent_nlp.text.tokens import (
    EDGES,
    Example,
    Stream,
    Tokens,
    content_of,
    is_feature_row,
    with_pairs,
    without_reserved,
)
from maxent_nlp.text.values import JOINED

_TEXT_BREAK = "\n\ufdd1\n"
# Past this many distinct tokens the tables start afresh, so that a stream of any length runs in bounded memory.
_MOST_TOKEN_TYPES = 400_000
_SPLITTERS: dict[str, Callable[[str], list[str]]] = {"whitespace": lambda chunk: [chunk], "char": list}
_pack = struct.Struct("i").pack


class _Tables:
    """The distinct tokens and characters met so far."""

    def __init__(self, split: Callable[[str], list[str]]) -> None:
        self.words, self.chars = words, chars = Strings(), Strings()
        word_id = Memo(lambda token: _pack(words.add(token)))
        char_id = Memo(lambda character: _pack(chars.add(character)))

        def chunk_ids(chunk: str) -> bytes:
            bare = chunk.removeprefix(JOINED)
            tokens = split(bare) if bare else []
            if len(tokens) == 1 and tokens[0] == bare:
                return word_id[chunk]
            first_is_spaced = len(bare) == len(chunk)
            return b"".join(
                [word_id[token if first_is_spaced and not n else JOINED + token] for n, token in enumerate(tokens)]
            )

        def supplied_id(token: str) -> bytes:
            token = without_reserved(token)
            return word_id[JOINED + token if token >= "\u3000" else token]  # Chinese is written without spaces

        def spelling(token: str) -> bytes:
            characters = normalize_text(token[1:]) if token[:1] == JOINED else " " + normalize_text(token)
            return b"".join(map(char_id.__getitem__, characters))

        self.chunk_ids, self.supplied_id = Memo(chunk_ids).__getitem__, Memo(supplied_id).__getitem__
        self.first_supplied_id = Memo(lambda token: word_id[JOINED + without_reserved(token)]).__getitem__
        self._spelling = derive_text(None, spelling)
        self._spelling_length = Derived(
            self._spelling, lambda ids: [len(i) // 4 if type(i) is bytes else 0 for i in ids], np.int64
        )

    def spell(self, words: Stream) -> tuple[Stream, Ints]:
        token_starts = offsets(words.values(self._spelling_length)[:-2])
        spellings = self.words.array(self._spelling).take(words.ids[:-2]).tolist()
        ids = np.frombuffer(b"".join(spellings) + EDGES, np.int32)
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
        self._split = _SPLITTERS.get(segmenter, _split_unless_chinese)
        self._tables = _Tables(self._split)

    def __call__(self, examples: Sequence[Example]) -> Tokens:
        if len(self._tables.words.strings) > _MOST_TOKEN_TYPES:
            self._tables = _Tables(self._split)
        tables = self._tables
        if self._mode == "whitespace" and dict in map(type, examples):
            examples = [with_pairs(e) if isinstance(e, dict) and is_feature_row(e) else e for e in examples]
        contents: Sequence[Any] = (
            examples if {*map(type, examples)} == {str} else [content_of(example) for example in examples]
        )
        texts = self._parted([content for content in contents if isinstance(content, str)])
        rows = [b"".join(map(tables.chunk_ids, (JOINED + text.lstrip()).split())) for text in texts]
        if len(rows) < len(contents):
            text_rows = iter(rows)
            rows = [next(text_rows) if isinstance(c, str) else _supplied_row(tables, c) for c in contents]
        starts = offsets(np.fromiter(map(len, rows), np.int64, len(rows))) >> 2
        ids = np.frombuffer(b"".join(rows) + EDGES, np.int32)
        return Tokens(examples, Stream(tables.words, ids, starts), tables.spell)

    def split_entry(self, entry: str) -> list[str]:
        """The tokens of a lexicon entry or a literal, as a text that holds it would have them."""
        if self._mode == "whitespace":
            return entry.split()
        if self._mode == "char":
            return list("".join(entry.split()))
        if entry.isascii() and is_plain_word(entry):
            return [entry]
        if not entry.isascii():
            entry = han_runs().sub(lambda run: f" {' '.join(run[0]) if self._mode == 'hanzi' else run[0]} ", entry)
        return [token for chunk in entry.split() for token in self._split(chunk)]

    def _parted(self, texts: list[str]) -> list[str]:
        """The texts with their Chinese words parted by spaces."""
        if all(map(str.isascii, texts)):
            return texts
        texts = [*map(without_reserved, texts)]
        if self._split is not _split_unless_chinese:
            return texts
        chinese = [n for n, text in enumerate(texts) if not text.isascii() and han_runs().search(text)]
        if chinese:
            with self._lock:
                if self._segmenter is None and self._mode != "hanzi":
                    self._segmenter = self._make_segmenter()
            parted = part_words(_TEXT_BREAK.join([texts[n] for n in chinese]), self._segmenter)
            for n, text in zip(chinese, parted.split(_TEXT_BREAK), strict=True):
                texts[n] = text
        return texts


def _split_unless_chinese(chunk: str) -> list[str]:
    return [chunk] if is_han(chunk[0]) else split_chunk(chunk)


def _supplied_row(tables: _Tables, tokens: Sequence[str]) -> bytes:
    return tables.first_supplied_id(tokens[0]) + b"".join(map(tables.supplied_id, tokens[1:])) if tokens else b""
