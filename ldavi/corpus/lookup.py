"""Looking up all the pieces of a batch of texts at once, with no Python object for each token.

A piece of up to 16 bytes is its own key, as two 64-bit numbers. A direct-mapped table of such keys
answers nearly every token. The rest go to the function that the table stands in front of, so a
collision costs time and never changes a result.
"""

import threading
from collections.abc import Callable, Sequence

import numpy as np

BITS = 19
KEY_BYTES = 16
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio (Fibonacci hashing)
MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
TOO_LONG = np.uint64(2**64 - 1)  # UTF-8 has no byte 0xFF, so no piece has this key


class PieceTable:
    """`ids_of` gives a piece's word ids as packed int32. A piece with none becomes `filler`."""

    def __init__(self, ids_of: Callable[[bytes], bytes], filler: int) -> None:
        self.ids_of, self.filler = ids_of, filler
        self.low, self.high = np.zeros((2, 1 << BITS), np.uint64)
        self.ids = np.zeros(1 << BITS, np.int32)
        self.lock = threading.Lock()

    def __call__(self, texts: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
        """The ids of texts with spaces between their pieces, and how many each text has."""
        blob = b" ".join([b"", *texts, b" " * KEY_BYTES])
        is_space = np.frombuffer(blob, np.uint8) == ord(" ")
        edges = np.flatnonzero(is_space[1:] != is_space[:-1])
        starts, sizes = edges[::2] + 1, edges[1::2] - edges[::2]
        long = np.flatnonzero(sizes >= 8)  # the others end within their first number
        low, high = _keys(blob, starts, sizes, long)
        slots = (((low ^ (high >> np.uint64(1))) * MULTIPLIER) >> np.uint64(64 - BITS)).view(
            np.int64
        )
        with self.lock:
            ids = self.ids.take(slots)
            differs = self.low.take(slots) != low
            differs[long] |= self.high.take(slots[long]) != high[long]
            missed = np.flatnonzero(differs)
            places = map(slice, starts[missed].tolist(), (starts[missed] + sizes[missed]).tolist())
            packed = list(map(self.ids_of, map(blob.__getitem__, places)))
            ids[missed], extra, numbers = self._unpacked(packed)
            new = missed[(numbers <= 1) & (high[missed] != TOO_LONG)]
            slot, first = np.unique(slots[new], return_index=True)
            new = new[first]
            self.low[slot], self.high[slot], self.ids[slot] = low[new], high[new], ids[new]
        bounds = starts.searchsorted(np.cumsum([1, *(len(text) + 1 for text in texts)]))
        after = missed.repeat(np.maximum(numbers - 1, 0))
        return np.insert(ids, after + 1, extra), np.diff(bounds + after.searchsorted(bounds))

    def _unpacked(self, packed: list[bytes]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each piece's first id, all the further ids, and each piece's number of ids."""
        numbers = np.fromiter(map(len, packed), np.int64, len(packed)) >> 2
        ids = np.frombuffer(b"".join(packed), np.int32)
        firsts = (numbers.cumsum() - numbers)[numbers > 0]
        first_ids = np.full(len(packed), self.filler, np.int32)
        first_ids[numbers > 0] = ids[firsts]
        return first_ids, np.delete(ids, firsts), numbers


def _keys(
    blob: bytes, starts: np.ndarray, sizes: np.ndarray, long: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first and second 8 bytes of each piece, padded with zeros, which no piece contains."""
    windows = np.ndarray(len(blob) - 7, "<u8", blob, strides=(1,))
    low = windows[starts] & MASKS.take(sizes, mode="clip")
    high = np.zeros_like(low)
    second = windows[starts[long] + 8] & MASKS.take(sizes[long] - 8, mode="clip")
    high[long] = np.where(sizes[long] > KEY_BYTES, TOO_LONG, second)
    return low, high
