"""Settling the examples and the templates of a fit. For several texts, held-out data chooses the preset."""

from dataclasses import replace

import numpy as np

from maxent_nlp.configuring.row_templates import with_text_rows
from maxent_nlp.configuring.sources import TemplateSource, as_template_file, templates_for
from maxent_nlp.data.batches import example_length
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import CorpusError
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.text_rows import columns_of
from maxent_nlp.training.out_of_fold import OutOfFold

SAMPLE_EXAMPLES = 600  # enough to tell the presets apart, since on most corpora one is far better
_SAMPLE_CHARACTERS = 300_000
_PRESETS = "fields", "pair"  # the first is used when nothing can be held out
_FOLDS = 2
_L2 = 0.25


def settle(data: Dataset, source: TemplateSource | None) -> tuple[Dataset, TemplateFile]:
    """Return the examples with their texts found, and the templates that `source` names or else that suit them."""
    file = None if source is None else as_template_file(source)
    data = with_text_rows(data, file)
    if file is None and has_choice_of_presets(data):
        file = choose_preset(data)
    return data, templates_for(file, data)


def has_choice_of_presets(data: Dataset) -> bool:
    """Tell whether examples have several texts and no aspect, so that they may be either fields or pairs."""
    columns = columns_of(data.examples)
    return len(columns.texts) > 1 and not columns.has_aspect


def choose_preset(data: Dataset) -> TemplateFile:
    """Return the preset with the least log loss in a cross-validation on a sample of the examples."""
    sample = _sample(data)
    files = [replace(as_template_file(name), chosen_preset=name) for name in _PRESETS]
    try:
        return min(files, key=lambda file: _held_out_loss(sample, file))
    except CorpusError:  # the examples are too few to divide, or have a fault that the fit itself will name
        return as_template_file(_PRESETS[0])


def _sample(data: Dataset) -> Dataset:
    chosen = np.random.default_rng(0).permutation(len(data))[:SAMPLE_EXAMPLES]
    ends = np.cumsum([example_length(data.examples[number]) for number in chosen])
    return replace(data.take(chosen[ends <= _SAMPLE_CHARACTERS]), has_given_classes=True)


def _held_out_loss(sample: Dataset, file: TemplateFile) -> float:
    untuned = replace(file, settings=replace(file.settings, l2=_L2))
    predictions = OutOfFold(sample, untuned, _FOLDS, is_rough=True).predict(_FOLDS)
    return -float(predictions.of_answers(predictions.given_answers).mean())
