"""Plain text: a document per file, a document per line, and MALLET's labelled lines."""

import re
from collections.abc import Iterator

from ldavi.corpus.documents import Document
from ldavi.corpus.readers.files import TextFile
from ldavi.corpus.readers.source import ReadOptions, Source
from ldavi.corpus.summary import counted

MALLET_LINE = re.compile(r"([^\t]*)\t([^\t]*)\t(.*)|\s*(\S+?),?\s+(\S+?),?(?:\s+(.*))?", re.DOTALL)
PROSE_SHARE = 0.02  # of tokens end in punctuation: over 5% in prose, and none once tokenised


def read_whole(file: TextFile, options: ReadOptions) -> Source:
    return Source("texts", [Document(file.text(), file.path.name, {})], file.notes)


def read_lines(file: TextFile, options: ReadOptions) -> Source:
    return Source("texts", _lines(file), file.notes)


def _lines(file: TextFile) -> Iterator[Document]:
    """A blank line is an empty document, so that rows match lines, unless nothing follows it."""
    blank = 0
    for line in file.lines():
        if not line.strip("\x1a").strip():
            blank += 1
            continue
        yield from (Document("", None, {}) for _ in range(blank))
        yield Document(line.rstrip("\r\n"), None, {})
        blank = 0
    if blank:
        file.notes.append(f"Skipped {counted(blank, 'blank line')} at the end.")


def read_mallet(file: TextFile, options: ReadOptions) -> Source:
    """Lines of name, label and words. The words are kept as given, unless they are prose."""
    lines = (MALLET_LINE.fullmatch(line) for line in file.head_lines(200))
    sample = [word for line in lines if line for word in (line[3] or line[6] or "").split()]
    marked = sum(len(word) > 1 and word[-1] in ".,;:!?。" for word in sample)
    is_prose = marked > PROSE_SHARE * len(sample)
    file.notes.append(f"MALLET lines, read as {'raw text' if is_prose else 'tokens'}.")
    kind = "texts" if is_prose else "tokens"
    return Source(kind, _instances(file, is_prose), file.notes, untyped=True)  # type: ignore[arg-type]


def _instances(file: TextFile, is_prose: bool) -> Iterator[Document]:
    for number, line in enumerate(file.lines(), 1):
        if not line.strip():
            continue
        match = MALLET_LINE.fullmatch(line.rstrip("\r\n"))
        if not match:
            raise file.error(number, "expected a name, a label and then the words")
        name, label, words = match.groups("")[:3] if match[1] is not None else match.groups("")[3:]
        yield Document(words if is_prose else words.split(), name, {"label": label})
