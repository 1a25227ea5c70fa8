"""Label a spreadsheet, find entities, cut words: each from the file that people have to the one that they need."""

import csv
import datetime
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from maxent_nlp import TemplateError, Templates, load, read_corpus

HEADER = ["订单", "Remarks", "Stars", "Day", "Note"]
DAY = datetime.datetime(2020, 1, 2, 3, 4, 5)
ROWS = [
    ["00123456789012345678", '太难吃了, "really" 难吃', 1, DAY, "=1+1"],
    ["007", "很好吃\n很满意", 5, DAY, "some other words here"],
    [None, None, None, None, None],
    ["3", "@all 好吃 满意", 4.5, DAY, "more words of a note"],
]


@pytest.fixture
def run(run):
    def message_of(line, status=0):
        printed = run(line, status)
        return printed.err if status else printed.out

    return message_of


def workbook(name, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    book.save(name)


@pytest.fixture
def trained(run, corpora):
    texts, labels = read_corpus(corpora / "sentiment_zh.tsv")
    rows = [
        [n, text, 3 if n % 9 == 0 else 5 if label == "1" else 1, DAY, "a note of words"]
        for n, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]
    workbook("old.xlsx", [HEADER, *rows])
    workbook("new.xlsx", [["Orders of May"], HEADER, *ROWS])
    run("train old.xlsx --text Remarks --label Stars --relabel 1=差评,3=,5=好评 -o m")


def test_the_model_remembers_how_its_corpus_was_read(run, trained):
    result = json.loads(run("evaluate m old.xlsx --json"))
    assert result["examples"] == 284 and result["accuracy"] > 0.97


def test_a_spreadsheet_comes_back_with_three_more_columns(run, trained):
    run("predict m new.xlsx -o out.xlsx")
    sheet = openpyxl.load_workbook("out.xlsx").active
    title, header, *rows = map(list, sheet.values)
    assert title[0] == "Orders of May" and header == [*HEADER, "predicted", "probability", "status"]
    assert [row[:5] for row in rows] == ROWS and [rows[n][5] for n in (0, 1, 3)] == ["差评", "好评", "好评"]
    assert all(cell.data_type != "f" for row in sheet for cell in row) and 0.5 < rows[0][6] <= 1


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
def test_delimited_text_holds_no_formula(run, trained, suffix):
    run(f"predict m new.xlsx -o out.{suffix}")
    assert Path(f"out.{suffix}").read_bytes().startswith(b"\xef\xbb\xbf") == (suffix == "csv")
    with open(f"out.{suffix}", encoding="utf-8-sig", newline="") as file:
        rows = [*csv.reader(file, delimiter="," if suffix == "csv" else "\t")][2:]
    assert [row[:2] for row in rows[:2]] == [row[:2] for row in ROWS[:2]]
    assert (rows[0][4], rows[3][1], len(rows)) == ("'=1+1", "'@all 好吃 满意", 4)


def test_json_and_parquet_keep_their_types(run, trained):
    record = (
        '{"id": 12345678901234567890, "price": 2.10, "Remarks": "好吃", "more": {"a": [1, null, true]}, "none": null'
    )
    Path("in.jsonl").write_text(record + "}\n", "utf-8")
    run("predict m in.jsonl -o out.jsonl")
    assert Path("out.jsonl").read_text("utf-8").startswith(record + ', "predicted": "好评", "probability": 0.')
    frame = pd.DataFrame(
        {"id": [1, 2], "at": pd.to_datetime([1, 2]), "Remarks": ["好吃", "难吃"], "raw": [b"\xff", b""]}
    )
    frame.to_parquet("in.parquet")
    run("predict m in.parquet -o out.parquet --top 2")
    written = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(written[frame.columns], frame)
    assert written.predicted.tolist() == written.predicted_2.tolist()[::-1] == ["好评", "差评"]


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "tsv", "jsonl", "parquet"])
def test_only_an_earlier_result_is_replaced(run, trained, suffix):
    Path("in.txt").write_text("")
    run(f"predict m in.txt -o none.{suffix}"), run(f"predict m in.txt -o none.{suffix}")
    run(f"predict m new.xlsx -o out.{suffix}"), run(f"predict m new.xlsx -o out.{suffix}")
    assert "also an input" in run("predict m new.xlsx -o new.xlsx --force", 2)
    assert "would be overwritten" in run("predict m new.xlsx -o old.xlsx", 2)


def test_entities_from_offsets_to_a_table(run):
    people, places = ["Mira Holt", "Ben Okoro", "Ana"], ["Oslo", "New Delhi", "Lima", "Quito"]
    texts = [
        (f"{who} {verb} to {where}.", who, where) for who in people for where in places for verb in ("flew", "moved")
    ]
    records = [
        {"text": t, "label": [[0, len(who), "PER"], [t.index(where), len(t) - 1, "LOC"]]} for t, who, where in texts
    ]
    Path("c.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert "span F1" in run("train c.jsonl -o m") and "Span F1: 100" in run("evaluate m c.jsonl")
    spans = load("m").spans("Ana flew to  New Delhi.")
    assert [span[:4] for span in spans] == [("Ana", "PER", 0, 3), ("New Delhi", "LOC", 13, 22)]
    Path("in.csv").write_text("id,text\n7,Ana flew to  New Delhi.\n8,\n")
    assert json.loads(run("predict m in.csv --json").splitlines()[0])["spans"] == [span._asdict() for span in spans]
    assert run("predict m in.csv") == "Ana/PER\tNew Delhi/LOC\n\n"
    run("predict m in.csv -o out.csv")
    table = pd.read_csv("out.csv")
    assert table[["id", "line", "text", "type", "start", "end"]].to_numpy().tolist() == [
        [7, 2, *span[:4]] for span in spans
    ]


def test_a_segmenter_works_alone_and_inside_other_models(run, corpora):
    sentences = read_corpus(corpora / "pos_zh.txt").texts
    Path("words.txt").write_text(
        "".join(" ".join(words) + "\n" for words in [*sentences, *[["他", "去", "北", "京大", "学"]] * 9]), "utf-8"
    )
    run("train words.txt --task segment -o cut.maxent")
    Path("in.txt").write_text("他去北京大学\n", "utf-8")
    assert run("predict cut.maxent in.txt") == "他 去 北 京大 学\n"
    Path("new.txt").write_text("他 去 北 京大 学 鑫淼\n", "utf-8")
    printed = run("evaluate cut.maxent new.txt")
    assert printed.startswith("Word F1: ") and "(1 words)" in printed
    Path("t.yaml").write_text("extends: pos\nsegmenter: cut.maxent\n")
    assert Templates.load("t.yaml").tokens("他去北京大学 isn't") == ["他", "去", "北", "京大", "学", "is", "n't"]
    run(f"train {corpora / 'pos_zh.txt'} -t t.yaml -o pos")
    Path("cut.maxent").unlink()
    assert [token.text for token in load("pos").tag("他去北京大学")] == ["他", "去", "北", "京大", "学"]
    with pytest.raises(TemplateError, match="does not cut text"):
        Templates.of({"segmenter": "pos", "features": ["word[i]"]}).tokens("a")


def test_rare_entities_get_recall_for_their_precision(data):
    from maxent_nlp import Tagger

    train, dev = (read_corpus(data / "wnut17" / f"{part}.conll") for part in ("train", "dev"))
    spans = Tagger().fit(train).evaluate(dev).spans
    assert spans.f1 > 0.3 and spans.recall > spans.precision / 2
