"""Which tag may follow which, where tags mark spans."""

from collections.abc import Sequence

import numpy as np

from maxent_nlp.objective.chain.layout import earlier_tags
from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.store.shard import Shard
from maxent_nlp.text.span_tags import marks_spans, parse_tag

_MOST_BROKEN = 0.05  # of the spans; more is another convention, such as IOB1, and not a few slips


def count_steps(n_labels: int, shard: Shard) -> Ints:
    """How often each tag follows each: [previous, label], with BOS and EOS last."""
    assert shard.sequences is not None
    steps = np.zeros((n_labels + 1, n_labels + 1), np.int64)
    np.add.at(steps, (earlier_tags(shard.targets, shard.sequences, n_labels)[0], shard.targets), 1)
    np.add.at(steps, (shard.targets[shard.sequences[1:] - 1], -1), 1)
    return steps


def allowed_steps(labels: Sequence[str], steps: Ints) -> Bools:
    """The steps of the tagging scheme if the counted ones keep to it, or else all."""
    n_labels = len(labels)
    anything = np.ones((n_labels + 1, n_labels + 1), bool)
    if not marks_spans(labels):
        return anything
    roles, types = map(np.array, zip(*filter(None, map(parse_tag, [*labels, "O"])), strict=True))
    is_open, goes_on = np.isin(roles, ["B", "I"])[:, None], np.isin(roles, ["I", "E"])
    may_stop = ~is_open if "E" in roles else anything
    allowed = np.where(goes_on, is_open & (types[:, None] == types), may_stop)
    broken = steps[~allowed].sum()
    fits_any_length = (allowed[-1] & allowed[:, -1] & allowed.diagonal())[:-1].any()
    n_spans = steps[:, np.isin(roles, ["B", "S"])].sum()
    return allowed if fits_any_length and broken <= max(1, _MOST_BROKEN * n_spans) and n_spans else anything
