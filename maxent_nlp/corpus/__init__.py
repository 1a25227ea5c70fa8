"""Reading corpus files.

Every command reads a file in three steps: `sniff` guesses its schema, `read` follows the schema, and `check` refuses
what looks misread.
"""

from maxent_nlp.corpus.reader import read_corpus, stream_corpus, stream_inputs
from maxent_nlp.corpus.types import Corpus

__all__ = ["Corpus", "read_corpus", "stream_corpus", "stream_inputs"]
