import io
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from maxent_nlp.corpus import is_conll, open_input, stream_inputs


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
    batches = stream_inputs(write(content, name), **options)
    if examples is None:
        with pytest.raises(ValueError, match="--text"):
            list(batches)
    else:
        assert [example for batch in batches for example in batch] == examples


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
        source = open_input("-")
        outlet.write(first.encode())
        assert not pool.submit(is_conll, source).result(10)
        batches = stream_inputs(source, **options)
        assert pool.submit(next, batches).result(10) == ["one"]
        outlet.write(second.encode())
        assert pool.submit(next, batches).result(10) == ["第二"]
