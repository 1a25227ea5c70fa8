"""Suggesting which rule to write next, and which words the lexicons lack."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from maxent_nlp.configuring.sources import TemplateSource
from maxent_nlp.data.batches import job_on
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.python_inputs import Labels, Texts
from maxent_nlp.errors import CorpusError, TrainingError
from maxent_nlp.inspection.suggestion.candidates import PatternCounter
from maxent_nlp.inspection.suggestion.rules import SuggestedRule, find_rules, recalibrated
from maxent_nlp.inspection.suggestion.search import LabelledRows
from maxent_nlp.inspection.suggestion.template_file import name_for_extends, to_yaml
from maxent_nlp.inspection.suggestion.words import SuggestedWord, find_words
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.choosing import settle
from maxent_nlp.training.out_of_fold import OutOfFold

_FOLDS = 5
_SEARCH_FOLDS = 3  # the other folds confirm what is found


@dataclass(frozen=True)
class Suggestions:
    """Rules and lexicon entries that were found on some folds of a corpus, and confirmed on the others."""

    rules: list[SuggestedRule]  # the greatest gain first
    words: list[SuggestedWord]
    unit: str  # texts or tokens
    searched: int
    held_out: int
    extends: str | None
    _file: TemplateFile = field(repr=False)

    def to_yaml(self) -> str:
        """Return a template file that has the current templates with the suggestions."""
        return to_yaml(self.extends, self._file, self.rules, self.words, self.unit)

    def to_dict(self) -> dict[str, Any]:
        """Return what `suggest --json` prints."""
        return {
            "unit": self.unit,
            "searched": self.searched,
            "held_out": self.held_out,
            "extends": self.extends,
            "rules": [{"feature": rule.feature} | asdict(rule) for rule in self.rules],
            "words": [asdict(word) for word in self.words],
            "yaml": self.to_yaml(),
        }


def suggest(
    texts: Texts, labels: Labels | None = None, *, templates: TemplateSource | None = None, top: int = 10
) -> Suggestions:
    """Find up to `top` rules that the model of `templates` lacks, and words for its lexicons.

    Gains are measured against out-of-fold probabilities, since a model fits its own training examples almost exactly.
    """
    if not (isinstance(top, int) and top >= 1):
        raise TrainingError(f"top must be a whole number, 1 or more, not {top!r}.")
    data, file = settle(Dataset.of(texts, labels), templates)
    if data.kind == "multi-label":
        raise CorpusError("suggest needs one label for each text, or one tag for each token; not several labels.")
    experiment = OutOfFold(data, file, _FOLDS, is_rough=True)
    rows = _rows_of(experiment)
    log_probabilities = experiment.predict(_FOLDS).log_probabilities[:, 0]  # of the task's one problem
    probabilities = recalibrated(log_probabilities, rows)
    lexicons_in_use = {name for template in file.templates for name in template.lexicon_names()}
    with job_on(data.examples):
        candidates = PatternCounter(experiment.spec, experiment.spec.tokenize(experiment.data.examples))
        rules = find_rules(candidates.patterns(), probabilities, rows, max(top, 10))[:top]
        words = find_words(candidates, lexicons_in_use, probabilities, rows)
    n_searched = _n_searched_rows(experiment)
    return Suggestions(
        rules=rules,
        words=words,
        unit="tokens" if data.kind == "tagging" else "texts",
        searched=n_searched,
        held_out=len(experiment.data.targets) - n_searched,
        extends=name_for_extends(templates, file),
        _file=file,
    )


def _n_searched_rows(experiment: OutOfFold) -> int:
    return int(offsets(experiment.data.lengths)[experiment.fold_starts[_SEARCH_FOLDS]])


def _rows_of(experiment: OutOfFold) -> LabelledRows:
    """Return the rows to search and to confirm on. Neither a copy of a text nor a large weight is further evidence."""
    data = experiment.data
    _, groups, group_sizes = np.unique(experiment.groups, return_inverse=True, return_counts=True)
    weights = np.minimum(data.weights / data.weights.mean(), 1) / group_sizes[groups]
    is_held_out = np.arange(len(data.targets)) >= _n_searched_rows(experiment)
    return LabelledRows(
        data.targets, weights.repeat(data.lengths), groups.repeat(data.lengths), is_held_out, data.classes
    )
