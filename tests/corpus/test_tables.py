import csv
import io
import json
import sys

import pytest

from maxent_nlp.corpus import decoding, read_corpus, stream_corpus
from maxent_nlp.corpus.types import MAX_TEXT_LENGTH
from maxent_nlp.data.labels import check_trainable
from maxent_nlp.errors import CorpusError

LABELS = ["pos", "pos", "neg", "neg"]
TEXTS = ["a fine, warm film", '"great" is the word', "dull\u2028and slow", "NA"]


def lines(pattern, head=""):
    rows = enumerate(zip(LABELS, TEXTS, strict=True), 1)
    return head + "".join(pattern.format(n=n, label=label, text=text) + "\n" for n, (label, text) in rows)


def as_csv(delimiter, header=(("text", "label"),), **dialect):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, **dialect).writerows([*header, *zip(TEXTS, LABELS, strict=True)])
    return out.getvalue()


RECORDS = [{"id": n, "label": LABELS[n], "text": TEXTS[n]} for n in range(4)]
SAME_CORPUS = {
    "plain.tsv": lines("{label}\t{text}"),
    "label-last.tsv": lines("{text}\t{label}"),
    "spaces.tsv": lines(" {label} \t{text}\t"),
    "double-spaced.tsv": lines("{label}\t{text}\n"),
    "id.tsv": lines("{n}\t{label}\t{text}"),
    "id-label-last.tsv": lines("r{n}\t{text}\t{label}"),
    "header.tsv": lines("{n}\t{text}\t{label}", "ID\tSentence\tLabel\n"),
    "title.tsv": lines("{label}\t{text}", "Reviews, March\n\nlabel\ttext\n"),
    "title-only.tsv": lines("{label}\t{text}", "Reviews for March\n"),
    "quoted.tsv": as_csv("\t", quoting=csv.QUOTE_ALL),
    "pandas.tsv": as_csv("\t"),
    "comma.csv": as_csv(","),
    "bare.csv": as_csv(",", header=()),
    "semicolon.csv": "sep=;\n" + as_csv(";") + ";\n",
    "csv.txt": as_csv(","),
    "lines.jsonl": "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS),
    "array.txt": json.dumps(RECORDS, indent=1),
    "fasttext.txt": lines("__label__{label} {text}"),
    "spaced.txt": lines("{label} {text}"),
}


@pytest.mark.parametrize("name", SAME_CORPUS)
def test_every_layout_gives_the_same_corpus(write, name):
    corpus = read_corpus(write(SAME_CORPUS[name], name))
    texts, labels = corpus
    assert (texts, labels, corpus.task, corpus.weights) == (TEXTS, LABELS, "classify", None)


@pytest.mark.parametrize(
    ("content", "options", "texts", "labels"),
    [
        ('a\t"so it goes"\nb\t"open\nb\tshut"\n', {}, ['"so it goes"', '"open', 'shut"'], ["a", "b", "b"]),
        ("a\tgood\nb\tbad\n" * 40, {}, ["good", "bad"] * 40, ["a", "b"] * 40),
        ("a\tok\nb\tit was bad\nb\tit was sad\n", {}, ["ok", "it was bad", "it was sad"], ["a", "b", "b"]),
        ("a\t好吃\nb\t难吃\n", {}, ["好吃", "难吃"], ["a", "b"]),
        ("question\tis it\ncomment\tnice one\n", {}, ["is it", "nice one"], ["question", "comment"]),
        ("2.1\tthe first one\n2.10\tthe tenth one\n", {}, ["the first one", "the tenth one"], ["2.1", "2.10"]),
        ('{"text": "a\\ud83d", "label": 2.10}', {}, ["a\ufffd"], ["2.10"]),
        ("a\tone of them\nb\ttwo\tof them\nb\t\n", {}, ["one of them", "two\tof them", ""], ["a", "b", "b"]),
        ("a\tf1\tf2\nb\tf1\na\tf2\tf3\tf4\n", {}, [["f1", "f2"], ["f1"], ["f2", "f3", "f4"]], ["a", "b", "a"]),
        ("a f1 f2\nb f1\na f3\nb f2\n", {}, [["f1", "f2"], ["f1"], ["f3"], ["f2"]], ["a", "b", "a", "b"]),
        ("x\ty\n4\t張三\n0\t李四\n", {}, [{"x": "4"}, {"x": "0"}], ["張三", "李四"]),
        ("good\tpos\n", {"known_labels": ["pos", "neg"]}, ["good"], ["pos"]),
        ("hotel\tpos\ta nice room\n", {"known_labels": ["pos"]}, ["a nice room"], ["pos"]),
        ("p\tq\tr\nx\ty\tz\n", {"text": "Q", "label": "r"}, ["y"], ["z"]),
        ("p\tq\tr\nx\ty\tz\n", {"text": 2, "label": "3"}, ["q", "y"], ["r", "z"]),
        (
            "a|b\tone of them\n\tnone of them\n",
            {"label_separator": "|"},
            ["one of them", "none of them"],
            [["a", "b"], []],
        ),
        ("__label__a __label__b one\ntwo __label__b\n", {}, ["one", "two"], [["a", "b"], ["b"]]),
        ('{"text": "x", "labels": ["a", 1]}\n{"text": "y", "labels": "a"}', {}, ["x", "y"], [["a", "1"], ["a"]]),
        ("label\ttext\na\tx\nlabel\ttext\nb\ty\n", {}, ["x", "y"], ["a", "b"]),
    ],
)
def test_examples_and_labels(write, content, options, texts, labels):
    assert tuple(read_corpus(write(content), **options)) == (texts, labels)


@pytest.mark.parametrize(
    ("name", "text", "saved"),
    [
        ("excel.txt", "fine, warm", '"fine, warm"'),
        ("typed.tsv", '"fine, warm"', '"fine, warm"'),
        ("pandas.tsv", "two\nlines", '"two\nlines"'),
        ("pandas.tsv", 'a "b"', '"a ""b"""'),
    ],
)
def test_quotes_in_tab_separated_files(write, name, text, saved):
    corpus = read_corpus(write("neg\ta dull film\n" * 2000 + f"pos\t{saved}\n", name))
    assert (corpus.texts[-1], len(corpus)) == (text, 2001)


def test_unfamiliar_header_is_recognised_or_asked_about(write):
    body = lines("{label}\t{text}")
    assert read_corpus(write("mood\tsaying\n" + body * 20)).labels == LABELS * 20
    small = write("mood\tsaying\n" + body)
    with pytest.raises(CorpusError, match="is a header"):
        read_corpus(small)
    assert read_corpus(small, label="mood").labels == LABELS
    assert read_corpus(small, label=1).labels == ["mood", *LABELS]


def test_fields_weights_and_lines(write):
    path = write('review,stars,w,label\n"two\nlines",5,0.5,pos\n\nshort,1,2,neg\n', "a.csv")
    assert read_corpus(path).texts == ["two\nlines", "short"]
    corpus = read_corpus(path, fields=["stars", "absent", "label"], weight="w")
    assert corpus.texts[1] == {"text": "short", "review": "short", "stars": "1"}
    assert (corpus.weights, corpus.lines, corpus.target) == ([0.5, 2.0], [2, 5], "label")
    assert corpus.columns == ["review", "stars", "text"]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.tsv", " \n\n", {}, "is empty"),
        ("a.csv", "", {}, "is empty"),
        ("a.tsv", "label\ttext\n", {}, "no examples"),
        ("a.txt", "just some text\nwith no labels\n", {}, "found no labels"),
        ("a.tsv", lines("{label}\t{text}") + "pos lost its tab\n", {}, ":5: expected 2 columns"),
        ("a.tsv", lines("{label}\t{text}", "pos lost its tab\n"), {}, ":1: expected 2 columns"),
        ("a.tsv", lines("{label}\t{text}") + "\tno label here\n" * 3, {}, ":5: the label in column 1 is empty"),
        ("a.tsv", lines("{text}\t{label}") + "some more\tpos\tnote\n", {}, ":5: expected 2 columns"),
        ("a.tsv", lines("{label}\t{label}s\t{text}"), {}, "which column is the label.*--label"),
        ("a.tsv", "old\tnew\tlabel\n" + lines("{text}\t{text}\t{label}"), {}, "which column is the text.*--text"),
        ("a.tsv", "a\t好吃\nb\t难吃\n" * 9 + "a\t好\t吃\n", {}, "more tabs.*--text"),
        ("a.csv", 'text,label\n"open,pos\nnext,neg\n', {}, ":2: not valid CSV"),
        ("a.csv", as_csv(",") + "well, no,neg\n", {}, ":6: expected 2 columns"),
        ("a.csv", as_csv(","), {"label": "lable"}, "Did you mean 'label'"),
        ("a.csv", "text,label,w\na,b,-1\n", {"weight": "w"}, ":2: the weight '-1'"),
        ("a.csv", "text,label\n,a\n,b\n", {}, "text column, 'text', is empty"),
        ("a.csv", "id,label\n1,a\n2,b\n", {}, "which column is the text"),
        ("a.jsonl", '{"text": "a", "label": "b"}\n{"text"\n', {}, ":2: not valid JSON"),
        ("a.jsonl", '{"text": "a", "label": "b"}\n{"label": "c"}\n', {}, ":2: this record has no 'text'"),
        ("a.txt", lines("__label__{label} {text}") + "bare\n", {}, ":5: no __label__"),
        ("a.xlsx", "not a workbook", {}, "cannot be read as a spreadsheet"),
        ("a.parquet", "not a table", {}, "cannot be read as Parquet"),
    ],
)
def test_refusals_name_the_cause(write, name, content, options, message):
    with pytest.raises(CorpusError, match=message):
        read_corpus(write(content, name), **options)


def test_text_length_limit(write):
    head = lines("{label}\t{text}") + "pos\t"
    assert len(read_corpus(write(head + "x" * MAX_TEXT_LENGTH)).texts[-1]) == MAX_TEXT_LENGTH
    with pytest.raises(CorpusError, match=r":5: .*limit is 1,000,000"):
        read_corpus(write(head + "x" * (MAX_TEXT_LENGTH + 1)))


def test_spreadsheet(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in [["Survey"], [], ["text", "label"], ["good", 1.0], [2024, 2.5]]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    corpus = read_corpus(tmp_path / "a.xlsx")
    assert (corpus.texts, corpus.labels, corpus.lines) == (["good", "2024"], ["1", "2.5"], [4, 5])


def test_parquet(tmp_path, monkeypatch):
    parquet = pytest.importorskip("pyarrow.parquet")
    parquet.write_table(sys.modules["pyarrow"].table({"label": [1, 0], "text": ["a", None]}), tmp_path / "a.parquet")
    assert tuple(read_corpus(tmp_path / "a.parquet")) == (["a", ""], ["1", "0"])
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(CorpusError, match="pip install pyarrow"):
        read_corpus(tmp_path / "a.parquet")


def test_folder_per_label(write, tmp_path):
    for name, text in {"pos/1.txt": "good\nfilm\n", "neg/1.txt": "bad", "neg/.DS_Store": "\0", "README": "x"}.items():
        write(text, name)
    assert tuple(read_corpus(tmp_path)) == (["bad", "good\nfilm"], ["neg", "pos"])


def test_file_sorted_by_label_beyond_the_sample(write):
    labels = ["neg"] * 3000 + ["pos"] * 3000
    path = write("".join(f"{n}\ttext number {n} here\t{label}\n" for n, label in enumerate(labels)))
    assert read_corpus(path).labels == labels


@pytest.mark.parametrize("name", ["id.tsv", "bare.csv", "lines.jsonl", "fasttext.txt"])
def test_chunks_add_up_to_the_corpus(write, monkeypatch, name):
    path = write((SAME_CORPUS[name].rstrip() + "\n") * 50, name)
    options = {"label": 2} if name == "id.tsv" else {}
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 700)
    chunks = list(stream_corpus(path, 30, **options))
    assert [len(chunk) for chunk in chunks] == [30] * 6 + [20]
    assert [text for chunk in chunks for text in chunk.texts] == TEXTS * 50
    assert [line for chunk in chunks for line in chunk.lines] == list(range(1, 201))


def test_streaming_reads_no_further_than_it_must(write, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1000)
    chunks = stream_corpus(write(SAME_CORPUS["plain.tsv"].encode() * 500 + b"\xff"), 8)
    assert next(chunks).labels == LABELS * 2
    with pytest.raises(CorpusError, match=":2001:"):
        list(chunks)


def test_several_labels_that_appear_late(write, monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 100)
    path = write("__label__a x\n" * 50 + "__label__a __label__b y\n")
    assert read_corpus(path).labels == [["a"]] * 50 + [["a", "b"]]
    with pytest.raises(CorpusError, match="--label-separator"):
        list(stream_corpus(path))


@pytest.mark.parametrize(
    ("labels", "message"),
    [([], "no labelled"), (["a"] * 3, "at least two"), (range(50), "unique"), (["pos", "neg", "Pos"], "case")],
)
def test_untrainable_labels(labels, message):
    with pytest.raises(CorpusError, match=message):
        check_trainable(labels, "a.tsv")


def test_trainable_labels():
    for labels in (["a", "b", "c"], [0, 1], [[",", "，", ".", "。"]], [["a", "b"], []]):
        assert check_trainable(labels, "a.tsv") is None


def test_feature_corpora(data, corpora):
    assert read_corpus(corpora / "play_tennis.tsv").texts[0] == ["sunny", "hot", "high", "FALSE"]
    zoo = read_corpus(data / "reference/zoo/train.txt")
    assert (len(zoo), {len(features) for features in zoo.texts}) == (80, {16})
