"""Choosing a file's format. One list of tests serves corpora and the input of `predict`."""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain

from maxent_nlp.corpus.reading.lines import FASTTEXT_LABEL, TAGGED_WORD
from maxent_nlp.corpus.schema import CONLL, NO_SEPARATOR, TABLES, Format, ReadOptions, Schema
from maxent_nlp.corpus.sniffing import conll, separators
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import excerpt
from maxent_nlp.errors import CorpusError

SUFFIXES = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), Format.SPREADSHEET),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), Format.JSON_LINES),
    **dict.fromkeys((".conllu", ".conllup", ".conll", ".iob", ".bio", ".bmes"), Format.CONLL),
    ".parquet": Format.PARQUET,
    ".csv": Format.DELIMITED,
}
_TAGGING = *CONLL, Format.SLASH_TAGS, Format.WORDS
_AS_CSV = "Put the texts and labels in a CSV or JSON Lines file"
# Formats that we know and do not read, each by a pattern for the start of the file without its comments.
_FOREIGN = {
    r"(?i)\s*@relation\b": "ARFF, which is not supported. Save it as CSV with a header; Weka can.",
    r"(?i)\s*<(\?xml|!doctype|html)": f"XML or HTML. {_AS_CSV}.",
    r"T\d+\t\S+ \d+ \d+": 'a brat annotation file. Write JSON Lines: {"text": "…", "label": [[0, 9, "PER"]]}.',
    r"(?>[-+\d.,]+( +qid:\d+)?([ \t]+\d+:[-+\d.eE]+)+[ \t]*(#.*)?\n)+\Z": (
        "in LIBSVM's index:value format, which is not supported. Write a CSV with a column for each feature."
    ),
    r"(version:.*\n)?nlu: *\n": "Rasa's YAML, which is not supported. Write intent<TAB>text for each of its examples.",
    r"(.*\$T\$.*\n.+\n\S+\n){2}": (
        "made of records of three lines: a text with $T$, an aspect and a label. That is not supported. "
        f"{_AS_CSV}, a record on each row, with the aspect in place of $T$."
    ),
    r"(---\n|[\w-]+:( .*)?\n)+ *- \w+:": f"YAML, which is not supported as a corpus. {_AS_CSV}.",
}


def with_format(schema: Schema, source: Source, options: ReadOptions) -> Schema:
    """Add the format and, for delimited text, its separator and quoting."""
    format, separator = _format_and_separator(source, options)
    schema = replace(schema, format=format)
    if format is Format.DELIMITED:
        schema = separators.with_dialect(schema, source, separator)
    elif format is Format.CONLL and conll.is_conllu(source):
        schema = replace(schema, format=Format.CONLLU)
    elif format is Format.JSON_LINES and source.sample and re.match(r'\s*\[(?!\s*")', source.sample[0]):
        schema = replace(schema, format=Format.JSON_ARRAY)
    if schema.is_labelled:
        _refuse_idle_options(schema, source, options)
    if format in _TAGGING:
        schema = replace(schema, task=options.task or "tag", target="tag")
    if format is Format.SLASH_TAGS and any(re.search(r"/n[rstz]\b|\]n", line) for line in source.sample):
        remarks = ("--task entities learns the names instead",) if options.task is None else ()
        schema = replace(schema, has_name_tags=options.task == "entities", remarks=remarks)
    return schema


def is_plain_text(source: Source, options: ReadOptions) -> bool:
    """Tell whether a file has a text on each line and, by the look of it, no labels."""
    if source.path == "-" or source.is_folder or source.suffix in SUFFIXES or options.separator:
        return False
    if not source.sample:
        return True
    if _marked_format(source, options):
        return False
    if separators.is_tabbed(source) or separators.own_separator(source) or separators.odd_separator(source, options):
        return False
    return not _begins_with_labels(source, options) or len({line.split()[0] for line in source.sample}) == 1


def _format_and_separator(source: Source, options: ReadOptions) -> tuple[Format, str]:
    by_suffix = SUFFIXES.get(source.suffix)
    if options.sheet is not None and by_suffix is not Format.SPREADSHEET:
        raise CorpusError(f"{source.name}: is not a spreadsheet, so --sheet has nothing to choose")
    if source.is_folder:
        return Format.FOLDER, ""
    if options.input in ("text", "conll"):
        return Format.LINES if options.input == "text" else Format.CONLL, ""
    if options.separator is not None:
        if not options.separator or by_suffix not in (None, Format.DELIMITED):
            raise CorpusError(f"{source.name}: --separator needs a text file, and one or more characters")
        return Format.DELIMITED, options.separator.replace("\\t", "\t")
    if by_suffix is Format.DELIMITED:
        separator = separators.own_separator(source) or separators.csv_separator(source, at_least=0.5)
        return by_suffix, separator or NO_SEPARATOR  # with one column, commas are text
    if by_suffix is Format.CONLL and not options.is_labelled and not conll.may_be_input(options):
        return Format.LINES, ""
    return (by_suffix, "") if by_suffix else _by_content(source, options)


def _by_content(source: Source, options: ReadOptions) -> tuple[Format, str]:
    if not source.sample:
        if options.is_labelled:
            raise CorpusError(f"{source.name}: is empty")
        return Format.LINES, ""
    if options.is_labelled:
        _refuse_foreign(source)
    if separator := separators.own_separator(source):
        return Format.DELIMITED, separator
    if format := _marked_format(source, options):
        return format, ""
    is_table = options.is_labelled or options.text is not None or any(name != "text" for name in options.fields)
    separator, is_spaced = separators.find_separator(source, options, is_table), _begins_with_labels(source, options)
    if separator and not (is_spaced and _is_punctuation(separator, source)):
        return Format.DELIMITED, separator
    if is_spaced:
        return Format.SPACED_FEATURES if _holds_features(source) else Format.SPACED_TEXT, ""
    if options.is_labelled:
        hint = " If these are words separated by spaces, --task segment learns to cut text so."
        raise CorpusError(
            f"{source.name}: found no labels in lines such as {excerpt(source.sample[0])}. Write label<TAB>text on "
            "each line, use a CSV, a spreadsheet or JSON Lines, or name what separates the columns with --separator."
            + (hint if _has_spaced_chinese(source) else "")
        )
    return (Format.DELIMITED, "\t") if is_table or separators.has_lone_header(source) else (Format.LINES, "")


def _marked_format(source: Source, options: ReadOptions) -> Format | None:
    """Return a format that shows itself by braces, marks or tags, if it suits the task."""
    cuts_words = options.is_labelled and options.task == "segment"
    start = "".join(source.sample[:3])[:1000]
    if not cuts_words and re.match(r'\s*(\[\s*)?(\{\s*"[^"\t]*"\s*:|\[\s*"[^\t]*",\s*\{)', start):
        return Format.JSON_LINES
    lines = source.sample[:50]
    if not cuts_words and sum(FASTTEXT_LABEL.search(line) is not None for line in lines) > len(lines) / 2:
        return Format.FASTTEXT
    if not options.is_labelled:
        return Format.CONLL if conll.may_be_input(options) and conll.is_input(source) else None
    if options.task == "classify":
        return None
    if _share_of_slash_tags(source) > (0.5 if options.task else 0.7):
        return Format.SLASH_TAGS
    if conll.is_corpus(source, options):
        return Format.CONLL
    return Format.WORDS if cuts_words else None


def _share_of_slash_tags(source: Source) -> float:
    lines = source.sample[:100]
    tagged = [all(map(TAGGED_WORD.fullmatch, line[:2000].split()[:50])) for line in lines if "\t" not in line[:-1]]
    return sum(tagged) / len(lines)


def _begins_with_labels(source: Source, options: ReadOptions) -> bool:
    """Tell whether the first words repeat as labels do. Those of sentences have a long tail of words seen once."""
    firsts = Counter(line.split(None, 1)[0] for line in source.sample)
    n_with_texts = sum(len(line.split(None, 1)) > 1 for line in source.sample)
    if not options.is_labelled:
        return n_with_texts == firsts.total() >= 3 and firsts.keys() <= set(options.known_labels)
    if n_with_texts < firsts.total() / 2 or any(re.search("[,;]", word) for word in firsts):
        return False
    if options.label is not None or sum(firsts[label] for label in options.known_labels) > firsts.total() / 2:
        return True
    n_once = sum(count == 1 for count in firsts.values())
    return len(firsts) <= firsts.total() / 2 and n_once <= max(3, firsts.total() / 20)


def _is_punctuation(separator: str, source: Source) -> bool:
    """Tell whether what follows a line's last separator is too varied for a label, as after a comma in prose."""
    endings = {line.rpartition(separator)[2] for line in source.sample}
    return separator in separators.CSV_SEPARATORS and len(endings) > len(source.sample) / 2 + 1


def _holds_features(source: Source) -> bool:
    """Tell whether the words after the first are always as many, or look like `f21` and `sky=clear`."""
    rests = [line.split()[1:] for line in source.sample]
    tokens = [*chain.from_iterable(rests)]
    are_codes = sum(token.isascii() and bool(re.search(r"[\d=_]", token)) for token in tokens) > 0.8 * len(tokens)
    return are_codes or (len(rests) >= 10 and len(set(map(len, rests))) == 1 and len(rests[0]) > 1)


def _has_spaced_chinese(source: Source) -> bool:
    return any(re.search("[\u3400-\u9fff]\\s+[\u3400-\u9fff]", line) for line in source.sample[:20])


def _refuse_foreign(source: Source) -> None:
    lines = [line[:2000] + "\n" for line in source.sample if not line.startswith(("%", "#"))]
    for pattern, description in _FOREIGN.items():
        if re.match(pattern, "".join(lines[:20])):
            raise CorpusError(f"{source.name}: is {description}")


def _refuse_idle_options(schema: Schema, source: Source, options: ReadOptions) -> None:
    """Refuse an option that this format could not honour."""
    read_as, is_tagged = f"{source.name}: read as {schema.kind}", schema.format in _TAGGING
    if schema.format in TABLES:
        return
    if options.task and is_tagged == (options.task == "classify"):
        raise CorpusError(f"{read_as}, which cannot be used with --task {options.task}")
    for option in ("text", "weight") if is_tagged else ("text", "weight", "label"):
        if getattr(options, option) is not None:
            raise CorpusError(f"{read_as}, where --{option} has no column to choose")
    if options.label_separator and is_tagged:
        raise CorpusError(f"{read_as}, where --label-separator cannot give a token more tags")
