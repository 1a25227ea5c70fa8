"""How predicted tags compare with the true ones. Spans are counted as conlleval counts them."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from maxent_nlp.corpus.types import Label
from maxent_nlp.evaluation.labels import Evaluation, PrecisionRecall, macro_f1
from maxent_nlp.text.span_tags import find_spans, marks_spans

TagSequences = Sequence[Sequence[Label]]  # a list of tags for each sentence


@dataclass(frozen=True)
class TaggingEvaluation(Evaluation):
    """The results of a tagger. The inherited fields count tokens, but `macro_f1` is over any types of span."""

    sentences: int = 0
    sentence_accuracy: float = 0.0  # the share of sentences with every tag right
    unseen_words: int = 0  # the number of tokens that training never showed, as typed
    unseen_word_accuracy: float | None = None
    spans: PrecisionRecall | None = None  # None unless the tags mark spans
    per_span_type: dict[str, PrecisionRecall] = field(default_factory=dict)
    unseen_span_recall: float | None = None  # a segmenter's recall of the words that training never showed
    unseen_spans: int = 0  # the number of those words


def evaluate_tags(
    words: Iterable[Sequence[str]],
    actual: TagSequences,
    predicted: TagSequences,
    classes: Sequence[Label],
    known_words: Container[str],
) -> TaggingEvaluation:
    """Compare the tags by token, by sentence and, if they mark spans, by span.

    `classes` are the model's tags, and `known_words` its training tokens.
    """
    pairs = list(zip(chain.from_iterable(actual), chain.from_iterable(predicted), strict=True))
    is_unseen_right = [
        true_tag == predicted_tag
        for word, (true_tag, predicted_tag) in zip(chain.from_iterable(words), pairs, strict=True)
        if word not in known_words
    ]
    n_right_sentences = sum(
        list(true_tags) == list(predicted_tags) for true_tags, predicted_tags in zip(actual, predicted, strict=True)
    )
    spans, per_span_type = evaluate_spans(actual, predicted) if marks_spans(classes) else (None, {})
    by_token = replace(Evaluation.of(Counter(pairs), classes), mean_error=None)
    if any(per_span_type):  # a segmenter's one type has no name
        by_token = replace(by_token, macro_f1=macro_f1(per_span_type.values()))
    return TaggingEvaluation(
        **vars(by_token),
        sentences=len(actual),
        sentence_accuracy=n_right_sentences / (len(actual) or 1),
        unseen_words=len(is_unseen_right),
        unseen_word_accuracy=_share(is_unseen_right),
        spans=spans,
        per_span_type=per_span_type,
    )


def with_unseen_spans(
    evaluation: TaggingEvaluation,
    sentences: Sequence[Sequence[str]],
    actual: TagSequences,
    predicted: TagSequences,
    known_words: Container[str],
) -> TaggingEvaluation:
    """Return a segmenter's evaluation, with its recall of the true words that are not among `known_words`."""
    is_recalled = []
    for tokens, true_tags, predicted_tags in zip(sentences, actual, predicted, strict=True):
        predicted_spans = set(find_spans(predicted_tags))
        for span in find_spans(true_tags):
            start, stop, _ = span
            if "".join(tokens[start:stop]) not in known_words:
                is_recalled.append(span in predicted_spans)
    return replace(evaluation, unseen_span_recall=_share(is_recalled), unseen_spans=len(is_recalled))


def evaluate_spans(actual: TagSequences, predicted: TagSequences) -> tuple[PrecisionRecall, dict[str, PrecisionRecall]]:
    """Return precision, recall and F1 over all spans, and for each type of span.

    A span is correct if its type and both its ends are.
    """
    n_correct: Counter[str] = Counter()
    n_predicted: Counter[str] = Counter()
    n_actual: Counter[str] = Counter()
    for true_tags, predicted_tags in zip(actual, predicted, strict=True):
        true_spans = set(find_spans(true_tags))
        predicted_spans = set(find_spans(predicted_tags))
        n_correct.update(kind for _, _, kind in true_spans & predicted_spans)
        n_predicted.update(kind for _, _, kind in predicted_spans)
        n_actual.update(kind for _, _, kind in true_spans)
    kinds = sorted(n_predicted + n_actual)
    by_type = {kind: PrecisionRecall.of(n_correct[kind], n_predicted[kind], n_actual[kind]) for kind in kinds}
    return PrecisionRecall.of(n_correct.total(), n_predicted.total(), n_actual.total()), by_type


def _share(flags: list[bool]) -> float | None:
    return sum(flags) / len(flags) if flags else None
