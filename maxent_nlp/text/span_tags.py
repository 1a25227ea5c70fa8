"""Tags that mark spans: BIO, BIOES, BILOU and BMES, with or without a type.

In B-PER, B is the role and PER is the type. Every scheme's roles are read as B (begins a span), I (inside), E (ends),
S (a span of a single token) and O (outside).
"""

import functools
import re
from collections.abc import Iterable, Sequence

_SPAN_TAG = re.compile(r"([BIMELSU])(?:[-_](.+))?|(O)", re.IGNORECASE)
_ROLE_LAST = re.compile(r"(.+)[-_]([BIMELSU])")
_ROLE_SYNONYMS = {"M": "I", "L": "E", "U": "S"}
_OUTSIDE = "O", ""


@functools.lru_cache(maxsize=4096)
def parse_tag(tag: object) -> tuple[str, str] | None:
    """Return a span tag's role (B, I, E, S or O) and its type, which may be empty. Return None for any other label."""
    match = _SPAN_TAG.fullmatch(str(tag))
    if not match:
        return None
    role = (match[1] or match[3]).upper()
    return _ROLE_SYNONYMS.get(role, role), match[2] or ""


def marks_spans(labels: Sequence[object]) -> bool:
    """Tell whether these labels are a set of span tags."""
    parsed = list(map(parse_tag, labels))
    if None in parsed:
        return False
    # Bare letters may be ordinary classes, such as S, M and L, unless one of them is B.
    return any(role == "B" or span_type for role, span_type in filter(None, parsed))


def has_prefixes(tags: Iterable[object]) -> bool:
    """Tell whether any tag is a role before a type, as B-PER is."""
    return any(span_type for _, span_type in filter(None, map(parse_tag, tags)))


def marks_entities(labels: Sequence[object]) -> bool:
    """Tell whether these labels mark spans that leave some tokens outside, as entities do: one of them is O."""
    return marks_spans(labels) and not marks_words(labels)


def marks_words(labels: Sequence[object]) -> bool:
    """Tell whether these labels mark spans that leave nothing outside, as words do: none of them is O."""
    return marks_spans(labels) and _OUTSIDE not in map(parse_tag, labels)


def find_spans(tags: Sequence[object]) -> list[tuple[int, int, str]]:
    """Return a sentence's spans as (first token, one past the last, type).

    An I or E tag that continues no span begins one.
    """
    spans = []
    start = 0
    open_type = None  # the type of the span that began at `start`, until it is closed
    for position, tag in enumerate([*tags, "O"]):  # the extra O closes the last span
        role, span_type = parse_tag(tag) or _OUTSIDE
        if role not in "IE" or span_type != open_type:
            if open_type is not None:
                spans.append((start, position, open_type))
            start = position
            open_type = None if role == "O" else span_type
        if role in "ES":
            spans.append((start, position + 1, span_type))
            open_type = None
    return spans


def tags_of_span(length: int, span_type: str, marks_ends: bool = True) -> list[str]:
    """Return the tags of one span in BIOES, or in BIO without `marks_ends`. A word, which has no type, gets BMES."""
    if not marks_ends:
        roles = "B" + "I" * (length - 1)
    elif length == 1:
        roles = "S"
    else:
        roles = "B" + "I" * (length - 2) + "E"
    if not span_type:
        return list(roles.replace("I", "M"))
    return [f"{role}-{span_type}" for role in roles]


def as_span_tags(tags: Sequence[str]) -> list[str]:
    """Rewrite a sentence's entity tags with their roles first: PER-B as B-PER, and a run of PER as B-PER I-PER."""
    rewritten = []
    for previous, tag in zip([None, *tags], tags, strict=False):
        if parse_tag(tag):
            rewritten.append(tag)
        elif match := _ROLE_LAST.fullmatch(tag):
            rewritten.append(f"{match[2]}-{match[1]}")
        else:
            rewritten.append(f"I-{tag}" if tag == previous else f"B-{tag}")
    return rewritten
