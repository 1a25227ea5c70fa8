"""Builds a feature extractor from templates, after binding them to the labels and columns of some examples."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from maxent_nlp.configuring.annotators import load_pos_tagger, load_segmenter, reads_pos, with_compatible_pos_source
from maxent_nlp.configuring.columns import check_numeric_columns, find_tag_sets
from maxent_nlp.configuring.default_templates import refit_numeric_templates
from maxent_nlp.configuring.polarity import label_roles
from maxent_nlp.configuring.row_templates import columns_read, require_text_columns
from maxent_nlp.data.dataset import CorpusOrigin, Dataset
from maxent_nlp.data.python_inputs import column_names
from maxent_nlp.features.extractor import Extractor, ExtractorConfig
from maxent_nlp.templates.binding import bind, named_labels
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.jieba_engines import JIEBA_VALUES
from maxent_nlp.text.normalize import han_runs
from maxent_nlp.text.tokenizer import Tokenizer

_FEW_EXAMPLES = 1_000  # with fewer, most features occur only once, so presets do without their `min_count`
_OTHER_LABEL = "\ufdd0"  # a noncharacter that stands for every label that no rule names


def build_training_extractor(file: TemplateFile, data: Dataset, tokenize: Tokenizer | None = None) -> Extractor:
    """Build the extractor for training on `data`. A table's buckets and the labels' polarities are measured on it."""
    labels = tuple(map(str, data.classes))
    tagging = data.kind == "tagging"
    if file.is_automatic:
        file = refit_numeric_templates(file, data.examples)
    if tagging:
        file = _without_needless_jieba(file, data)
    elif len(data) < _FEW_EXAMPLES:
        templates = (replace(template, min_count=1) if template.built_in else template for template in file.templates)
        file = replace(file, templates=tuple(templates))
    roles = {}
    if file.settings.polarity and not tagging:
        roles = label_roles(file, data.examples, data.targets, labels)
    return _build_extractor(file, labels, data.examples, tagging, data.origin, roles, tokenize)


def build_unlabelled_extractor(
    file: TemplateFile,
    examples: Sequence[Example],
    tagging: bool = False,
    labels: Sequence[str] | None = None,
    tokenize: Tokenizer | None = None,
) -> Extractor:
    """Build an extractor for examples that have no labels.

    By default its labels are those that the rules name, so that a rule fires wherever it could for some label.
    """
    if labels is None:
        labels = named_labels(file)
    return _build_extractor(
        file, (*labels, _OTHER_LABEL), examples, tagging, CorpusOrigin(), roles={}, tokenize=tokenize
    )


def _build_extractor(
    file: TemplateFile,
    labels: tuple[str, ...],
    examples: Sequence[Example],
    tagging: bool,
    origin: CorpusOrigin,
    roles: dict[str, list[str]],
    tokenize: Tokenizer | None,
) -> Extractor:
    fields, token_columns = column_names(list(examples[:1]))
    target = None
    if tagging:
        target = origin.target or file.settings.target
        token_columns = [name for name in token_columns if name != target]
    elif examples:
        fields = list(dict.fromkeys([*origin.columns, *fields]))
    else:  # there is nothing to check the templates' columns against
        fields = file.fields()
    text_columns = columns_read(file, examples)
    if examples:
        require_text_columns(file, text_columns, token_columns, tagging)
    bound = bind(
        file,
        labels,
        task="tag" if tagging else "classify",
        fields=fields,
        token_columns=token_columns,
        target=target,
        roles=roles,
        file_columns=origin.file_columns,
    )
    bound = with_compatible_pos_source(bound, examples)
    config = ExtractorConfig(
        bound,
        labels,
        tagging,
        tuple(token_columns),
        annotator=load_pos_tagger(bound),
        segmenter=load_segmenter(bound),
        tag_sets=find_tag_sets(bound, examples, token_columns),
        text_columns=text_columns,
    )
    extractor = Extractor(config, tokenize)
    check_numeric_columns(extractor.operands.numeric_fields, examples)
    return extractor


def _without_needless_jieba(file: TemplateFile, data: Dataset) -> TemplateFile:
    """Leave out the presets' templates that rely on jieba, if a tagging corpus has no Chinese for it to read."""
    if _has_chinese(data):
        return file
    if file.settings.pos == "jieba" and not _has_pos_column(data):
        file = _without_presets_that(reads_pos, file)
    return _without_presets_that(_reads_jieba_value, file)


def _without_presets_that(test: Callable[[Template], bool], file: TemplateFile) -> TemplateFile:
    kept = (template for template in file.templates if not (template.built_in and test(template)))
    return replace(file, templates=tuple(kept))


def _reads_jieba_value(template: Template) -> bool:
    return any(getattr(node, "name", None) in JIEBA_VALUES for node in template.nodes())


def _has_pos_column(data: Dataset) -> bool:
    """Tell whether the sentences have a pos column that is not the one being predicted."""
    _, token_columns = column_names(list(data.examples[:1]))
    return "pos" in token_columns and data.origin.target != "pos"


def _has_chinese(data: Dataset) -> bool:
    texts = ("".join(content_of(example)) for example in data.examples)
    return any(not text.isascii() and han_runs().search(text) for text in texts)
