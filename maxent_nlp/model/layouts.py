"""Laying out the weights that templates call for, and converting a layout to and from plain data.

`WeightLayout` explains dense columns, cells and listed weights.
"""

from typing import Any

import numpy as np

from maxent_nlp.features.extractor import BIAS, FeatureBlock
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.saved_arrays import checked_array, require
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.templates.schema import Template

# A rule that a person wrote must not be outweighed by the many n-grams, so it gets a wider prior beside them.
# That is not needed with length scaling, which already shrinks the n-grams about tenfold.
RULE_VARIANCE = 100.0
_SIGNS = {None: 0, "positive": 1, "negative": -1}


def template_variances(spec: FeatureSpec) -> Floats:
    """Return the prior variance of each column, from its template alone."""
    return np.array([_block_variance(spec, block) for block in spec.blocks]).repeat(np.diff(spec.block_starts))


def _block_variance(spec: FeatureSpec, block: FeatureBlock) -> float:
    has_unscaled_families = bool(spec.extractor.families) and not spec.config.file.settings.length_scaling
    is_rule = not block.template.is_family and block.template is not BIAS
    return block.template.strength * (RULE_VARIANCE if is_rule and has_unscaled_families else 1.0)


class LayoutBuilder:
    """A WeightLayout under construction. It starts with the plain columns; add the others in column order.

    A plain column gets a weight for every label or, with `observed_pairs`, for the labels that were seen with it.
    Those are (starts, labels), where column j was seen with labels[starts[j]:starts[j+1]].
    """

    def __init__(self, spec: FeatureSpec, variances: Floats, observed_pairs: tuple[Ints, Ints] | None) -> None:
        self._n_labels = len(spec.config.labels)
        n_plain_blocks = sum(block.is_plain for block in spec.blocks)
        n_plain = int(spec.block_starts[n_plain_blocks])
        self.n_dense = n_plain if observed_pairs is None else 0
        self._n_sparse = n_plain - self.n_dense
        self._dense_variances = variances[: self.n_dense]

        starts, labels = observed_pairs or (np.zeros(1, np.int64), np.zeros(0, np.int32))
        cells_per_column = np.diff(starts[: self._n_sparse + 1])
        self.n_listed = int(cells_per_column.sum())
        self._cells = [(cells_per_column, labels[: self.n_listed], np.arange(self.n_listed, dtype=np.int32))]
        self._variances = [variances[self.n_dense : n_plain].repeat(cells_per_column)]
        self._signs = [np.zeros(self.n_listed, np.int8)]
        self._means: list[Floats] = []  # only of the weights from `add_weights`; those of plain columns have mean 0

    def add_cells(self, cells_per_column: Ints, labels: Ints, weights: Ints) -> None:
        """Add the next columns. `labels` and `weights` give the label and the listed weight of each of their cells."""
        self._cells.append((cells_per_column, labels, weights))

    def add_weights(self, template: Template, variances: Floats) -> None:
        """Add a listed weight for each variance, with the template's sign and prior. They count on from `n_listed`."""
        self._variances.append(variances)
        self._signs.append(np.full(len(variances), _SIGNS[template.sign], np.int8))
        self._means.append(np.full(len(variances), template.prior))
        self.n_listed += len(variances)

    def layout(self, n_plain_rules: int = 0) -> WeightLayout:
        cells_per_column, labels, weights = zip(*self._cells, strict=True)
        n_weights = self.n_dense * self._n_labels + self.n_listed
        added_means = np.concatenate([[], *self._means])
        return WeightLayout(
            n_labels=self._n_labels,
            dense_variance=self._dense_variances,
            cell_starts=offsets(np.concatenate(cells_per_column)),
            cell_labels=np.concatenate(labels, dtype=np.int32),
            cell_weights=np.concatenate(weights, dtype=np.int32),
            listed_variance=np.concatenate(self._variances),
            listed_signs=np.concatenate(self._signs),
            mean=np.pad(added_means, (n_weights - len(added_means), 0)) if added_means.any() else None,
            n_sparse=self._n_sparse,
            n_plain_rules=n_plain_rules,
        )


def classifier_layout(
    spec: FeatureSpec, variances: Floats, observed_pairs: tuple[Ints, Ints] | None = None
) -> WeightLayout:
    """Lay out a classifier's weights, given the prior variance of each column.

    A column whose template names y gets one weight, which the labels that pass its test share.
    """
    n_labels = len(spec.config.labels)
    builder = LayoutBuilder(spec, variances, observed_pairs)
    first_weights: dict[int, int] = {}  # the blocks of one template share its weights
    for block, columns in spec.block_columns():
        if block.is_plain:
            continue
        n_columns = columns.stop - columns.start
        if block.mask is None:
            labels = np.arange(n_labels)
            weights_per_column = n_labels
        else:
            labels = np.flatnonzero(np.broadcast_to(block.mask[0, 0], n_labels))
            weights_per_column = 1
        first_weight = first_weights.setdefault(id(block.template), builder.n_listed)
        cell_weights = np.arange(n_columns * weights_per_column).repeat(len(labels) // weights_per_column)
        builder.add_cells(np.full(n_columns, len(labels)), np.tile(labels, n_columns), first_weight + cell_weights)
        if first_weight == builder.n_listed:  # no earlier block has added these weights
            builder.add_weights(block.template, variances[columns].repeat(weights_per_column))
    n_plain_rules = sum(block.is_plain and not block.family for block in spec.blocks)
    return builder.layout(n_plain_rules if spec.extractor.families else 0)


def layout_to_data(layout: WeightLayout) -> dict[str, int | Array]:
    """Return which pairs have weights, as plain data. The prior matters only in training, so it is not kept."""
    return {
        "n_dense": layout.n_dense,
        "cell_starts": layout.cell_starts,
        "cell_labels": layout.cell_labels,
        "cell_weights": layout.cell_weights,
        "signs": layout.listed_signs,
    }


def layout_from_data(data: dict[str, Any], n_columns: int, n_labels: int) -> WeightLayout:
    """Rebuild a layout, and check its indices. Every weight gets the variance 1."""
    n_dense = data["n_dense"]
    signs = checked_array(data["signs"], (np.int8,))
    require(type(n_dense) is int and 0 <= n_dense <= n_columns, "layout")
    labels = checked_array(data["cell_labels"], (np.int32,), below=n_labels)
    weights = checked_array(data["cell_weights"], (np.int32,), len(labels), below=len(signs))
    starts = checked_array(data["cell_starts"], (np.int64,), n_columns - n_dense + 1, below=len(labels) + 1)
    require(starts[0] == 0 and (np.diff(starts) >= 0).all(), "cells")
    return WeightLayout(
        n_labels=n_labels,
        dense_variance=np.ones(n_dense),
        cell_starts=starts,
        cell_labels=labels,
        cell_weights=weights,
        listed_variance=np.ones(len(signs)),
        listed_signs=signs,
    )
