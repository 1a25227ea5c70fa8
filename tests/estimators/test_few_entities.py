"""A tagger of entities that has few sentences to learn from."""

import pytest

from maxent_nlp import Tagger, read_corpus


@pytest.mark.parametrize(
    ("language", "entities"),
    [
        ("zh", {"他在杭州工作": ["杭州"], "我在上海学习": ["上海"], "她去成都出差": ["成都"], "他在家里休息": []}),
        ("en", {"He lives in Lisbon.": ["Lisbon"], "She works in Vienna now.": ["Vienna"], "We stayed at home.": []}),
    ],
)
def test_it_does_not_take_every_unknown_word_for_an_entity(corpora, language, entities):
    tagger = Tagger().fit(read_corpus(corpora / f"entities_{language}.jsonl"))
    assert {text: [span.text for span in tagger.spans(text)] for text in entities} == entities
