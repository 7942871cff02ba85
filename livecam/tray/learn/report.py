"""The page of `tray group`."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

import cv2
import numpy as np

from livecam.errors import SourceError
from livecam.imaging.canvas import Canvas
from livecam.imaging.images import Doubles, bgr_color, category_color, jpeg_bytes, shrunk
from livecam.reports.pages import as_address, by_count, data_address, page, plotting
from livecam.sources.pictures import read_picture
from livecam.tray.learn.clustering import Grouping
from livecam.tray.learn.descriptions import described
from livecam.tray.tally import draw_number

MOST_SHOWN, MOST_PHOTOS = 400, 12
"""Of each group's objects, and of the photos."""
_MOST_POINTS = 4000
_PHOTO_PIXELS = 1600
# On the page, the longest object is about this long.
_LONGEST_PIXELS = 84


def groups_page(result: Grouping, table: Path) -> bytes:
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
    specimens = result.samples.specimens
    by_file = defaultdict(list)
    for index, (file, _) in enumerate(result.samples.origins if specimens else []):
        by_file[file].append(index)
    trays = [file for file, own in by_file.items() if len(own) > 1]
    zoom = _LONGEST_PIXELS / np.quantile([max(one.size) for one in specimens] or [1], 0.98)
    return page(
        "groups.html",
        result=result,
        plots=plots,
        groups=[_group(result, n, zoom, len(by_file) > 1) for n in range(len(result.sizes))],
        photos={file: _photo(result, file, by_file[file]) for file in trays[:MOST_PHOTOS]},
        more_photos=max(0, len(trays) - MOST_PHOTOS),
        table=quote(table.name, errors="surrogateescape"),
    )


def _scatter(points: Doubles, result: Grouping, labels: list[str], **details: Any) -> str:
    some = np.random.default_rng(0).permutation(len(points))[:_MOST_POINTS]
    colors = [category_color(number) for number in result.groups[some]]
    with plotting(height=4.2, **details) as axes:
        axes.scatter(*points[some].T, c=colors, s=14 if len(some) < 1000 else 5, linewidths=0)
        axes.set(xlabel=labels[0], ylabel=labels[1])
        if points.shape[1] == 3:
            axes.set(zlabel=labels[2])
        return as_address(axes, "png")


def _group(result: Grouping, number: int, zoom: float, with_files: bool) -> dict[str, Any]:
    samples = result.samples
    summary = result.summary(number)
    places = np.linspace(0, len(summary.members) - 1, MOST_SHOWN).astype(int)
    shown = []
    for index in summary.members[np.unique(places)] if samples.specimens else []:
        specimen, (file, id) = samples.specimens[index], samples.origins[index]
        shown.append(
            {
                "id": id,
                "file": Path(file).name if with_files else "",
                "width": round(zoom * specimen.size[0], 1),
                "picture": data_address(jpeg_bytes(specimen.thumbnail), "jpeg"),
            }
        )
    axes = [name for name in ("MajorAxisLength", "MinorAxisLength") if name in samples.names]
    return {
        "color": category_color(number),
        "size": len(summary.members),
        "classes": summary.classes,
        "description": described(samples, result.groups == number),
        "axes": np.median(samples.columns(axes)[summary.members], axis=0).tolist(),
        "shown": shown,
    }


def _photo(result: Grouping, file: str, indices: list[int]) -> str | None:
    """With each object numbered, and outlined in its group's colour."""
    with suppress(SourceError):
        image = read_picture(Path(file))
        outlines = [result.samples.specimens[index].outline for index in indices]
        points = np.concatenate(outlines)
        margin = 0.08 * np.ptp(points, axis=0).max()
        left, top = corner = (points.min(axis=0) - margin).clip(0).astype(int)
        right, bottom = (points.max(axis=0) + margin).astype(int) + 1
        part = image[top:bottom, left:right]
        if max(part.shape) < _PHOTO_PIXELS:
            factor = _PHOTO_PIXELS / max(part.shape)
            enlarged = cv2.resize(part, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
            canvas = Canvas(np.asarray(enlarged))
        else:
            canvas = Canvas(shrunk(part, _PHOTO_PIXELS).copy())
        for index, outline in zip(indices, outlines, strict=True):
            placed = ((outline + 0.5 - corner) * canvas.width / part.shape[1]).astype(np.int32)
            color = bgr_color(category_color(result.groups[index]))
            cv2.polylines(canvas.image, [placed], True, color, canvas.px(2), cv2.LINE_AA)
            box = *placed.min(axis=0).tolist(), *placed.max(axis=0).tolist()
            draw_number(canvas, result.samples.origins[index][1], box)
        return data_address(jpeg_bytes(canvas.image), "jpeg")
    return None
