import numpy as np

from maxent_nlp import Classifier


def topical_texts(per_label, seed):
    """Return texts sorted by label, of which most words are common to all four labels."""
    random = np.random.default_rng(seed)
    labels = np.arange(4).repeat(per_label)
    words = [[*random.integers(0, 40, 10), *random.integers(0, 30, 5) + 100 * (label + 1)] for label in labels]
    return [" ".join(f"w{word}" for word in row) for row in words], labels.tolist()


def test_a_tiny_model_fed_one_label_after_another_ends_near_a_refit():
    (texts, labels), (new_texts, new_labels) = topical_texts(2, seed=0), topical_texts(15, seed=1)
    model = Classifier().fit(texts, labels)
    for text, label in zip(new_texts, new_labels, strict=True):
        model.update([text], [label])
    refit = Classifier().fit(texts + new_texts, labels + new_labels)
    unseen = topical_texts(250, seed=2)
    assert model.score(*unseen) > refit.score(*unseen) - 0.015
