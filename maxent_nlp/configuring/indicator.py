"""One template as a function, run by the same engine that feeds training."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from maxent_nlp.configuring.extractors import compile_unlabelled
from maxent_nlp.corpus.labels import same_label
from maxent_nlp.corpus.types import Label
from maxent_nlp.data.python_inputs import as_sentences, column_names
from maxent_nlp.errors import CorpusError
from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.spec import FeatureSpec, fit_transform
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.templates import tree
from maxent_nlp.templates.binding import named_labels
from maxent_nlp.templates.messages import fault
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.text.tokenizer import Tokenizer


class Indicator:
    """One template as a function f(x, y)."""

    def __init__(self, file: TemplateFile, template: Template, tokenize: Tokenizer) -> None:
        self._file, self.template, self._tokenize = file, template, tokenize
        self.name = template.name
        self._extractors: dict[Any, Extractor] = {}

    def __repr__(self) -> str:
        return f"Indicator({self.template.source!r})"

    def __call__(
        self, x: Example, y: Label | None = None, *, i: int | None = None, before: Sequence[Label] = ()
    ) -> float:
        """1 or 0, or the feature's value if it has another; a family is 1 if it yields anything.

        Without `y`, whether it holds for some label. With `i`, at that token alone, after the tags `before`.
        """
        values = self.features(x, y, i=i, before=before).values()
        total = int(bool(values)) if self.template.is_family else max(values, default=0)
        return int(total) if total == int(total) else total

    def features(
        self, x: Example, y: Label | None = None, *, i: int | None = None, before: Sequence[Label] = ()
    ) -> dict[tuple[Any, ...], float]:
        """Each combination that a family yields, with its value. A rule that holds yields the empty one."""
        given = [None if label is None else str(label) for label in [None, None, *before, y][-3:]]
        spec, matrix = self._run(x, [label for label in given if label is not None], tagging=i is not None)
        if i is not None and not -matrix.n_rows <= i < matrix.n_rows:
            raise CorpusError(f"There is no token {i} among {matrix.n_rows}.")
        row = matrix.take(np.array([(i or 0) % matrix.n_rows]))
        labels = spec.config.labels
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
                    failures.append(
                        fault(self.template, None, cause, f"The tokens are {self._tokenize([text]).raw(0)}.")
                    )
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
        whole = self._file
        alone = replace(self.template, min_count=1, built_in=False)
        file = replace(whole, templates=(alone,), settings=replace(whole.settings, bias=False))
        labels = list(dict.fromkeys(given_labels))
        # A rule's own name for a label stands in only where no given label answers to it.
        for name in named_labels(file):
            if not any(_answers_to(label, name, whole) for label in labels):
                labels.append(name)
        return compile_unlabelled(file, examples, tagging, labels, self._tokenize)


def _answers_to(label: str, name: str, file: TemplateFile) -> bool:
    return same_label(label, name) or any(same_label(label, a) and same_label(name, b) for a, b in file.labels.items())
