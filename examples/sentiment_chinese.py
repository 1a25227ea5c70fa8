"""Train on the Chinese sample. Traditional characters and mixed text need no setting."""

from importlib.resources import files

from maxent_nlp import Classifier, read_corpus

model = Classifier(templates="sentiment").fit(read_corpus(files("maxent_nlp.samples") / "sentiment_zh.tsv"))
print(f"Held-out accuracy: {model.training_['held_out_accuracy']:.0%}")

for review in "房间很干净，服务也不错", "送餐太慢了，菜也不好吃", "這個 app 很好用":
    print(f"{model.predict(review):>2}  {model.predict_proba(review).max():.2f}  {review}")
