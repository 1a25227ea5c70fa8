"""Tags that mark spans: BIO, BIOES, BILOU and BMES, with or without a type."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import Any

_SPAN_TAG = re.compile(r"([BIMELSU])(?:[-_](.+))?|(O)", re.IGNORECASE)
_ROLE_LAST = re.compile(r"(.+)[-_]([BIMELSU])")
_ROLES = {"M": "I", "L": "E", "U": "S"}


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


def has_prefixes(tags: Iterable[Any]) -> bool:
    """Tell whether any tag is a role before a type, as B-PER is."""
    return any(parsed and parsed[1] for parsed in map(parse_tag, tags))


def finds_entities(labels: Sequence[Any]) -> bool:
    return marks_spans(labels) and not marks_words(labels)


def marks_words(labels: Sequence[Any]) -> bool:
    """Whether the spans leave nothing out, as words do: there is no O."""
    return marks_spans(labels) and ("O", "") not in map(parse_tag, labels)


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


def tags_of_span(length: int, kind: str, marks_ends: bool = True) -> list[str]:
    """BIOES, or BIO without `marks_ends`. A word, which has no type, gets BMES."""
    roles = "B" + "I" * (length - 1) if not marks_ends else "S" if length == 1 else "B" + "I" * (length - 2) + "E"
    return [f"{role}-{kind}" for role in roles] if kind else [*roles.replace("I", "M")]


def as_span_tags(tags: Sequence[str]) -> list[str]:
    """Rewrite a sentence's entity tags with their roles first: PER-B as B-PER, and a run of PER as B-PER I-PER."""
    rewritten = []
    for before, tag in zip([None, *tags], tags, strict=False):
        if parse_tag(tag):
            rewritten.append(tag)
        elif match := _ROLE_LAST.fullmatch(tag):
            rewritten.append(f"{match[2]}-{match[1]}")
        else:
            rewritten.append(f"I-{tag}" if tag == before else f"B-{tag}")
    return rewritten
