"""The circles of a topic map, which the figure and the report both draw."""

from typing import Any

import numpy as np
from jaxtyping import Float

COVER = 0.5  # the share of the unit disc that the circles cover
GAP = 0.012
LEAST_SPREAD = 0.2  # in √JS; a map of near copies is not blown up until they look distinct
GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))


def circles(table: Any) -> Float[np.ndarray, "topics 3"]:
    """x, y and radius for each row of a `diagnostics.topic_map`, inside the square from -1 to 1.

    Area follows share, down to a floor that keeps a dead topic visible. Circles that would
    overlap, such as those of equal topics, are moved apart.
    """
    points, count = table[["x", "y"]].to_numpy(float), len(table)
    radii = np.sqrt(COVER * np.maximum(table["share"].to_numpy(float), 0.15 / count))
    turns = GOLDEN_ANGLE * np.arange(count)
    points = points / max(np.hypot(*points.T).max(), LEAST_SPREAD)
    places = _separated(points @ [1, 1j] + 1e-4 * np.exp(1j * turns), radii)
    points = np.column_stack([places.real, places.imag])
    low, high = (points - radii[:, None]).min(0), (points + radii[:, None]).max(0)
    return np.column_stack([points - (low + high) / 2, radii]) * 2 / (high - low).max()


def _separated(places: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Push overlapping pairs apart. A place is a complex number."""
    first, second = np.triu_indices(len(places), 1)
    needed = radii[first] + radii[second] + GAP
    for _ in range(200):
        apart = places[first] - places[second]
        overlap = needed - np.abs(apart)
        close = np.flatnonzero(overlap > GAP / 2)
        if not len(close):
            break
        push = np.sign(apart[close]) * overlap[close] / 2
        np.add.at(places, first[close], push)
        np.subtract.at(places, second[close], push)
    return places
