"""Columns that the templates read: numbers, tags, and the text as a container."""

import math
import random

import pytest

from maxent_nlp import Classifier, CorpusError, Tagger, Templates, load
from maxent_nlp.text.values import read_number


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("$5000", 5000),
        ("￥1,200.50", 1200.5),
        ("-$5", -5),
        ("$-5", -5),
        ("5 €", 5),
        ("US$ 7", 7),
        ("30元", 30),
        ("12%", 12),
    ],
)
def test_an_amount_is_a_number(cell, number):
    assert read_number(cell) == number


@pytest.mark.parametrize("cell", ["$", "-$-5", "A380", "5 kg", "1,2", "$5-$10"])
def test_other_cells_are_not(cell):
    assert math.isnan(read_number(cell))


@pytest.mark.parametrize("templates", [None, ["price > 500"]])
def test_a_model_learns_from_amounts(templates):
    rows = [{"price": f"${price:,}"} for price in range(50, 1050, 25)]
    model = Classifier(templates).fit(rows, [price > 500 for price in range(50, 1050, 25)])
    assert model.predict([{"price": "$5000"}, {"price": "$7"}]).tolist() == [True, False]


def test_a_column_of_unreadable_numbers_is_refused():
    with pytest.raises(CorpusError, match=r"'weight' as a number.*'5 kg'"):
        Classifier(["weight > 6"]).fit([{"weight": "5 kg"}, {"weight": "7 kg"}], [0, 1])
    Classifier(["weight > 6"]).fit([{"weight": cell} for cell in ("5", "7", "n/a", "n/a", "n/a")], [0, 1, 0, 0, 1])


@pytest.mark.parametrize("column", ["pos", "col1"])
def test_tags_of_another_set_are_refused(column, tmp_path):
    rows = [{"word": ["the", f"dog{n}", "ran"], column: ["DT", "NN", "VBD"]} for n in range(20)]
    tagger = Tagger([f"{column}[i]"]).fit(rows, [["B", "I", "O"]] * 20)
    classifier = Classifier([f"{column}[i] == 'NN'"]).fit(rows, [0, 1] * 10)
    tagger.save(tmp_path / "tagger.maxent")
    for model in tagger, classifier, load(tmp_path / "tagger.maxent"):
        with pytest.raises(CorpusError, match=r"DET, NOUN, VERB.*another tag set \(DT, NN, VBD\)"):
            model.predict([rows[0] | {column: ["DET", "NOUN", "VERB"]}])
        assert len(model.predict([rows[0] | {column: ["DT", "NNS", "VBD"]}])) == 1
        assert len(model.predict([{"word": ["Run", "!"], column: ["VB", "."]}])) == 1


def test_a_column_of_words_is_no_tag_set():
    rows = [{"word": ["the", f"dogs{n}"], "lemma": ["the", f"dog{n}"]} for n in range(20)]
    tagger = Tagger(["lemma[i]"]).fit(rows, [["B", "I"]] * 20)
    assert len(tagger.predict([{"word": ["some", "cats"], "lemma": ["some", "cat"]}])) == 1


@pytest.mark.usefixtures("both_routes")
@pytest.mark.parametrize("n_words", [5, 600])
def test_values_are_found_in_the_text_as_a_plain_search_finds_them(n_words):
    rng = random.Random(0)
    words = ["".join(rng.sample("abcdefghIJ", k=rng.randint(1, 4))) for _ in range(n_words)]
    text = " ".join(words)
    found = Templates.parse("raw[i] if raw[i] in text")[0].features(text)
    assert {word for (word,) in found} == {word for word in words if word in text.lower()}
