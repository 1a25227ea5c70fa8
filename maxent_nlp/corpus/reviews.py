"""What a table from `review` means for a corpus: which rows it replaces, and which texts are not a random sample.

Texts that were chosen for the model's doubt are harder than new text will be. The table says so in a column of its
own, which stays with each row however the table is sorted, saved again or pasted into another.
"""

from collections.abc import Sequence
from dataclasses import replace

from maxent_nlp.corpus.content import filled_cells
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.types import Corpus, Row
from maxent_nlp.text.examples import Example, text_key

SAMPLING_COLUMN = "sampling"
UNCERTAINTY, RANDOM = "uncertainty", "random"  # its values


def with_sampling_column(schema: Schema, rows: list[Row]) -> Schema:
    """Find the column that says how each row was sampled: by its name or, if it was pasted without, by its values."""
    for column in schema.unread_columns:
        values = set(filled_cells(rows, column)) - {SAMPLING_COLUMN}
        is_named = bool(schema.names) and schema.names[column] == SAMPLING_COLUMN
        if values == {UNCERTAINTY, RANDOM} or (is_named and values <= {UNCERTAINTY, RANDOM}):
            return replace(schema, sampling=column)
    return schema


def read_sampling(schema: Schema, examples: Sequence[Example], rows: list[Row]) -> dict[str, str]:
    """Return how each text was sampled, for those of a table's rows that `review` took from a pool."""
    if schema.sampling is not None:
        pairs = zip(examples, (row[schema.sampling].strip() for row in rows), strict=True)
        return {text_key(example): method for example, method in pairs if method in (UNCERTAINTY, RANDOM)}
    if schema.is_review and "probability" in schema.names and not lists_corrections(schema):
        return dict.fromkeys(map(text_key, examples), UNCERTAINTY)  # version 0.3.0 drew none at random
    return {}


def lists_corrections(schema: Schema) -> bool:
    """Tell whether a table from `review` has labels to check, and not texts of a pool."""
    return "line" in schema.names or "words" in schema.names


def without_texts(corpus: Corpus, keys: set[str]) -> Corpus:
    """Return the corpus without the texts that have these keys."""
    if not keys:
        return corpus
    return corpus.take([n for n, text in enumerate(corpus.texts) if text_key(text) not in keys])
