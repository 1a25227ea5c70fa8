"""The classifiers that maxent_nlp is measured against, each from a corpus file to a function of raw texts.

Run as a script, it is the scikit-learn or fastText program that whole-process timings use:
    peers.py train CORPUS MODEL C        peers.py predict MODEL < TEXTS        peers.py fasttext CORPUS EPOCHS
"""

import os
import pickle
import re
import sys
import tempfile

_WORD = re.compile(r"\w+|[^\w\s]")


def read(path):
    with open(path, encoding="utf-8", newline="\n") as file:
        labels, texts = zip(*(line.rstrip("\n").split("\t", 1) for line in file), strict=True)
    return list(texts), list(labels)


def is_chinese(texts):
    sample = "".join(texts[:100])
    return sum("\u4e00" <= character <= "\u9fff" for character in sample) > len(sample) / 4


def chinese_words(text):
    import rjieba

    return [word for word in rjieba.cut(text) if not word.isspace()]


def english_words(text):
    return _WORD.findall(text)


def sklearn_features(texts, with_characters):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_union

    chinese = is_chinese(texts)
    tokenizer = chinese_words if chinese else english_words
    words = TfidfVectorizer(tokenizer=tokenizer, token_pattern=None, ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char", ngram_range=(1, 3 if chinese else 5), sublinear_tf=True)
    return make_union(words, characters) if with_characters else words


def liblinear(c, labels):
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier

    solver = LogisticRegression(C=c, solver="liblinear", dual=True, random_state=0)
    return solver if len(set(labels)) == 2 else OneVsRestClassifier(solver)


class Sklearn:
    def __init__(self, with_characters):
        self.with_characters = with_characters

    def choose(self, train, dev):
        """The C that is best on dev."""
        (texts, labels), (dev_texts, dev_labels) = read(train), read(dev)
        features = sklearn_features(texts, self.with_characters)
        matrix, dev_matrix = features.fit_transform(texts), features.transform(dev_texts)
        choices = (1, 10, 100) if self.with_characters else (3, 30, 300)
        return max(choices, key=lambda c: liblinear(c, labels).fit(matrix, labels).score(dev_matrix, dev_labels))

    def fit(self, path, c):
        from sklearn.pipeline import make_pipeline

        texts, labels = read(path)
        pipeline = make_pipeline(sklearn_features(texts, self.with_characters), liblinear(c, labels))
        return pipeline.fit(texts, labels).predict


class FastText:
    def choose(self, train, dev):
        """The number of epochs that is best on dev."""
        texts, labels = read(dev)
        return max((5, 25, 50), key=lambda epochs: sum(map(str.__eq__, self.fit(train, epochs)(texts), labels)))

    def fit(self, path, epochs):
        import fasttext

        texts, labels = read(path)
        words = chinese_words if is_chinese(texts) else english_words

        def prepared(text):
            return " ".join(words(text.lower()))

        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
            file.writelines(f"__label__{y} {prepared(x)}\n" for x, y in zip(texts, labels, strict=True))
            file.flush()
            model = fasttext.train_supervised(
                file.name,
                wordNgrams=2,
                lr=0.5,
                dim=50 if len(set(labels)) >= 10 else 10,
                epoch=epochs,
                thread=len(os.sched_getaffinity(0)),
                verbose=0,
            )
        return lambda texts: [top[0].removeprefix("__label__") for top in model.predict([*map(prepared, texts)])[0]]


PEERS = {"sklearn words": Sklearn(False), "sklearn chars": Sklearn(True), "fastText": FastText()}

if __name__ == "__main__":
    if sys.argv[1] == "train":
        with open(sys.argv[3], "wb") as output:
            pickle.dump(PEERS["sklearn chars"].fit(sys.argv[2], float(sys.argv[4])), output)
    elif sys.argv[1] == "fasttext":
        PEERS["fastText"].fit(sys.argv[2], int(sys.argv[3]))
    else:
        with open(sys.argv[2], "rb") as saved:
            print(*pickle.load(saved)(sys.stdin.read().splitlines()), sep="\n")
