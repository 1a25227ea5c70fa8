"""A bound template file, compiled. It knows the labels, but no vocabulary yet."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.codegen.expressions import Expressions
from maxent_nlp.codegen.loops import anchor_of, jump_over
from maxent_nlp.codegen.operands import Frequencies, Operands, word_literals
from maxent_nlp.codegen.registers import Columns
from maxent_nlp.codegen.routines import (
    MOST_COMBINATIONS,
    Family,
    Piece,
    RuleIndex,
    family_piece,
    routine,
    rule_note,
)
from maxent_nlp.engine import space
from maxent_nlp.engine.instructions import UNLESS
from maxent_nlp.engine.machine import MOST_ELEMENTS
from maxent_nlp.engine.program import Costly, Program
from maxent_nlp.engine.walking import LOGGED, ONCE, SUMMED
from maxent_nlp.errors import TemplateError
from maxent_nlp.runtime.arrays import Bools
from maxent_nlp.templates import tree
from maxent_nlp.templates.messages import fault
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.templates.variants import split_by_label
from maxent_nlp.text.examples import Example
from maxent_nlp.text.tokenizer import Tokenizer
from maxent_nlp.text.tokens import Annotator

BIAS = Template("bias", "True", (), None, built_in=True)
_MODES = {"binary": ONCE, "count": SUMMED, "real": SUMMED, "log": LOGGED}


@dataclass(frozen=True)
class ExtractorConfig:
    """All that an Extractor is made from. It pickles if the annotator does."""

    file: TemplateFile  # bound to `labels`
    labels: tuple[str, ...]
    tagging: bool = False
    token_columns: tuple[str, ...] = ()
    annotator: Annotator | None = None
    frequencies: Frequencies = field(default_factory=dict)
    segmenter: Annotator | None = None


@dataclass(frozen=True, eq=False)
class FeatureBlock:
    """A template under some combinations of labels: a family's run of columns, or a rule's one."""

    template: Template
    condition: tree.Node | None  # what is left of the template's once the labels are known
    mask: Bools | None  # the combinations, over (y[i-2], y[i-1], y); None if the condition names no label
    history: tuple[int, ...]  # which earlier tags are among the values: 1 for y[i-1], 2 for y[i-2]
    family: Family | None
    anchor: int  # the stream that i runs over

    @property
    def mode(self) -> int:
        return _MODES[self.template.value]

    def too_large(self) -> TemplateError:
        cause = (
            f"this is past the limit of {MOST_COMBINATIONS:,} features in a family, "
            f"or of {MOST_ELEMENTS:,} slice elements tested at once"
        )
        return TemplateError(fault(self.template, None, cause, "Use shorter slices, or fewer of them."))

    @property
    def is_plain(self) -> bool:
        """Whether each column simply has a free weight for each label."""
        return self.mask is None and not self.history and self.template.sign is None


class Routines(NamedTuple):
    """A template file's program, and the entries of its routines. A note's tag is its rule's number plus 1."""

    program: Program
    families: list[int]
    rules: int


class Extractor:
    def __init__(self, config: ExtractorConfig, tokenize: Tokenizer | None = None) -> None:
        self.config, file = config, config.file
        self.tokenize = tokenize or tokenizer_for(file, config.segmenter)
        self.operands = Operands(file, self.tokenize, config.token_columns, config.annotator)
        blocks = [
            block for template in (*file.templates, *[BIAS] * file.settings.bias) for block in self._blocks(template)
        ]
        self.blocks = sorted(blocks, key=lambda block: (not block.is_plain, block.family is None))  # in column order
        self.family_blocks = [block for block in self.blocks if block.family]
        self.families = [block.family for block in self.blocks if block.family]
        self.rule_blocks = [block for block in self.blocks if not block.family]
        self.dtype = np.float64 if any(block.template.value == "real" for block in self.blocks) else np.float32
        self.routines = self._lowered()
        self.has_read_a_corpus = False  # then `operands` knows which literals it lacked

    def __reduce__(self) -> tuple[Any, ...]:
        return Extractor, (self.config,)

    def expressions(self, columns: Columns, block: FeatureBlock) -> Expressions:
        return Expressions(columns, self.config.frequencies, block.template, repeats=block.anchor != space.TEXTS)

    def _lowered(self) -> Routines:
        columns, tagging = Columns(self.operands), self.config.tagging
        program, families = columns.program, []

        def checked(block: FeatureBlock, piece: Piece) -> Piece:
            if piece.is_costly:
                program.costly.append(Costly(program.routine(routine([piece], tagging)), block.too_large))
            return piece

        for number, (block, family) in enumerate(zip(self.family_blocks, self.families, strict=True)):
            piece = family_piece(self.expressions(columns, block), family, block.condition, number, tagging)
            families.append(checked(block, piece))
            program.n_symbols[block.anchor] += family.longest
        indexes, prologue = defaultdict[int, RuleIndex](lambda: RuleIndex(program)), []
        for tag, block in enumerate(self.rule_blocks, 1):
            own, condition = self.expressions(columns, block), block.condition
            parts = condition.parts if isinstance(condition, tree.And) else [condition] if condition else []
            tests, note = [*map(own.truth, parts)], rule_note(own, tag)
            checked(block, Piece(block.anchor, jump_over(UNLESS, [*sorted(tests, key=len), note]), own.prologue))
            indexes[block.anchor].add(tests, note)
            prologue += own.prologue
        rules = [Piece(space.WORDS, [], prologue), *(Piece(anchor, own.code(), []) for anchor, own in indexes.items())]
        *entries, of_rules, program.main = (
            program.routine(routine(pieces, tagging))
            for pieces in [*([one] for one in families), rules, families + rules]
        )
        return Routines(program, entries, of_rules)

    @cached_property
    def counted_values(self) -> list[tree.Node]:
        """The arguments of freq(…)."""
        nodes = [node for template in self.config.file.templates for node in template.nodes()]
        return [node.arguments[0] for node in nodes if isinstance(node, tree.Call) and node.name == "freq"]

    def with_frequencies(self, batches: Iterable[Sequence[Example]]) -> "Extractor":
        """An extractor whose freq(…) counts these examples too. They are not read if no template calls it."""
        operands = {operand.name: operand for operand in map(self.operands.of, self.counted_values)}
        if not operands:
            return self
        counts = {name: Counter(self.config.frequencies.get(name, {})) for name in operands}
        for tokens in map(self.tokenize, batches):
            for name, operand in operands.items():
                table, ids = operand.stream(tokens).distinct()
                ids, times = np.unique(ids[:-2], return_counts=True)
                for value, n in zip(table.array(operand.derived)[ids].tolist(), times.tolist(), strict=True):
                    if value is not None:
                        counts[name][value] += n
        frequencies = {name: dict(sorted(counter.items())) for name, counter in counts.items()}
        return Extractor(replace(self.config, frequencies=frequencies), self.tokenize)

    def _blocks(self, template: Template) -> Iterator[FeatureBlock]:
        history = tuple(sorted({value.back for value in template.values if isinstance(value, tree.Label)} - {0}))
        values = [value for value in template.values if not isinstance(value, tree.Label)]
        for condition, mask in split_by_label(template.condition, self.config.labels):
            family = None
            if values and template.is_family:
                family = Family(values, condition, self.config.tagging)
            # A rule's comes from the whole template: settling the label may have taken the only i out of the condition.
            anchor = family.anchor if family else anchor_of([*values, template.condition], self.config.tagging)
            yield FeatureBlock(template, condition, mask, history, family, anchor)


def tokenizer_for(file: TemplateFile, segmenter: Annotator | None) -> Tokenizer:
    return Tokenizer(file.settings.segmenter, file.lexicons, word_literals(file), file.user_dict, trained=segmenter)
