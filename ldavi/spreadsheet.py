"""CSV files that open rightly in a spreadsheet, and whose text stays text there."""

import os
import re
from collections.abc import Iterable
from typing import Any, TextIO

import pandas as pd

from ldavi.storage import atomic_path

Table = pd.DataFrame | Iterable[pd.DataFrame]

# The marks that start a formula, in their full-width forms too.
_FORMULA = re.compile(r"[\t\r\n]|\s*[-+=@－＋＝＠]")
_NUMBER = re.compile(r"[-+](\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def write_csv(table: Table, path: str | os.PathLike[str], *, index: bool = False) -> None:
    """Write a table, or its pieces one after another, atomically.

    The file is UTF-8 with a byte order mark, without which Excel assumes a local code page.
    """
    with (
        atomic_path(path) as scratch,
        open(scratch, "w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        write_stream(table, file, index=index)


def write_stream(table: Table, file: TextIO, *, index: bool = False) -> None:
    """Write CSV to an open file. Text that would be run as a formula gets a leading apostrophe."""
    for number, piece in enumerate([table] if isinstance(table, pd.DataFrame) else table):
        safe = _defused(piece.reset_index(allow_duplicates=True) if index else piece)
        # The csv module quotes the characters of the terminator, so this one covers both.
        safe.to_csv(file, header=number == 0, index=False, lineterminator="\r\n")


def _defused(table: pd.DataFrame) -> pd.DataFrame:
    safe = table.set_axis([_as_text(name) for name in table.columns], axis=1)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biufcmM":
            cells = [_as_text(cell) for cell in table.iloc[:, position].tolist()]
            safe.isetitem(position, pd.Series(cells, table.index, object))
    return safe


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
