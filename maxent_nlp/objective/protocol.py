"""What gradient trainers need from an objective, whichever likelihood it holds."""

from typing import Protocol

from maxent_nlp.objective.penalty import Penalty
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.runtime.arrays import Floats


class Objective(Protocol):
    @property
    def penalty(self) -> Penalty: ...

    def loss_gradient(self, weights: Floats) -> tuple[float, Floats]:
        """`penalty.apply(weights, loss, gradient)` of the summed negative log-likelihood."""

    def preconditioner(self) -> Preconditioner:
        """A rough inverse Hessian. `Preconditioner(penalty, squares)` serves any likelihood."""
