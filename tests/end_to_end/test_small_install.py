"""A saved model gives the same answers without numba, scipy, nltk and jieba. `.ci/run` also makes such an install."""

import re
import subprocess
import sys
import tomllib

import pytest
from conftest import ROOT

from maxent_nlp import Classifier, Tagger, read_corpus

ABSENT = ["numba", "scipy", "nltk", "jieba"]
HIDE = f"import sys; sys.modules.update(dict.fromkeys({[*ABSENT, 'llvmlite']}))\n"
TEXTS = "I'm not happy &amp; <b>sooo</b> sad #NotGood @al https://t.co/x 😍\n這家店不太好吃\n\nzzzz\ncafÃ© in Paris\n"


def without_the_libraries(*arguments, stdin=""):
    script = HIDE + "from maxent_nlp.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")


def test_the_requirements_are_those_of_the_package_less_four():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    listed = [line for line in (ROOT / "requirements-predict.txt").read_text().splitlines() if line[0] != "#"]
    assert listed == [line for line in dependencies if re.match(r"\w+", line)[0] not in ABSENT]


@pytest.mark.parametrize(
    ("estimator", "corpus"),
    [
        (Classifier(), "sentiment_zh.tsv"),
        (Classifier("fast"), "sentiment_en.tsv"),
        (Tagger(), "pos_zh.txt"),
        (Tagger(model="memm"), "entities_en.jsonl"),
        (None, "sentiment"),
    ],
)
def test_the_answers_are_the_same(estimator, corpus, corpora, run, tmp_path, compiled):
    model = "model.maxent" if estimator else corpus
    if estimator:
        estimator.fit(read_corpus(corpora / corpus)).save(model)
    (tmp_path / "texts.txt").write_text(TEXTS * 300, "utf-8")  # enough for a job that would load numba
    small = without_the_libraries("predict", model, "texts.txt", "--json")
    assert (small.stdout, small.stderr) == (run(f"predict {model} texts.txt --json").out, "")


def test_a_server_works(corpora, tmp_path):
    model = Classifier().fit(read_corpus(corpora / "sentiment_en.tsv"))
    model.save(tmp_path / "model")
    script = "from maxent_nlp import load; model = load(sys.argv[1]).warm_up()\n"
    script += "print(*{float(model.predict_proba('not bad')[0]) for _ in range(500)})"
    done = subprocess.run([sys.executable, "-c", HIDE + script, tmp_path / "model"], capture_output=True, text=True)
    assert (float(done.stdout), done.stderr) == (model.predict_proba("not bad")[0], "")


@pytest.mark.parametrize(
    ("templates", "library"), [(["stem[i]"], "nltk"), ({"segmenter": "jieba", "features": ["word[i]"]}, "jieba")]
)
def test_templates_that_need_a_library_name_it(templates, library, tmp_path):
    Classifier(templates, l2=1).fit(["good 好吃", "bad 难吃"], [1, 0]).save(tmp_path / "model")
    done = without_the_libraries("predict", tmp_path / "model", stdin="good 好吃\n")
    assert (done.returncode, done.stdout) == (2, "") and f"pip install {library}" in done.stderr


def test_a_large_training_is_refused_at_once(corpora, tmp_path):
    (tmp_path / "large.tsv").write_text((corpora / "sentiment_en.tsv").read_text("utf-8") * 30, "utf-8")
    done = without_the_libraries("train", tmp_path / "large.tsv", "-o", tmp_path / "model")
    assert done.returncode == 2 and "pip install numba" in done.stderr
