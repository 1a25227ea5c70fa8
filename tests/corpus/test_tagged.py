import json

import pytest

from maxent_nlp.corpus import read_corpus
from maxent_nlp.corpus.formats import CONLL
from maxent_nlp.corpus.reader import open_input
from maxent_nlp.corpus.reading.conll import conll_sentences
from maxent_nlp.errors import CorpusError

WORDS = [["Dogs", "bark", "."], ["#", "1/2", "fell", "."]]
TAGS = [["NNS", "VBP", "."], ["SYM", "CD", "VBD", "."]]
CONLLU = """# text = Don't go
1-2\tDon't\t_\t_\t_\t_\t_\t_\t_\t_
1\tDo\tdo\tAUX\tVBP\t_\t3\taux\t_\t_
2\tn't\tnot\tPART\tRB\t_\t3\tadvmod\t_\t_
2.1\tyou\tyou\tPRON\tPRP\t_\t_\t_\t_\t_
3\tgo\tgo\tVERB\tVB\t_\t0\troot\t_\tSpaceAfter=No


# the end
"""
CHUNKS = "-DOCSTART- -X- O\n\nDogs  NNS B-NP\nbark VBP B-VP\n\nCats NNS B-NP\nnap VBP B-VP\n"


def joined(pattern, between_words="\n", between_sentences="\n\n"):
    sentences = zip(WORDS, TAGS, strict=True)
    return between_sentences.join(between_words.join(map(pattern.format, *sentence)) for sentence in sentences) + "\n"


def is_conll(path):
    return open_input(path, task="tag")[1].format in CONLL


def stream_conll(path, **options):
    return conll_sentences(*open_input(path, task="tag", input="conll", **options))


def retagged(path, **options):
    sentences = [sentence for batch in stream_conll(path, **options) for sentence in batch]
    words = [
        sentence.example["word"] if isinstance(sentence.example, dict) else sentence.example for sentence in sentences
    ]
    return "".join(sentence.with_tags(["X"] * len(tokens)) for sentence, tokens in zip(sentences, words, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        joined("{}\t{}"),
        joined("{} {}"),
        "word\ttag\n" + joined("{}\t{}"),
        "# sent_id = 1\n" + joined("{}\t{}"),
        joined("{}/{}", " ", "\n"),
        "\n".join(json.dumps({"tokens": w, "tags": t}) for w, t in zip(WORDS, TAGS, strict=True)),
    ],
)
def test_every_format_gives_the_same_sentences(write, content):
    corpus = read_corpus(write(content))
    assert (corpus.texts, corpus.labels, corpus.task, corpus.columns) == (WORDS, TAGS, "tag", ["word"])


def test_peoples_daily_ids_and_compounds(write):
    corpus = read_corpus(write("19980101-01-001-001/m  [市/n  图书馆/n]nt  开门/v  。/w\n"))
    assert tuple(corpus) == ([["市", "图书馆", "开门", "。"]], [["n", "n", "v", "w"]])


def test_characters_including_a_wide_space(write):
    corpus = read_corpus(write("北 B-LOC\n京 E-LOC\n\u3000 O\n好 O\n\n你 O\n好 O\n"))
    assert corpus.texts == [["北", "京", "\u3000", "好"], ["你", "好"]]


def test_conllu_skips_ranges_and_hides_the_target(write):
    corpus = read_corpus(write(CONLLU))
    assert (corpus.texts[0]["word"], corpus.labels) == (["Do", "n't", "go"], [["AUX", "PART", "VERB"]])
    assert (
        list(corpus.texts[0]) == corpus.columns == ["word", "lemma", "xpos", "feats", "head", "deprel", "deps", "misc"]
    )
    other = read_corpus(write(CONLLU), target="xpos")
    assert (other.labels, "xpos" in other.texts[0]) == ([["VBP", "RB", "VB"]], False)


def test_naming_columns(write):
    assert read_corpus(write(CHUNKS)).texts[0] == {"word": ["Dogs", "bark"], "pos": ["NNS", "VBP"]}
    corpus = read_corpus(write(CHUNKS), columns=["word", "pos", "chunk"], target="pos")
    assert (corpus.columns, corpus.labels[0], corpus.lines) == (["word", "chunk"], ["NNS", "VBP"], [3, 6])


@pytest.mark.parametrize(
    "content", [joined("{}\t{}", "\n", "\n"), "a\tD\nb\tN\n\n" * 5, "ann\tf\nbob\tm\n\ncy\tm\ndi\tf\n"]
)
def test_words_or_texts_needs_the_task(write, content):
    with pytest.raises(CorpusError, match="--task"):
        read_corpus(write(content))
    for task in ("tag", "classify"):
        assert read_corpus(write(content), task=task).task == task


@pytest.mark.parametrize(
    "content",
    [
        "pos\t好吃\npos\t很香\n\nneg\t难吃\nneg\t太咸\n",
        "味道非常好\tPOS\n送得太慢了\tNEG\n\n下次还来这家\tPOS\n再也不点了\tNEG\n",
        "no\tsunny\thot\tFALSE\nno\train\thot\tTRUE\n\nyes\train\tcool\tFALSE\nyes\tsunny\tcool\tTRUE\n",
    ],
)
def test_blank_lines_do_not_make_a_tagging_corpus(write, content):
    corpus = read_corpus(write(content))
    assert (corpus.task, len(corpus)) == ("classify", 4)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CHUNKS + "alone\n", {}, ":8: expected 3 columns"),
        (CHUNKS, {"target": "lemma"}, "no column 'lemma'"),
        (CHUNKS, {"target": "word"}, "must be 'word'"),
        (CONLLU.replace("AUX", "_"), {}, ":3: this token has no 'upos'"),
        (joined("{}/{}", " ", "\n") * 3 + "a/DT slip\n", {}, ":7: expected word/TAG"),
    ],
)
def test_refusals(write, content, options, message):
    with pytest.raises(CorpusError, match=message):
        read_corpus(write(content), **options)


def test_write_back_changes_the_target_only(write):
    assert retagged(write(CONLLU)) == CONLLU.replace("AUX", "X").replace("PART", "X").replace("VERB", "X")
    replaced = CHUNKS.replace("B-NP", "X").replace("B-VP", "X")
    assert retagged(write(CHUNKS), columns=["word", "pos", "tag"], target="tag") == replaced
    assert retagged(write("word upos ner\nDogs N O\n"), target="upos") == "word upos ner\nDogs X O\n"


@pytest.mark.parametrize("names", ["columns", "file_columns"])
def test_write_back_appends_a_missing_target(write, names):
    trained = read_corpus(write(CHUNKS))
    options = {"columns": getattr(trained, names), "target": trained.target}
    assert retagged(write("Dogs NNS\nbark VBP\n"), **options) == "Dogs NNS X\nbark VBP X\n"
    assert retagged(write("Dogs NNS O\n"), **options) == "Dogs NNS X\n"
    assert retagged(write("Dogs\nbark\n\n"), **options) == "Dogs\tX\nbark\tX\n\n"


def test_conll_or_raw_sentences(write):
    assert all(is_conll(write(text)) for text in (CONLLU, CHUNKS, joined("{}"), joined("{}\t{}")))
    raw = ("Dogs bark .\nCats nap .\n", "Hello\n", "今天天气很好。\n我们去公园。\n\n他在看书。\n她在写字。\n", "")
    assert not any(is_conll(write(text)) for text in raw)


def test_public_tagged_corpora(data):
    for name, sentences, tokens in [("ud_en_ewt/test.conllu", 2077, 25094), ("conll2000/test.txt", 2012, 47377)]:
        corpus = read_corpus(data / name)
        assert (len(corpus), sum(map(len, corpus.labels))) == (sentences, tokens)
        batches = stream_conll(data / name, columns=corpus.file_columns, target=corpus.target)
        sentences = [sentence for batch in batches for sentence in batch]
        written = "".join(sentence.with_tags(tags) for sentence, tags in zip(sentences, corpus.labels, strict=True))
        assert written == (data / name).read_text("utf-8")
