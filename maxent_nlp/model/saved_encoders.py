"""Pointing the data of model files at their encoders, which may have moved since training."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from maxent_nlp.encoders.identity import EncoderId
from maxent_nlp.errors import ModelError

ModelData = dict[str, Any]


def parts_with_encoders(data: ModelData) -> Iterator[tuple[ModelData, EncoderId]]:
    """Yield the model if it has an encoder, and likewise the taggers inside it, each with that encoder."""
    if data.get("vectors"):
        yield data, EncoderId.from_data(data["vectors"]["encoder"])
    for key in "annotator", "segmenter":
        if data["spec"].get(key):
            yield from parts_with_encoders(data["spec"][key])


def supply_encoders(parts: Sequence[tuple[ModelData, EncoderId]], names: Sequence[str]) -> None:
    """Give each named encoder to every part that was trained with the same one. Raise if one suits no part."""
    from maxent_nlp.encoders.encoder import EncoderMismatchError, copy_of

    for name in names:
        refusals = []
        for part, trained_with in parts:
            try:
                part["vectors"]["encoder"] = copy_of(trained_with, name)
            except EncoderMismatchError as error:
                refusals.append(str(error))
        if len(refusals) == len(parts):
            raise ModelError(refusals[0])


def beside_model(encoder: EncoderId, model_path: str) -> EncoderId:
    """Return the encoder as it is or, if its folder is gone, at a folder of that name beside the model's file."""
    if encoder.signature is None or not encoder.is_folder or os.path.isdir(os.path.expanduser(encoder.name)):
        return encoder
    neighbour = Path(model_path).absolute().parent / encoder.short_name
    return encoder._replace(name=str(neighbour)) if neighbour.is_dir() else encoder
