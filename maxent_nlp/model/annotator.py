"""The trained tagger that a template file names as the source of `pos[i]`."""

from typing import Any

import numpy as np

from maxent_nlp.errors import ModelError, TemplateError
from maxent_nlp.model import container
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.tokens import Annotator, Tokens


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
