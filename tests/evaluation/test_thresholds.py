"""A threshold that is chosen for a precision keeps it on fresh data."""

import json
import random

import numpy as np
import pytest

from maxent_nlp import Classifier, read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.evaluation.coverage import Outcomes
from maxent_nlp.evaluation.thresholds import MAX_RISK, can_promise
from maxent_nlp.inspection import report

# The chance that an answer is right, by its confidence.
MODELS = {
    "calibrated": lambda confidence: confidence,
    "with wrong labels": lambda confidence: 0.985 * confidence,
    "worst when surest": lambda confidence: np.where(confidence > 0.9999, 0.9, confidence),
}


def outcomes(confidence, is_right):
    return Outcomes(confidence, is_right, np.ones(len(confidence), bool))


def simulate(confidence, is_right, precision, n_draws=400):
    """Return how often a threshold from 300 rows holds on all the rows and on 300 others, and the share answered."""
    rng, everything, results = np.random.default_rng(0), outcomes(confidence, is_right), []
    for _ in range(n_draws):
        given, fresh = (
            outcomes(confidence[rows], is_right[rows]) for rows in rng.integers(len(is_right), size=(2, 300))
        )
        if (threshold := given.safe_threshold(precision)) is not None:
            on_all, on_fresh = everything.at(threshold), fresh.at(threshold)
            results.append((on_all.precision >= precision, on_fresh.precision >= precision, on_all.answered))
        else:
            results.append((True, True, 0))
    return np.mean(results, axis=0)


@pytest.mark.parametrize("model", MODELS)
def test_a_threshold_from_300_rows_holds_nine_times_in_ten(model):
    rng = np.random.default_rng(1)
    confidence = 1 - 0.5 * rng.random(20_000) ** 4
    holds, holds_on_300, answered = simulate(confidence, rng.random(20_000) < MODELS[model](confidence), 0.9)
    assert holds >= 0.95 and holds_on_300 >= 0.9 and answered > 0.6


@pytest.mark.parametrize("name", ["trec", "waimai_10k"])
def test_it_holds_on_a_real_model_s_scores(data, name):
    corpus = read_corpus(data / name / "train.tsv")
    order = np.random.default_rng(0).permutation(len(corpus)).tolist()
    model, rest = Classifier().fit(corpus.take(order[:2000])), corpus.take(order[2000:])
    is_right = model.predict(rest) == np.array(rest.labels)
    holds, holds_on_300, answered = simulate(model.predict_proba(rest).max(axis=1), is_right, 0.95, 1000)
    assert holds >= 0.95 and holds_on_300 >= 0.9 and answered > 0.3


@pytest.mark.parametrize(("precision", "n_rows"), [(0.95, 300), (0.5, 800)])
def test_the_worst_case_uses_up_the_risk_and_no_more(precision, n_rows):
    """Here the precision falls just short at every threshold. The second case passes the limit of the exact sum."""
    rng, n_answers = np.random.default_rng(0), np.arange(1, n_rows + 1)
    errors = (rng.random((8000, n_rows)) > precision).cumsum(axis=1)
    table = can_promise(precision, n_answers, np.arange(errors.max() + 1)[:, None])
    assert table[errors, n_answers - 1].any(axis=1).mean() == pytest.approx(MAX_RISK - 0.005, abs=0.015)


def test_too_few_rows_give_no_threshold_and_say_how_many_would():
    def perfect(n_rows):
        return outcomes(np.linspace(0.6, 0.99, n_rows), np.ones(n_rows, bool)).for_precision(0.95)

    found = perfect(30)
    assert (found.reached, found.threshold, found.answered) == (False, 1, 0)
    assert found.examples_needed == 59  # 0.95 ** 59 is just under 0.05
    assert found.best_precision == 0.9  # and so is 0.9 ** 30
    assert perfect(59).reached and not perfect(58).reached


def test_a_precision_that_the_model_never_has_needs_no_more_rows():
    found = outcomes(np.full(200, 0.8), np.arange(200) % 5 > 0).for_precision(0.9)
    assert not found.reached and found.examples_needed is None and 0.7 < found.best_precision < 0.8


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_printed_threshold_answers_the_texts_that_were_counted(dtype):
    confidence = (np.arange(5000, 10_001, 7) / 10_000).astype(dtype)
    for point in outcomes(confidence, confidence > 0.7).curve():
        assert point.examples == sum(p >= float(f"{point.threshold:g}") for p in confidence.tolist())


def test_evaluate_report_and_python_agree(make_text, topics, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, model = random.Random(1), Classifier(["word[i]"]).fit(*topics)
    labels = topics[1] * 2
    texts = [make_text(rng, [label, rng.choice(labels)] if n % 3 == 0 else [label]) for n, label in enumerate(labels)]
    model.save("m")
    (tmp_path / "t.tsv").write_text("".join(f"{label}\t{text}\n" for label, text in zip(labels, texts, strict=True)))
    page = report(model, texts, labels)
    for precision, found in page.thresholds.items():
        assert main(["evaluate", "m", "t.tsv", "--precision", str(precision), "--json"]) == 0
        assert json.loads(capsys.readouterr().out) == found._asdict()
        assert model.coverage(texts, labels, precision=precision) == found
    assert f">{page.thresholds[0.95].threshold:g}<" in page.to_html()
    assert main(["evaluate", "m", "t.tsv", "--precision", "0.99"]) == 0
    printed = capsys.readouterr().out
    assert f"about {page.thresholds[0.99].examples_needed:,} are needed" in printed and "Threshold:" not in printed
