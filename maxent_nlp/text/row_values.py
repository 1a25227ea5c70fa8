"""Token values that depend on an example's other fields, or on its aspect: `field`, `shared`, `distance` and so on.

Python finds the field of each token, the tokens that fields share, and the tokens of the aspect. The engine then
measures distances with `write_distances`, since the distance in clauses needs the scopes.
"""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.kernels import INDEX, kernel
from maxent_nlp.runtime.sparse import concatenate_ranges, offsets
from maxent_nlp.runtime.unicode import from_code_points
from maxent_nlp.text.normalize import normalize_text
from maxent_nlp.text.repair import Span, repair_text, repair_with_origins
from maxent_nlp.text.splitting import FIRST_UNSPACED
from maxent_nlp.text.streams import Stream
from maxent_nlp.text.strings import N_EDGES, StringTable
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.text_rows import AspectPlace, TextRow, columns_of
from maxent_nlp.text.tokens import Tokens

_FIRST_UNSPACED = chr(FIRST_UNSPACED)


def field_names(tokens: Tokens) -> Stream:
    """Return the stream of each token's field, by the name of its column."""
    words, names = tokens.words, columns_of(tokens.examples).texts
    ids = np.concatenate([_fields_of_tokens(tokens) % len(names) + N_EDGES, np.arange(N_EDGES)])
    return Stream(words.field_starts, words.size, (StringTable(names), ids), words.n_fields)


def shared_tokens(tokens: Tokens) -> Ints:
    """Return 1 for each token whose word is in another field of its example too, and 0 for the rest and the edges."""
    words = tokens.words
    symbols = Symbols(growing=True).encode_spans(words.normalized.words)
    is_shared = np.zeros(words.size + N_EDGES, np.int64)
    _mark_shared(symbols, words.field_starts, words.n_fields, np.full(symbols.max() + 1, -1), is_shared)
    return is_shared


def aspect_tokens(tokens: Tokens) -> Ints:
    """Return 1 for each token that the aspect overlaps, and 0 for the others and the edges.

    Without offsets, that is every occurrence of the aspect's words, as they are in the normal form.
    """
    places = [example.aspect_place() if isinstance(example, TextRow) else None for example in tokens.examples]
    is_inside = np.zeros(tokens.words.size + N_EDGES, np.int64)
    if any(places):
        raw = tokens.words.raw
        is_inside[_overlapping(raw.starts, raw.stops, list(_spans_at_offsets(tokens, places)))] = 1
    if not all(places):
        lengths, follow_space = np.divmod(tokens.words.normalized.packed_lengths, 2)
        stops = offsets(lengths + follow_space)[1:]
        is_inside[_overlapping(stops - lengths, stops, list(_spans_of_occurrences(tokens, places)))] = 1
    return is_inside


def aspect_distances(tokens: Tokens) -> Floats:
    """Return `distance` for each token, as the engine computes it for templates."""
    distances = np.empty(tokens.words.size + N_EDGES)
    write_distances(tokens.words.field_starts, aspect_tokens(tokens), np.zeros(0), distances)
    return distances


@functools.lru_cache(maxsize=1 << 14)
def normal_aspect(aspect: str) -> str:
    """Return an aspect as it would stand in a normalised text."""
    return " ".join(normalize_text(repair_text(aspect)).split())


def _fields_of_tokens(tokens: Tokens) -> Ints:
    """Return the number of each token's field, counted over the whole batch."""
    field_starts = tokens.words.field_starts
    return np.arange(len(field_starts) - 1).repeat(np.diff(field_starts))


def _overlapping(starts: Ints, stops: Ints, spans: list[Span]) -> Ints:
    """Return the tokens that overlap any of the spans, given where every token starts and stops."""
    span_starts, span_stops = np.array(spans, np.int64).reshape(-1, 2).T
    firsts = stops.searchsorted(span_starts, "right")
    return concatenate_ranges(firsts, np.maximum(starts.searchsorted(span_stops), firsts))[1]


def _spans_at_offsets(tokens: Tokens, places: Sequence[AspectPlace | None]) -> Iterator[Span]:
    """Yield the span in the batch's repaired text of each aspect that has offsets."""
    repaired = from_code_points(tokens.words.raw.codes)
    text_starts, n_fields = tokens.text_starts.tolist(), tokens.words.n_fields
    for number, (example, place) in enumerate(zip(tokens.examples, places, strict=True)):
        if place is None or not isinstance(example, TextRow):
            continue
        field, start, end = place
        text_start, typed = text_starts[number * n_fields + field], example[example.columns.texts[field]]
        if not repaired.startswith(typed[:end], text_start):  # a repair has moved the aspect
            origins = repair_with_origins(typed)[1]
            inside = [position for position, (first, stop) in enumerate(origins) if first < end and stop > start]
            if not inside:
                continue
            start, end = inside[0], inside[-1] + 1
        yield text_start + start, text_start + end


def _spans_of_occurrences(tokens: Tokens, places: Sequence[AspectPlace | None]) -> Iterator[Span]:
    """Yield the span in the batch's normalised text of each occurrence of an aspect that has no offsets."""
    words, _, starts = tokens.words.normalized
    normalized = from_code_points(words.codes[: starts[-1]])
    field_starts, n_fields = starts.tolist(), tokens.words.n_fields
    for number, (example, place) in enumerate(zip(tokens.examples, places, strict=True)):
        if place is None and isinstance(example, TextRow) and (aspect := normal_aspect(example.aspect)):
            for field in range(number * n_fields, (number + 1) * n_fields):
                text_start = field_starts[field]
                for start in _find_whole_words(aspect, normalized[text_start : field_starts[field + 1]]):
                    yield text_start + start, text_start + start + len(aspect)


def _find_whole_words(words: str, text: str) -> Iterator[int]:
    """Yield each position of the words in the text, except inside a longer word: `art` is not in `start`."""
    start = text.find(words)
    while start >= 0:
        end = start + len(words)
        if not _is_one_word(text[start - 1 : start + 1]) and not _is_one_word(text[end - 1 : end + 1]):
            yield start
        start = text.find(words, start + 1)


def _is_one_word(pair: str) -> bool:
    """Tell whether two neighbouring characters belong to one word, in a script that has spaces between words."""
    return len(pair) == 2 and pair.isalnum() and max(pair) < _FIRST_UNSPACED


@kernel
def _mark_shared(symbols: Ints, field_starts: Ints, n_fields: int, fields_by_symbol: Ints, is_shared: Ints) -> None:
    """Set `is_shared` to 1 for each token whose symbol is in another field of its example too.

    `fields_by_symbol` enters as -1. It then holds the last field that had each symbol, or else the field after the
    example's last, negated, once two of the example's fields have had it.
    """
    for first_field in range(0, len(field_starts) - 1, n_fields):
        in_several = -(first_field + n_fields) - 1
        for field in range(first_field, first_field + n_fields):
            for token in range(field_starts[field], field_starts[field + 1]):
                last_field = fields_by_symbol[symbols[token] & INDEX]
                is_repeated = last_field == in_several or first_field <= last_field < field
                fields_by_symbol[symbols[token] & INDEX] = in_several if is_repeated else field
        for token in range(field_starts[first_field], field_starts[first_field + n_fields]):
            is_shared[token] = fields_by_symbol[symbols[token] & INDEX] == in_several


@kernel
def write_distances(field_starts: Ints, is_inside: Ints, clauses: Floats, distances: Floats) -> None:
    """Fill `distances` with each token's signed distance from the nearest token of its field that `is_inside`.

    It counts `clauses` or, if that is empty, tokens. Midway between two occurrences it is positive. It is NaN in a
    field with no such token, and for BOS and EOS, which come last.
    """
    for token in range(len(distances)):
        distances[token] = math.nan
    for field in range(len(field_starts) - 1):
        first, end = field_starts[field], field_starts[field + 1]
        nearest = math.nan
        for token in range(first, end):
            here = clauses[token] if len(clauses) else token * 1.0
            nearest = here if is_inside[token] else nearest
            distances[token] = here - nearest
        nearest = math.nan
        for token in range(end - 1, first - 1, -1):
            here = clauses[token] if len(clauses) else token * 1.0
            nearest = here if is_inside[token] else nearest
            if nearest - here < distances[token] or math.isnan(distances[token]):
                distances[token] = here - nearest
