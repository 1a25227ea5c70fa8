"""The kernels that move a Chinese segmenter's boundaries, so that protected entries become words.

A mark says what lies just before a character: a boundary, or the inside of a word.
The entries are in a trie, which the kernels get as `keys`, `slots` and `shift`. For each of its nodes, `flags` has
the flags of the entry that ends there, or 0.

Where entries overlap, only one can be a word. They are settled in this order, and a later one may take in an earlier
one whole, but not cut through it:

1. the user's own words;
2. an opinion after a modifier, so that 很难吃 is 很 难吃 although 很难 is an entry;
3. entries that the segmenter has cut as words, though an opinion may cut one that is no opinion;
4. the others, from left to right and the longest first.
"""

from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import inlined, kernel
from maxent_nlp.runtime.trie_kernels import find_slot

# The marks. An entry may begin or end at the first two. The higher a mark is, the harder it is to cut there.
BOUNDARY = 1
INSIDE_UNKNOWN_WORD = 2  # a word that is not in the segmenter's dictionary
INSIDE_WORD = 3
INSIDE_ENTRY = 4
INSIDE_OPINION = 5
INSIDE_USERS_WORD = 6

# The flags. The first two say where an entry is made a word.
WHERE_ALIGNED = 1 << 0  # only where both of its ends fit the segmenter's cut
ACROSS_WORDS = 1 << 1  # also wherever the segmenter has not kept it inside one known word
USERS_WORD = 1 << 2
OPINION = 1 << 3
MODIFIER = 1 << 4
MODIFIED = 1 << 5  # it is made a word after a MODIFIER, even if that cuts a word
_PROTECTED = WHERE_ALIGNED | ACROSS_WORDS
_ENTRY_ENDS = 1 << 6  # `entry_edges` has this, and the flags of the entries that begin at each position

MAX_CUT = 62  # the last position in an entry that a bit of `cuts` can stand for


@kernel
def mark_words(
    keys: Ints, slots: Ints, shift: int, flags: Array, codes: Ints,
    word_lengths: Ints, marks: Array, entry_edges: Array, cuttable: Ints,
) -> int:  # fmt: skip
    """Mark the boundaries of the segmenter's words, and note in `entry_edges` where entries begin and end.

    Only a word with such an edge inside it may need cutting. Return how many there are. Each gets a column of
    `cuttable`, (2, n_words), with its number and its start. `marks` and `entry_edges` are one longer than `codes`,
    and must enter as INSIDE_WORD and as zeros.
    """
    for start in range(len(codes)):
        node = 0
        for position in range(start, len(codes)):
            node = slots[find_slot(keys, slots, shift, node, codes[position])]
            if node == 0:
                break
            entry_edges[start] |= flags[node]
            if flags[node] & _PROTECTED:
                entry_edges[position + 1] |= _ENTRY_ENDS
    start = n_cuttable = 0
    for word in range(len(word_lengths)):
        marks[start] = BOUNDARY
        edges_inside = 0
        for position in range(start + 1, start + word_lengths[word]):
            edges_inside |= entry_edges[position]
        # To spare a branch, every word is written. The next one overwrites it unless it is counted.
        cuttable[0, n_cuttable], cuttable[1, n_cuttable] = word, start
        n_cuttable += edges_inside & (_PROTECTED | _ENTRY_ENDS) != 0
        start += word_lengths[word]
    marks[start] = BOUNDARY
    return n_cuttable


@kernel
def keep_entries_whole(
    keys: Ints, slots: Ints, shift: int, flags: Array, cuts: Ints, codes: Ints,
    entry_edges: Array, cuttable_starts: Ints, cuttable_marks: Array, marks: Array,
) -> None:  # fmt: skip
    """Change `marks` so that entries are words. First the cuttable words get theirs, which are end to end.

    If bit n of a node's `cuts` is set, its entry is cut again before character n.
    """
    n_copied = 0
    for start in cuttable_starts:
        length = 1
        while marks[start + length] != BOUNDARY:
            marks[start + length] = cuttable_marks[n_copied + length]
            length += 1
        n_copied += length
    for start in range(len(codes)):
        if entry_edges[start] & _PROTECTED and marks[start] == BOUNDARY:
            _settle_word_if_entry(keys, slots, shift, flags, codes, marks, start)
    for start in range(len(codes)):
        if entry_edges[start] & USERS_WORD:
            _, stop = _longest_entry(keys, slots, shift, flags, codes, marks, start, USERS_WORD)
            _make_word(marks, start, stop, INSIDE_USERS_WORD, 0)
    for start in range(len(codes)):
        if entry_edges[start] & MODIFIER and marks[start] < INSIDE_WORD:
            _free_modified_entry(keys, slots, shift, flags, codes, entry_edges, marks, start)
    start = 0
    while start < len(codes):
        stop = start
        if entry_edges[start] & _PROTECTED:
            node, stop = _longest_entry(keys, slots, shift, flags, codes, marks, start, _PROTECTED)
            _make_word(marks, start, stop, INSIDE_ENTRY, cuts[node])
        start = max(stop, start + 1)


@inlined
def _mark_inside(entry_flags: int) -> int:
    if entry_flags & USERS_WORD:
        return INSIDE_USERS_WORD
    return INSIDE_OPINION if entry_flags & OPINION else INSIDE_ENTRY


@inlined
def _make_word(marks: Array, start: int, stop: int, inside: int, cuts: int) -> None:
    """Make `start:stop` a word, or several if it has `cuts`. Do nothing if it is empty."""
    if stop > start:
        for offset in range(1, stop - start):
            marks[start + offset] = BOUNDARY if offset <= MAX_CUT and (cuts >> offset) & 1 else inside
        marks[start] = marks[stop] = BOUNDARY


@inlined
def _settle_word_if_entry(
    keys: Ints, slots: Ints, shift: int, flags: Array, codes: Ints, marks: Array, start: int
) -> None:
    """If the word that begins at `start` is an entry, mark its inside as such."""
    node = 0
    for position in range(start, len(codes)):
        node = slots[find_slot(keys, slots, shift, node, codes[position])]
        if node == 0:
            return
        if marks[position + 1] == BOUNDARY:
            if flags[node] & _PROTECTED:
                _make_word(marks, start, position + 1, _mark_inside(flags[node]), 0)
            return


@inlined
def _longest_entry(
    keys: Ints, slots: Ints, shift: int, flags: Array, codes: Ints, marks: Array, start: int, wanted: int
) -> tuple[int, int]:
    """Return the node and the stop of the longest entry at `start` that may become a word, or else 0 and `start`.

    It has one of the `wanted` flags, and cuts through no entry that counts as much as it does.
    """
    node = longest = 0
    stop = start
    crosses_words = False
    for position in range(start, len(codes)):
        node = slots[find_slot(keys, slots, shift, node, codes[position])]
        if node == 0:
            break
        crosses_words = crosses_words or (position > start and marks[position] < INSIDE_WORD)
        harder_end = max(marks[start], marks[position + 1])
        may_cut = crosses_words and flags[node] & ACROSS_WORDS != 0 and harder_end < _mark_inside(flags[node])
        if (harder_end < INSIDE_WORD or may_cut) and flags[node] & wanted:
            longest, stop = node, position + 1
    return longest, stop


@inlined
def _free_modified_entry(
    keys: Ints, slots: Ints, shift: int, flags: Array, codes: Ints, entry_edges: Array, marks: Array, start: int
) -> None:
    """Make a word of the MODIFIED entry that follows a modifier at `start`, if it ends where a word does.

    Of several such pairs, the one that reaches furthest wins, and then the one with the longer modifier.
    """
    modifier = 0
    entry_start = entry_stop = start
    for cut in range(start + 1, len(codes)):
        modifier = slots[find_slot(keys, slots, shift, modifier, codes[cut - 1])]
        if modifier == 0:
            break
        if flags[modifier] & MODIFIER and entry_edges[cut] & MODIFIED and marks[cut] < INSIDE_USERS_WORD:
            node = 0
            for stop in range(cut + 1, len(codes) + 1):
                node = slots[find_slot(keys, slots, shift, node, codes[stop - 1])]
                if node == 0:
                    break
                if flags[node] & MODIFIED and marks[stop] == BOUNDARY and stop >= entry_stop:
                    entry_start, entry_stop = cut, stop
    _make_word(marks, entry_start, entry_stop, INSIDE_OPINION, 0)
