"""Slices of every public corpus, saved in each encoding, separator and table format, read as the clean file does."""

import csv
import functools
import gzip
import io
import json

import opencc
import pandas as pd
import pytest
from conftest import DATA

from maxent_nlp import read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.corpus import stream_inputs

pytestmark = [pytest.mark.usefixtures("data"), pytest.mark.filterwarnings("ignore::maxent_nlp.MaxentWarning")]

CORPORA = sorted(path.name for path in DATA.glob("*/") if [*path.glob("train.*")])
SLICES = slice(0, 12), slice(30, 90), slice(100, 400)
ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gbk", "gb18030", "cp950", "cp1252"
TO_TRADITIONAL = functools.cache(opencc.OpenCC("s2tw").convert)


def training_file(name):
    return next((DATA / name).glob("train.*"))


def is_table(name):
    return training_file(name).suffix in (".tsv", ".csv", ".jsonl")


@functools.cache
def pairs_of(name):
    """The labels and texts of a table, by the standard library. Of several texts or labels, the first."""
    path = training_file(name)
    lines = path.read_text("utf-8").split("\n")[:-1]
    if path.suffix == ".jsonl":
        records = map(json.loads, lines)
        return [(one.get("label") or [*one["labels"], "none"][0], one["text"]) for one in records]
    if path.suffix == ".csv":
        return [(row["star"], row["reviewbody"]) for row in csv.DictReader(lines)]
    rows = [line.split("\t") for line in lines]
    return [(row[2], row[0]) for row in rows[1:]] if len(rows[0]) == 3 else [*map(tuple, rows)]


def encodable(text, encoding):
    """The text as someone who uses this encoding would have it."""
    text = "".join(map(TO_TRADITIONAL, text)) if encoding == "cp950" else text
    return text.encode(encoding, "replace").decode(encoding).replace("\ufeff", "")


def is_chinese(text):
    return sum("\u4e00" <= character <= "\u9fff" for character in text) > len(text) / 20


def encodings_for(text):
    unsuited = ["cp1252"] if is_chinese(text) else ["gbk", "gb18030", "cp950"]
    return [encoding for encoding in ENCODINGS if encoding not in unsuited]


def as_csv(rows, separator, **dialect):
    csv.writer(out := io.StringIO(), delimiter=separator, **dialect).writerows(rows)
    return out.getvalue()


def slices_of(name):
    pairs = pairs_of(name)
    return [pairs[bounds] for bounds in SLICES if pairs[bounds]]


def assert_reads_as(path, pairs, **options):
    labels, texts = [label for label, _ in pairs], [text.strip() for _, text in pairs]
    assert tuple(read_corpus(path, **options)) == (texts, labels), path.name
    # A model's labels are needed only to tell a few rows, or bare ones with commas, from prose.
    known = labels if len(pairs) < 20 or path.name == "no header.csv" else ()
    assert [text for batch in stream_inputs(path, known_labels=known, **options) for text in batch] == texts, path.name


@pytest.mark.parametrize("name", [*filter(is_table, CORPORA)])
def test_each_encoding(name, write):
    for pairs in slices_of(name):
        clean = as_csv([("label", "text"), *pairs], ",")
        for encoding in encodings_for(clean):
            header = ("情感", "评论内容") if is_chinese(clean) else ("label", "text")
            rows = [[encodable(cell, encoding) for cell in row] for row in (header, *pairs)]
            assert_reads_as(write(as_csv(rows, ",").encode(encoding), f"{encoding}.csv"), rows[1:])


@pytest.mark.parametrize("name", [*filter(is_table, CORPORA)])
def test_each_separator_and_table_format(name, write, tmp_path):
    for pairs in slices_of(name)[:2]:
        rows = [("label", "text"), *pairs]
        records = [{"text": text, "label": label} for label, text in pairs]
        files = {
            "plain.tsv": "".join(f"{label}\t{text}\n" for label, text in pairs),
            "label last.tsv": "".join(f"{text}\t{label}\r\n" for label, text in pairs),
            "all quoted.tsv": as_csv(rows, "\t", quoting=csv.QUOTE_ALL),
            "no header.csv": as_csv(pairs, ","),
            "fasttext.txt": "".join(f"__label__{label} {text}\n" for label, text in pairs),
            "lines.jsonl": "".join(json.dumps(record) + "\n" for record in records),
            "array.json": json.dumps(records, ensure_ascii=False, indent=1),
            "packed.csv.gz": gzip.compress(as_csv(rows, ",").encode()),
        }
        for number, separator in enumerate(",;\t|"):
            files |= {f"{number}.{suffix}": as_csv(rows, separator) for suffix in ("csv", "txt")}
        for file_name, content in files.items():
            assert_reads_as(write(content, file_name), pairs)
        assert_reads_as(write("".join(f"{y}_!_{x}\n" for y, x in pairs), "odd.txt"), pairs, separator="_!_")
        frame = pd.DataFrame(records)
        frame.to_parquet(tmp_path / "a.parquet")
        as_text = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
        frame.to_excel(tmp_path / "a.xlsx", engine="xlsxwriter", engine_kwargs=as_text)
        frame.to_excel(tmp_path / "a.ods", index=False)
        for suffix in "parquet", "xlsx", "ods":
            assert_reads_as(tmp_path / f"a.{suffix}", pairs)


@pytest.mark.parametrize("name", [name for name in CORPORA if not is_table(name)])
def test_tagged_corpora_in_each_encoding(name, write):
    path = training_file(name)
    lines, options = path.read_text("utf-8").splitlines(keepends=True), {"task": "segment"} if "words" in name else {}
    for clean in "".join(lines[:40]), "".join(lines[:600]):
        for encoding in encodings_for(clean):
            text = encodable(clean, encoding)
            expected = tuple(read_corpus(write(text, path.name), **options))
            saved = write(text.replace("\n", "\r\n").encode(encoding), path.name)
            assert tuple(read_corpus(saved, **options)) == expected, encoding


@pytest.mark.parametrize("name", [name for name in CORPORA if training_file(name).suffix == ".tsv"])
def test_a_whole_file_equals_a_plain_split(name):
    has_pairs = training_file(name).read_text("utf-8").startswith("first\tsecond")
    options = {"text": "first", "task": "classify"} if has_pairs else {}
    texts, labels = read_corpus(training_file(name), **options)
    assert [*zip(labels, texts, strict=True)] == [(y, x.replace("\ufeff", "").strip()) for y, x in pairs_of(name)]


def test_a_gbk_csv_with_a_chinese_header_gives_the_same_model(write, tmp_path):
    content = encodable(as_csv([("标签", "评论"), *pairs_of("waimai_10k")], ","), "gbk")
    for encoding in "gbk", "utf-8":
        path = write(content.encode(encoding), f"{encoding}/waimai.csv")
        assert main(["train", str(path), "-o", str(tmp_path / f"{encoding}.maxent")]) == 0
    assert (tmp_path / "gbk.maxent").read_bytes() == (tmp_path / "utf-8.maxent").read_bytes()
