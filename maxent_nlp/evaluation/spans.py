"""Spans, as conlleval finds and counts them."""

import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from maxent_nlp.evaluation.labels import Scores
from maxent_nlp.model.span_tags import parse_tag

_parse = functools.lru_cache(maxsize=4096)(parse_tag)


def find_spans(tags: Sequence[Any]) -> list[tuple[int, int, str]]:
    """(first token, one past the last, type). An I or E tag that continues nothing begins a span."""
    spans, start, open_type = [], 0, None
    for at, tag in enumerate([*tags, "O"]):
        role, kind = _parse(tag) or ("O", "")
        if role not in "IE" or kind != open_type:
            if open_type is not None:
                spans.append((start, at, open_type))
            start, open_type = at, None if role == "O" else kind
        if role in "ES":
            spans.append((start, at + 1, kind))
            open_type = None
    return spans


def span_scores(
    actual: Iterable[Sequence[Any]], predicted: Iterable[Sequence[Any]]
) -> tuple[Scores, dict[str, Scores]]:
    """Over all spans, and for each type. A span is correct if its type and both its ends are."""
    counts: list[Counter[str]] = [Counter(), Counter(), Counter()]  # correct, predicted, actual
    for true_tags, guessed_tags in zip(actual, predicted, strict=True):
        true, guessed = set(find_spans(true_tags)), set(find_spans(guessed_tags))
        for counter, spans in zip(counts, (true & guessed, guessed, true), strict=True):
            counter.update(kind for _, _, kind in spans)
    by_type = {kind: Scores.of(*(counter[kind] for counter in counts)) for kind in sorted(counts[1] + counts[2])}
    return Scores.of(*(counter.total() for counter in counts)), by_type
