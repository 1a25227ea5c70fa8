"""Laying out the weights that a tagger's templates call for.

A slot is a column under given earlier tags, and a cell is a slot with a label. Among earlier tags, n_labels stands for
BOS and -1 for any tag. `objective/chain/layout.py` has the keys that number the slots.
"""

from collections.abc import Callable

import numpy as np

from maxent_nlp.errors import TrainingError
from maxent_nlp.features.extractor import FeatureBlock
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.layouts import LayoutBuilder
from maxent_nlp.objective.chain.layout import ChainCells, ChainLayout, earlier_tags, slot_keys, slot_parts
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import filter_entries
from maxent_nlp.store.shard import Shard
from maxent_nlp.templates import tree

SeenCells = Callable[[FeatureBlock, slice], Ints]  # the distinct `cell_keys` of a block, over all the training data

ANY_TAG = np.array(-1)
_MAX_CELLS = 50_000_000  # of one template
_MAX_CANDIDATE_CELLS = 20 * _MAX_CELLS  # where only those that were observed will be kept


def constant_columns(spec: FeatureSpec) -> Ints:
    """Return the columns that are 1 at every token."""
    constant = [
        columns.start
        for block, columns in spec.block_columns()
        if block.family is None and block.condition is None and block.template.value != "real"
    ]
    return np.array(constant, np.int64)


def tagger_layout(
    spec: FeatureSpec, variances: Floats, seen_cells: SeenCells, observed_pairs: tuple[Ints, Ints] | None
) -> ChainLayout:
    """Lay out a tagger's weights, given the prior variance of each column.

    With `observed_pairs`, a family has weights only for the labels that were seen with it.
    """
    n_labels = len(spec.config.labels)
    builder = LayoutBuilder(spec, variances, observed_pairs)
    keys = [np.zeros(0, np.int64)]
    first_weights: dict[int, int] = {}  # the blocks of one rule share its weights
    for block, columns in spec.block_columns():
        if block.is_plain:
            continue
        template = block.template
        only_observed = observed_pairs is not None and block.family is not None
        cell_slots, cell_labels, cell_weights = _block_cells(block, columns, seen_cells, n_labels, only_observed)
        if template.is_family:
            cell_weights = np.unique(cell_weights, return_inverse=True)[1]  # close the gaps in the numbering
            n_weights = int(cell_weights.max(initial=-1)) + 1
        else:
            n_weights = 1 if _condition_names_y(block) else n_labels
        first_weight = first_weights.setdefault(id(block if template.is_family else template), builder.n_listed)
        slots, cells_per_slot = np.unique(cell_slots, return_counts=True)
        keys.append(slots)
        builder.add_cells(cells_per_slot, cell_labels, first_weight + cell_weights)
        if first_weight == builder.n_listed:  # no earlier block has added these weights
            weight_variances = np.ones(n_weights)
            weight_variances[cell_weights] = variances[slot_parts(cell_slots, n_labels)[0]]
            builder.add_weights(template, weight_variances)
    return ChainLayout(builder.layout(), np.concatenate(keys), spec.n_columns, constant_columns(spec))


def cells_in(shard: Shard, columns: slice, n_labels: int) -> ChainCells:
    """Return every occurrence of these columns, with its token's tag and the two before. `weights` is left empty."""
    assert shard.sentence_starts is not None
    is_wanted = (shard.matrix.columns >= columns.start) & (shard.matrix.columns < columns.stop)
    matrix = filter_entries(shard.matrix, is_wanted)
    rows = matrix.entry_rows()
    previous, before_previous = earlier_tags(shard.targets, shard.sentence_starts, n_labels)
    return ChainCells(
        matrix.columns, previous[rows], before_previous[rows], labels=shard.targets[rows], weights=rows[:0]
    )


def cell_keys(history: tuple[int, ...], cells: ChainCells, n_labels: int) -> Ints:
    """Return slot key · n_labels + label for each distinct cell. Only the earlier tags in `history` tell them apart."""
    previous = cells.previous if 1 in history else ANY_TAG
    before_previous = cells.before_previous if 2 in history else ANY_TAG
    return np.unique(slot_keys(cells.columns, previous, before_previous, n_labels) * n_labels + cells.labels)


def _condition_names_y(block: FeatureBlock) -> bool:
    """Tell whether the template tests the current label. Its labels then share one weight."""
    condition = block.template.condition
    if condition is None:
        return False
    return any(isinstance(node, tree.Label) and node.back == 0 for node in tree.walk(condition))


def _block_cells(
    block: FeatureBlock, columns: slice, seen_cells: SeenCells, n_labels: int, only_observed: bool
) -> tuple[Ints, Ints, Ints]:
    """Return three arrays by cell: its slot key, ascending; its label; and a number that cells of one weight share."""
    names_y = _condition_names_y(block)
    drops_unseen_labels = only_observed and not names_y
    seen = seen_cells(block, columns) if block.history or drops_unseen_labels else np.zeros(0, np.int64)
    # A combination is a column with those earlier tags that are among the template's values. It is held as a slot key.
    if block.history:
        combinations = np.unique(seen // n_labels)
    else:
        combinations = slot_keys(np.arange(columns.start, columns.stop), ANY_TAG, ANY_TAG, n_labels)
    combination_columns, previous_values, before_previous_values = slot_parts(combinations, n_labels)

    # The candidate cells form a grid with the axes (combination, y[i-2], y[i-1], y).
    mask: Bools = np.ones((1, 1, 1), bool) if block.mask is None else block.mask
    before_previous = _tag_axis(before_previous_values, 2 in block.history, mask.shape[0])[:, :, None]
    previous = _tag_axis(previous_values, 1 in block.history, mask.shape[1])[:, None, :]
    shape = len(combinations), before_previous.shape[1], previous.shape[2], n_labels
    if np.prod(shape, dtype=float) > (_MAX_CANDIDATE_CELLS if only_observed else _MAX_CELLS):
        raise TrainingError(
            f"'{block.template.name}' has too many combinations of values and tags. "
            "Use --pairs observed or a higher min_count, or test fewer earlier tags."
        )
    full_mask = np.broadcast_to(mask, (n_labels + 1, n_labels + 1, n_labels))
    is_cell = np.broadcast_to(full_mask[before_previous, previous], shape)
    if drops_unseen_labels:
        is_seen = np.zeros((len(combinations), n_labels), bool)
        is_seen[combinations.searchsorted(seen // n_labels), seen % n_labels] = True
        is_cell = is_cell & is_seen[:, None, None]

    grid_indices = is_cell.nonzero()
    cell_combinations, labels = grid_indices[0], grid_indices[3]
    cell_previous = np.broadcast_to(previous, shape[:3])[grid_indices[:3]]
    cell_before_previous = np.broadcast_to(before_previous, shape[:3])[grid_indices[:3]]
    keys = slot_keys(combination_columns[cell_combinations], cell_previous, cell_before_previous, n_labels)
    weight_numbers = cell_combinations if names_y else cell_combinations * n_labels + labels
    order = keys.argsort(kind="stable")
    return keys[order], labels[order], weight_numbers[order]


def _tag_axis(values: Ints, is_value: bool, mask_size: int) -> Ints:
    """Return the tags that y[i-1] or y[i-2] runs over, with shape (n_combinations or 1, n_tags)."""
    if is_value:  # each combination settles the tag
        return values[:, None]
    if mask_size > 1:  # the condition tests the tag, so it runs over the mask
        return np.arange(mask_size)[None]
    return np.full((1, 1), ANY_TAG)
