"""Few labels or none: the pool, `review`, and answering only when sure."""

import json
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from maxent_nlp import Classifier, load, read_corpus
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.pool import read_pool
from maxent_nlp.errors import MaxentWarning
from maxent_nlp.inspection import review


def corpus(n, seed):
    """Three topics of 60 words each, so that a few texts show few of them."""
    rng, labels = random.Random(seed), ["a", "b", "c"] * (n // 3)

    def word(topic):
        return "".join(random.Random(f"{topic}{rng.randrange(60)}").choices("bcdfghklmnprstvz", k=6))

    return [" ".join(word(label if rng.random() < 0.6 else "any") for _ in range(9)) for label in labels], labels


@pytest.fixture
def run(run):
    for name, (texts, labels) in {"few": corpus(9, 0), "many": corpus(300, 1), "test": corpus(300, 2)}.items():
        Path(f"{name}.tsv").write_text("".join(f"{y}\t{x}\n" for x, y in zip(texts, labels, strict=True)))
    Path("pool.txt").write_text("\n".join(corpus(600, 3)[0]))
    return run


def test_one_example_a_label_trains():
    texts, labels = zip(*((f"about {word} only", word) for word in map("{:x>5}".format, range(30))), strict=True)
    assert Classifier().fit(texts, labels).score(texts, labels) == 1


def test_a_pool_teaches_words_and_gives_no_false_estimate(run):
    run("train few.tsv -o alone")
    assert "not measured, since only real labels" in run("train few.tsv --unlabelled pool.txt -o both").out
    test = read_corpus("test.tsv")
    assert load("both").score(test) > 0.95 > load("alone").score(test) + 0.1
    found = json.loads(run("train few.tsv --unlabelled pool.txt --dev test.tsv --json").out)
    assert found["held_out_accuracy"] == pytest.approx(load("few.maxent").score(test), abs=0.01)


def test_rules_alone_learn_from_a_pool(run):
    texts, labels = corpus(300, 5)
    by_label = {own: [w for x, y in zip(texts, labels, strict=True) if y == own for w in x.split()] for own in "abc"}
    rules = [
        {
            "feature": f"word[i] in {sorted(set(words) - set(by_label['a' if y != 'a' else 'b']))[:4]} and y = {y}",
            "prior": 1,
        }
        for y, words in by_label.items()
    ]
    Path("rules.yaml").write_text(json.dumps({"features": rules}))
    run("train -t rules.yaml -o alone"), run("train -t rules.yaml --unlabelled pool.txt -o both")
    assert load("both").score(read_corpus("test.tsv")) > 0.95 > load("alone").score(read_corpus("test.tsv")) + 0.2


def test_only_the_ratios_of_example_weights_matter():
    (texts, labels), pool = corpus(30, 1), corpus(300, 3)[0]
    light, heavy = (Classifier().fit(texts, labels, [weight] * len(texts), unlabelled=pool) for weight in (1, 1000))
    np.testing.assert_array_equal(light.predict_proba(pool), heavy.predict_proba(pool))


def test_odd_pools_are_named(run):
    Path("empty.txt").write_text("\n\n")
    assert "the pool has no texts" in run("train few.tsv --unlabelled empty.txt", 2).err
    Path("mixed.tsv").write_text(Path("few.tsv").read_text() + Path("many.tsv").read_text())
    said = run("train few.tsv --unlabelled mixed.tsv").err
    assert "has labels, and they are ignored" in said and "left out 9 text" in said
    assert "Give the pool too" in run("train few.tsv --teacher auto", 2).err


def test_a_large_pool_is_sampled_whatever_its_order():
    texts, like = corpus(24_000, 4)[0], Dataset.of(*corpus(3, 0))
    with pytest.warns(MaxentWarning, match="a random 50 of the 24,000"):
        first, second = (read_pool(iter(own), [like], 50, 10**6).examples for own in (texts, texts[::-1]))
    assert first == second and len(first) == 50


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "tsv", "jsonl", "parquet"])
def test_wrong_labels_are_found_and_their_corrections_win(run, suffix):
    lines = Path("many.tsv").read_text().splitlines()
    for n in 0, 30, 90:
        lines[n] = "b\t=" + lines[n][2:]
    Path("noisy.tsv").write_text("\n".join(lines))
    rows = json.loads(run("review noisy.tsv --top 3 --json").out)
    assert {(row["line"], row["label"], row["suggested"]) for row in rows} == {(n, "b", "a") for n in (1, 31, 91)}
    assert all(row["words"] and set(row["words"].split()) <= set(row["text"].lstrip("=").split()) for row in rows)
    found = review(read_corpus("noisy.tsv"), top=3)
    for row in found.rows:
        row["label"] = row["suggested"]
    found.save(f"check.{suffix}")
    assert sorted(read_corpus(["noisy.tsv", f"check.{suffix}"]).labels) == sorted(corpus(300, 1)[1])
    assert "would be overwritten" in run(f"review noisy.tsv -o check.{suffix}", 2).err


def test_the_next_texts_are_uncertain_and_unlike_each_other(run):
    pool = corpus(300, 3)[0]
    strange = [f"qq ww ee rr tt {word}" for word in ("one", "two", "six")] + ["yy uu ii oo"]
    Path("pool.txt").write_text("\n".join(pool + strange))
    run("review many.tsv --unlabelled pool.txt --top 4 --random 0 -o next.csv")
    table = pd.read_csv("next.csv")
    assert len(set(table.text) & set(strange[:3])) == 1 and strange[3] in set(table.text) and table.label.isna().all()
    table["label"] = ["a", None, None, "b"]
    table.to_csv("next.csv", index=False)
    printed = run("train many.tsv next.csv --json")
    assert json.loads(printed.out)["examples"] == 302 and "left out 2 row" in printed.err


def test_a_tagger_s_review_is_read_back(corpora, tmp_path):
    tagged = read_corpus(corpora / "pos_en.txt")
    at = tagged.labels[5].index("PUNCT")
    tagged.labels[5][at] = "NOUN"
    found = review(tagged, top=1)
    assert (found.rows[0]["text"], found.rows[0]["suggested"][at]) == (tagged.texts[5], "PUNCT")
    found.save(tmp_path / "check.csv")
    assert tuple(read_corpus(tmp_path / "check.csv")) == ([tagged.texts[5]], [tagged.labels[5]])
    assert review(tagged, unlabelled=["The dog barks.", "Zork blip fnord"], top=1).rows[0]["text"][0] == "Zork"


def test_a_threshold_reaches_the_precision_that_it_promises(run):
    Classifier().fit(*corpus(24, 0)).save("m")
    found = json.loads(run("evaluate m test.tsv --precision 0.95 --json").out)
    texts, labels = read_corpus("test.tsv")

    def figures(threshold):
        pairs = [(a, b) for a, b in zip(load("m").predict(texts, threshold=threshold), labels, strict=True) if a]
        return np.mean([a == b for a, b in pairs]), len(pairs) / 300

    assert figures(found["threshold"]) == pytest.approx((found["precision"], found["answered"]))
    assert found["precision"] > 0.95 and 0.2 < found["answered"] < 1
    assert json.loads(run(f"evaluate m test.tsv --threshold {found['threshold']} --json").out) == found
