"""`train`: a corpus in, a model file out."""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

from maxent_nlp.cli import common, large, tagging
from maxent_nlp.cli.summary import print_summary
from maxent_nlp.corpus import Corpus, check_trainable, read_corpus
from maxent_nlp.corpus.labels import count_labels
from maxent_nlp.corpus.types import excerpt
from maxent_nlp.errors import MaxentError
from maxent_nlp.estimators.classifier import Classifier
from maxent_nlp.estimators.loading import load
from maxent_nlp.estimators.templates import Templates
from maxent_nlp.runtime.container import MODEL
from maxent_nlp.runtime.memory import limited_to
from maxent_nlp.trainers.registry import TRAINERS
from maxent_nlp.training.options import Options

_MOST_STRAYS = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus", nargs="?", help="a file, a folder per label, or - for standard input; none if rules have priors"
    )
    common.add_output(parser, "MODEL", "default: the corpus's name with .maxent")
    common.add_templates(parser)
    parser.add_argument("--dev", metavar="FILE", help="tune on this file, instead of on a held-out part")
    parser.add_argument("--cv", type=int, metavar="K", help="also report K-fold cross-validation")
    parser.add_argument("--from", dest="base", metavar="MODEL", help="continue this model with the corpus")
    common.add_json(parser)
    group = parser.add_argument_group("training")
    group.add_argument("--trainer", choices=[*TRAINERS, "adagrad"], help="default: the fastest that can do the job")
    group.add_argument(
        "--l2", type=float, metavar="X", help="add X/2·‖w‖² to the loss; default: chosen on held-out data"
    )
    group.add_argument("--l1", type=float, metavar="X", default=0.0, help="add X·‖w‖₁ to the loss")
    group.add_argument("--pairs", choices=["all", "observed"], help="which (feature, label) pairs get a weight")
    group.add_argument("--max-iter", type=int, metavar="N")
    group.add_argument("--tol", type=float, metavar="X")
    group.add_argument(
        "--class-weight", type=_class_weight, metavar="HOW", help="balanced, or LABEL=X,LABEL=X; others weigh 1"
    )
    common.add_reading(parser)
    tagging.add_training_arguments(parser)
    large.add_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.corpus is None and arguments.templates is None:
        raise MaxentError("Give a corpus to train on, or -t with a template file whose rules have priors.")
    arguments.output = arguments.output or _default_output(arguments.corpus or arguments.templates)
    templates = None if arguments.templates is None else Templates.of(arguments.templates)
    inputs = [arguments.corpus, arguments.dev, arguments.templates, arguments.base]
    if templates is not None:
        inputs += [*templates.file.sources, templates.file.settings.pos]
    output = common.checked_output(arguments, arguments.output, MODEL, inputs)
    how = {name: getattr(arguments, name) for name in ("trainer", "l2", "l1", "pairs", "max_iter", "tol")}
    Options(**how)
    route = _continued if arguments.base else _trained if arguments.corpus else _by_priors
    with limited_to(arguments.memory):
        estimator, measured = route(arguments, templates, how)
    with common.replacing(output):
        estimator.save(output.path, force=output.force)
    print_summary({"model": arguments.output} | estimator.training_ | measured, arguments.json)


def _trained(arguments: argparse.Namespace, templates: Any, how: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    reading = common.reading_options(arguments, templates.file if templates is not None else None)
    classifier = partial(Classifier, templates, class_weight=arguments.class_weight, **how)
    estimator = classifier(estimate=True)
    if arguments.cv is not None:
        common.refuse(arguments, "with --cv, which works in memory", "scheduler")
        corpus = read_corpus(arguments.corpus, **reading)
    elif (whole := large.read_or_train(arguments, estimator, reading)) is None:
        return estimator, {}
    else:
        corpus = whole
    common.note(corpus.description)
    if not corpus.file_columns:
        common.refuse(arguments, "without CoNLL columns; --label picks a table's column", "target")
    dev = _dev(arguments, reading, corpus)
    if corpus.task == "tag":
        common.refuse(arguments, "on a tagging corpus", "cv", "class_weight")
        return tagging.train(arguments, templates, how, corpus, dev), {}
    if arguments.sequence_model:
        raise MaxentError("--model chooses a kind of tagger, and this corpus has a label for each text.")
    check_trainable(corpus.labels, arguments.corpus)
    _warn_of_strays(corpus)
    measured = {}
    if arguments.cv is not None:
        from maxent_nlp.training.cross_validation import cross_validate, summarise

        measured["cv"] = summarise(cross_validate(lambda part: classifier().fit(part, dev=dev), corpus, arguments.cv))
    return estimator.fit(corpus, dev=dev), measured


def _continued(arguments: argparse.Namespace, templates: Any, how: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    common.refuse(arguments, "with --from, which keeps the model's templates", "templates")
    common.refuse(arguments, "with --from", "cv", "scheduler", "target")
    if arguments.sequence_model:
        raise MaxentError("--model cannot be used with --from.")
    if not isinstance(estimator := load(arguments.base), Classifier):
        raise MaxentError(f"{arguments.base} is not a classifier, and only a classifier can be continued.")
    model = estimator.model_
    reading = common.reading_options(arguments, model.spec.recipe.file, task="classify", known_labels=model.classes)
    corpus = read_corpus(arguments.corpus, **reading)
    common.note(corpus.description)
    dev = _dev(arguments, reading, corpus)
    before = dev and estimator.score(dev)
    estimator.set_params(class_weight=arguments.class_weight, **how).update(corpus)
    if dev is None:
        return estimator, {}
    return estimator, {
        "held_out_accuracy": estimator.score(dev),
        "held_out_examples": len(dev),
        "held_out_accuracy_before": before,
    }


def _by_priors(arguments: argparse.Namespace, templates: Any, how: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    common.refuse(arguments, "without a corpus", "cv", "dev", "class_weight", "scheduler")
    if not any(template.prior for template in templates.file.templates):
        raise MaxentError(f"Give a corpus to train on: no rule in {arguments.templates} has a prior.")
    return Classifier(templates, **how).fit(), {}


def _dev(arguments: argparse.Namespace, reading: dict[str, Any], corpus: Corpus) -> Corpus | None:
    if not arguments.dev:
        return None
    known = {*reading.get("known_labels", ()), *count_labels(corpus.labels)}
    reading = reading | {"task": corpus.task, "known_labels": known}
    return read_corpus(arguments.dev, **reading)


def _warn_of_strays(corpus: Corpus) -> None:
    """Among common labels, one that occurs once is often a row of totals or units, or a slip."""
    counts = count_labels(corpus.labels)
    strays = [label for label, count in counts.items() if count == 1]
    if len(strays) <= _MOST_STRAYS and len(corpus) >= 10 * (len(counts) - len(strays)):
        for label in filter(corpus.labels.__contains__, strays):
            line = corpus.lines[corpus.labels.index(label)]
            common.note(f"warning: the label {excerpt(label)} occurs only once, on line {line:,}")


def _class_weight(text: str) -> str | dict[str, float]:
    if text == "balanced":
        return text
    try:
        return {label.strip(): float(x) for label, x in (pair.rsplit("=", 1) for pair in text.split(","))}
    except ValueError:
        raise argparse.ArgumentTypeError("write balanced, or pairs such as spam=3,ham=1") from None


def _default_output(source: str) -> str:
    """In the working folder, since the corpus's own may not be the user's to write in."""
    name = "model" if source == "-" else Path(Path(source).resolve().name.removesuffix(".gz")).stem
    return f"{name}.maxent"
