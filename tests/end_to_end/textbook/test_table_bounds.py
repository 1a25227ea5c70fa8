"""A table's default buckets and spread owe nothing to the rows that a model is tested on."""

from dataclasses import replace

import numpy as np
import pytest

from maxent_nlp import Classifier
from maxent_nlp.configuring.default_templates import default_templates
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.inspection.ablation import ablate
from maxent_nlp.inspection.suggestion.suggesting import suggest
from maxent_nlp.training import cross_validation, out_of_fold
from maxent_nlp.training.splits import hold_out

ROWS = [{"size": size} for size in np.random.default_rng(0).lognormal(size=200).tolist()]
TARGETS = np.array([int(row["size"] > 1) for row in ROWS])


def measures(file):
    return [(template.source, pytest.approx(template.strength)) for template in file.templates]


def expected(rows):
    return [(template.source, template.strength) for template in default_templates(rows).templates]


def training_side(rows, targets):
    return hold_out(Dataset.of(rows, targets), 0.2).training.examples


@pytest.mark.parametrize("several", [False, True])
@pytest.mark.parametrize("settings", [{}, {"l2": 1.0}, {"l2": 1.0, "estimate": True}])
def test_held_out_rows_are_not_measured(several, settings):
    model = Classifier(**settings).fit(ROWS, [[y] for y in TARGETS.tolist()] if several else TARGETS).model_
    assert measures(model.spec.config.file) == expected(training_side(ROWS, TARGETS))


def test_with_a_dev_set_every_training_row_is_measured():
    model = Classifier().fit(ROWS[:150], TARGETS[:150], dev=(ROWS[150:], TARGETS[150:])).model_
    assert measures(model.spec.config.file) == expected(ROWS[:150])


def test_given_templates_keep_their_bounds():
    model = Classifier(replace(default_templates(ROWS), is_automatic=False)).fit(ROWS, TARGETS).model_
    assert measures(model.spec.config.file) == expected(ROWS)


@pytest.mark.parametrize("usual", [0, 1e9, ""])
def test_a_column_may_vary_only_among_the_held_out_rows(usual):
    for n in range(20):
        rows = [row | {"rare": usual} for row in ROWS]
        rows[n]["rare"], rows[n + 1]["rare"] = 5, usual or 0
        assert Classifier(l2=1.0).fit(rows, TARGETS).score(rows, TARGETS) > 0.9


def test_cross_validation_measures_each_fold_afresh(monkeypatch):
    fitted, fit = [], cross_validation.fit
    monkeypatch.setattr(
        cross_validation, "fit", lambda data, *rest: fitted.append((data, fit(data, *rest))) or fitted[-1][1]
    )
    Classifier().cross_validate(ROWS, TARGETS, folds=3)
    assert len(fitted) == 3
    for data, trained in fitted:
        assert measures(trained.model.spec.config.file) == expected(training_side(data.examples, data.targets))


@pytest.mark.parametrize("experiment", [ablate, suggest])
def test_experiments_measure_each_fold_afresh(experiment, monkeypatch):
    used, original = [], out_of_fold.OutOfFold.predict

    def watched(self, *arguments, **keywords):
        used.append(self)
        return original(self, *arguments, **keywords)

    monkeypatch.setattr(out_of_fold.OutOfFold, "predict", watched)
    experiment(ROWS, TARGETS)
    examples = used[0].data.examples
    for fold, (spec, *_) in enumerate(used[0]._feature_splits):
        start, stop = used[0].fold_starts[fold : fold + 2]
        assert measures(spec.config.file) == expected(examples[:start] + examples[stop:])


def test_ablation_leaves_the_buckets_out_of_every_fold():
    inside = [0.5 < row["size"] < 2 for row in ROWS]  # the number alone cannot tell this
    result = ablate(ROWS, inside)
    assert result.gains[0].template.startswith("bucket") and result.gains[0].accuracy.mean > 0.2
