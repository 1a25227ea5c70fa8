"""What is believed of the weights before they are fitted: from the templates, and from the training side's counts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maxent_nlp.features.length_scaling import Scaling
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.counts import PairCounts
from maxent_nlp.model.layouts import classifier_layout, template_variances
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.training.problems.statistics import naive_bayes

_LEAST_EVIDENCE = 1e-3
_CHANCE = 1.0  # the evidence that chance gives to rules
_LEAST_FOR_RULES = 0.3  # the share of their variance that they keep
_NAIVE_BAYES_SHARE = 0.16  # of a naive Bayes weight that goes into the prior mean, at a variance of 1
_TOO_FEW_TO_COUNT = 300  # rows, whose counts would drown the rules; the share grows from 0 past this


class Counts(NamedTuple):
    """Of the training rows."""

    label_rows: Floats
    support: Floats  # by column
    pairs: PairCounts | None  # None if they are too many to keep


class Prior(NamedTuple):
    layout: WeightLayout  # with the means and variances
    scaling: Scaling | None

    @staticmethod
    def of(
        spec: FeatureSpec, counts: Counts, evidence: Floats, cells: tuple[Ints, Ints] | None, has_l1: bool
    ) -> "Prior":
        """`cells` are the only pairs to get weights, if not all do."""
        variances = common_enough(spec, counts.support) * prior_variances(spec, evidence, counts.support)
        layout = classifier_layout(spec, variances, cells)
        # An L1 penalty asks for weights of zero.
        if cells is None and not has_l1 and (table := naive_bayes_means(spec, counts, variances)) is not None:
            means = np.zeros(layout.n_weights, np.float32) if layout.mean is None else layout.mean.copy()
            layout.split(means)[0][:] = table[: layout.n_dense]
            layout = replace(layout, mean=means)
        return Prior(layout, scaling_for(spec, variances, counts))


def prior_variances(spec: FeatureSpec, evidence: Floats, support: Floats) -> Floats:
    """By column. With `variance: evidence`, a family's are in proportion to what each says about the label."""
    variances = template_variances(spec)
    if spec.config.file.settings.variance == "evidence" and support.any():
        factors, is_family = evidence + _LEAST_EVIDENCE, spec.columns_where(lambda block: block.family)
        typical = (factors * support)[is_family].sum() / max(support[is_family].sum(), 1)
        variances[is_family] *= factors[is_family] / (typical or 1)
        # A preset's rules may have nothing to do with these labels, and a few examples would fit them by chance.
        is_guess = spec.columns_where(lambda b: b.template.built_in and b.is_plain and b.condition and not b.family)
        by_chance = np.minimum(support[is_guess] / 4, 1).sum() * (len(spec.config.labels) - 1) / 2
        excess = (evidence * support)[is_guess].sum() / (by_chance or 1) - _CHANCE
        variances[is_guess] *= np.clip(excess, _LEAST_FOR_RULES / (len(spec.config.labels) - 1), 1)
    return variances


def common_enough(spec: FeatureSpec, support: Floats) -> Floats:
    """Whether each column reaches its `min_count` here. The vocabulary was counted over held-out examples too."""
    least = [block.template.min_count if block.family else 0 for block in spec.blocks]
    return support >= np.repeat(least, np.diff(spec.block_starts))


def naive_bayes_means(spec: FeatureSpec, counts: Counts, variances: Floats) -> Floats | None:
    """By column and label. Without them a rare feature would learn nothing from examples that commoner ones explain."""
    settings, n_rows = spec.config.file.settings, counts.label_rows.sum()
    # Unscaled, naive Bayes would outshout the fit on long texts.
    if not (settings.naive_bayes and settings.length_scaling and counts.pairs and n_rows > _TOO_FEW_TO_COUNT):
        return None
    share = _NAIVE_BAYES_SHARE * (1 - _TOO_FEW_TO_COUNT / n_rows)
    table = naive_bayes(counts.pairs, spec.n_columns, counts.label_rows)
    table *= (share * np.sqrt(variances) * spec.columns_where(lambda block: block.family)).astype(np.float32)[:, None]
    return table


def scaling_for(spec: FeatureSpec, variances: Floats, counts: Counts) -> Scaling | None:
    if not spec.config.file.settings.length_scaling:
        return None
    return Scaling.of(spec, variances, counts.support, counts.label_rows.sum())
