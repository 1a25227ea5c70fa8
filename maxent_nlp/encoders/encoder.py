"""A pretrained encoder, behind its cache. It is not loaded until a text is new."""

import hashlib
import json
import os
import threading
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from maxent_nlp.encoders.cache import VectorCache
from maxent_nlp.encoders.files import MOVED_HINT, hidden_size, locate
from maxent_nlp.encoders.identity import FLOAT32, EncoderId, Signature
from maxent_nlp.encoders.pretrained import Pretrained, fastest_precision
from maxent_nlp.encoders.prompts import prompt_for
from maxent_nlp.encoders.torch_backend import Request, TorchBackend, Views
from maxent_nlp.errors import ModelError
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.arrays import Floats

_CHARACTERS_AT_ONCE = 400_000  # what an interrupted run can lose
_MIN_CACHED = 8  # a server's single texts are not written to disk


class EncoderMismatchError(ModelError):
    """An encoder is not the one that a model was trained with."""


class Encoded(NamedTuple):
    """The vectors that one request asked for."""

    text_vectors: list[Floats]  # by depth
    span_vectors: Floats  # (n_spans, n_depths, width)


class Encoder:
    """Encodes each distinct request once, and keeps its vectors in the cache. Threads may share it."""

    def __init__(self, wanted: EncoderId, at: EncoderId | None = None) -> None:
        """Find the wanted encoder, by its own name or `at` another place. Raise if a different one is there."""
        self._files = files = locate(at or wanted)
        self._width = hidden_size(files)
        self._pretrained: Pretrained | None = None
        self._backend: TorchBackend | None = None
        self._cache = VectorCache()
        self._lock = threading.Lock()
        if difference := self._difference_from(wanted):
            hint = "" if at else f" It has changed since then. {MOVED_HINT}"
            raise EncoderMismatchError(
                f"{files.name} is not the encoder that the model was trained with ({wanted.short_name}): "
                f"it has {difference}.{hint}"
            )
        signature = self._signature()
        self._prompt = prompt_for(wanted, files, signature)
        # Emulated bfloat16 is four times slower than float32, and hardly closer to what bfloat16 instructions give.
        self._precision = FLOAT32 if wanted.precision == FLOAT32 else fastest_precision()
        self.id = EncoderId(files.name, files.revision, files.fingerprint, self._prompt, self._precision, signature)

    def encode(self, requests: Sequence[Request], views: Views) -> list[Encoded]:
        """Return the vectors of each request, from the cache where it has them."""
        keys = [self._key(self._prompt, self._precision, views, request) for request in requests]
        with self._lock:
            cached = self._cache.get(list(dict.fromkeys(keys)))
            vectors: dict[bytes, Floats] = {key: np.frombuffer(value, np.float16) for key, value in cached.items()}
            missing = {key: request for key, request in zip(keys, requests, strict=True) if key not in vectors}
            for new_vectors in self._encode_in_rounds(missing, views):
                vectors |= new_vectors
                if len(requests) >= _MIN_CACHED:
                    self._cache.put({key: vector.tobytes() for key, vector in new_vectors.items()})
        return [
            self._unpack(vectors[key], len(request.spans), views) for key, request in zip(keys, requests, strict=True)
        ]

    def _key(self, *parts: object) -> bytes:
        return hashlib.sha256(ascii((self._files.fingerprint, *parts)).encode()).digest()

    def _difference_from(self, wanted: EncoderId) -> str | None:
        """Name what sets these files apart from the wanted encoder, or return None if they are a copy of it."""
        if wanted.fingerprint in (None, self._files.fingerprint):
            return None
        if wanted.signature is None:
            return "other files, and a model of version 0.3.0 knows its encoder only by those"
        return wanted.signature.difference_from(self._signature())

    def _signature(self) -> Signature:
        """Return the signature of the files. It is cached, since working it out loads the encoder."""
        key = self._key("signature")
        if key not in _signatures:
            if cached := self._cache.get([key]):
                _signatures[key] = Signature.from_data(json.loads(cached[key]))
            else:
                self._pretrained = Pretrained(self._files)
                _signatures[key] = self._pretrained.signature()
                self._cache.put({key: json.dumps(_signatures[key]).encode()})
        return _signatures[key]

    def _loaded_backend(self) -> TorchBackend:
        if self._backend is None:
            self._backend = TorchBackend(self._pretrained or Pretrained(self._files), self._prompt, self._precision)
            self._pretrained = None  # frees its copy of the network
        return self._backend

    def _encode_in_rounds(self, requests: dict[bytes, Request], views: Views) -> Iterator[dict[bytes, Floats]]:
        """Yield the packed vectors by key, some at a time and the longest texts first."""
        waiting = sorted(requests, key=lambda key: len(requests[key].text))
        with progress.bar("Encoding", len(waiting), "texts") as advance:
            while waiting:
                longest = len(requests[waiting[-1]].text)
                size = max(_CHARACTERS_AT_ONCE // (longest + 8), 1)
                waiting, keys = waiting[:-size], waiting[-size:]
                vectors = self._loaded_backend().encode([requests[key] for key in keys], views, advance)
                if not all(np.isfinite(vector).all() for vector in vectors):
                    raise ModelError(f"The encoder {self.id.name} gives vectors that are not finite in float16.")
                yield dict(zip(keys, vectors, strict=True))

    def _unpack(self, packed: Floats, n_spans: int, views: Views) -> Encoded:
        """Cut a request's packed vectors apart. The model's pooling may give the text's last one another width."""
        width, n_span_depths = self._width, len(views.span_depths)
        spans_start = len(packed) - n_spans * n_span_depths * width
        cuts = [*range(0, len(views.text_depths) * width, width), spans_start]
        text_vectors = [packed[start:stop] for start, stop in pairwise(cuts)]
        return Encoded(text_vectors, packed[spans_start:].reshape(n_spans, n_span_depths, width))


_signatures: dict[bytes, Signature] = {}
_open: dict[EncoderId, Encoder] = {}


def open_encoder(wanted: EncoderId) -> Encoder:
    """Return the encoder, which is loaded once for the whole process, however many folds and models use it."""
    if wanted in _open:
        return _open[wanted]
    encoder = Encoder(wanted)
    encoder = _open.setdefault(encoder.id, encoder)
    if wanted.is_known:  # a bare name is looked up each time, since other files may have been put there
        _open[wanted] = encoder
    return encoder


def copy_of(wanted: EncoderId, name: str) -> EncoderId:
    """Return the identity of a model's encoder at another folder or hub name, or raise if a different one is there."""
    if name in ("", "auto") and not os.path.isdir(name):
        raise ModelError(f"Give the folder or the hub name of the model's encoder, {wanted.short_name}; not {name!r}.")
    revision = wanted.revision if name == wanted.name else None
    encoder = Encoder(wanted, at=EncoderId(name, revision, wanted.fingerprint))
    _open.setdefault(encoder.id, encoder)
    return encoder.id._replace(precision=wanted.precision)
