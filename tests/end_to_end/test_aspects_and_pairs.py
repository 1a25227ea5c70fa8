"""Every command and method, on examples that have an aspect or several texts."""

import csv
import io
import json
import pickle
import random
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from maxent_nlp import Classifier, CorpusError, MaxentWarning, load, read_corpus
from maxent_nlp.cli.main import main
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.inspection import review
from maxent_nlp.training import corpus_file
from maxent_nlp.training.choosing import settle
from maxent_nlp.training.splits import hold_out, split_into_folds

THINGS = ["soup", "waiter", "patio", "wine", "bill", "music", "lamp", "chair"]


def aspects(rng):
    """Each text has two opposite opinions, so that the text alone says nothing."""
    while True:
        liked, other = rng.sample(THINGS, 2)
        clauses = [
            f"the {liked} was {rng.choice(['zesty', 'plush'])}",
            f"the {other} was {rng.choice(['naff', 'meh'])}",
        ]
        text = ", and ".join(rng.sample(clauses, 2)) + f" on day {rng.randrange(1000)}"
        yield {"review": text, "term": liked}, "pos"
        yield {"review": text, "term": other}, "neg"


def tickets(rng):
    """The label is the word in the title, and the body has the other label's word."""
    while True:
        label, other = rng.sample(["refund", "parcel"], 2)
        yield (
            {"title": f"my {label} {rng.randrange(1000)}", "body": f"not about a {other} {rng.randrange(1000)}"},
            label,
        )


def pairs(rng):
    while True:
        first, second = rng.sample(range(2000), 2)
        second = rng.choice([first, second])
        yield (
            {"old": f"how to mend w{first} today", "new": f"can I mend w{second}"},
            "same" if first == second else "not",
        )


JOBS = {
    "aspect": (aspects, "--text review --aspect term"),
    "fields": (tickets, "--text title --text body"),
    "pair": (pairs, "--text old --text new"),
}


def draw(job, size, seed=0):
    examples = JOBS[job][0](random.Random(seed))
    return tuple(map(list, zip(*(next(examples) for _ in range(size)), strict=True)))


def for_python(rows):
    return [{{"review": "text", "term": "aspect"}.get(key, key): cell for key, cell in row.items()} for row in rows]


def write_csv(name, rows, labels=None):
    pd.DataFrame(rows).assign(**{"label": labels} if labels else {}).to_csv(name, index=False)


@pytest.fixture(params=JOBS)
def job(request, run):
    """Trains m.maxent in the working folder, and writes test.csv with its columns in another order."""
    write_csv("train.csv", *draw(request.param, 160))
    rows, labels = draw(request.param, 40, seed=1)
    write_csv("test.csv", [dict(reversed(row.items())) for row in rows], labels)
    printed = run(f"train train.csv {JOBS[request.param][1]} -o m.maxent --cv 3 --json").out
    assert json.loads(printed).get("preset", "aspect") == request.param
    assert json.loads(printed)["cv"]["accuracy"] > 0.95
    return request.param


def test_the_model_remembers_its_columns(job, run):
    rows, labels = draw(job, 40, seed=1)
    assert json.loads(run("evaluate m.maxent test.csv --json").out)["accuracy"] == 1
    assert [line.split("\t")[0] for line in run("predict m.maxent test.csv").out.splitlines()] == labels
    run("predict m.maxent test.csv -o out.csv")
    written = list(csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["predicted"] for row in written] == labels
    model = load("m.maxent").warm_up()
    for examples in (
        rows,
        for_python(rows),
        pd.DataFrame(rows),
        read_corpus("test.csv", remembered=model.training_["reading"]),
    ):
        assert model.predict(examples).tolist() == labels
    assert model.compress().predict(rows).tolist() == pickle.loads(pickle.dumps(model)).predict(rows).tolist() == labels


def test_other_names_no_header_and_a_missing_column(job, run, monkeypatch):
    rows, labels = draw(job, 4, seed=1)
    write_csv("other.csv", [dict(zip("xz", row.values(), strict=True)) for row in rows])
    assert "other.csv:1: there is no column" in run("predict m.maxent other.csv", status=2).err
    options = "--text x --aspect z" if job == "aspect" else "--text x --text z"
    assert run(f"predict m.maxent other.csv {options}").out.split()[::2] == labels

    def pipe(separator):
        lines = "".join(separator.join(cell.replace(",", ";") for cell in row.values()) + "\n" for row in rows)
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines.encode())))

    pipe("\t")
    assert run("predict m.maxent").out.split()[::2] == labels
    pipe(", ")  # this may be one text with a comma in it
    assert "there is no column" in run("predict m.maxent", status=2).err


def test_continuing_a_dev_file_and_a_pool(job, run):
    options = JOBS[job][1]
    write_csv("pool.csv", draw(job, 60, seed=2)[0])
    for command in "--from m.maxent", f"{options} --dev test.csv", f"{options} --unlabelled pool.csv":
        run(f"train train.csv {command} -o new.maxent")
        assert json.loads(run("evaluate new.maxent test.csv --json").out)["accuracy"] == 1


def test_training_from_disk_chooses_the_preset_from_a_sorted_file(job, run, monkeypatch):
    monkeypatch.setattr(corpus_file, "_IN_MEMORY_SHARE", 0)
    monkeypatch.setattr(corpus_file, "is_surely_small", lambda path: False)
    pd.read_csv("train.csv").sort_values("label").to_csv("sorted.csv", index=False)
    printed = run(f"train sorted.csv {JOBS[job][1]} -o disk.maxent --json")
    assert "from disk" in printed.err
    assert json.loads(printed.out).get("preset", "aspect") == job
    assert json.loads(run("evaluate disk.maxent test.csv --json").out)["accuracy"] == 1


def test_the_workbench(job, run):
    options = JOBS[job][1]
    rule, fires = {
        "aspect": ("word[i]=='was'∧distance[i]==1∧aspect_clause[i]==0", 160),
        "fields": ("word[i]=='refund'∧field[i]=='title'", draw(job, 160)[1].count("refund")),
        "pair": ("shared[i]∧word[i-1]=='mend'", draw(job, 160)[1].count("same")),
    }[job]
    assert json.loads(run(f"try {rule} train.csv {options} --json").out)["templates"][0]["fires"] == fires
    run(f"train train.csv {' '.join(options.split()[:2])} --task classify -o plain.maxent")
    assert json.loads(run("diff plain.maxent m.maxent test.csv --json").out)["new_accuracy"] == 1
    run("report m.maxent test.csv -o report.html")
    run(f"suggest train.csv {options}")
    run(f"ablate train.csv {options} --folds 2")


def test_a_review_table_corrects_its_own_row_alone(job, run):
    rows, labels = draw(job, 160)
    right, labels[0] = labels[0], next(label for label in labels if label != labels[0])
    write_csv("noisy.csv", rows, labels)
    run(f"review noisy.csv {JOBS[job][1]} --top 1 -o check.csv")
    pd.read_csv("check.csv").assign(label=right).to_csv("check.csv", index=False)
    reading = load("m.maxent").training_["reading"]
    corpus = read_corpus(["noisy.csv", "check.csv"], text=reading["text"], aspect=reading.get("aspect"))
    assert len(corpus) == 160
    assert (list(corpus.texts[-1].values()), corpus.labels[-1]) == (list(rows[0].values()), right)
    result = review(for_python(rows), labels, top=1)
    assert len(result.added_to(for_python(rows), labels)) == 160


@pytest.mark.parametrize("name", JOBS)
def test_a_script_gives_dicts_or_a_data_frame(name):
    rows, labels = draw(name, 120)
    rows = for_python(rows)
    frame = pd.DataFrame(rows)
    model = Classifier().fit(rows, labels)
    expected = model.predict_proba(rows)
    assert_allclose(Classifier().fit(frame, labels).predict_proba(frame), expected)
    for lone in rows[3], frame.iloc[3], next(frame[3:].itertuples()):
        assert_allclose(model.predict_proba(lone), expected[3])
        assert model.answer(lone).label == model.predict([lone])[0] == model.explain(lone).label == labels[3]
    first, second = rows[0]
    assert model.answer({first: None, second: np.nan}).status == "empty"
    assert model.answer(rows[0] | {second: ""}).status == "ok"
    with pytest.raises(CorpusError, match=f"Example 1 has no key '{second}'"):
        model.predict([rows[0], {first: "words"}])
    with pytest.raises(CorpusError, match="lone text"):
        model.predict("words")
    assert model.update(frame[:10], ["new"] * 10).classes_.tolist() == sorted({*labels, "new"})


def test_which_keys_of_a_script_are_texts():
    def texts(rows, templates=None):
        return Classifier(templates).fit(rows, ["a", "b"] * 10).model_.spec.config.text_columns.texts

    rows = [{"text": f"some words {n}", "title": f"a title {n}"} for n in range(20)]
    assert texts(rows) == ("text", "title")
    assert texts(rows, ["word[i]", "'title' in title"]) == ("text",)
    with pytest.warns(MaxentWarning, match="ignored.*: shop, id"):
        assert texts([row | {"shop": "north end", "id": f"no {n}"} for n, row in enumerate(rows)]) == ("text", "title")
    assert texts([{"a": f"x{n}", "b": f"x{n // 2}"} for n in range(20)], "pair") == ("a", "b")


@pytest.mark.parametrize(("key", "templates"), [("label_text", None), ("aspect", None), ("answer", "pair")])
def test_a_key_that_holds_the_labels_is_not_read(key, templates):
    labels = ["very good thing", "very bad thing"] * 10
    rows = [{"text": f"word {n}", "title": f"t{n}", key: label} for n, label in enumerate(labels)]
    with pytest.warns(MaxentWarning, match=f"ignored.*: {key}"):
        model = Classifier(templates).fit(rows, labels)
    assert model.model_.spec.config.text_columns == (("text", "title"), False)


def test_templates_that_read_aspect_as_a_plain_column_are_left_alone():
    rows = [{"text": "same words", "aspect": aspect, "start": "Monday"} for aspect in ("US", "us")]
    assert Classifier(["aspect", "start"]).fit(rows * 3, ["a", "b"] * 3).predict(rows).tolist() == ["a", "b"]


def test_short_cells_and_a_key_that_the_first_row_lacks():
    frame = pd.DataFrame({"title": ["refund", "parcel"] * 3, "body": ["please help me", "help me now"] * 3})
    assert Classifier().fit(frame, [0, 1] * 3).predict(next(frame.itertuples(index=False))) == 0
    frame = pd.DataFrame({"text": ["好吃", "难吃"] * 3, "aspect": "菜"})
    assert Classifier().fit(list(frame.itertuples()), [0, 1] * 3).predict(next(frame.itertuples(index=False))) == 0
    with pytest.raises(CorpusError, match="Example 0 has no key 'aspect'"):
        Classifier().fit([{"text": "好吃"}, *frame.to_dict("records")], [0] + [0, 1] * 3)


@pytest.mark.parametrize(("line", "aspect_column"), [("good\tvalue for money", 2), ("tea\tthe tea was plush", 1)])
def test_with_no_header_the_aspect_is_last_unless_it_is_in_the_last(run, line, aspect_column):
    rows, labels = draw("aspect", 40)
    Classifier().fit(for_python(rows), labels).save("m.maxent")
    Path("in.tsv").write_text(line + "\n")
    assert f"aspect in column {aspect_column}" in run("predict m.maxent in.tsv").err


def test_a_model_of_one_text_is_not_continued_on_several(run):
    write_csv("a.csv", *draw("fields", 40))
    run("train a.csv --text body -o m.maxent")
    assert "reads one text" in run("train a.csv --from m.maxent --text title --text body", status=2).err


def test_near_copies_of_one_field_stay_together_and_a_long_one_makes_no_copy():
    def words(seed, n):
        return " ".join("".join(random.Random(100 * seed + k).choices("abcdefghijklmnop", k=5)) for k in range(n))

    rows = [{"title": words(1000 + n, 12), "body": words(n // 2, 25) + " 12" * (n % 2)} for n in range(200)]
    split = hold_out(settle(Dataset.of(rows, [0, 1] * 100), "fields")[0], 0.2)
    training, held_out = ({row["body"][:50] for row in side.examples} for side in (split.training, split.validation))
    assert len(held_out) == 20 and not training & held_out
    rows = [{"title": words(1000 + n, 2), "body": words(n % 10, 80)} for n in range(20)]
    with pytest.warns(MaxentWarning, match="10 dev examples share a text"):
        Classifier("fields").fit(rows[:10], [0, 1] * 5, dev=(rows[10:], [0, 1] * 5))


def test_a_frame_may_have_the_names_that_a_file_may(run, corpora):
    frame = pd.read_csv(corpora / "aspects_zh.tsv", sep="\t").rename(columns={"text": "评论内容", "aspect": "方面"})
    model = Classifier().fit(frame[["评论内容", "方面"]], frame.label)
    model.save("m.maxent")
    frame.to_csv("a.csv", index=False)
    assert model.score(frame[["评论内容", "方面"]], frame.label) > 0.9
    for path in "a.csv", corpora / "aspects_zh.tsv":
        assert json.loads(run(f"evaluate m.maxent {path} --json").out)["accuracy"] > 0.9
    run("train a.csv -t fast --task classify -o plain.maxent")
    assert (load("plain.maxent").predict(frame) == load("plain.maxent").predict(frame["评论内容"])).all()
    repeated = pd.DataFrame([{"reviewbody": row["review"], "variable": "x"} for row in draw("aspect", 10)[0]] * 3)
    with pytest.raises(CorpusError, match="running text"):
        Classifier().fit(repeated, [0, 1] * 15)


def test_train_says_when_a_text_was_too_common_to_keep_on_one_side(run):
    rows = [{"query": f"query number {n % 4}", "answer": f"w{n}"} for n in range(200)]
    write_csv("a.csv", rows, ["a", "b"] * 100)
    assert "40 held-out examples share a text" in run("train a.csv --text query --text answer").out


def test_explain_names_each_field(run):
    Classifier().fit(*draw("fields", 80)).save("m.maxent")
    explanation = load("m.maxent").explain({"title": "<b>my</b> refund", "body": "a refund"})
    assert [(explanation.field_of(word), word.text) for word in explanation.words] == [
        ("title", "my"), ("title", "refund"), ("body", "a"), ("body", "refund")
    ]  # fmt: skip
    assert {"title: refund", "body: refund"} <= {reason.matched for reason in explanation.reasons}
    assert sum(reason.effect for reason in explanation.reasons) == pytest.approx(explanation.margin, abs=1e-4)
    assert "<i>title:</i> &lt;b&gt;" in explanation._repr_html_()
    assert run("explain m.maxent refund parcel").out.startswith("title: refund\nbody: parcel\nrefund (")
    assert json.loads(run('explain m.maxent {"title":"refund","body":""} --json').out)["words"][0]["field"] == "title"
    assert "give 2 text(s) and not 1" in run("explain m.maxent refund", status=2).err


def test_an_aspect_is_never_ignored_in_silence(run):
    write_csv("a.csv", *draw("aspect", 40))
    for command in "predict sentiment a.csv", "explain sentiment good":
        assert "trained without one" in run(f"{command} --aspect term", status=2).err
    with pytest.warns(MaxentWarning, match="ignores the key 'aspect'"):
        load("sentiment").answer([{"text": "great tea, dirty hall", "aspect": "hall"}])
    assert "do not read the aspect" in run("train a.csv -t fast --aspect term").err
    assert load("a.maxent").predict("plush") in ("pos", "neg")  # the model does not ask for what it never reads
    assert "copies of a text disagree" in run("train a.csv -t fast", status=2).err


@pytest.mark.parametrize("kind", ["aspect", "first", "either"])
def test_rows_that_share_a_text_stay_on_one_side(kind):
    def word(n):
        return "".join(random.Random(n).choices("abcdefghijklmnopqrstuvwxyz", k=12))

    def row(group, n):
        if kind == "aspect":
            return {"text": word(group)[:3], "aspect": word(n + 1000)}  # too short to be a near-copy
        texts = [f"is {word(group)}", f"it is {word(1000 * group + n + 1000)} or {word(-n - 1000 * group)}"]
        return dict(zip(("first", "second"), texts[::-1] if kind == "either" and n % 2 else texts, strict=True))

    rows = [row(group, n) | {"group": group} for group in range(16) for n in range(25)]
    with pytest.warns(MaxentWarning, match="ignored"):
        data, _ = settle(Dataset.of(rows, [n % 2 for n in range(400)]), None)
    split = hold_out(data, 0.2)
    for parts in [split.training, split.validation], split_into_folds(data, 4)[0]:
        groups = [{example["group"] for example in part.examples} for part in parts]
        assert all(groups) and sum(map(len, groups)) == 16


def test_a_stock_text_or_a_long_chain_does_not_prevent_a_split():
    rows = [{"title": "no subject", "body": f"item {n}"} for n in range(200)]
    chain = [{"first": f"item {n}", "second": f"item {n + 1}"} for n in range(200)]
    for examples in rows, chain:
        data, _ = settle(Dataset.of(examples, [0, 1] * 100), "fields")
        assert 20 <= len(hold_out(data, 0.2).validation) <= 60


def test_a_dev_text_with_another_aspect_is_no_copy():
    texts = [f"the {thing} was fine, and the tea was not" for thing in THINGS]
    rows = [{"text": text, "aspect": thing} for text, thing in zip(texts, THINGS, strict=True)]
    dev = [rows[0], *({"text": text, "aspect": "tea"} for text in texts)]
    with (
        pytest.warns(MaxentWarning, match="Left out 1 of 9"),
        pytest.warns(MaxentWarning, match="8 dev .* share a text"),
    ):
        model = Classifier().fit(rows, [0, 1] * 4, dev=(dev, [0] * 9))
    assert model.training_["held_out_examples"] == 8


@pytest.mark.parametrize(
    ("corpus", "suffix", "least"),
    [
        ("aspects_mams", "jsonl", 0.76),
        ("aspects_dining_zh", "jsonl", 0.87),
        ("lcqmc_8k", "tsv", 0.84),
        ("mrpc", "tsv", 0.76),
    ],
)
def test_accuracy_on_public_corpora(data, corpus, suffix, least):
    train, test = (read_corpus(data / corpus / f"{part}.{suffix}") for part in ("train", "test"))
    assert Classifier().fit(train).score(test) > least


@pytest.mark.parametrize(
    ("case", "arguments"),
    [
        ("aspect-column", "aspects.csv"),
        ("sentence-pairs", "pairs.tsv"),
        ("title-and-body", "tickets.csv --text title --text text"),
    ],
)
def test_the_reported_cases(data, tmp_path, monkeypatch, capsys, case, arguments):
    monkeypatch.chdir(data.parent / "cases" / case)
    assert main(["train", *arguments.split(), "-o", str(tmp_path / "m"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["held_out_accuracy"] >= 0.9
