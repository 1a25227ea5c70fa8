"""Why a text got its label: each firing feature's value times its weights, and the words that it matched."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.labels import as_classes
from maxent_nlp.data.python_inputs import as_sentences
from maxent_nlp.errors import MaxentError, did_you_mean
from maxent_nlp.features.names import column_name
from maxent_nlp.inspection.contributions import Contribution, Explanation, Reason, TaggingExplanation, Word
from maxent_nlp.matching.matcher import Matcher
from maxent_nlp.matching.original_text import Span, TypedText, merged
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import ModelSource, model_of
from maxent_nlp.model.predictions import evidence_statuses
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.templates import tree
from maxent_nlp.templates.messages import listing
from maxent_nlp.templates.schema import Template
from maxent_nlp.text.examples import Example
from maxent_nlp.text.normalize import normalize_text

Occurrences = list[tuple[Span, ...]]


def explain(
    estimator: ModelSource,
    text: Example,
    label: Label | None = None,
    against: Label | None = None,
    token: int | str | None = None,
) -> Explanation | TaggingExplanation:
    """Why one example gets its label, or a sentence's tokens their tags.

    It weighs `label`, by default the best, against the label `against`, by default the best other one.
    For a tagger, `token` picks a position from 0, or every occurrence of a word.
    """
    model, (example,) = model_of(estimator), as_sentences([text])
    numbers = _number(model.classes, label), _number(model.classes, against)
    if isinstance(model, ClassificationModel):
        if token is not None:
            raise MaxentError("A classifier explains a whole text: a token cannot be chosen.")
        return _explain_label(model, example, *numbers)
    if label is not None and token is None:
        raise MaxentError("A tagger's label cannot be chosen for every token. Pick one with --token.")
    return _explain_tags(model, example, *numbers, token)


def _number(classes: list[Label], label: Label | None) -> int | None:
    if label is None:
        return None
    if (known := as_classes([label], classes)[0]) not in classes:
        names = [*map(str, classes)]
        hint = did_you_mean(str(label), names) or f" Its labels are: {listing(names)}."
        raise MaxentError(f"The model has no label {label!r}.{hint}")
    return classes.index(known)


def _explain_label(model: ClassificationModel, example: Example, label: int | None, rival: int | None) -> Explanation:
    tokens = model.spec.tokenize([example])
    matrix, matcher = model.matrix(tokens), Matcher(model.spec, tokens)
    (scores,), is_unknown = model.scores([example])
    (status,) = evidence_statuses([example], is_unknown)
    label = _best(scores, but=rival) if label is None else label
    if rival in (None, label) and not model.multi_label:
        rival = _best(scores, but=label)
    ledger = _Ledger(matcher, model.classes, label, rival)
    by_base_rates, alone, share = (
        bool(len(model.uninformed(tokens, matrix)[1])),
        model.template_scores([example])[0],
        np.ones(1),
    )
    if model.encoder_head and len(model.rows_to_encode([example], alone)):
        share = model.encoder_head.template_share
        for template, added in zip(
            model.spec.config.file.embeddings, model.encoder_head.block_scores(model.spec, [example]), strict=True
        ):
            ledger.add(template.name, 1.0, added[0], [])
    if by_base_rates:
        ledger.add("base rates", 1.0, share * alone[0], [])
    else:
        weights = np.zeros((len(matrix.columns), len(model.classes)))
        owners, labels, index = model.layout.cells(matrix.columns)
        weights[owners, labels] = model.weights[index]
        found = _occurrences(matcher, matrix.columns.tolist())
        for column, value, own in zip(matrix.columns.tolist(), matrix.values.tolist(), weights, strict=True):
            template = model.spec.block_of(column).template
            ledger.add(column_name(model.spec, column), value, share * own, found[0, column], template)
    explanation = ledger.explanation(matcher.typed.text, scores, model.probabilities(scores))
    return replace(
        explanation, words=ledger.words(), base_rates=by_base_rates and not model.encoder_head, status=status
    )


def _explain_tags(
    model: TaggingModel, example: Example, chosen: int | None, against: int | None, token: int | str | None
) -> TaggingExplanation:
    spec, tokens = model.spec, model.tokens([example])
    matrix, matcher, lattice = model.matrix(tokens), Matcher(spec, tokens), model.lattice(tokens)
    text, rows, explanations = matcher.typed.text, _positions(tokens.raw(0), token), []
    if not rows:
        return TaggingExplanation(text, [], [])
    best, marginals, found = lattice.best(), lattice.marginals(), _occurrences(matcher, matrix.columns.tolist())
    scores, history = model.local_scores(tokens, best), [len(model.classes)] * 2 + best.tolist()
    by_block = model.vector_scores(tokens)
    for row in rows:
        before_previous, previous, winner = history[row : row + 3]
        label = winner if chosen is None else chosen
        rival = (
            against if against not in (None, label) else winner if winner != label else _best(marginals[row], but=label)
        )
        ledger, own = _Ledger(matcher, model.classes, label, rival), matrix.take(np.array([row]))
        weights = model.column_weights(own.columns, previous, before_previous)
        for column, value, by_label in zip(own.columns.tolist(), own.values.tolist(), weights, strict=True):
            if by_label.any():  # otherwise it has no weight after these tags
                ledger.add(column_name(spec, column, previous, before_previous), value, by_label, found[row, column])
        for template, added in zip(spec.config.file.embeddings, by_block, strict=True):
            ledger.add(template.name, 1.0, added[row], [])
        start, end = matcher.typed.token_spans[row]
        explanations.append(
            replace(ledger.explanation(text[start:end], scores[row], marginals[row]), span=(start, end))
        )
    return TaggingExplanation(
        text, explanations, [(word, model.classes[n]) for word, n in zip(tokens.raw(0), best, strict=True)]
    )


def _positions(words: list[str], token: int | str | None) -> list[int]:
    if token is None:
        return [*range(len(words))]
    wanted = normalize_text(token) if isinstance(token, str) else None
    found = [n for n, word in enumerate(words) if token in (n, n - len(words)) or normalize_text(word) == wanted]
    if not found:
        raise MaxentError(f"There is no token {token!r}. The tokens, from 0, are: {listing(words, 60)}.")
    return found


def _best(scores: Floats, but: int | None) -> int:
    return next(number for number in np.argsort(-scores, kind="stable").tolist() if number != but)


def _occurrences(matcher: Matcher, columns: list[int]) -> dict[tuple[int, int], Occurrences]:
    found = defaultdict(list)
    for row, column, spans in matcher.matches(columns):
        found[row, column].append(spans)
    return found


class _Ledger:
    """Collects contributions, and shares each one's effect among the words that it covers."""

    def __init__(self, matcher: Matcher, classes: list[Any], label: int, rival: int | None) -> None:
        self._typed: TypedText = matcher.typed
        self._classes, self._label, self._rival = classes, label, rival
        self._features: list[Contribution] = []
        self._by_token: dict[int, float] = defaultdict(float)
        self._characters: dict[str, float] = defaultdict(float)  # by word as typed
        self._reasons: list[Reason] = []
        self._preset_families: dict[str, list[tuple[str, float]]] = defaultdict(list)  # by the words matched

    def add(self, name: str, value: float, weights: Floats, found: Occurrences, source: Template | None = None) -> None:
        """With its `source`, a feature of character n-grams or of a preset's family shares a line with others."""
        first = source.values[0] if source and source.values else None
        of_characters = isinstance(first, tree.Ngrams) and first.name == "char"
        text, scores = self._typed.text, (value * weights + 0.0).tolist()
        effect = scores[self._label] - (0 if self._rival is None else scores[self._rival])
        every_span = [span for spans in found for span in spans]
        shares, spans = self._shares(every_span), merged(every_span)
        for token, share in shares.items():
            self._by_token[token] += effect * share
            if of_characters:
                self._characters[text[slice(*self._typed.token_spans[token])]] += effect * share
        if of_characters and not shares:
            self._characters[""] += effect
        matched = tuple(text[start:end] for start, end in spans)
        by_label = dict(zip(self._classes, scores, strict=True))
        self._features.append(Contribution(name, value, by_label, effect, spans, matched, of_characters))
        if of_characters:
            return
        if source and source.built_in and source.is_family and source.name != source.source and matched:
            self._preset_families[" ".join(dict.fromkeys(matched))].append((source.name, effect))
        else:
            self._reasons.append(Reason(effect, name, " ".join(matched)))

    def _shares(self, spans: Sequence[Span]) -> dict[int, float]:
        """By token, in proportion to the characters covered."""
        covered: dict[int, float] = defaultdict(float)
        tokens = self._typed.token_spans
        for start, end in spans:
            first = bisect_right(tokens, start, key=lambda span: span[1])
            for token in range(first, bisect_left(tokens, end, key=lambda span: span[0])):
                covered[token] += min(end, tokens[token][1]) - max(start, tokens[token][0])
        total = sum(covered.values())
        return {token: size / total for token, size in covered.items() if size}

    def words(self) -> list[Word]:
        spans = enumerate(self._typed.token_spans)
        return [Word(self._typed.text[start:end], start, end, self._by_token[n]) for n, (start, end) in spans]

    def explanation(self, text: str, scores: Floats, probabilities: Floats) -> Explanation:
        features = sorted(self._features, key=lambda feature: -abs(feature.effect))
        reasons = self._reasons + [
            Reason(sum(effect for _, effect in parts), " + ".join(dict(parts)), words)
            for words, parts in self._preset_families.items()
        ]
        reasons += [
            Reason(effect, "character n-grams" + " between words" * (not word), word)
            for word, effect in self._characters.items()
        ]
        return Explanation(
            text,
            self._classes[self._label],
            None if self._rival is None else self._classes[self._rival],
            dict(zip(self._classes, probabilities.tolist(), strict=True)),
            dict(zip(self._classes, scores.tolist(), strict=True)),
            features,
            sorted(reasons, key=lambda reason: -abs(reason.effect)),
        )
