"""Every command reads a file in three steps: `sniff` guesses a schema, `read` follows it, `check` judges."""

from maxent_nlp.corpus.reader import read_corpus, stream_corpus, stream_inputs
from maxent_nlp.corpus.types import Corpus

__all__ = ["Corpus", "read_corpus", "stream_corpus", "stream_inputs"]
