import itertools
import pickle
import random
import re

import numpy as np
import pytest

from maxent_nlp import Classifier, CorpusError, MaxentError, TemplateError, TrainingError, load, read_corpus
from maxent_nlp.estimators.tagger import Tagger
from maxent_nlp.evaluation.tags import evaluate_spans
from maxent_nlp.text.span_tags import find_spans


@pytest.fixture(scope="module")
def english(corpora):
    return Tagger(estimate=True).fit(read_corpus(corpora / "pos_en.txt"))


def test_raw_text_comes_back_as_typed(english):
    text = "  Ｔhe dog  doesn’t like coffee."
    tokens = english.tag(text)
    assert [token.text for token in tokens] == ["Ｔhe", "dog", "does", "n’t", "like", "coffee", "."]
    assert all(text[token.start : token.end] == token.text for token in tokens)
    assert (
        [token.tag for token in tokens]
        == english.predict(text)
        == ["DET", "NOUN", "AUX", "PART", "VERB", "NOUN", "PUNCT"]
    )
    assert english.tag("") == english.tag([]) == english.predict([]) == []


@pytest.mark.parametrize(
    ("training", "text", "expected"),
    [
        ("a well - known man", "a well-made toy", "a well - made toy"),
        ("a well-known man", "a well-made toy", "a well-made toy"),
        ("Mr. Li can't go :)", "mr. Wu can't stay :)", "mr. Wu can't stay :)"),
        (
            "see the page",
            "see http://a.example/b?c=1, or me@a.example.",
            "see http://a.example/b?c=1 , or me@a.example .",
        ),
        ("我 在 北京 大学 读书", "我在北京大学工作", "我 在 北京 大学 工作"),
        ("我 在 北京大学 读书", "我在北京大学工作", "我 在 北京大学 工作"),
        ("我 在 北 京 A B", "我在上海 OK", "我 在 上 海 O K"),
    ],
)
def test_raw_text_is_cut_as_the_corpus_was(training, text, expected):
    words = training.split()
    tagger = Tagger(["word[i]"]).fit([words], [[n % 2 for n in range(len(words))]])
    assert [token.text for token in tagger.tag(text)] == expected.split()


def test_the_model_depends_on_neither_the_order_nor_the_estimate(english, corpora):
    sentences, tags = read_corpus(corpora / "pos_en.txt")
    again = Tagger().fit([list(zip(*pair, strict=True)) for pair in zip(sentences[::-1], tags[::-1], strict=True)])
    assert np.array_equal(again.model_.weights, english.model_.weights)


def test_the_estimate_is_of_unseen_sentences():
    rng = random.Random(0)
    sentences = [[f"w{rng.randrange(5000)}" for _ in range(8)] for _ in range(200)]
    tags = [rng.choices("AB", k=8) for _ in sentences]
    tagger = Tagger(estimate=True, max_iter=8).fit(sentences * 2, tags * 2)
    assert tagger.score(sentences, tags) > 0.9
    assert 0.35 < tagger.training_["held_out_accuracy"] < 0.65


def test_saving_and_pickling(english, tmp_path):
    english.save(tmp_path / "a")
    for copy in load(tmp_path / "a"), pickle.loads(pickle.dumps(english)):
        assert copy.tag("She reads new books.") == english.tag("She reads new books.")
        copy.save(tmp_path / "b")
        assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


@pytest.mark.parametrize(
    ("rows", "valid"),
    [
        (["O B-x I-x I-x", "B-y I-y O B-x"], r"(O |B-x (I-x )*|B-y (I-y )*)+"),
        (["B M E S", "S B E S"], r"(S |B (M )*E )+"),
        (["B-x I-x L-x O", "U-x O B-x L-x"], r"(O |U-x |B-x (I-x )*L-x )+"),
        (["I-x I-x B-x O", "O I-x O I-x"], r".*"),  # IOB1 begins spans with I
    ],
)
@pytest.mark.parametrize("kind", ["crf", "memm"])
def test_exactly_the_valid_sequences_are_decoded(rows, valid, kind):
    tagger = Tagger(["word[i]"], model=kind).fit([list("abcd"), list("efgh")], [row.split() for row in rows])
    found = tagger.nbest([list("cbg")], 1000)[0]
    paths = itertools.product(tagger.classes_, repeat=3)
    assert {tuple(tags) for tags, _ in found} == {path for path in paths if re.fullmatch(valid, " ".join(path) + " ")}
    assert sum(p for _, p in found) == pytest.approx(1)
    assert tagger.predict([list("cbg")]) == [found[0][0]]


def test_fixed_tags_that_no_valid_sequence_has():
    tagger = Tagger(["word[i]"]).fit([list("abc")], [["O", "B-x", "I-x"]])
    assert tagger.predict([list("aa")], [[None, "I-x"]]) == [["B-x", "I-x"]]
    with pytest.raises(CorpusError, match="No valid sequence"):
        tagger.predict([list("aa")], [["O", "I-x"]])


def test_spans_as_conlleval_counts_them():
    assert find_spans(["I-a", "I-a", "B-a", "I-b", "O", "E-b", "S-b", "B-b"]) == [
        (0, 2, "a"), (2, 3, "a"), (3, 4, "b"), (5, 6, "b"), (6, 7, "b"), (7, 8, "b"),
    ]  # fmt: skip
    overall, by_type = evaluate_spans([["B-a", "I-a", "B-b"], ["I-b"]], [["B-a", "B-a", "B-b"], ["B-b"]])
    assert (overall.precision, overall.recall, by_type["a"].f1, by_type["b"].f1) == (2 / 4, 2 / 3, 0, 1)


def test_unseen_words_and_tags(english):
    result = english.evaluate(
        [["The", "zorp", "blarg"]], [["DET", english.predict([["The", "zorp", "blarg"]])[0][1], "?"]]
    )
    assert (result.unseen_words, result.unseen_word_accuracy, result.unseen_labels) == (2, 0.5, {"?": 1})
    assert result.spans is None


@pytest.mark.parametrize("how", [{}, {"l2": 1}, {"model": "memm"}])
def test_a_prior_counts_where_the_corpus_is_silent(how):
    rule = {"feature": "word[i] == 'z' and y[i-1] == 'A' and y == 'B'", "prior": 9}
    tagger = Tagger(["word[i]", rule], **how).fit([list("aab")], [list("AAB")])
    (_, unknown), (_, ruled) = (p[:, 1] for p in tagger.predict_proba([list("ay"), list("az")], [{0: "A"}] * 2))
    assert np.log(ruled / (1 - ruled)) - np.log(unknown / (1 - unknown)) == pytest.approx(9, abs=1e-4)


def test_a_tagger_supplies_pos_and_travels_inside_the_model(english, tmp_path):
    english.save(tmp_path / "pos.maxent")
    (tmp_path / "t.yaml").write_text("pos: pos.maxent\nfeatures:\n  - pos[i]\n")
    sentence = {"word": ["The", "dog", "barked"], "pos": ["DET", "NOUN", "VERB"]}
    Tagger(tmp_path / "t.yaml").fit([sentence], [["B-NP", "I-NP", "B-VP"]]).save(tmp_path / "chunk")
    Classifier(tmp_path / "t.yaml").fit(["The dog barked", "The dog"], ["clause", "phrase"]).save(tmp_path / "kind")
    (tmp_path / "pos.maxent").unlink()
    assert load(tmp_path / "chunk").predict("a dog barked") == ["B-NP", "I-NP", "B-VP"]
    assert load(tmp_path / "kind").predict(["a week", "a cat barked"]).tolist() == ["phrase", "clause"]
    with pytest.raises(TemplateError, match="trained tagger"):
        Tagger(tmp_path / "t.yaml").fit([sentence], [list("ABC")])
    with pytest.raises(CorpusError, match="pos: jieba"):
        Tagger(["pos[i]"]).fit([sentence], [list("ABC")]).predict("a book")


@pytest.mark.parametrize(
    ("how", "sentences", "tags", "message"),
    [
        ({}, ["a b"], [["A", "B"]], "is a string"),
        ({}, [["a", "b"]], [["A"]], "2 tokens but 1 tags"),
        ({}, [["a", "b"]], ["AB"], "a tag for each token"),
        ({}, [["a", "b"]], None, "pairs"),
        ({}, [["a", "b"]], [["A", "A"]], "different tags"),
        ({}, [], [], "different tags"),
        ({"model": "hmm"}, [["a", "b"]], [["A", "B"]], "'crf' or 'memm'"),
        ({"model": "crf", "templates": ["y[i-2]"]}, [["a", "b"]], [["A", "B"]], "Use the model 'memm'"),
        ({"model": "crf", "trainer": "gis"}, [["a", "b"]], [["A", "B"]], "Use 'adagrad'"),
        ({"trainer": "adagrad", "l2": 1}, [["a", "b"]], [["A", "B"]], "Use 'lbfgs'"),
    ],
)
def test_mistakes_in_fitting(how, sentences, tags, message):
    with pytest.raises((CorpusError, TrainingError), match=message):
        Tagger(**how).fit(sentences, tags)


@pytest.mark.parametrize("fixed", [[], [["DET"]], [{2: "DET"}], [{0: "DETT"}], ["DET"]])
def test_mistakes_in_fixed_tags(english, fixed):
    with pytest.raises(MaxentError):
        english.predict([["The", "dog"]], fixed)


def test_accuracy_on_chinese(data):
    train, dev = (read_corpus(data / "ud_zh_gsdsimp" / f"{part}.conllu") for part in ("train", "dev"))
    tagger = Tagger().fit(train, dev=dev)
    accuracy = tagger.training_["held_out_accuracy"]
    assert accuracy == pytest.approx(tagger.score(dev), abs=1e-3) and accuracy > 0.933
    assert np.concatenate(tagger.predict_proba(dev)).max(axis=1).mean() == pytest.approx(accuracy, abs=0.015)


def test_a_model_of_jiebas_tags_ignores_a_pos_column_of_another_tag_set(corpora):
    corpus = read_corpus(corpora / "pos_zh.txt")
    tagger = Tagger({"pos": "jieba", "features": ["pos[i]"]}).fit(corpus)
    with_column = [{"word": words, "pos": ["v"] * len(words)} for words in corpus.texts]
    assert tagger.predict(with_column) == tagger.predict(corpus.texts)
