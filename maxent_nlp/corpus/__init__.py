"""One reader for every command: files, folders and standard input become examples and labels."""

from maxent_nlp.corpus.conll import Block, is_conll, stream_conll
from maxent_nlp.corpus.decoding import read_text
from maxent_nlp.corpus.inputs import stream_inputs
from maxent_nlp.corpus.labels import check_trainable
from maxent_nlp.corpus.reader import read_corpus, stream_corpus
from maxent_nlp.corpus.source import Source, open_input
from maxent_nlp.corpus.types import MAX_TEXT_LENGTH, Corpus
from maxent_nlp.text.examples import Example

__all__ = [
    "MAX_TEXT_LENGTH",
    "Block",
    "Corpus",
    "Example",
    "Source",
    "check_trainable",
    "is_conll",
    "open_input",
    "read_corpus",
    "read_text",
    "stream_conll",
    "stream_corpus",
    "stream_inputs",
]
