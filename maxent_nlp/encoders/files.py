"""Finding a pretrained encoder's files, and making sure that they are the expected ones and hold no code."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from maxent_nlp.errors import ModelError, warn

_WANTED = ["*.json", "*.txt", "*.model", "*.safetensors"]
_UNWANTED = ["onnx/*", "openvino/*"]
_INSTALL = 'An encoder needs sentence-transformers: pip install ".[pretrained]", or pip install sentence-transformers.'


class EncoderId(NamedTuple):
    """All that a model file keeps of its encoder."""

    name: str  # on the Hugging Face hub, or a folder
    revision: str | None = None
    fingerprint: str | None = None  # of its files


def locate(wanted: EncoderId) -> tuple[Path, EncoderId]:
    """The encoder's folder, downloaded if need be, and what it is."""
    is_local = os.path.isdir(wanted.name)
    folder = Path(wanted.name) if is_local else _snapshot(wanted)
    files = sorted(
        file.relative_to(folder)
        for pattern in _WANTED
        for file in (*folder.glob(pattern), *folder.glob(f"[0-9]*/{pattern}"))
    )
    _refuse_code(folder, files, wanted.name)
    digest = hashlib.sha256()
    for name in files:
        with open(folder / name, "rb") as file:
            digest.update(name.as_posix().encode() + hashlib.file_digest(file, "sha256").digest())
    if wanted.fingerprint not in (None, digest.hexdigest()):
        raise ModelError(
            f"The encoder {wanted.name} has changed since this model was trained, so its vectors would not fit. "
            "Restore the old files, or train again."
        )
    return folder, EncoderId(
        os.path.abspath(folder) if is_local else wanted.name, None if is_local else folder.name, digest.hexdigest()
    )


def hidden_size(folder: Path, name: str) -> int:
    config = json.loads((folder / "config.json").read_bytes())
    if config.get("is_encoder_decoder") or not (size := config.get("hidden_size") or config.get("dim")):
        raise ModelError(f"{name} is not an encoder such as BERT or a sentence-transformers model.")
    return int(size)


def require(module: str) -> Any:
    import importlib

    try:
        return importlib.import_module(module)
    except ImportError:
        raise ModelError(_INSTALL) from None


def _snapshot(wanted: EncoderId) -> Path:
    name, hub = wanted.name, require("huggingface_hub")
    if os.path.isabs(name) or name.startswith(".") or name.count("/") > 1 or "\\" in name:
        raise ModelError(f"The encoder's folder {name} does not exist.")
    options = {"revision": wanted.revision, "allow_patterns": _WANTED, "ignore_patterns": _UNWANTED}
    try:
        folder = Path(hub.snapshot_download(name, local_files_only=True, **options))
        if any(folder.glob("*.safetensors")):
            return folder
    except (OSError, ValueError):
        pass
    warn(f"Downloading the encoder {name} from the Hugging Face hub. It is kept for later runs.")
    try:
        return Path(hub.snapshot_download(name, **options))
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Cannot download the encoder {name} ({cause}). "
            "Check the name and the network, or give a folder that holds it."
        ) from None


def _refuse_code(folder: Path, files: list[Path], name: str) -> None:
    try:
        modules = json.loads((folder / "modules.json").read_bytes()) if Path("modules.json") in files else []
        foreign = [one["type"] for one in modules if not one["type"].startswith("sentence_transformers.")]
        places = {folder, *(folder / one["path"] for one in modules)}
        has_code = "auto_map" in json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ModelError(f"{name} is not a Transformer encoder that can be read: {error}") from None
    if foreign or has_code:
        raise ModelError(f"The encoder {name} needs its own code to load, and that is never run. Choose another.")
    for place in places:
        if (place == folder or any(place.glob("*.bin"))) and not any(place.glob("*.safetensors")):
            raise ModelError(f"The encoder {name} has no .safetensors weights. Pickled weights are never loaded.")
