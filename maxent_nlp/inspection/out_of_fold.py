"""Each example's probabilities from a model that never saw it, and intervals for paired differences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from maxent_nlp.compiling.defaults import default_templates, measured_on
from maxent_nlp.corpus.labels import check_trainable
from maxent_nlp.corpus.python_inputs import as_examples, as_labels, as_weights, sorted_classes
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.errors import CorpusError
from maxent_nlp.estimators.templates import Templates
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.objective.scores import log_softmax
from maxent_nlp.runtime import kernels
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.sparse import Matrix, offsets
from maxent_nlp.store.in_memory import InMemory
from maxent_nlp.store.shard import Shard
from maxent_nlp.templates.messages import listing
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.tokens import Tokens, content_of
from maxent_nlp.training import splits
from maxent_nlp.training.calibration import best_factor
from maxent_nlp.training.options import Options
from maxent_nlp.training.preparing import Labelled, compile_for, featurise, transform
from maxent_nlp.training.problem import Problem
from maxent_nlp.training.tuning import tune

_LEAST_PROBABILITY = 1e-12


@dataclass(frozen=True)
class Interval:
    """A mean and its 95% interval."""

    mean: float
    low: float
    high: float

    @staticmethod
    def of(differences: Floats, groups: Ints, weights: Floats) -> "Interval":
        """Rows of one group (a sentence's tokens, a text's duplicates) count as one observation."""
        mean = float(np.average(differences, weights=weights))
        sums = np.bincount(np.unique(groups, return_inverse=True)[1], weights * (differences - mean))
        margin = float(1.96 * np.sqrt((sums**2).sum() * len(sums) / max(len(sums) - 1, 1)) / weights.sum())
        return Interval(mean, mean - margin, mean + margin)

    def shown(self, scale: float, digits: int) -> str:
        mean, low, high = (f"{scale * value:+.{digits}f}" for value in (self.mean, self.low, self.high))
        return f"{mean} [{low}, {high}]"


def as_corpus(texts: Any, labels: Any) -> Corpus:
    """A checked Corpus. Without one to say so, a label for each supplied token means tagging."""
    given = texts if isinstance(texts, Corpus) else None
    if given is None and labels is None:
        raise CorpusError("Give texts and their labels, or a Corpus from read_corpus().")
    examples = as_examples(texts if given is None else given.texts)
    labels = as_labels(labels if given is None else given.labels, len(examples))
    if not examples:
        raise CorpusError("There are no labelled examples.")
    are_lists = any(isinstance(label, list) for label in labels)
    pairs = zip(map(content_of, examples), labels, strict=True)
    are_tags = are_lists and all(
        isinstance(y, list) and len(x or []) == len(y) and type(x or []) is list for x, y in pairs
    )
    if are_lists and not (are_tags and (given is None or given.task == "tag")):
        raise CorpusError("This needs one label for each text, or one tag for each token; not several labels a text.")
    return replace(given or Corpus([], []), texts=examples, labels=labels, task="tag" if are_tags else "classify")


def check_shared_labels(actual: Iterable[Any], classes: list[Any]) -> None:
    """Refuse a corpus on which a model could only score 0%."""
    if (found := dict.fromkeys(actual)) and not any(label in found for label in classes):
        theirs, own = (listing([*map(str, labels)], 5) for labels in (found, classes))
        raise CorpusError(f"None of the corpus's labels ({theirs}) is one of the model's ({own}).")


def default_source(corpus: Corpus) -> Any:
    """The templates that training would use if given none."""
    if corpus.task == "tag":
        from maxent_nlp.estimators.tagger import default_preset
        from maxent_nlp.training.tagging_data import Tagged

        return default_preset(Tagged.of(corpus), sorted_classes(chain.from_iterable(corpus.labels)))
    return default_templates(corpus.texts)


def make_folds(corpus: Corpus, file: TemplateFile, n_folds: int, is_default: bool = False) -> "Folds":
    """`is_default` says that the templates were made from this corpus, by `default_source`."""
    if corpus.task == "tag":
        return TaggingFolds(corpus, file, n_folds)
    return ClassificationFolds(corpus, file, n_folds, is_default)


class Folds:
    """A corpus sorted by fold. A row is a text, or a token when tagging; duplicates share a fold and a group."""

    spec: FeatureSpec  # a tagger's is there once a fold has been fitted

    def __init__(self, corpus: Corpus, file: TemplateFile, n_folds: int) -> None:
        self.corpus, self.file, self.tagging = corpus, file, corpus.task == "tag"
        weights, prints = as_weights(corpus.weights, len(corpus)), splits.fingerprints(corpus.texts)
        lengths = np.array([*map(len, corpus.labels)]) if self.tagging else np.ones(len(corpus), int)
        kept = np.flatnonzero(weights * lengths)
        labels = [corpus.labels[n] for n in kept.tolist()]
        check_trainable(labels)
        self.classes = sorted_classes(self._flat(labels))
        strata = np.zeros(len(kept), np.int32) if self.tagging else self._numbered(labels)
        folds = splits.folds(prints[kept], strata, n_folds)
        if not (sizes := np.bincount(folds, minlength=n_folds)).all():
            raise CorpusError(f"There are too few distinct examples to make {n_folds} folds.")
        order = kept[np.lexsort((strata, prints[kept], folds))]
        self.examples, self.labels = ([part[n] for n in order.tolist()] for part in corpus)
        self.example_weights, self.example_starts = weights[order], offsets(sizes).tolist()
        self.prints, self.lengths = prints[order], lengths[order]
        self.row_starts = offsets(self.lengths)[self.example_starts]
        self.targets = self._numbered(self.labels)
        self.weights, self.groups = self.example_weights.repeat(self.lengths), self.prints.repeat(self.lengths)

    def log_probabilities(self, n_folds: int, without: str | None = None, tol: float | None = None) -> Floats:
        """For the rows of the first `n_folds` folds, (n_rows, n_classes). `without` names a template to leave out."""
        raise NotImplementedError

    def tokens(self) -> Tokens:
        raise NotImplementedError

    def _flat(self, labels: list[Any]) -> Iterator[Any]:
        return chain.from_iterable(labels) if self.tagging else iter(labels)

    def _numbered(self, labels: list[Any]) -> Ints:
        numbers = {label: number for number, label in enumerate(self.classes)}
        return np.fromiter(map(numbers.__getitem__, self._flat(labels)), np.int32)


class ClassificationFolds(Folds):
    """Featurises once. The penalty is tuned once too, on the first fold of the first call."""

    def __init__(self, corpus: Corpus, file: TemplateFile, n_folds: int, is_default: bool = False) -> None:
        super().__init__(corpus, file, n_folds)
        kernels.expect(20_000 * len(self.examples))
        data = Labelled(self.examples, self.targets, self.weights)
        parts = [data.take(np.arange(*self.example_starts[k : k + 2])) for k in range(n_folds)]
        batches = [(k, batch) for k, part in enumerate(parts) for batch in part.batches()]
        extractor = compile_for(file, data, self.classes, corpus.columns)
        self.spec, shards = featurise(extractor, [batch for _, batch in batches])
        self._splits: list[tuple[FeatureSpec, list[Shard], list[Shard]]] = []
        for fold, part in enumerate(parts):
            start, stop = self.example_starts[fold : fold + 2]
            own = _measured(file, self.examples[:start] + self.examples[stop:]) if is_default else file
            if extractor.counted_values or own != file:  # freq(…) and buckets must not have seen the held-out examples
                own_extractor = extractor if own == file else compile_for(own, data, self.classes, corpus.columns)
                spec, training = featurise(own_extractor, [batch for k, batch in batches if k != fold])
                self._splits.append((spec, training, transform(spec, part)))
            else:
                is_held = [(k == fold, shard) for (k, _), shard in zip(batches, shards, strict=True)]
                self._splits.append((self.spec, [s for h, s in is_held if not h], [s for h, s in is_held if h]))
        self._l2 = file.settings.l2

    def log_probabilities(self, n_folds: int, without: str | None = None, tol: float | None = None) -> Floats:
        parts = []
        for spec, training, held in self._splits[:n_folds]:
            if without is not None:
                training, held = (_without(without, spec, shards) for shards in (training, held))
            problem, start = Problem(spec, training, InMemory(), Options()), None
            if self._l2 is None:
                trial = tune(problem, held)
                self._l2, start = trial.l2, trial.fit if tol else None
            fit = start or problem.solve(self._l2, tol=tol if problem.trainer == "sdca" else None, certify=False)
            parts.append(problem.scores(problem.scaled(held), fit.weights)[0])
        scores = np.concatenate(parts)
        if self.file.settings.calibrate:
            scores *= best_factor(scores, self.targets[: len(scores)], self.weights[: len(scores)])
        return log_softmax(scores)

    def tokens(self) -> Tokens:
        return self.spec.tokenize(self.examples)


def _measured(file: TemplateFile, training: list[Any]) -> TemplateFile:
    """A name spells out the bounds, but must stay the same in every fold for the template to be left out by it."""
    pairs = zip(measured_on(file, training).templates, file.templates, strict=True)
    return replace(file, templates=tuple(replace(own, name=usual.name) for own, usual in pairs))


def _without(name: str, spec: FeatureSpec, shards: Sequence[Shard]) -> list[Shard]:
    stays = np.array([block.template.name != name for block in spec.blocks]).repeat(np.diff(spec.block_starts))

    def filtered(matrix: Matrix) -> Matrix:
        kept = stays[matrix.columns]
        return Matrix(offsets(kept)[matrix.starts], matrix.columns[kept], matrix.values[kept], matrix.n_columns)

    return [replace(shard, matrix=filtered(shard.matrix)) for shard in shards]


class TaggingFolds(Folds):
    """Trains a Tagger for each fold, and reads its probabilities of each token's tag."""

    def log_probabilities(self, n_folds: int, without: str | None = None, tol: float | None = None) -> Floats:
        from maxent_nlp.estimators.tagger import Tagger

        file = replace(self.file, templates=tuple(t for t in self.file.templates if t.name != without))
        result = np.zeros((self.row_starts[n_folds], len(self.classes)))
        for fold in range(n_folds):
            start, stop = self.example_starts[fold : fold + 2]
            texts, labels = (part[:start] + part[stop:] for part in (self.examples, self.labels))
            training = replace(self.corpus, texts=texts, labels=labels, weights=None)
            tagger = Tagger(Templates(file, tested=True)).fit(training)
            known = [self.classes.index(tag) for tag in tagger.model_.classes]
            rows = slice(*self.row_starts[fold : fold + 2])
            result[rows, known] = np.concatenate(tagger.predict_proba(self.examples[start:stop]))
            if without is None:
                self._model, self.spec = tagger.model_, tagger.model_.spec
        return np.log(np.maximum(result, _LEAST_PROBABILITY))

    def tokens(self) -> Tokens:
        return self._model.tokens(self.examples)
