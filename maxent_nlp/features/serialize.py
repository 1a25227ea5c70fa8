"""Converting a FeatureSpec to and from the plain data of a model file."""

from dataclasses import fields
from typing import Any

import numpy as np

from maxent_nlp.codegen.routines import Family
from maxent_nlp.features.extractor import Extractor, ExtractorConfig
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.features.vocabulary import Vocabulary
from maxent_nlp.runtime.arrays import Bools, Ints
from maxent_nlp.runtime.saved_arrays import checked_array, checked_strings, require
from maxent_nlp.runtime.trie import SYMBOL_MASK
from maxent_nlp.runtime.trie_kernels import SYMBOL_BITS
from maxent_nlp.templates import serialize, tree
from maxent_nlp.templates.limits import MAX_NGRAM, MAX_OFFSET
from maxent_nlp.templates.schema import Template
from maxent_nlp.text.strings import N_EDGES
from maxent_nlp.text.text_rows import ONE_TEXT, TextColumns
from maxent_nlp.text.tokens import Annotator


def spec_to_data(spec: FeatureSpec) -> dict[str, Any]:
    """Return the spec as plain data. A family is three arrays by trie node: parent, symbol and `is_column`."""
    config, vocabulary = spec.config, spec.vocabulary
    return {
        "templates": serialize.to_data(config.file),
        "labels": config.labels,
        "tagging": config.tagging,
        "token_columns": config.token_columns,
        **({"tag_sets": config.tag_sets} if config.tag_sets else {}),
        **({"text_columns": config.text_columns._asdict()} if config.text_columns != ONE_TEXT else {}),
        "annotator": config.annotator.to_data() if config.annotator else None,
        "segmenter": config.segmenter.to_data() if config.segmenter else None,
        "frequencies": [[name, list(counts), list(counts.values())] for name, counts in config.frequencies.items()],
        "strings": vocabulary.strings,
        "families": [
            [(keys >> SYMBOL_BITS).astype(np.int32), (keys & SYMBOL_MASK).astype(np.int32), is_column]
            for keys, is_column in zip(vocabulary.keys, vocabulary.is_column, strict=True)
        ],
    }


def spec_from_data(data: dict[str, Any], annotator: Annotator | None, segmenter: Annotator | None) -> FeatureSpec:
    """Rebuild a spec, and check everything that the kernels rely on.

    `annotator` and `segmenter` are models themselves, so the caller rebuilds them from the data under those names.
    """
    config = ExtractorConfig(
        file=serialize.from_data(data["templates"]),
        labels=tuple(checked_strings(data["labels"])),
        tagging=bool(data["tagging"]),
        token_columns=tuple(checked_strings(data["token_columns"])),
        annotator=annotator,
        frequencies={
            name: dict(zip(checked_strings(values), map(int, counts), strict=True))
            for name, values, counts in data["frequencies"]
        },
        segmenter=segmenter,
        tag_sets={name: checked_strings(tags) for name, tags in dict(data.get("tag_sets", {})).items()},
        text_columns=_text_columns_from_data(data["text_columns"]) if "text_columns" in data else ONE_TEXT,
    )
    for template in config.file.templates:
        _check_limits(template)
    vocabulary = _vocabulary_from_data(data)
    extractor = Extractor(config)
    require(len(extractor.families) == len(vocabulary.keys), "number of families")
    for family, keys, is_column in zip(extractor.families, vocabulary.keys, vocabulary.is_column, strict=True):
        _check_feature_lengths(family, keys, is_column)
    return FeatureSpec(extractor, vocabulary)


def _text_columns_from_data(data: dict[str, Any]) -> TextColumns:
    columns = TextColumns(tuple(checked_strings(data["texts"])), bool(data["has_aspect"]))
    require(columns.texts and len(set(columns.keys)) == len(columns.keys), "text columns")
    return columns


def _vocabulary_from_data(data: dict[str, Any]) -> Vocabulary:
    vocabulary = Vocabulary(checked_strings(data["strings"]), keys=[], is_column=[])
    for parents, symbols, is_column in data["families"]:
        n_nodes = len(checked_array(parents, (np.int32,), below=len(parents)))
        require(n_nodes > 0 and (parents[1:] < np.arange(1, n_nodes)).all(), "trie")  # parents precede their children
        checked_array(symbols, (np.int32,), n_nodes, below=N_EDGES + len(vocabulary.strings))
        vocabulary.keys.append(parents.astype(np.int64) << SYMBOL_BITS | symbols)
        vocabulary.is_column.append(checked_array(is_column, (np.bool_,), n_nodes))
    return vocabulary


def _check_feature_lengths(family: Family, keys: Ints, is_column: Bools) -> None:
    """Check that each column has from `family.shortest` to `family.longest` symbols."""
    nodes = np.flatnonzero(is_column)
    for n_climbed in range(family.longest):  # climb towards the root, which is node 0 and its own parent
        require(n_climbed >= family.shortest or nodes.all(), "length of a feature")
        nodes = keys[nodes] >> SYMBOL_BITS
    require(not nodes.any(), "length of a feature")


def _check_limits(template: Template) -> None:
    """Check what the parser guarantees and the engine relies on. A saved template does not go through the parser."""
    readers = [node for node in template.nodes() if isinstance(node, tree.Token | tree.Slice | tree.Ngrams)]
    require(len({node.name == "char" for node in readers if tree.uses_i(node)}) < 2, "mix of words and characters")
    for node in readers:
        if isinstance(node, tree.Ngrams):
            require(1 <= node.shortest <= node.longest <= MAX_NGRAM, "n-gram length")
        values = [getattr(node, field.name) for field in fields(node)]
        positions = [value for value in values if isinstance(value, tree.Position)]
        require(all(abs(position.offset) <= MAX_OFFSET for position in positions), "offset")
