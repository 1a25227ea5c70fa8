"""Finding the features of one example from its characters, in one call. Whatever needs Python is left to a batch."""

from typing import Any, NamedTuple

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
    column,
    room,
    shorten,
    spans_in,
)
from maxent_nlp.engine.steps import CHARACTER_VALUE, advance, count_steps, step_at
from maxent_nlp.engine.tables import PlainSharedArrays, SharedArrays
from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.runtime.kernels import composite
from maxent_nlp.runtime.unicode import from_code_points
from maxent_nlp.text.characters import union_of_kinds
from maxent_nlp.text.hashtags import (
    HASHTAG_SCRATCH_SIZE,
    MAX_GROWTH,
    KnownWords,
    add_hashtag_words,
    has_hashtag,
)
from maxent_nlp.text.markup import replace_plain_markup
from maxent_nlp.text.normalized_tokens import room_for_normal_forms, write_normal_forms
from maxent_nlp.text.protected_spans import find_protected_spans
from maxent_nlp.text.repair import find_repair_candidates
from maxent_nlp.text.splitting import locate_joined_tokens, split_text
from maxent_nlp.text.strings import N_EDGES

MAX_CODES = 4096  # a longer example goes in a batch
FREE_CELLS = 48 * MAX_CODES  # the room to give a space for one example
SUPPLIED = -1  # in place of a mode of splitting, for tokens that the caller has supplied
_CELLS_PER_CODE = 8  # enough for repairing, and then again for splitting and normalising

# What `find_features` returns.
DONE = 0
NEEDS_PREPARING = -1  # call again with what `Tokenizer.prepare` makes of the text
NEEDS_MARKS = -2  # call again with the segmenter's marks for the repaired text, which is the column RAW
NEEDS_NORMAL_FORMS = -3  # call again with those of the tokens that `irregular_tokens` gives
NEEDS_CHARACTERS = -4  # call again after adding the example's characters to the `CharacterTable`
NEEDS_A_BATCH = -5


class Splitting(NamedTuple):
    """How to split an example into tokens."""

    mode: int  # the tokenizer's, or SUPPLIED
    kinds_needing_preparation: int  # a text with a character of these kinds needs preparing
    kinds_needing_marks: int  # and one with a character of these needs a segmenter
    repairs: bool  # whether the text is still to be repaired
    known_words: tuple[Any, ...]  # the fields of a `KnownWords`


PlainSplitting = tuple[int, int, int, bool, tuple[Any, ...]]


def irregular_tokens(space: Ints) -> list[str]:
    """Return the tokens whose normal forms `find_features` has asked for."""
    codes, starts, stops = spans_in(space.view(np.int32), space, RAW)
    return [from_code_points(codes[starts[token] : stops[token]]) for token in column(space, space, SCRATCH).tolist()]


@composite
def find_features(
    space: Ints, n_codes: int, first_free: int, splitting: Splitting, shared_arrays: PlainSharedArrays,
    spans: Ints, marks: Array, irregular_forms: tuple[Ints, ...],
) -> int:  # fmt: skip
    """Repair and split one example, normalise its tokens and take all the steps. When DONE, its matrix is in the space.

    The caller has put the example's code points in the cells after SEEN, and the program's inputs in those before
    `first_free`. The last three arguments are empty until they are asked for: the protected spans of a prepared text
    (or the lengths of SUPPLIED tokens), the segmenter's marks, and the fields of a `Spans` of normal forms.
    """
    shared = SharedArrays(*shared_arrays)
    space32 = space.view(np.int32)
    space[FREE] = space[SEEN + STOP] // CELL_BYTES
    space[LIMIT] = len(space)
    codes = allocate(space32, space, RAW, n_codes)
    space[FREE] = first_free
    if room(space) < _CELLS_PER_CODE * (n_codes + N_EDGES) + HASHTAG_SCRATCH_SIZE:
        return NEEDS_A_BATCH
    text_kinds = union_of_kinds(codes, shared.kinds)
    if text_kinds & splitting.kinds_needing_preparation:
        return NEEDS_PREPARING
    text_starts = allocate(space, space, TEXT_STARTS, 2)  # counted in characters until the text is split
    text_starts[0], text_starts[1] = 0, n_codes

    # Repair it, as `repair_joined` does.
    if splitting.repairs:
        replace_plain_markup(codes, text_starts)
        is_candidate = allocate(space.view(np.bool_), space, SCRATCH, 1)
        if find_repair_candidates(codes, shared.kinds, text_starts, is_candidate):
            return NEEDS_PREPARING
        spans = allocate(space, space, SCRATCH, MAX_GROWTH * n_codes)
        n_bounds = find_protected_spans(codes[: text_starts[1]], shared.kinds, spans)
        if has_hashtag(codes, spans[:n_bounds]):
            scratch = allocate(space, space, SCRATCH, HASHTAG_SCRATCH_SIZE)
            typed, codes = codes, allocate(space32, space, RAW, MAX_GROWTH * n_codes)
            known_words = KnownWords(*splitting.known_words)
            add_hashtag_words(
                typed, shared.kinds, text_starts, is_candidate, spans[:n_bounds], known_words, scratch, codes
            )
            n_bounds = find_protected_spans(codes[: text_starts[1]], shared.kinds, spans)
        n_codes = text_starts[1]
        codes, spans = codes[:n_codes], spans[:n_bounds]
        shorten(space, RAW, n_codes)

    # Split it.
    if text_kinds & splitting.kinds_needing_marks and len(marks) == 0:
        return NEEDS_MARKS
    form_codes, form_starts, form_stops = irregular_forms
    if room(space) < _CELLS_PER_CODE * (n_codes + N_EDGES) + len(form_codes):
        return NEEDS_A_BATCH
    starts = allocate(space, space, RAW + SPAN_STARTS, n_codes)
    stops = allocate(space, space, RAW + SPAN_STOPS, n_codes)
    if splitting.mode == SUPPLIED:
        n_tokens = len(spans)
        locate_joined_tokens(codes, spans, starts, stops)
    else:
        n_tokens = split_text(codes, shared.kinds, splitting.mode, marks, spans, starts, stops)
    if n_tokens == 0:
        return NEEDS_A_BATCH
    shorten(space, RAW + SPAN_STARTS, n_tokens)
    shorten(space, RAW + SPAN_STOPS, n_tokens)
    text_starts[1] = n_tokens

    # Normalise the tokens.
    word_codes = allocate(space32, space, WORD, room_for_normal_forms(n_codes) + len(form_codes))
    word_starts = allocate(space, space, WORD + SPAN_STARTS, n_tokens)
    word_stops = allocate(space, space, WORD + SPAN_STOPS, n_tokens)
    packed_lengths = allocate(space, space, SCRATCH, n_tokens)
    char_starts = allocate(space, space, CHAR_STARTS, 2)
    irregular = allocate(space, space, SCRATCH, n_tokens)
    n_irregular = write_normal_forms(
        codes, starts[:n_tokens], stops[:n_tokens], text_starts, shared.kinds, shared.forms,
        form_codes, form_starts, form_stops,
        word_codes, word_starts, word_stops, packed_lengths, char_starts, irregular,
    )  # fmt: skip
    if n_irregular > len(form_starts):
        shorten(space, SCRATCH, n_irregular)
        return NEEDS_NORMAL_FORMS

    n_steps = count_steps(shared.tables)
    reached = advance(0, n_steps, space, space.view(np.float32), shared_arrays)
    if reached == n_steps:
        return DONE
    if reached >= 0 and step_at(shared.tables, reached).kind == CHARACTER_VALUE:
        return NEEDS_CHARACTERS
    return NEEDS_A_BATCH
