"""Decoding files, gzip and standard input into text, in any of the supported encodings and line endings."""

import codecs
import io
import os
import re
import stat
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from maxent_nlp.errors import CorpusError, warn
from maxent_nlp.runtime.outputs import PathLike as PathLike

Paths = PathLike | Sequence[PathLike]

ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030", "big5hkscs", "cp1252"
BLOCK_BYTES = 1 << 20
MAX_LINE_LENGTH = 50_000_000  # characters; a whole JSON array may stand on one line
_SAMPLE_BYTES = 2048
# chardet rules out an encoding for one bad byte, and then scores the others under these. A few bytes score low anyway,
# and so does Western text, which has no runs of high bytes.
_MIN_CONFIDENCE = 0.02
_MIN_CONFIDENCE_IN_A_WORD = 0.002
_WORD_BYTES = 20
_MULTIBYTE = re.compile(rb"[\x80-\xff]{3}")
_SUPERSETS = {"gb2312": "gb18030", "gbk": "gb18030", "big5": "cp950"}  # these also read what Windows writes
_GZIP_MAGIC = b"\x1f\x8b"
_BYTE_ORDER_MARK = re.compile('(?<![^\r\n\t,;"])\ufeff+')  # at the start of a line or a cell


def source_name(path: Paths) -> str:
    """Return what messages call this input."""
    if isinstance(path, str | os.PathLike):
        return "standard input" if path == "-" else os.fspath(path)
    return " + ".join(map(source_name, path))


def is_pipe(path: PathLike) -> bool:
    """Tell whether more of this input may be yet to come. `seekable()` would not do: on Windows a pipe has it."""
    try:
        return not stat.S_ISREG(os.stat(sys.stdin.fileno() if path == "-" else path).st_mode)
    except (OSError, io.UnsupportedOperation):
        return False


def read_text(path: PathLike, encoding: str | None = None, name: str | None = None) -> str:
    """Return the whole file, with `\\n` line ends and no byte-order mark."""
    return "".join(map(normalize_line_ends, text_blocks(path, encoding, name=name)))


def text_blocks(
    path: PathLike, encoding: str | None = None, *, is_live: bool = False, name: str | None = None
) -> Iterator[str]:
    """Yield the text in blocks of whole lines, with their own line ends; if `is_live`, as soon as they arrive.

    A detected encoding other than UTF-8 is named in a warning about `name`, which by default is the file's own.
    """
    unfinished: list[str] = []
    length = 0
    for text in _decoded(path, encoding, is_live, name or source_name(path)):
        end = _end_of_last_line(text)
        if end:
            yield "".join([*unfinished, text[:end]])
            unfinished = []
            length = 0
        unfinished.append(text[end:])
        length += len(text) - end
        if length > MAX_LINE_LENGTH:
            raise CorpusError(f"{source_name(path)}: a line is longer than {MAX_LINE_LENGTH:,} characters")
    if length:
        yield "".join(unfinished)


def normalize_line_ends(text: str) -> str:
    """Return the text with `\\n` line ends, and no byte-order mark where joining or pasting files leaves one."""
    if "\ufeff" in text:
        text = _BYTE_ORDER_MARK.sub("", text)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r\n", "\n")  # twice for \r\r\n, from Python's csv on Windows
    if "\r" not in text:
        return text
    # A lone \r ends a line where most do, as on old Macs, or between rows of a TSV. Otherwise it is inside a text.
    if text.count("\r") > 3 * text.count("\n"):
        return text.replace("\r", "\n")
    return "\n".join(map(_without_lone_returns, text.split("\n")))


def _without_lone_returns(line: str) -> str:
    """Replace each `\\r` by a line end if all the pieces between them have a tab, and else by a space."""
    pieces = line.split("\r")
    are_rows = all("\t" in piece for piece in pieces)
    return ("\n" if are_rows else " ").join(pieces)


def _end_of_last_line(text: str) -> int:
    """Return the position after the last line end, or 0 if there is none."""
    position = text.rfind("\n")
    if position < 0:
        position = text.rfind("\r", 0, -1)  # a final \r may have its \n in the next block
    return position + 1


def _byte_blocks(path: PathLike, is_live: bool) -> Iterator[tuple[bytes, bool]]:
    """Yield each block, and whether it is the last."""
    try:
        with ExitStack() as stack:
            stream: Any = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))
            if hasattr(stream, "peek") and stream.peek(2)[:2] == _GZIP_MAGIC:
                import gzip

                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            read = stream.read1 if is_live else stream.read
            block = read(BLOCK_BYTES)
            while len(block) == BLOCK_BYTES or (is_live and block):
                yield block, False
                block = read(BLOCK_BYTES)
        yield block, True  # with the file closed, since a corpus may have hundreds that wait to be read
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise CorpusError(f"{source_name(path)}: cannot be read: {reason}") from None


def _decoded(path: PathLike, encoding: str | None, is_live: bool, warned_name: str) -> Iterator[str]:
    """Decode strictly. ASCII reads alike in all our 8-bit encodings, so the first block with more in it decides."""
    name = source_name(path)
    decoder = _decoder(encoding or "ascii")
    is_settled = encoding is not None
    evidence = b""  # the blocks from which the encoding was detected
    line = 1
    for block, is_last in _byte_blocks(path, is_live):
        if not is_settled and not _is_ascii_text(block):
            encoding = _detect_encoding(evidence + block, is_last, name, first_line=line - evidence.count(b"\n"))
            decoder = _decoder(encoding)
            evidence += block
            # A guess from a pipe's first few words must not bind the lines that follow.
            is_settled = encoding.startswith("utf") or len(evidence) > _SAMPLE_BYTES or not block.endswith(b"\n")
            if not encoding.startswith("utf-8"):
                warn(f"{warned_name} is read as {encoding}. If that is wrong, name the encoding with --encoding.")
        try:
            text = decoder.decode(block, is_last)
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                line += error.object.count(b"\n", 0, error.start)
            raise CorpusError(
                f"{name}:{line}: not valid {encoding} text. Repair the line, or name the encoding with --encoding."
            ) from None
        if "\0" in text:
            line += text.count("\n", 0, text.index("\0"))
            raise CorpusError(f"{name}:{line}: holds a NUL character. If this is a text file, remove it.")
        line += text.count("\n")
        yield text


def _detect_encoding(block: bytes, is_last: bool, file_name: str, first_line: int) -> str:
    """Ask chardet for the encoding of the lines that are not ASCII, and refuse the file if it finds none."""
    if b"\0" not in block and not _first_invalid_line(block, "utf-8", is_last):
        return "utf-8"  # loading chardet would add half to the time of a short command
    import chardet

    sample = b"".join(line for line in block.splitlines(keepends=True) if not _is_ascii_text(line))
    detected = chardet.detect(
        sample, max_bytes=_SAMPLE_BYTES, include_encodings=ENCODINGS, no_match_encoding=None, compat_names=False
    )
    min_confidence = _MIN_CONFIDENCE if len(sample) > _WORD_BYTES else _MIN_CONFIDENCE_IN_A_WORD
    if detected["encoding"] and (detected["confidence"] >= min_confidence or not _MULTIBYTE.search(sample)):
        return detected["encoding"].removesuffix("hkscs")
    if detected["encoding"] is None and detected["confidence"]:
        kind = (detected["mime_type"] or "").rpartition("/")[2].removeprefix("x-")
        if kind == "octet-stream" and not _first_invalid_line(block, "utf-8", is_last):
            return "utf-8"  # text with a stray NUL, whose line the caller then names
        raise CorpusError(
            f"{file_name}: is not text, but a file of type {kind}. Unpack an archive, and give the file inside it. "
            "The name of a spreadsheet or a Parquet file must end in its suffix, such as .xlsx."
        )
    # The encoding that reads furthest is the likeliest, so name the line at which it fails.
    furthest = max(_first_invalid_line(block, encoding, is_last) for encoding in ("utf-8", "gb18030", "big5hkscs"))
    line = first_line - 1 + furthest
    raise CorpusError(
        f"{file_name}:{max(line, 1)}: not valid utf-8, gbk or big5 text. Repair the line, or name the file's "
        "encoding, as in --encoding gbk."
    )


def _is_ascii_text(content: bytes) -> bool:
    return content.isascii() and b"\0" not in content  # UTF-16 has NUL bytes


def _first_invalid_line(block: bytes, encoding: str, is_last: bool) -> int:
    """Return the number of the first line that is not valid in this encoding, or 0."""
    try:
        codecs.getincrementaldecoder(encoding)().decode(block, is_last)
    except UnicodeDecodeError as error:
        return block.count(b"\n", 0, error.start) + 1
    return 0


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)  # refuses codecs that are not text encodings, such as zip
    except (LookupError, ValueError):
        raise CorpusError(f"unknown encoding '{encoding}'. Try utf-8, utf-16, gbk, big5 or cp1252.") from None
    codec = _SUPERSETS.get(codecs.lookup(encoding).name, encoding)
    return codecs.getincrementaldecoder(codec)("maxent_nlp.euro" if codec == "gb18030" else "strict")


def _read_euro(error: UnicodeError) -> tuple[str, int]:
    """Read the byte 0x80, which is € in the GBK of Windows and is missing from Python's."""
    if isinstance(error, UnicodeDecodeError) and error.object[error.start] == 0x80:
        return "€", error.start + 1
    raise error


codecs.register_error("maxent_nlp.euro", _read_euro)
