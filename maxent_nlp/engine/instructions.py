"""The instructions that templates are compiled to, and the one loop that runs them.

A routine runs once for each text, and ends with END. An example may have several texts, its fields: then the routine
runs up to ALL_FIELDS for each of them, and the rest of it once for them all.

A routine computes in one real number, `value`, where a truth is 0 or 1 and NaN is no value. What it finds, it lists as
records. The comments on the operations name the fields of an `Instruction` that each uses.
A jump by x skips x instructions, so a jump by 0 does nothing.
"""

import math
from typing import NamedTuple

from maxent_nlp.engine.records import BOS_POSITION, EOS_POSITION, IS_NOTE, IS_UNNAMED, RECORD_SIZE, write_record
from maxent_nlp.engine.space import (
    CHAR_STARTS,
    CHARS,
    ENTRY_POINT,
    FREE,
    LIMIT,
    LOOP_COST,
    LOOP_LIMIT,
    N_FIELDS,
    N_UNNAMED,
    POSITION,
    RECORDS,
    ROW_STARTS,
    SPAN_STARTS,
    SPAN_STOPS,
    STOP,
    TEXT_STARTS,
    TEXTS,
    WORDS,
    ZERO,
)
from maxent_nlp.engine.tables import Bytecode, PhraseTrie
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, inlined, kernel
from maxent_nlp.runtime.trie_kernels import longest_match
from maxent_nlp.text.symbols import NO_SYMBOL

# `execute` tests ranges of these numbers, so their order matters.
#
# Operations that read `register` at one position of `stream`. The position is the sum of the variables `base` and
# `step` and the number `offset`. Before the current text they read BOS, and after it EOS.
PUT = 0  # put the symbol in front of those put before. If y > 0, list the last y that were put as an item of family x
# List an item of family x, for the n-grams of `shortest` to y symbols that begin here. Unless `base` is POSITION, do
# so at every later position of the text too. With a `mask`, skip the positions at which that register is false.
NGRAMS = 1
IS = 2  # value = whether the whole number here is x
SWITCH = 3  # jump by the value that phrase set x has for the whole number here plus 1; by 0 if it has none
READ = 4  # value = the real number here
READ_WHOLE = 5  # value = the whole number here
PHRASE = 6  # value = the length of the longest phrase of set x that begins here, or 0. If y, whether there is one
SCORE = 7  # value = the score of the longest phrase of set x that begins here, or NaN
ACCUMULATE = 8  # the real number at the next position = the one here + value
NOTE = 9  # list a note of value and this position, with the tag x. If y, only when value is finite and not 0
# For the next three, `register` is spans.
SPAN = 10  # value = the length of the string here. Save its start and its length in the variables x and x + 1
SAME = 11  # value = whether the string here equals the one that SPAN saved in x
WITHIN = 12  # value = whether the string here is a part of the one that SPAN saved in x

# Operations that read no position. A loop is a pair of variables, named by `step`: its counter, and where that stops.
UNLESS = 13  # jump by x if value is false
NEXT = 14  # add 1 to the counter of the loop `step`, and jump by x unless the loop is done. y is that of its FOR
# Enter the loop `step`: value = 0, and jump by x if the loop is empty. y is the cost of one element. If y > 0, the loop
# is costly: it adds to LOOP_COST and is cut to LOOP_LIMIT elements. If y > 1, it multiplies the cost of inner loops.
FOR = 15
PLACES = 16  # set the loop POSITION to run over the current text's positions in `stream`
ROW = 17  # end a row of records
NOT = 18  # value = whether value is false
WHEN = 19  # jump by x if value is true
JUMP = 20  # jump by x
CONSTANT = 21  # value = the program's constant number x
SAVE = 22  # variable x = value
FETCH = 23  # value = variable x
ADD = 24  # variable x += value, unless value is NaN
COMPARE = 25  # value = whether variable x is BELOW, EQUAL to or ABOVE value; y has the bits of the outcomes that count
RANK = 26  # value = how many of the ascending constants x:y are not above value. NaN stays NaN
PUT_NUMBER = 27  # as PUT, with the symbol of value. `offset` is 0 for a number, and N_SMALL_NUMBERS for a truth
BEGIN = 28  # set the loop `step` to count from 0 without end. SLICE then narrows it
# Add a slice of `stream` to the loop `step`. The slice starts at the variable `base` plus `offset`, which is saved in
# the variable `register`, and stops before the variable x plus y. The loop keeps within the slice and the text.
SLICE = 29
SIZE = 30  # value = the number of elements of the loop `step`
TOTAL = 31  # value = how much the running total in `register` grows over the loop `step`, whose slice starts at `base`
END = 32  # go on to the next text
ALL_FIELDS = 33  # go on to the next text, unless this is its example's last. Then the streams take in all its fields
DIVIDE = 34  # value = variable x / value, or NaN if value is 0
COMPARE_CONSTANT = 35  # as COMPARE, but of value with the program's constant number x

BELOW, EQUAL, ABOVE = 1, 2, 4
N_SMALL_NUMBERS = 100  # the whole numbers from minus this, to just below it, have their symbols ready
_NO_STRING, _BOS, _EOS = -1, -2, -3  # in place of a string's length
_NO_RECORD = -1  # in place of a number of symbols
_MARGIN = 4 * RECORD_SIZE  # the room, in int32, that is enough for any one instruction but NGRAMS


class Instruction(NamedTuple):
    """An operation and its operands. Each operation uses only some of them."""

    operation: int
    x: int = 0
    y: int = 0
    register: int = 0
    stream: int = TEXTS
    base: int = ZERO
    step: int = ZERO
    offset: int = 0
    shortest: int = 0
    mask: int = 0  # a register of truths, or 0 for none


# Where each operand is in the code, counted from its operation; and the size of an instruction.
_X, _Y, _REGISTER, _STREAM, _BASE, _STEP, _OFFSET, _SHORTEST, _MASK, _WIDTH = range(1, 11)


@kernel
def execute(bytecode: Bytecode, phrases: PhraseTrie, space: Ints, reals: Floats, space32: Ints) -> bool:
    """Run the routine at ENTRY_POINT on each text, and fill RECORDS and ROW_STARTS. Return whether there was room.

    Records grow up from FREE: `front` is the next offset in `space32`, which has two numbers to a cell. The cells that
    records point to grow down from LIMIT: `back` is the last one taken.
    """
    code, constants, number_symbols = bytecode
    keys, slots, shift, phrase_lengths, phrase_values, phrase_scores = phrases
    entry_point, loop_limit = space[ENTRY_POINT], space[LOOP_LIMIT]
    text_starts, char_starts = space[TEXT_STARTS], space[CHAR_STARTS]
    n_fields = space[N_FIELDS]
    has_chars = space[CHAR_STARTS + STOP] > char_starts
    first_record = front = 2 * space[FREE]
    back = space[LIMIT]
    row = space[ROW_STARTS]
    space[row] = 0
    n_features = n_unnamed = 0
    value = cost = 0.0
    outer_elements = 1.0  # the product of the lengths of the costly loops around this instruction
    example = first_field = 0  # the second is the number of that example's first text
    for text in range(space[TEXT_STARTS + STOP] - text_starts - 1):
        if text == first_field + n_fields:
            example, first_field = example + 1, text
        space[WORDS] = space[text_starts + text & INDEX]
        space[WORDS + STOP] = space[text_starts + text + 1 & INDEX]
        if has_chars:
            space[CHARS] = space[char_starts + text & INDEX]
            space[CHARS + STOP] = space[char_starts + text + 1 & INDEX]
        space[TEXTS], space[TEXTS + STOP] = example, example + 1
        next_pc = entry_point * _WIDTH
        while True:
            pc = next_pc & INDEX  # the program counter
            next_pc = pc + _WIDTH
            operation, x, y = code[pc], code[pc + _X], code[pc + _Y]
            if front + _MARGIN > 2 * back:
                return False
            n_symbols = _NO_RECORD  # an operation sets this to list a record with the tag x and the cell `back`
            if operation <= WITHIN:
                register, stream = code[pc + _REGISTER] & INDEX, code[pc + _STREAM] & INDEX
                position = space[code[pc + _BASE] & INDEX] + space[code[pc + _STEP] & INDEX] + code[pc + _OFFSET]
                is_before = position < space[stream]
                n_left = space[stream + STOP] - position
                is_inside = not is_before and n_left > 0
                # A column's last two cells are those of BOS and EOS.
                cell = (space[register] + position if is_inside else space[register + STOP] - 1 - is_before) & INDEX
                if operation == PUT and y == 1:  # a lone symbol can stay where it is
                    front = write_record(space32, front, x, cell, 1, 1)
                    n_features += 1
                elif operation == PUT:
                    back -= 1
                    space[back & INDEX] = space[cell]
                    n_symbols = y if y else _NO_RECORD
                elif operation == NGRAMS:
                    mask = code[pc + _MASK] & INDEX
                    n_too_short = code[pc + _SHORTEST] - 1
                    n_items = n_left - n_too_short
                    if code[pc + _BASE] == POSITION:
                        n_items = min(n_items, 1)
                    if front + RECORD_SIZE * n_items + _MARGIN > 2 * back:
                        return False
                    for n in range(n_items):
                        if mask == 0 or reals[space[mask] + position + n & INDEX]:
                            length = min(n_left - n, y)
                            front = write_record(space32, front, x, cell + n, length, length - n_too_short)
                            n_features += length - n_too_short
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
                        if not is_inside:
                            position = BOS_POSITION if is_before else EOS_POSITION
                        back -= 2
                        reals[back & INDEX] = value
                        space[back + 1 & INDEX] = position
                        n_symbols = IS_NOTE
                elif operation <= SCORE:  # SWITCH, PHRASE or SCORE
                    if operation == SWITCH:  # search for a phrase of one symbol, which is written in an unused cell
                        space[back - 1 & INDEX] = space[cell] + 1
                        cell = back - 1
                        n_left = 1
                    elif n_fields > 1 and stream != TEXTS:
                        edges = (text_starts if stream == WORDS else char_starts) + first_field
                        n_left = _left_in_field(space, edges, n_fields, position, n_left)
                    stop = cell + (n_left if is_inside else 1)
                    node = longest_match(keys, slots, shift, phrase_lengths, x, space, cell, stop)
                    if operation == SWITCH:
                        next_pc += phrase_values[node] * _WIDTH
                    if operation == SCORE:
                        value = phrase_scores[node] if node else math.nan
                    elif y:
                        value = 1.0 if node else 0.0
                    else:
                        value = phrase_lengths[node] * 1.0
                else:  # SPAN, SAME or WITHIN
                    start = 0
                    length = _BOS if is_before else _EOS
                    if is_inside:
                        start = space[space[register + SPAN_STARTS] + position & INDEX]
                        length = max(space[space[register + SPAN_STOPS] + position & INDEX] - start, _NO_STRING)
                    start += space[register]
                    if operation == SPAN:
                        space[x], space[x + 1] = start, length
                        value = length * 1.0 if length >= 0 else math.nan
                    else:
                        may_match = length >= 0 if operation == WITHIN else length == space[x + 1] != _NO_STRING
                        value = 1.0 if may_match and _occurs_in(space32, start, length, space[x], space[x + 1]) else 0.0
            elif operation == UNLESS:
                next_pc += 0 if value else x * _WIDTH
            elif operation == COMPARE_CONSTANT:
                value = _compare(value, constants[x & INDEX], y)
            elif operation == NEXT:
                loop = code[pc + _STEP] & INDEX
                space[loop] += 1
                next_pc += x * _WIDTH if space[loop] < space[loop + STOP] else 0
                if y > 1:
                    outer_elements = 1.0
            elif operation == FOR:
                loop = code[pc + _STEP] & INDEX
                length = max(space[loop + STOP] - space[loop], 0)
                value = 0.0
                next_pc += 0 if length else x * _WIDTH
                if y:
                    space[loop + STOP] = space[loop] + min(length, loop_limit)
                    cost += y * outer_elements * length
                    if y > 1 and length:  # a family's loops lie one inside another
                        outer_elements *= length
            elif operation == PLACES:
                stream = code[pc + _STREAM] & INDEX
                space[POSITION], space[POSITION + STOP] = space[stream], space[stream + STOP]
            elif operation == ROW:
                row += 1
                space[row & INDEX] = n_features
            elif operation == NOT:
                value = 0.0 if value else 1.0
            elif operation <= JUMP:  # WHEN or JUMP
                next_pc += x * _WIDTH if value or operation == JUMP else 0
            elif operation == CONSTANT:
                value = constants[x & INDEX]
            elif operation == SAVE:
                reals[x & INDEX] = value
            elif operation == FETCH:
                value = reals[x & INDEX]
            elif operation == ADD:
                reals[x & INDEX] += 0.0 if math.isnan(value) else value
            elif operation == COMPARE:
                value = _compare(reals[x & INDEX], value, y)
            elif operation == RANK:
                n = 0
                while x + n < y and constants[x + n & INDEX] <= value:
                    n += 1
                value = value if math.isnan(value) else n * 1.0
            elif operation == PUT_NUMBER:
                back -= 1
                space[back & INDEX] = NO_SYMBOL
                n_symbols = y if y else _NO_RECORD
                if -N_SMALL_NUMBERS <= value < N_SMALL_NUMBERS and value == int(value):
                    space[back & INDEX] = number_symbols[code[pc + _OFFSET] + N_SMALL_NUMBERS + int(value) & INDEX]
                elif not math.isnan(value):
                    reals[back & INDEX] = value
                    front = write_record(space32, front, 0, back, IS_UNNAMED, 0)
                    n_unnamed += 1
            elif operation == END:
                break
            elif operation == ALL_FIELDS:
                if text + 1 < first_field + n_fields:
                    break
                space[WORDS] = space[text_starts + first_field & INDEX]
                if has_chars:
                    space[CHARS] = space[char_starts + first_field & INDEX]
            elif operation == DIVIDE:
                value = reals[x & INDEX] / value if value else math.nan
            else:  # BEGIN, SLICE, SIZE or TOTAL
                register, loop, base = code[pc + _REGISTER] & INDEX, code[pc + _STEP] & INDEX, code[pc + _BASE] & INDEX
                if operation == BEGIN:
                    space[loop], space[loop + STOP] = 0, INDEX
                elif operation == SLICE:
                    stream = code[pc + _STREAM] & INDEX
                    start = space[base] + code[pc + _OFFSET]
                    if base != POSITION:  # a slice that moves with i keeps its start, so that it lines up with others
                        start = max(start, space[stream])
                    stop = min(space[x & INDEX] + y, space[stream + STOP])
                    space[register] = start
                    space[loop] = max(space[loop], space[stream] - start)
                    space[loop + STOP] = min(space[loop + STOP], stop - start)
                else:
                    value = max(space[loop + STOP] - space[loop], 0) * 1.0
                    if operation == TOTAL and value:
                        start = space[register] + space[base]
                        value = reals[start + space[loop + STOP] & INDEX] - reals[start + space[loop] & INDEX]
            if n_symbols >= 0:
                front = write_record(space32, front, x, back, n_symbols, 1)
                n_features += 1
    space[RECORDS], space[RECORDS + STOP] = first_record, front
    space[ROW_STARTS + STOP] = row + 1
    space[FREE], space[LIMIT] = front // 2, back
    space[N_UNNAMED] = n_unnamed
    reals[LOOP_COST] = cost
    return True


@inlined
def _compare(left: float, right: float, outcomes: int) -> float:
    """Return 1 if `outcomes` has the bit for the left number being BELOW, EQUAL to or ABOVE the right, or else 0."""
    outcome = BELOW * (left < right) + EQUAL * (left == right) + ABOVE * (left > right)
    return 1.0 if outcomes & outcome else 0.0


@inlined
def _left_in_field(space: Ints, edges: int, n_fields: int, position: int, n_left: int) -> int:
    """Return how many of `n_left` positions are in the field of the first. The fields' starts are at `edges`."""
    for field in range(1, n_fields):
        if space[edges + field & INDEX] > position:
            return min(n_left, space[edges + field & INDEX] - position)
    return n_left


@inlined
def _occurs_in(codes: Ints, start: int, length: int, outer_start: int, outer_length: int) -> bool:
    """Tell whether one run of codes occurs in another. BOS or EOS, with its negative length, occurs in itself."""
    for candidate in range(outer_start, outer_start + outer_length - length + 1):
        n = 0
        while n < length and codes[candidate + n & INDEX] == codes[start + n & INDEX]:
            n += 1
        if n >= length:
            return True
    return False
