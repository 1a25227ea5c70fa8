"""One example a call gives what a batch gives. In the interpreter, every index is checked too."""

import itertools
import random
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from features import naive

from maxent_nlp import Classifier, Tagger, TemplateVectorizer, read_corpus
from maxent_nlp.engine.one_example import MAX_CODES
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime import kernels

ODD = [
    *("", " ", "\n", "zzzz", "Sooo goood", "isn't cannot they'd've", "&amp; <b>bad</b>", "#NotHappy :) www.a.com"),
    *("這家店不太好", "我 不 高兴", "ﷺ ㎏ e\u0301 👍🏽", "\ud800 good", "a\0b"),
    *("#sooobad ❤\ufe0f", "<p>not</p> &#22909;", "Sooo 好 #很好# &lt;3"),
]
LONG = ["not " * 300, "好" * (MAX_CODES - 1), "bad, " * 1000, "#aB " * 1000]


@pytest.fixture(params=["interpreted", "compiled"])
def one_call(request, monkeypatch, compiled):
    """Return a function that switches the fast path on. It returns a list that grows with each batch after that."""

    def switch():
        batches = []
        monkeypatch.setattr(kernels.Kernel, "is_loaded", True)
        monkeypatch.setattr(kernels.Kernel, "code_for", lambda self, arguments: None)
        monkeypatch.setattr(kernels.Kernel, "__call__", lambda self, *given: getattr(self, request.param)(*given))
        for kind in ClassificationModel, TaggingModel:
            monkeypatch.setattr(kind, "matrix", lambda *given, matrix=kind.matrix: batches.append(1) or matrix(*given))
        return batches

    return switch


@pytest.mark.parametrize(
    "templates", ["fast", "default", "sentiment", "tokens", ["stem[i]", "len(text)", "'!' in text"]]
)
@pytest.mark.parametrize("language", ["en", "zh"])
def test_a_classifier(corpora, templates, language, one_call):
    corpus = read_corpus(corpora / f"sentiment_{language}.tsv")
    model, usual = Classifier(templates).fit(corpus.part(0, 200)), corpus.texts[190:230]
    texts = usual + ODD + LONG
    probabilities, labels, unknown = model.predict_proba(texts), model.predict(texts), model.is_unknown(texts)
    batches = one_call()
    assert [model.predict(text) for text in usual] == labels[: len(usual)].tolist()
    model.predict("zzzz")
    assert not batches or isinstance(templates, list)
    np.testing.assert_array_equal([model.predict_proba(text) for text in texts], probabilities)
    np.testing.assert_array_equal(np.concatenate([model.predict([text]) for text in texts]), labels)
    assert [model.is_unknown(text) for text in texts] == unknown.tolist()


def suits_one_call(entry):
    """Tell whether a random template reads only the text, and has neither real values nor costly loops."""
    if {"pos", "x", "kind", "y"} & {*re.findall("[a-z]+", entry["feature"])} or entry.get("value") == "real":
        return False
    vectorizer = TemplateVectorizer({"lexicons": naive.LEXICONS, "features": [entry]}).fit(["a b"])
    return not vectorizer._model.spec.extractor.routines.program.costly_routines


@pytest.mark.parametrize("seed", range(12))
def test_random_templates(seed, one_call):
    rng = random.Random(seed)
    entries = (naive.Maker(rng, tagging=False).feature().entry for _ in range(100))
    features = [*itertools.islice(filter(suits_one_call, entries), 4), {"name": "words", "feature": "word[i]"}]
    texts = [naive.random_row(rng)["text"] for _ in range(40)]
    model = Classifier({"lexicons": naive.LEXICONS, "features": features}).fit(texts[:30], [*"abc"] * 10)
    expected = model.predict_log_proba(texts)
    batches = one_call()
    np.testing.assert_array_equal([model.predict_log_proba(text) for text in texts], expected)
    assert len(batches) < len(texts) / 2


@pytest.mark.parametrize("corpus", ["pos_en.txt", "pos_zh.txt", "entities_en.jsonl", "entities_zh.jsonl"])
def test_a_tagger(corpora, corpus, one_call):
    corpus = read_corpus(corpora / corpus)
    model, usual = Tagger().fit(corpus.part(0, 20)), corpus.texts[15:24]
    sentences = [*usual, *ODD, [], [""], ["a b", "", "好"], {"word": ["Hi"]}, ["a"] * 513]
    expected = model.predict(sentences)
    batches = one_call()
    assert [model.predict([sentence])[0] for sentence in usual] == expected[: len(usual)]
    assert not batches
    assert [model.predict([sentence])[0] for sentence in sentences] == expected
    assert model.predict(ODD[5]) == expected[len(usual) + 5]


def test_threads_share_a_model_while_it_adds_new_characters(corpora):
    corpus = read_corpus(corpora / "sentiment_zh.tsv")
    expected = Classifier().fit(corpus).predict_proba(corpus.texts)
    with ThreadPoolExecutor(8) as threads:
        probabilities = [*threads.map(Classifier().fit(corpus).warm_up().predict_proba, corpus.texts)]
    np.testing.assert_array_equal(probabilities, expected)


def test_an_answer_does_not_change_with_the_next_call(corpora):
    model = Classifier().fit(read_corpus(corpora / "sentiment_en.tsv")).warm_up()
    labels, scores = model.predict(["I love it"]), model.model_.scores(["I love it"])[0]
    before = labels.tolist(), scores.tolist()
    model.predict(["I hate it"])[:] = "x"
    assert (labels.tolist(), scores.tolist()) == before
    assert model.predict(["I hate it"])[0] in model.classes_


def test_a_row_with_an_aspect_scores_alone_as_in_a_batch(corpora):
    corpus = read_corpus([corpora / "aspects_en.tsv", corpora / "aspects_zh.tsv"])
    model = Classifier().fit(corpus).warm_up()
    rows = [*corpus.texts, {"text": "<b>bad</b> tea " + "and " * 150, "aspect": "tea"}, {"text": "", "aspect": "tea"}]
    assert model.model_.fast_path is not None
    assert [model.predict_proba(row).tolist() for row in rows] == model.predict_proba(rows).tolist()
