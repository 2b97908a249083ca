"""Telling which format a file is in, and opening it with that format's reader."""

import mimetypes
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ldavi.corpus.readers import (
    coordinates,
    delimited,
    frames,
    json_records,
    ldac,
    npz,
    plain,
    sheets,
)
from ldavi.corpus.readers.columns import is_known_name
from ldavi.corpus.readers.files import BLOCK, STDIN, TextFile, plain_name
from ldavi.corpus.readers.source import ReadOptions, Source

TEXT_READERS: dict[str, Callable[[TextFile, ReadOptions], Source]] = {
    "csv": delimited.read_csv,
    "tsv": delimited.read_tsv,
    "json": json_records.read_json,
    "jsonl": json_records.read_json,
    "lines": plain.read_lines,
    "text": plain.read_whole,
    "mallet": plain.read_mallet,
    "ldac": ldac.read_ldac,
    "uci": coordinates.read_uci,
    "mm": coordinates.read_matrix_market,
}
BINARY_READERS = {"parquet": frames.read_parquet, "xlsx": sheets.read_workbook, "npz": npz.read_npz}
FORMATS = (*TEXT_READERS, *BINARY_READERS)
COUNT_FORMATS = ("ldac", "uci", "mm", "npz")
TABLE_FORMATS = ("csv", "tsv", "json", "jsonl", "parquet", "xlsx")
OTHER_SUFFIXES = {
    "tab": "tsv", "ndjson": "jsonl", "pq": "parquet", "xlsm": "xlsx", "xls": "xlsx", "ods": "xlsx",
    "dat": "ldac", "blei": "ldac", "lda-c": "ldac", "mtx": "mm",
}  # fmt: skip
NOT_TEXT = re.compile(
    r"(?:image|audio|video|font)/|application/(?!xml|xhtml|x-tex|x-latex|x-subrip)"
)
OFFICE_SUFFIXES = (".docx", ".pptx", ".odt", ".epub", ".rtf", ".ldavi", ".pkl", ".npy", ".webp")
MEDIA_TYPES = mimetypes.MimeTypes().types_map[True]  # Python's own table, the same on any machine
JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"|\s*\[\s*"(?:[^"\\]|\\.)*+"\s*[,\]]')


def format_by_name(path: Path) -> str | None:
    name = plain_name(path).name.lower()
    suffix = Path(name).suffix[1:]
    if name.startswith("docword."):
        return "uci"
    return suffix if suffix in FORMATS and suffix != "text" else OTHER_SUFFIXES.get(suffix)


def is_unreadable(path: Path) -> bool:
    """Whether the name is that of a picture, a PDF, an archive or the like."""
    suffix = plain_name(path).suffix.lower()
    is_media = suffix in OFFICE_SUFFIXES or NOT_TEXT.match(MEDIA_TYPES.get(suffix, ""))
    return bool(is_media) and format_by_name(path) is None


def open_file(path: Path, options: ReadOptions, advance: Callable[[int], Any]) -> Source:
    """`advance` is told the number of bytes read, as they are read."""
    name = options.format or format_by_name(path)
    if name is not None and name not in FORMATS:
        raise ValueError(f"format={name!r} is not one of {', '.join(FORMATS)}")
    if name is None and is_unreadable(path):
        raise ValueError(f"{path} is not in a format that is read: save it as text, or set format=")
    if name in BINARY_READERS:
        if path == STDIN or plain_name(path) != path:
            raise ValueError(f"{name} can be read only from an uncompressed file, not from {path}")
        _check_options(name, options, str(path))
        return BINARY_READERS[name](path, options)
    file = TextFile(path, options.encoding, advance)
    name = name or _format_by_content(file, options)
    _check_options(name, options, file.name)
    return TEXT_READERS[name](file, options)


def _check_options(name: str, options: ReadOptions, where: str) -> None:
    for option, formats in (
        ("text_column", TABLE_FORMATS),
        ("id_column", TABLE_FORMATS),
        ("vocabulary", COUNT_FORMATS),
    ):
        if getattr(options, option) is not None and name not in formats:
            raise ValueError(f"{where} is read as format={name}, to which {option}= does not apply")


def _format_by_content(file: TextFile, options: ReadOptions) -> str:
    """For standard input and for names like .txt. Lines of text, unless plainly something else."""
    lines = file.head_lines(50)
    whole = lines if len(file.head) < BLOCK // 4 else lines[:-1]  # the last may be cut short
    if coordinates.BANNER.match(file.head):
        return "mm"
    if JSON_START.match(file.head):
        return "json"
    if ":" in "".join(whole) and all(map(ldac.LINE.fullmatch, whole)):
        return "ldac"
    if [len(line.split()) for line in lines[:4]] == [1, 1, 1, 3] and not re.search(
        "[^0-9.\\s]", "".join(lines)
    ):
        return "uci"
    tabs = {line.strip().count("\t") for line in whole}
    if len(whole) > 1 and len(tabs) == 1 and 0 not in tabs:
        return "tsv"
    cells = re.split(r"[,;\t|]", lines[0][:10_000]) if lines else []
    has_header = len(cells) > 1 and all(len(cell.split()) < 5 for cell in cells)
    has_header = has_header and any(is_known_name(cell.strip('"')) for cell in cells)
    return "csv" if has_header or options.text_column or options.delimiter else "lines"
