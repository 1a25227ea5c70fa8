import random
import unicodedata

import pytest

from maxent_nlp import Classifier
from maxent_nlp.features.names import column_name
from maxent_nlp.inspection import try_template


def matched(template, text):
    return [list(firing.matched) for firing in try_template(template, text).templates[0].firings]


@pytest.mark.parametrize(
    ("template", "text", "expected"),
    [
        ("word[i]=='not' and word[i+1]∈positive_words ∧ y=−1", "It ISN'T  Good.", [["N'T", "Good"]]),
        ("word[i] in negators and any(word[i+1:i+4] in positive_words)", "not at all good", [["not", "good"]]),
        ("word[i] in negators and any(word[i+1:i+4] in positive_words)", "我不太高興", [["不", "高興"]]),
        ("word[i] in ['over the moon', 'glad']", "So over the  moon, glad", [["over the  moon"], ["glad"]]),
        ("word[i]=='a' or word[i+1]=='c'", "a x b c", [["a"], ["c"]]),
        ("word[i]=='a' and word[i+1]!='b'", "a b A c", [["A"]]),
        ("not (word[i]!='a' or word[i+1]!='b')", "c a b", [["a", "b"]]),
        ("word[i] not in ['a']", "a b", [["b"]]),
        ("words == ['I', 'am']", "I am", [["I am"]]),
        ("word[-1]=='b'", "b a B", [["B"]]),
        ("'b' in word[i+1:] and word[i]=='a'", "b a c b", [["a", "b"]]),
        ("count(words in ['a']) > 1", "a b A", [["a", "A"]]),
        ("len(words) > 1", "a b", [[]]),
        ("'慢' in text", "…太慢了，慢", [["慢", "慢"]]),
        ("contains(text, ['fine'])", "½ ﬁne", [["ﬁne"]]),
        ("contains(text, ['é!'])", unicodedata.normalize("NFD", "é café!"), [["e\u0301!"]]),
        (r"matches(text, '\d+')", "a 12 b", [["12"]]),
        ("word[i], word[i+1]", "A b", [["A", "b"], ["b"]]),
        ("word[i+1:i+3] if word[i]=='not'", "not x y z", [["not", "x"], ["not", "y"]]),
        ("word[:1], word[1:]", "a b c", [["a", "b"], ["a", "c"]]),
        ("ngrams(word, 2, 2)", "a  b c", [["a  b"], ["b c"]]),
        ("ngrams(char, 2, 2)", "ﬁ  Ｘ", [["ﬁ"], ["ﬁ  "], ["  Ｘ"]]),
        ("char[i]=='好' and char[i-1]=='不'", "…… 不好", [["不", "好"]]),
    ],
)
def test_matched_words(template, text, expected):
    assert matched(template, text) == expected


def test_every_character_ngram_is_found_where_a_plain_search_finds_it():
    rng = random.Random(0)
    texts = [" ".join("".join(rng.sample("abCD好坏", k=rng.randint(1, 4))) + "e" for _ in range(5)) for _ in range(12)]
    model = Classifier(["ngrams(char, 1, 3)"], l2=1).fit(texts, [n % 2 for n in range(12)])
    for text in texts:
        features = [feature for feature in model.explain(text).features if feature.of_characters]
        assert len(features) == len({text.lower()[n : n + k] for k in (1, 2, 3) for n in range(len(text) - k + 1)})
        for feature in features:
            gram = feature.feature.split("=")[1].strip("'")
            starts = [n for n in range(len(text)) if text.lower().startswith(gram, n)]
            covered = {at for start, end in feature.spans for at in range(start, end)}
            assert covered == {n + k for n in starts for k in range(len(gram))}


def test_names_are_readable_and_distinct():
    templates = [
        "word[i], word[i+1]",
        "word[i], word[i+1] if negated[i]",
        "ngrams(word, 1, 2)",
        "ngrams(char, 1, 2)",
        "raw[i], raw[i+1]",
        {"name": "counted", "feature": "word[i], word[i+1]", "value": "count"},
        {"name": "bias", "feature": "word[i]=='a'"},
        "word[i]=='a' and y=x or word[i]=='not' and y=z",
    ]
    texts = [["not", "good", "a', 'b", "EOS"], ["a", "b", "good", "EOS", "EOS"]]
    spec = Classifier(templates, l2=1).fit(texts, ["x", "z"]).model_.spec
    names = [column_name(spec, column) for column in range(spec.n_columns)]
    assert len(set(names)) == len(names)
    assert {"word[i]='not', word[i+1]='good'", "raw[i]='EOS', raw[i+1]=EOS", "bias"} <= set(names)


def test_an_open_slice_on_a_long_text_is_not_expanded_whole():
    (result,) = try_template("word[i]=='a' and any(word[i+1:]=='b')", ["a" + " b" + " a" * 20_000 + " b"]).templates
    assert result.fires == 1 and (2, 3) in result.lines[0].spans and len(result.lines[0].spans) == 20_003
