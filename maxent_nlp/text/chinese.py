"""Chinese word boundaries: jieba's, corrected so that lexicon entries and literals are words."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from maxent_nlp.arrays import Ints
from maxent_nlp.text.chunks import Chunks
from maxent_nlp.text.jieba_engines import engine
from maxent_nlp.text.normalize import code_points, fold, from_code_points, han_runs
from maxent_nlp.text.scopes import NOT_NEGATING
from maxent_nlp.text.trie import Trie
from maxent_nlp.text.trie_kernels import (
    ACROSS_WORDS,
    BOUNDARY,
    INSIDE_GUESS,
    INSIDE_WORD,
    WHERE_ALIGNED,
    keep_entries_whole,
)

_PARTICLES = "了的啦啊"
_LONGEST_FUSED_WORD = 8
_folded = np.zeros(0x110000, np.int32)  # what jieba sees of each code point; 0 until it is met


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
        self._modifier_initials = {modifier[0] for modifier in self._modifiers}
        self._marks = Chunks(self._mark_words, by_script=False)

    def marks(self, characters: Ints) -> Ints:
        """What lies before each character, and after the last."""
        folded = _folded.take(characters)
        if not folded.all():
            for code in set(characters[folded == 0].tolist()):
                is_unfit = code == 0 or 0xD800 <= code < 0xE000 or chr(code).isspace()
                _folded[code] = ord("," if is_unfit else fold(chr(code)))
            folded = _folded.take(characters)
        cut = " ".join(self._engine.cut(from_code_points(folded)))
        marks = self._marks.numbers(cut, code_points(cut), np.array([0, len(cut)]))[0][:-1]
        marks[len(folded)] = BOUNDARY
        trie = self._trie
        keep_entries_whole(trie.keys, trie.slots, trie.shift, self._claims, folded, marks, work=15 * len(folded))
        return marks

    def _mark_words(self, words: list[str], _: list[int]) -> tuple[Ints, Ints]:
        lengths = np.fromiter(map(len, words), np.int64, len(words))
        marks = np.array([INSIDE_WORD if known else INSIDE_GUESS for known in map(self._engine.has_word, words)])
        marks, starts = marks.repeat(lengths), lengths.cumsum() - lengths
        marks[starts] = BOUNDARY
        for word, start in zip(words, starts.tolist(), strict=True):
            if word[0] in self._modifier_initials and len(word) <= _LONGEST_FUSED_WORD:
                for part in self._unfuse(word) or ():
                    marks[start] = BOUNDARY
                    start += len(part)
        return lengths, marks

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
