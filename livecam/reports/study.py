"""The page of a study, with its plots."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.cluster.hierarchy import dendrogram

from livecam.color.choosing import Silhouette
from livecam.color.methods import hierarchy
from livecam.color.stills import painted_with
from livecam.color.transparency import Indexed, opaque
from livecam.images import Doubles, hex_color, shrunk
from livecam.reports.pages import page
from livecam.reports.plots import SOFT, as_address, by_count, data_address, plotting
from livecam.sinks.indexed import indexed_bytes
from livecam.sinks.pictures import jpeg_bytes

if TYPE_CHECKING:
    from livecam.studying import Study, Version

_SHOWN_SIDE, _LEAVES, _MOST_BARS = 560, 24, 24
_CHANNELS = ("Blue", "#3b7dd8"), ("Green", "#2f8f4e"), ("Red", "#c8443c")


def study_page(study: "Study") -> bytes:
    best = max(study.silhouettes, key=lambda one: one.average)
    averages = {one.count: one.average for one in study.silhouettes}
    kept = 100 * study.variance_kept
    plots = {
        "dominant": _dominant(study.original),
        "averages": by_count(averages, "Colours", "Average silhouette", best.count),
        "silhouette": _silhouette(best),
        "elbow": by_count(study.elbow, "Colours", "Mean squared error", None),
        "dendrogram": _dendrogram(*study.histogram),
        "scree": _by_channel(np.diff(kept, prepend=0).clip(1e-3), "Variance added, %", "log"),
        "cumulative": _by_channel(kept, "Variance kept, %", "linear"),
    }
    size = study.path.stat().st_size
    return page("study.html", study=study, best=best.count, plots=plots, shown=_shown, size=size)


def _shown(version: "Version") -> str:
    small, result = shrunk(version.image, _SHOWN_SIDE), version.quantization
    if version.image is not result.image:
        return data_address(jpeg_bytes(small), "jpeg")
    labels = painted_with(small, result.palette).labels
    return data_address(indexed_bytes(Indexed(labels, opaque(result.palette)), "png"), "png")


def _dominant(version: "Version") -> str:
    shares = version.quantization.shares
    order = np.argsort(-shares)[:_MOST_BARS]
    colors = [hex_color(color) for color in version.quantization.palette[order]]
    with plotting() as axes:
        axes.bar(colors, 100 * shares[order], color=colors, edgecolor="#0003")
        axes.tick_params(
            "x", labelsize=8 if len(order) < 9 else 6, labelrotation=90 * (len(order) > 8)
        )
        axes.set_ylabel("Share of the picture, %")
        return as_address(axes)


def _silhouette(best: Silhouette) -> str:
    with plotting() as axes:
        top = 0
        for label, color in enumerate(best.palette):
            values = np.sort(best.values[best.labels == label])
            rows = top + np.arange(len(values))
            axes.fill_betweenx(rows, 0, values, facecolor=hex_color(color), edgecolor="#0004")
            top += len(values) + len(best.values) // 50
        axes.axvline(best.average, color="#c8443c", linestyle="--")
        axes.set(xlabel="Silhouette (dashed: the average)", ylabel="Pixels, by colour", yticks=[])
        return as_address(axes)


def _dendrogram(cells: Doubles, weights: Doubles) -> str:
    """The top of the tree, whose leaves are the colours of a palette."""
    groups = hierarchy.bottom_up(cells, weights, _LEAVES)
    leaves, sizes = (
        hierarchy.means(cells, weights, groups),
        np.bincount(groups, weights).astype(float),
    )
    nodes, counts, linkage = list(range(len(leaves))), [1] * len(leaves), []
    for kept, merged, cost in hierarchy.ward_tree(leaves, sizes):
        first, second = nodes[int(kept)], nodes[int(merged)]
        nodes[int(kept)] = len(counts)
        counts.append(counts[first] + counts[second])
        linkage.append((first, second, np.sqrt(cost / sizes.sum()), counts[-1]))
    with plotting() as axes:
        order = [0]
        if linkage:
            tree = np.array(linkage, float)
            order = dendrogram(tree, ax=axes, no_labels=True, link_color_func=lambda _: SOFT)[
                "leaves"
            ]
        colors = [hex_color(np.rint(leaves[leaf]).astype(np.uint8)) for leaf in order]
        places = 5 + 10 * np.arange(len(order))
        axes.scatter(
            places,
            0 * places,
            s=130,
            c=colors,
            marker="s",
            edgecolors="#0003",
            clip_on=False,
            zorder=3,
        )
        axes.set_ylabel("RMS error that the merge adds")
        return as_address(axes)


def _by_channel(values: Doubles, label: str, scale: str) -> str:
    with plotting() as axes:
        for (name, color), row in zip(_CHANNELS, values, strict=True):
            axes.plot(np.arange(len(row)) + 1, row, ".-", markersize=3, color=color, label=name)
        axes.set(xlabel="Components", ylabel=label, yscale=scale)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.tick_params(which="minor", labelleft=False)
        axes.legend()
        return as_address(axes)
