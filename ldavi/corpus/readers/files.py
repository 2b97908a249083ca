"""Files and standard input as a stream of text: decompression, decoding and limits."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

from ldavi.corpus import limits

STDIN = Path("-")
BLOCK = 1 << 20
SAMPLE = 200_000  # bytes that chardet sees
COMPRESSED: list[tuple[bytes, Any]] = [
    (rb"\x1f\x8b", gzip.open),
    (rb"BZh\d1AY", bz2.open),
    (rb"\xfd7zXZ", lzma.open),
]
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz")
NOT_ASCII = re.compile(rb"[\x80-\xff]|\x1b\$[B@]")  # the escape is that of ISO-2022-JP


def plain_name(path: Path) -> Path:
    """The path without the suffix of its compression."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def check_expansion(name: Any, stored: int, expanded: int) -> None:
    if expanded > max(limits.FREE_EXPANSION, limits.MAX_EXPANSION * stored):
        raise ValueError(
            f"{name} expands to over {limits.MAX_EXPANSION} times its size, which is the limit: "
            "decompress it first if it is what it seems"
        )


class Metered(io.RawIOBase):
    """A binary file that reports how much of it has been read."""

    def __init__(self, file: Any, advance: Callable[[int], Any]) -> None:
        self.file, self.advance, self.position = file, advance, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.file.read(len(buffer))
        buffer[: len(data)] = data
        self.position += len(data)
        self.advance(len(data))
        return len(data)


class TextFile:
    """A file that is read once. Its `head` can be looked at first, even on standard input."""

    def __init__(
        self, path: Path, encoding: str | None = None, advance: Callable[[int], Any] = int
    ) -> None:
        self.path, self.encoding, self.advance = path, encoding, advance
        self.name = "standard input" if path == STDIN else str(path)
        self.notes: list[str] = []
        self._pieces = self._decoded(self._blocks())
        self._head: str | None = None

    @property
    def head(self) -> str:
        """The first megabyte or so."""
        if self._head is None:
            self._head = next(self._pieces, "").lstrip("\ufeff")
        return self._head

    def head_lines(self, number: int) -> list[str]:
        """The first lines that are not blank, without their line ends."""
        lines = (line.rstrip("\r\n") for line in io.StringIO(self.head, newline=""))
        return [line for _, line in zip(range(number), filter(str.strip, lines), strict=False)]

    def pieces(self) -> Iterator[str]:
        return chain([self.head], self._pieces)

    def text(self) -> str:
        parts, size = [], 0
        for piece in self.pieces():
            parts.append(piece)
            self.check_length(size := size + len(piece), 1)
        return "".join(parts).replace("\r\n", "\n").replace("\r", "\n")

    def line_blocks(self) -> Iterator[tuple[int, list[str]]]:
        """Lists of whole lines with their ends (LF, CRLF or CR), each with its first's number."""
        number, unfinished = 1, [""]
        for piece in self.pieces():
            end = max(piece.rfind("\n"), piece.rfind("\r", 0, -1)) + 1
            if end:
                lines = io.StringIO("".join([*unfinished, piece[:end]]), newline="").readlines()
                self.check_length(len(lines[0]), number)
                yield number, lines
                number, unfinished = number + len(lines), []
            unfinished.append(piece[end:])
            self.check_length(sum(map(len, unfinished)), number)
        if rest := "".join(unfinished):
            yield number, io.StringIO(rest, newline="").readlines()

    def lines(self) -> Iterator[str]:
        return chain.from_iterable(lines for _, lines in self.line_blocks())

    def error(self, line: int, message: str) -> ValueError:
        return ValueError(f"{self.name}, line {line}: {message}")

    def check_length(self, length: int, line: int) -> None:
        if length > limits.MAX_LINE:
            raise self.error(line, f"a line or document is over {limits.MAX_LINE:,} characters")

    def _open(self) -> AbstractContextManager[Any]:
        return nullcontext(sys.stdin.buffer) if self.path == STDIN else open(self.path, "rb")

    def _blocks(self) -> Iterator[bytes]:
        with self._open() as raw:
            meter = Metered(raw, self.advance)
            file = io.BufferedReader(meter, 1 << 16)
            start = file.peek(16)
            opener = next((opener for magic, opener in COMPRESSED if re.match(magic, start)), None)
            try:
                yield from self._unless_inflated(opener(file) if opener else file, meter)
            except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
                raise ValueError(f"{self.name} is damaged or cut off: {error}") from error

    def _unless_inflated(self, file: Any, meter: Metered) -> Iterator[bytes]:
        """Blocks wait while they expand too much, so a refusal does not wait for their parsing."""
        waiting, size = [], 0
        while block := file.read(BLOCK):
            check_expansion(self.name, meter.position, size := size + len(block))
            waiting.append(block)
            if size <= limits.MAX_EXPANSION * meter.position:
                yield from waiting
                waiting.clear()
        yield from waiting

    def _decoded(self, blocks: Iterator[bytes]) -> Iterator[str]:
        """Plain ASCII says nothing about the encoding, so chardet is asked where that ends."""
        line = 1
        while self.encoding is None:
            block = next(blocks, b"")
            if not block:
                return
            is_wide = line == 1 and b"\0" in block[:2]  # UTF-16 or UTF-32 with no BOM
            if (
                block.isascii()
                and not is_wide
                and not (b"\x1b" in block and NOT_ASCII.search(block))
            ):
                line += block.count(b"\n")
                yield block.decode("ascii")
            else:
                block += next(blocks, b"")
                first = None if is_wide else NOT_ASCII.search(block)
                start = max(first.start() - 1024, 0) if first else 0
                self.encoding = self._detect(block[start:], line)
                blocks = chain([block], blocks)
        decoder = codecs.getincrementaldecoder(self.encoding)()
        for block in chain(blocks, [b""]):
            try:
                piece = decoder.decode(block, final=not block)
            except UnicodeError as error:
                raise self._undecodable(error, line) from error
            line += piece.count("\n")
            yield piece

    def _detect(self, sample: bytes, line: int) -> str:
        import chardet

        found = chardet.detect(sample, max_bytes=SAMPLE, prefer_superset=True, compat_names=False)
        if found["encoding"] is None:
            raise self.error(line, "this is not text; if it is, set encoding=, or else format=")
        if not found["encoding"].lower().startswith(("utf-8", "ascii")):
            self.notes.append(f"Encoding: {found['encoding']}.")
        return found["encoding"]

    def _undecodable(self, error: UnicodeError, line: int) -> ValueError:
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].decode(str(self.encoding), "replace").count("\n")
        return self.error(line, f"the bytes are not valid {self.encoding}: set encoding=")
