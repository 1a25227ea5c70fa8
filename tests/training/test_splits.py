import random

import numpy as np
import pytest

from maxent_nlp import Classifier, CorpusError
from maxent_nlp.data.copies import MinHashSignatures
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.errors import MaxentWarning
from maxent_nlp.training.splits import hold_out, split_into_folds

EDITS = {
    "retweet": lambda text, n: f"RT {text}",
    "ticket": lambda text, n: f"{text} (ticket #{n * 7919})",
    "mention": lambda text, n: f"@u{n} {text}",
    "signature": lambda text, n: f"{text} Thanks!",
    "case": lambda text, n: text.upper() + ".",
}


def random_texts(n, letters="abcdefghijklmnopqrstuvwxyz", length=5):
    rng = random.Random(0)
    return [" ".join("".join(rng.choices(letters, k=length)) for _ in range(14)) for _ in range(n)]


def test_chinese_texts_that_differ_in_punctuation_or_spaces_are_copies():
    same = ["很好吃送得快", "很好吃，送得快！", "很好吃,送得快!", "“很好吃”\u3000送得快……", "【很好吃】、送得快。～"]
    assert len(set(MinHashSignatures.of(same).fingerprints.tolist())) == 1
    different = ["二〇一", "二一", "二１一", "二一😀", "二一😡"]
    assert len(set(MinHashSignatures.of(different).groups().tolist())) == len(different)


@pytest.mark.usefixtures("both_routes")
@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("script", [{}, {"letters": [*map(chr, range(0x4E00, 0x5200))], "length": 2}])
def test_near_copies_share_a_group_and_other_texts_do_not(edit, script):
    texts = random_texts(200, **script)
    groups = MinHashSignatures.of(texts + [EDITS[edit](text, n) for n, text in enumerate(texts)]).groups()
    assert (groups[:200] == groups[200:]).mean() > 0.93 and len(set(groups[:200].tolist())) == 200


def test_splits_are_stratified_and_keep_copies_together():
    texts, labels = random_texts(1100), [0] * 1000 + [1] * 100
    data = Dataset.of(texts + [text.upper() for text in texts], labels * 2)
    held = hold_out(data, 0.2).validation
    assert held.label_counts().tolist() == [400, 40] and len({text.lower() for text in held.examples}) == 220
    for fold in split_into_folds(data, 4)[0]:
        assert fold.label_counts().tolist() == [500, 50] and len({text.lower() for text in fold.examples}) == 275


def test_near_copies_of_noise_are_estimated_at_chance():
    texts, labels = random_texts(500), np.random.default_rng(0).integers(2, size=500).tolist()
    copies = [edit(text, n) for edit in EDITS.values() for n, text in enumerate(texts)]
    assert Classifier().fit(copies, labels * len(EDITS)).training_["held_out_accuracy"] < 0.62


def test_dev_examples_that_training_has_are_left_out():
    texts, labels = random_texts(300), [0, 1] * 150
    with pytest.warns(MaxentWarning, match="Left out 50 of 150 dev examples"):
        model = Classifier().fit(texts[:200], labels[:200], dev=(texts[150:], labels[150:]))
    assert model.training_["held_out_examples"] == 100
    with pytest.raises(CorpusError, match="Every dev example"):
        Classifier().fit(texts, labels, dev=(texts[:50], labels[:50]))
