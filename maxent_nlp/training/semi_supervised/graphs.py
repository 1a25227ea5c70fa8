"""The neighbour graphs of a pool: one by its words, and one by each of an encoder's embeddings."""

from functools import cached_property

import numpy as np

from maxent_nlp.data.dataset import Dataset
from maxent_nlp.encoders.identity import EncoderId
from maxent_nlp.features.diffusion import diffusion_vectors, unit_rows
from maxent_nlp.features.tf_idf import tf_idf
from maxent_nlp.runtime.arrays import Floats
from maxent_nlp.templates.schema import TemplateFile
from maxent_nlp.text.examples import Example
from maxent_nlp.training.problems.dense import PrincipalComponents
from maxent_nlp.training.semi_supervised.propagation import Graph

MAX_NODES = 25_000  # finding neighbours takes time in the square of this
MAX_SCORES = 8_000_000  # nodes times labels; several such tables are in memory at once
_COMPONENTS = 128  # that are kept of each embedding


class PoolGraphs:
    """A pool's texts, with graphs that are built when first asked for.

    No label shapes a graph, so the same graphs serve every fold of the labelled examples.
    """

    def __init__(self, examples: list[Example], labelled: Dataset, file: TemplateFile) -> None:
        """Take the pool in a random order. `file` names the encoder, if there is one."""
        self.examples = examples
        self.nodes = examples[: min(MAX_NODES, MAX_SCORES // max(len(labelled.classes), 1))]
        self._labelled, self._file = labelled, file

    def graphs_with(self, examples: Dataset) -> list[Graph]:
        """Return the graph of words and then the encoder's, with these of the labelled examples attached."""
        n_nodes = len(self.nodes)
        fingerprints = self._labelled.minhash_signatures().fingerprints
        order = np.argsort(fingerprints)
        rows = n_nodes + order[fingerprints[order].searchsorted(examples.minhash_signatures().fingerprints)]
        return [Graph(vectors[:n_nodes], vectors[rows]) for vectors in self._diffusion_vectors]

    @cached_property
    def _diffusion_vectors(self) -> list[Floats]:
        """The vectors of the nodes and then of the labelled examples, for each graph."""
        examples, n_nodes = [*self.nodes, *self._labelled.examples], len(self.nodes)
        graphs = [diffusion_vectors(tf_idf(examples), n_nodes)]
        for embedding in self._embeddings(examples):
            main_components = PrincipalComponents(embedding, n_nodes).rows[:, -1 - _COMPONENTS : -1]
            graphs.append(diffusion_vectors(unit_rows(main_components), n_nodes))
        return graphs

    def _embeddings(self, examples: list[Example]) -> list[Floats]:
        if self._file.settings.encoder is None:
            return []
        from maxent_nlp.encoders.embeddings import Embedder

        return Embedder(EncoderId(self._file.settings.encoder), self._file.embeddings, is_tagging=False)(examples)
