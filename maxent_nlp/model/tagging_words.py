"""Cutting raw sentences into tokens as the training corpus would have."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate

from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.normalize import is_han, normalize_text
from maxent_nlp.text.tokenizer import Tokenizer

_CHARACTER_LEVEL = 0.98  # the share of tokens that are single characters
_LONGEST_WORD = 16  # that is looked up across the tokenizer's boundaries
_UNSEEN_COST = 10.0  # in nats, beyond that of a word seen once
_MOVE_COST = 2.0  # of each cut inside one of the tokenizer's words
_ADDRESS = re.compile(r"\b(?:https?://|www\.)[!#-;=?-~]*[\w/]|\b[\w.+-]{1,64}@[\w.-]{1,250}\w", re.ASCII)


def is_character_level(counts: Mapping[str, int]) -> bool:
    return sum(n for word, n in counts.items() if len(word) == 1) >= _CHARACTER_LEVEL * sum(counts.values())


class Splitter:
    """The general tokenizer proposes tokens; the cheapest path under the training words' frequencies settles them."""

    def __init__(self, file: TemplateFile, counts: Mapping[str, int]) -> None:
        segmenter = file.settings.segmenter
        if segmenter == "rjieba" and is_character_level(counts):
            segmenter = "char"
        self._tokenize = Tokenizer(segmenter, dict.fromkeys(file.lexicons, ()), (), file.user_dict)
        self._adjusts = segmenter in ("rjieba", "jieba")
        folded: Counter[str] = Counter()
        for word, count in counts.items() if self._adjusts else ():
            folded[normalize_text(word)] += count
        once = math.log(1 + sum(counts.values()))
        self._costs = {word: once - math.log(count) for word, count in folded.items()}
        self._costs |= {normalize_text(line.split()[0]): 0.0 for line in file.user_dict if line.strip()}
        self._unseen = once + _UNSEEN_COST
        hyphenated = sum(n for word, n in folded.items() if "-" in word[1:-1] and word.replace("-", "").isalpha())
        self._parts_hyphens = folded["-"] > hyphenated

    def __call__(self, texts: Sequence[str]) -> list[list[str]]:
        tokens = self._tokenize(texts)
        if not self._adjusts:
            return [tokens.raw(n) for n in range(len(texts))]
        result: list[list[str]] = []
        settled: dict[tuple[str, ...], list[str]] = {}
        for n in range(len(texts)):
            runs: list[list[str]] = []  # of tokens with no space between them
            end = -1
            for token, (start, stop) in zip(tokens.raw(n), tokens.spans(n), strict=True):
                if start != end:
                    runs.append([])
                runs[-1].append(token)
                end = stop
            result.append([])
            for run in map(tuple, runs):
                if run not in settled:
                    settled[run] = self._settle(run)
                result[-1] += settled[run]
        return result

    def _settle(self, run: Sequence[str]) -> list[str]:
        if self._parts_hyphens:
            run = [part for token in run for part in re.split(r"(?<=\w)(-)(?=[^\W\d])", token)]
        text, bounds = "".join(run), [0, *accumulate(map(len, run))]
        starts = dict(zip(bounds[1:], bounds, strict=False))  # of the proposed token that ends at each bound
        characters = [*map(normalize_text, text)]
        plain, places = "".join(characters), [0, *accumulate(map(len, characters))]
        addresses = {match.end(): match.start() for match in _ADDRESS.finditer(text)}
        best: dict[int, tuple[float, int]] = {0: (0.0, 0)}  # the cost of the text up to a cut, and the cut before
        for stop in range(1, len(text) + 1):
            if stop not in starts and not (is_han(text[stop - 1]) and is_han(text[stop])):
                continue
            options = [
                (best[start][0] + cost, start)
                for start in range(max(0, stop - _LONGEST_WORD), stop)
                if start in best and (cost := self._costs.get(plain[places[start] : places[stop]])) is not None
            ]
            if stop in starts:
                options.append((best[starts[stop]][0] + self._unseen, starts[stop]))
            if (start := addresses.get(stop, -1)) in best:
                options.append((best[start][0], start))
            if options:
                cost, start = min(options)
                best[stop] = cost + _MOVE_COST * (stop not in starts), start
        words, stop = [], len(text)
        while stop:
            words.append(text[best[stop][1] : stop])
            stop = best[stop][1]
        return words[::-1]
