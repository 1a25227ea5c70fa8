import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from maxent_nlp import CorpusError, read_corpus

ROWS = [("pos" if n % 2 else "neg", f"what a film it is number {n}") for n in range(30)]


@pytest.mark.parametrize("row", ["{y},{x}", "{x},{y}", "{n},{x},{y}"])
@pytest.mark.parametrize("last", [6, 20])
def test_two_stray_quotes_swallow_no_rows(write, row, last):
    texts = ['"' * (n == 5) + x + '"' * (n == last) for n, (_, x) in enumerate(ROWS)]
    path = write("".join(row.format(n=n, x=texts[n], y=y) + "\n" for n, (y, _) in enumerate(ROWS)), "a.csv")
    with pytest.raises(CorpusError, match=rf"a.csv:6: the quote that opens column \d closes only on line {last + 1}"):
        read_corpus(path)


def test_a_quoted_text_whose_lines_are_like_other_texts(write):
    rows = "".join(f"{x},{y}\n" for y, x in ROWS) + 'bad,neg\n,pos\n"damp,old\n,noisy\nbad,too",neg\n'
    assert read_corpus(write("text,label\n" + rows, "a.csv")).texts[-1] == "damp,old\n,noisy\nbad,too"


def test_a_workbook_gives_its_visible_sheet_and_names_an_error_cell(tmp_path):
    book = openpyxl.Workbook()
    hidden, shown = book.active, book.create_sheet("reviews")
    hidden.append(["old", "stuff"])
    hidden.sheet_state, book.active = "hidden", 1
    for row in [("label", "text", "note"), *[(*row, "#REF!") for row in ROWS]]:
        shown.append(row)
    book.save(tmp_path / "a.xlsx")
    assert read_corpus(tmp_path / "a.xlsx").texts == [x for _, x in ROWS]
    shown["B7"] = "#N/A"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(CorpusError, match=r"a\.xlsx:7: the cell in 'text' holds #N/A"):
        read_corpus(tmp_path / "a.xlsx")


def test_parquet_columns_matter_only_if_they_are_used(tmp_path):
    labels, texts = zip(*ROWS, strict=True)
    odd = {
        "photo": [b"\xff\xd8"] * 30,
        "never": pa.array([2**62] * 30, pa.timestamp("us")),
        "day": [datetime.date(2020, 1, 1)] * 30,
    }
    pq.write_table(pa.table({"label": labels, "text": texts, **odd}), tmp_path / "a.parquet")
    assert read_corpus(tmp_path / "a.parquet").texts == list(texts)
    with pytest.raises(CorpusError, match="'photo' holds binary data"):
        read_corpus(tmp_path / "a.parquet", fields=["photo"])
