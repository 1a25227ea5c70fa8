"""Inputs on which a plain exp() overflows, and a column that stalls a plain gradient step."""

import numpy as np

from maxent_nlp import Classifier

wide = [[f"{label}{n}" for n in range(5000)] for label in "ab"]
for title, rows in ("Separable", [["a"], ["b"]]), ("5,000 active features", wide):
    for trainer in "gis", "iis", "gd", "newton", "lbfgs":
        model = Classifier("tokens", trainer=trainer, l2=0, max_iter=200).fit(rows, ["a", "b"])
        print(f"{title}, no prior, {trainer}: P(a | first row) = {model.predict_proba(rows)[0, 0]:.4f}")

rng = np.random.default_rng(0)
prices = rng.normal(1e6, 1e5, 500)
rows, labels = [{"price": price} for price in prices], np.where(prices > 1e6, "dear", "cheap")
model = Classifier([{"feature": "number(price)", "value": "real"}]).fit(rows, labels)
print(f"A column near 1e6: accuracy {model.score(rows, labels):.1%}; {model.training_['stopped']}")
