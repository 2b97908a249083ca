"""The look that the figures share."""

import os
from typing import TYPE_CHECKING, Any

from ldavi import storage

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's palette for colour blindness, without its yellow, which is faint on white."""
MARKERS = ("o", "s", "^", "D", "v", "P")
"""Series differ in marker as well as colour, so that they survive printing in grey."""
BLUE, ORANGE, GREEN = COLORS[:3]
GREY = "#777777"


def axes(ax: "Axes | None" = None, size: tuple[float, float] = (6.0, 3.6)) -> "Axes":
    """`ax`, or the axes of a new pyplot figure of `size` inches, in the package's style."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY, labelsize="small")
    ax.set_prop_cycle(color=COLORS)
    ax.set_axisbelow(True)
    return ax


def save(drawing: "Axes | Figure", path: str | os.PathLike[str]) -> None:
    """Write a figure, or the one that holds some axes, atomically. The suffix picks the format."""
    figure: Any = drawing.get_figure(root=True)
    kind, known = os.path.splitext(path)[1][1:].lower(), figure.canvas.get_supported_filetypes()
    if kind not in known:
        raise ValueError(f"{path} must end in a picture format, such as .png, .pdf or .svg")
    with storage.atomic_path(path) as scratch:
        figure.savefig(scratch, format=kind, dpi=200, bbox_inches="tight")


def series(number: int) -> dict[str, Any]:
    """The colour and marker of one of several series."""
    return {"color": COLORS[number % len(COLORS)], "marker": MARKERS[number % len(MARKERS)]}


def grid(ax: "Axes", axis: Any = "y") -> None:
    ax.grid(axis=axis, color=GREY, alpha=0.2, linewidth=0.6)


def heading(ax: "Axes", x: float, text: str, **options: Any) -> None:
    """A few words just above the axes, at `x`."""
    above = ax.get_xaxis_transform()
    ax.text(x, 1.02, text, transform=above, ha="center", va="bottom", size="small", **options)


def rule(ax: "Axes", x: float, name: str) -> None:
    ax.axvline(x, color=GREY, linewidth=1)
    heading(ax, x, name)


def whole_ticks(axis: Any) -> None:
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def plain_ticks(axis: Any) -> None:
    """Numbers in full, such as -1,250,000, with no offset or power of ten beside the axis."""

    def label(value: float, _: int | None) -> str:
        ticks = axis.get_majorticklocs()
        digits = max(len(f"{tick:.8f}".rstrip("0").partition(".")[2]) for tick in ticks)
        return f"{value:z,.{digits}f}".replace("-", "−")

    axis.set_major_formatter(label)


def percent_ticks(axis: Any) -> None:
    axis.set_major_formatter(lambda value, _: f"{round(100 * value, 8):zg}%")


def require(table: Any, columns: list[str], source: str) -> None:
    """Refuse anything but a table with rows and these columns, such as `source` returns."""
    missing = [name for name in columns if name not in getattr(table, "columns", ())]
    if missing:
        raise ValueError(
            f"this plot takes {source}, but the {type(table).__name__} given "
            f"has no column {missing[0]!r}"
        )
    if not len(table):
        raise ValueError(f"this plot takes {source}, but the table given has no rows")
