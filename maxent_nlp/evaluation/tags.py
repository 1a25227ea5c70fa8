"""How predicted tags compare with the true ones. Spans are counted as conlleval counts them."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from maxent_nlp.corpus.types import Label
from maxent_nlp.evaluation.labels import Evaluation, Scores
from maxent_nlp.text.span_tags import find_spans, marks_spans

Sentences = Sequence[Sequence[Label]]


@dataclass(frozen=True)
class TaggingEvaluation(Evaluation):
    """Its examples are tokens."""

    sentences: int = 0
    sentence_accuracy: float = 0.0  # every tag right
    unseen_words: int = 0  # tokens that training never showed, as typed
    unseen_word_accuracy: float | None = None
    spans: Scores | None = None  # None unless the tags mark spans
    per_span_type: dict[str, Scores] = field(default_factory=dict)
    unseen_span_recall: float | None = None  # of a segmenter, on words that training never showed
    unseen_spans: int = 0


def evaluate_tags(
    words: Iterable[Sequence[str]],
    actual: Sentences,
    predicted: Sentences,
    classes: Sequence[Label],
    known_words: Container[str],
) -> TaggingEvaluation:
    pairs = list(zip(chain.from_iterable(actual), chain.from_iterable(predicted), strict=True))
    on_unseen = [
        a == b for word, (a, b) in zip(chain.from_iterable(words), pairs, strict=True) if word not in known_words
    ]
    spans, per_type = span_scores(actual, predicted) if marks_spans(classes) else (None, {})
    return TaggingEvaluation(
        **vars(Evaluation.of(Counter(pairs), classes)),
        sentences=len(actual),
        sentence_accuracy=sum(list(a) == list(b) for a, b in zip(actual, predicted, strict=True)) / (len(actual) or 1),
        unseen_words=len(on_unseen),
        unseen_word_accuracy=sum(on_unseen) / len(on_unseen) if on_unseen else None,
        spans=spans,
        per_span_type=per_type,
    )


def with_unseen_spans(
    result: TaggingEvaluation,
    words: Sequence[Sequence[str]],
    actual: Sentences,
    predicted: Sentences,
    known: Container[str],
) -> TaggingEvaluation:
    found = [
        span in guessed
        for tokens, true_tags, guessed in zip(words, actual, map(set, map(find_spans, predicted)), strict=True)
        for span in find_spans(true_tags)
        if "".join(tokens[span[0] : span[1]]) not in known
    ]
    return replace(result, unseen_span_recall=sum(found) / len(found) if found else None, unseen_spans=len(found))


def span_scores(actual: Sentences, predicted: Sentences) -> tuple[Scores, dict[str, Scores]]:
    """Over all spans, and for each type. A span is correct if its type and both its ends are."""
    counts: list[Counter[str]] = [Counter(), Counter(), Counter()]  # correct, predicted, actual
    for true_tags, guessed_tags in zip(actual, predicted, strict=True):
        true, guessed = set(find_spans(true_tags)), set(find_spans(guessed_tags))
        for counter, spans in zip(counts, (true & guessed, guessed, true), strict=True):
            counter.update(kind for _, _, kind in spans)
    by_type = {kind: Scores.of(*(counter[kind] for counter in counts)) for kind in sorted(counts[1] + counts[2])}
    return Scores.of(*(counter.total() for counter in counts)), by_type
