"""The vectors of examples that have several texts, or an aspect.

Each distinct text is encoded once, however many rows have it. What `embedding(…)` names is then worked out from the
vectors of the texts and of their words.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import cast

import numpy as np

from maxent_nlp.data.batches import batch_bounds, job_on
from maxent_nlp.encoders.calls import Call, parse_calls
from maxent_nlp.encoders.encoder import Encoded, open_encoder
from maxent_nlp.encoders.identity import EncoderId
from maxent_nlp.encoders.torch_backend import Request, Views
from maxent_nlp.features.diffusion import unit_rows
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.runtime.unicode import from_code_points
from maxent_nlp.templates.schema import Template
from maxent_nlp.text.examples import Example
from maxent_nlp.text.row_values import aspect_distances
from maxent_nlp.text.text_rows import TextRow
from maxent_nlp.text.tokenizer import Tokenizer
from maxent_nlp.text.tokens import Tokens

_BATCH_CHARACTERS = 200_000  # the vectors of every word in a batch are in memory at once
_DECAY_BEFORE, _DECAY_AFTER = 0.6, 0.7  # of a word's weight in the surroundings, with each step from the aspect
_MAX_MATCHED_WORDS = 1_000  # of each text, since every word is compared with every other
_UNMATCHED_SCALE = 20  # brings small differences into the range that float16 holds well


class RowEmbedder:
    """A function from TextRows to the vectors of some embedding templates."""

    def __init__(self, encoder: EncoderId, templates: Sequence[Template]) -> None:
        self.encoder = open_encoder(encoder)
        self._calls_by_template = parse_calls(templates)
        calls = [call for template_calls in self._calls_by_template for call in template_calls]
        word_depths = tuple(sorted({call.depth for call in calls if call.subject not in _OF_TEXTS}))
        text_depths = tuple(sorted({call.depth for call in calls if call.subject in _OF_TEXTS}))
        self._views = Views(text_depths, word_depths, is_tagging=bool(word_depths))  # no word may be skipped
        self._tokenize = Tokenizer("hanzi", {})

    def __call__(self, examples: Sequence[Example]) -> list[Floats]:
        """Return a float16 matrix for each template, with a row for each example."""
        rows = cast(Sequence[TextRow], examples)
        order = sorted(range(len(rows)), key=lambda number: rows[number].texts)  # so that a batch shares its texts
        rows = [rows[number] for number in order]
        matrices: list[Floats] = []
        with job_on(rows), progress.bar("Encoding", len(rows), "examples") as advance:
            for bounds in batch_bounds(rows, _BATCH_CHARACTERS):
                parts = self._embed(self._tokenize(rows[bounds]))
                matrices = matrices or [np.empty((len(rows), part.shape[1]), np.float16) for part in parts]
                for matrix, part in zip(matrices, parts, strict=True):
                    matrix[order[bounds]] = part
                advance(len(parts[0]))
        return matrices

    def _embed(self, tokens: Tokens) -> list[Floats]:
        encodings = self.encoder.encode(self._requests(tokens), self._views)
        n_fields, starts = tokens.words.n_fields, tokens.words.field_starts.tolist()
        distances = aspect_distances(tokens)
        rows_by_template: list[list[Floats]] = [[] for _ in self._calls_by_template]
        for first in range(0, len(encodings), n_fields):
            fields, edges = encodings[first : first + n_fields], starts[first : first + n_fields + 1]
            lengths, of_example = [stop - start for start, stop in pairwise(edges)], distances[edges[0] : edges[-1]]
            for rows, calls in zip(rows_by_template, self._calls_by_template, strict=True):
                rows.append(np.concatenate([self._vector(call, fields, lengths, of_example) for call in calls]))
        return [np.array(rows) for rows in rows_by_template]

    def _requests(self, tokens: Tokens) -> list[Request]:
        """Return a request for each field: its repaired text, with the span of each word if those are wanted."""
        codes, word_starts, word_stops = tokens.words.raw
        repaired = from_code_points(codes)
        requests = []
        edges = zip(pairwise(tokens.text_starts.tolist()), pairwise(tokens.words.field_starts.tolist()), strict=True)
        for (start, next_start), (first, end) in edges:
            spans = zip(
                (word_starts[first:end] - start).tolist(), (word_stops[first:end] - start).tolist(), strict=True
            )
            requests.append(Request(repaired[start : next_start - 1], tuple(spans) if self._views.span_depths else ()))
        return requests

    def _vector(self, call: Call, fields: list[Encoded], lengths: list[int], distances: Floats) -> Floats:
        """Return what one call gives for one example."""
        if call.subject in _OF_TEXTS:
            depth = self._views.text_depths.index(call.depth)
            return _OF_TEXTS[call.subject](
                np.array([field.text_vectors[depth] for field in fields], np.float32), lengths
            )
        depth = self._views.span_depths.index(call.depth)
        words_by_field = [field.span_vectors[:, depth].astype(np.float32) for field in fields]
        if call.subject == "unmatched":
            return _unmatched(*words_by_field)
        words = np.concatenate(words_by_field)
        if call.subject == "aspect":
            return _weighted_mean(words, distances == 0)
        if call.subject == "surroundings":
            return _surroundings(words, distances)
        return _weighted_mean(words, np.isin(np.arange(len(words)), [call.position, call.position + len(words)]))


def _weighted_mean(vectors: Floats, weights: Floats) -> Floats:
    """Return the weighted mean of some vectors, or zeros if no vector has a weight."""
    return (weights / (weights.sum() or 1)).astype(np.float32) @ vectors


def _surroundings(words: Floats, distances: Floats) -> Floats:
    """Return the mean of the words before the aspect, and then of those after it. The nearest weigh most.

    A category, which is not in the text, has all the words on both sides.
    """
    if np.isnan(distances).all():
        return np.tile(_weighted_mean(words, np.ones(len(words))), 2)
    before = np.where(distances < 0, _DECAY_BEFORE ** np.abs(distances), 0)
    after = np.where(distances > 0, _DECAY_AFTER ** np.abs(distances), 0)
    return np.concatenate([_weighted_mean(words, before), _weighted_mean(words, after)])


def _unmatched(first: Floats, second: Floats) -> Floats:
    """Match each word of two texts with the most similar word of the other, and return what is left over.

    That is two means over all the words v, as unit vectors with the match m: of (1 − v·m) v, and of |v − m|.
    """
    first, second = unit_rows(first[:_MAX_MATCHED_WORDS]), unit_rows(second[:_MAX_MATCHED_WORDS])
    words = np.concatenate([first, second])
    matches = np.zeros_like(words)  # beside an empty text, no word has one
    if len(first) and len(second):
        similarities = first @ second.T
        matches = np.concatenate([second[similarities.argmax(axis=1)], first[similarities.argmax(axis=0)]])
    left_over = (1 - (words * matches).sum(axis=1)) @ words, np.abs(words - matches).sum(axis=0)
    return _UNMATCHED_SCALE * np.concatenate(left_over) / max(len(words), 1)


# What is worked out from the vector of each field, given their lengths in words.
_OF_TEXTS: dict[str, Callable[[Floats, list[int]], Floats]] = {
    "text": lambda texts, lengths: _weighted_mean(texts, np.array(lengths)),
    "fields": lambda texts, lengths: texts.ravel(),
    "difference": lambda texts, lengths: np.concatenate([np.abs(texts[0] - texts[1]), texts[0] * texts[1]]),
}
