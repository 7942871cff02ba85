"""The report of `tray group`."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from livecam.images import Doubles, Image, category_color, letterboxed
from livecam.reports.pages import page
from livecam.reports.plots import as_address, by_count, data_address, plotting
from livecam.sinks.pictures import jpeg_bytes

if TYPE_CHECKING:
    from livecam.tray.grouping import Grouping

_COLUMNS, _ROWS, _CELL = 14, 4, 72
_MOST_POINTS, _MOST_MEANS = 4000, 6


def groups_page(result: "Grouping") -> bytes:
    from sklearn.decomposition import PCA

    pca = PCA(min(3, *result.standard.shape), random_state=0)
    points = np.pad(pca.fit_transform(result.standard), ((0, 0), (0, 3 - pca.n_components_)))
    shares = [*pca.explained_variance_ratio_, 0, 0][:3]
    labels = [f"PC{number} ({share:.0%})" for number, share in enumerate(shares, 1)]
    plots = {
        "flat": _scatter(points[:, :2], result, labels),
        "deep": _scatter(points, result, labels, projection="3d"),
    }
    if len(result.silhouettes) > 1:
        plots["silhouettes"] = by_count(
            result.silhouettes, "Groups", "Average silhouette", len(result.sizes)
        )
    groups = [_summary(result, number) for number in range(len(result.sizes))]
    return page("groups.html", result=result, plots=plots, groups=groups)


def _scatter(points: Doubles, result: "Grouping", labels: list[str], **details: Any) -> str:
    some = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
    colors = [category_color(number) for number in result.groups[some]]
    with plotting(height=4.2, **details) as axes:
        axes.scatter(*points[some].T, c=colors, s=14 if len(some) < 1000 else 5, linewidths=0)
        axes.set(
            **{
                f"{axis}label": label
                for axis, label in zip("xyz"[: points.shape[1]], labels, strict=False)
            }
        )
        return as_address(axes, "png")


def _summary(result: "Grouping", number: int) -> dict[str, Any]:
    samples, members = result.samples, np.flatnonzero(result.groups == number)
    middle = result.standard[members].mean(axis=0)
    typical_first = members[np.square(result.standard[members] - middle).sum(axis=1).argsort()]
    shown = typical_first[np.unique(np.linspace(0, len(members) - 1, _COLUMNS * _ROWS).astype(int))]
    telling = np.argsort(-np.abs(middle))[:_MOST_MEANS]
    means = samples.values[members].mean(axis=0)
    return {
        "color": category_color(number),
        "size": len(members),
        "classes": Counter(samples.labels[i] for i in members).most_common(4)
        if samples.labels
        else [],
        "means": [
            (samples.names[i], means[i], means[i] > samples.values[:, i].mean()) for i in telling
        ],
        "sheet": samples.thumbnails and _sheet([samples.thumbnails[i] for i in shown]),
    }


def _sheet(thumbnails: list[Image]) -> str:
    step = _CELL + 6
    sheet = np.full((-(-len(thumbnails) // _COLUMNS) * step, _COLUMNS * step, 3), 255, np.uint8)
    for index, thumbnail in enumerate(thumbnails):
        top, left = (step * at + 3 for at in divmod(index, _COLUMNS))
        sheet[top : top + _CELL, left : left + _CELL] = letterboxed(thumbnail, (_CELL, _CELL), 235)
    return data_address(jpeg_bytes(sheet), "jpeg")
