"""What a model keeps of its encoder: where it was, what it is, and how it was run."""

import math
import os
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from maxent_nlp.runtime.saved_arrays import require

FLOAT32, BFLOAT16 = "float32", "bfloat16"
_MAX_PROBE_DISTANCE = 1e-3  # relative. In float32, machines differ by about 1e-6


class Signature(NamedTuple):
    """What a loaded encoder is. Saving it again, or with another library, changes its files and not this."""

    weights: str  # a hash
    tokenizer: str  # a hash
    probe: tuple[float, ...]  # the start of one text's vector, which shows the pooling and the network's settings

    def difference_from(self, other: "Signature") -> str | None:
        """Name what differs between two encoders, or return None if they are the same."""
        if self.weights != other.weights:
            return "other weights"
        if self.tokenizer != other.tokenizer:
            return "another tokenizer or length limit"
        allowed = _MAX_PROBE_DISTANCE * math.hypot(*self.probe)
        if len(self.probe) != len(other.probe) or math.dist(self.probe, other.probe) > allowed:
            return "another pooling or other settings"
        return None

    @staticmethod
    def from_data(data: Any) -> "Signature":
        weights, tokenizer, probe = data
        return Signature(str(weights), str(tokenizer), tuple(map(float, probe)))


class EncoderId(NamedTuple):
    """An encoder. Training asks for one by name alone, and a model of version 0.3.0 has the first three fields."""

    name: str  # on the Hugging Face hub, or a folder
    revision: str | None = None
    fingerprint: str | None = None  # of its files
    prompt: str | None = None  # put before each text
    precision: str | None = None  # FLOAT32 or BFLOAT16
    signature: Signature | None = None

    @property
    def is_known(self) -> bool:
        """Whether this stands for one particular encoder, and not for whatever has the name."""
        return self.fingerprint is not None

    @property
    def is_folder(self) -> bool:
        """Whether the name can only be a folder's, on this system or another."""
        name = self.name
        return name.startswith(("/", ".", "~")) or name.count("/") > 1 or "\\" in name or ":" in name

    @property
    def short_name(self) -> str:
        """The name on the hub, or the last part of the folder's path."""
        return PureWindowsPath(self.name).name if self.is_folder else self.name  # splits at either kind of slash

    def to_data(self) -> list[object]:
        """Return the fields as a model file keeps them. A folder in the user's home is written from `~`."""
        name, home = Path(self.name), os.path.expanduser("~")
        is_at_home = self.signature is not None and Path(home).name and name.is_relative_to(home)
        return [f"~/{name.relative_to(home).as_posix()}" if is_at_home else self.name, *self[1:]]

    @staticmethod
    def from_data(data: Any) -> "EncoderId":
        """Check and rebuild the fields from a model file."""
        saved = EncoderId(*data)
        require(type(saved.name) is type(saved.fingerprint) is str, "encoder")
        require(isinstance(saved.revision, str | None) and isinstance(saved.prompt, str | None), "encoder")
        require(saved.precision in (None, FLOAT32, BFLOAT16), "precision")
        return saved._replace(signature=None if saved.signature is None else Signature.from_data(saved.signature))
