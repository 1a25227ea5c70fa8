"""What gradient trainers need from an objective, whichever likelihood it holds."""

from typing import Protocol

from maxent_nlp.objective.penalty import Penalty
from maxent_nlp.objective.preconditioner import Preconditioner
from maxent_nlp.runtime.arrays import Floats


class Objective(Protocol):
    """A convex function for a trainer to minimise: a negative log-likelihood, summed over examples, plus a penalty.

    Weights and gradients are float64 vectors of shape (n_weights,), where n_weights is `penalty.layout.n_weights`.

    A trainer that uses only these members can train every model. One that needs more, such as Hessian products or
    single rows, takes a `FlatObjective` or a `ChainObjective`, and rules out the other in its `Trainer.cannot`.
    """

    @property
    def penalty(self) -> Penalty:
        """The L2 and L1 terms, with the weights that are pinned or must keep a sign.

        `penalty.feasible_weights()` gives a point to start from. With L1 or signs the objective is not smooth, and
        `penalty.shortest_subgradient` gives what to follow in place of the gradient.
        """

    def loss_gradient(self, weights: Floats) -> tuple[float, Floats]:
        """Return the whole objective, and the gradient of all but its L1 term. A pinned weight's gradient is 0.

        An implementation computes the likelihood's part, and returns `penalty.apply(weights, loss, gradient)`.
        """

    def preconditioner(self) -> Preconditioner:
        """Return a rough inverse Hessian, to call on a gradient. This may take a pass over the data.

        `Preconditioner(penalty, squares)` serves any likelihood.
        """
