"""Fitting models to some labelled examples with a pool and without it, so that the two can be compared."""

from typing import NamedTuple

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.options import Options
from maxent_nlp.training.pipeline import Trained, fit, fit_split
from maxent_nlp.training.semi_supervised.graphs import PoolGraphs
from maxent_nlp.training.semi_supervised.pseudo_labeller import PseudoLabeller
from maxent_nlp.training.splits import TrainValidationSplit
from maxent_nlp.training.starts.cold import COLD_START, ColdStart
from maxent_nlp.training.tasks import make_task

_UNTUNED_L2 = 0.8  # strong beside the pseudo-labels' small weights, since some of them are wrong


class PoolLearner(NamedTuple):
    """A pool, with the templates and options for learning from it."""

    pool: PoolGraphs
    labelling_file: TemplateFile  # with the teacher or the encoder
    final_file: TemplateFile
    options: Options

    def fit_with_pool(self, data: Dataset, split: TrainValidationSplit) -> tuple[Trained, int]:
        """Return the model of a split of `data` that gains pseudo-labelled examples, and the number of those."""
        pseudo_labelled = PseudoLabeller(split, self.labelling_file, self.options).label(self.pool)
        trained = self.fit_as_with_pool(data, split.with_more_training(pseudo_labelled))
        trained.model.training["examples"] += len(pseudo_labelled.targets)
        return trained, len(pseudo_labelled)

    def fit_as_with_pool(self, data: Dataset, split: TrainValidationSplit) -> Trained:
        """Fit a split as it is, under the penalty that suits pseudo-labels if there is nothing to tune on."""
        is_untuned = data.kind == "multiclass" and not len(split.validation)
        start = ColdStart(_UNTUNED_L2) if is_untuned else COLD_START
        return fit_split(make_task(data, self.final_file, self.options, start), split)

    def fit_without_pool(self, data: Dataset, dev: Dataset | None = None) -> Trained:
        """Fit the model that the user would get with no pool."""
        return fit(data, self.final_file, self.options, dev)
