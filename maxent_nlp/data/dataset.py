"""Labelled examples, checked and numbered: what training, evaluation and inspection all take."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from maxent_nlp.corpus.options import SavedSchema
from maxent_nlp.corpus.types import Corpus, Label
from maxent_nlp.data.batches import batch_bounds, job_on
from maxent_nlp.data.copies import MinHashSignatures
from maxent_nlp.data.labels import as_classes, sorted_classes
from maxent_nlp.data.python_inputs import (
    Labelled,
    Labels,
    Texts,
    Weights,
    as_examples,
    as_labels,
    as_list,
    as_sentences,
    as_weights,
)
from maxent_nlp.data.text_keys import as_text_rows
from maxent_nlp.errors import CorpusError
from maxent_nlp.runtime.arrays import Array, Bools, Floats, Ints
from maxent_nlp.runtime.sparse import concatenate_ranges, length_offsets, offsets
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.span_tags import find_spans
from maxent_nlp.text.text_rows import columns_of

TaskKind = Literal["multiclass", "multi-label", "tagging"]
_PASSES_PER_FIT = 1.5  # a fit takes about this many times as long as predicting its examples


class HasClasses(Protocol):
    """A model or a dataset, seen as the task and the classes that further examples must match."""

    @property
    def kind(self) -> TaskKind: ...
    @property
    def classes(self) -> list[Label]: ...
    @property
    def has_tokens(self) -> bool:
        """Whether a list of whole numbers is tokens, and not a row of a table."""

    def rows(self, examples: Sequence[Example]) -> Sequence[Example]:
        """Return further examples with the same texts and aspect as its own have, or raise if they lack one."""


class CorpusOrigin(NamedTuple):
    """What is known of the file that the examples came from."""

    name: str = "the training data"
    columns: Sequence[str] = ()  # the names that templates may read
    target: str | None = None  # the column that the labels came from
    file_columns: Sequence[str] = ()  # all the columns of a CoNLL file, in order
    saved_schema: SavedSchema = SavedSchema()  # how the file was read
    sampling: Mapping[str, str] = {}  # by text, how `review` took it from a pool


@dataclass(frozen=True)
class Dataset:
    """Checked examples with their weights, and their labels as indices into `classes`.

    A row is what gets a label: an example or, in tagging, one of its tokens.
    """

    examples: Sequence[Example]
    classes: list[Label]
    # int32, the class of each row. A multi-label row has its rarest class, or len(classes) if it has no label.
    targets: Ints
    weights: Floats  # of each example
    kind: TaskKind = "multiclass"
    row_starts: Ints | None = None  # in tagging, each example's first row, and then the number of rows
    # (n_rows, n_classes). Soft targets; or, for multi-label rows, whether the row has each class.
    distributions: Array | None = None
    lines: Sequence[int] = ()  # where each example is in its file
    origin: CorpusOrigin = field(default_factory=CorpusOrigin)
    has_given_classes: bool = False  # the caller named the classes, so some may have no example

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
        """Check and number examples that are given as texts, labels and weights, or as a Corpus.

        A tagger's sentences may also be lists of (word, tag) pairs. With `tagging=None`, the task is tagging if there
        is a label for each supplied token. Labels are matched to `classes`, and any others become further classes
        after those. `has_tokens` is as for `as_examples`.
        """
        if isinstance(texts, Corpus):
            return _from_corpus(texts, weights, tagging, classes)
        if tagging and labels is None:
            texts, labels = _split_word_tag_pairs(texts)
        elif tagging is None and labels is not None:
            texts = as_list(texts, "The texts")
            labels = as_list(labels, "The labels")
            tagging = _has_label_per_token(texts, labels)
        examples = as_sentences(texts) if tagging else as_examples(texts, has_tokens)
        return _from_examples(examples, labels, weights, bool(tagging), classes)

    @staticmethod
    def like(model: HasClasses, labelled: Labelled) -> "Dataset":
        """Check and number further examples for the task and the classes of a model, or of another Dataset."""
        if not isinstance(labelled, Corpus) and not (isinstance(labelled, tuple | list) and len(labelled) in (2, 3)):
            raise CorpusError("dev must be a pair (texts, labels), or a Corpus from read_corpus().")
        columns = (labelled,) if isinstance(labelled, Corpus) else labelled
        data = Dataset.of(*columns, tagging=model.kind == "tagging", classes=model.classes, has_tokens=model.has_tokens)
        data = replace(data, examples=model.rows(data.examples))
        if data.kind == "multi-label" and model.kind == "multiclass":
            raise CorpusError("These examples have lists of labels, and the model gives each text exactly one.")
        if data.kind == "multiclass" and model.kind == "multi-label":
            one_hot = data.targets[:, None] == np.arange(len(data.classes))
            return replace(data, kind="multi-label", distributions=one_hot)
        return data

    @staticmethod
    def join(parts: "Sequence[Dataset]") -> "Dataset":
        """Concatenate datasets that have the same task and classes. The origin is that of the first."""
        first = parts[0]
        if len(parts) == 1:
            return first
        row_starts = distributions = None
        if first.row_starts is not None:
            row_starts = offsets(np.concatenate([part.lengths for part in parts]))
        if any(part.distributions is not None for part in parts):
            distributions = np.vstack([part.target_table() for part in parts])
        lines: Sequence[int] = ()
        if first.lines:
            lines = list(chain.from_iterable(part.lines or [0] * len(part) for part in parts))
        return replace(
            first,
            examples=list(chain.from_iterable(part.examples for part in parts)),
            targets=np.concatenate([part.targets for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
            row_starts=row_starts,
            distributions=distributions,
            lines=lines,
        )

    def __len__(self) -> int:
        return len(self.examples)

    @property
    def has_tokens(self) -> bool:
        """Whether the examples are texts or tokens, and not named columns. The first example decides."""
        return not any(isinstance(example, dict) for example in self.examples[:1])

    def rows(self, examples: Sequence[Example]) -> Sequence[Example]:
        """Return further examples with the same texts and aspect as these have, or raise if they lack one."""
        return as_text_rows(examples, columns_of(self.examples))

    @property
    def lengths(self) -> Ints:
        """The number of rows of each example."""
        return np.ones(len(self), np.int64) if self.row_starts is None else np.diff(self.row_starts)

    @property
    def row_weights(self) -> Floats:
        """The weight of each row, which is that of its example."""
        return self.weights if self.row_starts is None else self.weights.repeat(self.lengths)

    @property
    def strata(self) -> Ints:
        """The stratum of each example in a stratified split: its class. In tagging, all are in one stratum."""
        return self.targets if self.row_starts is None else np.zeros(len(self), np.int32)

    def target_table(self) -> Array:
        """Return every row's target as a distribution, with the shape (n_rows, n_classes)."""
        return np.eye(len(self.classes))[self.targets] if self.distributions is None else self.distributions

    def label_counts(self) -> Ints:
        """Count, for each class, the rows of positive weight that have it."""
        if self.kind == "multi-label":
            return self.target_table()[self.weights > 0].sum(axis=0)
        return np.bincount(self.targets[self.row_weights > 0], minlength=len(self.classes))

    def word_counts(self) -> Counter[str]:
        """Count how often each of the supplied tokens occurs."""
        return Counter(chain.from_iterable(map(content_of, self.examples)))

    def whole_words(self) -> set[str]:
        """Return the words that the tagged characters of a segmentation corpus make. Other corpora have none."""
        if self.origin.saved_schema.get("task") != "segment":
            return set()
        pairs = zip(map(content_of, self.examples), self.labels(), strict=True)
        return {"".join(characters[start:stop]) for characters, tags in pairs for start, stop, _ in find_spans(tags)}

    def minhash_signatures(self) -> MinHashSignatures:
        """Compute the signatures by which copies and near-copies among the examples are found."""
        return MinHashSignatures.of(self.examples)

    def labels(self, predicted: Array | None = None) -> list[Any]:
        """Return for each example its label, its set of labels or its list of tags, depending on the task.

        These are the true labels, unless `predicted` is given. That has a class index for each row; or, for a
        multi-label task, a table (n_rows, n_classes) of whether each row has each class.
        """
        names = np.array(self.classes, object)
        if self.kind == "multi-label":
            table = self.target_table() if predicted is None else predicted
            return [frozenset(names[row.nonzero()[0]]) for row in table]
        targets = self.targets if predicted is None else predicted
        row_labels = names[targets].tolist()
        if self.row_starts is None:
            return row_labels
        return [row_labels[start:stop] for start, stop in pairwise(self.row_starts.tolist())]

    def take(self, chosen: Ints) -> "Dataset":
        """Return the examples with these indices, in this order."""
        row_starts = None
        rows = chosen
        if self.row_starts is not None:
            row_starts, rows = concatenate_ranges(self.row_starts[chosen], self.row_starts[chosen + 1])
        indices = chosen.tolist()
        return replace(
            self,
            examples=[self.examples[n] for n in indices],
            targets=self.targets[rows],
            weights=self.weights[chosen],
            row_starts=row_starts,
            distributions=None if self.distributions is None else self.distributions[rows],
            lines=[self.lines[n] for n in indices] if self.lines else (),
        )

    def split(self, training: Ints, held_out: Ints) -> "tuple[Dataset, Dataset]":
        """Return the training examples and the held-out examples, given the indices of each."""
        return self.take(training), self.take(held_out)

    def head(self) -> "Dataset":
        """Return the examples that are in memory. For a Dataset, unlike a corpus on disk, that is all of them."""
        return self

    def first_rows(self, n_rows: int) -> "Dataset":
        """Return the examples that begin within the first `n_rows` rows."""
        first_rows = offsets(self.lengths)[:-1]
        return self.take(np.flatnonzero(first_rows < n_rows))

    def batches(self) -> "list[Dataset]":
        """Cut the examples into consecutive batches of about equal work. There is at least one."""
        return [self.take(np.arange(bounds.start, bounds.stop)) for bounds in batch_bounds(self.examples)]

    def training_job(self, n_fits: int = 1, pool: Sequence[Example] = ()) -> AbstractContextManager[None]:
        """Run a `with` block as a job that fits so many models to these examples, and to any unlabelled ones."""
        is_binary = self.kind == "multi-label" or (self.kind == "multiclass" and len(self.classes) == 2)
        kind = "binary" if is_binary else self.kind
        return job_on(
            [*self.examples, *pool] if pool else self.examples, len(self.classes), n_fits * _PASSES_PER_FIT, kind
        )

    def with_weights(self, weights: Floats) -> "Dataset":
        return replace(self, weights=weights)

    def with_classes(self, classes: list[Label]) -> "Dataset":
        """Return the same examples, renumbered by `classes`, which must include all of the present classes."""
        index_of = {label: n for n, label in enumerate(classes)}
        no_label = len(classes)
        new_indices = np.array([*map(index_of.get, self.classes), no_label], np.int32)
        table = None
        if self.distributions is not None:
            table = np.zeros((len(self.targets), len(classes)), self.distributions.dtype)
            table[:, new_indices[:-1]] = self.distributions
        return replace(
            self, classes=classes, targets=new_indices[self.targets], distributions=table, has_given_classes=True
        )


def _from_corpus(corpus: Corpus, weights: Weights | None, tagging: bool | None, classes: Sequence[Label]) -> Dataset:
    """Check and number a Corpus, and record where it came from. Any `weights` replace those of the corpus."""
    _check_task(corpus, tagging)
    if weights is None:
        weights = corpus.weights
    is_tagged = corpus.task != "classify"
    data = _from_examples(as_sentences(corpus.texts), corpus.labels, weights, is_tagged, classes)
    origin = CorpusOrigin(
        name=corpus.name or CorpusOrigin().name,
        columns=corpus.columns,
        target=corpus.target,
        file_columns=corpus.file_columns,
        saved_schema=corpus.schema.to_saved(),
        sampling=corpus.sampling,
    )
    return replace(data, lines=corpus.lines, origin=origin)


def _from_examples(
    examples: list[Example], labels: Labels | None, weights: Weights | None, tagging: bool, classes: Sequence[Label]
) -> Dataset:
    """Check the labels and weights of examples that are already checked, and number the labels."""
    if tagging:
        checked_labels: list[Any] = _checked_tags(examples, labels)
    else:
        checked_labels = as_labels(() if labels is None else labels, len(examples))
    example_weights = as_weights(weights, len(examples))
    if not tagging and list not in set(map(type, checked_labels)):
        all_classes, targets = _number_labels(checked_labels, classes)
        return Dataset(examples, all_classes, targets, example_weights)

    label_lists = [label if isinstance(label, list) else [label] for label in checked_labels]
    lengths = np.array(list(map(len, label_lists)), np.int64)
    all_classes, targets = _number_labels(list(chain.from_iterable(label_lists)), classes)
    if tagging:
        return Dataset(examples, all_classes, targets, example_weights, kind="tagging", row_starts=offsets(lengths))
    rarest, table = _multi_label_targets(targets, lengths, len(all_classes))
    return Dataset(examples, all_classes, rarest, example_weights, kind="multi-label", distributions=table)


def _number_labels(labels: list[Label], classes: Sequence[Label]) -> tuple[list[Label], Ints]:
    """Return `classes` followed by any new ones in sorted order, and the index among those of each label."""
    distinct = sorted_classes(labels)
    matched = as_classes(distinct, classes)
    all_classes = list(dict.fromkeys([*classes, *matched]))
    index_of_class = {name: n for n, name in enumerate(all_classes)}
    index_of_label = {label: index_of_class[name] for label, name in zip(distinct, matched, strict=True)}
    return all_classes, np.fromiter(map(index_of_label.__getitem__, labels), np.int32, len(labels))


def _multi_label_targets(class_indices: Ints, lengths: Ints, n_classes: int) -> tuple[Ints, Bools]:
    """Return each example's rarest class, and a table (n_examples, n_classes) of whether it has each class.

    `class_indices` holds the classes of all the examples end to end, and `lengths` tells how many each one has.
    """
    table = np.zeros((len(lengths), n_classes + 1), bool)
    table[np.arange(len(lengths)).repeat(lengths), class_indices] = True
    # The last column stands for no label. Every example has it, so it is the rarest only where there is no other.
    table[:, -1] = True
    by_rarity = np.argsort(table.sum(axis=0), kind="stable").astype(np.int32)
    rarest = by_rarity[table[:, by_rarity].argmax(axis=1)]
    return rarest, table[:, :-1]


def _check_task(corpus: Corpus, tagging: bool | None) -> None:
    """Refuse a corpus that was read for the other task. With `tagging=None`, either task will do."""
    if tagging and corpus.task == "classify":
        raise CorpusError("This corpus has a label for each text, not for each token. Use a Classifier.")
    if tagging is False and corpus.task != "classify":
        raise CorpusError("This corpus has a tag for each token: use a Tagger, or read it with task='classify'.")


def _split_word_tag_pairs(values: object) -> tuple[list[list[str]], list[list[Label]]]:
    """Split sentences of (word, tag) pairs into sentences of words and lists of tags."""
    sentences = [as_list(sentence, "A sentence") for sentence in as_list(values, "The sentences")]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in chain.from_iterable(sentences)):
        raise CorpusError("Give sentences and their tags, a Corpus, or sentences of (word, tag) pairs.")
    words = [[word for word, _ in sentence] for sentence in sentences]
    tags = [[tag for _, tag in sentence] for sentence in sentences]
    return words, tags


def _has_label_per_token(examples: Sequence[object], labels: Sequence[object]) -> bool:
    """Tell whether every example is a list of tokens, and has as many labels as tokens."""
    contents = (content_of(example) if isinstance(example, dict) else example for example in examples)
    return bool(labels) and all(
        isinstance(tags, list | tuple) and isinstance(words, list | tuple) and len(words) == len(tags)
        for words, tags in zip(contents, labels, strict=False)
    )


def _checked_tags(examples: list[Example], tags: Labels | None) -> list[list[Label]]:
    """Return each sentence's tags, after checking that there is exactly one for each token."""
    tag_lists = as_list(tags, "The tags")
    if tag_lists and isinstance(tag_lists[0], str | int | float):
        raise CorpusError("A tagger needs a tag for each token, and these are a label for each text.")
    tag_lists = [as_list(sentence_tags, "A sentence's tags") for sentence_tags in tag_lists]
    if len(tag_lists) != len(examples):
        raise CorpusError(f"There are {len(examples):,} sentences but {len(tag_lists):,} lists of tags.")
    for number, (words, sentence_tags) in enumerate(zip(map(content_of, examples), tag_lists, strict=True)):
        if isinstance(words, str) and words:
            raise CorpusError(f"Sentence {number} is a string. Give its tokens as a list, one for each tag.")
        if len(words) != len(sentence_tags):
            raise CorpusError(f"Sentence {number} has {len(words):,} tokens but {len(sentence_tags):,} tags.")

    all_tags = list(chain.from_iterable(tag_lists))
    all_tags = as_labels(all_tags, len(all_tags))
    if list in set(map(type, all_tags)):
        raise CorpusError("A token has a list of tags. Give it one.")
    starts = length_offsets(tag_lists)
    return [all_tags[start:stop] for start, stop in pairwise(starts.tolist())]
