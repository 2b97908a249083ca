"""Fitting: the arguments, the loop around the passes, and checkpoints."""

from ldavi.fitting.loop import Step
from ldavi.fitting.run import fit
from ldavi.fitting.settings import ConvergenceWarning

__all__ = ["ConvergenceWarning", "Step", "fit"]
