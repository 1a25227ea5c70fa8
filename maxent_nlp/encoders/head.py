"""The part of a model that reads an encoder: score = share · the templates' score + Σ (vector · weights + bias)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from maxent_nlp.encoders.identity import EncoderId
from maxent_nlp.errors import ModelError
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.objective.scores import confidence
from maxent_nlp.runtime.arrays import Bools, Floats
from maxent_nlp.runtime.saved_arrays import checked_array, require
from maxent_nlp.text.examples import Example


@dataclass(frozen=True, eq=False)
class EncoderHead:
    """The weights on an encoder's vectors, and how their scores are combined with the templates'."""

    encoder: EncoderId
    weights: list[Floats]  # by embedding template: float32 (width + 1, n_labels), with the bias last
    template_share: Floats  # by label. A tagger's is already in its weights
    confidence_threshold: float = 1.0  # a text is not encoded if the templates alone are more confident than this

    @staticmethod
    def of_yes_or_no_heads(by_label: "list[EncoderHead]") -> "EncoderHead":
        """Join the heads of a multi-label task's problems into one that gives each label's log-odds."""
        by_embedding = zip(*(head.weights for head in by_label), strict=True)
        return replace(
            by_label[0],
            weights=[np.stack([table[:, 1] - table[:, 0] for table in tables], axis=1) for tables in by_embedding],
            template_share=np.array([head.template_share[0] for head in by_label]),
            confidence_threshold=max(head.confidence_threshold for head in by_label),
        )

    def needs_encoder(self, template_scores: Floats, multi_label: bool) -> Bools:
        """Tell, for each text, whether the templates alone leave too much doubt."""
        return confidence(template_scores, multi_label) <= self.confidence_threshold

    def embedding_scores(self, spec: FeatureSpec, examples: Sequence[Example]) -> list[Floats]:
        """Encode the examples, and return what each embedding template adds to their scores: (n_rows, n_labels)."""
        from maxent_nlp.encoders.embeddings import embedder_for

        config = spec.config
        embeddings = embedder_for(self.encoder, config.file.embeddings, config.tagging, config.text_columns)(examples)
        if [vectors.shape[1] + 1 for vectors in embeddings] != [len(table) for table in self.weights]:
            raise ModelError(f"The model's weights do not fit the vectors of {self.encoder.name}.")
        return [
            (vectors.astype(np.float32) @ table[:-1] + table[-1]).astype(float)
            for vectors, table in zip(embeddings, self.weights, strict=True)
        ]

    def to_data(self) -> dict[str, object]:
        """Return the head as a model file keeps it."""
        return {
            "encoder": self.encoder.to_data(),
            "weights": [table.ravel() for table in self.weights],
            "template_share": self.template_share,
            "sure": self.confidence_threshold,
        }

    @staticmethod
    def from_data(data: dict[str, Any] | None, spec: FeatureSpec) -> "EncoderHead | None":
        """Check and rebuild a head from a model file. A model with no encoder has None."""
        n_labels = len(spec.config.labels)
        require(len(data["weights"] if data else []) == len(spec.config.file.embeddings), "embeddings")
        if data is None:
            return None
        weights = [checked_array(table, (np.float32,)).reshape(-1, n_labels) for table in data["weights"]]
        template_share = checked_array(data["template_share"], (np.float64,), n_labels)
        return EncoderHead(EncoderId.from_data(data["encoder"]), weights, template_share, float(data["sure"]))
