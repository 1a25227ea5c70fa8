"""What `predict` does with a tagger."""

import argparse
import sys
from typing import Any

from maxent_nlp.cli import common
from maxent_nlp.corpus import Source, is_conll, open_input, stream_conll, stream_inputs
from maxent_nlp.corpus.formats import format_by_suffix
from maxent_nlp.corpus.span_tags import marks_spans
from maxent_nlp.errors import MaxentError
from maxent_nlp.estimators.tagger import Tagger, spans_of
from maxent_nlp.model.files import reading_for


def add_prediction_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tagging")
    group.add_argument(
        "--input",
        choices=["text", "tokens", "conll"],
        help="raw sentences, tokens separated by spaces, or a token a line; default: text or conll, by the content",
    )
    group.add_argument("--nbest", type=int, metavar="N", help="also give the N best sequences; implies --json")


def predict(arguments: argparse.Namespace, tagger: Tagger, reading: dict[str, Any]) -> None:
    if arguments.nbest is not None:
        arguments.json = True
        tagger.nbest([], arguments.nbest)  # refuses a bad number before waiting for input
    source = open_input(arguments.file, arguments.encoding)
    known, task = format_by_suffix(source), reading["remembered"].get("task")
    may_be_conll = not (arguments.input or arguments.text or (known and known.is_table) or task == "segment")
    if arguments.input == "conll" or (may_be_conll and is_conll(source)):
        return _predict_conll(arguments, tagger, source)
    for texts in stream_inputs(source, **reading):
        if arguments.input == "tokens":
            if not all(isinstance(text, str) for text in texts):
                raise MaxentError("--input tokens needs a line of text for each sentence.")
            texts = [str(text).split() for text in texts]
        lines = _json_lines(arguments, tagger, texts) if arguments.json else _plain_lines(tagger, texts, task)
        print(*lines, sep="\n", flush=True)


def _predict_conll(arguments: argparse.Namespace, tagger: Tagger, source: Source) -> None:
    reading = reading_for(tagger.model_)
    for blocks in stream_conll(source, columns=reading["columns"], target=reading["target"]):
        if arguments.json:
            lines = _json_lines(arguments, tagger, [block.example for block in blocks if block.rows])
            sys.stdout.writelines(line + "\n" for line in lines)
        else:
            predicted = tagger.predict([block.example for block in blocks])
            text = "".join(block.with_tags(tags) for block, tags in zip(blocks, predicted, strict=True))
            sys.stdout.write(common.escaped(text, keep="\t\n") if sys.stdout.isatty() else text)
        sys.stdout.flush()


def _plain_lines(tagger: Tagger, sentences: list[Any], task: str | None) -> list[str]:
    """In the form of the training corpus: words, entities, or tokens with their tags."""
    if task == "segment":
        return [common.escaped(" ".join(words)) for words in tagger.cut(sentences)]
    if task == "entities":
        return [
            "\t".join(common.escaped(f"{one.text}/{one.type}") for one in spans) for spans in tagger.spans(sentences)
        ]
    tagged = tagger.tag_many(sentences, probabilities=False)
    return [common.escaped(" ".join(f"{token.text}/{token.tag}" for token in tokens)) for tokens in tagged]


def _json_lines(arguments: argparse.Namespace, tagger: Tagger, sentences: list[Any]) -> list[str]:

    records, has_spans = [], marks_spans(tagger.model_.classes)
    for sentence, tokens in zip(sentences, tagger.tag_many(sentences), strict=True):
        record: dict[str, Any] = {
            "tokens": [token.text for token in tokens],
            "tags": [token.tag for token in tokens],
            "offsets": [[token.start, token.end] for token in tokens],
            "probabilities": [token.probability for token in tokens],
        }
        if has_spans:
            record["spans"] = [span._asdict() for span in spans_of(sentence, tokens)]
        records.append(record)
    if arguments.nbest:
        for record, best in zip(records, tagger.nbest(sentences, arguments.nbest), strict=True):
            record["nbest"] = [{"tags": tags, "probability": probability} for tags, probability in best]
    return [*map(common.to_json, records)]
