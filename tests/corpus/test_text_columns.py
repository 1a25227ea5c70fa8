"""Reading tables whose examples have several texts, or an aspect."""

import json

import pytest

from maxent_nlp import CorpusError, MaxentWarning, read_corpus

THINGS = ["soup", "waiter", "patio", "wine", "bill", "music"]
ROWS = [
    (f"The {liked} was fine but the {other} was poor", aspect, label)
    for liked in THINGS
    for other in THINGS
    if liked != other
    for aspect, label in ((liked, "good"), (other, "bad"))
]
PAIRS = [(f"how do I pay for the {a}", f"where is the {b} kept", str(int(a == b))) for a in THINGS for b in THINGS]


def tsv(header, rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in [header.split(), *rows] if row)


@pytest.mark.parametrize("header", ["text aspect label", "text span label", "sentence term polarity", ""])
def test_a_column_that_plainly_holds_the_aspect_is_read_as_one(write, header):
    path = write(tsv(header, ROWS), "a.tsv")
    corpus = read_corpus(path, **({} if header else {"label": 3}))
    assert corpus.texts[1] == {"text": ROWS[1][0], "aspect": ROWS[1][1]}
    assert "aspect in" in corpus.description
    assert read_corpus(path, label=3, task="classify").texts[1] == ROWS[1][0]


@pytest.mark.parametrize("name", ["selected_text", "aspect"])
def test_one_sign_is_not_enough(write, name):
    cells = {"selected_text": lambda row: row[1], "aspect": lambda row: "dining"}[name]
    corpus = read_corpus(write(tsv(f"text {name} label", [(row[0], cells(row), row[2]) for row in ROWS[::2]]), "a.tsv"))
    assert corpus.texts[0] == ROWS[0][0]


@pytest.mark.parametrize(
    ("header", "keys"),
    [
        ("sentence1 sentence2 label", ["sentence1", "sentence2"]),
        ("premise hypothesis y", ["premise", "hypothesis"]),
        ("", ["1", "2"]),
    ],
)
def test_a_plain_pair_is_read_whole(write, header, keys):
    corpus = read_corpus(write(tsv(header, PAIRS), "a.tsv"))
    assert corpus.texts[0] == dict(zip(keys, PAIRS[0], strict=False))
    assert corpus.labels[0] == "1"


def test_offsets_count_the_spaces_that_open_a_text(write):
    corpus = read_corpus(
        write('text,span,start,end,label\n"  tea, tea",tea,7,10,a\nmilk,milk,,,b\n', "a.csv"), aspect="span"
    )
    assert [row.aspect_place() for row in corpus.texts] == [(0, 7, 10), None]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (
            {"start": 5, "end": 9},
            "offsets 5 to 9 do not fit the aspect 'soup': they hold 'oup ', and the aspect is at 4 to 8",
        ),
        ({"end": 7}, "offsets 4 to 7 do not fit"),
        ({"start": 400, "end": 404}, "offsets 400 to 404 .* the text has 41 characters"),
        ({"start": 8, "end": 4}, "offsets 8 to 4 do not fit"),
        ({"start": "Monday"}, "'start' is 'Monday', which is not a whole number"),
        ({"aspect": ["soup", "waiter"]}, "'aspect' holds a list"),
        ({"aspect": ...}, "this record has no 'aspect'"),
    ],
)
def test_a_faulty_row_is_named_by_its_line(write, fault, message):
    good = {"text": ROWS[0][0], "aspect": "soup", "start": 4, "end": 8, "label": "good"}
    records = [good, good | {"label": "bad"}, {key: cell for key, cell in (good | fault).items() if cell is not ...}]
    with pytest.raises(CorpusError, match=rf"a\.jsonl:3: .*{message}"):
        read_corpus(write("\n".join(map(json.dumps, records)), "a.jsonl"), aspect="aspect")


def test_offsets_may_count_windows_line_breaks(write):
    content = 'text,aspect,start,end,label\r\n"tea\r\nbad tea",tea,9,12,a\r\n"tea\nbad tea",tea,8,11,b\r\n'
    rows = read_corpus(write(content.encode(), "a.csv"), aspect="aspect").texts
    assert [row["text"][row["start"] - 4 :] for row in rows] == ["bad tea", "bad tea"]


def test_offsets_may_be_called_from_and_to(write):
    corpus = read_corpus(write(tsv("text aspect from to label", [("tea, tea", "tea", 5, 8, "a")]), "a.tsv"))
    assert corpus.texts[0].aspect_place() == (0, 5, 8)


def test_merged_cells_are_named(write):
    merged = [(text if label == "good" else "", aspect, label) for text, aspect, label in ROWS]
    path = write(tsv("text aspect label", merged), "a.tsv")
    with pytest.raises(CorpusError, match=r"a\.tsv:3: the text is empty in 30 of the first 60 rows.*merged"):
        read_corpus(path, aspect="aspect")
    with pytest.warns(MaxentWarning, match="merged"):
        read_corpus(path, task="classify")


def test_a_category_is_not_taken_for_the_label_beside_a_polarity(write):
    with pytest.raises(CorpusError, match="which column is the label"):
        read_corpus(write(tsv("评论内容 类别 情感倾向", ROWS), "a.tsv"))


def test_a_column_with_one_of_the_models_names_keeps_it(write):
    path = write(tsv("headline body label", PAIRS), "a.tsv")
    corpus = read_corpus(path, text=["body", "headline"], remembered={"text": ["title", "body"]})
    assert corpus.texts[0].texts == list(PAIRS[0][:2])


def test_an_empty_field_is_fine(write):
    content = '{"a": null, "b": "some words", "label": 1}\n{"a": "other words", "b": "", "label": 0}\n'
    corpus = read_corpus(write(content, "a.jsonl"), text=["a", "b"])
    assert corpus.texts == [{"a": "", "b": "some words"}, {"a": "other words", "b": ""}]


def test_later_files_have_the_columns_of_the_first(write):
    first = write(tsv("text span label", ROWS), "a.tsv")
    few = write(tsv("label span text", [row[::-1] for row in ROWS[:1]]), "b.tsv")
    assert read_corpus([first, few]).texts[-1] == {"text": ROWS[0][0], "aspect": "soup"}
    with pytest.raises(CorpusError, match=r"c\.tsv:1: there is no column 'span'"):
        read_corpus([first, write(tsv("text label", [("good soup", "good")]), "c.tsv")])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"aspect": "text", "text": "text"}, "must name different columns"),
        ({"text": ["text", "text"]}, "must name different columns"),
        ({"aspect": "spam"}, "no column 'spam'. Did you mean 'span'"),
        ({"aspect": "span", "task": "tag"}, "a tagger reads one text"),
    ],
)
def test_options_that_cannot_hold_are_refused(write, options, message):
    with pytest.raises(CorpusError, match=message):
        read_corpus(write(tsv("text span label", ROWS), "a.tsv"), **options)
