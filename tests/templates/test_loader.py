import json
import random
import re
from importlib import resources
from pathlib import Path

import jsonschema
import pytest
import yaml

from maxent_nlp.errors import TemplateError
from maxent_nlp.templates.binding import bind
from maxent_nlp.templates.json_schema import template_schema
from maxent_nlp.templates.loader import built_in_names, from_mapping, load_templates, parse_templates
from maxent_nlp.templates.serialize import from_data, to_data
from maxent_nlp.templates.variants import split_by_label

PRESETS = resources.files("maxent_nlp.presets")
SAMPLE = """\
language: zh
labels: {-1: neg, 1: pos}
lexicons:
  positive_words: {add: [over the moon, 给力], remove: [GOOD, 高興]}
  delivery: [快递，配送、courier, no, on, null, 1.10, "，"]
features:
  - word[i]=='not' and word[i+1]∈positive_words ∧ y=−1  # isn't cut
  - words == ['I', 'am', 'not', 'happy'] and y = -1
  - word[i] in negators and any(word[i+1:i+4] in delivery)
  - word[i], word[i+1]
  - ngrams(char, 1, 3)
  - name: negated praise
    feature: matches(raw[i], 'a+') and count(negated[:]) > 1 and y = -1
    prior: 2.0
    fires_on: [not good at all]
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, **others):
        for name, content in {"main.yaml": text, **others}.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(content, encoding="utf-8")
        return load_templates(tmp_path / "main.yaml")

    return write_and_load


def refusal(text):
    with pytest.raises(TemplateError) as caught:
        parse_templates(text)
    return str(caught.value)


def test_a_whole_file(load):
    file = load(SAMPLE)
    assert file.lexicons["delivery"] == ("快递", "配送", "courier", "no", "on", "null", "1.10", "，")
    built_in = set(from_mapping([]).lexicons["positive_words"])
    assert built_in - set(file.lexicons["positive_words"]) == {"good", "高兴"}
    assert "over the moon" in file.lexicons["positive_words"]
    assert (file.settings.language, file.labels) == ("zh", {"-1": "neg", "1": "pos"})
    last = file.templates[-1]
    assert (last.name, last.prior, last.fires_on) == ("negated praise", 2.0, ("not good at all",))
    assert (last.origin.line, last.origin.column) == (13, 14)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_files_saved_on_windows(tmp_path, encoding):
    (tmp_path / "t.yaml").write_bytes(SAMPLE.replace("\n", "\r\n").encode(encoding))
    assert load_templates(tmp_path / "t.yaml") == parse_templates(SAMPLE)


def test_all_faults_come_together_with_carets_under_wide_characters():
    message = refusal("bais: true\nfeatures:\n  - word[i]=='好' and wrod[i]=='a'\n  - y[i+1]\nfeatures: []")
    assert [part.split(": ")[0] for part in message.split("\n\n")] == [
        f"<template>:{place}" for place in ("1:1", "5:1", "3:22", "4:5")
    ]
    assert "    word[i]=='好' and wrod[i]=='a'\n" + " " * 22 + "^^^^\n" in message
    assert "Did you mean 'bias'" in message and "duplicate key 'features'" in message


@pytest.mark.parametrize("prefix", ["  - ", "  - feature: ", "  - name: n\n    feature: "])
@pytest.mark.parametrize(
    "expression",
    [
        "! negated[i]",
        "!negated[i]",
        "!(negated[i] or y=1)",
        "word[i: i+3]",
        "word[i] == ' #'",
        "word[i] == 'a: b'",
        "'慢' in text",
        r""""a" in text and matches(text, '\d')""",
        "['a', 'b'] == words",
    ],
)
def test_what_yaml_would_change_is_refused_with_a_form_that_works(prefix, expression):
    quoted = refusal(f"features:\n{prefix}{expression}  # note\n").partition("Put it in quotes: ")[2]
    assert parse_templates(f"features:\n{prefix}{quoted}").templates[0].source == expression


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "no features"),
        ("features:\n- \"matches(text, '\\bx')\"", "backslash"),
        ("features:\n\t- word[i]", "not tabs"),
        ("features：\n  - word[i]", "ASCII colon"),
        ("features:\n- name: a", "no 'feature:'"),
        ("features:\n- {feature: x, strength: 0}", "above 0"),
        ("features:\n- {feature: x, min_count: 1.5}", "whole number"),
        ("l2: nan", "must be a number"),
        ("segmenter: jeiba", "Did you mean 'jieba'"),
        ("lexicons: {a: a.txt}", "file: words.txt"),
        ("lexicons: {a: {file: absent.txt}}", "absent.txt"),
        ("lexicons: {negator: {add: [x]}}", "Did you mean 'negators'"),
        ("lexicons:\n  a:\n  - #tag", "needs quotes"),
        ("lexicons: {text: [a]}", "named 'text'"),
        ("drop: [x]", "no feature 'x'"),
        ("extends: absent", "built-in templates are"),
        ("features: [x]\n---\nfeatures: [z]", "second YAML document"),
        ("features: " + "[" * 500, "16 levels"),
        ("a: &0 [x]\n" + "".join(f"k{n}: &{n + 1} [*{n}, *{n}, *{n}]\n" for n in range(40)), "with its aliases"),
        ("a: &a [*a]", "alias"),
        ("features:\n- x\x00", "U+0000"),
        ("```yaml\nfeatures: [x]\n```", "code fence"),
        ("language:\u00a0zh\nfeatures: [x]", "no-break"),
        ("features: [" + "[], " * 10_000 + "]", "and more"),
        ("U00:%x[0]", "not a CRF++ template"),
    ],
    ids=lambda text: repr(text[:24]),
)
def test_faulty_files(text, said):
    assert said in refusal(text)


def test_extends_replaces_drops_and_edits(load, tmp_path):
    base = """\
bias: false
l2: 3
pos: t.maxent
user_dict: words.txt
lexicons: {dishes: {file: words.txt}}
features:
  - word[i]
  - {name: a, feature: "word[i] in dishes"}
  - {name: b, feature: x}
"""
    main = """\
extends: [sub/left.yaml, sub/right.yaml]
l2: auto
lexicons: {dishes: {add: 粥}}
features:
  - word[ i ]
  - {name: a, feature: "stem[i] in dishes"}
"""
    others = {"base.yaml": base, "left.yaml": "extends: base.yaml\ndrop: b", "right.yaml": "extends: base.yaml"}
    file = load(main, **{f"sub/{name}": text for name, text in (others | {"words.txt": " 面条 \n\nrice\n"}).items()})
    assert [template.source for template in file.templates] == ["word[i]", "stem[i] in dishes"]
    assert file.lexicons["dishes"] == ("面条", "rice", "粥") and file.user_dict == ("面条", "rice")
    assert (file.settings.bias, file.settings.l2, file.settings.pos) == (False, None, str(tmp_path / "sub/t.maxent"))


def test_extends_cannot_loop_or_run_on(load):
    with pytest.raises(TemplateError, match=r"main\.yaml → b → main\.yaml"):
        load("extends: b", b="extends: main.yaml")
    with pytest.raises(TemplateError, match="16 files deep"):
        load("extends: f0", **{f"f{n}": f"extends: f{n + 1}" for n in range(20)})


def test_flow_style_and_json():
    assert parse_templates("features: [{feature: x }, z ] # two") == parse_templates('{"features": ["x", "z"]}')


def test_the_manuals_examples_load():
    manual = (Path(__file__).parents[2] / "docs/templates.md").read_text(encoding="utf-8")
    examples = re.findall("```yaml\n(.*?)```", manual, re.DOTALL)
    assert examples and all(parse_templates(example).templates for example in examples)


def test_bare_expressions():
    file = parse_templates("# rules\n! negated[i]\n\n  word[i: i+3]  # window\n' #' in text\n")
    assert [template.source for template in file.templates] == ["! negated[i]", "word[i: i+3]", "' #' in text"]


def test_crfpp(load):
    file = load("# Unigram\nU00:%x[-2,0]\nU15:%x[-1,1]/%x[0,1]\nU99:bias\n\nB\nB01:%x[1,0]\n")
    assert file == parse_templates("raw[i-2], len(word[i-2:i])\ncol1[i-1], col1[i]\nTrue\ny[i-1]\ny[i-1], raw[i+1]")


def test_a_large_file():
    words = ", ".join(f"w{n}" for n in range(100_000))
    rules = "".join(f"- word[i] == 'w{n}' and word[i+1] in big and y = 1\n" for n in range(1000))
    file = parse_templates(f"lexicons:\n  big: [{words}]\nfeatures:\n{rules}")
    assert (len(file.templates), len(file.lexicons["big"])) == (1000, 100_000)


def test_the_committed_schema_is_current():
    assert json.loads((PRESETS / "schema.json").read_text(encoding="utf-8")) == template_schema()


def test_the_schema_accepts_good_files_and_refuses_bad_ones():
    validator = jsonschema.Draft7Validator(template_schema())
    for text in [SAMPLE, *((PRESETS / f"{name}.yaml").read_text(encoding="utf-8") for name in built_in_names())]:
        validator.validate(yaml.safe_load(text))
    for text in ["bais: true", "language: fr", "features: [{name: a}]", "features: [{feature: x, strength: 0}]"]:
        assert not validator.is_valid(yaml.safe_load(text))


@pytest.mark.parametrize("name", built_in_names())
def test_presets_load_once_and_can_be_extended(name):
    file = load_templates(name)
    assert file is load_templates(name) and all(template.built_in for template in file.templates)
    assert parse_templates(f"extends: {name}") == file


def survives(text):
    """Whether the text loads. Anything but a TemplateError fails the test."""
    try:
        file = parse_templates(text)
        assert from_data(json.loads(json.dumps(to_data(file)))).templates == file.templates
        for template in bind(file, ["1", "neg"], task="tag", fields=["x"], token_columns=[]).templates:
            split_by_label(template.condition, ["1", "neg"])
    except TemplateError:
        return False
    return True


def test_fuzzed_files():
    rng = random.Random(0)
    sample = SAMPLE.replace("ngrams(char", "ngrams(word").replace("remove: [GOOD, 高興]", "")
    pieces = [*"[]{}()'\"“,:#&*!|>-?%@\\\n\t 且非y1\x85\u2028\ud800", ": ", "\n- ", "&a ", "*a", "---\n", "\\ud800", ""]
    outcomes = set()
    for _ in range(600):
        text = sample
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text))
            text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 1, 8]) :]
        outcomes.add(survives(text))
    assert outcomes == {True, False}


def random_expression(rng, depth):
    if depth == 0:
        operands = (
            "y y[i-1] word[i] words char[:2] negated[i] negated[:] clause[0] x text 1 'a' BOS True negators [1,2] []"
        )
        return rng.choice(operands.split())
    a, b = random_expression(rng, depth - 1), random_expression(rng, rng.randrange(depth))
    return rng.choice(
        [
            f"({a} {rng.choice(['==', '!=', '<', 'in', 'and', 'or'])} {b})",
            f"({a} == {b})",
            f"{rng.choice(['any', 'count', 'len', 'freq', 'number', 'not'])}({a})",
            f"{rng.choice(['prefix', 'bucket', 'matches', 'contains'])}({a}, {b})",
        ]
    )


def test_fuzzed_expressions():
    rng = random.Random(0)
    assert sum(survives(random_expression(rng, rng.randint(1, 3))) for _ in range(5000)) > 100
