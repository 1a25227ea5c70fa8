"""Bytes to text: files, gzip and standard input, in any of the supported encodings and line endings."""

import codecs
import io
import os
import re
import stat
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.runtime.outputs import PathLike as PathLike

Paths = PathLike | Sequence[PathLike]

ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp1252")
BLOCK_BYTES = 1 << 20
_ENOUGH_EVIDENCE = 2_000  # bytes
_LEADING_MARK = re.compile('(?<![^\r\n\t,;"])\ufeff+')
_HALVES = "maxent_nlp.halves"
MAX_LINE_LENGTH = 50_000_000  # characters; a whole JSON array may stand on one line


def source_name(path: Paths) -> str:
    """What messages call this input."""
    if isinstance(path, str | os.PathLike):
        return "standard input" if path == "-" else os.fspath(path)
    return " + ".join(map(source_name, path))


def read_text(path: PathLike, encoding: str | None = None, name: str | None = None) -> str:
    """The whole file, with `\\n` line ends and no byte-order mark."""
    return "".join(text_blocks(path, encoding, name=name))


def text_blocks(
    path: PathLike, encoding: str | None = None, *, eager: bool = False, name: str | None = None
) -> Iterator[str]:
    """The file in pieces of whole lines. With `eager`, a pipe's lines are given as soon as they arrive.

    A guessed encoding other than UTF-8 is named in a warning about `name`, which by default is the file's own.
    """
    unfinished: list[str] = []
    length = 0
    for text in _decode(_byte_blocks(path, eager), encoding, source_name(path), name or source_name(path)):
        end = text.rfind("\n") + 1
        if end:
            yield "".join([*unfinished, text[:end]])
            unfinished, length = [], 0
        unfinished.append(text[end:])
        length += len(text) - end
        if length > MAX_LINE_LENGTH:
            raise CorpusError(f"{source_name(path)}: a line is longer than {MAX_LINE_LENGTH:,} characters")
    if length:
        yield "".join(unfinished)


def _byte_blocks(path: PathLike, eager: bool) -> Iterator[bytes]:
    try:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            eager = eager and _is_pipe(stream)
            if hasattr(stream, "peek") and stream.peek(2)[:2] == b"\x1f\x8b":
                import gzip

                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            read = stream.read1 if eager else stream.read
            while block := read(BLOCK_BYTES):
                yield block
    except (OSError, EOFError, zlib.error) as error:
        raise CorpusError(f"{source_name(path)}: cannot be read: {getattr(error, 'strerror', 0) or error}") from None


def _is_pipe(stream: Any) -> bool:
    """`seekable()` is true of a pipe on Windows."""
    try:
        return not stat.S_ISREG(os.fstat(stream.fileno()).st_mode)
    except io.UnsupportedOperation:
        return False


def _decode(blocks: Iterable[bytes], encoding: str | None, name: str, warned_name: str) -> Iterator[str]:
    """Plain ASCII reads alike in all our 8-bit encodings, so the first block with anything else decides."""
    decoder = _decoder(encoding) if encoding else None
    line, evidence, is_settled, unfinished = 1, b"", encoding is not None, ""
    for block in _with_end(blocks):
        if not is_settled and (not block.isascii() or b"\0" in block):
            evidence += block
            if (guess := _detect(evidence, name)) != encoding:
                encoding, decoder = guess, _decoder(guess)
                if not guess.startswith("utf-8"):
                    warn(f"{warned_name} is read as {guess}. If that is wrong, name the encoding with --encoding.")
            # A guess from a pipe's first few words must not bind the lines that follow.
            is_settled = guess.startswith("utf") or len(evidence) > _ENOUGH_EVIDENCE or not block.endswith(b"\n")
        try:
            text = decoder.decode(block, not block) if decoder else block.decode("ascii")
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise CorpusError(
                f"{name}:{line}: not valid {encoding} text. Repair the line, or name the encoding with --encoding."
            ) from None
        if "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise CorpusError(f"{name}:{line}: holds a NUL character. If this is a text file, remove it.")
        text = unfinished + text
        unfinished = "\r" if block and text.endswith("\r") else ""  # its \n may be in the next block
        text = _tidied(text.removesuffix(unfinished))
        line += text.count("\n")
        yield text


def _tidied(text: str) -> str:
    """Line ends as \\n, and no byte-order mark where joining or pasting files leaves one."""
    if "\ufeff" in text:
        text = _LEADING_MARK.sub("", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r\n", "\n")  # twice for \r\r\n, from Python's csv on Windows
    if "\r" not in text:
        return text
    # A lone \r ends a line where most do, as on old Macs, or between rows of a TSV. Otherwise it is inside a text.
    if text.count("\r") > 3 * text.count("\n"):
        return text.replace("\r", "\n")
    lines = (line.split("\r") for line in text.split("\n"))
    return "\n".join(("\n" if all("\t" in part for part in parts) else " ").join(parts) for parts in lines)


def _with_end(blocks: Iterable[bytes]) -> Iterator[bytes]:
    yield from blocks
    yield b""


def _replace_half(error: UnicodeError) -> tuple[str, int]:
    """A tool that cuts text by UTF-16 units writes half an emoji as a surrogate. Anything else is still an error."""
    assert isinstance(error, UnicodeDecodeError)
    return "\ufffd", codecs.lookup_error("surrogatepass")(error)[1]


codecs.register_error(_HALVES, _replace_half)


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)  # refuses codecs that are not text encodings, such as zip
        is_utf8 = codecs.lookup(encoding).name.startswith("utf-8")
        return codecs.getincrementaldecoder(encoding)(_HALVES if is_utf8 else "strict")
    except (LookupError, ValueError):
        raise CorpusError(f"unknown encoding '{encoding}'. Try utf-8, utf-16, gb18030, big5 or cp1252.") from None


def _detect(block: bytes, name: str) -> str:
    # UTF-8 proves itself, which saves loading the detector. UTF-8 with a few damaged bytes must be reported as
    # such: the detector would offer Windows-1252, in which nearly any bytes are valid.
    block = block if b"\0" in block else re.sub(b"\xed[\xa0-\xbf][\x80-\xbf](?=\\s|\xed)", b"", block)
    text, _ = codecs.utf_8_decode(block, "replace", len(block) < BLOCK_BYTES)  # a full block may end mid-character
    damaged = text.count("\ufffd") - block.count("\ufffd".encode())
    if b"\0" not in block and (not damaged or len(text) - len(text.encode("ascii", "ignore")) > 4 * damaged):
        return "utf-8"
    import chardet

    if b"\0" not in block:  # much plain English would drown the few lines that tell the encoding
        block = b"\n".join(line for line in block.split(b"\n") if not line.isascii())
    found = chardet.detect(
        block, max_bytes=len(block), include_encodings=ENCODINGS, no_match_encoding=None, compat_names=False
    )["encoding"]
    if found is None:
        raise CorpusError(
            f"{name}: not text in UTF-8, UTF-16, GB18030, Big5 or Windows-1252. "
            "If it is text, name its encoding with --encoding."
        )
    return found
