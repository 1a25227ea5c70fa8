"""Labelling a pool of texts with models that are trained on the real labels alone."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from maxent_nlp.data.batches import token_starts
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.sampling import are_hard
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.objective.scores import confidence
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.training.options import Options
from maxent_nlp.training.pipeline import fit, fit_split
from maxent_nlp.training.semi_supervised.graphs import PoolGraphs
from maxent_nlp.training.semi_supervised.propagation import TemplateScores, propagate_labels, propagate_rules
from maxent_nlp.training.splits import TrainValidationSplit, enough_folds, hold_out
from maxent_nlp.training.starts.cold import ColdStart
from maxent_nlp.training.tasks import make_task

_FEW_PER_LABEL = 100  # with more examples, a model with an encoder labels better than the graphs do
_CONFIDENT_SHARE = 0.5  # of the pool, which a model without an encoder may teach itself
_FOLDS = 8
_PSEUDO_WEIGHT = 0.1  # of a typical text with a propagated label, where a real example weighs 1
_MAX_MARGIN = 2.0  # times the median margin; a wider one adds no more weight


class PseudoLabeller:
    """Gives labels to unlabelled texts. It learns from the training side of a split, and never from the other."""

    def __init__(self, split: TrainValidationSplit, file: TemplateFile, options: Options) -> None:
        """Take the labelled examples, and the templates. These name the encoder that helps, if there is one."""
        self._training = replace(split.training.head(), has_given_classes=True)
        self._validation = split.validation if len(split.validation) else None
        self._n_examples = len(self._training) + (0 if split.is_dev else len(split.validation))
        self._file, self._options = file, options

    @cached_property
    def _template_model(self) -> Model:
        """The model of the real labels and the templates alone."""
        return fit(self._training, self._file_without_encoder, self._options, self._validation).model

    @cached_property
    def _encoder_model(self) -> Model:
        """The model of the real labels with the encoder too."""
        return fit(self._training, self._file, self._options, self._validation).model

    def label(self, pool: PoolGraphs) -> Dataset:
        """Return those texts of the pool that are worth learning from, with their pseudo-labels.

        | Task                     | With an encoder               | Without                             |
        | one label, few examples  | propagation over all graphs   | propagation over the graph of words |
        | one label, many examples | its model labels every text   | propagation over the graph of words |
        | several labels, or tags  | its model labels every text   | the model labels its confident half |
        """
        is_multiclass = self._training.kind == "multiclass"
        has_few_examples = self._n_examples <= _FEW_PER_LABEL * len(self._training.classes)
        if is_multiclass and (has_few_examples or not self._file.embeddings):
            return self._label_by_propagation(pool)
        if self._file.embeddings:
            return self._label_by_model(self._encoder_model, pool.examples, share=1.0)
        return self._label_by_model(self._template_model, pool.examples, _CONFIDENT_SHARE)

    def learns_from_graphs(self, pool: PoolGraphs) -> bool:
        """Tell whether the pool's graphs help to predict the labelled texts, each of which has one label."""
        return self._propagated_scores(pool)[1]

    @cached_property
    def _targets(self) -> Floats:
        """The labelled texts' distributions, times their weights."""
        return self._training.target_table() * self._training.weights[:, None]

    @property
    def _file_without_encoder(self) -> TemplateFile:
        return replace(self._file, embeddings=(), settings=replace(self._file.settings, encoder=None))

    def _as_dataset(self, examples: list[Example]) -> Dataset:
        """Return these examples with the training side's classes. Their targets are still to be set."""
        return replace(self._training, examples=examples, weights=np.ones(len(examples)), lines=())

    def _propagated_scores(self, pool: PoolGraphs) -> tuple[Floats, bool]:
        """Return the scores of the graphs' nodes, and whether any graph has a share in them."""
        assert isinstance(self._template_model, ClassificationModel)
        scores, is_unknown = self._template_model.scores(pool.nodes)
        graphs = pool.graphs_with(self._training)
        if not len(self._training):
            return propagate_rules(scores * ~is_unknown[:, None], ~is_unknown, graphs[0]), True
        propagated = propagate_labels(TemplateScores(scores, *self._out_of_fold_scores()), graphs, self._targets)
        return (scores, False) if propagated is None else (propagated, True)

    def _label_by_propagation(self, pool: PoolGraphs) -> Dataset:
        scores, _ = self._propagated_scores(pool)
        labels = scores.argmax(axis=1).astype(np.int32)
        weights = _pseudo_label_weights(scores, labels, self._targets[~are_hard(self._training)].sum(axis=0))
        labelled = replace(self._as_dataset(pool.nodes), targets=labels, weights=weights, distributions=None)
        return labelled.take(np.flatnonzero(weights))

    def _out_of_fold_scores(self) -> tuple[list[Ints], list[Floats]]:
        """Return some folds of the labelled texts, and the templates' scores for each from a fit to the rest."""
        tuned = self._template_model.training
        folds: list[Ints] = []
        scores = []
        for outside, inside in enough_folds(self._training, _FOLDS):
            training, fold = self._training.split(outside, inside)
            task = make_task(training, self._file_without_encoder, self._options, ColdStart(tuned["l2"]))
            model = fit_split(task, hold_out(training, 0)).model
            assert isinstance(model, ClassificationModel)
            folds.append(inside)
            scores.append(tuned["calibration"] * model.scores(fold.examples)[0])
        return folds, scores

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


def _pseudo_label_weights(scores: Floats, labels: Ints, real_weights: Floats) -> Floats:
    """Weigh each text by how far its label leads the next, and then each label by its share of the real examples.

    `real_weights` is by label. So the pool's own label shares, which may be skewed, do not become the model's.
    """
    second, best = np.partition(scores, -2, axis=1)[:, -2:].T
    margins = best - second
    weights = np.minimum(margins / (np.median(margins) or 1), _MAX_MARGIN)
    shares = (real_weights + 1) / (real_weights + 1).sum()
    factors = shares * weights.sum() / np.bincount(labels, weights, len(shares)).clip(1)
    return np.minimum(_PSEUDO_WEIGHT * weights * factors[labels], 1)
