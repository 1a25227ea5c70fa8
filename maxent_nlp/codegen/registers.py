"""The registers in which a program finds each operand's values, and the steps that fill them."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from maxent_nlp.codegen.operands import Operand, Operands
from maxent_nlp.engine import space, steps
from maxent_nlp.engine.program import Program
from maxent_nlp.errors import TemplateError
from maxent_nlp.runtime.arrays import Array
from maxent_nlp.templates import tree
from maxent_nlp.templates.messages import fault
from maxent_nlp.templates.schema import Template
from maxent_nlp.text.phrases import PhraseSet
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.strings import Derived
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokens import Tokens
from maxent_nlp.text.values import SCOPES


class Columns:
    """Each is filled once for a batch, however many templates read it."""

    def __init__(self, operands: Operands) -> None:
        self.operands, self.program = operands, Program(operands.literals)

    def symbols(self, operand: Operand, index: int) -> int:
        """Its numbers in the VOCABULARY, or among the LITERALS."""
        program = self.program

        def make() -> int:
            if has_spans(operand):
                return program.step(steps.FIND, self.spans(operand), index)
            is_literal = index == space.LITERALS
            return self._in_python(operand, lambda own: (program.literals if is_literal else own).of(operand.derived))

        return program.once((operand.name, operand.derived, index), make)

    def numbers(self, operand: Operand, key: Hashable, make: Callable[[], Derived], template: Template) -> int:
        """Real numbers that Python works out for each distinct string. A search that is too slow names `template`."""

        def guarded() -> Derived:
            plain = make()
            return Derived(plain.source, functools.partial(_blamed_on, template, plain.compute), np.float64)

        def fill() -> int:
            derived = self.operands.shared((key, operand.derived), guarded)
            return self._in_python(operand, lambda _: derived)

        return self.program.once((operand.name, operand.derived, key), fill)

    def spans(self, operand: Operand) -> int:
        if has_spans(operand):
            return self._spans(operand.source, operand.affixes)

        def fill(tokens: Tokens, _: Symbols) -> Sequence[Array]:
            values = operand.stream(tokens).values(operand.derived)[:-2].tolist()
            codes, starts, stops = Spans.of([value or "" for value in values])
            return codes, starts, np.where([value is None for value in values], -1, stops)

        return self.program.once(
            (operand.name, operand.derived, "spans"), lambda: self.program.input(fill, space.SPANS)
        )

    def scope(self, name: str) -> int:
        def make() -> int:
            roles = self.program.phrases.add(self.operands.shared("roles", self.operands.roles))
            words = self.symbols(self.operands.of(tree.Slice("word", None, None)), space.LITERALS)
            return self.program.step(steps.SCOPES, words, roles, space.REGISTER * len(SCOPES))

        return self.program.once("scopes", make) + space.REGISTER * [*SCOPES].index(name)

    def phrase_set(self, key: Hashable, make: Callable[[], PhraseSet]) -> int:
        return self.program.once(("phrases", key), lambda: self.program.phrases.add(make()))

    def _spans(self, source: str | None, affixes: tuple[int, ...]) -> int:
        program = self.program
        if affixes:
            inner = self._spans(source, affixes[:-1])
            return program.once((source, affixes), lambda: program.step(steps.AFFIX, inner, affixes[-1], space.SPANS))
        if source == "shape":
            return program.once(source, lambda: program.step(steps.SHAPE, space.RAW, size=space.SPANS))
        program.spells |= source == "word"
        return space.WORD if source == "word" else space.RAW

    def _in_python(self, operand: Operand, derived: Callable[[Symbols], Derived]) -> int:
        if operand.source == "char":
            return self.program.by_character(derived)
        return self.program.input(lambda tokens, symbols: [operand.stream(tokens).values(derived(symbols))])


def has_spans(operand: Operand) -> bool:
    """Whether kernels make its strings, with no Python object for each."""
    return operand.source not in (None, "char")


def _blamed_on(template: Template, compute: Callable[[list[Any]], Any], values: list[Any]) -> Any:
    try:
        return compute(values)
    except TimeoutError:
        hint = "Avoid a repeat inside a repeat, such as (a+)+."
        raise TemplateError(fault(template, None, "the regular expression takes too long", hint)) from None
