"""The list of formats. A new format is a reader and one entry in FORMATS."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from maxent_nlp.corpus import conll, detection, rows, texts
from maxent_nlp.corpus.binary_tables import SPREADSHEETS, parquet_table, spreadsheet_table
from maxent_nlp.corpus.folders import read_folder
from maxent_nlp.corpus.json_tables import json_table
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.tables import read_table
from maxent_nlp.corpus.types import Corpus, Options, excerpt
from maxent_nlp.errors import CorpusError

Reader = Callable[[Source, Options], Iterator[Corpus]]
# A pattern, whether every line or only the first matches it, and what to say.
_FOREIGN = [
    (r"(?i)\s*@relation\b", False, "ARFF, which is not supported. Save it as CSV with a header; Weka can."),
    (r"(?i)\s*<(\?xml|!doctype|html)", False, "XML or HTML. Put the texts and labels in a CSV or JSON Lines file."),
    (r"T\d+\t\S+ \d+ \d+", False, 'a brat annotation file. Write JSON Lines: {"text": "…", "label": [[0, 9, "PER"]]}.'),
    (
        r"[-+\d.,]+( +qid:\d+)?(\s+\d+:[-+\d.eE]+)+\s*(#.*)?$",
        True,
        "in LIBSVM's index:value format, which is not supported. Write a CSV with a column for each feature.",
    ),
]


@dataclass(frozen=True)
class Format:
    name: str
    read: Reader
    looks_like: Callable[[Source, Options], bool] = lambda source, options: False
    suffixes: tuple[str, ...] = ()  # these decide without a look at the content
    tasks: tuple[str, ...] = ("classify",)
    open_table: Callable[[Source, Options], rows.Table] | None = None

    @property
    def is_table(self) -> bool:
        """Whether it has columns to choose from, and can be the input of `predict`."""
        return self.open_table is not None


def _table(
    name: str,
    open_table: Callable[[Source, Options], rows.Table],
    looks_like: Callable[[Source, Options], bool] = Format.looks_like,
    suffixes: tuple[str, ...] = (),
) -> Format:
    def read(source: Source, options: Options) -> Iterator[Corpus]:
        return read_table(open_table(source, options), source, options)

    return Format(name, read, looks_like, suffixes, ("classify", "tag", "entities"), open_table)


def _is_json(source: Source, options: Options) -> bool:
    return (
        re.match(r'\s*(\[\s*)?(\{\s*"[^"\t]*"\s*:|\[\s*"[^\t]*",\s*\{)', "".join(source.sample[:3])[:1000]) is not None
    )


def _is_fasttext(source: Source, options: Options) -> bool:
    lines = source.sample[:50]
    return sum(texts.FASTTEXT_LABEL.search(line) is not None for line in lines) > len(lines) / 2


def _is_slash_tagged(source: Source, options: Options) -> bool:
    return texts.has_slash_tags(source, 0.5 if options.task else 0.7)


def _is_conll(source: Source, options: Options) -> bool:
    if detection.is_conllu(source):
        return True
    if detection.has_token_table_header(source):
        return False
    if options.task in ("tag", "entities"):
        return detection.is_tabbed(source) or not _is_csv(source, options)
    if options.task == "segment":
        return detection.has_token_lines(source) and detection.has_sentence_breaks(source)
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


_TAGGING = "tag", "entities", "segment"
JSON = _table("JSON", json_table, _is_json, (".jsonl", ".ndjson", ".json"))
FASTTEXT = Format("fastText lines", texts.read_fasttext, _is_fasttext)
TSV = _table("TSV", rows.tsv_table, lambda source, options: detection.is_tabbed(source))
CSV = _table("CSV", rows.csv_table, _is_csv, (".csv",))
SEPARATED = _table(
    "lines with another --separator", rows.separated_table, lambda *given: bool(rows.odd_separator(*given))
)
SPACED = _table("space-separated lines", rows.spaced_table, _is_spaced)
# The first that looks like the content is used, so the stricter tests come first.
FORMATS = (
    _table("a spreadsheet", spreadsheet_table, suffixes=SPREADSHEETS),
    _table("Parquet", parquet_table, suffixes=(".parquet",)),
    JSON,
    FASTTEXT,
    Format("word/TAG lines", texts.read_slash_tags, _is_slash_tagged, tasks=_TAGGING),
    Format("CoNLL", conll.read_conll, _is_conll, detection.CONLL_SUFFIXES, _TAGGING),
    Format("words separated by spaces", texts.read_words, lambda source, options: True, tasks=("segment",)),
    TSV,
    SEPARATED,
    CSV,
    SPACED,
)
FOLDER = Format("a folder or a file per label", read_folder)


def format_by_suffix(source: Source) -> Format | None:
    return next((one for one in FORMATS if source.suffix in one.suffixes), None)


def choose_format(source: Source, options: Options) -> Format:
    usable = [one for one in FORMATS if _serves(one, options.task) and (options.labelled or one.is_table)]
    found = FOLDER if source.path != "-" and os.path.isdir(source.path) else format_by_suffix(source)
    if options.sheet is not None and source.suffix not in SPREADSHEETS:
        raise CorpusError(f"{source.name}: is not a spreadsheet, so --sheet has nothing to choose")
    if options.separator is not None:
        if not options.separator or found not in (None, CSV):
            raise CorpusError(f"{source.name}: --separator needs a text file, and one or more characters")
        found = SEPARATED
    if found is None and not source.sample:
        raise CorpusError(f"{source.name}: is empty")
    if found is None and options.labelled:
        _refuse_foreign(source)
    found = found or next((one for one in usable if one.looks_like(source, options)), None)
    if found is None and not options.labelled:
        found = TSV  # a single column
    if found is None:
        raise CorpusError(
            f"{source.name}: found no labels in lines such as {excerpt(source.sample[0])}. "
            f"Write label<TAB>text on each line, or use one of: {', '.join(one.name for one in usable)}. "
            "If these are words separated by spaces, --task segment learns to cut text so."
        )
    if not _serves(found, options.task):
        raise CorpusError(f"{source.name}: read as {found.name}, which cannot be used with --task {options.task}")
    unused = {
        "text": options.text,
        "weight": options.weight,
        "label": None if "segment" in found.tasks else options.label,
    }
    for option, value in unused.items():
        if value is not None and not found.is_table:
            raise CorpusError(f"{source.name}: read as {found.name}, where --{option} has no column to choose")
    if options.label_separator and "classify" not in found.tasks:
        raise CorpusError(f"{source.name}: read as {found.name}, where --label-separator cannot give a token more tags")
    return found


def is_plain_text(source: Source, options: Options) -> bool:
    """Whether a file has a text on each line and, by the look of it, no labels."""
    if source.path == "-" or os.path.isdir(source.path) or format_by_suffix(source) or options.separator:
        return False
    begins_alike = len({line.split(None, 1)[0] for line in source.sample}) == 1
    doubtful = [CSV, SPACED] if begins_alike else [CSV]  # prose has commas too
    return not any(one.looks_like(source, options) for one in FORMATS if _serves(one, None) and one not in doubtful)


def _serves(one: Format, task: str | None) -> bool:
    """Any line has words, so that format must be asked for."""
    return one.tasks != ("segment",) if task is None else task in one.tasks


def _refuse_foreign(source: Source) -> None:
    lines = [line for line in source.sample if not line.startswith(("%", "#"))][:20]
    for pattern, is_of_every_line, message in _FOREIGN:
        if lines and all(re.match(pattern, line) for line in lines[: None if is_of_every_line else 1]):
            raise CorpusError(f"{source.name}: is {message}")
