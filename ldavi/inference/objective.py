"""What exact steps maximise, and the trace's figures for a pass."""

from typing import NamedTuple

import numpy as np

from ldavi.inference.bound import Side


class Objective(NamedTuple):
    """E[log p(W | z, φ)] - `z` kl_z - `theta` kl_theta - `phi` kl_phi. With weights of 1, F[q].

    With `point`, it is instead EM's bound on log p(W | θ, φ) + Σ α log θ + Σ η log φ, the log
    posterior in the softmax basis (MacKay 1998) up to a constant.
    """

    z: float = 1.0
    theta: float = 1.0
    phi: float = 1.0
    point: bool = False

    @property
    def doc_scale(self) -> float:
        """The optimal γ is α + this times n."""
        return self.z / self.theta

    @property
    def word_scale(self) -> float:
        """The optimal λ is η + this times S."""
        return 1 / self.phi

    def figures(
        self, log_likelihood: float, kl_z: float, kl_theta: float, kl_phi: float
    ) -> dict[str, float]:
        """The four terms, with F[q] and the objective."""
        return {
            "elbo": log_likelihood - kl_z - kl_theta - kl_phi,
            "log_likelihood": log_likelihood,
            "kl_z": kl_z,
            "kl_theta": kl_theta,
            "kl_phi": kl_phi,
            "objective": log_likelihood - self.z * kl_z - self.theta * kl_theta - self.phi * kl_phi,
        }


class Outcome(NamedTuple):
    """The q(z) of a pass, summed up with the q(θ) and q(φ) that are optimal for it."""

    entropy_z: float
    docs: Side
    words: Side
    topic_totals: np.ndarray
    """Σλ for each topic."""

    def figures(self, objective: Objective) -> dict[str, float]:
        """The trace's numbers for the pass."""
        figures = objective.figures(
            log_likelihood=self.words.counts_expected_log / objective.word_scale,
            kl_z=-self.entropy_z - self.docs.counts_expected_log / objective.doc_scale,
            kl_theta=self.docs.kl,
            kl_phi=self.words.kl,
        )
        if objective.point:
            logs = self.docs.concentration_log_mean + self.words.concentration_log_mean
            figures = dict.fromkeys(figures, np.nan) | {"objective": self.entropy_z + logs}
        entropies = (self.words.totals.c_log_c - self.words.entries.c_log_c) / self.topic_totals
        return figures | {"topic_entropy": float(entropies.mean())}
