"""A trained tagger: a linear-chain CRF or a maximum-entropy Markov model, over a frozen spec."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar, cast

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.batches import BATCH_CHARACTERS, batch_bounds
from maxent_nlp.data.dataset import Kind
from maxent_nlp.encoders.head import EncoderHead
from maxent_nlp.features.serialize import spec_from_data, spec_to_data
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.chain_layouts import constant_columns
from maxent_nlp.model.fast_path import OneAtATime, once_fused
from maxent_nlp.model.layouts import layout_from_data, layout_to_data
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.model.splitter import Splitter, is_character_level
from maxent_nlp.objective.chain.decoding import Chain, Lattice
from maxent_nlp.objective.chain.layout import ChainLayout
from maxent_nlp.objective.scores import scores
from maxent_nlp.runtime import container, kernels
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.parallel import cores, thread_map
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.runtime.stored import (
    checked,
    counts_from_bytes,
    counts_to_bytes,
    from_codes,
    require,
    strings,
    to_codes,
)
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.span_tags import marks_words, parse_tag
from maxent_nlp.text.tokens import Tokens

Result = TypeVar("Result")
MOST_SECOND_ORDER_LABELS = 100  # decoding with y[i-2] takes labels³ steps a token
_BATCH_STATES = 4_000_000  # tokens times states, roughly, in a lattice


@dataclass(frozen=True, eq=False)
class TaggingModel:
    spec: FeatureSpec
    layout: ChainLayout
    weights: Floats
    classes: list[Label]  # the tags as the caller gave them; spec.config.labels has them as text
    is_markov: bool  # normalised at each token, not over the sentence
    allowed: Bools  # [previous, label], with BOS and EOS last
    words: dict[str, int]  # the training tokens as typed, with their counts
    training: TrainingReport = field(default_factory=lambda: TrainingReport())
    support: Floats | None = None  # by column: about how many training tokens held it
    compressed: bool = False  # its weights take few distinct values, and are saved as codes
    whole_words: frozenset[str] = frozenset()  # those that a segmenter was trained on
    encoder_head: EncoderHead | None = None

    @property
    def kind(self) -> Kind:
        return "tagging"

    @property
    def has_tokens(self) -> bool:
        return True

    def __reduce__(self) -> tuple[Any, ...]:
        return TaggingModel.from_data, (container.unpack(io.BytesIO(container.pack(self.to_data())), "A tagger"),)

    @cached_property
    def chain(self) -> Chain:
        return Chain(self.layout, self.weights, self.is_markov, self.allowed)

    @cached_property
    def _split(self) -> Splitter:
        return Splitter(self.spec.config.file, self.words, self.spec.config.segmenter)

    def tokens(self, examples: Sequence[Example]) -> Tokens:
        """Supplied tokens stay as they are. Raw sentences are cut as the training corpus was."""
        texts = {n: text for n, text in enumerate(map(content_of, examples)) if isinstance(text, str)}
        cut: list[Example] = list(examples)
        for n, words in zip(texts, self._split(list(texts.values())) if texts else (), strict=True):
            cut[n] = words
        tokens = self.spec.tokenize(cut)
        tokens.examples = examples  # so that spans refer to the text as typed
        return tokens

    def matrix(self, tokens: Tokens) -> Matrix:
        """The values that the weights multiply: a row for each token."""
        return self.spec.transform(tokens)

    def lattice(self, tokens: Tokens, fixed: Ints | None = None) -> Lattice:
        """`fixed` has each token's tag, or -1 to leave it free."""
        barred = None
        if self._goes_on_in_word is not None:  # in raw text, a space ends a word
            barred = _follows_space(tokens)[:, None] & self._goes_on_in_word
        if fixed is not None:
            others = fixed[:, None] != np.arange(len(self.classes))
            barred = np.where(fixed[:, None] >= 0, others, False if barred is None else barred)
        return Lattice(self.chain, self.matrix(tokens), tokens.words.starts, barred, self.vector_scores(tokens))

    @once_fused
    def fast_path(self) -> OneAtATime | None:
        is_plain = self.chain.is_plain and self.encoder_head is None
        return OneAtATime.of(self.spec, self.layout.emissions, self.weights) if is_plain else None

    def quick_tags(self, example: Example) -> list[Label] | None:
        """The best tags of one sentence; None if it takes a batch."""
        if not (quick := self.fast_path) or (isinstance(words := content_of(example), str) and self.cuts_words):
            return None
        tokens = self.tokens([example]) if quick.has_inputs or isinstance(words, str) else None
        words, scratch = tokens.raw(0) if tokens and isinstance(words, str) else words, quick.scratch()
        is_scored = quick.score_tokens(words, tokens, scratch)
        best = self.chain.best_of_one(scratch.scores[: len(words)]) if is_scored else None
        quick.spare.append(scratch)
        return None if best is None else [*map(self.classes.__getitem__, best.tolist())]

    def vector_scores(self, tokens: Tokens) -> list[Floats]:
        """By embedding template, what the encoder adds to each token's scores."""
        return (
            self.encoder_head.block_scores(self.spec, [*map(tokens.raw, range(len(tokens)))])
            if self.encoder_head
            else []
        )

    @cached_property
    def _goes_on_in_word(self) -> Bools | None:
        """For a model that cuts characters into words, which tags continue a word."""
        if not marks_words(self.classes) or not is_character_level(self.words):
            return None
        return np.array([parsed is not None and parsed[0] in "IE" for parsed in map(parse_tag, self.classes)])

    def in_batches(self, examples: Sequence[Example], read: Callable[[Tokens, slice], list[Result]]) -> list[Result]:
        """What `read` makes of each batch's tokens, given also which of the examples they are; end to end."""
        batches = batch_bounds(examples, min(BATCH_CHARACTERS // 2, _BATCH_STATES // self.chain.n_states), cores())
        if len(batches) > 1:
            kernels.expect(kernels.ALWAYS_COMPILED)
        results = thread_map(lambda bounds: read(self.tokens(examples[bounds]), bounds), batches)
        return [result for batch in results for result in batch]

    def with_tokens(self, examples: Sequence[Example]) -> list[Example]:
        """The same examples, with each raw text cut into its tokens."""
        cut = self.in_batches(examples, lambda tokens, _: [*map(tokens.raw, range(len(tokens)))])
        return [words if isinstance(content_of(one), str) else one for one, words in zip(examples, cut, strict=True)]

    def predict(self, examples: Sequence[Example]) -> Ints:
        """The number of each token's tag on the most probable sequence, end to end."""
        return np.concatenate(self.in_batches(examples, lambda tokens, _: [self.lattice(tokens).best()]))

    def row_probabilities(self, examples: Sequence[Example]) -> Floats:
        return np.concatenate(self.in_batches(examples, lambda tokens, _: [self.lattice(tokens).marginals()]))

    def annotate(self, tokens: Tokens) -> list[str]:
        """Tag the tokens of another model, without cutting them again."""
        return np.array(self.spec.config.labels, object)[self.predict([*map(tokens.raw, range(len(tokens)))])].tolist()

    @property
    def cuts_words(self) -> bool:
        """Whether it is a segmenter."""
        return self._goes_on_in_word is not None

    def word_spans(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        """Where each word of each text begins and ends, by a segmenter."""

        def read(tokens: Tokens, _: slice) -> list[list[tuple[int, int]]]:
            assert self._goes_on_in_word is not None
            goes_on, result = self._goes_on_in_word[self.lattice(tokens).best()].tolist(), []
            for n, first in enumerate(tokens.words.starts[:-1].tolist()):
                spans = tokens.spans(n)
                cuts = [k for k in range(len(spans)) if k == 0 or not goes_on[first + k]] + [len(spans)]
                result.append([(spans[start][0], spans[stop - 1][1]) for start, stop in pairwise(cuts)])
            return result

        return self.in_batches(texts, read)

    def column_support(self) -> Floats:
        """A model of format 1 does not say. There the commoner columns are those with more weights."""
        if self.support is not None:
            return self.support
        return np.bincount(self.weight_table()[0], minlength=self.spec.n_columns) ** 2 / 4

    def local_scores(self, tokens: Tokens, tags: Ints) -> Floats:
        """Each label's score at each token, given the earlier of these tags: (n_tokens, n_labels)."""
        slots = self.layout.expand(self.matrix(tokens), np.asarray(tags, np.int64), tokens.words.starts)
        return sum(self.vector_scores(tokens), scores(slots, self.layout.flat, self.weights))

    def column_weights(self, columns: Ints, previous: int, before_previous: int) -> Floats:
        """What a value of 1 in each column adds to each label's score after these tags; n_labels stands for BOS."""
        size = len(columns)
        slots = self.layout.slots(
            np.asarray(columns, np.int64), np.full(size, previous), np.full(size, before_previous)
        )
        known, result = np.flatnonzero(slots >= 0), np.zeros((size, len(self.classes)))
        owners, labels, weights = self.layout.flat.cells(slots[known])
        result[known[owners], labels] = self.weights[weights]
        return result

    def weight_table(self) -> tuple[Ints, Ints, Ints, Ints, Floats]:
        """Column, previous tag, tag before that, label and weight of each non-zero cell; -1 is any earlier tag."""
        flat = self.layout.flat
        dense = flat.split(self.weights)[0]
        columns, labels = dense.nonzero()
        none, cells = np.full(len(columns), -1), self.layout.cells(np.arange(flat.n_dense, flat.n_columns))
        cells = cells.take(self.weights[cells.weights] != 0)
        return (
            np.concatenate([columns, cells.columns]),
            np.concatenate([none, cells.previous]),
            np.concatenate([none, cells.before_previous]),
            np.concatenate([labels, cells.labels]),
            np.concatenate([dense[columns, labels], self.weights[cells.weights]]),
        )

    def to_data(self) -> dict[str, Any]:
        is_set = self.weights != 0  # most weights are never touched
        return {
            "kind": "tagger",
            "spec": spec_to_data(self.spec),
            "layout": layout_to_data(self.layout.flat),
            "slots": [self.layout.n_plain, self.layout.keys],
            "weights": [
                np.packbits(is_set),
                to_codes(self.weights[is_set]) if self.compressed else self.weights[is_set],
            ],
            "classes": self.classes,
            "is_markov": self.is_markov,
            "allowed": self.allowed.ravel(),
            "words": [list(self.words), np.array(list(self.words.values()), np.int64)],
            "training": self.training,
            "support": None if self.support is None else counts_to_bytes(self.support),
            "compressed": self.compressed,
            "whole_words": sorted(self.whole_words),
            "vectors": self.encoder_head and self.encoder_head.to_data(),
        }

    @staticmethod
    def from_data(data: dict[str, Any]) -> "TaggingModel":
        spec, classes = spec_with_annotator(data["spec"]), list(data["classes"])
        require(classes and tuple(map(str, classes)) == spec.config.labels and spec.config.tagging, "labels")
        (n_plain, keys), (bits, values), (words, counts) = data["slots"], data["weights"], data["words"]
        values, support = from_codes(values), data.get("support")
        n_labels, per_column = len(classes), (len(classes) + 2) ** 2
        checked(keys, (np.int64,), below=spec.n_columns * per_column)
        require(type(n_plain) is int and n_plain <= spec.n_columns, "slots")
        require((np.diff(keys, prepend=n_plain * per_column - 1) > 0).all(), "slots")
        flat = layout_from_data(data["layout"], n_plain + len(keys), n_labels)
        layout = ChainLayout(flat, keys, spec.n_columns, constant_columns(spec))
        require(flat.n_dense <= n_plain and (layout.order == 1 or n_labels <= MOST_SECOND_ORDER_LABELS), "slots")
        is_set = np.unpackbits(checked(bits, (np.uint8,), -(-flat.n_weights // 8)), count=flat.n_weights)
        weights = np.zeros(flat.n_weights, checked(values, (np.float32, np.float64)).dtype)
        weights[is_set.view(bool)] = values
        require((checked(counts, (np.int64,), len(words)) > 0).all(), "word counts")
        return TaggingModel(
            spec,
            layout,
            weights,
            classes,
            bool(data["is_markov"]),
            checked(data["allowed"], (np.bool_,), (n_labels + 1) ** 2).reshape(n_labels + 1, -1),
            dict(zip(strings(words), counts.tolist(), strict=True)),
            cast(TrainingReport, dict(data["training"])),
            None if support is None else counts_from_bytes(support, spec.n_columns),
            bool(data.get("compressed")),
            frozenset(strings(data.get("whole_words", []))),
            EncoderHead.from_data(data.get("vectors"), spec),
        )


def spec_with_annotator(data: dict[str, Any]) -> FeatureSpec:
    """A stored spec may hold a whole tagger, as its source of `pos[i]`, and another as its segmenter."""
    annotator, segmenter = (data.get(key) and TaggingModel.from_data(data[key]) for key in ("annotator", "segmenter"))
    require(segmenter is None or segmenter.cuts_words, "segmenter")
    return spec_from_data(data, annotator, segmenter)


def _follows_space(tokens: Tokens) -> Bools:
    """For each token of a raw text, whether a gap comes before it."""
    result = np.zeros(tokens.words.size, bool)
    for n, first in enumerate(tokens.words.starts[:-1].tolist()):
        text = content_of(tokens.examples[n])
        if isinstance(text, str) and len(text) > tokens.words.starts[n + 1] - first:
            result[[first + k for k, (a, b) in enumerate(pairwise(tokens.spans(n)), 1) if a[1] < b[0]]] = True
    return result
