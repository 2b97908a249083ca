"""Rows of cells, from a delimited file or a sheet: finding the header, and naming the cells."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from statistics import median
from typing import Any

from ldavi.corpus.passages import count_words
from ldavi.corpus.readers.columns import distinct_names, is_known_name, read_records
from ldavi.corpus.readers.source import ReadOptions, Source, excerpt, peek
from ldavi.corpus.summary import counted

Row = tuple[int, list[str]]  # the line it starts on, and its cells
SAMPLE_ROWS = 200
MAX_TITLE_ROWS = 30
DIGIT = re.compile(r"\d")
LETTER = re.compile(r"[^\W\d]")


def read_grid(rows: Iterable[Row], name: str, options: ReadOptions, notes: list[str]) -> Source:
    sample, rows = peek(_without_blank_rows(rows, notes), SAMPLE_ROWS)
    if not sample:
        raise ValueError(f"{name} is empty")
    start, has_header = _table_start(sample, name, options)
    if start:
        title = excerpt(" ".join(sample[0][1]))
        notes.append(f"Skipped {counted(start, 'row')} above the table, from {title}.")
    first = sample[start][1]
    header = first if has_header else None
    names = distinct_names(header or [""] * len(first))
    if not has_header:
        notes.append("No header: the first row is a document.")
    used = [
        bool(header and header[column].strip())
        or any(column < len(cells) and cells[column].strip() for _, cells in sample[start:])
        for column in range(len(names))
    ]
    body = islice(rows, start + has_header, None)
    records = _records(body, names, used, header, name, notes)
    return read_records(records, name, options, notes)._replace(untyped=True)


def _without_blank_rows(rows: Iterable[Row], notes: list[str]) -> Iterator[Row]:
    """A lone quoted empty cell, unlike an empty line, is a blank document of a one-column table."""
    blank, width = 0, 0
    for row in rows:
        if any(map(str.strip, row[1])) or (row[1] == [""] and width == 1):
            width = max(width, len(row[1]))
            yield row
        else:
            blank += 1
    if blank:
        notes.append(f"Skipped {counted(blank, 'blank row')}.")


def _records(
    rows: Iterable[Row],
    names: list[str],
    used: list[bool],
    header: list[str] | None,
    name: str,
    notes: list[str],
) -> Iterator[dict[str, Any]]:
    """Columns with no name and nothing in them, which spreadsheets leave behind, are left out."""
    unused = [names[column] for column in range(len(names)) if not used[column]]
    least = max(column + 1 for column in range(len(names)) if used[column])
    repeats = 0
    for line, cells in rows:
        if len(cells) < least or any(map(str.strip, cells[len(names) :])):
            raise ValueError(
                f"{name}, line {line}: the row has {counted(len(cells), 'cell')} and the table has "
                f"{counted(len(names), 'column')}; mend or quote the row, or set delimiter="
            )
        if least > 1 and cells == header:
            repeats += 1  # files that were joined end to end
            continue
        record = dict(zip(names, cells, strict=False))
        for column in unused:
            if not record.get(column, "").strip():
                record.pop(column, None)
        yield record
    if repeats:
        notes.append(f"Skipped {counted(repeats, 'repeat')} of the header.")


def _table_start(sample: list[Row], name: str, options: ReadOptions) -> tuple[int, bool]:
    """The number of title rows, and whether a header follows them."""
    if options.header is False:
        return 0, False
    rows = [cells for _, cells in sample]
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in rows]
    width = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    widest = max(count for count, cells in zip(filled, rows, strict=True) if len(cells) == width)
    last = next(row for row in range(len(rows)) if filled[row] >= widest)
    if options.header:
        return next(row for row in range(last + 1) if 2 * filled[row] > widest or row == last), True
    candidates = range(min(max(last + 1, 4 if widest == 1 else 0), len(rows), MAX_TITLE_ROWS))
    votes = {row: _header_votes(rows[row], rows[row + 1 :], options) for row in candidates}
    headers = [
        row
        for row in candidates
        if votes[row] > 0
        and filled[row] >= min(widest / 2, widest - 1)
        and (filled[row] > 1 or len(rows[row]) == width)
        and (row <= last or is_known_name(rows[row][0], options))
    ]
    if headers:
        return max(headers, key=lambda row: (votes[row], filled[row])), True
    start = next(row for row in range(last + 1) if len(rows[row]) == width or filled[row] > 1)
    if votes.get(start) == 0:
        raise ValueError(
            f"{name}, line {sample[start][0]}: {excerpt(', '.join(rows[start]))} could be a header "
            "or a document: set header="
        )
    return start, False


def _header_votes(cells: list[str], below: list[list[str]], options: ReadOptions) -> int:
    """Positive if the cells differ from those below them as names do, negative if they fit in."""
    names = [cell for cell in cells if cell]
    if len(names) > 1 and names == [str(number) for number in range(len(names))]:
        return 1  # what pandas writes for unnamed columns
    below = [row for row in below if row != cells]
    columns = ([row[i].strip() for row in below if i < len(row)] for i in range(len(cells)))
    return sum(
        _cell_votes(cell.strip(), [value for value in column if value], options)
        for cell, column in zip(cells, columns, strict=True)
        if cell.strip()
    )


def _cell_votes(cell: str, column: list[str], options: ReadOptions) -> int:
    if cell in column:
        return -3
    if is_known_name(cell, options):
        return 5
    words = count_words(cell[:2000])
    if not column:
        return -1 if words > 3 or not LETTER.search(cell) else 0
    typical = median(count_words(value[:2000]) for value in column)
    if typical <= 3 and sum(bool(DIGIT.search(value)) for value in column) >= 0.9 * len(column):
        is_number = not any(map(LETTER.search, column))
        is_name = LETTER.search(cell) if is_number else not DIGIT.search(cell)
        return 3 if is_name else -3
    if typical > 3:
        is_question = cell.endswith("?") and not any(value.endswith("?") for value in column[:20])
        return 1 if is_question or words <= min(3, typical / 3) else -2  # as in a survey
    return 1 if len(set(column)) <= len(column) / 3 else -1 if words > 3 else 0
