"""Choosing a file's format. The same tests serve for corpora and the input of `predict`."""

import re
from collections import Counter
from dataclasses import replace

from maxent_nlp.corpus.formats import CONLL, TABLES, Format
from maxent_nlp.corpus.options import ReadOptions
from maxent_nlp.corpus.reading.lines import FASTTEXT_LABEL, TAGGED_WORD
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.sniffing import conll, separators
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import excerpt
from maxent_nlp.errors import CorpusError
from maxent_nlp.text.text_rows import ONE_TEXT

SUFFIXES = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), Format.SPREADSHEET),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSON_LINES),
    **dict.fromkeys((".conllu", ".conllup", ".conll", ".iob", ".bio", ".bmes"), Format.CONLL),
    ".parquet": Format.PARQUET,
    ".csv": Format.DELIMITED,
}
_TAGGING_FORMATS = *CONLL, Format.SLASH_TAGS, Format.WORDS
_AS_CSV = "Put the texts and labels in a CSV or JSON Lines file"
# Each pattern matches the start of a file, without its comments. Its message follows the word "is".
_UNSUPPORTED_FORMATS = {
    r"(?i)\s*@relation\b": "ARFF, which is not supported. Save it as CSV with a header; Weka can.",
    r"(?i)\s*<(\?xml|!doctype|html)": f"XML or HTML. {_AS_CSV}.",
    r"T\d+\t\S+ \d+ \d+": 'a brat annotation file. Write JSON Lines: {"text": "…", "label": [[0, 9, "PER"]]}.',
    r"(?>[-+\d.,]+( +qid:\d+)?([ \t]+\d+:[-+\d.eE]+)+[ \t]*(#.*)?\n)+\Z": (
        "in LIBSVM's index:value format, which is not supported. Write a CSV with a column for each feature."
    ),
    r"(version:.*\n)?nlu: *\n": "Rasa's YAML, which is not supported. Write intent<TAB>text for each of its examples.",
    r"(.*\$T\$.*\n.+\n\S+\n){2}": (
        "made of records of three lines: a text with $T$, an aspect and a label. That is not supported. "
        "Write a CSV with the columns text, aspect and label, and with the aspect's words in place of $T$."
    ),
    r"(---\n|[\w-]+:( .*)?\n)+ *- \w+:": f"YAML, which is not supported as a corpus. {_AS_CSV}.",
}
_JSON_START = r'\s*(\[\s*)?(\{\s*"[^"\t]*"\s*:|\[\s*"[^\t]*",\s*\{)'  # an object, or a pair of spaCy's
_JSON_ARRAY_START = r'\s*\[(?!\s*")'  # a line that opens with [" is one of spaCy's pairs

_MAX_SEARCHED_CHARACTERS = 2000  # in one line
_MIN_SHARE_OF_SLASH_TAGS = 0.7  # of the lines; with a tagging task, half are enough
_MIN_SHARE_OF_CODES = 0.8  # of the words, for them to be features
_MIN_EVEN_LINES = 10  # with fewer, texts may all have one length by chance


def with_format(schema: Schema, source: Source, options: ReadOptions) -> Schema:
    """Add the format and, for delimited text, its separator and quoting."""
    format, separator = _format_and_separator(source, options)
    schema = replace(schema, format=format)
    if format is Format.DELIMITED:
        schema = separators.with_dialect(schema, source, separator)
    elif format is Format.CONLL and conll.is_conllu(source):
        schema = replace(schema, format=Format.CONLLU)
    elif format is Format.JSON_LINES and source.sample and re.match(_JSON_ARRAY_START, source.sample[0]):
        schema = replace(schema, format=Format.JSON_ARRAY)
    if schema.is_labelled:
        _refuse_inapplicable_options(schema, source, options)
    if format in _TAGGING_FORMATS:
        schema = replace(schema, task=options.task or "tag", target="tag")
    if format is Format.SLASH_TAGS and _has_name_tags(source):
        remarks = ("--task entities learns the names instead",) if options.task is None else ()
        schema = replace(schema, has_name_tags=options.task == "entities", remarks=remarks)
    return schema


def is_plain_text(source: Source, options: ReadOptions) -> bool:
    """Tell whether a file has a text on each line and, by the look of it, no labels."""
    if source.path == "-" or source.is_folder or source.suffix in SUFFIXES or options.separator:
        return False
    if not source.sample:
        return True
    if _marked_format(source, options) or separators.is_tabbed(source):
        return False
    if separators.output_table_separator(source) or separators.unusual_separator(source, options):
        return False
    first_words = {line.split()[0] for line in source.sample}
    return len(first_words) == 1 or not _begins_with_labels(source, options)


def _format_and_separator(source: Source, options: ReadOptions) -> tuple[Format, str]:
    """Choose by the options, then by the suffix, and then by the content. Only delimited text has a separator."""
    by_suffix = SUFFIXES.get(source.suffix)
    if options.sheet is not None and by_suffix is not Format.SPREADSHEET:
        raise CorpusError(f"{source.name}: is not a spreadsheet, so --sheet has nothing to choose")
    if source.is_folder:
        return Format.FOLDER, ""
    if options.input == "text":
        return Format.LINES, ""
    if options.input == "conll":
        return Format.CONLL, ""
    if options.separator is not None:
        if not options.separator or by_suffix not in (None, Format.DELIMITED):
            raise CorpusError(f"{source.name}: --separator needs a text file, and one or more characters")
        return Format.DELIMITED, options.separator.replace("\\t", "\t")
    if by_suffix is None:
        return _by_content(source, options)
    if by_suffix is Format.DELIMITED:
        return by_suffix, separators.separator_of_csv_file(source)
    if by_suffix is Format.CONLL and not options.is_labelled and not conll.may_be_input(options):
        return Format.LINES, ""
    return by_suffix, ""


def _by_content(source: Source, options: ReadOptions) -> tuple[Format, str]:
    """Return the format and the separator of a file whose suffix says nothing."""
    if not source.sample:
        if options.is_labelled:
            raise CorpusError(f"{source.name}: is empty")
        return Format.LINES, ""
    if options.is_labelled:
        _refuse_unsupported_format(source)
    if separator := separators.output_table_separator(source):
        return Format.DELIMITED, separator
    if format := _marked_format(source, options):
        return format, ""
    return _by_separator(source, options)


def _by_separator(source: Source, options: ReadOptions) -> tuple[Format, str]:
    """Tell delimited text, labels before a space, and plain lines apart."""
    names_columns = options.text is not None or options.aspect is not None or options.needed_columns() != ONE_TEXT
    must_be_table = options.is_labelled or names_columns or any(name != "text" for name in options.fields)
    separator = separators.find_separator(source, options, must_be_table)
    begins_with_labels = _begins_with_labels(source, options)
    if separator and not (begins_with_labels and _is_punctuation(separator, source)):
        return Format.DELIMITED, separator
    if begins_with_labels:
        format = Format.SPACED_FEATURES if _holds_features(source) else Format.SPACED_TEXT
        return format, ""
    if options.is_labelled:
        hint = " If these are words separated by spaces, --task segment learns to cut text so."
        raise CorpusError(
            f"{source.name}: found no labels in lines such as {excerpt(source.sample[0])}. Write label<TAB>text on "
            "each line, use a CSV, a spreadsheet or JSON Lines, or name what separates the columns with --separator."
            + (hint if _has_spaced_chinese(source) else "")
        )
    if must_be_table or separators.has_lone_header(source):
        return Format.DELIMITED, "\t"
    return Format.LINES, ""


def _marked_format(source: Source, options: ReadOptions) -> Format | None:
    """Return a format that shows itself by braces, `__label__` marks or tags, if it suits the task."""
    is_for_segmenting = options.is_labelled and options.task == "segment"
    if not is_for_segmenting:
        if _is_json(source):
            return Format.JSON_LINES
        if _is_fasttext(source):
            return Format.FASTTEXT
    if not options.is_labelled:
        return Format.CONLL if conll.may_be_input(options) and conll.is_input(source) else None
    if options.task == "classify":
        return None
    if _share_of_slash_tags(source) > (0.5 if options.task else _MIN_SHARE_OF_SLASH_TAGS):
        return Format.SLASH_TAGS
    if conll.is_corpus(source, options):
        return Format.CONLL
    return Format.WORDS if is_for_segmenting else None


def _is_json(source: Source) -> bool:
    start = "".join(source.sample[:3])[:1000]
    return re.match(_JSON_START, start) is not None


def _is_fasttext(source: Source) -> bool:
    lines = source.sample[:50]
    return sum(FASTTEXT_LABEL.search(line) is not None for line in lines) > len(lines) / 2


def _share_of_slash_tags(source: Source) -> float:
    """Return the share of the first lines that have no tab inside them, and begin with `word/TAG` pairs only."""
    lines = source.sample[:100]
    first_words = [line[:_MAX_SEARCHED_CHARACTERS].split()[:50] for line in lines if "\t" not in line[:-1]]
    return sum(all(map(TAGGED_WORD.fullmatch, words)) for words in first_words) / len(lines)


def _has_name_tags(source: Source) -> bool:
    """Tell whether `word/TAG` lines mark names as People's Daily does."""
    return any(re.search(r"/n[rstz]\b|\]n", line) for line in source.sample)


def _begins_with_labels(source: Source, options: ReadOptions) -> bool:
    """Tell whether the first words repeat as labels do. Those of sentences have a long tail of words seen once."""
    n_lines = len(source.sample)
    first_words = Counter(line.split(None, 1)[0] for line in source.sample)
    n_with_texts = sum(len(line.split(None, 1)) > 1 for line in source.sample)
    if not options.is_labelled:
        return n_with_texts == n_lines >= 3 and first_words.keys() <= set(options.known_labels)
    if n_with_texts < n_lines / 2 or any(re.search("[,;]", word) for word in first_words):
        return False
    if options.label is not None or sum(first_words[label] for label in options.known_labels) > n_lines / 2:
        return True
    n_seen_once = sum(count == 1 for count in first_words.values())
    has_long_tail = n_seen_once > max(3, n_lines / 20)
    return len(first_words) <= n_lines / 2 and not has_long_tail


def _is_punctuation(separator: str, source: Source) -> bool:
    """Tell whether what follows a line's last separator is too varied for a label, as after a comma in prose."""
    endings = {line.rpartition(separator)[2] for line in source.sample}
    return separator in separators.CSV_SEPARATORS and len(endings) > len(source.sample) / 2 + 1


def _holds_features(source: Source) -> bool:
    """Tell whether the words after each label look like `f21` and `sky=clear`, or are always equally many."""
    rows = [line.split()[1:] for line in source.sample]
    words = [word for row in rows for word in row]
    n_codes = sum(word.isascii() and re.search(r"[\d=_]", word) is not None for word in words)
    if n_codes > _MIN_SHARE_OF_CODES * len(words):
        return True
    widths = set(map(len, rows))
    return len(rows) >= _MIN_EVEN_LINES and len(widths) == 1 and len(rows[0]) > 1


def _has_spaced_chinese(source: Source) -> bool:
    return any(re.search("[\u3400-\u9fff]\\s+[\u3400-\u9fff]", line) for line in source.sample[:20])


def _refuse_unsupported_format(source: Source) -> None:
    lines = [line[:_MAX_SEARCHED_CHARACTERS] + "\n" for line in source.sample if not line.startswith(("%", "#"))]
    start = "".join(lines[:20])
    for pattern, description in _UNSUPPORTED_FORMATS.items():
        if re.match(pattern, start):
            raise CorpusError(f"{source.name}: is {description}")


def _refuse_inapplicable_options(schema: Schema, source: Source, options: ReadOptions) -> None:
    """Refuse an option that this format could not honour."""
    if schema.format in TABLES:
        return
    read_as = f"{source.name}: read as {schema.describe_format()}"
    is_tagged = schema.format in _TAGGING_FORMATS
    wants_tags = options.task != "classify"
    if options.task and is_tagged != wants_tags:
        raise CorpusError(f"{read_as}, which cannot be used with --task {options.task}")
    column_options = ("text", "aspect", "weight") if is_tagged else ("text", "aspect", "weight", "label")
    for option in column_options:
        if getattr(options, option) is not None:
            raise CorpusError(f"{read_as}, where --{option} has no column to choose")
    if options.label_separator and is_tagged:
        raise CorpusError(f"{read_as}, where --label-separator cannot give a token more tags")
