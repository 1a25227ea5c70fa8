"""Token values that depend on the words around: `clause`, `negated`, `after_contrast`, `valence` and `degree`.

A text is read from left to right, by the longest entry of the lexicons in ROLES at each place. So `no doubt` hides its
negator, and `no problem` its `problem`.
"""

import math
from collections import defaultdict
from collections.abc import Sequence

from maxent_nlp.errors import TemplateError
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.text.characters import EMOJI, ENDS_CLAUSE, HAN, LETTER

POSITIVE, NEGATIVE, NEGATOR, SET_PHRASE, CONTRAST, INTENSIFIER, DIMINISHER, BRIDGE, STOP, OR = (
    1 << n for n in range(10)
)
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
# A set phrase may have a gap: `cannot … enough`. Each closing part has a bit, which its opening parts have too.
GAP = "…"
MOST_CLOSINGS = 24
FIRST_OPENING, FIRST_CLOSING = 10, 10 + MOST_CLOSINGS
_LONGEST_GAP = 8  # tokens
# The words that a negator reaches, not counting bridges and degree words.
_REACH, _CHINESE_REACH = 3, 1
_OPINION, _DEGREE = POSITIVE | NEGATIVE, INTENSIFIER | DIMINISHER
_HYPHENS = tuple(map(ord, "-－﹣"))
_NEWLINE = ord("\n")


def gapped_parts(set_phrases: Sequence[str]) -> list[tuple[Sequence[str], int]]:
    """The opening and closing parts of the phrases with a gap, each list with its bit."""
    openings = defaultdict(list)
    for opening, gap, closing in (phrase.partition(GAP) for phrase in set_phrases):
        if gap and opening.strip() and closing.strip():
            openings[closing.strip()].append(opening.strip())
    if len(openings) > MOST_CLOSINGS:
        raise TemplateError(f"'set_phrases' has {len(openings)} endings after '{GAP}'; the limit is {MOST_CLOSINGS}.")
    return [
        part
        for bit, (closing, own) in enumerate(openings.items())
        for part in ((own, 1 << FIRST_OPENING + bit), ([closing], 1 << FIRST_CLOSING + bit))
    ]


@inlined
def _ends_clause(at: int, codes: Ints, starts: Ints, stops: Ints, kinds: Ints) -> bool:
    """Punctuation, an emoji or an emoticon. A hyphen does only between spaces, as a dash."""
    start, kind = starts[at] & INDEX, kinds[codes[starts[at] & INDEX] & INDEX]
    if stops[at] == start + 1 and codes[start] in _HYPHENS:
        return start > 0 and codes[start - 1] == codes[start + 1] == 32
    is_word = stops[at] > start + 2 and kinds[codes[start + 1] & INDEX] & LETTER != 0  # a supplied `-LRB-` or `.com`
    return start < stops[at] and kind & (ENDS_CLAUSE | EMOJI) != 0 and not is_word


@inlined
def _follows_break(at: int, codes: Ints, starts: Ints, stops: Ints, kinds: Ints) -> bool:
    """A line break, or a space between Chinese characters."""
    for place in range(stops[at - 1] & INDEX, starts[at]):
        if codes[place] == _NEWLINE:
            return True
    both = kinds[codes[stops[at - 1] - 1 & INDEX] & INDEX] & kinds[codes[starts[at] & INDEX] & INDEX]
    return starts[at] > stops[at - 1] and both & HAN != 0 and codes[stops[at - 1]] != 0


@inlined
def _asks_a_not_a(first: int, at: int, end: int, codes: Ints, starts: Ints, stops: Ints) -> bool:
    """Whether a Chinese negator stands between a word and its repeat: 好不好, 喜欢不喜欢, 喜不喜欢, 有没有."""
    if at == first or stops[at - 1] != starts[at] or (at + 1 == end and stops[at] == starts[at] + 1):
        return False
    place = starts[at] & INDEX
    for length in range(1, 3):
        is_same = (
            place - length >= starts[first] and place + length < stops[end - 1] and codes[place - 1] != codes[place]
        )
        for step in range(length):
            is_same = is_same and codes[place - length + step] == codes[place + 1 + step]
        # In 又贵又不好不好吃 the first 好 is itself negated.
        if is_same and (place - length == starts[first] or codes[place - length - 1] != codes[place]):
            return True
    return False


@inlined
def _is_closed(
    at: int, end: int, lengths: Ints, roles_at: Ints, codes: Ints, starts: Ints, stops: Ints, kinds: Ints
) -> bool:
    """Whether the phrase that opens here has its closing part in the same clause."""
    wanted = roles_at[at] >> FIRST_OPENING & (1 << MOST_CLOSINGS) - 1
    for later in range(at + lengths[at], min(end, at + lengths[at] + _LONGEST_GAP) if wanted else 0):
        if roles_at[later] >> FIRST_CLOSING & wanted:
            return True
        if _ends_clause(later, codes, starts, stops, kinds):
            break
    return False


@kernel
def scan(
    text_starts: Ints, codes: Ints, starts: Ints, stops: Ints, kinds: Ints, lengths: Ints, roles_at: Ints,
    clause: Floats, negated: Ints, contrasted: Ints, valence: Ints, degrees: Ints,
) -> None:  # fmt: skip
    """From the length and the roles of the longest entry at each token. The edges, which come last, stay blank."""
    for at in range(len(clause)):
        clause[at], negated[at], contrasted[at], valence[at], degrees[at] = math.nan, 0, 0, 0, 0
    for text in range(len(text_starts) - 1):
        first, end = text_starts[text] & INDEX, text_starts[text + 1]
        number, has_words, ended, after_contrast = 0, False, False, False
        at, reach, degree, before = first, 0, 0, 0  # `before` has the roles of the last entry that was not a bridge
        is_negating = False
        while at < end:
            length, roles = max(lengths[at], 1), roles_at[at]
            is_chinese = kinds[codes[starts[at] & INDEX] & INDEX] & HAN != 0
            if _ends_clause(at, codes, starts, stops, kinds):
                ended, reach, degree, before = True, 0, 0, 0
            else:
                # A line may be wrapped just after a negator.
                is_break = at > first and not before & NEGATOR and _follows_break(at, codes, starts, stops, kinds)
                if ended or is_break or roles & CONTRAST:
                    number += has_words
                    ended, reach, degree, before = False, 0, 0, 0
                has_words = True
            following = roles_at[at + length] if at + length < end else 0
            if roles & _DEGREE and following & _OPINION and not _ends_clause(at + length, codes, starts, stops, kinds):
                roles &= ~_OPINION  # `pretty bad`, 好贵
            elif roles & _OPINION:
                roles &= ~_DEGREE
            if _is_closed(at, end, lengths, roles_at, codes, starts, stops, kinds) or (
                roles & NEGATOR and is_chinese and _asks_a_not_a(first, at, end, codes, starts, stops)
            ):
                roles = SET_PHRASE
            if roles & STOP:
                reach = 0
            is_negated = is_negating and reach > 0
            for own in range(at, at + length):
                clause[own], negated[own], contrasted[own] = number, is_negated, after_contrast
            after_contrast |= roles & CONTRAST != 0
            if roles & NEGATOR and not roles & SET_PHRASE:
                # Two cancel with nothing but bridges between. `no no`, `not never` and 不不 only insist.
                is_repeat = at > first and roles_at[at - 1] & NEGATOR != 0
                if is_repeat and is_chinese:
                    is_repeat = codes[stops[at - 1] - 1 & INDEX] == codes[stops[at] - 1 & INDEX]
                is_negating = not (is_negated and before & NEGATOR != 0 and not is_repeat)
                reach, degree, before = _CHINESE_REACH if is_chinese else _REACH, 0, roles
            elif roles & _OPINION:
                valence[at] = int(roles & POSITIVE != 0) - int(roles & NEGATIVE != 0)
                degrees[at] = degree
                reach, degree, before = int(is_negated and following & OR != 0), 0, roles  # not good or cheap
            elif roles & _DEGREE:
                degree = -1 if roles & DIMINISHER or degree < 0 else 1
            elif not roles & (BRIDGE | OR):
                reach, degree, before = reach - 1, 0, roles & ~NEGATOR
            at += length
