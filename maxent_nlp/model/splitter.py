"""Cutting raw sentences into tokens as the training corpus would have."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate

from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.normalize import is_han, normalize_text
from maxent_nlp.text.tokenizer import Tokenizer
from maxent_nlp.text.tokens import Annotator

_CHARACTER_LEVEL = 0.98  # the share of tokens that are single characters
_LONGEST_WORD = 16  # that is looked up across the tokenizer's boundaries
_UNSEEN_COST = 10.0  # in nats, beyond that of a word seen once
_MOVE_COST = 2.0  # of each cut inside one of the tokenizer's words
_ADDRESS = r"(?a:\b(?:https?://|www\.)[!#-;=?-~]*[\w/]|\b[\w.+-]{1,64}@[\w.-]{1,250}\w)"
_CLITIC = "n't|'(?:s|m|d|ll|re|ve)"
# Corpora differ in these. Each is the pattern of a token kept whole, and that of a token which shows it was cut.
_CONVENTIONS = {
    "contraction": (rf"[^\W\d_]+(?:{_CLITIC})", _CLITIC),
    "hyphen": (r"[^\W\d_]+(?:-[^\W\d_]+)+", "-"),
    "mention": (r"@\w+", "@"),
    "hashtag": (r"#[^\W\d]\w*", "#"),
    "amount": (r"[$£€¥]\d+(?:[.,]\d+)*", "[$£€¥]"),
    "percentage": (r"\d+(?:[.,]\d+)*%", "%"),
    "repeated mark": (r"[!?]{2,}", "(?!)"),
}


def is_character_level(counts: Mapping[str, int]) -> bool:
    return sum(n for word, n in counts.items() if len(word) == 1) >= _CHARACTER_LEVEL * sum(counts.values())


class Splitter:
    """The general tokenizer proposes tokens; the cheapest path under the training words' frequencies settles them."""

    def __init__(self, file: TemplateFile, counts: Mapping[str, int], trained: Annotator | None = None) -> None:
        segmenter = file.settings.segmenter
        if segmenter == "rjieba" and is_character_level(counts):
            segmenter = "char"
        self._tokenize = Tokenizer(
            segmenter, dict.fromkeys(file.lexicons, ()), (), file.user_dict, repairs=False, trained=trained
        )
        self._adjusts = segmenter in ("rjieba", "jieba")
        folded: Counter[str] = Counter()
        for word, count in counts.items() if self._adjusts else ():
            folded[normalize_text(word)] += count
        once = math.log(1 + sum(counts.values()))
        self._costs = {word: once - math.log(count) for word, count in folded.items()}
        self._unseen = once + _UNSEEN_COST
        marked = {word: n for word, n in folded.items() if not word.isalnum()}
        kept_whole, self._parts_hyphens = [], False
        for name, (whole, sign_of_cut) in _CONVENTIONS.items():
            wholes = [word for word in marked if re.fullmatch(whole, word)]
            lead = sum(map(marked.__getitem__, wholes)) - sum(
                n for w, n in marked.items() if re.fullmatch(sign_of_cut, w)
            )
            if lead > 0:
                kept_whole.append(whole)
            elif name == "hyphen":  # words such as e-mail stay whole even then
                self._parts_hyphens = lead < 0
            elif name == "contraction":  # the few that are whole are slips
                self._costs = {word: self._costs[word] for word in self._costs.keys() - wholes}
        self._whole = re.compile("|".join([_ADDRESS, *(rf"(?<![a-z\d])(?:{whole})" for whole in kept_whole)]))
        self._costs |= {normalize_text(line.split()[0]): 0.0 for line in file.user_dict if line.strip()}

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
        wholes = {bisect_left(places, m.end()): bisect_left(places, m.start()) for m in self._whole.finditer(plain)}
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
            if (start := wholes.get(stop, -1)) in best:
                options.append((best[start][0], start))
            if options:
                cost, start = min(options)
                best[stop] = cost + _MOVE_COST * (stop not in starts), start
        words, stop = [], len(text)
        while stop:
            words.append(text[best[stop][1] : stop])
            stop = best[stop][1]
        return words[::-1]
