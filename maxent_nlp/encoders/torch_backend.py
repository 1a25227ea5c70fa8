"""Running a sentence-transformers model on texts of any length."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.encoders.files import require
from maxent_nlp.errors import ModelError
from maxent_nlp.runtime.arrays import Floats

Span = tuple[int, int]

MOST_WINDOWS = 8  # of a text that is classified. A longer one is read by its beginning and its end
_LONGEST_WINDOW = 512
_PIECES_AT_ONCE = 2_048
_E5 = re.compile(
    r"(?<![a-z])e5-(?:small|base|large)(?!-instruct)"
)  # these expect a prompt that their files do not give


class Request(NamedTuple):
    text: str
    spans: tuple[Span, ...]  # of the tokens whose vectors are wanted


class Views(NamedTuple):
    """Depths are shares of the layers. The text's vector at depth 1 is the model's own, with its pooling."""

    text_depths: tuple[float, ...]
    span_depths: tuple[float, ...]
    is_tagging: bool  # then every token is read, with context on both sides


class _Window(NamedTuple):
    request: int
    start: int  # in the text's pieces
    stop: int
    own: Span  # the pieces for which it, and not a neighbour that overlaps it, speaks


class TorchBackend:
    def __init__(self, folder: Path, name: str) -> None:
        library, self._torch = require("sentence_transformers"), require("torch")
        logging = require("transformers").utils.logging
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            model = library.SentenceTransformer(
                str(folder), trust_remote_code=False, local_files_only=True, model_kwargs={"use_safetensors": True}
            )
            self._network, self._tokenizer = model[0].auto_model, model.tokenizer.backend_tokenizer
        except Exception as error:  # the library raises many kinds
            raise ModelError(f"Cannot load the encoder {name}: {error}") from None
        self._pooling, self._device = list(model.eval())[1:], model.device
        if self._gains_by_bfloat16():
            self._network.to(self._torch.bfloat16)
        prompts = [model.prompts.get(key) for key in (model.default_prompt_name, "classification", "query")]
        prompt = next(filter(None, prompts), "query: " if _E5.search(name.lower()) else "")
        self._lowers = bool(getattr(model[0], "do_lower_case", False))
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        framed = self._tokenizer.encode(prompt + "a")
        last = max(n for n, is_special in enumerate(framed.special_tokens_mask) if not is_special)
        self._before, self._after = framed.ids[:last], framed.ids[last + 1 :]
        self._has_prompt, self._padding = bool(prompt), model.tokenizer.pad_token_id or 0
        self._room = min(model.max_seq_length or _LONGEST_WINDOW, _LONGEST_WINDOW) - len(self._before + self._after)

    def vectors(self, requests: Sequence[Request], views: Views, advance: Callable[[int], object]) -> list[Floats]:
        """For each request, its text's vectors and then each span's, end to end, as float16."""
        texts = [request.text.encode(errors="replace").decode() for request in requests]
        texts = [lower if self._lowers and len(lower := text.lower()) == len(text) else text for text in texts]
        encoded = self._tokenizer.encode_batch(texts, add_special_tokens=False)
        ids = [one.ids for one in encoded]
        windows = [window for n, own in enumerate(ids) for window in self._windows(n, len(own), views.is_tagging)]
        of_texts: list[Any] = [0.0] * len(requests)
        of_pieces: list[dict[Span, Floats]] = [{} for _ in requests]
        left, results = np.bincount([window.request for window in windows]), [np.zeros(0, np.float16)] * len(requests)
        for batch in _batches(windows):
            pooled, pieces = self._run([ids[n][start:stop] for n, start, stop, _ in batch], views)
            for row, (n, start, stop, own) in enumerate(batch):
                of_texts[n] += pooled[row] * max(stop - start, 1)
                of_pieces[n][own] = pieces[row, own[0] - start : own[1] - start].copy()
                left[n] -= 1
                if not left[n]:
                    length = max(sum(stop - start for start, stop in of_pieces[n]), 1)
                    by_span = _by_span(requests[n].spans, encoded[n].offsets, of_pieces[n]) if views.span_depths else []
                    results[n] = np.concatenate([of_texts[n] / length, *by_span]).astype(np.float16)
                    of_pieces[n].clear()
                    advance(1)
        return results

    def _gains_by_bfloat16(self) -> bool:
        if self._device.type == "cuda":
            return bool(self._torch.cuda.is_bf16_supported(including_emulation=False))
        abilities: dict[str, Any] = getattr(self._torch.cpu, "get_capabilities", dict)()
        return self._device.type == "cpu" and bool(abilities.get("avx512_bf16") or abilities.get("amx_bf16"))

    def _windows(self, request: int, length: int, is_tagging: bool) -> list[_Window]:
        margin = self._room // 8 if is_tagging and length > self._room else 0
        n_windows = max(-(-length // (self._room - 2 * margin)), 1)
        cuts = [length * n // n_windows for n in range(n_windows + 1)]
        windows = [_Window(request, max(a - margin, 0), min(b + margin, length), (a, b)) for a, b in pairwise(cuts)]
        is_cut = not is_tagging and n_windows > MOST_WINDOWS
        return windows[: MOST_WINDOWS // 2] + windows[-MOST_WINDOWS // 2 :] if is_cut else windows

    def _run(self, rows: list[list[int]], views: Views) -> tuple[Floats, Floats]:
        """The rows' own vectors, (n_rows, ·), and their pieces', (n_rows, n_pieces, ·)."""
        torch, width = self._torch, max(map(len, rows))
        framed = [self._before + row + self._after + [self._padding] * (width - len(row)) for row in rows]
        lengths = torch.tensor([len(self._before + row + self._after) for row in rows], device=self._device)
        with torch.inference_mode():
            ids = torch.tensor(framed, device=self._device)
            mask = (torch.arange(ids.shape[1], device=self._device) < lengths[:, None]).long()
            layers = self._network(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states

            def at(depth: float) -> Any:
                return layers[max(round(depth * (len(layers) - 1)), 1)].float()

            def pooled(depth: float) -> Any:
                if depth < 1:
                    return (at(depth) * mask[..., None]).sum(1) / lengths[:, None]
                features = {"token_embeddings": at(1), "attention_mask": mask, "input_ids": ids}
                features |= {"prompt_length": len(self._before)} if self._has_prompt else {}
                for module in self._pooling:
                    features = module(features)
                return features["sentence_embedding"]

            nothing = layers[0][..., :0].float()
            of_texts = torch.cat([nothing[:, 0], *map(pooled, views.text_depths)], -1)
            of_pieces = torch.cat([nothing, *map(at, views.span_depths)], -1)[:, len(self._before) :]
            return of_texts.cpu().numpy(), of_pieces.cpu().numpy()


def _batches(windows: list[_Window]) -> Iterator[list[_Window]]:
    """Of about one length each, so that little of the work is padding."""
    waiting = sorted(windows, key=lambda window: window.start - window.stop)
    at = 0
    while at < len(waiting):
        size = max(_PIECES_AT_ONCE // (waiting[at].stop - waiting[at].start + 4), 1)
        yield waiting[at : at + size]
        at += size


def _by_span(spans: Sequence[Span], offsets: list[Span], parts: dict[Span, Floats]) -> list[Floats]:
    """The mean of the pieces that each span overlaps; 0 if there are none."""
    pieces = np.concatenate([parts[own] for own in sorted(parts)])
    starts, stops = np.array([one for a, b in sorted(parts) for one in offsets[a:b]], int).reshape(-1, 2).T
    sums = np.concatenate([np.zeros((1, pieces.shape[1]), np.float32), pieces.cumsum(axis=0)])
    wanted_starts, wanted_stops = np.array(spans, int).reshape(-1, 2).T
    firsts = stops.searchsorted(wanted_starts, "right")
    ends = np.maximum(starts.searchsorted(wanted_stops), firsts)
    return [((sums[ends] - sums[firsts]) / np.maximum(ends - firsts, 1)[:, None].astype(np.float32)).ravel()]
