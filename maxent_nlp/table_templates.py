"""The templates to use when the caller names none."""

from collections.abc import Sequence
from typing import Any

from maxent_nlp.text.tokens import Example


def default_templates(examples: Sequence[Example]) -> Any:
    return "default"
