"""Evidence shows a word together with whatever negates or weakens it."""

import pytest

from maxent_nlp import Classifier, load, read_corpus
from maxent_nlp.inspection import try_template
from maxent_nlp.inspection.reviewing import review


@pytest.mark.usefixtures("both_routes")
@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ("这家店不太好吃", "不太好吃"),
        ("我觉得有点贵", "有点贵"),
        ("它不是不好吃", "不是不好吃"),
        ("不辣，好吃", "好吃"),
        ("The soup is not really all that good", "not really all that good"),
        ("It is far from over the moon", "far from over the moon"),
        ("It was a bit dirty", "a bit dirty"),
        ("I <b>never</b> liked it", "never</b> liked"),
        ("No doubt it is good", "good"),
    ],
)
def test_explain(text, evidence):
    why = load("sentiment").explain(text)
    assert evidence in [reason.matched for reason in why.reasons]
    assert evidence in [word["text"] for word in why.to_dict()["words"] if word["effect"]]


@pytest.mark.parametrize(
    ("template", "text", "matched"),
    [
        ("word[i] in positive_words and negated[i]", "菜不太好吃", ("不太好吃",)),
        ("word[i] if degree[i] == -1", "it is slightly dirty", ("slightly dirty",)),
        ("any(valence[:] == 1)", "not good, but lovely", ("not good", "lovely")),
        ("word[i] == 'good'", "not good", ("good",)),  # this template does not see the negator
    ],
)
def test_try(template, text, matched):
    assert [firing.matched for firing in try_template(template, text).templates[0].firings] == [matched]


@pytest.mark.parametrize(
    ("language", "text", "phrase"), [("zh", "不太好吃", "不太好吃"), ("en", "It is not good", "not good")]
)
def test_a_trained_model_and_review(corpora, language, text, phrase):
    corpus = read_corpus(corpora / f"sentiment_{language}.tsv")
    reasons = Classifier().fit(corpus).explain(text).reasons
    assert [reason.matched for reason in reasons if reason.feature == "negated praise"] == [phrase]
    rows = review([*corpus.texts, text], [*corpus.labels, "1"]).rows
    assert [phrase in row["words"] for row in rows if row["text"] == text] == [True]
