"""Running a sentence-transformers model on texts of any length.

The model's tokenizer cuts a text into word pieces, and a long text's pieces are read in several windows.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from maxent_nlp.encoders.files import import_pretrained_extra
from maxent_nlp.encoders.pretrained import Pretrained
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.runtime.parallel import cores

if TYPE_CHECKING:
    from torch import Tensor

Span = tuple[int, int]

MAX_WINDOWS = 8  # of a text that is classified. A longer one is read by its beginning and its end
_PIECES_AT_ONCE = 2_048


# The names of these two classes and of their fields are part of the cache's keys.
class Request(NamedTuple):
    """A text to encode."""

    text: str
    spans: tuple[Span, ...]  # of the tokens whose vectors are wanted


class Views(NamedTuple):
    """The depths at which vectors are wanted, as shares of the layers. A text's at depth 1 has the model's pooling."""

    text_depths: tuple[float, ...]
    span_depths: tuple[float, ...]
    is_tagging: bool  # then every token is read, with context on both sides


class _Window(NamedTuple):
    request: int
    start: int  # in the text's pieces
    stop: int
    core: Span  # the pieces whose vectors are taken from this window, and not from a neighbour that overlaps it


class TorchBackend:
    """A loaded model, which gives vectors for texts and for spans of them."""

    def __init__(self, pretrained: Pretrained, prompt: str, precision: str) -> None:
        model = pretrained.model
        self._torch = import_pretrained_extra("torch")
        if self._torch.get_num_threads() > cores():  # torch counts the machine's cores, whatever the CPU quota
            self._torch.set_num_threads(cores())
        self._network = pretrained.network(precision)
        self._tokenizer = pretrained.tokenizer
        self._pooling_modules = list(model)[1:]  # in float32, whatever the network's precision
        self._device = model.device
        self._lowers_case = bool(getattr(model[0], "do_lower_case", False))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._padding_id = model.tokenizer.pad_token_id or 0

        # Each window is framed by the prompt and the special pieces. Encoding a one-piece text shows what they are.
        self._has_prompt = bool(prompt)
        framed = self._tokenizer.encode(prompt + "a")
        text_position = max(n for n, is_special in enumerate(framed.special_tokens_mask) if not is_special)
        self._opening_ids = framed.ids[:text_position]
        self._closing_ids = framed.ids[text_position + 1 :]
        self._window_size = pretrained.max_pieces - len(self._opening_ids) - len(self._closing_ids)

    def encode(self, requests: Sequence[Request], views: Views, advance: Callable[[int], object]) -> list[Floats]:
        """Return, for each request, its text's vectors and then each span's, packed end to end as float16.

        `advance` is told of each request that is finished.
        """
        texts = [self._prepared(request.text) for request in requests]
        encodings = self._tokenizer.encode_batch(texts, add_special_tokens=False)
        piece_ids = [encoding.ids for encoding in encodings]
        windows = [window for n, ids in enumerate(piece_ids) for window in self._windows(n, len(ids), views.is_tagging)]
        windows_left = np.bincount([window.request for window in windows])
        text_sums: list[Floats | float] = [0.0] * len(requests)  # of each window's vectors times its length
        piece_vectors: list[dict[Span, Floats]] = [{} for _ in requests]  # by the core of each window
        results = [np.zeros(0, np.float16)] * len(requests)
        for batch in _batches(windows):
            rows = [piece_ids[window.request][window.start : window.stop] for window in batch]
            pooled, pieces = self._run_network(rows, views)
            for row, (number, start, stop, core) in enumerate(batch):
                text_sums[number] += pooled[row] * max(stop - start, 1)
                piece_vectors[number][core] = pieces[row, core[0] - start : core[1] - start].copy()
                windows_left[number] -= 1
                if windows_left[number]:
                    continue
                n_pieces = max(sum(map(len, piece_vectors[number].values())), 1)
                parts = [text_sums[number] / n_pieces]
                if views.span_depths:
                    parts.append(
                        _span_vectors(requests[number].spans, encodings[number].offsets, piece_vectors[number])
                    )
                results[number] = np.concatenate(parts).astype(np.float16)
                piece_vectors[number].clear()
                advance(1)
        return results

    def _prepared(self, text: str) -> str:
        """Replace lone surrogates, and lower the case if the model wants that and no character would move."""
        text = text.encode(errors="replace").decode()
        if self._lowers_case and len(text.lower()) == len(text):
            return text.lower()
        return text

    def _windows(self, request: int, n_pieces: int, is_tagging: bool) -> list[_Window]:
        """Cut a text into equal windows. A tagger's overlap, and a classifier's are only the first and last few."""
        margin = self._window_size // 8 if is_tagging and n_pieces > self._window_size else 0
        n_windows = max(math.ceil(n_pieces / (self._window_size - 2 * margin)), 1)
        cuts = [n_pieces * n // n_windows for n in range(n_windows + 1)]
        windows = [
            _Window(request, max(start - margin, 0), min(stop + margin, n_pieces), (start, stop))
            for start, stop in pairwise(cuts)
        ]
        if is_tagging or n_windows <= MAX_WINDOWS:
            return windows
        return windows[: MAX_WINDOWS // 2] + windows[-MAX_WINDOWS // 2 :]

    def _run_network(self, rows: list[list[int]], views: Views) -> tuple[Floats, Floats]:
        """Return the vectors of whole windows, (n_rows, ·), and those of their pieces, (n_rows, n_pieces, ·)."""
        torch = self._torch
        framed = [self._opening_ids + row + self._closing_ids for row in rows]
        width = max(map(len, framed))
        padded = [row + [self._padding_id] * (width - len(row)) for row in framed]
        lengths = torch.tensor([len(row) for row in framed], device=self._device)
        with torch.inference_mode():
            ids = torch.tensor(padded, device=self._device)
            mask = (torch.arange(width, device=self._device) < lengths[:, None]).long()
            layers = self._network(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states

            def layer_at(depth: float) -> "Tensor":
                return layers[max(round(depth * (len(layers) - 1)), 1)].float()

            def pooled_at(depth: float) -> "Tensor":
                if depth < 1:
                    return (layer_at(depth) * mask[..., None]).sum(1) / lengths[:, None]
                features = {"token_embeddings": layer_at(1), "attention_mask": mask, "input_ids": ids}
                if self._has_prompt:
                    features["prompt_length"] = len(self._opening_ids)
                for module in self._pooling_modules:
                    features = module(features)
                return features["sentence_embedding"]

            no_columns = layers[0][..., :0].float()  # so that there is something to join when no depth is wanted
            window_vectors = torch.cat([no_columns[:, 0], *map(pooled_at, views.text_depths)], -1)
            piece_vectors = torch.cat([no_columns, *map(layer_at, views.span_depths)], -1)
            return window_vectors.cpu().numpy(), piece_vectors[:, len(self._opening_ids) :].cpu().numpy()


def _batches(windows: list[_Window]) -> Iterator[list[_Window]]:
    """Yield batches of windows of about one length, the longest first, so that little of the work is padding."""
    ordered = sorted(windows, key=lambda window: window.start - window.stop)
    first = 0
    while first < len(ordered):
        longest = ordered[first].stop - ordered[first].start
        size = max(_PIECES_AT_ONCE // (longest + 4), 1)
        yield ordered[first : first + size]
        first += size


def _span_vectors(spans: Sequence[Span], piece_spans: list[Span], by_core: dict[Span, Floats]) -> Floats:
    """Return, end to end, the mean vector of the pieces that each span overlaps; 0 if there are none."""
    cores = sorted(by_core)
    vectors = np.concatenate([by_core[core] for core in cores])
    running_sums = np.concatenate([np.zeros((1, vectors.shape[1]), np.float32), vectors.cumsum(axis=0)])
    read_spans = [span for start, stop in cores for span in piece_spans[start:stop]]
    piece_starts, piece_stops = np.array(read_spans, int).reshape(-1, 2).T
    span_starts, span_stops = np.array(spans, int).reshape(-1, 2).T
    firsts = piece_stops.searchsorted(span_starts, "right")
    ends = np.maximum(piece_starts.searchsorted(span_stops), firsts)
    n_pieces = np.maximum(ends - firsts, 1).astype(np.float32)
    return ((running_sums[ends] - running_sums[firsts]) / n_pieces[:, None]).ravel()
