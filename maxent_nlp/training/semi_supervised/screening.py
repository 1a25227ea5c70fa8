"""Deciding whether a pool may be used at all. The more doubtful it is, the more it must gain in cross-validation."""

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.sampling import are_hard
from maxent_nlp.evaluation.measures import main_measure
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.training.pipeline import fit
from maxent_nlp.training.semi_supervised.learner import PoolLearner
from maxent_nlp.training.semi_supervised.pseudo_labeller import PseudoLabeller
from maxent_nlp.training.splits import enough_folds, hold_out

_FOLDS = 4
# By which a doubtful pool must raise the measure. A teacher has more to give, and risks less.
_STANDARD_ERRORS, _STANDARD_ERRORS_WITH_TEACHER = 2.0, 1.0
_MAX_EXCESS_SHARE = 0.2  # of one label in the pool, over its share of the labelled examples
_MIN_RULE_COVERAGE = 0.05  # the share of the pool on which some rule fires
_SAMPLE_TEXTS = 1_000  # that such shares are measured on
_NO_GAIN = "shows no clear gain in cross-validation on the labelled examples"


def objection_to_pool(learner: PoolLearner, data: Dataset, is_representative: bool) -> str | None:
    """Return why the pool should not be used, as words that follow "The pool", or None if it may be.

    A pool that is like the labelled texts is trusted with one label per text. In other tasks pseudo-labels often do
    harm, so it must show some gain.
    """
    if not len(data):
        return _objection_by_rules(learner, data)
    if is_representative and not _encoder_finds_skew(learner, data):
        is_useful = data.kind == "multiclass" or _gains_in_cross_validation(learner, data, 0)
        return None if is_useful else _NO_GAIN
    has_teacher = learner.labelling_file is not learner.final_file
    min_standard_errors = _STANDARD_ERRORS_WITH_TEACHER if has_teacher else _STANDARD_ERRORS
    if _is_promising(learner, data) and _gains_in_cross_validation(learner, data, min_standard_errors):
        return None
    return f"is unlike the labelled texts in its topics, style or label shares, and {_NO_GAIN}"


def _is_promising(learner: PoolLearner, data: Dataset) -> bool:
    """Tell whether cross-validation is worth its time. Templates that only teach themselves gain too little to pass."""
    if data.kind != "multiclass" or learner.labelling_file.embeddings:
        return True
    return PseudoLabeller(hold_out(data, 0), learner.labelling_file, learner.options).learns_from_graphs(learner.pool)


def _objection_by_rules(learner: PoolLearner, no_examples: Dataset) -> str | None:
    """Object to a pool on which rules with no examples hardly fire. It is probably about something else."""
    model = learner.fit_without_pool(no_examples).model
    assert isinstance(model, ClassificationModel)
    _, is_unknown = model.scores(learner.pool.examples[:_SAMPLE_TEXTS])
    coverage = 1 - is_unknown.mean()
    if coverage >= _MIN_RULE_COVERAGE:
        return None
    return f"has a rule firing on {coverage:.1%} of its texts, and needs {_MIN_RULE_COVERAGE:.0%} (add keywords)"


def _encoder_finds_skew(learner: PoolLearner, data: Dataset) -> bool:
    """Tell whether one label has far more of the pool than of the labelled examples, by the encoder's answers.

    Words alone do not show that a pool is mostly of one sentiment, and an encoder's graphs are misled by such a pool.
    """
    if data.kind != "multiclass" or not learner.labelling_file.embeddings:
        return False
    model = fit(data, learner.labelling_file, learner.options).model
    answers = model.predict(learner.pool.examples[:_SAMPLE_TEXTS])
    pool_shares = np.bincount(answers, minlength=len(data.classes)) / len(answers)
    return bool((pool_shares - data.label_counts() / len(data)).max() > _MAX_EXCESS_SHARE)


def _gains_in_cross_validation(learner: PoolLearner, data: Dataset, min_standard_errors: float) -> bool:
    """Tell whether the pool raises the leading measure by so much, on examples that are left out in turn.

    It must beat the usual model, and one that differs from its own in nothing but the pool. Otherwise a luckier penalty
    would count as its gain.
    """
    is_hard = are_hard(data)
    folds, predictions = [], []
    for outside, inside in enough_folds(data, _FOLDS):
        training, fold = data.split(outside, inside[~is_hard[inside]])
        if not len(fold):
            continue
        split = hold_out(training, 0)
        with_pool, _ = learner.fit_with_pool(training, split)
        fits = with_pool, learner.fit_without_pool(training), learner.fit_as_with_pool(training, split)
        folds.append(fold)
        predictions.append([trained.model.predict(fold.examples) for trained in fits])
    if not folds:
        return False
    scored = Dataset.join(folds)
    measure, *baselines = (main_measure(scored, np.concatenate(by_fold)) for by_fold in zip(*predictions, strict=True))
    gains = [measure.gain_over(baseline, scored.minhash_signatures().groups()) for baseline in baselines]
    return all(gain.mean > min_standard_errors * gain.standard_error for gain in gains)
