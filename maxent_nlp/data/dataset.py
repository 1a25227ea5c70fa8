"""Labelled examples, checked and numbered: what training, evaluation and inspection all take."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from maxent_nlp.corpus.schema import SavedSchema
from maxent_nlp.corpus.types import Corpus, Label
from maxent_nlp.data.batches import batch_bounds
from maxent_nlp.data.copies import MinHashSignatures
from maxent_nlp.data.labels import as_classes
from maxent_nlp.data.python_inputs import as_examples, as_labels, as_list, as_sentences, as_weights, sorted_classes
from maxent_nlp.data.types import Labelled, Labels, Texts, Weights
from maxent_nlp.errors import CorpusError
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.sparse import offsets, ranges
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.span_tags import find_spans

Kind = Literal["multiclass", "multi-label", "tagging"]


class LabelledLike(Protocol):
    @property
    def kind(self) -> Kind: ...
    @property
    def classes(self) -> list[Label]: ...
    @property
    def has_tokens(self) -> bool:
        """Whether a list of whole numbers is tokens, and not a row of a table."""


class Origin(NamedTuple):
    """What is known of the file that the examples came from."""

    name: str = "the training data"
    columns: Sequence[str] = ()  # those that templates may read
    target: str | None = None  # the column that the labels came from
    file_columns: Sequence[str] = ()  # a CoNLL file's, in order
    reading: SavedSchema = SavedSchema()


@dataclass(frozen=True)
class Dataset:
    """A row is what gets a label: an example or, in tagging, one of its tokens."""

    examples: Sequence[Example]
    classes: list[Label]
    targets: Ints  # int32, by row, into `classes`. With several labels, the rarest; one past the last for none
    weights: Floats  # by example
    kind: Kind = "multiclass"
    row_starts: Ints | None = None  # tagging: each example's first row, then the number of rows
    distributions: Array | None = None  # (n_rows, n_classes): soft targets, or with several labels whether each holds
    lines: Sequence[int] = ()  # where each example is in its file
    origin: Origin = field(default_factory=Origin)
    has_given_classes: bool = False  # the caller named them, so some may have no example

    @staticmethod
    def of(
        texts: Texts,
        labels: Labels | None = None,
        weights: Weights | None = None,
        *,
        tagging: bool | None = None,
        classes: Sequence[Label] = (),
        has_tokens: bool = False,
    ) -> "Dataset":
        """From three columns or a Corpus. A tagger's sentences may also be of (word, tag) pairs.

        With `tagging=None`, a label for each supplied token means tagging. Labels are matched to `classes`, and any
        others follow them. `has_tokens` is as for `as_examples`.
        """
        corpus = texts if isinstance(texts, Corpus) else None
        if corpus is not None:
            tagging = _checked_task(corpus, tagging)
            texts, labels, weights = corpus.texts, corpus.labels, corpus.weights if weights is None else weights
        elif tagging and labels is None:
            texts, labels = _unzipped(texts)
        elif tagging is None and labels is not None:
            texts, labels = as_list(texts, "The texts"), as_list(labels, "The labels")
            tagging = _are_tags(texts, labels)
        examples = as_sentences(texts) if tagging or corpus is not None else as_examples(texts, has_tokens)
        checked = (
            _checked_tags(examples, labels) if tagging else as_labels(() if labels is None else labels, len(examples))
        )
        data = _numbered(examples, checked, as_weights(weights, len(examples)), bool(tagging), classes)
        if corpus is None:
            return data
        origin = Origin(
            corpus.name or Origin().name,
            corpus.columns,
            corpus.target,
            corpus.file_columns,
            corpus.schema.to_saved(),
        )
        return replace(data, lines=corpus.lines, origin=origin)

    @staticmethod
    def like(model: LabelledLike, labelled: Labelled) -> "Dataset":
        """More examples for the task and the classes of a model, or of another Dataset."""
        if not isinstance(labelled, Corpus) and not (isinstance(labelled, tuple | list) and len(labelled) in (2, 3)):
            raise CorpusError("dev must be a pair (texts, labels), or a Corpus from read_corpus().")
        columns = (labelled,) if isinstance(labelled, Corpus) else labelled
        data = Dataset.of(*columns, tagging=model.kind == "tagging", classes=model.classes, has_tokens=model.has_tokens)
        if data.kind == "multi-label" and model.kind == "multiclass":
            raise CorpusError("These examples have lists of labels, and the model gives each text exactly one.")
        if data.kind == "multiclass" and model.kind == "multi-label":
            return replace(
                data, kind="multi-label", distributions=data.targets[:, None] == np.arange(len(data.classes))
            )
        return data

    @staticmethod
    def join(parts: "Sequence[Dataset]") -> "Dataset":
        """Parts of one Dataset, end to end."""
        first = parts[0]
        if len(parts) == 1:
            return first
        has_distributions = any(part.distributions is not None for part in parts)
        return replace(
            first,
            examples=[*chain.from_iterable(part.examples for part in parts)],
            targets=np.concatenate([part.targets for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
            row_starts=None if first.row_starts is None else offsets(np.concatenate([p.lengths for p in parts])),
            distributions=np.vstack([p.target_table() for p in parts]) if has_distributions else None,
            lines=[*chain.from_iterable(part.lines or [0] * len(part) for part in parts)] if first.lines else (),
        )

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def has_tokens(self) -> bool:
        return not any(isinstance(example, dict) for example in self.examples[:1])

    @property
    def lengths(self) -> Ints:
        """The number of rows of each example."""
        return np.ones(len(self), np.int64) if self.row_starts is None else np.diff(self.row_starts)

    @property
    def row_weights(self) -> Floats:
        return self.weights if self.row_starts is None else self.weights.repeat(self.lengths)

    @property
    def strata(self) -> Ints:
        """For each example, the class within which a split should be even."""
        return self.targets if self.row_starts is None else np.zeros(len(self), np.int32)

    def target_table(self) -> Array:
        """Every row's target as a distribution."""
        return np.eye(len(self.classes))[self.targets] if self.distributions is None else self.distributions

    def label_counts(self) -> Ints:
        """For each class, the rows of positive weight that have it."""
        if self.kind == "multi-label":
            return self.target_table()[self.weights > 0].sum(axis=0)
        return np.bincount(self.targets[self.row_weights > 0], minlength=len(self.classes))

    def word_counts(self) -> Counter[str]:
        """Of the supplied tokens."""
        return Counter(chain.from_iterable(map(content_of, self.examples)))

    def whole_words(self) -> set[str]:
        """In a segmenter's corpus, the words that its characters make."""
        if self.origin.reading.get("task") != "segment":
            return set()
        pairs = zip(map(content_of, self.examples), self.labels(), strict=True)
        return {"".join(characters[start:stop]) for characters, tags in pairs for start, stop, _ in find_spans(tags)}

    def sketch(self) -> MinHashSignatures:
        return MinHashSignatures.of(self.examples)

    def labels(self, rows: Array | None = None) -> list[Any]:
        """For each example, its label, its set of them or its list of tags. `rows` stand in for its own targets."""
        names = np.array(self.classes, object)
        if self.kind == "multi-label":
            return [frozenset(names[row.nonzero()[0]]) for row in (self.target_table() if rows is None else rows)]
        by_row = names[self.targets if rows is None else rows].tolist()
        return by_row if self.row_starts is None else [by_row[a:b] for a, b in pairwise(self.row_starts.tolist())]

    def take(self, chosen: Ints) -> "Dataset":
        starts, rows, numbers = None, chosen, chosen.tolist()
        if self.row_starts is not None:
            starts, rows = ranges(self.row_starts[chosen], self.row_starts[chosen + 1])
        return replace(
            self,
            examples=[self.examples[n] for n in numbers],
            targets=self.targets[rows],
            weights=self.weights[chosen],
            row_starts=starts,
            distributions=None if self.distributions is None else self.distributions[rows],
            lines=[self.lines[n] for n in numbers] if self.lines else (),
        )

    def split(self, training: Ints, held: Ints) -> "tuple[Dataset, Dataset]":
        return self.take(training), self.take(held)

    def head(self) -> "Dataset":
        """The examples that are in memory, which here are all."""
        return self

    def first_rows(self, n_rows: int) -> "Dataset":
        return self.take(np.flatnonzero(offsets(self.lengths)[:-1] < n_rows))

    def batches(self) -> "list[Dataset]":
        """At least one."""
        return [self.take(np.arange(bounds.start, bounds.stop)) for bounds in batch_bounds(self.examples)]

    def with_weights(self, weights: Floats) -> "Dataset":
        return replace(self, weights=weights)

    def with_classes(self, classes: list[Label]) -> "Dataset":
        """Numbered by these, which include all of its own."""
        numbers = np.array(
            [*map({label: n for n, label in enumerate(classes)}.get, self.classes), len(classes)], np.int32
        )
        table = None
        if self.distributions is not None:
            table = np.zeros((len(self.targets), len(classes)), self.distributions.dtype)
            table[:, numbers[:-1]] = self.distributions
        return replace(
            self, classes=classes, targets=numbers[self.targets], distributions=table, has_given_classes=True
        )


def _numbered(
    examples: Sequence[Example], labels: list[Any], weights: Floats, tagging: bool, classes: Sequence[Label]
) -> Dataset:
    has_lists = tagging or list in {*map(type, labels)}
    lists = [label if isinstance(label, list) else [label] for label in labels] if has_lists else []
    flat = [*chain.from_iterable(lists)] if has_lists else labels
    distinct = sorted_classes(flat)
    spelled = as_classes(distinct, classes)
    numbers = {label: n for n, label in enumerate(dict.fromkeys([*classes, *spelled]))}
    by_label = {label: numbers[own] for label, own in zip(distinct, spelled, strict=True)}
    data = Dataset(examples, [*numbers], np.fromiter(map(by_label.__getitem__, flat), np.int32, len(flat)), weights)
    if not has_lists:
        return data
    lengths = np.array([*map(len, lists)], np.int64)
    if tagging:
        return replace(data, kind="tagging", row_starts=offsets(lengths))
    table = np.zeros((len(lists), len(numbers) + 1), bool)  # the last column stands for no label
    table[np.arange(len(lists)).repeat(lengths), data.targets], table[:, -1] = True, True
    by_rarity = np.argsort(table.sum(axis=0), kind="stable").astype(np.int32)
    rarest = by_rarity[table[:, by_rarity].argmax(axis=1)]
    return replace(data, kind="multi-label", targets=rarest, distributions=table[:, :-1])


def _checked_task(corpus: Corpus, tagging: bool | None) -> bool:
    if tagging and corpus.task == "classify":
        raise CorpusError("This corpus has a label for each text, not for each token. Use a Classifier.")
    if tagging is False and corpus.task != "classify":
        raise CorpusError("This corpus has a tag for each token: use a Tagger, or read it with task='classify'.")
    return corpus.task != "classify"


def _unzipped(sentences: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    pairs = [as_list(sentence, "A sentence") for sentence in as_list(sentences, "The sentences")]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in chain.from_iterable(pairs)):
        raise CorpusError("Give sentences and their tags, a Corpus, or sentences of (word, tag) pairs.")
    return [[word for word, _ in row] for row in pairs], [[tag for _, tag in row] for row in pairs]


def _are_tags(examples: list[Any], labels: list[Any]) -> bool:
    return bool(labels) and all(
        isinstance(tags, list | tuple) and isinstance(words, list | tuple) and len(words) == len(tags)
        for words, tags in zip((content_of(e) if isinstance(e, dict) else e for e in examples), labels, strict=False)
    )


def _checked_tags(examples: list[Example], tags: Labels | None) -> list[list[Label]]:
    rows = as_list(tags, "The tags")
    if rows and isinstance(rows[0], str | int | float):
        raise CorpusError("A tagger needs a tag for each token, and these are a label for each text.")
    rows = [as_list(row, "A sentence's tags") for row in rows]
    if len(rows) != len(examples):
        raise CorpusError(f"There are {len(examples):,} sentences but {len(rows):,} lists of tags.")
    for number, (words, row) in enumerate(zip(map(content_of, examples), rows, strict=True)):
        if isinstance(words, str) and words:
            raise CorpusError(f"Sentence {number} is a string. Give its tokens as a list, one for each tag.")
        if len(words) != len(row):
            raise CorpusError(f"Sentence {number} has {len(words):,} tokens but {len(row):,} tags.")
    flat = [*chain.from_iterable(rows)]
    flat, starts = as_labels(flat, len(flat)), offsets(np.array([*map(len, rows)], int)).tolist()
    if list in {*map(type, flat)}:
        raise CorpusError("A token has a list of tags. Give it one.")
    return [flat[start:stop] for start, stop in pairwise(starts)]
