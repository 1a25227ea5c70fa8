"""The model file: a signature, a format version, a checksum, then JSON and arrays in an npz archive. No pickle."""

import hashlib
import io
import json
import struct
from typing import Any, BinaryIO

import numpy as np

from maxent_nlp.errors import ModelError
from maxent_nlp.runtime.arrays import Array
from maxent_nlp.runtime.outputs import OutputKind, PathLike

FORMAT_VERSION = 2  # every earlier one is read too: a key that it lacks has a default
_SIGNATURE = b"\x89maxent_nlp\r\n\x1a\n\0"
_HEAD = struct.Struct(f"<{len(_SIGNATURE)}sI32s")  # the signature, the version, and the archive's SHA-256
_ZIP_METHOD_OFFSET = 8  # where a zip archive names its compression method
_DEFLATED = b"\x08\0"


def pack(data: dict[str, Any], deflate: bool = False) -> bytes:
    """Return the content of a model file. The same data always gives the same bytes.

    `data` is JSON, except that any value may be an array. With `deflate`, the archive is compressed.
    """
    arrays: dict[str, Any] = {}

    def set_aside(array: Array) -> dict[str, int]:
        arrays[str(len(arrays))] = array
        return {"$array": len(arrays) - 1}

    text = json.dumps(data, default=set_aside, ensure_ascii=False, separators=(",", ":"))
    arrays["json"] = np.frombuffer(text.encode(errors="surrogatepass"), np.uint8)
    archive = io.BytesIO()
    save = np.savez_compressed if deflate else np.savez
    save(archive, **arrays)
    checksum = hashlib.sha256(archive.getbuffer()).digest()
    return _HEAD.pack(_SIGNATURE, FORMAT_VERSION, checksum) + archive.getbuffer()


def unpack(file: BinaryIO, name: str) -> dict[str, Any]:
    """Return the data that `pack` was given, or raise ModelError. `name` is what messages call the file."""
    head = file.read(_HEAD.size)
    if not head:
        raise ModelError(f"{name} is empty, not a model.")
    if not _SIGNATURE.startswith(head[: len(_SIGNATURE)]):
        raise ModelError(f"{name} is not a maxent_nlp model.")
    damaged = f"{name} is damaged: it was cut short or altered, and fails its checksum. Copy or train it again."
    if len(head) < _HEAD.size:
        raise ModelError(damaged)
    _, version, checksum = _HEAD.unpack(head)
    if not 1 <= version <= FORMAT_VERSION:
        raise ModelError(
            f"{name} has format version {version}, and this maxent_nlp reads up to version {FORMAT_VERSION}. "
            "If it was saved by a newer one, upgrade."
        )
    payload = file.read()
    if hashlib.sha256(payload).digest() != checksum:
        raise ModelError(damaged)
    try:
        archive = np.load(io.BytesIO(payload), allow_pickle=False)

        def restore(mapping: dict[str, object]) -> object:
            return archive[str(mapping["$array"])] if type(mapping.get("$array")) is int else mapping

        return dict(json.loads(archive["json"].tobytes(), object_hook=restore))
    except Exception as error:  # zipfile, zlib, numpy and json each have their own
        raise ModelError(f"{name} is malformed ({type(error).__name__}: {error}).") from None


def read(path: PathLike) -> dict[str, Any]:
    """Return the data in the model file at `path`, or raise ModelError."""
    try:
        with open(path, "rb") as file:
            return unpack(file, str(path))
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from None


def _is_model(file: BinaryIO) -> bool:
    """Tell whether a file is a model, whole or not."""
    return file.read(len(_SIGNATURE)) == _SIGNATURE


def _is_compressed_model(file: BinaryIO) -> bool:
    head = file.read(_HEAD.size + _ZIP_METHOD_OFFSET + len(_DEFLATED))
    return head.startswith(_SIGNATURE) and head.endswith(_DEFLATED)


MODEL = OutputKind("a model", _is_model, ModelError)
COMPRESSED_MODEL = OutputKind("a compressed model", _is_compressed_model, ModelError)
