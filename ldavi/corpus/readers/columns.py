"""Records with named fields as documents: which field is the text, and which the id."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ldavi.corpus.documents import Document, is_missing
from ldavi.corpus.passages import count_words
from ldavi.corpus.readers.source import ReadOptions, Source, peek
from ldavi.corpus.words import LETTER, fold

TEXT_NAMES = (
    "text", "texts", "body", "content", "contents", "document", "documents", "fulltext", "abstract",
    "review", "reviews", "comment", "comments", "message", "speech", "article", "description",
    "response", "answer", "feedback", "tweet", "sentence", "transcript", "tokens", "texte", "texto",
    "testo", "tekst", "inhalt", "本文", "テキスト", "内容", "正文", "文本",
)  # fmt: skip
ID_NAMES = ("id", "docid", "documentid")
OTHER_NAMES = ("title", "label", "date", "year", "name", "author", "category", "source", "url")
SAMPLE_RECORDS = 1000
PLAINLY_LONGER = 3  # times the words of any other column


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", fold(name))


def is_known_name(cell: str, options: ReadOptions | None = None) -> bool:
    """Whether a cell reads like a column's name: a usual one, or one that the user gave."""
    given = [] if options is None else [*options.text_columns, str(options.id_column or "")]
    known = {*TEXT_NAMES, *ID_NAMES, *OTHER_NAMES, *(_key(n) for n in given if not n.isdigit())}
    return len(cell) < 1000 and _key(cell) in known - {""}


def distinct_names(header: Iterable[Any]) -> list[str]:
    """A blank name becomes "column 3", and a repeated one gains its position."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = str(cell).strip() or f"column {position}"
        while name in names:
            name = f"{name} {position}"
        names[name] = None
    return list(names)


def find_name(wanted: Any, names: list[str], option: str, where: str) -> str:
    """A name as it is spelled, else in any case and spacing, else by its position from 1."""
    wanted = str(wanted)
    matches = [wanted] if wanted in names else [n for n in names if _key(n) == _key(wanted)]
    if len(matches) == 1:
        return matches[0]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(f"{where}: {option}={wanted!r} is not one of {_listed(names)}")


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:50])) + (", ..." if len(names) > 50 else "")


def read_records(
    records: Iterable[dict[str, Any]], where: str, options: ReadOptions, notes: list[str]
) -> Source:
    sample, records = peek(records, SAMPLE_RECORDS)
    if not sample:
        raise ValueError(f"{where} has no documents")
    names = list(dict.fromkeys(name for record in sample for name in record))
    texts = [find_name(name, names, "text_column", where) for name in options.text_columns]
    texts = list(dict.fromkeys(texts)) or [_text_column(sample, names, where)]
    if options.id_column is None:
        id_name = next((name for name in names if _key(name) in ID_NAMES), None)
    else:
        id_name = find_name(options.id_column, names, "id_column", where)
    notes.append(f"Text: {_listed(texts)}.")
    as_tokens = len(texts) == 1 and _holds_tokens([record.get(texts[0]) for record in sample])
    documents = _documents(records, texts, id_name, as_tokens)
    return Source("tokens" if as_tokens else "texts", documents, notes)


def _text_column(sample: list[dict[str, Any]], names: list[str], where: str) -> str:
    sizes = dict.fromkeys(names, 0)
    for record in sample[:: len(sample) // 200 + 1]:
        for name, value in record.items():
            text = _as_text(value)[:2000] if _is_text(value) else ""
            sizes[name] += count_words(text) if LETTER.search(text) else 0
    sizes |= {name: 0 for name in names if _key(name) in ID_NAMES}
    ranked = sorted(names, key=sizes.__getitem__, reverse=True)
    longest, second, *_ = *(sizes[name] for name in ranked), 0, 0
    named = [n for n in names if _key(n) in TEXT_NAMES and PLAINLY_LONGER * sizes[n] > longest]
    for choice in [name for name in names if _key(name) == "text"], named:
        if len(choice) == 1:
            return choice[0]
    if len(names) == 1 or longest >= max(PLAINLY_LONGER * second, 1):
        return ranked[0]
    raise ValueError(
        f"{where}: no one column is plainly the text; set text_column= to one or more of "
        f"{_listed(names)}"
    )


def _is_text(value: Any) -> bool:
    return isinstance(value, str) or (_is_list(value) and all(isinstance(v, str) for v in value))


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) == 1


def _holds_tokens(values: list[Any]) -> bool:
    """Lists of words, as against lists of sentences or paragraphs."""
    values = [value for value in values if not is_missing(value)]
    if not values or not all(_is_list(value) and _is_text(value) for value in values):
        return False
    return all(len(token) < 100 and token.count(" ") < 3 for value in values for token in value)


def _as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if _is_list(value):
        return "\n".join(map(_as_text, value))
    return "" if is_missing(value) else str(value)


def _documents(
    records: Iterable[dict[str, Any]], texts: list[str], id_name: str | None, as_tokens: bool
) -> Iterator[Document]:
    """The id stays among the metadata too, so that every column but the text comes back."""
    keys = [_key(name) for name in texts]
    for record in records:
        name = None if id_name is None else _as_text(record.get(id_name))
        values = [
            record.pop(text) if text in record else _pop_alike(record, key)
            for text, key in zip(texts, keys, strict=True)
        ]
        if as_tokens:
            tokens = values[0] if _is_list(values[0]) else _as_text(values[0]).split()
            yield Document([_as_text(token) for token in tokens], name, record)
        else:
            yield Document("\n\n".join(filter(None, map(_as_text, values))), name, record)


def _pop_alike(record: dict[str, Any], key: str) -> Any:
    return next((record.pop(name) for name in list(record) if _key(name) == key), None)
