"""What pools of each kind add to eight examples a label: pools.py DATA [dev]"""

import sys
import warnings
from pathlib import Path

import numpy as np
from few_labels import PER_LABEL, draws
from peers import read

from maxent_nlp import Classifier

# For each corpus, one on another topic and one in the other language.
UNRELATED = {
    "sst2": ("ag_news_7600", "waimai_10k"),
    "trec": ("sst2", "thucnews_titles_20k"),
    "ag_news_7600": ("sst2", "thucnews_titles_20k"),
    "waimai_10k": ("thucnews_titles_20k", "sst2"),
    "thucnews_titles_20k": ("waimai_10k", "ag_news_7600"),
    "banking77": ("ag_news_7600", "waimai_10k"),
}


def skewed(pool, labels, draw):
    """Every text of one label, and one other text for every 19. The draws take the commonest labels in turn."""
    names, counts = np.unique(labels, return_counts=True)
    common = names[counts >= counts.max() / 3]
    is_chosen = labels == common[draw % len(common)]
    others = np.random.default_rng(draw).permutation(np.flatnonzero(~is_chosen))[: is_chosen.sum() // 19]
    return [pool[number] for number in [*np.flatnonzero(is_chosen), *others]]


def pools(data, corpus, clean, draw):
    """Each kind of pool, by name."""
    label_of = dict(zip(*read(Path(data, corpus, "train.tsv")), strict=True))
    off_topic, other_language = (read(Path(data, name, "train.tsv"))[0] for name in UNRELATED[corpus])
    half = min(len(clean), len(off_topic))
    return {
        "clean": clean,
        "half off topic": clean[:: len(clean) // half][:half] + off_topic[:half],
        "off topic": off_topic,
        "other language": other_language,
        "95% one label": skewed(clean, np.array([label_of[text] for text in clean]), draw),
    }


def gains(data, corpus, part="test", n_draws=10):
    """The mean accuracy with no pool, and the points that each kind of pool adds to it."""
    scored, by_draw = read(Path(data, corpus, f"{part}.tsv")), []
    for draw, (texts, labels, clean) in enumerate(draws(Path(data, corpus), PER_LABEL, n_draws)):
        alone = 100 * Classifier().fit(texts, labels).score(*scored)
        by_draw.append({"no pool": alone})
        for kind, pool in pools(data, corpus, clean, draw).items():
            by_draw[-1][kind] = 100 * Classifier().fit(texts, labels, unlabelled=pool).score(*scored) - alone
    return {kind: float(np.mean([figures[kind] for figures in by_draw])) for kind in by_draw[0]}


def run(data, part="test"):
    results = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a pool is not used
        for corpus in UNRELATED:
            results[corpus] = gains(data, corpus, part, n_draws=3 if corpus == "banking77" else 10)
            print(corpus, results[corpus], flush=True)
    return results


if __name__ == "__main__":
    run(*sys.argv[1:])
