"""The default tagger beside CRFsuite: accuracy, time from file to model, and tokens tagged per second.

    python benchmarks/tagging.py DATA_FOLDER [--corpora NAME ...] [--systems NAME ...] [--sentences N] [--json]

DATA_FOLDER holds ud_en_ewt and ud_zh_gsdsimp (train.conllu, test.conllu) and conll2000 (train.txt, test.txt).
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

from maxent_nlp import Tagger, load, read_corpus
from maxent_nlp.cli.common import table
from maxent_nlp.evaluation.tags import evaluate_tags
from maxent_nlp.text.normalize import is_han

CORPORA = {"ud_en_ewt": "conllu", "ud_zh_gsdsimp": "conllu", "conll2000": "txt"}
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


def read_rows(path):
    """The peer's reader: sentences of (word, tag) or (word, pos, tag)."""
    blocks = [block.split("\n") for block in path.read_text("utf-8").strip().split("\n\n")]
    if path.suffix == ".txt":
        return [[line.split() for line in lines] for lines in blocks]
    return [[line.split("\t")[1:4:2] for line in lines if re.match(r"\d+\t", line)] for lines in blocks]


def timed(function):
    gc.collect()
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def tagging_times(opened, sentences, large):
    """The test file's tags; then the best of three times, each on a model just opened, for it and the training file."""
    seconds = [min(timed(partial(opened(), part))[1] for _ in range(3)) for part in (sentences, large)]
    return opened()(sentences), *seconds


def ours(train, test, model):
    """Seconds to train, and `tagging_times`."""
    few = read_corpus(test).part(0, 50)
    Tagger().fit(few).predict(few)  # compiles the kernels or loads them
    _, training = timed(lambda: Tagger(estimate=True).fit(read_corpus(train)).save(model))
    sentences, large = read_corpus(test).texts, read_corpus(train).texts

    def opened():
        tagger = load(model)
        tagger.predict(sentences[:1])  # finishes loading: the look-up tables are built on first use
        return tagger.predict

    return training, *tagging_times(opened, sentences, large)


def peer(train, test, model, algorithm, settings):
    features = chunk_features if train.suffix == ".txt" else pos_features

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


def run(data_folder, corpora=CORPORA, systems=SYSTEMS, sentences=None):
    """A dict for each corpus and system. `sentences` cuts the training files short, for a quick trial."""
    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for corpus in corpora:
            train, test = (Path(data_folder, corpus, f"{part}.{CORPORA[corpus]}") for part in ("train", "test"))
            if sentences:
                blocks, train = train.read_text("utf-8").split("\n\n")[:sentences], Path(scratch, train.name)
                train.write_text("\n\n".join(blocks) + "\n\n", "utf-8")
            seen, gold, model = list(chain.from_iterable(read_rows(train))), read_rows(test), f"{scratch}/model"
            words, tags = ([[row[column] for row in rows] for rows in gold] for column in (0, -1))
            for system in systems:
                found = peer(train, test, model, *PEERS[system]) if system in PEERS else ours(train, test, model)
                training, predicted, tagging, tagging_large = found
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
                    }
                )
    return results


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_folder")
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=CORPORA)
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS)
    parser.add_argument("--sentences", type=int, help="train on this many only")
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    results = run(arguments.data_folder, arguments.corpora, arguments.systems, arguments.sentences)
    formats = ["", "", ".2%", ".2%", ".2%", ".1f", ",.0f", ",.0f"]
    cells = [["" if v is None else format(v, f) for v, f in zip(row.values(), formats, strict=True)] for row in results]
    print(json.dumps(results) if arguments.json else table([list(results[0]), *cells], left=(0, 1)))


if __name__ == "__main__":
    main()
