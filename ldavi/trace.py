"""The history of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Self

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """One entry per pass over the corpus. Figures are totals in nats unless they say otherwise.

    `elbo` = `log_likelihood` - `kl_z` - `kl_theta` - `kl_phi` is F[q], a true lower bound on
    log p(W) in every stage; higher is better. Point estimates have no bound, and hold NaN there.
    """

    stage: np.ndarray
    """Either "warm-up" or "exact"."""
    seconds: np.ndarray
    """Since the fit began, compilation included."""
    elbo: np.ndarray
    log_likelihood: np.ndarray
    kl_z: np.ndarray
    kl_theta: np.ndarray
    kl_phi: np.ndarray
    topic_entropy: np.ndarray
    """The mean over topics of the entropy of their word distributions."""
    objective: np.ndarray
    """What exact passes maximise: `elbo`, unless KL terms are weighted or the fit is ML or MAP."""

    @classmethod
    def from_rows(cls, rows: Sequence[Mapping[str, Any]] = ()) -> Self:
        """Stack one mapping per pass."""
        return cls(
            **{
                name: np.array([row[name] for row in rows], str if name == "stage" else float)
                for name in (field.name for field in fields(cls))
            }
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(**{field.name: np.array(arrays[f"trace/{field.name}"]) for field in fields(cls)})

    def to_arrays(self) -> dict[str, np.ndarray]:
        """The columns, under the names they have in a file."""
        return {f"trace/{name}": column for name, column in vars(self).items()}

    def rows(self) -> list[dict[str, Any]]:
        return [{name: c[row].item() for name, c in vars(self).items()} for row in range(len(self))]

    def __len__(self) -> int:
        return len(self.stage)

    def __repr__(self) -> str:
        return repr(self.to_frame())

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(max_rows=30)

    def to_frame(self) -> "pd.DataFrame":
        """A table indexed by pass, from 1."""
        import pandas as pd

        return pd.DataFrame(vars(self), index=pd.RangeIndex(1, len(self) + 1, name="pass"))
