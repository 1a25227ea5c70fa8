"""What a script may pass as examples. Arrays, columns and data frames are iterables too."""

from collections.abc import Iterable
from typing import cast

from maxent_nlp.corpus.types import Corpus, Label
from maxent_nlp.text.examples import Example

Texts = Corpus | Iterable[Example] | Iterable[Iterable[float]]
Labels = Iterable[Label] | Iterable[Iterable[Label]]
Weights = Iterable[float]
Labelled = Corpus | tuple[Texts, Labels] | tuple[Texts, Labels, Weights]


def labelled(texts: Texts, labels: Labels | None, weights: Weights | None = None) -> Labelled:
    """Return a method's three arguments as one."""
    return texts if isinstance(texts, Corpus) and weights is None else cast(Labelled, (texts, labels, weights))
