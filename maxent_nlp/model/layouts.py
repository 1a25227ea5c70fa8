"""From templates to the weights that they call for, and that layout as plain data."""

from typing import Any

import numpy as np

from maxent_nlp.features.extractor import BIAS, FeatureBlock
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.runtime.stored import checked, require
from maxent_nlp.templates.schema import Template

# A rule that a person wrote must not drown among n-grams. Scaling by length already shrinks those about tenfold.
RULE_VARIANCE = 100.0
_SIGNS = {None: 0, "positive": 1, "negative": -1}


def block_variance(spec: FeatureSpec, block: FeatureBlock) -> float:
    competes = spec.extractor.families and not spec.config.file.settings.length_scaling
    is_rule = not block.template.is_family and block.template is not BIAS
    return block.template.strength * (RULE_VARIANCE if is_rule and competes else 1.0)


def template_variances(spec: FeatureSpec) -> Floats:
    """The prior variance of each column, from its template alone."""
    return np.array([block_variance(spec, block) for block in spec.blocks]).repeat(np.diff(spec.block_starts))


class LayoutBuilder:
    """Lays out the plain columns, and then takes the others' cells and weights in column order.

    Plain columns get a weight for every label or, given `observed_pairs`, for those.
    """

    def __init__(self, spec: FeatureSpec, variances: Floats, observed: tuple[Ints, Ints] | None) -> None:
        self._n_labels = len(spec.config.labels)
        n_plain = int(spec.block_starts[sum(block.is_plain for block in spec.blocks)])
        self.n_dense = n_plain if observed is None else 0
        starts, labels = observed or (np.zeros(1, np.int64), np.zeros(0, np.int32))
        sizes = np.diff(starts[: n_plain - self.n_dense + 1])
        self.n_listed = int(sizes.sum())
        self._dense_variances = variances[: self.n_dense]
        self._cells = [(sizes, labels[: self.n_listed], np.arange(self.n_listed, dtype=np.int32))]
        self._variances = [variances[self.n_dense : n_plain].repeat(sizes)]
        self._signs = [np.zeros(self.n_listed, np.int8)]
        self._means: list[Floats] = []  # of the weights added since

    def add_cells(self, per_column: Ints, labels: Ints, weights: Ints) -> None:
        self._cells.append((per_column, labels, weights))

    def add_weights(self, template: Template, variances: Floats) -> None:
        """They are numbered from `n_listed`."""
        self._variances.append(variances)
        self._signs.append(np.full(len(variances), _SIGNS[template.sign], np.int8))
        self._means.append(np.full(len(variances), template.prior))
        self.n_listed += len(variances)

    def layout(self, n_dense_rules: int = 0) -> WeightLayout:
        per_column, labels, weights = zip(*self._cells, strict=True)
        mean, n_weights = np.concatenate([[], *self._means]), self.n_dense * self._n_labels + self.n_listed
        return WeightLayout(
            self._n_labels,
            self._dense_variances,
            offsets(np.concatenate(per_column)),
            np.concatenate(labels, dtype=np.int32),
            np.concatenate(weights, dtype=np.int32),
            np.concatenate(self._variances),
            np.concatenate(self._signs),
            np.pad(mean, (n_weights - len(mean), 0)) if mean.any() else None,
            n_dense_rules,
        )


def classifier_layout(spec: FeatureSpec, variances: Floats, observed: tuple[Ints, Ints] | None = None) -> WeightLayout:
    """A column whose template names y gets one weight."""
    n_labels, builder = len(spec.config.labels), LayoutBuilder(spec, variances, observed)
    first_weight: dict[int, int] = {}  # the variants of one rule share its weight
    for block, columns in spec.spans():
        if block.is_plain:
            continue
        n_columns = columns.stop - columns.start
        own = np.arange(n_labels) if block.mask is None else np.flatnonzero(np.broadcast_to(block.mask[0, 0], n_labels))
        per_column = n_labels if block.mask is None else 1
        first = first_weight.setdefault(id(block.template), builder.n_listed)
        weights = first + np.arange(n_columns * per_column).repeat(len(own) // per_column)
        builder.add_cells(np.full(n_columns, len(own)), np.tile(own, n_columns), weights)
        if first == builder.n_listed:
            builder.add_weights(block.template, variances[columns].repeat(per_column))
    n_rules = sum(block.is_plain and not block.family for block in spec.blocks)
    return builder.layout(n_rules if builder.n_dense and spec.extractor.families else 0)


def layout_to_data(layout: WeightLayout) -> dict[str, Any]:
    """Which pairs have weights. The prior has done its work by now, and is not kept."""
    return {
        "n_dense": layout.n_dense,
        "cell_starts": layout.cell_starts,
        "cell_labels": layout.cell_labels,
        "cell_weights": layout.cell_weights,
        "signs": layout.listed_signs,
    }


def layout_from_data(data: dict[str, Any], n_columns: int, n_labels: int) -> WeightLayout:
    n_dense, signs = data["n_dense"], checked(data["signs"], (np.int8,))
    require(type(n_dense) is int and 0 <= n_dense <= n_columns, "layout")
    labels = checked(data["cell_labels"], (np.int32,), below=n_labels)
    weights = checked(data["cell_weights"], (np.int32,), len(labels), below=len(signs))
    starts = checked(data["cell_starts"], (np.int64,), n_columns - n_dense + 1, below=len(labels) + 1)
    require(starts[0] == 0 and (np.diff(starts) >= 0).all(), "cells")
    return WeightLayout(n_labels, np.ones(n_dense), starts, labels, weights, np.ones(len(signs)), signs)
