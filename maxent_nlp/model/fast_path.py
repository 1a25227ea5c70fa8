"""The fast path: scoring one example in one compiled call, over memory that is used again.

It runs the kernels that a batch runs, so its scores are the same to the bit. An example that it cannot score is left
to a batch.
"""

from codecs import utf_32_le_encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from maxent_nlp.engine.one_example import (
    DONE,
    FREE_CELLS,
    MAX_CODES,
    NEEDS_A_BATCH,
    NEEDS_MARKS,
    NEEDS_NORMAL_FORMS,
    NEEDS_PREPARING,
    SUPPLIED,
    PlainSplitting,
    Splitting,
    find_features,
    irregular_tokens,
)
from maxent_nlp.engine.space import (
    CELL_BYTES,
    COLUMNS,
    FREE,
    LIMIT,
    RAW,
    ROW_STARTS,
    VALUES,
    batch_characters,
    column,
    put,
)
from maxent_nlp.engine.tables import PlainSharedArrays
from maxent_nlp.features.length_scaling import LengthScaling, scale_rows
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.objective.scores import gather
from maxent_nlp.runtime.arrays import Array, Bools, Floats, Ints
from maxent_nlp.runtime.jobs import Wait, current_policy
from maxent_nlp.runtime.kernels import MANY_CALLS, composite, in_background, runs_compiled
from maxent_nlp.text.characters import register_characters
from maxent_nlp.text.examples import Example
from maxent_nlp.text.hashtags import known_words
from maxent_nlp.text.normalize import normalize_all
from maxent_nlp.text.spans import Spans
from maxent_nlp.text.splitting import NO_MARKS, NO_PROTECTED_SPANS, joined_tokens
from maxent_nlp.text.string_index import StringIndex
from maxent_nlp.text.text_rows import TextRow
from maxent_nlp.text.tokens import Tokens


class _HasSpec(Protocol):
    @property
    def spec(self) -> FeatureSpec: ...


Owner = TypeVar("Owner", bound=_HasSpec)
Result = TypeVar("Result")
_NO_SCALING = LengthScaling(np.zeros(0, np.int8), np.zeros(0, np.float32), np.zeros(2))
_NO_FORMS = tuple(Spans.of([]))
_UNKNOWN = NEEDS_A_BATCH - 1  # what `_score` returns for an example that has no known feature
_MAX_TOKENS = 512  # a longer sentence goes in a batch
_CODE_BYTES = 4  # of one code point
_MAX_BYTES = MAX_CODES * _CODE_BYTES


class cached_when_serving(Generic[Owner, Result]):
    """A cached property that is None until the process turns out to be a server, and its value will be worth making.

    That is in `warm_up`, or when all that it needs is loaded. After many reads it is made in the background.
    """

    def __init__(self, make: Callable[[Owner], Result]) -> None:
        self._make = make

    def __get__(self, owner: Owner | None, _: type) -> Result | None:
        if owner is None:
            return None
        is_warming_up = current_policy().waits_for == Wait.COMPOSITES and runs_compiled()
        if is_warming_up or (_score.is_loaded and owner.spec.machine.is_indexed):
            return vars(owner).setdefault(self._make.__name__, self._make(owner))
        n_reads = vars(owner)["_n_reads"] = vars(owner).get("_n_reads", 0) + 1
        if n_reads > MANY_CALLS:
            in_background(id(owner), lambda: self._make_in_background(owner))
        return None

    def _make_in_background(self, owner: Owner) -> None:
        from maxent_nlp.runtime.compiling.locks import building_tables

        StringIndex(Spans.of([]))  # its kernel is compiled first, so that a fork need not wait for that too
        with building_tables():
            getattr(owner, self._make.__name__)


class _Parameters(NamedTuple):
    """What turns a row of features into scores."""

    n_bias_columns: int  # 0 or 1
    groups: Ints  # the fields of a `LengthScaling`; empty if there is none
    length_weights: Floats
    min_squared_lengths: Floats
    cell_starts: Ints  # the listed cells of the `WeightLayout`
    cell_labels: Ints
    cell_weights: Ints
    dense_weights: Floats
    listed_weights: Floats


_PlainParameters = tuple[int, Ints, Floats, Floats, Ints, Ints, Ints, Floats, Floats]


@dataclass(slots=True)
class Buffers:
    """The memory that one call works in, with its result. A later call overwrites it."""

    space: Ints
    codes: memoryview  # the bytes of the space from where an example's code points go
    scores: Floats  # (n_rows, n_labels): a row for the text or for each word, and perhaps spare rows
    best_label: int = 0  # of the first row; negative if the example was not scored
    is_unknown: bool = False  # whether it has no known feature


class FastPath:
    """A model that is set up to score one example in a call. Threads may share it: each call has buffers to itself."""

    def __init__(
        self, spec: FeatureSpec, layout: WeightLayout, weights: Floats,
        scaling: LengthScaling | None = None, unknown_scores: Floats | None = None,
    ) -> None:  # fmt: skip
        """Set a model up. A text with no known feature gets the `unknown_scores`, if there are any."""
        self._unknown_scores = unknown_scores
        self._machine = machine = spec.machine
        self._tokenize = tokenize = spec.tokenize
        self.has_inputs = bool(machine.program.inputs)  # whether Python must compute some columns from the tokens
        self._end_of_codes = machine.n_reserved + _MAX_BYTES // CELL_BYTES
        self._scores_shape = _MAX_TOKENS if spec.config.tagging else 1, layout.n_labels
        self._idle_buffers: list[Buffers] = []
        self._score: Callable[..., int] = self._score_until_compiled
        # These are plain tuples, because numba is slow to find the type of a named one. `_score` names them.
        self._shared_arrays = machine.shared_arrays()
        words = tuple(known_words())
        kinds = tokenize.kinds_needing_preparation, tokenize.kinds_needing_marks
        self._typed_splitting: PlainSplitting = tokenize.mode, *kinds, tokenize.repairs, words
        self._prepared_splitting: PlainSplitting = tokenize.mode, 0, 0, False, words
        self._supplied_splitting: PlainSplitting = SUPPLIED, 0, 0, False, words
        self._parameters = (
            int(spec.config.file.settings.bias),
            *(scaling or _NO_SCALING),
            layout.cell_starts,
            layout.cell_labels,
            layout.cell_weights,
            *layout.split(weights),
        )

    @staticmethod
    def suits(spec: FeatureSpec) -> bool:
        """Tell whether templates can take the fast path: not with real values, costly loops or several fields."""
        is_simple = spec.extractor.dtype is np.float32 and not spec.extractor.routines.program.costly_routines
        return is_simple and len(spec.config.text_columns.texts) == 1

    def score(
        self, example: str | TextRow | Sequence[str], read: Callable[[Buffers], Result], tokens: Tokens | None = None
    ) -> Result | None:
        """Score a classifier's text or a tagger's words, and return what `read` makes of the buffers.

        Return None if the example needs a batch, as one with no token does. `read` must copy what it keeps.
        `tokens` has the same words, and is needed with words if the program has inputs.
        """
        try:
            buffers = self._idle_buffers.pop()
        except IndexError:
            buffers = self._new_buffers()
        if isinstance(example, str):
            outcome = self._score_text(example, example, buffers)
        elif isinstance(example, TextRow):
            outcome = self._score_text(example.joined_text, example, buffers)
        else:
            outcome = self._score_words(example, tokens, buffers)
        buffers.is_unknown = outcome == _UNKNOWN
        if buffers.is_unknown:
            if self._unknown_scores is not None:
                buffers.scores[0] = self._unknown_scores
            outcome = int(buffers.scores[0].argmax())
        buffers.best_label = outcome
        result = read(buffers) if outcome >= 0 else None
        self._idle_buffers.append(buffers)
        return result

    def _new_buffers(self) -> Buffers:
        space = self._machine.new_space(FREE_CELLS)
        codes = space[self._machine.n_reserved :].data.cast("B")
        return Buffers(space, codes, np.empty(self._scores_shape))

    def _score_text(self, text: str, example: Example, buffers: Buffers) -> int:
        """Split and score an example's only text. Return as `_score` does."""
        if len(text) >= MAX_CODES:
            return NEEDS_A_BATCH
        first_free = self._end_of_codes
        if self.has_inputs:
            first_free = self._put_inputs(self._tokenize([example]), buffers.space)
        codes = utf_32_le_encode(text + "\n", "surrogatepass")[0]
        outcome = self._score_codes(codes, first_free, self._typed_splitting, buffers)
        if outcome != NEEDS_PREPARING:
            return outcome
        prepared_codes, marks, protected_spans, _ = self._tokenize.prepare([text])
        codes = prepared_codes.tobytes()
        return self._score_codes(codes, first_free, self._prepared_splitting, buffers, protected_spans, marks)

    def _score_words(self, words: Sequence[str], tokens: Tokens | None, buffers: Buffers) -> int:
        """Score a sentence that is already split. Return as `_score` does."""
        if len(words) > _MAX_TOKENS:
            return NEEDS_A_BATCH
        text = joined_tokens(words)
        codes = utf_32_le_encode(text)[0] if text.isascii() else register_characters(text)[0].tobytes()
        lengths = np.array([*map(len, words)], np.int64)
        first_free = self._put_inputs(tokens, buffers.space) if tokens else self._end_of_codes
        return self._score_codes(codes, first_free, self._supplied_splitting, buffers, lengths)

    def _put_inputs(self, tokens: Tokens, space: Ints) -> int:
        """Put the program's inputs in the space. Return the first free cell, or the end if they do not fit."""
        space[FREE], space[LIMIT] = self._end_of_codes, len(space)
        for register, fill in self._machine.program.inputs.items():
            if not put(space, register, fill(tokens, self._machine.symbols)):
                return len(space)
        return int(space[FREE])

    def _score_codes(
        self, codes: bytes, first_free: int, splitting: PlainSplitting, buffers: Buffers,
        spans: Ints = NO_PROTECTED_SPANS, marks: Array = NO_MARKS,
    ) -> int:  # fmt: skip
        """Score an example from its code points, with Python's help where it asks for that. Return as `_score` does."""
        n_bytes, space, forms = len(codes), buffers.space, _NO_FORMS
        if n_bytes > _MAX_BYTES:
            return NEEDS_A_BATCH
        while True:
            buffers.codes[:n_bytes] = codes  # each time, since repairing overwrites them
            outcome = self._score(
                space, n_bytes // _CODE_BYTES, first_free, splitting, self._shared_arrays,
                spans, marks, forms, self._parameters, buffers.scores,
            )  # fmt: skip
            if outcome >= NEEDS_PREPARING or outcome <= NEEDS_A_BATCH:
                return outcome
            if outcome == NEEDS_MARKS:
                marks = self._tokenize.word_marks(column(space.view(np.int32), space, RAW))
            elif outcome == NEEDS_NORMAL_FORMS:
                forms = tuple(Spans.of(normalize_all(irregular_tokens(space))))
            else:
                self._machine.characters.add(batch_characters(space))
                self._shared_arrays = self._machine.shared_arrays()

    def _score_until_compiled(self, *arguments: object) -> int:
        """Call `_score`. Once it is compiled, later calls go straight to its code, since their types are the same."""
        code = _score.code_for(arguments)
        if code is not None:
            self._score = code
        return (code or _score)(*arguments)


# Two choices of `read` for `FastPath.score`. The first saves the time of a Python call.
read_best_label: Callable[[Buffers], int] = attrgetter("best_label")


def read_scores(buffers: Buffers) -> tuple[Floats, Bools]:
    """Return a copy of the scores, since the next call overwrites them, and whether the text has no known feature."""
    return buffers.scores.copy(), np.array([buffers.is_unknown])


@composite
def _score(
    space: Ints, n_codes: int, first_free: int, splitting: PlainSplitting, shared_arrays: PlainSharedArrays,
    spans: Ints, marks: Array, irregular_forms: tuple[Ints, ...], parameters: _PlainParameters, scores: Floats,
) -> int:  # fmt: skip
    """Find the features of the example in the space, and fill `scores`.

    Return the best label of the first row, or a negative number: _UNKNOWN, or what the example needs first.
    """
    outcome = find_features(
        space, n_codes, first_free, Splitting(*splitting), shared_arrays, spans, marks, irregular_forms
    )
    if outcome != DONE:
        return outcome
    model = _Parameters(*parameters)
    starts = column(space, space, ROW_STARTS)
    columns = column(space.view(np.int32), space, COLUMNS)
    values = column(space.view(np.float32), space, VALUES)
    if len(model.groups):
        scale_rows(starts, columns, values, model.groups, model.length_weights, model.min_squared_lengths, values)
    n_labels = scores.shape[1]
    for row in range(len(starts) - 1):
        for label in range(n_labels):
            scores[row, label] = 0.0
    gather(
        starts, columns, values, model.cell_starts, model.cell_labels, model.cell_weights,
        model.dense_weights, model.listed_weights, scores,
    )  # fmt: skip
    if len(columns) <= model.n_bias_columns:
        return _UNKNOWN
    best_label = 0
    for label in range(n_labels):
        if scores[0, label] > scores[0, best_label]:
            best_label = label
    return best_label
