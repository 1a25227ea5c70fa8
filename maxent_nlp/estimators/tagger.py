"""The sequence tagger."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar, cast

import numpy as np

from maxent_nlp.configuring.sources import TemplateSource
from maxent_nlp.corpus.types import Corpus, Label
from maxent_nlp.data.pool import Unlabelled
from maxent_nlp.data.python_inputs import Labelled, Labels, Weights, as_list, as_sentences
from maxent_nlp.errors import CorpusError, ModelError, did_you_mean
from maxent_nlp.estimators.base import Learner
from maxent_nlp.estimators.sklearn_protocol import takes_x_and_y
from maxent_nlp.estimators.table_output import ResultColumns
from maxent_nlp.evaluation.scoring import evaluate
from maxent_nlp.evaluation.tags import TaggingEvaluation
from maxent_nlp.model.predictions import Prediction, Status
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.objective.chain.decoding import Lattice
from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.span_tags import find_spans, marks_spans
from maxent_nlp.text.tokens import Tokens
from maxent_nlp.writing.table import AddedColumn

if TYPE_CHECKING:
    from maxent_nlp.inspection.contributions import TaggingExplanation

Sentences = Corpus | Iterable[Example]
FixedTags = Mapping[int, Label] | Sequence[Label | None] | None  # of one sentence
Fixed = FixedTags | Iterable[FixedTags]
Result = TypeVar("Result")
ByToken = TypeVar("ByToken", list[Label], Array)
_MAX_NBEST = 10_000


class TaggedToken(NamedTuple):
    """A token with its place in the sentence and its tag."""

    text: str  # as typed
    start: int  # offsets into the sentence; supplied tokens count as joined by spaces
    end: int
    tag: Label
    probability: float | None  # of this tag at this token, over all sequences


class Span(NamedTuple):
    """An entity, a chunk or a word: a run of tokens that the tags join."""

    text: str  # as typed
    type: str  # empty for a segmenter's word
    start: int
    end: int
    probability: float  # that of its least probable tag


def spans_of(sentence: Example, tokens: list[TaggedToken]) -> list[Span]:
    """Return the spans that the tags of a sentence's tokens mark."""
    content = content_of(sentence)
    text = content if isinstance(content, str) else " ".join(content)
    spans = []
    for first, stop, span_type in find_spans([token.tag for token in tokens]):
        start, end = tokens[first].start, tokens[stop - 1].end
        probability = min(token.probability or 0.0 for token in tokens[first:stop])
        spans.append(Span(text[start:end], span_type, start, end, probability))
    return spans


def prediction_of(tokens: list[TaggedToken]) -> Prediction:
    """Return a tagged sentence as a Prediction."""
    probabilities = [token.probability or 0.0 for token in tokens]
    status = Status.OK if tokens else Status.EMPTY
    return Prediction([token.tag for token in tokens], min(probabilities, default=None), status, probabilities, [])


class Tagger(Learner[TaggingModel]):
    """A linear-chain CRF or a maximum-entropy Markov model over feature templates.

    A sentence is a list of tokens, a dict of such lists with the tokens under "word" or, after fitting, a string.
    `templates` is as for Classifier; by default the preset pos, chunk or characters, whichever suits the corpus.
    `model` is "crf" or "memm"; by default the CRF, unless a template or the trainer needs the Markov model.
    `encoder` adds a pretrained one: "auto", a hub model or a folder. A `teacher` only helps to label `unlabelled`.
    `estimate` measures the tagger on a held-out tenth of the sentences.

    Methods that take `sentences` give a list with a result for each; a lone string gives a lone result.
    Their `fixed` has, for each sentence, None, {position: tag}, or a list with a tag or None for each token.
    """

    _is_tagger = True

    def __init__(
        self,
        templates: TemplateSource | None = None,
        *,
        model: str | None = None,
        trainer: str | None = None,
        l2: float | None = None,
        l1: float = 0.0,
        pairs: str | None = None,
        max_iter: int | None = None,
        tol: float | None = None,
        estimate: bool = False,
        encoder: str | None = None,
        teacher: str | None = None,
    ) -> None:
        self.templates = templates
        self.model = model
        self.trainer = trainer
        self.l2 = l2
        self.l1 = l1
        self.pairs = pairs
        self.max_iter = max_iter
        self.tol = tol
        self.estimate = estimate
        self.encoder = encoder
        self.teacher = teacher

    @takes_x_and_y
    def fit(
        self,
        sentences: Sentences | Iterable[Iterable[tuple[str, Label]]],
        tags: Labels | None = None,
        sample_weight: Weights | None = None,
        *,
        dev: Labelled | None = None,
        unlabelled: Unlabelled | None = None,
    ) -> Self:
        """Fit on sentences and their tags, on a Corpus, or on sentences of (word, tag) pairs.

        `sample_weight` is by sentence. `dev`, a Corpus or (sentences, tags), gives the estimate and is not trained on.
        `unlabelled` is a pool to learn from too: texts, or the path of a file of them.
        """
        if dev is not None and not isinstance(dev, Corpus | tuple):
            dev = cast(Labelled, (dev, None))  # sentences of pairs
        return self._fit(self._dataset(cast(Sentences, sentences), tags, sample_weight), dev, unlabelled)

    @takes_x_and_y
    def predict(self, sentences: Sentences, fixed: Fixed = None) -> Any:
        """Return each sentence's most probable sequence of tags, as a list."""
        is_lone = isinstance(sentences, str)
        if fixed is None and (is_lone or (type(sentences) is list and len(sentences) == 1)):
            tags = self.model_.tags_by_fast_path(as_sentences([sentences] if is_lone else sentences)[0])
            if tags is not None:
                return tags if is_lone else [tags]
        classes = np.array(self.model_.classes, object)
        return self._decode(
            sentences, fixed, lambda tokens, lattice: _by_sentence(classes[lattice.best()].tolist(), tokens)
        )

    @takes_x_and_y
    def predict_proba(self, sentences: Sentences, fixed: Fixed = None) -> Any:
        """Return each sentence's probabilities, with a row for each token and a column for each of `classes_`."""
        return self._decode(sentences, fixed, lambda tokens, lattice: _by_sentence(lattice.marginals(), tokens))

    def nbest(self, sentences: Sentences, n: int = 5, fixed: Fixed = None) -> Any:
        """Return, for each sentence, up to n pairs of a list of tags and its probability, the most probable first."""
        if not isinstance(n, Integral) or not 1 <= n <= _MAX_NBEST:
            raise CorpusError(f"n must be a whole number from 1 to {_MAX_NBEST:,}, not {n!r}.")
        classes = np.array(self.model_.classes, object)

        def read(tokens: Tokens, lattice: Lattice) -> list[list[tuple[list[Label], float]]]:
            return [
                [(classes[tags].tolist(), probability) for tags, probability in lattice.nbest(sentence, n)]
                for sentence in range(len(tokens))
            ]

        return self._decode(sentences, fixed, read)

    def tag(self, text: Example, fixed: FixedTags = None) -> list[TaggedToken]:
        """Return one sentence's tokens as typed, with their offsets, tags and probabilities."""
        return self.tag_many([text], None if fixed is None else [fixed])[0]

    def tag_many(self, sentences: Sentences, fixed: Fixed = None, *, probabilities: bool = True) -> Any:
        """Return what `tag` does for each sentence. It is faster without `probabilities`, which are then None."""
        classes = np.array(self.model_.classes, object)

        def read(tokens: Tokens, lattice: Lattice) -> list[list[TaggedToken]]:
            tags = lattice.best()
            marginals = lattice.marginals()[np.arange(len(tags)), tags] if probabilities else np.full(len(tags), None)
            by_token = zip(classes[tags].tolist(), marginals.tolist(), strict=True)
            return [
                [TaggedToken(text[start:end], start, end, *next(by_token)) for start, end in tokens.spans(n)]
                for n, text in enumerate(map(tokens.text, range(len(tokens))))
            ]

        return self._decode(sentences, fixed, read)

    def answer(self, sentences: Sentences) -> Any:
        """Return a Prediction for each sentence, with its tags as the label."""
        tagged = self.tag_many(sentences)
        return prediction_of(tagged) if isinstance(sentences, str) else [*map(prediction_of, tagged)]

    def spans(self, sentences: Sentences) -> Any:
        """Return the entities or chunks of each sentence, with their offsets and probabilities."""
        if not marks_spans(self.model_.classes):
            raise ModelError("This tagger's tags do not mark spans, as B-PER and O do. Use tag().")
        examples = _examples([sentences] if isinstance(sentences, str) else sentences)
        spans = [*map(spans_of, examples, self.tag_many(examples))]
        return spans[0] if isinstance(sentences, str) else spans

    def cut(self, texts: Iterable[str]) -> Any:
        """Return the words of each text. The model must have been trained with the task "segment"."""
        if not self.model_.cuts_words:
            raise ModelError(
                "This tagger does not cut text into words. Train one on a corpus read with task='segment'."
            )
        examples = as_sentences([texts] if isinstance(texts, str) else texts)
        strings = [example for example in examples if isinstance(example, str)]
        if len(strings) < len(examples):
            raise CorpusError("A segmenter cuts strings, not lists of tokens or rows.")
        word_spans = self.model_.word_spans(strings) if strings else []
        words = [[text[start:end] for start, end in spans] for text, spans in zip(strings, word_spans, strict=True)]
        return words[0] if isinstance(texts, str) else words

    def evaluate(self, sentences: Sentences, tags: Labels | None = None) -> TaggingEvaluation:
        """Measure accuracy on all tokens and on unseen words, per-tag figures, and span figures if tags mark spans."""
        return cast(TaggingEvaluation, evaluate(self.model_, [self._like_model(sentences, tags)]))

    @takes_x_and_y
    def score(self, sentences: Sentences, tags: Labels | None = None, sample_weight: Weights | None = None) -> float:
        """Return the accuracy over tokens."""
        return self._accuracy(self._like_model(sentences, tags, sample_weight))

    def explain(
        self, text: Example, token: int | str | None = None, against: Label | None = None
    ) -> "TaggingExplanation":
        """Show which features speak for each token's tag, or for that of one `token`, and against the tag `against`."""
        from maxent_nlp.inspection.explanation import explain

        return cast("TaggingExplanation", explain(self, text, against=against, token=token))

    def _results(self, part: Corpus, top: int | None, threshold: float | None) -> ResultColumns:
        """Return the columns that a table of predictions adds to this part of its input."""
        if top is not None or threshold is not None:
            raise ModelError("top and threshold cannot be used with a tagger.")
        if self.model_.cuts_words:
            return _word_results(self.cut(part.texts))
        if marks_spans(self.model_.classes):
            return _span_results(self.spans(part.texts))
        return _tag_results(self.tag_many(part.texts))

    def _decode(
        self, sentences: Sentences, fixed: object, read: Callable[[Tokens, Lattice], list[Result]]
    ) -> list[Result] | Result:
        """Call `read` on each batch's lattice, and return its result for each sentence, or for a lone string.

        `fixed` is as the caller gave it, and is checked here.
        """
        if isinstance(sentences, str):
            return self._decode_many([sentences], None if fixed is None else [fixed], read)[0]
        return self._decode_many(sentences, fixed, read)

    def _decode_many(
        self, sentences: Sentences, fixed: object, read: Callable[[Tokens, Lattice], list[Result]]
    ) -> list[Result]:
        model = self.model_
        examples = _examples(sentences)
        fixed_tags = None if fixed is None else as_list(fixed, "fixed")
        if fixed_tags is not None and len(fixed_tags) != len(examples):
            raise CorpusError(f"There are {len(examples):,} sentences, but fixed has tags for {len(fixed_tags):,}.")

        def read_batch(tokens: Tokens, bounds: slice) -> list[Result]:
            numbers = None if fixed_tags is None else _fixed_numbers(fixed_tags[bounds], tokens, model.classes)
            return read(tokens, model.lattice(tokens, numbers))

        return model.in_batches(examples, read_batch) if examples else []


def _examples(sentences: Sentences) -> list[Example]:
    return as_sentences(sentences.texts if isinstance(sentences, Corpus) else sentences)


def _by_sentence(by_token: ByToken, tokens: Tokens) -> list[ByToken]:
    """Split a list or an array that has an item for each token into a slice for each sentence."""
    return [by_token[start:stop] for start, stop in pairwise(tokens.words.starts.tolist())]


def _word_results(sentences: Sequence[list[str]]) -> ResultColumns:
    """Return a row for each text, with its words joined by spaces."""
    lines = [" ".join(words) for words in sentences]
    statuses = [(Status.OK if line else Status.EMPTY).value for line in lines]
    return ResultColumns({"predicted": AddedColumn([line or None for line in lines]), "status": AddedColumn(statuses)})


def _span_results(sentences: Sequence[list[Span]]) -> ResultColumns:
    """Return a row for each span, with a column for each of its fields."""
    spans = [span for sentence in sentences for span in sentence]
    sentence_numbers = [n for n, sentence in enumerate(sentences) for _ in sentence]
    columns = {
        name: AddedColumn([span[field] for span in spans], field_type)
        for field, (name, field_type) in enumerate(Span.__annotations__.items())
    }
    columns["status"] = AddedColumn([Status.OK.value] * len(spans))
    return ResultColumns(columns, sentence_numbers)


def _tag_results(sentences: Sequence[list[TaggedToken]]) -> ResultColumns:
    """Return a row for each sentence, with its tokens written as word/tag."""
    lines = [" ".join(f"{token.text}/{token.tag}" for token in tokens) for tokens in sentences]
    answers = [prediction_of(tokens) for tokens in sentences]
    columns = {
        "predicted": AddedColumn([line or None for line in lines]),
        "probability": AddedColumn([answer.probability for answer in answers], float),
        "status": AddedColumn([answer.status.value for answer in answers]),
    }
    return ResultColumns(columns)


def _fixed_numbers(fixed: Sequence[FixedTags], tokens: Tokens, classes: Sequence[Label]) -> Ints:
    """Return the number of each token's fixed tag, or -1 where the tag is free."""
    tag_numbers = {str(tag): n for n, tag in enumerate(classes)}
    result = np.full(tokens.words.size, -1)
    for sentence, (given, numbers) in enumerate(zip(fixed, _by_sentence(result, tokens), strict=True)):
        if given is None:
            continue
        by_position = _tags_by_position(given, len(numbers))
        if by_position is None:
            raise CorpusError(f"The fixed tags {given!r:.60} do not fit the tokens {tokens.raw(sentence)!r:.200}.")
        for position, tag in by_position.items():
            if tag is None:
                continue
            if str(tag) not in tag_numbers:
                raise CorpusError(f"The model has no tag {tag!r}.{did_you_mean(str(tag), tag_numbers)}")
            numbers[position] = tag_numbers[str(tag)]
    return result


def _tags_by_position(given: FixedTags, n_tokens: int) -> Mapping[int, Label | None] | None:
    """Return one sentence's fixed tags by position, or None if they do not fit its number of tokens."""
    if isinstance(given, Mapping):
        fits = all(isinstance(position, Integral) and -n_tokens <= int(position) < n_tokens for position in given)
        return given if fits else None
    tags = as_list(given, "A sentence's fixed tags")
    return dict(enumerate(tags)) if len(tags) == n_tokens else None
