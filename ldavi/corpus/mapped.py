"""Arrays, count matrices and columns that are written in pieces and read through memory maps."""

import json
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from ldavi.corpus import matrices

IN_MEMORY = 1 << 24  # entries, up to which a part of a store is simply loaded
COUNT_ARRAYS = ("indptr", "indices", "data")


class ArrayFile:
    """A growing array of raw little-endian numbers. Slices are read back without a map."""

    def __init__(self, path: Path, dtype: str, files: ExitStack) -> None:
        self.path, self.dtype, self.length = path, np.dtype(dtype), 0
        self.file = files.enter_context(open(path, "w+b"))  # noqa: SIM115
        self.files = files

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, part: slice) -> np.ndarray:
        start, stop, _ = part.indices(self.length)
        self.file.seek(start * self.dtype.itemsize)
        return np.frombuffer(self.file.read((stop - start) * self.dtype.itemsize), self.dtype)

    def append(self, values: Any) -> None:
        self.file.seek(self.length * self.dtype.itemsize)
        self.file.write(np.ascontiguousarray(values, self.dtype).data)
        self.length += len(values)

    def converted(self, dtype: str) -> "ArrayFile":
        if self.dtype == dtype:
            return self
        other = ArrayFile(self.path.with_suffix(f".{np.dtype(dtype).name}"), dtype, self.files)
        for start in range(0, self.length, matrices.PIECE):
            other.append(self[start : start + matrices.PIECE])
        self.file.close()
        self.path.unlink()
        return other

    def finish(self) -> dict[str, Any]:
        self.file.flush()
        return {"file": self.path.name, "dtype": self.dtype.str, "length": self.length}


def map_array(folder: Path, entry: dict[str, Any]) -> np.ndarray:
    """The array that `ArrayFile.finish` described, read-only."""
    path, dtype = folder / Path(entry["file"]).name, np.dtype(entry["dtype"])
    if dtype.kind not in "iuf" or path.stat().st_size != entry["length"] * dtype.itemsize:
        raise ValueError(f"{path.name} does not have the size that was written")
    return np.asarray(np.memmap(path, dtype, "r")) if entry["length"] else np.empty(0, dtype)


def checksum(path: Path) -> int:
    value = 0
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            value = zlib.crc32(block, value)
    return value


class CountsWriter:
    """A CSR matrix, a block of rows at a time."""

    def __init__(self, folder: Path, files: ExitStack) -> None:
        self.indptr = ArrayFile(folder / "indptr.int64", "<i8", files)
        self.indices = ArrayFile(folder / "indices.int32", "<i4", files)
        self.data = ArrayFile(folder / "data.int32", "<i4", files)
        self.indptr.append([0])
        self.num_words, self.num_tokens, self.empty_docs = 0, 0, 0

    def append(self, counts: sparse.csr_array) -> None:
        self.num_words = max(self.num_words, counts.shape[1])
        for block in map(matrices.narrowed, matrices.row_blocks(counts)):
            if block.dtype != np.int32:
                self.data = self.data.converted("<f8")
            self.indptr.append(block.indptr[1:].astype(np.int64) + len(self.data))
            self.indices.append(block.indices)
            self.data.append(block.data)
            self.num_tokens += block.data.sum(dtype=matrices.total_dtype(block)).item()
            self.empty_docs += matrices.empty_rows(block)

    def finish(self) -> dict[str, dict[str, Any]]:
        """scipy copies both index arrays on every call unless they have one type."""
        dtype = "<i4" if len(self.data) < 2**31 else "<i8"
        self.indptr, self.indices = self.indptr.converted(dtype), self.indices.converted(dtype)
        return {name: getattr(self, name).finish() for name in COUNT_ARRAYS}


def map_counts(folder: Path, entries: dict[str, Any], num_words: int) -> sparse.csr_array:
    indptr, indices, data = (map_array(folder, entries[name]) for name in COUNT_ARRAYS)
    return matrices.assemble(data, indices, indptr, num_words)


def stack(blocks: Iterable[sparse.csr_array], num_words: int) -> sparse.csr_array:
    """Like `matrices.stack`, but mapped from temporary files, which last as long as the map."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, ExitStack() as files:
        writer = CountsWriter(Path(folder), files)
        for block in blocks:
            writer.append(block)
        return map_counts(Path(folder), writer.finish(), num_words)


def take_rows(counts: sparse.csr_array, rows: np.ndarray) -> sparse.csr_array:
    step = max(matrices.PIECE * counts.shape[0] // max(counts.nnz, 1), 1)
    return stack((counts[rows[i : i + step]] for i in range(0, len(rows), step)), counts.shape[1])


class ColumnWriter:
    """A value for each document: the lines of a JSON Lines file, and where each one ends."""

    def __init__(self, folder: Path, name: str, files: ExitStack) -> None:
        self.name = name
        self.lines = ArrayFile(folder / f"{name}.jsonl", "u1", files)
        self.offsets = ArrayFile(folder / f"{name}_offsets.int64", "<i8", files)
        self.offsets.append([0])

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def extend(self, values: Iterable[Any]) -> None:
        lines = [(ENCODE(value) + "\n").encode(errors="surrogatepass") for value in values]
        self.offsets.append(len(self.lines) + np.cumsum([len(line) for line in lines], dtype=int))
        self.lines.append(np.frombuffer(b"".join(lines), np.uint8))

    def finish(self) -> dict[str, dict[str, Any]]:
        return {self.name: self.lines.finish(), f"{self.name}_offsets": self.offsets.finish()}


def _plain(value: Any) -> Any:
    """What JSON has no type for, such as a date, is kept as its text."""
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


ENCODE = json.JSONEncoder(ensure_ascii=False, default=_plain, separators=(",", ":")).encode


class LazyColumn(Sequence):
    """Values that are made when asked for. `rows` are the places in the whole that it shows."""

    def __init__(self, value_at: Any, rows: range | np.ndarray) -> None:
        self.value_at, self.rows = value_at, rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return tuple(map(self.value_at, self.rows[row]))
        return self.value_at(self.rows[row])

    def __iter__(self) -> Iterator[Any]:
        return map(self.value_at, self.rows)

    def take(self, rows: np.ndarray) -> "LazyColumn":
        return LazyColumn(self.value_at, rows if isinstance(self.rows, range) else self.rows[rows])


def map_column(folder: Path, entries: dict[str, Any], name: str) -> LazyColumn | None:
    if name not in entries:
        return None
    lines, offsets = map_array(folder, entries[name]), map_array(folder, entries[f"{name}_offsets"])

    def value_at(row: int) -> Any:
        try:
            return json.loads(lines[offsets[row] : offsets[row + 1]].tobytes())
        except ValueError as error:
            raise ValueError(
                f"{folder} is damaged: row {row} of its {name} is unreadable"
            ) from error

    return LazyColumn(value_at, range(len(offsets) - 1))
