"""What a loaded template file holds, after `extends`, `drop` and lexicon edits.

The field names of `Origin`, `Template` and `Settings` are keys in model files (see `serialize`).
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from maxent_nlp.templates.tree import Field, Lexicon, Ngrams, Node, Slice, Token, walk
from maxent_nlp.text.values import ASPECT_VALUES, TOKEN_VALUES

SEGMENTERS = "rjieba", "jieba", "hanzi", "char", "whitespace"
OPINION_LEXICONS = "positive_words", "negative_words"  # the lexicons from which a token's `valence` is computed
# What `embedding(…)` may take besides one word, each with what an example must have for it.
EMBEDDING_SUBJECTS = {
    "text": "a text",
    "fields": "several texts",
    "difference": "two texts",
    "unmatched": "two texts",
    "aspect": "an aspect",
    "surroundings": "an aspect",
}


@dataclass(frozen=True)
class Origin:
    """The place in a file of an expression's first character. Lines and columns count from 1."""

    file: str = "<template>"
    line: int = 1
    column: int = 1


@dataclass(frozen=True)
class Template:
    """One item under `features:`, with its options. It has one of three shapes.

    - A rule has only a condition, and gives one feature: `word[i] == 'good' and y = 1`.
    - A family has values, and gives a feature for each combination of them in the corpus: `word[i], word[i+1]`.
    - With `value: real`, its single value is a number, which is the feature's value: `number(price)`.
    """

    name: str
    source: str  # the expression as written
    values: tuple[Node, ...]
    condition: Node | None
    value: Literal["binary", "count", "log", "real"] = "binary"
    min_count: int = 1  # a family drops the combinations seen in fewer examples
    prior: float = 0.0  # the weight's prior mean
    strength: float = 1.0  # multiplies the weight's prior variance
    sign: Literal["positive", "negative"] | None = None  # the side of zero on which the weight must stay
    fires_on: tuple[str, ...] = ()  # texts on which the condition must hold
    not_on: tuple[str, ...] = ()  # texts on which it must not hold
    origin: Origin = field(default=Origin(), compare=False)
    built_in: bool = False  # comes from a preset

    @property
    def is_family(self) -> bool:
        return bool(self.values) and self.value != "real"

    def nodes(self) -> Iterator[Node]:
        """Iterate over every node of the values, and then of the condition."""
        return iter(self._nodes)

    def lexicon_names(self) -> set[str]:
        """Return the names of the lexicons whose entries the template looks for."""
        names = {node.name for node in self.nodes() if isinstance(node, Lexicon)}
        if any(isinstance(node, Token | Slice) and node.name == "valence" for node in self.nodes()):
            names.update(OPINION_LEXICONS)
        return names

    @cached_property
    def _nodes(self) -> tuple[Node, ...]:
        return tuple(node for root in (*self.values, self.condition) if root for node in walk(root))


@dataclass(frozen=True)
class Settings:
    """The scalar keys at the top of a template file. The loader reads and checks each by its annotation here."""

    language: Literal["auto", "en", "zh"] = "auto"
    segmenter: str = "rjieba"  # one of SEGMENTERS, or the path of a trained one
    bias: bool = True
    target: str | None = None
    pos: str | None = None  # the source of pos[i]: `jieba`, or the path of a trained tagger
    encoder: str | None = None  # a hub model, a folder, or `auto`
    polarity: bool = False  # work out which labels `positive` and `negative` stand for
    l2: float | None = None  # None: chosen on held-out data
    variance: Literal["equal", "evidence"] = "equal"
    length_scaling: bool = False
    naive_bayes: bool = False
    calibrate: bool = False


@dataclass(frozen=True)
class TemplateFile:
    """Checked templates, with the lexicons and settings that they need."""

    templates: tuple[Template, ...]
    lexicons: Mapping[str, tuple[str, ...]]  # entries as typed; the built-in ones are always present
    settings: Settings = Settings()
    labels: Mapping[str, str] = field(default_factory=dict)  # name used in rules → the corpus's label
    columns: tuple[str, ...] = ()  # names for the columns of a CoNLL file, in order
    user_dict: tuple[str, ...] = ()  # the lines of a jieba user dictionary
    scores: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # by lexicon and entry, where there are any
    embeddings: tuple[Template, ...] = ()  # the templates that read the encoder
    sources: tuple[str, ...] = field(default=(), compare=False)  # every file that was read; not saved
    is_automatic: bool = field(default=False, compare=False)  # made to suit a table's columns; not saved
    chosen_preset: str = field(default="", compare=False)  # its name, if held-out data chose it; not saved

    def fields(self) -> list[str]:
        """Return the columns of an example, other than its text, that the templates read."""
        return list(self._fields)

    def values_read(self, names: Iterable[str]) -> list[str]:
        """Return those of these built-in token values that the templates read, and that nothing of the user's hides."""
        nodes = (node for template in self.templates for node in template.nodes())
        read = {node.name for node in nodes if isinstance(node, Token | Slice | Ngrams)}
        return [name for name in names if name in read and name not in self.columns and name not in TOKEN_VALUES]

    @cached_property
    def places_aspect(self) -> bool:
        """Whether the templates need to know where an aspect is. To read `aspect` as a column is not enough."""
        nodes = (node for template in self.embeddings for node in template.nodes())
        needs = {EMBEDDING_SUBJECTS.get(node.name) for node in nodes if isinstance(node, Field)}
        return "an aspect" in needs or bool(self.values_read(ASPECT_VALUES))

    def input_paths(self) -> list[str | None]:
        """Return the paths of all files that these templates depend on. Some items may be None or built-in names."""
        return [*self.sources, self.settings.pos, self.settings.segmenter, self.settings.encoder]

    def corpus_options(self) -> dict[str, Any]:
        """Return the keyword arguments that `read_corpus` needs to read a corpus for these templates."""
        return {
            "fields": self.fields(),
            "needs_aspect": self.places_aspect,
            "columns": self.columns,
            "target": self.settings.target,
        }

    @cached_property
    def _fields(self) -> tuple[str, ...]:
        names = (node.name for template in self.templates for node in template.nodes() if isinstance(node, Field))
        return tuple(name for name in dict.fromkeys(names) if name != "text")
