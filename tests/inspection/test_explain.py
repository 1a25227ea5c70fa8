import json
import math
import warnings

import numpy as np
import pytest

from maxent_nlp import Classifier, MaxentError, read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.estimators.tagger import Tagger
from maxent_nlp.inspection import explain, inspect

RULE = "word[i] in negators and word[i+1] in positive_words and y = -1"
TEMPLATES = {"length_scaling": True, "features": ["ngrams(word, 1, 2)", "ngrams(char, 1, 3)", RULE]}


@pytest.fixture(scope="module")
def classifier(corpora):
    en, zh = (read_corpus(corpora / f"sentiment_{language}.tsv") for language in ("en", "zh"))
    return Classifier(TEMPLATES, l2=0.1).fit(en.texts + zh.texts, en.labels + zh.labels)


@pytest.mark.parametrize("text", ["The food isn't good, but I LOVE it.", "质量不好…快遞很快", ["not", "good"]])
def test_contributions_add_up_to_the_log_odds(classifier, text):
    why, probabilities = classifier.explain(text), classifier.predict_proba([text])[0]
    log_odds = abs(math.log(probabilities[0] / probabilities[1]))
    assert why.label == classifier.predict([text])[0]
    for label in classifier.classes_:
        assert math.fsum(f.scores[label] for f in why.features) == pytest.approx(why.scores[label], abs=1e-12)
    assert sum(reason.effect for reason in why.reasons) == pytest.approx(log_odds, abs=1e-9)
    off_words = sum(f.effect for f in why.features if not "".join(f.matched).strip())
    assert sum(word.effect for word in why.words) + off_words == pytest.approx(log_odds, abs=1e-9)


def test_characters_are_rolled_up_and_a_rule_shows_its_words(classifier):
    why = classifier.explain("Not good")
    assert not any("ngrams(char" in reason.feature for reason in why.reasons)
    assert {reason.matched for reason in why.reasons if reason.feature == "character n-grams"} == {"Not", "good"}
    (rule,) = [feature for feature in why.features if feature.feature == RULE]
    assert (rule.matched, rule.spans, rule.scores["1"]) == (("Not", "good"), ((0, 3), (4, 8)), 0)
    assert explain(classifier, "Not good", label=1).margin == pytest.approx(-why.margin)
    with pytest.raises(MaxentError, match="no label 'x'"):
        explain(classifier, "Not good", label="x")


@pytest.mark.parametrize("text", ["", "ΩΩΩ"])
def test_base_rates_are_named(text):
    why = Classifier(["word[i]"], l2=1).fit(["a", "b", "c", "d"], [0, 1, 1, 1]).explain(text)
    assert why.base_rates and "base rates in training" in str(why)
    assert [feature.scores for feature in why.features] == [why.scores]


def test_a_text_stays_text(classifier):
    why = classifier.explain("good <script>x</script> \x1b[2J")
    assert "<script" not in why._repr_html_() and "\x1b" not in str(why)
    assert "\x1b[1;34mgood" in why.render(colour=True)


def test_a_multi_label_score_is_one_logit():
    texts, labels = ["red ball", "red cube", "blue ball", "blue cube"], [["r", "o"], ["r"], ["o"], []]
    model = Classifier(["word[i]"], l2=0.1).fit(texts, labels)
    why, p = explain(model, "red cube", "o"), model.predict_proba("red cube")[0]
    assert why.rival is None
    assert sum(feature.effect for feature in why.features) == pytest.approx(math.log(p / (1 - p)))
    assert inspect(model).top_features["r"][0].feature == "word[i]='red'"


@pytest.mark.parametrize("kind", ["crf", "memm"])
def test_a_taggers_contributions_add_up(corpora, kind):
    templates = ["word[i]", "suffix(word[i], 2), y[i-1]", "y[i-1]", "y[i-1]=='DET' and y=='NOUN'"]
    templates += ["y[i-2], y[i-1]"] * (kind == "memm")
    tagger = Tagger(templates, model=kind, l2=0.1, max_iter=20).fit(read_corpus(corpora / "pos_en.txt"))
    why = tagger.explain("The  dog barked.")
    assert [token.label for token in why.tokens] == tagger.predict("The  dog barked.")
    for token in why.tokens:
        total = np.sum([list(feature.scores.values()) for feature in token.features], axis=0)
        np.testing.assert_allclose(total, list(token.scores.values()), atol=1e-9)
    spans = {feature.feature: feature.spans for feature in why.tokens[1].features}
    assert spans["suffix(word[i], 2)='og', y[i-1]='DET'"] == ((5, 8),)
    assert "y[i-1]='ADJ'" in [feature.feature for feature in inspect(tagger, 30).top_features["NOUN"]]
    assert json.dumps(why.to_dict()) and "dog" in why._repr_html_() and tagger.explain("").tokens == []


def test_the_command_takes_columns_as_json(tmp_path, capsys):
    rows = [{"x": 1, "sky": "sun"}, {"x": 5, "sky": "rain"}]
    Classifier(["x > 3", "sky"], l2=0.1).fit(rows, ["low", "high"]).save(path := tmp_path / "m")
    assert main(["explain", str(path), '{"x": 4, "sky": "rain"}', "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["label"] == "high"
    assert {feature["feature"] for feature in result["features"]} == {"x > 3", "sky='rain'", "bias"}
    assert main(["explain", str(path), "{x"]) == 2


def test_inspect_finds_the_top_features_and_what_is_dead(tmp_path, capsys):
    templates = {
        "lexicons": {"pets": ["cat", "axolotl"]},
        "features": ["word[i]", "word[i] in pets and y = home", "word[i]=='unicorn'"],
    }
    texts, labels = ["a cat", "cat cat", "a wolf", "the wolf", "wolf"], ["home", "home", "wild", "wild", "wild"]
    Classifier(templates, l2=1).fit(texts, labels).save(path := tmp_path / "m")
    assert main(["inspect", str(path), "--json", "--top", "1"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert [feature["feature"] for feature in result["top_features"]["wild"]] == ["word[i]='wolf'"]
    pets, unicorn = result["rules"]
    assert (pets["support"], list(pets["weights"]), unicorn["support"]) == (2, ["home"], 0)
    assert pets["weights"]["home"] > 0
    assert (result["dead_templates"], result["dead_entries"]) == (["word[i]=='unicorn'"], {"pets": ["axolotl"]})
    assert main(["inspect", str(path)]) == 0 and "axolotl" in capsys.readouterr().out
    assert main(["inspect", str(path), "--top", "-1"]) == 2


def test_a_presets_families_share_a_line_and_the_users_rule_has_its_own(corpora):
    families = [{"name": "denied", "feature": "word[i] if negated[i]", "value": "count"}]
    model = Classifier({"extends": "default", "features": [RULE, *families]})
    why = model.fit(read_corpus(corpora / "sentiment_en.tsv")).explain("not good, but good")
    assert sum(reason.effect for reason in why.reasons) == pytest.approx(why.margin)
    lines = [reason.feature for reason in why.reasons]
    assert RULE in lines and "denied: word[i]='good'" in lines
    assert not any("ngrams(" in line or " if " in line for line in lines)
    assert any(" + " in line for line in lines)
    assert len({feature.feature for feature in why.features}) == len(why.features)


def test_a_dead_rule_is_reported_even_when_nothing_else_fires(corpora):
    model = Classifier({"bias": False, "features": ["word[i] == 'zzz'"]})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model.fit(read_corpus(corpora / "sentiment_en.tsv"))
    assert model.model_.training["dead_templates"] == ["word[i] == 'zzz'"]
