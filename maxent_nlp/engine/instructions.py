"""The instructions that templates are lowered to, and the one loop that runs them.

A routine runs once for each text, and ends with END. It computes in one number, `value`, where a truth is 0 or 1 and
NaN is no value. What it finds, it lists as records of four numbers. The last is how many features the record
can make, and rows are counted in those. The first three are:

    an item       its family, the cell of its first symbol, and how many symbols it may take
    a note        its tag, the cell of its value, and 0. The next cell has its position: -2 for BOS, -1 for EOS
    a number      0, the cell of a number that stands where its symbol should, and -1
"""

import math
from typing import NamedTuple

from maxent_nlp.engine.space import (
    AT,
    CHAR_STARTS,
    CHARS,
    FREE,
    LIMIT,
    N_UNNAMED,
    RECORDS,
    ROW_STARTS,
    SPENT,
    TEXT_STARTS,
    TEXTS,
    WORDS,
    ZERO,
)
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.runtime.trie_kernels import longest_from

# These read a register at the position `base + step + offset`, where the first two are variables.
PUT = 0  # the symbol, in front of those put before. If y > 0, the last y make an item of family x
NGRAMS = 1  # an item of family x, of `shortest` to y symbols. Unless `base` is AT, one at each place that `mask` allows
IS = 2  # value = whether the whole number is x
SWITCH = 3  # jump by the value that phrase set x has for the whole number plus 1, if any
READ = 4  # value = the real number
READ_WHOLE = 5
PHRASE = 6  # value = the length of the longest phrase of set x that begins here. If y, whether there is one
SCORE = 7  # value = that phrase's real value
ACCUMULATE = 8  # the next cell = this one + value
NOTE = 9  # a note of value, with the tag x. If y, only of a finite one that is not 0
SPAN = 10  # of spans: value = the length. Variables x and x + 1 get the start and the length
SAME = 11  # value = whether the span equals that of the variables x
WITHIN = 12  # value = whether it is a part of that one
# These read nothing.
UNLESS = 13  # jump by x instructions unless value
NEXT = 14  # count the loop `step` on, and jump by x unless it is done
FOR = 15  # jump by x if the loop `step` is empty, with value 0. y is what an element costs; with 0, `most` is ignored
PLACES = 16  # the loop AT is to run over `stream`
ROW = 17  # end a row of records
NOT = 18
WHEN = 19  # jump by x if value
JUMP = 20
CONSTANT = 21  # value = constant number x
SAVE = 22  # variable x = value
FETCH = 23
ADD = 24  # variable x += value, if there is one
COMPARE = 25  # value = whether variable x stands to value in one of the ways y
RANK = 26  # value = how many of the ascending constants x:y are not above value
PUT_NUMBER = 27  # as PUT, of the symbol that `names` has for value, from `offset` on
BEGIN = 28  # the loop `step` is to be endless
SLICE = 29  # variable `register` = base + offset. The loop `step` keeps to the text, and ends before variable x + y
SIZE = 30  # value = the length of the loop `step`
TOTAL = 31  # value = the difference that the running total in `register` makes over that loop, from `base`
END = 32

BELOW, EQUAL, ABOVE = 1, 2, 4
N_SMALL_NUMBERS = 100  # `names` has the symbols of these, and then of the two truths
_NO_STRING, _BOS, _EOS = -1, -2, -3  # as lengths


class Instruction(NamedTuple):
    operation: int
    x: int = 0
    y: int = 0
    register: int = 0
    stream: int = TEXTS
    base: int = ZERO
    step: int = ZERO
    offset: int = 0
    shortest: int = 0
    mask: int = 0  # a register of truths


_X, _Y, _REGISTER, _STREAM, _BASE, _STEP, _OFFSET, _SHORTEST, _MASK, WIDTH = range(1, 11)


@inlined
def _listed(records: Ints, front: int, tag: int, cell: int, n_symbols: int, n_made: int) -> int:
    at = front & INDEX
    records[at], records[at + 1], records[at + 2], records[at + 3] = tag, cell, n_symbols, n_made
    return front + 4


@kernel
def execute(
    code: Ints, entry: int, most: int, constants: Floats, names: Ints,
    keys: Ints, slots: Ints, shift: int, lengths: Ints, values: Ints, scores: Floats,
    space: Ints, reals: Floats, narrow: Ints,
) -> bool:  # fmt: skip
    """Run a routine, whose loops take `most` elements at most. Returns whether there was room.

    Records grow from FREE up, and their cells from LIMIT down. SPENT gets what the whole loops would cost.
    """
    front, back, row = 2 * space[FREE], space[LIMIT], space[ROW_STARTS]
    first, value, spent, times, reach, n_unnamed = front, 0.0, 0.0, 1.0, 0, 0
    words, chars, has_chars = space[TEXT_STARTS], space[CHAR_STARTS], space[CHAR_STARTS + 1] > space[CHAR_STARTS]
    space[row] = 0
    for text in range(space[TEXT_STARTS + 1] - words - 1):
        space[WORDS], space[WORDS + 1] = space[words + text & INDEX], space[words + text + 1 & INDEX]
        if has_chars:
            space[CHARS], space[CHARS + 1] = space[chars + text & INDEX], space[chars + text + 1 & INDEX]
        space[TEXTS], space[TEXTS + 1], following = text, text + 1, entry * WIDTH
        while True:
            pc = following & INDEX
            operation, x, y, following = code[pc], code[pc + _X], code[pc + _Y], pc + WIDTH
            if front + 16 > 2 * back:
                return False
            n_symbols = -1  # of a record to list
            if operation <= WITHIN:
                register, stream = code[pc + _REGISTER] & INDEX, code[pc + _STREAM] & INDEX
                at = space[code[pc + _BASE] & INDEX] + space[code[pc + _STEP] & INDEX] + code[pc + _OFFSET]
                is_early, left = at < space[stream], space[stream + 1] - at
                is_inside = not is_early and left > 0
                cell = (space[register] + at if is_inside else space[register + 1] - 1 - is_early) & INDEX
                if operation == PUT and y == 1:  # a lone symbol can stay where it is
                    front, reach = _listed(narrow, front, x, cell, 1, 1), reach + 1
                elif operation == PUT:
                    back -= 1
                    space[back & INDEX], n_symbols = space[cell], y - (y == 0)
                elif operation == NGRAMS:
                    mask, n_skipped = code[pc + _MASK] & INDEX, code[pc + _SHORTEST] - 1
                    n_places = left - n_skipped if code[pc + _BASE] != AT else min(left - n_skipped, 1)
                    if front + 4 * n_places + 16 > 2 * back:
                        return False
                    for n in range(n_places):
                        if mask == 0 or reals[space[mask] + at + n & INDEX]:
                            length = min(left - n, y)
                            front, reach = (
                                _listed(narrow, front, x, cell + n, length, length - n_skipped),
                                reach + length - n_skipped,
                            )
                elif operation == IS:
                    value = 1.0 if space[cell] == x else 0.0
                elif operation == READ:
                    value = reals[cell]
                elif operation == READ_WHOLE:
                    value = space[cell] * 1.0
                elif operation == ACCUMULATE:
                    reals[cell + 1] = reals[cell] + value
                elif operation == NOTE:
                    if not y or 0 < abs(value) < math.inf:
                        back -= 2
                        reals[back & INDEX], space[back + 1 & INDEX], n_symbols = (
                            value,
                            at if is_inside else -1 - is_early,
                            0,
                        )
                elif operation <= SCORE:
                    if operation == SWITCH:
                        cell, left, space[back - 1 & INDEX] = back - 1, 1, space[cell] + 1
                    node = longest_from(keys, slots, shift, lengths, x, space, cell, cell + (left if is_inside else 1))
                    following += values[node] * WIDTH if operation == SWITCH else 0
                    value = (1.0 if node else 0.0) if y else lengths[node] * 1.0
                    if operation == SCORE:
                        value = scores[node] if node else math.nan
                else:
                    start, length = 0, _BOS if is_early else _EOS
                    if is_inside:
                        start = space[space[register + 2] + at & INDEX]
                        length = max(space[space[register + 4] + at & INDEX] - start, _NO_STRING)
                    start, value = start + space[register], 0.0
                    if operation == SPAN:
                        space[x], space[x + 1], value = start, length, length * 1.0 if length >= 0 else math.nan
                    elif length >= 0 if operation == WITHIN else length == space[x + 1] != _NO_STRING:
                        other, last = space[x], space[x] + space[x + 1] - length
                        while other <= last and not value:
                            n = 0
                            while n < length and narrow[other + n & INDEX] == narrow[start + n & INDEX]:
                                n += 1
                            value, other = 1.0 if n >= length else 0.0, other + 1
            elif operation == UNLESS:
                following += 0 if value else x * WIDTH
            elif operation == NEXT:
                loop = code[pc + _STEP] & INDEX
                space[loop] += 1
                following += x * WIDTH if space[loop] < space[loop + 1] else 0
                times = 1.0 if y > 1 else times
            elif operation == FOR:
                loop = code[pc + _STEP] & INDEX
                length, value = max(space[loop + 1] - space[loop], 0), 0.0
                following += 0 if length else x * WIDTH
                if y:
                    space[loop + 1], spent = space[loop] + min(length, most), spent + y * times * length
                    times *= length if y > 1 and length else 1  # a family's loops lie one inside another
            elif operation == PLACES:
                stream = code[pc + _STREAM] & INDEX
                space[AT], space[AT + 1] = space[stream], space[stream + 1]
            elif operation == ROW:
                row += 1
                space[row & INDEX] = reach
            elif operation == NOT:
                value = 0.0 if value else 1.0
            elif operation <= JUMP:
                following += x * WIDTH if value or operation == JUMP else 0
            elif operation == CONSTANT:
                value = constants[x & INDEX]
            elif operation == SAVE:
                reals[x & INDEX] = value
            elif operation == FETCH:
                value = reals[x & INDEX]
            elif operation == ADD:
                reals[x & INDEX] += 0.0 if math.isnan(value) else value
            elif operation == COMPARE:
                saved = reals[x & INDEX]
                value = (
                    1.0 if y & (BELOW * (saved < value) + EQUAL * (saved == value) + ABOVE * (saved > value)) else 0.0
                )
            elif operation == RANK:
                n = 0
                while x + n < y and constants[x + n & INDEX] <= value:
                    n += 1
                value = value if math.isnan(value) else n * 1.0
            elif operation == PUT_NUMBER:
                back -= 1
                space[back & INDEX], n_symbols = -1, y - (y == 0)
                if 0 <= value < N_SMALL_NUMBERS and value == int(value):
                    space[back & INDEX] = names[code[pc + _OFFSET] + int(value) & INDEX]
                elif not math.isnan(value):
                    reals[back & INDEX], front, n_unnamed = value, _listed(narrow, front, 0, back, -1, 0), n_unnamed + 1
            elif operation == END:
                break
            else:
                register, loop, base = code[pc + _REGISTER] & INDEX, code[pc + _STEP] & INDEX, code[pc + _BASE] & INDEX
                if operation == BEGIN:
                    space[loop], space[loop + 1] = 0, INDEX
                elif operation == SLICE:
                    stream, start = code[pc + _STREAM] & INDEX, space[base] + code[pc + _OFFSET]
                    space[register] = start = start if base == AT else max(start, space[stream])
                    space[loop] = max(space[loop], space[stream] - start)
                    space[loop + 1] = min(space[loop + 1], min(space[x & INDEX] + y, space[stream + 1]) - start)
                else:
                    value = max(space[loop + 1] - space[loop], 0) * 1.0
                    if operation == TOTAL and value:
                        start = space[register] + space[base]
                        value = reals[start + space[loop + 1] & INDEX] - reals[start + space[loop] & INDEX]
            if n_symbols >= 0:
                front, reach = _listed(narrow, front, x, back, n_symbols, 1), reach + 1
    space[RECORDS], space[RECORDS + 1], space[ROW_STARTS + 1] = first, front, row + 1
    space[FREE], space[LIMIT], space[N_UNNAMED], reals[SPENT] = front // 2, back, n_unnamed, spent
    return True
