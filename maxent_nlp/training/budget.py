"""Dividing a memory budget, and refusing what cannot fit in it."""

from maxent_nlp.errors import TrainingError
from maxent_nlp.runtime.memory import COLUMN_BYTES, MB, allowed_bytes, spare_bytes
from maxent_nlp.store.plan import Plan
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.trainers.registry import TRAINERS
from maxent_nlp.training.options import Options

LISTED_BYTES = 100  # what a weight costs more when not every pair has one
LEAST_BUDGET = 640 * MB
_SHARD_ENTRIES = 600_000  # sdca keeps 32 shards open: 150 MB
_SHARD_SCORES = 1_000_000  # rows × labels
_WORDS_PER_CHARACTER = 0.25
_SLICE_LENGTH = 8
_IN_MEMORY_BYTES_PER_ENTRY = 24
_IN_MEMORY_BYTES_PER_CHARACTER = 30  # the text itself, and the tally of a vocabulary that grows with it
_TALLY_BYTES_PER_NODE = 250  # with room to grow, rehash and prune
_TASK_BYTES = 200 * MB  # counting or featurising one part
_USUAL_PAIRS_PER_COLUMN = 8


def entries_per_character(file: TemplateFile) -> float:
    """A rough bound on the size of the matrix, from the templates alone."""
    return max(sum(_density(template) for template in file.templates if template.is_family), _WORDS_PER_CHARACTER)


def _density(template: Template) -> float:
    nodes = list(template.nodes())
    density = 1.0 if any(getattr(node, "name", None) == "char" for node in nodes) else _WORDS_PER_CHARACTER
    for node in nodes:
        if isinstance(node, tree.Ngrams):
            density *= node.longest - node.shortest + 1
    return density * (_SLICE_LENGTH if any(isinstance(node, tree.Slice) for node in nodes) else 1)


def in_memory_bytes(density: float, characters: int, n_rows: int, n_labels: int) -> int:
    """What a corpus that is read whole takes in training, apart from the weights."""
    per_character = density * _IN_MEMORY_BYTES_PER_ENTRY + _IN_MEMORY_BYTES_PER_CHARACTER
    return int(characters * per_character) + n_rows * max(trainer.row_bytes(n_labels) for trainer in TRAINERS.values())


def require_room(n_weights: int, weight_bytes: int, other_bytes: int = 0, has_all_pairs: bool = False) -> None:
    """Refuse a model before its weights are allocated."""
    if (needed := other_bytes + n_weights * weight_bytes) > allowed_bytes():
        raise TrainingError(
            f"The model would not fit in memory: {n_weights:,} weights need about {needed / MB:,.0f} MB to train, and "
            f"{allowed_bytes() / MB:,.0f} MB are allowed. "
            f"Use {'--pairs observed, ' if has_all_pairs else ''}a higher min_count, or fewer templates."
        )


def plan_for(file: TemplateFile, options: Options, trainer: str, n_rows: int, n_labels: int) -> tuple[str, Plan]:
    """The plan for training from disk; and `trainer`, or another if that one's state for each row would not fit."""
    budget = allowed_bytes()
    spare = spare_bytes(budget)
    if (rows := n_rows * TRAINERS[trainer].row_bytes(n_labels)) > 0.7 * spare:
        lighter = next(name for name, other in TRAINERS.items() if other.has_penalty and not other.keeps_duals)
        if options.trainer:
            raise TrainingError(
                f"The trainer '{trainer}' needs about {rows / MB:,.0f} MB for {n_rows:,} examples with "
                f"{n_labels:,} labels, which is too much of {budget / MB:,.0f} MB. Use '{lighter}', or more --memory."
            )
        trainer, rows = lighter, 0
    weights = n_labels * TRAINERS[trainer].weight_bytes
    if options.pairs != "all":
        weights = min(weights, _USUAL_PAIRS_PER_COLUMN * (TRAINERS[trainer].weight_bytes + LISTED_BYTES))
    return trainer, Plan(
        shard_characters=max(int(_SHARD_ENTRIES / entries_per_character(file)), 1),
        shard_rows=max(_SHARD_SCORES // n_labels, 1),
        most_nodes=spare // _TALLY_BYTES_PER_NODE,
        most_columns=int(0.95 * (spare - rows)) // (COLUMN_BYTES + weights),
        most_tasks=max(budget // 2 // _TASK_BYTES, 1),
    )
