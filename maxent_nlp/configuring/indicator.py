"""One template as a function that users can call. It is run by the same engine that feeds training."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from maxent_nlp.configuring.extractors import build_unlabelled_extractor
from maxent_nlp.configuring.row_templates import find_text_rows, reads_columns
from maxent_nlp.corpus.labels import same_label
from maxent_nlp.corpus.types import Label
from maxent_nlp.data.python_inputs import as_sentences, column_names, parse_example
from maxent_nlp.errors import CorpusError
from maxent_nlp.features.extractor import Extractor
from maxent_nlp.features.fitting import fit_transform
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.runtime.sparse import Matrix
from maxent_nlp.templates import tree
from maxent_nlp.templates.binding import named_labels
from maxent_nlp.templates.messages import fault_message
from maxent_nlp.templates.schema import Template, TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.text.strings import TextEdge
from maxent_nlp.text.text_rows import columns_of
from maxent_nlp.text.tokenizer import Tokenizer


class Indicator:
    """One template as a function f(x, y)."""

    def __init__(self, file: TemplateFile, template: Template, tokenize: Tokenizer) -> None:
        self.template = template
        self.name = template.name
        self._file = file
        self._tokenize = tokenize
        self._extractors: dict[Hashable, Extractor] = {}  # by the labels, the task and the columns of a call

    def __repr__(self) -> str:
        return f"Indicator({self.template.source!r})"

    def __call__(
        self, x: Example, y: Label | None = None, *, i: int | None = None, before: Sequence[Label] = ()
    ) -> float:
        """Return 1 or 0, or the feature's value if it is not binary. A family gives 1 if it yields anything.

        Without `y`, the template counts if it holds for some label. With `i`, it is tested at that token alone, and
        `before` holds the tags of the tokens before it.
        """
        values = self.features(x, y, i=i, before=before).values()
        if self.template.is_family:
            return 1 if values else 0
        value = max(values, default=0)
        return int(value) if value == int(value) else value

    def features(
        self, x: Example, y: Label | None = None, *, i: int | None = None, before: Sequence[Label] = ()
    ) -> dict[tuple[str | TextEdge, ...], float]:
        """Return each combination that a family yields, with its value. A rule that holds yields the empty one.

        The arguments mean the same as when the indicator is called.
        """
        # y[i-2], y[i-1] and y, with None for each that is not given.
        window = [None if label is None else str(label) for label in [None, None, *before, y][-3:]]
        given_labels = [label for label in window if label is not None]
        spec, matrix = self._extract(x, given_labels, tagging=i is not None)
        if i is not None and not -matrix.n_rows <= i < matrix.n_rows:
            raise CorpusError(f"There is no token {i} among {matrix.n_rows}.")
        row = matrix.take(np.array([(i or 0) % matrix.n_rows]))
        features = {}
        for column, value in zip(row.columns.tolist(), row.values.tolist(), strict=True):
            mask = spec.block_of(column).mask
            if mask is None or _mask_allows(mask, spec.config.labels, window):
                features[spec.values_of(column)] = value
        return features

    def failed_tests(self) -> list[str]:
        """Run the template on its `fires_on` and `not_on` texts, and return a message for each wrong result."""
        failures = []
        for text in self.template.fires_on:
            if not self._fires_on(text):
                failures.append(self._failure_message(text, f"it should fire on {text!r}"))
        for text in self.template.not_on:
            if self._fires_on(text):
                failures.append(self._failure_message(text, f"it should not fire on {text!r}"))
        return failures

    def _fires_on(self, text: str) -> bool:
        reads_earlier_tags = any(isinstance(node, tree.Label) and node.back for node in self.template.nodes())
        _, matrix = self._extract(self._example(text), given_labels=[], tagging=reads_earlier_tags)
        return len(matrix.columns) > 0

    def _example(self, text: str) -> Example:
        """Return a test's text or, if it is a JSON object and the template needs more than a text, its columns."""
        return parse_example(text, reads_columns(replace(self._file, templates=(self.template,))))

    def _failure_message(self, text: str, cause: str) -> str:
        tokens = self._tokenize(find_text_rows(as_sentences([self._example(text)]), self._file))
        return fault_message(self.template, None, cause, f"The tokens are {tokens.raw(0)}.")

    def _extract(self, x: Example, given_labels: list[str], tagging: bool) -> tuple[FeatureSpec, Matrix]:
        """Return the template's features in one example: a row for each token in tagging, or else a single row."""
        examples = list(find_text_rows(as_sentences([x]), self._file))
        fields, token_columns = column_names(examples)
        key = tuple(given_labels), tagging, tuple(fields), tuple(token_columns), columns_of(examples)
        if key not in self._extractors:
            self._extractors[key] = self._build_extractor(given_labels, tagging, examples)
        spec, (matrix,) = fit_transform(self._extractors[key], [examples])
        return spec, matrix

    def _build_extractor(self, given_labels: list[str], tagging: bool, examples: list[Example]) -> Extractor:
        """Build an extractor for this template alone, with no bias and no minimum count."""
        template = replace(self.template, min_count=1, built_in=False)
        file = replace(self._file, templates=(template,), settings=replace(self._file.settings, bias=False))
        labels = list(dict.fromkeys(given_labels))
        # The rule's name for a label is added as a label only if it refers to none of those that were given.
        for name in named_labels(file):
            if not any(_refers_to(name, label, file) for label in labels):
                labels.append(name)
        return build_unlabelled_extractor(file, examples, tagging, labels, self._tokenize)


def _mask_allows(mask: np.ndarray, labels: tuple[str, ...], window: list[str | None]) -> bool:
    """Tell whether a label mask (see `templates.variants`) is true for the labels y[i-2], y[i-1] and y.

    An earlier tag that is None is BOS. If y is None, any label will do.
    """
    n_labels = len(labels)
    *earlier_tags, y = window
    history = tuple(n_labels if tag is None else labels.index(tag) for tag in earlier_tags)
    by_label = np.broadcast_to(mask, (n_labels + 1, n_labels + 1, n_labels))[history]
    return bool(by_label.any() if y is None else by_label[labels.index(y)])


def _refers_to(name: str, label: str, file: TemplateFile) -> bool:
    """Tell whether a name in a rule means this label, either directly or through the file's `labels:`."""
    if same_label(label, name):
        return True
    return any(same_label(label, key) and same_label(name, alias) for key, alias in file.labels.items())
