"""Which rule to write next, and which words the lexicons lack."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from maxent_nlp.errors import TrainingError
from maxent_nlp.estimators.templates import Templates, TemplateSource
from maxent_nlp.inspection.out_of_fold import as_corpus, default_source, make_folds
from maxent_nlp.inspection.suggestion.candidates import Candidates
from maxent_nlp.inspection.suggestion.rules import SuggestedRule, find_rules
from maxent_nlp.inspection.suggestion.search import Rows
from maxent_nlp.inspection.suggestion.template_file import parent_of, to_yaml
from maxent_nlp.inspection.suggestion.words import SuggestedWord, find_words
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import TemplateFile

_FOLDS = 5
_SEARCH_FOLDS = 3  # the others confirm
_TOLERANCE = 2e-2  # of the duality gap; residuals need no tighter fit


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


def suggest(texts: Any, labels: Any = None, *, templates: TemplateSource | None = None, top: int = 10) -> Suggestions:
    """Up to `top` rules that the model of `templates` lacks, and words for its lexicons.

    Gains are measured against out-of-fold probabilities, since a model fits its own training examples almost exactly.
    """
    if not (isinstance(top, int) and top >= 1):
        raise TrainingError(f"top must be a whole number, 1 or more, not {top!r}.")
    corpus = as_corpus(texts, labels)
    source = default_source(corpus) if templates is None else templates
    file = Templates.of(source).file
    folds = make_folds(corpus, file, _FOLDS, is_default=templates is None)
    log_p = folds.log_probabilities(_FOLDS, tol=_TOLERANCE)
    # Neither a copy of a text nor a large weight is further evidence.
    _, groups, copies = np.unique(folds.prints, return_inverse=True, return_counts=True)
    weights = (np.minimum(folds.example_weights / folds.example_weights.mean(), 1) / copies[groups]).repeat(
        folds.lengths
    )
    searched = int(folds.row_starts[_SEARCH_FOLDS])
    rows = Rows(folds.targets, weights, folds.groups, np.arange(len(weights)) >= searched, folds.classes)
    candidates = Candidates(folds.spec, folds.tokens())
    rules = find_rules(candidates.patterns(), log_p, rows, max(top, 10))[:top]
    used = {node.name for template in file.templates for node in template.nodes() if isinstance(node, tree.Lexicon)}
    words = find_words(candidates, used, rows)
    unit = "tokens" if folds.tagging else "texts"
    return Suggestions(rules, words, unit, searched, len(weights) - searched, parent_of(source), file)
