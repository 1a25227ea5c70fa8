"""Where a template is evaluated, and which row of the matrix each of those places belongs to."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from maxent_nlp.features.places import Places, every_position, every_text, stream_of
from maxent_nlp.runtime.arrays import Ints
from maxent_nlp.templates import tree
from maxent_nlp.text.tokens import Tokens


@dataclass(frozen=True)
class Anchor:
    stream: str | None  # what i runs over, word or char; None when there is no i
    tagging: bool  # a row for each token, instead of each text

    @staticmethod
    def of(roots: Iterable[tree.Node | None], tagging: bool) -> "Anchor":
        nodes = [node for root in roots if root for node in tree.walk(root)]
        moving = [n.name for n in nodes if isinstance(n, tree.Token | tree.Slice | tree.Ngrams) and tree.uses_i(n)]
        return Anchor("char" if "char" in moving else "word" if moving or tagging else None, tagging)

    def places(self, tokens: Tokens) -> Places:
        return every_position(tokens, stream_of(tokens, self.stream)) if self.stream else every_text(tokens)

    def row_starts(self, tokens: Tokens) -> Ints:
        """The first of each row's places, then their number."""
        if self.stream and not self.tagging:
            return stream_of(tokens, self.stream).starts
        starts = tokens.words.cache.get("rows")
        if starts is None:
            starts = tokens.words.cache["rows"] = np.arange(count_rows(tokens, self.tagging) + 1)
        return starts

    def rows(self, places: Places) -> Ints:
        return places.at if self.tagging else places.text


def count_rows(tokens: Tokens, tagging: bool) -> int:
    return tokens.words.size if tagging else len(tokens)
