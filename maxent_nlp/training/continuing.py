"""Training a model further, on new examples, words and labels, without its old examples."""

from dataclasses import replace

import numpy as np

from maxent_nlp.configuring.default_templates import require_text
from maxent_nlp.data.dataset import CorpusOrigin, Dataset
from maxent_nlp.data.labels import sorted_classes
from maxent_nlp.data.python_inputs import Labelled
from maxent_nlp.data.sampling import without_hard
from maxent_nlp.errors import CorpusError, TrainingError
from maxent_nlp.evaluation.measures import accuracy
from maxent_nlp.model.files import Model
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.text.text_rows import columns_of
from maxent_nlp.training.options import Options
from maxent_nlp.training.pipeline import Trained, fit
from maxent_nlp.training.starts.anchors import train_beside_anchors
from maxent_nlp.training.starts.old_sparse_classifier import is_sparse
from maxent_nlp.training.starts.warm import WarmStart, is_small_classifier

_CONFIDENT = 0.8  # a mean probability of the right label, past which a batch with no mistake teaches nothing
_NEGLIGIBLE_WEIGHT = 1e-3  # of a whole batch, where an old example weighs 1


def continue_model(model: Model, labelled: Labelled, options: Options, dev: Labelled | None = None) -> Trained:
    """Train a model further by a warm start. It is returned as it is if the examples would teach it nothing."""
    data, file = Dataset.like(model, labelled), model.spec.config.file
    if model.encoder_head or options.encoder:
        raise TrainingError(
            "A model with an encoder cannot be continued. Train on all the examples: old vectors are cached."
        )
    if not len(data.targets):
        raise CorpusError("There are no examples to update the model with.")
    if data.kind != "tagging":
        require_text(data.examples, file)
    if model.training["examples"] and len(columns_of(data.examples).texts) > len(model.spec.config.text_columns.texts):
        raise CorpusError("The model reads one text, and cannot be continued on several. Train a new one on them all.")
    if dev is None and _teaches_nothing(model, data):
        return Trained(model, [])

    has_only_priors = model.training["examples"] == 0
    if has_only_priors and file.settings.polarity and np.count_nonzero(data.label_counts()) > 1:
        # The examples may have their own names for `positive` and `negative`, and need not have `neutral`.
        origin = CorpusOrigin(sampling=data.origin.sampling)
        data = replace(Dataset.of(data.examples, data.labels(), data.weights), origin=origin)
    else:
        data = data.with_classes(sorted_classes(data.classes))
    dev_data = None if dev is None else Dataset.like(data, dev)
    if has_only_priors:  # there is nothing to keep but the rules, and those are in the templates
        return fit(data, file, options, dev_data)

    options = _options_for_continuing(model, options)
    trained = fit(data, file, options, dev_data, start=WarmStart(model), run_trainer=train_beside_anchors)
    if dev is not None:
        old_dev = without_hard(Dataset.like(model, dev))
        trained.model.training["held_out_accuracy_before"] = accuracy(old_dev, model.predict(old_dev.examples)).value
    return trained


def _teaches_nothing(model: Model, data: Dataset) -> bool:
    """Tell whether the examples have no new label, and either weigh nothing or are all answered confidently already."""
    if len(data.classes) > len(model.classes):
        return False
    if data.weights.sum() < _NEGLIGIBLE_WEIGHT:
        return True
    if model.training["examples"] and is_small_classifier(model):  # it still has words to learn from what it gets right
        return False
    p = model.row_probabilities(data.examples)
    if data.kind == "multi-label":
        p_of_truth = np.where(data.target_table(), p, 1 - p).min(axis=1)
    else:
        p_of_truth = p[np.arange(len(p)), data.targets]
    has_no_mistake = accuracy(data, model.predict(data.examples)).value == 1
    return has_no_mistake and bool(np.average(p_of_truth, weights=data.row_weights) >= _CONFIDENT)


def _options_for_continuing(model: Model, options: Options) -> Options:
    """Return the options that suit the older model, or raise if the user's do not."""
    if not isinstance(model, TaggingModel):
        pairs = "observed" if is_sparse(model) else "all"
        if options.pairs not in (None, pairs):
            raise TrainingError(f"This model keeps pairs={pairs!r}; it cannot take pairs={options.pairs!r}.")
        return options
    options = replace(options, sequence_model="memm" if model.is_markov else "crf")
    if options.trainer or options.l2 is not None:
        return options
    # A tagger's weights have the scale of the trainer and the penalty that made them.
    return replace(options, trainer=model.training["trainer"], l2=model.training["l2"] or None)
