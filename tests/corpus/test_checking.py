"""A file that would train nonsense is refused with its true cause, and the way out that is named works."""

import dataclasses
import io
import json
import random
import zipfile

import openpyxl
import pytest

from maxent_nlp import Classifier, CorpusError, MaxentWarning, Tagger, read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.corpus import stream_inputs
from maxent_nlp.corpus.options import ReadOptions
from maxent_nlp.corpus.reading import read
from maxent_nlp.corpus.sniffing import sniff
from maxent_nlp.corpus.source import Source
from maxent_nlp.inspection.reviewing import Review

THINGS = "soup room bus lamp desk film shop park road boat".split()  # noqa: SIM905
PAIRS = [
    (f"the {thing} was {word}", label)
    for thing in THINGS
    for word, label in (("lovely", "good"), ("awful", "bad"), ("dirty", "bad"))
]
TEXTS, LABELS = map(list, zip(*PAIRS, strict=True))


def table(header, *columns, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [header.split(","), *zip(*columns, strict=True)])


def zipped(name, content):
    with zipfile.ZipFile(out := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return out.getvalue()


def test_the_schema_is_frozen_and_reading_follows_it(write):
    path = write(table("a,b", LABELS, TEXTS), "a.csv")
    schema = sniff(Source(path), ReadOptions(label="a"))
    assert str(schema) == "CSV, label in 'a', text in 'b'" and schema.to_saved().items() >= {
        ("label", "a"),
        ("text", "b"),
    }
    with pytest.raises(dataclasses.FrozenInstanceError):
        schema.text = 0
    (part,) = read(Source(path), dataclasses.replace(schema, text=0, labels=(1,)))
    assert tuple(part) == (LABELS, TEXTS)


@pytest.mark.parametrize("separator", ["#", "/", "+", " ", "||", "；", " & "])
def test_labels_joined_by_any_mark(write, separator):
    labels = [["cost"], ["speed"], ["cost", "speed"]] * 10
    path = write(table("text,label", TEXTS, map(separator.join, labels)), "a.csv")
    mark = separator.strip() or " "
    with pytest.raises(CorpusError, match="several labels") as refusal:
        read_corpus(path)
    assert f"--label-separator '{mark}'" in str(refusal.value)
    assert read_corpus(path, label_separator=mark).labels == labels
    assert len(set(read_corpus(path, label_separator="").labels)) == 3


@pytest.mark.parametrize(
    "labels",
    [
        ["very_neg", "neg", "very_pos", "pos"],
        ["food#price", "food#taste", "drink#price"],
        ["not spam", "spam"],
        ["1.0", "2.0", "3.0", "4.0", "5.0"],
        ["0", "0.5", "1"],
        ["-1", "1"],
        ["C", "C#", "F#"],
    ],
)
def test_ordinary_labels_pass(write, labels):
    assert set(read_corpus(write(table("text,label", TEXTS, (labels * 30)[:30]), "a.csv")).labels) == set(labels)


def test_joined_labels_that_appear_late(write):
    rows = [f"{label}\tsome text that is number {n}\n" for label in ("a", "b", "a#b") for n in range(40_000)]
    with pytest.raises(CorpusError, match=r":80001: .*several labels"):
        read_corpus(write("".join(rows), "a.tsv"))


@pytest.mark.parametrize(
    ("content", "cause", "way_out"),
    [
        (table("text,label", TEXTS, [n % 10 / 10 for n in range(30)]), "continuous scores", {"task": "classify"}),
        (table("text,label", TEXTS, [f"{n % 10}0%" for n in range(30)]), "continuous scores", {"task": "classify"}),
        (table("text,day", TEXTS, [f"2020-01-0{n % 3 + 1}" for n in range(30)]), "are dates", {"label": "day"}),
        (table("text,user", TEXTS, [f"u{n}" for n in range(30)]), "is unique", {"label": "user"}),
        (table("path,label", [f"{y}/{n}.txt" for n, y in enumerate(LABELS)], LABELS), "file names", {"text": 1}),
        (table("text,label", range(30), LABELS), "are numbers", {"text": 1}),
        (table("text,label", [f"{n:032x}"[::-1] + "a" for n in range(30)], LABELS), "are ids", {"text": 1}),
        (table("text,score", TEXTS, [n % 15 * 7 for n in range(30)]), "continuous scores", {"task": "classify"}),
        (table("text,label", TEXTS, [*LABELS[1:], "#N/A"]), ":31: .*spreadsheet's error", {"relabel": "#N/A="}),
        (table("source,target", TEXTS, TEXTS[::-1]), "is unique", {"label": "target"}),
        (table("text,label", LABELS, TEXTS), "is unique", {"label": "label"}),
        (
            table("text,about,label", TEXTS * 2, ["food"] * 30 + ["staff"] * 30, ["good"] * 30 + ["bad"] * 30),
            "copies of a text disagree.*'about'.*--task classify",
            {"aspect": "about"},
        ),
        (table("text,label", TEXTS, LABELS[:10] + [""] * 20), "a.csv:12: .*empty in 20 of 30", {"relabel": "="}),
        (table("old,new,label", TEXTS, TEXTS[::-1], LABELS), "--text old --text new", {"text": ["old", "new"]}),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 45 else "",
)
def test_nonsense_is_refused_with_a_way_out(write, content, cause, way_out):
    with pytest.raises(CorpusError, match=cause) as refusal:
        read_corpus(write(content, "a.csv"))
    assert f"--{next(iter(way_out))}" in str(refusal.value)
    assert len(read_corpus(write(content, "a.csv"), **way_out)) >= 10


@pytest.mark.parametrize(("header", "last"), [("订单号,日期,标签", []), ("订单号,日期,标签,评价内容", [[""] * 30])])
def test_a_table_whose_texts_are_missing(write, header, last):
    columns = [range(1000, 1030), ["2020-01-02"] * 30, LABELS, *last]
    with pytest.raises(CorpusError, match="which column is the text"):
        read_corpus(write(table(header, *columns), "a.csv"))


def test_a_stock_phrase_with_any_rating_is_no_misreading(write):
    rng, texts = random.Random(0), TEXTS + ["no comment was given"] * 30
    stars, shops = [rng.choice("12345") for _ in texts], [rng.choice("ABC") for _ in texts]
    assert len(read_corpus(write(table("text,shop,label", texts, shops, stars), "a.csv"))) == 60


def test_a_second_text_is_not_dropped_in_silence(write):
    path = write(table("title,评价内容,label", TEXTS[::-1], [f"{text} indeed" for text in TEXTS], LABELS), "a.csv")
    with pytest.warns(MaxentWarning, match="'title' holds texts too, and is not read.*--text title --text 评价内容"):
        assert read_corpus(path).texts[0] == "the soup was lovely indeed"
    assert read_corpus(path, text=[1, 2]).texts[0] == {"title": TEXTS[-1], "评价内容": "the soup was lovely indeed"}


def test_a_row_of_totals_is_left_out_and_named(write):
    path = write(table("id,text,label", range(30), TEXTS, LABELS) + "合计,30,\n", "a.csv")
    with pytest.warns(MaxentWarning, match=r"a\.csv:32: left out 1 row"):
        assert tuple(read_corpus(path)) == (TEXTS, LABELS)
    assert read_corpus(path, relabel="=other").labels == [*LABELS, "other"]


@pytest.mark.parametrize("name", ["label", "intent_name", "问题类型"])
def test_one_example_of_each_label_is_enough_under_a_header(write, name):
    corpus = read_corpus(write(table(f"text,{name}", TEXTS, [f"intent{n}" for n in range(30)]), "a.csv"))
    assert len(Classifier("fast").fit(corpus).classes_) == 30


def test_labels_that_cannot_be_learned_are_refused_before_the_pool_is_read():
    def pool():
        pytest.fail("the pool was read")
        yield ""

    with pytest.raises(CorpusError, match="differ only in case"):
        Classifier().fit(TEXTS, ["good", "Good", "bad"] * 10, unlabelled=pool())


@pytest.mark.parametrize(
    "other", [LABELS, ["O B-thing O O"] * 30, ["DT NN VBD JJ"] * 30], ids=["labels", "spans", "tags"]
)
def test_files_that_go_together_line_by_line(write, tmp_path, other):
    paths = [write("\n".join(lines) + "\n", name) for name, lines in (("a.in", TEXTS), ("a.out", other))]
    for source, options in (tmp_path, {}), (paths, {}), (paths, {"task": "tag"}):
        with pytest.raises(CorpusError, match="go together line by line"):
            read_corpus(source, **options)


def test_a_file_for_each_label_may_be_as_long_as_the_other(write):
    paths = [write("".join(f"the {thing} was {word}\n" for thing in THINGS), f"{word}.txt") for word in ("good", "bad")]
    assert read_corpus(paths).labels == ["good"] * 10 + ["bad"] * 10


def test_long_files_of_different_lengths_do_not_go_together(write):
    paths = [write("hi\nhello\n" * 600, "greet.txt"), write("\n".join(TEXTS * 100), "order.txt")]
    assert len(read_corpus(paths)) == 4200
    write("hi\nhello\n" * 1500, "greet.txt")
    assert len(read_corpus(paths, task="classify")) == 6000


def test_the_corpus_s_options_are_not_applied_to_its_review_table(write, tmp_path):
    row = {"text": "很好", "label": "good", "suggested": "bad", "probability": 0.5, "status": "ok"}
    corpus = write(table("text,label", TEXTS, LABELS, separator="~").encode("gbk"))
    for name in "next.csv", "next.xlsx":
        Review([row]).save(tmp_path / name)
        assert read_corpus([corpus, tmp_path / name], separator="~", encoding="gbk").texts == [*TEXTS, "很好"]


def test_one_mistyped_tag_is_named(write):
    path = write("Ana B-PER\nflew O\noff O\n\n" * 9 + "home 0\n")
    for task in None, "entities":
        with pytest.raises(CorpusError, match=r":37: .*the label '0'\. The other tags mark spans"):
            read_corpus(path, task=task)
    assert read_corpus(path, relabel="0=O").labels[-1] == ["O"]


def test_a_tagger_is_scored_on_the_tags_that_it_learned(write, tmp_path, capsys):
    bare = write("Ana PER\nflew O\noff O\n\n" * 9, "bare.conll")
    tagger = Tagger().fit(read_corpus(bare, task="tag"))
    tagger.training_["reading"] = {"task": "entities"}  # as 0.3.0 saved it, with the tags left as they were
    tagger.save(tmp_path / "old")
    offsets = write((json.dumps({"text": "Ana flew off", "label": [[0, 3, "PER"]]}) + "\n") * 9, "a.jsonl")
    Tagger().fit(read_corpus(offsets)).save(tmp_path / "new")
    for model, measure in ("old", "Accuracy"), ("new", "Span F1"):
        assert main(["evaluate", str(tmp_path / model), str(bare)]) == 0
        assert f"{measure}: 100.00%" in capsys.readouterr().out


def test_the_parts_of_a_split_are_not_labels(write, tmp_path):
    write("a text", "train/1.txt"), write("another", "test/1.txt")
    with pytest.raises(CorpusError, match="are not labels"):
        read_corpus(tmp_path)


@pytest.mark.parametrize("tags", [("PER", "PER", "LOC"), ("PER-B", "PER-I", "LOC-B"), ("PER_B", "PER_E", "LOC_S")])
@pytest.mark.parametrize(("token", "between"), [("{} {}\n", "\n"), ("{}/{} ", "\n")], ids=["CoNLL", "word/TAG"])
def test_entity_tags_without_a_prefix(write, tags, token, between):
    words, tagged = "Mira Holt flew off to Lima .".split(), [*tags[:2], "O", "O", "O", tags[2], "O"]  # noqa: SIM905
    path = write(("".join(map(token.format, words, tagged)) + between) * 9)
    with pytest.raises(CorpusError, match="--task entities"):
        read_corpus(path)
    assert read_corpus(path, task="tag").labels[0] == tagged
    spans = Tagger().fit(read_corpus(path, task="entities")).spans(" ".join(words))
    assert [span[:2] for span in spans] == [("Mira Holt", "PER"), ("Lima", "LOC")]


def test_numbered_tags_are_entities_once_they_are_named(write):
    path = write((json.dumps({"tokens": ["Ana", "flew", "off"], "ner_tags": [1, 0, 0]}) + "\n") * 20, "a.jsonl")
    with pytest.raises(CorpusError, match="--relabel 0=O"):
        read_corpus(path, task="entities")
    assert read_corpus(path, task="entities", relabel="0=O,1=B-PER").labels[0] == ["B-PER", "O", "O"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("nlu.yml", 'version: "3.1"\nnlu:\n- intent: pay\n  examples: |\n' + "    - send the bill\n" * 9, "Rasa"),
        ("a.yaml", "examples:\n" + "  - text: send the bill\n    label: pay\n" * 9, "is YAML"),
        ("a.seg", "the $T$ was fine\nsoup\n1\n" * 9, "three lines"),
        ("a.zip", zipped("a.csv", table("text,label", TEXTS, LABELS)), "zip. Unpack"),
        ("a.txt", "just some text\nwith no labels\n", "found no labels"),
    ],
    ids=["Rasa", "YAML", "aspects", "zip", "prose"],
)
def test_another_format_is_named_with_no_false_lead(write, name, content, cause):
    with pytest.raises(CorpusError, match=cause) as refusal:
        read_corpus(write(content, name))
    assert "--encoding" not in str(refusal.value) and "--task segment" not in str(refusal.value)


def test_a_survey_with_two_header_rows(write):
    rows = "".join(f"{n},{text},{'good,' if label == 'good' else ',bad'}\n" for n, (text, label) in enumerate(PAIRS))
    path = write("Respondent,What happened to you today?,How was it?,\n,Open-Ended Response,good,bad\n" + rows, "a.csv")
    for options in {}, {"label": 3}:
        with pytest.raises(CorpusError, match=r"two header rows.*--label 3 --label 4"):
            read_corpus(path, **options)
    assert tuple(read_corpus(path, label=[3, 4])) == (TEXTS, [[label] for label in LABELS])


@pytest.mark.parametrize(
    "header", ["用户评论内容,情感倾向", "What did you think of it?,Verdict", "序号,评论,评分,\n,,口味,服务"]
)
def test_long_and_merged_headers_are_no_examples(write, header):
    row = "{0},{1},{2},{2}\n" if "序号" in header else "{1},{2}\n"
    path = write(header + "\n" + "".join(row.format(n, *pair) for n, pair in enumerate(PAIRS * 2)), "a.csv")
    assert tuple(read_corpus(path, label="口味" if "序号" in header else None)) == (TEXTS * 2, LABELS * 2)


@pytest.mark.parametrize(
    "titles", ["", "导出时间：2024-02-01,,单位：元,\n", "店铺,旗舰店,,\n日期,2024-02-01,,\n", "订单信息,,评价信息,\n"]
)
@pytest.mark.parametrize(
    "names", ["买家评价内容（含追评）,人工标注情感倾向（好评/差评）", "请描述一下您这次的入住体验,情感"]
)
def test_a_header_with_punctuation_below_any_titles(write, titles, names):
    rows = table(f"序号,日期,{names}", range(30), ["2024-02-01"] * 30, TEXTS, LABELS)
    path, (text, label) = write(titles + rows, "a.csv"), names.split(",")
    assert tuple(read_corpus(path, label=label)) == tuple(read_corpus(path, label=4)) == (TEXTS, LABELS)
    for options in {}, {"text": 3}, {"text": text}:
        assert [*stream_inputs(path, **options)] == [TEXTS]


def test_a_name_that_is_given_or_remembered_marks_the_header(write):
    name = "Tell us, in your own words, what happened."
    path = write("\n".join([name, *TEXTS]), "a.tsv")
    assert [text for batch in stream_inputs(path, text=name) for text in batch] == TEXTS
    path = write(table("a,b", TEXTS, LABELS, separator="\t").replace("a\tb", f"{name}\tOk!"), "a.tsv")
    assert read_corpus(path, label="Ok!").labels == read_corpus(path, remembered={"text": name}).labels == LABELS


def test_a_model_is_not_scored_against_its_own_predictions(write, tmp_path):
    model = Classifier("fast").fit(TEXTS, LABELS)
    model.predict_file(write("\n".join(TEXTS)), tmp_path / "out.xlsx")
    with pytest.raises(CorpusError, match="which column is the label"):
        read_corpus(tmp_path / "out.xlsx", known_labels=LABELS)
    assert read_corpus(tmp_path / "out.xlsx", label="predicted").labels == LABELS


def test_texts_that_a_model_was_told_to_read_are_not_questioned_again(write):
    path = write(table("text,label", range(30), LABELS), "a.csv")
    remembered = read_corpus(path, text="text").schema.to_saved()
    assert len(read_corpus(path, remembered=remembered)) == len(next(stream_inputs(path, remembered=remembered))) == 30


def test_a_name_that_only_ends_in_text_is_not_the_text(write):
    assert read_corpus(write(table("question,context,label", TEXTS, TEXTS[::-1], LABELS), "a.csv")).texts == TEXTS


def test_a_sheet_that_is_not_read_is_named(tmp_path, recwarn):
    book = openpyxl.Workbook()
    for sheet in book.active, book.create_sheet("May"):
        for row in ("text", "label"), *PAIRS:
            sheet.append(row)
    book.create_sheet("blank")
    book.save(tmp_path / "a.xlsx")
    read_corpus(tmp_path / "a.xlsx", sheet=1)
    assert not recwarn
    with pytest.warns(MaxentWarning, match=r"'Sheet' is read, and not 'May' \(31 rows\)\. --sheet"):
        read_corpus(tmp_path / "a.xlsx")


def test_every_command_says_how_it_read_the_file(write, tmp_path, capsys):
    path, model = str(write(table("id,review,mood", range(30), TEXTS, LABELS), "a.csv")), str(tmp_path / "m")
    for command in ["train", path, "-o", model, "-t", "fast"], ["evaluate", model, path], ["predict", model, path]:
        assert main(command) == 0 and "text in 'review'" in capsys.readouterr().err
