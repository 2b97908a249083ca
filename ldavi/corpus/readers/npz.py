"""A matrix saved by `scipy.sparse.save_npz`. It is loaded whole, and never unpickled."""

import zipfile
from pathlib import Path

from scipy import sparse

from ldavi.corpus import matrices
from ldavi.corpus.readers.coordinates import check_shape
from ldavi.corpus.readers.files import check_expansion
from ldavi.corpus.readers.source import ReadOptions, Source
from ldavi.corpus.readers.vocabularies import find_vocabulary


def read_npz(path: Path, options: ReadOptions) -> Source:
    try:
        with zipfile.ZipFile(path) as archive:
            check_expansion(path, path.stat().st_size, sum(m.file_size for m in archive.infolist()))
        matrix = sparse.load_npz(path)
    except Exception as error:  # zipfile, numpy and scipy each have errors of their own
        raise ValueError(f"{path} cannot be read as a scipy sparse matrix: {error}") from error
    if matrix.format not in ("csr", "csc", "coo") or matrix.ndim != 2:
        raise ValueError(f"{path} must hold a matrix in CSR, CSC or COO form")
    check_shape(str(path), matrix.shape[0], matrix.shape[1], matrix.nnz)
    notes: list[str] = []
    vocabulary = find_vocabulary(path, options, notes)
    return Source("counts", [matrices.canonical(matrix)], notes, vocabulary=vocabulary)
