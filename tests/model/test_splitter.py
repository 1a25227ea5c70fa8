"""Raw text is cut, and given its parts of speech, as the training corpus was."""

import pytest

from maxent_nlp import Classifier, Tagger, TemplateError, Templates


def tagger_of(*sentences):
    rows = [sentence.split() for sentence in sentences]
    return Tagger(["word[i]"], model="memm").fit(rows, [["AB"[n % 2] for n in range(len(row))] for row in rows])


@pytest.mark.parametrize(
    ("corpus", "text", "tokens"),
    [
        (["it 's so", "it 's not", "it's odd", *["the rest of them"] * 50], "It's so", "It 's so"),
        (["it's so", "we don't"], "They're sure you can't", "They're sure you can't"),
        (["@ann at #home", "@bo too"], "hi @new_pal #holiday", "hi @new_pal #holiday"),
        (["meet @ home", "item # one"], "hi @new #holiday", "hi @ new # holiday"),
        (["only $5 or 10% !!"], "pay $7.50 or 3%?!", "pay $7.50 or 3% ?!"),
        (["only $ 5 or 10 %"], "pay $7.50 or 3%", "pay $ 7.50 or 3 %"),
    ],
)
def test_the_corpus_s_usual_cut_wins(corpus, text, tokens):
    assert [token.text for token in tagger_of(*corpus).tag(text)] == tokens.split()


def test_a_space_ends_a_segmenter_s_word_but_not_an_entity():
    characters = [[*"NewYork"], [*"我"]] * 3
    segmenter = Tagger().fit(characters, [[*"BMMMMME"], ["S"]] * 3)
    assert segmenter.predict("NewYork") == [*"BMMMMME"] and segmenter.predict("New York")[3] in "BS"
    names = Tagger().fit(characters, [["B-LOC"] + ["I-LOC"] * 6, ["O"]] * 3)
    assert names.predict("New York") == ["B-LOC"] + ["I-LOC"] * 6


def test_a_source_of_other_tags_than_the_corpus_s_is_refused(tmp_path):
    words = [["the", "dog"], ["a", "cat"]]
    Tagger(["word[i]"], model="memm").fit(words, [["DET", "NOUN"]] * 2).save(tmp_path / "upos.maxent")
    templates = {"pos": str(tmp_path / "upos.maxent"), "features": ["pos[i]"]}
    for estimator, labels in (Tagger(templates, model="memm"), [["B", "I"]] * 2), (Classifier(templates), ["x", "y"]):
        with pytest.raises(TemplateError, match=r"DET, NOUN.*DT, NN"):
            estimator.fit([{"word": row, "pos": ["DT", "NN"]} for row in words], labels)
        assert len(estimator.fit([{"word": row, "pos": ["DET", "NOUN"]} for row in words], labels).predict(words)) == 2


def test_crfpp_tells_how_far_beyond_the_edge_it_reads():
    for macro in "%x[-2,0]", "%x[2,0]":
        (feature,) = Templates.parse(f"U00:{macro}")
        assert len({tuple(feature.features(["a"] * 5, i=i)) for i in range(5)}) == 3
