"""Finding the columns of JSON records, and which annotation tool wrote them."""

from dataclasses import replace

from maxent_nlp.corpus.cells import to_cell
from maxent_nlp.corpus.column_names import ANY_TEXT_NAME
from maxent_nlp.corpus.extras import reading_as
from maxent_nlp.corpus.reading.annotation_tools import Record, answers, plain_record, submitted
from maxent_nlp.corpus.reading.json_tables import ABSENT, first_records, value_at
from maxent_nlp.corpus.schema import Annotations, ReadOptions, Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.errors import CorpusError


def with_keys(schema: Schema, source: Source, options: ReadOptions) -> Schema:
    """Add the keys of the first records as the columns, then the dotted paths that are needed."""
    records, annotations = [*filter(None, source.load_once(first_records, schema.format)[1])], None
    if len(records) == 1 and (
        all(isinstance(value, dict) for value in records[0].values()) or {"columns", "data"} <= records[0].keys()
    ):
        raise CorpusError(
            f"{source.name}: holds one object for the whole table, not one for each example. "
            "From pandas, write it with to_json(orient='records')."
        )
    with reading_as("an annotation tool's export, since a record has another shape", source.name):
        if records and options.is_labelled and (annotations := _annotations(records, options, source.name)):
            records = [plain_record(record, annotations) for record in records]
    keys = [*dict.fromkeys(key for record in records for key in record)]
    if annotations and annotations.tool == "Label Studio":
        keys.remove("data")  # its fields are columns now
    paths = _paths(records, keys, options)
    names = tuple(to_cell(name).strip() for name in (*keys, *paths))
    return replace(schema, annotations=annotations, header=(*keys, *paths), names=names, n_paths=len(paths))


def _paths(records: list[Record], keys: list[str], options: ReadOptions) -> list[str]:
    """Return the dotted paths that the caller names, and those to a text where the records themselves have none."""
    paths = options.named_columns()
    if records and ANY_TEXT_NAME.isdisjoint(keys):
        nested = {key: records[0][key] for key in keys if isinstance(records[0].get(key), dict)}
        paths += [f"{key}.{inner}" for key, value in nested.items() for inner in value if inner in ANY_TEXT_NAME]
    dotted = [path for path in dict.fromkeys(paths) if "." in path and path not in keys]
    return [path for path in dotted if any(value_at(record, path) is not ABSENT for record in records)]


def _annotations(records: list[Record], options: ReadOptions, name: str) -> Annotations | None:
    if all(isinstance(record.get("data"), dict) and "annotations" in record for record in records):
        return _of_label_studio(records, options, name)
    if 2 * sum(record.get("answer") in ("accept", "reject", "ignore") for record in records) >= len(records):
        return _of_prodigy(records, options)
    lists = [record.get("label") for record in records if "Comments" in record]
    if len(lists) == len(records) and all(
        isinstance(labels, list) and {*map(type, labels)} <= {str} for labels in lists
    ):
        return Annotations("doccano", "choices" if any(labels and labels[1:] for labels in lists) else "choice")
    return None


def _of_label_studio(tasks: list[Record], options: ReadOptions, name: str) -> Annotations | None:
    """Choose among the questions of the project. A path to a label leaves the records as they are."""
    questions: dict[str, Annotations] = {}
    for task in tasks:
        for question, value in (answer for annotation in submitted(task) for answer in answers(annotation)):
            if "start" in value or value["choices"][1:]:
                questions[question] = Annotations("Label Studio", "spans" if "start" in value else "choices", question)
            questions.setdefault(question, Annotations("Label Studio", "choice", question))
    if (wanted := str(options.label or options.remembered.get("label"))) in questions:
        return questions[wanted]
    if "." in wanted and any(value_at(task, wanted) is not ABSENT for task in tasks):
        return None
    if not questions:
        raise CorpusError(
            f"{name}: the annotations have no choices and no spans. Name the label with a path, as in --label a.b."
        )
    fitting = [
        found
        for found in questions.values()
        if not options.task or (found.kind == "spans") != (options.task == "classify")
    ]
    if len(fitting) != 1 or options.label is not None:
        raise CorpusError(
            f"{name}: the annotations answer these questions: {', '.join(questions)}. Choose one with --label."
        )
    return fitting[0]


def _of_prodigy(records: list[Record], options: ReadOptions) -> Annotations:
    """Tell the recipe by the keys. A list of accepted options outranks a label left over from the input."""
    if options.label == "answer":
        return Annotations("Prodigy", "answer", "answer")
    has_spans = any(record.get("spans") for record in records) or all(
        "tokens" in record and "label" not in record for record in records
    )
    lists = [record["accept"] for record in records if "accept" in record]
    if has_spans and options.label in (None, "spans") and (options.task == "entities" or not (lists or options.task)):
        return Annotations("Prodigy", "spans", "spans")
    if lists:
        return Annotations("Prodigy", "choices" if max(map(len, lists)) > 1 else "choice")
    is_binary = "label" in records[0] and all(record.get("label") == records[0]["label"] for record in records)
    return Annotations("Prodigy", "binary" if is_binary and options.label is None else "choice")
