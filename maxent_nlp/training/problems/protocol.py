"""What tuning and the pipeline need of featurised examples made into an objective, whichever likelihood it has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from maxent_nlp.corpus.types import Label
from maxent_nlp.model.files import Model
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.store.protocol import Shards, Store
from maxent_nlp.trainers.monitor import Fit
from maxent_nlp.trainers.registry import train
from maxent_nlp.training.options import Options

Train = Callable[..., Fit]  # called as `trainers.registry.train` is


@dataclass(frozen=True)
class Job:
    """What all the problems of one fit share."""

    classes: list[Label]
    options: Options
    store: Store
    base: Model | None = None  # the model to continue
    run: Train = train  # every fit goes through it, those of tuning too


class Prediction(NamedTuple):
    """For held-out rows."""

    guessed: Array  # as `Model.guess` gives them
    scores: Floats | None  # (n_rows, n_labels): log-probabilities, up to a constant in each row
    targets: Ints
    weights: Floats


Predict = Callable[[Floats, Floats | None], Prediction]  # from weights, and any further scores by row and label


class Problem(Protocol):
    """Every statistic in it comes from the shards that it was made from, and from no others."""

    trainer: str
    pairs: str
    n_labels: int
    l2: float  # the given penalty, or the usual one for such data
    is_tuned: bool  # whether held-out examples may choose another
    calibrates: bool

    @property
    def is_light(self) -> bool:
        """Whether two fits can run side by side, with time to gain and memory to spare."""

    def solve(self, l2: float, start: Fit | None = None, is_trial: bool = False) -> Fit:
        """`start` may be a fit of this problem's first shards."""

    def predictor(self, held_out: Shards, with_scores: bool = False) -> Predict:
        """It may give scores unasked."""

    def balance(self, weights: Floats, predict: Callable[[Floats], Prediction]) -> float:
        """What to take from the score of the label that means `nothing here`, for the best F1; 0 if there is none."""

    def balanced(self, weights: Floats, outside_bias: float) -> Floats: ...

    def model(self, weights: Floats) -> Model: ...
