"""What every reader takes and gives."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Literal, NamedTuple


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file, where that cannot be told from the file. None means "work it out".

    format: one of `FORMATS`.
    text_column: a name, a position counted from 1, or a list of those to join.
    id_column: the column of document ids; by default one named id, if there is one.
    header: whether a table's first row names its columns.
    delimiter: the character between cells.
    encoding: a Python codec, such as "cp1252".
    sheet: the name of a workbook's sheet, or its position counted from 1.
    vocabulary: the words of a count format, or the file that lists them.
    """

    format: str | None = None
    text_column: str | int | Sequence[str | int] | None = None
    id_column: str | int | None = None
    header: bool | None = None
    delimiter: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    vocabulary: Any = None

    def __post_init__(self) -> None:
        if self.delimiter in ("\\t", "tab"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '\r\n"'):
            raise ValueError(f"delimiter= must be one character, not {self.delimiter!r}")
        try:
            codecs.getincrementaldecoder(self.encoding or "ascii")
            "".encode(self.encoding or "ascii")
        except LookupError:
            raise ValueError(f"encoding={self.encoding!r} is not a known text encoding") from None

    @property
    def text_columns(self) -> list[str]:
        wanted = self.text_column
        names = [] if wanted is None else [wanted] if isinstance(wanted, str | int) else wanted
        return [str(name) for name in names]


class Source(NamedTuple):
    """`items` are `Document`s, or for counts CSR blocks. `notes` grows as they are read."""

    kind: Literal["texts", "tokens", "counts"]
    items: Iterable[Any]
    notes: list[str]
    untyped: bool = False
    vocabulary: tuple[str, ...] | None = None
    preprocessing: Any = None
    open_ended: bool = False  # the format does not declare its number of words


def peek(items: Iterable[Any], number: int) -> tuple[list[Any], Iterator[Any]]:
    """The first few items, and an iterator over all of them."""
    items = iter(items)
    head = list(islice(items, number))
    return head, chain(head, items)


def excerpt(value: Any) -> str:
    text = str(value).strip()
    return repr(text if len(text) <= 60 else text[:57] + "...")
