"""The registers in which a program finds each operand's values, and the steps that fill them."""

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

import numpy as np

from maxent_nlp.codegen.operands import ALL_WORDS, Operand, Operands
from maxent_nlp.codegen.substrings import occur_in_own_text
from maxent_nlp.engine import space, steps
from maxent_nlp.engine.program import Program
from maxent_nlp.errors import TemplateError
from maxent_nlp.runtime.arrays import Array
from maxent_nlp.templates.messages import fault_message
from maxent_nlp.templates.schema import Template
from maxent_nlp.text.phrases import PhraseSet
from maxent_nlp.text.row_values import aspect_tokens, shared_tokens
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.strings import StringFunction, TextEdge
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokens import Tokens
from maxent_nlp.text.values import SCOPE_REGISTERS

Values = TypeVar("Values")


class Registers:
    """The registers of a new program. A register holds a value for each position of a batch.

    Asking for a register adds the step that fills it, but only the first time. So each register is filled once for a
    batch, however many templates read it.
    """

    def __init__(self, operands: Operands) -> None:
        self.operands = operands
        self.program = Program(operands.literals)

    def symbols(self, operand: Operand, symbol_set: int) -> int:
        """Return the register of the operand's symbols. `symbol_set` is `space.VOCABULARY` or `space.LITERALS`."""
        program = self.program

        def encoded(vocabulary: Symbols) -> StringFunction:
            symbols = program.literals if symbol_set == space.LITERALS else vocabulary
            return symbols.symbol_function(operand.function)

        def make() -> int:
            if has_spans(operand):
                return program.add_step(steps.FIND, source=self.spans(operand), detail=symbol_set)
            return self._filled_by_python(operand, encoded)

        return program.memo((operand.name, operand.function, symbol_set), make)

    def numbers(self, operand: Operand, key: Hashable, derive: Callable[[], StringFunction], template: Template) -> int:
        """Return the register of real numbers that Python computes for each distinct string of the operand.

        `key` identifies the computation, and `derive` makes it. If a search is too slow, the error names `template`.
        """

        def with_timeout_error() -> StringFunction:
            function = derive()
            compute = functools.partial(_blaming_timeout_on, template, function.compute)
            return StringFunction(function.source, compute, np.float64)

        def make() -> int:
            function = self.operands.shared((key, operand.function), with_timeout_error)
            return self._filled_by_python(operand, lambda _: function)

        return self.program.memo((operand.name, operand.function, key), make)

    def spans(self, operand: Operand) -> int:
        """Return the first of the three registers that hold the operand's strings: code points, starts and stops."""
        if has_spans(operand):
            return self._kernel_spans(operand.source, operand.affixes)

        def fill(tokens: Tokens, _: Symbols) -> Sequence[Array]:
            values = operand.stream(tokens).values(operand.function)[: -len(TextEdge)].tolist()
            codes, starts, stops = Spans.of([value or "" for value in values])
            is_missing = [value is None for value in values]
            return codes, starts, np.where(is_missing, -1, stops)

        key = operand.name, operand.function, "spans"
        return self.program.memo(key, lambda: self.program.add_input(fill, size=space.SPANS))

    def is_part_of(self, item: Operand, whole: Operand) -> int:
        """Return the register of whether the item's string occurs in `whole`, which has one value for each text."""

        def fill(tokens: Tokens, _: Symbols) -> Sequence[Array]:
            items = item.stream(tokens)
            texts = whole.stream(tokens).values(whole.function).tolist()
            return [occur_in_own_text(items.values(item.function).tolist(), items.starts, texts)]

        key = item.name, item.function, "in", whole.name, whole.function
        return self.program.memo(key, lambda: self.program.add_input(fill))

    def scope(self, name: str) -> int:
        """Return the register of a scope, such as `negated`. One step fills the registers of all the scopes."""
        operands, program = self.operands, self.program

        def make() -> int:
            roles = program.phrases.add(operands.shared("roles", operands.role_phrases))
            words = self.symbols(operands.of(ALL_WORDS), space.LITERALS)
            return program.add_step(
                steps.SCOPES, source=words, detail=roles, size=space.REGISTER * len(SCOPE_REGISTERS)
            )

        return program.memo("scopes", make) + space.REGISTER * SCOPE_REGISTERS.index(name)

    def shared(self) -> int:
        """Return the register of whether another field has each token's word too."""
        return self.program.memo("shared", lambda: self.program.add_input(lambda tokens, _: [shared_tokens(tokens)]))

    def distances(self, name: str) -> int:
        """Return the register of `distance` or `aspect_clause`."""
        program = self.program
        inside = program.memo("aspect", lambda: program.add_input(lambda tokens, _: [aspect_tokens(tokens)]))
        clauses = self.scope("clause") if name == "aspect_clause" else 0
        return program.memo(name, lambda: program.add_step(steps.DISTANCES, source=inside, detail=clauses))

    def phrase_set(self, key: Hashable, make: Callable[[], PhraseSet]) -> int:
        """Add a set of phrases to the program, once for each key, and return its root node."""
        return self.program.memo(("phrases", key), lambda: self.program.phrases.add(make()))

    def _kernel_spans(self, source: str | None, affixes: tuple[int, ...]) -> int:
        program = self.program
        if affixes:
            inner = self._kernel_spans(source, affixes[:-1])
            return program.memo(
                (source, affixes),
                lambda: program.add_step(steps.AFFIX, source=inner, detail=affixes[-1], size=space.SPANS),
            )
        if source == "shape":
            return program.memo(source, lambda: program.add_step(steps.SHAPE, source=space.RAW, size=space.SPANS))
        if source == "word":
            program.needs_normal_form = True
            return space.WORD
        return space.RAW

    def _filled_by_python(self, operand: Operand, derive: Callable[[Symbols], StringFunction]) -> int:
        """Return a new register for the values that `derive` defines, given the vocabulary's symbols."""
        if operand.source == "char":
            return self.program.add_character_value(derive)
        return self.program.add_input(lambda tokens, vocabulary: [operand.stream(tokens).values(derive(vocabulary))])


def has_spans(operand: Operand) -> bool:
    """Tell whether kernels make the operand's strings, with no Python object for each."""
    return operand.source not in (None, "char")


def _blaming_timeout_on(
    template: Template, compute: Callable[[Values], Iterable[object]], values: Values
) -> Iterable[object]:
    try:
        return compute(values)
    except TimeoutError:
        hint = "Avoid a repeat inside a repeat, such as (a+)+."
        raise TemplateError(fault_message(template, None, "the regular expression takes too long", hint)) from None
