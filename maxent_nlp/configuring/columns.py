"""Looks at the training examples' columns: which of them hold tags, and whether those read as numbers hold any."""

import math
from collections.abc import Collection, Sequence
from itertools import chain

from maxent_nlp.errors import CorpusError
from maxent_nlp.templates import tree
from maxent_nlp.templates.messages import join_names
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.text.values import read_number

_TAG_COLUMNS = "pos", "upos", "xpos"
# A column of another name holds tags if it has few values, and far fewer than there are distinct words.
_MAX_TAGS = 300
_MIN_WORDS_PER_TAG = 5
_SAMPLE_ROWS = 1_000


def find_tag_sets(file: TemplateFile, examples: Sequence[Example], columns: Collection[str]) -> dict[str, list[str]]:
    """Return the values of each token column that the templates read and that holds tags, as `pos` does."""
    nodes = (node for template in file.templates for node in template.nodes())
    read = {node.name for node in nodes if isinstance(node, tree.Token | tree.Slice | tree.Ngrams)}
    tag_sets = {}
    for name in sorted(read.intersection(columns) - {"word"}):
        tags = _token_values(examples, name)
        if name in _TAG_COLUMNS or len(tags) <= min(
            _MAX_TAGS, len(_token_values(examples, "word")) / _MIN_WORDS_PER_TAG
        ):
            tag_sets[name] = sorted(tags)
    return tag_sets


def _token_values(examples: Sequence[Example], name: str) -> set[str]:
    rows = (example.get(name) or () for example in examples if isinstance(example, dict))
    return set(map(str, chain.from_iterable(rows)))


def check_numeric_columns(names: Collection[str], examples: Sequence[Example]) -> None:
    """Refuse a column that is read as a number if most of its cells that have a digit cannot be read so."""
    for name in sorted(set(names) - {"text"}):
        cells = (str(row.get(name)) for row in examples[:_SAMPLE_ROWS] if isinstance(row, dict))
        with_digits = [cell for cell in cells if any(map(str.isdigit, cell))]
        unread = [cell for cell in with_digits if math.isnan(read_number(cell))]
        if 2 * len(unread) > len(with_digits):
            shown = join_names([f"{cell!r:.40}" for cell in dict.fromkeys(unread)], limit=3)
            raise CorpusError(
                f"The templates read the column '{name}' as a number, but it has cells such as {shown}. "
                "Write them as 1200.5, 1,200.5, $1200 or 12%, with no other unit."
            )
