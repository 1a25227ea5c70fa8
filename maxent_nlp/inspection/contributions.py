"""What an explanation holds, and how it is shown."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from maxent_nlp.inspection.render import markup, terminal
from maxent_nlp.matching.original_text import Span
from maxent_nlp.model.predictions import Status

_BASE_RATES = "No known feature fires, so the scores come from the labels' base rates in training."
_NEIGHBOURS = "Features are scored given the tags before; the last line but one is what the rest of the sentence adds."
_MOST_TOKENS_IN_FULL, _LEAST_SURE_SHOWN = 12, 3


@dataclass(frozen=True)
class Contribution:
    feature: str
    value: float  # what the weights multiply
    scores: dict[Any, float]  # value × weight, by label
    effect: float  # its score for the explained label, less that for the rival
    spans: tuple[Span, ...] = ()
    matched: tuple[str, ...] = ()  # the text of each span
    of_characters: bool = False  # a character n-gram


class Word(NamedTuple):
    text: str
    start: int
    end: int
    effect: float  # its share of every feature that covers it


class Reason(NamedTuple):
    """A line for a person: one feature, the character n-grams on one word, or a preset's families on the same words."""

    effect: float
    feature: str
    matched: str


@dataclass(frozen=True, repr=False)
class Explanation(terminal.Printable):
    """For every label, the `scores` of the `features` add up to `scores`; their effects add up to `margin`."""

    text: str
    label: Any
    rival: Any  # None for a multi-label model, whose labels do not compete
    probabilities: dict[Any, float]
    scores: dict[Any, float]
    features: list[Contribution]  # the largest effect first
    reasons: list[Reason]
    words: list[Word] = field(default_factory=list)
    base_rates: bool = False
    span: Span | None = None  # of the token, in tagging
    status: Status = Status.OK

    @property
    def margin(self) -> float:
        return self.scores[self.label] - (0 if self.rival is None else self.scores[self.rival])

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "margin": self.margin,
            "features": [dict(vars(feature)) for feature in self.features],
            "reasons": [reason._asdict() for reason in self.reasons],
            "words": [word._asdict() for word in self.words],
        }

    def heading(self) -> str:
        label, rival = (f"{name} ({self.probabilities.get(name, 0):.1%})" for name in (self.label, self.rival))
        heading = label if self.rival is None else f"{label} rather than {rival}"
        return heading if self.status is Status.OK else f"{self.status}: with no evidence in the text, {heading}"

    def lines(self, top: int) -> list[tuple[str, str, str]]:
        """The largest reasons, the sum of the others, and the total."""
        shown, others = self.reasons[:top], self.reasons[top:]
        rest = [Reason(sum(other.effect for other in others), f"{len(others):,} more", "")] if others else []
        total = Reason(self.margin, "total: the log-odds", "")
        if self.span is not None:
            own, rivals = (max(self.probabilities[label], 1e-300) for label in (self.label, self.rival))
            total = total._replace(effect=math.log(own / rivals))
            rest.append(Reason(total.effect - self.margin, "the other tokens' tags", ""))
        return [
            (f"{effect:+.3f}", feature, terminal.shortened(matched))
            for effect, feature, matched in (*shown, *rest, total)
        ]

    def render(self, colour: bool = False, top: int = 12) -> str:
        text = terminal.one_line(self.text)
        if colour:
            text = self._coloured(text)
        rows = [(effect, matched, feature) for effect, feature, matched in self.lines(top)]
        body = terminal.table([("effect", "matched", "feature"), *rows], left=(1, 2))
        heading = terminal.one_line(self.heading())
        if self.span is not None:
            return f"{text}: {heading}\n{body}"
        return "\n".join([text, heading, *[_BASE_RATES] * self.base_rates, "", body])

    def _coloured(self, text: str) -> str:
        least = 0.15 * max((abs(word.effect) for word in self.words), default=0)
        marks = [
            (word.start, word.end, terminal.BLUE if word.effect > 0 else terminal.RED)
            for word in self.words
            if abs(word.effect) > least
        ]
        return "".join(terminal.painted(p, f"1;{code}") if code else p for p, code in terminal.pieces(text, marks))

    def _repr_html_(self) -> str:
        return markup.render("explanation.html", explanation=self, note=_BASE_RATES if self.base_rates else "")


@dataclass(frozen=True, repr=False)
class TaggingExplanation(terminal.Printable):
    """An explanation of each token's tag in the best sequence."""

    text: str
    tokens: list[Explanation]  # all of them, or those asked for
    tagged: list[tuple[str, Any]]  # every token, with its tag

    def to_dict(self) -> dict[str, Any]:
        return {"text": self.text, "tagged": self.tagged, "tokens": [token.to_dict() for token in self.tokens]}

    def render(self, colour: bool = False, top: int = 5) -> str:
        tags = [terminal.one_line(f"/{tag}") for _, tag in self.tagged]
        tagged = " ".join(
            terminal.one_line(word) + (terminal.painted(tag, terminal.BLUE) if colour else tag)
            for (word, _), tag in zip(self.tagged, tags, strict=True)
        )
        shown, hint = self.tokens, _NEIGHBOURS
        if len(shown) > _MOST_TOKENS_IN_FULL:
            shown = sorted(shown, key=lambda token: token.probabilities[token.label])[:_LEAST_SURE_SHOWN]
            hint += (
                f"\nThese are the {len(shown)} least certain of {len(self.tokens):,} tokens. Pick another with --token."
            )
        return "\n\n".join([f"{tagged}\n{hint}", *(token.render(colour, top) for token in shown)])

    def _repr_html_(self) -> str:
        return markup.render("tagging_explanation.html", explanation=self, note=_NEIGHBOURS)
