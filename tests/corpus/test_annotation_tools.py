"""The exports of Label Studio, Prodigy and doccano are read as those tools mean them."""

import json

import pytest

from maxent_nlp import CorpusError, MaxentWarning, read_corpus
from maxent_nlp.text.span_tags import find_spans


@pytest.fixture
def read(write):
    return lambda records, **options: read_corpus(write("\n".join(map(json.dumps, records)), "a.jsonl"), **options)


def task(*annotations, text="a fine film", **data):
    return {"id": 1, "data": {"text": text, **data}, "annotations": [*annotations]}


def choosing(ground_truth=False, was_cancelled=False, **questions):
    result = [
        {"from_name": name, "type": "choices", "value": {"choices": [*picks]}} for name, picks in questions.items()
    ]
    return {"result": result, "ground_truth": ground_truth, "was_cancelled": was_cancelled}


def marking(*spans):
    values = [{"start": start, "end": end, "text": text, "labels": ["LOC"]} for start, end, text in spans]
    return {"result": [{"from_name": "label", "type": "labels", "value": value} for value in values]}


def entities(corpus, between=""):
    pairs = zip(corpus.texts, corpus.labels, strict=True)
    return [[between.join(words[start:stop]) for start, stop, _ in find_spans(tags)] for words, tags in pairs]


def test_ground_truth_wins_and_then_the_majority(read):
    a, b = choosing(topic="a"), choosing(topic="b")
    tasks = [
        task(a, a, b),
        task(a, choosing(True, topic="b"), a),
        task(choosing(was_cancelled=True, topic="b"), a),
        task(b, choosing(), choosing()),
        task(a, label="left over"),
    ]
    assert read(tasks).labels == [*"ababa"]


def test_a_tie_or_no_answer_is_left_out_and_makes_no_lists(read):
    a, b = choosing(topic="a"), choosing(topic="b")
    with pytest.warns(MaxentWarning, match="a.jsonl:2: left out 3 record"):
        assert read([task(a), task(a, b), task(choosing()), task(), task(b)]).labels == ["a", "b"]


def test_where_several_may_be_chosen_none_may_be(read):
    assert read([task(choosing(topic="ab")), task(choosing(topic="a")), task(choosing())]).labels == [
        ["a", "b"],
        ["a"],
        [],
    ]


def test_two_questions_are_not_pooled(read):
    tasks = [task(choosing(topic="a", mood="x")), task(choosing(topic="b", mood="y"))]
    with pytest.raises(CorpusError, match=r"topic, mood\. Choose one with --label"):
        read(tasks)
    chosen = read(tasks, label="mood")
    assert chosen.labels == read(tasks, remembered=chosen.schema.to_saved()).labels == ["x", "y"]
    assert read(tasks, label="annotations.0.result.0.value.choices.0", text="data.text").labels == ["a", "b"]


def test_a_field_of_the_data_may_be_the_label(read):
    assert read([task(choosing(topic="a"), stars=5), task(stars=1)], label="data.stars").labels == ["5", "1"]


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("to New\nYork now", (3, 11, "New\\nYork")),
        ("to New\r\nYork now", (3, 11, "New\\nYork")),
        ("to New  York now", (3, 12, "New York")),
        ("😍😍 New York now", (5, 13, "New York")),
        ("a\r\nb\r\nNew York", (4, 12, "New York")),
    ],
)
def test_an_entity_is_found_however_its_text_was_copied(read, text, span):
    assert entities(read([task(marking(span), marking(span), marking(), text=text)]), " ") == [["New York"]]


def test_prodigy_s_accepted_option_outranks_a_label_left_over(read):
    records = [{"text": "a film", "label": "old", "accept": picks, "answer": "accept"} for picks in (["a"], [], ["b"])]
    with pytest.warns(MaxentWarning, match="left out 1"):
        assert read(records).labels == ["a", "b"]


def test_prodigy_s_rejects_of_one_label_are_the_other_class(read):
    records = [{"text": "a film", "label": "SPAM", "answer": answer} for answer in ("accept", "reject", "ignore")]
    with pytest.warns(MaxentWarning, match="left out 1"):
        assert read(records).labels == ["SPAM", "not SPAM"]
        assert read(records, label="answer").labels == ["accept", "reject"]
    with pytest.warns(MaxentWarning, match="left out 2"):  # among several labels, a reject does not say which is right
        assert read([*records, {"text": "a film", "label": "HAM", "answer": "accept"}]).labels == ["SPAM", "HAM"]


def test_prodigy_s_rejects_are_left_out_whatever_else_the_file_holds(read):
    records = [
        {"text": "a film", "category": label, "answer": answer} for label in "ab" for answer in ("accept", "reject")
    ]
    with pytest.warns(MaxentWarning, match="left out 2"):
        assert read([*records, {"text": "a film", "category": "c"}]).labels == [*"abc"]


def test_a_second_label_far_down_a_prodigy_file(read):
    records = [
        {"text": "a film " * 99, "label": label, "answer": answer}
        for label in "AB"
        for answer in ("accept", "reject") * 900
    ]
    with pytest.raises(CorpusError, match="--label label"):
        read(records)
    with pytest.warns(MaxentWarning, match="left out 1,800"):
        assert set(read(records, label="label").labels) == {"A", "B"}


def test_label_studio_s_short_export_with_several_choices(read):
    records = [{"text": "a film", "intent": "a"}, {"text": "a play", "intent": {"choices": ["a", "b"]}}]
    assert read(records).labels == [["a"], ["a", "b"]]


def test_doccano_s_lists_of_one_are_single_labels(read):
    records = [{"id": 1, "text": "a film", "label": labels, "Comments": []} for labels in (["a"], [], ["b"])]
    with pytest.warns(MaxentWarning, match="left out 1"):
        assert read(records).labels == ["a", "b"]


@pytest.mark.parametrize(
    "record",
    [
        {"id": 1, "label": [[4, 6, "LOC"]], "Comments": []},
        {"id": 1, "entities": [{"id": 7, "label": "LOC", "start_offset": 4, "end_offset": 6}], "relations": []},
        {"id": 1, "label": [[3, 5, "LOC"]]},
        {"label": [[3, 5, "LOC"]]},
    ],
)
def test_doccano_counts_an_emoji_as_two_and_python_as_one(read, record):
    assert entities(read([{"text": "😍我去北京玩了"} | record])) == [["北京"]]


@pytest.mark.parametrize("shift", [0, 1])
def test_other_entities_show_what_the_offsets_count(read, shift):
    records = [
        {"id": 1, "text": "北京很大", "label": [[0, 2, "LOC"]]},
        {"id": 2, "text": "😍我去北京玩了", "label": [[3 + shift, 5 + shift, "LOC"]]},
    ]
    assert entities(read(records)) == [["北京"], ["北京"]]
