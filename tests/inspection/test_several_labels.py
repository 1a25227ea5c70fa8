"""`ablate`, `diff`, `report` and `review` on texts that have several labels, against one classifier for each label."""

import json
import random

import numpy as np
import pandas
import pytest

from maxent_nlp import Classifier, CorpusError, ModelError, read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.inspection import ablate, diff, report, review
from maxent_nlp.training.splits import split_into_folds

TOPICS = ["art", "food", "sport"]
FIXED_PENALTY = {"l2": 1.0, "features": ["word[i]", "word[i] == 'w1'"]}


@pytest.fixture(scope="module")
def examples(make_text):
    rng = random.Random(0)
    labels = [sorted(rng.sample(TOPICS, rng.choice([0, 1, 1, 2]))) for _ in range(240)]
    return [f"{make_text(rng, topics)} id{n}" for n, topics in enumerate(labels)], labels


@pytest.fixture(scope="module")
def noisy(examples):
    """Return the examples with a label added to one text and taken from another, and the numbers of those two."""
    texts, labels = examples[0], list(examples[1])
    added, dropped = labels.index(["art"]), labels.index(["food", "sport"])
    labels[added], labels[dropped] = ["art", "food"], ["food"]
    return texts, labels, added, dropped


def test_ablate_equals_a_classifier_for_each_label_and_fold(examples):
    folds, _ = split_into_folds(Dataset.of(*examples), 3)
    log_likelihoods, is_right = [], []
    for number, held_out in enumerate(folds):
        training = Dataset.join(folds[:number] + folds[number + 1 :])
        p_of_truth = []
        for topic in TOPICS:
            model = Classifier(FIXED_PENALTY).fit(training.examples, [topic in labels for labels in training.labels()])
            p_yes = model.predict_proba(held_out.examples)[:, 1]
            p_of_truth.append(np.where([topic in labels for labels in held_out.labels()], p_yes, 1 - p_yes))
        log_likelihoods += np.log(p_of_truth).sum(axis=0).tolist()
        is_right += (np.array(p_of_truth) > 0.5).all(axis=0).tolist()
    result = ablate(*examples, templates=FIXED_PENALTY, folds=3)
    assert result.measure == "micro F1"
    assert result.log_loss == pytest.approx(-np.mean(log_likelihoods), abs=0.01)
    assert result.accuracy == pytest.approx(np.mean(is_right), abs=0.01)
    assert result.gains[0].verdict == "helps" and abs(result.gains[1].log_likelihood.mean) < 0.05


def test_diff_compares_whole_sets_whatever_labels_each_model_has(examples):
    texts, labels = examples
    old = Classifier("word[i]").fit(texts, [[label for label in topics if label != "art"] for topics in labels])
    new = Classifier("word[i]").fit(texts[:40], labels[:40])
    answers = list(zip(labels, map(sorted, old.predict(texts)), map(sorted, new.predict(texts)), strict=True))
    result = diff(old, new, texts, labels)
    assert [(change.label, change.old, change.new) for change in result.fixed] == [
        (given, before, after) for given, before, after in answers if before != given == after
    ]
    assert result.fixed and len(result.broken) == sum(before == given != after for given, before, after in answers)
    assert result.new_value == pytest.approx(new.evaluate(texts, labels).micro_f1)
    assert diff(new, old, texts, labels).old_value == pytest.approx(result.new_value)
    with pytest.raises(ModelError, match="one label and the other several"):
        diff(old, Classifier("word[i]").fit(["a", "b"], ["art", "food"]), texts, labels)


def test_report_explains_the_label_that_was_added_or_left_out(examples, noisy):
    texts, labels, added, dropped = noisy
    model = Classifier("word[i]").fit(*examples)
    result = report(model, texts, labels)
    assert result.evaluation == model.evaluate(texts, labels) and not result.coverage
    mistakes = {mistake.example: mistake for mistake in result.mistakes}
    assert (mistakes[added].disputed, mistakes[dropped].disputed) == ("food", "sport")
    assert mistakes[added].confidence == pytest.approx(1 - model.predict_proba(texts[added])[1])
    start, end, _ = max(mistakes[dropped].effects, key=lambda effect: effect[2])
    assert texts[dropped][start:end] in ("goal", "match", "coach")
    page = result.to_html()
    assert "micro F1" in page and "left out <b" in page and "added <b" in page and "Confusion" not in page


def test_report_counts_a_label_that_the_model_lacks_as_wrong(examples):
    texts, labels = examples
    result = report(Classifier("word[i]").fit(texts, labels), texts, [[*labels[0], "tech"], *labels[1:]])
    assert result.evaluation.unseen_labels == {"tech": 1}
    assert [(mistake.example, mistake.disputed) for mistake in result.mistakes] == [(0, "tech")]


def test_review_finds_a_label_too_many_and_a_label_too_few(examples, noisy):
    texts, labels, added, dropped = noisy
    rows = {row["text"]: row for row in review(texts, labels, templates="word[i]", top=3).rows}
    for number in added, dropped:
        assert (rows[texts[number]]["label"], rows[texts[number]]["suggested"]) == (labels[number], examples[1][number])
    assert rows[texts[dropped]]["words"].split()[0] in ("goal", "match", "coach")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "parquet"])
def test_a_reviewed_table_reads_back_with_its_lists_of_labels(noisy, suffix, tmp_path):
    texts, labels, _, dropped = noisy
    labels = [*labels[:dropped], [], *labels[dropped + 1 :]]
    corpus, table = tmp_path / "corpus.jsonl", tmp_path / f"check.{suffix}"
    corpus.write_text("".join(json.dumps({"text": x, "labels": y}) + "\n" for x, y in zip(texts, labels, strict=True)))
    assert main(["review", str(corpus), "-t", "word[i]", "-o", str(table)]) == 0
    reviewed = read_corpus(table)
    assert texts[dropped] in reviewed.texts
    assert reviewed.labels == [labels[texts.index(text)] for text in reviewed.texts]
    assert sorted(zip(*read_corpus([corpus, table]), strict=True)) == sorted(zip(texts, labels, strict=True))


@pytest.mark.parametrize("cell", ["[“art”，“food”]", '["art"，"food"]', "[art, food]", "art,food", "art food"])
def test_a_mistyped_correction_is_refused_with_its_line(noisy, cell, tmp_path):
    review(*noisy[:2], templates="word[i]").save(tmp_path / "check.csv")
    table = pandas.read_csv(tmp_path / "check.csv")
    table.loc[[0, 1], "label"] = "tech", cell
    table.to_csv(tmp_path / "check.csv", index=False)
    with pytest.raises(CorpusError, match=r"check\.csv:3: cannot tell which labels"):
        read_corpus(tmp_path / "check.csv")
