"""From templates to the weights that they call for."""

import numpy as np

from maxent_nlp.arrays import Floats, Ints
from maxent_nlp.features.extractor import BIAS, Block
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.sparse import offsets

# A rule that a person wrote must not drown among n-grams. Scaling by length already shrinks those about tenfold.
RULE_VARIANCE = 100.0
SIGNS = {None: 0, "positive": 1, "negative": -1}


def block_variance(spec: FeatureSpec, block: Block) -> float:
    competes = spec.extractor.families and not spec.recipe.file.settings.length_scaling
    is_rule = not block.template.is_family and block.template is not BIAS
    return block.template.strength * (RULE_VARIANCE if is_rule and competes else 1.0)


def template_variances(spec: FeatureSpec) -> Floats:
    """The prior variance of each column, from its template alone."""
    return np.array([block_variance(spec, block) for block in spec.blocks]).repeat(np.diff(spec.block_starts))


def classifier_layout(spec: FeatureSpec, variances: Floats, observed: tuple[Ints, Ints] | None = None) -> WeightLayout:
    """Plain columns get a weight for every label or, given `observed_pairs`, for those. One that names y gets one."""
    n_labels = len(spec.recipe.labels)
    n_plain = int(spec.block_starts[sum(block.is_plain for block in spec.blocks)])
    n_dense = n_plain if observed is None else 0
    starts, labels = observed or (np.zeros(1, np.int64), np.zeros(0, np.int32))
    sizes = np.diff(starts[: n_plain - n_dense + 1])
    n_listed = int(sizes.sum())
    cell_counts, cell_labels, cell_weights = [sizes], [labels[:n_listed]], [np.arange(n_listed, dtype=np.int32)]
    listed_variances, signs, means = [variances[n_dense:n_plain].repeat(sizes)], [np.zeros(n_listed, np.int8)], {}
    first_weight: dict[int, int] = {}  # the variants of one rule share its weight
    for block, columns in spec.spans():
        if block.is_plain:
            continue
        n_columns, template = columns.stop - columns.start, block.template
        own = np.arange(n_labels) if block.mask is None else np.flatnonzero(np.broadcast_to(block.mask[0, 0], n_labels))
        per_column = n_labels if block.mask is None else 1
        first = first_weight.setdefault(id(template), n_listed)
        cell_counts.append(np.full(n_columns, len(own)))
        cell_labels.append(np.tile(own, n_columns))
        cell_weights.append(first + np.arange(n_columns * per_column).repeat(len(own) // per_column))
        if first == n_listed:
            n_listed += n_columns * per_column
            listed_variances.append(variances[columns].repeat(per_column))
            signs.append(np.full(n_listed - first, SIGNS[template.sign], np.int8))
            if template.prior:
                means[first, n_listed] = template.prior
    mean = np.zeros(n_dense * n_labels + n_listed) if means else None
    for (start, stop), prior in means.items():
        assert mean is not None
        mean[n_dense * n_labels :][start:stop] = prior
    return WeightLayout(
        n_labels,
        variances[:n_dense],
        offsets(np.concatenate(cell_counts)),
        np.concatenate(cell_labels, dtype=np.int32),
        np.concatenate(cell_weights, dtype=np.int32),
        np.concatenate(listed_variances),
        np.concatenate(signs),
        mean,
        sum(block.is_plain and not block.family for block in spec.blocks) if n_dense and spec.extractor.families else 0,
    )
