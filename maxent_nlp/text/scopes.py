"""Token values that depend on the words around: `clause`, `negated`, `after_contrast`, `valence` and `degree`.

A text is read from left to right. At each token, the longest entry of the lexicons in ROLES is taken as one unit.
So `no doubt` hides its negator, and `no problem` hides its `problem`. But an entry gives way to a modifier and
an opinion that together reach further: `never came apart` is not `never came`, then `apart`.

In the kernels, token t is `codes[starts[t]:stops[t]]`, and a text has the tokens `first:end`. The longest entry that
begins at token t has `entry_lengths[t]` tokens and the roles `entry_roles[t]`. Both are 0 if no entry begins there.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

from maxent_nlp.errors import TemplateError
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.runtime.trie_kernels import longest_match
from maxent_nlp.text.characters import EMOJI, ENDS_CLAUSE, HAN, LETTER

# An entry's roles are a set of these bits.
POSITIVE = 1 << 0
NEGATIVE = 1 << 1
NEGATOR = 1 << 2
SET_PHRASE = 1 << 3  # hides the roles of the words in it
CONTRAST = 1 << 4  # begins a new clause
INTENSIFIER = 1 << 5
DIMINISHER = 1 << 6
BRIDGE = 1 << 7  # negation passes over it without using up its reach
STOP = 1 << 8  # ends negation
OR = 1 << 9  # carries negation on to a second opinion: not good or cheap
_OPINION = POSITIVE | NEGATIVE
_DEGREE = INTENSIFIER | DIMINISHER

# The role that each lexicon gives its entries.
ROLES = {
    "positive_words": POSITIVE,
    "negative_words": NEGATIVE,
    "negators": NEGATOR,
    "set_phrases": SET_PHRASE,
    "neutral_words": SET_PHRASE,
    "contrast_words": CONTRAST,
    "intensifiers": INTENSIFIER,
    "diminishers": DIMINISHER,
    "negation_bridges": BRIDGE,
    "negation_stops": STOP,
    "or_words": OR,
}

# A set phrase may have a gap: `cannot … enough`. Closing part n then has the further role bit FIRST_CLOSING + n,
# and the opening parts that it closes have the bit FIRST_OPENING + n.
GAP = "…"
MAX_CLOSINGS = 24
FIRST_OPENING = 10
FIRST_CLOSING = FIRST_OPENING + MAX_CLOSINGS
_CLOSINGS_MASK = (1 << MAX_CLOSINGS) - 1
_LONGEST_GAP = 8  # tokens

# How many words a negator reaches, not counting bridges and degree words.
_REACH, _CHINESE_REACH = 3, 1
_HYPHENS = tuple(map(ord, "-－﹣"))
_NEWLINE, _SPACE = ord("\n"), ord(" ")


def gapped_parts(set_phrases: Sequence[str]) -> list[tuple[Sequence[str], int]]:
    """Return the opening and closing parts of the phrases that have a gap, as pairs of entries and their role bit."""
    openings_by_closing = defaultdict(list)
    for phrase in set_phrases:
        opening, gap, closing = phrase.partition(GAP)
        if gap and opening.strip() and closing.strip():
            openings_by_closing[closing.strip()].append(opening.strip())
    n_closings = len(openings_by_closing)
    if n_closings > MAX_CLOSINGS:
        raise TemplateError(f"'set_phrases' has {n_closings} endings after '{GAP}'; the limit is {MAX_CLOSINGS}.")
    parts: list[tuple[Sequence[str], int]] = []
    for n, (closing, openings) in enumerate(openings_by_closing.items()):
        parts.append((openings, 1 << (FIRST_OPENING + n)))
        parts.append(([closing], 1 << (FIRST_CLOSING + n)))
    return parts


@kernel
def find_entries(
    keys: Ints, slots: Ints, shift: int, lengths: Ints, roles: Ints, root: int, symbols: Ints, text_starts: Ints,
    entry_lengths: Ints, entry_roles: Ints,
) -> None:  # fmt: skip
    """Fill the last two arrays. The first arguments are those of `longest_matches`."""
    for text in range(len(text_starts) - 1):
        first, end = text_starts[text], text_starts[text + 1]
        for token in range(end - 1, first - 1, -1):  # backwards, since an entry depends on those that begin inside it
            node = longest_match(keys, slots, shift, lengths, root, symbols, token, end)
            length = 0 if roles[node] & SET_PHRASE else lengths[node]  # a set phrase is meant to hide what it overlaps
            for cut in range(1, length):
                opinion = token + cut
                if entry_roles[opinion] & _OPINION and cut + entry_lengths[opinion] > length:
                    head = longest_match(keys, slots, shift, lengths, root, symbols, token, opinion)
                    shared = longest_match(keys, slots, shift, lengths, root, symbols, opinion, token + length)
                    # An entry keeps a negator that ends it: 特别来 is not 特, then 别来.
                    if lengths[head] == cut and roles[head] & (NEGATOR | _DEGREE) and not roles[shared] & NEGATOR:
                        node = head
            entry_lengths[token & INDEX], entry_roles[token & INDEX] = lengths[node], roles[node]


@kernel
def write_scopes(
    text_starts: Ints, codes: Ints, starts: Ints, stops: Ints, kinds: Ints, entry_lengths: Ints, entry_roles: Ints,
    clauses: Floats, negated: Ints, after_contrast: Ints, valences: Ints, degrees: Ints, lead_lengths: Ints,
) -> None:  # fmt: skip
    """Fill the last six arrays with each token's scope values. BOS and EOS, which come last, get NaN or 0.

    A token's lead is the tokens before it, back to the negator or the degree word that bears on it. Evidence shows it.
    """
    for token in range(len(clauses)):
        clauses[token] = math.nan
        negated[token] = after_contrast[token] = valences[token] = degrees[token] = lead_lengths[token] = 0
    for text in range(len(text_starts) - 1):
        _scan_text(
            text, text_starts, codes, starts, stops, kinds, entry_lengths, entry_roles,
            clauses, negated, after_contrast, valences, degrees, lead_lengths,
        )  # fmt: skip


@inlined
def _scan_text(
    text: int,
    text_starts: Ints, codes: Ints, starts: Ints, stops: Ints, kinds: Ints, entry_lengths: Ints, entry_roles: Ints,
    clauses: Floats, negated: Ints, after_contrast: Ints, valences: Ints, degrees: Ints, lead_lengths: Ints,
) -> None:  # fmt: skip
    """Write the scope values of one text. Each turn of the loop reads one entry, or one token that is in no entry."""
    first, end = text_starts[text] & INDEX, text_starts[text + 1]
    clause = 0
    has_words = clause_has_ended = is_after_contrast = False
    is_negating = False  # whether the last negator counts, and did not cancel another
    reach = 0  # how many more words that negator reaches
    degree = 0  # what the degree words just read do to the next opinion: -1, 0 or 1
    previous_roles = 0  # of the last entry that was neither a bridge nor a degree word
    token = lead_start = first
    while token < end:
        length = max(entry_lengths[token], 1)
        roles = entry_roles[token]
        is_chinese = kinds[codes[starts[token] & INDEX] & INDEX] & HAN != 0

        # Find the clause. Neither negation nor degree carries over into a new one.
        if _ends_clause(token, codes, starts, stops, kinds):
            clause_has_ended = True
            reach = degree = previous_roles = 0
        else:
            follows_break = token > first and _follows_break(token, previous_roles, codes, starts, stops, kinds)
            if clause_has_ended or follows_break or roles & CONTRAST:
                clause += int(has_words)  # the first word is in clause 0, whatever comes before it
                clause_has_ended = False
                reach = degree = previous_roles = 0
            has_words = True

        # Settle the entry's roles, and write its values.
        next_roles = entry_roles[token + length] if token + length < end else 0
        roles = _degree_or_opinion(roles, token + length, next_roles, codes, starts, stops, kinds)
        if _is_set_phrase_here(token, first, end, is_chinese, entry_lengths, entry_roles, codes, starts, stops, kinds):
            roles = SET_PHRASE
        if roles & STOP:
            reach = 0
        is_negated = is_negating & (reach > 0)
        lead_start = lead_start if (reach > 0) | (degree != 0) else token
        for member in range(token, token + length):
            clauses[member] = clause
            negated[member] = is_negated
            after_contrast[member] = is_after_contrast
            lead_lengths[member] = member - lead_start

        # Note what the entry does to the ones that follow.
        is_after_contrast |= roles & CONTRAST != 0
        if roles & (NEGATOR | SET_PHRASE) == NEGATOR:
            # Two negators cancel if nothing but bridges and degree words stands between them.
            is_second = is_negated & (previous_roles & NEGATOR != 0)
            is_negating = not is_second or _repeats_negator(token, first, is_chinese, entry_roles, codes, stops)
            lead_start = lead_start if is_second else token
            reach = _CHINESE_REACH if is_chinese else _REACH
            degree = 0
            previous_roles = roles
        elif roles & _OPINION:
            valences[token] = int(roles & POSITIVE != 0) - int(roles & NEGATIVE != 0)
            degrees[token] = degree
            reach = int(is_negated & (next_roles & OR != 0))  # an opinion ends negation, except in `not good or cheap`
            degree = 0
            previous_roles = roles
        elif roles & _DEGREE:
            degree = _combined_degree(degree, roles)
        elif not roles & (BRIDGE | OR):
            reach -= 1
            degree = 0
            previous_roles = roles & ~NEGATOR
        token += length


@inlined
def _ends_clause(token: int, codes: Ints, starts: Ints, stops: Ints, kinds: Ints) -> bool:
    """Tell whether a token is punctuation, an emoji or an emoticon. A hyphen counts only between spaces, as a dash."""
    start = starts[token] & INDEX
    kind = kinds[codes[start] & INDEX]
    if stops[token] == start + 1 and codes[start] in _HYPHENS:
        return start > 0 and codes[start - 1] == codes[start + 1] == _SPACE
    is_word = stops[token] > start + 2 and kinds[codes[start + 1] & INDEX] & LETTER != 0  # a supplied `-LRB-` or `.com`
    return start < stops[token] and kind & (ENDS_CLAUSE | EMOJI) != 0 and not is_word


@inlined
def _follows_break(token: int, previous_roles: int, codes: Ints, starts: Ints, stops: Ints, kinds: Ints) -> bool:
    """Tell whether a line break, or a space between Chinese characters, ends the clause just before this token."""
    if previous_roles & NEGATOR:  # a line may be wrapped just after a negator
        return False
    gap_start, gap_stop = stops[token - 1], starts[token]
    for position in range(gap_start & INDEX, gap_stop):
        if codes[position] == _NEWLINE:
            return True
    shared_kind = kinds[codes[(gap_start - 1) & INDEX] & INDEX] & kinds[codes[gap_stop & INDEX] & INDEX]
    # Code 0 stands between supplied Chinese tokens, where no space was typed.
    return gap_stop > gap_start and shared_kind & HAN != 0 and codes[gap_start] != 0


@inlined
def _degree_or_opinion(
    roles: int, next_token: int, next_roles: int, codes: Ints, starts: Ints, stops: Ints, kinds: Ints
) -> int:
    """Return the roles, keeping only one of degree word and opinion. Before an opinion, it is a degree word."""
    if roles & _DEGREE and next_roles & _OPINION and not _ends_clause(next_token, codes, starts, stops, kinds):
        return roles & ~_OPINION  # `pretty bad`, 好贵
    return roles & ~_DEGREE if roles & _OPINION else roles


@inlined
def _combined_degree(degree: int, roles: int) -> int:
    """Return the degree after one more degree word. A diminisher anywhere in the run wins."""
    return -1 if roles & DIMINISHER or degree < 0 else 1


@inlined
def _repeats_negator(token: int, first: int, is_chinese: bool, entry_roles: Ints, codes: Ints, stops: Ints) -> bool:
    """Tell whether a negator only stresses the one just before it, as in `no no`, `not never` and 不不."""
    if token == first or not entry_roles[token - 1] & NEGATOR:
        return False
    # Two different Chinese negators do cancel. Their last characters tell them apart.
    return not is_chinese or codes[(stops[token - 1] - 1) & INDEX] == codes[(stops[token] - 1) & INDEX]


@inlined
def _is_set_phrase_here(
    token: int, first: int, end: int, is_chinese: bool, entry_lengths: Ints, entry_roles: Ints,
    codes: Ints, starts: Ints, stops: Ints, kinds: Ints,
) -> bool:  # fmt: skip
    """Tell whether the words around an entry make it part of a set phrase.

    They do if it opens a phrase with a gap that is closed in the same clause, or is the negator of an A-not-A question.
    """
    wanted_closings = (entry_roles[token] >> FIRST_OPENING) & _CLOSINGS_MASK
    if wanted_closings:
        gap_start = token + entry_lengths[token]
        for later in range(gap_start, min(end, gap_start + _LONGEST_GAP)):
            if (entry_roles[later] >> FIRST_CLOSING) & wanted_closings:
                return True
            if _ends_clause(later, codes, starts, stops, kinds):
                break
    is_chinese_negator = is_chinese and entry_roles[token] & NEGATOR != 0
    return is_chinese_negator and _is_a_not_a(token, first, end, codes, starts, stops)


@inlined
def _is_a_not_a(token: int, first: int, end: int, codes: Ints, starts: Ints, stops: Ints) -> bool:
    """Tell whether a Chinese negator stands between a word and its repeat: 好不好, 喜欢不喜欢, 喜不喜欢, 有没有."""
    if token == first or stops[token - 1] != starts[token]:  # no word is directly before it
        return False
    if token + 1 == end and stops[token] == starts[token] + 1:  # nothing is after it
        return False
    negator = starts[token] & INDEX
    for length in range(1, 3):  # the characters that are repeated
        word_start = negator - length
        fits_in_text = word_start >= starts[first] and negator + length < stops[end - 1]
        is_repeated = fits_in_text and codes[negator - 1] != codes[negator]
        for offset in range(length):
            is_repeated = is_repeated and codes[word_start + offset] == codes[negator + 1 + offset]
        # The word must not itself be negated, as the first 好 is in 又贵又不好不好吃.
        if is_repeated and (word_start == starts[first] or codes[word_start - 1] != codes[negator]):
            return True
    return False
