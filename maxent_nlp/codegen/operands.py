"""Text-valued expressions, and matching them against literals and lexicons."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from maxent_nlp.errors import CorpusError, ModelError
from maxent_nlp.runtime.memo import Memo
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.jieba_engines import JIEBA_VALUES, dictionary_tags, dictionary_words
from maxent_nlp.text.normalize import normalize_all, normalize_text
from maxent_nlp.text.phrases import Phrases, PhraseSet, places_in_matches
from maxent_nlp.text.repair import repaired
from maxent_nlp.text.scopes import FIRST_OPENING, NEGATOR, ROLES, SET_PHRASE, gapped_parts
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.streams import Stream
from maxent_nlp.text.strings import Beyond, Derived, derive_spans, derive_text, derive_together
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokenizer import Tokenizer
from maxent_nlp.text.tokens import Annotator, Tokens
from maxent_nlp.text.values import RAW, SCOPES, TOKEN_VALUES, WORD, Spellings

Literal = str | Beyond
Split = Callable[[Sequence[str]], dict[str, list[str]]]  # the tokens of those entries that are not one token
_AS_GIVEN = Derived(None, list)
_NORMAL_FORM = derive_together(RAW, normalize_all)
_NORMAL_TEXT = derive_text(None, lambda text: normalize_text(repaired(text)))


@dataclass(frozen=True)
class Operand:
    """A string at each position: `derived` of the string that `stream` has there."""

    name: str  # the expression without its position, such as suffix(word,3)
    stream: Callable[[Tokens], Stream]
    at: tree.Token | tree.Slice | None  # where it is read; None if each text has one
    derived: Derived
    spellings: Spellings = list
    split: Split | None = None  # if a literal of several tokens can match here
    normalized: bool = False
    source: str | None = None  # raw, word, shape or char, if it is one of those or an affix of it
    affixes: tuple[int, ...] = ()  # their lengths, from the inmost; negative for a suffix


class Operands:
    """Makes operands, and shares between them whatever is worked out for each distinct string."""

    def __init__(
        self, file: TemplateFile, tokenizer: Tokenizer, token_columns: Iterable[str], annotator: Annotator | None
    ):
        self.file = file
        self.literals = Symbols(recording=True)
        self._tokenizer = tokenizer
        self._columns = set(token_columns) - {"word"}
        self._annotator = annotator
        self.shared = Memo()

    def kind(self, name: str) -> str:
        if name in self._columns:
            return "text"
        return SCOPES.get(name) or (TOKEN_VALUES[name].kind if name in TOKEN_VALUES else "text")

    def kind_of(self, node: tree.Node) -> str:
        match node:
            case tree.Token(name) | tree.Slice(name):
                return self.kind(name)
            case tree.Text() | tree.Edge() | tree.Field() | tree.Call("prefix" | "suffix" | "place"):
                return "text"
            case tree.Number() | tree.Call("count" | "sum" | "len" | "freq" | "number" | "bucket" | "score"):
                return "number"
        return "truth"

    def of(self, node: tree.Node) -> Operand:
        match node:
            case tree.Token() | tree.Slice():
                return self._token_value(node)
            case tree.Field(name):
                return Operand(name, functools.partial(_field, name), None, _AS_GIVEN)
            case tree.Text(value):
                return Operand(
                    repr(value), lambda tokens: Stream.of([value] * len(tokens), tokens.words.starts), None, _AS_GIVEN
                )
            case tree.Call("prefix" | "suffix" as end, (argument, tree.Number(number))):
                inner, n = self.of(argument), int(number)
                length = n if end == "prefix" else -n
                cut = functools.partial(Spans.affixes, length=length)
                derived = self.shared((length, inner.derived), lambda: derive_spans(inner.derived, cut))
                spellings, affixes = normalize_all if inner.normalized else list, (*inner.affixes, length)
                name = f"{end}({inner.name},{n})"
                return replace(inner, name=name, derived=derived, split=None, spellings=spellings, affixes=affixes)
            case tree.Call("place", (argument, container)):
                return self._places_in(self.of(argument), container)
        raise AssertionError(f"not text: {node}")

    def _token_value(self, node: tree.Token | tree.Slice) -> Operand:
        name = node.name
        if name == "char":
            return Operand(name, _chars, node, _AS_GIVEN, normalize_all, _split_characters, True, name)
        if name == "pos" and self.file.settings.pos == "jieba" and name not in self._columns:
            tags = functools.partial(dictionary_tags, user_dict=self.file.user_dict)
            return Operand(name, _words, node, self.shared(name, lambda: derive_together(_NORMAL_FORM, tags)))
        if name in self._columns or name in ("pos", *JIEBA_VALUES):
            return Operand(name, functools.partial(self._column, name), node, _AS_GIVEN)
        if name not in TOKEN_VALUES:
            raise ModelError(f"The templates read '{name}[i]': register it first, with @maxent_nlp.attribute.")
        value = TOKEN_VALUES[name]
        split = self._tokenizer.split_entries if name in ("word", "stem", "raw") else None
        source = name if name in ("raw", "word", "shape") else None
        operand = Operand(name, _words, node, value.derived, value.spellings, split, value.normalized, source)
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
        return replace(operand, name="raw", derived=RAW, source="raw") if operand.derived is WORD else operand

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

    def symbols(self, operand: Operand, entries: Sequence[Literal]) -> tuple[list[int], list[list[int]]]:
        """What the entries stand for: each as one token, and as the tokens that it parts into."""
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

    def phrases(self, operand: Operand, container: tree.Node) -> PhraseSet:
        """The runs of symbols that a literal, a list or a lexicon stands for."""

        def make() -> PhraseSet:
            singles, longer = self.symbols(operand, self.entries(container))
            return PhraseSet(dict.fromkeys(singles, 1), dict.fromkeys(map(tuple, longer), 1))

        return self.shared(("phrases", operand.name, container), make)

    def roles(self) -> PhraseSet:
        """The words and phrases that scopes know, each with the bits of its roles."""
        word, lexicons = self.of(tree.Slice("word", None, None)), self.file.lexicons
        lists = [(lexicons[name], role) for name, role in ROLES.items()] + gapped_parts(lexicons["set_phrases"])
        found = [(*self.symbols(word, entries), role) for entries, role in lists]
        singles, longer = np.zeros(len(self.literals), np.int64), defaultdict[tuple[int, ...], int](int)
        for symbols, phrases, role in found:
            singles[symbols] |= role
            for phrase in map(tuple, phrases):
                longer[phrase] |= role
        for phrase, role in longer.items():  # where it is not closed, `could not` still negates
            if role >> FIRST_OPENING and not role & SET_PHRASE:
                longer[phrase] |= int(singles[phrase[-1]]) & NEGATOR
        return PhraseSet(dict(zip(singles.nonzero()[0].tolist(), singles[singles != 0].tolist(), strict=True)), longer)

    def scores(self, operand: Operand, name: str) -> PhraseSet:
        """A lexicon's entries, each with the bits of its score. Of those with one normal form, the first counts."""
        entries, bits = (
            [*self.file.scores[name]],
            np.array([*self.file.scores[name].values()], float).view(np.int64).tolist(),
        )
        symbols, runs = self.literals.add(operand.spellings(entries)), self._runs(operand, entries)
        singles = {symbol: bits[n % len(entries)] for n, symbol in reversed([*enumerate(symbols)])}
        longer = {tuple(runs[entry]): bits[n] for n, entry in reversed([*enumerate(entries)]) if entry in runs}
        return PhraseSet(singles, longer)

    def _places_in(self, inner: Operand, container: tree.Node) -> Operand:
        """Where each token stands in the longest entry that covers it."""
        name = f"place({inner.name},{container})"
        phrases = self.shared(name, Phrases)
        root = self.shared((name, "root"), lambda: phrases.add(self.phrases(inner, container)))

        def stream(tokens: Tokens) -> Stream:
            if name not in tokens.columns:
                source = inner.stream(tokens)
                lengths = phrases.lengths(root, source.values(self.literals.of(inner.derived)), source.starts)
                tokens.columns[name] = Stream(source.starts, source.size, places_in_matches(lengths))
            return tokens.columns[name]

        return Operand(name, stream, inner.at, _AS_GIVEN)

    def _column(self, name: str, tokens: Tokens) -> Stream:
        if name in tokens.columns:
            return tokens.columns[name]
        if name in JIEBA_VALUES and name not in self._columns:
            found = dictionary_words([*map(tokens.raw, range(len(tokens)))], self.file.user_dict)
            tokens.columns |= {key: Stream.of(values, tokens.words.starts) for key, values in found.items()}
            return tokens.columns[name]
        annotator = self._annotator if name == "pos" else None
        # A model that learned from its own source of tags keeps to it: the input's would be of another tag set.
        if annotator is None or name in self._columns:
            with contextlib.suppress(KeyError):
                return tokens.column(name)
        if annotator is None:
            source = " Or name a source in the template file: `pos: jieba`, or `pos: tagger.maxent`." * (name == "pos")
            raise CorpusError(
                f"The templates read {name}[i], but the input has no such column with a value for each token. "
                f"Give a CoNLL file, or sentences as {{'word': [...], '{name}': [...]}}.{source}"
            )
        tokens.columns[name] = Stream.of(annotator.annotate(tokens), tokens.words.starts)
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
