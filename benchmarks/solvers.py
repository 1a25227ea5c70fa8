"""The trainers alone, beside NLTK and LIBLINEAR, on sst2: solvers.py DATA [NUMBER_OF_EXAMPLES]

Every time starts from a built matrix, or from NLTK's built encoding.
"""

import math
import sys
import time
import warnings
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
from peers import read, sklearn_features
from scipy.sparse import csr_matrix
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.jobs import job_of
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.registry import train

C = 10.0  # with two labels and a weight for each, l2 = 2 / C
EXCESS = 1e-3  # how near to the least objective value, relatively, every solver must come
TOLERANCES = [10 ** (-k / 4) for k in range(-8, 33)]


class Row(NamedTuple):
    task: str
    ours: str
    seconds: float
    peer: str
    peer_seconds: float

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds


def best_time(job, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def as_shards(matrix, targets):
    return [Shard(Matrix.from_scipy(matrix), targets, np.ones(len(targets)))]


def per_iteration(job, few, many, repeats):
    """The difference between a long and a short run, which leaves out setting up."""
    return (best_time(partial(job, many), repeats) - best_time(partial(job, few), repeats)) / (many - few)


def scaling_rows(texts, targets):
    """Words as features, observed pairs, no prior."""
    from nltk.classify import maxent

    features = [dict.fromkeys(text.split(), True) for text in texts]
    pairs, matrix = list(zip(features, targets.tolist(), strict=True)), DictVectorizer().fit_transform(features)
    shards = as_shards(matrix, targets)
    seen = csr_matrix(matrix.T @ np.eye(2)[targets])
    objective = FlatObjective(shards, WeightLayout.listed(seen.indptr.astype(np.int64), seen.indices, 2), 0.0)

    def ours(name, iterations):
        assert len(train(objective, name, max_iter=iterations, tol=0).history) == iterations

    def theirs(name, encoding, iterations):
        # NLTK counts from 1, so it stops one short of max_iter.
        maxent.MaxentClassifier.train(pairs, name, trace=0, encoding=encoding, max_iter=iterations + 1)

    for name, kind in ("gis", maxent.GISEncoding), ("iis", maxent.BinaryMaxentFeatureEncoding):
        seconds = per_iteration(partial(ours, name), 10, 110, repeats=3)
        peer_seconds = per_iteration(partial(theirs, name, kind.train(pairs)), 1, 4, repeats=1)
        yield Row("one iteration", name, seconds, f"NLTK {name}", peer_seconds)


def solver_rows(task, matrix, targets):
    """Our fastest trainer beside each of LIBLINEAR's solvers for L2-penalised logistic regression."""
    shards, layout, signs = as_shards(matrix, targets), WeightLayout.dense(matrix.shape[1], 2), 2 * targets - 1

    def value(w):
        return np.logaddexp(0, -signs * (matrix @ w)).sum() + w @ w / (2 * C)

    def ours(name, tol, passes=None):
        fit = train(FlatObjective(shards, layout, 2 / C), name, tol=tol, max_iter=passes, certify=False)
        by_label = fit.weights.reshape(-1, 2)
        return by_label[:, 1].astype(float) - by_label[:, 0]

    def liblinear(dual, tol, passes=10_000):
        how = {"C": C, "dual": dual, "tol": tol, "fit_intercept": False, "max_iter": passes, "random_state": 0}
        return LogisticRegression(solver="liblinear", **how).fit(matrix, targets).coef_[0]

    def seconds_to_goal(solve):
        """At the loosest tolerance that reaches the goal, and cut short at the first pass that does."""
        loosest = next((tol for tol in TOLERANCES if value(solve(tol)) <= goal), None)
        if loosest is None:
            return math.inf
        fewest = next(passes for passes in count(1) if value(solve(loosest, passes)) <= goal)
        return best_time(partial(solve, loosest, fewest), repeats=9)

    goal = min(value(liblinear(False, 1e-8)), value(ours("newton", 1e-6))) * (1 + EXCESS)
    seconds, name = min((seconds_to_goal(partial(ours, name)), name) for name in ("sdca", "lbfgs", "newton"))
    for peer, dual in ("LIBLINEAR dual", True), ("LIBLINEAR primal", False):
        yield Row(task, name, seconds, peer, seconds_to_goal(partial(liblinear, dual)))


def run(data_folder, n_examples=None):
    texts, labels = (column[:n_examples] for column in read(Path(data_folder) / "sst2" / "train.tsv"))
    targets = np.unique(labels, return_inverse=True)[1].astype(np.int32)
    with job_of(math.inf), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        rows = list(scaling_rows(texts, targets))
        for task, with_characters in ("tf-idf of words", False), ("tf-idf of words and characters", True):
            rows += solver_rows(task, sklearn_features(texts, with_characters).fit_transform(texts).tocsr(), targets)
    return rows


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("| Task | Ours | ms | Peer | ms | Ratio |\n|---|---|---|---|---|---|")
    for row in run(sys.argv[1], *map(int, sys.argv[2:3])):
        times = f"{1e3 * row.seconds:.2f} | {row.peer} | {1e3 * row.peer_seconds:.1f} | {row.ratio:.1f}×"
        print(f"| {row.task} | {row.ours} | {times} |")
