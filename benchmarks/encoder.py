"""With a pretrained encoder: classification, few labels and tagging. encoder.py DATA

The cache of vectors starts empty, so every time includes encoding. Downloading is left out.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tagging
from classification import timed
from few_labels import CORPORA, PER_LABEL, draws, mean_accuracy
from peers import is_chinese, read

from maxent_nlp import Classifier, Tagger
from maxent_nlp.compiling.encoders import ENGLISH, MULTILINGUAL

POOL_DRAWS = 3


def fitted(*arguments):
    """The model, and the CPU seconds that it took."""
    start = time.process_time()
    return Classifier(encoder="auto").fit(*arguments), time.process_time() - start


def library_seconds(texts):
    """For sentence-transformers to encode the texts, which is the least that a classifier on its vectors needs."""
    from sentence_transformers import SentenceTransformer

    name, prompt = (MULTILINGUAL, None) if is_chinese(texts) else (ENGLISH, "query: ")
    model = SentenceTransformer(name)
    model.max_seq_length = 128
    model.encode(texts[:32], prompt=prompt)
    return timed(lambda: model.encode(texts, prompt=prompt))[0]


def classification(folder):
    (texts, labels), test = read(folder / "train.tsv"), read(folder / "test.tsv")
    library = library_seconds(test[0])
    few_cpu = fitted(*next(draws(folder, PER_LABEL, 1))[:2])[1]
    model, cpu = fitted(texts, labels)
    batch, predicted = timed(model.predict, test[0])
    return {
        "accuracy": 100 * float(np.mean(predicted == np.array(test[1]))),
        "cpu": cpu,
        "few_cpu": few_cpu,
        "asked": model.training_["asked"],
        "batch": batch / len(predicted),
        "library": library / len(predicted),
    }


def few(folder):
    return {
        "encoder": mean_accuracy(folder, lambda x, y, pool: Classifier(encoder="auto").fit(x, y)),
        "encoder and pool": mean_accuracy(
            folder, lambda x, y, pool: Classifier(encoder="auto").fit(x, y, unlabelled=pool), n_draws=POOL_DRAWS
        ),
        "teacher and pool": mean_accuracy(
            folder, lambda x, y, pool: Classifier(teacher="auto").fit(x, y, unlabelled=pool), n_draws=POOL_DRAWS
        ),
    }


def tagged(data, corpus):
    train, test = (tagging.corpus_of(tagging.path_of(data, corpus, part)) for part in ("train", "test"))
    seconds, tagger = timed(Tagger(encoder="auto").fit, train)
    scores = tagger.evaluate(test)
    return {"score": 100 * (scores.spans.f1 if scores.spans else scores.accuracy), "seconds": seconds}


def run(data):
    jobs = [("classification", corpus, lambda corpus: classification(Path(data, corpus))) for corpus in CORPORA]
    jobs += [("few", corpus, lambda corpus: few(Path(data, corpus))) for corpus in CORPORA if corpus != "banking77"]
    jobs += [("tagging", name, lambda corpus: tagged(data, corpus)) for name in tagging.CORPORA if name != "conll2000"]
    results = {}
    with tempfile.TemporaryDirectory() as cache:
        os.environ["MAXENT_NLP_CACHE"] = cache
        for part, corpus, measure in jobs:
            results.setdefault(part, {})[corpus] = found = measure(corpus)
            print(part, corpus, found, flush=True)
    return results


if __name__ == "__main__":
    run(sys.argv[1])
