"""The kernels that work on code points, beside the same steps done with Python's strings and regular expressions."""

import itertools
import random
import re
import sys
import unicodedata

import pytest

from maxent_nlp import Templates
from maxent_nlp.text.characters import register_characters
from maxent_nlp.text.chinese import Segmenter
from maxent_nlp.text.jieba_engines import dictionary_tags, load_engine
from maxent_nlp.text.normalize import is_han, normalize_text, normalize_word
from maxent_nlp.text.shapes import shapes
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.string_index import StringIndex
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokenizer import Tokenizer
from maxent_nlp.text.word_lists import built_in_lexicons
from maxent_nlp.text.word_marks import BOUNDARY, INSIDE_WORD

pytestmark = pytest.mark.usefixtures("both_routes")

LETTER = r"[\w\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0eff]"
CLITICS = "n't", "'s", "'m", "'d", "'ll", "'re", "'ve"
PIECE = re.compile(
    rf"""
      (?:[a-zA-Z]\.){{2,}}(?!\w)
    | {LETTER}+ (?:(?:['&-] | (?<=\d)[.,:/](?=\d)) {LETTER}+)*
    | (?<!\w)'(?ai:s|m|d|ll|re|ve)\b
    | \.{{2,}} | -{{2,}}
    | [^\u200b-\u200f\ufeff] [\ufe0f\U0001f3fb-\U0001f3ff]*
    """,
    re.VERBOSE,
)
ATOMS = [
    *"aSsdtN1٣_'’ʼ´&-.,:/!é好高興\u0301\u200b\ufe0f👍🏽…Σσİﬁﷺ㎏ｶﾞ가\u1100\u1161\u11a8\u09c7\u09be\0   \n",
    *["n't", "N’T", "ll", "RE", "ve", "cannot", "Gonna", "u.s.", "word", "'s"],
]

pytestmark = pytest.mark.usefixtures("compiled")


def odd_texts(n):
    rng = random.Random(0)
    return ["".join(rng.choices(ATOMS, k=rng.randint(0, 9))) for _ in range(n)]


def naive_tokens(text):
    for chunk in "".join(f" {c} " if is_han(c) else c for c in text).split():
        for piece in PIECE.finditer(re.sub("[’ʼ´]", "'", chunk)):
            start, word = piece.start(), piece[0].lower()
            parts = []
            while clitic := next(
                (c for c in CLITICS if word.removesuffix(c)[-1:] not in ("", "'") and word.endswith(c)), ""
            ):
                word, parts = word.removesuffix(clitic), [clitic, *parts]
            for part in ([word[:3], word[3:], *parts] if word in ("cannot", "gonna") else [word, *parts])[:-1]:
                yield chunk[start : start + len(part)]
                start += len(part)
            yield chunk[start : piece.end()]


def tokenize(examples):
    return Templates.of({"segmenter": "hanzi", "features": ["word[i]"]}).tokenizer(examples)


def test_splitting():
    texts = [text.replace("İ", "I") for text in odd_texts(6000)]
    tokens = Tokenizer("hanzi", {}, repairs=False)(texts)
    for n, text in enumerate(texts):
        assert tokens.raw(n) == list(naive_tokens(text)), text


def test_a_letter_that_grows_in_lower_case_does_not_move_a_cut():
    assert tokenize(["İzmir's İİ'll"]).raw(0) == ["İzmir", "'s", "İİ", "'ll"]


def test_normal_forms_and_shapes():
    tokens = odd_texts(6000)
    words = tokenize([tokens]).words
    assert words.normalized.words.strings() == [*map(normalize_word, tokens)]

    def kind(c):
        return "H" if is_han(c) else "X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c

    assert shapes(words.raw).strings() == ["".join(k for k, _ in itertools.groupby(map(kind, t))) for t in tokens]


def test_every_composition_in_unicode_is_made():
    parted = [unicodedata.normalize("NFD", chr(code)) for code in range(sys.maxunicode + 1)]
    tokens = [token for token in parted if len(token) > 1]
    assert tokenize([tokens]).words.normalized.words.strings() == [*map(normalize_text, tokens)]


def test_texts_and_token_lists_share_a_batch():
    examples = ["a b", ["c d", "好"], "", [], {"word": ["e"]}, "f,"]
    tokens = tokenize(examples)
    assert [*map(tokens.raw, range(6))] == [["a", "b"], ["c d", "好"], [], [], ["e"], ["f", ","]]
    table, ids = tokens.chars.distinct()
    assert "".join(table.strings[n] for n in ids[:-2]) == "a bc d好ef,"


def test_the_index_numbers_strings_as_a_dictionary_does_while_it_grows():
    # These two have the same key, so only their characters tell them apart.
    twins = ["".join(pair[bin(n).count("1") % 2] for n in range(1024)) for pair in ("ab", "ba")]
    strings = [*odd_texts(30_000), *twins, "x" * 200_000, *twins]
    numbers = {string: n for n, string in enumerate(dict.fromkeys(strings), 2)}
    index = StringIndex(Spans.of([]))
    assert index.find(Spans.of(strings), adding=True).tolist() == [*map(numbers.get, strings), 0, 1]
    for length, part in (3, slice(3)), (-3, slice(-3, None)):
        expected = [numbers.get(string[part], -1) if len(string) >= 3 else -1 for string in strings]
        assert index.find(Spans.of(strings).affixes(length), adding=False).tolist()[:-2] == expected


@pytest.mark.parametrize("growing", [False, True])
def test_strings_and_spans_get_the_same_symbols_in_any_order(growing):
    symbols, texts = Symbols(["a"], growing), odd_texts(900)
    for first in range(0, 900, 90):
        symbols.add(texts[first : first + 30])
        batch = texts[: first + 90]
        assert symbols.encode_spans(Spans.of(batch)).tolist()[:-2] == symbols.encode(batch)


def test_jiebas_tags_are_those_of_each_word_alone():
    import rjieba

    tokens, jieba = [*odd_texts(500), "a\tb", "\t", "\r", "质量不错"], rjieba.Jieba()
    alone = [jieba.tag(normalize_text(token), True) or [("", "x")] for token in tokens]
    assert dictionary_tags([*map(normalize_text, tokens)]) == [tagged[-1][1] for tagged in alone]


def test_a_word_is_cut_only_where_its_own_marks_or_an_entry_say():
    """The kernel checks only the words with an entry's edge inside. Here every word is, and no two entries overlap."""
    rng, entries = random.Random(0), {"质量", "和服", "好", "不", "很", "慢", "送餐", "鑫淼店"}
    lexicons = dict.fromkeys(built_in_lexicons(), ()) | {"negators": ["不"], "intensifiers": ["很"], "wishes": entries}
    segmenter, jieba = Segmenter("rjieba", (), lexicons, ()), load_engine("rjieba", ())
    for _ in range(500):
        text = "".join(rng.choices([*sorted(entries), *"了务餐鑫淼"], k=6))
        marks = [ord(mark) for word in jieba.cut(text) for mark in segmenter._word_marks[word]] + [BOUNDARY]
        for match in re.finditer("|".join(entries), text):
            start, stop = match.span()
            is_aligned = INSIDE_WORD not in (marks[start], marks[stop])
            crosses = set(marks[start + 1 : stop]) - {INSIDE_WORD}
            if is_aligned or (crosses and not (stop - start < 3 and jieba.has_word(match[0]))):
                marks[start : stop + 1] = [BOUNDARY, *[INSIDE_WORD] * (stop - start - 1), BOUNDARY]
        found = segmenter.marks(register_characters(text)[0])
        assert (found == BOUNDARY).tolist() == [mark == BOUNDARY for mark in marks], text
