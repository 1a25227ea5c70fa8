"""Chinese word boundaries: jieba's, corrected so that lexicon entries and the templates' literals are words.

There are two corrections. A word that hides an entry is cut, so 太慢了 becomes 太 慢 了. Then an entry that jieba cut
apart is joined. The result is a mark for each character, as `word_marks.py` describes.
"""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence

import numpy as np

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.trie import Trie
from maxent_nlp.runtime.unicode import from_code_points
from maxent_nlp.text.characters import FOLDED
from maxent_nlp.text.jieba_engines import load_engine
from maxent_nlp.text.normalize import fold, han_runs
from maxent_nlp.text.word_marks import (
    ACROSS_WORDS,
    BOUNDARY,
    INSIDE_UNKNOWN_WORD,
    INSIDE_WORD,
    WHERE_ALIGNED,
    keep_entries_whole,
    mark_words,
)

_PARTICLES = "了的啦啊"
_FUNCTION_WORD_LEXICONS = "stop_words", "negation_bridges", "negation_stops", "or_words"
_UNAMBIGUOUS_OPINIONS = "好差坏慢贵脏烂"  # other opinions of one character also end names and nouns, as 省 does
_LONGEST_FUSED_WORD = 8
_LONGEST_SHORT_WORD = 2
_MAX_CACHED_WORDS = 400_000  # past this, the cache is emptied
_BOUNDARY, _INSIDE_WORD, _INSIDE_UNKNOWN_WORD = map(chr, (BOUNDARY, INSIDE_WORD, INSIDE_UNKNOWN_WORD))


class Segmenter:
    """A Chinese word segmenter that respects the given lexicons and literals. `name` is "jieba" or "rjieba"."""

    def __init__(
        self, name: str, user_dict: tuple[str, ...], lexicons: Mapping[str, Sequence[str]], literals: Collection[str]
    ) -> None:
        self._engine = load_engine(name, user_dict)
        words_in = {lexicon: _chinese_words(entries) for lexicon, entries in lexicons.items()}
        # Function words are kept whole, but no word is cut to free one: 别的 is not a negator followed by 的.
        function_words = set().union(*(words_in.pop(lexicon) for lexicon in _FUNCTION_WORD_LEXICONS))
        entries = _chinese_words(literals).union(*words_in.values())
        protected = sorted(entries | {word for word in function_words if len(word) > 1})
        self._trie, nodes = Trie.of(list(map(ord, entry)) for entry in protected)
        self._protections = np.zeros(self._trie.size, np.uint8)  # by node; 0 where no entry ends
        self._protections[nodes] = [self._protection(entry) for entry in protected]
        modifiers = words_in["negators"] | words_in["intensifiers"] | words_in["diminishers"]
        opinions = words_in["positive_words"] | words_in["negative_words"]
        self._word_marks = _WordMarks(self._engine.has_word, entries, modifiers, opinions)

    def _protection(self, entry: str) -> int:
        """Trust jieba on a short word that it knows, since it has weighed that word: 和服 is not in 质量和服务."""
        is_weighed = len(entry) <= _LONGEST_SHORT_WORD and self._engine.has_word(entry)
        return WHERE_ALIGNED if is_weighed else ACROSS_WORDS

    def marks(self, codes: Ints) -> Array:
        """Return the mark before each character, and one after the last. The characters must be registered."""
        folded = FOLDED.take(codes)
        words = self._engine.cut(from_code_points(folded))
        word_lengths = np.fromiter(map(len, words), np.int64, len(words))
        marks = np.zeros(len(folded) + 1, np.uint8)
        entry_edges = np.zeros(len(folded) + 1, np.uint8)
        cuttable = np.empty((2, len(words)), np.int64)
        trie = self._trie
        n_cuttable = mark_words(
            trie.keys, trie.slots, trie.shift, self._protections, folded,
            word_lengths, marks, entry_edges, cuttable, work=20 * len(folded),
        )  # fmt: skip
        cuttable_numbers, cuttable_starts = cuttable[0, :n_cuttable], cuttable[1, :n_cuttable]
        joined_marks = "".join([self._word_marks[words[number]] for number in cuttable_numbers.tolist()])
        cuttable_marks = np.frombuffer(joined_marks.encode(), np.uint8)
        keep_entries_whole(
            trie.keys, trie.slots, trie.shift, self._protections, folded,
            entry_edges, cuttable_starts, cuttable_marks, marks, work=5 * len(folded),
        )  # fmt: skip
        return marks


def _chinese_words(entries: Collection[str]) -> set[str]:
    """Return the runs of Chinese characters in these entries, in Simplified characters."""
    non_ascii = " ".join(entry for entry in entries if not entry.isascii())
    return set(han_runs().findall(fold(non_ascii)))


class _WordMarks(dict[str, str]):
    """A cache from each of jieba's words to its marks, which are stored as one character each.

    The marks have a boundary inside the word if the word hides an entry.
    """

    def __init__(
        self, has_word: Callable[[str], bool], entries: set[str], modifiers: set[str], opinions: set[str]
    ) -> None:
        self._has_word = has_word
        self._entries = entries
        self._modifiers = modifiers
        self._opinions = opinions

    def __missing__(self, word: str) -> str:
        if len(self) > _MAX_CACHED_WORDS:
            self.clear()
        inside = _INSIDE_WORD if self._has_word(word) else _INSIDE_UNKNOWN_WORD
        marks = _BOUNDARY.ljust(len(word), inside)
        if len(word) <= _LONGEST_FUSED_WORD:
            parts = self._split_modified_entry(word) or self._split_subject_and_opinion(word)
            if parts:
                marks = "".join(_BOUNDARY.ljust(len(part), inside) for part in parts)
        marks = self[word] = sys.intern(marks)  # few are distinct, and shared ones stay in the processor's cache
        return marks

    def _split_modified_entry(self, word: str, after_modifier: bool = False) -> list[str] | None:
        """Split a word into negators or degree words, an entry and perhaps a particle: 太 慢 了. Else return None."""
        if word in self._entries:
            return [word]
        if after_modifier and word[-1] in _PARTICLES and word[:-1] in self._entries:
            return [word[:-1], word[-1]]
        for length in range(len(word) - 1, 0, -1):
            if word[:length] in self._modifiers:
                rest = self._split_modified_entry(word[length:], after_modifier=True)
                if rest:
                    return [word[:length], *rest]
        return None

    def _split_subject_and_opinion(self, word: str) -> list[str] | None:
        """Split a word into a shorter word and an opinion of it: 态度 恶劣, 味道 不 好, 质量 差. Else return None."""
        for length in range(2, len(word)):
            subject, predicate = word[:length], word[length:]
            predicate_parts = self._split_modified_entry(predicate)
            if not predicate_parts or predicate_parts[-1] not in self._opinions:
                continue
            if (len(predicate) > 1 or predicate in _UNAMBIGUOUS_OPINIONS) and self._has_word(subject):
                subject_parts = self._split_modified_entry(subject) or [subject]
                return subject_parts + predicate_parts
        return None
