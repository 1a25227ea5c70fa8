"""Templates as users hold them: a sequence of indicator functions."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any, overload

from maxent_nlp.configuring.annotators import segmenter_for
from maxent_nlp.configuring.indicator import Indicator
from maxent_nlp.configuring.sources import TemplateSource, template_file, tested
from maxent_nlp.data.python_inputs import as_sentences
from maxent_nlp.features.extractor import tokenizer_for
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.text.tokenizer import Tokenizer


class Templates(Sequence[Indicator]):
    """A checked template file. Loading it runs its `fires_on` and `not_on` tests."""

    def __init__(self, file: TemplateFile) -> None:
        self.file = file

    @staticmethod
    def parse(text: str) -> "Templates":
        """From a YAML document, or from bare expressions, one a line."""
        from maxent_nlp.templates.loader import parse_templates

        return Templates(tested(parse_templates(text)))

    @staticmethod
    def load(source: str | os.PathLike[str]) -> "Templates":
        """From a built-in name, or the path of a YAML or CRF++ file."""
        from maxent_nlp.templates.loader import load_templates

        return Templates(tested(load_templates(source)))

    @staticmethod
    def of(source: TemplateSource) -> "Templates":
        """From whatever an estimator's `templates` may be."""
        return source if isinstance(source, Templates) else Templates(template_file(source))

    def __len__(self) -> int:
        return len(self.file.templates)

    @overload
    def __getitem__(self, key: int | str) -> Indicator: ...
    @overload
    def __getitem__(self, key: slice) -> list[Indicator]: ...
    def __getitem__(self, key: int | str | slice) -> Indicator | list[Indicator]:
        """By position or by name."""
        templates = self.file.templates
        if isinstance(key, slice):
            return [Indicator(self.file, template, self.tokenizer) for template in templates[key]]
        chosen = {template.name: template for template in templates}[key] if isinstance(key, str) else templates[key]
        return Indicator(self.file, chosen, self.tokenizer)

    def __reduce__(self) -> tuple[Any, ...]:
        return Templates, (self.file,)

    def __repr__(self) -> str:
        return f"Templates({[template.name for template in self.file.templates]})"

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return tokenizer_for(self.file, segmenter_for(self.file))

    def tokens(self, text: Example) -> list[str]:
        """The tokens of a text as these templates see it, as typed."""
        return self.tokenizer(as_sentences([text])).raw(0)
