"""Labelled text of any size, whose vocabulary keeps growing as real text's does.

Word ranks follow a Zipf-Mandelbrot law with exponent 1.5 and no last rank, so n tokens hold about n^(2/3) distinct
words (Heaps' law). Some words are topical: each label has its own endless list, and a text borrows from other lists.

    python benchmarks/generated_text.py OUTPUT.tsv N_TEXTS [N_LABELS]
"""

import functools
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

_SYLLABLES = [consonant + vowel for consonant in "bcdfghjklmnprstvwz" for vowel in "aeiou"]
_TOPICAL_SHARE, _BORROWED_SHARE = 0.3, 0.35
_CHUNK = 20_000


@functools.lru_cache(1 << 18)
def _spelling(number: int) -> str:
    """Distinct numbers have distinct spellings, and common words are short."""
    rest, last = divmod(number, len(_SYLLABLES))
    return _SYLLABLES[last] + (_spelling(rest - 1) if rest else "")


def _ranks(random: np.random.Generator, n: int, offset: float) -> np.ndarray:
    return np.minimum(offset * random.pareto(0.5, n), 1e12).astype(np.int64)


def examples(n_texts: int, n_labels: int = 4, seed: int = 0, n_words: int = 12) -> Iterator[tuple[str, str]]:
    """(text, label) pairs. Every seed draws from the same language."""
    random = np.random.default_rng(seed)
    for start in range(0, n_texts, _CHUNK):
        labels = random.integers(n_labels, size=min(_CHUNK, n_texts - start))
        lengths = 4 + random.poisson(n_words - 4, len(labels))
        n = int(lengths.sum())
        topics = np.where(random.random(n) < _BORROWED_SHARE, random.integers(n_labels, size=n), labels.repeat(lengths))
        topical = 2 * (_ranks(random, n, 5) * n_labels + topics) + 1
        numbers = np.where(random.random(n) < _TOPICAL_SHARE, topical, 2 * _ranks(random, n, 10))
        words, ends = [*map(_spelling, numbers.tolist())], np.cumsum(lengths).tolist()
        for label, first, last in zip(labels.tolist(), [0, *ends], ends, strict=False):
            yield " ".join(words[first:last]), f"topic{label}"


def write(path: Path, n_texts: int, n_labels: int = 4, seed: int = 0, n_words: int = 12) -> Path:
    with open(path, "w", encoding="utf-8") as file:
        file.write("text\tlabel\n")
        file.writelines(f"{text}\t{label}\n" for text, label in examples(n_texts, n_labels, seed, n_words))
    return path


if __name__ == "__main__":
    write(Path(sys.argv[1]), *map(int, sys.argv[2:]))
