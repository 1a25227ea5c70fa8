"""Text-valued expressions, and matching them against literals and lexicons."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from maxent_nlp.errors import CorpusError, ModelError
from maxent_nlp.features.places import Index, Places
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.jieba_engines import JIEBA_VALUES, dictionary_tags, dictionary_words
from maxent_nlp.text.normalize import normalize_all, normalize_text
from maxent_nlp.text.phrases import Phrases, ValuedPhrases, places_in_matches
from maxent_nlp.text.repair import repaired
from maxent_nlp.text.scopes import FIRST_OPENING, NEGATOR, ROLES, SET_PHRASE, gapped_parts, scopes
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.streams import Stream, Words
from maxent_nlp.text.strings import Beyond, Derived, derive_spans, derive_text
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokenizer import Tokenizer
from maxent_nlp.text.tokens import Annotator, Tokens
from maxent_nlp.text.values import RAW, SCOPES, TOKEN_VALUES, WORD, Spellings

Literal = str | Beyond
Split = Callable[[Sequence[str]], dict[str, list[str]]]  # the tokens of those entries that are not one token
_AS_GIVEN = Derived(None, list)
_NORMAL_TEXT = derive_text(None, lambda text: normalize_text(repaired(text)))


@dataclass(frozen=True)
class Operand:
    """A string at each place: `derived` of the string that `index` picks from `stream`."""

    name: str  # the expression without its position, such as suffix(word,3)
    stream: Callable[[Tokens], Stream]
    index: Callable[[Places, Stream], Index]
    derived: Derived
    spellings: Spellings = list
    split: Split | None = None  # if a literal of several tokens can match here
    normalized: bool = False

    def read(self, places: Places, derived: Derived) -> Array:
        stream = self.stream(places.tokens)
        return stream.values(derived)[self.index(places, stream)]


class Operands:
    """Makes operands, and shares between them whatever is worked out for each distinct string."""

    def __init__(
        self, file: TemplateFile, tokenizer: Tokenizer, token_columns: Iterable[str], annotator: Annotator | None
    ):
        self.file = file
        self.literals = Symbols(recording=True)
        self._tokenizer = tokenizer
        self._columns = set(token_columns) - {"word"}
        self._annotate: Callable[[Tokens], Stream] | None = None
        if file.settings.pos == "jieba":
            tags = functools.partial(dictionary_tags, user_dict=file.user_dict)
            self._annotate = lambda tokens: tokens.words.converted(tags)
        elif annotator:
            self._annotate = lambda tokens: Stream.of(annotator.annotate(tokens), tokens.words.starts)
        self._shared: dict[Any, Any] = {}
        self._phrases: dict[str, Phrases] = {}  # by operand: the sets that the next one joins

    def shared(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self._shared:
            self._shared[key] = make()
        return self._shared[key]

    def kind(self, name: str) -> str:
        if name in self._columns:
            return "text"
        return SCOPES.get(name) or (TOKEN_VALUES[name].kind if name in TOKEN_VALUES else "text")

    def of(self, node: tree.Node) -> Operand:
        match node:
            case tree.Token(name) | tree.Slice(name):
                return self.token_value(name, self.index(node))
            case tree.Field(name):
                return Operand(name, functools.partial(_field, name), lambda places, stream: places.text, _AS_GIVEN)
            case tree.Text(value):
                constant = Stream.of([value], np.zeros(1, np.int64))
                return Operand(repr(value), lambda _: constant, lambda places, _: places.text * 0, _AS_GIVEN)
            case tree.Call("prefix" | "suffix" as end, (argument, tree.Number(number))):
                inner, n = self.of(argument), int(number)
                cut = functools.partial(Spans.prefixes if end == "prefix" else Spans.suffixes, length=n)
                derived = self.shared((end, n, inner.derived), lambda: derive_spans(inner.derived, cut))
                spellings = normalize_all if inner.normalized else list
                return replace(inner, name=f"{end}({inner.name},{n})", derived=derived, split=None, spellings=spellings)
            case tree.Call("place", (argument, container)):
                return self._places_in(self.of(argument), container)
        raise AssertionError(f"not text: {node}")

    @staticmethod
    def index(node: tree.Token | tree.Slice) -> Callable[[Places, Stream], Index]:
        if isinstance(node, tree.Token):
            position = node.at
            return lambda places, stream: places.locate(stream, position)
        key = node.start, node.stop
        return lambda places, stream: places.elements[key]

    def token_value(self, name: str, index: Callable[[Places, Stream], Index]) -> Operand:
        if name == "char":
            return Operand(name, _chars, index, _AS_GIVEN, normalize_all, _split_characters, normalized=True)
        if name in self._columns or name in ("pos", *JIEBA_VALUES):
            return Operand(name, functools.partial(self._column, name), index, _AS_GIVEN)
        if name not in TOKEN_VALUES:
            raise ModelError(f"The templates read '{name}[i]': register it first, with @maxent_nlp.attribute.")
        value = TOKEN_VALUES[name]
        split = self._tokenizer.split_entries if name in ("word", "stem", "raw") else None
        operand = Operand(name, _words, index, value.derived, value.spellings, split, value.normalized)
        if value.kind != "any":
            return operand
        as_text = Derived(value.derived, lambda vs: [v if v is None or type(v) is Beyond else str(v) for v in vs])
        return replace(operand, derived=self.shared(("as text", name), lambda: as_text))

    def comparable(self, node: tree.Node) -> Operand:
        """`text` meets literals in the normal form, as `word` does."""
        operand = self.of(node)
        if node != tree.Field("text"):
            return operand
        return replace(operand, name="normal text", derived=_NORMAL_TEXT, spellings=normalize_all, normalized=True)

    def as_typed(self, node: tree.Node) -> Operand:
        operand = self.of(node)
        return replace(operand, derived=RAW) if operand.derived is WORD else operand

    def entries(self, node: tree.Node) -> Sequence[Literal]:
        match node:
            case tree.Lexicon(name):
                return self.file.lexicons[name]
            case tree.Items(items):
                return [entry for item in items for entry in self.entries(item)]
            case tree.Edge(name):
                return [Beyond[name]]
            case tree.Number(value, typed):
                return [typed or f"{value:g}"]
            case tree.Text(text):
                return [text]
        raise AssertionError(f"not a literal: {node}")

    def sequences(self, operand: Operand, entries: Sequence[Literal]) -> list[list[int]]:
        """The runs of symbols that the entries stand for: each as one token, and as the tokens it parts into."""
        singles, phrases = self._symbols(operand, entries)
        return [[symbol] for symbol in dict.fromkeys(singles)] + phrases

    def _symbols(self, operand: Operand, entries: Sequence[Literal]) -> tuple[list[int], list[list[int]]]:
        strings = [entry for entry in entries if isinstance(entry, str)]
        edges = [edge for edge in Beyond if edge in entries] if len(strings) < len(entries) else []
        singles = self.literals.add([*edges, *operand.spellings(strings)])
        return singles, [*self._runs(operand, strings).values()]

    def _runs(self, operand: Operand, entries: Sequence[str]) -> dict[str, list[int]]:
        parted = operand.split(entries) if operand.split else {}
        return {entry: self.literals.add(operand.spellings(p)[: len(p)]) for entry, p in parted.items() if len(p) > 1}

    def never_met(self, operand: Operand, entries: Sequence[str]) -> list[str]:
        """The entries that no batch so far can have matched, since it lacked one of their tokens."""
        met, symbols = self.literals.met(), self.literals.add(operand.spellings(entries))
        found = {entries[n % len(entries)] for n, symbol in enumerate(symbols) if symbol in met}
        found |= {entry for entry, phrase in self._runs(operand, entries).items() if met.issuperset(phrase)}
        return [entry for entry in entries if entry not in found]

    def symbols(self, operand: Operand) -> Callable[[Stream], Ints]:
        """For each position of a stream, edges included, its value's number among the literals."""
        derived = self.literals.of(operand.derived)
        return self.shared(derived, lambda: lambda stream: stream.values(derived))

    def match_lengths(self, operand: Operand, key: Any, entries: Sequence[Literal]) -> Callable[[Stream], Ints]:
        """For each position of a stream, edges included, the length of the longest entry that begins there."""

        def make() -> Callable[[Stream], Ints]:
            phrases = self._phrases.get(operand.name)
            if phrases is None or not phrases.has_room:
                phrases = self._phrases[operand.name] = Phrases()
            number, symbols = phrases.add(*self._symbols(operand, entries)), self.literals.of(operand.derived)

            def lengths(stream: Stream) -> Ints:
                found = stream.cache.get(phrases)
                if found is None:
                    found = stream.cache[phrases] = phrases.lengths(stream.values(symbols), stream.starts)
                return found[number]

            return lengths

        return self.shared(("lengths", operand.name, key), make)

    def scope(self, name: str) -> Callable[[Words], Array]:
        roles, symbols = self.shared("roles", self._roles), self.literals.of(WORD)

        def values(stream: Words) -> Array:
            if name not in stream.cache:
                stream.cache |= scopes(stream, roles.find(stream.values(symbols), stream.starts))
            return stream.cache[name]

        return self.shared(("scope", name), lambda: values)

    def _roles(self) -> ValuedPhrases:
        word, lexicons = self.of(tree.Slice("word", None, None)), self.file.lexicons
        lists = [(lexicons[name], role) for name, role in ROLES.items()] + gapped_parts(lexicons["set_phrases"])
        found = [(*self._symbols(word, entries), role) for entries, role in lists]
        singles, longer = np.zeros(len(self.literals), np.int64), defaultdict[tuple[int, ...], int](int)
        for symbols, phrases, role in found:
            singles[symbols] |= role
            for phrase in map(tuple, phrases):
                longer[phrase] |= role
        for phrase, role in longer.items():  # where it is not closed, `could not` still negates
            if role >> FIRST_OPENING and not role & SET_PHRASE:
                longer[phrase] |= int(singles[phrase[-1]]) & NEGATOR
        return ValuedPhrases(singles, longer)

    def scores(self, operand: Operand, name: str) -> Callable[[Stream], Floats]:
        """For each position of a stream, edges included, the score of the longest entry that begins there, or NaN."""

        def make() -> Callable[[Stream], Floats]:
            entries, scores = [*self.file.scores[name]], np.array([np.nan, *self.file.scores[name].values()])
            symbols, runs = self.literals.add(operand.spellings(entries)), self._runs(operand, entries)
            singles = np.zeros(len(self.literals), np.int64)  # of entries with one normal form, the first counts
            singles[symbols[::-1]] = (np.arange(len(symbols)) % len(entries) + 1)[::-1]
            longer = {tuple(runs[entry]): n for n, entry in reversed([*enumerate(entries, 1)]) if entry in runs}
            phrases, numbered = ValuedPhrases(singles, longer), self.literals.of(operand.derived)

            def values(stream: Stream) -> Floats:
                if phrases not in stream.cache:
                    stream.cache[phrases] = scores.take(phrases.find(stream.values(numbered), stream.starts)[1])
                return stream.cache[phrases]

            return values

        return self.shared(("scores", operand.name, name), make)

    def _places_in(self, inner: Operand, container: tree.Node) -> Operand:
        """Where each token stands in the longest entry that covers it."""
        lengths, name = (
            self.match_lengths(inner, container, self.entries(container)),
            f"place({inner.name},{container})",
        )

        def stream(tokens: Tokens) -> Stream:
            if name not in tokens.columns:
                source = inner.stream(tokens)
                tokens.columns[name] = Stream(source.starts, source.size, places_in_matches(lengths(source)))
            return tokens.columns[name]

        return Operand(name, stream, inner.index, _AS_GIVEN)

    def _column(self, name: str, tokens: Tokens) -> Stream:
        if name in tokens.columns:
            return tokens.columns[name]
        if name in JIEBA_VALUES and name not in self._columns:
            found = dictionary_words([*map(tokens.raw, range(len(tokens)))], self.file.user_dict)
            tokens.columns |= {key: Stream.of(values, tokens.words.starts) for key, values in found.items()}
            return tokens.columns[name]
        annotate = self._annotate if name == "pos" else None
        # A model that learned from its own source of tags keeps to it: the input's would be of another tag set.
        if annotate is None or name in self._columns:
            with contextlib.suppress(KeyError):
                return tokens.column(name)
        if annotate is None:
            source = " Or name a source in the template file: `pos: jieba`, or `pos: tagger.maxent`." * (name == "pos")
            raise CorpusError(
                f"The templates read {name}[i], but the input has no such column with a value for each token. "
                f"Give a CoNLL file, or sentences as {{'word': [...], '{name}': [...]}}.{source}"
            )
        tokens.columns[name] = annotate(tokens)
        return tokens.columns[name]


def word_literals(file: TemplateFile) -> set[str]:
    """The strings that templates compare with whole words, which the segmenter must keep whole."""
    literals = set()
    for template in file.templates:
        for node in template.nodes():
            match node:
                case (
                    tree.Compare("==", tree.Token(name) | tree.Slice(name), literal)
                    | tree.In(tree.Token(name) | tree.Slice(name), literal)
                    | tree.In(literal, tree.Slice(name))
                ) if name in ("word", "raw", "stem"):
                    items = literal.items if isinstance(literal, tree.Items) else [literal]
                    literals |= {item.value for item in items if isinstance(item, tree.Text)}
    return literals


def _split_characters(entries: Sequence[str]) -> dict[str, list[str]]:
    return {entry: list(entry) for entry in entries if len(entry) != 1}


def _words(tokens: Tokens) -> Stream:
    return tokens.words


def _chars(tokens: Tokens) -> Stream:
    return tokens.chars


def _field(name: str, tokens: Tokens) -> Stream:
    try:
        return tokens.field(name)
    except KeyError:
        raise CorpusError(
            f"The templates read the column '{name}', which an example lacks. Give a table, or rows as dicts."
        ) from None


Frequencies = Mapping[str, Mapping[str, int]]  # an operand's name → value → count in training
