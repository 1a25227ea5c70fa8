"""Trying templates on a text or a corpus, with no training."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from maxent_nlp.compiling.pos_source import annotator_for
from maxent_nlp.corpus import Corpus, read_corpus
from maxent_nlp.corpus.python_inputs import as_examples, as_labels, column_names, sorted_classes
from maxent_nlp.errors import CorpusError, TemplateError
from maxent_nlp.estimators.templates import Templates, TemplateSource
from maxent_nlp.features.extractor import Extractor, Recipe, batch_bounds
from maxent_nlp.features.matches import Matcher
from maxent_nlp.features.names import column_name
from maxent_nlp.features.spec import FeatureSpec, fit_transform
from maxent_nlp.features.typed import merged
from maxent_nlp.inspection.misses import closest_misses
from maxent_nlp.inspection.render.terminal import check_top
from maxent_nlp.inspection.trial_results import CorpusTrial, Firing, LabelSplit, Line, OnCorpus, OnText, TextTrial
from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.runtime.sparse import Matrix, offsets
from maxent_nlp.templates import tree
from maxent_nlp.templates.binding import bind, named_labels
from maxent_nlp.templates.schema import Origin, TemplateFile
from maxent_nlp.text.tokens import Example, content_of
from maxent_nlp.training.preparing import Labelled, compile_for

_SOME_OTHER_LABEL = "(other)"


def try_template(
    template: TemplateSource, data: Any, labels: Any = None, *, templates: TemplateSource | None = None, top: int = 10
) -> Any:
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

    def on(self, data: Any, labels: Any = None, top: int = 10) -> Any:
        check_top(top)
        whole, file = self._whole, self.file
        if isinstance(data, str | Mapping):
            return _on_text(whole, file, as_examples([data]))
        if isinstance(data, os.PathLike):
            data = read_corpus(data, fields=file.fields(), columns=file.columns, target=file.settings.target)
        if not isinstance(data, Corpus):
            examples = as_examples(data)
            data = Corpus(examples, [] if labels is None else as_labels(labels, len(examples)), target="")
            if examples and not isinstance(content_of(examples[0]), str) and data.labels:
                pairs = zip(map(content_of, examples), data.labels, strict=True)
                data.task = "tag" if all(isinstance(y, list) and len(y) == len(x) for x, y in pairs) else "classify"
        if not len(data):
            raise CorpusError("There are no examples to try the template on.")
        return _on_corpus(whole, file, data, top)


def _chosen(template: TemplateSource, base: TemplateSource | None) -> tuple[Templates, TemplateFile]:
    """All the templates, whose literals shape the tokens, and a file of just those to be tried."""
    if base is None:
        whole = _parse(template)
        tried = [own for own in whole.file.templates if not own.built_in] or list(whole.file.templates)
    elif not isinstance(template, str) or os.path.exists(template):
        raise TemplateError("Only an expression can borrow another file's lexicons. In a file, write 'extends:'.")
    else:
        from maxent_nlp.templates.loader import from_mapping

        lender = Templates.of(base).file
        # Checking an expression needs only the names of the lexicons.
        names = {"lexicons": {name: ["entry"] for name in lender.lexicons}, "columns": list(lender.columns)}
        parsed = from_mapping({key: value for key, value in names.items() if value} | {"features": [template]})
        tried = [replace(own, origin=Origin()) for own in parsed.templates]
        whole = Templates(replace(lender, templates=(*lender.templates, *tried)), tested=True)
    alone = tuple(replace(own, min_count=1) for own in tried)
    return whole, replace(whole.file, templates=alone, settings=replace(whole.file.settings, bias=False))


def _parse(template: TemplateSource) -> Templates:
    """A bare name that is neither a file nor a preset may be a column."""
    from maxent_nlp.templates.loader import built_in_names

    is_name = isinstance(template, str) and template.isidentifier()
    if is_name and template not in built_in_names() and not os.path.exists(str(template)):
        return Templates.parse(str(template))
    return Templates.of(template)


def _unlabelled(file: TemplateFile, examples: Sequence[Example]) -> Recipe:
    """With the labels that the rules name, so that a rule fires wherever it could for some label."""
    labels = (*named_labels(file), _SOME_OTHER_LABEL)
    tagging = any(isinstance(node, tree.Label) and node.back for own in file.templates for node in own.nodes())
    fields, columns = column_names(list(examples[:1]))
    bound = bind(file, labels, task="tag" if tagging else "classify", fields=fields, token_columns=columns)
    return Recipe(bound, labels, tagging, tuple(columns), annotator_for(bound))


def _on_text(whole: Templates, file: TemplateFile, examples: list[Example]) -> TextTrial:
    spec, (matrix,) = fit_transform(Extractor(_unlabelled(file, examples), whole.tokenizer), [examples])
    matcher = Matcher(spec, spec.tokenize(examples))
    text, results = matcher.typed.text, []
    for template in spec.recipe.file.templates:
        blocks = [(block, own) for block, own in spec.spans() if block.template is template]
        columns = [c for c in matrix.columns.tolist() if any(own.start <= c < own.stop for _, own in blocks)]
        firings = [
            Firing(column_name(spec, column), spans, tuple(text[start:end] for start, end in spans))
            for _, column, spans in matcher.matches(columns)
        ]
        misses = [] if firings else [miss for block, _ in blocks for miss in closest_misses(matcher, block)]
        results.append(OnText(template.name, bool(firings), firings, misses))
    return TextTrial(text, matcher.tokens.raw(0), results)


def _on_corpus(whole: Templates, file: TemplateFile, corpus: Corpus, top: int) -> CorpusTrial:
    examples, is_tagged = as_examples(corpus.texts), corpus.task == "tag"
    labels = list(chain.from_iterable(corpus.labels)) if is_tagged else corpus.labels  # by row
    label_lists = [label if isinstance(label, list) else [label] for label in labels]
    classes = sorted_classes(chain.from_iterable(label_lists))
    numbers = {label: number for number, label in enumerate(classes)}
    targets = np.array([numbers[label] for own in label_lists for label in own], np.int32)
    owners = np.arange(len(labels)).repeat([len(own) for own in label_lists])  # the row of each target
    recipe = _recipe(file, corpus, examples, classes, targets, owners)
    batches = [examples[bounds] for bounds in batch_bounds(examples)]
    spec, matrices = fit_transform(Extractor(recipe, whole.tokenizer), batches)
    starts = np.arange(len(examples) + 1)  # each example's first row
    if recipe.tagging:
        starts = offsets(np.concatenate([spec.tokenize(batch).words.lengths() for batch in batches]))
    matrix, n_rows = Matrix.stack(matrices), int(starts[-1])
    rows, is_possible = matrix.entry_rows(), _is_possible(spec, matrix, starts, targets if is_tagged else None)
    totals, results = np.bincount(targets, minlength=len(classes)).tolist(), []
    for template in recipe.file.templates:
        is_own = np.array([block.template is template for block in spec.blocks], bool).repeat(
            np.diff(spec.block_starts)
        )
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
            line = corpus.lines[at] if corpus.lines else None
            lines.append(Line(at, line, labels[row] if labels else None, matcher.typed.text, spans))
        results.append(OnCorpus(template.name, n, n / (n_rows or 1), split, int(is_own.sum()), commonest, lines))
    return CorpusTrial(n_rows, "token" if recipe.tagging else "text", results)


def _recipe(
    file: TemplateFile, corpus: Corpus, examples: list[Example], classes: list[Any], targets: Ints, owners: Ints
) -> Recipe:
    """The templates bound as training would bind them."""
    if not classes:
        return _unlabelled(file, examples)
    if corpus.task == "tag":
        from maxent_nlp.training.tagging_data import Tagged, compile_tagging

        return compile_tagging(file, Tagged.of(corpus), classes, ()).recipe
    sample = Labelled([examples[n] for n in owners.tolist()], targets, np.ones(len(targets)))
    return compile_for(file, sample, classes, corpus.columns).recipe


def _is_possible(spec: FeatureSpec, matrix: Matrix, starts: Ints, tags: Ints | None) -> Bools:
    """For each entry, whether its rule allows some label after the corpus's own earlier tags."""
    result, size = np.ones(len(matrix.columns), bool), len(spec.recipe.labels) + 1
    if tags is None:
        return result
    rows, position = matrix.entry_rows(), np.arange(len(tags)) - starts[:-1].repeat(np.diff(starts))
    earlier, previous = (np.where(position >= back, np.roll(tags, back), size - 1) for back in (2, 1))
    for block, columns in spec.spans():
        if block.mask is not None:
            own = (matrix.columns >= columns.start) & (matrix.columns < columns.stop)
            result[own] = np.broadcast_to(block.mask.any(axis=2), (size, size))[earlier[rows[own]], previous[rows[own]]]
    return result
