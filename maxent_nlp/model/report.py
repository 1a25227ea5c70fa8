"""How a model was fitted. It is saved with the model, and is `training_` and the JSON of `train`."""

from typing import Any, TypedDict

from maxent_nlp.corpus.options import SavedSchema


class TrainingReport(TypedDict, total=False):
    """The facts of one fit. The keys are saved in model files and are public, so they must keep their names."""

    # The data
    examples: int  # rows: texts or, in tagging, tokens
    label_counts: dict[str, int]  # of a classifier
    unit: str  # what `examples` counts
    sentences: int
    sequence_model: str  # "crf" or "memm"
    updates: int  # how many times the model was continued on new examples
    target: str | None  # the column of the corpus that was predicted
    file_columns: list[str]
    reading: SavedSchema  # the columns, separators and new label names with which its corpus was read

    # The fit
    preset: str  # the templates, if held-out data chose them
    trainer: str
    pairs: str  # which (column, label) pairs have a weight
    l2: float
    l1: float
    calibration: float  # the factor by which the weights have been multiplied
    outside_bias: float  # what was taken from the score of the tag O, to balance precision and recall
    encoder: str
    asked: float  # the encoder call rate: the share of held-out texts for which the encoder was run
    unlabelled: dict[str, Any]  # how the pool of unlabelled texts was used
    iterations: int
    converged: bool
    stopped: str  # why the trainer stopped

    # Results on the held-out part
    estimate: dict[str, Any] | None  # an `evaluation.estimates.Estimate`
    held_out_accuracy: float | None
    held_out_examples: int
    held_out_sharing_a_text: int  # with the training side, because that text was too common to keep on one side
    hard_examples: int  # texts that `review` chose for the model's doubt, which are never held out
    held_out_micro_f1: float
    held_out_accuracy_before: float  # of the model that was continued

    # How much of the template file the training data used
    rule_support: dict[str, int]  # by rule, the number of rows in which it fired
    dead_templates: list[str]  # the user's templates that never fired
    unseen_entries: dict[str, list[str]]  # by lexicon, the user's entries with a word that no example had
    dead_lexicons: list[str]  # the lexicons whose entries were all unseen
