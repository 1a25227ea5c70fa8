import pytest

from maxent_nlp import Classifier, CorpusError, MaxentError, TemplateError, Templates, attribute, load
from maxent_nlp.codegen import substrings
from maxent_nlp.engine import machine
from maxent_nlp.text.strings import per_string
from maxent_nlp.text.values import TOKEN_VALUES, WORD, TokenValue


def indicator(source, **settings):
    return Templates.of([{"feature": source, **settings}])[0]


@pytest.fixture
def user_attributes():
    before = set(TOKEN_VALUES)
    yield
    for name in set(TOKEN_VALUES) - before:
        del TOKEN_VALUES[name]


def test_a_rule_is_a_function_of_text_and_label():
    f = indicator("word[i]=='not' and word[i+1]∈positive_words ∧ y=−1")
    tokens = ["I", "am", "not", "happy"]
    assert [f(tokens, y=y) for y in (-1, "−1", None, 1)] == [1, 1, 1, 0]
    assert [f(tokens, y=-1, i=i) for i in range(4)] == [0, 0, 1, 0]
    with pytest.raises(CorpusError, match="no token 4"):
        f(tokens, i=4)


def test_earlier_tags():
    f = indicator("y[i-1]=='DET' and y=='NOUN'")
    assert [f("a cat", "NOUN", i=1, before=[tag]) for tag in ("DET", "VERB")] == [1, 0]
    assert indicator("y[i-1]==BOS and y=='DET'")("a cat", "DET", i=0) == 1


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("x != 3", [0, 1, 0, 0]),
        ("3 ≠ x", [0, 1, 0, 0]),
        ("x not in [1, 3]", [0, 1, 0, 0]),
        ("not (x == 3)", [0, 1, 1, 1]),
        ("not x == 3", [0, 1, 1, 1]),
        ("not (x != 3)", [1, 0, 1, 1]),
        ("x != 'many'", [1, 1, 0, 1]),
    ],
)
def test_a_comparison_with_a_non_number_is_false(rule, expected):
    assert [indicator(rule)({"x": x}) for x in ("3.0", 4, "many", None)] == expected


def test_a_count_runs_over_positions_even_where_the_label_settles_the_rule():
    f = indicator("y=1 or word[i]=='a'", value="count")
    assert (f("a b c", y=1), f("a b c", y=0), f("", y=1)) == (3, 1, 0)


def test_combinations_are_tuples():
    assert len(indicator("raw[i], raw[i+1]").features(["a/b", "c", "a", "b/c"])) == 4


def test_attributes(user_attributes, tmp_path):
    calls = []
    attribute(lambda word: calls.append(word) or sum(map(word.count, "aeiou")) or None, name="vowels")
    attribute(str.istitle, name="titled", raw=True)
    assert [indicator("vowels[i] >= 2")(text) for text in ("Cat cat", "a bee", "sky")] == [0, 1, 0]
    assert [indicator("vowels[i] != 1")(text) for text in ("cat", "bee", "sky")] == [0, 1, 0]
    assert sorted(calls) == ["a", "bee", "cat", "sky"]
    assert indicator("word[i] if titled[i]").features("The cat") == {("the",): 1}
    Classifier(["vowels[i]"]).fit(["cat", "bee"], [1, 2]).save(tmp_path / "model")
    assert load(tmp_path / "model").predict(["dog", "tea"]).tolist() == [1, 2]
    del TOKEN_VALUES["vowels"]
    with pytest.raises(MaxentError, match="vowels"):
        load(tmp_path / "model").predict(["dog"])
    with pytest.raises(TemplateError, match="built-in"):
        attribute(len, name="word")


def test_a_regular_expression_cannot_hang(monkeypatch):
    monkeypatch.setattr(substrings, "SEARCH_SECONDS", 0.05)
    with pytest.raises(TemplateError, match="takes too long"):
        indicator("matches(text, '^(a|aa|a?a)+$')")("a" * 200 + "!")


@pytest.mark.parametrize("source", ["word[:], word[:i]", "any(word[:i] == word[i])"])
def test_slices_past_the_limit_are_refused_at_their_template(source, monkeypatch):
    monkeypatch.setattr(machine, "MAX_ELEMENTS", 1000)
    assert indicator(source)("a b a") == 1
    with pytest.raises(TemplateError, match="past the limit") as caught:
        indicator(source)("a " * 100)
    assert source in str(caught.value)


def test_counting_the_loops_beforehand_leaves_them_whole():
    assert indicator("count(word[:i] == word[i])", value="real")("a b a a b") == 4


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(CorpusError, match="limit"):
        indicator("word[i]")("a" * 1_000_001)


def test_an_expression_typed_wholly_in_full_width_is_not_taken_for_a_file_name():
    (rule,) = Templates.of("word［i］＝“好”")
    assert (rule("很好"), rule("很差")) == (1, 0)


def test_a_new_numeric_token_value_has_no_value_beyond_the_text(monkeypatch):
    monkeypatch.setitem(TOKEN_VALUES, "size", TokenValue(per_string(WORD, len), kind="number"))
    for value in "size[i-1]", "len(word[i-1])":
        (rule,) = Templates.of([f"{value} not in [3, 4]"])
        assert (rule("cat dog"), rule("to do")) == (0, 1)
