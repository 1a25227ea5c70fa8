"""Entities and words, in each form that tools write them."""

import json

import pytest

from maxent_nlp import CorpusError, read_corpus
from maxent_nlp.errors import MaxentWarning

TEXT = " Mira Holt flew to Lima."
WORDS, TAGS = ["Mira", "Holt", "flew", "to", "Lima", "."], ["B-PER", "E-PER", "O", "O", "S-LOC", "O"]
SPANS = [(1, 10, "PER"), (19, 23, "LOC")]
RECORDS = {
    "doccano": {"id": 1, "text": TEXT, "label": SPANS},
    "doccano objects": {
        "text": TEXT,
        "entities": [{"id": 7, "start_offset": a, "end_offset": b, "label": t} for a, b, t in SPANS],
    },
    "prodigy": {
        "text": TEXT,
        "tokens": [{"text": "Mira", "start": 1, "end": 5, "id": 0}],
        "spans": [{"start": a, "end": b, "label": t} for a, b, t in SPANS],
        "answer": "accept",
    },
    "cluener": {"text": TEXT, "label": {t: {TEXT[a:b]: [[a, b - 1]]} for a, b, t in SPANS}},
    "ends included": {
        "text": TEXT,
        "entities": [{"start_idx": a, "end_idx": b - 1, "type": t, "entity": TEXT[a:b]} for a, b, t in SPANS],
    },
    "spacy": [TEXT, {"entities": SPANS}],
    "label studio": {
        "data": {"text": TEXT},
        "annotations": [{"result": [{"value": {"start": a, "end": b, "labels": [t]}} for a, b, t in SPANS]}],
    },
}


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_corpus(tmp_path / name, **options)

    return read


@pytest.mark.parametrize("tool", RECORDS)
def test_offsets_become_tags(read, tool):
    corpus = read("a.jsonl", json.dumps(RECORDS[tool]))
    assert (corpus.task, corpus.texts, corpus.labels) == ("tag", [WORDS], [TAGS])


def test_offsets_in_a_csv_cell_and_chinese_by_character(read):
    corpus = read("a.csv", "text,label\n我在北京,\"[(2, 4, 'LOC')]\"\n你好,[]\n")
    assert corpus.texts == [[*"我在北京"], [*"你好"]] and corpus.labels == [["O", "O", "B-LOC", "E-LOC"], ["O", "O"]]


def test_spans_that_overlap_or_cut_a_token_are_counted(read):
    with pytest.warns(MaxentWarning) as warnings:
        corpus = read(
            "a.jsonl",
            json.dumps({"text": "Bank of Oslo proLima", "label": [[0, 12, "ORG"], [8, 12, "LOC"], [16, 20, "LOC"]]}),
        )
    assert corpus.texts == [["Bank", "of", "Oslo", "pro", "Lima"]] and corpus.labels[0][2:] == ["E-ORG", "O", "S-LOC"]
    assert [("1 of 3" in str(one.message), "overlap a" in str(one.message)) for one in warnings] == [
        (True, True),
        (True, False),
    ]


@pytest.mark.parametrize(
    ("label", "cause"),
    [([[0, 99, "A"]], "does not fit"), ({"A": {"Oslo": [[1, 4]]}}, "is not at"), ([[1, 4, "A"]], "inside a word")],
)
def test_wrong_offsets_are_refused(read, label, cause):
    with pytest.raises(CorpusError, match=f"a.jsonl:1: .*{cause}"):
        read("a.jsonl", (json.dumps({"text": TEXT, "label": label}) + "\n") * 9)


@pytest.mark.parametrize("line", [1, 9])
def test_an_entity_with_no_type_is_refused_and_hides_no_other(read, line):
    whole = {"start": 0, "end": 4, "label": "PER"}
    records = [[whole]] * 8
    records.insert(line - 1, [whole, {"start": 5, "end": 8}, whole | {"start": 9, "end": 13}])
    with pytest.raises(CorpusError, match=f'a.jsonl:{line}: an entity needs .*"start": "?5'):
        read("a.jsonl", "".join(json.dumps({"text": "John met Mary", "label": label}) + "\n" for label in records))


ROWS = [(s, n + 1, word, tag) for s in range(3) for n, (word, tag) in enumerate(zip(WORDS, TAGS, strict=True))]
TOKEN_FILES = {
    "a.csv": "Sentence #,Word,Tag\n"
    + "".join(f"{f'Sentence: {s}' if n == 1 else ''},{w},{t}\n" for s, n, w, t in ROWS),
    "b.csv": "sentence_id,words,labels\n" + "".join(f"{s},{w},{t}\n" for s, _, w, t in ROWS),
    "c.csv": "".join(f"{w},{t}\n" for _, _, w, t in ROWS),
    "d.tsv": "sentence\ttoken\ttag\n" + "".join(f"{s}\t{w}\t{t}\n" for s, _, w, t in ROWS),
    "e.tsv": "".join(("\n#\tnote\t[2020]\t\n" if n == 1 else "") + f"{n}\t{w}\t{t}\tO\n" for _, n, w, t in ROWS),
    "f.conllup": "# global.columns = ID FORM UPOS NE\n"
    + "".join(f"{n}\t{w}\tX\t{t}\n" + "\n" * (w == ".") for _, n, w, t in ROWS),
    "g.txt": "".join(f"{w} {t}\n" + "  O\n" * (n == 2) + "\n" * (w == ".") for _, n, w, t in ROWS),
    "h.csv": "tokens,tags\n" + f'"{WORDS}","{TAGS}"\n' * 3,
    "i.csv": "tokens,tags\n" + f"{WORDS};{TAGS}\n".replace(",", "").replace(";", ",") * 3,
}


@pytest.mark.parametrize("name", TOKEN_FILES)
def test_a_token_on_each_row(read, name):
    corpus = read(name, TOKEN_FILES[name])
    assert [one["word"] if isinstance(one, dict) else one for one in corpus.texts] == [WORDS] * 3
    assert corpus.labels == [TAGS] * 3


def test_people_s_daily_gives_tags_entities_and_words(read):
    line = "19980101-01-001-001/m  江/nr  泽民/nr  在/p  [中央/n  电台/n]nt  和/c  北京/ns\n"
    assert read("a.txt", line).labels == [["nr", "nr", "p", "n", "n", "c", "ns"]]
    expected = "B-nr I-nr E-nr O B-nt I-nt I-nt E-nt O B-ns E-ns"
    assert read("a.txt", line, task="entities").labels == [expected.split()]
    assert read("a.txt", line, task="segment").labels == [[*"SBESBEBESBE"]]


def test_words_separated_by_spaces(read):
    corpus = read("a.txt", "我们  喜欢\u3000北京市 。\n", task="segment")
    assert (corpus.texts, corpus.labels) == ([[*"我们喜欢北京市。"]], [[*"BEBEBMES"]])
    with pytest.raises(CorpusError, match="--task segment"):
        read("a.txt", "我们  喜欢  苹果\n他  不  吃  面条\n")
