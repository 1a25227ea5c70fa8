"""Slips that once passed in silence, or met a misleading message."""

from pathlib import Path

import pytest

from maxent_nlp import Classifier, Tagger, read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.errors import CorpusError

TEXTS = [f"what a {word} day number w{n}" for n in range(15) for word in ("good", "bad")]
LABELS = ["pos", "neg"] * 15
ROWS = "".join(f"{label}\t{text}\n" for label, text in zip(LABELS, TEXTS, strict=True))
FILES = {
    "c.tsv": ROWS,
    "total.tsv": ROWS + "Total\tthirty rows in all\n",
    "strange.tsv": "".join(f"l{n // 2}\t{text}\n" for n, text in enumerate(TEXTS)),
    "pos.txt": "a/DET dog/NOUN\nthe/DET cat/NOUN\n",
    "columns.json": '{"text": {"0": "good", "1": "bad"}, "label": {"0": "pos", "1": "neg"}}',
    "split.json": '{"columns": ["text", "label"], "index": [0, 1], "data": [["good", "pos"], ["bad", "neg"]]}',
    "three.csv": "name,gender\nAnn,f\nBob,m\nCy,m\n",
    "five.csv": "name,gender\nAnn,f\nBob,m\nCy,m\nDi,f\nEd,m\n",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in FILES.items():
        Path(name).write_text(content)
    Classifier(["word[i]"], l2=1).fit(TEXTS, LABELS).save("m.maxent")


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("train five.csv", 2, "whether the first row (name, gender) is a header"),
        ("train three.csv", 0, "'name, gender' read as an example"),
        ("train three.csv --label gender", 0, "3 examples, 2 labels"),
        ("train total.tsv", 0, "'Total' occurs only once, on line 31"),
        ("train columns.json", 2, "orient='records'"),
        ("train split.json", 2, "orient='records'"),
        ("train c.tsv --relabel -1=neg", 0, "names -1, which no example has"),
        ("train c.tsv --target upos", 2, "--target cannot be used"),
        ("train pos.txt --target xpos", 2, "--target cannot be used"),
        ("train pos.txt --label-separator ,", 2, "--label-separator cannot"),
        ("train c.tsv --trainer adagrad", 2, "is for taggers"),
        ("train c.tsv --from m.maxent --model crf", 2, "--model cannot be used"),
        ("evaluate m.maxent c.tsv --weight 3", 2, "--weight cannot be used"),
        ("evaluate m.maxent c.tsv --task tag", 2, "--task cannot be used"),
        ("evaluate m.maxent strange.tsv", 0, "the same holds for 5 more"),
        ("compress m.maxent --text 2", 2, "without --dev"),
    ],
)
def test_the_user_is_told(line, status, message, capsys):
    assert main(line.split()) == status
    assert message in capsys.readouterr().err


def test_a_chosen_text_column_needs_no_warning(capsys):
    assert main(["predict", "m.maxent", "c.tsv", "--text", "2"]) == 0
    assert capsys.readouterr().err == ""


def test_texts_under_another_name_are_not_taken_for_categories():
    rows = [{"review": text} for text in TEXTS]
    with pytest.raises(CorpusError, match="'review' holds running text"):
        Classifier().fit(rows, LABELS)
    with pytest.raises(CorpusError, match="the columns are review"):
        Classifier("topic").fit(rows, LABELS)
    with pytest.raises(CorpusError, match="the columns are review"):
        Classifier("topic").fit(TEXTS, LABELS).predict(rows)


def test_dev_is_not_a_path():
    with pytest.raises(CorpusError, match="read_corpus"):
        Classifier().fit(read_corpus("c.tsv"), dev="c.tsv")


def test_scikit_learn_cross_validates_a_tagger():
    selection = pytest.importorskip("sklearn.model_selection")
    assert selection.cross_val_score(Tagger(), [["a", "dog"]] * 4, [["D", "N"]] * 4, cv=2).tolist() == [1, 1]


def test_the_reason_for_stopping_has_enough_digits_to_be_true():
    days = read_corpus(Path(__file__).parents[2] / "corpora" / "play_tennis.tsv")
    words = Classifier("tokens", trainer="gis", l2=0, tol=0.01).fit(days).training_["stopped"].split()
    assert float(words[-4]) < float(words[-1]) == 0.01
