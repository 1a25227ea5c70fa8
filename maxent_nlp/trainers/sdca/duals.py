"""The duals of all the rows: a distribution over the labels for each.

A table of them by row and label would outgrow the data when the labels are many. A row's dual then covers only a
shortlist of labels, which begins with its true one. `shortlist_pass` keeps the likeliest rivals on it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from maxent_nlp.errors import TrainingError
from maxent_nlp.objective.penalty import dot
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.store.shard import Shard

_SHORTLISTED = np.dtype([("label", np.int32), ("mass", np.float32)])  # one place of a shortlist, in a Fit's state
_LOG_FLOOR = 1e-30  # keeps a logarithm finite, in float32 too


@dataclass(frozen=True)
class Duals:
    """Each row's distribution q over all the labels, or over its shortlist. The arrays are changed in place."""

    n_labels: int
    masses: Floats  # (n_rows, n_labels), or (n_rows, shortlist length)
    shortlists: Ints | None  # int32, the label of each mass

    @staticmethod
    def at_targets(targets: Ints, n_labels: int, dtype: type[np.floating], shortlist_length: int | None) -> "Duals":
        """Return duals that put all their mass on the true labels, and so pull on no weight."""
        shortlists = None
        if shortlist_length is not None:
            shortlists = (targets[:, None] + np.arange(shortlist_length, dtype=np.int32)) % np.int32(n_labels)
        duals = Duals(n_labels, np.zeros((len(targets), shortlist_length or n_labels), dtype), shortlists)
        duals.masses[duals._true_places(targets)] = 1
        return duals

    def to_state(self) -> Array:
        """Return the duals as the one array that a Fit keeps. It may be `masses` itself."""
        if self.shortlists is None:
            return self.masses
        state = np.empty(self.masses.shape, _SHORTLISTED)
        state["label"], state["mass"] = self.shortlists, self.masses
        return state

    def load(self, state: Array) -> None:
        """Set the first rows from an earlier fit's state. That fit may have had fewer rows."""
        n_rows = len(state)
        masses = self.masses[:n_rows]
        has_shortlists = state.dtype == _SHORTLISTED
        if n_rows > len(masses) or not (has_shortlists or state.shape == masses.shape):
            raise TrainingError("A warm start needs the rows and labels of the fit that it starts from.")
        if not has_shortlists:
            masses[:] = state
        elif self.shortlists is None:
            np.put_along_axis(masses, state["label"], state["mass"], axis=1)
        else:
            self.shortlists[:n_rows], masses[:] = state["label"], state["mass"]
        masses /= masses.sum(axis=1, keepdims=True)  # float32 duals sum to 1 only roughly

    def split(self, starts: Ints) -> list["Duals"]:
        """Return views of the rows between each of these offsets and the next."""
        return [
            Duals(self.n_labels, self.masses[rows], None if self.shortlists is None else self.shortlists[rows])
            for rows in map(slice, starts[:-1], starts[1:])
        ]

    def table(self) -> Floats:
        """Return q by row and label. It may be `masses` itself."""
        if self.shortlists is None:
            return self.masses
        table = np.zeros((len(self.masses), self.n_labels), self.masses.dtype)
        np.put_along_axis(table, self.shortlists, self.masses, axis=1)
        return table

    def shrink(self, by_shard: Sequence["Duals"], targets: Ints, row_weights: Floats, penalty: float) -> float:
        """Move each dual q to onehot(y) + t · (q - onehot(y)), and return t. `by_shard` has views of all the rows.

        t maximises the dual objective Σ H(q) - t² · penalty.
        """
        true_places = self._true_places(targets)
        self.masses[true_places] = 0
        wrong_mass = self.masses.sum(axis=1, dtype=np.float64)
        q_log_q = [np.einsum("ik,ik->i", part.masses, np.log(part.masses + _LOG_FLOOR)) for part in by_shard]
        wrong_entropy = -dot(row_weights, np.concatenate(q_log_q))

        t = np.geomspace(1, 0.01, 25)  # the candidates
        entropy = t * (wrong_entropy - dot(row_weights, wrong_mass) * np.log(t))  # the wrong labels' part
        true_masses = (np.maximum(1 - factor * wrong_mass, _LOG_FLOOR) for factor in t)
        entropy -= [dot(row_weights, mass * np.log(mass)) for mass in true_masses]
        best_t = float(t[np.argmax(entropy - t * t * penalty)])

        self.masses[:] *= best_t
        self.masses[true_places] = np.maximum(1 - best_t * wrong_mass, 0)
        return best_t

    def _true_places(self, targets: Ints) -> tuple[Ints, Ints | int]:
        return np.arange(len(targets)), targets if self.shortlists is None else 0


def dual_residuals(shard: Shard, q: Floats) -> Floats:
    """Return weight · (target - q), (n_rows, n_labels): the amounts whose features add up to the residual sums."""
    return shard.add_targets(q * -shard.weights[:, None], shard.weights)
