"""How a model was fitted. It is saved with the model, and is `training_` and the JSON of `train`."""

from typing import Any, TypedDict

from maxent_nlp.corpus.schema import SavedSchema


class TrainingReport(TypedDict, total=False):
    examples: int  # rows: texts or, in tagging, tokens
    label_counts: dict[str, int]  # of a classifier
    unit: str
    sentences: int
    sequence_model: str
    updates: int
    target: str | None  # the column of the corpus that was predicted
    file_columns: list[str]
    reading: SavedSchema  # the columns, separators and new label names with which its corpus was read

    trainer: str
    pairs: str
    l2: float
    l1: float
    calibration: float  # the factor that is in the weights
    outside_bias: float  # what was taken from the score of the tag O, to balance precision and recall
    encoder: str
    asked: float  # the share of held-out texts for which the encoder was run
    unlabelled: dict[str, Any]  # what was made of a pool
    iterations: int
    converged: bool
    stopped: str

    estimate: dict[str, Any] | None  # an `evaluation.estimates.Estimate`
    held_out_accuracy: float | None
    held_out_examples: int
    held_out_micro_f1: float
    held_out_accuracy_before: float  # of the model that was continued

    rule_support: dict[str, int]
    dead_templates: list[str]
    unseen_entries: dict[str, list[str]]
    dead_lexicons: list[str]
