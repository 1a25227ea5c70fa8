"""A start from an older model, which supplies the feature extractor, the prior, the penalty and the calibration."""

from collections import Counter
from dataclasses import replace

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import TrainingError
from maxent_nlp.features.extractor import Extractor, FeatureBlock
from maxent_nlp.features.fitting import VocabularyGrowth
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model
from maxent_nlp.model.layouts import template_variances
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.objective.chain.layout import ChainCells
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.store.protocol import Shards, Store
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.problems.priors import (
    ChainPrior,
    Counts,
    FlatPrior,
    OldTaggerWeights,
    family_columns,
    pinned_unless_seen_with_yes,
    usual_l2,
)
from maxent_nlp.training.problems.protocol import Hyperparameters, Job, Start
from maxent_nlp.training.problems.statistics import Totals, count_pairs, count_totals
from maxent_nlp.training.starts.anchors import anchor_labels, familiarity_of
from maxent_nlp.training.starts.old_classifier import OldClassifier
from maxent_nlp.training.starts.old_sparse_classifier import OldSparseClassifier, is_sparse
from maxent_nlp.training.starts.rehearsal import imagine_examples, needs_rehearsal

# A small batch keeps its rare features. One that each batch holds once would otherwise never reach its `min_count`.
_SMALL_BATCH = 2_000
_SMALL_BATCH_OF_A_NEW_LABEL = 100  # more would be learned by heart, and not by what sets them apart from old labels
_FEW_EXAMPLES = 200  # a classifier with fewer is small
# A small model's penalty was chosen on a handful of examples. A strong one would leave each update to the bias alone.
_MAX_L2_WHEN_SMALL = 1 / 16
_TAGGER_STIFFNESS = 10.0  # by which each old token that held a column raises the precision of its weights


class WarmStart(Start):
    """An older model's weights are the prior mean, and the columns that it saw often have small variances.

    `Start` says what each method returns.
    """

    is_warm = True

    def __init__(self, model: Model) -> None:
        self._model = model
        self.report = model.training
        self._all_labels: OldClassifier | None = None  # of a multi-label model; its problems share this

    def extractor(self, file: TemplateFile, training: Dataset) -> tuple[Extractor, VocabularyGrowth]:
        old_spec = self._model.spec
        labels = tuple(map(str, training.classes))
        extractor = Extractor(replace(old_spec.config, labels=labels), old_spec.tokenize)
        if _meanings(old_spec.blocks) != _meanings(extractor.blocks):
            raise TrainingError("The new labels change what the rules about y mean. Train on all the examples instead.")
        small_batch = _SMALL_BATCH if training.classes == self._model.classes else _SMALL_BATCH_OF_A_NEW_LABEL
        return extractor, VocabularyGrowth(old_spec.vocabulary, keeps_rare=len(training.targets) <= small_batch)

    def label_counts(self, classes: list[Label]) -> Floats:
        counts = np.zeros(len(classes))
        if isinstance(self._model, ClassificationModel):
            old_labels = [classes.index(label) for label in self._model.classes]
            counts[old_labels] = self.report["examples"] * self._model.base_rates
        return counts

    def known_words(self) -> tuple[Counter[str], frozenset[str]]:
        assert isinstance(self._model, TaggingModel)
        return Counter(self._model.words), self._model.whole_words

    def flat_prior(
        self, spec: FeatureSpec, shards: Shards, job: Job, totals: Totals, trainer: str, label: int | None
    ) -> FlatPrior:
        assert isinstance(self._model, ClassificationModel)
        old = self._old_classifier(self._model, spec, job.classes, label)
        new_counts = _count_new_examples(job.store, shards, spec)
        counts = old.counts_with(new_counts)
        l2 = job.options.fixed_l2(spec.config.file)
        is_small = l2 is None and is_small_classifier(self._model)
        if l2 is None:  # the old penalty changes as the usual one does with the number of examples
            settings = spec.config.file.settings
            old_usual_l2 = usual_l2(settings, old.counts.label_rows)
            l2 = (self.report["l2"] or old_usual_l2) * usual_l2(settings, counts.label_rows) / old_usual_l2
        if is_small:
            l2 = min(l2, _MAX_L2_WHEN_SMALL)

        means, mean_squares = _value_moments(shards, spec.n_columns)
        rehearses = needs_rehearsal(old.counts.label_rows, new_counts.label_rows)
        familiarity = 0.0 if rehearses else familiarity_of(old.counts.label_rows, new_counts.label_rows, is_small)
        layout, scaling = old.as_prior(spec, counts, mean_squares, l2 or 1.0, familiarity)
        if label is not None and is_sparse(self._model):
            layout = pinned_unless_seen_with_yes(spec, layout, new_counts, is_free=old.label_weights(1) != 0)
        if rehearses:
            imagined = imagine_examples(old.counts, layout, scaling, family_columns(spec), means)
        else:
            imagined = anchor_labels(
                old.counts, new_counts.label_rows, layout, scaling, family_columns(spec), means, is_small
            )
        return FlatPrior(
            layout=layout,
            scaling=scaling,
            l2=l2,
            pairs="observed" if is_sparse(self._model) else "all",
            label_rows=counts.label_rows,
            support=counts.support,
            pair_counts=None if is_sparse(self._model) else counts.packed_pairs(),
            bias_covers_featureless=self._model.bias_covers_featureless,
            rehearsal=imagined,
        )

    def chain_prior(self, spec: FeatureSpec, support: Floats, classes: list[Label]) -> ChainPrior:
        tagger = self._model
        assert isinstance(tagger, TaggingModel)
        new_columns = tagger.spec.column_numbers_in(spec)
        new_tags = np.array([*map(classes.index, tagger.classes), len(classes), -1])  # then BOS, and any tag
        columns, previous, before_previous, labels, weights = tagger.weight_table()
        cells = ChainCells(
            new_columns[columns],
            new_tags[previous],
            new_tags[before_previous],
            new_tags[labels],
            np.arange(len(weights)),
        )
        old_support = np.bincount(new_columns, tagger.column_support(), spec.n_columns)
        variances = template_variances(spec)
        return ChainPrior(
            variances=variances / (1 + variances * _TAGGER_STIFFNESS * old_support),
            support=support + old_support,
            old=OldTaggerWeights(cells, weights, self.report.get("outside_bias", 0.0)),
            allowed_transitions=tagger.allowed if classes == tagger.classes else None,
        )

    def final_hyperparameters(self, tuned: Hyperparameters) -> Hyperparameters:
        return Hyperparameters(tuned.l2, self.report.get("calibration", 1.0), self.report.get("outside_bias", 0.0))

    def _old_classifier(
        self, model: ClassificationModel, spec: FeatureSpec, classes: list[Label], label: int | None
    ) -> OldClassifier:
        kind = OldSparseClassifier if is_sparse(model) else OldClassifier
        if label is None:
            return kind.of(model, spec, classes)
        if self._all_labels is None:
            self._all_labels = kind.of(model, spec, classes)
        return self._all_labels.yes_or_no(label, self.report["examples"])


def is_small_classifier(model: Model) -> bool:
    """Tell whether a model has few examples, scales them by length, and has counts that tell its labels apart."""
    if not isinstance(model, ClassificationModel) or model.multi_label:
        return False
    return model.training["examples"] < _FEW_EXAMPLES and model.scaling is not None and model.counts is not None


def _meanings(blocks: list[FeatureBlock]) -> list[object]:
    return [(block.template, block.condition, block.is_plain) for block in blocks]


def _count_new_examples(store: Store, shards: Shards, spec: FeatureSpec) -> Counts:
    """Count each new example as much as an old one, or less if its weight is under 1."""
    n_labels = len(spec.config.labels)
    capped = [replace(shard, weights=np.minimum(shard.weights, 1)) for shard in shards]
    pairs = count_pairs(store, capped, spec.n_columns, n_labels, by_weight=True)
    label_rows = count_totals(store, capped, n_labels, has_bias=False).label_weights
    return Counts(label_rows, np.bincount(pairs.columns, pairs.counts, spec.n_columns), pairs)


def _value_moments(shards: Shards, n_columns: int) -> tuple[Floats, Floats]:
    """Return each column's mean value and mean square where it fires. Both are 1 for a column that never does."""
    matrices = [shard.matrix for shard in shards]
    columns = np.concatenate([matrix.columns for matrix in matrices])
    values = np.concatenate([matrix.values for matrix in matrices]).astype(float)
    times = np.bincount(columns, minlength=n_columns)
    means = np.bincount(columns, values, n_columns) / times.clip(1)
    mean_squares = np.bincount(columns, values**2, n_columns) / times.clip(1)
    return np.where(times > 0, means, 1), np.where(times > 0, mean_squares, 1)
