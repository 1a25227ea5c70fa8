"""Finding a table's header row, and the names that mark a column's role."""

import re
from collections import Counter
from collections.abc import Sequence

from maxent_nlp.corpus.cells import is_name, is_number, is_prose
from maxent_nlp.corpus.rows import Row
from maxent_nlp.corpus.types import Options
from maxent_nlp.errors import CorpusError

# In tiers: a name in an earlier tier wins over any in a later one.
LABEL_NAMES = (
    {"label", "labels", "标签", "標籤", "標簽"},
    {"class", "category", "categories", "sentiment", "polarity", "target", "intent", "topic", "tag", "tags"}
    | {"ner_tags", "类别", "類別", "分类", "分類", "情感", "意图", "意圖"},
    {"y"},
)
TEXT_NAMES = (
    {"text", "texts", "文本"},
    {"sentence", "review", "content", "comment", "message", "body", "document", "tweet", "utterance", "text_a"}
    | {"tokens", "words", "内容", "內容", "评论", "評論", "句子", "正文"},
    {"title", "headline", "question", "query", "标题", "標題"},
)
ID_NAMES = {"", "id", "idx", "index", "no", "#", "unnamed: 0", "编号", "序号", "編號", "序號"}
_TEXT_NAME = re.compile(
    r"(?:^|[ _])(?:text|sentence|review|content|comment|message|tweet|feedback|description|response|remark)s?$"
    "|(?:文本|内容|內容|评论|評論|评价|評價|反馈|描述|句子|正文|留言|意见)$"
)
MAX_TITLE_ROWS = 10
CONVINCING_ROWS = 50  # below a row whose label never returns, while every other label does


def find_header(rows: Sequence[Row], options: Options, source: str) -> tuple[int, bool]:
    """How many title rows come first, and whether the row after them is a header."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    scores = [_known_names(row, options) for row in rows[:MAX_TITLE_ROWS]]
    best = scores.index(max(scores))
    if scores[best] and not any(_is_data(row, rows[best + 1 :]) for row in rows[:best]):
        row, below = rows[best], rows[best + 1 :]
        only_titles_above = not best or (len(row) >= width and not any(any(above[1:]) for above in rows[:best]))
        if scores[best] > 1:
            return best, True
        if only_titles_above and _could_be_header(row, below, options) and not _is_label_like_a_name(row, below):
            return best, True
    titles = 0
    while titles < min(MAX_TITLE_ROWS, len(rows) - 2) and width > 1 and _is_title(rows[titles], rows[titles + 1 :]):
        titles += 1
    row, below = rows[titles], rows[titles + 1 :]
    return titles, _could_be_header(row, below, options) and _stands_out(row, below, options, source)


def may_be_header(rows: Sequence[Row], options: Options) -> bool:
    """Whether the first of these examples is so like a header that the user should hear how it was read."""
    return len(rows) > 1 and _has_single_words(rows[0]) and _could_be_header(rows[0], rows[1:], options)


def is_text_name(name: str) -> bool:
    """Whether a column of this name, such as `Customer feedback` or 评论内容, holds texts."""
    return _TEXT_NAME.search(name.casefold()) is not None


def column(rows: Sequence[Row], index: int) -> list[str]:
    """A column's cells that are not empty."""
    return [row[index] for row in rows if len(row) > index and row[index]]


def _known_names(row: Row, options: Options) -> int:
    """How many of label, text, id and the names that the caller asked for appear in the row."""
    given = [
        options.text,
        options.label,
        options.weight,
        *options.fields,
        *map(options.remembered.get, ("text", "label")),
    ]
    asked = [str(name) for one in given for name in (one if isinstance(one, list | tuple) else [one]) if name]
    cells = {cell.casefold() for cell in row if cell and not is_number(cell)}
    roles = [set().union(*LABEL_NAMES), set().union(*TEXT_NAMES), {"id"}]
    others = {name.casefold() for name in asked}.difference(*roles)
    return sum(not cells.isdisjoint(names) for names in roles) + len(cells & others)


def _is_label_like_a_name(row: Row, below: Sequence[Row]) -> bool:
    """`question` or `comment` is a label, not a column's name, when the texts are in another column."""
    prose = [i for i in range(len(row)) if is_prose(column(below, i))]
    named = [i for i, cell in enumerate(row) if any(cell.casefold() in tier for tier in TEXT_NAMES[1:])]
    return len(row) == 2 and len(named) == len(prose) == 1 and named != prose


def _has_single_words(row: Row) -> bool:
    return all(" " not in cell and (cell.isascii() or len(cell) <= 4) for cell in row)


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    return sum(map(bool, row)) > 1 and _recurs(row, below)


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    return any(cell in column(below, i) for i, cell in enumerate(row[:50]))


def _is_title(row: Row, below: Sequence[Row]) -> bool:
    """One filled cell, and not a data row that lost its separator or its other cell."""
    if not row[0] or any(row[1:]):
        return False
    words = row[0].split()
    edges = {cell for other in below for cell in (other[0], other[-1])}
    return edges.isdisjoint((row[0], words[0], words[-1]))


def _could_be_header(row: Row, below: Sequence[Row], options: Options) -> bool:
    cells = list(filter(None, row))
    return all(map(is_name, cells)) and set(cells).isdisjoint(options.known_labels) and not _recurs(row, below)


def _stands_out(row: Row, below: Sequence[Row], options: Options, source: str) -> bool:
    """Whether a row of unfamiliar names is unlike the data: a word above numbers, or above repeated categories."""
    if len(row) == 1 and not options.labelled and not options.fields:
        return _heads_lone_column(row[0], column(below, 0), options, source)
    if len(row) < 2 or len(below) < 2:
        return False
    columns = [cells for i in range(min(len(row), 50)) if row[i] and (cells := column(below, i))]
    if any(all(map(is_number, cells)) for cells in columns):
        return True
    repeated = [
        cells
        for cells in columns
        if min(Counter(cells).values()) > 1 or (options.known_labels and set(cells) <= set(options.known_labels))
    ]
    if len(repeated) > 1 and len(row) > 2:
        return True
    # What is left could also be a one-word text with a rare label.
    if not repeated or not _has_single_words(row) or len(below) < 4:
        return False
    if len(below) >= CONVINCING_ROWS:
        return True
    if options.label or options.text or not options.labelled:
        return False
    raise CorpusError(
        f"{source}: cannot tell whether the first row ({', '.join(row)}) is a header. "
        "If it is, give --label NAME; if it is an example, give --label NUMBER."
    )


def _heads_lone_column(first: str, cells: list[str], options: Options, source: str) -> bool:
    """Whether a short first cell names the column. With no other column to go by, it must be unlike the texts."""
    if not cells or str(options.text) == "1":
        return False
    if is_text_name(first) or sum(map(is_name, cells)) <= len(cells) / 10:
        return True
    if is_prose(cells) and _has_single_words([first]):
        raise CorpusError(
            f"{source}: cannot tell whether the first row ({first}) is a header. "
            f"If it is, give --text {first}; if it is a text, give --text 1."
        )
    return False
