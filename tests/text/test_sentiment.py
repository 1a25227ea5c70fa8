"""The built-in sentiment model, as behaviour: generated sentences for each phenomenon, and invariances."""

import html
import json
import random
from itertools import product

import numpy as np
import pytest
import rjieba

from maxent_nlp import Templates, load
from maxent_nlp.cli.main import main

EN = {"s": ["The soup", "This lamp", "Our room"], "good": ["good", "lovely", "great"], "bad": ["bad", "awful", "dirty"]}
ZH = {"s": ["这家店", "房间", "手机"], "good": ["满意", "舒服", "好看"], "bad": ["难看", "失望", "脏"]}
POSITIVE = [
    "{s} is {good}", "{s} is not {bad}", "{s} is pretty {good}", "{s} was {bad} but now it is {good}",
    "Although {s} is {bad}, the view is {good}", "No doubt {s} is {good}", "{s} is not only {good}",
    "I did not queue<br />{s} is {good}", "I did not queue\n{good} place", "I did not wait 🙂 {good} place",
    "I did not wait - {good} place", "I did not wait and {s} is {good}", "I can't say that it is not {good}",
    "{s} could not be more {good}", "{s} is slightly {bad}, and very {good}", "{s} 😍", "{s} :)", "{s} 👍🏽", "#{good}",
    "{s}很{good}", "{s}不{bad}",
    "{s}不辣很{good}", "{s}没有不{good}的", "{s}不是很{good}吗", "{s}有点{bad}，非常{good}",
    "{s}不但{good}", "虽然{s}{bad}，但是很{good}", "{s}没有想象中那么{bad}", "从来没见过这么{good}的{s}",
]  # fmt: skip
NEGATIVE = [
    "{s} is {bad}", "{s} isn't {good}", "{s} is not really all that {good}", "{s} is pretty {bad}",
    "I don't think that it is {good}", "{s} is far from {good}", "{s} is not cheap or {good}", "I wish it were {good}",
    "I don't love the {bad} place", "{s} is not\n{good}", "{s} is too salty", "{s} :(", "{s} 😡", "#not{good}",
    "{s}不{good}", "{s}不是很{good}",
    "{s}一点都不{good}", "{s}好{bad}", "别买{bad}的{s}", "{s}唔{good}", "{s}不太{good}",
    "{s}态度恶劣", "{s}味道不好", "{s}太咸了", "希望{s}{good}一点",
]  # fmt: skip
RETYPINGS = {
    "escaped": html.escape,
    "escaped twice": lambda text: html.escape(html.escape(text)),
    "no-break spaces": lambda text: text.replace("not ", "not&nbsp;"),
    "tags": lambda text: f"<p><b>{text}</b></p>",
    "backticks": lambda text: text.replace("'", "`"),
    "backslashes": lambda text: text.replace("'", "\\'"),
    "mojibake": lambda text: text.replace("'", "â€™"),
    "spaced apostrophes": lambda text: text.replace("'", " '"),
    "stretched": lambda text: text.replace("good", "goooood").replace("bad", "baaad").replace("not ", "nooot "),
    "capitals": str.upper,
    "invisible": lambda text: text.replace("o", "o\ufeff").replace("满", "满\u200b"),
    "skin tones": lambda text: text.replace("🏽", "🏿"),
    "segmented": lambda text: " ".join(rjieba.cut(text)) if "\u4e00" < text[0] < "\u9fff" else text,
    "an address": lambda text: f"{text} http://a.example/bad:/x",
}


def sentences(pattern):
    words = ZH if any("\u4e00" <= character <= "\u9fff" for character in pattern) else EN
    return sorted({pattern.format(**dict(zip(words, chosen, strict=True))) for chosen in product(*words.values())})


@pytest.fixture(scope="module")
def model():
    return load("sentiment")


@pytest.mark.parametrize("pattern", POSITIVE + NEGATIVE)
def test_phenomena(model, pattern):
    label = "positive" if pattern in POSITIVE else "negative"
    assert [text for text in sentences(pattern) if model.predict(text) != label] == []


@pytest.mark.usefixtures("both_routes")
@pytest.mark.parametrize("retyping", RETYPINGS)
def test_a_text_typed_differently_gets_the_same_answer(model, retyping):
    texts = [sentences(pattern)[0] for pattern in POSITIVE + NEGATIVE]
    retyped = [*map(RETYPINGS[retyping], texts)]
    assert retyped != texts
    assert [
        new for new, a, b in zip(retyped, model.predict(texts), model.predict(retyped), strict=True) if a != b
    ] == []


def test_no_evidence_is_neutral(model):
    texts = ["", "The parcel is on the table", "今天星期三", "see http://a.example/x on Monday: D"]
    assert set(model.predict(texts)) == {"neutral"} and model.is_unknown(texts).all()


def test_degree_words_count(model):
    for texts in ["有点贵", "贵", "非常贵"], ["slightly dirty", "dirty", "extremely dirty"]:
        assert (np.diff(model.predict_proba(texts)[:, 0]) > 0).all()


def test_long_texts_do_not_lean(model):
    rng = random.Random(0)
    by_label = [[text for pattern in patterns[:6] for text in sentences(pattern)] for patterns in (NEGATIVE, POSITIVE)]
    texts = [". ".join(rng.sample(by_label[label], 30) + rng.sample(by_label[1 - label], 10)) for label in (0, 1) * 10]
    assert model.predict(texts).tolist() == ["negative", "positive"] * 10


@pytest.mark.parametrize("text", ["好不好", "喜不喜欢", "喜欢不喜欢", "有没有位子", "是不是很贵", "你去不去北京"])
def test_a_not_a_questions_do_not_negate(text):
    assert Templates.parse("negated[i]")[0](text) == 0


def test_protected_tokens_have_types():
    features = Templates.parse("raw[i], token_type[i]")[0].features(
        "@al see www.a.example/b?c=1, me@a.example :-) 👨‍👩‍👧 3 #Go +"
    )
    assert dict(features.keys()) == {
        "@al": "mention", "see": "word", "www.a.example/b?c=1": "url", ",": "punctuation", "me@a.example": "email",
        ":-)": "emoticon", "👨‍👩‍👧": "emoji", "3": "number", "#Go": "hashtag", "Go": "word", "+": "symbol",
    }  # fmt: skip


def test_offsets_point_into_the_text_as_typed(model):
    text = "<b>It</b> isn&#39;t go\u200bod<br>我 不 高 兴"
    spans = [text[slice(*span)] for feature in model.explain(text).features for span in feature.spans]
    assert spans == ["n&#39;t go\u200bod", "不 高 兴"]


def test_a_user_s_words_of_mixed_script_and_frequency_zero(tmp_path):
    (tmp_path / "words").write_text("T恤\n卡拉OK 5 n\nC++\n北京大学 0\n", "utf-8")
    for segmenter in "rjieba", "jieba":
        file = Templates.of({"user_dict": str(tmp_path / "words"), "segmenter": segmenter, "features": ["word[i]"]})
        tokens = file.tokens("穿t恤去北京大学唱卡拉OK写C++")
        assert {"t恤", "卡拉OK", "C++"} <= set(tokens) and "北京大学" not in tokens


def test_traditional_zhe():
    words = Templates.parse("word[i]")[0].features
    assert words("很著急，睡不著，這是著名的") == words("很着急，睡不着，这是著名的")


@pytest.mark.parametrize("names", [("neg", "neu", "pos"), ("1", "3", "5"), ("差评", "中评", "好评"), ("b", "c", "a")])
def test_evaluate_matches_a_corpus_s_own_names(names, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    texts = sentences(NEGATIVE[0]), sentences("{s} is upstairs"), sentences(POSITIVE[0])
    lines = [f"{name}\t{text}\n" for name, group in zip(names, texts, strict=True) for text in group]
    (tmp_path / "c.tsv").write_text("".join(lines), "utf-8")
    assert main(["evaluate", "sentiment", "c.tsv", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] == 1


def test_a_file_of_that_name_wins(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["explain", "sentiment", "not good"]) == 0 and "negated praise" in capsys.readouterr().out
    (tmp_path / "sentiment").write_text("x")
    assert main(["explain", "sentiment", "not good"]) == 2
