"""Trying templates on a corpus: how often each fires, with which labels, and on which lines."""

from itertools import chain

import numpy as np

from maxent_nlp.corpus.types import Label
from maxent_nlp.data.batches import batch_bounds, job_on
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.fitting import fit_transform
from maxent_nlp.features.names import column_name
from maxent_nlp.inspection.trial_results import CorpusTrial, LabelSplit, MatchingLine, TemplateOnCorpus
from maxent_nlp.matching.matcher import Matcher
from maxent_nlp.matching.original_text import merge_spans
from maxent_nlp.objective.chain.layout import earlier_tags
from maxent_nlp.runtime.arrays import Bools
from maxent_nlp.runtime.sparse import Matrix, offsets
from maxent_nlp.templates.schema import Template


def try_on_corpus(extractor: Extractor, data: Dataset, top: int) -> CorpusTrial:
    """Report on each of the extractor's templates, with up to `top` matching lines and commonest features."""
    with job_on(data.examples):
        corpus = _FeaturisedCorpus(extractor, data)
        results = [corpus.report_on(template, top) for template in extractor.config.file.templates]
    return CorpusTrial(corpus.n_rows, "token" if extractor.config.tagging else "text", results)


class _FeaturisedCorpus:
    """A corpus with its feature matrix. A row is a text or, in tagging, a token. An entry is a cell that is not 0."""

    def __init__(self, extractor: Extractor, data: Dataset) -> None:
        self._data = data
        batches = [data.examples[bounds] for bounds in batch_bounds(data.examples)]
        self._spec, matrices = fit_transform(extractor, batches)
        self._matrix = Matrix.stack(matrices)
        self._entry_rows = self._matrix.entry_rows()
        # Each example's first row, then the number of rows.
        if extractor.config.tagging:
            lengths = [self._spec.tokenize(batch).words.lengths() for batch in batches]
            self._row_starts = offsets(np.concatenate(lengths))
        else:
            self._row_starts = np.arange(len(data.examples) + 1)
        self.n_rows = int(self._row_starts[-1])
        self._is_allowed = self._allowed_by_earlier_tags()
        self._row_labels = _labels_by_row(data)
        # Every pair of a row and a label that it has.
        if data.kind == "multi-label":
            self._pair_rows, self._pair_labels = data.target_table().nonzero()
        else:
            self._pair_rows, self._pair_labels = np.arange(len(data.targets)), data.targets
        self._label_totals = np.bincount(self._pair_labels, minlength=len(data.classes)).tolist()

    def report_on(self, template: Template, top: int) -> TemplateOnCorpus:
        """Return how often the template fires and with which labels, and up to `top` of its matches."""
        in_template = self._spec.columns_where(lambda block: block.template is template)
        entry_fires = in_template[self._matrix.columns] & self._is_allowed
        row_fires = np.zeros(self.n_rows, bool)
        row_fires[self._entry_rows[entry_fires]] = True
        firing_rows = np.flatnonzero(row_fires)
        n_firing = len(firing_rows)
        evenly_spread = np.linspace(0, n_firing - 1, min(n_firing, top)).astype(int)
        return TemplateOnCorpus(
            name=template.name,
            fires=n_firing,
            coverage=n_firing / (self.n_rows or 1),
            labels=self._split_by_label(row_fires, n_firing),
            n_features=int(in_template.sum()),
            commonest=self._commonest_features(entry_fires, top) if template.is_family else {},
            lines=[self._matching_line(row, entry_fires) for row in firing_rows[evenly_spread].tolist()],
        )

    def _allowed_by_earlier_tags(self) -> Bools:
        """Tell, for each entry, whether its rule allows some label after the earlier tags that the corpus gives."""
        entry_columns = self._matrix.columns
        is_allowed = np.ones(len(entry_columns), bool)
        if self._data.kind != "tagging":
            return is_allowed
        n_labels = len(self._spec.config.labels)
        previous, before_previous = earlier_tags(self._data.targets, self._row_starts, n_labels)
        for block, columns in self._spec.block_columns():
            if block.mask is not None:
                # Indexed by (y[i-2], y[i-1]). The extra tag stands for the positions before the sentence.
                allows = np.broadcast_to(block.mask.any(axis=2), (n_labels + 1, n_labels + 1))
                in_block = (entry_columns >= columns.start) & (entry_columns < columns.stop)
                rows = self._entry_rows[in_block]
                is_allowed[in_block] = allows[before_previous[rows], previous[rows]]
        return is_allowed

    def _split_by_label(self, row_fires: Bools, n_firing: int) -> dict[Label, LabelSplit]:
        classes = self._data.classes
        counts = np.bincount(self._pair_labels[row_fires[self._pair_rows]], minlength=len(classes)).tolist()
        return {
            label: LabelSplit(
                count=count,
                share=count / (n_firing or 1),
                base_rate=total / self.n_rows,
                lift=count * self.n_rows / ((n_firing or 1) * total),
            )
            for label, count, total in zip(classes, counts, self._label_totals, strict=True)
        }

    def _commonest_features(self, entry_fires: Bools, top: int) -> dict[str, int]:
        support = np.bincount(self._matrix.columns[entry_fires], minlength=self._spec.n_columns)
        commonest = np.argsort(-support, kind="stable")[:top].tolist()
        return {column_name(self._spec, column): int(support[column]) for column in commonest if support[column]}

    def _matching_line(self, row: int, entry_fires: Bools) -> MatchingLine:
        """Return the example that this row is in, with the spans that the row's firing entries matched."""
        example = int(self._row_starts.searchsorted(row, "right")) - 1
        row_in_example = row - self._row_starts[example]
        entries = slice(self._matrix.starts[row], self._matrix.starts[row + 1])
        columns = self._matrix.columns[entries][entry_fires[entries]].tolist()
        matcher = Matcher(self._spec, self._spec.tokenize(self._data.examples[example : example + 1]))
        matches = [match for match in matcher.matches(columns) if match.row == row_in_example]
        return MatchingLine(
            example=example,
            line=self._data.lines[example] if self._data.lines else None,
            label=self._row_labels[row] if self._row_labels else None,
            text=matcher.original.text,
            spans=merge_spans(span for match in matches for span in match.spans),
        )


def _labels_by_row(data: Dataset) -> list[Label | list[Label]]:
    """Return each row's label, or the sorted list of its several labels. The list is empty if the data has none."""
    if data.kind == "tagging":
        return list(chain.from_iterable(data.labels()))
    if data.kind == "multi-label":
        return [sorted(labels) for labels in data.labels()]
    return data.labels()
