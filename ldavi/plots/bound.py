"""Figures of the bound: its course, its KL terms, and its gap from the evidence."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ldavi import checks
from ldavi.plots import style
from ldavi.plots.style import BLUE, GREEN, GREY, ORANGE
from ldavi.trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

TERMS = {"kl_z": "assignments z", "kl_theta": "topic mixes θ", "kl_phi": "topics φ"}


def trace(history: Trace, *, num_tokens: float | None = None, ax: "Axes | None" = None) -> "Axes":
    """F[q] after each pass, with the warm-up shaded; for a point estimate, its objective.

    `history` is `model.trace`. Figures are totals, or per token if `num_tokens` is given.
    """
    divisor, unit = _unit(history, num_tokens)
    has_bound = np.isfinite(history.elbo).all()
    ax = _by_pass(history, ax)
    _line(ax, (history.elbo if has_bound else history.objective) / divisor, 0)
    ax.set_ylabel(f"{'ELBO' if has_bound else 'Objective'} ({unit})")
    return ax


def kl_terms(
    history: Trace, *, num_tokens: float | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The three KL terms inside F[q] after each pass. They are not the gap: see `gap`."""
    divisor, unit = _unit(history, num_tokens)
    if not np.isfinite(history.kl_z).all():
        raise ValueError("kl_terms needs a variational fit, but this is a point estimate's trace")
    ax = _by_pass(history, ax)
    for number, (term, subject) in enumerate(TERMS.items()):
        _line(ax, getattr(history, term) / divisor, number, label=subject)
    ax.set_ylim(0, 1.12 * ax.get_ylim()[1])
    ax.set_ylabel(f"KL term ({unit})")
    ax.legend(loc="upper center", ncols=3, frameon=False, fontsize="small", columnspacing=1.2)
    return ax


def gap(result: Any, *, ax: "Axes | None" = None) -> "Axes":
    """log p(W) - F[q], from `exact_gap`, `annealed_gap` or `document_gaps`."""
    if hasattr(result, "relabelling"):
        return _exact(result, ax)
    if hasattr(result, "forward"):
        return _annealed(result, ax)
    source = "the result of exact_gap, annealed_gap or document_gaps"
    style.require(result, ["num_tokens", "kl"], source)
    return _by_document(result, ax)


def _unit(history: Trace, num_tokens: float | None) -> tuple[float, str]:
    if not isinstance(history, Trace):
        raise ValueError(f"this plot takes model.trace, not a {type(history).__name__}")
    if not len(history):
        raise ValueError("the trace is empty: only a model from ldavi.fit has one")
    if num_tokens is None:
        return 1.0, "nats"
    return checks.number("num_tokens", num_tokens), "nats per token"


def _by_pass(history: Trace, ax: "Axes | None") -> "Axes":
    """Axes with the passes along the bottom and their stages along the top."""
    ax, passes = style.axes(ax), np.arange(1, len(history) + 1)
    for stage in dict.fromkeys(history.stage):
        first, last = passes[history.stage == stage][[0, -1]]
        if stage == "warm-up":
            ax.axvspan(first - 0.5, last + 0.5, color=GREY, alpha=0.1, linewidth=0)
        style.heading(ax, (first + last) / 2, stage, color=GREY)
    ax.set(xlim=(0.5, len(history) + 0.5), xlabel="Pass over the corpus")
    style.whole_ticks(ax.xaxis)
    style.plain_ticks(ax.yaxis)
    style.grid(ax)
    return ax


def _line(ax: "Axes", values: np.ndarray, number: int, **options: Any) -> None:
    marks = {"markersize": 3.5, "markevery": 1 + len(values) // 60, **style.series(number)}
    ax.plot(np.arange(1, len(values) + 1), values, **marks, **options)


def _exact(result: Any, ax: "Axes | None") -> "Axes":
    ax = _from_the_bound(result.elbo, ax, 2.0)
    relabelling = float(np.clip(result.relabelling or 0, 0, max(result.kl, 0)))
    rest = result.kl - relabelling
    name = "Gap" if result.relabelling is None else "Rest of the gap"
    if result.relabelling is not None:
        label = f"Choice of topic numbers: {relabelling:.3g} nats"
        ax.barh(0, relabelling, 0.5, left=result.elbo, color=style.COLORS[5], label=label)
    start = result.elbo + relabelling
    ax.barh(0, rest, 0.5, left=start, color=BLUE, label=f"{name}: {rest:.3g} nats")
    style.rule(ax, result.log_evidence, "log p(W)")
    ax.set(ylim=(-1.1, 0.5), yticks=[])
    ax.legend(loc="lower center", ncols=2, frameon=False, fontsize="small")
    return ax


def _annealed(result: Any, ax: "Axes | None") -> "Axes":
    ax = _from_the_bound(result.elbo, ax, 2.4)
    rows = [("Forward chains\n(lower bounds)", result.forward, ">", BLUE)]
    size = f"at least {result.kl_lower:,.1f}"
    if result.upper is not None:
        rows.append(("Reverse chains\n(upper bounds)", result.reverse, "<", ORANGE))
        size = f"{result.kl_lower:,.1f} to {result.kl_upper:,.1f}"
        ax.axvspan(result.lower, result.upper, color=GREEN, alpha=0.15, linewidth=0)
        style.heading(ax, (result.lower + result.upper) / 2, "log p(W)")
    else:
        style.rule(ax, result.lower, "log p(W) ≥")
    for row, (_, chains, marker, color) in enumerate(rows):
        ax.scatter(chains, row + np.linspace(-0.2, 0.2, len(chains)), 22, color, marker=marker)
    ax.set_yticks(range(len(rows)), [row[0] for row in rows])
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.set_xlabel(f"Log probability (nats); the gap is {size}")
    return ax


def _from_the_bound(elbo: float, ax: "Axes | None", height: float) -> "Axes":
    ax = style.axes(ax, (6.0, height))
    ax.use_sticky_edges = False
    ax.margins(x=0.1)
    ax.spines["left"].set_visible(False)
    ax.tick_params(axis="y", length=0)
    ax.locator_params(axis="x", nbins=6)
    ax.set_xlabel("Log probability (nats)")
    style.plain_ticks(ax.xaxis)
    style.rule(ax, elbo, "ELBO")
    return ax


def _by_document(table: Any, ax: "Axes | None") -> "Axes":
    ax = style.axes(ax)
    ax.scatter(table["num_tokens"], table["kl"], 14, BLUE, alpha=0.6, lw=0, clip_on=False)
    rate = table["kl"].sum() / max(table["num_tokens"].sum(), 1)
    ax.axline((0, 0), slope=rate, color=ORANGE, linewidth=1, label=f"{rate:.3g} nats per token")
    ax.set(xlim=(0, None), xlabel="Document length (tokens)")
    ax.set(ylim=(0, None), ylabel="Gap with topics fixed (nats)")
    ax.legend(frameon=False, fontsize="small")
    style.grid(ax)
    return ax
