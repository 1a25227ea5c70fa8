"""Conflicts, which are texts whose copies have different labels. Another column may be what tells them apart."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

# Fewer conflicts than these may be slips in labelling.
_MIN_CONFLICTS = 5
_MIN_SHARE_OF_CONFLICTS = 0.05  # of the distinct texts


class Conflicts:
    """The conflicts among some labelled texts. `conflicting` lists those texts in order of their first rows."""

    def __init__(self, texts: Sequence[str], labels: Sequence[str]) -> None:
        self._texts, self._labels = texts, labels
        self.conflicting = _with_several_labels(texts, labels)
        self.are_many = len(self.conflicting) >= max(_MIN_CONFLICTS, _MIN_SHARE_OF_CONFLICTS * len(set(texts)))

    def are_resolved_by(self, cells: Sequence[str]) -> bool:
        """Tell whether at most a fifth of the conflicts remain when each text is read together with its cell."""
        remaining = _with_several_labels(zip(self._texts, cells, strict=True), self._labels)
        return len(remaining) <= len(self.conflicting) / 5


def _with_several_labels(keys: Iterable[Hashable], labels: Sequence[str]) -> list[Hashable]:
    labels_by_key = defaultdict(set)
    for key, label in zip(keys, labels, strict=True):
        labels_by_key[key].add(label)
    return [key for key, distinct_labels in labels_by_key.items() if len(distinct_labels) > 1]
