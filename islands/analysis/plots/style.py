"""The look that all figures share. It is set figure by figure, and leaves pyplot and its back end alone."""

from __future__ import annotations

import io
import warnings
from functools import cache
from typing import Any

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from islands.runtime.formatting import shortened

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9")
INK, GREY, FAINT = "#1f2933", "#7b8794", "#e4e7eb"
WIDTH = 10.0
FONT_SIZE = 9
DOTS_PER_INCH = 120

# matplotlib's own font lacks Chinese, Japanese, Korean and more.
_WIDER_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "WenQuanYi Zen Hei",
    "Droid Sans Fallback",
    "Arial Unicode MS",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Nirmala UI",
)


class NotebookFigure(Figure):
    """A plain `Figure` displays in a notebook only once pyplot has chosen a back end."""

    def draw(self, renderer: Any) -> None:
        if fallbacks := _installed_fallbacks():
            for text in self.findobj(Text):
                if not text.get_text().isascii():
                    text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *fallbacks])))
        super().draw(renderer)

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def new_figure(
    rows: int = 1, columns: int = 1, *, height: float = 3.6, width: float = WIDTH, **layout: Any
) -> tuple[Figure, list[Axes]]:
    """The axes come row by row. Sizes are in inches, and `layout` goes to `Figure.subplots`."""
    figure = NotebookFigure(figsize=(width, height), layout="constrained", facecolor="white")
    panels = list(figure.subplots(rows, columns, squeeze=False, **layout).flat)
    for axes in panels:
        axes.set(facecolor="white", axisbelow=True)
        axes.set_prop_cycle(color=COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(GREY)
        axes.tick_params(which="both", color=GREY, labelcolor=INK, labelsize=FONT_SIZE)
        axes.grid(color=FAINT, linewidth=0.6)
        for label in (axes.xaxis.label, axes.yaxis.label):
            label.set(color=INK, fontsize=FONT_SIZE + 1)
    return figure, panels


def new_grid(count: int, row_height: float, **layout: Any) -> tuple[Figure, list[Axes]]:
    """`count` panels, up to three in a row."""
    columns = 2 if count == 4 else min(count, 3)
    rows = -(-count // columns)
    figure, panels = new_figure(rows, columns, height=rows * row_height + 0.3, **layout)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def notice(message: str) -> Figure:
    """Stands in for a plot that has nothing to show."""
    figure = NotebookFigure(figsize=(WIDTH, 0.6), facecolor="white")
    figure.text(0.5, 0.5, message, ha="center", va="center", color=GREY)
    return figure


def add_title(axes: Axes, title: str) -> None:
    axes.set_title(title, loc="left", color=INK, fontsize=FONT_SIZE + 1)


def add_legend(figure: Figure, handles: list[Any] | None = None) -> None:
    """One row above the figure. By default it names whatever has a label, each label once."""
    if handles is None:
        handles = [handle for axes in figure.axes for handle in axes.get_legend_handles_labels()[0]]
    if named := {handle.get_label(): handle for handle in handles}:
        look = {"frameon": False, "fontsize": FONT_SIZE, "labelcolor": INK, "handletextpad": 0.4, "columnspacing": 1.4}
        figure.legend(named.values(), named, loc="outside upper right", ncols=min(len(named), 7), **look)


def count_ticks(axis: Axis, most: int = 8) -> None:
    axis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def log_ticks(axis: Axis, pattern: str = "{x:g}") -> None:
    axis.set_major_formatter(StrMethodFormatter(pattern))
    axis.set_minor_formatter(NullFormatter())


def safe_text(text: str, limit: int = 40) -> str:
    """Users' text as matplotlib must be given it: on one line, cut in the middle, and never read as mathematics."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(text.split()))
    text = shortened(text, limit)
    # A legend skips labels that begin with an underscore.
    return ("\N{ZERO WIDTH SPACE}" if text.startswith("_") else "") + text.replace("$", r"\$")


def as_svg(figure: Figure) -> bytes:
    """Text stays text, so the browser sets it, with fonts for any script."""
    image = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.image_inline": True}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(image, format="svg", dpi=DOTS_PER_INCH, metadata={"Date": None})
    return image.getvalue()


@cache
def _installed_fallbacks() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _WIDER_FONTS if name in installed]
