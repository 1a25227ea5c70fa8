"""Training a model further, on new examples, words and labels, without its old examples."""

from dataclasses import replace

import numpy as np

from maxent_nlp.configuring.default_templates import require_text
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.python_inputs import sorted_classes
from maxent_nlp.data.types import Labelled
from maxent_nlp.errors import CorpusError, TrainingError
from maxent_nlp.evaluation.measures import accuracy
from maxent_nlp.model.files import Model
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.training.options import Options
from maxent_nlp.training.pipeline import Trained, fit

_SURE = 0.8  # a mean probability of the right label, past which a batch with no mistake teaches nothing
_NEGLIGIBLE_WEIGHT = 1e-3  # in all, where an old example weighs 1


def continue_model(base: Model, labelled: Labelled, options: Options, dev: Labelled | None = None) -> Trained:
    data, file = Dataset.like(base, labelled), base.spec.config.file
    if base.encoder_head or options.encoder:
        raise TrainingError(
            "A model with an encoder cannot be continued. Train on all the examples: old vectors are cached."
        )
    if not len(data.targets):
        raise CorpusError("There are no examples to update the model with.")
    if data.kind != "tagging":
        require_text(data.examples, file)
    if dev is None and _teaches_nothing(base, data):
        return Trained(base, [])
    classes, is_from_priors = sorted_classes(data.classes), base.training["examples"] == 0
    counts = data.label_counts()
    if is_from_priors and file.settings.polarity and np.count_nonzero(counts) > 1:
        # The examples may have their own names for `positive` and `negative`, and need not have `neutral`.
        data = Dataset.of(data.examples, data.labels(), data.weights)
    else:
        data = data.with_classes(classes)
    held = None if dev is None else Dataset.like(data, dev)
    if is_from_priors:  # there is nothing to keep but the rules, and those are in the templates
        return fit(data, file, options, held)
    if isinstance(base, TaggingModel):
        options = _as_trained(base, options)
    model, history = fit(data, file, options, held, base=base)
    if dev is not None:
        before = Dataset.like(base, dev)
        model.training["held_out_accuracy_before"] = accuracy(before, base.predict(before.examples)).value
    return Trained(model, history)


def _teaches_nothing(model: Model, data: Dataset) -> bool:
    if len(data.classes) > len(model.classes):
        return False
    if data.weights.sum() < _NEGLIGIBLE_WEIGHT:
        return True
    p = model.row_probabilities(data.examples)
    if data.kind == "multi-label":
        of_truth = np.where(data.target_table(), p, 1 - p).min(axis=1)
    else:
        of_truth = p[np.arange(len(p)), data.targets]
    is_right = accuracy(data, model.predict(data.examples)).value == 1
    return is_right and bool(np.average(of_truth, weights=data.row_weights) >= _SURE)


def _as_trained(base: TaggingModel, options: Options) -> Options:
    """A tagger's weights have the scale of the trainer and penalty that made them."""
    old = base.training
    options = replace(options, sequence_model="memm" if base.is_markov else "crf")
    if options.trainer or options.l2 is not None:
        return options
    return replace(options, trainer=old["trainer"], l2=old["l2"] or None)
