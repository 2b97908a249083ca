"""CSV and TSV: finding the dialect, and splitting rows."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from ldavi.corpus import limits
from ldavi.corpus.readers.columns import is_known_name
from ldavi.corpus.readers.files import TextFile
from ldavi.corpus.readers.grids import SAMPLE_ROWS, Row, read_grid
from ldavi.corpus.readers.source import ReadOptions, Source

DELIMITERS = ",;\t|"
ONE_COLUMN = "\x1f"  # a delimiter that never occurs


def read_csv(file: TextFile, options: ReadOptions, usual: str = ",") -> Source:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE))
    rows = _rows(Rewindable(file.lines()), _dialect(file.head, options, usual), file)
    return read_grid(rows, file.name, options, file.notes)


def read_tsv(file: TextFile, options: ReadOptions) -> Source:
    return read_csv(file, options, "\t")


def _dialect(sample: str, options: ReadOptions, usual: str) -> dict[str, Any]:
    """The dialect under which most rows have one width. csv.Sniffer is misled by prose."""
    styles: list[dict[str, Any]] = [{}, {"skipinitialspace": True}]
    if '\\"' in sample:
        styles.append({"escapechar": "\\"})
    delimiters = options.delimiter or dict.fromkeys(usual + DELIMITERS)
    dialects = [{"delimiter": d, **style} for d in delimiters if d in sample for style in styles]
    scores = [_score(sample, dialect) for dialect in dialects]
    first_line = sample.lstrip()[:200].partition("\n")[0].strip('"\r ')
    least = 0 if options.delimiter else 0.75 if is_known_name(first_line, options) else 0.5
    if not scores or max(scores) < least:
        return {"delimiter": options.delimiter or ONE_COLUMN}
    return dialects[scores.index(max(scores))]


def _score(sample: str, dialect: dict[str, Any]) -> float:
    """The share of rows with the commonest width, with a little for looking like a table."""
    rows: list[list[str]] = []
    lines = Rewindable(io.StringIO(sample, newline=""))
    with suppress(csv.Error):
        for _, cells in islice(_rows(lines, dialect, None), SAMPLE_ROWS):
            if "".join(cells).strip():
                rows.append(cells)
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    if not widths:
        return 0.0
    width, count = widths.most_common(1)[0]
    table = [cells for cells in rows if len(cells) > 1]
    first = next(cells for cells in table if len(cells) == width)
    named = any(is_known_name(cell) for cell in [*table[0], *first])
    spaced = first[1].startswith(" ")
    if (spaced or dialect.get("skipinitialspace")) and not named and count < len(rows):
        return 0.0  # the commas of sentences
    misquoted = lines.rewinds + sum(cell.startswith(' "') for cells in table for cell in cells)
    return count / len(rows) + 0.5 * named - 0.01 * spaced - 0.01 * min(misquoted / len(rows), 1)


class Rewindable:
    """Lines that remember which of them the current row has taken."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.lines = iter(lines)
        self.taken: list[str] = []
        self.returned: list[str] = []
        self.rewinds = 0

    def __iter__(self) -> "Rewindable":
        return self

    def __next__(self) -> str:
        line = self.returned.pop() if self.returned else next(self.lines)
        self.taken.append(line.removeprefix("\ufeff"))  # of a file that was joined to another
        return self.taken[-1]

    def keep_first(self) -> str:
        self.returned.extend(reversed(self.taken[1:]))
        del self.taken[1:]
        self.rewinds += 1
        return self.taken[0]


def _rows(source: Rewindable, dialect: dict[str, Any], file: TextFile | None) -> Iterator[Row]:
    """Rows with their line numbers. A quotation mark that cannot be CSV quoting is text.

    Tab-separated files are mostly written with no quoting at all. In others, a quote that opens
    and never closes properly means damage, which is reported if the `file` is given.
    """
    number = 1
    reader = csv.reader(source, strict=True, **dialect)
    while True:
        source.taken.clear()
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            is_unclosed = len(source.taken) > 1 or "expected after" not in str(error)
            if file and is_unclosed and dialect["delimiter"] not in ("\t", ONE_COLUMN):
                raise file.error(number, f"a quoted cell is not closed ({error})") from error
            cells = _with_stray_quotes(source.keep_first(), dialect)
        else:
            if len(source.taken) > 1 and _are_whole_rows(source.taken, len(cells), dialect):
                cells = _with_stray_quotes(source.keep_first(), dialect)
        yield number, cells
        number += len(source.taken)


def _are_whole_rows(lines: list[str], width: int, dialect: dict[str, Any]) -> bool:
    """Two stray quotes in a tab-separated file would swallow the rows between them."""
    is_tabbed = dialect["delimiter"] == "\t" and width > 1
    return is_tabbed and all(line.count("\t") == width - 1 for line in lines)


def _with_stray_quotes(line: str, dialect: dict[str, Any]) -> list[str]:
    if dialect["delimiter"] in ("\t", ONE_COLUMN):
        return line.rstrip("\r\n").split(dialect["delimiter"])
    return next(csv.reader([line], **dialect))
