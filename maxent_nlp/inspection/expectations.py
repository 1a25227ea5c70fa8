"""The model's constraints on some examples: each feature's empirical expectation beside the model's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.encoders.selection import refuse_embeddings
from maxent_nlp.errors import CorpusError, ModelError
from maxent_nlp.features.names import column_name
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.objective.constraints import Constraints, constraints
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.store.shard import Shard


class Expectation(NamedTuple):
    feature: str
    labels: tuple[Any, ...]  # those for which the feature can fire
    empirical: float
    model: float


@dataclass(frozen=True, repr=False)
class Expectations(Constraints):
    """Iterates over an `Expectation` for each weight. With no prior the two sides match at the optimum."""

    describe: Callable[[int], tuple[str, tuple[Any, ...]]] = field(compare=False)  # a weight's feature and labels

    def __len__(self) -> int:
        return len(self.empirical)

    def __getitem__(self, weight: int) -> Expectation:
        weight = range(len(self))[weight]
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
        return float(np.abs(self.empirical - self.model).max(initial=0))

    def widest(self, n: int | None = None) -> list[Expectation]:
        """The features whose two expectations differ most."""
        return [self[k] for k in np.argsort(-np.abs(self.empirical - self.model), kind="stable")[:n].tolist()]


def expectations(model: ClassificationModel, data: Dataset) -> Expectations:
    """Example weights count. Features have the values that the weights multiply."""
    if model.multi_label:
        raise ModelError("constraints needs a model with one label for each text; this one gives several.")
    refuse_embeddings(model.spec.config.file, "constraints")
    if len(data.classes) > len(model.classes):
        raise CorpusError(f"An example has the label {data.classes[-1]!r}. The model's labels are {model.classes}.")
    shards = [Shard.of(batch, model.matrix(model.spec.tokenize(batch.examples))) for batch in data.batches()]
    found = constraints(FlatObjective(shards, model.layout, 0.0), model.weights.astype(np.float64))
    return Expectations(**vars(found), describe=_describer(model))


def _describer(model: ClassificationModel) -> Callable[[int], tuple[str, tuple[Any, ...]]]:
    layout = model.layout
    by_weight = np.argsort(layout.cell_weights, kind="stable")
    bounds = layout.cell_weights[by_weight].searchsorted(np.arange(len(layout.listed_variance) + 1))

    def describe(weight: int) -> tuple[str, tuple[Any, ...]]:
        if (listed := weight - layout.first_listed) < 0:
            column, label = divmod(weight, layout.n_labels)
            return column_name(model.spec, column), (model.classes[label],)
        cells = by_weight[bounds[listed] : bounds[listed + 1]]
        columns = np.unique(layout.cell_starts.searchsorted(cells, "right") - 1 + layout.n_dense).tolist()
        names = " | ".join(column_name(model.spec, column) for column in columns)
        return names, tuple(model.classes[label] for label in np.unique(layout.cell_labels[cells]))

    return describe
