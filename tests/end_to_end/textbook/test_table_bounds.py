"""A table's default buckets and spread owe nothing to the rows that a model is tested on."""

import numpy as np
import pytest

from maxent_nlp import Classifier
from maxent_nlp.compiling.defaults import default_templates
from maxent_nlp.corpus import Corpus
from maxent_nlp.inspection.ablation import ablate
from maxent_nlp.inspection.out_of_fold import ClassificationFolds
from maxent_nlp.inspection.suggestion.suggesting import suggest
from maxent_nlp.training.cross_validation import cross_validate
from maxent_nlp.training.splits import fingerprints, hold_out

ROWS = [{"size": size} for size in np.random.default_rng(0).lognormal(size=200).tolist()]
TARGETS = np.array([int(row["size"] > 1) for row in ROWS])


def measures(file):
    return [(template.source, pytest.approx(template.strength)) for template in file.templates]


def expected(rows):
    return [(template.source, template.strength) for template in default_templates(rows).file.templates]


def training_side(rows, targets):
    return [row for row, held in zip(rows, hold_out(fingerprints(rows), np.array(targets)), strict=True) if not held]


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("settings", [{}, {"l2": 1.0}, {"l2": 1.0, "estimate": True}])
def test_held_out_rows_are_not_measured(several, settings):
    model = Classifier(**settings).fit(ROWS, [[y] for y in TARGETS.tolist()] if several else TARGETS).model_
    assert measures(model.spec.recipe.file) == expected(training_side(ROWS, TARGETS))


def test_with_a_dev_set_every_training_row_is_measured():
    model = Classifier().fit(ROWS[:150], TARGETS[:150], dev=(ROWS[150:], TARGETS[150:])).model_
    assert measures(model.spec.recipe.file) == expected(ROWS[:150])


def test_given_templates_keep_their_bounds():
    model = Classifier(default_templates(ROWS)).fit(ROWS, TARGETS).model_
    assert measures(model.spec.recipe.file) == expected(ROWS)


@pytest.mark.parametrize("usual", [0, 1e9, ""])
def test_a_column_may_vary_only_among_the_held_out_rows(usual):
    for n in range(20):
        rows = [row | {"rare": usual} for row in ROWS]
        rows[n]["rare"], rows[n + 1]["rare"] = 5, usual or 0
        assert Classifier(l2=1.0).fit(rows, TARGETS).score(rows, TARGETS) > 0.9


def test_cross_validation_measures_each_fold_afresh():
    def fit(part):
        classifier = Classifier().fit(part)
        assert measures(classifier.model_.spec.recipe.file) == expected(training_side(part.texts, part.labels))
        return classifier

    cross_validate(fit, Corpus(ROWS, TARGETS.tolist()), 3)


@pytest.mark.parametrize("experiment", [ablate, suggest])
def test_experiments_measure_each_fold_afresh(experiment, monkeypatch):
    used, original = [], ClassificationFolds.log_probabilities

    def watched(folds, *arguments, **keywords):
        used.append(folds)
        return original(folds, *arguments, **keywords)

    monkeypatch.setattr(ClassificationFolds, "log_probabilities", watched)
    experiment(ROWS, TARGETS)
    folds = used[0]
    for fold, (spec, _, _) in enumerate(folds._splits):
        start, stop = folds.example_starts[fold : fold + 2]
        assert measures(spec.recipe.file) == expected(folds.examples[:start] + folds.examples[stop:])


def test_ablation_leaves_the_buckets_out_of_every_fold():
    inside = [0.5 < row["size"] < 2 for row in ROWS]  # the number alone cannot tell this
    result = ablate(ROWS, inside)
    assert result.gains[0].template.startswith("bucket") and result.gains[0].accuracy.mean > 0.2
