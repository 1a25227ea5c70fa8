"""From the characters of one example to its features, in one call. Whatever needs Python is left to a batch."""

import numpy as np

from maxent_nlp.engine import space as at
from maxent_nlp.engine.space import allocate, column, room
from maxent_nlp.engine.steps import BY_CHARACTER, advance
from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import composite
from maxent_nlp.text.characters import survey
from maxent_nlp.text.repair import find_repair_candidates
from maxent_nlp.text.spelling import room_to_spell, spell_tokens
from maxent_nlp.text.splitting import lay_out, split_text

MOST_CODES = 4096
FREE_CELLS = 48 * MOST_CODES
SUPPLIED = -1  # in place of a mode of splitting
DONE, NEEDS_PREPARING, NEEDS_CHARACTERS, NEEDS_A_BATCH = 0, -1, -2, -3


@composite
def find_features(
    n_codes: int, first_free: int, mode: int, troubling: int, repairs: bool, marks: Array, wholes: Ints,
    space: Ints, pool: Ints, kinds: Ints, forms: Ints, rows: Ints, table: Ints,
) -> int:  # fmt: skip
    """The codes are in the cells after SEEN, and the inputs in those before `first_free`.

    Of SUPPLIED tokens, `wholes` has the lengths.
    """
    narrow, n_tokens = space.view(np.int32), len(wholes)
    space[at.FREE], space[at.LIMIT] = space[at.SEEN + 1] // 8, len(space)
    codes, space[at.FREE] = allocate(narrow, space, at.RAW, n_codes), first_free
    if room(space) < 8 * n_codes + 16:
        return NEEDS_A_BATCH
    starts, stops = allocate(space, space, at.RAW + 2, n_codes + 2), allocate(space, space, at.RAW + 4, n_codes)
    if survey(codes, kinds) & troubling or (repairs and find_repair_candidates(codes, kinds, starts)):
        return NEEDS_PREPARING
    if mode == SUPPLIED:
        lay_out(codes, wholes, starts, stops)
    else:
        n_tokens = split_text(codes, kinds, mode, marks, wholes, starts, stops)
    space[at.RAW + 3], space[at.RAW + 5] = space[at.RAW + 2] + n_tokens, space[at.RAW + 4] + n_tokens
    text_starts = allocate(space, space, at.TEXT_STARTS, 2)
    text_starts[0], text_starts[1] = 0, n_tokens
    if n_tokens == 0 or spell_tokens(
        codes, starts[:n_tokens], stops[:n_tokens], text_starts, kinds, forms, codes[:0], starts[:0], stops[:0],
        allocate(narrow, space, at.WORD, room_to_spell(n_codes)), allocate(space, space, at.WORD + 2, n_tokens),
        allocate(space, space, at.WORD + 4, n_tokens), allocate(space, space, at.SCRATCH, n_tokens),
        allocate(space, space, at.CHAR_STARTS, 2), allocate(space, space, at.SCRATCH, n_tokens),
    ):  # fmt: skip
        return NEEDS_A_BATCH
    steps = column(pool, pool, at.STEPS)
    reached = 4 * advance(0, len(steps) // 4, space, space.view(np.float32), pool, kinds, rows, table)
    if reached == len(steps):
        return DONE
    return NEEDS_CHARACTERS if reached >= 0 and steps[reached] == BY_CHARACTER else NEEDS_A_BATCH
