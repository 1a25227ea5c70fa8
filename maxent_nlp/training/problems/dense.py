"""The problem of an encoder's head: a maximum-entropy model on dense vectors."""

import numpy as np

from maxent_nlp.objective.dense import DenseObjective
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.trainers.monitor import Fit
from maxent_nlp.trainers.registry import train
from maxent_nlp.training.problems.protocol import Predict, Tunable, ValidationScores

_USUAL_L2 = 1.0  # for vectors of mean squared length 1
_MAX_ITERATIONS = 25
_TOLERANCE = 0.05
_ROWS_AT_ONCE = 20_000  # that the components are measured on, and that are turned together


class PrincipalComponents:
    """Vectors centred, scaled and rotated to their principal components, on which L-BFGS needs few steps."""

    def __init__(self, vectors: Floats, n_training: int) -> None:
        """Measure the first `n_training` vectors, and transform them all."""
        sample = vectors[: min(n_training, _ROWS_AT_ONCE)].astype(np.float32)
        self._mean = sample.mean(axis=0)
        variances = sample.var(axis=0)
        scales = 1 / np.sqrt((variances + variances.mean() + 1e-12) * len(variances) / 2)
        sample = (sample - self._mean) * scales
        self._projection = scales[:, None] * np.linalg.eigh(sample.T @ sample)[1]
        # The components come in rising order of variance. A last column of ones is for the bias.
        self.rows = np.ones((len(vectors), len(scales) + 1), np.float32)
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            self.rows[part, :-1] = (vectors[part] - self._mean) @ self._projection

    def weights_for_vectors(self, weights: Floats) -> Floats:
        """Turn weights for `rows` into weights for the vectors as they came. The bias is last in both."""
        vector_weights = self._projection @ weights[:-1]
        bias = weights[-1] - self._mean @ vector_weights
        return np.vstack([vector_weights, bias]).astype(np.float32)


class DenseProblem(Tunable):
    """Multinomial logistic regression on dense rows."""

    default_l2 = strongest_l2 = _USUAL_L2
    tunes_l2 = calibrates = True
    resumes_first_trial = True  # so few iterations do not converge from nothing

    def __init__(self, rows: Floats, targets: Floats) -> None:
        """Take the training rows. `targets` is (n_rows, n_labels): each row's distribution times its weight."""
        self._rows, self._targets = rows, targets

    @property
    def can_run_concurrently(self) -> bool:
        return False  # matrix products use every core already

    def solve(self, l2: float, initial: Fit | None = None, is_rough: bool = False) -> Fit:
        start = None if initial is None else Fit(initial.weights.astype(np.float32))
        objective = DenseObjective(self._rows, self._targets, l2)
        return train(objective, "lbfgs", max_iter=_MAX_ITERATIONS, tol=_TOLERANCE, start=start)

    def weight_table(self, weights: Floats) -> Floats:
        """Return a fit's weights by column and label."""
        return weights.reshape(self._rows.shape[1], -1).astype(np.float32)

    def scores(self, weights: Floats, rows: Floats) -> Floats:
        """Return the score of each label for some other rows."""
        return rows @ self.weight_table(weights)

    def predictor(self, rows: Floats, targets: Floats) -> Predict:
        """Return a function from weights to their predictions for these validation rows."""

        def predict(weights: Floats) -> ValidationScores:
            scores = self.scores(weights, rows).astype(float)
            return ValidationScores(scores.argmax(axis=1), scores, targets.argmax(axis=1), targets.sum(axis=1))

        return predict
