"""What the stages of a fit need of an optimisation problem, and what a problem needs of the fit's start."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.fitting import VocabularyGrowth
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.model.files import Model
from maxent_nlp.model.report import TrainingReport
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.store.protocol import Shards, Store
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.trainers.monitor import Fit
from maxent_nlp.training.options import Options
from maxent_nlp.training.problems.priors import ChainPrior, FlatPrior
from maxent_nlp.training.problems.statistics import Totals

RunTrainer = Callable[..., Fit]  # called as `trainers.registry.train` is


class Hyperparameters(NamedTuple):
    """The numbers that validation examples choose, as against the weights that a trainer fits."""

    l2: float
    calibration: float = 1.0  # a factor on all scores: the inverse of a temperature
    outside_bias: float = 0.0  # what an entity tagger takes from the score of the tag O, to gain recall


class ValidationScores(NamedTuple):
    """What some weights predict for the validation rows, beside the truth."""

    predicted: Ints  # the best label of each row; for a tagger, on the best sequence
    scores: Floats | None  # (n_rows, n_labels): log-probabilities, up to a constant in each row
    targets: Ints
    row_weights: Floats

    @staticmethod
    def join(parts: "Sequence[ValidationScores]") -> "ValidationScores":
        """Return the rows of all the parts, end to end."""
        scores = [part.scores for part in parts if part.scores is not None]
        return ValidationScores(
            predicted=np.concatenate([part.predicted for part in parts]),
            scores=np.concatenate(scores) if scores else None,
            targets=np.concatenate([part.targets for part in parts]),
            row_weights=np.concatenate([part.row_weights for part in parts]),
        )


Predict = Callable[[Floats], ValidationScores]  # a function of the weights


class Tunable(Protocol):
    """An objective whose L2 penalty is still open. It is all that `tune` needs."""

    default_l2: float  # the user's penalty, or else the usual one for such data
    tunes_l2: bool  # whether validation examples may choose another
    strongest_l2: float = math.inf  # that they may choose
    calibrates: bool
    resumes_first_trial: bool = False  # whether the second trial goes on from the first, and not from nothing

    @property
    def can_run_concurrently(self) -> bool:
        """Whether two fits can run side by side, with time to gain and memory to spare."""

    def solve(self, l2: float, initial: Fit | None = None, is_rough: bool = False) -> Fit:
        """Fit the weights under this penalty. A rough fit may stop early, since it only has to rank penalties.

        `initial` is a fit to go on from. It may have been fitted to only the first of this problem's rows.
        """

    def tune_outside_bias(self, weights: Floats, predict: Predict) -> float:
        """Return the outside bias that gives the best span F1, or 0 if the labels do not mark entities."""
        return 0.0

    def with_outside_bias(self, weights: Floats, outside_bias: float) -> Floats:
        """Return the weights with this much taken from the score of the tag O."""
        return weights


class Problem(Tunable, Protocol):
    """Featurised examples made into an objective. All its statistics come from the shards that it was made from."""

    trainer: str
    pairs: str  # which (feature, label) pairs have weights: 'all', 'observed' or 'selected'
    n_labels: int

    def predictor(self, validation: Shards, with_scores: bool = False, added: Floats | None = None) -> Predict:
        """Return a function from weights to their predictions for the validation rows.

        A tagger works out scores only `with_scores`. `added` has an encoder's scores, by row and label.
        """

    def model(self, weights: Floats) -> Model:
        """Return the model that has these weights."""


class Start(Protocol):
    """What a fit knows before it sees its examples: nothing (`ColdStart`), or an older model (`WarmStart`)."""

    is_warm: bool  # then the hyperparameters follow the older model's, and no example is held out to choose them
    report: TrainingReport  # of the older model; empty for a cold start

    def extractor(self, file: TemplateFile, training: Dataset) -> tuple[Extractor, VocabularyGrowth | None]:
        """Return the feature extractor for these examples, and any vocabulary that it must add to."""

    def label_counts(self, classes: list[Label]) -> Floats | int:
        """Return how many examples of each label a classifier has been trained on before."""

    def known_words(self) -> tuple[Counter[str], frozenset[str]]:
        """Return the tokens that a tagger has been trained on before, and the words that a segmenter's tokens made."""

    def flat_prior(
        self, spec: FeatureSpec, shards: Shards, job: "Job", totals: Totals, trainer: str, label: int | None
    ) -> FlatPrior:
        """Return a classifier's prior and penalty. `label` names one yes-or-no problem of a multi-label task."""

    def chain_prior(self, spec: FeatureSpec, support: Floats, classes: list[Label]) -> ChainPrior:
        """Return a tagger's prior. `support` has the number of training tokens that hold each column."""

    def final_hyperparameters(self, tuned: Hyperparameters) -> Hyperparameters:
        """Return the hyperparameters that the finished model is to have."""


@dataclass(frozen=True)
class Job:
    """What all the problems of one fit share."""

    classes: list[Label]
    n_rows: int  # of the final fit, without those of an older model
    options: Options
    start: Start
    store: Store
    run_trainer: RunTrainer  # every fit of the templates' weights goes through it, those of tuning too
