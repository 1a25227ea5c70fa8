"""Finding a pretrained encoder's files, and making sure that they are all there and hold no code."""

import atexit
import hashlib
import importlib
import json
import os
import shutil
import tempfile
from collections.abc import Sequence
from functools import cache
from itertools import combinations
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from maxent_nlp.encoders.identity import EncoderId
from maxent_nlp.errors import ModelError, warn

_WANTED = ["*.json", "*.txt", "*.model", "*.safetensors"]
_UNWANTED = ["onnx/*", "openvino/*"]
_VOCABULARIES = "tokenizer.json", "vocab.txt", "vocab.json", "*.model"
_MODULES, _MODULE_SETTINGS = "modules.json", "sentence_bert_config.json"
_MAX_FILES_TO_COMBINE = 14
_INSTALL = 'An encoder needs sentence-transformers: pip install ".[pretrained]", or pip install sentence-transformers.'
MOVED_HINT = "Give a copy of it with --encoder, or with load(path, encoder=...)."


class EncoderFiles(NamedTuple):
    """A folder that holds a whole encoder."""

    folder: Path
    name: str  # on the hub, or the folder's absolute path
    revision: str | None  # on the hub
    fingerprint: str


def locate(wanted: EncoderId) -> EncoderFiles:
    """Return the files that go by the encoder's name, downloaded if need be. They may not be the wanted ones."""
    path = os.path.expanduser(wanted.name)
    if os.path.isdir(path):
        folder = Path(os.path.abspath(path))
        name, revision = str(folder), None
    elif wanted.is_folder:
        raise ModelError(f"The encoder's folder {path} does not exist. {MOVED_HINT * wanted.is_known}".strip())
    else:
        folder = _snapshot(wanted)
        name, revision = wanted.name, folder.name  # the hub names a folder by its revision
    files = _files_in(folder)
    if (known := _files_with_fingerprint(folder, wanted.fingerprint)) and known != files:
        folder = _folder_of_only(folder, known)
    _refuse_code(folder, name)
    if part := _missing_part(folder):
        raise ModelError(f"The encoder {name} is not whole: it lacks {part}. Copy or download all of it again.")
    return EncoderFiles(folder, name, revision, fingerprint_of(folder))


def fingerprint_of(folder: Path, files: Sequence[Path] | None = None) -> str:
    """Return a hash of the names and contents of an encoder's files, or of some of them."""
    digest = hashlib.sha256()
    for name in _files_in(folder) if files is None else files:
        try:
            status = (folder / name).stat()
            content = _file_digest(folder / name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        except OSError as error:
            raise ModelError(f"Cannot read the encoder's file {folder / name}: {error.strerror}.") from None
        digest.update(name.as_posix().encode() + content)
    return digest.hexdigest()


def read_settings(file: Path) -> dict[str, Any]:
    """Return the content of one of an encoder's JSON files. One that is absent has no settings."""
    try:
        return dict(json.loads(file.read_bytes())) if file.exists() else {}
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"Cannot read the encoder's file {file}: {error}") from None


def hidden_size(files: EncoderFiles) -> int:
    """Return the width of the encoder's vectors, or raise if the model is not an encoder."""
    config = read_settings(files.folder / "config.json")
    size = config.get("hidden_size") or config.get("dim")
    if config.get("is_encoder_decoder") or not size:
        raise ModelError(f"{files.name} is not an encoder such as BERT or a sentence-transformers model.")
    return int(size)


def import_pretrained_extra(module: str) -> ModuleType:
    """Import a library of the extra `pretrained`, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise ModelError(_INSTALL) from None


def _files_in(folder: Path) -> list[Path]:
    return sorted(
        file.relative_to(folder)
        for pattern in _WANTED
        for file in (*folder.glob(pattern), *folder.glob(f"[0-9]*/{pattern}"))
        if file.is_file()
    )


@cache
def _file_digest(path: Path, *version: int) -> bytes:
    """Hash a file once for each `version`, which is whatever changes when the file does."""
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _files_with_fingerprint(folder: Path, fingerprint: str | None) -> list[Path]:
    """Return those of a folder's files that have this fingerprint together, or none.

    Each way of downloading a model fetches other files, so a copy may hold more than a model was trained with.
    """
    if fingerprint is None:
        return []
    files = _files_in(folder)
    sizes = range(len(files), 0, -1) if len(files) <= _MAX_FILES_TO_COMBINE else [len(files), len(files) - 1]
    subsets = (subset for size in sizes for subset in combinations(files, size) if Path("config.json") in subset)
    return next((list(subset) for subset in subsets if fingerprint_of(folder, subset) == fingerprint), [])


def _folder_of_only(folder: Path, files: list[Path]) -> Path:
    """Return a temporary folder with only these files, since any other might change how the encoder is loaded."""
    view = Path(tempfile.mkdtemp(prefix="maxent-nlp-encoder-"))
    atexit.register(shutil.rmtree, view, ignore_errors=True)
    for name in files:
        (view / name).parent.mkdir(exist_ok=True)
        try:
            (view / name).symlink_to(folder / name)
        except OSError:  # Windows lets few users make links
            shutil.copyfile(folder / name, view / name)
    return view


def _snapshot(wanted: EncoderId) -> Path:
    """Return the folder of a model of the Hugging Face hub. The network is used only if it is not all here yet."""
    hub = import_pretrained_extra("huggingface_hub")
    name = wanted.name
    options = {"revision": wanted.revision, "allow_patterns": _WANTED, "ignore_patterns": _UNWANTED}
    try:
        folder = Path(hub.snapshot_download(name, local_files_only=True, **options))
        if _files_with_fingerprint(folder, wanted.fingerprint):
            return folder
        if not _missing_part(folder) and not _files_in_doubt(hub, name, folder):
            return folder
    except (OSError, ValueError):
        pass
    warn(f"Downloading the encoder {name} from the Hugging Face hub. It is kept for later runs.")
    try:
        folder = Path(hub.snapshot_download(name, **options))  # with no network, this is whatever the cache has
        for file in _files_in_doubt(hub, name, folder):
            _fetch_if_it_exists(hub, name, folder.name, file)
    except Exception as error:  # the hub's client raises its HTTP library's errors too
        cause = str(error).strip().partition("\n")[0]
        raise ModelError(
            f"Cannot download the whole of the encoder {name} ({cause}). "
            "Check the name and the network, or give a folder that holds it."
        ) from None
    return folder


def _files_in_doubt(hub: ModuleType, name: str, folder: Path) -> list[str]:
    """Return the optional files that a snapshot lacks, unless the hub's cache knows that the model has none.

    Other programs fill the same cache with only what they need, and such a part would load, but give other vectors.
    """
    optional = [_MODULES, "tokenizer_config.json"] + [_MODULE_SETTINGS] * (folder / _MODULES).exists()
    absent = [file for file in optional if hub.try_to_load_from_cache(name, file, revision=folder.name) is None]
    try:
        listed = {file.path for file in hub.get_cached_repo_tree(name, revision=folder.name)}
    except Exception:  # only newer clients keep a list of a model's files, and only when they download a snapshot
        return absent
    return [file for file in absent if file in listed]


def _fetch_if_it_exists(hub: ModuleType, name: str, revision: str, file: str) -> None:
    """Download one file. If the model has no such file, the hub's cache remembers that."""
    try:
        hub.hf_hub_download(name, file, revision=revision)
    except hub.errors.EntryNotFoundError as error:
        if isinstance(error, hub.errors.LocalEntryNotFoundError):  # the hub could not be asked
            raise


def _missing_part(folder: Path) -> str | None:
    """Name something that an encoder's folder should hold and does not. Some of these would load in silence."""
    if not (folder / "config.json").exists():
        return "config.json"
    if not any(folder.glob("*.safetensors")):
        return "its .safetensors weights"
    if not any(any(folder.glob(pattern)) for pattern in _VOCABULARIES):
        return "its tokenizer (tokenizer.json or vocab.txt)"
    if not (folder / _MODULES).exists() and any([*folder.glob(_MODULE_SETTINGS), *folder.glob("[0-9]_Pooling")]):
        return _MODULES
    needed = [*read_settings(folder / "model.safetensors.index.json").get("weight_map", {}).values()]
    for kind, path in _modules(folder):
        if kind.endswith((".Pooling", ".Dense")):
            needed.append(f"{path}/config.json")
        if kind.endswith(".Dense"):
            needed.append(f"{path}/model.safetensors")
    return next((file for file in needed if not (folder / file).exists()), None)


def _modules(folder: Path) -> list[tuple[str, str]]:
    """Return the class and the subfolder of each module of a sentence-transformers model."""
    file = folder / _MODULES
    try:
        modules = json.loads(file.read_bytes()) if file.exists() else []
        return [(str(module["type"]), str(module["path"])) for module in modules]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise ModelError(f"Cannot read the encoder's file {file}: {error}") from None


def _refuse_code(folder: Path, name: str) -> None:
    """Raise if loading the encoder would run code of its own, or unpickle its weights."""
    modules = _modules(folder)
    has_foreign_module = any(not kind.startswith("sentence_transformers.") for kind, _ in modules)
    if has_foreign_module or "auto_map" in read_settings(folder / "config.json"):
        raise ModelError(f"The encoder {name} needs its own code to load, and that is never run. Choose another.")
    for module_folder in {folder, *(folder / path for _, path in modules)}:
        if any(module_folder.glob("*.bin")) and not any(module_folder.glob("*.safetensors")):
            raise ModelError(f"The encoder {name} has no .safetensors weights. Pickled weights are never loaded.")
