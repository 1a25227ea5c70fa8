"""What the public estimators share. A fitted one holds a model, which never changes."""

import io
import math
from collections.abc import Iterable
from copy import copy
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, cast

from maxent_nlp.configuring.sources import TemplateSource, as_template_file
from maxent_nlp.corpus.decoding import Paths
from maxent_nlp.corpus.formats import CONLL
from maxent_nlp.corpus.reader import checked_inputs, open_input
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.labels import class_array
from maxent_nlp.data.pool import Unlabelled
from maxent_nlp.data.python_inputs import Labelled, Labels, Texts, Weights, as_examples, labelled
from maxent_nlp.errors import CorpusError
from maxent_nlp.estimators.sklearn_protocol import SklearnProtocol, not_fitted
from maxent_nlp.estimators.table_output import ResultColumns, write_results
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import FeaturesOnly, Model, input_options_for, model_from_data, save_model
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime import container
from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.jobs import Policy, Wait, job_of, under_policy
from maxent_nlp.runtime.memory import memory_limit
from maxent_nlp.runtime.outputs import Output, PathLike
from maxent_nlp.text.examples import Example
from maxent_nlp.text.text_rows import ONE_TEXT
from maxent_nlp.trainers.monitor import Record
from maxent_nlp.training.options import Options, PoolOptions, refuse_teacher_without_pool
from maxent_nlp.writing import SAME_COLUMNS

if TYPE_CHECKING:
    from distributed import Client

    from maxent_nlp.training.cross_validation import CrossValidation

HeldModel = TypeVar("HeldModel", bound=Model | FeaturesOnly)
WeightedModel = TypeVar("WeightedModel", ClassificationModel, TaggingModel)

# Between them, these take every route through the text handling.
_USUAL_TEXTS = (
    "She isn’t very happy, but it's not bad at all.",
    "@you Sooo good &amp; <b>cheap</b> 😍 :) #tag www.example.com cafÃ©",
    "這家店的味道不太好，但是服务很不错。",
    "我 不 高兴",
)


class Estimator(SklearnProtocol, Generic[HeldModel]):
    """An object in the style of scikit-learn that can be fitted, saved and pickled."""

    _model: HeldModel | None = None
    history_: list[Record]  # of the final fit; it is not saved

    @property
    def model_(self) -> HeldModel:
        """The fitted model."""
        if self._model is None:
            raise not_fitted(f"This {type(self).__name__} is not fitted: call fit(), or use load().")
        return self._model

    @property
    def training_(self) -> TrainingReport:
        """How the model was fitted: the held-out estimate, the trainer, the penalty, and why it stopped."""
        return self.model_.training

    def adopt(self, model: Model | FeaturesOnly, history: Iterable[Record] = ()) -> Self:
        """Take a model that was fitted or loaded elsewhere."""
        self._model, self.history_ = cast(HeldModel, model), list(history)
        return self

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write one model file. A file that is not a model is replaced only with `force`."""
        save_model(self.model_, Output(path, container.MODEL, force))

    def __sklearn_is_fitted__(self) -> bool:
        return self._model is not None

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the model as the bytes of its file, and not as the objects that are built from those."""
        packed = None if self._model is None else container.pack(self._model.to_data())
        return vars(self) | {"_model": packed}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if state["_model"] is not None:
            name = "A pickle"
            self._model = cast(HeldModel, model_from_data(container.unpack(io.BytesIO(state["_model"]), name), name))


class Learner(Estimator[WeightedModel]):
    """An estimator with weights. Training is imported on first use, so that predicting starts quickly."""

    templates: TemplateSource | None
    _is_tagger = False

    @property
    def classes_(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`."""
        return class_array(self.model_.classes)

    def fit_file(
        self,
        path: Paths,
        *,
        memory: int | str | None = None,
        scheduler: "str | Client | None" = None,
        dev: PathLike | Labelled | None = None,
        **reading: object,
    ) -> Self:
        """Fit on a corpus that may be larger than memory. `reading` goes to `read_corpus`.

        `memory` is bytes or text such as '2G'; `scheduler` is an address or a Dask client.
        """
        from maxent_nlp.training.corpus_file import CorpusFile
        from maxent_nlp.training.entry_points import fit_file

        file = None if self.templates is None else as_template_file(self.templates)
        source = CorpusFile(path, (file.corpus_options() if file else {}) | reading, dev, scheduler)
        with memory_limit(memory):
            return self.adopt(*fit_file(source, file, self._options(), tagging=self._is_tagger))

    def update(
        self,
        texts: Texts,
        labels: Labels | None = None,
        sample_weight: Weights | None = None,
        *,
        dev: Labelled | None = None,
    ) -> Self:
        """Train the fitted model further on these examples, which may bring new words and labels."""
        from maxent_nlp.training.continuing import continue_model

        examples = labelled(texts, labels, sample_weight)
        return self.adopt(*continue_model(self.model_, examples, self._parameters_as_options(), dev))

    def predict_file(
        self,
        path: PathLike,
        output: PathLike,
        *,
        top: int | None = None,
        threshold: float | None = None,
        force: bool = False,
        **reading: Any,
    ) -> int:
        """Write the rows of a table, or the lines of a file, with their predictions. Return how many were read.

        `output` ends in .xlsx, .csv, .tsv, .jsonl or .parquet. An entity tagger writes a row for each entity.
        `reading` may name `text`, `aspect`, `sheet`, `separator` and `encoding`, as for `read_corpus`.
        """
        source, schema = open_input(path, keeps_all_columns=True, **input_options_for(self.model_) | reading)
        return self.write_predictions(source, schema, Output(output, SAME_COLUMNS, force, [path]), top, threshold)

    def write_predictions(
        self, source: Source, schema: Schema, output: Output, top: int | None, threshold: float | None
    ) -> int:
        """Do the work of `predict_file` on an input that is open already."""
        if schema.format in CONLL:
            raise CorpusError(
                f"{source.name} has a token on each line, and cannot be written as a table. "
                "Run predict with > FILE in place of -o, to write it with its tags."
            )
        return write_results(checked_inputs(source, schema), lambda part: self._results(part, top, threshold), output)

    def cross_validate(
        self, texts: Texts, labels: Labels | None = None, sample_weight: Weights | None = None, *, folds: int = 5
    ) -> "CrossValidation":
        """Return the leading measure, accuracy and macro F1, as means over the folds. The estimator is unchanged."""
        from maxent_nlp.training.choosing import settle
        from maxent_nlp.training.cross_validation import cross_validate

        data, file = settle(self._dataset(texts, labels, sample_weight), self.templates)
        return cross_validate(data, file, self._options(), folds)

    def compress(self, features: int | None = None) -> Self:
        """Return a copy that keeps this many features at most, with rounded weights, and saves to a small file."""
        from maxent_nlp.model.compression import compress

        return copy(self).adopt(compress(self.model_, features), self.history_)

    def warm_up(self, examples: Iterable[Example] = _USUAL_TEXTS) -> Self:
        """Load now what predicting would load later, so that no call in a server waits for it.

        A model that reads columns needs a few `examples` of its own.
        """
        batch = as_examples(examples)
        if examples is _USUAL_TEXTS and (columns := self.model_.spec.config.text_columns) != ONE_TEXT:
            batch = [dict.fromkeys(columns.keys, text) for text in _USUAL_TEXTS]
        with job_of(math.inf, "predicting"):  # as a large batch runs, whose kernels a later process may need
            self.model_.predict(batch)
        with under_policy(Policy(Wait.COMPOSITES)):
            self.model_.predict(batch)
            for example in batch:  # a lone text takes a shorter route
                self.predict_proba([example])
                self.predict([example])
        return self

    def predict(self, texts: Any) -> Any:
        raise NotImplementedError

    def predict_proba(self, texts: Any) -> Any:
        raise NotImplementedError

    def _results(self, part: Corpus, top: int | None, threshold: float | None) -> ResultColumns:
        raise NotImplementedError

    def _options(self, unlabelled: Unlabelled | None = None) -> Options:
        """Return the options of a new fit, or raise if a teacher has no pool to label."""
        refuse_teacher_without_pool(self._encoder_name("teacher"), unlabelled)
        return self._parameters_as_options()

    def _parameters_as_options(self) -> Options:
        shared = {name: getattr(self, name) for name in ("trainer", "l2", "l1", "pairs", "max_iter", "tol", "estimate")}
        return Options(
            **shared,
            encoder=self._encoder_name("encoder"),
            class_weight=getattr(self, "class_weight", None),  # only a classifier has it
            sequence_model=getattr(self, "model", None),  # only a tagger has it
        )

    def _encoder_name(self, parameter: str) -> str | None:
        """Return a parameter that names an encoder, which may have been given as a Path."""
        value = getattr(self, parameter)
        return str(value) if value else None

    def _fit(self, data: Dataset, dev: Labelled | None, unlabelled: Unlabelled | None = None) -> Self:
        from maxent_nlp.training.entry_points import fit_dataset

        pool_options = None if unlabelled is None else PoolOptions(unlabelled, self._encoder_name("teacher"))
        return self.adopt(*fit_dataset(data, self.templates, self._options(unlabelled), dev, pool_options))

    def _dataset(self, texts: Texts, labels: Labels | None, weights: Weights | None) -> Dataset:
        return Dataset.of(texts, labels, weights, tagging=self._is_tagger, has_tokens=self.templates is not None)

    def _like_model(self, texts: Texts, labels: Labels | None, weights: Weights | None = None) -> Dataset:
        """Return examples to score the model on, numbered by its classes."""
        from maxent_nlp.evaluation.scoring import evaluation_dataset

        return evaluation_dataset(self.model_, labelled(texts, labels, weights))

    def _accuracy(self, data: Dataset) -> float:
        from maxent_nlp.evaluation.measures import accuracy

        return accuracy(data, self.model_.predict(data.examples)).value
