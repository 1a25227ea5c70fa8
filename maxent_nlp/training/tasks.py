"""The tasks: what each refuses, which problems it poses, and how their solutions make one model."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.labels import as_classes, check_trainable
from maxent_nlp.data.python_inputs import as_weights
from maxent_nlp.encoders.head import EncoderHead
from maxent_nlp.errors import CorpusError, TrainingError
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.model.tagging import MOST_SECOND_ORDER_LABELS, TaggingModel
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.store.protocol import Data, Shards
from maxent_nlp.store.shard import Shard
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Settings, TemplateFile
from maxent_nlp.text.span_tags import finds_entities
from maxent_nlp.trainers.registry import lookup
from maxent_nlp.training.budget import require_room
from maxent_nlp.training.problems.chain import ChainProblem
from maxent_nlp.training.problems.flat import FlatProblem
from maxent_nlp.training.problems.protocol import Job, Problem
from maxent_nlp.training.warm_start.classifier_prior import BaseModel

MOST_TAGS = 2_000
_LONGEST_NAME, _MOST_SINGLES = 60, 1_000  # past these, labels that each occur once are texts or ids


class Task:
    """One label for each example. Making a task raises if it cannot be done as asked."""

    held_out_share = 0.2
    n_problems = 1
    has_sequences = False  # whether its objective is a CRF's

    def __init__(self, data: Data, file: TemplateFile, job: Job) -> None:
        self.data, self.file, self.job = data, file, job
        self.label_counts = data.label_counts()
        self.check()
        if job.base is not None:  # class weights balance all the examples, old and new
            self.label_counts = self.label_counts + self._old_counts(job.base)

    @property
    def is_tuned(self) -> bool:
        """Whether held-out examples choose the penalty."""
        return self.job.options.fixed_l2(self.file) is None and self.job.base is None

    @property
    def needs_held_out(self) -> bool:
        """Whether the model itself depends on held-out examples."""
        return self.is_tuned or ((self.file.settings.calibrate or bool(self.file.embeddings)) and self.job.base is None)

    def check(self) -> None:
        options = self.job.options
        if options.sequence_model:
            raise TrainingError("--model chooses a kind of tagger, and this corpus has a label for each text.")
        if self.job.base is not None and options.pairs == "observed":
            raise TrainingError("A continued model has a weight for every pair; it cannot take pairs='observed'.")
        options.choose_trainer(self.file, distributed=self.job.store.is_remote)
        counts = dict(zip(self.job.classes, self.label_counts.tolist(), strict=True))
        # One example a label is allowed. Reading a file has refused it already where the labels' column was guessed.
        are_names = max(map(len, map(str, counts)), default=0) <= _LONGEST_NAME and len(counts) <= _MOST_SINGLES
        if self.data.has_given_classes or are_names:
            counts = {
                label: max(count, 2) if count or self.data.has_given_classes else 0 for label, count in counts.items()
            }
        check_trainable(+Counter(counts), self.data.origin.name)

    def labelled(self, shards: Shards, number: int) -> Shards:
        """The shards with the targets and weights of this problem."""
        if self.job.options.class_weight is None:
            return shards
        factors = class_weights(self.job.options.class_weight, self.job.classes, self.label_counts)
        return self.job.store.derive(partial(_weighted_by_class, factors), shards)

    def problem(self, spec: FeatureSpec, shards: Shards, number: int) -> Problem:
        base = self.job.base
        carried = BaseModel.of(base, spec) if isinstance(base, ClassificationModel) else None
        return FlatProblem(spec, self.labelled(shards, number), self.job, carried)

    def keep(self, model: Any, number: int) -> Model:
        """What `model` will need of one problem's own model."""
        return model

    def model(self, spec: FeatureSpec, kept: list[Any]) -> Model:
        return kept[0]

    def guesses(self, by_problem: list[Array]) -> Array:
        return by_problem[0]

    def report(self) -> TrainingReport:
        base, n_rows = self.job.base, int(self.data.lengths[self.data.weights > 0].sum())
        report = TrainingReport(examples=n_rows)
        if self.data.kind != "tagging":
            report["label_counts"] = {
                str(k): round(n) for k, n in zip(self.job.classes, self.label_counts.tolist(), strict=True)
            }
        if reading := (base and base.training.get("reading")) or self.data.origin.reading:
            report["reading"] = reading.copy()
        if base is not None:
            report |= {"examples": base.training["examples"] + n_rows, "updates": base.training.get("updates", 0) + 1}
        return report

    def _old_counts(self, base: Model) -> Floats:
        counts = np.zeros(len(self.job.classes))
        if isinstance(base, ClassificationModel):
            counts[[*map(self.job.classes.index, base.classes)]] = base.training["examples"] * base.base_rates
        return counts


class MultiLabelTask(Task):
    """A yes-or-no problem for each label, with its own penalty and calibration, all over one featurising."""

    _carried: BaseModel | None = None

    @property
    def n_problems(self) -> int:  # type: ignore[override]
        return len(self.job.classes)

    def labelled(self, shards: Shards, number: int) -> Shards:
        how, n_yes = self.job.options.class_weight, self.label_counts[number]
        if how == "balanced":
            factors = class_weights(how, [0, 1], np.array([self.report()["examples"] - n_yes, n_yes]))
        else:
            factors = np.array([1, class_weights(how, self.job.classes, self.label_counts)[number]])
        return self.job.store.derive(partial(_yes_or_no, number, factors), shards)

    def problem(self, spec: FeatureSpec, shards: Shards, number: int) -> Problem:
        require_room(spec.n_columns * self.n_problems, 12)
        base, own = self.job.base, None
        if isinstance(base, ClassificationModel):
            self._carried = self._carried or BaseModel.of(base, spec)
            own = self._carried.yes_or_no(number, base.training["examples"])
        return FlatProblem(_binary_spec(spec, number), self.labelled(shards, number), self.job, own)

    def keep(self, model: Any, number: int) -> Model:
        """Each column's weight for yes, less its weight for no. The labels share the first one's statistics."""
        owners, answers, indices = model.layout.cells(np.arange(model.layout.n_columns))
        log_odds = np.bincount(owners, model.weights[indices] * (2 * answers - 1), model.layout.n_columns)
        model = replace(model, weights=log_odds.astype(np.float32), layout=None, counts=None)
        return replace(model, scaling=None, support=None) if number else model

    def model(self, spec: FeatureSpec, kept: list[Any]) -> Model:
        return replace(
            kept[0],
            spec=spec,
            layout=WeightLayout.dense(spec.n_columns, len(kept)),
            weights=np.stack([model.weights for model in kept], axis=1).ravel(),
            base_rates=(self.label_counts / self.report()["examples"]).clip(1e-12, 1 - 1e-12),
            multi_label=True,
            encoder_head=kept[0].encoder_head and _as_log_odds([model.encoder_head for model in kept]),
        )

    def guesses(self, by_problem: list[Array]) -> Array:
        return np.stack(by_problem, axis=1) == 1


class TaggingTask(Task):
    """A CRF or, if a template, the trainer or the caller needs it, a maximum-entropy Markov model."""

    held_out_share = 0.1
    _REFUSED_SETTINGS = "calibrate", "variance", "length_scaling", "naive_bayes", "polarity"

    @property
    def is_tuned(self) -> bool:
        return False

    @property
    def needs_held_out(self) -> bool:
        return (finds_entities(self.job.classes) or bool(self.file.embeddings)) and self.job.base is None

    def check(self) -> None:
        options, file, n_tags = self.job.options, self.file, len(self.job.classes)
        if not 2 <= n_tags <= MOST_TAGS:
            raise CorpusError(
                f"Training needs from 2 to {MOST_TAGS:,} different tags, and the sentences have {n_tags:,}. "
                "If that is the wrong column, choose one with --target."
            )
        refused = [name for name in self._REFUSED_SETTINGS if getattr(file.settings, name) != getattr(Settings, name)]
        if refused and self.job.base is None:  # a saved tagger may hold them, and has ignored them
            raise TrainingError(f"A tagger cannot use the setting{'s' if refused[1:] else ''} {', '.join(refused)}.")
        if options.class_weight is not None:
            raise TrainingError("--class-weight cannot be used on a tagging corpus.")
        if self.job.store.is_remote:
            raise TrainingError("A tagger cannot be trained on a cluster. Leave out the scheduler to train from disk.")
        far = [t for t in file.templates if any(isinstance(n, tree.Label) and n.back > 1 for n in t.nodes())]
        if far and options.sequence_model == "crf":
            raise TrainingError(f"'{far[0].name}' reads y[i-2], which a linear-chain CRF cannot. Use the model 'memm'.")
        if far and n_tags > MOST_SECOND_ORDER_LABELS:
            raise TrainingError(
                f"'{far[0].name}' reads y[i-2], which is limited to {MOST_SECOND_ORDER_LABELS} tags; "
                f"this corpus has {n_tags:,}."
            )
        needs_markov = bool(far) or (options.trainer is not None and not lookup(options.trainer).handles_sequences)
        self.is_markov = options.sequence_model == "memm" if options.sequence_model else needs_markov
        self.has_sequences = not self.is_markov
        options.choose_trainer(file, sequences=self.has_sequences)

    def problem(self, spec: FeatureSpec, shards: Shards, number: int) -> Problem:
        return ChainProblem(spec, shards, self.job, self.is_markov)

    def model(self, spec: FeatureSpec, kept: list[Any]) -> Model:
        words, whole_words = self.data.word_counts(), self.data.whole_words()
        if isinstance(base := self.job.base, TaggingModel):
            words, whole_words = words + Counter(base.words), whole_words | base.whole_words
        return replace(kept[0], words=dict(sorted(words.items())), whole_words=frozenset(whole_words))

    def report(self) -> TrainingReport:
        origin, old = self.data.origin, self.job.base.training if self.job.base else TrainingReport()
        return super().report() | {
            "unit": "tokens",
            "sentences": old.get("sentences", 0) + int(np.count_nonzero(self.data.weights * self.data.lengths)),
            "sequence_model": "memm" if self.is_markov else "crf",
            "target": old.get("target") or origin.target or self.file.settings.target,
            "file_columns": old.get("file_columns") or list(origin.file_columns),
        }


TASKS: dict[str, type[Task]] = {"multiclass": Task, "multi-label": MultiLabelTask, "tagging": TaggingTask}


def class_weights(class_weight: object, classes: list[Label], counts: Ints) -> Floats:
    """A factor for each label, of which training has `counts` examples."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return counts.sum() / (len(classes) * counts.clip(1)) if counts.any() else np.ones(len(classes))
    given = {} if class_weight is None else class_weight
    if not isinstance(given, Mapping) or not set(named := as_classes(given, classes)) <= set(classes):
        raise CorpusError(f"class_weight must be 'balanced', or a mapping from some of {classes} to numbers.")
    by_class = dict(zip(named, given.values(), strict=True))
    factors = as_weights([by_class.get(label, 1.0) for label in classes], len(classes), "class")
    if np.count_nonzero(factors) < 2:
        raise CorpusError("class_weight leaves only one label, and training needs at least two labels.")
    return factors


def _weighted_by_class(factors: Floats, shard: Shard) -> Shard:
    return replace(shard, weights=shard.weights * factors[shard.targets])


def _yes_or_no(label: int, factors: Floats, shard: Shard) -> Shard:
    assert shard.distributions is not None
    answers = shard.distributions[:, label].astype(np.int32)
    return Shard(shard.matrix, answers, shard.weights * factors[answers])


def _as_log_odds(by_label: list[EncoderHead]) -> EncoderHead:
    blocks = zip(*(own.weights for own in by_label), strict=True)
    return replace(
        by_label[0],
        weights=[np.stack([own[:, 1] - own[:, 0] for own in block], axis=1) for block in blocks],
        template_share=np.array([own.template_share[0] for own in by_label]),
        confidence_threshold=max(own.confidence_threshold for own in by_label),
    )


def _binary_spec(spec: FeatureSpec, label: int) -> FeatureSpec:
    """The same columns with the labels no and yes. A rule that names y speaks for yes where it holds for `label`."""
    file, blocks = spec.config.file, []
    # One matrix serves every label in prediction, so length scaling cannot follow one label's evidence.
    settings = (
        replace(file.settings, variance="equal", naive_bayes=False) if file.settings.length_scaling else file.settings
    )
    for block in spec.blocks:
        holds = block.mask is None or np.broadcast_to(block.mask[0, 0], len(spec.config.labels))[label]
        blocks.append(block if block.is_plain else replace(block, mask=np.array([[[False, holds]]])))
    return spec.with_blocks(blocks, replace(spec.config, labels=("no", "yes"), file=replace(file, settings=settings)))
