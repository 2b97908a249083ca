"""Checking and batching documents that are given in memory."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

BATCH_SIZE = 1 << 20  # characters or tokens
DOCUMENT_COST = 100  # so that a batch of empty documents is bounded too


class Document(NamedTuple):
    """A text or a list of tokens, with its id if it has one, and its metadata."""

    content: Any
    id: str | None
    record: Any


def batched(items: Iterable[Any], size: Any = len) -> Iterator[list[Any]]:
    """Lists of consecutive items whose `size` adds up to about `BATCH_SIZE`."""
    batch, total = [], 0
    for item in items:
        batch.append(item)
        total += size(item) + DOCUMENT_COST
        if total >= BATCH_SIZE:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def listed(documents: Any, name: str) -> list[Any]:
    is_table = hasattr(documents, "columns") or isinstance(documents, Mapping)
    if is_table or isinstance(documents, str | bytes) or not isinstance(documents, Iterable):
        raise ValueError(
            f"{name} must be a list with one item per document, not a {type(documents).__name__}"
        )
    return list(documents)


def is_missing(value: Any) -> bool:
    """None, or the NaN, NA or NaT of a blank cell in pandas."""
    if isinstance(value, float):
        return value != value
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def checked_texts(texts: Any) -> list[str]:
    """A missing text is an empty document."""
    texts = listed(texts, "texts")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            if not is_missing(text):
                raise ValueError(f"document {row} is a {type(text).__name__}, not a text")
            texts[row] = ""
    return texts


def checked_token_lists(documents: Any) -> list[list[Any]]:
    documents = listed(documents, "tokens")
    for row, tokens in enumerate(documents):
        if not isinstance(tokens, list):
            documents[row] = [] if is_missing(tokens) else listed_tokens(tokens, row)
    return documents


def listed_tokens(tokens: Any, row: int) -> list[Any]:
    if isinstance(tokens, str | bytes | Mapping) or not isinstance(tokens, Iterable):
        raise ValueError(f"document {row} is a {type(tokens).__name__}, not a list of tokens")
    return list(tokens)


def holds_pairs(documents: Iterable[Any]) -> bool:
    """Whether the documents are lists of (word id, count), judging by the first entry of any."""
    for document in documents:
        if not isinstance(document, list | tuple):
            return False
        if document:
            return isinstance(document[0], tuple | list)
    return False
