"""The errors a user can cause. Commands print them without a traceback and exit with status 2."""

import warnings
from collections.abc import Iterable


class MaxentError(ValueError):
    """Root of every error that this package raises on purpose."""


class TemplateError(MaxentError):
    """A template file or expression is faulty, or does not fit the corpus."""


class CorpusError(MaxentError):
    """A file or a list of examples cannot be read or used."""


class TrainingError(MaxentError):
    """The training settings cannot work together, or on this data."""


class ModelError(MaxentError):
    """A model is missing, damaged, unfitted or cannot be written."""


class MaxentWarning(UserWarning):
    """Something that the user should know about a result. Commands print it on standard error."""


def warn(message: str) -> None:
    """Issue a MaxentWarning."""
    warnings.warn(message, MaxentWarning, stacklevel=3)


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return a sentence, with a leading space, that suggests the nearest of `known`. It is empty if none is near."""
    import difflib

    near = difflib.get_close_matches(name, list(known), n=1, cutoff=0.7)
    return f" Did you mean '{near[0]}'?" if near else ""
