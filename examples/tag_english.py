"""Train a part-of-speech tagger on the English sample, and tag a raw sentence."""

from importlib.resources import files

from maxent_nlp import Tagger, read_corpus

tagger = Tagger(estimate=True).fit(read_corpus(files("maxent_nlp.samples") / "pos_en.txt"))
print(f"Held-out accuracy: {tagger.training_['held_out_accuracy']:.0%}")

sentence = "The dog doesn't like cold coffee."
for token in tagger.tag(sentence):
    print(f"{token.start:>2}-{token.end:<2}  {token.text:<7} {token.tag:<6} {token.probability:.2f}")

print("The three best sequences:")
for tags, probability in tagger.nbest(sentence, 3):
    print(f"{probability:.3f}", *tags)

print("With 'cold' fixed as a noun:", *tagger.predict(sentence, fixed={5: "NOUN"}))
