"""Draws images/convergence.png: how far each trainer is from the optimum after each iteration. Needs matplotlib."""

from pathlib import Path

import numpy as np

from maxent_nlp import Classifier, read_corpus
from maxent_nlp.objective.flat import FlatObjective
from maxent_nlp.store.shard import Shard
from maxent_nlp.trainers.registry import FLAT_TRAINERS, train

DOCS = Path(__file__).resolve().parent
L2, FLOOR = 1.0, 1e-10


def curves(iterations=1000):
    """By trainer, the objective's relative excess over its minimum, from the start."""
    texts, labels = read_corpus(DOCS.parent / "corpora" / "sentiment_en.tsv")
    model = Classifier(["word[i]", "word[i], word[i+1]"], l2=L2).fit(texts, labels).model_
    targets = np.array([model.classes.index(label) for label in labels], np.int32)
    shard = Shard(model.matrix(model.spec.tokenize(texts)), targets, np.ones(len(texts)))
    objective = FlatObjective([shard], model.layout, L2)

    def value(weights):
        return objective.loss_gradient(weights)[0]

    def values(trainer):
        found = [value(np.zeros(model.layout.n_weights))]
        train(
            objective,
            trainer,
            max_iter=iterations,
            tol=1e-12,
            on_iteration=lambda fit: found.append(value(fit().weights)),
        )
        return np.array(found)

    least = value(train(objective, "newton", tol=1e-10).weights)
    return {trainer: np.maximum(values(trainer) / least - 1, FLOOR / 10) for trainer in FLAT_TRAINERS}


def draw(by_trainer, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for trainer, curve in by_trainer.items():
        axes.loglog(range(1, len(curve)), curve[1:], label=trainer)
    axes.set(xlabel="iteration", ylabel="objective / minimum − 1", ylim=(FLOOR, None))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    draw(curves(), DOCS / "images" / "convergence.png")
