"""A flat program, as it is built: its steps, its routines and their tables."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from maxent_nlp.engine import steps
from maxent_nlp.engine.instructions import END, Instruction
from maxent_nlp.engine.space import CHARS, N_FIXED, REGISTER
from maxent_nlp.engine.steps import Step
from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.memo import Memo
from maxent_nlp.text.phrases import Phrases
from maxent_nlp.text.strings import Derived
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokens import Tokens

Code = list[Instruction]
Input = Callable[[Tokens, Symbols], Sequence[Array]]  # a column for each register, from its own on


class Program:
    """It is finished before a `Machine` is made of it."""

    def __init__(self, literals: Symbols) -> None:
        self.literals, self.phrases = literals, Phrases()
        self.steps: list[Step] = []
        self.inputs: dict[int, Input] = {}  # by register. Python fills these before the first step
        self.character_values: list[Callable[[Symbols], Derived]] = []
        self.code: Code = []
        self.constants: list[float] = []
        self.main = 0  # the entry of the routine that finds every feature
        self.costly: list[Costly] = []
        self.n_variables, self.spells = N_FIXED, False
        self.n_symbols: Counter[int] = Counter()  # by stream, about how many the items of one position have
        self.once = Memo()  # registers and phrase sets

    def variables(self, size: int) -> int:
        self.n_variables += size
        return self.n_variables - size

    def step(self, kind: int, source: int = 0, detail: int = 0, size: int = REGISTER) -> int:
        """Returns its target."""
        self.steps.append(Step(kind, self.variables(size), source, detail))
        return self.steps[-1].target

    def input(self, fill: Input, size: int = REGISTER) -> int:
        self.inputs[register := self.variables(size)] = fill
        return register

    def by_character(self, value: Callable[[Symbols], Derived]) -> int:
        self.character_values.append(value)
        self.spells = True
        return self.step(steps.BY_CHARACTER, detail=len(self.character_values) - 1)

    def constant(self, *numbers: float) -> int:
        self.constants += numbers
        return len(self.constants) - len(numbers)

    def routine(self, code: Code) -> int:
        """Returns its entry."""
        self.spells |= any(one.stream == CHARS for one in code)
        self.code += [*code, Instruction(END)]
        return len(self.code) - len(code) - 1


class Costly(NamedTuple):
    """A routine whose loops may take more than linear time, so that they are counted before anything is run."""

    entry: int
    refusal: Callable[[], Exception]
