"""Cutting long documents into passages."""

import re
from collections.abc import Iterable, Iterator

from ldavi.corpus.documents import Document

# A word is a run without spaces, or two characters of Japanese or Chinese.
WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\s\u3040-\u9fff]+")
PARAGRAPH_END = re.compile(r"\n\s*\n")
SENTENCE_END = re.compile(r"[.!?][\"'”’)]?(?=\s)|[。！？][」』]?")
REACH = 3  # a passage may run to this many times the least length in search of a good end


def count_words(text: str) -> int:
    return len(WORD.findall(text))


def cut_documents(documents: Iterable[Document], min_words: int) -> Iterator[Document]:
    """The passages of document "a" are "a#1", "a#2", ..., and each has its metadata."""
    for row, (text, name, record) in enumerate(documents):
        for number, passage in enumerate(cut_passages(text, min_words), 1):
            yield Document(passage, f"{row if name is None else name}#{number}", record)


def cut_passages(text: str, min_words: int) -> Iterator[str]:
    """Passages of at least `min_words` words that end with a paragraph, or else a sentence.

    A short remainder joins the last passage, and a short text is one passage. No word is lost.
    """
    ends = [word.end() for word in WORD.finditer(text)]
    first, start = 0, 0
    while len(ends) - first >= 2 * min_words:
        earliest = ends[first + min_words - 1]
        latest = ends[min(first + REACH * min_words, len(ends) - 1)]
        found = PARAGRAPH_END.search(text, earliest, latest)
        found = found or SENTENCE_END.search(text, earliest - 1, latest)
        cut = found.end() if found else earliest
        while first < len(ends) and ends[first] <= cut:
            first += 1
        if len(ends) - first < min_words:
            break
        yield text[start:cut].strip()
        start = cut
    yield text[start:].strip()
