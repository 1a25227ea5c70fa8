"""Tags that mark spans: BIO, BIOES, BILOU and BMES, with or without a type."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from maxent_nlp.objective.chain.layout import earlier_tags
from maxent_nlp.runtime.arrays import Bools, Ints

_SPAN_TAG = re.compile(r"([BIMELSU])(?:[-_](.+))?|(O)", re.IGNORECASE)
_ROLES = {"M": "I", "L": "E", "U": "S"}
_MOST_BROKEN = 0.05  # of the spans; more is another convention, such as IOB1, and not a few slips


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


def allowed_steps(labels: Sequence[str], tags: Ints, sentences: Ints) -> Bools:
    """[previous, label], with BOS and EOS last: the scheme's steps if the training tags keep to one, or else all."""
    n_labels = len(labels)
    anything = np.ones((n_labels + 1, n_labels + 1), bool)
    if not marks_spans(labels):
        return anything
    roles, types = map(np.array, zip(*filter(None, map(parse_tag, [*labels, "O"])), strict=True))
    is_open, goes_on = np.isin(roles, ["B", "I"])[:, None], np.isin(roles, ["I", "E"])
    may_stop = ~is_open if "E" in roles else anything
    allowed = np.where(goes_on, is_open & (types[:, None] == types), may_stop)
    previous, last = earlier_tags(tags, sentences, n_labels)[0], tags[sentences[1:] - 1]
    broken = np.count_nonzero(~allowed[previous, tags]) + np.count_nonzero(~allowed[last, -1])
    fits_any_length = (allowed[-1] & allowed[:, -1] & allowed.diagonal())[:-1].any()
    n_spans = np.count_nonzero(np.isin(roles, ["B", "S"])[tags])
    return allowed if fits_any_length and broken <= max(1, _MOST_BROKEN * n_spans) and n_spans else anything
