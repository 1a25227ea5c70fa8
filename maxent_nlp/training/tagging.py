"""Fitting a tagging model, with an estimate of its accuracy on held-out sentences."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from maxent_nlp.errors import TrainingError
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.chain_layouts import tagger_layout
from maxent_nlp.model.layouts import template_variances
from maxent_nlp.model.span_tags import allowed_steps
from maxent_nlp.model.tagging import MOST_SECOND_ORDER_LABELS, TaggingModel
from maxent_nlp.objective.chain.likelihood import ChainObjective
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.runtime import kernels, progress
from maxent_nlp.runtime.memory import allowed_bytes
from maxent_nlp.runtime.parallel import thread_map
from maxent_nlp.store.shard import Shard
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.trainers.adagrad import adagrad
from maxent_nlp.trainers.monitor import Monitor, Record
from maxent_nlp.trainers.registry import choose, default_pairs, train
from maxent_nlp.training.options import Options
from maxent_nlp.training.splits import fingerprints, quantiles
from maxent_nlp.training.tagging_data import Tagged, compile_tagging, featurise_tagged, sentence_range
from maxent_nlp.training.unused import unused_knowledge

_HELD_OUT_SHARE = 0.1
_USUAL_L2 = 0.5
_TOLERANCES = {"sdca": 1e-2, "lbfgs": 1e-2}  # with no l2 given, when nobody is after one exact optimum
_MOST_WEIGHTS_FOR_ALL_PAIRS = 30_000_000
_BYTES_PER_WEIGHT = {"adagrad": 30, "sdca": 30}  # with the estimate's copy
_BATCH_BYTES_PER_WEIGHT = 160


@dataclass(frozen=True)
class Plan:
    is_markov: bool
    trainer: str
    l2: float
    options: Options

    @staticmethod
    def of(file: TemplateFile, model: str | None, options: Options, n_labels: int) -> "Plan":
        if model not in (None, "crf", "memm"):
            raise TrainingError(f"model must be 'crf' or 'memm', not {model!r}.")
        far = [t for t in file.templates if any(isinstance(n, tree.Label) and n.back > 1 for n in t.nodes())]
        if far and model == "crf":
            raise TrainingError(f"'{far[0].name}' reads y[i-2], which a linear-chain CRF cannot. Use the model 'memm'.")
        if far and n_labels > MOST_SECOND_ORDER_LABELS:
            raise TrainingError(
                f"'{far[0].name}' reads y[i-2], which is limited to {MOST_SECOND_ORDER_LABELS} tags; "
                f"this corpus has {n_labels:,}."
            )
        is_markov = model == "memm" or bool(far) or (not model and options.trainer in ("sdca", "newton", "gis", "iis"))
        l2 = options.fixed_l2(file)
        needs = {
            "the Markov model": is_markov,
            "an L2 penalty": bool(l2),
            "an L1 penalty": options.l1,
            "a tolerance": options.tol is not None,
            "weights with a fixed sign": any(template.sign for template in file.templates),
            "real values": any(template.value == "real" for template in file.templates),
        }
        obstacles = [need for need, present in needs.items() if present]
        if options.trainer == "adagrad" and obstacles:
            raise TrainingError(f"The trainer 'adagrad' cannot handle {' or '.join(obstacles)}. Use 'lbfgs'.")
        if options.trainer == "adagrad" or not (options.trainer or obstacles or l2 == 0):
            return Plan(False, "adagrad", 0.0, options)
        trainer = options.choose_trainer(file, sequences=not is_markov)
        if l2 is None and options.tol is None:
            options = replace(options, tol=_TOLERANCES.get(trainer))
        return Plan(is_markov, trainer, _USUAL_L2 if l2 is None else l2, options)


def fit_tagger(
    file: TemplateFile, data: Tagged, classes: list[Any], model: str | None, options: Options, dev: Tagged | None = None
) -> tuple[TaggingModel, list[Record]]:
    """The model, and the history of its fit. `dev` takes the place of a held-out part, and is not trained on."""
    plan, numbers = Plan.of(file, model, options, len(classes)), {tag: n for n, tag in enumerate(classes)}
    if not plan.is_markov:
        kernels.expect(kernels.ALWAYS_COMPILED)
    prints = fingerprints([*map(" ".join, data.words)])
    order = prints.argsort(kind="stable")  # a shuffle that keeps duplicates together, so the last part can be held out
    data, words = data.take(order), dict(sorted(Counter(chain.from_iterable(data.words)).items()))
    extractor = compile_tagging(file, data, classes, words)
    spec, shard = featurise_tagged(extractor, data, numbers)
    n_kept = int(np.count_nonzero(quantiles(prints, np.zeros_like(prints)) < 1 - _HELD_OUT_SHARE))

    def fit(is_trial: bool) -> tuple[TaggingModel, list[Record]]:
        if not is_trial:
            return _fit(spec, shard, classes, plan)
        if extractor.counted_values:  # freq(…) must not have seen the held-out sentences
            return _fit(*featurise_tagged(extractor, data.take(np.arange(n_kept)), numbers), classes, plan)
        return _fit(spec, sentence_range(shard, 0, n_kept), classes, plan, is_part=True)

    has_trial = options.estimate and dev is None and n_kept < len(order)
    with progress.bar("Training", 1 + has_trial, "models") as advance:
        fits = []
        for result in (thread_map if plan.trainer == "adagrad" else map)(fit, [False, True][: 1 + has_trial]):
            fits.append(result)
            advance(1)
    held = data.take(np.arange(n_kept, len(order))) if has_trial else dev
    accuracy, n_held = _accuracy(fits[-1][0], held) if held and held.tags else (None, 0)
    fitted, history = fits[0]
    training = fitted.training | {
        "held_out_accuracy": accuracy,
        "held_out_examples": n_held,
        "target": data.target or file.settings.target,
        "file_columns": list(data.file_columns),
    }
    return replace(fitted, words=words, training=training), history


def _accuracy(model: TaggingModel, held: Tagged) -> tuple[float, int]:
    best = model.in_batches(held.sentences, lambda tokens, _: model.lattice(tokens).best().tolist())
    correct = [model.classes[n] == tag for n, tag in zip(best, chain.from_iterable(held.tags), strict=True)]
    return sum(correct) / len(correct), len(correct)


def _fit(
    spec: FeatureSpec, shard: Shard, classes: list[Any], plan: Plan, is_part: bool = False
) -> tuple[TaggingModel, list[Record]]:
    """`is_part` says that the vocabulary was counted over further sentences."""
    assert shard.sequences is not None
    options, variances = plan.options, template_variances(spec)
    support = np.bincount(shard.matrix.columns, minlength=spec.n_columns)
    for block, columns in spec.spans():
        if is_part and block.family:
            variances[columns] *= support[columns] >= block.template.min_count
    usual = "all" if plan.trainer == "adagrad" else default_pairs(plan.trainer, plan.l2)
    pairs = options.pairs or ("observed" if spec.n_columns * len(classes) > _MOST_WEIGHTS_FOR_ALL_PAIRS else usual)
    layout = tagger_layout(spec, variances, shard, pairs == "observed")
    _check_memory(layout.flat.n_weights, plan)
    if plan.trainer == "adagrad":
        fit = adagrad(ChainObjective(shard, layout, 0.0), variances, Monitor(options.max_iter))
    else:
        objective: Any
        if plan.is_markov:
            choose(plan.trainer, l2=plan.l2, negative_values=bool(shard.matrix.values.min(initial=0) < 0))
            slots = layout.expand(shard.matrix, shard.targets, shard.sequences)
            objective = FlatObjective([Shard(slots, shard.targets, shard.weights)], layout.flat, plan.l2, options.l1)
        else:
            objective = ChainObjective(shard, layout, plan.l2, options.l1)
        fit = train(objective, plan.trainer, max_iter=options.max_iter, tol=options.tol)
    training = {
        "examples": len(shard.targets),
        "unit": "tokens",
        "sentences": len(shard.sequences) - 1,
        "sequence_model": "memm" if plan.is_markov else "crf",
        "trainer": plan.trainer,
        "pairs": pairs,
        "l2": float(plan.l2),
        "l1": float(options.l1),
        "iterations": len(fit.history),
        "converged": fit.converged,
        "stopped": fit.stopped,
    } | unused_knowledge(spec, support)
    allowed = allowed_steps(spec.recipe.labels, shard.targets, shard.sequences)
    return TaggingModel(spec, layout, fit.weights, classes, plan.is_markov, allowed, {}, training), fit.history


def _check_memory(n_weights: int, plan: Plan) -> None:
    needed, allowed = n_weights * _BYTES_PER_WEIGHT.get(plan.trainer, _BATCH_BYTES_PER_WEIGHT), allowed_bytes()
    if needed > allowed:
        raise TrainingError(
            f"The model would not fit in memory: {n_weights:,} weights need about {needed / 2**20:,.0f} MB to train, "
            f"and {allowed / 2**20:,.0f} MB are allowed. Use --pairs observed, a higher min_count, or fewer templates."
        )
