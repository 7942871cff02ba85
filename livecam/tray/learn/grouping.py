"""`tray group`: its table, its report and its model."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from livecam.files.spreadsheets import csv_bytes
from livecam.files.targets import Target, check_targets, make_folder
from livecam.imaging.images import Doubles, Image, category_color, jpeg_bytes, letterboxed
from livecam.options import GroupOptions, PathLike
from livecam.options.keywords import GroupKeywords
from livecam.reports.pages import as_address, by_count, data_address, page, plotting
from livecam.tray.learn.clustering import Grouping, centroid_classifier, grouped
from livecam.tray.learn.samples import read_samples
from livecam.tray.learn.training import with_and_without_sizes
from livecam.tray.measure import descriptors

_COLUMNS, _ROWS, _CELL = 14, 4, 72
_MOST_POINTS = 4000

TRIED_GROUPS = range(2, 11)
TABLE, REPORT = "groups.csv", "report.html"


def groups_page(result: Grouping) -> bytes:
    points, shares = result.principal_components()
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


def _scatter(points: Doubles, result: Grouping, labels: list[str], **details: Any) -> str:
    some = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
    colors = [category_color(number) for number in result.groups[some]]
    with plotting(height=4.2, **details) as axes:
        axes.scatter(*points[some].T, c=colors, s=14 if len(some) < 1000 else 5, linewidths=0)
        axes.set(xlabel=labels[0], ylabel=labels[1])
        if points.shape[1] == 3:
            axes.set(zlabel=labels[2])
        return as_address(axes, "png")


def _summary(result: Grouping, number: int) -> dict[str, Any]:
    summary = result.summary(number)
    thumbnails = result.samples.thumbnails
    places = np.linspace(0, len(summary.members) - 1, _COLUMNS * _ROWS).astype(int)
    shown = summary.members[np.unique(places)]
    return {
        "color": category_color(number),
        "size": len(summary.members),
        "classes": summary.classes,
        "means": summary.means,
        "sheet": thumbnails and _sheet([thumbnails[i] for i in shown]),
    }


def _sheet(thumbnails: list[Image]) -> str:
    step = _CELL + 6
    sheet = np.full((-(-len(thumbnails) // _COLUMNS) * step, _COLUMNS * step, 3), 255, np.uint8)
    for index, thumbnail in enumerate(thumbnails):
        top, left = (step * at + 3 for at in divmod(index, _COLUMNS))
        sheet[top : top + _CELL, left : left + _CELL] = letterboxed(thumbnail, (_CELL, _CELL), 235)
    return data_address(jpeg_bytes(sheet), "jpeg")


@GroupOptions.documented
def group(
    paths: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    **keywords: Unpack[GroupKeywords],
) -> Grouping:
    """Sort objects, or a table's rows, into groups without labels.

    Args:
        paths: Pictures and folders of them, or a table.
        output: A folder for report.html and groups.csv.
    """
    options = GroupOptions.from_keywords("group", keywords)
    families = descriptors.checked_families(options.features)
    counts = TRIED_GROUPS if options.groups is None else [options.groups]
    inputs = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    files = _files_to_write(output, options.save_model)
    check_targets(files.values(), options.force, map(Path, inputs))
    samples = read_samples(inputs, families, options).of_families(families)
    with ExitStack() as stack:
        if TABLE in files:
            make_folder(files[TABLE].parent)
        targets = {
            name: stack.enter_context(Target(path, options.force)) for name, path in files.items()
        }
        result = grouped(samples, counts)
        for name, target in targets.items():
            target.write(_content(name, result))
    return result


def _files_to_write(output: PathLike | None, model: PathLike | None) -> dict[str, Path]:
    files = {}
    if output and Path(output).suffix.lower() in (".html", ".htm"):
        files = {REPORT: Path(output), TABLE: Path(output).with_suffix(".csv")}
    elif output:
        files = {name: Path(output, name) for name in (REPORT, TABLE)}
    return files | ({"model": Path(model)} if model else {})


def _content(name: str, result: Grouping) -> bytes:
    samples = result.samples
    if name == REPORT:
        return groups_page(result)
    if name == TABLE:
        header = ["file", "id" if samples.thumbnails else "row", "group", "unit", *samples.names]
        rows = (
            [*origin, int(number) + 1, samples.unit, *(float(f"{value:.7g}") for value in values)]
            for origin, number, values in zip(
                samples.origins, result.groups, samples.values, strict=True
            )
        )
        return csv_bytes(header, rows)
    return with_and_without_sizes(
        samples, lambda names: centroid_classifier(result, names)
    ).to_bytes()
