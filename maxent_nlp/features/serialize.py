"""A FeatureSpec to and from plain data."""

from dataclasses import fields
from typing import Any

import numpy as np

from maxent_nlp.features.extractor import Extractor, ExtractorConfig
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.features.vocabulary import Vocabulary
from maxent_nlp.runtime.stored import checked, require, strings
from maxent_nlp.runtime.trie import SYMBOL_BITS, SYMBOL_MASK
from maxent_nlp.templates import serialize, tree
from maxent_nlp.templates.limits import MAX_NGRAM, MAX_OFFSET
from maxent_nlp.templates.schema import Template
from maxent_nlp.text.tokens import Annotator


def spec_to_data(spec: FeatureSpec) -> dict[str, Any]:
    config, vocabulary = spec.config, spec.vocabulary
    return {
        "templates": serialize.to_data(config.file),
        "labels": config.labels,
        "tagging": config.tagging,
        "token_columns": config.token_columns,
        "annotator": config.annotator and config.annotator.to_data(),
        "segmenter": config.segmenter and config.segmenter.to_data(),
        "frequencies": [[name, list(counts), list(counts.values())] for name, counts in config.frequencies.items()],
        "strings": vocabulary.strings,
        "families": [
            [(keys >> SYMBOL_BITS).astype(np.int32), (keys & SYMBOL_MASK).astype(np.int32), is_column]
            for keys, is_column in zip(vocabulary.keys, vocabulary.is_column, strict=True)
        ],
    }


def spec_from_data(data: dict[str, Any], annotator: Annotator | None, segmenter: Annotator | None) -> FeatureSpec:
    """The last two are what the caller has made of the data under those names."""
    config = ExtractorConfig(
        serialize.from_data(data["templates"]),
        tuple(strings(data["labels"])),
        bool(data["tagging"]),
        tuple(strings(data["token_columns"])),
        annotator,
        {
            name: dict(zip(strings(values), map(int, counts), strict=True))
            for name, values, counts in data["frequencies"]
        },
        segmenter,
    )
    for template in config.file.templates:
        _check_limits(template)
    vocabulary = Vocabulary(strings(data["strings"]), [], [])
    for parents, symbols, is_column in data["families"]:
        size = len(checked(parents, (np.int32,), below=len(parents)))
        require(size and (parents[1:] < np.arange(1, size)).all(), "trie")
        checked(symbols, (np.int32,), size, below=len(vocabulary.strings) + 2)
        vocabulary.keys.append(parents.astype(np.int64) << SYMBOL_BITS | symbols)
        vocabulary.is_column.append(checked(is_column, (np.bool_,), size))
    extractor = Extractor(config)
    require(len(extractor.families) == len(vocabulary.keys), "number of families")
    for family, keys, is_column in zip(extractor.families, vocabulary.keys, vocabulary.is_column, strict=True):
        nodes = np.flatnonzero(is_column)
        for depth in range(family.longest):  # up the trie, whose root is its own parent
            require(depth >= family.shortest or nodes.all(), "length of a feature")
            nodes = keys[nodes] >> SYMBOL_BITS
        require(not nodes.any(), "length of a feature")
    return FeatureSpec(extractor, vocabulary)


def _check_limits(template: Template) -> None:
    """What the parser guarantees and the engine relies on."""
    readers = [node for node in template.nodes() if isinstance(node, tree.Token | tree.Slice | tree.Ngrams)]
    require(len({node.name == "char" for node in readers if tree.uses_i(node)}) < 2, "mix of words and characters")
    for node in readers:
        if isinstance(node, tree.Ngrams):
            require(1 <= node.shortest <= node.longest <= MAX_NGRAM, "n-gram length")
        positions = [getattr(node, field.name) for field in fields(node)]
        require(all(abs(p.offset) <= MAX_OFFSET for p in positions if isinstance(p, tree.Position)), "offset")
