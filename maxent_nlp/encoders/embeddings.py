"""From examples to the blocks of real features that `embedding(…)` templates stand for."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from maxent_nlp.encoders.encoder import open_encoder
from maxent_nlp.encoders.files import EncoderId
from maxent_nlp.encoders.torch_backend import Request, Span, Views
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Template
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.repair import needs_repair, repaired
from maxent_nlp.text.splitting import FIRST_UNSPACED
from maxent_nlp.text.tokenizer import Tokenizer

_FIRST_UNSPACED = chr(FIRST_UNSPACED)
_NO_SPAN = 0, 0


class Embedder:
    """A tagger's examples must be lists of tokens. A classifier's `word[0]` is cut by the general tokenizer."""

    def __init__(self, encoder: EncoderId, templates: Sequence[Template], is_tagging: bool) -> None:
        self.encoder = open_encoder(encoder)
        self._reads = [[*map(_read, template.values)] for template in templates]
        reads = [read for own in self._reads for read in own]
        self._positions = sorted({position for position, _ in reads if position is not None})
        text_depths, span_depths = (
            tuple(sorted({depth for at, depth in reads if (at is None) == is_text})) for is_text in (True, False)
        )
        self._views, self._tokenize = Views(text_depths, span_depths, is_tagging), Tokenizer("hanzi", {}, repairs=False)

    def __call__(self, examples: Sequence[Example]) -> list[Floats]:
        """For each template a float16 matrix, with a row for each text or, in tagging, each token."""
        views, contents = self._views, [*map(content_of, examples)]
        requests = [*map(_of_tokens, contents)] if views.is_tagging else self._of_texts(contents)
        found = self.encoder.vectors(requests, views)
        blocks: list[list[Floats]] = [[] for _ in self._reads]
        for request, (of_text, of_spans) in zip(requests, found, strict=True):
            for block, reads in zip(blocks, self._reads, strict=True):
                block.append(np.hstack([self._rows(len(request.spans), of_text, of_spans, *read) for read in reads]))
        return [*map(np.concatenate, blocks)]

    def _rows(
        self, n_spans: int, of_text: list[Floats], of_spans: Floats, position: int | None, depth: float
    ) -> Floats:
        views = self._views
        if position is None:
            return of_text[views.text_depths.index(depth)][None].repeat(n_spans if views.is_tagging else 1, axis=0)
        at_depth = of_spans[:, views.span_depths.index(depth)]
        if not views.is_tagging:
            return at_depth[self._positions.index(position)][None]
        if position == 0:
            return at_depth
        sources = np.arange(n_spans) + position
        return (
            at_depth.take(sources, axis=0, mode="clip") * ((sources >= 0) & (sources < n_spans))[:, None]
            if n_spans
            else at_depth
        )

    def _of_texts(self, contents: list[str | Sequence[str]]) -> list[Request]:
        texts = [content if isinstance(content, str) else _of_tokens(content).text for content in contents]
        texts = [repaired(text) if needs_repair(text) else text for text in texts]
        tokens = self._tokenize(texts)
        return [
            Request(text, tuple(spans[at] if -len(spans) <= at < len(spans) else _NO_SPAN for at in self._positions))
            for n, text in enumerate(texts)
            for spans in [tokens.spans(n) if self._positions else []]
        ]


def _read(value: tree.Node) -> tuple[int | None, float]:
    """The word's position or offset, or None for the text; and the depth."""
    match value:
        case tree.Call("embedding", (subject, tree.Number(depth))) if 0 < depth <= 1:
            return subject.at.offset if isinstance(subject, tree.Token) else None, depth
    raise ValueError(f"not an embedding: {value}")


def _of_tokens(tokens: Sequence[str]) -> Request:
    """The sentence as it would have been written: Chinese, and text cut into characters, without spaces."""
    is_by_character = any(token >= _FIRST_UNSPACED for token in tokens) and all(len(token) == 1 for token in tokens)
    gaps = [
        "" if is_by_character or n == 0 or max(tokens[n - 1][-1:], token[:1]) >= _FIRST_UNSPACED else " "
        for n, token in enumerate(tokens)
    ]
    stops = accumulate(len(gap + token) for gap, token in zip(gaps, tokens, strict=True))
    spans: list[Span] = [(stop - len(token), stop) for stop, token in zip(stops, tokens, strict=True)]
    return Request("".join(gap + token for gap, token in zip(gaps, tokens, strict=True)), tuple(spans))
