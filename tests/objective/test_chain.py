"""Decoding against enumeration, and the CRF's gradient against finite differences."""

import itertools
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.estimators.tagger import Tagger
from maxent_nlp.objective.chain.likelihood import ChainObjective
from maxent_nlp.store.shard import Shard

pytestmark = pytest.mark.usefixtures("both_routes")

FIRST_ORDER = [
    "word[i]",
    "word[i+1]",
    "y[i-1]",
    "word[i], y[i-1]",
    "word[i] == 'a' and y in ['A', 'B']",
    "y[i-1] in ['A', BOS] and word[i-1] != 'b'",
    "y[i-1] == y",
    "word[i] if y[i-1] != 'C' and y == 'B'",
    {"feature": "len(word[i]) if y[i-1] == 'B'", "value": "real"},
]
SECOND_ORDER = [*FIRST_ORDER, "y[i-2]", "y[i-2], y[i-1]", "word[i], y[i-2]", "y[i-2] == y and word[i] == 'b'"]
KINDS = [("crf", FIRST_ORDER), ("memm", FIRST_ORDER), ("memm", SECOND_ORDER), ("crf", ["word[i]"])]
SENTENCES = [["a", "b", "cc", "a", "new"], [], ["b"], ["cc", "a"]]


def random_corpus(seed=0, tags="ABC"):
    rng = random.Random(seed)
    sentences = [rng.choices(["a", "b", "cc"], k=rng.randint(1, 5)) for _ in range(40)]
    return sentences, [rng.choices(tags, k=len(sentence)) for sentence in sentences]


def with_random_weights(kind, templates, pairs=None):
    model = Tagger(templates, model=kind, trainer="lbfgs", max_iter=1, pairs=pairs).fit(*random_corpus()).model_
    return Tagger().adopt(replace(model, weights=np.random.default_rng(1).normal(size=len(model.weights))))


def enumerate_paths(model, sentence):
    """Every sequence with its unnormalised score, from the local scores alone."""
    paths = np.array(list(itertools.product(range(len(model.classes)), repeat=len(sentence))), int)
    local = model.local_scores(model.tokens([sentence] * len(paths)), paths.ravel())
    if model.is_markov:
        local = local - logsumexp(local, axis=1, keepdims=True)
    return paths, local[np.arange(paths.size), paths.ravel()].reshape(paths.shape).sum(axis=1)


@pytest.mark.parametrize("fixed", [{}, {0: "B", -1: "B"}])
@pytest.mark.parametrize(("kind", "templates"), KINDS)
def test_decoding_equals_enumeration(kind, templates, fixed):
    tagger = with_random_weights(kind, templates)
    model, all_fixed = tagger.model_, [fixed if sentence else None for sentence in SENTENCES]
    best, marginals = tagger.predict(SENTENCES, all_fixed), tagger.predict_proba(SENTENCES, all_fixed)
    nbest = tagger.nbest(SENTENCES, 300, all_fixed)
    assert (best[1], marginals[1].shape, nbest[1]) == ([], (0, 3), [([], 1.0)])
    for n in 0, 2, 3:
        paths, scores = enumerate_paths(model, SENTENCES[n])
        kept = (paths[:, list(fixed)] == 1).all(axis=1)
        paths, p = paths[kept], np.exp(scores[kept] - logsumexp(scores[kept]))
        by_path = dict(zip(map(tuple, tagger.classes_[paths]), p, strict=True))
        assert by_path[tuple(best[n])] == pytest.approx(p.max())
        assert_allclose(marginals[n], np.einsum("p,ptk->tk", p, np.eye(3)[paths]), atol=1e-12)
        assert {tuple(tags): chance for tags, chance in nbest[n]} == pytest.approx(by_path)
        assert_allclose([chance for _, chance in nbest[n]], np.sort(p)[::-1])
        assert_allclose([chance for _, chance in tagger.nbest(SENTENCES, 4, all_fixed)[n]], np.sort(p)[::-1][:4])


@pytest.mark.parametrize("pairs", ["all", "observed"])
def test_crf_loss_and_gradient(pairs):
    model, (sentences, tags) = with_random_weights("crf", FIRST_ORDER, pairs).model_, random_corpus(2)
    weights = np.array([1, 0.5, 2, 1, 3, 1])
    data = Dataset.like(model, (sentences[:6], tags[:6], weights))
    parts = data.split(np.arange(2), np.arange(2, 6))
    objective = ChainObjective([Shard.of(p, model.matrix(model.tokens(p.examples))) for p in parts], model.layout, l2=0)
    loss, gradient = objective.loss_gradient(model.weights)
    expected = 0.0
    for sentence, row, weight in zip(sentences, tags, weights, strict=False):
        paths, scores = enumerate_paths(model, sentence)
        expected += weight * (logsumexp(scores) - scores[paths.tolist().index([*map("ABC".index, row)])])
    assert loss == pytest.approx(expected)
    losses = [
        [objective.loss_gradient(model.weights + s * step)[0] for s in (1, -1)] for step in np.eye(len(gradient)) / 1e5
    ]
    assert_allclose(gradient, np.subtract(*np.transpose(losses)) / 2e-5, atol=1e-6)


def test_local_scores_are_the_sum_of_column_weights_and_of_the_table():
    model = with_random_weights("memm", SECOND_ORDER).model_
    tokens, tags = model.tokens(SENTENCES[:1]), np.array([1, 0, 2, 1, 1])
    matrix, local, history = model.matrix(tokens).to_scipy().toarray(), model.local_scores(tokens, tags), [3, 3, *tags]
    columns, previous, before, labels, weights = model.weight_table()
    for i, row in enumerate(matrix):
        assert_allclose(row @ model.column_weights(np.arange(len(row)), history[i + 1], history[i]), local[i])
        applies = np.isin(previous, [-1, history[i + 1]]) & np.isin(before, [-1, history[i]])
        assert_allclose(np.bincount(labels, row[columns] * weights * applies, 3), local[i])


@pytest.mark.parametrize(
    ("template", "key"),
    [
        ("word[i], y[i-1]", lambda word, before, previous, y: (word, previous, y)),
        ("y[i-2], y[i-1]", lambda word, before, previous, y: (before, previous, y)),
        ("y[i-1] == y", lambda word, before, previous, y: previous == y or None),
        ("y[i-2] in ['A', BOS]", lambda word, before, previous, y: y if before in "A^" else None),
        (
            "word[i] if y[i-1] != 'C' and y == 'B'",
            lambda w, _, previous, y: w if previous != "C" and y == "B" else None,
        ),
        (
            "word[i], y[i-1] if y[i-2] == 'A'",
            lambda w, before, previous, y: (w, previous, y) if before == "A" else None,
        ),
        (
            "y == 'A' and word[i] == 'a' or y[i-1] == 'B' and word[i] == 'b'",
            lambda word, before, previous, y: (y, word) == ("A", "a") or (previous, word) == ("B", "b") or None,
        ),
    ],
)
def test_each_indicator_has_its_own_weight(template, key):
    """`key` names the indicator that fires, if any. Keys and weights must pair off one to one."""
    model = with_random_weights("memm", {"bias": False, "features": [template]}).model_
    pairs = set()
    for sentence, row in zip(*random_corpus(), strict=True):
        local, history = model.local_scores(model.tokens([sentence]), [*map("ABC".index, row)]), ["^", "^", *row]
        for i, k in itertools.product(range(len(row)), range(3)):
            pairs.add((key(sentence[i], history[i], history[i + 1], "ABC"[k]), local[i, k]))
    assert all((name is None) == (weight == 0) for name, weight in pairs)
    assert len(pairs) == len(dict(pairs)) == len({weight for _, weight in pairs}) > 1


@pytest.mark.parametrize("trainer", ["sdca", "lbfgs", "newton", "iis"])
def test_unpenalised_markov_model_gives_the_relative_frequencies(trainer):
    sentences, tags = random_corpus()
    l2 = 0.01 if trainer == "sdca" else 0
    tagger = Tagger({"bias": False, "features": ["y[i-1]"]}, model="memm", trainer=trainer, l2=l2, tol=1e-5)
    counts = Counter(second for row in tags for first, second in itertools.pairwise(row) if first == "B")
    found = tagger.fit(sentences, tags).predict_proba([["a", "a"]], [{0: "B"}])[0][1]
    assert_allclose(found, [counts[tag] / counts.total() for tag in "ABC"], atol=5e-3)


def test_crf_optimum_is_crfsuites(tmp_path):
    pycrfsuite = pytest.importorskip("pycrfsuite")
    sentences, tags = random_corpus()
    everything = {"feature.possible_states": True, "feature.possible_transitions": True}
    trainer = pycrfsuite.Trainer(params={"c2": 0.5, "epsilon": 1e-9, "delta": 1e-12} | everything, verbose=False)
    for sentence, row in zip(sentences, tags, strict=True):
        trainer.append([[word] for word in sentence], row)
    trainer.train(str(tmp_path / "model"))
    peer = pycrfsuite.Tagger()
    peer.open(str(tmp_path / "model"))
    peer.set([[word] for word in SENTENCES[0]])
    ours = Tagger({"bias": False, "features": ["word[i]", "y[i-1] if y[i-1] != BOS"]}, l2=1).fit(sentences, tags)
    expected = [[peer.marginal(tag, i) for tag in "ABC"] for i in range(5)]
    assert_allclose(ours.predict_proba(SENTENCES)[0], expected, atol=1e-4)


@pytest.mark.parametrize("kind", ["crf", "memm"])
def test_a_sentence_of_ten_thousand_tokens(kind):
    words, tags = ["start", *["x"] * 9_999], ["A", "B", "C"] * 3_333 + ["A"]
    tagger = Tagger(["word[i]", "y[i-1]"], model=kind).fit([words], [tags])
    assert tagger.predict([words]) == [tags] == [tagger.nbest([words], 2)[0][0][0]]
    assert_allclose(tagger.predict_proba([words])[0].sum(axis=1), 1)


@pytest.mark.parametrize("pairs", ["all", "observed"])
def test_three_hundred_tags(pairs):
    rng = random.Random(0)
    rows = [rng.sample(range(300), 300) for _ in range(4)]
    tags = [row[start : start + 10] for row in rows for start in range(0, 300, 10)]
    sentences = [[f"w{tag}" for tag in row] for row in tags]
    tagger = Tagger("pos", pairs=pairs, max_iter=4).fit(sentences, tags)
    assert tagger.predict([["w170", "w299", "w0"], sentences[0]]) == [[170, 299, 0], tags[0]]
