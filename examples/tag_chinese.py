"""Train a part-of-speech tagger on the Chinese sample, then a word segmenter that tags characters."""

from importlib.resources import files

from maxent_nlp import Tagger, read_corpus

sentences, tags = read_corpus(files("maxent_nlp.samples") / "pos_zh.txt")
text = "她喜欢北京的天气。"

tagger = Tagger().fit(sentences, tags)
print(*(f"{token.text}/{token.tag}" for token in tagger.tag(text)))


def positions(word):
    """Each character begins a word, is in its middle, ends it, or is a single one."""
    return "S" if len(word) == 1 else "B" + "M" * (len(word) - 2) + "E"


characters = [list("".join(words)) for words in sentences]
segmenter = Tagger().fit(characters, [list("".join(map(positions, words))) for words in sentences])
print("".join(token.text + " " * (token.tag in "ES") for token in segmenter.tag(text)))
