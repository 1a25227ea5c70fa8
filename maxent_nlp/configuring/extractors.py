"""Templates bound to some labels and columns, and compiled."""

from collections.abc import Sequence
from dataclasses import replace

from maxent_nlp.configuring.annotators import annotator_for, reads_pos, segmenter_for, with_fitting_source
from maxent_nlp.configuring.default_templates import measured_on
from maxent_nlp.configuring.polarity import label_roles
from maxent_nlp.data.dataset import Dataset, Origin
from maxent_nlp.data.python_inputs import column_names
from maxent_nlp.features.extractor import Extractor, ExtractorConfig
from maxent_nlp.templates.binding import bind, named_labels
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.text.examples import Example, content_of
from maxent_nlp.text.jieba_engines import JIEBA_VALUES
from maxent_nlp.text.normalize import han_runs
from maxent_nlp.text.tokenizer import Tokenizer

_FEW_EXAMPLES = 1_000
OTHER_LABEL = "\ufdd0"  # stands for every label that no rule names


def compile_for(file: TemplateFile, data: Dataset, tokenize: Tokenizer | None = None) -> Extractor:
    """For training on `data`, from which a table's buckets and the labels' polarities are measured."""
    labels, tagging = tuple(map(str, data.classes)), data.kind == "tagging"
    if file.is_automatic:
        file = measured_on(file, data.examples)
    if not tagging and len(data) < _FEW_EXAMPLES:  # most of what they teach occurs once
        file = replace(file, templates=tuple(replace(t, min_count=1) if t.built_in else t for t in file.templates))
    if tagging and file.settings.pos == "jieba" and not _has_chinese_or_pos(data):
        # jieba has nothing to say about this corpus, so a preset does without it.
        file = replace(file, templates=tuple(t for t in file.templates if not (t.built_in and reads_pos(t))))
    if tagging and not _has_chinese(data):
        file = replace(file, templates=tuple(t for t in file.templates if not (t.built_in and _reads_jieba(t))))
    roles = label_roles(file, data.examples, data.targets, labels) if file.settings.polarity and not tagging else {}
    return _compile(file, labels, data.examples, tagging, data.origin, roles, tokenize)


def compile_unlabelled(
    file: TemplateFile,
    examples: Sequence[Example],
    tagging: bool = False,
    labels: Sequence[str] | None = None,
    tokenize: Tokenizer | None = None,
) -> Extractor:
    """By default with the labels that the rules name, so that a rule fires wherever it could for some label."""
    labels = (*(named_labels(file) if labels is None else labels), OTHER_LABEL)
    return _compile(file, labels, examples, tagging, Origin(), {}, tokenize)


def _compile(
    file: TemplateFile,
    labels: tuple[str, ...],
    examples: Sequence[Example],
    tagging: bool,
    origin: Origin,
    roles: dict[str, list[str]],
    tokenize: Tokenizer | None,
) -> Extractor:
    fields, columns = column_names(list(examples[:1]))
    target = (origin.target or file.settings.target) if tagging else None
    if not tagging:
        fields = [*dict.fromkeys([*origin.columns, *fields])] if examples else file.fields()
    columns = [name for name in columns if name != target]
    bound = bind(
        file,
        labels,
        task="tag" if tagging else "classify",
        fields=fields,
        token_columns=columns,
        target=target,
        roles=roles,
        file_columns=origin.file_columns,
    )
    bound = with_fitting_source(bound, examples)
    return Extractor(
        ExtractorConfig(bound, labels, tagging, tuple(columns), annotator_for(bound), segmenter=segmenter_for(bound)),
        tokenize,
    )


def _has_chinese_or_pos(data: Dataset) -> bool:
    has_pos = "pos" in column_names(list(data.examples[:1]))[1] and data.origin.target != "pos"
    return has_pos or _has_chinese(data)


def _reads_jieba(template: Template) -> bool:
    return any(getattr(node, "name", None) in JIEBA_VALUES for node in template.nodes())


def _has_chinese(data: Dataset) -> bool:
    return any(not (text := "".join(content_of(e))).isascii() and han_runs().search(text) for e in data.examples)
