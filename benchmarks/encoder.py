"""With a pretrained encoder: the speed of predicting, few labels and tagging. encoder.py DATA

The cache of vectors starts empty, so every time includes encoding. Downloading is left out.
"""

import os
import sys
import tempfile
from pathlib import Path

import tagging
from classification import timed
from few_labels import CORPORA, mean_accuracy
from fine_tuning import encoder_for
from peers import read

from maxent_nlp import Classifier, Tagger

POOL_DRAWS = 3


def library_seconds(texts):
    """For sentence-transformers to encode the texts, which is the least that a classifier on its vectors needs."""
    from sentence_transformers import SentenceTransformer

    name, prompt = encoder_for(texts)
    model = SentenceTransformer(name)
    model.max_seq_length = 128
    model.encode(texts[:32], prompt=prompt)
    return timed(lambda: model.encode(texts, prompt=prompt))[0]


def classification(folder):
    (texts, labels), test = read(folder / "train.tsv"), read(folder / "test.tsv")
    library = library_seconds(test[0])
    model = Classifier(encoder="auto").fit(texts, labels)
    batch, predicted = timed(model.predict, test[0])
    return {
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
