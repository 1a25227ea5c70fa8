"""The list of formats. A new format is a reader and one entry in FORMATS."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from maxent_nlp.corpus import conll, detection, rows, texts
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.tables import read_table
from maxent_nlp.corpus.types import Corpus, Options, excerpt
from maxent_nlp.errors import CorpusError

Reader = Callable[[Source, Options], Iterator[Corpus]]


@dataclass(frozen=True)
class Format:
    name: str
    read: Reader
    looks_like: Callable[[Source, Options], bool] = lambda source, options: False
    suffixes: tuple[str, ...] = ()  # these decide without a look at the content
    tasks: tuple[str, ...] = ("classify",)
    is_table: bool = False  # has columns to choose from, and can be the input of `predict`


def _table(
    name: str,
    open_table: Callable[[Source], rows.Table],
    looks_like: Callable[[Source, Options], bool] = Format.looks_like,
    suffixes: tuple[str, ...] = (),
    tasks: tuple[str, ...] = ("classify",),
) -> Format:
    def read(source: Source, options: Options) -> Iterator[Corpus]:
        return read_table(open_table(source), source, options)

    return Format(name, read, looks_like, suffixes, tasks, is_table=True)


def _is_json(source: Source, options: Options) -> bool:
    return re.match(r'\s*(\[\s*)?\{\s*"[^"\t]*"\s*:', "".join(source.sample[:3])[:1000]) is not None


def _is_fasttext(source: Source, options: Options) -> bool:
    lines = source.sample[:50]
    return sum(texts.FASTTEXT_LABEL.search(line) is not None for line in lines) > len(lines) / 2


def _is_slash_tagged(source: Source, options: Options) -> bool:
    return texts.has_slash_tags(source, 0.5 if options.task == "tag" else 0.7)


def _is_conll(source: Source, options: Options) -> bool:
    if options.task == "tag" or detection.is_conllu(source):
        return True
    return options.text is None and detection.has_tagged_tokens(source)


def _is_spaced(source: Source, options: Options) -> bool:
    """Whether the first words repeat as labels do. Those of sentences have a long tail of words seen once."""
    firsts = Counter(line.split(None, 1)[0] for line in source.sample)
    if not options.labelled or any(re.search("[,;]", word) for word in firsts):
        return False
    if options.label is not None or sum(firsts[label] for label in options.known_labels) > firsts.total() / 2:
        return True
    once = sum(count == 1 for count in firsts.values())
    return len(firsts) <= firsts.total() / 2 and once <= max(3, firsts.total() / 20)


def _is_csv(source: Source, options: Options) -> bool:
    if (separator := rows.csv_separator(source, at_least=0.7)) is None:
        return False
    lasts = {line.rpartition(separator)[2] for line in source.sample}
    return len(lasts) <= len(source.sample) / 2 + 1 or not _is_spaced(source, options)


_EITHER = ("classify", "tag")

JSON = _table("JSON", rows.json_table, _is_json, (".jsonl", ".ndjson", ".json"), _EITHER)
FASTTEXT = Format("fastText lines", texts.read_fasttext, _is_fasttext)
TSV = _table("TSV", rows.tsv_table, lambda source, options: detection.is_tabbed(source))
CSV = _table("CSV", rows.csv_table, _is_csv, (".csv",))
SPACED = _table("space-separated lines", rows.spaced_table, _is_spaced)
# The first that looks like the content is used, so the stricter tests come first.
FORMATS = (
    _table("a spreadsheet", rows.spreadsheet_table, suffixes=rows.SPREADSHEETS),
    _table("Parquet", rows.parquet_table, suffixes=(".parquet",), tasks=_EITHER),
    JSON,
    FASTTEXT,
    Format("word/TAG lines", texts.read_slash_tags, _is_slash_tagged, tasks=("tag",)),
    Format("CoNLL", conll.read_conll, _is_conll, detection.CONLL_SUFFIXES, ("tag",)),
    TSV,
    CSV,
    SPACED,
)
FOLDER = Format("a folder per label", texts.read_folder)


def format_by_suffix(source: Source) -> Format | None:
    return next((one for one in FORMATS if source.suffix in one.suffixes), None)


def choose_format(source: Source, options: Options) -> Format:
    usable = [one for one in FORMATS if options.task in (None, *one.tasks) and (options.labelled or one.is_table)]
    found = FOLDER if source.path != "-" and os.path.isdir(source.path) else format_by_suffix(source)
    if found is None and not source.sample:
        raise CorpusError(f"{source.name}: is empty")
    found = found or next((one for one in usable if one.looks_like(source, options)), None)
    if found is None and not options.labelled:
        found = TSV  # a single column
    if found is None:
        raise CorpusError(
            f"{source.name}: found no labels in lines such as {excerpt(source.sample[0])}. "
            f"Write label<TAB>text on each line, or use one of: {', '.join(one.name for one in usable)}."
        )
    if options.task not in (None, *found.tasks):
        raise CorpusError(f"{source.name}: read as {found.name}, which cannot be used with --task {options.task}")
    unused = {"text": options.text, "weight": options.weight, "label": None if "tag" in found.tasks else options.label}
    for option, value in unused.items():
        if value is not None and not found.is_table:
            raise CorpusError(f"{source.name}: read as {found.name}, where --{option} has no column to choose")
    if options.label_separator is not None and "classify" not in found.tasks:
        raise CorpusError(f"{source.name}: read as {found.name}, where --label-separator cannot give a token more tags")
    return found
