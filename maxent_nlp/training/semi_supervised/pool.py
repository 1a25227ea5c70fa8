"""Training on labelled examples and a pool of unlabelled ones. Only real labels ever judge the result."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.pool import Pool, read_pool
from maxent_nlp.encoders.identity import EncoderId
from maxent_nlp.encoders.selection import with_encoder
from maxent_nlp.errors import TrainingError, warn
from maxent_nlp.evaluation.measures import main_measure
from maxent_nlp.model.files import Model
from maxent_nlp.runtime import kernels
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import is_feature_row
from maxent_nlp.training.options import Options, PoolOptions
from maxent_nlp.training.pipeline import Trained, fit, fit_split
from maxent_nlp.training.semi_supervised.graphs import PoolGraphs
from maxent_nlp.training.semi_supervised.pseudo_labeller import PseudoLabeller
from maxent_nlp.training.semi_supervised.relevance import find_relevant
from maxent_nlp.training.splits import TrainValidationSplit, enough_folds, hold_out, split_data
from maxent_nlp.training.tasks import make_task

MAX_TEXTS, MAX_CHARACTERS = 100_000, 12_000_000  # of a pool that are learned from
# Labels are scarce where a pool is used, so none is held out unless there are this many.
_MIN_ROWS_TO_HOLD_OUT, _MIN_ROWS_PER_LABEL = 200, 20
_UNTUNED_L2 = 0.8  # strong beside the pseudo-labels' small weights, since some of them are wrong
_FOLDS = 4
# By which a doubtful pool must raise the cross-validated measure. A teacher has more to give, and risks less.
_STANDARD_ERRORS, _STANDARD_ERRORS_WITH_TEACHER = 2.0, 1.0
_MAX_EXCESS_SHARE = 0.2  # of one label in the pool, over its share of the labelled examples
_TEXTS_FOR_SHARES = 1_000


class _Learner(NamedTuple):
    """Fits models to some of the labelled examples, with the pool and without it."""

    pool: PoolGraphs
    labelling_file: TemplateFile  # with the teacher or the encoder
    final_file: TemplateFile
    options: Options

    def fit_with_pool(self, data: Dataset, split: TrainValidationSplit) -> tuple[Trained, int]:
        """Return the model of a split of `data` that gains pseudo-labelled examples, and the number of those."""
        pseudo_labelled = PseudoLabeller(split, self.labelling_file, self.options).label(self.pool)
        options = self.options
        if not len(split.validation) and options.fixed_l2(self.final_file) is None and data.kind == "multiclass":
            options = replace(options, l2=_UNTUNED_L2)
        kernels.expect_examples(len(data) + len(pseudo_labelled))
        trained = fit_split(make_task(data, self.final_file, options), split.with_more_training(pseudo_labelled))
        trained.model.training["examples"] += len(pseudo_labelled.targets)
        return trained, len(pseudo_labelled)

    def fit_without_pool(self, data: Dataset, dev: Dataset | None = None) -> Trained:
        return fit(data, self.final_file, self.options, dev)


def fit_with_pool(
    data: Dataset, file: TemplateFile, options: Options, dev: Dataset | None, pool_options: PoolOptions
) -> Trained:
    """Pseudo-label the relevant part of the pool and train on both, unless the real labels speak against that.

    A pool that is unlike the labelled texts must first show a gain in cross-validation. So must any pool for a tagger
    or for several labels per text, where pseudo-labels often do harm.
    """
    teacher = pool_options.teacher
    if teacher and (options.encoder or file.settings.encoder or file.embeddings):
        raise TrainingError("A teacher leaves a model with no encoder. Give --teacher or --encoder, not both.")
    task = make_task(data, file, options)
    pool = _read_pool(pool_options, data, dev, file)
    can_hold_out = len(data.targets) >= max(_MIN_ROWS_TO_HOLD_OUT, _MIN_ROWS_PER_LABEL * len(data.classes))
    split = split_data(task, dev, can_hold_out)
    training = replace(split.training.head(), has_given_classes=True)

    file = _with_words_to_learn(file, data)
    relevant = find_relevant(pool.examples, training)
    labelling_file = with_encoder(file, replace(data, examples=relevant.examples), teacher or options.encoder)
    learner = _Learner(
        PoolGraphs(relevant.examples, training, labelling_file),
        labelling_file,
        final_file=file if teacher else labelling_file,
        options=replace(options, encoder=None, estimate=True),  # the files name the encoder from here on
    )
    report: dict[str, object] = {
        "texts": pool.n_read,
        "off_topic": len(pool.examples) - len(relevant.examples),
        "used": 0,
        "teacher": teacher and EncoderId(str(labelling_file.settings.encoder)).short_name,
    }
    is_representative = relevant.is_representative and not _encoder_finds_skew(learner, training)
    needs_proof = data.kind != "multiclass" or not is_representative
    min_standard_errors = 0 if is_representative else _STANDARD_ERRORS_WITH_TEACHER if teacher else _STANDARD_ERRORS
    if needs_proof and not _gains_in_cross_validation(learner, training, min_standard_errors):
        cause = "" if is_representative else "is unlike the labelled texts in its topics or label shares, and "
        warn(f"The pool {cause}shows no clear gain in cross-validation on the labelled examples, so it is not used.")
        trained = learner.fit_without_pool(data, dev)
    else:
        trained, report["used"] = learner.fit_with_pool(data, split)
        if len(split.validation):
            alone = learner.fit_without_pool(data, dev)
            measure, without_pool = _estimate_of(alone.model)
            _, with_pool = _estimate_of(trained.model)
            report["without"] = without_pool
            if with_pool < without_pool:
                change = f"from {without_pool:.1%} to {with_pool:.1%}"
                warn(f"The pool lowers the held-out {measure} {change}, so it is not used.")
                trained, report["used"] = alone, 0
    trained.model.training["unlabelled"] = report
    return trained


def _encoder_finds_skew(learner: _Learner, data: Dataset) -> bool:
    """Tell whether one label has far more of the pool than of the labelled examples, by the encoder's answers.

    Words alone do not show that a pool is mostly of one sentiment, and an encoder's graphs are misled by such a pool.
    """
    if data.kind != "multiclass" or not learner.labelling_file.embeddings:
        return False
    model = fit(data, learner.labelling_file, learner.options).model
    answers = model.predict(learner.pool.examples[:_TEXTS_FOR_SHARES])
    pool_shares = np.bincount(answers, minlength=len(data.classes)) / len(answers)
    return bool((pool_shares - data.label_counts() / len(data)).max() > _MAX_EXCESS_SHARE)


def _gains_in_cross_validation(learner: _Learner, data: Dataset, min_standard_errors: float) -> bool:
    """Tell whether the pool raises the leading measure by so much, on examples that are left out in turn."""
    folds: list[Dataset] = []
    with_pool, without_pool = [], []
    for outside, inside in enough_folds(data, _FOLDS):
        training, fold = data.split(outside, inside)
        folds.append(fold)
        with_pool.append(learner.fit_with_pool(training, hold_out(training, 0))[0].model.predict(fold.examples))
        without_pool.append(learner.fit_without_pool(training).model.predict(fold.examples))
    if not folds:
        return False
    scored = Dataset.join(folds)
    measure_with, measure_without = (main_measure(scored, np.concatenate(parts)) for parts in (with_pool, without_pool))
    gain = measure_with.gain_over(measure_without, scored.minhash_signatures().groups())
    return gain.mean > min_standard_errors * gain.standard_error


def _read_pool(pool_options: PoolOptions, data: Dataset, dev: Dataset | None, file: TemplateFile) -> Pool:
    labelled = [data, dev] if dev else [data]
    pool = read_pool(
        pool_options.texts, labelled, MAX_TEXTS, MAX_CHARACTERS, fields=file.fields(), encoding=pool_options.encoding
    )
    if all(map(is_feature_row, pool.examples[:100])):
        raise TrainingError("--unlabelled learns from texts, and the pool has only columns.")
    return pool


def _with_words_to_learn(file: TemplateFile, data: Dataset) -> TemplateFile:
    """Add the features of the preset `topic` to rules with no examples, which alone could learn nothing from a pool."""
    from maxent_nlp.templates.loader import load_templates

    if len(data) or any(template.is_family for template in file.templates):
        return file
    topic = load_templates("topic")
    settings = replace(
        file.settings,
        variance=topic.settings.variance,
        length_scaling=topic.settings.length_scaling,
        naive_bayes=topic.settings.naive_bayes,
        calibrate=topic.settings.calibrate,
    )
    return replace(file, templates=(*file.templates, *topic.templates), settings=settings)


def _estimate_of(model: Model) -> tuple[str, float]:
    """Return the name and the value of a model's leading measure on the validation examples."""
    estimate = model.training["estimate"]
    assert estimate is not None
    return estimate["measure"], estimate["value"]
