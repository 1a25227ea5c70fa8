"""Labelling a pool of texts with models that are trained on the real labels alone."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from maxent_nlp.data.batches import token_starts
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.objective.scores import confidence
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.training.options import Options
from maxent_nlp.training.pipeline import fit
from maxent_nlp.training.semi_supervised.self_training import self_train
from maxent_nlp.training.splits import TrainValidationSplit

_FEW_PER_LABEL = 100  # with more examples, a model with an encoder labels better than self-training does
_CONFIDENT_SHARE = 0.5  # of the pool, which a model without an encoder may teach itself


class PseudoLabeller:
    """Gives labels to unlabelled texts. It learns from the training side of a split, and never from the other."""

    def __init__(self, split: TrainValidationSplit, file: TemplateFile, options: Options) -> None:
        """Take the labelled examples, and the templates. These name the encoder that helps, if there is one."""
        self._training = replace(split.training.head(), has_given_classes=True)
        self._validation = split.validation if len(split.validation) else None
        self._n_examples = len(self._training) + (0 if split.is_dev else len(split.validation))
        self._file, self._options = file, options

    @cached_property
    def template_model(self) -> Model:
        """The model of the real labels and the templates alone."""
        settings = replace(self._file.settings, encoder=None)
        return self._fit(replace(self._file, embeddings=(), settings=settings))

    @cached_property
    def encoder_model(self) -> Model:
        """The model of the real labels with the encoder too."""
        return self._fit(self._file)

    def label(self, pool: list[Example]) -> Dataset:
        """Return those texts of the pool that are worth learning from, with their pseudo-labels.

        | Task                     | With an encoder               | Without                             |
        | one label, few examples  | self-training on its vectors  | self-training on topic vectors      |
        | one label, many examples | its model labels every text   | self-training on topic vectors      |
        | several labels, or tags  | its model labels every text   | the model labels its confident half |
        """
        is_multiclass = self._training.kind == "multiclass"
        has_few_examples = self._n_examples <= _FEW_PER_LABEL * len(self._training.classes)
        if is_multiclass and (has_few_examples or not self._file.embeddings):
            return self._label_by_self_training(pool)
        if self._file.embeddings:
            return self._label_by_model(self.encoder_model, pool, share=1.0)
        return self._label_by_model(self.template_model, pool, _CONFIDENT_SHARE)

    def _fit(self, file: TemplateFile) -> Model:
        return fit(self._training, file, self._options, self._validation).model

    def _as_dataset(self, examples: list[Example]) -> Dataset:
        """Return these examples with the training side's classes. Their targets are still to be set."""
        return replace(self._training, examples=examples, weights=np.ones(len(examples)), lines=())

    def _label_by_self_training(self, pool: list[Example]) -> Dataset:
        assert isinstance(self.template_model, ClassificationModel)
        first_scores, _ = self.template_model.scores(pool)
        chosen, labels = self_train(first_scores, self._training, pool, self._file)
        return replace(self._as_dataset([pool[number] for number in chosen]), targets=labels)

    def _label_by_model(self, model: Model, pool: list[Example], share: float) -> Dataset:
        """Return the share of the pool in which the model is most confident, with its answers."""
        if isinstance(model, TaggingModel):
            labelled = self._tagged(model, pool)
            confidences = _sentence_confidences(model, labelled) if share < 1 else np.zeros(len(pool))
        else:
            scores, _ = model.scores(pool)
            probabilities = model.probabilities(scores)
            labelled = replace(
                self._as_dataset(pool),
                targets=probabilities.argmax(axis=1).astype(np.int32),
                distributions=probabilities >= 0.5 if model.multi_label else probabilities,
            )
            confidences = confidence(scores, model.multi_label)
        n_chosen = max(int(share * len(pool)), 1)
        chosen = np.sort(np.argsort(-confidences, kind="stable")[:n_chosen])
        return labelled.take(chosen[labelled.lengths[chosen] > 0])

    def _tagged(self, model: TaggingModel, pool: list[Example]) -> Dataset:
        sentences = model.with_tokens(pool)
        row_starts = token_starts(sentences)
        tags = model.predict(sentences).astype(np.int32)
        return replace(self._as_dataset(sentences), targets=tags, row_starts=row_starts)


def _sentence_confidences(model: TaggingModel, sentences: Dataset) -> Floats:
    """Return the mean confidence in each sentence's tokens."""
    running_totals = np.append(0, model.row_probabilities(sentences.examples).max(axis=1).cumsum())
    return np.diff(running_totals[offsets(sentences.lengths)]) / sentences.lengths.clip(1)
