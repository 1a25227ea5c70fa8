"""Dividing a memory budget, and refusing what cannot fit in it."""

from maxent_nlp.errors import TrainingError
from maxent_nlp.runtime.memory import COLUMN_BYTES, MB, allowed_bytes, spare_bytes
from maxent_nlp.store.plan import MemoryPlan
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.trainers.registry import TRAINERS
from maxent_nlp.training.options import Options

LISTED_BYTES = 100  # what a weight costs more when not every pair has one
RESIDENT_BYTES_PER_ENTRY = 16  # of a matrix in memory: a column, a value and its scaled copy, with their slack
FEW_COLUMNS = 500_000  # with more, the memory that one stage frees is worth handing back before the next
MIN_BUDGET = 640 * MB  # for training from disk
_SHARD_ENTRIES = 600_000  # sdca keeps 32 shards open: 150 MB
_SHARD_SCORES = 1_000_000  # rows × labels
_WORDS_PER_CHARACTER = 0.25
_SLICE_LENGTH = 8
_IN_MEMORY_BYTES_PER_ENTRY = 24
_IN_MEMORY_BYTES_PER_CHARACTER = 30  # the text itself, and the counts of a vocabulary that grows with it
_VOCABULARY_BYTES_PER_NODE = 250  # with room to grow, rehash and prune
_TASK_BYTES = 200 * MB  # counting or featurising one part
_USUAL_PAIRS_PER_COLUMN = 8
_MAX_SHARE_FOR_DUALS = 0.7  # of the spare memory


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


def in_memory_bytes(density: float, characters: int, n_rows: int, n_labels: int) -> int:
    """Estimate what a corpus that is read whole takes in training, apart from the weights.

    `density` is its `entries_per_character`.
    """
    per_character = density * _IN_MEMORY_BYTES_PER_ENTRY + _IN_MEMORY_BYTES_PER_CHARACTER
    return int(characters * per_character) + n_rows * max(trainer.row_bytes(n_labels) for trainer in TRAINERS.values())


def require_room(n_weights: int, weight_bytes: int, other_bytes: int = 0, has_all_pairs: bool = False) -> None:
    """Refuse a model that would not fit in memory, before its weights are allocated."""
    needed_bytes = other_bytes + n_weights * weight_bytes
    if needed_bytes > allowed_bytes():
        fewer_pairs = "--pairs observed, " if has_all_pairs else ""
        raise TrainingError(
            f"The model would not fit in memory: {n_weights:,} weights need about {needed_bytes / MB:,.0f} MB to "
            f"train, and {allowed_bytes() / MB:,.0f} MB are allowed. "
            f"Use {fewer_pairs}a higher min_count, or fewer templates."
        )


def plan_for(file: TemplateFile, options: Options, trainer: str, n_rows: int, n_labels: int) -> tuple[str, MemoryPlan]:
    """Plan a training from disk. Return the trainer too: another one, if this one's duals would not fit in memory."""
    budget = allowed_bytes()
    spare = spare_bytes(budget)
    dual_bytes = n_rows * TRAINERS[trainer].row_bytes(n_labels)
    if dual_bytes > _MAX_SHARE_FOR_DUALS * spare:
        lighter = next(name for name, other in TRAINERS.items() if other.has_penalty and not other.keeps_duals)
        if options.trainer:
            raise TrainingError(
                f"The trainer '{trainer}' needs about {dual_bytes / MB:,.0f} MB for {n_rows:,} examples with "
                f"{n_labels:,} labels, which is too much of {budget / MB:,.0f} MB. Use '{lighter}', or more --memory."
            )
        trainer, dual_bytes = lighter, 0
    weight_bytes = TRAINERS[trainer].weight_bytes
    weight_bytes_per_column = n_labels * weight_bytes
    if options.pairs != "all":
        weight_bytes_per_column = min(weight_bytes_per_column, _USUAL_PAIRS_PER_COLUMN * (weight_bytes + LISTED_BYTES))
    return trainer, MemoryPlan(
        shard_characters=max(int(_SHARD_ENTRIES / entries_per_character(file)), 1),
        shard_rows=max(_SHARD_SCORES // n_labels, 1),
        max_nodes=spare // _VOCABULARY_BYTES_PER_NODE,
        max_columns=int(0.95 * (spare - dual_bytes)) // (COLUMN_BYTES + weight_bytes_per_column),
        max_tasks=max(budget // 2 // _TASK_BYTES, 1),
    )
