"""Checkpoints: all that a fit needs to go on from the end of a pass."""

import glob
import hashlib
import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from ldavi import storage
from ldavi.corpus import Corpus
from ldavi.inference.passes import Fitter
from ldavi.trace import Trace

SHARE = 0.025  # of a fit's time, at most
ASSUMED_RATE = 2e8  # bytes a second, until a checkpoint has been timed


class Checkpoint:
    """The file at `path`, which belongs to one corpus and one set of settings."""

    def __init__(
        self, path: Path, fitter: Fitter, corpus: Corpus, settings: Mapping[str, Any], init: Any
    ) -> None:
        self._path, self._fitter = path, fitter
        digest = hashlib.sha256(json.dumps([settings, corpus.fingerprint]).encode())
        for array in fitter.alpha, fitter.eta, [] if init is None else init:
            digest.update(np.ascontiguousarray(array).data)
        self._key = digest.hexdigest()
        size = 4 * len(fitter.alpha) * (len(corpus) + corpus.num_words)
        self._due = time.perf_counter() + (0.005 + size / ASSUMED_RATE) / SHARE

    def restore(self) -> list[dict[str, Any]]:
        """Put the fitter where the file left off, and return the trace's rows so far."""
        found = self._fitter.workers.gather(np.array(self._path.exists()))
        if not found.any():
            return []
        if not found.all():
            raise ValueError(f"{self._path} must be on storage that every process can read")
        try:
            header, arrays = storage.read(self._path, "checkpoint")
        except ValueError as error:
            raise ValueError(
                f"{error}. Give another path, or delete it if it is a damaged checkpoint"
            ) from error
        if header.get("key") != self._key:
            raise ValueError(
                f"{self._path} is the checkpoint of a fit with other data or settings: "
                "repeat that fit to finish it, or delete the file"
            )
        self._fitter.set_priors(np.array(arrays["alpha"]), np.array(arrays["eta"]))
        self._fitter.set_concentration(arrays["concentration"])
        self._fitter.windows.unload()[:] = arrays["doc_counts"]
        return Trace.from_arrays(arrays).rows()

    def save_if_due(self, rows: list[dict[str, Any]]) -> None:
        fitter, began = self._fitter, time.perf_counter()
        if not fitter.workers.gather(np.array(began >= self._due))[0]:
            return
        arrays = {
            "concentration": fitter.concentration(),
            "doc_counts": fitter.doc_counts(),
            "alpha": fitter.alpha,
            "eta": fitter.eta,
            **Trace.from_rows(rows).to_arrays(),
        }
        if fitter.workers.process == 0:
            storage.write(self._path, "checkpoint", {"key": self._key}, arrays)
        self._due = began + (time.perf_counter() - began) / SHARE


@contextmanager
def held(path: str | os.PathLike[str]) -> Iterator[None]:
    """Keep other fits away from `path`, and remove it once this one has ended well."""
    path = Path(path)
    lock = filelock.FileLock(path.with_name(f".{path.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise ValueError(f"another fit is running with the checkpoint {path}") from None
    try:
        for leftover in path.parent.glob(f".{glob.escape(path.stem)}.*.partial{path.suffix}"):
            leftover.unlink()
        yield
        path.unlink(missing_ok=True)
        Path(lock.lock_file).unlink(missing_ok=True)
    finally:
        lock.release()
