"""Spreadsheets, through python-calamine."""

import datetime
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any

from ldavi.corpus import limits
from ldavi.corpus.readers.columns import find_name
from ldavi.corpus.readers.files import BLOCK, check_expansion
from ldavi.corpus.readers.grids import read_grid
from ldavi.corpus.readers.source import ReadOptions, Source

FILLED_CELL = re.compile(rb'c r="([A-Z]{1,3})(\d{1,10})"[^<>]*(?<!/)>')


def read_workbook(path: Path, options: ReadOptions) -> Source:
    """The sheet asked for, or else the visible one with most text."""
    import python_calamine as calamine

    try:
        _check_size(path)
        with open(path, "rb") as file, calamine.CalamineWorkbook.from_filelike(file) as book:
            sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
            names = [sheet.name for sheet in sheets]
            if options.sheet is None:
                wanted = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
            else:
                wanted = [find_name(options.sheet, names, "sheet", str(path))]
            loaded = [book.get_sheet_by_name(name, load_merged_cells=False) for name in wanted]
            grids = {sheet.name: sheet.to_python(skip_empty_area=False) for sheet in loaded}
    except (
        calamine.CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        RuntimeError,
    ) as error:
        raise ValueError(f"{path} is damaged, or is not a spreadsheet: {error}") from error
    name = max(grids, key=lambda name: _characters(grids[name]), default="")
    others = [repr(other) for other in grids if other != name and grids[other]]
    notes = [f"Sheet: {name!r}. Set sheet= to read {', '.join(others)}."] if others else []
    rows = ((line, list(map(_as_shown, row))) for line, row in enumerate(grids.get(name, []), 1))
    return read_grid(rows, str(path), options, notes)


def _check_size(path: Path) -> None:
    """calamine allocates the whole rectangle that a sheet's cells span, however few they are."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_expansion(path, path.stat().st_size, sum(m.file_size for m in archive.infolist()))
        for name in (name for name in archive.namelist() if "worksheets/" in name):
            height = width = 0
            with archive.open(name) as sheet:
                while block := sheet.read(BLOCK):
                    cells = FILLED_CELL.findall(block)
                    height = max(height, max((int(row) for _, row in cells), default=0))
                    width = max(width, *map(_column_number, {b"A", *(c for c, _ in cells)}))
            if height * width > limits.MAX_SHEET_CELLS:
                raise ValueError(
                    f"{path} has a sheet of {height:,} x {width:,} cells, over the limit of "
                    f"{limits.MAX_SHEET_CELLS:,}"
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _characters(grid: list[list[Any]]) -> int:
    return sum(len(cell) for row in grid for cell in row if isinstance(cell, str))


def _as_shown(cell: Any) -> str:
    """A sheet holds 1999 as a float, and a date as midnight on that day."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return str(cell)
