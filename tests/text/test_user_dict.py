"""Every segmenter keeps the words of a user's dictionary whole, and a trained one Latin words and addresses too."""

import pytest

from maxent_nlp import Classifier, Tagger, Templates
from maxent_nlp.text.span_tags import find_spans, tags_of_span
from maxent_nlp.text.user_dict import parse_user_dict

SHORT_WORDS = ["我 买 了 手机", "老师 看 书", "他 在 公司"]


def segmenter_of(lines, templates=None):
    sentences = [line.split() for line in lines * 3]
    tags = [[tag for word in words for tag in tags_of_span(len(word), "")] for words in sentences]
    return Tagger(templates).fit([[*"".join(words)] for words in sentences], tags)


@pytest.fixture
def user_dict(tmp_path):
    (tmp_path / "dict.txt").write_text("蓝湾星河苑\nNova OS\nEdu Plus认证 2000 nz\n真不错小吃 10\n手机 0\n", "utf-8")
    return str(tmp_path / "dict.txt")


@pytest.mark.parametrize(
    ("line", "parsed"),
    [
        ("machine learning", ("machine learning", None, None)),
        ("Nova OS nz", ("Nova OS", None, "nz")),
        ("Nova OS 5 brand", ("Nova OS", 5, "brand")),
        ("奶茶 drink", ("奶茶", None, "drink")),
    ],
)
def test_lines(line, parsed):
    assert list(parse_user_dict([line])) == [parsed]


@pytest.mark.parametrize("segmenter", ["rjieba", "jieba"])
def test_jieba_keeps_entries_with_spaces_and_opinions(segmenter, user_dict):
    tokens = Templates.of({"features": ["word[i]"], "user_dict": user_dict, "segmenter": segmenter}).tokens
    assert {"nova os", "Edu Plus认证", "真不错小吃"} <= set(tokens("用nova os在真不错小吃考Edu Plus认证"))
    assert tokens("Nova OSX") == ["Nova", "OSX"]


@pytest.mark.parametrize("corpus", [SHORT_WORDS, [*SHORT_WORDS, "他 在 图书馆"]])
def test_a_trained_segmenter_keeps_its_constraints(corpus, user_dict):
    segmenter = segmenter_of(corpus, {"extends": "characters", "user_dict": user_dict})
    for word in "iPhone", "Ｋａｔｏ", "3.1415", "www.example.com/a?b=1", "li@example.com", "蓝湾星河苑", "Nova OS":
        assert any(word in cut for cut in segmenter.cut(f"我买了{word}手机")), word
    assert segmenter.cut("他在蓝湾星河苑New York")[-3:] == ["蓝湾星河苑", "New", "York"]


@pytest.mark.parametrize("character", ["👨\u200d👩\u200d👧", "👍🏽", "🇨🇳", "e\u0301", "❤\ufe0f", "1\ufe0f\u20e3"])
def test_a_trained_segmenter_never_cuts_what_is_shown_as_one_character(character):
    words = segmenter_of(["我 买 了 书", "他 看 书", "他 在 公司"]).cut(f"我{character}{character}书")
    assert sum(word.count(character) for word in words) == 2


def test_the_tags_keep_the_constraints_too(user_dict):
    segmenter = segmenter_of([*SHORT_WORDS, "他 在 图书馆"], {"extends": "characters", "user_dict": user_dict})
    for sentence in "他在蓝湾星河苑看书", [*"他在蓝湾星河苑看书"]:
        assert (2, 7, "") in find_spans(segmenter.predict([sentence])[0])


def test_a_segmenter_of_latin_text_cuts_it():
    assert segmenter_of(["the cat sat", "a cat ran"]).cut("thecatran") == ["the", "cat", "ran"]


def test_a_classifier_s_dictionary_overrules_its_trained_segmenter(user_dict, tmp_path):
    segmenter_of([*SHORT_WORDS, "天蓝 湾 星 河 苑里"]).save(tmp_path / "words.maxent")
    templates = {"features": ["word[i]"], "user_dict": user_dict, "segmenter": str(tmp_path / "words.maxent")}
    model = Classifier(templates, l2=1).fit(["我买了手机", "老师看书"], [0, 1])
    assert [word.text for word in model.explain("天蓝湾星河苑里").words] == ["天", "蓝湾星河苑", "里"]
