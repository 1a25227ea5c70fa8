"""A trained tagger: a linear-chain CRF or a maximum-entropy Markov model, over a frozen spec."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import Any, TypeVar, cast

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.batches import BATCH_CHARACTERS, batch_bounds, job_on
from maxent_nlp.data.dataset import TaskKind
from maxent_nlp.encoders.head import EncoderHead
from maxent_nlp.features.serialize import spec_from_data, spec_to_data
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.chain_layouts import constant_columns
from maxent_nlp.model.fast_path import FastPath, cached_when_serving
from maxent_nlp.model.layouts import layout_from_data, layout_to_data
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.model.splitter import Splitter, is_character_level
from maxent_nlp.model.word_constraints import CUT, FREE, JOIN, WordConstraints
from maxent_nlp.objective.chain.decoding import ChainDecoder, Lattice
from maxent_nlp.objective.chain.layout import ChainLayout
from maxent_nlp.objective.scores import compute_scores
from maxent_nlp.runtime import container
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.parallel import cores, thread_map
from maxent_nlp.runtime.saved_arrays import (
    checked_array,
    checked_strings,
    counts_from_bytes,
    counts_to_bytes,
    from_codes,
    require,
    to_codes,
)
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.span_tags import marks_words, parse_tag
from maxent_nlp.text.tokens import Tokens

Result = TypeVar("Result")
MAX_SECOND_ORDER_LABELS = 100  # decoding with y[i-2] takes labels³ steps a token
_BATCH_STATES = 4_000_000  # tokens times states, roughly, in a lattice


@dataclass(frozen=True, eq=False)
class TaggingModel:
    """A fitted tagger: its features, its weights, and what is kept of its training. It never changes."""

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
    def kind(self) -> TaskKind:
        return "tagging"

    @property
    def has_tokens(self) -> bool:
        """Tell whether a list is read as an example's tokens. For a tagger it always is."""
        return True

    def rows(self, examples: Sequence[Example]) -> Sequence[Example]:
        """Return the examples as they are, since a tagger reads one text."""
        return examples

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle the model as the plain data that its file would give back."""
        packed = io.BytesIO(container.pack(self.to_data()))
        return TaggingModel.from_data, (container.unpack(packed, "A tagger"),)

    @cached_property
    def chain(self) -> ChainDecoder:
        """Return the weights in the form that decoding needs."""
        return ChainDecoder(self.layout, self.weights, self.is_markov, self.allowed)

    @cached_property
    def _splitter(self) -> Splitter:
        return Splitter(self.spec.config.file, self.words, self.spec.config.segmenter)

    def tokens(self, examples: Sequence[Example]) -> Tokens:
        """Tokenise the examples. Supplied tokens stay as they are. Raw sentences are cut as the training corpus was."""
        texts = {n: text for n, text in enumerate(map(content_of, examples)) if isinstance(text, str)}
        sentences: list[Example] = list(examples)
        if texts:
            for n, words in zip(texts, self._splitter(list(texts.values())), strict=True):
                sentences[n] = words
        tokens = self.spec.tokenize(sentences)
        tokens.examples = examples  # so that spans refer to the text as typed
        return tokens

    def matrix(self, tokens: Tokens) -> Matrix:
        """Return the feature values that the weights multiply, with a row for each token."""
        return self.spec.transform(tokens)

    def lattice(self, tokens: Tokens, fixed: Ints | None = None) -> Lattice:
        """Return the lattice of the sentences' tag sequences. `fixed` has each token's tag, or -1 to leave it free."""
        barred = None  # [token, tag]
        if self._continues_word is not None:
            barred = self._tags_against(self._word_constraints(tokens))
        if fixed is not None:
            is_other_tag = fixed[:, None] != np.arange(len(self.classes))
            barred = np.where(fixed[:, None] >= 0, is_other_tag, False if barred is None else barred)
        return self._lattice(tokens, barred)

    def _lattice(self, tokens: Tokens, barred: Bools | None) -> Lattice:
        return Lattice(self.chain, self.matrix(tokens), tokens.words.starts, barred, self.encoder_scores(tokens))

    @cached_when_serving
    def fast_path(self) -> FastPath | None:
        """Return what scores one sentence in one call, if the model and its templates allow that."""
        if not self.chain.has_fixed_transitions or self.encoder_head is not None or not FastPath.suits(self.spec):
            return None
        return FastPath(self.spec, self.layout.emissions, self.weights)

    def tags_by_fast_path(self, example: Example) -> list[Label] | None:
        """Return the best tags of one sentence, or None if it needs a batch."""
        fast_path = self.fast_path
        if fast_path is None:
            return None
        words = content_of(example)
        tokens = None
        if self.cuts_words and (isinstance(words, str) or self.spec.config.file.user_dict):
            return None  # only a lattice can keep to the constraints on words
        if isinstance(words, str):
            tokens = self.tokens([example])
            words = tokens.raw(0)
        elif fast_path.has_inputs:
            tokens = self.tokens([example])
        tags = fast_path.score(words, lambda buffers: self.chain.decode_sentence(buffers.scores[: len(words)]), tokens)
        return None if tags is None else [*map(self.classes.__getitem__, tags.tolist())]

    def encoder_scores(self, tokens: Tokens) -> list[Floats]:
        """Return, for each embedding template, what the encoder adds to each token's scores."""
        if self.encoder_head is None:
            return []
        return self.encoder_head.embedding_scores(self.spec, _typed_sentences(tokens))

    @cached_property
    def _continues_word(self) -> Bools | None:
        """Return whether each tag continues a word, or None unless the model cuts characters into words."""
        if not marks_words(self.classes) or not is_character_level(self.words):
            return None
        return np.array([parsed is not None and parsed[0] in "IE" for parsed in map(parse_tag, self.classes)])

    @cached_property
    def _word_constraints(self) -> WordConstraints:
        return WordConstraints(self.spec.config.file.user_dict, self.words)

    def _tags_against(self, constraints: Ints) -> Bools:
        """Return the tags that a segmenter's constraints bar at each token, as far as its tags can express them.

        A corpus with no word of three characters gives no tag for the middle of one. `word_spans` makes up for that.
        """
        assert self._continues_word is not None
        roles = {role for role, _ in filter(None, map(parse_tag, self.classes))}
        barred = (constraints == CUT)[:, None] & self._continues_word
        if "I" in roles:
            barred |= (constraints == JOIN)[:, None] & ~self._continues_word
        return barred

    def in_batches(self, examples: Sequence[Example], read: Callable[[Tokens, slice], list[Result]]) -> list[Result]:
        """Call `read` with each batch's tokens and its slice of the examples, and join the lists that it returns."""
        batch_size = min(BATCH_CHARACTERS // 2, _BATCH_STATES // self.chain.n_states)
        batches = batch_bounds(examples, batch_size, cores())
        with job_on(examples, self.chain.n_states):
            results = thread_map(lambda bounds: read(self.tokens(examples[bounds]), bounds), batches)
            return [result for batch in results for result in batch]

    def with_tokens(self, examples: Sequence[Example]) -> list[Example]:
        """Return the same examples, with each raw text cut into its tokens."""
        sentences = self.in_batches(examples, lambda tokens, _: _typed_sentences(tokens))
        return [
            words if isinstance(content_of(example), str) else example
            for example, words in zip(examples, sentences, strict=True)
        ]

    def predict(self, examples: Sequence[Example]) -> Ints:
        """Return the number of each token's tag on the most probable sequence, with the sentences end to end."""
        return np.concatenate(self.in_batches(examples, lambda tokens, _: [self.lattice(tokens).best()]))

    def row_probabilities(self, examples: Sequence[Example]) -> Floats:
        """Return each tag's marginal probability at each token: (n_tokens, n_labels)."""
        return np.concatenate(self.in_batches(examples, lambda tokens, _: [self.lattice(tokens).marginals()]))

    def annotate(self, tokens: Tokens) -> list[str]:
        """Tag the tokens of another model, without cutting them again."""
        tags = self.predict(_typed_sentences(tokens))
        return np.array(self.spec.config.labels, object)[tags].tolist()

    @property
    def cuts_words(self) -> bool:
        """Tell whether this model is a segmenter, which cuts characters into words."""
        return self._continues_word is not None

    def word_spans(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        """Return where each word of each text begins and ends. The model must be a segmenter."""

        def read(tokens: Tokens, _: slice) -> list[list[tuple[int, int]]]:
            assert self._continues_word is not None
            constraints = self._word_constraints(tokens)
            tags = self._lattice(tokens, self._tags_against(constraints)).best()
            continues_word = np.where(constraints == FREE, self._continues_word[tags], constraints == JOIN).tolist()
            result = []
            for n, first in enumerate(tokens.words.starts[:-1].tolist()):
                spans = tokens.spans(n)
                cuts = [k for k in range(len(spans)) if k == 0 or not continues_word[first + k]] + [len(spans)]
                result.append([(spans[start][0], spans[stop - 1][1]) for start, stop in pairwise(cuts)])
            return result

        return self.in_batches(texts, read)

    def column_support(self) -> Floats:
        """Return about how many training tokens held each column.

        A model file of format 1 does not say. Then it is estimated, since commoner columns have more weights.
        """
        if self.support is not None:
            return self.support
        return np.bincount(self.weight_table()[0], minlength=self.spec.n_columns) ** 2 / 4

    def local_scores(self, tokens: Tokens, tags: Ints) -> Floats:
        """Return each label's score at each token, given that earlier tokens have these tags: (n_tokens, n_labels)."""
        slots = self.layout.matrix_over_slots(self.matrix(tokens), np.asarray(tags, np.int64), tokens.words.starts)
        return sum(self.encoder_scores(tokens), compute_scores(slots, self.layout.flat, self.weights))

    def column_weights(self, columns: Ints, previous: int, before_previous: int) -> Floats:
        """Return what a value of 1 in each column adds to each label's score after these tags.

        The tag n_labels stands for BOS.
        """
        size = len(columns)
        slots = self.layout.slots(
            np.asarray(columns, np.int64), np.full(size, previous), np.full(size, before_previous)
        )
        known = np.flatnonzero(slots >= 0)
        rows, labels, weight_numbers = self.layout.flat.cells(slots[known])
        result = np.zeros((size, len(self.classes)))
        result[known[rows], labels] = self.weights[weight_numbers]
        return result

    def weight_table(self) -> tuple[Ints, Ints, Ints, Ints, Floats]:
        """Return the column, previous tag, tag before that, label and weight of each non-zero cell.

        An earlier tag of -1 stands for any tag.
        """
        flat = self.layout.flat
        dense = flat.split(self.weights)[0]
        columns, labels = dense.nonzero()
        any_tag = np.full(len(columns), -1)
        cells = self.layout.cells(np.arange(flat.n_dense, flat.n_columns))
        cells = cells.take(self.weights[cells.weights] != 0)
        return (
            np.concatenate([columns, cells.columns]),
            np.concatenate([any_tag, cells.previous]),
            np.concatenate([any_tag, cells.before_previous]),
            np.concatenate([labels, cells.labels]),
            np.concatenate([dense[columns, labels], self.weights[cells.weights]]),
        )

    def to_data(self) -> dict[str, Any]:
        """Return what a model file holds of this model."""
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
            "vectors": self.encoder_head.to_data() if self.encoder_head else None,
        }

    @staticmethod
    def from_data(data: dict[str, Any]) -> "TaggingModel":
        """Rebuild a model from what `to_data` gave, and check that its parts fit together."""
        spec = spec_with_taggers(data["spec"])
        classes = list(data["classes"])
        require(classes and tuple(map(str, classes)) == spec.config.labels and spec.config.tagging, "labels")
        n_labels = len(classes)
        n_plain, keys = data["slots"]
        packed_is_set, set_weights = data["weights"]
        words, word_counts = data["words"]
        set_weights = from_codes(set_weights)
        support = data.get("support")

        keys_per_column = (n_labels + 2) ** 2  # each of the two earlier tags is a label, BOS or any tag
        checked_array(keys, (np.int64,), below=spec.n_columns * keys_per_column)
        require(type(n_plain) is int and n_plain <= spec.n_columns, "slots")
        require((np.diff(keys, prepend=n_plain * keys_per_column - 1) > 0).all(), "slots")
        flat = layout_from_data(data["layout"], n_plain + len(keys), n_labels)
        layout = ChainLayout(flat, keys, spec.n_columns, constant_columns(spec))
        require(flat.n_dense <= n_plain and (layout.order == 1 or n_labels <= MAX_SECOND_ORDER_LABELS), "slots")

        n_bytes = (flat.n_weights + 7) // 8
        is_set = np.unpackbits(checked_array(packed_is_set, (np.uint8,), n_bytes), count=flat.n_weights)
        weights = np.zeros(flat.n_weights, checked_array(set_weights, (np.float32, np.float64)).dtype)
        weights[is_set.view(bool)] = set_weights
        require((checked_array(word_counts, (np.int64,), len(words)) > 0).all(), "word counts")
        return TaggingModel(
            spec=spec,
            layout=layout,
            weights=weights,
            classes=classes,
            is_markov=bool(data["is_markov"]),
            allowed=checked_array(data["allowed"], (np.bool_,), (n_labels + 1) ** 2).reshape(n_labels + 1, -1),
            words=dict(zip(checked_strings(words), word_counts.tolist(), strict=True)),
            training=cast(TrainingReport, dict(data["training"])),
            support=None if support is None else counts_from_bytes(support, spec.n_columns),
            compressed=bool(data.get("compressed")),
            whole_words=frozenset(checked_strings(data.get("whole_words", []))),
            encoder_head=EncoderHead.from_data(data.get("vectors"), spec),
        )


def spec_with_taggers(data: dict[str, Any]) -> FeatureSpec:
    """Rebuild a stored spec. It may hold a whole tagger as its source of `pos[i]`, and another as its segmenter."""
    annotator, segmenter = (data.get(key) and TaggingModel.from_data(data[key]) for key in ("annotator", "segmenter"))
    require(segmenter is None or segmenter.cuts_words, "segmenter")
    return spec_from_data(data, annotator, segmenter)


def _typed_sentences(tokens: Tokens) -> list[list[str]]:
    """Return each sentence's tokens as typed."""
    return [*map(tokens.raw, range(len(tokens)))]
