"""`read_corpus` and `prepare`: any input, streamed into memory or into a store."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from scipy import sparse

from ldavi.corpus import alignment, matrices, store
from ldavi.corpus.corpus import Corpus
from ldavi.corpus.counting import Counted, count_words
from ldavi.corpus.documents import Document, batched
from ldavi.corpus.matching import Matcher, matcher_for
from ldavi.corpus.metadata import Records
from ldavi.corpus.passages import cut_documents
from ldavi.corpus.preprocessing import TextOptions
from ldavi.corpus.readers import folders, formats, frames, objects
from ldavi.corpus.readers.files import STDIN
from ldavi.corpus.readers.source import ReadOptions, Source, peek


def read_corpus(
    source: Any, *, like: Any = None, progress: bool | None = None, **options: Any
) -> Corpus:
    """Read a file, a folder, a glob, a list of paths, "-" (standard input), a DataFrame or a store.

    `options` are the fields of `ReadOptions` and `TextOptions`. With `like`, a model or a corpus,
    the documents are counted over its vocabulary, with its preprocessing. `progress` shows a bar
    on standard error; by default, only if that is a terminal. `summary` says what was done.
    """
    read_options, text_options = _split(options)
    if _is_store(source):
        _refuse_unused(text_options)
        corpus = store.open_store(Path(source))
        return (
            corpus if like is None else alignment.align(corpus, like.vocabulary, like.preprocessing)
        )
    labels = Labels()
    with _opened(source, read_options, progress, labels) as opened:
        found = _count(opened, text_options, like, labels, None)
        counts = matrices.stack(found.blocks, len(found.vocabulary))
    if not counts.shape[0]:
        raise ValueError(f"there are no documents in {source}")
    return Corpus(
        counts,
        found.vocabulary or matrices.numbered(counts.shape[1]),
        found.preprocessing,
        tuple(labels.texts) or None,
        _ids=tuple(labels.ids) or None,
        _metadata=Records(labels.records, opened.untyped) if labels.records else None,
        _dropped=found.with_notes(opened.notes),
    )


def prepare(
    source: Any,
    out: str | os.PathLike[str],
    *,
    like: Any = None,
    progress: bool | None = None,
    **options: Any,
) -> Corpus:
    """Stream `source` into a memory-mapped store in the folder `out`, and return it opened.

    It takes what `read_corpus` takes. `source` may also be a `Corpus`, a sparse matrix, or an
    iterable of either with one vocabulary. An earlier store in `out` is replaced only at the end.
    """
    read_options, text_options = _split(options)
    if _is_store(source):
        source = store.open_store(Path(source))
    if isinstance(source, Corpus) and like is not None:
        source, like = alignment.align(source, like.vocabulary, like.preprocessing), None
    with (
        store.writing(Path(out)) as writer,
        _opened(source, read_options, progress, writer) as opened,
    ):
        found = _count(opened, text_options, like, writer, writer.folder)
        writer.finish(found, opened.notes, opened.untyped)
        return store.open_store(Path(out), verify=False)


class Labels:
    """In memory, what `StoreWriter` is on disk."""

    def __init__(self) -> None:
        self.ids: list[str] = []
        self.texts: list[str] = []
        self.records: list[dict[str, Any]] = []
        self.num_docs = 0

    def add(self, size: int, ids: Any, texts: Any, records: Any) -> None:
        self.ids += ids or map(str, range(self.num_docs, self.num_docs + size))
        self.texts += texts or ()
        self.records += records or [{}] * size
        self.num_docs += size


def _split(options: dict[str, Any]) -> tuple[ReadOptions, TextOptions]:
    names = {field.name for field in fields(ReadOptions)}
    return (
        ReadOptions(**{name: value for name, value in options.items() if name in names}),
        TextOptions(**{name: value for name, value in options.items() if name not in names}),
    )


def _is_store(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and store.is_store(Path(source))


def _refuse_unused(options: TextOptions, reason: str = "the documents are already counts") -> None:
    for field in fields(options):
        if getattr(options, field.name) not in (field.default, []):
            raise ValueError(f"{field.name}= would have no effect: {reason}")


@contextmanager
def _opened(
    source: Any, options: ReadOptions, progress: bool | None, sink: Any
) -> Iterator[Source]:
    if hasattr(source, "columns"):
        yield frames.read_frame(source, options)
        return
    if isinstance(source, Corpus) or getattr(source, "ndim", 0) == 2:
        source = [source]
    if not isinstance(source, str | os.PathLike):
        head, source = peek(source if isinstance(source, Iterable) else [source], 1)
        if head and not isinstance(head[0], str | os.PathLike):
            yield objects.read_objects(head[0], source, options, sink)
            return
    paths = folders.list_files(source)
    with _progress_bar(paths, progress) as advance:
        if folders.is_one_file(source):
            yield formats.open_file(paths[0], options, advance)
        else:
            yield folders.open_files(paths, options, advance)


@contextmanager
def _progress_bar(paths: list[Path], progress: bool | None) -> Iterator[Callable[[int], Any]]:
    if not (sys.stderr and sys.stderr.isatty() if progress is None else progress):
        yield int
        return
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    total = None if STDIN in paths else sum(path.stat().st_size for path in paths)
    columns = *Progress.get_default_columns(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Reading", total=total)
        yield lambda size: bar.advance(task, size)


def _count(
    source: Source, options: TextOptions, like: Any, sink: Any, scratch: Path | None
) -> Counted:
    matcher = None if like is None else matcher_for(like.vocabulary, like.preprocessing)
    if source.kind == "counts":
        _refuse_unused(options)
        return _given_counts(source, matcher)
    raw = source.kind == "texts"
    if not raw:
        options.check_for_tokens()
    documents = source.items
    if options.passage_words:
        documents = cut_documents(documents, options.passage_words)
    batches = _contents(documents, raw, sink)
    if matcher is None:
        return count_words(batches, options, raw, scratch)
    _refuse_unused(replace(options, passage_words=None), "the model's own rules are used")
    return alignment.match_documents(batches, matcher)


def _contents(documents: Iterable[Document], raw: bool, sink: Any) -> Iterator[list[Any]]:
    """Batches of texts or token lists. What else is kept of each document goes to `sink`."""
    for batch in batched(documents, lambda document: len(document.content)):
        contents, ids, records = map(list, zip(*batch, strict=True))
        names = [str(row) if name is None else name for row, name in enumerate(ids, sink.num_docs)]
        sink.add(
            len(batch),
            ids=names if any(ids) else None,
            texts=contents if raw else None,
            records=records if any(records) else None,
        )
        yield contents


def _given_counts(source: Source, matcher: Matcher | None) -> Counted:
    vocabulary = source.vocabulary or ()
    blocks = _of_width(source.items, len(vocabulary)) if vocabulary else source.items
    if matcher is None:
        return Counted(blocks, vocabulary, source.preprocessing, {})
    if matcher.has_words and not matrices.is_numbered(vocabulary):
        return alignment.match_counts(blocks, vocabulary, matcher)
    width = len(matcher.vocabulary)
    return Counted(
        _by_id(blocks, width, source.open_ended), matcher.vocabulary, matcher.preprocessing, {}
    )


def _of_width(blocks: Iterable[sparse.csr_array], width: int) -> Iterator[sparse.csr_array]:
    for block in blocks:
        matrices.check_width(block.shape[1], width)
        yield block


def _by_id(blocks: Iterable[Any], width: int, open_ended: bool) -> Iterator[sparse.csr_array]:
    for block in blocks:
        alignment.check_width(max(block.shape[1], width) if open_ended else block.shape[1], width)
        yield block
