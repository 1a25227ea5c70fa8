"""What a loaded template file holds, after `extends`, `drop` and lexicon edits."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from maxent_nlp.templates.tree import Field, Lexicon, Node, Slice, Token, walk

SEGMENTERS = "rjieba", "jieba", "hanzi", "char", "whitespace"
OPINIONS = "positive_words", "negative_words"  # the lexicons behind `valence`


@dataclass(frozen=True)
class Origin:
    """Where an expression's first character stands, counted from 1."""

    file: str = "<template>"
    line: int = 1
    column: int = 1


@dataclass(frozen=True)
class Template:
    """A rule (no values), a family (values) or, with `value: real`, one number."""

    name: str
    source: str
    values: tuple[Node, ...]
    condition: Node | None
    value: Literal["binary", "count", "log", "real"] = "binary"
    min_count: int = 1
    prior: float = 0.0
    strength: float = 1.0
    sign: Literal["positive", "negative"] | None = None
    fires_on: tuple[str, ...] = ()
    not_on: tuple[str, ...] = ()
    origin: Origin = field(default=Origin(), compare=False)
    built_in: bool = False  # comes from a preset

    @property
    def is_family(self) -> bool:
        return bool(self.values) and self.value != "real"

    def nodes(self) -> Iterator[Node]:
        return iter(self._nodes)

    def lexicon_names(self) -> set[str]:
        """Of the lexicons whose entries it looks for."""
        reads_valence = any(isinstance(node, Token | Slice) and node.name == "valence" for node in self.nodes())
        return {node.name for node in self.nodes() if isinstance(node, Lexicon)} | set(
            OPINIONS if reads_valence else ()
        )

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
    templates: tuple[Template, ...]
    lexicons: Mapping[str, tuple[str, ...]]  # entries as typed; the built-in ones are always present
    settings: Settings = Settings()
    labels: Mapping[str, str] = field(default_factory=dict)  # name used in rules → the corpus's label
    columns: tuple[str, ...] = ()
    user_dict: tuple[str, ...] = ()  # the lines of a jieba user dictionary
    scores: Mapping[str, Mapping[str, float]] = field(default_factory=dict)  # by lexicon and entry, where there are any
    embeddings: tuple[Template, ...] = ()  # the templates that read the encoder
    sources: tuple[str, ...] = field(default=(), compare=False)  # every file that was read; not saved
    is_automatic: bool = field(default=False, compare=False)  # made to suit a table's columns; not saved

    def fields(self) -> list[str]:
        """The columns of an example, other than its text, that the templates read."""
        return list(self._fields)

    def paths(self) -> list[str | None]:
        """Of every file that these templates depend on."""
        return [*self.sources, self.settings.pos, self.settings.segmenter, self.settings.encoder]

    def reading(self) -> dict[str, Any]:
        """What these templates ask of `read_corpus`."""
        return {"fields": self.fields(), "columns": self.columns, "target": self.settings.target}

    @cached_property
    def _fields(self) -> tuple[str, ...]:
        names = (node.name for template in self.templates for node in template.nodes() if isinstance(node, Field))
        return tuple(name for name in dict.fromkeys(names) if name != "text")
