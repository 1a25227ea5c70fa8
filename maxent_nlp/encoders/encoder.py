"""A pretrained encoder, behind its cache. Nothing heavy is imported until a text is new."""

import hashlib
import threading
from collections.abc import Sequence
from itertools import pairwise

from maxent_nlp.encoders.cache import VectorCache
from maxent_nlp.encoders.files import EncoderId, hidden_size, locate
from maxent_nlp.encoders.torch_backend import Request, TorchBackend, Views
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.arrays import Floats

_CHARACTERS_AT_ONCE = 400_000  # what an interrupted run can lose
_FEWEST_CACHED = 8  # a server's single texts are not written to disk


class Encoder:
    def __init__(self, wanted: EncoderId) -> None:
        self._folder, self.id = locate(wanted)
        self._width = hidden_size(self._folder, wanted.name)
        self._transformer: TorchBackend | None = None
        self._cache, self._lock = VectorCache(), threading.Lock()

    def vectors(self, requests: Sequence[Request], views: Views) -> list[tuple[list[Floats], Floats]]:
        """For each request, its text's vector by depth, and (n_spans, n_depths, width). Each is worked out once."""
        keys = [hashlib.sha256(ascii((self.id.fingerprint, views, request)).encode()).digest() for request in requests]
        with self._lock:
            found = self._cache.get([*dict.fromkeys(keys)])
            missing = {key: request for key, request in zip(keys, requests, strict=True) if key not in found}
            waiting = sorted(missing, key=lambda key: len(missing[key].text))
            with progress.bar("Encoding", len(waiting), "texts") as advance:
                while waiting:
                    self._transformer = self._transformer or TorchBackend(self._folder, self.id.name)
                    size = max(_CHARACTERS_AT_ONCE // (len(missing[waiting[-1]].text) + 8), 1)
                    waiting, chosen = waiting[:-size], waiting[-size:]
                    new = dict(
                        zip(
                            chosen,
                            self._transformer.vectors([*map(missing.__getitem__, chosen)], views, advance),
                            strict=True,
                        )
                    )
                    found |= new
                    if len(requests) >= _FEWEST_CACHED:
                        self._cache.put(new)
        return [self._parts(found[key], len(request.spans), views) for key, request in zip(keys, requests, strict=True)]

    def _parts(self, vector: Floats, n_spans: int, views: Views) -> tuple[list[Floats], Floats]:
        """The text's last vector may have another width, after the model's own pooling."""
        width, n_depths = self._width, len(views.span_depths)
        end = len(vector) - n_spans * n_depths * width
        cuts = [*range(0, len(views.text_depths) * width, width), end]
        return [vector[start:stop] for start, stop in pairwise(cuts)], vector[end:].reshape(n_spans, n_depths, width)


_open: dict[EncoderId, Encoder] = {}


def open_encoder(wanted: EncoderId) -> Encoder:
    """One for the whole process, however many folds and models use it."""
    if wanted not in _open:
        encoder = Encoder(wanted)
        _open[wanted] = _open.setdefault(encoder.id, encoder)
    return _open[wanted]
