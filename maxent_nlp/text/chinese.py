"""Chinese word boundaries: jieba's, corrected so that lexicon entries and literals are words."""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.trie import Trie
from maxent_nlp.runtime.unicode import from_code_points
from maxent_nlp.text.characters import FOLDED
from maxent_nlp.text.jieba_engines import engine
from maxent_nlp.text.normalize import fold, han_runs
from maxent_nlp.text.word_marks import (
    ACROSS_WORDS,
    BOUNDARY,
    INSIDE_GUESS,
    INSIDE_WORD,
    WHERE_ALIGNED,
    keep_entries_whole,
    mark_words,
)

_PARTICLES = "了的啦啊"
_FUNCTION_WORDS = "stop_words", "negation_bridges", "negation_stops", "or_words"
_PLAIN_OPINIONS = "好差坏慢贵脏烂"  # other single characters also end names and nouns, as 省 does
_LONGEST_FUSED_WORD = 8
_MOST_WORDS = 400_000  # past this, a memo starts afresh
_BOUNDARY, _INSIDE_WORD, _INSIDE_GUESS = map(chr, (BOUNDARY, INSIDE_WORD, INSIDE_GUESS))


class _WordMarks(dict[str, str]):
    """The marks within each of jieba's words, as characters."""

    def __init__(
        self, has_word: Callable[[str], bool], entries: set[str], modifiers: set[str], opinions: set[str]
    ) -> None:
        self._has_word, self._entries, self._modifiers = has_word, entries, modifiers
        self._opinions = opinions

    def __missing__(self, word: str) -> str:
        if len(self) > _MOST_WORDS:
            self.clear()
        inside = _INSIDE_WORD if self._has_word(word) else _INSIDE_GUESS
        marks = _BOUNDARY.ljust(len(word), inside)
        if len(word) <= _LONGEST_FUSED_WORD and (parts := self._unfuse(word) or self._part_from_subject(word)):
            marks = "".join(_BOUNDARY.ljust(len(part), inside) for part in parts)
        marks = self[word] = sys.intern(marks)  # few are distinct, and shared ones stay in the processor's cache
        return marks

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

    def _part_from_subject(self, word: str) -> list[str] | None:
        """The word as a shorter word and what is said of it: 态度恶劣, 味道不好, 质量差."""
        for length in range(2, len(word)):
            subject, rest = word[:length], self._unfuse(word[length:])
            is_said = rest and rest[-1] in self._opinions and (length < len(word) - 1 or word[-1] in _PLAIN_OPINIONS)
            if rest and is_said and self._has_word(subject):
                return [*(self._unfuse(subject) or [subject]), *rest]
        return None


class Segmenter:
    def __init__(
        self, name: str, user_dict: tuple[str, ...], lexicons: Mapping[str, Sequence[str]], literals: Collection[str]
    ) -> None:
        def words(entries: Collection[str]) -> set[str]:
            return set(han_runs().findall(fold(" ".join(entry for entry in entries if not entry.isascii()))))

        self._engine = engine(name, user_dict)
        by_name = {name: words(entries) for name, entries in lexicons.items()}
        modifiers = by_name["negators"] | by_name["intensifiers"] | by_name["diminishers"]
        # Function words are kept whole, but nothing is cut to free one: 别的 is not a negator and 的.
        function_words = set().union(*(by_name.pop(name) for name in _FUNCTION_WORDS))
        entries = words(literals).union(*by_name.values())
        protected = sorted(entries | {word for word in function_words if word[1:]})
        self._trie, nodes = Trie.of([*map(ord, entry)] for entry in protected)
        self._claims = np.zeros(self._trie.size, np.uint8)
        # jieba has weighed a short word that it knows, and 和服 is not in 质量和服务.
        self._claims[nodes] = [
            WHERE_ALIGNED if len(entry) < 3 and self._engine.has_word(entry) else ACROSS_WORDS for entry in protected
        ]
        opinions = by_name["positive_words"] | by_name["negative_words"]
        self._word_marks = _WordMarks(self._engine.has_word, entries, modifiers, opinions)

    def marks(self, characters: Ints) -> Array:
        """What lies before each character, and after the last. They must have been met."""
        folded, trie = FOLDED.take(characters), self._trie
        words = self._engine.cut(from_code_points(folded))
        lengths, doubtful = np.fromiter(map(len, words), np.int64, len(words)), np.empty((2, len(words)), np.int64)
        marks, touches = np.zeros(len(folded) + 1, np.uint8), np.zeros(len(folded) + 1, np.uint8)
        entries = trie.keys, trie.slots, trie.shift, self._claims, folded
        size = mark_words(*entries, lengths, marks, touches, doubtful, work=20 * len(folded))
        own = "".join([self._word_marks[words[number]] for number in doubtful[0, :size].tolist()])
        own_marks = np.frombuffer(own.encode(), np.uint8)
        keep_entries_whole(*entries, touches, doubtful[1, :size], own_marks, marks, work=5 * len(folded))
        return marks
