"""One HTML page about a model, which works offline.

Python computes every figure with `ldavi.diagnostics`, as JSON. The scripts in `assets/` only draw.
"""

from ldavi.report.page import Report

__all__ = ["Report"]
