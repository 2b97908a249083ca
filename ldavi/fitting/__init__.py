"""Fitting: the arguments, the loop around the passes, and checkpoints."""

from ldavi.fitting.run import Step, fit
from ldavi.fitting.settings import ConvergenceWarning

__all__ = ["ConvergenceWarning", "Step", "fit"]
