"""The part of a model that reads an encoder: score = share · the templates' score + Σ (vector · weights + bias)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from maxent_nlp.encoders.files import EncoderId
from maxent_nlp.errors import ModelError
from maxent_nlp.features.spec import FeatureSpec
from maxent_nlp.runtime.arrays import Bools, Floats
from maxent_nlp.runtime.stored import checked, require
from maxent_nlp.text.examples import Example


@dataclass(frozen=True, eq=False)
class EncoderHead:
    encoder: EncoderId
    weights: list[Floats]  # by embedding template: float32 (width + 1, n_labels), with the bias last
    template_share: Floats  # by label. A tagger's is already in its weights
    confidence_threshold: float = (
        1.0  # a text whose label the templates alone give more than this probability is not encoded
    )

    def needs_encoder(self, template_scores: Floats, multi_label: bool) -> Bools:
        return confidence(template_scores, multi_label) <= self.confidence_threshold

    def block_scores(self, spec: FeatureSpec, examples: Sequence[Example]) -> list[Floats]:
        """By template: (n_rows, n_labels)."""
        from maxent_nlp.encoders.embeddings import Embedder

        blocks = Embedder(self.encoder, spec.config.file.embeddings, spec.config.tagging)(examples)
        if [block.shape[1] + 1 for block in blocks] != [*map(len, self.weights)]:
            raise ModelError(f"The model's weights do not fit the vectors of {self.encoder.name}.")
        return [*map(vector_scores, blocks, self.weights)]

    def to_data(self) -> dict[str, Any]:
        weights = [own.ravel() for own in self.weights]
        return {
            "encoder": self.encoder,
            "weights": weights,
            "template_share": self.template_share,
            "sure": self.confidence_threshold,
        }

    @staticmethod
    def from_data(data: dict[str, Any] | None, spec: FeatureSpec) -> "EncoderHead | None":
        n_labels = len(spec.config.labels)
        require(len(data["weights"] if data else []) == len(spec.config.file.embeddings), "embeddings")
        if data is None:
            return None
        name, revision, fingerprint = data["encoder"]
        require(type(name) is type(fingerprint) is str and isinstance(revision, str | None), "encoder")
        weights = [checked(own, (np.float32,)).reshape(-1, n_labels) for own in data["weights"]]
        share = checked(data["template_share"], (np.float64,), n_labels)
        return EncoderHead(EncoderId(name, revision, fingerprint), weights, share, float(data["sure"]))


def vector_scores(vectors: Floats, weights: Floats) -> Floats:
    return (vectors.astype(np.float32) @ weights[:-1] + weights[-1]).astype(float)


def confidence(scores: Floats, multi_label: bool) -> Floats:
    """The probability of each row's answer; with several labels, that of its least sure yes or no."""
    if multi_label:
        return 1 / (1 + np.exp(-np.abs(scores).min(axis=1)))
    return 1 / np.exp(scores - scores.max(axis=1, keepdims=True)).sum(axis=1)
