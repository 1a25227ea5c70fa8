"""Scoring one example in one compiled call, over memory that is used again. It runs the kernels that a batch runs."""

from codecs import utf_32_le_encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from maxent_nlp.engine import space as at
from maxent_nlp.engine.one_example import (
    DONE,
    FREE_CELLS,
    MOST_CODES,
    NEEDS_A_BATCH,
    NEEDS_CHARACTERS,
    NEEDS_PREPARING,
    SUPPLIED,
    find_features,
)
from maxent_nlp.engine.space import column
from maxent_nlp.features.length_scaling import Scaling, scale_rows
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import gather
from maxent_nlp.runtime.arrays import Array, Floats, Ints
from maxent_nlp.runtime.kernels import composite, fuses
from maxent_nlp.text.characters import FORMS, KINDS, register_characters
from maxent_nlp.text.splitting import NO_MARKS, NO_PROTECTED_SPANS, joined_tokens
from maxent_nlp.text.tokens import Tokens

Made = TypeVar("Made")
_NO_SCALING = Scaling(np.zeros(0, np.int8), np.zeros(0, np.float32), np.zeros(2))
MOST_TOKENS = 512


class once_fused(Generic[Made]):
    """A cached property that is None until composites are compiled. Reading it counts as a small call."""

    def __init__(self, make: Callable[[Any], Made]) -> None:
        self._make = make

    def __get__(self, model: Any, _: type) -> Made | None:
        return (
            vars(model).setdefault(self._make.__name__, self._make(model)) if model is not None and fuses(0) else None
        )


@dataclass(slots=True)
class Scratch:
    space: Ints
    codes: memoryview  # the bytes of its free cells
    scores: Floats  # (rows, n_labels), of the last example
    arguments: tuple[Any, ...] = ()  # of `_score`, from the space on


class OneAtATime:
    """Threads may share it: each call takes a `Scratch` from `spare`, and puts it back."""

    def __init__(self, spec: FeatureSpec, layout: WeightLayout, weights: Floats, scaling: Scaling | None) -> None:
        self._machine, self._tokenize = spec.machine, spec.tokenize
        self._shape = MOST_TOKENS if spec.config.tagging else 1, layout.n_labels
        self._how = (
            spec.tokenize.mode,
            spec.tokenize.troubling_kinds,
            spec.tokenize.repairs,
            NO_MARKS,
            NO_PROTECTED_SPANS,
        )
        cells = layout.cell_starts, layout.cell_labels, layout.cell_weights
        self._model = int(spec.config.file.settings.bias), *(scaling or _NO_SCALING), *cells, *layout.split(weights)
        self.has_inputs, self._first_free = bool(spec.machine.program.inputs), spec.machine.n_reserved + MOST_CODES // 2
        self.spare: list[Scratch] = []

    @staticmethod
    def of(
        spec: FeatureSpec, layout: WeightLayout, weights: Floats, scaling: Scaling | None = None
    ) -> "OneAtATime | None":
        """None if the templates have real values, or loops that must be counted first."""
        is_apt = spec.extractor.dtype is np.float32 and not spec.extractor.routines.program.costly
        return OneAtATime(spec, layout, weights, scaling) if is_apt else None

    def scratch(self) -> Scratch:
        try:
            return self.spare.pop()
        except IndexError:
            space = self._machine.new_space(FREE_CELLS)
            return self._bound(Scratch(space, space[self._machine.n_reserved :].data.cast("B"), np.empty(self._shape)))

    def _bound(self, scratch: Scratch) -> Scratch:
        characters = self._machine.characters
        tables = self._machine.pool, KINDS, FORMS, characters.rows, characters.table
        scratch.arguments = scratch.space, *tables, *self._model, scratch.scores
        return scratch

    def score_text(self, text: str, scratch: Scratch) -> int:
        """The best label; or a negative number, to ask for a batch. A text with no known feature gets that too."""
        if len(text) >= MOST_CODES:
            return NEEDS_A_BATCH
        first_free = self._filled(scratch, self._tokenize([text])) if self.has_inputs else self._first_free
        best = self._score(utf_32_le_encode(text + "\n", "surrogatepass")[0], first_free, self._how, scratch)
        if best == NEEDS_PREPARING:
            codes, marks, wholes, _ = self._tokenize.prepared([text])
            return self._score(codes.tobytes(), first_free, (self._how[0], 0, False, marks, wholes), scratch)
        return best

    def score_tokens(self, words: Sequence[str], tokens: Tokens | None, scratch: Scratch) -> bool:
        """Returns whether it could. `tokens` has the same words, and is needed only if the program has inputs."""
        if len(words) > MOST_TOKENS:
            return False
        text, how = joined_tokens(words), (SUPPLIED, 0, False, NO_MARKS, np.array([*map(len, words)], np.int64))
        codes = utf_32_le_encode(text)[0] if text.isascii() else register_characters(text)[0].tobytes()
        return self._score(codes, self._filled(scratch, tokens) if tokens else self._first_free, how, scratch) >= 0

    def _filled(self, scratch: Scratch, tokens: Tokens) -> int:
        """Put the inputs in. Returns the first free cell."""
        space, machine = scratch.space, self._machine
        space[at.FREE], space[at.LIMIT] = self._first_free, len(space)
        fit = all(
            at.put(space, register, fill(tokens, machine.symbols)) for register, fill in machine.program.inputs.items()
        )
        return int(space[at.FREE]) if fit else len(space)

    def _score(self, codes: bytes, first_free: int, how: tuple[int, int, bool, Array, Ints], scratch: Scratch) -> int:
        if len(codes) > 4 * MOST_CODES:
            return NEEDS_A_BATCH
        scratch.codes[: len(codes)] = codes
        best = _score(len(codes) // 4, first_free, *how, *scratch.arguments)
        if best == NEEDS_CHARACTERS:
            self._machine.characters.meet(scratch.space)
            return self._score(codes, first_free, how, self._bound(scratch))
        return best


@composite
def _score(
    n_codes: int, first_free: int, mode: int, troubling: int, repairs: bool, marks: Array, wholes: Ints,
    space: Ints, pool: Ints, kinds: Ints, forms: Ints, rows: Ints, table: Ints,
    n_constant: int, groups: Ints, length_weights: Floats, least: Floats,
    cell_starts: Ints, cell_labels: Ints, cell_weights: Ints, dense: Floats, listed: Floats, out: Floats,
) -> int:  # fmt: skip
    state = find_features(
        n_codes, first_free, mode, troubling, repairs, marks, wholes, space, pool, kinds, forms, rows, table
    )
    if state != DONE:
        return state
    starts, columns = column(space, space, at.ROW_STARTS), column(space.view(np.int32), space, at.COLUMNS)
    values = column(space.view(np.float32), space, at.VALUES)
    if len(columns) <= n_constant:
        return NEEDS_A_BATCH
    if len(groups):
        scale_rows(starts, columns, values, groups, length_weights, least, values)
    for row in range(len(starts) - 1):
        for label in range(out.shape[1]):
            out[row, label] = 0.0
    gather(starts, columns, values, cell_starts, cell_labels, cell_weights, dense, listed, out)
    best = 0
    for label in range(out.shape[1]):
        best = label if out[0, label] > out[0, best] else best
    return best
