"""CSV files that open rightly in a spreadsheet, and whose text stays text there."""

import csv
import os
import re
from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, TextIO, TypeAlias

import numpy as np
import pandas as pd

from ldavi.storage import atomic_path

Table: TypeAlias = pd.DataFrame | Iterable[pd.DataFrame]

DECIMALS = 8

# The marks that start a formula, in their full-width forms too.
_FORMULA = re.compile(r"[\t\r\n]|\s*[-+=@－＋＝＠]")
_NUMBER = re.compile(r"[-+](\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)


def write_csv(
    table: Table, path: str | os.PathLike[str], *, index: bool = False, shares: int = 0
) -> None:
    """`write_stream` to a file, atomically.

    The file is UTF-8 with a byte order mark, without which Excel assumes a local code page.
    """
    with (
        atomic_path(path) as scratch,
        open(scratch, "w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        write_stream(table, file, index=index, shares=shares)


def write_stream(table: Table, file: TextIO, *, index: bool = False, shares: int = 0) -> None:
    """Write a table, or its pieces one after another, as CSV.

    Text that would be run as a formula gets a leading apostrophe. The last `shares` columns hold
    numbers from 0 to 1, and are rounded to `DECIMALS` places, which is many times quicker.
    """
    for number, piece in enumerate([table] if isinstance(table, pd.DataFrame) else table):
        safe = _defused(piece.reset_index(allow_duplicates=True) if index else piece)
        whole = safe.head(0) if shares else safe
        # The csv module quotes the characters of the terminator, so this one covers both.
        whole.to_csv(file, header=number == 0, index=False, lineterminator="\r\n")
        if shares:
            rows = zip(_lines(safe.iloc[:, :-shares]), _cells(safe.iloc[:, -shares:]), strict=True)
            file.writelines(f"{line[:-2]}{cells.decode()}\r\n" for line, cells in rows)


def as_typed(cell: str) -> str:
    """A cell without the apostrophe that guards it, if it has one."""
    return cell[1:] if cell[:1] == "'" and (cell[1:2] == "'" or _FORMULA.match(cell, 1)) else cell


def _lines(table: pd.DataFrame) -> list[str]:
    lines: list[str] = []
    table = table.astype({name: str for name, kind in table.dtypes.items() if kind.kind == "M"})
    rows = table.to_numpy(object, na_value=None).tolist()
    csv.writer(SimpleNamespace(write=lines.append)).writerows(rows)
    return lines


def _cells(shares: pd.DataFrame) -> list[bytes]:
    """Each row as ",0.25000000,0.75000000", made a digit at a time for all cells together."""
    units = np.rint(shares.to_numpy(float) * 10**DECIMALS).astype(np.uint32, order="C")
    text = np.tile(np.frombuffer(b",0." + b"0" * DECIMALS, np.uint8), (*units.shape, 1))
    for place in *range(DECIMALS + 2, 2, -1), 1:
        higher = units // 10
        text[..., place] += (units - 10 * higher).astype(np.uint8)
        units = higher
    return [row.tobytes() for row in text]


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
