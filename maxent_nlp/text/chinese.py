"""Chinese word boundaries: jieba's, corrected so that lexicon entries and literals are words."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from maxent_nlp.arrays import Array, Ints
from maxent_nlp.kernels import kernel
from maxent_nlp.text.jieba_engines import engine
from maxent_nlp.text.memo import Memo
from maxent_nlp.text.normalize import code_points, fold, from_code_points, han_runs, is_han
from maxent_nlp.text.scopes import NOT_NEGATING
from maxent_nlp.text.trie import (
    ACROSS_WORDS,
    BOUNDARY,
    INSIDE_GUESS,
    INSIDE_WORD,
    WHERE_ALIGNED,
    Trie,
    keep_entries_whole,
)
from maxent_nlp.text.values import JOINED

_PARTICLES = "了的啦啊"
_LONGEST_FUSED_WORD = 8
_JOINED_CODE = ord(JOINED)
_OTHER, _HAN, _SPACE = 1, 2, 3
# By code point, filled as characters are met; 0 is not yet met.
_classes = np.zeros(0x110000, np.uint8)
_folded = np.zeros(0x110000, np.int32)


class Segmenter:
    def __init__(
        self, name: str, user_dict: tuple[str, ...], lexicons: Mapping[str, Sequence[str]], literals: Collection[str]
    ) -> None:
        def words(entries: Collection[str]) -> set[str]:
            return set(han_runs().findall(fold(" ".join(entry for entry in entries if not entry.isascii()))))

        self._engine = engine(name, user_dict)
        self._modifiers = words(lexicons["negators"]) | words(lexicons["intensifiers"])
        # Stop words are kept whole, but nothing is cut to free one: 别的 is not a negator and 的.
        self._entries = words(literals).union(*(words(lexicons[n]) for n in lexicons if n != "stop_words"))
        protected = sorted(self._entries | words(NOT_NEGATING) | {w for w in words(lexicons["stop_words"]) if w[1:]})
        self._trie, nodes = Trie.of([*map(ord, entry)] for entry in protected)
        self._claims = np.zeros(self._trie.size, np.uint8)
        # jieba has weighed a short word that it knows, and 和服 is not in 质量和服务.
        self._claims[nodes] = [
            WHERE_ALIGNED if len(entry) < 3 and self._engine.has_word(entry) else ACROSS_WORDS for entry in protected
        ]
        self._marks = Memo(self._mark_word)

    def marks(self, characters: Ints) -> Array:
        """What lies before each character, and after the last."""
        folded = _folded[characters]
        words = self._engine.cut(from_code_points(folded))
        marks = np.full(len(characters) + 1, BOUNDARY, np.uint8)
        marks[:-1] = np.frombuffer(b"".join(map(self._marks.__getitem__, words)), np.uint8)
        trie = self._trie
        keep_entries_whole(trie.keys, trie.slots, trie.shift, self._claims, folded, marks, work=15 * len(folded))
        return marks

    def _mark_word(self, word: str) -> bytes:
        inside = INSIDE_WORD if len(word) == 1 or self._engine.has_word(word) else INSIDE_GUESS
        parts = self._unfuse(word) if 1 < len(word) <= _LONGEST_FUSED_WORD else None
        return b"".join(bytes([BOUNDARY] + [inside] * (len(part) - 1)) for part in parts or [word])

    def _unfuse(self, word: str, after_modifier: bool = False) -> list[str] | None:
        """The word as negators or intensifiers, an entry and perhaps a particle (太慢了), if that is what it is."""
        if word in self._entries:
            return [word]
        if after_modifier and word[-1] in _PARTICLES and word[:-1] in self._entries:
            return [word[:-1], word[-1]]
        for length in range(len(word) - 1, 0, -1):
            if word[:length] in self._modifiers and (rest := self._unfuse(word[length:], after_modifier=True)):
                return [word[:length], *rest]
        return None


def part_words(text: str, segmenter: Segmenter | None) -> str:
    """The text with a space and JOINED at the edges of Chinese words; with no segmenter, of Chinese characters."""
    characters = code_points(text)
    classes = _classes[characters]
    if not classes.all():
        for code in set(characters[classes == 0].tolist()):
            character = chr(code)
            _folded[code] = 0xFFFD if 0xD800 <= code < 0xE000 else ord(fold(character))
            _classes[code] = _HAN if is_han(character) else _SPACE if character.isspace() else _OTHER
        classes = _classes[characters]
    marks = segmenter.marks(characters) if segmenter else np.full(len(characters), BOUNDARY, np.uint8)
    parted = np.empty(3 * len(characters), np.int32)
    return from_code_points(parted[: _part(characters, classes, marks, parted, work=6 * len(characters))])


@kernel
def _part(characters: Ints, classes: Array, marks: Array, parted: Ints) -> int:
    length, before = 0, _SPACE
    for at in range(len(characters)):
        here = classes[at]
        within_chinese = before == _HAN and here == _HAN and marks[at] == BOUNDARY
        if within_chinese or before + here == _HAN + _OTHER:
            parted[length] = 32
            parted[length + 1] = _JOINED_CODE
            length += 2
        parted[length] = characters[at]
        length += 1
        before = here
    return length
