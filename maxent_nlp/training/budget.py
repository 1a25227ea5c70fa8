"""Dividing a memory budget, and refusing what cannot fit in it."""

from typing import NamedTuple

from maxent_nlp.data.batches import MAX_BATCH_SCORES
from maxent_nlp.errors import TrainingError
from maxent_nlp.runtime.memory import COLUMN_BYTES, MB, allowed_bytes, budget_with_spare, spare_bytes
from maxent_nlp.store.plan import MemoryPlan
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.trainers.registry import TRAINERS, shortlist_length
from maxent_nlp.training.options import Options

LISTED_BYTES = 100  # what a weight costs more when not every pair has one
RESIDENT_BYTES_PER_ENTRY = 16  # of a matrix in memory: a column, a value and its scaled copy, with their slack
FEW_COLUMNS = 500_000  # with more, the memory that one stage frees is worth handing back before the next
MANY_LABELS = 100  # from here on, most (column, label) pairs are never seen
JOINED_BYTES_PER_WEIGHT = 12  # of a multi-label model: each label's weights, and their copies while they are joined
MAX_HELD_OUT = 5_000  # examples; they stay in memory even in training from disk
_MIN_BUDGET = 640 * MB  # for training from disk
_IDLE_BYTES = 256 * MB  # the interpreter, numba and the tokenizer's tables
_SHARD_ENTRIES = 600_000  # sdca keeps 32 shards open: 150 MB
_WORDS_PER_CHARACTER = 0.25
_SLICE_LENGTH = 8
_IN_MEMORY_BYTES_PER_ENTRY = 24
_IN_MEMORY_BYTES_PER_CHARACTER = 30  # the text itself, and the counts of a vocabulary that grows with it
_VOCABULARY_BYTES_PER_NODE = 250  # with room to grow, rehash and prune
_TASK_BYTES = 200 * MB  # counting or featurising one part
_USUAL_PAIRS_PER_COLUMN = 8
_MAX_SHARE_FOR_EXAMPLES = 0.7  # of the spare memory; the rest is for the features and their weights
_SPLIT_BYTES_PER_EXAMPLE = 160  # finding near-copies takes this, besides the memory that shards will later use
_HELD_OUT_SHARE = 0.2  # at most
_HELD_OUT_BYTES_PER_CHARACTER = 6
_HELD_OUT_BYTES_PER_SCORE = 8


class CorpusSize(NamedTuple):
    """What the memory for training on a corpus depends on."""

    n_examples: int
    n_rows: int  # the examples, or a tagger's tokens
    n_characters: int
    n_labels: int
    n_problems: int  # one for each label if a text may have several, and else 1

    @property
    def labels_per_problem(self) -> int:
        return 2 if self.n_problems > 1 else self.n_labels


def entries_per_character(file: TemplateFile) -> float:
    """Estimate from the templates alone how many matrix entries each character of text gives, erring high."""
    families = [template for template in file.templates if template.is_family]
    return max(sum(map(_family_entries_per_character, families)), _WORDS_PER_CHARACTER)


def _family_entries_per_character(template: Template) -> float:
    nodes = list(template.nodes())
    reads_characters = any(getattr(node, "name", None) == "char" for node in nodes)
    density = 1.0 if reads_characters else _WORDS_PER_CHARACTER
    for node in nodes:
        if isinstance(node, tree.Ngrams):
            density *= node.longest - node.shortest + 1
    return density * (_SLICE_LENGTH if any(isinstance(node, tree.Slice) for node in nodes) else 1)


def row_bytes(trainer: str, options: Options, n_labels: int) -> int:
    """Return the memory that a trainer keeps for each row, apart from its features."""
    length = shortlist_length(n_labels, options.final_tolerance(trainer, has_many_rows=True))
    return TRAINERS[trainer].row_bytes(n_labels if length is None else 2 * length)  # a shortlist has labels and masses


def in_memory_bytes(density: float, characters: int, n_rows: int, n_labels: int, options: Options) -> int:
    """Estimate what a corpus that is read whole takes in training, apart from the weights.

    `density` is its `entries_per_character`.
    """
    per_character = density * _IN_MEMORY_BYTES_PER_ENTRY + _IN_MEMORY_BYTES_PER_CHARACTER
    per_row = max(row_bytes(trainer, options, n_labels) for trainer in TRAINERS)
    return int(characters * per_character) + n_rows * per_row + _held_out_score_bytes(n_rows, n_labels)


def require_room(n_weights: int, weight_bytes: int, other_bytes: int = 0, has_all_pairs: bool = False) -> None:
    """Refuse a model that would not fit in memory, before its weights are allocated."""
    needed_bytes, budget = other_bytes + n_weights * weight_bytes, allowed_bytes()
    if needed_bytes > max(budget - _IDLE_BYTES, spare_bytes(budget)):
        fewer_pairs = "--pairs observed, " if has_all_pairs else ""
        raise TrainingError(
            f"The model would not fit in memory: training {n_weights:,} weights needs --memory "
            f"{budget_with_spare(needed_bytes) // MB}M, and {budget / MB:,.0f} MB are allowed. "
            f"Or use {fewer_pairs}a higher min_count, or fewer templates."
        )


def plan_for(file: TemplateFile, options: Options, trainer: str, size: CorpusSize) -> MemoryPlan:
    """Plan a training from disk, or refuse a budget that is too small for it."""
    budget = allowed_bytes()
    if budget < _least_budget(trainer, options, size):
        raise TrainingError(_too_small_message(budget, trainer, options, size))
    spare = spare_bytes(budget)
    column_room = spare - _example_bytes(trainer, options, size)
    return MemoryPlan(
        shard_characters=max(int(_SHARD_ENTRIES / entries_per_character(file)), 1),
        shard_rows=max(MAX_BATCH_SCORES // size.n_labels, 1),
        max_nodes=spare // _VOCABULARY_BYTES_PER_NODE,
        max_columns=int(0.95 * column_room) // _column_bytes(trainer, options, size),
        max_tasks=1 + spare // 2 // _TASK_BYTES,  # the first is part of the runtime's share
    )


def _column_bytes(trainer: str, options: Options, size: CorpusSize) -> int:
    """Return the memory for one column and its weights."""
    weight_bytes = TRAINERS[trainer].weight_bytes
    all_weight_bytes = size.labels_per_problem * weight_bytes
    if options.pairs != "all":
        all_weight_bytes = min(all_weight_bytes, _USUAL_PAIRS_PER_COLUMN * (weight_bytes + LISTED_BYTES))
    joined_bytes = JOINED_BYTES_PER_WEIGHT * min(size.n_problems, MANY_LABELS) if size.n_problems > 1 else 0
    return COLUMN_BYTES + all_weight_bytes + joined_bytes


def _example_bytes(trainer: str, options: Options, size: CorpusSize) -> int:
    """Return the memory that the examples take while their features are on disk. Held-out ones are kept whole."""
    held_out_share = min(_HELD_OUT_SHARE, MAX_HELD_OUT / size.n_examples)
    text_bytes = int(held_out_share * size.n_characters * _HELD_OUT_BYTES_PER_CHARACTER)
    score_bytes = _held_out_score_bytes(size.n_examples, size.labels_per_problem)
    return size.n_rows * row_bytes(trainer, options, size.labels_per_problem) + text_bytes + score_bytes


def _held_out_score_bytes(n_examples: int, n_labels: int) -> int:
    return min(n_examples // 2, MAX_HELD_OUT) * n_labels * _HELD_OUT_BYTES_PER_SCORE


def _least_budget(trainer: str, options: Options, size: CorpusSize) -> int:
    to_train = _example_bytes(trainer, options, size) / _MAX_SHARE_FOR_EXAMPLES
    return max(budget_with_spare(max(to_train, size.n_examples * _SPLIT_BYTES_PER_EXAMPLE)), _MIN_BUDGET)


def _too_small_message(budget: int, trainer: str, options: Options, size: CorpusSize) -> str:
    message = (
        f"Training on {size.n_examples:,} examples with {size.n_labels:,} labels needs --memory "
        f"{_least_budget(trainer, options, size) // MB}M or more, and {budget / MB:,.0f} MB are allowed."
    )
    lighter = next(name for name, other in TRAINERS.items() if other.has_penalty and not other.keeps_duals)
    if _least_budget(lighter, options, size) <= budget:
        message += f" --trainer {lighter} would fit, but takes many times as long."
    return message
