"""The names that mark a column's role, and finding the column that a user names."""

import re
from collections.abc import Collection, Sequence

from maxent_nlp.corpus.cells import is_small_integer
from maxent_nlp.corpus.options import Column
from maxent_nlp.errors import CorpusError, did_you_mean

# In tiers: a name in an earlier tier wins over any in a later one.
LABEL_NAMES = (
    {"label", "labels", "标签", "標籤", "標簽"},
    {"class", "category", "categories", "sentiment", "polarity", "target", "intent", "topic", "tag", "tags"}
    | {"ner_tags", "类别", "類別", "分类", "分類", "情感", "情感倾向", "情感极性", "意图", "意圖"},
    {"y"},
)
TEXT_NAMES = (
    {"text", "texts", "文本"},
    {"sentence", "review", "content", "comment", "message", "body", "document", "tweet", "utterance"}
    | {"tokens", "words", "内容", "內容", "评论", "評論", "句子", "正文"},
    {"title", "headline", "question", "query", "标题", "標題"},
)
ANY_LABEL_NAME = set().union(*LABEL_NAMES)
ANY_TEXT_NAME = set().union(*TEXT_NAMES)
ASPECT_NAMES = {"aspect", "aspect_term", "aspect term", "aspect_category", "方面", "方面词", "评价对象", "評價對象"}
ID_NAMES = {"", "id", "idx", "index", "no", "#", "unnamed: 0", "编号", "序号", "編號", "序號"}
WORD_NAMES = "word", "words", "token", "tokens", "form", "char", "词", "词语", "字"
_ENGLISH_TAG_NAMES = "tag", "tags", "ner", "ner_tag", "ner_tags", "label", "labels", "entity", "chunk", "upos", "pos"
TAG_NAMES = *_ENGLISH_TAG_NAMES, "标签", "词性"
CONLLU_COLUMNS = "id", "word", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"
_TEXT_ENDING = re.compile(
    r"(?:^|[ _])(?:text|sentence|review|content|comment|message|tweet|feedback|description|response|remark)s?$"
    "|(?:文本|内容|內容|评论|評論|评价|評價|反馈|描述|句子|正文|留言|意见)$"
)
_NAMES_OF_PAIRS = {"first", "second"}, {"premise", "hypothesis"}
_NUMBERED_TEXT = re.compile(r"(?:text|sent(?:ence)?|question|query|title|[qs]|文本|句子?|问题|問題)[ _]?[12ab一二]")
_LABEL_PART = re.compile(
    "label|class|categor|intent|topic|type|sentiment|emotion|[标標][签籤簽]|[类類]|意[图圖]|情[感绪緒]"
)


def bare_name(name: str) -> str:
    """Return a name in lower case, without a note as in 评论（必填）, a final : or *, or a dotted path before it."""
    return re.sub(r"\s*[(（].*[)）]$|[:：*]$|^.*\.(?=\w+$)", "", name.casefold())


def is_text_name(name: str) -> bool:
    """Tell whether a column of this name, such as `Customer feedback` or 评论内容, holds texts."""
    return _TEXT_ENDING.search(bare_name(name)) is not None


def is_name_of_a_field(name: str) -> bool:
    """Tell whether a column of this name, such as `subject` or `question2`, is one of several texts, however short."""
    name = bare_name(name)
    is_of_a_pair = any(name in pair for pair in _NAMES_OF_PAIRS) or _NUMBERED_TEXT.fullmatch(name) is not None
    return is_of_a_pair or name in TEXT_NAMES[-1] or name in ("subject", "body", "主题", "主題", "正文")


def are_names_of_a_pair(first: str, second: str) -> bool:
    """Tell whether two columns are named as the halves of a pair, as `sentence1` and `sentence2` are."""
    names = {bare_name(first), bare_name(second)}
    return names in _NAMES_OF_PAIRS or all(map(_NUMBERED_TEXT.fullmatch, names))


def is_label_name(name: str) -> bool:
    """Tell whether a column of this name, such as `intent_name` or 问题类型, may hold labels."""
    return name.casefold() in ANY_LABEL_NAME or _LABEL_PART.search(name.casefold()) is not None


def is_review_header(names: Collection[str]) -> bool:
    """Tell whether `review` wrote this header."""
    return {"label", "suggested"} <= set(names) and ("text" in names or {"probability", "status"} <= set(names))


def is_output_header(names: Collection[str]) -> bool:
    """Tell whether `predict` or `review` wrote this header."""
    has_predictions = "predicted" in names or {"type", "start", "end", "probability"} <= set(names)
    return is_review_header(names) or (has_predictions and "status" in names)


def column_index(choice: Column, names: Sequence[str], width: int, file_name: str) -> int:
    """Return the index of the column that a user means by a name, or by a number from 1."""
    wanted = str(choice).strip()
    matches = [column for column, name in enumerate(names) if name == wanted]
    if not matches:
        matches = [column for column, name in enumerate(names) if name.casefold() == wanted.casefold()]
    if len(matches) > 1:
        raise CorpusError(f"{file_name}: {len(matches)} columns are called '{wanted}'; give the number of one")
    if matches:
        return matches[0]
    if is_small_integer(wanted) and 1 <= int(wanted) <= width:
        return int(wanted) - 1
    hint = f"The columns are: {', '.join(names)}." if names else f"There is no header; give a number from 1 to {width}."
    raise CorpusError(f"{file_name}: no column '{wanted}'.{did_you_mean(wanted, names)} {hint}")
