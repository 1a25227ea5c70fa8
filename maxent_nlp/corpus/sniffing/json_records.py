"""Finding the columns of JSON records, and which annotation tool wrote them."""

from dataclasses import replace

from maxent_nlp.corpus.cells import to_cell
from maxent_nlp.corpus.column_names import ANY_TEXT_NAME
from maxent_nlp.corpus.extras import reading_as
from maxent_nlp.corpus.options import ReadOptions
from maxent_nlp.corpus.reading.annotation_tools import Record, answers, plain_record, valid_annotations
from maxent_nlp.corpus.reading.json_tables import ABSENT, first_records, value_at
from maxent_nlp.corpus.schema import Annotations, Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.errors import CorpusError


def with_keys(schema: Schema, source: Source, options: ReadOptions) -> Schema:
    """Add the columns: the keys of the first records, and then the dotted paths that are needed."""
    _, records = source.load_once(first_records, schema.format)
    records = [record for record in records if record]
    if len(records) == 1 and _is_whole_table(records[0]):
        raise CorpusError(
            f"{source.name}: holds one object for the whole table, not one for each example. "
            "From pandas, write it with to_json(orient='records')."
        )
    with reading_as("an annotation tool's export, since a record has another shape", source.name):
        annotations = _find_annotations(records, options, source.name) if records and options.is_labelled else None
        if annotations:
            records = [plain_record(record, annotations) for record in records]
    keys = list(dict.fromkeys(key for record in records for key in record))
    if annotations and annotations.tool == "Label Studio":
        keys.remove("data")  # its fields are columns now
    paths = _needed_paths(records, keys, options)
    header = *keys, *paths
    names = tuple(to_cell(name).strip() for name in header)
    return replace(schema, annotations=annotations, header=header, names=names, n_paths=len(paths))


def _is_whole_table(record: Record) -> bool:
    """Tell whether an object is a table as pandas writes it: by columns, by index, or split."""
    return all(isinstance(value, dict) for value in record.values()) or {"columns", "data"} <= record.keys()


def _needed_paths(records: list[Record], keys: list[str], options: ReadOptions) -> list[str]:
    """Return the dotted paths that the caller names, and those to a text where the records themselves have none."""
    paths = options.named_columns()
    if records and ANY_TEXT_NAME.isdisjoint(keys):
        for key in keys:
            value = records[0].get(key)
            if isinstance(value, dict):
                paths += [f"{key}.{inner_key}" for inner_key in value if inner_key in ANY_TEXT_NAME]
    return [path for path in dict.fromkeys(paths) if path not in keys and _is_path_into(records, path)]


def _is_path_into(records: list[Record], path: str) -> bool:
    """Tell whether a name has a dot, and leads to a value in some record."""
    return "." in path and any(value_at(record, path) is not ABSENT for record in records)


def _find_annotations(records: list[Record], options: ReadOptions, file_name: str) -> Annotations | None:
    """Recognise an annotation tool by the keys of its records. Return None for plain records."""
    if all(isinstance(record.get("data"), dict) and "annotations" in record for record in records):
        return _label_studio_annotations(records, options, file_name)
    n_answered = sum(record.get("answer") in ("accept", "reject", "ignore") for record in records)
    if n_answered >= len(records) / 2:
        return _prodigy_annotations(records, options)
    if all(map(_is_doccano_classification, records)):
        has_several = any(len(record["label"]) > 1 for record in records)
        return Annotations("doccano", "choices" if has_several else "choice")
    return None


def _is_doccano_classification(record: Record) -> bool:
    labels = record.get("label")
    # The type is compared exactly, because a number is read as a subclass of str.
    return "Comments" in record and isinstance(labels, list) and all(type(label) is str for label in labels)


def _label_studio_annotations(tasks: list[Record], options: ReadOptions, file_name: str) -> Annotations | None:
    """Choose among the questions of the project. Return None if a path names the label: the records then stay whole."""
    questions = _label_studio_questions(tasks)
    wanted = str(options.label or options.remembered.get("label"))
    if wanted in questions:
        return questions[wanted]
    if _is_path_into(tasks, wanted):
        return None
    if not questions:
        raise CorpusError(
            f"{file_name}: the annotations have no choices and no spans. Name the label with a path, as in --label a.b."
        )
    suitable = list(questions.values())
    if options.task:
        wants_spans = options.task != "classify"
        suitable = [question for question in suitable if (question.kind == "spans") == wants_spans]
    if len(suitable) != 1 or options.label is not None:
        raise CorpusError(
            f"{file_name}: the annotations answer these questions: {', '.join(questions)}. Choose one with --label."
        )
    return suitable[0]


def _label_studio_questions(tasks: list[Record]) -> dict[str, Annotations]:
    """Return every question that was answered, by name, with the kind of answer that it takes."""
    questions: dict[str, Annotations] = {}
    for task in tasks:
        for annotation in valid_annotations(task):
            for question, value in answers(annotation):
                if "start" in value:
                    questions[question] = Annotations("Label Studio", "spans", question)
                elif value["choices"][1:]:
                    questions[question] = Annotations("Label Studio", "choices", question)
                elif question not in questions:
                    questions[question] = Annotations("Label Studio", "choice", question)
    return questions


def _prodigy_annotations(records: list[Record], options: ReadOptions) -> Annotations:
    """Tell Prodigy's recipe by the keys. A list of accepted options outranks a label left over from the input."""
    if options.label == "answer":
        return Annotations("Prodigy", "answer", "answer")
    accepted = [record["accept"] for record in records if "accept" in record]
    wants_spans = options.task == "entities" or not (accepted or options.task)
    if wants_spans and options.label in (None, "spans") and _has_prodigy_spans(records):
        return Annotations("Prodigy", "spans", "spans")
    if accepted:
        return Annotations("Prodigy", "choices" if max(map(len, accepted)) > 1 else "choice")
    return Annotations("Prodigy", "binary" if options.label is None and _have_one_label(records) else "choice")


def _has_prodigy_spans(records: list[Record]) -> bool:
    """Tell whether some record has spans, or all were split into tokens so that spans could be marked."""
    if any(record.get("spans") for record in records):
        return True
    return all("tokens" in record and "label" not in record for record in records)


def _have_one_label(records: list[Record]) -> bool:
    return "label" in records[0] and all(record.get("label") == records[0]["label"] for record in records)
