"""The optional libraries behind spreadsheets and Parquet."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from maxent_nlp.errors import CorpusError


def import_extra(module: str, file_name: str) -> ModuleType:
    """Import a library that a file needs, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        package = module.partition(".")[0].replace("_", "-")
        raise CorpusError(f"{file_name}: such files need: pip install {package}") from None


@contextmanager
def reading_as(kind: str, file_name: str) -> Iterator[None]:
    """Turn the many kinds of exception that libraries raise for a damaged file into a CorpusError."""
    try:
        yield
    except CorpusError:
        raise
    except Exception as error:
        raise CorpusError(f"{file_name}: cannot be read as {kind}: {error}") from None
