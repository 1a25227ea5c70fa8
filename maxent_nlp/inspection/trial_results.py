"""The results of `try_template`, and how they are shown as text."""

from dataclasses import asdict, dataclass
from typing import Any

from maxent_nlp.corpus.types import Label
from maxent_nlp.inspection.misses import Miss
from maxent_nlp.inspection.render import terminal
from maxent_nlp.inspection.render.terminal import one_line
from maxent_nlp.matching.original_text import Span, merge_spans

_MAX_LABELS_SHOWN = 12
# The characters shown before and after the first match, when there is only one text to show.
_CONTEXT_BEFORE = 80
_CONTEXT_AFTER = 200


@dataclass(frozen=True)
class Firing:
    """One occurrence of a feature in a text."""

    feature: str
    spans: tuple[Span, ...]
    matched: tuple[str, ...]  # the text of each span


@dataclass(frozen=True)
class TemplateOnText:
    """Where one template fires in a text, or where it came closest."""

    name: str
    fires: bool
    firings: list[Firing]
    misses: list[Miss]  # empty if it fires


@dataclass(frozen=True, repr=False)
class TextTrial(terminal.Printable):
    """The result of trying templates on one text."""

    text: str
    tokens: list[str]
    templates: list[TemplateOnText]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as data for JSON."""
        return asdict(self)

    def render(self, colour: bool = False, top: int = 10) -> str:
        """Return the result as text for a terminal, with up to `top` firings of each template."""
        sections = ["tokens: " + one_line(" | ".join(self.tokens))]
        for result in self.templates:
            lines = self._firing_lines(result, colour, top) if result.fires else _miss_lines(result)
            sections.append("\n  ".join([one_line(result.name), *lines]))
        return "\n\n".join(sections)

    def _firing_lines(self, result: TemplateOnText, colour: bool, top: int) -> list[str]:
        count = len(result.firings)
        spans = merge_spans(span for firing in result.firings for span in firing.spans)
        marked_text = terminal.in_context(self.text, spans, colour, before=_CONTEXT_BEFORE, after=_CONTEXT_AFTER)
        lines = [f"fires {_counted(count, 'time')}: {marked_text}"]
        # The firings are listed only if that says more: there are several matches, or features with names of their own.
        if (count > 1 and spans) or result.firings[0].feature != result.name:
            rows = [
                (" ".join(firing.matched), "" if firing.feature == result.name else firing.feature)
                for firing in result.firings[:top]
            ]
            lines += terminal.table(rows, left=(0, 1)).splitlines()
            if count > top:
                lines.append(f"and {count - top:,} more")
        return lines


def _miss_lines(result: TemplateOnText) -> list[str]:
    if not result.misses:
        return ["does not fire: the text gives it no value"]
    lines = ["does not fire"]
    for miss in result.misses:
        if miss.i is not None:
            lines.append(one_line(f"closest at i={miss.i}, {miss.token!r}:"))
        rows = []
        for check in miss.checks:
            values = ", ".join(f"{source} is {value}" for source, value in check.found.items())
            rows.append(("holds" if check.holds else "FAILS", check.condition, values))
        lines += ["  " + line for line in terminal.table(rows, left=(0, 1, 2)).splitlines()]
    return lines


@dataclass(frozen=True)
class LabelSplit:
    """How many of the rows on which a template fires have one label."""

    count: int
    share: float  # of the rows on which the template fires
    base_rate: float  # of all rows
    lift: float  # share / base_rate


@dataclass(frozen=True)
class MatchingLine:
    """An example on which a template fires, with the spans that it matched."""

    example: int  # its position in the corpus, from 0
    line: int | None  # in the file
    label: Label | list[Label] | None
    text: str
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class TemplateOnCorpus:
    """How often one template fires in a corpus, with which labels, and where."""

    name: str
    fires: int  # rows: texts or, in tagging, tokens
    coverage: float  # the share of all rows
    labels: dict[Label, LabelSplit]
    n_features: int
    commonest: dict[str, int]  # a family's features, with their numbers of rows
    lines: list[MatchingLine]  # spread evenly over the matches


@dataclass(frozen=True, repr=False)
class CorpusTrial(terminal.Printable):
    """The result of trying templates on a corpus."""

    rows: int
    unit: str  # text or token
    templates: list[TemplateOnCorpus]

    def to_dict(self) -> dict[str, Any]:
        """Return the result as data for JSON."""
        return asdict(self)

    def render(self, colour: bool = False, top: int = 10) -> str:
        """Return the result as text for a terminal, with up to `top` matching lines of each template."""
        return "\n\n\n".join(self._section(result, colour, top) for result in self.templates)

    def _section(self, result: TemplateOnCorpus, colour: bool, top: int) -> str:
        coverage = f"fires on {result.fires:,} of {_counted(self.rows, self.unit)} ({result.coverage:.1%})"
        parts = [f"{one_line(result.name)}\n{coverage}"]
        if result.fires and result.labels:
            parts.append(_label_table(result.labels))
        if result.commonest:
            header = f"{self.unit}s", f"commonest of {_counted(result.n_features, 'feature')}"
            rows = [(f"{count:,}", feature) for feature, count in result.commonest.items()]
            parts.append(terminal.table([header, *rows], left=(1,)))
        if lines := result.lines[:top]:
            parts.append(_concordance(lines, colour))
        return "\n\n".join(parts)


def _label_table(splits: dict[Label, LabelSplit]) -> str:
    ranked = sorted(splits.items(), key=lambda pair: -pair[1].count)
    if len(ranked) > _MAX_LABELS_SHOWN:
        ranked = [(label, split) for label, split in ranked[:_MAX_LABELS_SHOWN] if split.count]
    rows = [
        (label, f"{split.count:,}", f"{split.share:.1%}", f"{split.base_rate:.1%}", f"{split.lift:.2f}")
        for label, split in ranked
    ]
    return terminal.table([("label", "fires", "share", "base rate", "lift"), *rows])


def _concordance(lines: list[MatchingLine], colour: bool) -> str:
    """Show each match in its context, after its line number and its label."""
    # The texts stay out of the table, which would remove their colour codes.
    rows = [(line.line or line.example + 1, "" if line.label is None else line.label, "|") for line in lines]
    prefixes = terminal.table(rows, left=(1,)).splitlines()
    return "\n".join(
        f"{prefix} {terminal.in_context(line.text, line.spans, colour)}"
        for prefix, line in zip(prefixes, lines, strict=True)
    )


def _counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
