import json
import random

import numpy as np
import pytest

from maxent_nlp import Classifier, read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.errors import CorpusError, MaxentError
from maxent_nlp.estimators.tagger import Tagger
from maxent_nlp.estimators.templates import Templates
from maxent_nlp.features.extractor import Extractor, ExtractorConfig
from maxent_nlp.features.fitting import fit_transform
from maxent_nlp.inspection.suggestion.candidates import PatternCounter
from maxent_nlp.inspection.suggestion.suggesting import suggest

ENGLISH = ["not", "never", "hardly"], ["good", "great", "happy", "lovely"], ["bad", "awful", "boring", "ugly"]
CHINESE = ["不", "没有", "不是"], ["好", "高兴", "满意", "漂亮"], ["差", "失望", "糟糕", "难吃"]
UNIGRAMS = "word[i]"


def planted(seed, n=1500, words=ENGLISH, labels=("neg", "pos")):
    """A negator just before a positive word flips the label. Elsewhere it means nothing."""
    rng, (negators, positive, negative) = random.Random(seed), words
    texts, answers = [], []
    for _ in range(n):
        left, right = ([f"w{rng.randrange(60)}" for _ in range(rng.randint(1, 5))] for _ in range(2))
        is_positive, negator, place = rng.random() < 0.7, rng.choice(negators), rng.randrange(4)
        middle = [rng.choice(positive if is_positive else negative)]
        if place < 3:
            [middle, left, right][place].insert(0, negator)
        texts.append(" ".join(left + middle + right))
        answers.append(labels[(is_positive and place != 0) != (rng.random() < 0.05)])
    return texts, answers


def tagged(seed, n=400):
    """A word ending in -ed is a verb after "has", and otherwise an adjective. Few occur twice."""
    rng, sentences, tags = random.Random(seed), [], []
    for _ in range(n):
        cue, ending = rng.choice(["has", "the"]), rng.choice(["ed", "on", "ad"])
        sentences.append([f"w{rng.randrange(9)}", cue, "".join(rng.choices("bcdfgklm", k=4)) + ending])
        tags.append(["X", "X", "NOUN" if ending != "ed" else "VERB" if cue == "has" else "ADJ"])
    return sentences, tags


@pytest.mark.parametrize(("seed", "words"), [(0, ENGLISH), (1, ENGLISH), (2, ENGLISH), (3, CHINESE)])
def test_the_planted_rule_is_among_the_top_three_and_its_variants_are_not(seed, words):
    found = suggest(*planted(seed, words=words), templates=UNIGRAMS)
    features = [rule.feature for rule in found.rules]
    assert "word[i] in negators and word[i+1] in positive_words and y = 'neg'" in features[:3]
    narrower = [f"'{word}'" for word in words[0] + words[1]]
    assert not [f for f in features if f.endswith("'neg'") and "word[i+1]" in f and any(w in f for w in narrower)]
    new = planted(99, 500, words)
    before, after = (Classifier(t).fit(*planted(seed, words=words)).score(*new) for t in (UNIGRAMS, found.to_yaml()))
    assert after > 0.92 > before + 0.05


@pytest.mark.parametrize("templates", [UNIGRAMS, "default", {"l2": 0.01, "features": ["ngrams(word, 1, 2)"]}])
def test_shuffled_labels_give_nothing(templates):
    for seed in range(10):
        texts, labels = planted(seed, 600)
        random.Random(seed).shuffle(labels)
        copies = 1 + 2 * (seed % 2)  # a repeated text is no further evidence
        found = suggest(texts * copies, labels * copies, templates=templates)
        assert (found.rules, found.words) == ([], [])


def test_a_rule_that_the_model_has_is_not_suggested():
    found = suggest(*planted(0), templates=[UNIGRAMS, "word[i] in negators and word[i+1] in positive_words"])
    assert not [rule for rule in found.rules if "negators" in rule.condition]


def test_the_order_of_the_corpus_does_not_matter():
    texts, labels = planted(4, 600)
    assert suggest(texts, labels, templates=UNIGRAMS) == suggest(texts[::-1], labels[::-1], templates=UNIGRAMS)


@pytest.mark.parametrize("name", ["sentiment_en.tsv", "pos_en.txt", "pos_zh.txt"])
def test_candidates_hold_exactly_where_the_engine_says(corpora, name):
    corpus, rng = read_corpus(corpora / name), random.Random(0)

    def run(features):
        file = Templates.of({"bias": False, "features": features}).file
        return fit_transform(Extractor(ExtractorConfig(file, ("a", "b"), corpus.task == "tag")), [corpus.texts])

    spec, _ = run(["word[i] if negated[i]"])
    expected = {}
    for pattern in PatternCounter(spec, spec.tokenize(corpus.texts)).patterns():
        member = rng.randrange(len(pattern.keys))
        expected[pattern.source(member)] = pattern.rows_of(member).tolist()
    assert len(expected) > 20 and any("positive_words" in source for source in expected)
    spec, (matrix,) = run(list(expected))
    for block, columns in spec.block_columns():
        assert matrix.entry_rows()[matrix.columns == columns.start].tolist() == expected[block.template.source]


def test_a_missing_entry_is_suggested_for_the_right_lexicon():
    texts, labels = planted(0, words=(["not"], ["good", "great", "zorgy"], ["bad", "blick"]))
    features = ["word[i] in liked and not negated[i]", "word[i] in disliked"]
    found = suggest(
        texts, labels, templates={"lexicons": {"liked": ["good", "great"], "disliked": ["bad"]}, "features": features}
    )
    assert {(word.lexicon, word.word) for word in found.words} == {("liked", "zorgy"), ("disliked", "blick")}
    assert Templates.parse(found.to_yaml()).file.lexicons["liked"] == ("good", "great", "zorgy")


def test_a_word_that_the_model_already_weighs_is_not_suggested():
    texts, labels = planted(0, words=(["w0"], ["good", "great"], ["bad", "blick"]))
    templates = {"lexicons": {"disliked": ["bad"]}, "features": [UNIGRAMS, "word[i] in disliked"]}
    assert suggest(texts, labels, templates=templates).words == []


@pytest.mark.parametrize("odd", ["it's", 'a"b', "'\"", "#x", "a:", "\\n", "{at}", "”x“", "no", "*a"])
def test_words_and_labels_stay_text_in_the_yaml(odd):
    rng = random.Random(0)
    texts = [[*rng.choices([odd, "p", "q"], k=2), f"w{n}"] for n in range(400)]
    labels = [f"{odd} #: y" if text[:2] == [odd, "p"] else "null" for text in texts]
    found = suggest(texts, labels, templates={"l2": 1, "features": [{"feature": UNIGRAMS, "min_count": 2}]})
    model = Classifier(found.to_yaml()).fit(texts, labels)
    assert model.score(texts, labels) == 1
    assert model.training_["l2"] == 1 and model.training_["dead_templates"] == []


def test_a_tagger_gets_rules_that_improve_it():
    base = ["y[i-1]", "word[i]", "word[i-1]"]
    found = suggest(*tagged(0), templates=base)
    assert any("suffix(word[i], 2) == 'ed'" in rule.condition for rule in found.rules[:3])
    before, after = (Tagger(t).fit(*tagged(0)).score(*tagged(1)) for t in (base, found.to_yaml()))
    assert after > 0.99 > before + 0.05


def test_shuffled_tags_give_nothing():
    for seed in range(3):
        sentences, _ = tagged(seed, 200)
        tags = np.random.default_rng(seed).choice(["A", "B", "C"], (200, 3)).tolist()
        assert suggest(sentences, tags, templates=["y[i-1]", "word[i]"]).rules == []


def test_the_command_prints_a_file_that_trains_from_another_folder(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c.tsv").write_text(
        "".join(f"{y}\t{x}\n" for x, y in zip(*planted(0, labels=("-1", "+1")), strict=True))
    )
    (tmp_path / "it's: a #.yaml").write_text("features:\n  - word[i]\n")
    (tmp_path / "out").mkdir()
    command = ["suggest", "c.tsv", "-t", "it's: a #.yaml", "--top", "1"]
    assert main(command) == 0
    printed = capsys.readouterr().out
    assert main([*command, "--json", "-o", "out/new.yaml"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["yaml"] == printed == (tmp_path / "out/new.yaml").read_text() and len(result["rules"]) == 1
    assert main(["train", "c.tsv", "-t", "out/new.yaml", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["held_out_accuracy"] > 0.9
    assert main([*command, "-o", "c.tsv"]) == main([*command, "-o", "it's: a #.yaml"]) == 2


def test_bad_input_is_named():
    with pytest.raises(CorpusError, match="too few"):
        suggest(["a", "b"], [0, 1])
    with pytest.raises(CorpusError, match="several labels"):
        suggest(["a b", "c"], [["x", "y"], ["x"]])
    with pytest.raises(MaxentError, match="cannot be written as YAML"):
        suggest([{"unit price": n} for n in range(40)], [0, 1] * 20).to_yaml()
    with pytest.raises(MaxentError, match="top"):
        suggest(*planted(0, 50), top=0)


def test_real_reviews_get_lexicon_rules_that_help(data):
    train, dev = (read_corpus(data / "sst2" / f"{part}.tsv") for part in ("train", "dev"))
    before, after = (
        Classifier(t).fit(train).score(dev) for t in (UNIGRAMS, suggest(train, templates=UNIGRAMS).to_yaml())
    )
    assert after > before + 0.02
