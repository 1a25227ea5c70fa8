"""The model file: a signature, a format version, a checksum, then JSON and arrays in an npz archive. No pickle."""

import contextlib
import hashlib
import io
import json
import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from maxent_nlp.arrays import Array
from maxent_nlp.errors import ModelError

FORMAT_VERSION = 1
_SIGNATURE = b"\x89maxent_nlp\r\n\x1a\n\0"
_HEAD = struct.Struct(f"<{len(_SIGNATURE)}sI32s")
PathLike = str | os.PathLike[str]


def pack(data: dict[str, Any], deflate: bool = False) -> bytes:
    """`data` is JSON in which any value may be an array. The same data gives the same bytes."""
    arrays: dict[str, Any] = {}

    def set_aside(array: Array) -> dict[str, int]:
        arrays[str(len(arrays))] = array
        return {"$array": len(arrays) - 1}

    text = json.dumps(data, default=set_aside, ensure_ascii=False, separators=(",", ":"))
    arrays["json"] = np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)
    archive = io.BytesIO()
    (np.savez_compressed if deflate else np.savez)(archive, **arrays)
    return _HEAD.pack(_SIGNATURE, FORMAT_VERSION, hashlib.sha256(archive.getbuffer()).digest()) + archive.getbuffer()


def unpack(file: BinaryIO, name: str) -> dict[str, Any]:
    head = file.read(_HEAD.size)
    if not head or not _SIGNATURE.startswith(head[: len(_SIGNATURE)]):
        raise ModelError(f"{name} is {'not a maxent_nlp model' if head else 'empty, not a model'}.")
    damaged = f"{name} is damaged: it was cut short or altered, and fails its checksum. Copy or train it again."
    if len(head) < _HEAD.size:
        raise ModelError(damaged)
    _, version, checksum = _HEAD.unpack(head)
    if version != FORMAT_VERSION:
        raise ModelError(
            f"{name} has format version {version}, and this maxent_nlp reads version {FORMAT_VERSION}. "
            "If it was saved by a newer one, upgrade."
        )
    payload = file.read()
    if hashlib.sha256(payload).digest() != checksum:
        raise ModelError(damaged)
    try:
        archive = np.load(io.BytesIO(payload), allow_pickle=False)

        def restore(mapping: dict[str, Any]) -> Any:
            return archive[str(mapping["$array"])] if type(mapping.get("$array")) is int else mapping

        return dict(json.loads(archive["json"].tobytes(), object_hook=restore))
    except Exception as error:  # zipfile, zlib, numpy and json each have their own
        raise ModelError(f"{name} is malformed ({type(error).__name__}: {error}).") from None


def read(path: PathLike) -> dict[str, Any]:
    try:
        with open(path, "rb") as file:
            return unpack(file, str(path))
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from None


def looks_like_model(path: PathLike) -> bool:
    """Whether the file is a model, whole or not, or is empty."""
    with open(path, "rb") as file:
        return _SIGNATURE.startswith(file.read(len(_SIGNATURE)))


def write_whole(path: PathLike, write: Callable[[BinaryIO], object]) -> None:
    """Write beside the file and then rename, so that a kill or a full disk leaves the old file as it was."""
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise ModelError(f"Cannot write {path}: it is a folder or a device, not a file.")
        with open(temporary, "xb") as file:
            if target.exists():
                os.chmod(temporary, target.stat().st_mode & 0o777)  # a private model stays private
            write(file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except OSError as error:
        raise ModelError(f"Cannot write {path}: {error.strerror}.") from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
