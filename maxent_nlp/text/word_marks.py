"""The kernels that move a Chinese segmenter's boundaries, so that protected entries become words.

A mark says what lies just before a character: a boundary, or the inside of a word.
The protected entries are in a trie, which the kernels get as `keys`, `slots` and `shift`. For each of its nodes,
`protections` has the protection of the entry that ends there, or 0.
"""

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import inlined, kernel
from maxent_nlp.runtime.trie_kernels import find_slot

# The marks.
INSIDE_WORD = 0
BOUNDARY = 1
INSIDE_UNKNOWN_WORD = 2  # a word that is not in the segmenter's dictionary, so an entry may begin or end here

# The protections, which say where an entry is made a word.
WHERE_ALIGNED = 1  # only where neither of its ends is INSIDE_WORD
ACROSS_WORDS = 2  # also wherever the segmenter has not kept it inside one known word

# The bits of `entry_edges`.
_ENTRY_BEGINS, _ENTRY_ENDS = 1, 2


@kernel
def mark_words(
    keys: Ints, slots: Ints, shift: int, protections: Array, codes: Ints,
    word_lengths: Ints, marks: Array, entry_edges: Array, cuttable: Ints,
) -> int:  # fmt: skip
    """Mark the boundaries of the segmenter's words, and note in `entry_edges` where protected entries begin and end.

    Only a word with such an edge inside it may need cutting. Return how many there are. Each gets a column of
    `cuttable`, (2, n_words), with its number and its start. `marks` and `entry_edges` are one longer than `codes`,
    and must enter as zeros.
    """
    for start in range(len(codes)):
        node = 0
        for position in range(start, len(codes)):
            node = slots[find_slot(keys, slots, shift, node, codes[position])]
            if node == 0:
                break
            if protections[node] != 0:
                entry_edges[start] |= _ENTRY_BEGINS
                entry_edges[position + 1] |= _ENTRY_ENDS
    start = n_cuttable = 0
    for word in range(len(word_lengths)):
        marks[start] = BOUNDARY
        edges_inside = 0
        for position in range(start + 1, start + word_lengths[word]):
            edges_inside |= entry_edges[position]
        # To spare a branch, every word is written. The next one overwrites it unless it is counted.
        cuttable[0, n_cuttable], cuttable[1, n_cuttable] = word, start
        n_cuttable += edges_inside != 0
        start += word_lengths[word]
    marks[start] = BOUNDARY
    return n_cuttable


@kernel
def keep_entries_whole(
    keys: Ints, slots: Ints, shift: int, protections: Array, codes: Ints,
    entry_edges: Array, cuttable_starts: Ints, cuttable_marks: Array, marks: Array,
) -> None:  # fmt: skip
    """Change `marks` so that the longest acceptable entry at each position is one word, from left to right.

    Before that, the cuttable words get their new marks, which `cuttable_marks` holds end to end.
    """
    n_copied = 0
    for start in cuttable_starts:
        length = 1
        while marks[start + length] != BOUNDARY:
            marks[start + length] = cuttable_marks[n_copied + length]
            length += 1
        n_copied += length
    start = 0
    while start < len(codes):
        stop = start
        if entry_edges[start] & _ENTRY_BEGINS:
            stop = _longest_entry_stop(keys, slots, shift, protections, codes, marks, start)
        if stop > start:
            for position in range(start + 1, stop):
                marks[position] = INSIDE_WORD
            marks[start] = marks[stop] = BOUNDARY
        start = max(stop, start + 1)


@inlined
def _longest_entry_stop(
    keys: Ints, slots: Ints, shift: int, protections: Array, codes: Ints, marks: Array, start: int
) -> int:
    """Return the stop of the longest entry at `start` that its protection lets become a word, or else `start`."""
    node = 0
    stop = start
    crosses_words = False
    for position in range(start, len(codes)):
        node = slots[find_slot(keys, slots, shift, node, codes[position])]
        if node == 0:
            break
        crosses_words = crosses_words or (position > start and marks[position] != INSIDE_WORD)
        is_aligned = marks[start] != INSIDE_WORD and marks[position + 1] != INSIDE_WORD
        if (is_aligned and protections[node] != 0) or (crosses_words and protections[node] == ACROSS_WORDS):
            stop = position + 1
    return stop
