"""One example a call gives what a batch gives. In the interpreter, every index is checked too."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from features import naive

from maxent_nlp import Classifier, Tagger, read_corpus
from maxent_nlp.engine.one_example import MOST_CODES
from maxent_nlp.model import one_at_a_time
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime import kernels

ODD = [
    *("", " ", "\n", "zzzz", "Sooo goood", "isn't cannot they'd've", "&amp; <b>bad</b>", "#NotHappy :) www.a.com"),
    *("這家店不太好", "我 不 高兴", "ﷺ ㎏ e\u0301 👍🏽", "\ud800 good", "a\0b", "not " * 300, "好" * (MOST_CODES - 1)),
    "bad, " * 1000,
]


@pytest.fixture(params=["interpreted", "compiled"])
def one_call(request, monkeypatch):
    """Call it with a fitted model. It returns a list that grows with each example left to a batch."""

    def switch():
        def call(self, *arguments, work=0):
            is_interpreted = request.param == "interpreted" and work < kernels.ALWAYS_COMPILED
            return (self.interpreted if is_interpreted else self.compiled())(*arguments)

        left = []
        monkeypatch.setattr(one_at_a_time, "fuses", lambda work: True)
        monkeypatch.setattr(kernels.Kernel, "__call__", call)
        for kind in ClassificationModel, TaggingModel:
            monkeypatch.setattr(kind, "matrix", lambda *given, own=kind.matrix: left.append(1) or own(*given))
        return left

    kernels.expect(kernels.ALWAYS_COMPILED)
    return switch


@pytest.mark.parametrize(
    "templates", ["fast", "default", "sentiment", "tokens", ["stem[i]", "len(text)", "'!' in text"]]
)
@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_classifier(corpora, templates, language, one_call):
    corpus = read_corpus(corpora / f"sentiment_{language}.tsv")
    model, usual = Classifier(templates).fit(corpus.part(0, 200)), corpus.texts[190:230]
    texts = usual + ODD
    chances, labels, unknown = model.predict_proba(texts), model.predict(texts), model.is_unknown(texts)
    left = one_call()
    assert [model.predict(text) for text in usual] == labels[: len(usual)].tolist()
    assert len(left) <= 2 * unknown[: len(usual)].sum() + 2 * len(usual) * isinstance(templates, list)
    np.testing.assert_array_equal([model.predict_proba(text) for text in texts], chances)
    np.testing.assert_array_equal(np.concatenate([model.predict([text]) for text in texts]), labels)
    assert [model.is_unknown(text) for text in texts] == unknown.tolist()


@pytest.mark.parametrize("seed", range(12))
def test_random_templates(seed, one_call):
    rng = random.Random(seed)
    entries = [naive.Maker(rng, tagging=False).feature().entry for _ in range(30)]
    columns = {"pos", "x", "kind", "y"}
    entries = [e for e in entries if not columns & {*re.findall("[a-z]+", e["feature"])} and e.get("value") != "real"]
    texts = [naive.random_row(rng)["text"] for _ in range(40)]
    model = Classifier({"lexicons": naive.LEXICONS, "features": entries[:4]}).fit(texts[:30], [*"abc"] * 10)
    expected = model.predict_log_proba(texts)
    one_call()
    np.testing.assert_array_equal([model.predict_log_proba(text) for text in texts], expected)


@pytest.mark.parametrize("corpus", ["pos_en.txt", "pos_zh.txt", "entities_en.jsonl", "entities_zh.jsonl"])
def test_a_tagger(corpora, corpus, one_call):
    corpus = read_corpus(corpora / corpus)
    model, usual = Tagger().fit(corpus.part(0, 20)), corpus.texts[15:24]
    sentences = [*usual, *ODD[:-3], [], [""], ["a b", "", "好"], {"word": ["Hi"]}, ["a"] * 513]
    expected = model.predict(sentences)
    left = one_call()
    assert [model.predict([sentence])[0] for sentence in usual] == expected[: len(usual)]
    assert not left
    assert [model.predict([sentence])[0] for sentence in sentences] == expected
    assert model.predict(ODD[5]) == expected[len(usual) + 5]


def test_threads_share_a_model_while_it_meets_new_characters(corpora):
    corpus = read_corpus(corpora / "sentiment_zh.tsv")
    expected = Classifier().fit(corpus).predict_proba(corpus.texts)
    with ThreadPoolExecutor(8) as pool:
        found = [*pool.map(Classifier().fit(corpus).warm_up().predict_proba, corpus.texts)]
    np.testing.assert_array_equal(found, expected)


def test_an_answer_does_not_change_with_the_next_call(corpora):
    model = Classifier().fit(read_corpus(corpora / "sentiment_en.tsv")).warm_up()
    labels, scores = model.predict(["I love it"]), model.model_.scores(["I love it"])[0]
    before = labels.tolist(), scores.tolist()
    model.predict(["I hate it"])[:] = "x"
    assert (labels.tolist(), scores.tolist()) == before
    assert model.predict(["I hate it"])[0] in model.classes_
