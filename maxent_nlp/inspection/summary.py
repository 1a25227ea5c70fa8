"""What a model has learned: its strongest features, its rules, and the knowledge that training never used."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.features.extractor import BIAS
from maxent_nlp.features.names import column_name
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.inspection.render import terminal
from maxent_nlp.model.files import Model, ModelSource, resolve_model
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime.arrays import Bools, Floats, Ints

_KIND_NAMES = {"multiclass": "classifier", "multi-label": "multi-label classifier", "tagging": "tagger"}
_MAX_ENTRIES_SHOWN = 20  # of a lexicon's unused entries
_MAX_WEIGHTS_SHOWN = 4  # of a rule


@dataclass(frozen=True)
class WeightedFeature:
    """A feature's name, with its weight for one label."""

    feature: str
    weight: float


@dataclass(frozen=True)
class RuleSummary:
    """A rule, with the weights that it learned."""

    name: str
    expression: str
    weights: dict[Label, float]  # by label; those that the rule cannot fire for are left out
    support: int | None  # training rows on which its condition held; None if the model does not record it


@dataclass(frozen=True, repr=False)
class ModelSummary(terminal.Printable):
    """The result of `inspect`."""

    kind: str
    n_features: int
    n_weights: int
    families: dict[str, int]  # name → number of features
    top_features: dict[Label, list[WeightedFeature]]  # by label
    rules: list[RuleSummary]
    dead_templates: list[str]  # they fire on no training example
    dead_entries: dict[str, list[str]]  # by lexicon: the entries that occur in no training example

    def to_dict(self) -> dict[str, Any]:
        """Return the summary as data for JSON."""
        return asdict(self)

    def rule_rows(self) -> list[tuple[str, str, str]]:
        """Return a table's row for each rule: its name, its support and its strongest weights."""
        return [
            (rule.name, "?" if rule.support is None else f"{rule.support:,}", _strongest_weights(rule.weights))
            for rule in self.rules
        ]

    def warnings(self) -> list[str]:
        """Return a line for each template that training never used, and for each lexicon with such entries."""
        lines = [f"Fires on no training example: {name}" for name in self.dead_templates]
        for name, entries in self.dead_entries.items():
            line = f"Entries of {name} never met in training: {', '.join(entries[:_MAX_ENTRIES_SHOWN])}"
            if len(entries) > _MAX_ENTRIES_SHOWN:
                line += f", and {len(entries) - _MAX_ENTRIES_SHOWN:,} more"
            lines.append(line)
        return lines

    def render(self, colour: bool = False) -> str:
        """Return the summary as text for a terminal. It uses no colour."""
        sizes = f"{len(self.top_features):,} labels, {self.n_features:,} features, {self.n_weights:,} weights"
        sections = [f"A {self.kind}: {sizes}"]
        if self.families:
            rows = [(family, f"{n_features:,}") for family, n_features in self.families.items()]
            sections.append(terminal.table([("family", "features"), *rows]))
        for label, features in self.top_features.items():
            if features:
                rows = [(f"{feature.weight:+.3f}", feature.feature) for feature in features]
                sections.append(terminal.table([("weight", f"for {label}"), *rows], left=(1,)))
        if self.rules:
            sections.append(terminal.table([("rule", "support", "weights"), *self.rule_rows()], left=(0, 2)))
        if warnings := self.warnings():
            sections.append("\n".join(terminal.one_line(line) for line in warnings))
        return "\n\n".join(sections)


def _strongest_weights(weights: dict[Label, float]) -> str:
    ranked = sorted(weights.items(), key=lambda pair: -abs(pair[1]))
    shown = [f"{label} {weight:+.3f}" for label, weight in ranked[:_MAX_WEIGHTS_SHOWN]]
    if len(ranked) > len(shown):
        shown.append("…")
    return ", ".join(shown)


class _LabelCells(NamedTuple):
    """The weights of one label, each with the column and the earlier tags that it is for."""

    columns: Ints
    previous: Ints  # the tag y[i-1], or -1 for any
    before_previous: Ints  # the tag y[i-2], or -1 for any
    weights: Floats


def inspect(estimator: ModelSource, top: int = 10) -> ModelSummary:
    """Summarise a model: the `top` largest weights for each label, every rule, and what training never used.

    No corpus is needed.
    """
    terminal.check_top(top)
    model = resolve_model(estimator)
    spec, training = model.spec, model.training
    rules = {template.name: template for template in spec.config.file.templates if not template.is_family}
    is_bias = spec.columns_where(lambda block: block.template is BIAS)
    is_rule = spec.columns_where(lambda block: not block.template.is_family) & ~is_bias
    top_features = {}
    rule_weights: dict[str, dict[Label, float]] = {name: {} for name in rules}
    for label, cells in zip(model.classes, _cells_by_label(model), strict=True):
        top_features[label] = _top_features(spec, cells, is_bias, top)
        for cell in np.flatnonzero(is_rule[cells.columns]).tolist():
            template = spec.block_of(cells.columns[cell]).template
            rule_weights[template.name][label] = float(cells.weights[cell])
    support = training.get("rule_support", {})
    return ModelSummary(
        kind=_KIND_NAMES[model.kind],
        n_features=spec.n_columns,
        n_weights=len(model.weights),
        families=_family_sizes(spec),
        top_features=top_features,
        rules=[RuleSummary(name, rule.source, rule_weights[name], support.get(name)) for name, rule in rules.items()],
        dead_templates=list(training.get("dead_templates", [])),
        dead_entries=dict(training.get("unseen_entries", {})),
    )


def _family_sizes(spec: FeatureSpec) -> dict[str, int]:
    sizes = {template.name: 0 for template in spec.config.file.templates if template.is_family}
    for block, columns in spec.block_columns():
        if block.template.is_family:
            sizes[block.template.name] += columns.stop - columns.start
    return sizes


def _top_features(spec: FeatureSpec, cells: _LabelCells, is_bias: Bools, top: int) -> list[WeightedFeature]:
    """Return the features with the `top` largest positive weights, the largest first. The bias is left out."""
    columns, previous, before_previous, weights = cells
    largest = np.flatnonzero((weights > 0) & ~is_bias[columns])
    if len(largest) > top:
        largest = largest[np.argpartition(-weights[largest], top)[:top]]
    return [
        WeightedFeature(column_name(spec, columns[n], previous[n], before_previous[n]), float(weights[n]))
        for n in sorted(largest.tolist(), key=lambda n: (-weights[n], n))
    ]


def _cells_by_label(model: Model) -> Iterator[_LabelCells]:
    """Yield the cells of each label, in the order of `model.classes`."""
    if isinstance(model, TaggingModel):
        columns, previous, before_previous, labels, weights = model.weight_table()
        for label in range(len(model.classes)):
            of_label = labels == label
            yield _LabelCells(columns[of_label], previous[of_label], before_previous[of_label], weights[of_label])
        return
    layout = model.layout
    dense_weights = layout.split(model.weights)[0]
    listed_columns, labels, weight_indices = layout.cells(np.arange(layout.n_dense, layout.n_columns))
    for label in range(len(model.classes)):
        of_label = labels == label
        columns = np.concatenate([np.arange(layout.n_dense), listed_columns[of_label] + layout.n_dense])
        weights = np.concatenate([dense_weights[:, label], model.weights[weight_indices[of_label]]])
        any_tag = np.full(len(columns), -1)
        yield _LabelCells(columns, any_tag, any_tag, weights)
