"""Every file written for the user goes through here, so that none is replaced by mistake or left half written."""

import contextlib
import os
import stat
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from maxent_nlp.errors import MaxentError

PathLike = str | os.PathLike[str]

_MAX_STAMPED_BYTES = 100 << 20


@dataclass(frozen=True)
class OutputKind:
    """One sort of file that this package writes."""

    name: str  # such as "a model"
    recognises: Callable[[BinaryIO], bool]  # whether a file is of this kind, with nothing added by the user
    error: type[MaxentError] = MaxentError


@dataclass(frozen=True)
class Stamp:
    """A last line with a checksum, by which a later run can tell that nobody has edited a text file."""

    line: bytes  # a comment in the file's language, with a place for eight hexadecimal digits

    def append_to(self, content: bytes) -> bytes:
        """Return the content followed by its stamp."""
        return content + self.line % zlib.crc32(content)

    def is_intact(self, file: BinaryIO) -> bool:
        """Tell whether a file is as it was stamped."""
        content = file.read(_MAX_STAMPED_BYTES)
        stamp_length = len(self.append_to(b""))
        return content == self.append_to(content[:-stamp_length])


@dataclass(frozen=True)
class Output:
    """A file to write, with the rules for what it may replace.

    Without `force`, it replaces only an empty file or one of the same kind. It never replaces one of `inputs`.
    """

    path: PathLike
    kind: OutputKind
    force: bool = False
    inputs: Iterable[PathLike | None] = ()

    def check(self) -> None:
        """Refuse now what `open` would refuse after the work is done."""
        with self._temporary():
            pass

    def exists(self) -> bool:
        """Tell whether the path already holds a file that is not empty."""
        return os.path.isfile(self.path) and os.path.getsize(self.path) > 0

    def write(self, content: bytes) -> None:
        """Write the whole file at once."""
        with self.open() as file:
            file.write(content)

    @contextlib.contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Yield a temporary file beside the target, and rename it when the block ends.

        So a kill or a full disk leaves the old file as it was.
        """
        with self._temporary() as (file, target):
            if target.exists():
                os.chmod(file.name, target.stat().st_mode & 0o777)  # a private file stays private
            yield file
            file.flush()
            os.fsync(file.fileno())
            file.close()
            os.replace(file.name, target)

    @contextlib.contextmanager
    def _temporary(self) -> Iterator[tuple[BinaryIO, Path]]:
        """Yield an open temporary file and the real path that it is meant for. It is deleted unless it is renamed."""
        target = Path(os.path.realpath(self.path))
        temporary = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.tmp")
        try:
            self._refuse_loss(target)
            with open(temporary, "xb") as file:  # tempfile would retry for ever in a read-only folder on Windows
                yield file, target
        except OSError as error:
            raise self.kind.error(f"Cannot write {self.path}: {error.strerror} ({target.parent}).") from None
        finally:
            with contextlib.suppress(OSError):
                temporary.unlink()

    def _refuse_loss(self, target: Path) -> None:
        """Raise an error if writing to `target` would destroy something that the user wants to keep."""
        path = os.fspath(self.path)
        error = self.kind.error
        if path.endswith(("/", os.sep)) or (target.exists() and not target.is_file()):
            raise error(f"Cannot write {path}: it is a folder or a device. Give a file name.")
        if target.exists() and any(_reads(source, target) for source in self.inputs if source):
            raise error(f"{path} is also an input, and would be overwritten. Choose another name with -o.")
        if self.exists() and not self.force:
            with open(target, "rb") as file:
                if not self.kind.recognises(file):
                    raise error(
                        f"{path} is not {self.kind.name}, and would be overwritten. "
                        "Choose another name, or replace it with --force (in Python, force=True)."
                    )


def _reads(source: PathLike, file: Path) -> bool:
    """Tell whether reading `source`, which may be a folder or standard input, reads `file`."""
    try:
        if source == "-":
            return os.path.samestat(os.fstat(0), file.stat())
        return file.samefile(source) or Path(os.path.realpath(source)) in file.parents[1:]
    except (OSError, ValueError):
        return False


def make_private_folder(folder: Path) -> bool:
    """Make a folder for this user alone, if it does not exist. Return False if anyone else could have written in it."""
    folder.mkdir(0o700, exist_ok=True)
    return is_private_folder(folder)


def is_private_folder(folder: Path) -> bool:
    """Tell whether an existing path is a folder in which only this user can write."""
    status = folder.lstat()
    # Windows has no such bits, and gives each user a temporary folder of their own.
    is_shared = sys.platform != "win32" and (status.st_uid != os.getuid() or status.st_mode & 0o077)
    return stat.S_ISDIR(status.st_mode) and not is_shared
