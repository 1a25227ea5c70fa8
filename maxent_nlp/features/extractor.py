"""The feature extractor: a template file, bound to its labels and compiled. It has no vocabulary yet."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from maxent_nlp.codegen.expressions import ExpressionCompiler
from maxent_nlp.codegen.loops import anchor_of, join_with_jumps
from maxent_nlp.codegen.operands import Frequencies, Operand, Operands, TagSets, word_literals
from maxent_nlp.codegen.registers import Registers
from maxent_nlp.codegen.routines import (
    MAX_COMBINATIONS,
    Family,
    RoutinePart,
    RuleIndex,
    family_part,
    join_parts,
    rule_note,
)
from maxent_nlp.engine import space
from maxent_nlp.engine.instructions import UNLESS
from maxent_nlp.engine.machine import MAX_ELEMENTS
from maxent_nlp.engine.program import Code, CostlyRoutine, Program
from maxent_nlp.engine.walking import LOGGED, ONCE, SUMMED
from maxent_nlp.errors import TemplateError
from maxent_nlp.runtime.arrays import Bools
from maxent_nlp.templates import tree
from maxent_nlp.templates.messages import fault_message
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.templates.variants import split_by_label
from maxent_nlp.text.examples import Example
from maxent_nlp.text.strings import TextEdge
from maxent_nlp.text.text_rows import ONE_TEXT, TextColumns
from maxent_nlp.text.tokenizer import Tokenizer
from maxent_nlp.text.tokens import Annotator, Tokens

BIAS = Template(name="bias", source="True", values=(), condition=None, built_in=True)
_MODES = {"binary": ONCE, "count": SUMMED, "real": SUMMED, "log": LOGGED}


@dataclass(frozen=True)
class ExtractorConfig:
    """Everything that an Extractor is made from. It can be pickled if the annotator can."""

    file: TemplateFile  # bound to `labels`
    labels: tuple[str, ...]
    tagging: bool = False  # whether each token is a row, and not each text
    token_columns: tuple[str, ...] = ()  # the corpus's columns that have a value for each token
    annotator: Annotator | None = None  # a tagger that supplies `pos`
    frequencies: Frequencies = field(default_factory=dict)  # what freq(…) returns
    segmenter: Annotator | None = None  # a tagger that cuts texts into words
    tag_sets: TagSets | None = None  # models that older versions saved have none
    text_columns: TextColumns = ONE_TEXT  # of the examples


@dataclass(frozen=True, eq=False)
class FeatureBlock:
    """A template under some combinations of labels. It has a run of columns if it is a family, and one if a rule."""

    template: Template
    condition: tree.Node | None  # what is left of the template's condition once the labels are known
    mask: Bools | None  # the combinations, over (y[i-2], y[i-1], y); None if the condition names no label
    history: tuple[int, ...]  # which earlier tags are among the values: 1 for y[i-1], 2 for y[i-2]
    family: Family | None  # None for a rule
    anchor: int  # the stream that i runs over

    @property
    def mode(self) -> int:
        """Return how the occurrences in a row make a value: ONCE, SUMMED or LOGGED."""
        return _MODES[self.template.value]

    @property
    def is_plain(self) -> bool:
        """Tell whether each column simply has a free weight for each label."""
        return self.mask is None and not self.history and self.template.sign is None

    def too_large_error(self) -> TemplateError:
        cause = (
            f"this is past the limit of {MAX_COMBINATIONS:,} features in a family, "
            f"or of {MAX_ELEMENTS:,} slice elements tested at once"
        )
        return TemplateError(fault_message(self.template, None, cause, "Use shorter slices, or fewer of them."))


class Routines(NamedTuple):
    """A template file's program, and the entry points of the routines that training runs one at a time."""

    program: Program  # its main routine finds the features of all the families and rules at once
    families: list[int]
    rules: int  # the tag of each note that this routine lists is its rule's number plus 1


class Extractor:
    """The blocks of a template file, with the tokenizer and the program that find their features."""

    def __init__(self, config: ExtractorConfig, tokenize: Tokenizer | None = None) -> None:
        file = config.file
        self.config = config
        self.tokenize = tokenize or tokenizer_for(file, config.segmenter)
        self.operands = Operands(
            file, self.tokenize, config.token_columns, config.annotator, config.tag_sets, config.text_columns
        )
        self.blocks = _blocks_in_column_order(config)
        self.family_blocks = [block for block in self.blocks if block.family]
        self.families = [block.family for block in self.blocks if block.family]
        self.rule_blocks = [block for block in self.blocks if not block.family]
        self.dtype = np.float64 if any(block.template.value == "real" for block in self.blocks) else np.float32
        self.routines = self._compile()
        self.has_read_a_corpus = False  # once it has, `operands` knows which literals the corpus lacked

    def __reduce__(self) -> tuple[type["Extractor"], tuple[ExtractorConfig]]:
        return Extractor, (self.config,)

    def compiler_for(self, registers: Registers, block: FeatureBlock) -> ExpressionCompiler:
        """Return a compiler for a block's expressions, which adds to the program of `registers`."""
        return ExpressionCompiler(
            registers, self.config.frequencies, block.template, repeats=block.anchor != space.TEXTS
        )

    @cached_property
    def freq_arguments(self) -> list[tree.Node]:
        """Return the argument of every freq(…) in the templates."""
        nodes = [node for template in self.config.file.templates for node in template.nodes()]
        return [node.arguments[0] for node in nodes if isinstance(node, tree.Call) and node.name == "freq"]

    def with_frequencies(self, batches: Iterable[Sequence[Example]]) -> "Extractor":
        """Return an extractor whose freq(…) counts these examples too. They are not read if no template calls it."""
        operands = {operand.name: operand for operand in map(self.operands.of, self.freq_arguments)}
        if not operands:
            return self
        counts = {name: Counter(self.config.frequencies.get(name, {})) for name in operands}
        for tokens in map(self.tokenize, batches):
            for name, operand in operands.items():
                _count_values(operand, tokens, counts[name])
        frequencies = {name: dict(sorted(counter.items())) for name, counter in counts.items()}
        return Extractor(replace(self.config, frequencies=frequencies), self.tokenize)

    def _compile(self) -> Routines:
        registers = Registers(self.operands)
        program = registers.program
        family_parts = self._compile_families(registers)
        rule_parts = self._compile_rules(registers)
        families = [self._add_routine(program, [part]) for part in family_parts]
        rules = self._add_routine(program, rule_parts)
        program.main = self._add_routine(program, family_parts + rule_parts)
        return Routines(program, families, rules)

    def _compile_families(self, registers: Registers) -> list[RoutinePart]:
        parts = []
        for number, (block, family) in enumerate(zip(self.family_blocks, self.families, strict=True)):
            part = family_part(
                self.compiler_for(registers, block), family, block.condition, number, self.config.tagging
            )
            self._limit_if_costly(registers.program, block, part)
            registers.program.n_symbols[block.anchor] += family.longest
            parts.append(part)
        return parts

    def _compile_rules(self, registers: Registers) -> list[RoutinePart]:
        """Return a part with the prologues of all the rules, and then a part for the rules of each anchor."""
        indexes: dict[int, RuleIndex] = defaultdict(lambda: RuleIndex(registers.program))
        prologue: Code = []
        for tag, block in enumerate(self.rule_blocks, 1):
            compiler = self.compiler_for(registers, block)
            tests = [compiler.compile_truth(conjunct) for conjunct in _conjuncts(block.condition)]
            note = rule_note(compiler, tag)
            rule_alone = join_with_jumps(UNLESS, [*sorted(tests, key=len), note])
            self._limit_if_costly(registers.program, block, RoutinePart(block.anchor, rule_alone, compiler.prologue))
            indexes[block.anchor].add(tests, note)
            prologue += compiler.prologue
        by_anchor = [RoutinePart(anchor, body=index.code(), prologue=[]) for anchor, index in indexes.items()]
        return [RoutinePart(space.WORDS, body=[], prologue=prologue), *by_anchor]

    def _limit_if_costly(self, program: Program, block: FeatureBlock, part: RoutinePart) -> None:
        """Have the engine measure a costly part before each batch, and refuse the batch if the part is too slow."""
        if part.is_costly:
            program.costly_routines.append(CostlyRoutine(self._add_routine(program, [part]), block.too_large_error))

    def _add_routine(self, program: Program, parts: Sequence[RoutinePart]) -> int:
        return program.add_routine(join_parts(parts, self.config.tagging))


def tokenizer_for(file: TemplateFile, segmenter: Annotator | None) -> Tokenizer:
    """Return a tokenizer that keeps whole the words which the file's lexicons and templates name."""
    return Tokenizer(file.settings.segmenter, file.lexicons, word_literals(file), file.user_dict, trained=segmenter)


def _blocks_in_column_order(config: ExtractorConfig) -> list[FeatureBlock]:
    """Return the blocks of every template. Plain blocks come first, and within each kind families precede rules."""
    templates = list(config.file.templates)
    if config.file.settings.bias:
        templates.append(BIAS)
    blocks = [block for template in templates for block in _blocks_of(template, config)]
    return sorted(blocks, key=lambda block: (not block.is_plain, block.family is None))


def _blocks_of(template: Template, config: ExtractorConfig) -> Iterator[FeatureBlock]:
    """Yield a block for each condition that is left of the template's once the labels are known."""
    history = tuple(sorted({value.back for value in template.values if isinstance(value, tree.Label)} - {0}))
    values = [value for value in template.values if not isinstance(value, tree.Label)]
    for condition, mask in split_by_label(template.condition, config.labels):
        if values and template.is_family:
            family = Family(values, condition, config.tagging)
            anchor = family.anchor
        else:
            family = None
            # Use the whole template: settling the label may have taken the only i out of the condition.
            anchor = anchor_of([*values, template.condition], config.tagging)
        yield FeatureBlock(template, condition, mask, history, family, anchor)


def _conjuncts(condition: tree.Node | None) -> Sequence[tree.Node]:
    """Return the tests that must all hold for a condition to hold."""
    if condition is None:
        return []
    return condition.parts if isinstance(condition, tree.And) else [condition]


def _count_values(operand: Operand, tokens: Tokens, counts: Counter[str]) -> None:
    """Add to `counts` how often the operand has each value in a batch."""
    table, ids = operand.stream(tokens).distinct()
    distinct_ids, id_counts = np.unique(ids[: -len(TextEdge)], return_counts=True)
    values = table.array(operand.function)[distinct_ids]
    for value, count in zip(values.tolist(), id_counts.tolist(), strict=True):
        if value is not None:
            counts[value] += count
