"""Spare topics. With exactly K, a fit often blends two real topics and holds a third twice.

With a few more, each real topic finds a place, and the copies are easy to merge.
"""

import math

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from ldavi.inference import shards

LEAST_FOR_BLAS = 1e8  # products; its threads spin on for 0.1 s, and would slow a small fit


def num_spares(num_topics: int) -> int:
    """About 30% more, where the padding of the tables has room for them."""
    room = shards.lanes(num_topics) - num_topics
    return min(math.ceil(0.3 * num_topics) + 1, room) if num_topics > 1 else 0


def merge(counts: np.ndarray, num_topics: int) -> np.ndarray:
    """Sum the most alike rows of (topics, words), by Hellinger distance, until that many remain."""
    roots = np.sqrt(counts, order="C")
    large = len(roots) * roots.size >= LEAST_FOR_BLAS
    overlap = roots @ roots.T if large else np.vecdot(roots[:, None], roots)
    sizes = np.sqrt(overlap.diagonal())
    distances = squareform(np.maximum(1 - overlap / np.outer(sizes, sizes), 0), checks=False)
    groups = hierarchy.cut_tree(hierarchy.linkage(distances, "average"), num_topics).ravel()
    return np.array([counts[groups == group].sum(0) for group in range(num_topics)])


def split(counts: np.ndarray, num_topics: int, rng: np.random.Generator) -> np.ndarray:
    """Cut the largest rows of (topics, words) in two, at random, until there are that many.

    A blend of two real topics is large, and its halves drift apart. Other halves merge again.
    """
    largest = np.argsort(-counts.sum(1))[: num_topics - len(counts)]
    halves = counts[largest] * rng.random((len(largest), counts.shape[1]), np.float32)
    result = np.vstack([counts, halves])
    result[largest] -= halves
    return result
