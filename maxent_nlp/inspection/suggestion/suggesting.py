"""Which rule to write next, and which words the lexicons lack."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from maxent_nlp.configuring.sources import TemplateSource, templates_for
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.types import Labels, Texts
from maxent_nlp.errors import TrainingError
from maxent_nlp.inspection.suggestion.candidates import Candidates
from maxent_nlp.inspection.suggestion.rules import SuggestedRule, find_rules, recalibrated
from maxent_nlp.inspection.suggestion.search import Rows
from maxent_nlp.inspection.suggestion.template_file import parent_of, to_yaml
from maxent_nlp.inspection.suggestion.words import SuggestedWord, find_words
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.training.cross_validation import OutOfFold

_FOLDS = 5
_SEARCH_FOLDS = 3  # the others confirm


@dataclass(frozen=True)
class Suggestions:
    rules: list[SuggestedRule]  # the greatest gain first
    words: list[SuggestedWord]
    unit: str  # texts or tokens
    searched: int
    held_out: int
    extends: str | None
    _file: TemplateFile = field(repr=False)

    def to_yaml(self) -> str:
        """A template file: the current templates with the suggestions."""
        return to_yaml(self.extends, self._file, self.rules, self.words, self.unit)

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("unit", "searched", "held_out", "extends")} | {
            "rules": [{"feature": rule.feature} | asdict(rule) for rule in self.rules],
            "words": [*map(asdict, self.words)],
            "yaml": self.to_yaml(),
        }


def suggest(
    texts: Texts, labels: Labels | None = None, *, templates: TemplateSource | None = None, top: int = 10
) -> Suggestions:
    """Up to `top` rules that the model of `templates` lacks, and words for its lexicons.

    Gains are measured against out-of-fold probabilities, since a model fits its own training examples almost exactly.
    """
    if not (isinstance(top, int) and top >= 1):
        raise TrainingError(f"top must be a whole number, 1 or more, not {top!r}.")
    data = Dataset.of(texts, labels)
    file = templates_for(templates, data)
    experiment = OutOfFold(data, file, _FOLDS)
    data, log_p = experiment.data, experiment.predict(_FOLDS, is_rough=True)[1]
    # Neither a copy of a text nor a large weight is further evidence.
    _, groups, copies = np.unique(experiment.groups, return_inverse=True, return_counts=True)
    weights = (np.minimum(data.weights / data.weights.mean(), 1) / copies[groups]).repeat(data.lengths)
    searched = int(offsets(data.lengths)[experiment.fold_starts[_SEARCH_FOLDS]])
    rows = Rows(data.targets, weights, groups.repeat(data.lengths), np.arange(len(weights)) >= searched, data.classes)
    candidates, p = Candidates(experiment.spec, experiment.spec.tokenize(data.examples)), recalibrated(log_p, rows)
    rules = find_rules(candidates.patterns(), p, rows, max(top, 10))[:top]
    used = {name for template in file.templates for name in template.lexicon_names()}
    words = find_words(candidates, used, p, rows)
    unit = "tokens" if data.kind == "tagging" else "texts"
    return Suggestions(rules, words, unit, searched, len(weights) - searched, parent_of(templates, file), file)
