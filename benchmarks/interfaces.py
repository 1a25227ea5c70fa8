"""Small, large and long inputs, big template files, and the workbench: interfaces.py DATA"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import generated_text
from classification import timed
from peers import read

from maxent_nlp import Classifier, inspection, load


def fastest(function, repeats=3):
    return min(timed(function)[0] for _ in range(repeats))


def costs(templates, texts, labels, unseen, repeats=3):
    """Seconds to fit, with loading the templates; to load the model; and for one text in a batch, and alone."""
    runs = []
    with tempfile.TemporaryDirectory() as scratch:
        for _ in range(repeats):
            fit, model = timed(lambda: Classifier(templates).fit(texts, labels))
            half = len(unseen) // 2
            batch = timed(model.predict, unseen[:half])[0] / half
            singles = unseen[half : half + 200]
            single = timed(list, map(model.warm_up().predict, singles))[0] / len(singles)
            model.save(f"{scratch}/model")
            runs.append((fit, timed(load, f"{scratch}/model")[0], batch, single))
    return dict(zip(("fit", "load", "batch", "single"), map(min, zip(*runs, strict=True)), strict=True))


def user_rules(texts, n_rules):
    """Rules of four shapes, over common words of the corpus."""
    rng, counts = random.Random(0), Counter(word for text in texts for word in text.split() if word.isalpha())
    words = [word for word, _ in counts.most_common(2000)]
    shapes = [
        "word[i]=='{}' and word[i+1]=='{}' and y='pos'",
        "word[i]=='{}' and word[i+1] in positive_words and y='neg'",
        "word[i] in ['{}', '{}'] and negated[i]",
        "word[i]=='{}' and any(word[i+1:i+4] in negative_words)",
    ]
    return [shapes[n % 4].format(words[n], rng.choice(words)) for n in range(n_rules)]


def run(data):
    (texts, labels), unseen = read(Path(data) / "sst2" / "train.tsv"), read(Path(data) / "sst2" / "test.tsv")[0]
    unseen, rng = unseen + read(Path(data) / "sst2" / "dev.tsv")[0], random.Random(0)
    by_label = {label: [x for x, y in zip(texts, labels, strict=True) if y == label] for label in ("pos", "neg")}
    long_labels = ["pos", "neg"] * 350
    long_texts = [" ".join(rng.choices(by_label[label], k=105)) for label in long_labels]
    many, many_labels = zip(*generated_text.examples(520_000, 4, seed=0), strict=True)
    entries = ["".join(rng.choices("abcdefghijklmnop", k=8)) for _ in range(100_000)]
    lexicon = {"extends": "default", "lexicons": {"mine": entries}, "features": ["word[i] in mine"]}
    Classifier().fit(texts, labels).predict(unseen)  # loads the kernels
    inputs = {
        "100 lines of sst2": costs(None, texts[:100], labels[:100], unseen),
        "sst2": costs(None, texts, labels, unseen),
        "sst2, with 1,000 user rules": costs(
            {"extends": "default", "features": user_rules(texts, 1000)}, texts, labels, unseen
        ),
        "sst2, with a 100,000-entry lexicon": costs(lexicon, texts, labels, unseen),
        "500 texts of 2,000 words": costs(None, long_texts[:500], long_labels[:500], long_texts[500:]),
        "500,000 generated texts": costs(None, many[:500_000], many_labels[:500_000], many[500_000:], repeats=1),
    }
    shopping, shopping_labels = read(Path(data) / "online_shopping_10_cats" / "train.tsv")
    large, small = (shopping[:50_000], shopping_labels[:50_000]), (shopping[:10_000], shopping_labels[:10_000])
    model, rule = Classifier().fit(texts, labels), "word[i] in negators and any(word[i+1:i+4] in positive_words)"
    workbench = {
        "fit on 50,000": fastest(lambda: Classifier().fit(*large), 2),
        "try on 50,000": fastest(lambda: inspection.try_template(rule, *large), 2),
        "fit on 10,000": fastest(lambda: Classifier().fit(*small), 2),
        "suggest on 10,000": fastest(lambda: inspection.suggest(*small), 2),
        "explain one sst2 text": fastest(lambda: str(model.explain(unseen[0]))),
        "report on sst2's training file": fastest(lambda: inspection.report(model, texts, labels).to_html(), 2),
    }
    print(inputs, workbench, sep="\n", flush=True)
    return {"inputs": inputs, "workbench": workbench}


if __name__ == "__main__":
    run(sys.argv[1])
