"""The command `ablate`, which measures the held-out gain of each template."""

import argparse

from maxent_nlp.cli import common, experiments
from maxent_nlp.inspection.ablation import ablate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    experiments.add_arguments(parser)
    common.add_encoder_option(parser)
    parser.add_argument("--folds", type=int, default=5, metavar="N", help="default: 5")
    parser.add_argument("--only", action="append", default=[], metavar="NAME", help="measure this template; repeatable")


def run(arguments: argparse.Namespace) -> None:
    corpus = experiments.read_given_corpus(arguments)
    result = ablate(
        corpus, templates=arguments.templates, folds=arguments.folds, only=arguments.only, encoder=arguments.encoder
    )
    if arguments.json:
        print(common.to_json(result.to_dict()))
        return
    print(
        f"With every template: {result.measure} {result.value:.2%} and log loss {result.log_loss:.4f}, "
        f"on {result.held_out:,} held-out {result.unit}.\nWhat each adds to the others, with 95% intervals:\n"
    )
    rows = [
        [line.template, line.gain.to_text(100, 2), line.log_likelihood.to_text(1, 4), line.verdict]
        for line in result.gains
    ]
    print(common.table([["template", f"{result.measure} (points)", "log-likelihood (nats)", ""], *rows], left=(0, 3)))
