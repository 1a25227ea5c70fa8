"""The loops that move a segmenter's boundaries, so that protected entries become words."""

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import kernel
from maxent_nlp.runtime.trie_kernels import slot_of

# What a segmenter's cut says of the place before a character.
INSIDE_WORD, BOUNDARY, INSIDE_GUESS = 0, 1, 2
# How a protected entry may claim its characters.
WHERE_ALIGNED, ACROSS_WORDS = 1, 2
_ENTRY_BEGINS, _ENTRY_ENDS = 1, 2


@kernel
def mark_words(
    keys: Ints, slots: Ints, shift: int, claims: Array, characters: Ints, lengths: Ints,
    marks: Array, touches: Array, doubtful: Ints,
) -> int:  # fmt: skip
    """Mark the boundaries of words of these lengths, and in `touches` where protected entries begin and end.

    Only a word with such a place inside it can be cut otherwise. Returns how many there are; a column of `doubtful`
    has the number and the start of each. `marks` and `touches` have one more at their end, and enter as zeros.
    """
    for start in range(len(characters)):
        node = 0
        for at in range(start, len(characters)):
            node = slots[slot_of(keys, slots, shift, node, characters[at])]
            if node == 0:
                break
            if claims[node] != 0:
                touches[start] |= _ENTRY_BEGINS
                touches[at + 1] |= _ENTRY_ENDS
    start = n_doubtful = 0
    for word in range(len(lengths)):
        marks[start], inside = BOUNDARY, 0
        for at in range(start + 1, start + lengths[word]):
            inside |= touches[at]
        doubtful[0, n_doubtful], doubtful[1, n_doubtful] = word, start
        start, n_doubtful = start + lengths[word], n_doubtful + (inside != 0)
    marks[start] = BOUNDARY
    return n_doubtful


@kernel
def keep_entries_whole(
    keys: Ints, slots: Ints, shift: int, claims: Array, characters: Ints, touches: Array,
    word_starts: Ints, word_marks: Array, marks: Array,
) -> None:  # fmt: skip
    """Make the longest acceptable entry at each place one word, left to right.

    First the doubtful words get their own marks, which `word_marks` has end to end.
    """
    used = 0
    for start in word_starts:
        length = 1
        while marks[start + length] != BOUNDARY:
            marks[start + length] = word_marks[used + length]
            length += 1
        used += length
    start = 0
    while start < len(characters):
        node, end, crosses = 0, start, False
        for at in range(start, len(characters) if touches[start] & _ENTRY_BEGINS else 0):
            node = slots[slot_of(keys, slots, shift, node, characters[at])]
            if node == 0:
                break
            crosses = crosses or (at > start and marks[at] != INSIDE_WORD)
            aligned = marks[start] != INSIDE_WORD and marks[at + 1] != INSIDE_WORD
            if (aligned and claims[node] != 0) or (crosses and claims[node] == ACROSS_WORDS):
                end = at + 1
        if end > start:
            for at in range(start + 1, end):
                marks[at] = INSIDE_WORD
            marks[start] = marks[end] = BOUNDARY
        start = max(end, start + 1)
