"""Two data sets with published results: zoo animals, and prepositional-phrase attachment.

    python examples/textbook_reference_data.py FOLDER

FOLDER holds zoo/train.txt and zoo/test.txt (examples/zoo.train and zoo.test of hankcs/maxent_iis), and ppa/training
and ppa/devset (Ratnaparkhi, Reynar and Roukos 1994, as in Apache OpenNLP's tests).
"""

import argparse
import itertools
from pathlib import Path

from maxent_nlp import Classifier

SLOTS = ["verb", "noun", "preposition", "object"]


def animals(path):
    rows = [line.split() for line in path.read_text("utf-8").splitlines()]
    return [row[1:] for row in rows], [row[0] for row in rows]


def phrases(path):
    rows = [line.split() for line in path.read_text("utf-8").splitlines()]
    return [dict(zip(SLOTS, row[1:5], strict=True)) for row in rows], [row[5] for row in rows]


def report(title, model, examples, labels):
    right = sum(model.predict(examples) == labels)
    print(f"{title}: {right} of {len(labels)} ({right / len(labels):.1%})")


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("folder", type=Path)
folder = parser.parse_args().folder

model = Classifier("tokens", trainer="iis", l2=1).fit(*animals(folder / "zoo/train.txt"))
report("zoo, IIS", model, *animals(folder / "zoo/test.txt"))

training, dev = phrases(folder / "ppa/training"), phrases(folder / "ppa/devset")
conjunctions = [", ".join(slots) for n in range(1, 5) for slots in itertools.combinations(SLOTS, n)]
for title, features, l2 in ("four words", SLOTS, 2), ("all conjunctions", conjunctions, 0.5):
    model = Classifier({"bias": False, "features": features}, l2=l2).fit(*training)
    report(f"ppa, {title}", model, *dev)
