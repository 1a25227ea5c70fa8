"""The default tagger beside CRFsuite: accuracy, time from file to model, and tokens tagged per second.

    python benchmarks/tagging.py DATA_FOLDER [--corpora NAME ...] [--systems NAME ...] [--json]

DATA_FOLDER holds a folder for each corpus, with a train and a test file that end as `CORPORA` says.
On both sides training includes reading, features and writing the model, and tagging includes features.
Ours also includes its held-out estimate, and runs with its kernels already compiled.
"""

import argparse
import gc
import json
import re
import tempfile
import time
from functools import partial
from itertools import chain, groupby
from pathlib import Path

import pycrfsuite
import rjieba

from maxent_nlp import Tagger, load, read_corpus
from maxent_nlp.cli.common import table
from maxent_nlp.evaluation.tags import evaluate_tags
from maxent_nlp.text.examples import content_of
from maxent_nlp.text.normalize import is_han

CORPORA = {"ud_en_ewt": "conllu", "ud_zh_gsdsimp": "conllu", "conll2000": "txt"}
CORPORA |= {"wnut17": "conll", "cluener": "json", "pku_words": "txt"}
BY_CHARACTER = "cluener", "pku_words"
PEERS = {
    "CRFsuite L-BFGS": ("lbfgs", {"c1": 0.1, "c2": 0.05, "max_iterations": 100}),
    "CRFsuite perceptron": ("ap", {"max_iterations": 10}),
}
SYSTEMS = ["maxent_nlp", *PEERS]
# The CRF++ chunking template, as the offsets that each feature joins.
CHUNK_WORDS = [(-2,), (-1,), (0,), (1,), (2,), (-1, 0), (0, 1)]
CHUNK_TAGS = [(-2,), (-1,), (0,), (1,), (2,), (-2, -1), (-1, 0), (0, 1), (1, 2), (-2, -1, 0), (-1, 0, 1), (0, 1, 2)]


def shape(word):
    """As the templates' shape[i], with short cuts for the usual words."""
    if min(word, default="") >= "\u4e00" and max(word) <= "\u9fff":
        return "H"
    if word.isascii() and word.isalpha() and word[1:].islower():
        return "x" if word[0].islower() else "Xx"
    classes = (
        "H" if is_han(c) else "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word
    )
    return "".join(name for name, _ in groupby(classes))


def padded(values):
    return ["<s>", "<s>", *values, "</s>", "</s>"]


def pos_features(rows):
    words, shapes = padded(row[0].lower() for row in rows), padded(shape(row[0]) for row in rows)
    return [
        [
            "bias",
            *(f"w{offset}={words[i + offset]}" for offset in range(-2, 3)),
            f"w-1w0={words[i - 1]}|{words[i]}",
            f"w0w1={words[i]}|{words[i + 1]}",
            *(f"shape{offset}={shapes[i + offset]}" for offset in (-1, 0, 1)),
            *(f"prefix{n}={words[i][:n]}" for n in (1, 2, 3)),
            *(f"suffix{n}={words[i][-n:]}" for n in (1, 2, 3, 4)),
            f"suffix-1={words[i - 1][-3:]}",
            f"suffix+1={words[i + 1][-3:]}",
            f"length={len(words[i])}",
        ]
        for i in range(2, len(rows) + 2)
    ]


def chunk_features(rows):
    words, tags = padded(row[0] for row in rows), padded(row[1] for row in rows)
    templates = [(words, offsets) for offsets in CHUNK_WORDS] + [(tags, offsets) for offsets in CHUNK_TAGS]
    columns = [
        [f"U{n}:{'/'.join(values)}" for values in zip(*(cells[2 + o :][: len(rows)] for o in offsets), strict=True)]
        for n, (cells, offsets) in enumerate(templates)
    ]
    return [list(features) for features in zip(*columns, strict=True)]


def character_features(rows):
    """Characters, their pairs, and what jieba's dictionary says, as the preset `characters` has them."""
    cells = [
        (word, tag, "S" if len(word) == 1 else "B" if n == 0 else "E" if n == len(word) - 1 else "I")
        for word, tag in rjieba.tag("".join(row[0][0] for row in rows))
        for n in range(len(word))
    ]
    characters, shapes = padded(row[0].lower() for row in rows), padded(shape(row[0]) for row in rows)
    words, tags, places = map(padded, zip(*cells, strict=True))
    return [
        [
            "bias",
            *(f"c{offset}={characters[i + offset]}" for offset in range(-2, 3)),
            *(f"pair{offset}={characters[i + offset]}|{characters[i + offset + 1]}" for offset in range(-2, 2)),
            f"around={characters[i - 1]}|{characters[i + 1]}",
            f"shapes={'|'.join(shapes[i - 1 : i + 2])}",
            f"places={'|'.join(places[i - 1 : i + 2])}",
            *(f"{places[i]}{n}={value}" for n, value in enumerate(["", tags[i], characters[i], *words[i - 1 : i + 2]])),
            f"{places[i]}before={tags[i - 1]}|{tags[i]}",
            f"{places[i]}after={tags[i]}|{tags[i + 1]}",
            f"{places[i]}length={tags[i]}|{len(words[i])}",
        ]
        for i in range(2, len(rows) + 2)
    ]


def path_of(data_folder, corpus, part):
    return Path(data_folder, corpus, f"{part}.{CORPORA[corpus]}")


def corpus_of(path):
    return read_corpus(path, task="segment" if path.parent.name == "pku_words" else None)


def read_rows(path):
    """The peer's reader: sentences of (word, tag) or (word, pos, tag). Our reader turns spans into character tags."""
    if path.parent.name in (*BY_CHARACTER, "wnut17"):
        return [[*zip(content_of(example), tags, strict=True)] for example, tags in zip(*corpus_of(path), strict=True)]
    blocks = [block.split("\n") for block in path.read_text("utf-8").strip().split("\n\n")]
    if path.suffix == ".txt":
        return [[line.split() for line in lines] for lines in blocks]
    return [[line.split("\t")[1:4:2] for line in lines if re.match(r"\d+\t", line)] for lines in blocks]


def timed(function):
    gc.collect()
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def tagging_times(opened, sentences, large):
    """The test file's tags, and the best of three times on a model just opened.

    They are for that file, for the training file, and for that file with a call for each sentence.
    """

    def one_at_a_time(predict):
        return [predict([sentence]) for sentence in sentences]

    jobs = (lambda predict: predict(sentences)), (lambda predict: predict(large)), one_at_a_time
    return opened()(sentences), *(min(timed(partial(job, opened()))[1] for _ in range(3)) for job in jobs)


def ours(train, test, model):
    """Seconds to train, and `tagging_times`."""
    few = corpus_of(test).part(0, 50)
    Tagger().fit(few).predict(few)  # compiles the kernels or loads them
    _, training = timed(lambda: Tagger(estimate=True).fit(corpus_of(train)).save(model))
    sentences, large = corpus_of(test).texts, corpus_of(train).texts

    def opened():
        return load(model).warm_up(large[:2]).predict  # which builds the look-up tables

    return training, *tagging_times(opened, sentences, large)


def peer(train, test, model, algorithm, settings):
    corpus = train.parent.name
    features = (
        character_features if corpus in BY_CHARACTER else chunk_features if corpus == "conll2000" else pos_features
    )

    def fit():
        trainer = pycrfsuite.Trainer(algorithm, settings, verbose=False)
        for rows in read_rows(train):
            trainer.append(features(rows), [row[-1] for row in rows])
        trainer.train(model)

    _, training = timed(fit)

    def opened():
        tagger = pycrfsuite.Tagger()
        tagger.open(model)
        return lambda sentences: [tagger.tag(features(rows)) for rows in sentences]

    return training, *tagging_times(opened, read_rows(test), read_rows(train))


def run(data_folder, corpora=CORPORA, systems=SYSTEMS):
    """A dict for each corpus and system."""
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for corpus in corpora:
            train, test = (path_of(data_folder, corpus, part) for part in ("train", "test"))
            seen, gold = list(chain.from_iterable(read_rows(train))), read_rows(test)
            words, tags = ([[row[column] for row in rows] for rows in gold] for column in (0, -1))
            for system in systems:
                model = f"{scratch}/{system}"
                found = peer(train, test, model, *PEERS[system]) if system in PEERS else ours(train, test, model)
                training, predicted, tagging, tagging_large, tagging_alone = found
                scores = evaluate_tags(words, tags, predicted, sorted({r[-1] for r in seen}), {r[0] for r in seen})
                results.append(
                    {
                        "corpus": corpus,
                        "system": system,
                        "accuracy": scores.accuracy,
                        "unseen_word_accuracy": scores.unseen_word_accuracy,
                        "span_f1": scores.spans and scores.spans.f1,
                        "train_seconds": training,
                        "tokens_per_second": scores.examples / tagging,
                        "tokens_per_second_on_train": len(seen) / tagging_large,
                        "tokens_per_second_alone": scores.examples / tagging_alone,
                    }
                )
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_folder")
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=CORPORA)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    results = run(arguments.data_folder, arguments.corpora, arguments.systems)
    formats = ["", "", ".2%", ".2%", ".2%", ".1f", ",.0f", ",.0f", ",.0f"]
    cells = [["" if v is None else format(v, f) for v, f in zip(row.values(), formats, strict=True)] for row in results]
    print(json.dumps(results) if arguments.json else table([list(results[0]), *cells], left=(0, 1)))


if __name__ == "__main__":
    main()
