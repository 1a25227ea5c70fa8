"""The usual start of a fit, which knows only the templates and the training examples."""

from collections import Counter

from maxent_nlp.configuring.extractors import build_training_extractor
from maxent_nlp.corpus.types import Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.layouts import template_variances
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.store.protocol import Shards
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.problems.pair_selection import choose_pairs, outgrows_data
from maxent_nlp.training.problems.priors import (
    ChainPrior,
    Counts,
    FlatPrior,
    layout_from_counts,
    pinned_unless_seen_with_yes,
    reaches_min_count,
    usual_l2,
)
from maxent_nlp.training.problems.protocol import Hyperparameters, Job, Start
from maxent_nlp.training.problems.statistics import Totals, count_pairs_within_labels

_OFTEN_FEATURELESS = 0.01  # of the rows


class ColdStart(Start):
    """A start with no older model. `Start` says what each method returns."""

    is_warm = False
    report = TrainingReport()

    def __init__(self, l2: float | None = None) -> None:
        """Take a classifier's penalty for when the user and the templates leave it open. None is the usual one."""
        self._l2 = l2

    def extractor(self, file: TemplateFile, training: Dataset) -> tuple[Extractor, None]:
        return build_training_extractor(file, training), None

    def label_counts(self, classes: list[Label]) -> int:
        return 0

    def known_words(self) -> tuple[Counter[str], frozenset[str]]:
        return Counter(), frozenset()

    def flat_prior(
        self, spec: FeatureSpec, shards: Shards, job: Job, totals: Totals, trainer: str, label: int | None
    ) -> FlatPrior:
        file = spec.config.file
        selection = choose_pairs(spec, shards, job, totals, trainer)
        pair_counts = selection.pair_counts
        if selection.pairs == "all" and (pair_counts is None or totals.weighted_rows):
            pair_counts = count_pairs_within_labels(job.store, shards, spec.n_columns, totals)
        counts = Counts(totals.label_rows, selection.support, pair_counts)
        layout, scaling = layout_from_counts(spec, counts, selection.evidence, selection.cells, bool(job.options.l1))
        pairs = selection.pairs
        if (
            label is not None
            and not job.options.pairs
            and outgrows_data(spec.n_columns, len(job.classes), totals, job.n_rows)
        ):
            layout, pairs = pinned_unless_seen_with_yes(spec, layout, counts), "observed"
        fixed_l2 = job.options.fixed_l2(file)
        return FlatPrior(
            layout=layout,
            scaling=scaling,
            l2=(self._l2 or usual_l2(file.settings, totals.label_rows)) if fixed_l2 is None else fixed_l2,
            pairs=pairs,
            label_rows=counts.label_rows,
            support=counts.support,
            pair_counts=counts.packed_pairs(),
            bias_covers_featureless=bool(totals.featureless_rows > _OFTEN_FEATURELESS * totals.label_rows.sum()),
        )

    def chain_prior(self, spec: FeatureSpec, support: Floats, classes: list[Label]) -> ChainPrior:
        return ChainPrior(template_variances(spec) * reaches_min_count(spec, support), support)

    def final_hyperparameters(self, tuned: Hyperparameters) -> Hyperparameters:
        return tuned


COLD_START = ColdStart()
