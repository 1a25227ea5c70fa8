"""The sequence tagger."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import chain, pairwise
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.corpus.python_inputs import as_list, as_sentences, class_array, sorted_classes
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.errors import CorpusError, did_you_mean
from maxent_nlp.estimators.base import Estimator
from maxent_nlp.estimators.classifier import as_classes
from maxent_nlp.estimators.sklearn_protocol import takes_x_and_y
from maxent_nlp.estimators.templates import Templates, TemplateSource
from maxent_nlp.evaluation.tags import TaggingEvaluation, evaluate_tags
from maxent_nlp.model.span_tags import marks_spans
from maxent_nlp.model.splitter import is_character_level
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.objective.chain.decoding import Lattice
from maxent_nlp.runtime.arrays import Array, Ints
from maxent_nlp.text.tokens import Tokens
from maxent_nlp.training.options import Options
from maxent_nlp.training.tagging import fit_tagger
from maxent_nlp.training.tagging_data import Tagged

MOST_TAGS = 2_000
MOST_NBEST = 10_000


class TaggedToken(NamedTuple):
    text: str  # as typed
    start: int  # offsets into the sentence; supplied tokens count as joined by spaces
    end: int
    tag: Any
    probability: float | None  # of this tag at this token, over all sequences


class Tagger(Estimator[TaggingModel]):
    """A linear-chain CRF or a maximum-entropy Markov model over feature templates.

    A sentence is a list of tokens, a dict of such lists with the tokens under "word" or, after fitting, a string.
    `templates` is as for Classifier; by default the preset pos, chunk or characters, whichever suits the corpus.
    `model` is "crf" or "memm"; by default the CRF, unless a template or the trainer needs the Markov model.
    `estimate` measures accuracy on a held-out tenth of the sentences.

    Methods that take `sentences` give a list with a result for each; a lone string gives a lone result.
    Their `fixed` has, for each sentence, None, {position: tag}, or a list with a tag or None for each token.
    """

    model_from_data = staticmethod(TaggingModel.from_data)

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

    @staticmethod
    def of(model: TaggingModel) -> "Tagger":
        tagger = Tagger(Templates(model.spec.recipe.file, tested=True), model="memm" if model.is_markov else "crf")
        return tagger.adopt(model)

    def options(self) -> Options:
        return Options(self.trainer, self.l2, self.l1, self.pairs, self.max_iter, self.tol, self.estimate)

    @takes_x_and_y
    def fit(self, sentences: Any, tags: Any = None, *, dev: Any = None) -> "Tagger":
        """Fit on sentences and their tags, on a Corpus, or on sentences of (word, tag) pairs.

        `dev`, a Corpus or (sentences, tags), gives the held-out accuracy, and is not trained on.
        """
        options, data = self.options(), Tagged.of(sentences, tags)
        classes = sorted_classes(chain.from_iterable(data.tags))
        if not 2 <= len(classes) <= MOST_TAGS:
            raise CorpusError(
                f"Training needs from 2 to {MOST_TAGS:,} different tags, and the sentences have {len(classes):,}. "
                "If that is the wrong column, choose one with --target."
            )
        file = Templates.of(default_preset(data, classes) if self.templates is None else self.templates).file
        held = None if dev is None else Tagged.of(*dev) if isinstance(dev, tuple) else Tagged.of(dev)
        held = held and _in_classes(held, classes)
        self._model, self.history_ = fit_tagger(file, data, classes, self.model, options, held)
        return self

    @property
    def classes_(self) -> Array:
        return class_array(self.model_.classes)

    @takes_x_and_y
    def predict(self, sentences: Any, fixed: Any = None) -> Any:
        """The most probable sequence of tags, as a list."""
        classes = self.classes_
        return self._decode(sentences, fixed, lambda tokens, lattice: _parted(classes[lattice.best()].tolist(), tokens))

    @takes_x_and_y
    def predict_proba(self, sentences: Any, fixed: Any = None) -> Any:
        """An array with a row for each token and a column for each of `classes_`."""
        return self._decode(sentences, fixed, lambda tokens, lattice: _parted(lattice.marginals(), tokens))

    def nbest(self, sentences: Any, n: int = 5, fixed: Any = None) -> Any:
        """Up to n pairs of a list of tags and its probability, the most probable first."""
        if not isinstance(n, Integral) or not 1 <= n <= MOST_NBEST:
            raise CorpusError(f"n must be a whole number from 1 to {MOST_NBEST:,}, not {n!r}.")
        classes = self.classes_

        def read(tokens: Tokens, lattice: Lattice) -> list[Any]:
            return [[(classes[tags].tolist(), p) for tags, p in lattice.nbest(s, n)] for s in range(len(tokens))]

        return self._decode(sentences, fixed, read)

    def tag(self, text: Any, fixed: Any = None) -> list[TaggedToken]:
        """One sentence's tokens as typed, with their offsets, tags and probabilities."""
        return self.tag_many([text], None if fixed is None else [fixed])[0]

    def tag_many(self, sentences: Any, fixed: Any = None, *, probabilities: bool = True) -> Any:
        """`tag` for each sentence. It is quicker without `probabilities`, which are then None."""
        classes = self.classes_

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

    def evaluate(self, sentences: Any, tags: Any = None) -> TaggingEvaluation:
        """Accuracy over all tokens and over unseen words, per-tag figures, and span figures if the tags mark spans."""
        model = self.model_
        data = _in_classes(Tagged.of(sentences, tags), model.classes)
        return evaluate_tags(data.words, data.tags, self.predict(data.sentences), model.classes, model.words)

    @takes_x_and_y
    def score(self, sentences: Any, tags: Any = None) -> float:
        return self.evaluate(sentences, tags).accuracy

    def explain(self, text: Any) -> Any:
        """Which features speak for each token's tag."""
        from maxent_nlp.inspection.explanation import explain

        return explain(self, text)

    def _decode(self, sentences: Any, fixed: Any, read: Callable[[Tokens, Lattice], list[Any]]) -> Any:
        if isinstance(sentences, str):
            return self._decode([sentences], None if fixed is None else [fixed], read)[0]
        model, examples = self.model_, as_sentences(sentences.texts if isinstance(sentences, Corpus) else sentences)
        if fixed is not None and len(fixed := as_list(fixed, "fixed")) != len(examples):
            raise CorpusError(f"There are {len(examples):,} sentences, but fixed has tags for {len(fixed):,}.")

        def read_batch(tokens: Tokens, bounds: slice) -> list[Any]:
            numbers = None if fixed is None else _fixed_numbers(fixed[bounds], tokens, model.classes)
            return read(tokens, model.lattice(tokens, numbers))

        return model.in_batches(examples, read_batch) if examples else []


def default_preset(data: Tagged, classes: list[Any]) -> str:
    if is_character_level(Counter(chain.from_iterable(data.words[:1000]))):
        return "characters"
    return "chunk" if marks_spans(classes) else "pos"


def _in_classes(data: Tagged, classes: list[Any]) -> Tagged:
    distinct = list(set(chain.from_iterable(data.tags)))
    own = dict(zip(distinct, as_classes(distinct, classes), strict=True))
    return replace(data, tags=[[own[tag] for tag in row] for row in data.tags])


def _parted(by_token: Any, tokens: Tokens) -> list[Any]:
    return [by_token[start:stop] for start, stop in pairwise(tokens.words.starts.tolist())]


def _fixed_numbers(fixed: list[Any], tokens: Tokens, classes: list[Any]) -> Ints:
    result, numbers = np.full(tokens.words.size, -1), {str(tag): n for n, tag in enumerate(classes)}
    for sentence, (given, own) in enumerate(zip(fixed, _parted(result, tokens), strict=True)):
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
