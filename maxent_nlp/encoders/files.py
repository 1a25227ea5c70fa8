"""Finding a pretrained encoder's files, and making sure that they are the expected ones and hold no code."""

import hashlib
import importlib
import json
import os
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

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
    """Return the encoder's folder, downloaded if need be, and the identity of the files that are in it."""
    is_local = os.path.isdir(wanted.name)
    folder = Path(wanted.name) if is_local else _download(wanted)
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
    if is_local:
        return folder, EncoderId(os.path.abspath(folder), None, digest.hexdigest())
    return folder, EncoderId(wanted.name, folder.name, digest.hexdigest())  # the hub names a folder by its revision


def hidden_size(folder: Path, name: str) -> int:
    """Return the width of the encoder's vectors, or raise if the model is not an encoder."""
    config = json.loads((folder / "config.json").read_bytes())
    size = config.get("hidden_size") or config.get("dim")
    if config.get("is_encoder_decoder") or not size:
        raise ModelError(f"{name} is not an encoder such as BERT or a sentence-transformers model.")
    return int(size)


def import_pretrained_extra(module: str) -> ModuleType:
    """Import a library of the extra `pretrained`, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ModelError(_INSTALL) from None


def _download(wanted: EncoderId) -> Path:
    """Return the folder of a model of the Hugging Face hub. The network is used only if it is not here yet."""
    name = wanted.name
    hub = import_pretrained_extra("huggingface_hub")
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
    """Raise if loading the encoder would run code of its own, or unpickle its weights."""
    try:
        modules = json.loads((folder / "modules.json").read_bytes()) if Path("modules.json") in files else []
        has_foreign_module = any(not module["type"].startswith("sentence_transformers.") for module in modules)
        module_folders = {folder, *(folder / module["path"] for module in modules)}
        has_code = "auto_map" in json.loads((folder / "config.json").read_bytes())
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ModelError(f"{name} is not a Transformer encoder that can be read: {error}") from None
    if has_foreign_module or has_code:
        raise ModelError(f"The encoder {name} needs its own code to load, and that is never run. Choose another.")
    for module_folder in module_folders:
        has_weights = module_folder == folder or any(module_folder.glob("*.bin"))
        if has_weights and not any(module_folder.glob("*.safetensors")):
            raise ModelError(f"The encoder {name} has no .safetensors weights. Pickled weights are never loaded.")
