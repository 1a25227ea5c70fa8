"""The results of `explain`, and how they are shown as text and as HTML."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from maxent_nlp.corpus.types import Label
from maxent_nlp.inspection.render import markup, terminal
from maxent_nlp.matching.original_text import Span, field_at
from maxent_nlp.model.predictions import Status

_BASE_RATES_NOTE = "No known feature fires, so the scores come from the labels' base rates in training."
_TAGGING_NOTE = (
    "Features are scored given the tags before; the last line but one is what the rest of the sentence adds."
)
_MAX_TOKENS_IN_FULL = 12  # in a longer sentence, only the least confident tokens are explained
_N_LEAST_CONFIDENT = 3
_MIN_COLOURED_SHARE = 0.15  # a word is coloured if its effect is more than this share of the largest
_MIN_PROBABILITY = 1e-300  # keeps a logarithm finite


@dataclass(frozen=True)
class Contribution:
    """What one firing feature adds to the scores."""

    feature: str
    value: float  # what the weights multiply
    scores: dict[Label, float]  # value × weight, by label
    effect: float  # its score for the explained label, minus that for the rival
    spans: tuple[Span, ...] = ()
    matched: tuple[str, ...] = ()  # the text of each span
    of_characters: bool = False  # whether the feature is a character n-gram


class Word(NamedTuple):
    """One token of the text, or a word together with its negator or degree word, and its effect on the margin."""

    text: str
    start: int
    end: int
    effect: float  # its share of every feature that covers it


class Reason(NamedTuple):
    """One line of a printed explanation.

    It stands for one feature, for all the character n-grams on one word, or for a preset's families on the same words.
    """

    effect: float
    feature: str
    matched: str


@dataclass(frozen=True, repr=False)
class Explanation(terminal.Printable):
    """Why a text, or one token, gets `label` rather than `rival`.

    For every label, the `scores` of the `features` add up to `scores`. Their effects add up to `margin`.
    """

    text: str
    label: Label
    rival: Label | None  # None for a multi-label model, whose labels do not compete
    probabilities: dict[Label, float]
    scores: dict[Label, float]
    features: list[Contribution]  # the largest effect first
    reasons: list[Reason]
    words: list[Word] = field(default_factory=list)
    base_rates: bool = False  # whether the scores are just the labels' base rates, since no known feature fires
    span: Span | None = None  # of the token, in tagging
    status: Status = Status.OK
    fields: dict[str, Span] = field(default_factory=dict)  # where each is in `text`, if the example has several
    aspect: str | None = None

    @property
    def margin(self) -> float:
        """The label's score minus the rival's, which is a log-odds."""
        return self.scores[self.label] - (0 if self.rival is None else self.scores[self.rival])

    def to_dict(self) -> dict[str, Any]:
        """Return the explanation as data for JSON."""
        return vars(self) | {
            "margin": self.margin,
            "features": [dict(vars(feature)) for feature in self.features],
            "reasons": [reason._asdict() for reason in self.reasons],
            "words": [word._asdict() | ({"field": self.field_of(word)} if self.fields else {}) for word in self.words],
        }

    def field_of(self, word: Word) -> str | None:
        """Return the name of the field that one of `words` came from, or None if the example has one text."""
        return field_at(self.fields, word.start)

    def parts(self) -> list[tuple[str, str, list[Word]]]:
        """Return each field's name, its text and its words, placed in that text. A lone text has no name."""
        return [
            (
                name,
                self.text[start:end],
                [
                    word._replace(start=word.start - start, end=word.end - start)
                    for word in self.words
                    if start <= word.start < end
                ],
            )
            for name, (start, end) in (self.fields or {"": (0, len(self.text))}).items()
        ]

    def heading(self) -> str:
        """Return a line such as "pos (90.0%) rather than neg (10.0%)"."""
        heading = f"{self.label} ({self.probabilities.get(self.label, 0):.1%})"
        if self.rival is not None:
            heading += f" rather than {self.rival} ({self.probabilities.get(self.rival, 0):.1%})"
        return heading if self.status is Status.OK else f"{self.status}: with no evidence in the text, {heading}"

    def lines(self, top: int) -> list[tuple[str, str, str]]:
        """Return rows of (effect, feature, matched text): the `top` reasons, the sum of the others, and the total."""
        reasons = self.reasons[:top]
        if others := self.reasons[top:]:
            reasons.append(Reason(sum(other.effect for other in others), f"{len(others):,} more", ""))
        log_odds = self.margin
        if self.span is not None:  # a tag's probability also depends on the rest of the sentence
            assert self.rival is not None
            p_label = max(self.probabilities[self.label], _MIN_PROBABILITY)
            p_rival = max(self.probabilities[self.rival], _MIN_PROBABILITY)
            log_odds = math.log(p_label / p_rival)
            reasons.append(Reason(log_odds - self.margin, "the other tokens' tags", ""))
        reasons.append(Reason(log_odds, "total: the log-odds", ""))
        return [(f"{effect:+.3f}", feature, terminal.shortened(matched)) for effect, feature, matched in reasons]

    def render(self, colour: bool = False, top: int = 12) -> str:
        """Return the explanation as text for a terminal, with the `top` largest reasons."""
        lines = [
            (terminal.one_line(f"{name}: ") if name else "") + self._shown(text, words if colour else [])
            for name, text, words in self.parts()
        ]
        if self.aspect is not None:
            lines.append(terminal.one_line(f"aspect: {self.aspect}"))
        text = "\n".join(lines)
        rows = [(effect, matched, feature) for effect, feature, matched in self.lines(top)]
        table = terminal.table([("effect", "matched", "feature"), *rows], left=(1, 2))
        heading = terminal.one_line(self.heading())
        if self.span is not None:
            return f"{text}: {heading}\n{table}"
        if self.base_rates:
            heading += f"\n{_BASE_RATES_NOTE}"
        return f"{text}\n{heading}\n\n{table}"

    def _shown(self, text: str, words: list[Word]) -> str:
        """Return a text on one line, with its `words` blue if they speak for the label, and red if against it."""
        threshold = _MIN_COLOURED_SHARE * max((abs(word.effect) for word in self.words), default=0)
        marks = [
            (word.start, word.end, terminal.BOLD_BLUE if word.effect > 0 else terminal.BOLD_RED)
            for word in words
            if abs(word.effect) > threshold
        ]
        pieces = terminal.split_at_marks(terminal.one_line(text), marks)
        return "".join(terminal.styled(piece, style) if style else piece for piece, style in pieces)

    def _repr_html_(self) -> str:
        return markup.render("explanation.html", explanation=self, note=_BASE_RATES_NOTE if self.base_rates else "")


@dataclass(frozen=True, repr=False)
class TaggingExplanation(terminal.Printable):
    """An explanation of each token's tag in the best sequence."""

    text: str
    tokens: list[Explanation]  # all of them, or those that the caller picked
    tagged: list[tuple[str, Label]]  # every token, with its tag

    def to_dict(self) -> dict[str, Any]:
        """Return the explanation as data for JSON."""
        return {"text": self.text, "tagged": self.tagged, "tokens": [token.to_dict() for token in self.tokens]}

    def render(self, colour: bool = False, top: int = 5) -> str:
        """Return the tagged sentence and its tokens' explanations, each with the `top` largest reasons."""
        tagged_words = []
        for word, tag in self.tagged:
            suffix = terminal.one_line(f"/{tag}")
            tagged_words.append(
                terminal.one_line(word) + (terminal.styled(suffix, terminal.BLUE) if colour else suffix)
            )
        header = [" ".join(tagged_words), _TAGGING_NOTE]
        shown = self.tokens
        if len(shown) > _MAX_TOKENS_IN_FULL:
            shown = sorted(shown, key=lambda token: token.probabilities[token.label])[:_N_LEAST_CONFIDENT]
            header.append(
                f"These are the {len(shown)} least certain of {len(self.tokens):,} tokens. Pick another with --token."
            )
        return "\n\n".join(["\n".join(header), *(token.render(colour, top) for token in shown)])

    def _repr_html_(self) -> str:
        return markup.render("tagging_explanation.html", explanation=self, note=_TAGGING_NOTE)
