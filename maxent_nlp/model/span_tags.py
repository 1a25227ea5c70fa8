"""Tags that mark spans: BIO, BIOES, BILOU and BMES, with or without a type."""

import functools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from maxent_nlp.objective.chain.layout import earlier_tags
from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.store.shard import Shard

_SPAN_TAG = re.compile(r"([BIMELSU])(?:[-_](.+))?|(O)", re.IGNORECASE)
_ROLES = {"M": "I", "L": "E", "U": "S"}
_MOST_BROKEN = 0.05  # of the spans; more is another convention, such as IOB1, and not a few slips


@functools.lru_cache(maxsize=4096)
def parse_tag(tag: Any) -> tuple[str, str] | None:
    """The role (B, I, E, S or O) and the type of a span tag."""
    if not (match := _SPAN_TAG.fullmatch(str(tag))):
        return None
    role = (match[1] or match[3]).upper()
    return _ROLES.get(role, role), match[2] or ""


def marks_spans(labels: Sequence[Any]) -> bool:
    parsed = [*map(parse_tag, labels)]
    if None in parsed:
        return False
    # Bare letters may be ordinary classes, such as S, M and L, unless one of them is B.
    return any(tag and (tag[0] == "B" or tag[1]) for tag in parsed)


def marks_words(labels: Sequence[Any]) -> bool:
    """Whether the spans leave nothing out, as words do: there is no O."""
    return marks_spans(labels) and ("O", "") not in map(parse_tag, labels)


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


def find_spans(tags: Sequence[Any]) -> list[tuple[int, int, str]]:
    """(first token, one past the last, type). An I or E tag that continues nothing begins a span."""
    spans, start, open_type = [], 0, None
    for at, tag in enumerate([*tags, "O"]):
        role, kind = parse_tag(tag) or ("O", "")
        if role not in "IE" or kind != open_type:
            if open_type is not None:
                spans.append((start, at, open_type))
            start, open_type = at, None if role == "O" else kind
        if role in "ES":
            spans.append((start, at + 1, kind))
            open_type = None
    return spans
