"""Six trainers find one model; its expectations match the data's; with two labels it is logistic regression."""

import numpy as np

from maxent_nlp import Classifier

# Rows recur with both labels, so no weights separate them and the optimum is finite even with no prior.
rng = np.random.default_rng(0)
present = rng.random((200, 4)) < 0.5
labels = (rng.random(200) < 1 / (1 + np.exp(present @ [-1.5, 1, -0.5, 0.5]))).astype(int)
rows = [["always", *(name for name, holds in zip("abcd", row, strict=True) if holds)] for row in present]

reference = Classifier("tokens", trainer="newton", l2=1).fit(rows, labels).predict_proba(rows)
for trainer in "gis", "iis", "gd", "newton", "lbfgs", "sdca":
    model = Classifier("tokens", trainer=trainer, l2=1).fit(rows, labels)
    difference = np.abs(model.predict_proba(rows) - reference).max()
    print(f"{trainer:6} {len(model.history_):5} iterations, probabilities within {difference:.1e} of Newton's")

model = Classifier("tokens", l2=0, tol=1e-8).fit(rows, labels)
found = model.constraints(rows, labels)
print(f"With no prior, expectations differ by at most {found.largest_gap:.1e}")
print(f"Greatest entropy {found.conditional_entropy:.6f}, greatest log-likelihood {found.log_likelihood:.6f}")

# Logistic regression, by iteratively reweighted least squares.
x, w = np.column_stack([np.ones(len(rows)), present]), np.zeros(5)
for _ in range(20):
    p = 1 / (1 + np.exp(-x @ w))
    w += np.linalg.solve(x.T * (p * (1 - p)) @ x, x.T @ (labels - p))
print(f"Logistic regression differs by at most {np.abs(model.predict_proba(rows)[:, 1] - p).max():.1e}")
