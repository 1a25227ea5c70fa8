import random
import unicodedata
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from maxent_nlp import Templates
from maxent_nlp.runtime.unicode import normalize_unicode
from maxent_nlp.text import tokenizer as tokenizer_module

PIECES = [*"ab'. \t\n\0\x01\x1c\x7f\x80\x85\u3000\u200b\U0010ffff\ud800不好\U00020000😀ﷺ", "abcd"]


def odd_text(rng):
    return "".join(rng.choices(PIECES, k=rng.choice([0, 1, 2, 5, 60])))


def test_threads_cut_odd_text_as_split_does_while_the_table_keeps_starting_afresh(monkeypatch):
    monkeypatch.setattr(tokenizer_module, "_MAX_DISTINCT_TOKENS", 30)
    tokenizer = Templates.of({"segmenter": "whitespace", "features": ["word[i]"]}).tokenizer

    def check(seed):
        rng = random.Random(seed)
        texts = [odd_text(rng) for _ in range(rng.choice([1, 8]))]
        tokens = tokenizer(texts)
        assert [tokens.raw(n) for n in range(len(texts))] == [text.split() for text in texts]
        table, ids = tokens.words.distinct()
        assert [table.strings[n] for n in ids[:-2]] == " ".join(texts).split()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(check, range(100)))


def test_ngrams_of_odd_text_are_counted_as_by_slicing():
    rng = random.Random(0)
    (family,) = Templates.of(
        {"segmenter": "whitespace", "features": [{"feature": "ngrams(raw, 2, 3)", "value": "count"}]}
    )
    for text in (odd_text(rng) * 2 for _ in range(40)):
        words = text.split()
        assert family.features(text) == Counter(
            tuple(words[i : i + n]) for n in (2, 3) for i in range(len(words) - n + 1)
        )


def test_a_long_text_is_normalised_in_pieces_to_the_same_result():
    text = "".join(
        random.Random(0).choices(["e", "\u0301", "\u0323", " ", "\u1100", "\u1161", "ｶ", "ﾞ", "好"], k=20_000)
    )
    assert normalize_unicode("NFC", text) == unicodedata.normalize("NFC", text)
    assert normalize_unicode("NFKC", text) == unicodedata.normalize("NFKC", text)
