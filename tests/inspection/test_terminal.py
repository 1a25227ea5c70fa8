from maxent_nlp.inspection.render.terminal import table


def test_columns_line_up_after_wide_characters_and_combining_marks():
    rows = [["cafe\u0301", 1], ["咖啡", 2], ["milk", 3]]
    assert table(rows).splitlines() == ["cafe\u0301  1", "咖啡  2", "milk  3"]
