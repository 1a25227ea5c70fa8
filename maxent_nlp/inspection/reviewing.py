"""A table for a person: the labels that are most likely wrong, or the texts most worth labelling next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from maxent_nlp.configuring.sources import TemplateSource, templates_for
from maxent_nlp.corpus.cells import to_cell
from maxent_nlp.corpus.types import Cells
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.pool import Unlabelled, read_pool
from maxent_nlp.data.types import Labels, Texts
from maxent_nlp.errors import MaxentError
from maxent_nlp.features.topics import tf_idf
from maxent_nlp.inspection.contributions import Explanation
from maxent_nlp.inspection.explanation import explain
from maxent_nlp.model.classification import ClassificationModel
from maxent_nlp.model.files import Model
from maxent_nlp.model.predictions import Status, evidence_statuses
from maxent_nlp.model.tagging import TaggingModel
from maxent_nlp.runtime.arrays import Floats, Ints
from maxent_nlp.runtime.outputs import Output, OutputKind, PathLike
from maxent_nlp.runtime.sparse import offsets
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import Example, content_of, is_feature_row
from maxent_nlp.training.cross_validation import OutOfFold
from maxent_nlp.training.options import Options
from maxent_nlp.training.pipeline import fit
from maxent_nlp.writing import write_table
from maxent_nlp.writing.table import AddedColumn, Table, unused_name

# Any such table may hold a person's work, so none is replaced unasked.
REVIEW = OutputKind("empty", lambda file: False)

MOST_ROWS = 10_000
MOST_TEXTS, MOST_CHARACTERS = 200_000, 40_000_000  # of a pool that are chosen among
_FOLDS = 5
_DOUBTFUL, _DOUBTFUL_WEIGHT = 0.1, 0.05  # a label this much less probable than another hardly counts in a second pass
_CANDIDATES_PER_ROW = 10
_WORDS = 3


@dataclass(frozen=True)
class Review:
    rows: list[dict[str, Any]]  # the most urgent first

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """As .xlsx, .csv, .tsv, .jsonl or .parquet. Once its `label` column is filled in, it is a corpus."""
        *names, probability, status = (
            self.rows[0] if self.rows else ["text", "label", "suggested", "probability", "status"]
        )
        added = {probability: float, status: str}
        cells = Cells(names, [[to_cell(row[name]) for name in names] for row in self.rows], is_typed=True)
        columns = {name: AddedColumn([row[name] for row in self.rows], kind) for name, kind in added.items()}
        write_table([Table(cells, columns)], Output(path, REVIEW, force))


def review(
    texts: Texts,
    labels: Labels | None = None,
    *,
    unlabelled: Unlabelled | None = None,
    top: int = 50,
    templates: TemplateSource | None = None,
    encoder: str | None = None,
) -> Review:
    """The `top` rows whose label is most likely wrong; or, given `unlabelled`, the texts most worth labelling."""
    if not (isinstance(top, int) and 1 <= top <= MOST_ROWS):
        raise MaxentError(f"top must be a whole number from 1 to {MOST_ROWS:,}, not {top!r}.")
    data = Dataset.of(texts, labels)
    if any(map(is_feature_row, data.examples[:1])):
        raise MaxentError("review works on texts, and these examples have only columns.")
    data, file = replace(data, lines=data.lines or range(1, len(data) + 1)), templates_for(templates, data)
    return Review(
        _wrong(data, file, top, encoder) if unlabelled is None else _next(data, file, top, encoder, unlabelled)
    )


def _wrong(data: Dataset, file: TemplateFile, top: int, encoder: str | None) -> list[dict[str, Any]]:
    """By the probability of the given label, from models that saw neither the row nor much of the doubtful others."""
    for is_last in False, True:
        experiment = OutOfFold(data, file, _FOLDS, encoder)
        data, (guessed, log_p) = experiment.data, experiment.predict(_FOLDS, is_rough=True, keeps_models=is_last)
        of_given = log_p[np.arange(len(log_p)), data.targets]
        if data.kind != "tagging":
            is_doubtful = of_given - log_p.max(axis=1) < np.log(_DOUBTFUL)
            data = data.with_weights(data.weights * np.where(is_doubtful, _DOUBTFUL_WEIGHT, 1))
    starts, given, suggested, rows = offsets(data.lengths), data.labels(), data.labels(guessed), []
    doubts = np.where(guessed != data.targets, of_given, np.inf)
    for n in np.argsort(np.minimum.reduceat(doubts, starts[:-1]), kind="stable")[:top].tolist():
        row = starts[n] + doubts[starts[n] : starts[n + 1]].argmin()
        if doubts[row] == np.inf:
            break
        if data.kind == "tagging":
            words = [*compress(content_of(data.examples[n]), doubts[starts[n] : starts[n + 1]] < np.inf)]
            status = Status.OK
        else:
            model = experiment.models[int(experiment.fold_starts.searchsorted(n, "right")) - 1]
            explanation = explain(model, data.examples[n], suggested[n], given[n])
            assert isinstance(explanation, Explanation)
            words, status = _words_behind(explanation), explanation.status
        given_row = {"line": data.lines[n]} | _columns(data.examples[n]) | {"label": given[n], "suggested": None}
        probability = float(np.exp(log_p[row, guessed[row]]))
        rows.append(_with_suggestion(given_row | {"words": " ".join(words)}, suggested[n], probability, status))
    return rows


def _with_suggestion(row: dict[str, Any], label: Any, probability: float, status: Status) -> dict[str, Any]:
    """Add a row's last columns. With no evidence, the model suggests nothing."""
    has_evidence = status is Status.OK
    return row | {
        "suggested": (sorted(label) if isinstance(label, frozenset) else label) if has_evidence else None,
        unused_name("probability", row): round(probability, 4) if has_evidence else None,
        unused_name("status", row): status,
    }


def _words_behind(explanation: Explanation) -> list[str]:
    strongest = sorted(explanation.words, key=lambda word: -word.effect)
    return [*dict.fromkeys(word.text for word in strongest if word.effect > 0)][:_WORDS]


def _next(
    data: Dataset, file: TemplateFile, top: int, encoder: str | None, unlabelled: Unlabelled
) -> list[dict[str, Any]]:
    pool = read_pool(unlabelled, [data], MOST_TEXTS, MOST_CHARACTERS, fields=file.fields()).examples
    model = fit(data, file, Options(encoder=encoder)).model
    if isinstance(model, TaggingModel):
        pool = [one for one in model.with_tokens(pool) if content_of(one)]
    margins, probabilities = _margins(model, pool)
    candidates = np.argsort(margins, kind="stable")[: _CANDIDATES_PER_ROW * top]
    chosen = candidates[_unlike(tf_idf([pool[n] for n in candidates]), 1 - margins[candidates], top)].tolist()
    examples = [pool[n] for n in chosen]
    lengths = np.array([len(content_of(one)) for one in examples])
    if isinstance(model, ClassificationModel):
        scores, is_unknown = model.scores(examples)
        guessed = model.best(scores)
    else:
        guessed, is_unknown = model.predict(examples), np.zeros(len(examples), bool)
    answers = replace(data, row_starts=offsets(lengths) if data.kind == "tagging" else None).labels(guessed)
    return [
        _with_suggestion(_columns(pool[n]) | {"label": None}, answer, float(probabilities[n]), status)
        for n, answer, status in zip(chosen, answers, evidence_statuses(examples, is_unknown), strict=True)
    ]


def _margins(model: Model, examples: Sequence[Example]) -> tuple[Floats, Floats]:
    """For each example's least sure answer: how far it leads the next one, and its probability."""
    p = model.row_probabilities(examples)
    if model.kind == "multi-label":
        best = np.maximum(p, 1 - p).min(axis=1)
        return 2 * best - 1, best
    second, best = np.partition(p, -2, axis=1)[:, -2:].T
    if model.kind != "tagging":
        return best - second, best
    starts = offsets(np.array([len(content_of(one)) for one in examples]))[:-1]
    return np.minimum.reduceat(best - second, starts), np.minimum.reduceat(best, starts)


def _unlike(vectors: Any, worth: Floats, top: int) -> Ints:
    """Greedily the text of most worth. Each one chosen takes from the worth of those like it."""
    chosen, left, by_column = [], worth + 1e-9, vectors.T.tocsr()
    for _ in range(min(top, len(worth))):
        chosen.append(best := int(left.argmax()))
        likeness = (vectors[best] @ by_column).toarray().ravel().clip(0, 0.999)
        left *= 1 - likeness**2
        left[best] = -np.inf
    return np.array(chosen)


def _columns(example: Example) -> dict[str, Any]:
    others = (
        {name: cell for name, cell in example.items() if not isinstance(cell, list)}
        if isinstance(example, dict)
        else {}
    )
    return others | {"text": content_of(example)}
