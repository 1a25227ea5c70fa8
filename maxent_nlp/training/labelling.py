"""From a script's labels and weights to numbered targets."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from maxent_nlp.corpus.python_inputs import as_examples, as_labels, as_sentences, as_weights
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.errors import CorpusError
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.templates.binding import same_label
from maxent_nlp.text.tokens import Example


def unpack(
    texts: Any, labels: Any, weights: Any = None, has_tokens: bool = False
) -> tuple[list[Example], list[Any], Floats]:
    """Checked examples, labels and weights, from three columns or from a Corpus in place of the first."""
    if is_read := isinstance(texts, Corpus):
        if texts.task == "tag":
            raise CorpusError("This corpus has a tag for each token: use a Tagger, or read it with task='classify'.")
        texts, labels, weights = *texts, texts.weights if weights is None else weights
    examples = (as_sentences if is_read else partial(as_examples, has_tokens=has_tokens))(texts)
    labels = as_labels([] if labels is None else labels, len(examples))
    return examples, labels, as_weights(weights, len(examples))


def sides(dev: Any) -> Any:
    if not isinstance(dev, Corpus) and not (isinstance(dev, tuple | list) and len(dev) in (2, 3)):
        raise CorpusError("dev must be a pair (texts, labels), or a Corpus from read_corpus().")
    return dev


def has_several(labels: list[Any]) -> bool:
    return list in {*map(type, labels)}


def as_lists(labels: list[Any]) -> list[list[Any]]:
    return [label if isinstance(label, list) else [label] for label in labels]


def as_classes(labels: list[Any], classes: list[Any]) -> list[Any]:
    """Each label as the model has it, where it does: a file's '1' or '+1' is a script's 1."""
    if has_several(labels):
        lists = as_lists(labels)
        flat = iter(as_classes([label for own in lists for label in own], classes))
        return [[next(flat) for _ in own] for own in lists]
    known = {label: label for label in classes}
    for label in set(labels) - known.keys():
        known[label] = next((other for other in classes if same_label(str(label), str(other))), label)
    return [known[label] for label in labels]


def require_one_each(labels: list[Any]) -> None:
    if has_several(labels):
        raise CorpusError("These examples have lists of labels, and the model gives each text exactly one.")


def numbered(labels: list[Any], classes: list[Any]) -> Ints:
    numbers = {label: number for number, label in enumerate(classes)}
    try:
        return np.fromiter(map(numbers.__getitem__, labels), np.int32, len(labels))
    except KeyError as error:
        raise CorpusError(f"The dev examples have the label {error}, which no training example has.") from None


def class_weights(class_weight: Any, classes: list[Any], counts: Floats) -> Floats:
    """A factor for each label, of which training has `counts` examples."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return counts.sum() / (len(classes) * counts.clip(1)) if counts.any() else np.ones(len(classes))
    given = {} if class_weight is None else class_weight
    if not isinstance(given, Mapping) or not set(named := as_classes(list(given), classes)) <= set(classes):
        raise CorpusError(f"class_weight must be 'balanced', or a mapping from some of {classes} to numbers.")
    by_class = dict(zip(named, given.values(), strict=True))
    return as_weights([by_class.get(label, 1.0) for label in classes], len(classes), "class")
