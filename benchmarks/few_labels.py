"""A few examples a label, and `review`: few_labels.py DATA"""

import sys
import warnings
from pathlib import Path

import numpy as np
from peers import chinese_words, english_words, is_chinese, read

from maxent_nlp import Classifier, inspection

CORPORA = ["sst2", "trec", "ag_news_7600", "waimai_10k", "thucnews_titles_20k", "banking77"]
PER_LABEL, SIZES = 8, (1, 2, 8, 30, 100)


def draws(folder, per_label, n_draws):
    """Texts, their labels, and the rest of the training file without its labels."""
    texts, labels = (np.array(column, object) for column in read(folder / "train.tsv"))
    for seed in range(n_draws):
        random = np.random.default_rng(seed)
        own = np.concatenate([random.permutation(np.flatnonzero(labels == y))[:per_label] for y in sorted(set(labels))])
        yield texts[own].tolist(), labels[own].tolist(), np.delete(texts, own).tolist()


def mean_accuracy(folder, fit, per_label=PER_LABEL, n_draws=10):
    test = read(folder / "test.tsv")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a draw is too small for an estimate
        return 100 * float(np.mean([fit(*draw).score(*test) for draw in draws(folder, per_label, n_draws)]))


def default(texts, labels, pool):
    return Classifier().fit(texts, labels)


def sklearn(texts, labels, pool):
    """Untuned, since so few examples leave nothing to tune on."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    words = TfidfVectorizer(tokenizer=chinese_words if is_chinese(texts) else english_words, token_pattern=None)
    return make_pipeline(words, LogisticRegression()).fit(texts, labels)


def wrong_labels_found(folder, share=0.04):
    """The share of labels changed at random that are in a list of that length."""
    (texts, labels), random = read(folder / "train.tsv"), np.random.default_rng(0)
    changed, names = random.permutation(len(labels))[: int(share * len(labels))], sorted(set(labels))
    for n in changed:
        labels[n] = str(random.choice([name for name in names if name != labels[n]]))
    listed = [row["line"] - 1 for row in inspection.review(texts, labels, top=len(changed)).rows]
    return 100 * float(np.isin(changed, listed).mean())


def gain_over_random_choice(folder, rounds, more=770):
    label_of, test, gains = dict(zip(*read(folder / "train.tsv"), strict=True)), read(folder / "test.tsv"), []
    for seed, (texts, _, pool) in enumerate(draws(folder, 5, 3)):
        at_random = texts + [pool[n] for n in np.random.default_rng(seed).permutation(len(pool))[:more]]
        for _ in range(rounds):
            listed = inspection.review(texts, [*map(label_of.get, texts)], unlabelled=pool, top=more // rounds)
            texts += [row["text"] for row in listed.rows]
        ours, theirs = (Classifier().fit(own, [*map(label_of.get, own)]).score(*test) for own in (texts, at_random))
        gains.append(100 * (ours - theirs))
    return float(np.mean(gains))


def run(data):
    results = {}
    for corpus in CORPORA:
        folder = Path(data, corpus)
        results[corpus] = {
            fit.__name__: [mean_accuracy(folder, fit, size, 10 if size <= PER_LABEL else 2) for size in SIZES]
            for fit in (default, sklearn)
        } | {"wrong labels": wrong_labels_found(folder)}
        print(corpus, results[corpus], flush=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that the pool has the texts that were labelled
        gains = {rounds: gain_over_random_choice(Path(data, "banking77"), rounds) for rounds in (1, 5)}
    return {"corpora": results, "next": gains}


if __name__ == "__main__":
    run(sys.argv[1])
