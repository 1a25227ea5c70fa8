"""The `evaluate` command, which prints accuracy, scores for each label, and a confusion matrix."""

import argparse
from collections.abc import Iterable, Iterator, Mapping

from maxent_nlp.cli import common
from maxent_nlp.corpus import Corpus, read_corpus, stream_corpus
from maxent_nlp.corpus.types import Label
from maxent_nlp.errors import warn
from maxent_nlp.estimators.loading import open_model
from maxent_nlp.evaluation.coverage import Coverage, measure_coverage
from maxent_nlp.evaluation.labels import Evaluation, MultiLabelEvaluation, PrecisionRecall
from maxent_nlp.evaluation.scoring import AnyEvaluation, evaluate, evaluation_dataset, needs_whole_corpus
from maxent_nlp.evaluation.tags import TaggingEvaluation

_MAX_LABELS_IN_MATRIX = 20
_MAX_CONFUSIONS_LISTED = 20  # when there are too many labels for a matrix
_MAX_WARNINGS = 10
_CHUNK_EXAMPLES = 10_000
_CHUNK_SCORES = 8_000_000  # examples × labels


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model_argument(parser)
    parser.add_argument("file", help="a labelled corpus")
    parser.add_argument(
        "--precision", type=float, metavar="P", help="find a threshold at which new answers will be this often right"
    )
    parser.add_argument("--threshold", type=float, metavar="P", help="score only the answers that are this probable")
    common.add_json_option(parser)
    common.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> None:
    common.refuse_options(arguments, "with evaluate, which counts every example once", "weight")
    model = open_model(arguments.model, arguments.encoders)
    reading = common.reading_options_for(model, arguments)
    chunks: Iterable[Corpus]
    if needs_whole_corpus(model):
        chunks = [read_corpus(arguments.file, **reading)]
    else:
        chunks = stream_corpus(arguments.file, min(_CHUNK_EXAMPLES, _CHUNK_SCORES // len(model.classes) + 1), **reading)
    parts = (evaluation_dataset(model, chunk) for chunk in _with_description(chunks))
    if arguments.precision is not None or arguments.threshold is not None:
        _print_coverage(measure_coverage(model, parts, arguments.precision, arguments.threshold), arguments)
        return
    evaluation = evaluate(model, parts)
    unit = "tokens" if model.kind == "tagging" else "examples"
    _warn_of_unseen_labels(evaluation.unseen_labels, unit)
    if arguments.json:
        print(common.to_json(evaluation.to_dict()))
    elif isinstance(evaluation, TaggingEvaluation) and evaluation.spans and reading["task"] == "segment":
        _print_segmentation(evaluation, evaluation.spans)
    else:
        _print_evaluation(evaluation, unit)


def _with_description(chunks: Iterable[Corpus]) -> Iterator[Corpus]:
    """Yield the chunks. Before the first one, tell the user how the file is read."""
    for number, chunk in enumerate(chunks):
        if number == 0:
            common.note(chunk.description)
        yield chunk


def _print_coverage(result: Coverage, arguments: argparse.Namespace) -> None:
    if arguments.json:
        print(common.to_json(result._asdict()))
        return
    if not result.reached:
        print(f"No threshold can promise a precision of {_percent(arguments.precision)} from these examples.")
        print(_ways_to_a_promise(result))
        return
    precision = "there are no answers" if result.precision is None else f"{result.precision:.2%}"
    print(f"Threshold: {result.threshold:g}")
    print(f"Answered: {result.answered:.2%} ({result.examples:,} examples)")
    print(f"Precision: {precision}")
    if arguments.precision is not None:
        print(f"On new text like this it will be {_percent(arguments.precision)} or more, at least nine times in ten.")


def _ways_to_a_promise(result: Coverage) -> str:
    if result.examples_needed is None and result.best_precision is None:
        return "At any threshold, there are no answers, or hardly any right ones."
    if result.examples_needed is None:
        advice = "More of them are unlikely to help."
    else:
        advice = f"They are too few: about {result.examples_needed:,} are needed, if the model does as well on those."
    if result.best_precision is None:
        return advice
    return f"{advice} The most that they support is --precision {result.best_precision:g}."


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def _warn_of_unseen_labels(counts: dict[Label, int], unit: str) -> None:
    for label, count in list(counts.items())[:_MAX_WARNINGS]:
        examples_count = f"{count:,} {unit} count" if count > 1 else f"one {unit.removesuffix('s')} counts"
        warn(f"the label {str(label)!r} was not seen in training, so its {examples_count} as wrong")
    if len(counts) > _MAX_WARNINGS:
        warn(f"the same holds for {len(counts) - _MAX_WARNINGS:,} more. Is this the right file and column?")


def _print_evaluation(evaluation: AnyEvaluation, unit: str) -> None:
    """Print the overall scores, then those of each label, then the details for this kind of model."""
    if isinstance(evaluation, TaggingEvaluation) and evaluation.spans:
        print(f"Span F1: {evaluation.spans.f1:.2%} on {evaluation.spans.support:,} spans")
    if isinstance(evaluation, MultiLabelEvaluation):
        print(f"Micro F1: {evaluation.micro_f1:.2%}")
        unit += ", for whole sets of labels"
    print(f"Accuracy: {evaluation.accuracy:.2%} on {evaluation.examples:,} {unit}")
    print(_macro_f1_line(evaluation))
    if isinstance(evaluation, Evaluation) and evaluation.mean_error is not None:
        print(f"Mean error: {evaluation.mean_error:.2f}, if the labels are a scale")
    counts = ", ".join(f"{count:,} {status}" for status, count in evaluation.statuses.items() if status != "ok")
    if counts:
        print(f"Texts with no evidence: {counts}. Each is scored by the label that is likeliest without any.")
    print()
    print(_scores_table("label", evaluation.per_label, ".3f"))
    if isinstance(evaluation, Evaluation):
        _print_confusion(evaluation.confusion)
    if isinstance(evaluation, TaggingEvaluation):
        _print_tagging(evaluation)


def _macro_f1_line(evaluation: AnyEvaluation) -> str:
    line = f"Macro F1: {evaluation.macro_f1:.2%}"
    if isinstance(evaluation, TaggingEvaluation) and any(evaluation.per_span_type):
        return f"{line}, over the types of span"
    n_present = sum(scores.support > 0 for scores in evaluation.per_label.values())
    return line if n_present == len(evaluation.per_label) else f"{line}, over the {n_present} label(s) with examples"


def _scores_table(
    title: str, scores_by_name: Mapping[Label, PrecisionRecall] | Mapping[str, PrecisionRecall], style: str
) -> str:
    rows: list[list[object]] = [[title, "precision", "recall", "F1", "support"]]
    for name, scores in scores_by_name.items():
        rows.append([name, *scores.to_cells(style), scores.support])
    return common.table(rows)


def _print_segmentation(evaluation: TaggingEvaluation, words: PrecisionRecall) -> None:
    print(f"Word F1: {words.f1:.2%} on {words.support:,} words")
    print(f"Precision: {words.precision:.2%}; recall: {words.recall:.2%}")
    recall = "there are none" if evaluation.unseen_span_recall is None else f"{evaluation.unseen_span_recall:.2%}"
    print(f"Recall of unseen words: {recall} ({evaluation.unseen_spans:,} words)")
    print(f"Sentences with every word right: {evaluation.sentence_accuracy:.2%} of {evaluation.sentences:,}")


def _print_tagging(evaluation: TaggingEvaluation) -> None:
    accuracy = "there are none" if evaluation.unseen_word_accuracy is None else f"{evaluation.unseen_word_accuracy:.2%}"
    print(f"\nAccuracy on unseen words: {accuracy} ({evaluation.unseen_words:,} tokens)")
    print(f"Sentences with every tag right: {evaluation.sentence_accuracy:.2%} of {evaluation.sentences:,}")
    if evaluation.spans is not None:
        by_type = {span_type: scores for span_type, scores in evaluation.per_span_type.items() if span_type}
        print("\n" + _scores_table("span", by_type | {"all spans": evaluation.spans}, ".2%"))


def _print_confusion(confusion: dict[Label, dict[Label, int]]) -> None:
    """Print the confusion matrix or, if there are too many labels for that, its largest errors."""
    if len(confusion) <= _MAX_LABELS_IN_MATRIX:
        rows = [[true, *(counts.get(predicted, 0) for predicted in confusion)] for true, counts in confusion.items()]
        print("\nConfusion (rows are true, columns predicted):")
        print(common.table([["", *confusion], *rows]))
        return
    errors = [
        (true, predicted, count)
        for true, counts in confusion.items()
        for predicted, count in counts.items()
        if true != predicted
    ]
    errors.sort(key=lambda error: -error[2])
    print("\nCommonest confusions:")
    print(common.table([("true", "predicted", "count"), *errors[:_MAX_CONFUSIONS_LISTED]], left=(0, 1)))
