"""Atomic writes, and the versioned file of arrays and JSON. Nothing here is pickled."""

import errno
import io
import json
import os
import tempfile
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

VERSION = 1
HEADER = "header.json"
MAP_BYTES = 64 << 20


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path that replaces `path` if the block ends well, and is removed otherwise."""
    path = Path(path)
    scratch = path.with_name(f".{path.stem}.{uuid.uuid4().hex[:8]}.partial{path.suffix}")
    try:
        yield scratch
        with open(scratch, "rb+") as file:
            os.fsync(file.fileno())
        os.replace(scratch, path)
    except OSError as error:
        if error.errno is None or error.filename not in (None, scratch, str(scratch)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def write(
    path: str | os.PathLike[str],
    kind: str,
    header: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
) -> None:
    """Write a zip of `header.json` and one `.npy` member for each array, atomically."""
    text = json.dumps({"kind": kind, "version": VERSION, **header}, allow_nan=False)
    with atomic_path(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        archive.writestr(zipfile.ZipInfo(HEADER), text)
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def read(path: str | os.PathLike[str], kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The header and arrays that `write` stored. A damaged or newer file is a `ValueError`."""
    with open(path, "rb") as file, damage_reported(path, kind), zipfile.ZipFile(file) as archive:
        header = json.loads(archive.read(HEADER))
        found, version = header.pop("kind"), int(header.pop("version"))
        if found == kind and version <= VERSION:
            names = [name for name in archive.namelist() if name != HEADER]
            return header, {name.removesuffix(".npy"): _array(archive, name) for name in names}
    if found != kind:
        raise ValueError(f"{path} is an ldavi {found}, not a {kind}")
    raise ValueError(
        f"{path} has format version {version}, which is newer than the version {VERSION} "
        "that this ldavi reads: upgrade ldavi"
    )


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    """A member, checked against its CRC. A large one is unpacked to disk and mapped."""
    if archive.getinfo(name).file_size <= MAP_BYTES:
        return np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        return np.load(archive.extract(name, folder), mmap_mode="r", allow_pickle=False)


@contextmanager
def damage_reported(path: str | os.PathLike[str], kind: str) -> Iterator[None]:
    """Turn whatever a malformed file raises while it is parsed into one `ValueError`."""
    malformed = (ValueError, LookupError, TypeError, AttributeError, RuntimeError, EOFError)
    try:
        yield
    except (*malformed, OSError, zipfile.BadZipFile, zlib.error) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EFBIG):  # not the file's fault
            raise
        raise ValueError(f"{path} is damaged, or is not an ldavi {kind}: {error}") from error
