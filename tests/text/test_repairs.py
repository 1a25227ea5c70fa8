"""Repairs and protected tokens: what they do, and that the kernels do just what the patterns do."""

import itertools
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from text import naive_hashtags

from maxent_nlp import Templates, load
from maxent_nlp.runtime.unicode import from_code_points
from maxent_nlp.text import repair
from maxent_nlp.text.hashtags import _split_part, hashtag_words
from maxent_nlp.text.repair import REPAIRS, repair_text
from maxent_nlp.text.token_types import PATTERNS, protected_tokens
from maxent_nlp.text.tokenizer import Tokenizer
from maxent_nlp.text.word_lists import built_in_lexicons, known_english

ATOMS = [
    *"nNtTsaow'’`;\\    &<>##\n著好，：\xad\u200c\u200d\u3000\xa0Ã.:)(^_=-@3D/é×1\"👍🏽\ufe0f❤x",
    *["is", "don", "ll", "''", "Ã©", "â€™", "\\n", "睡不著", "好 "],
    *["&lt;", "&gt;", "&amp;", "amp;", "&#39;", "&#x27;", "&#20013;", "&nbsp;"],
    *["<b>", "</B>", "<br/>", "<br", "<a", ' href="x"', "/>"],
    *["#ok", "#Not", "Happy", "USA", "so", "bad", "sooo", "love", "this", "话题#"],
    *["www.", "http://", "HTTPS://", "a.bc", "a@b.cd", "@bob", ":-", "T.T", ">_<", "<3", "👨\u200d👩"],
]  # fmt: skip
SHORT_WORDS = ["so", "no", "my", "we", "not", "it", "me", "up", "you", "this", "that", "less", "good", "bad"]
ANY_PROTECTED = re.compile("|".join(f"(?P<{name}>{pattern})" for name, pattern in PATTERNS.items()))


def check_kernels(texts):
    """Assert that the tokenizer repairs and protects as the patterns do. Return the names of those that applied."""
    codes, _, spans, text_starts = Tokenizer("hanzi", built_in_lexicons()).prepare(texts)
    joined, applied = from_code_points(codes), set()
    for text, (start, stop) in zip(texts, itertools.pairwise(text_starts), strict=True):
        expected = text
        for name, rule in REPAIRS.items():  # without their fast checks
            if not rule.condition or rule.condition(expected):
                before, expected = expected, re.sub(rule.pattern, rule.replace, expected)
                applied |= {name} if expected != before else set()
        assert joined[start : stop - 1] == expected == repair_text(text), text
    matches = list(ANY_PROTECTED.finditer(joined))
    assert spans.tolist() == [bound for match in matches for bound in match.span()]
    assert [match.span() for match in protected_tokens().finditer(joined)] == [match.span() for match in matches]
    return applied | {match.lastgroup for match in matches}


@pytest.mark.usefixtures("both_routes")
def test_the_kernels_agree_with_the_patterns_on_random_texts():
    rng = random.Random(0)
    texts = ["".join(rng.choices(ATOMS, k=rng.randint(1, 8))) for _ in range(20_000)]
    for size in range(1, 4):
        for marks in itertools.product("'’`;\\ ", repeat=size):
            texts += [stem + "".join(marks) + ending for stem in ("don", "I DON", "it") for ending in "tTs"]
    texts += map("".join, itertools.product(">.<T_;=^-", repeat=3))
    assert check_kernels(texts) == {*REPAIRS, *PATTERNS}


@pytest.mark.usefixtures("both_routes")
def test_the_kernels_agree_with_the_patterns_at_their_limits():
    lengths = [limit + extra for limit in (8, 10, 20, 30, 40, 64, 100, 250, 1000) for extra in (-1, 0, 1)]
    openings, endings = (
        ["", "#", "@", "a@", ":", "<a ", '<a b="'],
        ["", "#", "\u200d😀", ":", "@a.bc", ".com", '="c">', '">'],
    )
    parts = itertools.product(openings, ["ab", "好", "🏽", "😀\u200d", "(", 'b="c" '], lengths, endings)
    check_kernels([opening + (piece * length)[:length] + ending for opening, piece, length, ending in parts])


@pytest.mark.parametrize("name", ["entity", "mojibake", "invisible", *PATTERNS])
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_the_kernels_agree_on_what_a_pattern_generates(name, data):
    pattern = PATTERNS[name] if name in PATTERNS else REPAIRS[name].pattern
    check_kernels([data.draw(st.from_regex(pattern))])


def test_a_tweet_and_plain_html_need_no_pattern(monkeypatch):
    monkeypatch.setattr(repair, "repair_text", None)
    tokens = Templates.parse("word[i]").tokens
    expected = "@Al_9 #NotHappy Not Happy & #sobad so bad :( https://t.co/a1"
    assert tokens("@Al_9 #NotHappy &amp; #sobad :( https://t.co/a1") == expected.split()
    assert tokens('<p class="a">it&#39;s<br /><B>ok</B></p>') == ["it", "'s", "ok"]


def test_a_chinese_character_from_an_entity_is_segmented():
    assert Templates.parse("word[i]").tokens("&#39640;&amp;#20852;") == ["高兴"]


@pytest.mark.parametrize(
    "text",
    [
        "if a<b x=1 this is awful y>2",
        "a<b and c>d",
        "a<b x=1时真难吃y>2",
        "<i hate it>",
        "1<p size=2 is awful>",
        "<bad>",
    ],
)
def test_what_is_no_tag_keeps_its_words(text):
    assert repair_text(text) == text


@pytest.mark.parametrize(
    "tag",
    [
        '<a href="http://a.example/?b=1" rel=nofollow>', "<font color=red face=宋体>", "<img src='a b.png' alt=''/>",
        '<a href=\\"a b\\">', '<span x-y = "bad" hidden>', '<a href=""a b"">', "</B >", '<a href="a"title="b">',
        "<img src=a.png loading=lazy>", "<span itemprop=name>", '<a href="x" onclick=go() tabindex=1>',
    ],
)  # fmt: skip
def test_a_tag_is_removed(tag):
    assert repair_text(f"so {tag}good") == "so good"


@pytest.mark.parametrize(
    "name", ["Lovecraft", "lovecraft", "Goodwin", "Winslow", "badminton", "harmless", "dragon", "software", "Goodall"]
)
def test_a_hashtag_is_not_split_at_a_word_that_it_begins_with(name):
    assert hashtag_words(f"#{name}") == [name]
    assert load("sentiment").predict(f"Reading about #{name}") == "neutral"


@pytest.mark.parametrize("words", ["not happy", "Not Happy", "so bad", "epic fail", "love it", "love this zither"])
def test_a_hashtag_that_is_a_phrase_is_split(words):
    assert hashtag_words("#" + words.replace(" ", "")) == words.split()


@pytest.mark.usefixtures("both_routes")
def test_hashtags_are_split_as_by_the_naive_route():
    rng, known = random.Random(0), sorted(filter(str.isascii, known_english()))
    pieces = known, SHORT_WORDS, ["zork", "_", "1", "ooo", "é"]
    hashtags = [f"#{entry.replace(' ', '')}" for entry in built_in_lexicons()["negative_words"] if " " in entry]
    for _ in range(3000):
        words = [rng.choice(rng.choice(pieces)) for _ in range(rng.randint(1, 4))]
        hashtags.append("#" + "".join(rng.choice([str, str, str.title, str.upper])(word) for word in words))
    _split_part.cache_clear()
    assert list(map(hashtag_words, hashtags)) == list(map(naive_hashtags.hashtag_words, hashtags))
    check_kernels(hashtags)


def test_a_stretched_hashtag_is_split():
    assert hashtag_words("#sooobaaad_USA2") == ["so", "bad", "USA", "2"]


def test_a_text_is_cut_the_same_beside_a_mention():
    tokens = Templates.parse("word[i]").tokens
    for text in "I don ' t like it", "so >.< sad", "voilÃ\xa0 good":
        assert tokens(f"{text} @bob") == [*tokens(text), "@bob"]
