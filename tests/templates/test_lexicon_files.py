import openpyxl
import pytest

from maxent_nlp import Classifier, TemplateError, Templates, load
from maxent_nlp.inspection import try_template

WORDS = ("好吃", "well made")


def lexicon(tmp_path, edit, name="mine"):
    (tmp_path / "t.yaml").write_text(f"lexicons:\n  {name}: {edit}\nfeatures: ['word[i] in {name}']", "utf-8")
    return Templates.load(tmp_path / "t.yaml").file.lexicons[name]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("w.txt", "好吃\nwell made\n"),
        ("w.txt", "好吃\t5\nwell made\t2\t[1, 3]\n"),
        ("w.txt", "好吃 5.5\nwell made -2\n"),
        ("w.txt", "好吃,5\nwell made,2\n"),
        ("w.csv", 'word,note\n好吃,nice\n"well made","a, b"\n'),
    ],
)
def test_the_first_column_is_the_entry(tmp_path, name, content):
    (tmp_path / name).write_text(content, "utf-8")
    assert lexicon(tmp_path, f"{{file: {name}}}") == WORDS


@pytest.mark.parametrize("edit", ["{add: w.txt}", "{add: [w.txt]}", "{add: {file: w.txt}}"])
def test_a_file_can_be_added_to_a_built_in_list(tmp_path, edit):
    (tmp_path / "w.txt").write_text("top 10\nzesty zing\n")
    entries = lexicon(tmp_path, edit, "positive_words")
    assert entries[-2:] == ("top 10", "zesty zing") and "good" in entries


def test_a_missing_file_is_not_taken_for_a_word_unless_quoted(tmp_path):
    with pytest.raises(TemplateError, match=r"robots\.txt: cannot be read"):
        lexicon(tmp_path, "[robots.txt]")
    assert lexicon(tmp_path, "['robots.txt']") == ("robots.txt",)


def scored(tmp_path, name, content, features, **keys):
    if content is not None:
        (tmp_path / name).write_text(content, "utf-8")
    return Templates.of({"lexicons": {"mine": {"file": str(tmp_path / name), **keys}}, "features": features})


TOTAL = [{"feature": "score(word[i], mine)", "value": "real"}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("vader.txt", "好吃\t2.5\t0.5\t[2, 3]\nlet down\t-1\t0.4\t[-1, -1]\n:)\t4\t0\t[4]\n"),
        ("boson.txt", "好吃 2.5\nlet down -1\n:) 4\n"),
        ("a.csv", "id,word,score\n1,好吃,2.5\n2,let down,-1\n3,:),4\n"),
        ("a.tsv", "lemma\tmean\n好吃\t2.5\nlet down\t-1\n:)\t4\n"),
    ],
)
def test_scores_are_summed(tmp_path, name, content):
    assert scored(tmp_path, name, content, TOTAL)[0]("好吃 :) but Let down, let go") == 5.5


def test_a_spreadsheet_s_rows_are_chosen(tmp_path):
    book = openpyxl.Workbook()
    for row in (
        ["词语", "词性种类", "强度", "极性"],
        ["美味", "adj", 7, 1],
        ["脏乱", "adj", 5, 2],
        ["整洁", "adj", 3, 1],
    ):
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert scored(tmp_path, "a.xlsx", None, TOTAL, where={"极性": 1})[0]("美味，脏乱，整洁") == 10
    with pytest.raises(TemplateError, match="no column '分'"):
        scored(tmp_path, "a.xlsx", None, TOTAL, score="分")


def test_scores_compare_and_travel_in_the_model(tmp_path):
    features = ["sum(score(words, mine)) > 1", "bucket(score(word[i], mine), [0])"]
    file = scored(tmp_path, "a.txt", "up\t1\ndown\t-1\nhigh\t2\n", features)
    assert [*map(file[0], ["up up", "high down", "none"])] == [1, 0, 0]
    Classifier(file).fit(["up up", "down"], [1, 0]).save(tmp_path / "m")
    assert load(tmp_path / "m").predict(["high", "down x"]).tolist() == [1, 0]
    assert load(tmp_path / "m").explain("a high").features[0].spans == ((2, 6),)
    with pytest.raises(TemplateError, match="has scores"):
        Templates.parse("score(word[i], negators) > 1")


def test_a_token_s_place_in_the_longest_entry():
    place = Templates.of(
        {"lexicons": {"names": ["New York", "New York City", "York", "US"]}, "features": ["place(raw[i], names)"]}
    )[0]
    words = ["New", "York", "City", "us", "US", "New", "York"]
    assert [next(iter(place.features(words, i=i)))[0] for i in range(7)] == list("BIEOSBE")


@pytest.mark.parametrize(
    "typed",
    [
        "[“快递”，“配送”]",
        "[‘快递’、‘配送’]",
        "[「快递」, 「配送」]",
        "[“快递” “配送”]",
        "[快递；配送；]",
        "[快递;配送]",
        '[快递，"配送"]',
        "【快递，配送】",
        "【“快递”, “配送”】",
    ],
)
def test_a_list_typed_on_a_chinese_keyboard(tmp_path, typed):
    assert lexicon(tmp_path, typed) == ("快递", "配送")


def test_quotes_keep_an_entry_whole(tmp_path):
    assert lexicon(tmp_path, "[“一分钱，一分货”，‘don’t’, '好；坏', ;), 'no#1']") == (
        "一分钱，一分货",
        "don’t",
        "好；坏",
        ";)",
        "no#1",
    )


@pytest.mark.parametrize(
    "content", ["快递，配送\n", "快递、\n配送、\n", "“快递”\n“配送”\n", "快递，5\n配送，3\n", "1、快递\n2、配送\n"]
)
def test_a_file_typed_on_a_chinese_keyboard(tmp_path, content):
    (tmp_path / "w.txt").write_text(content, "utf-8")
    assert lexicon(tmp_path, "{file: w.txt}") == ("快递", "配送")


def test_a_saying_among_words_keeps_its_comma(tmp_path):
    (tmp_path / "w.txt").write_text("实惠\n一分钱，一分货\n划算\n", "utf-8")
    assert lexicon(tmp_path, "{file: w.txt}") == ("实惠", "一分钱，一分货", "划算")


@pytest.mark.parametrize(
    ("name", "content", "entries"),
    [
        ("w.txt", "一分钱，一分货\n不怕慢，就怕站\n", ("一分钱，一分货", "不怕慢，就怕站")),
        ("w.txt", "快递，配送，发货\n破损，划痕，掉色\n", ("快递", "配送", "发货", "破损", "划痕", "掉色")),
        ("w.csv", "类别,关键词\n物流,快递、配送\n质量,破损\n", ("快递", "配送", "破损")),
        ("w.txt", "中、轻残\n差\n慢\n贵\n脏\n", ("中、轻残", "差", "慢", "贵", "脏")),
        ("w.csv", "快递,配送,发货\n", ("快递", "配送", "发货")),
        ("w.csv", "夸大其词\nbad word\n", ("夸大其词", "bad word")),
        ("w.csv", "bad word\n夸大其词\n", ("bad word", "夸大其词")),
    ],
)
def test_lists_in_files_are_split_and_no_entry_is_invented_or_lost(tmp_path, name, content, entries):
    (tmp_path / name).write_text(content, "utf-8")
    assert lexicon(tmp_path, f"{{file: {name}}}") == entries


def test_sense_numbers_are_not_part_of_the_word(tmp_path):
    (tmp_path / "w.txt").write_text("NEAT#1\nNEAT#2\nable#1 well_made#a#2\nC#\n#1\n")
    assert lexicon(tmp_path, "{file: w.txt}") == ("NEAT", "able", "well made", "C#", "#1")
    assert lexicon(tmp_path, "[GOOD#1]") == ("GOOD",)


@pytest.mark.parametrize(
    ("header", "keys"), [("词语", ""), ("正面词", ""), ("Keywords", ""), ("物流", ", entry: 物流"), (None, "")]
)
def test_a_sheet_of_one_column_is_chosen_and_loses_its_header(tmp_path, header, keys):
    book = openpyxl.Workbook()
    book.active.append(["难吃"])
    sheet = book.create_sheet("好评")
    for word in filter(None, [header, *WORDS]):
        sheet.append([word])
    book.save(tmp_path / "w.xlsx")
    assert lexicon(tmp_path, f"{{file: w.xlsx, sheet: 好评{keys}}}") == WORDS


def test_where_compares_numbers_by_value_and_shows_what_the_column_holds(tmp_path):
    (tmp_path / "w.csv").write_text("词语, 极性\n舒心, 1.0\n破旧, 2.0\n普通, 0\n", "utf-8")
    assert lexicon(tmp_path, "{file: w.csv, where: {极性: [1]}}") == ("舒心",)
    assert lexicon(tmp_path, "{file: w.csv, where: {极性: [2，0]}}") == ("破旧", "普通")
    with pytest.raises(TemplateError, match=r"no row with 3\. It holds: '1\.0', '2\.0', '0'"):
        lexicon(tmp_path, "{file: w.csv, where: {极性: 3}}")


def test_try_shows_the_entries_of_a_lexicon_that_fails():
    trial = try_template("lexicons: {mine: [a, b, c, d, e/f]}\nfeatures: ['word[i] in mine']", "f")
    assert "mine is ['a', 'b', 'c', 'd', and 1 more]" in str(trial)
