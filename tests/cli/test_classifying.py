import json
import pickle
import random
from pathlib import Path

import pytest

from maxent_nlp import Classifier, load
from maxent_nlp.cli.main import main
from maxent_nlp.runtime import container


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = [
        f"{label}\t{word} day {chr(97 + n) * 3}x{chr(98 + n) * 3}"
        for n in range(15)
        for label, word in (("pos", "good"), ("neg", "bad"))
    ]
    files = {
        "c.tsv": "\n".join(rows),
        "t.yaml": "extends: base.yaml\nlexicons: {mine: {file: mine.txt}}\nfeatures: ['word[i] in mine']",
        "base.yaml": "features: ['word[i]']",
        "mine.txt": "good",
        "in.txt": "good\n\ngood bad\n",
    }
    for name, content in files.items():
        Path(name).write_text(content)

    def run(line, status=0):
        assert main(line.split()) == status
        out, err = capsys.readouterr()
        return err if status else out

    return run


def test_top_labels_and_abstaining(run):
    run("train c.tsv -t base.yaml --l2 0.1")
    first, empty, mixed = (line.split("\t") for line in run("predict c.maxent in.txt --threshold 0.9").splitlines())
    assert first[0] == "pos" and empty == ["", "", "empty"] and mixed[::2] == ["", "unsure"]
    assert run("predict c.maxent in.txt --top 2").splitlines()[0].split("\t")[::2] == ["pos", "neg"]
    lines = [*map(json.loads, run("predict c.maxent in.txt --top 2 --threshold 0.9 --json").splitlines())]
    assert [(line["label"], len(line["top"])) for line in lines] == [("pos", 1), (None, 0), (None, 0)]
    assert "from 0 to 1" in run("predict c.maxent in.txt --threshold 90", 2)


def test_labels_with_tabs_and_line_breaks_stay_on_one_line(run):
    Classifier(["word[i]"], l2=1.0).fit(["good", "bad"], ["a\tb\nc", "d\u2028e"]).save("m")
    lines = run("predict m in.txt --top 2").splitlines()
    assert len(lines) == 3 and lines[0].split("\t")[::2] == ["a\\tb\\nc", "d\\u2028e"]
    assert json.loads(run("predict m in.txt --json").splitlines()[0])["label"] == "a\tb\nc"


def test_an_unseen_label_counts_as_wrong_and_is_named(run, capsys):
    run("train c.tsv -t t.yaml")
    Path("e.tsv").write_text("pos\tgood day\nneg\tbad day\nmeh\tgood night\nmeh\tbad news\n")
    assert main(["evaluate", "c.maxent", "e.tsv", "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["accuracy"] == 0.5 and "'meh' was not seen in training" in err


def test_class_weights(run):
    run("train c.tsv -t t.yaml --class-weight pos=3")
    assert load("c.maxent").predict_proba("") == pytest.approx([0.25, 0.75])
    assert "class_weight" in run("train c.tsv -t t.yaml --class-weight poss=3", 2)


def test_cross_validation_cannot_memorise(run):
    assert json.loads(run("train c.tsv -t t.yaml --cv 3 --json"))["cv"]["accuracies"] == [1, 1, 1]
    rng = random.Random(0)
    Path("r.tsv").write_text("".join(f"{rng.choice('ab')}\tthe id{n}\n" * 2 for n in range(100)))
    assert json.loads(run("train r.tsv -t base.yaml --l2 0.1 --cv 4 --json"))["cv"]["accuracy"] < 0.65
    assert "too few" in run("train c.tsv --cv 99999999999999999999", 2) and "at least 2" in run("train c.tsv --cv 1", 2)


def test_several_labels(run):
    rows = [
        f"{labels}\t{text} w{n}"
        for n in range(15)
        for labels, text in (("a|b", "good bad"), ("a", "good so"), ("b", "bad so"))
    ]
    Path("s.tsv").write_text("label\ttext\n" + "\n".join(rows))
    assert "micro F1: 100.0%" in run("train s.tsv -t base.yaml --label-separator | --cv 2")
    assert "Micro F1: 100.00%" in run("evaluate s.maxent s.tsv --label-separator |")
    assert sorted(json.loads(run("predict s.maxent in.txt --json").splitlines()[2])["labels"]) == ["a", "b"]


def test_continuing_and_compressing(run):
    run("train c.tsv -t t.yaml")
    Path("more.tsv").write_text("".join(f"meh\tfine day w{n}\n" for n in range(15)))
    assert json.loads(run("train more.tsv --from c.maxent --dev c.tsv --json"))["held_out_accuracy"] == 1
    report = json.loads(run("compress more.maxent --features 3 --dev more.tsv --json"))
    assert report["after"]["bytes"] < report["before"]["bytes"] and report["after"]["accuracy"] == 1
    assert load("more.small.maxent").predict(["good", "bad", "fine"]).tolist() == ["pos", "neg", "meh"]
    assert "--templates cannot" in run("train more.tsv --from c.maxent -t t.yaml", 2)


def test_rules_with_priors_need_no_corpus(run):
    Path("p.yaml").write_text(
        "features:\n- {feature: \"word[i]=='good' and y=='pos'\", prior: 2}\n"
        "- {feature: \"word[i]=='bad' and y=='neg'\", prior: 1}"
    )
    run("train -t p.yaml")
    assert run("predict p.maxent in.txt").splitlines()[::2] == ["pos\t0.8808", "pos\t0.7311"]
    assert "no rule in t.yaml has a prior" in run("train -t t.yaml", 2) and "Give a corpus" in run("train", 2)
    assert load("p.maxent").update(["awful"] * 5, ["neg"] * 5).predict(["awful", "good"]).tolist() == ["neg", "pos"]


@pytest.mark.parametrize("output", ["c.tsv", "./t.yaml", "base.yaml", "mine.txt", "link.maxent", "in.txt"])
def test_no_input_is_overwritten(run, output):
    Path("link.maxent").symlink_to("mine.txt")
    before = Path(output).read_bytes()
    assert "overwritten" in run(f"train c.tsv -t t.yaml -o {output}", 2) and Path(output).read_bytes() == before


def test_a_model_that_is_an_input_is_not_overwritten(run):
    run("train c.tsv -t t.yaml")
    for line in "train c.tsv --from c.maxent", "compress c.maxent -o c.maxent":
        assert "also an input" in run(line, 2)


@pytest.mark.parametrize("output", ["missing/m.maxent", ".", "c.tsv/m", "x" * 300])
def test_a_bad_output_path_fails_before_the_corpus_is_opened(run, output):
    assert output in run(f"train absent.tsv -o {output}", 2)


def test_files_that_are_not_this_versions_models_are_refused_by_name(run, monkeypatch):
    run("train c.tsv -t t.yaml")
    whole = Path("c.maxent").read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(container, "FORMAT_VERSION", container.FORMAT_VERSION + 1)
        newer = container.pack({})
    causes = {
        whole[:-9]: "damaged",
        whole[:-1] + b"!": "damaged",
        pickle.dumps({}): "not a",
        newer: "upgrade",
        b"": "empty",
    }
    for content, cause in causes.items():
        Path("bad.maxent").write_bytes(content)
        assert cause in (message := run("predict bad.maxent in.txt", 2)) and "bad.maxent" in message


@pytest.mark.parametrize("options", ["", "--label-separator |"])
def test_a_model_too_large_for_memory_is_refused(run, options):
    Path("wide.tsv").write_text("".join(f"l{n % 200}\ttext a{n} b{n}\n" for n in range(1000)))
    assert "memory" in run(f"train wide.tsv -t base.yaml --pairs all --memory 2M --cv 2 {options}", 2)
    assert not Path("wide.maxent").exists()
