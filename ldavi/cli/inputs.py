"""From arguments to a corpus and a model."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ldavi
from ldavi.cli import messages
from ldavi.cli.options import EXAMPLE, Reading, Words, given, split_words
from ldavi.cli.outputs import MODEL, RESULTS

if TYPE_CHECKING:
    from ldavi import Corpus, TopicModel


def model_file(path: Path) -> Path:
    return path / MODEL if path.is_dir() else path


def load(path: Path) -> "TopicModel":
    return ldavi.load(model_file(path))


def read(
    inputs: list[str], *groups: Reading | Words, outputs: Iterable[Path] = (), like: Any = None
) -> "Corpus":
    """Read the documents, and say what was read. `outputs` are the files that will be written."""
    corpus = ldavi.read_corpus(source(inputs, outputs), like=like, **keywords(*groups))
    summarise(corpus)
    return corpus


def read_for(
    model: "TopicModel", inputs: list[str], reading: Reading, outputs: Iterable[Path] = ()
) -> "Corpus":
    """Read documents in the model's words. Any but its own need JAX to find their topics."""
    corpus = read(inputs, reading, outputs=outputs, like=model)
    if not model.is_training(corpus):
        messages.note("These are not the documents of the fit, so their topics are inferred.")
        use_jax()
    if not corpus.num_tokens:
        messages.warn("no word of the input is in the model's vocabulary")
    return corpus


def column(corpus: "Corpus", name: str | None) -> str | None:
    """A metadata column's name as the input spells it, given it in any case."""
    names = list(corpus.subset(slice(1)).metadata) if name else []
    alike = [each for each in names if each.casefold() == str(name).casefold()]
    return alike[0] if len(alike) == 1 else name


def use_jax() -> None:
    """Call before anything is compiled."""
    from ldavi.inference import enable_compile_cache

    enable_compile_cache()


def summarise(corpus: "Corpus") -> None:
    messages.note(messages.with_flags(corpus.summary))


def keywords(*groups: Reading | Words) -> dict[str, Any]:
    """The options of `read_corpus`, with files of words read."""
    from ldavi.corpus import read_words

    found = given(**{name: value for group in groups for name, value in vars(group).items()})
    if "stop_words" in found:
        found["stop_words"] = read_words(found["stop_words"])
    if "extra_stop_words" in found:
        found["extra_stop_words"] = [
            word
            for entry in found["extra_stop_words"]
            for word in (read_words(entry[1:]) if entry.startswith("@") else split_words(entry))
        ]
    return found


def source(inputs: list[str], outputs: Iterable[Path] = ()) -> Any:
    """What `read_corpus` takes. The results of a fit inside an input folder are not documents."""
    from ldavi.corpus import example_path
    from ldavi.corpus.readers.folders import list_files

    names = [str(example_path()) if name == EXAMPLE else name for name in inputs]
    named, files = set(map(Path, names)), list_files(names)
    kept = [file for file in files if file in named or not _is_result(file)]
    for output in filter(Path.exists, outputs):
        if any(file.exists() and os.path.samefile(file, output) for file in kept):
            raise ValueError(f"{output} is part of the input: choose another --out")
    return kept if len(kept) < len(files) else names if len(names) > 1 else names[0]


def _is_result(file: Path) -> bool:
    return file.name in RESULTS and file.with_name(MODEL).exists()
