"""The file formats that can be read, and their families."""

from enum import StrEnum


class Format(StrEnum):
    """A kind of file. Its value is what messages call it."""

    DELIMITED = "TSV or CSV"
    JSON_LINES = "JSON Lines"
    JSON_ARRAY = "JSON array"
    SPREADSHEET = "a spreadsheet"
    PARQUET = "Parquet"
    SPACED_TEXT = "space-separated lines"
    SPACED_FEATURES = "space-separated features"
    FASTTEXT = "fastText lines"
    SLASH_TAGS = "word/TAG lines"
    CONLL = "CoNLL"
    CONLLU = "CoNLL-U"
    WORDS = "words separated by spaces"
    LINES = "a text on each line"
    FOLDER = "a folder per label"


JSON = Format.JSON_LINES, Format.JSON_ARRAY
CONLL = Format.CONLL, Format.CONLLU
TABLES = Format.DELIMITED, *JSON, Format.SPREADSHEET, Format.PARQUET, Format.SPACED_TEXT, Format.SPACED_FEATURES
