"""A table for a person: the labels that are most likely wrong, or the texts most worth labelling next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from maxent_nlp.configuring.row_templates import with_text_rows
from maxent_nlp.configuring.sources import TemplateSource
from maxent_nlp.corpus.cells import to_cell
from maxent_nlp.corpus.reviews import RANDOM, SAMPLING_COLUMN, UNCERTAINTY, without_texts
from maxent_nlp.corpus.types import Cells, Corpus, Label
from maxent_nlp.data.batches import token_starts
from maxent_nlp.data.dataset import Dataset
from maxent_nlp.data.labels import as_classes
from maxent_nlp.data.pool import Unlabelled, read_pool
from maxent_nlp.data.python_inputs import Labels, Texts
from maxent_nlp.data.text_keys import as_text_rows
from maxent_nlp.errors import MaxentError
from maxent_nlp.features.tf_idf import tf_idf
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
from maxent_nlp.text.examples import Example, content_of, is_feature_row, text_key
from maxent_nlp.text.text_rows import TextRow, columns_of
from maxent_nlp.training.choosing import settle
from maxent_nlp.training.options import Options
from maxent_nlp.training.out_of_fold import OutOfFold, OutOfFoldPredictions
from maxent_nlp.training.pipeline import fit_split
from maxent_nlp.training.splits import split_data
from maxent_nlp.training.tasks import make_task
from maxent_nlp.writing import write_table
from maxent_nlp.writing.table import AddedColumn, Table, unused_name

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

# Any such table may hold a person's work, so none is replaced unasked.
REVIEW = OutputKind("empty", lambda file: False)

MAX_ROWS = 10_000
MAX_TEXTS, MAX_CHARACTERS = 200_000, 40_000_000  # of a pool that are chosen among
RANDOM_SHARE = 0.2  # of the texts listed from a pool; as many as training holds out
_FOLDS = 5
# A label that is this much less probable than another is doubtful, and its example hardly counts in a second pass.
_DOUBTFUL_RATIO = 0.1
_DOUBTFUL_WEIGHT = 0.05
_CANDIDATES_PER_ROW = 10
_WORDS_SHOWN = 3

ReviewRow = dict[str, Any]  # cells by the names of their columns
_Labels = Label | frozenset[Label]  # of one text


@dataclass(frozen=True)
class Review:
    """A table whose `label` column a person is to check, or to fill in."""

    rows: list[ReviewRow]  # the most urgent first, with any random ones spread evenly among them

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the table as .xlsx, .csv, .tsv, .jsonl or .parquet. With its `label` column filled, it is a corpus."""
        all_names = list(self.rows[0]) if self.rows else ["text", "label", "suggested", "probability", "status"]
        *names, probability, status = all_names
        cells = Cells(names, [[to_cell(row[name]) for name in names] for row in self.rows], is_typed=True)
        added = {
            probability: AddedColumn([row[probability] for row in self.rows], float),
            status: AddedColumn([row[status] for row in self.rows], str),
        }
        write_table([Table(cells, added)], Output(path, REVIEW, force))

    def added_to(self, texts: Texts, labels: Labels | None = None) -> Corpus:
        """Return these examples with the rows whose `label` is filled in, as if the saved table were read with them.

        Give the result to `fit` and to the next `review`: unlike lists of texts, it knows which were drawn at random.
        """
        corpus = texts if isinstance(texts, Corpus) else _as_corpus(with_text_rows(Dataset.of(texts, labels), None))
        rows = [row for row in self.rows if row["label"] not in (None, "")]
        like = corpus.texts[0] if corpus else ""
        examples = [{name: row.get(name) for name in like} if isinstance(like, dict) else row["text"] for row in rows]
        examples = list(as_text_rows(examples, columns_of(corpus.texts)))
        keys = list(map(text_key, examples))
        sampling = {key: row[SAMPLING_COLUMN] for key, row in zip(keys, rows, strict=True) if SAMPLING_COLUMN in row}
        classes = Dataset.of(corpus).classes
        new_labels = [_as_classes(row["label"], classes) for row in rows]
        joined = replace(without_texts(corpus.part(0, len(corpus)), set(keys)), lines=[], files=[])
        joined.extend(Corpus(examples, new_labels, sampling=sampling))
        return joined


def _as_classes(cell: Label | list[Label], classes: list[Label]) -> Label | list[Label]:
    """Return a label, or a list of them, as `classes` writes each: a script's 1 is a file's '1'."""
    return as_classes(cell, classes) if isinstance(cell, list) else as_classes([cell], classes)[0]


def _as_corpus(data: Dataset) -> Corpus:
    task = "tag" if data.kind == "tagging" else "classify"
    return Corpus(list(data.examples), list(map(_as_cell, data.labels())), task=task)


def review(
    texts: Texts,
    labels: Labels | None = None,
    *,
    unlabelled: Unlabelled | None = None,
    top: int = 50,
    templates: TemplateSource | None = None,
    encoder: str | None = None,
    random: float | None = None,
) -> Review:
    """List the `top` rows whose label is most likely wrong or, given `unlabelled`, the texts most worth labelling.

    The share `random` of those texts, a fifth by default, is drawn at random, so that training can measure on them.
    """
    if not (isinstance(top, int) and 1 <= top <= MAX_ROWS):
        raise MaxentError(f"top must be a whole number from 1 to {MAX_ROWS:,}, not {top!r}.")
    if random is not None and unlabelled is None:
        raise MaxentError("--random needs a pool to draw from. Give --unlabelled too.")
    if random is not None and not (isinstance(random, Real) and 0 <= random <= 1):
        raise MaxentError(f"The share drawn at random is from 0 to 1, not {random!r}.")
    data, file = settle(Dataset.of(texts, labels), templates)
    if any(map(is_feature_row, data.examples[:1])):
        raise MaxentError("review works on texts, and these examples have only columns.")
    if unlabelled is None:
        files = texts.files if isinstance(texts, Corpus) else []
        return Review(_labels_to_check(data, files, file, top, encoder))
    return Review(_texts_to_label(data, file, top, encoder, unlabelled, RANDOM_SHARE if random is None else random))


def _labels_to_check(
    data: Dataset, files: Sequence[str], file: TemplateFile, top: int, encoder: str | None
) -> list[ReviewRow]:
    """List the examples on which out-of-fold models disagree with the corpus, by the probability of its answer.

    A first pass finds the doubtful labels, so that the models of the second learn little from them.
    """
    lines = data.lines or range(1, len(data) + 1)
    data = replace(data, lines=range(len(data)))  # each example's position, which follows it into the folds
    first_pass = OutOfFold(data, file, _FOLDS, encoder, is_rough=True)
    data = _with_doubtful_discounted(first_pass.data, first_pass.predict(_FOLDS))
    del first_pass
    second_pass = OutOfFold(data, file, _FOLDS, encoder, is_rough=True)
    data = second_pass.data
    result = second_pass.predict(_FOLDS, keeps_models=data.kind != "tagging")

    # By row and problem, this is the log-probability of the given answer, or infinity where the models agree with it.
    plausibility = np.where(
        result.best_answers != result.given_answers, result.of_answers(result.given_answers), np.inf
    )
    by_row = plausibility.min(axis=1)
    starts = offsets(data.lengths)
    by_example = np.minimum.reduceat(by_row, starts[:-1])
    chosen = np.argsort(by_example, kind="stable")[:top]

    given, suggested = data.labels(), data.labels(result.predicted)
    best_log_probabilities = result.of_answers(result.best_answers)
    rows = []
    for number in chosen[by_example[chosen] < np.inf].tolist():
        example, example_rows = data.examples[number], slice(starts[number], starts[number + 1])
        worst_row = starts[number] + by_row[example_rows].argmin()
        worst_problem = int(plausibility[worst_row].argmin())
        if data.kind == "tagging":
            words = list(compress(content_of(example), by_row[example_rows] < np.inf))
            status = Status.OK
        else:
            model = result.models[int(second_pass.fold_starts.searchsorted(number, "right")) - 1]
            words, status = _words_behind(model, example, suggested[number], given[number], worst_problem)
        position = data.lines[number]
        row: ReviewRow = {"file": files[position]} if files else {}
        row |= {"line": lines[position]} | _columns_of(example)
        row |= {"label": _as_cell(given[number]), "suggested": None, "words": " ".join(words)}
        probability = float(np.exp(best_log_probabilities[worst_row, worst_problem]))
        rows.append(_with_suggestion(row, suggested[number], probability, status))
    return rows


def _with_doubtful_discounted(data: Dataset, result: OutOfFoldPredictions) -> Dataset:
    """Lower the weights of the texts with a doubtful label. A sentence is not discounted for one doubtful tag."""
    if data.kind == "tagging":
        return data
    log_ratios = result.of_answers(result.given_answers) - result.log_probabilities.max(axis=2)
    is_doubtful = log_ratios.min(axis=1) < np.log(_DOUBTFUL_RATIO)
    return data.with_weights(data.weights * np.where(is_doubtful, _DOUBTFUL_WEIGHT, 1))


def _words_behind(
    model: Model, example: Example, suggested: _Labels, given: _Labels, problem: int
) -> tuple[list[str], Status]:
    """Return the words that speak most for the suggested answer and against the given one, and the text's status."""
    if isinstance(suggested, frozenset) or isinstance(given, frozenset):
        label = model.classes[problem]  # the one in most doubt, which the model either adds or takes away
        explanation = explain(model, example, label)
        sign = -1 if isinstance(given, frozenset) and label in given else 1
    else:
        explanation, sign = explain(model, example, suggested, given), 1
    assert isinstance(explanation, Explanation)
    strongest = sorted(explanation.words, key=lambda word: -sign * word.effect)
    words = dict.fromkeys(word.text for word in strongest if sign * word.effect > 0)
    return list(words)[:_WORDS_SHOWN], explanation.status


def _texts_to_label(
    data: Dataset, file: TemplateFile, top: int, encoder: str | None, unlabelled: Unlabelled, random_share: float
) -> list[ReviewRow]:
    """List texts of the pool that the model is in doubt about and that are unlike each other, and some random ones."""
    pool = read_pool(unlabelled, [data], MAX_TEXTS, MAX_CHARACTERS, fields=file.fields()).examples
    # The model never sees the examples that training holds out. Texts that it doubts tend to contradict the examples
    # that it has seen, so a model trained on those texts would do badly on just those examples.
    task = make_task(data, file, Options(encoder=encoder))
    with data.training_job(pool=pool):
        model = fit_split(task, split_data(task, None)._replace(is_dev=True)).model
        if isinstance(model, TaggingModel):
            pool = [sentence for sentence in model.with_tokens(pool) if content_of(sentence)]
        margins, probabilities = _margins(model, pool)
        sampling = _sample_pool(pool, margins, min(top, len(pool)), random_share)

    examples = [pool[number] for number in sampling]
    if isinstance(model, ClassificationModel):
        scores, is_unknown = model.scores(examples)
        answers = data.labels(model.predict_from_scores(scores))
    else:
        is_unknown = np.zeros(len(examples), bool)
        answers = replace(data, row_starts=token_starts(examples)).labels(model.predict(examples))
    rows = []
    statuses = evidence_statuses(examples, is_unknown)
    for (number, method), answer, status in zip(sampling.items(), answers, statuses, strict=True):
        row = _columns_of(pool[number]) | {"label": None, "suggested": None, SAMPLING_COLUMN: method}
        rows.append(_with_suggestion(row, answer, float(probabilities[number]), status))
    return rows


def _sample_pool(pool: Sequence[Example], margins: Floats, n_rows: int, random_share: float) -> dict[int, str]:
    """Return the numbers of the texts to list, in order, each with how it was sampled.

    The pool is in the order of its fingerprints, which is a random one. Its end is kept for the random draws, or those
    of a later round would miss the hard texts that earlier rounds took. A split holds out the same end, so it finds
    mostly random texts even in a corpus that has lost the record of them.
    """
    n_random = round(random_share * n_rows)
    n_hard = n_rows - n_random
    n_open = max(len(pool) - round(random_share * len(pool)), n_hard)
    candidates = np.argsort(margins[:n_open], kind="stable")[: _CANDIDATES_PER_ROW * n_hard]
    hard = []
    if n_hard:
        vectors = tf_idf([pool[number] for number in candidates])
        hard = candidates[_choose_diverse(vectors, 1 - margins[candidates], n_hard)].tolist()
    # The two kinds are interleaved, so that whoever stops half way has labelled the same share of each.
    places = [(rank / n_hard, number, UNCERTAINTY) for rank, number in enumerate(hard)]
    places += [((rank + 0.5) / n_random, len(pool) - 1 - rank, RANDOM) for rank in range(n_random)]
    return {number: method for _, number, method in sorted(places)}


def _margins(model: Model, examples: Sequence[Example]) -> tuple[Floats, Floats]:
    """Return, for each example's closest decision, how far its best answer leads the next, and its probability."""
    p = model.row_probabilities(examples)
    if model.kind == "multi-label":
        best = np.maximum(p, 1 - p).min(axis=1)
        return 2 * best - 1, best
    second, best = np.partition(p, -2, axis=1)[:, -2:].T
    if model.kind != "tagging":
        return best - second, best
    starts = token_starts(examples)[:-1]
    return np.minimum.reduceat(best - second, starts), np.minimum.reduceat(best, starts)


def _choose_diverse(vectors: "csr_matrix", worth: Floats, top: int) -> Ints:
    """Choose the text of most worth again and again. Each one chosen takes from the worth of those like it."""
    remaining_worth = worth + 1e-9
    by_column = vectors.T.tocsr()
    chosen = []
    for _ in range(min(top, len(worth))):
        best = int(remaining_worth.argmax())
        chosen.append(best)
        similarity = (vectors[best] @ by_column).toarray().ravel().clip(0, 0.999)
        remaining_worth *= 1 - similarity**2
        remaining_worth[best] = -np.inf
    return np.array(chosen)


def _columns_of(example: Example) -> ReviewRow:
    """Return an example's text, and any other cells that it has for the whole text."""
    if isinstance(example, TextRow):
        return dict(example)
    cells = example if isinstance(example, dict) else {}
    return {name: cell for name, cell in cells.items() if not isinstance(cell, list)} | {"text": content_of(example)}


def _as_cell(answer: object) -> object:
    return sorted(answer) if isinstance(answer, frozenset) else answer


def _with_suggestion(row: ReviewRow, answer: object, probability: float, status: Status) -> ReviewRow:
    """Add a row's last columns. With no evidence, the model suggests nothing."""
    has_evidence = status is Status.OK
    return row | {
        "suggested": _as_cell(answer) if has_evidence else None,
        unused_name("probability", row): round(probability, 4) if has_evidence else None,
        unused_name("status", row): status,
    }
