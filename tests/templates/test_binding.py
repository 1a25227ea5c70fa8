import itertools
import json
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from maxent_nlp.corpus import read_corpus
from maxent_nlp.corpus.labels import same_label
from maxent_nlp.errors import TemplateError
from maxent_nlp.templates.binding import bind, named_labels
from maxent_nlp.templates.loader import from_mapping, load_templates, parse_templates
from maxent_nlp.templates.render import to_source
from maxent_nlp.templates.serialize import from_data, to_data
from maxent_nlp.templates.variants import split_by_label

CONLLU = {"task": "tag", "token_columns": ["word", "lemma", "xpos"]}
CONLL = {"task": "tag", "token_columns": ["word", "pos"]}


def bound(file, labels=("neg", "pos"), **corpus):
    file = parse_templates(file) if isinstance(file, str) else file
    return bind(file, labels, **{"task": "classify", "fields": ["x"], "token_columns": [], **corpus})


@pytest.mark.parametrize(
    ("text", "labels", "expected"),
    [
        ("y = -1", ["−1", "1"], "y in ['−1']"),
        ("y in [+1, −1]", ["-1", "1"], "y in ['1', '-1']"),
        ("y = 2.10", ["2.1", "2.10"], "y in ['2.10']"),
        ("labels: {-1: neg}\nfeatures: [y = −1]", ["neg", "pos"], "y in ['neg']"),
        ("labels: {-1: neg}\nfeatures: [y = neg]", ["-1", "1"], "y in ['-1']"),
        ("labels: {a: b, b: a}\nfeatures: [y != a]", ["a", "b"], "y not in ['a']"),
        ("y = positive", ["1", "4", "5"], "y in ['4', '5']"),
        ("y = positive", ["positive", "4", "5"], "y in ['positive']"),
    ],
)
def test_labels_become_the_corpus_own(text, labels, expected):
    file = bound(text, labels, roles={"positive": ["4", "5"]})
    assert to_source(file.templates[0].condition) == expected
    assert bound(file, labels) == file


@pytest.mark.parametrize(
    ("text", "corpus", "said"),
    [
        ("y = -1", {}, r"labels are: neg, pos(.|\n)*labels: \{-1: neg\}"),
        ("y = positive", {"roles": {"positive": []}}, "no label 'positive'"),
        ("word == 'a'", {}, r"Write word\[i\]"),
        ("word[i] == good", {}, "write 'good'"),
        ("pos[i]", {}, "pos: jieba.*tagger.maxent"),
        ("lemma[i]", {}, "no token column 'lemma'"),
        ("y[i-1] == neg", {}, "only in tagging"),
        ("x", {"target": "x"}, "being predicted"),
        ("char[i]", CONLL, "cannot index 'char'"),
        ("pos[i+1]", {**CONLLU, "target": "upos"}, "being predicted"),
        ("any(col3[:] == 'X')", {**CONLLU, "target": "upos"}, "being predicted"),
        ("columns: [word, pos, chunk]\nfeatures:\n- col2[i]", {**CONLL, "target": "chunk"}, "being predicted"),
        ("columns: [word, pos, chunk]\nfeatures:\n- chunk[i]", {**CONLL, "target": "col2"}, "being predicted"),
    ],
)
def test_misfits(text, corpus, said):
    with pytest.raises(TemplateError, match=said):
        bound(text, **corpus)


def test_pos_comes_from_a_column_or_a_tagger():
    assert (
        bound("pos[i]", task="tag", token_columns=["word", "upos"], target="xpos").templates[0].values[0].name == "upos"
    )
    assert bound("pos: jieba\nfeatures:\n- pos[i]").templates[0].values[0].name == "pos"


@pytest.mark.parametrize("columns", [(), ("word", "pos", "chunk")])
def test_a_crfpp_file_reads_the_columns_of_a_conll_file(tmp_path, columns):
    (tmp_path / "t.conll").write_text("He PRP B-NP\nran VBD B-VP\n\n" * 3)
    corpus = read_corpus(tmp_path / "t.conll", columns=columns)
    shape = {"task": "tag", "token_columns": corpus.columns, "target": corpus.target}
    file = bound("U0:%x[0,0]/%x[-1,1]", **shape, file_columns=corpus.file_columns)
    assert list(map(to_source, file.templates[0].values)) == ["raw[i]", "pos[i-1]"]
    with pytest.raises(TemplateError, match="being predicted"):
        bound("U0:%x[0,2]", **shape, file_columns=corpus.file_columns)


def test_a_preset_does_without_what_the_corpus_lacks():
    file = parse_templates("word[i]\npos[i]\nlemma[i]\ncol1[i]\ny = positive")
    file = replace(file, templates=tuple(replace(template, built_in=True) for template in file.templates))
    kept = bound(file, task="tag", token_columns=["word"], target="pos", roles={"positive": []}).templates
    assert [template.name for template in kept] == ["word[i]"]


def test_named_labels():
    assert named_labels(from_mapping({"labels": {-1: "neg"}, "features": ["y=+1", "y in [1, −1]"]})) == ["+1", "neg"]
    assert same_label("−1", "-1") and not same_label("2.1", "2.10") and not same_label("+a", "a")


def random_source(rng, depth):
    if depth == 0:
        tests = ["y == 'a'", "y[i-1] in ['bc', BOS]", "y == y[i-2]", "prefix(y[i-1], 2) == 'bc'", "'d' in y"]
        return rng.choice([*tests, "negated[0]", "negated[1]", "negated[2]"])
    left, right = random_source(rng, depth - 1), random_source(rng, rng.randrange(depth))
    return rng.choice([f"({left} and {right})", f"({left} or {right})", f"(not {left})"])


def test_variants_agree_with_python_on_every_combination():
    rng, labels = random.Random(0), ["a", "bc", "bcd"]
    history = [*labels, "^"]
    for _ in range(80):
        source = random_source(rng, 4)
        variants = split_by_label(bound(source, labels, task="tag").templates[0].condition, labels)
        masks = [np.broadcast_to(True if v.mask is None else v.mask, (4, 4, 3)) for v in variants]
        rests = [compile(to_source(v.condition) if v.condition else "True", "", "eval") for v in variants]
        whole = compile(source.replace("y[i-1]", "y1").replace("y[i-2]", "y2"), "", "eval")
        assert np.max(sum(masks)) <= 1
        for at, negated in itertools.product(np.ndindex(4, 4, 3), itertools.product([False, True], repeat=3)):
            names = {"negated": negated, "BOS": "^", "prefix": lambda label, n: label[:n]}
            expected = eval(whole, names | dict(zip(["y2", "y1", "y"], (history[k] for k in at), strict=True)))
            assert expected == any(mask[at] and eval(rest, names) for mask, rest in zip(masks, rests, strict=True))


def test_the_usual_rule_is_one_small_variant():
    [variant] = split_by_label(bound("negated[i] and y = pos").templates[0].condition, ["neg", "pos"])
    assert variant.mask.tolist() == [[[False, True]]]
    assert variant.condition.span == (0, 10)


STORED = """\
pos: tagger.maxent
l2: 0.5
labels: {-1: neg}
lexicons: {mine: [over the moon, 好], none: []}
features:
  - ngrams(char, 1, 3)
  - word[i+1:], bucket(x, [1, 2.50]) if not (word[-1] in mine or word[i] == BOS)
  - {name: n, feature: y = -1 and True, prior: -2, sign: negative, fires_on: [a]}
"""


def test_stored_templates_read_back_wherever_the_file_lay(tmp_path):
    stored = []
    for folder in (tmp_path / "a", tmp_path / "b"):
        folder.mkdir()
        (folder / "t.yaml").write_text(STORED, encoding="utf-8")
        file = load_templates(folder / "t.yaml")
        stored.append(json.dumps(to_data(file)))
    assert stored[0] == stored[1]
    back = from_data(json.loads(stored[0]))
    assert back == replace(file, settings=replace(file.settings, pos="tagger.maxent"))
    assert back.templates[1].condition.span == file.templates[1].condition.span


@pytest.mark.parametrize(
    ("good", "bad"),
    [('"Ngrams"', '"Node"'), ('"char"', "7"), ('"negative"', '"up"'), ('"l2"', '"l3"'), ('"templates"', '"t"')],
)
def test_malformed_data(good, bad):
    with pytest.raises(TemplateError, match="malformed"):
        from_data(json.loads(json.dumps(to_data(parse_templates(STORED))).replace(good, bad)))


def test_reading_a_model_needs_no_parser():
    code = (
        "import sys, maxent_nlp.templates.serialize; print({'yaml', 'maxent_nlp.templates.parser'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
