"""Tokens within a chunk of text that has no spaces and no Chinese. Each token is a substring of the chunk."""

import functools
import re

from maxent_nlp.text.nltk_parts import word_tokenizer

_LETTER = r"[\w\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0eff]"  # \w lacks combining marks
# nltk expects one sentence at a time and leaves `good.` joined in mid-text, so punctuation is parted here.
_PIECE = re.compile(
    rf"""
      (?:[a-z]\.){{2,}}(?!\w)                                   # u.s.  e.g.
    | {_LETTER}+ (?:(?:['&-] | (?<=\d)[.,:/](?=\d)) {_LETTER}+)*  # isn't  well-made  3.5  12:30
    | (?<!\w)'(?:s|m|d|ll|re|ve)\b                              # a clitic that is already parted
    | \.{{2,}} | -{{2,}}
    | [^\u200b-\u200f\ufeff] [\ufe0f\U0001f3fb-\U0001f3ff]*       # any other visible character
    """,
    re.VERBOSE | re.IGNORECASE,
)
_APOSTROPHES = str.maketrans("’‘ʼ＇´", "'''''")
_FUSED = frozenset(["cannot", "gimme", "gonna", "gotta", "lemme", "wanna"])
_CLITICS = frozenset(["n't", "'s", "'m", "'d", "'ll", "'re", "'ve"])
_LONGEST_CONTRACTION = 64


def is_plain_word(chunk: str) -> bool:
    return chunk.isalpha() and chunk.lower() not in _FUSED and "ʼ" not in chunk


def split_chunk(chunk: str) -> list[str]:
    if is_plain_word(chunk):
        return [chunk]
    tokens = []
    for piece in _PIECE.finditer(chunk if chunk.isascii() else chunk.translate(_APOSTROPHES)):
        start, end = piece.span()
        lower = piece[0].lower()
        if (lower in _FUSED or "'" in lower[1:]) and lower not in _CLITICS and end - start <= _LONGEST_CONTRACTION:
            for length in _contraction_lengths(lower)[:-1]:
                tokens.append(chunk[start : start + length])
                start += length
        tokens.append(chunk[start:end])
    return tokens


@functools.lru_cache(maxsize=1 << 14)
def _contraction_lengths(word: str) -> tuple[int, ...]:
    return tuple(map(len, word_tokenizer().tokenize(word)))
