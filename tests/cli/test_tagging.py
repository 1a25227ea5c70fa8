import json
import runpy

import pytest

from maxent_nlp import Tagger, read_corpus
from maxent_nlp.cli.main import main

CHUNKS = "The DT B-NP\ndog NN I-NP\nran VBD B-VP\n. . O\n\nCats NNS B-NP\nsleep VBP B-VP\n. . O\n\n"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, **files):
        for name, content in files.items():
            (tmp_path / name).write_text(content, "utf-8")
        assert (main([*map(str, arguments)]) or 0) == status
        return capsys.readouterr()[bool(status)]

    return run


def conllu(sentences, tags):
    return "".join(
        "# a comment\n1-2\tboth\t_\t_\t_\t_\t_\t_\t_\t_\n"
        + "".join(f"{n + 1}\t{word}\t_\t{row[n]}\tx\t_\t0\tdep\t_\t_\n" for n, word in enumerate(words))
        + "\n"
        for words, row in zip(sentences, tags, strict=True)
    )


def test_conllu_from_training_to_write_back(run, corpora):
    sentences, tags = read_corpus(corpora / "pos_zh.txt")
    report = json.loads(run("train", "train", "--json", train=conllu(sentences, tags)))
    assert (report["unit"], report["model"]) == ("tokens", "train.maxent") and report["held_out_accuracy"] > 0.7
    blank = conllu(sentences[:3], [["_"] * len(row) for row in tags[:3]])
    assert run("predict", "train.maxent", "new", new=blank) == conllu(sentences[:3], tags[:3])
    assert (
        run("predict", "train.maxent", "new", new="我喜欢喝綠茶。\n\n")
        == "我/PRON 喜欢/VERB 喝/VERB 綠茶/NOUN 。/PUNCT\n\n"
    )
    assert run("predict", "train.maxent", "new", "--input", "tokens", new="我喜欢 茶\n").count("/") == 2
    record = json.loads(run("predict", "train.maxent", "new", "--nbest", 3, new="我 喜欢\n"))
    assert record["offsets"] == [[0, 1], [2, 4]] and record["nbest"][0]["tags"] == record["tags"]
    assert len(record["nbest"]) == 3
    assert "unseen words" in run("evaluate", "train.maxent", "train")


@pytest.mark.parametrize("how", [[], ["--model", "memm"], ["-t", "crfpp"]])
def test_chunks(run, how):
    run("train", "train", *how, train=CHUNKS * 3, crfpp="U00:%x[0,0]\nU01:%x[-1,1]/%x[0,1]\nB\n")
    spans = json.loads(run("evaluate", "train.maxent", "test", "--json", test=CHUNKS.replace("I-NP", "B-NP")))["spans"]
    assert (spans["precision"], spans["recall"]) == (3 / 4, 3 / 5)
    assert "all spans" in run("evaluate", "train.maxent", "test")
    untagged = "".join(line.rpartition(" ")[0] + "\n" for line in CHUNKS.splitlines())
    assert run("predict", "train.maxent", "new", new=untagged) == CHUNKS
    assert "no such column" in run("predict", "train.maxent", "new", new="The dog ran home.\n", status=2)


def test_a_segmenter_trained_on_characters(run, corpora):
    sentences, _ = read_corpus(corpora / "pos_zh.txt")
    rows = [
        zip("".join(words), "".join("B" + "M" * (len(w) - 2) + "E" if w[1:] else "S" for w in words), strict=True)
        for words in sentences
    ]
    run("train", "train", train="\n".join("".join(f"{character}\t{tag}\n" for character, tag in row) for row in rows))
    text = "她喜欢北京的天气。"
    spans = json.loads(run("predict", "train.maxent", "new", "--json", new=text))["spans"]
    assert [text[span["start"] : span["end"]] for span in spans] == ["她", "喜欢", "北京", "的", "天气", "。"]


def test_a_template_cannot_read_the_target(run):
    templates = "columns: [word, pos, chunk]\ntarget: chunk\nfeatures:\n  - chunk[i+1]\n"
    assert "being predicted" in run("train", "train", "-t", "./own", train=CHUNKS, own=templates, status=2)


@pytest.mark.parametrize(("name", "expected"), [("tag_english", "dog NOUN"), ("tag_chinese", "北京/PROPN")])
def test_examples(name, expected, corpora, capsys):
    runpy.run_path(str(corpora.parent / "examples" / f"{name}.py"))
    assert expected in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("trained_on", ["word/TAG", "lists", "two columns", "CoNLL-U"])
def test_a_column_that_may_not_be_the_target_is_kept(run, corpora, trained_on):
    sentences, tags = read_corpus(corpora / "pos_en.txt")
    if trained_on == "lists":
        Tagger().fit(sentences, tags).save("train.maxent")
    else:
        rows = ("".join(map("{}\t{}\n".format, *pair)) for pair in zip(sentences, tags, strict=True))
        forms = {"two columns": "\n".join(rows), "CoNLL-U": conllu(sentences, tags)}
        run("train", "train", train=forms.get(trained_on) or (corpora / "pos_en.txt").read_text("utf-8"))

    def tagged(text):
        return run("predict", "train.maxent", "new", "--input", "conll", new=text)

    assert tagged("The DT B-NP\ndog NN I-NP\n\n") == "The DT B-NP DET\ndog NN I-NP NOUN\n\n"
    assert tagged("The\tDT\tB\ndog\tNN\t\n.\t.\tO\n") == "The\tDT\tB\tDET\ndog\tNN\t\tNOUN\n.\t.\tO\tPUNCT\n"
    name = "upos" if trained_on == "CoNLL-U" else "label"
    assert tagged("word pos tag\nThe DT B\ndog NN I\n") == f"word pos tag {name}\nThe DT B DET\ndog NN I NOUN\n"
    own_layout = trained_on == "two columns"
    assert tagged("The B\ndog I\n") == ("The DET\ndog NOUN\n" if own_layout else "The B DET\ndog I NOUN\n")
    assert tagged(conllu([["The", "dog"]], [["_", "_"]])) == conllu([["The", "dog"]], [["DET", "NOUN"]])
