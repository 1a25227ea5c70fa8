"""Training on labelled examples and a pool of unlabelled ones. Only real labels ever judge the result."""

from dataclasses import replace

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.pool import Pool, read_pool
from maxent_nlp.encoders.identity import EncoderId
from maxent_nlp.encoders.selection import with_encoder
from maxent_nlp.errors import TrainingError, warn
from maxent_nlp.model.files import Model
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import is_feature_row
from maxent_nlp.training.options import Options, PoolOptions
from maxent_nlp.training.pipeline import Trained
from maxent_nlp.training.semi_supervised.graphs import PoolGraphs
from maxent_nlp.training.semi_supervised.learner import PoolLearner
from maxent_nlp.training.semi_supervised.relevance import find_relevant
from maxent_nlp.training.semi_supervised.screening import objection_to_pool
from maxent_nlp.training.splits import split_data
from maxent_nlp.training.tasks import make_task
from maxent_nlp.training.tasks.base import Task

MAX_TEXTS, MAX_CHARACTERS = 100_000, 12_000_000  # of a pool that are learned from
# Labels are scarce where a pool is used, so none is held out unless there are this many.
_MIN_ROWS_TO_HOLD_OUT, _MIN_ROWS_PER_LABEL = 200, 20


def fit_with_pool(
    data: Dataset, file: TemplateFile, options: Options, dev: Dataset | None, pool_options: PoolOptions
) -> Trained:
    """Pseudo-label the relevant part of the pool and train on both, unless the real labels speak against that."""
    teacher = pool_options.teacher
    if teacher and (options.encoder or file.settings.encoder or file.embeddings):
        raise TrainingError("A teacher leaves a model with no encoder. Give --teacher or --encoder, not both.")
    task = make_task(data, file, options)
    pool = _read_pool(pool_options, data, dev, file)
    with data.training_job(pool=pool.examples):
        return _fit_and_compare(task, data, file, dev, pool, teacher)


def _fit_and_compare(
    task: Task, data: Dataset, file: TemplateFile, dev: Dataset | None, pool: Pool, teacher: str | None
) -> Trained:
    """Do the work of `fit_with_pool`, once the pool has been read."""
    options = task.job.options
    can_hold_out = len(data.targets) >= max(_MIN_ROWS_TO_HOLD_OUT, _MIN_ROWS_PER_LABEL * len(data.classes))
    split = split_data(task, dev, can_hold_out)
    training = replace(split.training.head(), has_given_classes=True)

    file = _with_words_to_learn(file, data)
    relevant = find_relevant(pool.examples, training)
    labelling_file = with_encoder(file, replace(data, examples=relevant.examples), teacher or options.encoder)
    learner = PoolLearner(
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
    if objection := objection_to_pool(learner, training, relevant.is_representative):
        warn(f"The pool {objection}, so it is not used.")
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
