import json
import random
from collections import Counter

import pytest

from maxent_nlp import TemplateError, read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.data.batches import batch_bounds
from maxent_nlp.inspection import try_template
from maxent_nlp.text.tokenizer import Tokenizer


def test_counts_agree_with_a_plain_search_in_one_pass(monkeypatch):
    rng = random.Random(0)
    texts = [" ".join(rng.choices("abcdef", k=rng.randint(0, 20))) for _ in range(10_000)]
    labels = [rng.choice("xy" if "a b" in text else "xyyz") for text in texts]
    sizes, tokenize = [], Tokenizer.__call__
    monkeypatch.setattr(Tokenizer, "__call__", lambda self, batch: sizes.append(len(batch)) or tokenize(self, batch))
    (result,) = try_template("word[i]=='a' and word[i+1]=='b' and y=x", texts, labels, top=4).templates
    assert sum(sizes) == len(texts) + 4 and len(sizes) == len(batch_bounds(texts)) + 4
    expected = Counter(label for text, label in zip(texts, labels, strict=True) if "a b" in text)
    assert {label: split.count for label, split in result.labels.items()} == {"z": 0, **expected}
    assert result.coverage == expected.total() / len(texts)
    assert result.labels["x"].lift == pytest.approx(expected["x"] / expected.total() / (labels.count("x") / 10_000))
    for line in result.lines:
        assert "".join(line.text[start:end] for start, end in line.spans) == "ab" * texts[line.example].count("a b")


def test_a_tagging_rule_sees_the_corpus_tags(corpora):
    corpus = read_corpus(corpora / "pos_en.txt")
    result = try_template("y[i-1]=='DET' and y=='NOUN' and len(word[i]) > 3", corpus)
    rows = [pair for words, tags in zip(*corpus, strict=True) for pair in zip(words[1:], tags, tags[1:], strict=False)]
    expected = Counter(tag for word, previous, tag in rows if previous == "DET" and len(word) > 3)
    assert result.unit == "token"
    assert {label: split.count for label, split in result.templates[0].labels.items() if split.count} == expected


def test_a_family_lists_its_commonest_features():
    (result,) = try_template("word[i+1] if word[i]=='not'", ["not a", "not a not b", "c"]).templates
    assert (result.fires, result.n_features, result.labels) == (2, 2, {})
    assert next(iter(result.commonest.items())) == ("word[i+1]='a' if word[i] == 'not'", 2)


def test_several_labels_for_a_text():
    (result,) = try_template("word[i]=='a'", ["a", "a b", "b"], [["x", "y"], ["x"], ["y"]]).templates
    assert {label: split.share for label, split in result.labels.items()} == {"x": 1, "y": 0.5}


def test_the_failed_condition_is_named():
    (result,) = try_template("len(word[i]) < 3 and word[i-1]=='not' and word[i] in ['ok']", "a b not very").templates
    (miss,) = result.misses
    assert (result.fires, miss.i, [check.holds for check in miss.checks]) == (False, 3, [False, True, False])
    assert miss.checks[2].found == {"word[i]": "'very'"}
    shown = str(try_template("x > 3 or sky == 'rain'", {"x": 2, "sky": "sun"}))
    assert shown.count("FAILS") == 2 and "sky is 'sun'" in shown
    assert "does not fire" in str(try_template("word[i]=='a'", ""))


def test_lexicons_are_borrowed_and_a_file_tries_its_own_templates(tmp_path, capsys):
    path = tmp_path / "mine.yaml"
    path.write_text("extends: topic\nlexicons: {送货: [外卖小哥]}\nfeatures:\n  - word[i] in 送货\n", encoding="utf-8")
    for arguments in [str(path)], ["word[i] in 送货", "-t", str(path)]:
        assert main(["try", *arguments, "这个外卖小哥很好", "--json"]) == 0
        (result,) = json.loads(capsys.readouterr().out)["templates"]
        assert result["firings"][0]["matched"] == ["外卖小哥"]
    with pytest.raises(TemplateError, match="送货"):
        try_template("word[i] in 送货", "好")


def test_the_command_tells_a_corpus_from_a_text(corpora, tmp_path, capsys):
    assert main(["try", "word[i]=='not'", str(corpora / "sentiment_en.tsv")]) == 0
    assert "of 320 texts" in capsys.readouterr().out
    assert main(["try", "word[i]=='not'", "missing.tsv"]) == 2
    assert main(["try", "word[i]=='not'", "missing.tsv", "--literal"]) == 0
    assert main(["try", "word[i]=='not' and y=nope", str(corpora / "sentiment_en.tsv")]) == 2
    (path := tmp_path / "lines.txt").write_text("not now\nlater\n")
    assert main(["try", "word[i]=='not'", str(path), "--unlabelled"]) == 0
    assert "«not» now" in capsys.readouterr().out
