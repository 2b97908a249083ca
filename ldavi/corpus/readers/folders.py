"""Several files as one source: a folder, a glob or a list."""

import errno
import glob
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ldavi.corpus.documents import Document
from ldavi.corpus.readers.files import STDIN
from ldavi.corpus.readers.formats import COUNT_FORMATS, format_by_name, is_unreadable, open_file
from ldavi.corpus.readers.source import ReadOptions, Source
from ldavi.corpus.readers.vocabularies import vocabulary_path
from ldavi.corpus.store import is_store
from ldavi.corpus.summary import counted

MANY_FILES = 10
CLUTTER = re.compile(r"\..*|~\$.*|.*~|__MACOSX|Thumbs\.db|desktop\.ini", re.IGNORECASE)


def is_one_file(source: Any) -> bool:
    path = Path(source) if isinstance(source, str | os.PathLike) else None
    return path is not None and (path == STDIN or (path.exists() and not path.is_dir()))


def list_files(source: Any) -> list[Path]:
    """The files of a path, a glob or a list of those, in a fixed order and without hidden ones."""
    if not isinstance(source, str | os.PathLike):
        return list(dict.fromkeys(path for item in source for path in list_files(item)))
    path = Path(source).expanduser()
    if is_one_file(path):
        return [path]
    matches = [path] if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))
    files = {file for match in matches for file in _walk(match)}
    if not files and not path.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such file, folder or match", str(source)[:200])
    return sorted(files)


def _walk(path: Path) -> Iterator[Path]:
    if not path.is_dir() and not CLUTTER.fullmatch(path.name):
        yield path
    for folder, folders, names in os.walk(path, onerror=_unless_file):
        if is_store(Path(folder)):  # perhaps the one that is being written
            folders.clear()
            continue
        folders[:] = [name for name in folders if not CLUTTER.fullmatch(name)]
        yield from (Path(folder, name) for name in names if not CLUTTER.fullmatch(name))


def _unless_file(error: OSError) -> None:
    if not isinstance(error, NotADirectoryError):
        raise error


def open_files(paths: list[Path], options: ReadOptions, advance: Callable[[int], Any]) -> Source:
    """A text file is one document and a table many. Where both are present, one sort is read."""
    groups = _grouped(paths, options)
    sort = max(groups, key=lambda sort: _weight(groups[sort]), default=None)
    if sort is None:
        raise ValueError(
            f"there is no text, table or counts among the {counted(len(paths), 'file')}"
        )
    chosen, notes = groups[sort], _skipped(paths, groups[sort])
    if sort == "counts" and len(chosen) > 1:
        raise ValueError(
            f"give one file of counts, not {len(chosen)}: {chosen[0]}, {chosen[1]}, ..."
        )
    options = replace(options, format="text") if sort == "text" else options
    first = open_file(chosen[0], options, advance)
    if len(chosen) == 1 and sort != "text":
        first.notes[:0] = [f"File: {chosen[0].name}.", *notes[sort == "counts" :]]
        return first
    notes.insert(0, f"Read {counted(len(chosen), 'file')}.")
    documents = _documents(chosen, first, options, advance, notes)
    return first._replace(items=documents, notes=notes)


def _grouped(paths: list[Path], options: ReadOptions) -> dict[str, list[Path]]:
    groups: dict[str, list[Path]] = {}
    for path in paths:
        if is_unreadable(path):
            continue
        name = options.format or format_by_name(path) or "text"
        sort = "counts" if name in COUNT_FORMATS else "text" if name == "text" else "tables"
        groups.setdefault(sort, []).append(path)
    if options.text_column is not None and "tables" in groups:
        return {"tables": groups["tables"]}
    if len(groups.get("counts", ())) == 1 and vocabulary_path(groups["counts"][0]):
        return {"counts": groups["counts"]}
    return groups


def _weight(paths: list[Path]) -> tuple[int, int]:
    """Many texts outweigh their table of metadata, and one table outweighs its README."""
    if len(paths) >= MANY_FILES:
        return len(paths), 0
    return 0, sum(path.stat().st_size for path in paths)


def _skipped(paths: list[Path], chosen: list[Path]) -> list[str]:
    skipped = sorted(set(paths) - set(chosen))
    names = ", ".join(path.name for path in skipped[:5]) + (", ..." if len(skipped) > 5 else ".")
    return [f"Skipped {counted(len(skipped), 'file')} of other kinds: {names}"] if skipped else []


def _documents(
    paths: list[Path],
    first: Source,
    options: ReadOptions,
    advance: Callable[[int], Any],
    notes: list[str],
) -> Iterator[Document]:
    root = os.path.commonpath(list({os.path.abspath(path.parent) for path in paths}))
    has_folders = len({path.parent for path in paths}) > 1
    seen: Counter[str] = Counter()
    for path in paths:
        source = first if path is paths[0] else open_file(path, options, advance)
        if source.kind != first.kind:
            raise ValueError(f"{paths[0]} holds {first.kind}, but {path} holds {source.kind}")
        name = Path(os.path.relpath(path, root))
        for content, own_id, record in source.items:
            if options.format == "text":
                about = {"folder": name.parent.as_posix()} if has_folders else {}
                yield Document(content, name.as_posix(), about)
            else:
                yield Document(content, own_id, {"file": name.as_posix()} | record)
        seen.update(source.notes)
    notes += [f"{note[:-1]} in {counted(count, 'file')}." for note, count in seen.items()]
