"""A flat program, as it is built: its inputs, its steps, its routines and their constants."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from maxent_nlp.engine.instructions import END, Instruction
from maxent_nlp.engine.space import CHARS, N_FIXED, REGISTER
from maxent_nlp.engine.steps import CHARACTER_VALUE, Step
from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.memo import Memo
from maxent_nlp.text.phrases import Phrases
from maxent_nlp.text.strings import StringFunction
from maxent_nlp.text.symbols import Symbols
from maxent_nlp.text.tokens import Tokens

Code = list[Instruction]
# A function that computes an input, given a batch and the vocabulary. It returns a column for each of its registers.
Input = Callable[[Tokens, Symbols], Sequence[Array]]


class CostlyRoutine(NamedTuple):
    """A routine whose loops may take more than linear time, so that they are counted before anything is run."""

    entry_point: int
    make_error: Callable[[], Exception]  # gives the error to raise if they cost too much


class Program:
    """What the engine does to each batch: fill the inputs, take the steps, and run a routine.

    It must be finished before a `Machine` is made of it. `str(program)` is a disassembly.
    """

    def __init__(self, literals: Symbols) -> None:
        self.literals = literals
        self.phrases = Phrases()
        self.inputs: dict[int, Input] = {}  # by register. Python fills these before the first step
        self.steps: list[Step] = []
        self.character_values: list[Callable[[Symbols], StringFunction]] = []  # what the `CharacterTable` is to hold
        self.code: Code = []  # all routines, end to end. A routine's entry point is its first instruction's address
        self.constants: list[float] = []
        self.main = 0  # the entry point of the routine that finds every feature
        self.costly_routines: list[CostlyRoutine] = []
        self.n_variables = N_FIXED
        self.needs_normal_form = False  # whether it reads the tokens' normal forms, or their characters
        self.n_symbols: Counter[int] = Counter()  # by stream, about how many symbols the items of one position have
        self.memo = Memo()  # the registers and phrase sets made so far, so that templates share them

    def __str__(self) -> str:
        from maxent_nlp.engine.disassembly import Disassembler  # only a person reads this, so commands do not load it

        disassembler = Disassembler(self.literals, self.phrases, self.constants)
        sections = [
            disassembler.list_inputs(self.inputs, self.needs_normal_form),
            disassembler.list_steps(self.steps),
            *disassembler.list_routines(
                self.code, self.main, {routine.entry_point for routine in self.costly_routines}
            ),
        ]
        return "\n".join(line for section in sections for line in section)

    def new_variables(self, size: int) -> int:
        """Reserve `size` new variables, and return the first."""
        self.n_variables += size
        return self.n_variables - size

    def add_step(self, kind: int, source: int = 0, detail: int = 0, size: int = REGISTER) -> int:
        """Add a step whose target is `size` new variables, and return the target."""
        target = self.new_variables(size)
        self.steps.append(Step(kind, target, source, detail))
        return target

    def add_input(self, fill: Input, size: int = REGISTER) -> int:
        """Add an input that Python computes with `fill`, and return its first register."""
        register = self.new_variables(size)
        self.inputs[register] = fill
        return register

    def add_character_value(self, value: Callable[[Symbols], StringFunction]) -> int:
        """Add a column with a value that Python computes once for each distinct character, and return its register."""
        self.character_values.append(value)
        self.needs_normal_form = True
        return self.add_step(CHARACTER_VALUE, detail=len(self.character_values) - 1)

    def add_constants(self, *numbers: float) -> int:
        """Add these constants, and return the position of the first."""
        self.constants += numbers
        return len(self.constants) - len(numbers)

    def add_routine(self, code: Code) -> int:
        """Add a routine, and return its entry point."""
        entry_point = len(self.code)
        self.needs_normal_form |= any(instruction.stream == CHARS for instruction in code)
        self.code += [*code, Instruction(END)]
        return entry_point
