"""Trying templates on a text or a corpus, with no training."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from maxent_nlp.configuring.annotators import segmenter_for
from maxent_nlp.configuring.extractors import compile_for, compile_unlabelled
from maxent_nlp.configuring.sources import TemplateSource, template_file
from maxent_nlp.corpus import Corpus, read_corpus
from maxent_nlp.data.batches import batch_bounds
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.python_inputs import as_examples
from maxent_nlp.data.types import Labels, Texts
from maxent_nlp.encoders.selection import refuse_embeddings
from maxent_nlp.errors import CorpusError, TemplateError
from maxent_nlp.features.extractor import Extractor, tokenizer_for
from maxent_nlp.features.names import column_name
from maxent_nlp.features.spec import FeatureSpec, fit_transform
from maxent_nlp.inspection.misses import closest_misses
from maxent_nlp.inspection.render.terminal import check_top
from maxent_nlp.inspection.trial_results import CorpusTrial, Firing, LabelSplit, Line, OnCorpus, OnText, TextTrial
from maxent_nlp.matching.matcher import Matcher
from maxent_nlp.matching.original_text import merged
from maxent_nlp.objective.chain.layout import earlier_tags
from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.runtime.sparse import Matrix, offsets
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Origin, TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.text.tokenizer import Tokenizer

Tried = Texts | Example | os.PathLike[str]


def try_template(
    template: TemplateSource,
    data: Tried,
    labels: Labels | None = None,
    *,
    templates: TemplateSource | None = None,
    top: int = 10,
) -> TextTrial | CorpusTrial:
    """Where an expression, or each of a file's own templates, fires.

    `data` is one example (a string or a dict), which gives a TextTrial; or a Corpus, a `Path` or a list of examples
    with optional `labels`, which gives a CorpusTrial with `top` matching lines for each template.
    `templates` lends its lexicons, labels and tokeniser to an expression.
    """
    return Trial(template, templates).on(data, labels, top)


class Trial:
    """Templates ready to be tried. `file` says which columns a corpus must bring."""

    def __init__(self, template: TemplateSource, templates: TemplateSource | None = None) -> None:
        self._whole, self.file = _chosen(template, templates)
        if not self.file.templates:
            refuse_embeddings(self.file, "try")

    def on(self, data: Tried, labels: Labels | None = None, top: int = 10) -> TextTrial | CorpusTrial:
        check_top(top)
        whole, file = self._whole, self.file
        if isinstance(data, str | Mapping):
            return _on_text(whole, file, as_examples([data]))
        if isinstance(data, os.PathLike):
            data = read_corpus(data, **file.reading())
        is_labelled = labels is not None or (isinstance(data, Corpus) and bool(data.labels))
        examples = [] if is_labelled else as_examples(data.texts if isinstance(data, Corpus) else data)
        found = Dataset.of(data, labels) if is_labelled else Dataset(examples, [], np.zeros(0, np.int32), np.ones(0))
        if not len(found):
            raise CorpusError("There are no examples to try the template on.")
        return _on_corpus(whole, file, found, top)


def _chosen(template: TemplateSource, base: TemplateSource | None) -> tuple[TemplateFile, TemplateFile]:
    """All the templates, whose literals shape the tokens, and a file of just those to be tried."""
    if base is None:
        whole = _parse(template)
        tried = [own for own in whole.templates if not own.built_in] or list(whole.templates)
    elif not isinstance(template, str) or os.path.exists(template):
        raise TemplateError("Only an expression can borrow another file's lexicons. In a file, write 'extends:'.")
    else:
        from maxent_nlp.templates.loader import from_mapping

        lender = template_file(base)
        # Checking an expression needs only the names of the lexicons.
        names = {"lexicons": {name: ["entry"] for name in lender.lexicons}, "columns": list(lender.columns)}
        parsed = from_mapping({key: value for key, value in names.items() if value} | {"features": [template]})
        tried = [replace(own, origin=Origin()) for own in parsed.templates]
        whole = replace(lender, templates=(*lender.templates, *tried))
    alone = tuple(replace(own, min_count=1) for own in tried)
    return whole, replace(whole, templates=alone, settings=replace(whole.settings, bias=False))


def _parse(template: TemplateSource) -> TemplateFile:
    """A bare name that is neither a file nor a preset may be a column."""
    from maxent_nlp.templates.loader import built_in_names, parse_templates

    is_name = isinstance(template, str) and template.isidentifier()
    if is_name and template not in built_in_names() and not os.path.exists(str(template)):
        return parse_templates(str(template))
    return template_file(template)


def _unlabelled(file: TemplateFile, examples: Sequence[Example], tokenize: Tokenizer) -> Extractor:
    tagging = any(isinstance(node, tree.Label) and node.back for own in file.templates for node in own.nodes())
    return compile_unlabelled(file, examples, tagging, tokenize=tokenize)


def _on_text(whole: TemplateFile, file: TemplateFile, examples: list[Example]) -> TextTrial:
    spec, (matrix,) = fit_transform(_unlabelled(file, examples, tokenizer_for(whole, segmenter_for(whole))), [examples])
    matcher = Matcher(spec, spec.tokenize(examples))
    text, results = matcher.typed.text, []
    for template in spec.config.file.templates:
        blocks = [(block, own) for block, own in spec.spans() if block.template is template]
        columns = [c for c in matrix.columns.tolist() if any(own.start <= c < own.stop for _, own in blocks)]
        firings = [
            Firing(column_name(spec, column), spans, tuple(text[start:end] for start, end in spans))
            for _, column, spans in matcher.matches(columns)
        ]
        misses = [] if firings else [miss for block, _ in blocks for miss in closest_misses(matcher, block)]
        results.append(OnText(template.name, bool(firings), firings, misses))
    return TextTrial(text, matcher.tokens.raw(0), results)


def _on_corpus(whole: TemplateFile, file: TemplateFile, data: Dataset, top: int) -> CorpusTrial:
    examples, classes, is_tagged, tokenize = (
        data.examples,
        data.classes,
        data.kind == "tagging",
        tokenizer_for(whole, segmenter_for(whole)),
    )
    owners, targets = np.arange(len(data.targets)), data.targets  # each label that a row has, and that row
    labels: list[Any] = [*chain.from_iterable(data.labels())] if is_tagged else data.labels()  # by row
    if data.kind == "multi-label":
        (owners, targets), labels = data.target_table().nonzero(), [*map(sorted, labels)]
    extractor = compile_for(file, data, tokenize) if classes else _unlabelled(file, examples, tokenize)
    config, batches = extractor.config, [examples[bounds] for bounds in batch_bounds(examples)]
    spec, matrices = fit_transform(extractor, batches)
    starts = np.arange(len(examples) + 1)  # each example's first row
    if config.tagging:
        starts = offsets(np.concatenate([spec.tokenize(batch).words.lengths() for batch in batches]))
    matrix, n_rows = Matrix.stack(matrices), int(starts[-1])
    rows, is_possible = matrix.entry_rows(), _is_possible(spec, matrix, starts, targets if is_tagged else None)
    totals, results = np.bincount(targets, minlength=len(classes)).tolist(), []
    for template in config.file.templates:
        is_own = spec.columns_where(lambda block, template=template: block.template is template)  # type: ignore[misc]
        entries, fires = is_own[matrix.columns] & is_possible, np.zeros(n_rows, bool)
        fires[rows[entries]] = True
        firing = fires.nonzero()[0]
        n, counts = len(firing), np.bincount(targets[fires[owners]], minlength=len(classes)).tolist()
        split = {
            label: LabelSplit(count, count / (n or 1), total / n_rows, count * n_rows / ((n or 1) * total))
            for label, count, total in zip(classes, counts, totals, strict=True)
        }
        support = np.bincount(matrix.columns[entries], minlength=spec.n_columns)
        ranked = np.argsort(-support, kind="stable")[: top * template.is_family].tolist()
        commonest = {column_name(spec, column): int(support[column]) for column in ranked if support[column]}
        lines = []
        for row in firing[np.linspace(0, n - 1, min(n, top)).astype(int)].tolist():
            at, own = int(starts.searchsorted(row, "right")) - 1, slice(*matrix.starts[row : row + 2])
            matcher = Matcher(spec, spec.tokenize(examples[at : at + 1]))
            matches = matcher.matches(matrix.columns[own][entries[own]].tolist())
            spans = merged(span for match in matches if match.row == row - starts[at] for span in match.spans)
            line = data.lines[at] if data.lines else None
            lines.append(Line(at, line, labels[row] if labels else None, matcher.typed.text, spans))
        results.append(OnCorpus(template.name, n, n / (n_rows or 1), split, int(is_own.sum()), commonest, lines))
    return CorpusTrial(n_rows, "token" if config.tagging else "text", results)


def _is_possible(spec: FeatureSpec, matrix: Matrix, starts: Ints, tags: Ints | None) -> Bools:
    """For each entry, whether its rule allows some label after the corpus's own earlier tags."""
    result, size = np.ones(len(matrix.columns), bool), len(spec.config.labels) + 1
    if tags is None:
        return result
    rows, (previous, earlier) = matrix.entry_rows(), earlier_tags(tags, starts, size - 1)
    for block, columns in spec.spans():
        if block.mask is not None:
            own = (matrix.columns >= columns.start) & (matrix.columns < columns.stop)
            result[own] = np.broadcast_to(block.mask.any(axis=2), (size, size))[earlier[rows[own]], previous[rows[own]]]
    return result
