"""The task of giving each token of a sentence a tag."""

from dataclasses import replace

import numpy as np

from maxent_nlp.errors import CorpusError, TrainingError
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.files import Model
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.model.tagging import MAX_SECOND_ORDER_LABELS, TaggingModel
from maxent_nlp.store.protocol import Shards
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Settings, Template
from maxent_nlp.text.span_tags import marks_entities
from maxent_nlp.trainers.registry import lookup
from maxent_nlp.training.problems.chain import ChainProblem
from maxent_nlp.training.tasks.base import Task

MAX_TAGS = 2_000
_CLASSIFIER_SETTINGS = "calibrate", "variance", "length_scaling", "naive_bayes", "polarity"


class TaggingTask(Task):
    """One problem: a CRF or, if a template, the trainer or the user needs it, a maximum-entropy Markov model."""

    held_out_share = 0.1

    @property
    def is_markov(self) -> bool:
        """Whether the model is normalised at each token, and not over the sentence."""
        options = self.job.options
        if options.sequence_model:
            return options.sequence_model == "memm"
        if self._second_order_template() is not None:
            return True
        return options.trainer is not None and not lookup(options.trainer).handles_sequences

    @property
    def has_sequences(self) -> bool:
        return not self.is_markov

    @property
    def tunes_outside_bias(self) -> bool:
        return marks_entities(self.job.classes)

    def check(self) -> None:
        options, n_tags = self.job.options, len(self.job.classes)
        if not 2 <= n_tags <= MAX_TAGS:
            raise CorpusError(
                f"Training needs from 2 to {MAX_TAGS:,} different tags, and the sentences have {n_tags:,}. "
                "If that is the wrong column, choose one with --target."
            )
        settings = self.file.settings
        refused = [name for name in _CLASSIFIER_SETTINGS if getattr(settings, name) != getattr(Settings, name)]
        if refused and not self.job.start.is_warm:  # a saved tagger may hold them, and has ignored them
            noun = "setting" if len(refused) == 1 else "settings"
            raise TrainingError(f"A tagger cannot use the {noun} {', '.join(refused)}.")
        if options.class_weight is not None:
            raise TrainingError("--class-weight cannot be used on a tagging corpus.")
        if self.job.store.is_remote:
            raise TrainingError("A tagger cannot be trained on a cluster. Leave out the scheduler to train from disk.")
        if (template := self._second_order_template()) is not None:
            if options.sequence_model == "crf":
                raise TrainingError(
                    f"'{template.name}' reads y[i-2], which a linear-chain CRF cannot. Use the model 'memm'."
                )
            if n_tags > MAX_SECOND_ORDER_LABELS:
                raise TrainingError(
                    f"'{template.name}' reads y[i-2], which is limited to {MAX_SECOND_ORDER_LABELS} tags; "
                    f"this corpus has {n_tags:,}."
                )
        options.choose_trainer(self.file, sequences=self.has_sequences)

    def problem(self, spec: FeatureSpec, shards: Shards, number: int) -> ChainProblem:
        return ChainProblem(spec, shards, self.job, self.is_markov)

    def join_models(self, spec: FeatureSpec, models: list[Model]) -> TaggingModel:
        """Add the training words, by which the tagger will cut raw text as the corpus did."""
        (model,) = models
        assert isinstance(model, TaggingModel)
        old_counts, old_whole_words = self.job.start.known_words()
        word_counts = self.data.word_counts() + old_counts
        whole_words = old_whole_words | self.data.whole_words()
        return replace(model, words=dict(sorted(word_counts.items())), whole_words=whole_words)

    def report(self) -> TrainingReport:
        origin, old_report = self.data.origin, self.job.start.report
        n_sentences = int(np.count_nonzero(self.data.weights * self.data.lengths))
        return super().report() | {
            "unit": "tokens",
            "sentences": old_report.get("sentences", 0) + n_sentences,
            "sequence_model": "memm" if self.is_markov else "crf",
            "target": old_report.get("target") or origin.target or self.file.settings.target,
            "file_columns": old_report.get("file_columns") or list(origin.file_columns),
        }

    def _second_order_template(self) -> Template | None:
        """Return the first template that reads y[i-2], if any does."""
        for template in self.file.templates:
            if any(isinstance(node, tree.Label) and node.back > 1 for node in template.nodes()):
                return template
        return None
