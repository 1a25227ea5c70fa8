"""Fitting a FeatureSpec to examples in memory. The same pass over the examples gives their feature matrices."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from maxent_nlp.engine.machine import Machine
from maxent_nlp.features.entries import Entries
from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.features.vocabulary import Vocabulary, VocabularyBuilder
from maxent_nlp.runtime import progress
from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.memory import return_memory_to_os
from maxent_nlp.runtime.parallel import OrderedStages, thread_map
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.text.examples import Example

_FEW_BATCHES = 16  # with no more than this, handing freed memory back to the system is not worth its time


class VocabularyGrowth(NamedTuple):
    """An existing vocabulary that a fit is to add to."""

    vocabulary: Vocabulary
    keeps_rare: bool  # whether every new feature is kept, whatever `min_count` says


class _BatchEntries(NamedTuple):
    """The features of one batch, before the columns are known."""

    families: list[Entries]  # their ids are nodes of the builder's tries
    rules: Entries


def fit_transform(
    extractor: Extractor, batches: Sequence[Sequence[Example]], growth: VocabularyGrowth | None = None
) -> tuple[FeatureSpec, list[Matrix]]:
    """Return the spec of these examples, and a matrix for each batch."""
    extractor = extractor.with_frequencies(batches)
    extractor.has_read_a_corpus = True
    builder, min_counts = _start_vocabulary(extractor, growth)
    is_large = len(batches) > _FEW_BATCHES

    entries = _count_batches(extractor, builder, batches)
    for trie in builder.tries:
        trie.release_slots()
    return_memory_to_os(is_large)

    spec, columns_by_node = _freeze(extractor, builder, min_counts)
    builder.tries.clear()
    builder.supports.clear()
    return_memory_to_os(is_large)

    matrices = list(thread_map(partial(_to_matrix, spec, columns_by_node), entries))
    return_memory_to_os(is_large)
    return spec, matrices


def _start_vocabulary(extractor: Extractor, growth: VocabularyGrowth | None) -> tuple[VocabularyBuilder, list[int]]:
    """Return the builder to count into, and for each family the support that a feature needs to become a column."""
    min_counts = [block.template.min_count for block in extractor.family_blocks]
    if growth is None:
        return VocabularyBuilder(len(extractor.families)), min_counts
    min_counts = [1 if growth.keeps_rare else max(count, 1) for count in min_counts]
    # Every old column starts with enough support. So it stays, and every old trie node keeps its number.
    supports = [is_column * count for is_column, count in zip(growth.vocabulary.is_column, min_counts, strict=True)]
    return VocabularyBuilder.of(growth.vocabulary, supports), min_counts


def _count_batches(
    extractor: Extractor, builder: VocabularyBuilder, batches: Sequence[Sequence[Example]]
) -> list[_BatchEntries]:
    """Count the batches into the builder on several threads, and return the entries of each."""
    machine = Machine(extractor.routines.program, builder.symbols)

    def stages(batch: Sequence[Example]) -> Iterator[Callable[[], Entries]]:
        return builder.stages(extractor, machine, extractor.tokenize(batch))

    # A family numbers its features in the order of the batches, but two batches can be at different families.
    ordered_stages = OrderedStages()
    results = thread_map(lambda n: ordered_stages.run(n, partial(stages, batches[n])), range(len(batches)))
    entries = []
    with progress.bar("Finding features", sum(map(len, batches)), "texts") as advance:
        for batch, (*families, rules) in zip(batches, results, strict=True):
            entries.append(_BatchEntries(families, rules))
            advance(len(batch))
    return entries


def _freeze(extractor: Extractor, builder: VocabularyBuilder, min_counts: list[int]) -> tuple[FeatureSpec, list[Ints]]:
    """Return the spec, and for each family the column of each node of the builder's trie, or -1 if it has none."""
    vocabulary, kept_nodes = builder.freeze(min_counts)
    spec = FeatureSpec(extractor, vocabulary)
    columns_by_node = [np.full(trie.size, -1, np.int32) for trie in builder.tries]
    for columns, nodes, kept_columns in zip(columns_by_node, kept_nodes, spec.node_columns, strict=True):
        columns[nodes] = kept_columns
    return spec, columns_by_node


def _to_matrix(spec: FeatureSpec, columns_by_node: list[Ints], batch: _BatchEntries) -> Matrix:
    """Return the matrix of a batch. This empties `batch.families`, so that their memory is freed early."""
    families = [
        entries._replace(ids=columns.take(entries.ids))
        for entries, columns in zip(batch.families, columns_by_node, strict=True)
    ]
    batch.families.clear()
    return spec.assemble(families, batch.rules)
