"""Templates as users hold them: a sequence of indicator functions, run by the same engine that feeds training."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, overload

import numpy as np

from maxent_nlp.compiling.pos_source import annotator_for
from maxent_nlp.corpus.python_inputs import as_sentences, column_names
from maxent_nlp.errors import CorpusError, TemplateError
from maxent_nlp.features.extractor import Extractor, Recipe
from maxent_nlp.features.operands import word_literals
from maxent_nlp.features.spec import FeatureSpec, fit_transform
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.templates import tree
from maxent_nlp.templates.binding import bind, named_labels, same_label
from maxent_nlp.templates.messages import fault, raise_together
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.text.tokenizer import Tokenizer
from maxent_nlp.text.tokens import Example

_SOME_OTHER_LABEL = "\ufdd0"
_SIGNS = "\n[(=<>∈'\"［（＝＜＞≠≤≥∉‘“"  # one of these tells an expression from a mistyped file name


class Templates(Sequence["Indicator"]):
    """A checked template file. Loading it runs its `fires_on` and `not_on` tests."""

    def __init__(self, file: TemplateFile, tested: bool = False) -> None:
        self.file = file
        with_tests = [] if tested else [t for t in file.templates if t.fires_on or t.not_on]
        raise_together([failure for template in with_tests for failure in Indicator(self, template).failed_tests()])

    @staticmethod
    def parse(text: str) -> "Templates":
        """From a YAML document, or from bare expressions, one a line."""
        from maxent_nlp.templates.loader import parse_templates

        return Templates(parse_templates(text))

    @staticmethod
    def load(source: str | os.PathLike[str]) -> "Templates":
        """From a built-in name, or the path of a YAML or CRF++ file."""
        from maxent_nlp.templates.loader import load_templates

        return Templates(load_templates(source))

    @staticmethod
    def of(source: "TemplateSource") -> "Templates":
        """From whatever an estimator's `templates` may be."""
        if isinstance(source, Templates):
            return source
        if isinstance(source, dict | list | tuple):
            from maxent_nlp.templates.loader import from_mapping

            return Templates(from_mapping(source if isinstance(source, dict) else list(source)))
        if not isinstance(source, str | os.PathLike):
            raise TemplateError(f"templates must be a name, a path, a list or a dict, not {type(source).__name__}.")
        is_text = isinstance(source, str) and any(sign in source for sign in _SIGNS) and not os.path.exists(source)
        return Templates.parse(str(source)) if is_text else Templates.load(source)

    def __len__(self) -> int:
        return len(self.file.templates)

    @overload
    def __getitem__(self, key: int | str) -> "Indicator": ...
    @overload
    def __getitem__(self, key: slice) -> "list[Indicator]": ...
    def __getitem__(self, key: int | str | slice) -> Any:
        """By position or by name."""
        if isinstance(key, slice):
            return [Indicator(self, template) for template in self.file.templates[key]]
        if isinstance(key, str):
            return Indicator(self, {template.name: template for template in self.file.templates}[key])
        return Indicator(self, self.file.templates[key])

    def __reduce__(self) -> tuple[Any, ...]:
        return Templates, (self.file, True)

    def __repr__(self) -> str:
        return f"Templates({[template.name for template in self.file.templates]})"

    @cached_property
    def tokenizer(self) -> Tokenizer:
        file = self.file
        return Tokenizer(file.settings.segmenter, file.lexicons, word_literals(file), file.user_dict)

    def tokens(self, text: Example) -> list[str]:
        """The tokens of a text as these templates see it, as typed."""
        return self.tokenizer(as_sentences([text])).raw(0)


TemplateSource = Templates | str | os.PathLike[str] | dict[str, Any] | Sequence[Any]


class Indicator:
    """One template as a function f(x, y)."""

    def __init__(self, templates: Templates, template: Template) -> None:
        self.templates, self.template = templates, template
        self.name = template.name
        self._extractors: dict[Any, Extractor] = {}

    def __repr__(self) -> str:
        return f"Indicator({self.template.source!r})"

    def __call__(self, x: Example, y: Any = None, *, i: int | None = None, before: Sequence[Any] = ()) -> float:
        """1 or 0, or the feature's value if it has another; a family is 1 if it yields anything.

        Without `y`, whether it holds for some label. With `i`, at that token alone, after the tags `before`.
        """
        values = self.features(x, y, i=i, before=before).values()
        total = int(bool(values)) if self.template.is_family else max(values, default=0)
        return int(total) if total == int(total) else total

    def features(
        self, x: Example, y: Any = None, *, i: int | None = None, before: Sequence[Any] = ()
    ) -> dict[tuple[Any, ...], float]:
        """Each combination that a family yields, with its value. A rule that holds yields the empty one."""
        given = [None if label is None else str(label) for label in [None, None, *before, y][-3:]]
        spec, matrix = self._run(x, [label for label in given if label is not None], tagging=i is not None)
        if i is not None and not -matrix.n_rows <= i < matrix.n_rows:
            raise CorpusError(f"There is no token {i} among {matrix.n_rows}.")
        row = matrix.take(np.array([(i or 0) % matrix.n_rows]))
        labels = spec.recipe.labels
        *earlier, current = [len(labels) if label is None else labels.index(label) for label in given]
        found = {}
        for column, value in zip(row.columns.tolist(), row.values.tolist(), strict=True):
            if (mask := spec.block_of(column).mask) is not None:
                by_label = np.broadcast_to(mask, (len(labels) + 1, len(labels) + 1, len(labels)))[tuple(earlier)]
                if not (by_label.any() if y is None else by_label[current]):
                    continue
            found[spec.values_of(column)] = value
        return found

    def failed_tests(self) -> list[str]:
        failures = []
        for texts, expected in (self.template.fires_on, True), (self.template.not_on, False):
            for text in texts:
                if bool(len(self._run(text, [], self._reads_history())[1].columns)) != expected:
                    cause = f"it should {'' if expected else 'not '}fire on {text!r}"
                    failures.append(fault(self.template, None, cause, f"The tokens are {self.templates.tokens(text)}."))
        return failures

    def _reads_history(self) -> bool:
        return any(isinstance(node, tree.Label) and node.back for node in self.template.nodes())

    def _run(self, x: Example, given_labels: list[str], tagging: bool) -> tuple[FeatureSpec, Matrix]:
        examples = as_sentences([x])
        key = tuple(given_labels), tagging, *map(tuple, column_names(examples))
        if key not in self._extractors:
            self._extractors[key] = self._compile(given_labels, tagging, examples)
        spec, (matrix,) = fit_transform(self._extractors[key], [examples])
        return spec, matrix

    def _compile(self, given_labels: list[str], tagging: bool, examples: list[Example]) -> Extractor:
        whole = self.templates.file
        alone = replace(self.template, min_count=1, built_in=False)
        file = replace(whole, templates=(alone,), settings=replace(whole.settings, bias=False))
        labels = list(dict.fromkeys(given_labels))
        # A rule's own name for a label stands in only where no given label answers to it.
        for name in named_labels(file):
            if not any(_answers_to(label, name, whole) for label in labels):
                labels.append(name)
        labels.append(_SOME_OTHER_LABEL)
        fields, token_columns = column_names(examples)
        task = "tag" if tagging else "classify"
        file = bind(file, labels, task=task, fields=fields, token_columns=token_columns)  # type: ignore[arg-type]
        recipe = Recipe(file, tuple(labels), tagging, tuple(token_columns), annotator_for(file))
        return Extractor(recipe, self.templates.tokenizer)


def _answers_to(label: str, name: str, file: TemplateFile) -> bool:
    return same_label(label, name) or any(same_label(label, a) and same_label(name, b) for a, b in file.labels.items())
