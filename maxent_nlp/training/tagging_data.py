"""From tagged sentences in memory to one shard of token rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from maxent_nlp.compiling.pos_source import annotator_for, reads_pos, with_fitting_source
from maxent_nlp.corpus.python_inputs import as_labels, as_list, as_sentences, column_names
from maxent_nlp.corpus.types import Corpus
from maxent_nlp.errors import CorpusError
from maxent_nlp.features.extractor import Extractor, Recipe, batch_bounds
from maxent_nlp.features.spec import FeatureSpec, fit_transform
from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.runtime.sparse import Matrix, offsets
from maxent_nlp.store.shard import Shard
from maxent_nlp.templates.binding import bind
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.normalize import han_runs
from maxent_nlp.text.tokens import Example, content_of


@dataclass(frozen=True)
class Tagged:
    """Sentences of supplied tokens, each with as many tags."""

    sentences: Sequence[Example]
    tags: Sequence[Sequence[Any]]
    target: str | None = None  # the column of a file that the tags came from
    file_columns: Sequence[str] = ()

    @staticmethod
    def of(sentences: Any, tags: Any = None) -> "Tagged":
        """From a Corpus, from sentences and tags, or from sentences of (word, tag) pairs. Empty ones are left out."""
        corpus = sentences if isinstance(sentences, Corpus) else None
        if corpus is not None:
            if corpus.task != "tag":
                raise CorpusError("This corpus has a label for each text, not for each token. Use a Classifier.")
            sentences, tags = corpus
        elif tags is None:
            pairs = [as_list(sentence, "A sentence") for sentence in as_list(sentences, "The sentences")]
            if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in chain.from_iterable(pairs)):
                raise CorpusError("Give sentences and their tags, a Corpus, or sentences of (word, tag) pairs.")
            sentences, tags = ([[pair[side] for pair in sentence] for sentence in pairs] for side in (0, 1))
        examples = as_sentences(sentences)
        tags = [as_list(row, "A sentence's tags") for row in as_list(tags, "The tags")]
        if len(tags) != len(examples):
            raise CorpusError(f"There are {len(examples):,} sentences but {len(tags):,} lists of tags.")
        for number, (words, row) in enumerate(zip(map(content_of, examples), tags, strict=True)):
            if isinstance(words, str) and words:
                raise CorpusError(f"Sentence {number} is a string. Give its tokens as a list, one for each tag.")
            if len(words) != len(row):
                raise CorpusError(f"Sentence {number} has {len(words):,} tokens but {len(row):,} tags.")
        flat, starts = list(chain.from_iterable(tags)), offsets(np.array([*map(len, tags)], int)).tolist()
        flat, kept = as_labels(flat, len(flat)), [n for n, row in enumerate(tags) if row]
        if list in set(map(type, flat)):
            raise CorpusError("A token has a list of tags. Give it one.")
        result = Tagged([examples[n] for n in kept], [flat[starts[n] : starts[n + 1]] for n in kept])
        return result if corpus is None else replace(result, target=corpus.target, file_columns=corpus.file_columns)

    @property
    def words(self) -> list[Sequence[str]]:
        return [*map(content_of, self.sentences)]

    def take(self, chosen: Ints) -> "Tagged":
        numbers = chosen.tolist()
        return replace(self, sentences=[self.sentences[n] for n in numbers], tags=[self.tags[n] for n in numbers])

    def shard(self, matrix: Matrix, numbers: Mapping[Any, int]) -> Shard:
        """A tag that `numbers` lacks becomes -1."""
        targets = np.array([numbers.get(tag, -1) for tag in chain.from_iterable(self.tags)], np.int32)
        return Shard(matrix, targets, np.ones(len(targets)), offsets(np.array([*map(len, self.tags)], int)))


def compile_tagging(file: TemplateFile, data: Tagged, classes: Sequence[Any], words: Collection[str]) -> Extractor:
    """Bind the templates to these tags and to the first sentence's columns."""
    labels, target = tuple(map(str, classes)), data.target or file.settings.target
    fields, columns = column_names(list(data.sentences[:1]))
    columns = [name for name in columns if name != target]
    if file.settings.pos == "jieba" and "pos" not in columns and not han_runs().search(" ".join(words)):
        # jieba has nothing to say about this corpus, so a preset does without it.
        file = replace(file, templates=tuple(t for t in file.templates if not (t.built_in and reads_pos(t))))
    bound = bind(
        file, labels, task="tag", fields=fields, token_columns=columns, target=target, file_columns=data.file_columns
    )
    bound = with_fitting_source(bound, data.sentences)
    return Extractor(Recipe(bound, labels, True, tuple(columns), annotator_for(bound)))


def featurise_tagged(extractor: Extractor, data: Tagged, numbers: Mapping[Any, int]) -> tuple[FeatureSpec, Shard]:
    spec, matrices = fit_transform(extractor, [data.sentences[bounds] for bounds in batch_bounds(data.sentences)])
    return spec, data.shard(Matrix.stack(matrices), numbers)


def sentence_range(shard: Shard, start: int, stop: int) -> Shard:
    """These sentences of the shard, sharing its memory."""
    assert shard.sequences is not None
    matrix, sequences = shard.matrix, shard.sequences[start : stop + 1]
    rows, starts = slice(sequences[0], sequences[-1]), matrix.starts[sequences[0] : sequences[-1] + 1]
    entries = slice(starts[0], starts[-1])
    part = Matrix(starts - starts[0], matrix.columns[entries], matrix.values[entries], matrix.n_columns)
    return Shard(part, shard.targets[rows], shard.weights[rows], sequences - sequences[0])
