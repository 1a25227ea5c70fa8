"""A smaller model: the features that move the scores most, with weights rounded to a few values."""

from dataclasses import replace

import numpy as np

from maxent_nlp.errors import ModelError
from maxent_nlp.features.scaling import scaling_groups
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.features.tally import Tally
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Bools, Floats, Ints
from maxent_nlp.runtime.sparse import ranges

DEFAULT_FEATURES = 100_000
_STEPS_PER_TYPICAL_WEIGHT = 8


def compress(model: ClassificationModel, features: int | None = None) -> ClassificationModel:
    """Keep at most `features` of the families' columns. Rules are all kept, and their weights are not rounded."""
    features = DEFAULT_FEATURES if features is None else features
    if not isinstance(features, int | np.integer) or features < 1:
        raise ModelError(f"The number of features to keep must be a whole number, 1 or more, not {features!r}.")
    groups = scaling_groups(model.spec)
    support = np.ones(len(groups)) if model.support is None else model.support.astype(float)
    importance = np.where(groups >= 0, support * _squared_weights(model), 0)  # its share of the squared scores
    best = np.argsort(-importance, kind="stable")[:features]
    is_kept = groups < 0
    is_kept[best[importance[best] > 0]] = True
    kept = np.flatnonzero(is_kept)

    layout, indices = _pruned_layout(model.layout, kept)
    weights = model.weights[indices].astype(np.float32)
    # A family's weights share a scale, which may be far from another family's.
    spec = _pruned_spec(model.spec, is_kept)
    for block, columns in spec.spans():
        if block.family and columns.stop > columns.start and not model.compressed:
            _round(weights, layout, columns, support[kept])
    masses = None if model.masses is None else _masses(model.masses, support, groups, is_kept)
    return replace(
        model, spec=spec, layout=layout, weights=weights, masses=masses, support=support[kept], compressed=True
    )


def _squared_weights(model: ClassificationModel) -> Floats:
    layout = model.layout
    dense, listed = layout.split(model.weights)
    owners = np.arange(layout.n_columns - layout.n_dense).repeat(np.diff(layout.cell_starts))
    of_listed = np.bincount(owners, listed[layout.cell_weights] ** 2, layout.n_columns - layout.n_dense)
    return np.concatenate([np.einsum("jk,jk->j", dense, dense), of_listed])


def _pruned_spec(spec: FeatureSpec, is_kept: Bools) -> FeatureSpec:
    marks = [np.append(is_kept, False)[columns] for columns in spec.node_columns]  # -1 is a mere prefix
    return FeatureSpec(spec.extractor, Tally.of(spec.vocabulary, marks).freeze([1] * len(marks))[0])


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


def _masses(masses: Floats, support: Floats, groups: Ints, is_kept: Bools) -> Floats:
    """The kept columns take over the mass of the dropped ones, so that an average text keeps its length."""
    whole, left = (np.bincount(groups + 1, masses * support * chosen, 3) for chosen in (1, is_kept))
    grown = (masses * (whole / np.maximum(left, 1e-30))[groups + 1])[is_kept]
    return np.exp2(np.round(np.log2(np.maximum(grown, 1e-30)) * 4) / 4).astype(np.float32)
