"""The trained tagger that a template file names as the source of `pos[i]`."""

from typing import Any

from maxent_nlp.errors import TemplateError
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.tokens import Annotator


def annotator_for(file: TemplateFile) -> Annotator | None:
    if file.settings.pos in (None, "jieba"):
        return None
    raise TemplateError("'pos:' takes 'jieba'.")


def annotator_to_data(annotator: Annotator | None) -> Any:
    return None


def annotator_from_data(data: Any) -> Annotator | None:
    return None
