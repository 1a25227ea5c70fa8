"""Learning from labelled examples and a pool of unlabelled ones. Only real labels ever judge the result."""

from dataclasses import replace
from typing import Any

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.pool import Unlabelled, read_pool
from maxent_nlp.encoders.selection import with_encoder
from maxent_nlp.errors import TrainingError, warn
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.store.in_memory import InMemory
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import Example, content_of, is_feature_row
from maxent_nlp.training.options import Options
from maxent_nlp.training.pipeline import Trained, fit, make_task
from maxent_nlp.training.problems.protocol import Job
from maxent_nlp.training.semi_supervised.self_training import pseudo_labels
from maxent_nlp.training.splits import hold_out
from maxent_nlp.training.tasks import TASKS

MOST_TEXTS, MOST_CHARACTERS = 100_000, 12_000_000  # of a pool that are learned from
_LEAST_ROWS_TO_HOLD_OUT, _LEAST_PER_LABEL = 200, 20
_FEW_PER_LABEL = 100  # with more, a model with an encoder is its own best teacher
_L2 = 8.0  # when nothing can tune it: strong, since some pseudo-labels are wrong
_SUREST_SHARE = 0.5  # of the pool, for a model that teaches itself without vectors


def fit_with_pool(
    data: Dataset, file: TemplateFile, options: Options, dev: Dataset | None, unlabelled: Unlabelled, **reading: Any
) -> Trained:
    if options.teacher and (options.encoder or file.settings.encoder or file.embeddings):
        raise TrainingError("A teacher leaves a model with no encoder. Give --teacher or --encoder, not both.")
    make_task(data, file, Job(data.classes, options, InMemory()))  # refuses now what the last fit would
    pool = read_pool(
        unlabelled, [data, dev] if dev else [data], MOST_TEXTS, MOST_CHARACTERS, fields=file.fields(), **reading
    )
    if all(map(is_feature_row, pool.examples[:100])):
        raise TrainingError("--unlabelled learns from texts, and the pool has only columns.")
    if not len(data) and not any(template.is_family for template in file.templates):
        file = _with_words(file)
    can_hold_out = len(data.targets) >= max(_LEAST_ROWS_TO_HOLD_OUT, _LEAST_PER_LABEL * len(data.classes))
    sides = hold_out(data, TASKS[data.kind].held_out_share if can_hold_out else 0, dev)
    training, held = replace(sides.training.head(), has_given_classes=True), sides.held_out
    teaching = with_encoder(file, replace(data, examples=pool.examples), options.teacher or options.encoder)
    plain = replace(file, embeddings=(), settings=replace(file.settings, encoder=None))
    simple = replace(options, encoder=None, teacher=None, estimate=True)

    def first_model(templates: TemplateFile) -> Model:
        return fit(training, templates, simple, held if len(held) else None).model

    first = first_model(plain)
    is_taught = bool(teaching.embeddings) and (
        data.kind != "multiclass" or len(data) > _FEW_PER_LABEL * len(data.classes)
    )
    if isinstance(first, ClassificationModel) and data.kind == "multiclass" and not is_taught:
        chosen, labels = pseudo_labels(first.scores(pool.examples)[0], training, pool.examples, teaching)
        pseudo = replace(
            training,
            examples=[pool.examples[n] for n in chosen],
            targets=labels,
            weights=np.ones(len(chosen)),
            lines=(),
        )
    else:
        pseudo = _labelled_by(
            first_model(teaching) if is_taught else first, training, pool.examples, 1.0 if is_taught else _SUREST_SHARE
        )
    final = file if options.teacher else teaching
    if not len(held) and options.fixed_l2(file) is None and data.kind == "multiclass":
        simple = replace(simple, l2=_L2)
    trained = fit(data, final, simple, held if sides.is_dev or not len(held) else None, pseudo=pseudo)
    report: dict[str, Any] = {
        "texts": pool.n_read,
        "used": len(pseudo),
        "teacher": options.teacher and teaching.settings.encoder,
    }
    if len(held):
        without = first if final.embeddings == plain.embeddings else first_model(final)
        before, after = (own.training["estimate"] or {} for own in (without, trained.model))
        report["without"] = before["value"]
        if after["value"] < before["value"]:
            warn(
                f"The pool lowers the held-out {after['measure']} from {before['value']:.1%} "
                f"to {after['value']:.1%}, so it is not used."
            )
            trained, report["used"] = fit(data, final, simple, dev), 0
    trained.model.training["unlabelled"] = report
    return trained


def _with_words(file: TemplateFile) -> TemplateFile:
    """Rules alone could learn nothing from a pool, so they get the features of the preset `topic`."""
    from maxent_nlp.templates.loader import load_templates

    topic = load_templates("topic")
    borrowed: dict[str, Any] = {
        name: getattr(topic.settings, name) for name in ("variance", "length_scaling", "naive_bayes", "calibrate")
    }
    return replace(file, templates=(*file.templates, *topic.templates), settings=replace(file.settings, **borrowed))


def _labelled_by(model: Model, like: Dataset, pool: list[Example], share: float) -> Dataset:
    """That share of the pool which the model is surest of, with its answers."""
    labelled = replace(like, examples=pool, weights=np.ones(len(pool)), lines=())
    sureness: Floats
    if isinstance(model, TaggingModel):
        examples = model.with_tokens(pool)
        starts = offsets(np.array([len(content_of(one)) for one in examples]))
        labelled = replace(
            labelled, examples=examples, targets=model.predict(examples).astype(np.int32), row_starts=starts
        )
        sureness = np.zeros(len(pool))
        if share < 1:
            totals = np.append(0, model.row_probabilities(examples).max(axis=1).cumsum())
            sureness = np.diff(totals[starts]) / np.diff(starts).clip(1)
    else:
        p = model.row_probabilities(pool)
        labelled = replace(
            labelled, targets=p.argmax(axis=1).astype(np.int32), distributions=p >= 0.5 if model.multi_label else p
        )
        sureness = np.abs(p - 0.5).min(axis=1) if model.multi_label else p.max(axis=1)
    chosen = np.sort(np.argsort(-sureness, kind="stable")[: max(int(share * len(pool)), 1)])
    return labelled.take(chosen[labelled.lengths[chosen] > 0])
