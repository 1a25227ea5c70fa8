from maxent_nlp.training.splits import fingerprints


def test_chinese_texts_that_differ_in_punctuation_or_spaces_are_duplicates():
    same = ["很好吃送得快", "很好吃，送得快！", "很好吃,送得快!", "“很好吃”\u3000送得快……", "【很好吃】、送得快。～"]
    assert len(set(fingerprints(same).tolist())) == 1
    different = ["二〇一", "二一", "二１一", "二一😀", "二一😡"]
    assert len(set(fingerprints(different).tolist())) == len(different)
