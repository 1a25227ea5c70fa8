"""Several texts and an aspect in the engine, against plain Python and against each field as a text of its own."""

import random
from collections import Counter

import pytest
from features import naive

from maxent_nlp import Classifier, CorpusError, Tagger, TemplateError, Templates, TemplateVectorizer, attribute
from maxent_nlp.text.values import TOKEN_VALUES

WORDS = ["a", "b", "B", "not", "good", "very", "but", ",", "cat", "cats"]


def features(source, rows, value="count", **settings):
    """Return each row's features, as {combination: value}."""
    document = {"lexicons": naive.LEXICONS, "features": [{"feature": source, "value": value}], **settings}
    vectorizer = TemplateVectorizer(document)
    matrix = vectorizer.fit_transform(rows)
    spec = vectorizer.model_.spec
    return [dict(zip(map(spec.values_of, row.indices), row.data.tolist(), strict=True)) for row in matrix]


def marked(text, aspect, **offsets):
    """Return the tokens of the aspect, each with the token before it."""
    found = features("raw[i-1], raw[i] if distance[i] == 0", [{"text": text, "aspect": aspect, **offsets}])[0]
    return [" ".join(word for word in pair if isinstance(word, str)) for pair in found]


def random_rows(seed, keys):
    rng = random.Random(seed)
    rows = [{key: " ".join(rng.choices(WORDS, k=rng.choice([0, 1, 3, 6, 12]))) for key in keys} for _ in range(25)]
    return [row | {"aspect": rng.choice(["cat", "A b", "good", "dog", ""])} for row in rows]


def nearest(position, marks):
    """The signed distance to the nearest mark, which is positive in a tie."""
    return min((position - mark for mark in marks), key=lambda distance: (abs(distance), -distance))


@pytest.mark.usefixtures("both_routes")
@pytest.mark.parametrize("keys", [["title", "body"], ["title", "text", "answer"]])
@pytest.mark.parametrize("seed", range(3))
def test_the_four_values_agree_with_plain_python(seed, keys):
    rows = random_rows(seed, keys)
    expected_shared, expected_distances = [], []
    for row in rows:
        words_by_field = {key: row[key].lower().split() for key in keys}
        aspect, shared, distances = row["aspect"].lower().split(), Counter(), Counter()
        for key, words in words_by_field.items():
            others = {word for other in keys if other != key for word in words_by_field[other]}
            starts = [k for k in range(len(words)) if aspect and words[k : k + len(aspect)] == aspect]
            inside = [k + n for k in starts for n in range(len(aspect))]
            for k, word in enumerate(words):
                shared[key, word, str(word in others)] += 1
                if inside:
                    clauses = nearest(naive.clause(words, k), [naive.clause(words, mark) for mark in inside])
                    distances[key, word, str(nearest(k, inside)), str(clauses)] += 1
        expected_shared.append(shared)
        expected_distances.append(distances)
    assert features("field[i], word[i], shared[i]", rows) == expected_shared
    assert features("field[i], word[i], distance[i], aspect_clause[i]", rows) == expected_distances


@pytest.mark.usefixtures("both_routes")
@pytest.mark.parametrize(
    "source",
    [
        "ngrams(word, 1, 3)",
        "ngrams(char, 2, 3)",
        "word[i-1], word[i], word[i+2]",
        "word[i], negated[i], clause[i], after_contrast[i]",
        "word[i+1:i+4] if word[i] in negators",
        "word[i], count(word[:i] in small), len(words), word[0]",
        "word[i], place(word[i], praise)",
        "word[i] in praise",
    ],
)
def test_a_template_with_i_sees_each_field_as_a_text(source):
    rows = [{"title": row["title"], "body": row["body"]} for row in random_rows(0, ["title", "body"])]
    alone = [features(source, [row[key] for row in rows]) for key in ("title", "body")]
    assert features(source, rows) == [Counter(title) + Counter(body) for title, body in zip(*alone, strict=True)]


@pytest.mark.usefixtures("both_routes")
def test_a_template_without_i_sees_all_fields_once():
    rows = [{"title": "it is very", "body": "cat good , very cat", "price": 3}, {"title": "", "body": "", "price": 1}]
    assert features("len(words)", rows, "real") == [{(): 8}, {}]
    assert features("number(price)", rows, "real") == [{(): 3}, {(): 1}]
    assert features("count(words in praise)", rows, "real")[0] == {(): 2}  # `very cat` does not cross the edge
    assert features("mean(shared[:])", rows, "real") == [{(): 2 / 8}, {}]
    assert features("word[0], word[-1]", rows)[0] == {("it", "cat"): 1}


def test_the_mean_of_numbers_and_of_a_moving_slice():
    assert features("mean(len(words))", ["a bbb", ""], "real") == [{(): 2}, {}]
    assert features("word[i] if mean(word[:i] == 'a') > 0.5", ["a b a c"])[0] == {("b",): 1, ("c",): 1}


@pytest.mark.parametrize(
    ("text", "aspect", "offsets", "expected"),
    [
        ("good tea, bad tea", "tea", {}, ["good tea", "bad tea"]),
        ("good tea, bad tea", "tea", {"start": 14, "end": 17}, ["bad tea"]),
        ("good tea, bad tea", "Tea", {"start": 14.0, "end": float("nan")}, ["bad tea"]),
        ("good tea, bad tea", "", {"start": "5", "end": "8"}, ["good tea"]),
        ("good tea, bad tea", "tea", {"start": 0, "end": 0}, ["good tea", "bad tea"]),
        ("a start of ART, arts", "art", {}, ["of ART"]),
        ("long battery\n life", "Battery  life", {}, ["long battery", "battery life"]),
        ("<b>good</b> tea &amp; bad tea", "tea", {"start": 26, "end": 29}, ["bad tea"]),
        ("#NotHappy do n't buy tea", "tea", {"start": 21, "end": 24}, ["buy tea"]),
        ("😍 😍 nice tea", "tea", {"start": 9, "end": 12}, ["nice tea"]),
        ("fine fish &amp; chips", "fish & chips", {}, ["fine fish", "fish &", "& chips"]),
        ("不错 的 服務 ， 不 好 的 菜", "服务", {}, ["的 服務"]),
        ("不错 的 服务 ， 不 好 的 菜", "菜", {"start": 16, "end": 17}, ["的 菜"]),
        ("我的iPhone很好", "iphone", {}, ["的 iPhone"]),
    ],
)
def test_where_the_aspect_is(text, aspect, offsets, expected):
    assert marked(text, aspect, **offsets) == expected


def test_a_category_has_no_distance_and_is_normalised():
    rows = [{"text": "far too dear", "aspect": " Price "}]
    assert features("distance[i] < 0 or distance[i] >= 0 or distance[i] != 0", rows) == [{}]
    assert features("aspect, word[-1] if not any(distance[:] == 0)", rows) == [{("price", "dear"): 1}]
    assert features("aspect == 'PRICE' and not any(distance[:] == 0)", rows) == [{(): 1}]


@pytest.mark.parametrize(
    ("templates", "message"),
    [("aspect", "needs an aspect.*--aspect"), ("pair", "needs several texts"), ("fields", "needs several texts")],
)
def test_templates_are_refused_if_the_examples_lack_what_they_read(templates, message):
    with pytest.raises(CorpusError, match=message):
        Classifier(templates).fit(["good tea", "bad tea"], [1, 0])
    with pytest.raises(CorpusError, match="a tagger does not have"):
        Tagger(["word[i], shared[i]"]).fit([["good", "tea"]], [["A", "N"]])


def test_a_field_is_searched_in_the_normal_form_and_its_name_is_checked():
    rows = [{"subject": "Refund now", "body": "please do"}]
    assert features("field[i] if 'refund' in subject", rows) == [{("subject",): 2, ("body",): 2}]
    with pytest.raises(TemplateError, match=r"(?s)no field is 'subjct'.*Did you mean 'subject'"):
        features("field[i] in ['body', 'subjct']", rows)


def test_a_users_attribute_or_column_may_have_one_of_the_names(monkeypatch):
    monkeypatch.setitem(TOKEN_VALUES, "distance", None)  # so that it is removed afterwards
    del TOKEN_VALUES["distance"]
    attribute(len, name="distance")
    assert Templates.of(["distance[i] > 3"])[0]("a long word") == 1
    sentences = [{"word": ["a", "b"], "field": ["x", "y"]}]
    assert Tagger({"columns": ["word", "field", "tag"], "features": ["field[i]"]}).fit(sentences, [["A", "B"]]).predict(
        sentences
    ) == [["A", "B"]]
