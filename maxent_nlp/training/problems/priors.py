"""The Gaussian prior on the weights, which comes from the templates and from the training examples' counts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maxent_nlp.features.extractor import BIAS, FeatureBlock
from maxent_nlp.features.length_scaling import LengthScaling
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.counts import PackedCounts, PairCounts
from maxent_nlp.model.layouts import classifier_layout, template_variances
from maxent_nlp.objective.chain.layout import ChainCells
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Bools, Floats
from maxent_nlp.store.shard import Shard
from maxent_nlp.templates.schema import Settings
from maxent_nlp.training.problems.statistics import naive_bayes, naive_bayes_of_chance, naive_bayes_of_counts

_MIN_EVIDENCE = 1e-3
_EVIDENCE_BY_CHANCE = 1.0  # of rules, as a ratio to what unrelated rules would show
_MIN_RULE_VARIANCE = 0.3  # the share of their variance that a preset's rules always keep
_NAIVE_BAYES_SHARE = 0.16  # of a naive Bayes weight that goes into the prior mean, at a variance of 1
_TOO_FEW_TO_COUNT = 300  # rows, whose counts would drown the rules; the naive Bayes share grows from 0 past this
_MANY_LABELS = 6


class Counts(NamedTuple):
    """How many training rows have each label, each column, and each pair of the two."""

    label_rows: Floats
    support: Floats  # by column
    pairs: PairCounts | None  # None if they are too many to keep

    def packed_pairs(self) -> PackedCounts | None:
        """Return the pairs' counts in the small form that a model keeps."""
        if self.pairs is None:
            return None
        return PackedCounts.of(self.pairs, len(self.support), len(self.label_rows))


class FlatPrior(NamedTuple):
    """A classifier's prior, with the statistics that its model will keep."""

    layout: WeightLayout  # with each weight's mean and variance
    scaling: LengthScaling | None
    l2: float
    pairs: str  # as in `Problem`
    label_rows: Floats
    support: Floats
    pair_counts: PackedCounts | None
    bias_covers_featureless: bool  # as in `ClassificationModel`
    rehearsal: Shard | None = None  # imagined examples that are trained on beside the real ones


class OldTaggerWeights(NamedTuple):
    """An older tagger's weights, numbered by the columns and tags of a newer one."""

    cells: ChainCells
    weights: Floats  # by cell
    outside_bias: float  # which the weights include


class ChainPrior(NamedTuple):
    """A tagger's prior. Its mean is 0, or else an older tagger's weights."""

    variances: Floats  # by column
    support: Floats  # by column
    old: OldTaggerWeights | None = None
    allowed_transitions: Bools | None = None  # None leaves them to be learned from the examples


def usual_l2(settings: Settings, label_rows: Floats) -> float:
    """Return the penalty that tuning starts from. Few examples do best under a strong one, many labels a weak one."""
    if not settings.length_scaling:
        return 1.0
    weakest = 1 / 4 if len(label_rows) < _MANY_LABELS else 1 / 16
    n_rows = max(float(label_rows.sum()), 1)
    return min(2.0, max(weakest, 200 / n_rows))


def layout_from_counts(
    spec: FeatureSpec, counts: Counts, evidence: Floats, cells: PairCounts | None, has_l1: bool
) -> tuple[WeightLayout, LengthScaling | None]:
    """Lay out a classifier's weights with their prior means and variances, and return the length scaling too.

    `cells` lists the only (column, label) pairs that get weights, if not all do.
    """
    variances = reaches_min_count(spec, counts.support) * prior_variances(spec, evidence, counts.support)
    layout = classifier_layout(spec, variances, None if cells is None else cells.by_column(spec.n_columns))
    scaling = scaling_for(spec, variances, counts)
    if has_l1:  # an L1 penalty asks for weights of zero, so it gets no naive Bayes means
        return layout, scaling
    if cells is not None:
        return replace(layout, mean=with_sparse_means(spec, layout, counts._replace(pairs=cells), variances)), scaling
    table = naive_bayes_means(spec, counts, variances)
    return layout if table is None else replace(layout, mean=with_dense_means(layout, table)), scaling


def with_sparse_means(spec: FeatureSpec, layout: WeightLayout, counts: Counts, variances: Floats) -> Floats | None:
    """Return the layout's prior means, with naive Bayes weights for its sparse columns, whose cells are `counts.pairs`.

    Naive Bayes also marks a large label down for every feature that it lacks. Those pairs have no weights, so the bias
    takes what they would add up to in an average example.
    """
    factors = _naive_bayes_factors(spec, counts.label_rows, variances)
    scaling = scaling_for(spec, variances, counts)
    if factors is None or scaling is None or counts.pairs is None:
        return layout.mean
    means = np.zeros(layout.n_weights, np.float32) if layout.mean is None else layout.mean.copy()
    n_cells = layout.cell_starts[layout.n_sparse]
    columns, _, pair_counts = (values[:n_cells] for values in counts.pairs)
    means[:n_cells] = factors[columns] * naive_bayes_of_counts(pair_counts, layout.n_labels)

    rates = counts.support / counts.label_rows.sum()
    mean_values = rates / np.sqrt(np.maximum(scaling.mean_squares(rates), 1e-12))[scaling.groups]
    is_plain = spec.columns_where(lambda block: block.is_plain)
    by_label = naive_bayes_of_chance(counts.support, counts.label_rows, factors * mean_values * is_plain)
    _, labels, bias_weights = layout.cells(np.flatnonzero(spec.columns_where(lambda block: block.template is BIAS)))
    means[bias_weights] = by_label[labels]
    return means


def with_dense_means(layout: WeightLayout, table: Floats) -> Floats:
    """Return the layout's prior means, with those of its dense columns taken from a table by column and label."""
    means = np.zeros(layout.n_weights, np.float32) if layout.mean is None else layout.mean.copy()
    dense_means, _ = layout.split(means)
    dense_means[:] = table[: layout.n_dense]
    return means


def pinned_unless_seen_with_yes(
    spec: FeatureSpec, layout: WeightLayout, counts: Counts, is_free: Bools | bool = False
) -> WeightLayout:
    """Return a yes-or-no problem's layout, with the family columns that no text of the label has held at 0.

    `is_free` marks columns that keep their weights all the same.
    """
    if counts.pairs is None:
        return layout
    is_free = is_free | ~family_columns(spec)
    is_free[counts.pairs.columns[counts.pairs.labels == 1]] = True
    pinned = replace(layout, dense_variance=layout.dense_variance * is_free[: layout.n_dense])
    if layout.mean is None:
        return pinned
    return replace(
        pinned, mean=with_dense_means(layout, layout.split(layout.mean)[0] * is_free[: layout.n_dense, None])
    )


def family_columns(spec: FeatureSpec) -> Bools:
    """Tell, for each column, whether it belongs to a family and not to a rule."""
    return spec.columns_where(lambda block: block.family)


def prior_variances(spec: FeatureSpec, evidence: Floats, support: Floats) -> Floats:
    """Return each column's prior variance.

    With `variance: evidence`, those of a family are in proportion to what each column says about the label.
    """
    variances = template_variances(spec)
    if spec.config.file.settings.variance != "evidence" or not support.any():
        return variances
    factors = evidence + _MIN_EVIDENCE
    is_family = family_columns(spec)
    typical_factor = (factors * support)[is_family].sum() / max(support[is_family].sum(), 1)
    variances[is_family] *= factors[is_family] / (typical_factor or 1)

    # A preset's rules may have nothing to do with these labels, and a few examples would fit them by chance.
    is_preset_rule = spec.columns_where(_is_preset_rule)
    n_other_labels = len(spec.config.labels) - 1
    by_chance = np.minimum(support[is_preset_rule] / 4, 1).sum() * n_other_labels / 2
    excess = (evidence * support)[is_preset_rule].sum() / (by_chance or 1) - _EVIDENCE_BY_CHANCE
    variances[is_preset_rule] *= np.clip(excess, _MIN_RULE_VARIANCE / n_other_labels, 1)
    return variances


def _is_preset_rule(block: FeatureBlock) -> bool:
    return block.template.built_in and block.is_plain and block.condition is not None and block.family is None


def reaches_min_count(spec: FeatureSpec, support: Floats) -> Bools:
    """Tell whether each column reaches its `min_count` here. The vocabulary counted the validation examples too."""
    min_counts = [block.template.min_count if block.family else 0 for block in spec.blocks]
    return support >= np.repeat(min_counts, np.diff(spec.block_starts))


def naive_bayes_means(spec: FeatureSpec, counts: Counts, variances: Floats) -> Floats | None:
    """Return the prior means by column and label, or None if they are all 0.

    Without them a rare feature would learn nothing from examples that commoner features already explain.
    """
    factors = _naive_bayes_factors(spec, counts.label_rows, variances)
    if factors is None or counts.pairs is None:
        return None
    table = naive_bayes(counts.pairs, spec.n_columns, counts.label_rows)
    table *= factors.astype(np.float32)[:, None]
    return table


def _naive_bayes_factors(spec: FeatureSpec, label_rows: Floats, variances: Floats) -> Floats | None:
    """Return the share of each column's naive Bayes weights that goes into the prior mean, or None if all are 0."""
    settings = spec.config.file.settings
    n_rows = label_rows.sum()
    # Without length scaling, naive Bayes would outweigh the fit on long texts.
    if not (settings.naive_bayes and settings.length_scaling and n_rows > _TOO_FEW_TO_COUNT):
        return None
    share = _NAIVE_BAYES_SHARE * (1 - _TOO_FEW_TO_COUNT / n_rows)
    return share * np.sqrt(variances) * family_columns(spec)


def scaling_for(spec: FeatureSpec, variances: Floats, counts: Counts) -> LengthScaling | None:
    """Return the scaling of each example by its length, if the templates ask for it."""
    if not spec.config.file.settings.length_scaling:
        return None
    return LengthScaling.of(spec, variances, counts.support, counts.label_rows.sum())
