import random

import pytest

from maxent_nlp.errors import TemplateError
from maxent_nlp.templates import tree as t
from maxent_nlp.templates.loader import from_mapping
from maxent_nlp.templates.render import quote, to_source

WORD = t.Token("word", t.Position(True, 0))


def compiled(source, **options):
    return from_mapping({"lexicons": {"正面词": ["好"]}, "features": [{"feature": source, **options}]}).templates[0]


def written(template):
    condition = [to_source(template.condition)] if template.condition else []
    return " if ".join(filter(None, [", ".join(map(to_source, template.values)), *condition]))


def test_the_textbook_rule():
    assert compiled("word[i]=='not' and word[i+1]∈positive_words ∧ y=−1").condition == t.And(
        (
            t.Compare("==", WORD, t.Text("not")),
            t.In(t.Token("word", t.Position(True, 1)), t.Lexicon("positive_words")),
            t.Compare("==", t.Label(0), t.Text("-1")),
        )
    )


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("negated[i] && !negated[i+1] || ¬negated[0]", "negated[i] and not negated[i+1] or not negated[0]"),
        ("非negated[i]且(negated[0]∨negated[-1])", "not negated[i] and (negated[0] or negated[-1])"),
        ('x>3且y="張三"', "number(x) > 3 and y == '張三'"),
        ("年龄≥3或收入≤5", "number(年龄) >= 3 or number(收入) <= 5"),
        ("word[i]∈正面词且年龄≠3", "word[i] in 正面词 and number(年龄) != 3"),
        ("非常 == '，'", "非常 == '，'"),
        ("ｗｏｒｄ［ｉ＋１］＝“（好）”", "word[i+1] == '（好）'"),
        ("prefix（word[i]，2），word[i−1]", "prefix(word[i], 2), word[i-1]"),
        ("word[i] ∉ {‘don’t’, 2.10, BOS}", "word[i] not in ['don’t', '2.10', BOS]"),
        ("word[i] == 'isn't'", 'word[i] == "isn\'t"'),
        ("1 < len(words) <= 5", "len(words) > 1 and len(words) <= 5"),
        ("'a' == word[i]", "word[i] == 'a'"),
        ("['I', 1] == word[:]", "words == ['I', '1']"),
        ("word[i] > 3", "number(word[i]) > 3"),
        ("x in [1, 2]", "number(x) in [1, 2]"),
        ("x in [1, 'a']", "x in ['1', 'a']"),
        ("x < z", "number(x) < number(z)"),
        ("pos = y or y in [neg, +1, True]", "y == 'pos' or y in ['neg', '+1', 'True']"),
        ("y[i] = B-NP and y[i-1] = BOS", "y == 'B-NP' and y[i-1] == BOS"),
        ("prefix(y, 1) == I and y == y[i-2]", "prefix(y, 1) == 'I' and y == y[i-2]"),
        ("negated[i] = true", "negated[i] == True"),
        ("1 in words or 1 in text or '慢' in title", "'1' in words or '1' in text or '慢' in title"),
        ("ngrams(words, 1, 2) if negated[i]", "ngrams(word, 1, 2) if negated[i]"),
        ("bucket(x, [-1, 2.5])", "bucket(number(x), [-1, 2.5])"),
        (r"matches(raw[i], '\d\b')", r"matches(raw[i], '\d\b')"),
        ("any(word[:-1] == word[1:])", "any(word[:-1] == word[1:])"),
        ("char[0], word[i], lemma[i], col3[i]", "char[0], word[i], lemma[i], col3[i]"),
    ],
)
def test_spellings(typed, plain):
    assert written(compiled(typed)) == plain


@pytest.mark.parametrize(
    ("source", "values"),
    [("negated[i]", 0), ("True", 0), ("word[i]", 1), ("negated[i:i+2]", 1), ("negated[i] if y=1", 1), ("y, x", 2)],
)
def test_rule_or_family(source, values):
    assert len(compiled(source).values) == values


@pytest.mark.parametrize(
    ("source", "marked", "said"),
    [
        ("word[i] == 'a", "'a", "never closed"),
        ("word[i] == not", "not", "in quotes"),
        ("negated[i] AND y=1", "AND", "lower case"),
        ("word[j]", "j", "a position"),
        ("word[i+1001]", "+1001", "1,000"),
        ("wrod[i]", "wrod", "Did you mean 'word'"),
        ("sufix(word[i], 2)", "sufix", "Did you mean 'suffix'"),
        ("word[i] in postive_words", "postive_words", "Did you mean 'positive_words'"),
        ("word[i] == negators", "negators", "is a lexicon"),
        ("y[i+1] == A", "y[i+1]", "cannot see"),
        ("word[i], char[i+1]", "char[i+1]", "same i"),
        ("ngrams(char, 1, 2) if negated[i]", "negated[i]", "same i"),
        ("word[i:i+2] in negators", "word[i:i+2]", "any("),
        ("word[i:i+2] == ['a', 'b', 'c']", "word[i:i+2] == ['a', 'b', 'c']", "longer"),
        ("word[i+1:i]", "word[i+1:i]", "empty"),
        ("any(word[i:i+2] == word[0:3])", "word[0:3]", "line up"),
        ("any(word[:] == char[:])", "char[:]", "line up"),
        ("any(negated[i])", "negated[i]", "needs a slice"),
        ("any(all(negated[:]))", "all(negated[:])", "inside one another"),
        ("any(word[:] == y)", "any(word[:] == y)", "only with labels"),
        ("word[i] == y", "word[i] == y", "only with labels"),
        ("y > 1", "y > 1", "no order"),
        ("word[i], y == 1", "y == 1", "bare"),
        ("word[i] if y=1 or negated[i]", "y=1 or negated[i]", "only by 'and'"),
        ("negated[i] == 1", "1", "a condition is needed"),
        ("word[i] and y=1", "word[i]", "a condition is needed"),
        ("x > '3'", "'3'", "without quotes"),
        ("1 == 1", "1 == 1", "constants"),
        ("prefix(word[i], 0)", "0", "whole number"),
        ("bucket(x, [2, 1])", "[2, 1]", "ascending"),
        ("ngrams(word, 1, 11)", "11", "1 to 10"),
        ("ngrams(word, 1, 2), y", "ngrams(word, 1, 2)", "only value"),
        ("matches(text, '(')", "'('", "not a regular expression"),
        ("matches(text, '(a{9999}){9999}')", "'(a{9999}){9999}'", "multiply"),
        ("matches(text, '(?x)a{9 999 999}')", "'(?x)a{9 999 999}'", "multiply"),
        ("__import__('os')", "__import__", "unknown function"),
    ],
)
def test_the_caret_marks_the_fault(source, marked, said):
    with pytest.raises(TemplateError) as caught:
        compiled(source)
    _, shown, carets, *_ = str(caught.value).splitlines()
    assert shown[carets.index("^") : len(carets)] == marked
    assert said in str(caught.value)


@pytest.mark.parametrize(
    ("source", "options", "said"),
    [
        ("negated[i]", {"prior": 1}, "names y"),
        ("x, z", {"value": "real"}, "exactly one"),
        ("word[i]", {"value": "real"}, "needs a number"),
        ("(" * 500 + "x" + ")" * 500, {}, "32 levels"),
        ("not " * 500 + "x", {}, "32 levels"),
        ("x" * 10_001, {}, "10,000"),
        ("True == (" * 30 + "x" + ") == True" * 30, {}, "cannot hold another"),
        ("matches(text, '" + "(" * 40 + "a" + ")+" * 40 + "')", {}, "multiply"),
    ],
    ids=range(8),
)
def test_refusals(source, options, said):
    with pytest.raises(TemplateError, match=said):
        compiled(source, **options)


def test_a_real_feature_reads_a_column_as_a_number():
    assert written(compiled("x if y = 1", value="real")) == "number(x) if y == '1'"


def random_condition(rng, depth):
    if depth and rng.random() < 0.7:
        kind = rng.choice([t.And, t.Or, t.Not])
        parts = [random_condition(rng, depth - 1) for _ in range(3)]
        if kind is t.Not:
            return t.Not(parts[0])
        return kind(tuple(t.Not(part) if isinstance(part, kind) else part for part in parts))
    text = t.Text("".join(rng.choices("ast'\"’“\\ #好，\n", k=rng.randrange(6))))
    token = t.Token(rng.choice(["word", "raw"]), t.Position(rng.random() < 0.5, rng.randint(-3, 3)))
    window = t.Slice("word", rng.choice([None, t.Position(True, -1)]), rng.choice([None, t.Position(True, 3)]))
    number = t.Number(rng.choice([-2.0, 0.1, 1e-9, 1e22]))
    return rng.choice(
        [
            t.Compare("==", token, text),
            t.Compare("==", t.Compare("==", token, text), t.Not(t.In(token, t.Lexicon("negators")))),
            t.Compare("<=", t.Call("count", (t.In(window, t.Items((text, t.Edge("EOS")))),)), number),
            t.Compare("==", window, t.Items((text,))),
            t.In(text, t.Field("text")),
            t.In(t.Label(rng.randrange(3)), t.Items((text,))),
        ]
    )


def test_a_rendered_tree_parses_to_itself():
    rng = random.Random(0)
    for _ in range(500):
        condition = random_condition(rng, 3)
        assert compiled(to_source(condition)).condition == condition


def test_quote_keeps_any_text():
    rng = random.Random(1)
    for _ in range(2000):
        text = "".join(rng.choices("st'\"’ ", k=rng.randrange(7)))
        assert compiled(f"word[i] == {quote(text)}").condition.right == t.Text(text)
