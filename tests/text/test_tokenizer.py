import random
import re
import subprocess
import sys

import pytest

from maxent_nlp import Templates
from maxent_nlp.text import tokenizer

PRAISE = "word[i]=='不' and word[i+1]∈positive_words"
WINDOW = "word[i] in negators and any(word[i+1:i+4] in positive_words)"


def templates(*features, **settings):
    return Templates.of({"features": list(features or ["word[i]"]), **settings})


def words(text, **settings):
    family = templates(**settings)
    return [next(iter(family[0].features(text, i=i)))[0] for i in range(len(family.tokens(text)))]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("isn't", "is not"),
        ("I don’t", "i do not"),
        ("CAN'T", "ca not"),
        ("cannot", "can not"),
        ("is n't", "is not"),
        ("I'm happy. Really", "i 'm happy . really"),
        ("good,bad", "good , bad"),
        ("ＧＯＯＤ ﬁlm", "good film"),
        ("“so”", '" so "'),
        ("U.S. 3.5 12:30 well-made", "u.s. 3.5 12:30 well-made"),
        ("高興", "高兴"),
        ("质量不好", "质量 不 好"),
        ("太慢", "太 慢"),
        ("太慢了", "太 慢 了"),
        ("质量不错", "质量 不错"),
        ("不满意", "不 满意"),
        ("iPhone很好，not bad", "iphone 很 好 , not bad"),
        (" \t\n", ""),
    ],
)
def test_words(text, expected):
    assert words(text) == expected.split()


@pytest.mark.parametrize(
    ("rule", "fires_on", "not_on"),
    [
        ("word[0]=='I'", ["i am", "I am"], ["am I"]),
        ("word[i]=='高興'", ["我很高兴", "我很高興"], ["我很高"]),
        ("raw[i]=='高興'", ["我很高興"], ["我很高兴"]),
        ("raw[i]=='Good'", ["Good"], ["good"]),
        ("word[i]=='BOS'", ["bos"], ["a"]),
        ("word[i-1]==BOS and word[i]=='b'", ["b a"], ["BOS b"]),
        ('word[i]=="isn\'t"', ["it isn’t", "it is not"], ["it is"]),
        ("words == ['I', 'am', 'not', 'happy']", ["I am not happy"], ["I am not happy now"]),
        ("stem[i]=='running'", ["he runs"], ["rung"]),
        ("stem[i] in positive_words", ["loving it"], ["table"]),
        (PRAISE, ["我不高兴", "质量不好", "質量不好"], ["质量不错", "我很高兴", ["不好"]]),
        (WINDOW, ["不太高兴", "不是很高兴", "not very good"], ["很高兴", "not a b c good"]),
        ("word[i]=='慢'", ["送餐太慢", "很慢"], ["很快"]),
        ("word[i]=='量子奶茶'", ["这杯量子奶茶真甜"], ["量子和奶茶"]),
        ("'慢' in text", ["慢慢来"], ["快"]),
        ("word[i]=='good' and negated[i]", ["not very good", "isn't good"], ["not bad, good", "not big but good"]),
        ("word[i]=='good' and negated[i]", ["never good"], ["not only good", "good not"]),
        ("word[i]=='好' and negated[i]", ["不太好"], ["不但好", "不得不说好", "不贵 好", "不贵，好", "不贵但是好"]),
        ("word[i]=='good' and after_contrast[i]", ["slow but good"], ["good but slow"]),
        ("shape[i]=='Xxd'", ["Win95"], ["win95"]),
        ("number(word[i]) > 1000", ["1,200 yuan", "１２００"], ["999", "many", "inf"]),
    ],
)
def test_rules(rule, fires_on, not_on):
    f = templates(rule)[0]
    assert [f(text) for text in fires_on + not_on] == [1] * len(fires_on) + [0] * len(not_on)


def test_supplied_tokens_are_never_cut_again():
    tokens = ["isn't", "New York", "质量不好", "good."]
    assert templates().tokens(tokens) == tokens


def test_an_edited_lexicon_changes_negation_and_segmentation():
    f = templates("word[i]=='good' and negated[i]", lexicons={"negators": {"add": ["far from"], "remove": ["not"]}})[0]
    assert (f("far from good"), f("not good")) == (1, 0)
    assert "量子奶茶" in words("这杯量子奶茶真甜", lexicons={"drinks": ["量子奶茶"]})
    assert "量子奶茶" not in words("这杯量子奶茶真甜")


@pytest.mark.parametrize(
    ("segmenter", "expected"),
    [
        ("rjieba", "质量 不 好 , is not"),
        ("jieba", "质量 不 好 , is not"),
        ("hanzi", "质 量 不 好 , is not"),
        ("char", "质 量 不 好 , i s n ' t"),
        ("whitespace", "质量不好, isn't"),
    ],
)
def test_segmenters(segmenter, expected):
    assert words("质量不好, isn't", segmenter=segmenter) == expected.split()


@pytest.mark.parametrize("segmenter", ["rjieba", "jieba"])
def test_a_user_dictionary_is_private_and_quiet(segmenter, tmp_path, capfd):
    (tmp_path / "words.txt").write_text("\ufeff雲端計算器 1000 n\r\n\r\n量子奶茶\r\n", "utf-8")
    (tmp_path / "t.yaml").write_text(f"segmenter: {segmenter}\nuser_dict: words.txt\nfeatures:\n  - word[i]\n")
    text, entries = "云端计算器和量子奶茶", {"云端计算器", "量子奶茶"}
    assert entries <= set(Templates.load(tmp_path / "t.yaml").tokens(text))
    assert not entries & set(templates(segmenter=segmenter).tokens(text))
    assert capfd.readouterr() == ("", "")


def test_a_row_of_ready_made_features_yields_its_pairs():
    row = {"contains(Good)": True, "n": 3.0, "share": 0.372, "tags": ["a b", "c"], "lacking": None}
    expected = ["contains(Good)=True", "n=3", "share=0.4", "tags=a b", "tags=c"]
    assert templates(segmenter="whitespace").tokens(row) == expected


PIECES = [
    *[
        "good",
        "isn’t",
        "cannot",
        "İ",
        "ß",
        "ﬁ",
        "e\u0301",
        "हिन्दी",
        "ʼ",
        "´",
        "'",
        "'s",
        "n't",
        "d'ye",
        "3.5",
        "…",
        "㎏",
    ],
    *[
        "不好",
        "高興",
        "𠀀",
        "〇",
        "\uf900",
        "，",
        "👍🏽",
        "❤️",
        "\u200b",
        "\ufeff",
        "\x00",
        "\ud800",
        "\ufdd0",
        "\ufdd1",
    ],
    *[" ", " ", "\n", "\u3000", "\xa0", "\x1c", "\u2028", "--", '"', "&", "'tis", "gonna", "more'n"],
]


@pytest.mark.parametrize("segmenter", ["rjieba", "jieba", "hanzi", "char", "whitespace"])
def test_spans_cover_odd_text_whatever_its_neighbours(segmenter):
    rng, file = random.Random(0), templates("ngrams(char, 1, 2)", "stem[i], shape[i], negated[i]", segmenter=segmenter)
    texts = ["".join(rng.choices(PIECES, k=rng.randint(0, 8))) for _ in range(600)]
    batch = file.tokenizer(texts)
    for n, text in enumerate(texts):
        spans, raw = batch.spans(n), batch.raw(n)
        assert raw == file.tokens(text), text
        assert [re.sub("[\u200b\ufeff]", "", text[a:b]) for a, b in spans] == [
            re.sub("[\u200b\ufeff]", "", t) for t in raw
        ]
        left_out = {c for k, c in enumerate(text) if not any(a <= k < b for a, b in spans)}
        assert all(c.isspace() or c in "\u200b\ufeff" for c in left_out) and all(raw), text
        if n < 60:
            assert file[0](text) == file[1](text) == bool(raw), text


def test_tables_that_start_afresh_change_nothing(monkeypatch):
    f, texts = templates("stem[i], word[i+1] in positive_words")[0], ["not good", "very nice 不错", "not good"]
    expected = [f.features(text) for text in texts]
    monkeypatch.setattr(tokenizer, "_MAX_DISTINCT_TOKENS", 1)
    assert [f.features(text) for text in texts] == expected


def test_contractions_are_cut_as_nltk_cuts_them():
    from nltk.tokenize import NLTKWordTokenizer

    hosts, clitics = (
        ["is", "Ca", "they", "Wo", "she", "John", "DOES"],
        ["n't", "N'T", "'s", "'S", "'m", "'d", "'ll", "'re", "'ve"],
    )
    words = [host + clitic for host in hosts for clitic in clitics] + [
        "cannot",
        "Gonna",
        "wanna",
        "gotta",
        "o'clock",
        "ma'am",
    ]
    tokens = Templates.parse("word[i]").tokens
    assert [*map(tokens, words)] == [*map(NLTKWordTokenizer().tokenize, words)]


def test_english_needs_no_import_of_nltk():
    script = (
        "import sys; from maxent_nlp import Templates; f = Templates.parse(\"word[i]=='not'\")[0];"
        "print(f(\"isn't running\"), [name for name in sys.modules if name.startswith(('nltk', 'scipy'))])"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "1 []\n"
