"""The store: a corpus in a folder, memory-mapped. docs/input.md describes the format.

The arrays go in a new subfolder, and the header that names it is replaced last and atomically.
Whenever the writer stops, a reader therefore sees the earlier store or the new one, whole.
"""

import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import repeat
from pathlib import Path
from typing import Any

from ldavi import storage
from ldavi.corpus import mapped, matrices
from ldavi.corpus.corpus import Corpus
from ldavi.corpus.counting import Counted
from ldavi.corpus.documents import batched
from ldavi.corpus.metadata import Records
from ldavi.corpus.preprocessing import Preprocessing
from ldavi.corpus.summary import Summary

KIND = "corpus store"
HEADER, LOCK = "store.ldavi", "store.lock"
COLUMNS = ("ids", "texts", "metadata")
ARRAYS = re.compile(r"arrays-[0-9a-f]{12}")


def is_store(path: Path) -> bool:
    return (path / HEADER).exists() or (path / LOCK).exists()


def open_store(folder: Path, verify: bool = True) -> Corpus:
    """`verify` reads the counts once, as a wrong index would go unnoticed in a compiled loop."""
    if not (folder / HEADER).exists():
        raise ValueError(
            f"{folder} is an unfinished store: it is still being written, or its writing was "
            "stopped; prepare it again"
        )
    header, _ = storage.read(folder / HEADER, KIND)
    with storage.damage_reported(folder, KIND):
        arrays, entries = folder / Path(header["folder"]).name, header["arrays"]
        vocabulary = tuple(header["vocabulary"])
        counts = mapped.map_counts(arrays, entries, len(vocabulary))
        for name, expected in header["checksums"].items() if verify else ():
            if mapped.checksum(arrays / name) != expected:
                raise ValueError(f"{name} has changed since it was written")
        ids, texts, rows = (mapped.map_column(arrays, entries, name) for name in COLUMNS)
        summary = Summary(**header["summary"] | {"notes": tuple(header["summary"]["notes"])})
        rules = header["preprocessing"] and Preprocessing.from_json(header["preprocessing"])
        ids = ids or mapped.LazyColumn(str, range(summary.num_docs))
        metadata = Records(rows, header["untyped"]) if rows else None
        corpus = Corpus(counts, vocabulary, rules, texts, folder, ids, metadata)
        known = {"summary": summary, "num_tokens": summary.num_tokens}
        vars(corpus).update(known, fingerprint=header["fingerprint"])
    return corpus


class StoreWriter:
    """Takes the labels of documents as they are read, and then their counts."""

    def __init__(self, folder: Path, files: ExitStack) -> None:
        self.folder, self.files = folder, files
        self.columns: dict[str, mapped.ColumnWriter] = {}
        self.num_docs = 0

    def add(self, size: int, ids: Any, texts: Any, records: Any) -> None:
        """A column is written only once some document has a value for it."""
        for name, values in zip(COLUMNS, (ids, texts, records), strict=True):
            if values is not None:
                self._column(name).extend(values)
        self.num_docs += size

    def _column(self, name: str) -> mapped.ColumnWriter:
        if name not in self.columns:
            self.columns[name] = mapped.ColumnWriter(self.folder, name, self.files)
        column = self.columns[name]
        rows = range(len(column), self.num_docs)
        filler: Iterable[Any] = repeat("" if name == "texts" else {}, len(rows))
        for batch in batched(map(str, rows) if name == "ids" else filler):
            column.extend(batch)
        return column

    def finish(self, found: Counted, notes: list[str], untyped: bool) -> None:
        counts = mapped.CountsWriter(self.folder, self.files)
        for block in found.blocks:
            counts.append(block)
        arrays = counts.finish()
        checksums = {a["file"]: mapped.checksum(self.folder / a["file"]) for a in arrays.values()}
        for name in self.columns:
            arrays |= self._column(name).finish()
        vocabulary = found.vocabulary or matrices.numbered(counts.num_words)
        shape = len(counts.indptr) - 1, len(vocabulary)
        if not shape[0]:
            raise ValueError("there are no documents to store")
        summary = Summary(*shape, counts.num_tokens, counts.empty_docs, **found.with_notes(notes))
        header = {
            "folder": self.folder.name,
            "arrays": arrays,
            "checksums": checksums,
            "fingerprint": matrices.fingerprint(shape, counts.indptr, counts.indices, counts.data),
            "vocabulary": vocabulary,
            "preprocessing": found.preprocessing and found.preprocessing.to_json(),
            "summary": vars(summary),
            "untyped": untyped,
        }
        for path in self.folder.iterdir():
            with open(path, "rb+") as file:
                os.fsync(file.fileno())
        storage.write(self.folder.parent / HEADER, KIND, header, {})


@contextmanager
def writing(folder: Path) -> Iterator[StoreWriter]:
    """Hold the store against other writers. Afterwards, only the arrays in its header remain."""
    import filelock

    if folder.exists() and not is_store(folder) and (folder.is_file() or any(folder.iterdir())):
        raise ValueError(f"{folder} exists and is not a store: choose a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        try:
            held.enter_context(filelock.FileLock(folder / LOCK, timeout=0))
        except filelock.Timeout:
            raise ValueError(f"another process is writing the store {folder}") from None
        _remove_leftovers(folder)
        held.callback(_remove_leftovers, folder)
        arrays = folder / f"arrays-{uuid.uuid4().hex[:12]}"
        try:
            arrays.mkdir()
            with ExitStack() as files:
                yield StoreWriter(arrays, files)
        except OSError as error:
            if error.errno is None or error.filename is not None:
                raise
            raise OSError(error.errno, error.strerror, str(folder)) from error


def _remove_leftovers(folder: Path) -> None:
    """A header that is newer or damaged is an error, so that such a store is never touched."""
    current = storage.read(folder / HEADER, KIND)[0]["folder"] if (folder / HEADER).exists() else ""
    for path in folder.iterdir():
        if ARRAYS.fullmatch(path.name) and path.name != current:
            shutil.rmtree(path, ignore_errors=True)
        elif path.match(".store.*.partial.ldavi"):
            path.unlink()
