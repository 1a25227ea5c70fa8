"""A smaller model: the features that move the scores most, with weights rounded to a few values."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from maxent_nlp.errors import ModelError
from maxent_nlp.features.length_scaling import Scaling
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.features.vocabulary import VocabularyBuilder
from maxent_nlp.model.chain_layouts import constant_columns
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.objective.chain.layout import ChainLayout, slot_keys
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import ranges

DEFAULT_FEATURES = 100_000
_STEPS_PER_TYPICAL_WEIGHT = 8

Compressible = TypeVar("Compressible", ClassificationModel, TaggingModel)


def compress(model: Compressible, features: int | None = None) -> Compressible:
    """Keep at most `features` of the families' columns. Rules are all kept, and their weights are not rounded.

    So are a tagger's families that read an earlier tag.
    """
    features = DEFAULT_FEATURES if features is None else features
    if not isinstance(features, int | np.integer) or features < 1:
        raise ModelError(f"The number of features to keep must be a whole number, 1 or more, not {features!r}.")
    if isinstance(model, TaggingModel):
        layout, support, n_own = model.layout.flat, model.column_support(), model.layout.n_plain
    else:
        layout, n_own = model.layout, model.spec.n_columns
        support = np.ones(n_own) if model.support is None else model.support.astype(float)
    # The first `n_own` columns of the layout are those of the spec. A tagger's others are slots.
    is_optional = model.spec.columns_where(lambda block: block.family)
    is_optional[n_own:] = False
    importance = support[:n_own] * _squared_weights(layout, model.weights)[:n_own] * is_optional[:n_own]
    best = np.argsort(-importance, kind="stable")[:features]  # by their share of the squared scores
    is_kept = ~is_optional
    is_kept[best[importance[best] > 0]] = True
    kept, n_kept = np.flatnonzero(is_kept), int(is_kept[:n_own].sum())
    layout, indices = _pruned_layout(layout, np.concatenate([kept[:n_kept], np.arange(n_own, layout.n_columns)]))
    spec, weights = _pruned_spec(model.spec, is_kept), model.weights[indices].astype(np.float32)
    for block, columns in spec.spans():  # a family's weights share a scale, which may be far from another's
        if block.family and columns.start < columns.stop <= n_kept and not model.compressed:
            _round(weights, layout, columns, support[kept])
    smaller = replace(model, spec=spec, weights=weights, support=support[kept], compressed=True)
    if isinstance(smaller, TaggingModel):
        keys = smaller.layout.keys - slot_keys(np.array(n_own - n_kept), np.array(-1), np.array(-1), layout.n_labels)
        return replace(smaller, layout=ChainLayout(layout, keys, spec.n_columns, constant_columns(spec)))
    scaling = smaller.scaling and _pruned_scaling(smaller.scaling, support, is_kept)
    return replace(smaller, layout=layout, scaling=scaling, counts=None)


def _squared_weights(layout: WeightLayout, weights: Floats) -> Floats:
    dense, listed = layout.split(weights)
    owners = np.arange(layout.n_columns - layout.n_dense).repeat(np.diff(layout.cell_starts))
    of_listed = np.bincount(owners, listed[layout.cell_weights] ** 2, layout.n_columns - layout.n_dense)
    return np.concatenate([np.einsum("jk,jk->j", dense, dense), of_listed])


def _pruned_spec(spec: FeatureSpec, is_kept: Bools) -> FeatureSpec:
    marks = [np.append(is_kept, False)[columns] for columns in spec.node_columns]  # -1 is a mere prefix
    return FeatureSpec(spec.extractor, VocabularyBuilder.of(spec.vocabulary, marks).freeze([1] * len(marks))[0])


def _pruned_layout(old: WeightLayout, kept: Ints) -> tuple[WeightLayout, Ints]:
    """The layout of these columns, and the old index of each of its weights."""
    dense, listed = kept[kept < old.n_dense], kept[kept >= old.n_dense] - old.n_dense
    starts, cells = ranges(old.cell_starts[listed], old.cell_starts[listed + 1])
    used, cell_weights = np.unique(old.cell_weights[cells], return_inverse=True)
    layout = WeightLayout(
        old.n_labels,
        old.dense_variance[dense],
        starts,
        old.cell_labels[cells],
        cell_weights.astype(np.int32),
        old.listed_variance[used],
        old.listed_signs[used],
    )
    of_dense = (dense[:, None] * old.n_labels + np.arange(old.n_labels)).ravel()
    return layout, np.concatenate([of_dense, used.astype(np.int64) + old.first_listed])


def _round(weights: Floats, layout: WeightLayout, columns: slice, support: Floats) -> None:
    """To multiples of a power of two, in place, so that families share their values."""
    owners, _, indices = layout.cells(np.arange(columns.start, columns.stop))
    own, rows = weights[indices], support[columns]
    typical = np.sqrt((rows[owners] * own**2).sum() / rows.sum() / 2)
    step = np.exp2(np.floor(np.log2(max(typical, 1e-30) / _STEPS_PER_TYPICAL_WEIGHT)))
    weights[indices] = np.round(own / step) * step + 0.0


def _pruned_scaling(scaling: Scaling, support: Floats, is_kept: Bools) -> Scaling:
    """The kept columns take over the length of the dropped ones, so that an average text keeps its length."""
    whole, left = scaling.mean_squares(support), scaling.mean_squares(support * is_kept)
    grown = (scaling.length_weights * np.append(whole / np.maximum(left, 1e-30), 1)[scaling.groups])[is_kept]
    rounded = np.exp2(np.round(np.log2(np.maximum(grown, 1e-30)) * 4) / 4).astype(np.float32)
    return Scaling(scaling.groups[is_kept], rounded, scaling.least)
