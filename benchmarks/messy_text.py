"""Corpora of text as people write it, made from the tidy public ones: messy_text.py DATA FOLDER

| Corpus         | Made from       | By                                                                              |
|----------------|-----------------|---------------------------------------------------------------------------------|
| tweets         | tweet_sentiment | putting back what its authors took out: user names, addresses and `&amp;`       |
| wnut17_raw     | wnut17          | joining each sentence's tokens. The label says whether it names an entity       |
| weibo_emotions | itself          | nothing                                                                         |
| html_reviews   | mr              | joining sentences of one label into reviews, with tags, entities and a link     |

What is added is drawn at random, so it says nothing about the label.
"""

import html
import random
import re
import string
import sys
from pathlib import Path

from peers import read

PARTS = "train", "dev", "test"
_NAME_PARTS = re.findall(r"\w+", "Alex Ana Ben Daily Dev Jo Kim Lee Mark News Official Real Sam The Tom World x")
_LINKED_SHARE = 0.5  # of tweets
_SENTENCES_PER_REVIEW = 3


def _user_name(rng):
    ending = rng.choice(["", "", "_", str(rng.randrange(100)), str(rng.randrange(1960, 2010))])
    return "@" + rng.choice(["", "_"]).join(rng.choices(_NAME_PARTS, k=rng.randint(2, 3))) + ending


def _address(rng):
    return "https://t.co/" + "".join(rng.choices(string.ascii_letters + string.digits, k=10))


def tweets(data, part, rng):
    for text, label in zip(*read(data / "tweet_sentiment" / f"{part}.tsv"), strict=True):
        text = re.sub("@user", lambda _: _user_name(rng), html.escape(html.unescape(text), quote=False))
        yield label, f"{text} {_address(rng)}" if rng.random() < _LINKED_SHARE else text


def wnut17_raw(data, part, rng):
    for sentence in re.split(r"\n\s*\n", (data / "wnut17" / f"{part}.conll").read_text("utf-8").strip()):
        words, tags = zip(*(line.rsplit("\t", 1) for line in sentence.split("\n")), strict=True)
        yield "plain" if set(tags) == {"O"} else "entity", re.sub(r" (?=[.,!?](?: |$)|'[a-z])", "", " ".join(words))


def weibo_emotions(data, part, rng):
    texts, labels = read(data / "weibo_emotions" / f"{part}.tsv")
    return zip(labels, texts, strict=True)


def html_reviews(data, part, rng):
    waiting = {}
    for text, label in zip(*read(data / "mr" / f"{part}.tsv"), strict=True):
        words = html.escape(text).split()
        stressed, tag = rng.randrange(len(words)), rng.choice(["b", "i", "em"])
        words[stressed] = f"<{tag}>{words[stressed]}</{tag}>"
        waiting.setdefault(label, []).append(" ".join(words))
        if len(waiting[label]) == _SENTENCES_PER_REVIEW:
            body = "<br /><br />".join(waiting.pop(label))
            yield label, f'<p class="review">{body} <a href="{_address(rng)}">more</a></p>'


CORPORA = {make.__name__: make for make in (tweets, wnut17_raw, weibo_emotions, html_reviews)}


def write(data, folder):
    """Write each corpus to a folder of its own inside `folder`, as train.tsv, dev.tsv and test.tsv."""
    for name, make in CORPORA.items():
        Path(folder, name).mkdir(parents=True, exist_ok=True)
        for part in PARTS:
            lines = [f"{label}\t{text}\n" for label, text in make(Path(data), part, random.Random(part))]
            Path(folder, name, f"{part}.tsv").write_text("".join(lines), "utf-8")


if __name__ == "__main__":
    write(*sys.argv[1:])
