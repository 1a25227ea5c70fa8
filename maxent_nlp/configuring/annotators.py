"""The trained taggers that a template file names: as the source of `pos[i]`, and as its segmenter."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from maxent_nlp.errors import ModelError, TemplateError
from maxent_nlp.model.files import read_model
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.templates.messages import listing
from maxent_nlp.templates.schema import SEGMENTERS, Template, TemplateFile
from maxent_nlp.templates.tree import Ngrams, Slice, Token
from maxent_nlp.text.examples import Example
from maxent_nlp.text.jieba_engines import dictionary_tags
from maxent_nlp.text.tokenizer import Tokenizer

_SAMPLE_SENTENCES = 200
_MOST_STRANGE_TAGS = 0.2  # of the tokens


def annotator_for(file: TemplateFile) -> TaggingModel | None:
    path = file.settings.pos
    return (
        None
        if path is None or path == "jieba"
        else _tagger(path, "'pos:' takes 'jieba', or the path of a trained tagger.")
    )


def segmenter_for(file: TemplateFile) -> TaggingModel | None:
    path, advice = file.settings.segmenter, "'segmenter:' takes the path of a model trained with --task segment."
    if path in SEGMENTERS:
        return None
    if not (model := _tagger(path, advice)).cuts_words:
        raise TemplateError(f"{path} does not cut text into words. {advice}")
    return model


def _tagger(path: str, advice: str) -> TaggingModel:
    try:
        model = read_model(path)
    except ModelError as error:
        raise TemplateError(f"{error} {advice}") from None
    if not isinstance(model, TaggingModel):
        raise TemplateError(f"{path} is not a tagger. {advice}")
    return model


def with_fitting_source(file: TemplateFile, examples: Sequence[Example]) -> TemplateFile:
    """Refuse a source of `pos[i]` whose tags are not those of the examples' own column, which the model will learn.

    A preset's source is left out instead, so that the model asks for the column.
    """
    readers = [template for template in file.templates if reads_pos(template)]
    sample = [e for e in examples[:_SAMPLE_SENTENCES] if isinstance(e, dict) and isinstance(e.get("pos"), list)]
    if file.settings.pos is None or not readers or not sample:
        return file
    tokens, annotator = Tokenizer("whitespace", {})([example["word"] for example in sample]), annotator_for(file)
    given = annotator.annotate(tokens) if annotator else dictionary_tags(tokens.words.typed)
    known = {str(tag) for example in sample for tag in example["pos"]}
    strange = Counter(tag for tag in given if tag not in known)
    if strange.total() <= _MOST_STRANGE_TAGS * len(given):
        return file
    if annotator is None and all(template.built_in for template in readers):
        return replace(file, settings=replace(file.settings, pos=None))
    raise TemplateError(
        f"'pos: {file.settings.pos}' gives tags such as {listing([tag for tag, _ in strange.most_common(5)])}, which "
        f"the corpus's pos column does not have ({listing(sorted(known), 8)}). Name a tagger with the same tag set, "
        "or train without that column."
    )


def reads_pos(template: Template) -> bool:
    return any(isinstance(node, Token | Slice | Ngrams) and node.name == "pos" for node in template.nodes())
