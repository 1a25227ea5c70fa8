"""Reading a file by its schema. Nothing is guessed here: the schema settles whatever differs between files."""

from collections.abc import Callable, Iterator

from maxent_nlp.corpus.formats import CONLL, TABLES, Format
from maxent_nlp.corpus.labels import relabelled
from maxent_nlp.corpus.reading import conll, folders, lines, tables, token_rows
from maxent_nlp.corpus.schema import Schema
from maxent_nlp.corpus.source import Source
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.runtime.memory import garbage_collection_paused
from maxent_nlp.text.examples import content_of
from maxent_nlp.text.span_tags import as_span_tags, tags_of_span

READERS: dict[Format, Callable[[Source, Schema], Iterator[Corpus]]] = {
    **dict.fromkeys(TABLES, tables.read_table),
    **dict.fromkeys(CONLL, conll.read_conll),
    Format.FASTTEXT: lines.read_fasttext,
    Format.SLASH_TAGS: lines.read_slash_tags,
    Format.WORDS: lines.read_words,
    Format.LINES: lines.read_lines,
    Format.FOLDER: folders.read_folder,
}


def read(source: Source, schema: Schema) -> Iterator[Corpus]:
    """Yield the file's examples in parts, none of them empty."""
    reader = token_rows.read_token_rows if schema.token_rows else READERS[schema.format]
    parts = reader(source, schema)
    while True:
        with garbage_collection_paused():
            part = next(parts, None)
        if part is None:
            return
        part.name = source.name
        part.schema = schema
        part.description = str(schema)
        part.task = "classify" if schema.task == "classify" else "tag"
        if schema.is_labelled and schema.task == "segment" and not schema.is_review:
            part.texts, part.labels = _as_characters(part)
        if part:
            yield part


def with_final_labels(part: Corpus) -> Corpus:
    """Return a labelled part with its labels renamed, and with the tags of entities written as spans."""
    if part.schema.relabel:
        part = relabelled(part, dict(part.schema.relabel))
    if part.schema.has_bare_tags:
        part.labels = [as_span_tags(tags) if tags else tags for tags in part.labels]
    return part


def _as_characters(part: Corpus) -> tuple[list[list[str]], list[list[str]]]:
    """Return each sentence's characters and their places in their words, which is what a segmenter learns."""
    sentences = [" ".join(content_of(sentence)).split() for sentence in part.texts]
    lengths = {len(word) for words in sentences for word in words}
    tags_by_length = {length: tags_of_span(length, "") for length in lengths}
    tags = [[tag for word in words for tag in tags_by_length[len(word)]] for words in sentences]
    return [list("".join(words)) for words in sentences], tags
