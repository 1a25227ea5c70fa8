"""The public `Templates` class, which presents a template file as a sequence of indicator functions."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import overload

from maxent_nlp.configuring.annotators import load_segmenter
from maxent_nlp.configuring.indicator import Indicator
from maxent_nlp.configuring.sources import TemplateSource, as_template_file, run_template_tests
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
        """Parse a YAML document, or bare expressions with one on each line."""
        from maxent_nlp.templates.loader import parse_templates

        return Templates(run_template_tests(parse_templates(text)))

    @staticmethod
    def load(source: str | os.PathLike[str]) -> "Templates":
        """Load built-in templates by their name, or a YAML or CRF++ file by its path."""
        from maxent_nlp.templates.loader import load_templates

        return Templates(run_template_tests(load_templates(source)))

    @staticmethod
    def of(source: TemplateSource) -> "Templates":
        """Make Templates from anything that an estimator's `templates` argument accepts."""
        return source if isinstance(source, Templates) else Templates(as_template_file(source))

    def __len__(self) -> int:
        return len(self.file.templates)

    @overload
    def __getitem__(self, key: int | str) -> Indicator: ...
    @overload
    def __getitem__(self, key: slice) -> list[Indicator]: ...
    def __getitem__(self, key: int | str | slice) -> Indicator | list[Indicator]:
        """Return a template's indicator function, by position or by name. A slice gives a list of them."""
        templates = self.file.templates
        if isinstance(key, slice):
            return [Indicator(self.file, template, self.tokenizer) for template in templates[key]]
        if isinstance(key, str):
            by_name = {template.name: template for template in templates}
            return Indicator(self.file, by_name[key], self.tokenizer)
        return Indicator(self.file, templates[key], self.tokenizer)

    def __reduce__(self) -> tuple[object, ...]:
        return Templates, (self.file,)

    def __repr__(self) -> str:
        return f"Templates({[template.name for template in self.file.templates]})"

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return tokenizer_for(self.file, load_segmenter(self.file))

    def tokens(self, text: Example) -> list[str]:
        """Split a text into tokens as these templates do. The tokens are returned as typed, not normalised."""
        return self.tokenizer(as_sentences([text])).raw(0)
