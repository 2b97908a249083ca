"""Two-word phrases, found by normalised pointwise mutual information."""

from collections.abc import Iterable

import numpy as np

MIN_COUNT = 5
MAX_PAIRS = 4_000_000  # beyond this the rarest pairs are forgotten, which bounds memory


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One integer for each pair of ids, negative if either id is."""
    return (first.astype(np.int64) << 32) | second


def find_phrases(streams: Iterable[np.ndarray], counts: np.ndarray, threshold: float) -> np.ndarray:
    """Sorted keys of adjacent pairs with log(p(a,b) / p(a)p(b)) / -log p(a,b) >= `threshold`.

    `streams` hold word ids, negative where no phrase may cross; `counts` is tokens per id.
    """
    keys, together = _pair_counts(streams)
    keys, together = keys[together >= MIN_COUNT], together[together >= MIN_COUNT]
    first, second, total = keys >> 32, keys & 0xFFFFFFFF, max(counts.sum(), 1)
    log_joint = np.log(together / total)
    pmi = log_joint - np.log(counts[first] / total) - np.log(counts[second] / total)
    return keys[(pmi >= -threshold * log_joint) & (first != second)]


def _pair_counts(streams: Iterable[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    keys, counts = np.empty(0, np.int64), np.empty(0)
    pending: list[np.ndarray] = []
    for ids in streams:
        pairs = pair_keys(ids[:-1], ids[1:])
        pending.append(pairs[pairs >= 0])
        if sum(map(len, pending)) > MAX_PAIRS // 2:
            keys, counts = _merged(keys, counts, pending)
            pending = []
    return _merged(keys, counts, pending)


def _merged(
    keys: np.ndarray, counts: np.ndarray, pending: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    merged, place = np.unique(np.concatenate([keys, *pending]), return_inverse=True)
    totals = np.bincount(place[len(keys) :], minlength=len(merged)).astype(float)
    totals[place[: len(keys)]] += counts
    floor = np.partition(totals, -MAX_PAIRS)[-MAX_PAIRS] if len(totals) > MAX_PAIRS else 0
    return merged[totals > floor], totals[totals > floor]


def locate_phrases(ids: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where phrases start, and their places in the sorted `keys`. The left of two rivals wins."""
    pairs = pair_keys(ids[:-1], ids[1:])
    candidates = np.flatnonzero(pairs >= 0)
    places = keys.searchsorted(pairs[candidates]).clip(max=len(keys) - 1)
    is_phrase = keys[places] == pairs[candidates]
    starts, places = candidates[is_phrase], places[is_phrase]
    run_starts = np.maximum.accumulate(np.where(np.diff(starts, prepend=-2) > 1, starts, 0))
    wins = (starts - run_starts) % 2 == 0
    return starts[wins], places[wins]


def join_phrases(ids: np.ndarray, keys: np.ndarray, first_id: int) -> np.ndarray:
    """`ids` with phrase i written as `first_id + i` followed by -1."""
    if not len(keys):
        return ids
    starts, places = locate_phrases(ids, keys)
    joined = ids.copy()
    joined[starts], joined[starts + 1] = first_id + places, -1
    return joined
