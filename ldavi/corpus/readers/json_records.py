"""JSON and JSON Lines, streamed a record at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ldavi.corpus import limits
from ldavi.corpus.readers.columns import distinct_names, is_known_name, read_records
from ldavi.corpus.readers.files import TextFile
from ldavi.corpus.readers.source import ReadOptions, Source, peek

BETWEEN = re.compile(r"[\s,\ufeff\x1e]*")
ARRAY_LINES = re.compile(r"\s*\[[^\n]*\][ \r]*\n\s*\[")
DECODE = json.JSONDecoder(strict=False).raw_decode
LONGEST_LITERAL = 32  # a failure this near the end of the buffer may only be for want of more text
CONTAINERS = frozenset({dict, list})
TOO_DEEP = f"the JSON is nested more than {limits.MAX_NESTING} deep"


def read_json(file: TextFile, options: ReadOptions) -> Source:
    """An array of records, records one after another, or one object that holds them."""
    is_array = file.head.lstrip().startswith("[") and not ARRAY_LINES.match(file.head)
    head, values = peek(Scanner(file).values(is_array), 2)
    if not is_array and len(head) == 1 and isinstance(head[0], dict):
        values = iter(_unwrapped(head[0], file.notes))
    return read_records(map(_record, values), file.name, options, file.notes)


class Scanner:
    """Hands json's own parser enough text for one value at a time."""

    def __init__(self, file: TextFile) -> None:
        self.file, self.pieces = file, file.pieces()
        self.text, self.position, self.first_line = "", 0, 1

    def values(self, is_array: bool) -> Iterator[Any]:
        is_open = False
        while character := self._next_character():
            if is_array and character == ("]" if is_open else "["):
                is_open, self.position = not is_open, self.position + 1
            else:
                yield self._value()
        if is_open:
            raise self._error(self.position, "the JSON array is not closed: the file is cut off")

    def _next_character(self) -> str:
        while True:
            self.position = BETWEEN.match(self.text, self.position).end()  # type: ignore[union-attr]
            if self.position < len(self.text) or not self._read_more():
                return self.text[self.position : self.position + 1]

    def _value(self) -> Any:
        while True:
            try:
                value, end = DECODE(self.text, self.position)
            except json.JSONDecodeError as error:
                at_end = error.pos > len(self.text) - LONGEST_LITERAL
                if (at_end or error.msg.startswith("Unterminated")) and self._read_more():
                    continue
                raise self._error(error.pos, f"not valid JSON ({error.msg})") from error
            except RecursionError:
                raise self._error(self.position, TOO_DEEP) from None
            if end > len(self.text) - LONGEST_LITERAL and self._read_more():
                continue
            if _too_deep(value, limits.MAX_NESTING):
                raise self._error(self.position, TOO_DEEP)
            self.position = end
            return value

    def _read_more(self) -> bool:
        """Double the unread text, so that a long value is parsed in linear time."""
        parts = [self.text[self.position :]]
        line = self.first_line + self.text.count("\n", 0, self.position)
        self.file.check_length(len(parts[0]), line)
        for piece in self.pieces:
            parts.append(piece)
            if sum(map(len, parts)) > min(2 * len(parts[0]), limits.MAX_LINE):
                break
        if len(parts) > 1:
            self.text, self.position, self.first_line = "".join(parts), 0, line
        return len(parts) > 1

    def _error(self, position: int, message: str) -> ValueError:
        return self.file.error(self.first_line + self.text.count("\n", 0, position), message)


def _too_deep(value: Any, room: int) -> bool:
    if type(value) not in CONTAINERS:
        return False
    items = value.values() if isinstance(value, dict) else value
    if room == 0 or CONTAINERS.isdisjoint(map(type, items)):
        return room == 0
    return any(_too_deep(item, room - 1) for item in items)


def _unwrapped(top: dict[str, Any], notes: list[str]) -> Iterable[Any]:
    """The records in a file that is one object, in the layouts that pandas and web APIs write."""
    if isinstance(top.get("text"), str):
        return [top]
    values = list(top.values())
    if isinstance(top.get("columns"), list) and _all(top.get("data"), list):
        return _zipped(distinct_names(top["columns"]), top["data"])
    lists = {name: value for name, value in top.items() if _all(value, dict)}
    if lists:
        name = max(lists, key=lambda name: len(str(lists[name])))
        notes.append(f"Records: the list {name!r}.")
        return lists[name]
    if _all(values, list) and len(set(map(len, values))) == 1:
        return _zipped(list(top), zip(*values, strict=True))
    if _all(values, dict):
        if len(values) == 1 and any(_all(value, dict) for value in values[0].values()):
            return _unwrapped(values[0], notes)
        if all(key.isdecimal() for key in values[0]) or _columns_first(top):
            rows = dict.fromkeys(row for column in values for row in column)
            return ({name: column.get(row) for name, column in top.items()} for row in rows)
        return ({"id": name} | record for name, record in top.items())
    if _all(values, str) and len(top) > 1 and not any(map(is_known_name, top)):
        return ({"id": name, "text": text} for name, text in top.items())
    return [top]


def _columns_first(top: dict[str, Any]) -> bool:
    return any(map(is_known_name, top)) and not any(map(is_known_name, next(iter(top.values()))))


def _all(values: Any, kind: type) -> bool:
    return isinstance(values, list) and bool(values) and all(isinstance(v, kind) for v in values)


def _zipped(names: list[str], rows: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise ValueError(f"row {number} has {len(row)} values for {len(names)} columns")
        yield dict(zip(names, row, strict=True))


def _record(value: Any) -> dict[str, Any]:
    return flattened(value) if isinstance(value, dict) else {"text": value}


def flattened(record: dict[str, Any]) -> dict[str, Any]:
    """Fields of nested objects get dotted names, such as "author.name"."""
    if dict not in map(type, record.values()):
        return record
    flat = {}
    for name, value in record.items():
        inner = flattened(value) if isinstance(value, dict) else None
        if inner and not any(f"{name}.{field}" in record for field in inner):
            flat.update({f"{name}.{field}": item for field, item in inner.items()})
        else:
            flat[name] = value
    return flat
