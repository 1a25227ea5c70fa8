"""Trying templates on a text or a corpus, to see where they fire. Nothing is trained."""

import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from maxent_nlp.configuring.annotators import load_segmenter
from maxent_nlp.configuring.extractors import build_training_extractor, build_unlabelled_extractor
from maxent_nlp.configuring.row_templates import find_text_rows, with_text_rows
from maxent_nlp.configuring.sources import TemplateSource, as_template_file
from maxent_nlp.corpus import Corpus, read_corpus
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.python_inputs import Labels, Texts, as_examples, is_one_row
from maxent_nlp.encoders.selection import refuse_embeddings
from maxent_nlp.errors import CorpusError, TemplateError
from maxent_nlp.features.extractor import Extractor, tokenizer_for
from maxent_nlp.features.fitting import fit_transform
from maxent_nlp.features.names import column_name
from maxent_nlp.inspection.misses import closest_misses
from maxent_nlp.inspection.render.terminal import check_top
from maxent_nlp.inspection.trial_corpus import try_on_corpus
from maxent_nlp.inspection.trial_results import CorpusTrial, Firing, TemplateOnText, TextTrial
from maxent_nlp.matching.matcher import Matcher
from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.templates import tree
from maxent_nlp.templates.schema import Origin, Template, TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.text.text_rows import ASPECT
from maxent_nlp.text.tokenizer import Tokenizer

TrialInput = Texts | Example | os.PathLike[str]


def try_template(
    template: TemplateSource,
    data: TrialInput,
    labels: Labels | None = None,
    *,
    templates: TemplateSource | None = None,
    top: int = 10,
) -> TextTrial | CorpusTrial:
    """Show where an expression fires, or each template that a file adds to its preset.

    `data` is one example (a string or a dict), which gives a TextTrial; or a Corpus, a `Path` or a list of examples
    with optional `labels`, which gives a CorpusTrial with `top` matching lines for each template.
    `templates` lends its lexicons, labels and tokeniser to an expression.
    """
    return TemplateTester(template, templates).try_on(data, labels, top)


class TemplateTester:
    """Templates that are ready to be tried. The arguments are those of `try_template`.

    `file` holds just the templates to try, and says which columns a corpus must bring.
    """

    def __init__(self, template: TemplateSource, templates: TemplateSource | None = None) -> None:
        # All the templates are kept too, since their literals shape the tokens.
        if templates is None:
            self._full_file = _load(template)
            user_templates = [candidate for candidate in self._full_file.templates if not candidate.built_in]
            to_try = user_templates or list(self._full_file.templates)
        else:
            self._full_file, to_try = _add_expression(template, templates)
        self.file = replace(
            self._full_file,
            templates=tuple(replace(tried, min_count=1) for tried in to_try),
            settings=replace(self._full_file.settings, bias=False),
        )
        if not self.file.templates:
            refuse_embeddings(self.file, "try")

    def try_on(self, data: TrialInput, labels: Labels | None = None, top: int = 10) -> TextTrial | CorpusTrial:
        """Try the templates on one example or on a corpus, as `try_template` describes."""
        check_top(top)
        if isinstance(data, str) or is_one_row(data, ["text", ASPECT]):
            examples = list(find_text_rows(as_examples([data]), self._full_file))
            return _try_on_text(_unlabelled_extractor(self.file, examples, self._tokenizer()), examples)
        if isinstance(data, os.PathLike):
            data = read_corpus(data, **self.file.corpus_options())
        dataset = with_text_rows(_as_dataset(data, labels), self._full_file)
        if not len(dataset):
            raise CorpusError("There are no examples to try the template on.")
        if dataset.classes:
            extractor = build_training_extractor(self.file, dataset, self._tokenizer())
        else:
            extractor = _unlabelled_extractor(self.file, dataset.examples, self._tokenizer())
        return try_on_corpus(extractor, dataset, top)

    def _tokenizer(self) -> Tokenizer:
        return tokenizer_for(self._full_file, load_segmenter(self._full_file))


def _load(template: TemplateSource) -> TemplateFile:
    """Load templates as an estimator does, but take a bare name that is neither a file nor a preset for a column."""
    from maxent_nlp.templates.loader import built_in_names, parse_templates

    is_name = isinstance(template, str) and template.isidentifier()
    if is_name and template not in built_in_names() and not os.path.exists(str(template)):
        return parse_templates(str(template))
    return as_template_file(template)


def _add_expression(expression: TemplateSource, base: TemplateSource) -> tuple[TemplateFile, list[Template]]:
    """Parse an expression with the lexicons and columns of `base`. Return `base` with it added, and its templates."""
    from maxent_nlp.templates.loader import from_mapping

    if not isinstance(expression, str) or os.path.exists(expression):
        raise TemplateError("Only an expression can borrow another file's lexicons. In a file, write 'extends:'.")
    file = as_template_file(base)
    document: dict[str, object] = {}
    if file.lexicons:  # checking an expression needs only their names
        document["lexicons"] = {name: ["entry"] for name in file.lexicons}
    if file.columns:
        document["columns"] = list(file.columns)
    document["features"] = [expression]
    added = [replace(template, origin=Origin()) for template in from_mapping(document).templates]
    return replace(file, templates=(*file.templates, *added)), added


def _as_dataset(data: Texts, labels: Labels | None) -> Dataset:
    """Return the examples as a Dataset. If they have no labels, it has no classes and no targets."""
    if labels is not None or (isinstance(data, Corpus) and data.labels):
        return Dataset.of(data, labels)
    examples = as_examples(data.texts if isinstance(data, Corpus) else data)
    return Dataset(examples, classes=[], targets=np.zeros(0, np.int32), weights=np.ones(0))


def _unlabelled_extractor(file: TemplateFile, examples: Sequence[Example], tokenizer: Tokenizer) -> Extractor:
    """Compile templates for examples with no labels. They count as a tagger's if one reads an earlier tag."""
    nodes = (node for template in file.templates for node in template.nodes())
    reads_earlier_tag = any(isinstance(node, tree.Label) and node.back for node in nodes)
    return build_unlabelled_extractor(file, examples, tagging=reads_earlier_tag, tokenize=tokenizer)


def _try_on_text(extractor: Extractor, examples: list[Example]) -> TextTrial:
    """Try the templates on the only example in `examples`."""
    spec, (matrix,) = fit_transform(extractor, [examples])
    matcher = Matcher(spec, spec.tokenize(examples))
    results = [_template_on_text(template, matcher, matrix.columns) for template in spec.config.file.templates]
    return TextTrial(matcher.original.text, matcher.tokens.raw(0), results)


def _template_on_text(template: Template, matcher: Matcher, firing_columns: Ints) -> TemplateOnText:
    """Return where the template fires in the matcher's text or, if it does not, where it came closest."""
    spec, text = matcher.spec, matcher.original.text
    in_template = spec.columns_where(lambda block: block.template is template)
    columns = firing_columns[in_template[firing_columns]].tolist()
    firings = [
        Firing(column_name(spec, column), spans, tuple(text[start:end] for start, end in spans))
        for _, column, spans in matcher.matches(columns)
    ]
    misses = []
    if not firings:
        for block in spec.blocks:
            if block.template is template:
                misses += closest_misses(matcher, block)
    return TemplateOnText(template.name, bool(firings), firings, misses)
