"""A bound template file, compiled. It knows the labels, but no vocabulary yet."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.features.entries import Entries
from maxent_nlp.features.expressions import Expressions
from maxent_nlp.features.families import Family, Items
from maxent_nlp.features.faults import blamed_on
from maxent_nlp.features.operands import Frequencies, Operands, word_literals
from maxent_nlp.features.rules import Rule, Rules
from maxent_nlp.runtime.arrays import Bools
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.templates.variants import split_by_label
from maxent_nlp.text.examples import Example
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokenizer import Tokenizer
from maxent_nlp.text.tokens import Annotator, Tokens

BIAS = Template("bias", "True", (), None, built_in=True)


@dataclass(frozen=True)
class Recipe:
    """All that an Extractor is made from. It pickles if the annotator does."""

    file: TemplateFile  # bound to `labels`
    labels: tuple[str, ...]
    tagging: bool = False
    token_columns: tuple[str, ...] = ()
    annotator: Annotator | None = None
    frequencies: Frequencies = field(default_factory=dict)
    segmenter: Annotator | None = None


@dataclass(frozen=True, eq=False)
class Block:
    """A template under some combinations of labels: a family's run of columns, or a rule's one."""

    template: Template
    condition: tree.Node | None  # what is left of the template's once the labels are known
    mask: Bools | None  # the combinations, over (y[i-2], y[i-1], y); None if the condition names no label
    history: tuple[int, ...]  # which earlier tags are among the values: 1 for y[i-1], 2 for y[i-2]
    family: Family | None

    @property
    def is_plain(self) -> bool:
        """Whether each column simply has a free weight for each label."""
        return self.mask is None and not self.history and self.template.sign is None


class Found(NamedTuple):
    """What the templates find in a batch, before any vocabulary is consulted."""

    items: list[Items]  # by family
    rules: Entries


class Extractor:
    def __init__(self, recipe: Recipe, tokenize: Tokenizer | None = None) -> None:
        self.recipe, file = recipe, recipe.file
        self.tokenize = tokenize or tokenizer_for(file, recipe.segmenter)
        operands = Operands(file, self.tokenize, recipe.token_columns, recipe.annotator)
        self.expressions = Expressions(operands, recipe.frequencies)
        blocks = [
            block for template in (*file.templates, *[BIAS] * file.settings.bias) for block in self._blocks(template)
        ]
        self.blocks = sorted(blocks, key=lambda block: (not block.is_plain, block.family is None))  # in column order
        self.family_blocks = [block for block in self.blocks if block.family]
        self.families = [block.family for block in self.blocks if block.family]
        rules = [Rule(block.template, block.condition) for block in self.blocks if not block.family]
        self.rules = Rules(self.expressions, rules, recipe.tagging)
        self.item_finders = [blamed_on(block.template, block.family.items) for block in self.blocks if block.family]

    def __reduce__(self) -> tuple[Any, ...]:
        return Extractor, (self.recipe,)

    def find(self, tokens: Tokens, symbols: Symbols) -> Found:
        items = [find_items(tokens, symbols) for find_items in self.item_finders]
        found = Found(items, self.rules.find(tokens))
        tokens.clear_caches()
        return found

    @cached_property
    def counted_values(self) -> list[tree.Node]:
        """The arguments of freq(…)."""
        nodes = [node for template in self.recipe.file.templates for node in template.nodes()]
        return [node.arguments[0] for node in nodes if isinstance(node, tree.Call) and node.name == "freq"]

    def with_frequencies(self, batches: Iterable[Sequence[Example]]) -> "Extractor":
        """An extractor whose freq(…) counts these examples too. They are not read if no template calls it."""
        operands = {operand.name: operand for operand in map(self.expressions.operands.of, self.counted_values)}
        if not operands:
            return self
        counts = {name: Counter(self.recipe.frequencies.get(name, {})) for name in operands}
        for tokens in map(self.tokenize, batches):
            for name, operand in operands.items():
                table, ids = operand.stream(tokens).distinct()
                ids, times = np.unique(ids[:-2], return_counts=True)
                for value, n in zip(table.array(operand.derived)[ids].tolist(), times.tolist(), strict=True):
                    if value is not None:
                        counts[name][value] += n
        frequencies = {name: dict(sorted(counter.items())) for name, counter in counts.items()}
        return Extractor(replace(self.recipe, frequencies=frequencies), self.tokenize)

    def _blocks(self, template: Template) -> Iterator[Block]:
        history = tuple(sorted({value.back for value in template.values if isinstance(value, tree.Label)} - {0}))
        values = [value for value in template.values if not isinstance(value, tree.Label)]
        for condition, mask in split_by_label(template.condition, self.recipe.labels):
            family = None
            if values and template.is_family:
                family = Family(self.expressions, values, condition, self.recipe.tagging, template.value)
            yield Block(template, condition, mask, history, family)


def tokenizer_for(file: TemplateFile, segmenter: Annotator | None) -> Tokenizer:
    return Tokenizer(file.settings.segmenter, file.lexicons, word_literals(file), file.user_dict, trained=segmenter)
