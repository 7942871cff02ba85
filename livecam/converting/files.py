"""Quantizing many files: naming the outputs, and spreading the work."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from livecam.color.count_model import read_count_model
from livecam.converting.orders import Conversion, Converted, Order
from livecam.converting.tasks import convert
from livecam.errors import LivecamError, SourceError, UsageError
from livecam.options import Format, checked_choice, from_options
from livecam.progress import Progress, no_progress
from livecam.sinks.indexed import PALETTE_SUFFIXES
from livecam.sinks.target import check_targets, output_paths
from livecam.sources import pictures, video
from livecam.sources.folders import PathLike, as_paths, files_among
from livecam.workers import open_workers

SUFFIXES = ".png", ".gif", ".jpg", ".jpeg"
_MEDIA = pictures.SUFFIXES | video.SUFFIXES


def quantize_files(
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    format: str | None = None,
    palette: PathLike | None = None,
    force: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> list[Converted]:
    """Save pictures and clips with fewer colours. `options` are the fields of `Conversion`."""
    how, output = from_options(Conversion, "quantize_files", options), Path(output)
    if how.color_model:
        read_count_model(how.color_model)
        how = replace(how, color_model=os.path.abspath(how.color_model))
    given = as_paths(paths)
    sources = files_among(given, _MEDIA, output)
    wanted = _wanted_format(output, format, how, palette is not None)
    clips, results = set(), {}
    for source in sources:
        try:
            if not pictures.is_still(source):
                clips.add(source)
        except SourceError as error:
            results[source] = Converted(source, error=str(error))
    if clips and wanted not in (None, Format.GIF):
        raise UsageError(f"{min(clips)} is a clip, and a clip is saved as .gif")
    suffixes = {path: f".{wanted or ('gif' if path in clips else 'png')}" for path in sources}
    outputs = output_paths(output, suffixes, SUFFIXES, force, given)
    palettes = _palette_paths(palette, outputs)
    check_targets(palettes.values(), force, sources)
    orders = {
        Order(
            path.absolute(), path in clips, outputs[path].absolute(), palettes.get(path), how
        ): path
        for path in sources
        if path not in results
    }
    alone = len(orders) == 1 and not (jobs or scheduler)
    with (
        progress("Quantizing", len(orders)) as advance,
        open_workers(jobs, scheduler, alone) as workers,
    ):
        for order, outcome in workers.run(convert, orders):
            path = orders[order]
            if isinstance(outcome, LivecamError):
                results[path] = Converted(
                    path, error=str(outcome).replace(str(order.source), str(path))
                )
            else:
                results[path] = replace(outcome, file=path, output=outputs[path])
            advance(1)
    return [results[path] for path in sources]


def _wanted_format(output: Path, format: str | None, how: Conversion, palette: bool) -> str | None:
    format = format and checked_choice("format", format, Format)
    suffix = "" if output.is_dir() else output.suffix.lower()
    if suffix in _MEDIA:
        if suffix not in SUFFIXES:
            raise UsageError(
                f"cannot save as {output}: use .png, .gif, a folder, or .jpg with --pca"
            )
        named = suffix[1:].replace("jpeg", "jpg")
        if format not in (None, named):
            raise UsageError(f"--format {format} and {output} disagree")
        format = named
    if format == Format.JPG and (how.pca is None or palette):
        raise UsageError("a JPEG has no palette: it is for --pca alone; use .png or .gif")
    return format


def _palette_paths(palette: PathLike | None, outputs: dict[Path, Path]) -> dict[Path, Path]:
    """A format's name puts a palette beside each output."""
    if palette is None:
        return {}
    if f".{palette}" in PALETTE_SUFFIXES:
        return {
            path: saved.absolute().with_name(f"{saved.name}.{palette}")
            for path, saved in outputs.items()
        }
    if Path(palette).suffix.lower() not in PALETTE_SUFFIXES or len(outputs) > 1:
        raise UsageError("--palette takes hex, json or gpl, or for one input a file that ends so")
    return dict.fromkeys(outputs, Path(palette).absolute())
