"""The options and the output of the `predict` command for a tagger."""

import argparse
import sys
from typing import Any

from maxent_nlp.cli import common
from maxent_nlp.corpus.formats import CONLL
from maxent_nlp.corpus.reader import checked_inputs
from maxent_nlp.corpus.reading.conll import conll_sentences
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.errors import MaxentError
from maxent_nlp.estimators.tagger import Tagger, prediction_of, spans_of
from maxent_nlp.text.examples import Example
from maxent_nlp.text.span_tags import marks_spans


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tagging")
    group.add_argument(
        "--input",
        choices=["text", "tokens", "conll"],
        help="raw sentences, tokens separated by spaces, or a token a line; default: text or conll, by the content",
    )
    group.add_argument("--nbest", type=int, metavar="N", help="also give the N best sequences; implies --json")


def print_predictions(arguments: argparse.Namespace, tagger: Tagger, source: Source, schema: Schema) -> None:
    """Print a line for each sentence, or a CoNLL file with its tags."""
    as_json = arguments.json or arguments.nbest is not None
    if schema.format in CONLL and not as_json:
        _print_conll(tagger, source, schema)
        return
    for part in checked_inputs(source, schema):
        texts = part.texts
        if arguments.input == "tokens":
            if not all(isinstance(text, str) for text in texts):
                raise MaxentError("--input tokens needs a line of text for each sentence.")
            texts = [text.split() for text in texts]
        lines = _json_lines(tagger, texts, arguments.nbest) if as_json else _plain_lines(tagger, texts, schema.task)
        print(*lines, sep="\n", flush=True)


def _print_conll(tagger: Tagger, source: Source, schema: Schema) -> None:
    """Print a CoNLL file as it came, with the predicted tags put in."""
    for sentences in conll_sentences(source, schema):
        predicted = tagger.predict([sentence.example for sentence in sentences])
        text = "".join(sentence.with_tags(tags) for sentence, tags in zip(sentences, predicted, strict=True))
        sys.stdout.write(common.escaped(text, keep="\t\n") if sys.stdout.isatty() else text)
        sys.stdout.flush()


def _plain_lines(tagger: Tagger, sentences: list[Any], task: str | None) -> list[str]:
    """Return a line for each sentence, in the form of the training corpus: words, entities, or tokens with tags."""
    if task == "segment":
        return [common.escaped(" ".join(words)) for words in tagger.cut(sentences)]
    tagged = tagger.tag_many(sentences, probabilities=False)  # they would take over half of the time
    if task == "entities":
        entities = map(spans_of, sentences, tagged)
        return ["\t".join(common.escaped(f"{span.text}/{span.type}") for span in spans) for spans in entities]
    return [common.escaped(" ".join(f"{token.text}/{token.tag}" for token in tokens)) for tokens in tagged]


def _json_lines(tagger: Tagger, sentences: list[Example], nbest: int | None) -> list[str]:
    """Return a JSON object for each sentence. With `nbest`, it also lists that many of the best tag sequences."""
    has_spans = marks_spans(tagger.model_.classes)
    records = []
    for sentence, tokens in zip(sentences, tagger.tag_many(sentences), strict=True):
        prediction = prediction_of(tokens)
        record: dict[str, object] = {
            "tokens": [token.text for token in tokens],
            "tags": prediction.label,
            "offsets": [[token.start, token.end] for token in tokens],
            "probabilities": prediction.probabilities,
            "status": prediction.status,
        }
        if has_spans:
            record["spans"] = [span._asdict() for span in spans_of(sentence, tokens)]
        records.append(record)
    if nbest:
        for record, sequences in zip(records, tagger.nbest(sentences, nbest), strict=True):
            record["nbest"] = [{"tags": tags, "probability": probability} for tags, probability in sequences]
    return [common.to_json(record) for record in records]
