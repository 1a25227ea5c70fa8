"""Repairs and protected tokens: what they do, and that each fast check notices whatever its pattern does."""

import itertools
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from maxent_nlp import Templates, load
from maxent_nlp.text.characters import register_characters
from maxent_nlp.text.hashtags import hashtag_words
from maxent_nlp.text.repair import REPAIRS, needs_repair, repair_candidates, repair_text
from maxent_nlp.text.token_types import PATTERNS, protected_tokens

ATOMS = [
    *"nNtTsa'’`;\\   &<>#\n著好，\xad\u200c\u3000\xa0Ã.:)^_=-@3",
    *[
        "is",
        "don",
        "ll",
        "''",
        "&lt;",
        "<b>",
        "Ã©",
        "â€™",
        "#ok",
        "\\n",
        "睡不著",
        "好 ",
        "www.",
        "a.bc",
        "a@b.cd",
        "👨\u200d👩",
    ],
]


def check_fast_forms(text):
    """Assert that the fast checks miss nothing, and return the names of the rules that apply to the text."""
    applied = set()
    for name, repair in REPAIRS.items():
        if re.sub(repair.pattern, repair.replace, text) != text and (not repair.condition or repair.condition(text)):
            assert repair.may_apply(text) and needs_repair(text), (name, text)
            applied.add(name)
    candidates = repair_candidates(register_characters(text + "\n")[0])
    for match in re.finditer("|".join(f"(?P<{name}>{pattern})" for name, pattern in PATTERNS.items()), text):
        assert protected_tokens().match(text, match.start()), text
        assert any(start <= match.start() and match.end() <= stop for start, stop in candidates), text
        applied.add(match.lastgroup)
    return applied


@pytest.mark.usefixtures("both_routes")
def test_the_fast_checks_miss_nothing_in_random_texts():
    rng = random.Random(0)
    texts = ["".join(rng.choices(ATOMS, k=rng.randint(1, 7))) for _ in range(8_000)]
    for size in range(1, 4):
        for marks in itertools.product("'’`;\\ ", repeat=size):
            texts += [stem + "".join(marks) + ending for stem in ("don", "I DON", "it") for ending in "tTs"]
    texts += map("".join, itertools.product(">.<T_;=^-", repeat=3))
    assert set().union(*map(check_fast_forms, texts)) == {*REPAIRS, *PATTERNS}


@pytest.mark.parametrize("name", ["entity", "mojibake", "invisible", *PATTERNS])
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_the_fast_checks_miss_nothing_that_a_pattern_generates(name, data):
    pattern = PATTERNS[name] if name in PATTERNS else REPAIRS[name].pattern
    check_fast_forms(data.draw(st.from_regex(pattern)))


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


def test_a_text_is_cut_the_same_beside_a_mention():
    tokens = Templates.parse("word[i]").tokens
    for text in "I don ' t like it", "so >.< sad", "voilÃ\xa0 good":
        assert tokens(f"{text} @bob") == [*tokens(text), "@bob"]
