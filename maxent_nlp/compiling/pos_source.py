"""The trained tagger that a template file names as the source of `pos[i]`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from maxent_nlp.errors import ModelError, TemplateError
from maxent_nlp.runtime import container
from maxent_nlp.templates.messages import listing
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.templates.tree import Ngrams, Slice, Token
from maxent_nlp.text.jieba_engines import dictionary_tags
from maxent_nlp.text.tokenizer import Tokenizer
from maxent_nlp.text.tokens import Annotator, Example, Tokens

_SAMPLE_SENTENCES = 200
_MOST_STRANGE_TAGS = 0.2  # of the tokens


class TaggerAnnotator:
    """Tags the tokens of another model, without cutting them again."""

    def __init__(self, data: dict[str, Any]) -> None:
        from maxent_nlp.model.tagging import TaggingModel  # which may itself hold an annotator

        self.model = TaggingModel.from_data(data)

    def __call__(self, tokens: Tokens) -> list[str]:
        model = self.model
        labels = np.array(model.spec.recipe.labels, object)
        sentences = [tokens.raw(n) for n in range(len(tokens))]
        return model.in_batches(sentences, lambda own, _: labels[model.lattice(own).best()].tolist())

    def __reduce__(self) -> tuple[Any, ...]:
        return TaggerAnnotator, (self.model.to_data(),)


def annotator_for(file: TemplateFile) -> Annotator | None:
    path = file.settings.pos
    if path is None or path == "jieba":
        return None
    advice = "'pos:' takes 'jieba', or the path of a trained tagger."
    try:
        data = container.read(path)
    except ModelError as error:
        raise TemplateError(f"{error} {advice}") from None
    if data.get("kind") != "tagger":
        raise TemplateError(f"{path} is not a tagger. {advice}")
    try:
        return TaggerAnnotator(data)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise ModelError(f"{path} cannot be used ({type(error).__name__}: {error}).") from None


def annotator_to_data(annotator: Annotator | None) -> Any:
    return annotator.model.to_data() if isinstance(annotator, TaggerAnnotator) else None


def annotator_from_data(data: Any) -> Annotator | None:
    return None if data is None else TaggerAnnotator(data)


def with_fitting_source(file: TemplateFile, examples: Sequence[Example]) -> TemplateFile:
    """Refuse a source of `pos[i]` whose tags are not those of the examples' own column, which the model will learn.

    A preset's source is left out instead, so that the model asks for the column.
    """
    readers = [template for template in file.templates if reads_pos(template)]
    sample = [e for e in examples[:_SAMPLE_SENTENCES] if isinstance(e, dict) and isinstance(e.get("pos"), list)]
    if file.settings.pos is None or not readers or not sample:
        return file
    tokens, annotator = Tokenizer("whitespace", {})([example["word"] for example in sample]), annotator_for(file)
    given = annotator(tokens) if annotator else dictionary_tags(tokens.words.typed)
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
