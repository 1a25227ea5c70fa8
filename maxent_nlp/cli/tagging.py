"""What `train`, `predict` and `evaluate` do with a tagging corpus or a tagger."""

import argparse
from typing import Any

from maxent_nlp.errors import MaxentError


def add_training_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def add_prediction_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def train(arguments: argparse.Namespace, templates: Any, how: dict[str, Any], corpus: Any, dev: Any) -> Any:
    raise MaxentError("This is a tagging corpus.")


def predict(arguments: argparse.Namespace, tagger: Any) -> None:
    raise MaxentError("This is a tagger.")


def evaluate(arguments: argparse.Namespace, tagger: Any) -> None:
    raise MaxentError("This is a tagger.")
