"""What trying a template gives, and how it is shown."""

from dataclasses import asdict, dataclass
from typing import Any

from maxent_nlp.inspection.misses import Miss
from maxent_nlp.inspection.render import terminal
from maxent_nlp.inspection.render.terminal import one_line
from maxent_nlp.matching.original_text import Span, merged

_MOST_LABELS_SHOWN = 12


@dataclass(frozen=True)
class Firing:
    feature: str
    spans: tuple[Span, ...]
    matched: tuple[str, ...]


@dataclass(frozen=True)
class OnText:
    name: str
    fires: bool
    firings: list[Firing]
    misses: list[Miss]  # empty if it fires


@dataclass(frozen=True, repr=False)
class TextTrial(terminal.Printable):
    text: str
    tokens: list[str]
    templates: list[OnText]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def render(self, colour: bool = False, top: int = 10) -> str:
        sections = ["tokens: " + one_line(" | ".join(self.tokens))]
        for result in self.templates:
            lines = self._firings(result, colour, top) if result.fires else _misses(result)
            sections.append("\n  ".join([one_line(result.name), *lines]))
        return "\n\n".join(sections)

    def _firings(self, result: OnText, colour: bool, top: int) -> list[str]:
        count, spans = len(result.firings), merged(span for firing in result.firings for span in firing.spans)
        lines = [f"fires {_counted(count, 'time')}: {terminal.in_context(self.text, spans, colour, 80, 200)}"]
        if (count > 1 and spans) or result.firings[0].feature != result.name:
            rows = [(" ".join(f.matched), f.feature * (f.feature != result.name)) for f in result.firings[:top]]
            lines += terminal.table(rows, left=(0, 1)).splitlines() + [f"and {count - top:,} more"] * (count > top)
        return lines


def _misses(result: OnText) -> list[str]:
    lines = ["does not fire" + ": the text gives it no value" * (not result.misses)]
    for miss in result.misses:
        if miss.i is not None:
            lines.append(one_line(f"closest at i={miss.i}, {miss.token!r}:"))
        rows = [
            ("holds" if c.holds else "FAILS", c.condition, ", ".join(f"{k} is {v}" for k, v in c.found.items()))
            for c in miss.checks
        ]
        lines += ["  " + line for line in terminal.table(rows, left=(0, 1, 2)).splitlines()]
    return lines


@dataclass(frozen=True)
class LabelSplit:
    count: int
    share: float  # of the rows on which the template fires
    base_rate: float  # of all rows
    lift: float  # share / base_rate


@dataclass(frozen=True)
class Line:
    example: int  # its position in the corpus, from 0
    line: int | None  # in the file
    label: Any
    text: str
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class OnCorpus:
    name: str
    fires: int  # rows: texts or, in tagging, tokens
    coverage: float
    labels: dict[Any, LabelSplit]
    n_features: int
    commonest: dict[str, int]  # a family's features, with their numbers of rows
    lines: list[Line]  # spread evenly over the matches


@dataclass(frozen=True, repr=False)
class CorpusTrial(terminal.Printable):
    rows: int
    unit: str  # text or token
    templates: list[OnCorpus]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def render(self, colour: bool = False, top: int = 10) -> str:
        return "\n\n\n".join(self._section(result, colour, top) for result in self.templates)

    def _section(self, result: OnCorpus, colour: bool, top: int) -> str:
        coverage = f"fires on {result.fires:,} of {_counted(self.rows, self.unit)} ({result.coverage:.1%})"
        parts = [f"{one_line(result.name)}\n{coverage}"]
        if result.fires and result.labels:
            ranked = sorted(result.labels.items(), key=lambda pair: -pair[1].count)
            if len(ranked) > _MOST_LABELS_SHOWN:
                ranked = [pair for pair in ranked[:_MOST_LABELS_SHOWN] if pair[1].count]
            rows = [(k, f"{s.count:,}", f"{s.share:.1%}", f"{s.base_rate:.1%}", f"{s.lift:.2f}") for k, s in ranked]
            parts.append(terminal.table([("label", "fires", "share", "base rate", "lift"), *rows]))
        if result.commonest:
            head = f"{self.unit}s", f"commonest of {_counted(result.n_features, 'feature')}"
            parts.append(terminal.table([head, *((f"{n:,}", k) for k, n in result.commonest.items())], left=(1,)))
        if lines := result.lines[:top]:
            heads = [(line.line or line.example + 1, "" if line.label is None else line.label, "|") for line in lines]
            texts = [terminal.in_context(line.text, line.spans, colour) for line in lines]
            parts.append("\n".join(map("{} {}".format, terminal.table(heads, left=(1,)).splitlines(), texts)))
        return "\n\n".join(parts)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
