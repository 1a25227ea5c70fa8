"""What a model has learned: its strongest features, its rules, and the knowledge that training never used."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from maxent_nlp.features.extractor import BIAS
from maxent_nlp.features.names import column_name
from maxent_nlp.inspection.render import terminal
from maxent_nlp.model.files import Model, ModelSource, model_of
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime.arrays import Floats, Ints

_KIND_NAMES = {"multiclass": "classifier", "multi-label": "multi-label classifier", "tagging": "tagger"}
_MOST_ENTRIES_SHOWN = 20
Cells = tuple[Ints, Ints, Ints, Floats]  # of one label: column, previous tag, tag before that (or -1), weight


@dataclass(frozen=True)
class Weighted:
    feature: str
    weight: float


@dataclass(frozen=True)
class RuleSummary:
    name: str
    expression: str
    weights: dict[Any, float]  # by label; those that the rule cannot fire for are left out
    support: int | None  # training rows on which its condition held; None if the model does not record it


@dataclass(frozen=True, repr=False)
class Summary(terminal.Printable):
    kind: str
    n_features: int
    n_weights: int
    families: dict[str, int]  # name → number of features
    top_features: dict[Any, list[Weighted]]  # by label
    rules: list[RuleSummary]
    dead_templates: list[str]  # they fire on no training example
    dead_entries: dict[str, list[str]]  # by lexicon

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def rule_rows(self) -> list[tuple[str, str, str]]:
        def strongest(weights: dict[Any, float]) -> str:
            ranked = sorted(weights.items(), key=lambda pair: -abs(pair[1]))
            return ", ".join([f"{label} {weight:+.3f}" for label, weight in ranked[:4]] + ["…"] * (len(ranked) > 4))

        return [(r.name, "?" if r.support is None else f"{r.support:,}", strongest(r.weights)) for r in self.rules]

    def warnings(self) -> list[str]:
        lines = [f"Fires on no training example: {name}" for name in self.dead_templates]
        for name, entries in self.dead_entries.items():
            more = f", and {len(entries) - _MOST_ENTRIES_SHOWN:,} more" * (len(entries) > _MOST_ENTRIES_SHOWN)
            lines.append(f"Entries of {name} never met in training: {', '.join(entries[:_MOST_ENTRIES_SHOWN])}{more}")
        return lines

    def render(self, colour: bool = False) -> str:
        sizes = f"{len(self.top_features):,} labels, {self.n_features:,} features, {self.n_weights:,} weights"
        sections = [f"A {self.kind}: {sizes}"]
        if self.families:
            sections.append(
                terminal.table([("family", "features"), *((k, f"{n:,}") for k, n in self.families.items())])
            )
        for label, features in self.top_features.items():
            if features:
                rows = [(f"{feature.weight:+.3f}", feature.feature) for feature in features]
                sections.append(terminal.table([("weight", f"for {label}"), *rows], left=(1,)))
        if self.rules:
            sections.append(terminal.table([("rule", "support", "weights"), *self.rule_rows()], left=(0, 2)))
        return "\n\n".join(filter(None, [*sections, "\n".join(map(terminal.one_line, self.warnings()))]))


def inspect(estimator: ModelSource, top: int = 10) -> Summary:
    """The `top` largest weights for each label, every rule, and what was dead in training. No corpus is needed."""
    terminal.check_top(top)
    model = model_of(estimator)
    spec, training = model.spec, model.training
    families = {template.name: 0 for template in spec.config.file.templates if template.is_family}
    rules = {template.name: template for template in spec.config.file.templates if not template.is_family}
    is_rule, is_bias = np.zeros((2, spec.n_columns), bool)
    for block, columns in spec.spans():
        is_bias[columns] = block.template is BIAS
        is_rule[columns] = block.template is not BIAS and not block.template.is_family
        if block.template.is_family:
            families[block.template.name] += columns.stop - columns.start
    top_features = {}
    rule_weights: dict[str, dict[Any, float]] = {name: {} for name in rules}
    for label, (numbers, previous, earlier, weights) in zip(model.classes, _cells_by_label(model), strict=True):
        candidates = np.flatnonzero((weights > 0) & ~is_bias[numbers])
        if len(candidates) > top:
            candidates = candidates[np.argpartition(-weights[candidates], top)[:top]]
        top_features[label] = [
            Weighted(column_name(spec, numbers[n], previous[n], earlier[n]), float(weights[n]))
            for n in sorted(candidates.tolist(), key=lambda n: (-weights[n], n))
        ]
        for n in np.flatnonzero(is_rule[numbers]).tolist():
            rule_weights[spec.block_of(numbers[n]).template.name][label] = float(weights[n])
    support = training.get("rule_support", {})
    return Summary(
        _KIND_NAMES[model.kind],
        spec.n_columns,
        len(model.weights),
        families,
        top_features,
        [RuleSummary(name, rule.source, rule_weights[name], support.get(name)) for name, rule in rules.items()],
        list(training.get("dead_templates", [])),
        dict(training.get("unseen_entries", {})),
    )


def _cells_by_label(model: Model) -> Iterator[Cells]:
    if isinstance(model, TaggingModel):
        columns, previous, earlier, labels, weights = model.weight_table()
        for number in range(len(model.classes)):
            own = labels == number
            yield columns[own], previous[own], earlier[own], weights[own]
        return
    layout = model.layout
    dense = layout.split(model.weights)[0]
    owners, labels, index = layout.cells(np.arange(layout.n_dense, layout.n_columns))
    for number in range(len(model.classes)):
        own = labels == number
        columns = np.concatenate([np.arange(layout.n_dense), owners[own] + layout.n_dense])
        none = np.full(len(columns), -1)
        yield columns, none, none, np.concatenate([dense[:, number], model.weights[index[own]]])
