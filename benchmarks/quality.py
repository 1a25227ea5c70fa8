"""Figures that need no clock: sentiment with no corpus or a small one, calibration and compression. quality.py DATA"""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np
from peers import chinese_words, english_words, is_chinese, liblinear, read

from maxent_nlp import Classifier, load
from maxent_nlp.cli.main import main
from maxent_nlp.evaluation.labels import calibration_error


def no_corpus(folder, first=1500):
    """The built-in model on two-label corpora, where "neutral" counts as wrong."""
    texts, labels = (column[:first] for column in read(folder / "test.tsv"))
    wanted = [{"neg": "negative", "pos": "positive"}[label] for label in labels]
    return 100 * float(np.mean(load("sentiment").predict(texts) == np.array(wanted)))


def few_lines(folder, scored_on="test", lines=100, draws=10):
    """Mean accuracy over fixed draws. scikit-learn gets its best features and C, judged on the scored file itself."""
    from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

    pool, (texts, labels) = list(zip(*read(folder / "train.tsv"), strict=True)), read(folder / f"{scored_on}.tsv")
    words = {"tokenizer": chinese_words if is_chinese(texts) else english_words, "token_pattern": None}
    ours, theirs = [], []
    for seed in range(draws):
        x, y = zip(*random.Random(seed).sample(pool, lines), strict=True)
        ours.append(Classifier("sentiment").fit(x, y).score(texts, labels))
        theirs.append([])
        for features in (
            CountVectorizer(ngram_range=(1, 2), **words),
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, **words),
        ):
            matrix, scored = features.fit_transform(x), features.transform(texts)
            theirs[-1] += [liblinear(c, y).fit(matrix, y).score(scored, labels) for c in (1, 3, 30, 300)]
    return {"sentiment": 100 * float(np.mean(ours)), "sklearn": 100 * float(np.mean(theirs, axis=0).max())}


def calibration(folder):
    model, (texts, labels) = Classifier().fit(*read(folder / "train.tsv")), read(folder / "test.tsv")
    return calibration_error(model.predict_proba(texts).max(axis=1), model.predict(texts) == np.array(labels))


def compression(folder):
    with tempfile.TemporaryDirectory() as scratch:
        whole, small = f"{scratch}/whole.maxent", f"{scratch}/small.maxent"
        Classifier().fit(*read(folder / "train.tsv")).save(whole)
        main(["compress", whole, "-o", small])
        return {
            name: {"bytes": Path(path).stat().st_size, "accuracy": 100 * load(path).score(*read(folder / "test.tsv"))}
            for name, path in (("whole", whole), ("compressed", small))
        }


def run(data):
    data = Path(data)
    reviews = "sst2", "mr", "waimai_10k", "chnsenticorp", "online_shopping_10_cats"
    return {
        "no corpus": {corpus: no_corpus(data / corpus) for corpus in reviews},
        "few lines": {corpus: few_lines(data / corpus) for corpus in ("sst2", "waimai_10k")},
        "calibration": {corpus: calibration(data / corpus) for corpus in ("sst2", "waimai_10k", "banking77")},
        "compression": compression(data / "chnsenticorp"),
    }


if __name__ == "__main__":
    print(run(sys.argv[1]))
