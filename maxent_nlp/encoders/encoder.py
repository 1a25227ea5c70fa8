"""A pretrained encoder, behind its cache. Nothing heavy is imported until a text is new."""

import hashlib
import threading
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from maxent_nlp.encoders.cache import VectorCache
from maxent_nlp.encoders.files import EncoderId, hidden_size, locate
from maxent_nlp.encoders.torch_backend import Request, TorchBackend, Views
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.arrays import Floats

_CHARACTERS_AT_ONCE = 400_000  # what an interrupted run can lose
_MIN_CACHED = 8  # a server's single texts are not written to disk


class Encoded(NamedTuple):
    """The vectors that one request asked for."""

    text_vectors: list[Floats]  # by depth
    span_vectors: Floats  # (n_spans, n_depths, width)


class Encoder:
    """Encodes each distinct request once, and keeps its vectors in the cache. Threads may share it."""

    def __init__(self, wanted: EncoderId) -> None:
        self._folder, self.id = locate(wanted)
        self._width = hidden_size(self._folder, wanted.name)
        self._backend: TorchBackend | None = None
        self._cache = VectorCache()
        self._lock = threading.Lock()

    def encode(self, requests: Sequence[Request], views: Views) -> list[Encoded]:
        """Return the vectors of each request, from the cache where it has them."""
        keys = [hashlib.sha256(ascii((self.id.fingerprint, views, request)).encode()).digest() for request in requests]
        with self._lock:
            vectors = self._cache.get(list(dict.fromkeys(keys)))
            missing = {key: request for key, request in zip(keys, requests, strict=True) if key not in vectors}
            for new_vectors in self._encode_in_rounds(missing, views):
                vectors |= new_vectors
                if len(requests) >= _MIN_CACHED:
                    self._cache.put(new_vectors)
        return [
            self._unpack(vectors[key], len(request.spans), views) for key, request in zip(keys, requests, strict=True)
        ]

    def _encode_in_rounds(self, requests: dict[bytes, Request], views: Views) -> Iterator[dict[bytes, Floats]]:
        """Yield the packed vectors by key, some at a time and the longest texts first."""
        waiting = sorted(requests, key=lambda key: len(requests[key].text))
        with progress.bar("Encoding", len(waiting), "texts") as advance:
            while waiting:
                self._backend = self._backend or TorchBackend(self._folder, self.id.name)
                longest = len(requests[waiting[-1]].text)
                size = max(_CHARACTERS_AT_ONCE // (longest + 8), 1)
                waiting, keys = waiting[:-size], waiting[-size:]
                vectors = self._backend.encode([requests[key] for key in keys], views, advance)
                yield dict(zip(keys, vectors, strict=True))

    def _unpack(self, packed: Floats, n_spans: int, views: Views) -> Encoded:
        """Cut a request's packed vectors apart. The model's pooling may give the text's last one another width."""
        width, n_span_depths = self._width, len(views.span_depths)
        spans_start = len(packed) - n_spans * n_span_depths * width
        cuts = [*range(0, len(views.text_depths) * width, width), spans_start]
        text_vectors = [packed[start:stop] for start, stop in pairwise(cuts)]
        return Encoded(text_vectors, packed[spans_start:].reshape(n_spans, n_span_depths, width))


_open: dict[EncoderId, Encoder] = {}


def open_encoder(wanted: EncoderId) -> Encoder:
    """Return the encoder, which is opened once for the whole process, however many folds and models use it."""
    if wanted not in _open:
        encoder = Encoder(wanted)
        _open[wanted] = _open.setdefault(encoder.id, encoder)
    return _open[wanted]
