import io
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from maxent_nlp.corpus import stream_inputs


@pytest.mark.parametrize(
    ("name", "content", "options", "examples"),
    [
        ("a.txt", 'one\n\n "two\u2028\x0c\tx\r\nlast', {}, ["one", "", ' "two\u2028\x0c\tx', "last"]),
        ("a.txt", "", {}, []),
        ("a.csv", 'id,text\n1,"a, b"\n,\n3,\n', {}, ["a, b", "", ""]),
        ("a.csv", "text\nwell, yes\n\nno\nmaybe\n", {}, ["well, yes", "", "no", "maybe"]),
        ("a.csv", "good food, really\nbad food, sadly\n", {}, None),
        ("a.csv", "pos,a very fine film\npos,a very warm film\n", {}, ["a very fine film", "a very warm film"]),
        ("a.jsonl", '{"text": "a", "label": "b"}\n{"text": "c"}\n', {}, ["a", "c"]),
        ("a.tsv", "pos\tgood\nneg\tbad\n", {"text": 2}, ["good", "bad"]),
        ("a.txt", "x\n4\n0\n", {"fields": ["x"]}, [{"x": "4"}, {"x": "0"}]),
        ("a.tsv", "text\tn\ngood\t5\n", {"fields": ["n"]}, [{"text": "good", "n": "5"}]),
    ],
)
def test_one_example_per_line_or_row(write, name, content, options, examples):
    if examples is None:
        with pytest.raises(ValueError, match="--text"):
            stream_inputs(write(content, name), **options)
    else:
        assert [example for batch in stream_inputs(write(content, name), **options) for example in batch] == examples


def test_files_come_in_large_batches(write):
    assert [len(batch) for batch in stream_inputs(write("a short text\n" * 50_000))] == [50_000]


@pytest.mark.parametrize(
    ("options", "first", "second"),
    [
        ({}, "one\n", "第二\n"),
        ({"text": "text"}, "id,text\n1,one\n", "2,第二\n"),
        ({"text": "text"}, '{"text": "one"}\n', '{"text": "第二"}\n'),
    ],
)
def test_a_pipe_is_answered_while_it_is_open(monkeypatch, options, first, second):
    reading, writing = os.pipe()
    with open(reading, "rb") as inlet, ThreadPoolExecutor(1) as pool, open(writing, "wb", buffering=0) as outlet:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(inlet))
        outlet.write(first.encode())
        batches = pool.submit(stream_inputs, "-", task="tag", **options).result(10)
        assert pool.submit(next, batches).result(10) == ["one"]
        outlet.write(second.encode())
        assert pool.submit(next, batches).result(10) == ["第二"]


TEXTS = ["a fine, warm film", "dull and far too long", "I would see it again", "not one good scene"]
ROWS = list(zip(["pos", "neg", "pos", "neg"], TEXTS, strict=True))


def read(path, **options):
    return [example for batch in stream_inputs(path, known_labels=["pos", "neg"], **options) for example in batch]


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", "{y}\t{x}"),
        ("", "{x}\t{y}"),
        ("", "other{n}\t{x}"),
        ("id\tlabel\ttext\n", "{n}\t{y}\t{x}"),
        ("", "__label__{y} {x}"),
        ("", "{y} {x}"),
        ("", '{{"text": "{x}", "label": "{y}"}}'),
        ("", '{y},"{x}"'),
        ("ticket;Customer feedback\r\n", "{n};{x}\r"),
        ("", "{x}"),
        ("", "\t{x}"),
    ],
)
def test_what_train_reads_as_a_table_is_one_here(write, monkeypatch, header, row, piped):
    content = header + "".join(row.format(x=x, y=y, n=n) + "\n" for n, (y, x) in enumerate(ROWS))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert [text.strip() for text in read("-" if piped else write(content))] == TEXTS


@pytest.mark.parametrize(
    "lines",
    [["很好,很快", "太慢,太凉", "一般,还行"], ["pos reviews are rare"], ["yes, sure", "no, never"] * 6, ["a\tb"]],
)
def test_prose_is_not_a_table(write, lines):
    assert read(write("\n".join(lines))) == lines


def test_whole_lines_can_be_asked_for(write):
    assert read(write("pos\tgood\nneg\tbad\n"), input="text") == ["pos\tgood", "neg\tbad"]


@pytest.mark.parametrize("header", ["Feedback", "评论内容", "Q7", "What they said"])
def test_the_header_of_one_column_gets_no_answer(write, header, recwarn):
    assert read(write("\n".join([header, *TEXTS[1:]]), "a.csv")) == TEXTS[1:]
    assert bool(recwarn) == (header in ("Q7", "What they said"))


def test_a_first_cell_that_could_be_either_is_asked_about(write):
    path = write("\n".join(["Great", "Too slow", *TEXTS[1:]]), "a.csv")
    with pytest.raises(ValueError, match="--text Great"):
        read(path)
    assert len(read(path, text=1)) == 5 and len(read(path, text="Great")) == 4


@pytest.mark.parametrize("content", ["a\rb\nc\n", "a\rb\r\nc\r\n", "a b\r\r\nc\r\r\n", "a b\rc\r"])
def test_a_carriage_return_adds_no_row(write, content):
    assert read(write(content)) == ["a b", "c"]


def test_an_empty_row_of_a_table_of_features_keeps_its_place(write):
    assert read(write("x,z\n1,2\n,\n3,4\n", "a.csv"), fields=["x", "z"])[2] == {"x": "3", "z": "4"}
