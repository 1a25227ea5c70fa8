import pytest

from maxent_nlp import TemplateError, Templates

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
