"""Files of words: the vocabularies that go with count formats, and lists of stop words."""

import os
import re
from pathlib import Path

from ldavi.corpus.matrices import checked_vocabulary
from ldavi.corpus.readers.files import STDIN, TextFile, plain_name
from ldavi.corpus.readers.source import ReadOptions

GENSIM_ENTRY = re.compile(r"(\d{1,12})\t(.*)\t\d+")  # Dictionary.save_as_text: id, word, documents
COMMENT = re.compile(r"(?<!\S)(?:#+(?=\s)|\|).*")  # the bar is Snowball's; #tag and c# are words


def read_words(path: str | os.PathLike[str], encoding: str | None = None) -> list[str]:
    """The lines of a file, less comments and blank lines."""
    lines = TextFile(Path(path), encoding).lines()
    return [word for line in lines if (word := COMMENT.sub("", line).strip())]


def customary_names(path: Path) -> list[str]:
    """Where UCI, gensim, Blei's lda-c and the lda package put a count file's vocabulary."""
    name, stem = plain_name(path).name, plain_name(path).stem
    names = [f"{name}.vocab", f"{path.name}.vocab", f"{stem}.vocab", f"{stem}.tokens"]
    if name.lower().startswith("docword"):
        names.insert(0, "vocab" + name[len("docword") :])
    return [*names, f"{stem.removesuffix('_bow')}_wordids.txt", "vocab.txt"]


def vocabulary_path(path: Path) -> Path | None:
    if path == STDIN:
        return None
    beside = {
        plain_name(other).name.lower(): other for other in sorted(path.parent.iterdir())[::-1]
    }
    return next((beside[n.lower()] for n in customary_names(path) if n.lower() in beside), None)


def find_vocabulary(path: Path, options: ReadOptions, notes: list[str]) -> tuple[str, ...] | None:
    given = vocabulary_path(path) if options.vocabulary is None else options.vocabulary
    if given is None:
        notes.append(
            "No vocabulary was found, so words are their ids: set vocabulary= to name them."
        )
        return None
    if not isinstance(given, str | os.PathLike):
        return checked_vocabulary(given)
    notes.append(f"Vocabulary: {Path(given).name}.")
    return _read_vocabulary(TextFile(Path(given), options.encoding))


def _read_vocabulary(file: TextFile) -> tuple[str, ...]:
    lines = file.text().rstrip("\n \t").split("\n")
    entries = [GENSIM_ENTRY.fullmatch(line) for line in lines[lines[0].isdecimal() :]]
    if entries and all(entries):
        return checked_vocabulary({int(entry[1]): entry[2] for entry in entries if entry})
    words: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        word = line.strip(" \t")
        if not word:
            raise file.error(
                number, "the line is blank, which leaves the later words' ids in doubt"
            )
        if words.setdefault(word, number) != number:
            raise file.error(number, f"{word!r} is also on line {words[word]}")
    return tuple(words)
