"""Turning examples into the dense features that `embedding(…)` templates stand for."""

from collections.abc import Sequence

import numpy as np

from maxent_nlp.encoders.calls import Call, parse_calls
from maxent_nlp.encoders.encoder import Encoded, open_encoder
from maxent_nlp.encoders.identity import EncoderId
from maxent_nlp.encoders.row_embeddings import RowEmbedder
from maxent_nlp.encoders.torch_backend import Request, Span, Views
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.templates.schema import Template
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.repair import repair_text
from maxent_nlp.text.splitting import FIRST_UNSPACED
from maxent_nlp.text.text_rows import ONE_TEXT, TextColumns
from maxent_nlp.text.tokenizer import Tokenizer

_FIRST_UNSPACED = chr(FIRST_UNSPACED)
_NO_SPAN = 0, 0


def embedder_for(
    encoder: EncoderId, templates: Sequence[Template], is_tagging: bool, columns: TextColumns
) -> "Embedder | RowEmbedder":
    """Return the function that gives the vectors of these embedding templates, for examples with these columns."""
    return Embedder(encoder, templates, is_tagging) if columns == ONE_TEXT else RowEmbedder(encoder, templates)


class Embedder:
    """A function from examples to the vectors of some embedding templates.

    A tagger's examples must be lists of tokens. A classifier's `word[0]` is cut by the general tokenizer.
    """

    def __init__(self, encoder: EncoderId, templates: Sequence[Template], is_tagging: bool) -> None:
        self.encoder = open_encoder(encoder)
        self._calls_by_template = parse_calls(templates)
        calls = [call for template_calls in self._calls_by_template for call in template_calls]
        self._positions = sorted({call.position for call in calls if call.subject == "word"})
        self._views = Views(
            text_depths=tuple(sorted({call.depth for call in calls if call.subject == "text"})),
            span_depths=tuple(sorted({call.depth for call in calls if call.subject == "word"})),
            is_tagging=is_tagging,
        )
        self._tokenize = Tokenizer("hanzi", {}, repairs=False)

    def __call__(self, examples: Sequence[Example]) -> list[Floats]:
        """Return a float16 matrix for each template, with a row for each text or, in tagging, each token."""
        contents = [content_of(example) for example in examples]
        if self._views.is_tagging:
            requests = [_request_for_tokens(tokens) for tokens in contents]
        else:
            requests = self._requests_for_texts(contents)
        encodings = self.encoder.encode(requests, self._views)
        return [
            np.concatenate([np.hstack([self._rows(encoded, call) for call in calls]) for encoded in encodings])
            for calls in self._calls_by_template
        ]

    def _rows(self, encoded: Encoded, call: Call) -> Floats:
        """Return the vectors that one call gives for one example: a row, or in tagging a row for each token."""
        views, n_spans = self._views, len(encoded.span_vectors)
        if call.subject == "text":
            text_vector = encoded.text_vectors[views.text_depths.index(call.depth)]
            return text_vector[None].repeat(n_spans if views.is_tagging else 1, axis=0)
        span_vectors = encoded.span_vectors[:, views.span_depths.index(call.depth)]
        if not views.is_tagging:
            return span_vectors[self._positions.index(call.position)][None]
        if call.position == 0 or n_spans == 0:
            return span_vectors
        neighbours = np.arange(n_spans) + call.position
        is_inside = (neighbours >= 0) & (neighbours < n_spans)
        return span_vectors.take(neighbours, axis=0, mode="clip") * is_inside[:, None]

    def _requests_for_texts(self, contents: list[str | Sequence[str]]) -> list[Request]:
        texts = [content if isinstance(content, str) else _request_for_tokens(content).text for content in contents]
        texts = list(map(repair_text, texts))
        if not self._positions:
            return [Request(text, ()) for text in texts]
        tokens = self._tokenize(texts)
        return [Request(text, self._wanted_spans(tokens.spans(number))) for number, text in enumerate(texts)]

    def _wanted_spans(self, spans: list[Span]) -> tuple[Span, ...]:
        return tuple(
            spans[position] if -len(spans) <= position < len(spans) else _NO_SPAN for position in self._positions
        )


def _request_for_tokens(tokens: Sequence[str]) -> Request:
    """Join tokens as the sentence would have been written. Chinese, and text cut into characters, get no spaces."""
    is_by_character = any(token >= _FIRST_UNSPACED for token in tokens) and all(len(token) == 1 for token in tokens)
    pieces: list[str] = []
    spans: list[Span] = []
    length = 0
    for number, token in enumerate(tokens):
        needs_space = number > 0 and not is_by_character and max(tokens[number - 1][-1:], token[:1]) < _FIRST_UNSPACED
        pieces.append(" " + token if needs_space else token)
        length += len(pieces[-1])
        spans.append((length - len(token), length))
    return Request("".join(pieces), tuple(spans))
