"""The command `train`, which reads a corpus and writes a model file."""

import argparse
from pathlib import Path

from maxent_nlp.cli import common
from maxent_nlp.cli.training_summary import print_training_summary
from maxent_nlp.configuring.sources import as_template_file
from maxent_nlp.corpus import read_corpus
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import MaxentError
from maxent_nlp.estimators.loading import open_model
from maxent_nlp.model.files import save_model
from maxent_nlp.runtime.container import MODEL
from maxent_nlp.runtime.memory import memory_limit
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.trainers.registry import TRAINERS
from maxent_nlp.training.choosing import settle
from maxent_nlp.training.continuing import continue_model
from maxent_nlp.training.corpus_file import CorpusFile
from maxent_nlp.training.cross_validation import CrossValidation, cross_validate
from maxent_nlp.training.entry_points import fit_dataset, fit_file
from maxent_nlp.training.options import Options, PoolOptions, refuse_teacher_without_pool
from maxent_nlp.training.pipeline import Trained

_OPTIONS = "trainer", "l2", "l1", "pairs", "max_iter", "tol", "class_weight", "sequence_model", "encoder"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus", nargs="*", help="one or more files, a folder, or - for standard input; none if rules have priors"
    )
    common.add_output_options(parser, "MODEL", "default: the corpus's name with .maxent")
    common.add_templates_option(parser)
    common.add_encoder_option(parser)
    parser.add_argument("--dev", metavar="FILE", help="tune on this file, instead of on a held-out part")
    parser.add_argument("--cv", type=int, metavar="K", help="also report K-fold cross-validation")
    parser.add_argument("--from", dest="base", metavar="MODEL", help="continue this model with the corpus")
    parser.add_argument("--unlabelled", metavar="FILE", help="also learn from these texts, which need no labels")
    parser.add_argument("--teacher", metavar="ENCODER", help="let this encoder label them; the model will not need it")
    common.add_json_option(parser)
    group = parser.add_argument_group("training")
    group.add_argument("--trainer", choices=[*TRAINERS], help="default: the fastest that can do the job")
    group.add_argument(
        "--l2", type=float, metavar="X", help="add X/2·‖w‖² to the loss; default: chosen on held-out data"
    )
    group.add_argument("--l1", type=float, metavar="X", default=0.0, help="add X·‖w‖₁ to the loss")
    group.add_argument("--pairs", choices=["all", "observed"], help="which (feature, label) pairs get a weight")
    group.add_argument("--max-iter", type=int, metavar="N")
    group.add_argument("--tol", type=float, metavar="X")
    group.add_argument(
        "--class-weight", type=_parse_class_weight, metavar="HOW", help="balanced, or LABEL=X,LABEL=X; others weigh 1"
    )
    group.add_argument(
        "--model",
        dest="sequence_model",
        choices=["crf", "memm"],
        help="a tagger's kind; default: the CRF, unless a template or the trainer needs the Markov model",
    )
    common.add_reading_options(parser)
    group = parser.add_argument_group("large corpora")
    group.add_argument("--memory", metavar="SIZE", help="such as 2G; default: what the machine or container allows")
    group.add_argument("--scheduler", metavar="ADDRESS", help="train on this Dask scheduler's workers")


def run(arguments: argparse.Namespace) -> None:
    if not arguments.corpus and arguments.templates is None:
        raise MaxentError("Give a corpus to train on, or -t with a template file whose rules have priors.")
    path = arguments.output or _default_output(arguments.corpus[0] if arguments.corpus else arguments.templates)
    file = None if arguments.templates is None else as_template_file(arguments.templates)
    inputs = [*arguments.corpus, arguments.dev, arguments.unlabelled, arguments.templates, arguments.base]
    output = common.checked_output(arguments, path, MODEL, inputs + (file.input_paths() if file else []))
    options = Options(estimate=True, **{name: getattr(arguments, name) for name in _OPTIONS})
    if not arguments.base:  # --from refuses both by name
        refuse_teacher_without_pool(arguments.teacher, arguments.unlabelled)
    measured: dict[str, CrossValidation] = {}
    with memory_limit(arguments.memory):
        if arguments.base:
            trained = _continue_model(arguments, options)
        elif not arguments.corpus:
            trained = _train_from_priors(arguments, file, options)
        elif arguments.cv is not None or arguments.unlabelled:
            trained, measured = _train_in_memory(arguments, file, options)
        else:
            trained = fit_file(_source(arguments, file), file, options)
    with common.note_if_replaced(output):
        save_model(trained.model, output)
    summary = {"model": path, **trained.model.training, **measured}
    print_training_summary(summary, arguments.json, arguments.class_weight is None)


def _source(arguments: argparse.Namespace, file: TemplateFile | None) -> CorpusFile:
    reading = common.reading_options(arguments, file.corpus_options() if file else {})
    return CorpusFile(arguments.corpus, reading, arguments.dev, arguments.scheduler, common.note)


def _pool_options(arguments: argparse.Namespace) -> PoolOptions | None:
    if arguments.unlabelled is None:
        return None
    return PoolOptions(arguments.unlabelled, arguments.teacher, arguments.encoding)


def _train_in_memory(
    arguments: argparse.Namespace, file: TemplateFile | None, options: Options
) -> tuple[Trained, dict[str, CrossValidation]]:
    """Train with a pool or with cross-validation, whose figures are returned under the key `cv`."""
    common.refuse_options(arguments, "with --cv or --unlabelled, which work in memory", "scheduler")
    if arguments.unlabelled:
        common.refuse_options(arguments, "with --unlabelled", "cv")
    source = _source(arguments, file)
    corpus = read_corpus(source.path, **source.reading)
    common.note(corpus.description)
    data = Dataset.of(corpus)
    dev = source.read_dev(corpus, data.classes)
    measured = {}
    if arguments.cv is not None:
        data, file = settle(data, file)
        measured["cv"] = cross_validate(data, file, options, arguments.cv, dev)
    return fit_dataset(data, file, options, dev, _pool_options(arguments)), measured


def _continue_model(arguments: argparse.Namespace, options: Options) -> Trained:
    common.refuse_options(arguments, "with --from, which keeps the model's templates", "templates")
    common.refuse_options(arguments, "with --from", "cv", "unlabelled", "teacher", "scheduler")
    if arguments.sequence_model:
        raise MaxentError("--model cannot be used with --from.")
    base = open_model(arguments.base)
    source = CorpusFile(arguments.corpus, common.reading_options_for(base, arguments), arguments.dev)
    corpus = read_corpus(source.path, **source.reading)
    common.note(corpus.description)
    trained = continue_model(base, corpus, options, source.read_dev(corpus, base.classes))
    if trained.model is base:
        common.note("The model already gets these examples right, and is saved unchanged.")
    return trained


def _train_from_priors(arguments: argparse.Namespace, file: TemplateFile | None, options: Options) -> Trained:
    common.refuse_options(arguments, "without a corpus", "cv", "class_weight", "scheduler")
    if not arguments.unlabelled:
        common.refuse_options(arguments, "without a corpus", "dev")
        common.refuse_options(arguments, "without a corpus", *common.READING_OPTIONS)
    if file is None or not any(template.prior for template in file.templates):
        raise MaxentError(f"Give a corpus to train on: no rule in {arguments.templates} has a prior.")
    dev = (
        read_corpus(arguments.dev, **common.reading_options(arguments, file.corpus_options()))
        if arguments.dev
        else None
    )
    return fit_dataset(Dataset.of([]), file, options, dev, _pool_options(arguments))


def _parse_class_weight(text: str) -> str | dict[str, float]:
    if text == "balanced":
        return text
    try:
        pairs = [pair.rsplit("=", 1) for pair in text.split(",")]
        return {label.strip(): float(factor) for label, factor in pairs}
    except ValueError:
        raise argparse.ArgumentTypeError("write balanced, or pairs such as spam=3,ham=1") from None


def _default_output(source: str) -> str:
    """Name the model after its corpus. It goes in the working folder, since the corpus's may be read-only."""
    name = "model" if source == "-" else Path(Path(source).resolve().name.removesuffix(".gz")).stem
    return f"{name}.maxent"
