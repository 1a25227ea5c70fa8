"""Damaged files and odd options give a corpus or the package's own error."""

import os
import random

import pytest

from maxent_nlp.corpus import read_corpus, stream_inputs
from maxent_nlp.corpus.reader import open_input
from maxent_nlp.corpus.reading.conll import conll_sentences
from maxent_nlp.data.labels import check_trainable
from maxent_nlp.errors import MaxentError

SEEDS = {
    "a.tsv": "pos\ta fine film\nneg\t太差了\npos\tgood one\nneg\tdull\n",
    "b.tsv": "id\ttext\tw\tlabel\n1\tgood one\t2\tpos\n2\tbad one\t1\tneg\n",
    "c.tsv": "no\tsunny\thot\nyes\train\tcool\n",
    "a.csv": 'text,label\n"a, ""b""\nc",pos\nd,neg\n',
    "a.jsonl": '{"text": "a", "label": ["b", 1]}\n{"text": ["c"], "label": null, "w": {"k": 1}}\n',
    "a.json": '[{"tokens": ["a", "b"], "tags": ["X", "Y"]}]',
    "a.txt": "__label__a one\n__label__b __label__a two\n",
    "b.txt": "a/DT dog/NN ./.\n[市/n 馆/n]nt\n",
    "c.txt": "a DT B-NP\ndog NN I-NP\n\n# # O\nit PRP B-NP\n",
    "d.txt": "c1 f1 f2\nc2 f1\nc1 f3\nc2 f4\n",
    "a.conllu": "# text = a\n1-2\tab" + "\t_" * 8 + "\n1\ta\ta\tDET" + "\t_" * 6 + "\n\n",
}
PIECES = [piece.encode() for piece in [*'\t\n\r ",;#/[]{}:\0\ufeff\u3000²1', "\n\n", "text", "label", "__label__"]]
PIECES += [b"\xff", b"\x1f\x8b", b"[" * 2000]
OPTIONS = {
    "text": [1, 2, "text", "0"],
    "label": [1, 3, "label", "²"],
    "weight": ["w", 1],
    "task": ["tag", "classify"],
    "target": ["pos", "word", "2"],
    "columns": [["word"], ["word", "tag"], ["a", "word", "b"]],
    "fields": [["w"], ["id", "text"]],
    "label_separator": [",", " "],
    "known_labels": [["pos"], [1]],
    "encoding": ["utf-16", "ascii", "nonsense"],
}


def damage(content, rng):
    for _ in range(rng.randrange(5)):
        start = rng.randrange(len(content) + 1)
        stop = start + rng.choice([0, 0, 1, 3, 10, 1000])
        content = content[:start] + rng.choice([b"", *PIECES]) + content[stop:]
    return content


def train(path, **options):
    corpus = read_corpus(path, **options)
    assert len(corpus.texts) == len(corpus.labels) == len(corpus.lines) > 0
    check_trainable(corpus.labels, "fuzz")


def predict(path, text=None, fields=(), task=None, **_):
    list(stream_inputs(path, text=text, fields=fields, task=task))


def tag(path, columns=(), target=None, **_):
    for batch in conll_sentences(*open_input(path, task="tag", input="conll", columns=columns, target=target)):
        for sentence in batch:
            words = sentence.example["word"] if isinstance(sentence.example, dict) else sentence.example
            assert sentence.with_tags(["X"] * len(words)).endswith("\n")


@pytest.mark.parametrize("name", SEEDS)
def test_only_our_errors_escape(write, name):
    rng = random.Random(name)
    outcomes = set()
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", 150))):
        path = write(damage(SEEDS[name].encode(), rng), rng.choice([name, name, "other"]))
        options = {key: rng.choice(values) for key, values in OPTIONS.items() if rng.random() < 0.12}
        for use in (train, predict, tag):
            try:
                use(path, **options)
                outcomes.add("read")
            except MaxentError:
                outcomes.add("refused")
    assert outcomes == {"read", "refused"}
