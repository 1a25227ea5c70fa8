"""A template of your own, from the indicator function to its weight, on "I am not happy"."""

from importlib.resources import files
from pathlib import Path

from maxent_nlp import Classifier, Templates, read_corpus

# 1. A template is an indicator function f(x, y).
f = Templates.parse("word[i]=='not' and word[i+1]∈positive_words ∧ y=−1")[0]
for tokens, y in (["I", "am", "not", "happy"], -1), (["I", "am", "not", "happy"], 1), (["I", "am", "happy"], -1):
    print(f"f({tokens}, y={y}) = {f(tokens, y=y)}")

# 2. Training gives it a weight, beside those of the single words.
corpus = read_corpus(files("maxent_nlp.samples") / "sentiment_en.tsv")
model = Classifier(templates=Path(__file__).with_name("negation.yaml")).fit(corpus)
for text in "I am happy", "I am not happy":
    print(f"{text} → {model.predict(text)}")

# 3. "happy" still pulls towards 1, and the rule outweighs it.
print(model.explain("I am not happy"))
