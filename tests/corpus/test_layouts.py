"""Labels in the layouts that people have, and the last check on what was read."""

import json

import openpyxl
import pytest

from maxent_nlp import Classifier, CorpusError, read_corpus
from maxent_nlp.errors import MaxentWarning

PAIRS = [
    (f"The {thing}, we think, was {word}", label)
    for thing in ("soup", "room", "bus", "lamp")
    for word, label in (("lovely", "good"), ("awful", "bad"), ("dirty", "bad"))
]
TEXTS, LABELS = map(list, zip(*PAIRS, strict=True))


def lines(form):
    return "".join(form(text, label) + "\n" for text, label in PAIRS)


@pytest.fixture
def read(tmp_path):
    def read(name, content, **options):
        (tmp_path / name).write_text(content, "utf-8")
        return read_corpus(tmp_path / name, **options)

    return read


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.txt", lines("{}@{}".format), {}),
        ("a.txt", lines("{1}_!_{0}".format), {}),
        ("a.txt", lines("{}~{}".format), {"separator": "~"}),
        (
            "a.jsonl",
            lines(lambda t, y: json.dumps({"a": {"b": t}, "c": [{"d": y}]})),
            {"text": "a.b", "label": "c.0.d"},
        ),
        (
            "a.json",
            json.dumps(
                [{"data": {"text": t}, "annotations": [{"result": [{"value": {"choices": [y]}}]}]} for t, y in PAIRS]
            ),
            {},
        ),
        ("a.jsonl", lines(lambda t, y: json.dumps({"text": t, "accept": [y], "answer": "accept"})), {}),
        ("a.tsv", lines(lambda t, y: f"{5 if y == 'good' else 1.0}\t{t}\n3\tso so"), {"relabel": "1=bad,3=,5=good"}),
    ],
)
def test_each_layout_gives_the_same_examples(read, name, content, options):
    assert tuple(read(name, content, **options)) == (TEXTS, LABELS)


def test_a_file_for_each_label(tmp_path):
    for label in "bad", "good":
        (tmp_path / f"reviews.{label}.txt").write_text("\n".join(t for t, y in PAIRS if y == label))
    for source in tmp_path, sorted(tmp_path.iterdir()):
        assert sorted(zip(*read_corpus(source), strict=True)) == sorted(PAIRS)
    (tmp_path / "reviews.test.txt").write_text("a text")
    with pytest.raises(CorpusError, match="does not look like the texts of one label"):
        read_corpus(tmp_path)


def test_more_label_files_than_may_be_open(write, tmp_path):
    resource = pytest.importorskip("resource")
    for label in range(300):
        write("".join(f"text {n}\n" for n in range(1001)), f"l{label}.txt")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        assert len(read_corpus(tmp_path)) == 300_300
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_several_labels_as_columns_or_lists(read):
    expected = [["bad", "soup"][(y == "good") : 1 + ("soup" in t)] for t, y in PAIRS]
    flags = "text\tbad\tsoup\n" + lines(lambda t, y: f"{t}\t{int(y == 'bad')}\t{'soup' in t}")
    assert (
        read("a.tsv", flags, label=["bad", "soup"]).labels == read("a.tsv", flags, label="bad,soup").labels == expected
    )
    assert (
        read("a.tsv", "text\tlabel\n" + "".join(f"{t}\t{own}\n" for t, own in zip(TEXTS, expected, strict=True))).labels
        == expected
    )
    with pytest.raises(CorpusError, match=r"a.tsv:2: 'bad' holds '7'"):
        read("a.tsv", flags.replace("\t0\t", "\t7\t"), label="bad,soup")


def test_a_cover_sheet_is_passed_over(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Survey of 2020"])
    for row in ("text", "label"), *PAIRS:
        (book["data"] if "data" in book else book.create_sheet("data")).append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.warns(MaxentWarning, match="looks like a cover"):
        assert read_corpus(tmp_path / "a.xlsx").texts == read_corpus(tmp_path / "a.xlsx", sheet=2).texts == TEXTS
    with pytest.raises(CorpusError, match="Did you mean 'data'"):
        read_corpus(tmp_path / "a.xlsx", sheet="dat")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", lines(lambda t, y: json.dumps({"text": t, "label": {"name": y}})), "JSON or a list"),
        ("a.tsv", lines(lambda t, y: f"{t}\t0 {len(t) % 5} PER"), "offsets"),
        ("a.tsv", lines(lambda t, y: f"{t}\t{'B-PER' if y == 'good' else 'O'}"), "mark spans"),
        ("a.tsv", "text\tlabel\n" + lines(lambda t, y: f"{t}\tO B-X O{' O' * (len(t) % 3)}"), "a sentence's tags"),
        ("a.tsv", lines(lambda t, y: f"{t}\t{y}{',x' * ('soup' in t)}"), "--label-separator"),
        (
            "a.conll",
            "".join(f"{'O' if n % 3 else 'B-X'} word{n}\n" + "\n" * (n % 7 == 6) for n in range(70)),
            "words, not tags",
        ),
        ("a.arff", "% a\n@relation r\n@data\n'a b',good\n", "ARFF"),
        ("a.svm", "-1 1:0.5 2:3\n+1 1:2 7:1e-3\n", "LIBSVM"),
    ],
)
def test_a_misreading_is_refused_with_its_cause(read, name, content, cause):
    with pytest.raises(CorpusError, match=cause):
        read(name, content)


def test_one_number_in_two_spellings(read):
    with pytest.raises(CorpusError, match=r"--relabel '1\.0=1'"):
        Classifier().fit(TEXTS, ["0", "1", "1.0"] * 4)
    assert Classifier().fit(TEXTS, ["1.0", "0.0", "0.0"] * 4).score(TEXTS, ["1", "0", "0"] * 4) == 1
