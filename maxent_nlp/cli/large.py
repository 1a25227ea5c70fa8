"""`train` on corpora too large for memory, or for one machine."""

import argparse
from typing import Any

from maxent_nlp.classifier import Classifier


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def train_if_large(arguments: argparse.Namespace, classifier: Classifier, reading: dict[str, Any]) -> bool:
    """Fit the classifier and return True, unless the corpus is best read whole."""
    return False
