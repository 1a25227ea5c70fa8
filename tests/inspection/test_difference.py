import json

import pytest

from maxent_nlp import Classifier, read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.errors import CorpusError, ModelError
from maxent_nlp.estimators.tagger import Tagger
from maxent_nlp.inspection.difference import diff
from maxent_nlp.inspection.reporting import report


def test_changes_are_those_of_predicting_one_text_at_a_time(corpora, tmp_path, capsys):
    path = corpora / "sentiment_zh.tsv"
    corpus = read_corpus(path)
    old, new = (Classifier(t).fit(corpus.part(0, 100)) for t in ("word[i]", "char[i]"))
    old.save(tmp_path / "old"), new.save(tmp_path / "new")
    command = ["diff", str(tmp_path / "old"), str(tmp_path / "new"), str(path)]
    assert main([*command, "--json"]) == 0
    result, lines = json.loads(capsys.readouterr().out), path.read_text(encoding="utf-8").splitlines()
    rights = [(old.predict(x) == y, new.predict(x) == y) for x, y in zip(*corpus, strict=True)]
    for kind, outcome in ("fixed", (False, True)), ("broken", (True, False)):
        assert [c["example"] for c in result[kind]] == [n for n, pair in enumerate(rights) if pair == outcome] != []
        assert all(lines[c["line"] - 1] == f"{c['label']}\t{c['text']}" for c in result[kind])
    assert result["gain"]["mean"] == pytest.approx(new.score(corpus) - old.score(corpus))
    assert main([*command, "--top", "1"]) == 0
    printed = capsys.readouterr().out
    assert result["fixed"][0]["text"] in printed and result["fixed"][1]["text"] not in printed


def test_labels_are_compared_whatever_their_spelling_and_wrong_answers_are_kept_apart():
    old = Classifier("word[i]").fit(["a", "b", "c"], [1, 2, 3])
    new = Classifier("word[i]").fit(["a", "b", "c"], ["+1", "3", "2"])
    result = diff(old, new, ["a", "b", "c"], ["1", "3", "9"])
    assert [[c.text for c in kind] for kind in (result.fixed, result.broken, result.still_wrong)] == [["b"], [], ["c"]]


def test_taggers_are_compared_token_by_token(corpora, tmp_path, capsys):
    corpus = read_corpus(corpora / "pos_en.txt")
    old, new = (Tagger(t).fit(corpus.part(0, 60)) for t in (["word[i]"], ["word[i]", "y[i-1]", "suffix(word[i], 2)"]))
    old.save(tmp_path / "old"), new.save(tmp_path / "new")
    assert main(["diff", str(tmp_path / "old"), str(tmp_path / "new"), str(corpora / "pos_en.txt"), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["old_accuracy"], result["new_accuracy"]) == pytest.approx((old.score(corpus), new.score(corpus)))
    assert result["fixed"]
    for change in result["fixed"]:
        sentence, at = corpus.texts[change["example"]], change["token"]
        assert old.predict([sentence])[0][at] == change["old"] != change["label"] == new.predict([sentence])[0][at]
        assert f"[{(sentence['word'] if isinstance(sentence, dict) else sentence)[at]}]" in change["text"]


def test_mismatches_are_named():
    classifier, tagger = (
        Classifier("word[i]").fit(["a", "b"], [0, 1]),
        Tagger("word[i]").fit([["a", "b"]], [["A", "B"]]),
    )
    with pytest.raises(ModelError, match="cannot be compared"):
        diff(classifier, tagger, ["a"], [0])
    with pytest.raises(CorpusError, match="a tag for each token"):
        diff(tagger, tagger, ["a"], [0])
    with pytest.raises(CorpusError, match="no labelled"):
        diff(classifier, classifier, [], [])


def test_a_corpus_with_none_of_the_models_labels_is_refused():
    model = Classifier("word[i]").fit(["good", "bad"], ["pos", "neg"])
    for call in lambda *data: diff(model, model, *data), lambda *data: report(model, *data):
        with pytest.raises(CorpusError, match=r"labels \(x, y\) is one of the model's \(neg, pos\)"):
            call(["good", "bad"], ["x", "y"])
