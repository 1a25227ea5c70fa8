"""Chinese word boundaries: jieba's, corrected so that lexicon entries and the templates' literals are words.

There are two corrections. A word that hides an entry is cut, so 太慢了 becomes 太 慢 了. Then an entry that jieba cut
apart is joined. The result is a mark for each character. `word_marks.py` describes those, and says which of two entries
wins where they overlap.
"""

import sys
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate

import numpy as np

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.trie import Trie
from maxent_nlp.runtime.unicode import from_code_points
from maxent_nlp.text.characters import FOLDED
from maxent_nlp.text.jieba_engines import Jieba, load_engine
from maxent_nlp.text.normalize import fold, han_runs, simplify_zhe
from maxent_nlp.text.word_lists import built_in_lexicons
from maxent_nlp.text.word_marks import (
    ACROSS_WORDS,
    BOUNDARY,
    INSIDE_UNKNOWN_WORD,
    INSIDE_USERS_WORD,
    INSIDE_WORD,
    MAX_CUT,
    MODIFIED,
    MODIFIER,
    OPINION,
    USERS_WORD,
    WHERE_ALIGNED,
    keep_entries_whole,
    mark_words,
)

_PARTICLES = "了的啦啊"
_FUNCTION_WORD_LEXICONS = "stop_words", "negation_bridges", "negation_stops", "or_words"
_MODIFIER_LEXICONS = "negators", "intensifiers", "diminishers"
_UNAMBIGUOUS_OPINIONS = "好差坏慢贵脏烂"  # other opinions of one character also end names and nouns, as 省 does
_LONGEST_FUSED_WORD = 8
_LONGEST_SHORT_WORD = 2
_MAX_CACHED_WORDS = 400_000  # past this, the cache is emptied
_BOUNDARY, _INSIDE_WORD, _INSIDE_UNKNOWN_WORD = map(chr, (BOUNDARY, INSIDE_WORD, INSIDE_UNKNOWN_WORD))


class Segmenter:
    """A Chinese word segmenter that respects the given lexicons and literals. `name` is "jieba" or "rjieba".

    `phrases` has the words of each opinion that is cut so as not to hide one of the user's words, as 性价比高 would
    hide 性价比. Such an entry matches as a phrase.
    """

    def __init__(
        self, name: str, user_dict: tuple[str, ...], lexicons: Mapping[str, Sequence[str]], literals: Collection[str]
    ) -> None:
        self._engine = load_engine(name, user_dict)
        words_in = {lexicon: _chinese_words(entries) for lexicon, entries in lexicons.items()}
        self._users_words = users_words(lexicons, literals)
        self._negators = words_in["negators"]
        self._modifiers = set().union(*(words_in[lexicon] for lexicon in _MODIFIER_LEXICONS))
        self._adverbs = words_in["negation_stops"]  # such as 还 and 也, which also stand before an opinion
        self._opinions = words_in["positive_words"] | words_in["negative_words"]
        # Function words are kept whole, but no word is cut to free one: 别的 is not a negator followed by 的.
        self._function_words = set().union(*(words_in.pop(lexicon) for lexicon in _FUNCTION_WORD_LEXICONS))
        entries = _chinese_words(literals).union(*words_in.values())
        self._word_marks = _WordMarks(self._engine, entries, self._modifiers, self._opinions)

        protected = entries | {word for word in self._function_words if len(word) > 1}
        listed = sorted(protected | self._adverbs)
        self._trie, nodes = Trie.of(list(map(ord, entry)) for entry in listed)
        self._flags = np.zeros(self._trie.size, np.uint8)  # by node; 0 where no entry ends
        self._flags[nodes] = [self._flags_of(entry) if entry in protected else MODIFIER for entry in listed]

        may_hide = self._opinions - self._users_words if self._users_words else ()
        parts = {entry: words for entry in may_hide if (words := self._split_at_users_word(entry))}
        self._cuts = np.zeros(self._trie.size, np.int64)
        self._cuts[nodes] = [_cut_bits(parts[entry]) if entry in parts else 0 for entry in listed]
        # 不 推荐 needs no phrase, which would keep its second word from being negated.
        self.phrases = {entry: words for entry, words in parts.items() if not self._is_modified_opinion(words)}

    def _flags_of(self, entry: str) -> int:
        """Return the flags of a protected entry."""
        # Trust jieba on a short word that it knows, since it has weighed that word: 和服 is not in 质量和服务.
        is_weighed = len(entry) <= _LONGEST_SHORT_WORD and self._engine.has_word(entry)
        flags = WHERE_ALIGNED if is_weighed else ACROSS_WORDS
        if entry in self._modifiers or entry in self._adverbs:
            flags |= MODIFIER
        if entry in self._users_words:
            return flags | USERS_WORD | MODIFIED
        if entry in self._opinions:
            flags |= OPINION if len(entry) == 1 or self._is_loose_phrase(entry) else OPINION | MODIFIED
        return flags

    def _is_loose_phrase(self, entry: str) -> bool:
        """Tell whether an entry mostly overlaps a word by chance, as in 没什么东西, 超值了 and 特别买."""
        if len(entry) > _LONGEST_SHORT_WORD:
            return entry[:2] in self._function_words
        return entry[-1] in _PARTICLES or (entry[0] in self._negators and not self._engine.has_word(entry))

    def _split_at_users_word(self, entry: str) -> list[str] | None:
        """Cut an entry round the longest of the user's words in it. Return None if it is to stay whole.

        A word of the dictionary is cut only where that leaves modifiers and opinions, so 贻笑大方 keeps its 大方.
        """
        if len(entry) > MAX_CUT:
            return None
        for length in range(len(entry) - 1, 1, -1):
            for start in range(len(entry) - length + 1):
                before, word, after = entry[:start], entry[start : start + length], entry[start + length :]
                if word not in self._users_words:
                    continue
                has_free_parts = (not before or before in self._modifiers) and (not after or after in self._opinions)
                if has_free_parts or not self._engine.has_word(entry):
                    return [part for part in (before, word, after) if part]
        return None

    def _is_modified_opinion(self, words: list[str]) -> bool:
        return len(words) == 2 and words[0] in self._modifiers and words[1] in self._opinions

    def marks(self, codes: Ints) -> Array:
        """Return the mark before each character, and one after the last. The characters must be registered."""
        folded = FOLDED.take(codes)
        words = self._engine.cut(from_code_points(folded))
        word_lengths = np.fromiter(map(len, words), np.int64, len(words))
        marks = np.full(len(folded) + 1, INSIDE_WORD, np.uint8)
        entry_edges = np.zeros(len(folded) + 1, np.uint8)
        cuttable = np.empty((2, len(words)), np.int64)
        trie = self._trie
        n_cuttable = mark_words(
            trie.keys, trie.slots, trie.shift, self._flags, folded,
            word_lengths, marks, entry_edges, cuttable,
        )  # fmt: skip
        cuttable_numbers, cuttable_starts = cuttable[0, :n_cuttable], cuttable[1, :n_cuttable]
        joined_marks = "".join([self._word_marks[words[number]] for number in cuttable_numbers.tolist()])
        cuttable_marks = np.frombuffer(joined_marks.encode(), np.uint8)
        keep_entries_whole(
            trie.keys, trie.slots, trie.shift, self._flags, self._cuts, folded,
            entry_edges, cuttable_starts, cuttable_marks, marks,
        )  # fmt: skip
        return marks


def users_words(lexicons: Mapping[str, Sequence[str]], literals: Collection[str]) -> set[str]:
    """Return the Chinese words of two characters or more that the templates name, or that the user's lexicons hold.

    Modifiers and function words are left out, since an opinion matters more than they do.
    """
    own_entries = [entry for name in lexicons.keys() - built_in_lexicons().keys() for entry in lexicons[name]]
    words = {word for word in _chinese_words([*literals, *own_entries]) if len(word) > 1}
    return words.difference(*(lexicons.get(name, ()) for name in _MODIFIER_LEXICONS + _FUNCTION_WORD_LEXICONS))


def _cut_bits(words: list[str]) -> int:
    """Return a number with a bit set for each position between two of the words."""
    return sum(1 << position for position in accumulate(map(len, words[:-1])))


def _chinese_words(entries: Collection[str]) -> set[str]:
    """Return the runs of Chinese characters in these entries, in Simplified characters."""
    non_ascii = " ".join(entry for entry in entries if not entry.isascii())
    return set(han_runs().findall(fold(simplify_zhe(non_ascii))))


class _WordMarks(dict[str, str]):
    """A cache from each of jieba's words to its marks, which are stored as one character each.

    The marks have a boundary inside the word if the word hides an entry.
    """

    def __init__(self, engine: Jieba, entries: set[str], modifiers: set[str], opinions: set[str]) -> None:
        self._has_word = engine.has_word
        self._added_words = engine.added_words
        self._entries = entries
        self._modifiers = modifiers
        self._opinions = opinions

    def __missing__(self, word: str) -> str:
        if len(self) > _MAX_CACHED_WORDS:
            self.clear()
        inside = _INSIDE_WORD if self._has_word(word) else _INSIDE_UNKNOWN_WORD
        marks = _BOUNDARY.ljust(len(word), inside)
        if word in self._added_words:
            marks = _BOUNDARY.ljust(len(word), chr(INSIDE_USERS_WORD))
        elif len(word) <= _LONGEST_FUSED_WORD:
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
