"""The sequence tagger."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast

import numpy as np

from maxent_nlp.configuring.sources import TemplateSource
from maxent_nlp.corpus.types import Corpus, Label
from maxent_nlp.data.pool import Unlabelled
from maxent_nlp.data.python_inputs import as_list, as_sentences
from maxent_nlp.data.types import Labelled, Labels, Weights
from maxent_nlp.errors import CorpusError, ModelError, did_you_mean
from maxent_nlp.estimators.base import Learner
from maxent_nlp.estimators.sklearn_protocol import takes_x_and_y
from maxent_nlp.estimators.table_output import Results
from maxent_nlp.evaluation.scoring import evaluate
from maxent_nlp.evaluation.tags import TaggingEvaluation
from maxent_nlp.model.predictions import Prediction, Status
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.objective.chain.decoding import Lattice
from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.span_tags import find_spans, marks_spans
from maxent_nlp.text.tokens import Tokens
from maxent_nlp.writing.table import AddedColumn

if TYPE_CHECKING:
    from maxent_nlp.inspection.contributions import TaggingExplanation

Sentences = Corpus | Iterable[Example]
FixedTags = Mapping[int, Label] | Sequence[Label | None] | None  # of one sentence
Fixed = FixedTags | Iterable[FixedTags]
MOST_NBEST = 10_000


class TaggedToken(NamedTuple):
    text: str  # as typed
    start: int  # offsets into the sentence; supplied tokens count as joined by spaces
    end: int
    tag: Label
    probability: float | None  # of this tag at this token, over all sequences


class Span(NamedTuple):
    text: str  # as typed
    type: str  # empty for a segmenter's word
    start: int
    end: int
    probability: float  # that of its least sure token


def spans_of(sentence: Example, tokens: list[TaggedToken]) -> list[Span]:
    text = content if isinstance(content := content_of(sentence), str) else " ".join(content)
    return [
        Span(text[own[0].start : own[-1].end], kind, own[0].start, own[-1].end, min(t.probability or 0.0 for t in own))
        for first, stop, kind in find_spans([token.tag for token in tokens])
        for own in [tokens[first:stop]]
    ]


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
        """The most probable sequence of tags, as a list."""
        is_lone = isinstance(sentences, str)
        if fixed is None and (is_lone or (type(sentences) is list and len(sentences) == 1)):
            tags = self.model_.quick_tags(as_sentences([sentences] if is_lone else sentences)[0])
            if tags is not None:
                return tags if is_lone else [tags]
        classes = np.array(self.model_.classes, object)
        return self._decode(
            sentences, fixed, lambda tokens, lattice: _by_sentence(classes[lattice.best()].tolist(), tokens)
        )

    @takes_x_and_y
    def predict_proba(self, sentences: Sentences, fixed: Fixed = None) -> Any:
        """An array with a row for each token and a column for each of `classes_`."""
        return self._decode(sentences, fixed, lambda tokens, lattice: _by_sentence(lattice.marginals(), tokens))

    def nbest(self, sentences: Sentences, n: int = 5, fixed: Fixed = None) -> Any:
        """Up to n pairs of a list of tags and its probability, the most probable first."""
        if not isinstance(n, Integral) or not 1 <= n <= MOST_NBEST:
            raise CorpusError(f"n must be a whole number from 1 to {MOST_NBEST:,}, not {n!r}.")
        classes = np.array(self.model_.classes, object)

        def read(tokens: Tokens, lattice: Lattice) -> list[Any]:
            return [[(classes[tags].tolist(), p) for tags, p in lattice.nbest(s, n)] for s in range(len(tokens))]

        return self._decode(sentences, fixed, read)

    def tag(self, text: Example, fixed: FixedTags = None) -> list[TaggedToken]:
        """One sentence's tokens as typed, with their offsets, tags and probabilities."""
        return self.tag_many([text], None if fixed is None else [fixed])[0]

    def tag_many(self, sentences: Sentences, fixed: Fixed = None, *, probabilities: bool = True) -> Any:
        """`tag` for each sentence. It is quicker without `probabilities`, which are then None."""
        classes = np.array(self.model_.classes, object)

        def read(tokens: Tokens, lattice: Lattice) -> list[Any]:
            best = lattice.best()
            chances = lattice.marginals()[np.arange(len(best)), best] if probabilities else np.full(len(best), None)
            found = zip(classes[best].tolist(), chances.tolist(), strict=True)
            texts = [*map(tokens.text, range(len(tokens)))]
            return [
                [TaggedToken(text[start:end], start, end, *next(found)) for start, end in tokens.spans(n)]
                for n, text in enumerate(texts)
            ]

        return self._decode(sentences, fixed, read)

    def answer(self, sentences: Sentences) -> Any:
        """Return a Prediction for each sentence, with its tags as the label."""
        tagged = self.tag_many(sentences)
        return prediction_of(tagged) if isinstance(sentences, str) else [*map(prediction_of, tagged)]

    def spans(self, sentences: Sentences) -> Any:
        """The entities or chunks of each sentence, with their offsets and probabilities."""
        if not marks_spans(self.model_.classes):
            raise ModelError("This tagger's tags do not mark spans, as B-PER and O do. Use tag().")
        examples = as_sentences(
            [sentences]
            if isinstance(sentences, str)
            else sentences.texts
            if isinstance(sentences, Corpus)
            else sentences
        )
        found = [*map(spans_of, examples, self.tag_many(examples))]
        return found[0] if isinstance(sentences, str) else found

    def cut(self, texts: Iterable[str]) -> Any:
        """The words of each text, by a model trained with the task "segment"."""
        if not self.model_.cuts_words:
            raise ModelError(
                "This tagger does not cut text into words. Train one on a corpus read with task='segment'."
            )
        examples: list[Any] = as_sentences([texts] if isinstance(texts, str) else texts)
        if not all(isinstance(text, str) for text in examples):
            raise CorpusError("A segmenter cuts strings, not lists of tokens or rows.")
        spans = self.model_.word_spans(examples) if examples else []
        words = [[text[start:end] for start, end in own] for text, own in zip(examples, spans, strict=True)]
        return words[0] if isinstance(texts, str) else words

    def evaluate(self, sentences: Sentences, tags: Labels | None = None) -> TaggingEvaluation:
        """Accuracy over all tokens and over unseen words, per-tag figures, and span figures if the tags mark spans."""
        return cast(TaggingEvaluation, evaluate(self.model_, [self._like_model(sentences, tags)]))

    @takes_x_and_y
    def score(self, sentences: Sentences, tags: Labels | None = None, sample_weight: Weights | None = None) -> float:
        """Accuracy over tokens."""
        return self._accuracy(self._like_model(sentences, tags, sample_weight))

    def explain(
        self, text: Example, token: int | str | None = None, against: Label | None = None
    ) -> "TaggingExplanation":
        """Which features speak for each token's tag, or for that of one `token`, and against the tag `against`."""
        from maxent_nlp.inspection.explanation import explain

        return cast("TaggingExplanation", explain(self, text, against=against, token=token))

    def _results(self, part: Corpus, top: int | None, threshold: float | None) -> Results:
        if top is not None or threshold is not None:
            raise ModelError("top and threshold cannot be used with a tagger.")
        if self.model_.cuts_words:
            lines = [" ".join(words) for words in self.cut(part.texts)]
            statuses = [(Status.OK if line else Status.EMPTY).value for line in lines]
            return Results(
                {"predicted": AddedColumn([line or None for line in lines]), "status": AddedColumn(statuses)}
            )
        if marks_spans(self.model_.classes):
            found = [(n, span) for n, spans in enumerate(self.spans(part.texts)) for span in spans]
            fields = enumerate(Span.__annotations__.items())
            columns = {name: AddedColumn([span[at] for _, span in found], kind) for at, (name, kind) in fields}
            return Results(columns | {"status": AddedColumn([Status.OK.value] * len(found))}, [n for n, _ in found])
        tagged = self.tag_many(part.texts)
        answers = [*map(prediction_of, tagged)]
        columns = {
            "predicted": AddedColumn([" ".join(f"{t.text}/{t.tag}" for t in tokens) or None for tokens in tagged]),
            "probability": AddedColumn([answer.probability for answer in answers], float),
            "status": AddedColumn([answer.status.value for answer in answers]),
        }
        return Results(columns)

    def _decode(self, sentences: Sentences, fixed: Any, read: Callable[[Tokens, Lattice], list[Any]]) -> Any:
        if isinstance(sentences, str):
            return self._decode([sentences], None if fixed is None else [fixed], read)[0]
        model, examples = self.model_, as_sentences(sentences.texts if isinstance(sentences, Corpus) else sentences)
        if fixed is not None and len(fixed := as_list(fixed, "fixed")) != len(examples):
            raise CorpusError(f"There are {len(examples):,} sentences, but fixed has tags for {len(fixed):,}.")

        def read_batch(tokens: Tokens, bounds: slice) -> list[Any]:
            numbers = None if fixed is None else _fixed_numbers(fixed[bounds], tokens, model.classes)
            return read(tokens, model.lattice(tokens, numbers))

        return model.in_batches(examples, read_batch) if examples else []


def _by_sentence(by_token: Any, tokens: Tokens) -> list[Any]:
    return [by_token[start:stop] for start, stop in pairwise(tokens.words.starts.tolist())]


def _fixed_numbers(fixed: list[Any], tokens: Tokens, classes: list[Any]) -> Ints:
    result, numbers = np.full(tokens.words.size, -1), {str(tag): n for n, tag in enumerate(classes)}
    for sentence, (given, own) in enumerate(zip(fixed, _by_sentence(result, tokens), strict=True)):
        if given is None:
            continue
        by_position = (
            given if isinstance(given, Mapping) else dict(enumerate(as_list(given, "A sentence's fixed tags")))
        )
        fits = all(isinstance(at, Integral) and -len(own) <= int(at) < len(own) for at in by_position)
        if not fits or (by_position is not given and len(by_position) != len(own)):
            raise CorpusError(f"The fixed tags {given!r:.60} do not fit the tokens {tokens.raw(sentence)!r:.200}.")
        for at, tag in by_position.items():
            if tag is not None:
                if str(tag) not in numbers:
                    raise CorpusError(f"The model has no tag {tag!r}.{did_you_mean(str(tag), numbers)}")
                own[at] = numbers[str(tag)]
    return result
