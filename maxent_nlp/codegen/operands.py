"""Operands, which are the text-valued expressions of templates, and the literals that they are compared with.

A program does not compare an operand with a literal as strings. Each literal gets a number, its symbol, and a literal
of several tokens becomes a sequence of symbols, a phrase.
"""

import contextlib
import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from maxent_nlp.errors import CorpusError, ModelError
from maxent_nlp.runtime.memo import Memo
from maxent_nlp.templates import tree
from maxent_nlp.templates.messages import join_names
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.jieba_engines import JIEBA_VALUES, dictionary_tags, dictionary_words
from maxent_nlp.text.normalize import normalize_all, normalize_text
from maxent_nlp.text.phrases import Phrases, PhraseSet, places_in_matches
from maxent_nlp.text.repair import repair_text
from maxent_nlp.text.row_values import field_names, normal_aspect
from maxent_nlp.text.scopes import FIRST_OPENING, NEGATOR, ROLES, SET_PHRASE, gapped_parts
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.streams import Stream
from maxent_nlp.text.strings import N_EDGES, StringFunction, TextEdge, per_batch, per_batch_of_spans, per_string
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.text_rows import ASPECT, ONE_TEXT, TextColumns
from maxent_nlp.text.tokenizer import Tokenizer
from maxent_nlp.text.tokens import Annotator, Tokens
from maxent_nlp.text.values import RAW, ROW_VALUES, SCOPES, TOKEN_VALUES, WORD, LiteralForms

Literal = str | TextEdge  # a string in a template or a lexicon, or BOS or EOS
EntrySplitter = Callable[[Sequence[str]], dict[str, list[str]]]  # gives the tokens of each entry that is not one token
Frequencies = Mapping[str, Mapping[str, int]]  # an operand's name → value → count in training
TagSets = Mapping[str, Sequence[str]]  # a token column that holds tags, such as pos → the tags that it had in training

ALL_WORDS = tree.Slice("word", None, None)
_MIN_UNKNOWN_TAGS = 3  # tokens; a shorter sentence may have only rare tags of the right set
_AS_GIVEN = StringFunction(None, list)
_NORMAL_FORM = per_batch(RAW, normalize_all)
_NORMAL_TEXT = per_string(None, lambda text: normalize_text(repair_text(text)))
_NORMAL_ASPECT = per_string(None, normal_aspect)


@dataclass(frozen=True)
class Operand:
    """An expression with a string at each position: the `function` value of the string that `stream` has there."""

    name: str  # the expression without its position, such as suffix(word,3)
    stream: Callable[[Tokens], Stream]
    location: tree.Token | tree.Slice | None = None  # where it is read; None if each text has one value
    function: StringFunction = _AS_GIVEN
    literal_forms: LiteralForms = list  # gives the value that each literal stands for here, and then any further values
    split_entries: EntrySplitter | None = None  # is set if a literal of several tokens can match here
    normalized: bool = False
    source: str | None = None  # raw, word, shape or char, if the operand is one of those or an affix of it
    affixes: tuple[int, ...] = ()  # their lengths, the innermost first; negative for a suffix


class Operands:
    """The maker of a template file's operands. They share whatever is computed for each distinct string."""

    def __init__(
        self,
        file: TemplateFile,
        tokenizer: Tokenizer,
        token_columns: Iterable[str],
        annotator: Annotator | None,
        tag_sets: TagSets | None = None,
        text_columns: TextColumns = ONE_TEXT,
    ):
        self.file = file
        self.literals = Symbols(recording=True)
        self._tokenizer = tokenizer
        self._token_columns = set(token_columns) - {"word"}
        self._annotator = annotator
        self._text_columns = text_columns
        self._tag_sets = {name: frozenset(tags) for name, tags in (tag_sets or {}).items()}
        self.numeric_fields: set[str] = set()  # the columns that the code compiled so far reads as numbers
        self.shared = Memo()

    def kind_of(self, node: tree.Node) -> str:
        """Return the type of a node's value: "text", "number", "truth" or, for a user's attribute, "any"."""
        match node:
            case tree.Token(name) | tree.Slice(name):
                return self._token_value_kind(name)
            case tree.Text() | tree.Edge() | tree.Field() | tree.Call("prefix" | "suffix" | "place"):
                return "text"
            case tree.Number() | tree.Call("count" | "sum" | "mean" | "len" | "freq" | "number" | "bucket" | "score"):
                return "number"
        return "truth"

    def is_row_value(self, name: str) -> bool:
        """Tell whether a name means one of ROW_VALUES. A column or a user's attribute of that name comes first."""
        return name in ROW_VALUES and name not in self._token_columns and name not in TOKEN_VALUES

    def of(self, node: tree.Node) -> Operand:
        """Return the operand of a text-valued node."""
        match node:
            case tree.Token() | tree.Slice():
                return self._token_value(node)
            case tree.Field(name) if name == ASPECT and self._text_columns.has_aspect:
                stream = functools.partial(_field_stream, name)
                return Operand(name, stream, function=_NORMAL_ASPECT, literal_forms=_normal_aspects, normalized=True)
            case tree.Field(name):
                return Operand(name, functools.partial(_field_stream, name))
            case tree.Text(value):
                return Operand(repr(value), functools.partial(_constant_stream, value))
            case tree.Call("prefix" | "suffix" as function, (argument, tree.Number(length))):
                return self._affix(function, self.of(argument), int(length))
            case tree.Call("place", (argument, container)):
                return self._places_in(self.of(argument), container)
        raise AssertionError(f"not text: {node}")

    def comparable(self, node: tree.Node) -> Operand:
        """Return the operand to use in a comparison. There, `text` and each field are normalised, as `word` is."""
        operand = self.of(node)
        if not (isinstance(node, tree.Field) and node.name in ("text", *self._text_columns.texts)):
            return operand
        name = f"normal {node.name}"
        return replace(operand, name=name, function=_NORMAL_TEXT, literal_forms=normalize_all, normalized=True)

    def unnormalized(self, node: tree.Node) -> Operand:
        """Return the node's operand, but with `raw` in place of `word`."""
        operand = self.of(node)
        return replace(operand, name="raw", function=RAW, source="raw") if operand.function is WORD else operand

    def entries(self, node: tree.Node) -> Sequence[Literal]:
        """Return the entries of a lexicon or a list, or a single literal as a list of one."""
        match node:
            case tree.Lexicon(name):
                return self.file.lexicons[name]
            case tree.Items(items):
                return [entry for item in items for entry in self.entries(item)]
            case tree.Edge(name):
                return [TextEdge[name]]
            case tree.Number(value, as_written):
                return [as_written or f"{value:g}"]
            case tree.Text(text):
                return [text]
        raise AssertionError(f"not a literal: {node}")

    def symbols(self, operand: Operand, entries: Sequence[Literal]) -> tuple[list[int], list[list[int]]]:
        """Return the symbols of the entries read as single tokens, and the phrases of those with several tokens."""
        strings = [entry for entry in entries if isinstance(entry, str)]
        edges = [edge for edge in TextEdge if edge in entries] if len(strings) < len(entries) else []
        singles = self.literals.add([*edges, *operand.literal_forms(strings)])
        return singles, list(self._phrases_by_entry(operand, strings).values())

    def unseen_entries(self, operand: Operand, entries: Sequence[str]) -> list[str]:
        """Return the entries that cannot have matched so far, because one of their tokens was in no batch."""
        seen_symbols = self.literals.seen_symbols()
        symbols = self.literals.add(operand.literal_forms(entries))
        # An entry may have several forms. The first form of every entry comes first, then the second, and so on.
        seen_entries = {entries[n % len(entries)] for n, symbol in enumerate(symbols) if symbol in seen_symbols}
        phrases = self._phrases_by_entry(operand, entries)
        seen_entries |= {entry for entry, phrase in phrases.items() if seen_symbols.issuperset(phrase)}
        return [entry for entry in entries if entry not in seen_entries]

    def phrases(self, operand: Operand, container: tree.Node) -> PhraseSet:
        """Return the sequences of symbols that a literal, a list or a lexicon stands for. Each has the value 1."""

        def make() -> PhraseSet:
            singles, longer = self.symbols(operand, self.entries(container))
            return PhraseSet(dict.fromkeys(singles, 1), dict.fromkeys(map(tuple, longer), 1))

        return self.shared(("phrases", operand.name, container), make)

    def role_phrases(self) -> PhraseSet:
        """Return the words and phrases from which scopes are computed. The value of each has a bit for each role."""
        word = self.of(ALL_WORDS)
        lexicons = self.file.lexicons
        word_lists = [(lexicons[name], role) for name, role in ROLES.items()] + gapped_parts(lexicons["set_phrases"])
        encoded = [(self.symbols(word, entries), role) for entries, role in word_lists]

        symbol_roles = np.zeros(len(self.literals), np.int64)
        phrase_roles: dict[tuple[int, ...], int] = defaultdict(int)
        for (symbols, phrases), role in encoded:
            symbol_roles[symbols] |= role
            for phrase in map(tuple, phrases):
                phrase_roles[phrase] |= role
        # A phrase such as `could not` may open a set phrase with a gap. Where nothing closes that, it still negates.
        for phrase, role in phrase_roles.items():
            if role >> FIRST_OPENING and not role & SET_PHRASE:
                phrase_roles[phrase] |= int(symbol_roles[phrase[-1]]) & NEGATOR

        with_role = symbol_roles.nonzero()[0]
        singles = dict(zip(with_role.tolist(), symbol_roles[with_role].tolist(), strict=True))
        return PhraseSet(singles, phrase_roles)

    def score_phrases(self, operand: Operand, lexicon: str) -> PhraseSet:
        """Return the entries of a lexicon that has scores. The value of each holds the bits of its float64 score."""
        scores = self.file.scores[lexicon]
        entries = list(scores)
        bits = np.array(list(scores.values()), float).view(np.int64).tolist()
        symbols = self.literals.add(operand.literal_forms(entries))
        phrases = self._phrases_by_entry(operand, entries)
        # Go backwards, so that the first entry wins where several have one normal form.
        singles = {symbols[n]: bits[n % len(entries)] for n in reversed(range(len(symbols)))}
        longer = {tuple(phrases[entries[n]]): bits[n] for n in reversed(range(len(entries))) if entries[n] in phrases}
        return PhraseSet(singles, longer)

    def _phrases_by_entry(self, operand: Operand, entries: Sequence[str]) -> dict[str, list[int]]:
        """Return the symbols of each entry that has more than one token."""
        if operand.split_entries is None:
            return {}
        return {
            entry: self.literals.add(operand.literal_forms(tokens)[: len(tokens)])  # only the first form of each token
            for entry, tokens in operand.split_entries(entries).items()
            if len(tokens) > 1
        }

    def _token_value_kind(self, name: str) -> str:
        if name in self._token_columns:
            return "text"
        if name in SCOPES:
            return SCOPES[name]
        if self.is_row_value(name):
            return ROW_VALUES[name]
        return TOKEN_VALUES[name].kind if name in TOKEN_VALUES else "text"

    def _token_value(self, node: tree.Token | tree.Slice) -> Operand:
        """Return the operand of `char`, of a column of the corpus, or of a value that is computed from each token."""
        name = node.name
        if name == "char":
            return Operand(
                name,
                _char_stream,
                location=node,
                literal_forms=normalize_all,
                split_entries=_split_characters,
                normalized=True,
                source=name,
            )
        if name == "pos" and self.file.settings.pos == "jieba" and name not in self._token_columns:
            tags = functools.partial(dictionary_tags, user_dict=self.file.user_dict)
            function = self.shared(name, lambda: per_batch(_NORMAL_FORM, tags))
            return Operand(name, _word_stream, location=node, function=function)
        if name in self._token_columns or name in ("pos", *JIEBA_VALUES):
            return Operand(name, functools.partial(self._token_column_stream, name), location=node)
        if name == "field" and self.is_row_value(name):
            return Operand(name, field_names, location=node)
        if name not in TOKEN_VALUES:
            raise ModelError(f"The templates read '{name}[i]': register it first, with @maxent_nlp.attribute.")

        value = TOKEN_VALUES[name]
        function = value.function
        if value.kind == "any":
            function = self.shared(("as text", name), lambda: StringFunction(value.function, _as_strings))
        return Operand(
            name,
            _word_stream,
            location=node,
            function=function,
            literal_forms=value.literal_forms,
            split_entries=self._tokenizer.split_entries if name in ("word", "stem", "raw") else None,
            normalized=value.normalized,
            source=name if name in ("raw", "word", "shape") else None,
        )

    def _affix(self, function: str, inner: Operand, length: int) -> Operand:
        """Return the operand of prefix(inner, length) or suffix(inner, length)."""
        signed_length = length if function == "prefix" else -length
        cut = functools.partial(Spans.affixes, length=signed_length)
        return replace(
            inner,
            name=f"{function}({inner.name},{length})",
            function=self.shared((signed_length, inner.function), lambda: per_batch_of_spans(inner.function, cut)),
            literal_forms=normalize_all if inner.normalized else list,
            split_entries=None,
            affixes=(*inner.affixes, signed_length),
        )

    def _places_in(self, inner: Operand, container: tree.Node) -> Operand:
        """Return the operand of place(…), which says where each token stands in the longest entry that covers it."""
        name = f"place({inner.name},{container})"
        phrases = self.shared(name, Phrases)
        root = self.shared((name, "root"), lambda: phrases.add(self.phrases(inner, container)))

        def stream(tokens: Tokens) -> Stream:
            if name not in tokens.columns:
                source = inner.stream(tokens)
                symbols = source.values(self.literals.symbol_function(inner.function))
                lengths = phrases.match_lengths(root, symbols, source.field_starts)
                places = places_in_matches(lengths)
                tokens.columns[name] = Stream(source.field_starts, source.size, places, source.n_fields)
            return tokens.columns[name]

        return Operand(name, stream, location=inner.location)

    def _token_column_stream(self, name: str, tokens: Tokens) -> Stream:
        """Return a value for each token from the input, from jieba or from the annotator. `tokens` keeps the result."""
        if name in tokens.columns:
            return tokens.columns[name]
        if name in JIEBA_VALUES and name not in self._token_columns:
            sentences = [tokens.raw(n) for n in range(len(tokens))]
            jieba_values = dictionary_words(sentences, self.file.user_dict)
            tokens.columns |= {key: Stream.of(values, tokens.words.starts) for key, values in jieba_values.items()}
            return tokens.columns[name]
        annotator = self._annotator if name == "pos" else None
        # A model that learned from its own source of tags keeps to it: the input's would be of another tag set.
        if annotator is None or name in self._token_columns:
            with contextlib.suppress(KeyError):
                column = tokens.column(name)
                if name in self._tag_sets:
                    _check_tag_set(name, column, self._tag_sets[name])
                return column
        if annotator is None:
            raise _missing_token_column(name)
        tokens.columns[name] = Stream.of(annotator.annotate(tokens), tokens.words.starts)
        return tokens.columns[name]


def word_literals(file: TemplateFile) -> set[str]:
    """Return the strings that templates compare with whole words. The segmenter must not cut them."""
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


def _normal_aspects(literals: Sequence[str]) -> list[str]:
    return list(map(normal_aspect, literals))


def _split_characters(entries: Sequence[str]) -> dict[str, list[str]]:
    return {entry: list(entry) for entry in entries if len(entry) != 1}


def _as_strings(values: Sequence[object]) -> list[str | TextEdge | None]:
    """Convert the values of a user's attribute to strings. Edges and None stay as they are."""
    return [value if value is None or type(value) is TextEdge else str(value) for value in values]


def _word_stream(tokens: Tokens) -> Stream:
    return tokens.words


def _char_stream(tokens: Tokens) -> Stream:
    return tokens.chars


def _constant_stream(value: str, tokens: Tokens) -> Stream:
    return Stream.of([value] * len(tokens), tokens.words.starts)


def _field_stream(name: str, tokens: Tokens) -> Stream:
    try:
        return tokens.field(name)
    except KeyError:
        raise CorpusError(
            f"The templates read the column '{name}', which an example lacks. Give a table, or rows as dicts."
        ) from None


def _check_tag_set(name: str, column: Stream, known: frozenset[str]) -> None:
    """Refuse a column of which most tags are new to the model. Tag sets share a few tags, and a rare one may be new."""
    table, ids = column.distinct()
    if known.issuperset(table.strings[N_EDGES:]):
        return
    counts = np.bincount(ids[: column.size], minlength=len(table.strings)).tolist()
    unknown = Counter({str(tag): n for tag, n in zip(table.strings, counts, strict=True) if n and tag not in known})
    if unknown.total() >= _MIN_UNKNOWN_TAGS and unknown.total() > column.size / 2:
        raise CorpusError(
            f"The input's {name} column has tags such as {join_names([tag for tag, _ in unknown.most_common(5)])}, but "
            f"the model was trained on another tag set ({join_names(sorted(known), limit=8)}). "
            "Tag the input with that set, or train on the input's."
        )


def _missing_token_column(name: str) -> CorpusError:
    message = (
        f"The templates read {name}[i], but the input has no such column with a value for each token. "
        f"Give a CoNLL file, or sentences as {{'word': [...], '{name}': [...]}}."
    )
    if name == "pos":
        message += " Or name a source in the template file: `pos: jieba`, or `pos: tagger.maxent`."
    return CorpusError(message)
