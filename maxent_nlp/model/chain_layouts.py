"""From tagging templates to the weights that they call for."""

from collections.abc import Callable

import numpy as np

from maxent_nlp.errors import TrainingError
from maxent_nlp.features.extractor import FeatureBlock
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.layouts import LayoutBuilder
from maxent_nlp.objective.chain.layout import Cells, ChainLayout, earlier_tags, slot_keys, slot_parts
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import kept_entries
from maxent_nlp.store.shard import Shard
from maxent_nlp.templates import tree

SeenCells = Callable[[FeatureBlock, slice], Ints]  # the distinct `cell_keys` of a block, over all the training data
_MOST_CELLS = 50_000_000  # of one template


def constant_columns(spec: FeatureSpec) -> Ints:
    spans = [span for block, span in spec.spans() if block.family is None and block.condition is None]
    return np.array([s.start for s in spans if spec.block_of(s.start).template.value != "real"], np.int64)


def tagger_layout(
    spec: FeatureSpec, variances: Floats, seen_cells: SeenCells, observed_pairs: tuple[Ints, Ints] | None
) -> ChainLayout:
    """`variances` is by column. With `observed_pairs`, a family has weights only for the labels seen with it."""
    n_labels = len(spec.config.labels)
    builder = LayoutBuilder(spec, variances, observed_pairs)
    observed = observed_pairs is not None
    keys = [np.zeros(0, np.int64)]
    first_weights: dict[int, int] = {}  # the variants of one rule share its weights
    for block, span in spec.spans():
        if block.is_plain:
            continue
        template = block.template
        own_cells, labels, local = _cells(block, span, seen_cells, n_labels, observed and block.family is not None)
        if template.is_family:
            local = np.unique(local, return_inverse=True)[1]
        first = first_weights.setdefault(id(block if template.is_family else template), builder.n_listed)
        own_keys, counts = np.unique(own_cells, return_counts=True)
        keys.append(own_keys)
        builder.add_cells(counts, labels, first + local)
        if first == builder.n_listed:
            size = int(local.max(initial=-1)) + 1 if template.is_family else 1 if _names_y(block) else n_labels
            own_variances = np.ones(size)
            own_variances[local] = variances[slot_parts(own_cells, n_labels)[0]]
            builder.add_weights(template, own_variances)
    return ChainLayout(builder.layout(), np.concatenate(keys), spec.n_columns, constant_columns(spec))


def _names_y(block: FeatureBlock) -> bool:
    condition = block.template.condition
    return condition is not None and any(isinstance(n, tree.Label) and not n.back for n in tree.walk(condition))


def _cells(
    block: FeatureBlock, span: slice, seen_cells: SeenCells, n_labels: int, observed: bool
) -> tuple[Ints, Ints, Ints]:
    """Each cell's slot key, in ascending order; its label; and a number that cells with one weight share."""
    mask: Bools = np.ones((1, 1, 1), bool) if block.mask is None else block.mask
    names_y = _names_y(block)
    combinations, seen = np.arange(span.start, span.stop) * (n_labels + 2) ** 2, None
    if block.history or (observed and not names_y):
        seen = seen_cells(block, span)
        combinations = np.unique(seen // n_labels) if block.history else combinations
    columns, *values = slot_parts(combinations, n_labels)
    # An earlier tag that is among the values is settled by the combination. One that is only tested runs over the mask.
    axes = [
        value[:, None] if back in block.history else np.arange(size)[None] if size > 1 else np.full((1, 1), -1)
        for back, value, size in zip((1, 2), values, mask.shape[1::-1], strict=True)
    ]
    previous, before_previous = axes[0][:, None, :], axes[1][:, :, None]
    shape = len(columns), before_previous.shape[1], previous.shape[2], n_labels
    if np.prod(shape, dtype=float) > _MOST_CELLS * (20 if observed else 1):
        raise TrainingError(
            f"'{block.template.name}' has too many combinations of values and tags. "
            "Use --pairs observed or a higher min_count, or test fewer earlier tags."
        )
    whole = np.broadcast_to(mask, (n_labels + 1, n_labels + 1, n_labels))
    holds = np.broadcast_to(whole[before_previous, previous], shape)
    if seen is not None and observed and not names_y:
        is_seen = np.zeros((len(columns), n_labels), bool)
        is_seen[combinations.searchsorted(seen // n_labels), seen % n_labels] = True
        holds = holds & is_seen[:, None, None]
    owners, second, first, labels = holds.nonzero()
    previous, before_previous = (
        np.broadcast_to(a, shape[:3])[owners, second, first] for a in (previous, before_previous)
    )
    keys = slot_keys(columns[owners], previous, before_previous, n_labels)
    order = keys.argsort(kind="stable")
    return keys[order], labels[order], (owners if names_y else owners * n_labels + labels)[order]


def cell_keys(history: tuple[int, ...], cells: Cells, n_labels: int) -> Ints:
    """slot key · n_labels + label of each distinct cell, keeping only the earlier tags that `history` names."""
    earlier = (tags if back in history else np.array(-1) for back, tags in enumerate(cells[1:3], 1))
    return np.unique(slot_keys(cells.columns, next(earlier), next(earlier), n_labels) * n_labels + cells.labels)


def cells_in(shard: Shard, span: slice, n_labels: int) -> Cells:
    """Every occurrence of these columns, with its token's tag and the two before. No weight is named."""
    assert shard.sequences is not None
    own = kept_entries(shard.matrix, (shard.matrix.columns >= span.start) & (shard.matrix.columns < span.stop))
    rows, (previous, before_previous) = own.entry_rows(), earlier_tags(shard.targets, shard.sequences, n_labels)
    return Cells(own.columns, previous[rows], before_previous[rows], shard.targets[rows], rows[:0])
