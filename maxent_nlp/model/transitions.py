"""Which tag may follow which, where tags mark spans.

A table of transitions is indexed [previous tag, tag]. Its last row stands for BOS, and its last column for EOS.
"""

from collections.abc import Sequence

import numpy as np

from maxent_nlp.objective.chain.layout import earlier_tags
from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.store.shard import Shard
from maxent_nlp.text.span_tags import marks_spans, parse_tag

_MAX_VIOLATION_RATE = 0.05  # per span; more means another convention, such as IOB1, and not a few mistakes


def count_transitions(n_labels: int, shard: Shard) -> Ints:
    """Count how often each transition occurs in a shard."""
    assert shard.sentence_starts is not None
    counts = np.zeros((n_labels + 1, n_labels + 1), np.int64)
    previous, _ = earlier_tags(shard.targets, shard.sentence_starts, n_labels)
    np.add.at(counts, (previous, shard.targets), 1)
    final_tags = shard.targets[shard.sentence_starts[1:] - 1]
    np.add.at(counts, (final_tags, -1), 1)
    return counts


def allowed_transitions(labels: Sequence[str], counts: Ints) -> Bools:
    """Return the transitions that the tagging scheme allows, if the counted ones keep to it. Otherwise allow all."""
    n_labels = len(labels)
    everything = np.ones((n_labels + 1, n_labels + 1), bool)
    if not marks_spans(labels):
        return everything
    parsed_tags = [parsed for parsed in map(parse_tag, [*labels, "O"]) if parsed]  # BOS and EOS behave as O does
    roles = np.array([role for role, _ in parsed_tags])
    span_types = np.array([span_type for _, span_type in parsed_tags])

    previous_is_open = np.isin(roles, ["B", "I"])[:, None]
    continues_span = np.isin(roles, ["I", "E"])
    may_continue = previous_is_open & (span_types[:, None] == span_types)
    may_leave = ~previous_is_open if "E" in roles else everything  # in a scheme with E, only E closes an open span
    allowed = np.where(continues_span, may_continue, may_leave)

    # A sentence of any length can be tagged if some tag may begin it, follow itself, and end it.
    fits_any_length = (allowed[-1] & allowed.diagonal() & allowed[:, -1])[:-1].any()
    n_spans = counts[:, np.isin(roles, ["B", "S"])].sum()
    n_violations = counts[~allowed].sum()
    keeps_to_scheme = n_spans > 0 and n_violations <= max(1, _MAX_VIOLATION_RATE * n_spans)
    return allowed if fits_any_length and keeps_to_scheme else everything
