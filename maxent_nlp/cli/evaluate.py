"""`evaluate`: accuracy, per-label figures and confusion."""

import argparse
from collections.abc import Iterable, Iterator
from typing import Any

from maxent_nlp.cli import common
from maxent_nlp.corpus import Corpus, read_corpus, stream_corpus
from maxent_nlp.errors import warn
from maxent_nlp.estimators.loading import open_model
from maxent_nlp.evaluation.coverage import Coverage, coverage
from maxent_nlp.evaluation.labels import Evaluation, MultiLabelEvaluation, Scores
from maxent_nlp.evaluation.scoring import evaluate, needs_whole_corpus, scoring_set
from maxent_nlp.evaluation.tags import TaggingEvaluation

_MOST_LABELS_IN_A_MATRIX = 20
_MOST_WARNINGS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model")
    parser.add_argument("file", help="a labelled corpus")
    parser.add_argument(
        "--precision", type=float, metavar="P", help="find the threshold at which answers are this often right"
    )
    parser.add_argument("--threshold", type=float, metavar="P", help="score only the answers that are this probable")
    common.add_json(parser)
    common.add_reading(parser)


def run(arguments: argparse.Namespace) -> None:
    common.refuse(arguments, "with evaluate, which counts every example once", "weight")
    model = open_model(arguments.model)
    reading = common.reading_like(model, arguments)
    chunks = (
        [read_corpus(arguments.file, **reading)]
        if needs_whole_corpus(model)
        else stream_corpus(arguments.file, **reading)
    )
    parts = (scoring_set(model, chunk) for chunk in _described(chunks))
    if arguments.precision is not None or arguments.threshold is not None:
        return _print_coverage(coverage(model, parts, arguments.precision, arguments.threshold), arguments)
    evaluation = evaluate(model, parts)
    unit = "tokens" if model.kind == "tagging" else "examples"
    _warn_of_unseen(evaluation.unseen_labels, unit)
    if arguments.json:
        print(common.to_json(evaluation.to_dict()))
        return
    if isinstance(evaluation, TaggingEvaluation) and evaluation.spans and reading["task"] == "segment":
        return _print_segmenting(evaluation, evaluation.spans)
    if isinstance(evaluation, TaggingEvaluation) and evaluation.spans:
        print(f"Span F1: {evaluation.spans.f1:.2%} on {evaluation.spans.support:,} spans")
    if isinstance(evaluation, MultiLabelEvaluation):
        print(f"Micro F1: {evaluation.micro_f1:.2%}")
        unit += ", for whole sets of labels"
    print(f"Accuracy: {evaluation.accuracy:.2%} on {evaluation.examples:,} {unit}\nMacro F1: {evaluation.macro_f1:.2%}")
    if counts := [f"{count:,} {status}" for status, count in evaluation.statuses.items() if status != "ok"]:
        print(
            f"Texts with no evidence: {', '.join(counts)}. Each is scored by the label that is likeliest without any."
        )
    print()
    print(_scores_table("label", evaluation.per_label, ".3f"))
    if isinstance(evaluation, Evaluation):
        _print_confusion(evaluation.confusion)
    if isinstance(evaluation, TaggingEvaluation):
        _print_tagging(evaluation)


def _described(chunks: Iterable[Corpus]) -> Iterator[Corpus]:
    """Pass the chunks on, having said how the file is read."""
    for number, chunk in enumerate(chunks):
        if number == 0:
            common.note(chunk.description)
        yield chunk


def _print_coverage(found: Coverage, arguments: argparse.Namespace) -> None:
    is_reached = arguments.precision is None or (found.precision or 0) >= arguments.precision
    if arguments.json:
        print(common.to_json(found._asdict() | {"reached": is_reached}))
        return
    if not is_reached:
        print(f"No threshold reaches a precision of {arguments.precision:.1%}. This one comes closest.")
    print(f"Threshold: {found.threshold:g}\nAnswered: {found.answered:.2%} ({found.examples:,} examples)")
    print(f"Precision: {'there are no answers' if found.precision is None else format(found.precision, '.2%')}")


def _warn_of_unseen(unseen: dict[Any, int], unit: str) -> None:
    for label, count in [*unseen.items()][:_MOST_WARNINGS]:
        wrong = f"{count:,} {unit} count" if count > 1 else f"one {unit[:-1]} counts"
        warn(f"the label {str(label)!r} was not seen in training, so its {wrong} as wrong")
    if len(unseen) > _MOST_WARNINGS:
        warn(f"the same holds for {len(unseen) - _MOST_WARNINGS:,} more. Is this the right file and column?")


def _scores_table(title: str, scores: dict[Any, Scores], style: str) -> str:
    rows = [[name, *(format(x, style) for x in (s.precision, s.recall, s.f1)), s.support] for name, s in scores.items()]
    return common.table([[title, "precision", "recall", "F1", "support"], *rows])


def _print_segmenting(result: TaggingEvaluation, words: Scores) -> None:
    print(f"Word F1: {words.f1:.2%} on {words.support:,} words")
    print(f"Precision: {words.precision:.2%}; recall: {words.recall:.2%}")
    unseen = "there are none" if result.unseen_span_recall is None else f"{result.unseen_span_recall:.2%}"
    print(f"Recall of unseen words: {unseen} ({result.unseen_spans:,} words)")
    print(f"Sentences with every word right: {result.sentence_accuracy:.2%} of {result.sentences:,}")


def _print_tagging(result: TaggingEvaluation) -> None:
    unseen = "there are none" if result.unseen_word_accuracy is None else f"{result.unseen_word_accuracy:.2%}"
    print(f"\nAccuracy on unseen words: {unseen} ({result.unseen_words:,} tokens)")
    print(f"Sentences with every tag right: {result.sentence_accuracy:.2%} of {result.sentences:,}")
    if result.spans is not None:
        typed = {kind: scores for kind, scores in result.per_span_type.items() if kind}
        print("\n" + _scores_table("span", typed | {"all spans": result.spans}, ".2%"))


def _print_confusion(confusion: dict[Any, dict[Any, int]]) -> None:
    if len(confusion) <= _MOST_LABELS_IN_A_MATRIX:
        rows = [[true, *(row.get(guess, 0) for guess in confusion)] for true, row in confusion.items()]
        print("\nConfusion (rows are true, columns predicted):\n" + common.table([["", *confusion], *rows]))
    else:
        rows = [[true, guess, n] for true, row in confusion.items() for guess, n in row.items() if true != guess]
        rows = sorted(rows, key=lambda row: -int(row[2]))[:_MOST_LABELS_IN_A_MATRIX]
        print("\nCommonest confusions:\n" + common.table([["true", "predicted", "count"], *rows], left=(0, 1)))
