"""The exports of Label Studio and Prodigy, as plain records with a text and a label."""

from collections.abc import Iterator, Sequence
from typing import Any

from maxent_nlp.corpus.types import Options
from maxent_nlp.errors import CorpusError, warn

Record = dict[str, Any]
Records = tuple[Sequence[int], list[Record]]  # with their line numbers


def as_labelled(batches: Iterator[Records], source: str, options: Options) -> Iterator[Records]:
    """Records that nobody accepted are left out, and counted in a warning. Those of other tools stay as they are."""
    n_left_out = 0
    for numbers, records in batches:
        kept = {}
        for number, record in zip(numbers, records, strict=True):
            if (plain := _plain(record, options, f"{source}:{number}")) is not None:
                kept[number] = plain
        n_left_out += len(records) - len(kept)
        if kept:
            yield [*kept], [*kept.values()]
    if n_left_out:
        warn(
            f"{source}: left out {n_left_out:,} record(s) whose answer is reject or ignore, or that have no annotation."
        )


def _plain(record: Record, options: Options, place: str) -> Record | None:
    if record.get("answer") in ("accept", "reject", "ignore"):  # Prodigy
        if options.label == "answer":
            return None if record["answer"] == "ignore" else record
        if record["answer"] != "accept":
            return None
        if isinstance(chosen := record.get("accept"), list) and "label" not in record:
            return record | {"label": chosen[0] if len(chosen) == 1 else chosen}
        return {"spans": []} | record if "tokens" in record and "label" not in record else record
    if isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list) and options.label is None:
        plain = _of_label_studio(record, place)
        return plain and ({"data": record["data"]} if "." in str(options.text) else {}) | plain
    return record


def _of_label_studio(record: Record, place: str) -> Record | None:
    """By its last annotation."""
    try:
        if not (done := [one for one in record["annotations"] if not one.get("was_cancelled")]):
            return None
        values = [result.get("value", {}) for result in done[-1]["result"]]
        spans = [value for value in values if "start" in value]
        choices = [choice for value in values for choice in value.get("choices", [])]
    except (AttributeError, LookupError, TypeError):
        raise CorpusError(
            f"{place}: cannot read these annotations. Name the label with a path, as in --label a.b."
        ) from None
    if values and not spans and not choices:
        raise CorpusError(
            f"{place}: the annotation has no choices and no spans. Name the label with a path, as in --label a.b."
        )
    return record["data"] | {"label": spans or (choices[0] if len(choices) == 1 else choices)}
