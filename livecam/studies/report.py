"""The page of a study, with its plots."""

from pathlib import Path
from typing import Unpack

import numpy as np
from scipy.cluster.hierarchy import dendrogram

from livecam.color.choosing import Silhouette
from livecam.color.indexed import Indexed, indexed_bytes, opaque
from livecam.color.palettes import quantized_with
from livecam.errors import UsageError
from livecam.files.targets import Target
from livecam.imaging.images import Doubles, hex_color, jpeg_bytes, shrunk
from livecam.machines.detector import Detector
from livecam.options import PathLike, StudyOptions
from livecam.options.keywords import StudyKeywords
from livecam.reports.pages import SOFT, as_address, by_count, data_address, page, plotting
from livecam.studies.measurements import MergeTree, Study, Version, measure

_CHANNELS = ("Blue", "#3b7dd8"), ("Green", "#2f8f4e"), ("Red", "#c8443c")


def study_page(study: Study) -> bytes:
    best = study.best_silhouette
    averages = {one.count: one.average for one in study.silhouettes}
    kept = 100 * study.variance_kept
    plots = {
        "dominant": _dominant(study.original),
        "averages": by_count(averages, "Colours", "Average silhouette", best.count),
        "silhouette": _silhouette(best),
        "elbow": by_count(study.elbow, "Colours", "Mean squared error", None),
        "dendrogram": _dendrogram(study.merge_tree),
        "scree": _by_channel(np.diff(kept, prepend=0).clip(1e-3), "Variance added, %", "log"),
        "cumulative": _by_channel(kept, "Variance kept, %", "linear"),
    }
    size = study.path.stat().st_size
    return page("study.html", study=study, best=best.count, plots=plots, shown=_shown, size=size)


def _shown(version: Version) -> str:
    small = shrunk(version.image, 560)
    result = version.quantization
    if version.image is not result.image:
        return data_address(jpeg_bytes(small), "jpeg")
    labels = quantized_with(small, result.palette).labels
    return data_address(indexed_bytes(Indexed(labels, opaque(result.palette)), "png"), "png")


def _dominant(version: Version) -> str:
    shares = version.quantization.shares
    order = np.argsort(-shares)[:24]
    colors = [hex_color(color) for color in version.quantization.palette[order]]
    with plotting() as axes:
        axes.bar(colors, 100 * shares[order], color=colors, edgecolor="#0003")
        is_crowded = len(order) > 8
        axes.tick_params(
            "x", labelsize=6 if is_crowded else 8, labelrotation=90 if is_crowded else 0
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


def _dendrogram(tree: MergeTree) -> str:
    with plotting() as axes:
        order = [0]
        if len(tree.linkage):
            drawn = dendrogram(
                tree.linkage, ax=axes, no_labels=True, link_color_func=lambda _: SOFT
            )
            order = drawn["leaves"]
        colors = [hex_color(tree.leaves[leaf]) for leaf in order]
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


@StudyOptions.documented
def study(picture: PathLike, output: PathLike, **keywords: Unpack[StudyKeywords]) -> Study:
    """Show on one page what clustering and PCA do to a picture, and return the figures.

    Args:
        picture: The picture's file.
        output: The page to write, an .html file.
    """
    options = StudyOptions.from_keywords("study", keywords)
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"cannot save a study as {output}: use .html")
    with Target(Path(output), options.force, [Path(picture)]) as target:
        result = measure(Path(picture), options, Detector.load_if_possible(options))
        target.write(study_page(result))
    return result
