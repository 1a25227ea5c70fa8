"""Whatever we write, we read back the same, and pandas finds the same rows and columns."""

import datetime
import gc
import json
import re
import tempfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from maxent_nlp import CorpusError, MaxentError, load, read_corpus
from maxent_nlp.corpus.reader import checked_inputs, open_input
from maxent_nlp.inspection.reviewing import Review

SUFFIXES = "csv", "tsv", "jsonl", "xlsx", "parquet"
AWKWARD = [
    *"\t\n\r\"',;=+-@ \\|#\u2028\x85\x1f\ufeff好😍",
    "\r\n",
    "<r>",
    "</r>",
    "_x000D_",
    "NaN",
    "inf",
    "007",
    "1.10",
    "1",
    "0.00001",
]
CELLS = st.lists(st.sampled_from(AWKWARD) | st.characters(codec="utf-8", exclude_characters="\0"), max_size=6).map(
    "".join
)
QUICK = settings(max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=[*HealthCheck])


@pytest.fixture(scope="module")
def model():
    return load("sentiment")


def written(model, folder, records, suffix):
    source, output = Path(folder) / "in.jsonl", Path(folder) / f"out.{suffix}"
    source.write_text("".join(json.dumps(record) + "\n" for record in records))
    model.predict_file(source, output, text="text")
    return output


def by_us(path):
    parts = [*checked_inputs(*open_input(path))]
    return parts[0].cells.names, [row for part in parts for row in part.cells.rows]


def by_pandas(path):
    as_text = {"dtype": str, "keep_default_na": False}
    return {
        ".csv": lambda: pd.read_csv(path, **as_text),
        ".tsv": lambda: pd.read_csv(path, sep="\t", **as_text),
        ".jsonl": lambda: pd.read_json(path, lines=True, dtype=False),
        ".xlsx": lambda: pd.read_excel(path, engine="openpyxl", **as_text),
        ".parquet": lambda: pd.read_parquet(path),
    }[path.suffix]()


@pytest.mark.parametrize("suffix", SUFFIXES)
@QUICK
@given(rows=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), name=CELLS)
@example(rows=[("two\nlines", "+"), ("x;=1+1", "'-"), ("<r>a</r>", '"so"'), ("", "")], name="=")
@example(rows=[("a\tb\tc\td\te\nf", " g ")], name="\n")
@example(rows=[("", "\ufeff")], name='\ufeff"')
def test_predictions(model, suffix, rows, name):
    name = f"{name}note".strip()
    with tempfile.TemporaryDirectory() as folder:
        path = written(model, folder, [{"text": text, name: note} for text, note in rows], suffix)
        (names, ours), theirs = by_us(path), by_pandas(path)
    assert names == ["text", name, "predicted", "probability", "status"]
    assert [tuple(row[:2]) for row in ours] == rows
    assert theirs.shape == (len(rows), 5) and theirs.status.tolist() == [row[4] for row in ours]
    for row, found in zip(rows, theirs.to_numpy().tolist(), strict=True):
        for cell, seen in zip(row, found[:2], strict=True):
            if suffix != "xlsx" or (cell.isprintable() and "_x" not in cell):  # openpyxl leaves escapes as they are
                assert seen in ((cell, f"'{cell}") if suffix in ("csv", "tsv") else (cell,))


@pytest.mark.parametrize("suffix", SUFFIXES)
@QUICK
@given(
    rows=st.lists(
        st.tuples(CELLS.filter(str.strip), st.sampled_from(["+", "-", "=", "@a", "'+", "-1", "1.10", "好"])),
        min_size=1,
        max_size=5,
    )
)
def test_a_review_table_is_a_corpus_with_the_same_examples(suffix, rows):
    table = [
        {"text": text, "label": label, "suggested": "x", "probability": 0.5, "status": "ok"} for text, label in rows
    ]
    with tempfile.TemporaryDirectory() as folder:
        Review(table).save(path := Path(folder) / f"out.{suffix}")
        assert [*zip(*read_corpus(path), strict=True)] == [(text.strip(), label) for text, label in rows]


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_no_formula_is_left_for_any_separator(model, tmp_path, suffix):
    content = written(model, tmp_path, [{"text": "x;=1+1", "a": "=2", "b": "-3"}], suffix).read_text("utf-8-sig")
    assert re.split("[,\t]", content.splitlines()[1])[:3] == ['"x;=1+1"', "'=2", "-3"]


def test_review_tables_that_were_joined_or_saved_again(tmp_path):
    rows = [
        {"text": text, "label": "+", "suggested": "-", "probability": 0.5, "status": "ok"} for text in ("a b", "c d")
    ]
    Review(rows).save(path := tmp_path / "a.csv")
    saved = path.read_bytes()
    for content, n_rows in (saved * 2, 4), (saved.replace(b"\r\n", b"\r"), 2), (saved.replace(b",", b";"), 2):
        path.write_bytes(content)
        assert read_corpus(path).labels == ["+"] * n_rows


def test_an_apostrophe_in_another_program_s_file_stays(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\n'@you said so',a\n'- no',b\n")
    assert read_corpus(tmp_path / "a.csv").texts == ["'@you said so'", "'- no'"]


def test_json_lines_are_strict_json(model, tmp_path):
    record = {"text": "good", "a": float("nan"), "b": float("inf"), "c": [float("-inf"), {"d": float("nan")}]}
    line = written(model, tmp_path, [record], "jsonl").read_text()
    found = json.loads(line, parse_constant=pytest.fail)
    assert [found[key] for key in "abc"] == [None, "inf", ["-inf", {"d": None}]]


def test_what_a_sheet_cannot_hold_becomes_text(model, tmp_path):
    kept = [datetime.date(1900, 3, 1), datetime.datetime(2020, 1, 2, 3, 4, 5), 2.5]
    as_text = [
        datetime.date(1850, 6, 1),
        datetime.datetime(1899, 12, 31, 8),
        datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC),
        float("inf"),
        2**60,
    ]
    pq.write_table(
        pa.table({"text": ["good"]} | {f"c{n}": [value] for n, value in enumerate(kept + as_text)}),
        tmp_path / "in.parquet",
    )
    model.predict_file(tmp_path / "in.parquet", tmp_path / "out.xlsx")
    cells = [*openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]][1:9]
    assert [cell.value for cell in cells] == [datetime.datetime(1900, 3, 1), *kept[1:], *map(str, as_text)]
    assert "f" not in {cell.data_type for cell in cells}


@pytest.mark.parametrize(
    ("text", "suffix", "cause"),
    [("😍" * 16_384, "xlsx", "row 2 has a text of over"), ("a\0b", "csv", "row 2 has a NUL")],
    ids=["long", "NUL"],
)
def test_what_a_format_would_lose_is_refused(model, tmp_path, text, suffix, cause):
    with pytest.raises(CorpusError, match=cause):
        written(model, tmp_path, [{"text": text}], suffix)
    assert [path.name for path in tmp_path.iterdir()] == ["in.jsonl"]


def test_the_longest_cell_is_kept(model, tmp_path):
    text = "😍" * 16_383 + "a"
    assert by_us(written(model, tmp_path, [{"text": text}], "xlsx"))[1][0][0] == text


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("room", [100, 3000])
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_full_disk_is_an_error_that_leaves_the_old_file(model, tmp_path, suffix, room):
    resource = pytest.importorskip("resource")
    path = written(
        model, tmp_path, [{"text": f"good {n * 7919}"} for n in range(20 if suffix == "xlsx" else 900)], suffix
    )
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(MaxentError, match=r"Cannot write .*File too large"):
            model.predict_file(tmp_path / "in.jsonl", path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    gc.collect()  # nothing that was left open may complain
    assert path.read_bytes() == before and len([*tmp_path.iterdir()]) == 2
