"""The model's constraints on some examples: each feature's empirical expectation beside the model's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.batches import job_on
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.encoders.selection import refuse_embeddings
from maxent_nlp.errors import CorpusError, ModelError
from maxent_nlp.features.names import column_name
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.objective.constraints import Constraints, measure_constraints
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.store.shard import Shard

WeightDescription = tuple[str, tuple[Label, ...]]  # the name of a weight's feature, and the labels that it fires for


class Expectation(NamedTuple):
    """The mean value of one feature: in the examples, and as the model expects it."""

    feature: str
    labels: tuple[Label, ...]  # those for which the feature can fire
    empirical: float
    model: float


@dataclass(frozen=True, repr=False)
class Expectations(Constraints):
    """A sequence with an `Expectation` for each weight. With no prior, the two values match at the optimum."""

    describe: Callable[[int], WeightDescription] = field(compare=False)  # takes a weight's index

    def __len__(self) -> int:
        return len(self.empirical)

    def __getitem__(self, weight: int) -> Expectation:
        weight = range(len(self))[weight]  # checks the index, and resolves a negative one
        return Expectation(*self.describe(weight), float(self.empirical[weight]), float(self.model[weight]))

    def __iter__(self) -> Iterator[Expectation]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return (
            f"Expectations({len(self)} features, largest_gap={self.largest_gap:.3g}, "
            f"conditional_entropy={self.conditional_entropy:.6g}, log_likelihood={self.log_likelihood:.6g})"
        )

    @property
    def largest_gap(self) -> float:
        """The largest absolute difference between an empirical expectation and the model's."""
        return float(np.abs(self.empirical - self.model).max(initial=0))

    def widest(self, n: int | None = None) -> list[Expectation]:
        """Return the `n` features whose two expectations differ most, or all of them in that order."""
        by_gap = np.argsort(-np.abs(self.empirical - self.model), kind="stable")
        return [self[weight] for weight in by_gap[:n].tolist()]


def expectations(model: ClassificationModel, data: Dataset) -> Expectations:
    """Compute each feature's empirical and model expectation on `data`.

    The examples' weights count. A feature's value is the one that its weight multiplies, so it is after any scaling.
    """
    if model.multi_label:
        raise ModelError("constraints needs a model with one label for each text; this one gives several.")
    refuse_embeddings(model.spec.config.file, "constraints")
    if len(data.classes) > len(model.classes):
        raise CorpusError(f"An example has the label {data.classes[-1]!r}. The model's labels are {model.classes}.")
    with job_on(data.examples, len(model.classes)):
        shards = [Shard.of(batch, model.matrix(model.spec.tokenize(batch.examples))) for batch in data.batches()]
        objective = FlatObjective(shards, model.layout, l2=0.0)
        figures = measure_constraints(objective, model.weights.astype(np.float64))
    return Expectations(**vars(figures), describe=_weight_describer(model))


def _weight_describer(model: ClassificationModel) -> Callable[[int], WeightDescription]:
    """Return a function that describes a weight. Names are made on demand, since few of them are ever shown."""
    layout = model.layout
    # Several (column, label) cells may share a listed weight, so the cells are grouped by their weight.
    cells_by_weight = np.argsort(layout.cell_weights, kind="stable")
    group_starts = layout.cell_weights[cells_by_weight].searchsorted(np.arange(len(layout.listed_variance) + 1))

    def describe(weight: int) -> WeightDescription:
        if weight < layout.first_listed:  # a dense column has a weight for every label
            column, label = divmod(weight, layout.n_labels)
            return column_name(model.spec, column), (model.classes[label],)
        listed = weight - layout.first_listed
        cells = cells_by_weight[group_starts[listed] : group_starts[listed + 1]]
        columns = np.unique(layout.cell_starts.searchsorted(cells, "right") - 1 + layout.n_dense).tolist()
        names = " | ".join(column_name(model.spec, column) for column in columns)
        return names, tuple(model.classes[label] for label in np.unique(layout.cell_labels[cells]))

    return describe
