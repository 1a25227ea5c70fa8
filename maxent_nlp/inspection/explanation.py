"""Why a text got its label: each firing feature's value times its weights, and the words that it matched."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.batches import job_on
from maxent_nlp.data.labels import as_classes
from maxent_nlp.data.python_inputs import as_sentences
from maxent_nlp.errors import MaxentError, did_you_mean
from maxent_nlp.features.names import column_name
from maxent_nlp.inspection.contributions import Contribution, Explanation, Reason, TaggingExplanation, Word
from maxent_nlp.matching.matcher import Matcher
from maxent_nlp.matching.original_text import OriginalText, Span, field_at, merge_spans
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import ModelSource, resolve_model
from maxent_nlp.model.predictions import evidence_statuses
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.templates import tree
from maxent_nlp.templates.messages import join_names
from maxent_nlp.templates.schema import Template
from maxent_nlp.text.examples import Example
from maxent_nlp.text.normalize import normalize_text
from maxent_nlp.text.text_rows import TextRow

Occurrences = list[tuple[Span, ...]]  # for each time that a feature fires, the parts of the text that it matched
_MAX_TOKENS_LISTED = 60  # in an error message


def explain(
    estimator: ModelSource,
    text: Example,
    label: Label | None = None,
    against: Label | None = None,
    token: int | str | None = None,
) -> Explanation | TaggingExplanation:
    """Explain why one example gets its label, or why a sentence's tokens get their tags.

    It weighs `label`, by default the best, against the label `against`, by default the best other one.
    For a tagger, `token` picks a position from 0, or every occurrence of a word.
    """
    model = resolve_model(estimator)
    (example,) = model.rows(as_sentences([text]))
    label_index = _label_index(model.classes, label)
    rival_index = _label_index(model.classes, against)
    with job_on([example], len(model.classes)):
        if isinstance(model, ClassificationModel):
            if token is not None:
                raise MaxentError("A classifier explains a whole text: a token cannot be chosen.")
            return _explain_label(model, example, label_index, rival_index)
        if label is not None and token is None:
            raise MaxentError("A tagger's label cannot be chosen for every token. Pick one with --token.")
        return _explain_tags(model, example, label_index, rival_index, token)


def _label_index(classes: list[Label], label: Label | None) -> int | None:
    """Return the index in `classes` of a label that the user named, or None if none was named."""
    if label is None:
        return None
    (model_label,) = as_classes([label], classes)
    if model_label not in classes:
        names = [str(name) for name in classes]
        hint = did_you_mean(str(label), names) or f" Its labels are: {join_names(names)}."
        raise MaxentError(f"The model has no label {label!r}.{hint}")
    return classes.index(model_label)


def _explain_label(model: ClassificationModel, example: Example, label: int | None, rival: int | None) -> Explanation:
    spec, head = model.spec, model.encoder_head
    tokens = spec.tokenize([example])
    matrix = model.matrix(tokens)
    matcher = Matcher(spec, tokens)
    (scores,), is_unknown = model.scores([example])
    (status,) = evidence_statuses([example], is_unknown)
    if label is None:
        label = _best_label(scores, excluding=rival)
    if rival in (None, label) and not model.multi_label:
        rival = _best_label(scores, excluding=label)
    builder = _ExplanationBuilder(matcher.original, model.classes, label, rival)

    _, base_rate_rows = model.find_unknown_rows(tokens, matrix)
    uses_base_rates = len(base_rate_rows) > 0
    template_scores, _ = model.template_scores([example])
    template_share = np.ones(1)  # the factor on the templates' scores, which changes if the encoder is run
    if head and len(model.rows_to_encode([example], template_scores)):
        template_share = head.template_share
        for template, block_scores in zip(
            spec.config.file.embeddings, head.embedding_scores(spec, [example]), strict=True
        ):
            builder.add(template.name, 1.0, block_scores[0], [])

    if uses_base_rates:
        builder.add("base rates", 1.0, template_share * template_scores[0], [])
    else:
        columns = matrix.columns.tolist()
        occurrences = _find_occurrences(matcher, columns)
        weights = _column_weights(model, matrix.columns)
        for column, value, by_label in zip(columns, matrix.values.tolist(), weights, strict=True):
            template = spec.block_of(column).template
            builder.add(column_name(spec, column), value, template_share * by_label, occurrences[0, column], template)
    explanation = builder.build(matcher.original.text, scores, model.probabilities(scores))
    words = builder.words(merge_spans(matcher.modified_phrases))
    aspect = example.aspect if isinstance(example, TextRow) and example.columns.has_aspect else None
    return replace(explanation, words=words, base_rates=uses_base_rates and not head, status=status, aspect=aspect)


def _column_weights(model: ClassificationModel, columns: Ints) -> Floats:
    """Return the weights of these columns, with shape (n_columns, n_labels). A pair with no weight has 0."""
    weights = np.zeros((len(columns), len(model.classes)))
    positions, labels, weight_indices = model.layout.cells(columns)
    weights[positions, labels] = model.weights[weight_indices]
    return weights


def _explain_tags(
    model: TaggingModel, example: Example, chosen_tag: int | None, chosen_rival: int | None, token: int | str | None
) -> TaggingExplanation:
    """Explain the tag of each chosen token, given the tags before it in the best sequence."""
    spec = model.spec
    tokens = model.tokens([example])
    matrix = model.matrix(tokens)
    matcher = Matcher(spec, tokens)
    lattice = model.lattice(tokens)
    text, words = matcher.original.text, tokens.raw(0)
    positions = _token_positions(words, token)
    if not positions:
        return TaggingExplanation(text, [], [])
    best_tags = lattice.best()
    marginals = lattice.marginals()
    occurrences = _find_occurrences(matcher, matrix.columns.tolist())
    scores = model.local_scores(tokens, best_tags)
    embedding_scores = model.encoder_scores(tokens)
    start_tag = len(model.classes)  # stands for the positions before the sentence
    padded_tags = [start_tag, start_tag, *best_tags.tolist()]

    explanations = []
    for position in positions:
        before_previous, previous, predicted = padded_tags[position : position + 3]
        tag = predicted if chosen_tag is None else chosen_tag
        rival = _rival_tag(tag, predicted, chosen_rival, marginals[position])
        builder = _ExplanationBuilder(matcher.original, model.classes, tag, rival)
        row = matrix.take(np.array([position]))
        weights = model.column_weights(row.columns, previous, before_previous)
        for column, value, by_tag in zip(row.columns.tolist(), row.values.tolist(), weights, strict=True):
            if by_tag.any():  # otherwise the feature has no weight after these tags
                name = column_name(spec, column, previous, before_previous)
                builder.add(name, value, by_tag, occurrences[position, column])
        for template, block_scores in zip(spec.config.file.embeddings, embedding_scores, strict=True):
            builder.add(template.name, 1.0, block_scores[position], [])
        start, end = matcher.original.token_spans[position]
        explanation = builder.build(text[start:end], scores[position], marginals[position])
        explanations.append(replace(explanation, span=(start, end)))
    tagged = [(word, model.classes[tag]) for word, tag in zip(words, best_tags, strict=True)]
    return TaggingExplanation(text, explanations, tagged)


def _token_positions(words: list[str], token: int | str | None) -> list[int]:
    """Return the positions that `token` picks: one by its number, every occurrence of a word, or all for None."""
    if token is None:
        return list(range(len(words)))
    if isinstance(token, str):
        wanted = normalize_text(token)
        positions = [n for n, word in enumerate(words) if normalize_text(word) == wanted]
    else:
        positions = [n for n in range(len(words)) if token in (n, n - len(words))]  # it may count from the end
    if not positions:
        raise MaxentError(
            f"There is no token {token!r}. The tokens, from 0, are: {join_names(words, _MAX_TOKENS_LISTED)}."
        )
    return positions


def _rival_tag(tag: int, predicted: int, chosen_rival: int | None, marginals: Floats) -> int:
    """Return the tag to weigh `tag` against: the user's choice, else the predicted one, else the likeliest other."""
    if chosen_rival is not None and chosen_rival != tag:
        return chosen_rival
    if predicted != tag:
        return predicted
    return _best_label(marginals, excluding=tag)


def _best_label(scores: Floats, excluding: int | None) -> int:
    return next(label for label in np.argsort(-scores, kind="stable").tolist() if label != excluding)


def _find_occurrences(matcher: Matcher, columns: list[int]) -> dict[tuple[int, int], Occurrences]:
    """Return the occurrences of these columns, by (row, column). Any other key gives an empty list."""
    occurrences = defaultdict(list)
    for row, column, spans in matcher.matches(columns):
        occurrences[row, column].append(spans)
    return occurrences


def _is_character_ngrams(template: Template | None) -> bool:
    if template is None or not template.values:
        return False
    first = template.values[0]
    return isinstance(first, tree.Ngrams) and first.name == "char"


def _is_named_preset_family(template: Template) -> bool:
    return template.built_in and template.is_family and template.name != template.source


class _ExplanationBuilder:
    """A collector of contributions, which shares each one's effect among the words that it covers."""

    def __init__(self, typed: OriginalText, classes: list[Label], label: int, rival: int | None) -> None:
        self._typed = typed
        self._classes = classes
        self._label = label
        self._rival = rival
        self._contributions: list[Contribution] = []
        self._token_effects: dict[int, float] = defaultdict(float)  # by position
        # Each contribution is also in one of these three, which `build` turns into reasons.
        self._single_reasons: list[Reason] = []
        self._character_effects: dict[str, float] = defaultdict(float)  # by word as typed; "" for between words
        self._preset_effects: dict[str, list[tuple[str, float]]] = defaultdict(list)  # words → (family, effect)

    def add(
        self, name: str, value: float, weights: Floats, occurrences: Occurrences, template: Template | None = None
    ) -> None:
        """Add a firing feature, with its weight for each label.

        If its `template` is given, a character n-gram or a feature of a preset's family shares a line with others.
        """
        scores = (value * weights + 0.0).tolist()  # adding 0.0 turns -0.0 into 0.0
        effect = scores[self._label] - (0 if self._rival is None else scores[self._rival])
        all_spans = [span for spans in occurrences for span in spans]
        token_shares = self._token_shares(all_spans)
        for position, share in token_shares.items():
            self._token_effects[position] += effect * share

        spans = merge_spans(all_spans)
        matched = tuple(self._typed.text[start:end] for start, end in spans)
        of_characters = _is_character_ngrams(template)
        self._contributions.append(
            Contribution(name, value, self._by_label(scores), effect, spans, matched, of_characters)
        )
        if of_characters:
            self._add_character_effect(effect, token_shares)
        elif matched and template and _is_named_preset_family(template):
            self._preset_effects[self._quoted(spans, are_distinct=True)].append((template.name, effect))
        else:
            self._single_reasons.append(Reason(effect, name, self._quoted(spans)))

    def words(self, phrases: Sequence[Span]) -> list[Word]:
        """Return each token with its share of the effects. The tokens of each of the `phrases` make one word."""
        words: list[Word] = []
        phrase_stops = dict(phrases)
        stop = 0  # of the phrase that the last word belongs to
        for position, (start, end) in enumerate(self._typed.token_spans):
            effect = self._token_effects[position]
            if words and end <= stop:
                _, start, _, earlier_effect = words.pop()
                effect += earlier_effect
            stop = max(stop, phrase_stops.get(start, 0))
            words.append(Word(self._typed.text[start:end], start, end, effect))
        return words

    def build(self, text: str, scores: Floats, probabilities: Floats) -> Explanation:
        """Return the explanation, with its features and its reasons in order of the size of their effect."""
        reasons = list(self._single_reasons)
        for words, parts in self._preset_effects.items():
            families = dict.fromkeys(family for family, _ in parts)
            reasons.append(Reason(sum(effect for _, effect in parts), " + ".join(families), words))
        for word, effect in self._character_effects.items():
            reasons.append(Reason(effect, "character n-grams" if word else "character n-grams between words", word))
        return Explanation(
            text=text,
            label=self._classes[self._label],
            rival=None if self._rival is None else self._classes[self._rival],
            probabilities=self._by_label(probabilities.tolist()),
            scores=self._by_label(scores.tolist()),
            features=sorted(self._contributions, key=lambda feature: -abs(feature.effect)),
            reasons=sorted(reasons, key=lambda reason: -abs(reason.effect)),
            fields=self._typed.fields,
        )

    def _quoted(self, spans: Sequence[Span], are_distinct: bool = False) -> str:
        """Return the words in these spans. If the example has several fields, each one's words follow its name."""
        parts = []
        for field, in_field in groupby(spans, key=lambda span: field_at(self._typed.fields, span[0])):
            words = [self._typed.text[start:end] for start, end in in_field]
            joined = " ".join(dict.fromkeys(words) if are_distinct else words)
            parts.append(joined if field is None else f"{field}: {joined}")
        return "; ".join(parts)

    def _add_character_effect(self, effect: float, token_shares: dict[int, float]) -> None:
        for position, share in token_shares.items():
            self._character_effects[self._quoted([self._typed.token_spans[position]])] += effect * share
        if not token_shares:
            self._character_effects[""] += effect

    def _token_shares(self, spans: Sequence[Span]) -> dict[int, float]:
        """Return each token's share of the characters that these spans cover, by its position."""
        covered: dict[int, float] = defaultdict(float)
        token_spans = self._typed.token_spans
        for start, end in spans:
            first = bisect_right(token_spans, start, key=lambda span: span[1])  # the first that ends after `start`
            stop = bisect_left(token_spans, end, key=lambda span: span[0])  # the first that starts at `end` or later
            for position in range(first, stop):
                token_start, token_end = token_spans[position]
                covered[position] += min(end, token_end) - max(start, token_start)
        total = sum(covered.values())
        return {position: size / total for position, size in covered.items() if size}

    def _by_label(self, values: list[float]) -> dict[Label, float]:
        return dict(zip(self._classes, values, strict=True))
