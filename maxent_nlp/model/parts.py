"""A model's parts to and from plain data. Kernels do not check their indices, so loading checks them all."""

from dataclasses import fields
from typing import Any

import numpy as np

from maxent_nlp.compiling.pos_source import annotator_from_data, annotator_to_data
from maxent_nlp.features.extractor import Extractor, Recipe
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.features.tally import Vocabulary
from maxent_nlp.objective.layout import WeightLayout
from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.trie import SYMBOL_BITS, SYMBOL_MASK
from maxent_nlp.templates import serialize, tree
from maxent_nlp.templates.limits import MAX_NGRAM, MAX_OFFSET
from maxent_nlp.templates.schema import Template


def require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"bad {what}")


def checked(array: Any, dtypes: tuple[type, ...], length: int | None = None, below: int | None = None) -> Array:
    """A one-dimensional array of finite numbers; with `below`, of indices."""
    require(isinstance(array, np.ndarray) and array.dtype in dtypes and array.ndim == 1, "array")
    require(length in (None, len(array)), "array length")
    require(np.isfinite(array).all() if below is None else ((array >= 0) & (array < below)).all(), "array values")
    return array


def strings(values: Any) -> list[str]:
    require(isinstance(values, list) and {*map(type, values)} <= {str}, "list of strings")
    return values


def to_codes(values: Array) -> dict[str, Array]:
    """An array with few distinct values, as a table of them and the smallest integers that index it."""
    table, codes = np.unique(values, return_inverse=True)
    return {"table": table, "codes": codes.astype(np.min_scalar_type(len(table)))}


def from_codes(data: Any) -> Any:
    """Undoes `to_codes`, and leaves anything else as it is."""
    return checked(data["table"], (np.float32, np.float64)).take(data["codes"]) if isinstance(data, dict) else data


def counts_to_bytes(counts: Array) -> Array:
    """Each count to within a few percent, in one byte."""
    return (np.log2(counts.astype(np.float32) + 1) * 8 + 0.5).clip(0, 255).astype(np.uint8)


def counts_from_bytes(codes: Any, length: int) -> Array:
    return (np.exp2(np.arange(256, dtype=np.float32) / 8) - 1).take(checked(codes, (np.uint8,), length))


def spec_to_data(spec: FeatureSpec) -> dict[str, Any]:
    recipe, vocabulary = spec.recipe, spec.vocabulary
    return {
        "templates": serialize.to_data(recipe.file),
        "labels": recipe.labels,
        "tagging": recipe.tagging,
        "token_columns": recipe.token_columns,
        "annotator": annotator_to_data(recipe.annotator),
        "frequencies": [[name, list(counts), list(counts.values())] for name, counts in recipe.frequencies.items()],
        "strings": vocabulary.strings,
        "families": [
            [(keys >> SYMBOL_BITS).astype(np.int32), (keys & SYMBOL_MASK).astype(np.int32), is_column]
            for keys, is_column in zip(vocabulary.keys, vocabulary.is_column, strict=True)
        ],
    }


def spec_from_data(data: dict[str, Any]) -> FeatureSpec:
    recipe = Recipe(
        serialize.from_data(data["templates"]),
        tuple(strings(data["labels"])),
        bool(data["tagging"]),
        tuple(strings(data["token_columns"])),
        annotator_from_data(data["annotator"]),
        {
            name: dict(zip(strings(values), map(int, counts), strict=True))
            for name, values, counts in data["frequencies"]
        },
    )
    for template in recipe.file.templates:
        _check_limits(template)
    vocabulary = Vocabulary(strings(data["strings"]), [], [])
    for parents, symbols, is_column in data["families"]:
        size = len(checked(parents, (np.int32,), below=len(parents)))
        require(size and (parents[1:] < np.arange(1, size)).all(), "trie")
        checked(symbols, (np.int32,), size, below=len(vocabulary.strings) + 2)
        vocabulary.keys.append(parents.astype(np.int64) << SYMBOL_BITS | symbols)
        vocabulary.is_column.append(checked(is_column, (np.bool_,), size))
    extractor = Extractor(recipe)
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


def layout_to_data(layout: WeightLayout) -> dict[str, Any]:
    """Which pairs have weights. The prior has done its work by now, and is not kept."""
    return {
        "n_dense": layout.n_dense,
        "cell_starts": layout.cell_starts,
        "cell_labels": layout.cell_labels,
        "cell_weights": layout.cell_weights,
        "signs": layout.listed_signs,
    }


def layout_from_data(data: dict[str, Any], n_columns: int, n_labels: int) -> WeightLayout:
    n_dense, signs = data["n_dense"], checked(data["signs"], (np.int8,))
    require(type(n_dense) is int and 0 <= n_dense <= n_columns, "layout")
    labels = checked(data["cell_labels"], (np.int32,), below=n_labels)
    weights = checked(data["cell_weights"], (np.int32,), len(labels), below=len(signs))
    starts = checked(data["cell_starts"], (np.int64,), n_columns - n_dense + 1, below=len(labels) + 1)
    require(starts[0] == 0 and (np.diff(starts) >= 0).all(), "cells")
    return WeightLayout(n_labels, np.ones(n_dense), starts, labels, weights, np.ones(len(signs)), signs)
