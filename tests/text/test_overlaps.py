"""No entry of a lexicon is hidden by another that overlaps it."""

from collections import defaultdict

import pytest

from maxent_nlp import Templates, load
from maxent_nlp.inspection import try_template
from maxent_nlp.text.normalize import han_runs, simplify_zhe
from maxent_nlp.text.word_lists import built_in_lexicons

LEXICONS = {name: set(entries) for name, entries in built_in_lexicons().items()}
ENTRIES = set().union(*LEXICONS.values())
OPINIONS = LEXICONS["positive_words"] | LEXICONS["negative_words"]
MODIFIERS = LEXICONS["negators"] | LEXICONS["intensifiers"] | LEXICONS["diminishers"]


def cut(texts, *features, **settings):
    tokens = Templates.of({"features": ["word[i]", *features], **settings}).tokenizer(texts)
    return [*map(tokens.raw, range(len(texts)))]


def overlaps(words_of):
    """Yield each modifier, opinion and entry such that the entry is the modifier and the start of the opinion."""
    opinions_by_start = defaultdict(list)
    for opinion in filter(None, map(words_of, sorted(OPINIONS))):
        for length in range(1, len(opinion)):
            opinions_by_start[opinion[:length]].append(opinion)
    modifiers, entries = set(map(words_of, MODIFIERS)), set(map(words_of, ENTRIES))
    for entry in sorted(entries):
        for length in range(1, len(entry)):
            if entry[:length] in modifiers:
                for opinion in opinions_by_start[entry[length:]]:
                    if entry[:length] + opinion not in entries:
                        yield entry[:length], opinion, entry


def chinese(entry):
    return entry if han_runs().fullmatch(entry) else ""


def test_every_chinese_entry_is_a_word_by_itself():
    entries = sorted(filter(chinese, ENTRIES))
    assert [entry for entry, words in zip(entries, cut(entries), strict=True) if len(words) > 1] == []


def test_no_chinese_entry_hides_an_opinion_after_its_modifier():
    pairs = sorted({(modifier, opinion) for modifier, opinion, _ in overlaps(chinese)})
    assert len(pairs) > 1000
    hidden = {
        opinion
        for (_, opinion), words in zip(pairs, cut(["".join(pair) for pair in pairs]), strict=True)
        if words[-1] not in OPINIONS and words[-1] != simplify_zhe(opinion)
    }
    # These overlap by chance in common phrases, such as 超值了, 特别买, 没什么东西 and 不值得一试.
    assert {
        word for word in hidden if not word.endswith(("了", "的")) and not word.startswith(("别", "什么", "值得"))
    } == set()


def test_no_english_entry_but_a_set_phrase_hides_an_opinion_after_its_modifier():
    valence = Templates.parse("word[i] if valence[i] != 0")[0]
    found = list(overlaps(lambda entry: tuple(entry.split()) if entry.isascii() else ()))
    assert len(found) > 50
    for modifier, opinion, entry in found:
        if " ".join(entry) not in LEXICONS["set_phrases"] and opinion[0] not in LEXICONS["negators"]:
            assert (opinion[0],) in valence.features(" ".join(modifier + opinion)), (modifier, opinion)


@pytest.mark.usefixtures("both_routes")
@pytest.mark.parametrize("segmenter", ["rjieba", "jieba"])
def test_overlaps_in_sentences(segmenter):
    expected = [
        "包装 不错 ， 很 难吃", "菜 不 难吃", "太 过分", "超 好吃", "便宜 还 好吃", "很难 满意",
        "特别 的 好", "超值 了", "没什么 东西", "再也不 要", "不过 时间 长", "没有 效果",
    ]  # fmt: skip
    assert [" ".join(words) for words in cut([s.replace(" ", "") for s in expected], segmenter=segmenter)] == expected


@pytest.mark.parametrize("segmenter", ["rjieba", "hanzi"])
def test_the_opinion_counts_whichever_way_chinese_is_cut(segmenter):
    blame = Templates.of({"features": ["valence[i] == -1 and not negated[i]"], "segmenter": segmenter})[0]
    assert [blame(text) for text in ("很难吃", "太过分", "不满意", "很难满意", "特别来看")] == [1, 1, 0, 0, 0]
    assert load("sentiment").predict("包装不错，很难吃") == "negative"


@pytest.mark.usefixtures("both_routes")
@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("难吃", "很难吃"),
        ("难懂", "很难懂"),
        ("过期", "不过期"),
        ("喜欢", "我很喜欢"),
        ("推荐", "不推荐"),
        ("好再来", "刚好再来"),
    ],
)
def test_a_user_s_word_wins(word, text):
    assert word in cut([text], f"word[i] == '{word}'")[0]
    assert word in cut([text], lexicons={"mine": [word]})[0]


def test_an_opinion_that_is_cut_for_a_user_s_word_still_counts():
    aspects = ["性价比", "态度", "分量", "质量", "服务"]
    opinions = sorted(entry for entry in OPINIONS if entry.startswith(tuple(aspects)) and entry not in aspects)
    assert len(opinions) > 5
    rules = ["word[0] in aspects", "valence[0] != 0"]
    names_aspect, is_opinion = Templates.of({"features": rules, "lexicons": {"aspects": aspects}})
    assert [entry for entry in opinions if not (names_aspect(entry) and is_opinion(entry))] == []
    assert try_template("word[i] == '推荐' and negated[i]", "不推荐").templates[0].fires
