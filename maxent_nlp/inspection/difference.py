"""The examples that a new model fixed and broke."""

from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

import numpy as np

from maxent_nlp.corpus.types import Corpus
from maxent_nlp.errors import CorpusError, ModelError
from maxent_nlp.estimators.classifier import Classifier, as_classes
from maxent_nlp.estimators.loading import predictor
from maxent_nlp.inspection.out_of_fold import Interval, as_corpus, check_shared_labels
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.text.tokens import content_of
from maxent_nlp.training.splits import fingerprints

_CONTEXT = 5  # tokens on each side


@dataclass(frozen=True)
class Change:
    example: int  # from 0
    line: int | None  # where the example begins in its file
    token: int | None  # when tagging
    text: str  # when tagging, the token in brackets among its neighbours
    label: Any
    old: Any
    new: Any


@dataclass(frozen=True)
class Difference:
    unit: str  # texts or tokens
    total: int
    old_accuracy: float
    new_accuracy: float
    gain: Interval  # in accuracy
    fixed: list[Change]
    broken: list[Change]
    still_wrong: list[Change]  # a different wrong answer

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def comparable(old: Any, new: Any) -> tuple[Any, Any]:
    """Two estimators of one kind, from estimators or from paths."""
    old, new = predictor(old), predictor(new)
    for model in old, new:
        if getattr(model.model_, "multi_label", False):
            raise ModelError("diff compares models that give one label for each text; this one gives several.")
    if isinstance(old, Classifier) != isinstance(new, Classifier):
        raise ModelError("One model is a classifier and the other a tagger, so they cannot be compared.")
    return old, new


def diff(old: Any, new: Any, texts: Any, labels: Any = None) -> Difference:
    """Compare two models on texts and labels, or on a Corpus."""
    (old, new), corpus = comparable(old, new), as_corpus(texts, labels)
    tagging = not isinstance(new, Classifier)
    if tagging != (corpus.task == "tag"):
        raise CorpusError(f"These models need {'a tag for each token' if tagging else 'one label for each text'}.")
    # The spelling of the new model is used for all three, so that 1 and '+1' agree.
    actual, before, after = (
        np.array(as_classes(list(chain.from_iterable(part) if tagging else part), new.model_.classes), object)
        for part in (corpus.labels, old.predict(corpus.texts), new.predict(corpus.texts))
    )
    if not len(actual):
        raise CorpusError("There are no tagged tokens.")
    check_shared_labels(actual.tolist(), new.model_.classes)
    lengths = np.array([*map(len, corpus.labels)]) if tagging else np.ones(len(corpus), int)
    examples, starts = np.arange(len(corpus)).repeat(lengths), offsets(lengths)

    def changes(chosen: Any) -> list[Change]:
        found = []
        for row in np.flatnonzero(chosen).tolist():
            n = int(examples[row])
            token, line = row - int(starts[n]) if tagging else None, corpus.lines[n] if corpus.lines else None
            answers = (v.item() if isinstance(v, np.generic) else v for v in (actual[row], before[row], after[row]))
            found.append(Change(n, line, token, _shown(corpus, n, token), *answers))
        return found

    was_right, is_right = before == actual, after == actual
    return Difference(
        "tokens" if tagging else "texts",
        len(actual),
        float(was_right.mean()),
        float(is_right.mean()),
        Interval.of(1.0 * is_right - was_right, fingerprints(corpus.texts)[examples], np.ones(len(actual))),
        changes(is_right & ~was_right),
        changes(was_right & ~is_right),
        changes(~was_right & ~is_right & (before != after)),
    )


def _shown(corpus: Corpus, n: int, token: int | None) -> str:
    example = corpus.texts[n]
    content = content_of(example)
    if isinstance(content, str):
        return content or (", ".join(f"{k}={v}" for k, v in example.items()) if isinstance(example, dict) else "")
    if token is None:
        return " ".join(content)
    return " ".join([*content[:token][-_CONTEXT:], f"[{content[token]}]", *content[token + 1 :][:_CONTEXT]])
