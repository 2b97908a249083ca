"""Numbers with no more digits than the page shows."""

import numpy as np
from numpy.typing import ArrayLike


def rounded(values: ArrayLike) -> list[float]:
    return [float(f"{value:.4g}") for value in np.asarray(values).tolist()]
