"""Loads and checks the trained taggers that a template file names: its source of `pos[i]`, and its segmenter."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from maxent_nlp.errors import ModelError, TemplateError
from maxent_nlp.model.files import read_model
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.templates.messages import join_names
from maxent_nlp.templates.schema import SEGMENTERS, Template, TemplateFile
from maxent_nlp.templates.tree import Ngrams, Slice, Token
from maxent_nlp.text.examples import Example
from maxent_nlp.text.jieba_engines import dictionary_tags
from maxent_nlp.text.tokenizer import Tokenizer

_SAMPLE_SENTENCES = 200
_MAX_UNKNOWN_TAG_SHARE = 0.2  # of the sample's tokens


def load_pos_tagger(file: TemplateFile) -> TaggingModel | None:
    """Load the trained tagger that `pos:` names. Return None if it names jieba or nothing."""
    path = file.settings.pos
    if path is None or path == "jieba":
        return None
    return _load_tagger(path, advice="'pos:' takes 'jieba', or the path of a trained tagger.")


def load_segmenter(file: TemplateFile) -> TaggingModel | None:
    """Load the trained model that `segmenter:` names. Return None if it names a built-in segmenter."""
    path = file.settings.segmenter
    if path in SEGMENTERS:
        return None
    advice = "'segmenter:' takes the path of a model trained with --task segment."
    model = _load_tagger(path, advice)
    if not model.cuts_words:
        raise TemplateError(f"{path} does not cut text into words. {advice}")
    return model


def _load_tagger(path: str, advice: str) -> TaggingModel:
    try:
        model = read_model(path)
    except ModelError as error:
        raise TemplateError(f"{error} {advice}") from None
    if not isinstance(model, TaggingModel):
        raise TemplateError(f"{path} is not a tagger. {advice}")
    return model


def reads_pos(template: Template) -> bool:
    """Tell whether a template reads part-of-speech tags."""
    return any(isinstance(node, Token | Slice | Ngrams) and node.name == "pos" for node in template.nodes())


def with_compatible_pos_source(file: TemplateFile, examples: Sequence[Example]) -> TemplateFile:
    """Check that the source of `pos[i]` has the tag set of the examples' pos column, which the model will learn from.

    A source with other tags is refused. But if it is jieba and only presets read it, the file is returned without it,
    so that the model asks for the column.
    """
    pos_templates = [template for template in file.templates if reads_pos(template)]
    if file.settings.pos is None or not pos_templates:
        return file
    words, corpus_tags = _sample_words_and_tags(examples)
    if not words:
        return file
    predicted_tags = _predict_tags(file, words)
    unknown_tags = Counter(tag for tag in predicted_tags if tag not in corpus_tags)
    if unknown_tags.total() <= _MAX_UNKNOWN_TAG_SHARE * len(predicted_tags):
        return file
    if file.settings.pos == "jieba" and all(template.built_in for template in pos_templates):
        return replace(file, settings=replace(file.settings, pos=None))
    commonest = [tag for tag, _ in unknown_tags.most_common(5)]
    raise TemplateError(
        f"'pos: {file.settings.pos}' gives tags such as {join_names(commonest)}, which "
        f"the corpus's pos column does not have ({join_names(sorted(corpus_tags), limit=8)}). "
        "Name a tagger with the same tag set, or train without that column."
    )


def _sample_words_and_tags(examples: Sequence[Example]) -> tuple[list[list[str]], set[str]]:
    """Return the words of each of the first sentences that have a pos column, and the set of their tags."""
    sample = [row for row in examples[:_SAMPLE_SENTENCES] if isinstance(row, dict) and isinstance(row.get("pos"), list)]
    words = [row["word"] for row in sample]
    tags = {str(tag) for row in sample for tag in row["pos"]}
    return words, tags


def _predict_tags(file: TemplateFile, sentences: list[list[str]]) -> Sequence[str]:
    """Return the tag that the file's source of `pos[i]` gives to each word, for all the sentences in one list."""
    tokens = Tokenizer("whitespace", {})(sentences)
    annotator = load_pos_tagger(file)
    return annotator.annotate(tokens) if annotator else dictionary_tags(tokens.words.raw_strings)
