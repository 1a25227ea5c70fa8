"""Making a model smaller: keep the features that move the scores most, and round their weights to a few values."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from maxent_nlp.errors import ModelError
from maxent_nlp.features.length_scaling import LengthScaling
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.features.vocabulary import VocabularyBuilder
from maxent_nlp.model.chain_layouts import ANY_TAG, constant_columns
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.objective.chain.layout import ChainLayout, slot_keys
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import concatenate_ranges

DEFAULT_FEATURES = 100_000
_STEPS_PER_TYPICAL_WEIGHT = 8
_LENGTH_WEIGHTS_PER_DOUBLING = 4  # length weights are rounded on a logarithmic scale
_TINY = 1e-30  # stands in for 0 in a logarithm or a divisor

Compressible = TypeVar("Compressible", ClassificationModel, TaggingModel)


def compress(model: Compressible, features: int | None = None) -> Compressible:
    """Return a smaller model that keeps at most `features` of the families' columns.

    Rules, and a tagger's families that read an earlier tag, are all kept, and their weights are not rounded.
    """
    features = DEFAULT_FEATURES if features is None else features
    if not isinstance(features, int | np.integer) or features < 1:
        raise ModelError(f"The number of features to keep must be a whole number, 1 or more, not {features!r}.")
    # The first `n_direct` columns of the layout are those of the spec. A tagger's other columns are slots.
    if isinstance(model, TaggingModel):
        layout = model.layout.flat
        n_direct = model.layout.n_plain
        support = model.column_support()
    else:
        layout = model.layout
        n_direct = model.spec.n_columns
        support = np.ones(n_direct) if model.support is None else model.support.astype(float)

    importance = support[:n_direct] * _squared_weights(layout, model.weights)[:n_direct]  # share of the squared scores
    is_kept = _choose_columns(model.spec, importance, features)
    kept_direct = np.flatnonzero(is_kept[:n_direct])
    kept_slots = np.arange(n_direct, layout.n_columns)
    layout, weight_indices = _pruned_layout(layout, np.concatenate([kept_direct, kept_slots]))
    spec = _pruned_spec(model.spec, is_kept)
    weights = model.weights[weight_indices].astype(np.float32)
    kept_support = support[is_kept]

    if not model.compressed:
        for block, columns in spec.block_columns():  # a family's weights share a scale, which may be far from another's
            if block.family and columns.start < columns.stop <= len(kept_direct):
                _round_weights(weights, layout, columns, kept_support)

    smaller = replace(model, spec=spec, weights=weights, support=kept_support, compressed=True)
    if isinstance(smaller, TaggingModel):
        # Every dropped column came before those that have slots, so all the slot keys move down by the same amount.
        n_dropped = np.array(n_direct - len(kept_direct))
        keys = smaller.layout.keys - slot_keys(n_dropped, ANY_TAG, ANY_TAG, layout.n_labels)
        return replace(smaller, layout=ChainLayout(layout, keys, spec.n_columns, constant_columns(spec)))
    scaling = _pruned_scaling(smaller.scaling, support, is_kept) if smaller.scaling else None
    return replace(smaller, layout=layout, scaling=scaling, counts=None)


def _squared_weights(layout: WeightLayout, weights: Floats) -> Floats:
    """Return the sum of each column's squared weights."""
    dense, listed = layout.split(weights)
    n_listed_columns = layout.n_columns - layout.n_dense
    cell_columns = np.arange(n_listed_columns).repeat(np.diff(layout.cell_starts))
    listed_sums = np.bincount(cell_columns, weights=listed[layout.cell_weights] ** 2, minlength=n_listed_columns)
    return np.concatenate([np.einsum("jk,jk->j", dense, dense), listed_sums])


def _choose_columns(spec: FeatureSpec, importance: Floats, n_features: int) -> Bools:
    """Tell which columns to keep: the families' most important, every rule, and all beyond the end of `importance`."""
    is_optional = spec.columns_where(lambda block: block.family)
    is_optional[len(importance) :] = False
    importance = importance * is_optional[: len(importance)]
    best = np.argsort(-importance, kind="stable")[:n_features]
    is_kept = ~is_optional
    is_kept[best[importance[best] > 0]] = True
    return is_kept


def _pruned_spec(spec: FeatureSpec, is_kept: Bools) -> FeatureSpec:
    """Return a spec with only the kept columns."""
    # Give each kept node a support of 1. A node that is only a prefix has column -1, which reads the appended False.
    is_kept = np.append(is_kept, False)
    supports = [is_kept[columns] for columns in spec.node_columns]
    vocabulary, _ = VocabularyBuilder.of(spec.vocabulary, supports).freeze(min_counts=[1] * len(supports))
    return FeatureSpec(spec.extractor, vocabulary)


def _pruned_layout(old: WeightLayout, columns: Ints) -> tuple[WeightLayout, Ints]:
    """Return the layout of these columns, and the old index of each of its weights."""
    dense_columns = columns[columns < old.n_dense]
    listed_columns = columns[columns >= old.n_dense] - old.n_dense
    cell_starts, cells = concatenate_ranges(old.cell_starts[listed_columns], old.cell_starts[listed_columns + 1])
    listed_weights, cell_weights = np.unique(old.cell_weights[cells], return_inverse=True)
    layout = WeightLayout(
        n_labels=old.n_labels,
        dense_variance=old.dense_variance[dense_columns],
        cell_starts=cell_starts,
        cell_labels=old.cell_labels[cells],
        cell_weights=cell_weights.astype(np.int32),
        listed_variance=old.listed_variance[listed_weights],
        listed_signs=old.listed_signs[listed_weights],
    )
    dense_indices = (dense_columns[:, None] * old.n_labels + np.arange(old.n_labels)).ravel()
    listed_indices = listed_weights.astype(np.int64) + old.first_listed
    return layout, np.concatenate([dense_indices, listed_indices])


def _round_weights(weights: Floats, layout: WeightLayout, columns: slice, support: Floats) -> None:
    """Round the weights of these columns in place. The step is a power of two, so that families share their values."""
    cell_columns, _, indices = layout.cells(np.arange(columns.start, columns.stop))
    family_weights = weights[indices]
    family_support = support[columns]
    typical = np.sqrt((family_support[cell_columns] * family_weights**2).sum() / family_support.sum() / 2)
    step = np.exp2(np.floor(np.log2(max(typical, _TINY) / _STEPS_PER_TYPICAL_WEIGHT)))
    weights[indices] = np.round(family_weights / step) * step + 0.0  # adding 0.0 turns -0.0 into 0.0


def _pruned_scaling(scaling: LengthScaling, support: Floats, is_kept: Bools) -> LengthScaling:
    """Return the scaling of the kept columns. They make up for the others, so an average text keeps its length."""
    kept_squares = np.maximum(scaling.mean_squares(support * is_kept), _TINY)
    factors = np.append(scaling.mean_squares(support) / kept_squares, 1)  # by group; that of rules is -1, the last
    length_weights = (scaling.length_weights * factors[scaling.groups])[is_kept]
    levels = np.round(np.log2(np.maximum(length_weights, _TINY)) * _LENGTH_WEIGHTS_PER_DOUBLING)
    rounded = np.exp2(levels / _LENGTH_WEIGHTS_PER_DOUBLING).astype(np.float32)
    return LengthScaling(scaling.groups[is_kept], rounded, scaling.min_squared_lengths)
