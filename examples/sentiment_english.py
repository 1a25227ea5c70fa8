"""Train on the English sample, save the model, and label new texts."""

from importlib.resources import files

from maxent_nlp import Classifier, load, read_corpus

texts, labels = read_corpus(files("maxent_nlp.samples") / "sentiment_en.tsv")
model = Classifier(templates="sentiment").fit(texts, labels)
print(f"Held-out accuracy: {model.training_['held_out_accuracy']:.0%}")
model.save("english.maxent")

model = load("english.maxent")
reviews = ["The staff were friendly and the room was spotless.", "It broke in a week, and support didn't help."]
for review, label, probabilities in zip(reviews, model.predict(reviews), model.predict_proba(reviews), strict=True):
    print(f"{label:>2}  {probabilities.max():.2f}  {review}")
