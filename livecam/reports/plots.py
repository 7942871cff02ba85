"""What all plots share: one style, and the way into a page."""

import base64
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from livecam.threads import SharedSetting

GREEN, SOFT = "#256f3d", "#5d6770"
_STYLE: Any = {
    "axes.edgecolor": "#b9bfb8",
    "axes.labelcolor": SOFT,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9.5,
    "legend.frameon": False,
    "svg.hashsalt": "livecam",
    "text.parse_math": False,  # A class's name stays text.
    "xtick.color": SOFT,
    "ytick.color": SOFT,
}
_STYLED = SharedSetting(lambda: matplotlib.rc_context(_STYLE))


@contextmanager
def plotting(width: float = 5.4, height: float = 3.1, **details: Any) -> Iterator[Any]:
    """Yields the axes of a new figure. Its margins are fixed, since fitting them draws it twice."""
    with _STYLED:
        figure = Figure((width, height))
        figure.subplots_adjust(0.75 / width, 0.55 / height, 1 - 0.15 / width, 1 - 0.15 / height)
        yield figure.add_subplot(**details)


def as_address(axes: Any, format: str = "svg") -> str:
    file = io.BytesIO()
    axes.figure.savefig(
        file, format=format, dpi=150, metadata={"Date": None} if format == "svg" else None
    )
    return data_address(file.getvalue(), format.replace("svg", "svg+xml"))


def data_address(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def by_count(values: dict[int, float], counted: str, label: str, best: int | None) -> str:
    with plotting() as axes:
        axes.plot(list(values), list(values.values()), "o-", color=GREEN)
        if best:
            axes.plot(best, values[best], "o", markersize=14, fillstyle="none", color=GREEN)
        axes.set(xlabel=counted, ylabel=label, xticks=list(values))
        return as_address(axes)
