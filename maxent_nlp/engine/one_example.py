"""Finding the features of one example from its characters, in one call. Whatever needs Python is left to a batch."""

from typing import NamedTuple

import numpy as np

from maxent_nlp.engine.space import (
    CELL_BYTES,
    CHAR_STARTS,
    FREE,
    LIMIT,
    RAW,
    SCRATCH,
    SEEN,
    SPAN_STARTS,
    SPAN_STOPS,
    STOP,
    TEXT_STARTS,
    WORD,
    allocate,
    room,
    shorten,
)
from maxent_nlp.engine.steps import CHARACTER_VALUE, advance, count_steps, step_at
from maxent_nlp.engine.tables import PlainSharedArrays, SharedArrays
from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import composite
from maxent_nlp.text.characters import union_of_kinds
from maxent_nlp.text.normalized_tokens import room_for_normal_forms, write_normal_forms
from maxent_nlp.text.repair import find_repair_candidates
from maxent_nlp.text.splitting import locate_joined_tokens, split_text
from maxent_nlp.text.strings import N_EDGES

MAX_CODES = 4096  # a longer example goes in a batch
FREE_CELLS = 48 * MAX_CODES  # the room to give a space for one example
SUPPLIED = -1  # in place of a mode of splitting, for tokens that the caller has supplied
_TOKEN_CELLS_PER_CODE = 8  # enough for splitting and normalising

# What `find_features` returns.
DONE = 0
NEEDS_PREPARING = -1  # call again with what `Tokenizer.prepare` makes of the text
NEEDS_CHARACTERS = -2  # call again after adding the example's characters to the `CharacterTable`
NEEDS_A_BATCH = -3


class Splitting(NamedTuple):
    """How to split an example into tokens."""

    mode: int  # the tokenizer's, or SUPPLIED
    kinds_needing_preparation: int  # a text with a character of these kinds needs preparing
    repairs: bool  # whether a text that may need repair needs preparing too
    marks: Array  # as `Tokenizer.prepare` gives them
    spans: Ints  # the protected spans; for SUPPLIED tokens, their lengths


PlainSplitting = tuple[int, int, bool, Array, Ints]


@composite
def find_features(
    space: Ints, n_codes: int, first_free: int, splitting: Splitting, shared_arrays: PlainSharedArrays
) -> int:
    """Split one example, normalise its tokens and take all the steps. When DONE, its matrix is in the space.

    The caller has put the example's code points in the cells after SEEN, and the program's inputs in those before
    `first_free`.
    """
    shared = SharedArrays(*shared_arrays)
    space32 = space.view(np.int32)
    space[FREE] = space[SEEN + STOP] // CELL_BYTES
    space[LIMIT] = len(space)
    codes = allocate(space32, space, RAW, n_codes)
    space[FREE] = first_free
    if room(space) < _TOKEN_CELLS_PER_CODE * (n_codes + N_EDGES):
        return NEEDS_A_BATCH

    # Split it.
    starts = allocate(space, space, RAW + SPAN_STARTS, n_codes + 2)  # the search for repairs uses it too
    stops = allocate(space, space, RAW + SPAN_STOPS, n_codes)
    if union_of_kinds(codes, shared.kinds) & splitting.kinds_needing_preparation:
        return NEEDS_PREPARING
    if splitting.repairs and find_repair_candidates(codes, shared.kinds, starts):
        return NEEDS_PREPARING
    if splitting.mode == SUPPLIED:
        n_tokens = len(splitting.spans)
        locate_joined_tokens(codes, splitting.spans, starts, stops)
    else:
        n_tokens = split_text(codes, shared.kinds, splitting.mode, splitting.marks, splitting.spans, starts, stops)
    if n_tokens == 0:
        return NEEDS_A_BATCH
    shorten(space, RAW + SPAN_STARTS, n_tokens)
    shorten(space, RAW + SPAN_STOPS, n_tokens)
    text_starts = allocate(space, space, TEXT_STARTS, 2)
    text_starts[0], text_starts[1] = 0, n_tokens

    # Normalise the tokens. The three empty arrays say that Python has given no normal forms.
    word_codes = allocate(space32, space, WORD, room_for_normal_forms(n_codes))
    word_starts = allocate(space, space, WORD + SPAN_STARTS, n_tokens)
    word_stops = allocate(space, space, WORD + SPAN_STOPS, n_tokens)
    packed_lengths = allocate(space, space, SCRATCH, n_tokens)
    char_starts = allocate(space, space, CHAR_STARTS, 2)
    irregular_tokens = allocate(space, space, SCRATCH, n_tokens)
    n_irregular = write_normal_forms(
        codes, starts[:n_tokens], stops[:n_tokens], text_starts, shared.kinds, shared.forms,
        codes[:0], starts[:0], stops[:0],
        word_codes, word_starts, word_stops, packed_lengths, char_starts, irregular_tokens,
    )  # fmt: skip
    if n_irregular:
        return NEEDS_A_BATCH

    n_steps = count_steps(shared.tables)
    reached = advance(0, n_steps, space, space.view(np.float32), shared_arrays)
    if reached == n_steps:
        return DONE
    if reached >= 0 and step_at(shared.tables, reached).kind == CHARACTER_VALUE:
        return NEEDS_CHARACTERS
    return NEEDS_A_BATCH
