"""Filling in a template, and plots in one style. Everything is escaped, so names stay text."""

import base64
import io
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

import jinja2

from livecam.runtime.text import counted, timecode
from livecam.runtime.threads import SharedSetting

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


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("livecam.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {"counted": counted, "timecode": timecode}
    return templates


def page(template: str, **values: Any) -> bytes:
    return _templates().get_template(template).render(values).encode("utf-8", "backslashreplace")


@SharedSetting
def _plot_style() -> AbstractContextManager[None]:
    import matplotlib

    return matplotlib.rc_context(_STYLE)


@contextmanager
def plotting(width: float = 5.4, height: float = 3.1, **details: Any) -> Iterator[Any]:
    """Yields the axes of a new figure. Its margins are fixed, since fitting them draws it twice."""
    from matplotlib.figure import Figure

    with _plot_style:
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


def by_count(values: dict[int, float], unit: str, label: str, best: int | None) -> str:
    with plotting() as axes:
        axes.plot(list(values), list(values.values()), "o-", color=GREEN)
        if best:
            axes.plot(best, values[best], "o", markersize=14, fillstyle="none", color=GREEN)
        axes.set(xlabel=unit, ylabel=label, xticks=list(values))
        return as_address(axes)
