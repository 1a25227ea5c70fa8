"""What `train`, `predict` and `evaluate` do with a tagging corpus or a tagger."""

import argparse
import sys
from typing import TYPE_CHECKING, Any

from maxent_nlp.cli import common
from maxent_nlp.cli.evaluation import print_evaluation
from maxent_nlp.corpus import Source, is_conll, open_input, read_corpus, stream_conll, stream_inputs
from maxent_nlp.errors import MaxentError

if TYPE_CHECKING:
    from maxent_nlp.estimators.tagger import Tagger


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument_group("tagging").add_argument(
        "--model",
        dest="sequence_model",
        choices=["crf", "memm"],
        help="default: the CRF, unless a template or the trainer needs the Markov model",
    )


def add_prediction_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tagging")
    group.add_argument(
        "--input",
        choices=["text", "tokens", "conll"],
        help="raw sentences, tokens parted by spaces, or a token a line; default: text or conll, by the content",
    )
    group.add_argument("--nbest", type=int, metavar="N", help="also give the N best sequences; implies --json")


def reading_options(arguments: argparse.Namespace, tagger: "Tagger") -> dict[str, Any]:
    """Keywords for `read_corpus` that read a file as the tagger's training corpus was read."""
    return common.reading_options(arguments, tagger.model_.spec.recipe.file, task="tag", **_columns(tagger))


def train(arguments: argparse.Namespace, templates: Any, how: dict[str, Any], corpus: Any, dev: Any) -> "Tagger":
    from maxent_nlp.estimators.tagger import Tagger

    return Tagger(templates, model=arguments.sequence_model, estimate=True, **how).fit(corpus, dev=dev)


def predict(arguments: argparse.Namespace, tagger: "Tagger") -> None:
    if arguments.nbest is not None:
        arguments.json = True
        tagger.nbest([], arguments.nbest)  # refuses a bad number before waiting for input
    source = open_input(arguments.file, arguments.encoding)
    if arguments.input == "conll" or (not arguments.input and not arguments.text and is_conll(source)):
        return _predict_conll(arguments, tagger, source)
    for texts in stream_inputs(source, text=arguments.text):
        if arguments.input == "tokens":
            if not all(isinstance(text, str) for text in texts):
                raise MaxentError("--input tokens needs a line of text for each sentence.")
            texts = [text.split() for text in texts]
        lines = _json_lines(arguments, tagger, texts) if arguments.json else _slash_lines(tagger, texts)
        print(*lines, sep="\n", flush=True)


def evaluate(arguments: argparse.Namespace, tagger: "Tagger") -> None:
    result = tagger.evaluate(read_corpus(arguments.file, **reading_options(arguments, tagger)))
    print_evaluation(result, arguments.json, "tokens")
    if arguments.json:
        return
    unseen = "there are none" if result.unseen_word_accuracy is None else f"{result.unseen_word_accuracy:.2%}"
    print(f"\nAccuracy on unseen words: {unseen} ({result.unseen_words:,} tokens)")
    print(f"Sentences with every tag right: {result.sentence_accuracy:.2%} of {result.sentences:,}")
    if result.spans is not None:
        typed = [(kind, scores) for kind, scores in result.per_span_type.items() if kind]
        rows = [
            [kind, f"{scores.precision:.2%}", f"{scores.recall:.2%}", f"{scores.f1:.2%}", scores.support]
            for kind, scores in [*typed, ("all spans", result.spans)]
        ]
        print("\n" + common.table([["span", "precision", "recall", "F1", "support"], *rows]))


def _columns(tagger: "Tagger") -> dict[str, Any]:
    training, file = tagger.training_, tagger.model_.spec.recipe.file
    return {"columns": training.get("file_columns") or file.columns, "target": training.get("target")}


def _predict_conll(arguments: argparse.Namespace, tagger: "Tagger", source: Source) -> None:
    for blocks in stream_conll(source, **_columns(tagger)):
        if arguments.json:
            lines = _json_lines(arguments, tagger, [block.example for block in blocks if block.rows])
            sys.stdout.writelines(line + "\n" for line in lines)
        else:
            predicted = tagger.predict([block.example for block in blocks])
            text = "".join(block.with_tags(tags) for block, tags in zip(blocks, predicted, strict=True))
            sys.stdout.write(common.escaped(text, keep="\t\n") if sys.stdout.isatty() else text)
        sys.stdout.flush()


def _slash_lines(tagger: "Tagger", sentences: list[Any]) -> list[str]:
    tagged = tagger.tag_many(sentences, probabilities=False)
    return [common.escaped(" ".join(f"{token.text}/{token.tag}" for token in tokens)) for tokens in tagged]


def _json_lines(arguments: argparse.Namespace, tagger: "Tagger", sentences: list[Any]) -> list[str]:
    from maxent_nlp.evaluation.spans import find_spans
    from maxent_nlp.model.span_tags import marks_spans

    records, has_spans = [], marks_spans(tagger.model_.classes)
    for tokens in tagger.tag_many(sentences):
        record: dict[str, Any] = {
            "tokens": [token.text for token in tokens],
            "tags": [token.tag for token in tokens],
            "offsets": [[token.start, token.end] for token in tokens],
            "probabilities": [token.probability for token in tokens],
        }
        if has_spans:
            record["spans"] = [
                {"type": kind, "start": tokens[first].start, "end": tokens[stop - 1].end}
                for first, stop, kind in find_spans(record["tags"])
            ]
        records.append(record)
    if arguments.nbest:
        for record, best in zip(records, tagger.nbest(sentences, arguments.nbest), strict=True):
            record["nbest"] = [{"tags": tags, "probability": probability} for tags, probability in best]
    return [*map(common.to_json, records)]
