"""Random templates, each as its source and as a plain Python function of one place in one text.

The functions follow the manual, token by token. They share nothing with the package, not even the parser.
"""

import itertools
import math
import operator
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

BOS, EOS = ("BOS",), ("EOS",)
LABELS = ("-1", "1", "pos")
WORDS = ["a", "b", "B", "not", "only", "good", "Good", "very", "but", ",", ".", "3", "10", "cat", "cats", "no", "way"]
LEXICONS = {
    "praise": ["GOOD", "very cat", "a b a"],
    "small": ["a", "b", "3"],
    "negators": ["not", "no way"],
    "contrast_words": ["but"],
    "set_phrases": ["not only"],
    "positive_words": ["good"],
    "intensifiers": ["very"],
    "negation_bridges": ["a"],
    **{name: [] for name in ("negative_words", "diminishers", "negation_stops")},
}
SIGNS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "≤": operator.le, ">": operator.gt, ">=": operator.ge}
STEMS = {"cats": "cat", "only": "onli", "very": "veri"}
STREAMS = {
    "raw": lambda row: row["text"].split(),
    "word": lambda row: row["text"].lower().split(),
    "stem": lambda row: [STEMS.get(word, word) for word in row["text"].lower().split()],
    "shape": lambda row: re.sub(r"\d+", "d", re.sub("[A-Z]+", "X", re.sub("[a-z]+", "x", row["text"]))).split(),
    "pos": lambda row: row["pos"],
    "char": lambda row: list(row["text"].lower()),
}
LITERALS = {"shape": ["x", "Xx", "X", "d", ","], "pos": ["N", "V", "n"], "char": list("abBo t")}


def random_row(rng):
    words = rng.choices(WORDS, [4, 4, *[1] * (len(WORDS) - 2)], k=rng.choice([0, 1, 2, 3, 5, 8, 12]))
    x, kind = rng.choice(["3", "3.0", "-2", "10", "", "many", 4.5]), rng.choice(["u", "U", "v/w"])
    return {"text": " ".join(words), "pos": rng.choices("NVn", k=len(words)), "x": x, "kind": kind}


@dataclass(frozen=True)
class Place:
    row: dict
    frequencies: Counter
    i: int = 0
    y: str = ""
    element: int = 0  # inside any, all and count

    def stream(self, name):
        return STREAMS[name](self.row)


class Part(NamedTuple):
    source: str
    at: Any  # a function of a Place


class Feature(NamedTuple):
    entry: dict  # the long form
    stream: str | None  # what i runs over
    yields: Any  # from a Place to a list of (combination, amount)


def begins(words, k, entries):
    """Return the lengths of the entries that begin at word k."""
    return [len(e) for e in map(str.split, entries) if k >= 0 and words[k : k + len(e)] == e]


def clause(words, k):
    def is_start(n):
        follows_a_word = any(word not in ",." for word in words[:n])
        return follows_a_word and words[n] not in ",." and (words[n - 1] in ",." or words[n] == "but")

    return sum(map(is_start, range(k + 1)))


def negated(words, k):
    """Look back to the nearest negator. It reaches three words, or up to an opinion; `a` and `very` are free."""
    starts = [j for j in range(len(words)) if begins(words, j, LEXICONS["negators"])]
    if k > 0 and words[k - 1 : k + 1] in (["no", "way"], ["not", "only"]):
        return negated(words, k - 1)
    ends = {j: j + (2 if words[j] == "no" else 1) for j in starts if j < k and words[j : j + 2] != ["not", "only"]}
    if not ends:
        return False
    last = max(ends)
    between = words[ends[last] : k]
    if {",", ".", "but"} & {*between, words[k]} or "good" in between:
        return False
    if sum(word not in ("a", "very", "not") for word in between) >= 3:
        return False
    earlier = max((end for end in ends.values() if end <= last), default=None)
    is_bridged = earlier is not None and earlier <= last and set(words[earlier:last]) <= {"a", "very"}
    is_repeat = earlier == last and words[last - 1] == "not"
    return not (is_bridged and not is_repeat and negated(words, last))


def number(text):
    return float(text) if isinstance(text, str | float) and re.fullmatch(r"-?\d+(\.\d+)?", str(text)) else None


def known(function):
    """Wrap a function of a string so that it gives None for an edge or for None."""
    return lambda value: function(value) if isinstance(value, str) else None


def item(values, k):
    return BOS if k < 0 else EOS if k >= len(values) else values[k]


def relative(offset):
    return f"i{offset:+}" if offset else "i"


class Maker:
    """The maker of one random template. Within any, all and count, `window` is the slice that elements come from."""

    def __init__(self, rng, tagging):
        self.rng, self.pick = rng, rng.choice
        self.chars = not tagging and rng.random() < 0.15
        self.window, self.shifts = None, set()

    def name(self):
        return "char" if self.chars else self.pick(["word", "word", "word", "raw", "stem", "shape", "pos"])

    def position(self, name):
        """Return a random index, and the position that it reaches."""
        if self.window and (not self.shifts or self.rng.random() < 0.6):
            source, _, bounds = self.window
            shift = self.pick([0, 0, 1, -1]) if bounds else 0
            self.shifts.add(shift)
            source = ":".join(relative(bound + shift) for bound in bounds) if bounds else source
            return Part(source, lambda p: p.element + shift)
        k = self.pick([-2, -1, 0, 0, 0, 1, 1, 2])
        if self.rng.random() < 0.2:
            return Part(str(k), lambda p: k if k >= 0 else len(p.stream(name)) + k)
        return Part(relative(k), lambda p: p.i + k)

    def slice(self, name):
        """Return a random slice's source, its positions before clipping, and its offsets if both ends move with i."""
        if self.rng.random() < 0.5:
            start = self.rng.randint(-3, 2)
            stop = start + self.rng.randint(1, 3)
            return f"{relative(start)}:{relative(stop)}", lambda p: range(p.i + start, p.i + stop), (start, stop)
        source = self.pick([":", ":2", "1:", "-2:", "1:-1", "-3:-1", ":i", "i+1:", "i-1:", ":i-1", "1:i", "i:-1"])

        def positions(p):
            ends = [max(p.i + int(e[1:] or 0), 0) if "i" in e else int(e) if e else None for e in source.split(":")]
            return range(len(p.stream(name)))[slice(*ends)]

        return source, positions, None

    def elements(self, name):
        source, positions, _ = self.slice(name)
        return Part(f"{name}[{source}]", lambda p: [v for k, v in enumerate(p.stream(name)) if k in positions(p)])

    def token(self, name):
        index = self.position(name)
        return Part(f"{name}[{index.source}]", lambda p: item(p.stream(name), index.at(p)))

    def literal(self, name, edges=True):
        """Return a random literal's source, and the value that it stands for beside this stream."""
        if edges and self.rng.random() < 0.15:
            return (edge := self.pick([BOS, EOS]))[0], edge
        text = self.pick(LITERALS.get(name, [*WORDS, *"aabb"]))
        value = STREAMS[name]({"text": text})[0] if name in ("word", "stem", "char") else text
        return repr(text), value

    def affix(self, name):
        inner, n, end = self.token(name), self.pick([1, 2, 3]), self.pick(["prefix", "suffix"])
        cut = known(lambda v: None if len(v) < n else v[:n] if end == "prefix" else v[-n:])
        return Part(f"{end}({inner.source}, {n})", lambda p: v if (v := inner.at(p)) in (BOS, EOS) else cut(v))

    def scope(self, name, function, beyond):
        index = self.position("word")

        def at(p):
            words, k = p.stream("word"), index.at(p)
            return function(words, k) if 0 <= k < len(words) else beyond

        return Part(f"{name}[{index.source}]", at)

    def over_slice(self, function, total):
        name = "char" if self.chars else "word"
        self.window, self.shifts = self.slice(name), set()
        body, positions = self.test(), self.window[1]
        while not self.shifts:
            body = self.test()
        shifts, self.window = self.shifts, None

        def at(p):
            inside = [k for k in positions(p) if all(0 <= k + shift < len(p.stream(name)) for shift in shifts)]
            return total(body.at(replace(p, element=k)) for k in inside)

        return Part(f"{function}({body.source})", at)

    def number(self):
        kinds = ["len", "number", "bucket"] + ["freq", "clause"] * (not self.chars)
        match self.pick(kinds + ["count", "size", "x"] * (not self.window)):
            case "count":
                return self.over_slice("count", sum)
            case "size":
                part = self.elements(self.name())
                return Part(f"len({part.source})", lambda p: len(part.at(p)))
            case "x":
                return Part("number(x)", lambda p: number(p.row["x"]))
            case "clause":
                return self.scope("clause", clause, None)
            case "freq":
                word = self.token("word")
                return Part(f"freq({word.source})", lambda p: p.frequencies[word.at(p)])
            case "bucket":
                inner = self.number()
                return Part(
                    f"bucket({inner.source}, [1, 3])",
                    lambda p: None if (v := inner.at(p)) is None else (v >= 1) + (v >= 3),
                )
            case function:
                token, read = self.token(self.name()), known(len if function == "len" else number)
                return Part(f"{function}({token.source})", lambda p: read(token.at(p)))

    def test(self):
        kinds = ["equal"] * 4 + ["list", "pair", "number", "number", "matches"]
        kinds += ["lexicon", "lexicon", "phrase", "affix", "negated", "contrast"] * (not self.chars)
        kinds += ["any", "all", "sequence", "member", "field", "x", "x in", "substring"] * (not self.window)
        name, sign = self.name(), self.pick(["==", "==", "!="])
        compare = SIGNS[sign]
        match self.pick(kinds):
            case "equal":
                token, (source, value) = self.token(name), self.literal(name)
                return Part(f"{token.source} {sign} {source}", lambda p: compare(token.at(p), value))
            case "list":
                token, (sources, values) = self.token(name), zip(self.literal(name), self.literal(name), strict=True)
                word = "in" if sign == "==" else "not in"
                return Part(
                    f"{token.source} {word} [{', '.join(sources)}]", lambda p: compare(token.at(p) in values, 1)
                )
            case "pair":
                left, right = self.token(name), self.token(name)
                return Part(f"{left.source} {sign} {right.source}", lambda p: compare(left.at(p), right.at(p)))
            case "number" | "x" as kind:
                left = self.number() if kind == "number" else Part("x", lambda p: number(p.row["x"]))
                sign, bound = self.pick(list(SIGNS)), self.pick([0, 1, 2, 3])
                right = self.number() if self.rng.random() < 0.2 else Part(str(bound), lambda p: bound)
                return Part(
                    f"{left.source} {sign} {right.source}",
                    lambda p: None not in (pair := (left.at(p), right.at(p))) and SIGNS[sign](*pair),
                )
            case "x in":
                return Part(
                    f"x {'∈' if sign == '==' else '∉'} [3, −2]",
                    lambda p: (v := number(p.row["x"])) is not None and compare(v in (3, -2), True),
                )
            case "matches":
                token, pattern = self.token(name), self.pick(["^[A-Z]", "o+d", r"\d", "t$", "^.$"])
                search = known(re.compile(pattern).search)
                return Part(f"matches({token.source}, '{pattern}')", lambda p: bool(search(token.at(p))))
            case "lexicon" | "phrase" as kind:
                name, lexicon = self.pick(["word", "stem"]), self.pick(["praise", "small", "negators"])
                index, entries = self.position(name), LEXICONS[lexicon] if kind == "lexicon" else ["A b"]
                entries = [" ".join(STREAMS[name]({"text": entry})) for entry in entries]
                source = f"{name}[{index.source}] " + (f"in {lexicon}" if kind == "lexicon" else "== 'A b'")
                return Part(source, lambda p: bool(begins(p.stream(name), index.at(p), entries)))
            case "affix":
                affix, text = self.affix("word"), self.pick(["a", "t", "Go", "ca", "ood"])
                return Part(f"{affix.source} {sign} '{text}'", lambda p: compare(affix.at(p), text.lower()))
            case "negated":
                return self.scope("negated", negated, False)
            case "contrast":
                return self.scope("after_contrast", lambda words, k: "but" in words[:k], False)
            case "any" | "all" as function:
                return self.over_slice(function, any if function == "any" else all)
            case "sequence":
                source, values = self.literal(name, edges=False)
                part = self.elements(name)
                return Part(f"{part.source} {sign} [{source}]", lambda p: compare(part.at(p), [values]))
            case "member":
                part, (source, value) = self.elements(name), self.literal(name, edges=False)
                return Part(f"{source} in {part.source}", lambda p: value in part.at(p))
            case "field":
                return Part(f"kind {sign} 'u'", lambda p: compare(p.row["kind"], "u"))
        source, entries = self.pick([("'OO' in text", ["oo"]), ("contains(text, praise)", LEXICONS["praise"])])
        return Part(source, lambda p: any(entry.lower() in p.row["text"].lower() for entry in entries))

    def condition(self, depth, labels):
        if depth == 0 or self.rng.random() < 0.3:
            if labels and self.rng.random() < 0.3:
                source, named = self.pick(
                    [("y=−1", ["-1"]), ("y != pos", ["-1", "1"]), ("y in [+1, 'pos']", ["1", "pos"])]
                )
                return Part(source, lambda p: p.y in named)
            return self.test()
        left, word = self.condition(depth - 1, labels), self.pick(["and", "∧", "且", "or", "||", "not", "¬"])
        if word in ("not", "¬"):
            return Part(f"{word} ({left.source})", lambda p: not left.at(p))
        right, join = self.condition(depth - 1, labels), any if word in ("or", "||") else all
        return Part(f"({left.source}) {word} ({right.source})", lambda p: join([left.at(p), right.at(p)]))

    def value(self):
        """Return one value of a family, as the list of what it yields."""
        match self.pick(["token", "token", "slice", "affix", "number", "field"]):
            case "slice":
                return self.elements(self.name())
            case "field":
                return Part("kind", lambda p: [p.row["kind"]])
            case "number":
                amount = self.number()
                return Part(amount.source, lambda p: [] if (v := amount.at(p)) is None else [f"{v:g}"])
            case kind:
                part = (self.token if kind == "token" else self.affix)(self.name())
                return Part(part.source, lambda p: [] if (v := part.at(p)) is None else [v])

    def ngrams(self):
        name, shortest = self.name(), self.pick([1, 2])
        longest = shortest + self.pick([0, 1, 2])

        def at(p):
            rest = p.stream(name)[p.i :]
            return [tuple(rest[:n]) for n in range(shortest, longest + 1) if n <= len(rest)]

        return Part(f"ngrams({name}, {shortest}, {longest})", at)

    def finished(self, entry, yields):
        moves = re.search(r"\bi\b|ngrams", entry["feature"])
        return Feature(entry, ("char" if self.chars else "word") if moves else None, yields)

    def rule(self, condition):
        entry = {"feature": condition.source, "value": self.pick(["binary", "count", "log"])}
        return self.finished(entry, lambda p: [((), 1)] * condition.at(p))

    def feature(self):
        kind = self.pick(["rule", "rule", "rule", "family", "family", "ngrams", "real"])
        if kind == "rule":
            return self.rule(self.condition(2, labels=True))
        min_count = self.pick([1, 1, 2, 3])
        condition = self.condition(1, labels=False) if self.rng.random() < 0.5 else Part("", lambda p: True)
        if condition.source and min_count == 1 and self.rng.random() < 0.5:
            text = condition
            condition = Part(f"({text.source}) and y != pos", lambda p: text.at(p) and p.y != "pos")
        guard = f" if {condition.source}" if condition.source else ""
        if kind == "real":
            amount = self.number()
            entry = {"feature": amount.source + guard, "value": "real"}
            return self.finished(entry, lambda p: [((), amount.at(p) or 0)] * condition.at(p))
        if kind == "ngrams":
            family = self.ngrams()
        else:
            values = [self.value() for _ in range(self.pick([1, 2, 2, 3]))]
            family = Part(", ".join(v.source for v in values), lambda p: itertools.product(*[v.at(p) for v in values]))
        entry = {"feature": family.source + guard, "value": self.pick(["binary", "count", "log"])}
        entry["min_count"] = min_count
        return self.finished(entry, lambda p: [(found, 1) for found in family.at(p)] * condition.at(p))

    def same_shaped_rules(self):
        """Yield rules that differ only in their literals."""
        names = [self.name() for _ in range(self.pick([1, 2]))]
        tokens, rest = [self.token(name) for name in names], [self.condition(1, labels=True)] * self.pick([0, 1])
        for _ in range(8):
            parts = list(rest)
            for name, token in zip(names, tokens, strict=True):
                sources, values = zip(*[self.literal(name) for _ in range(self.pick([1, 1, 3]))], strict=True)
                test = f"== {sources[0]}" if len(values) == 1 else f"in [{', '.join(sources)}]"
                parts.append(
                    Part(f"{token.source} {test}", lambda p, token=token, values=values: token.at(p) in values)
                )
            source = " and ".join(f"({part.source})" for part in parts)
            yield self.rule(Part(source, lambda p, parts=parts: all(part.at(p) for part in parts)))


def evaluate(feature, rows, frequencies, tagging, y):
    """Yield {combination: value} for each text or, in tagging, for each token."""
    value = {"binary": lambda n: 1, "log": lambda n: 1 + math.log(n)}.get(feature.entry["value"], float)
    for row in rows:
        positions = range(len(STREAMS[feature.stream or "word"](row))) if feature.stream or tagging else [0]
        for group in [[i] for i in positions] if tagging else [positions]:
            totals = Counter()
            for i in group:
                for combination, amount in feature.yields(Place(row, frequencies, i, y)):
                    totals[combination] += amount
            yield {combination: value(total) for combination, total in totals.items() if total}
