"""Quantizing many files: naming the outputs, and spreading the work."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from livecam.color.count_model import read_count_model
from livecam.color.palette_files import PALETTE_SUFFIXES, fixed_palette
from livecam.convert.task import Converted, ConvertTask, convert
from livecam.errors import LivecamError, SourceError, UsageError
from livecam.files.folders import as_paths, files_among
from livecam.files.targets import check_targets, output_paths
from livecam.imaging.images import hex_color
from livecam.options import ConvertOptions, Format, PathLike, Style
from livecam.options.keywords import ConvertKeywords
from livecam.runtime.progress import Progress, no_progress
from livecam.runtime.workers import open_workers
from livecam.sources import pictures, video

SUFFIXES = ".png", ".gif", ".jpg", ".jpeg", ".mp4"
_MEDIA = pictures.SUFFIXES | video.SUFFIXES


@ConvertOptions.documented
def quantize_files(
    paths: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    progress: Progress = no_progress,
    **keywords: Unpack[ConvertKeywords],
) -> list[Converted]:
    """Save pictures and clips with fewer colours, and report on each.

    Args:
        paths: Pictures, clips, and folders of them.
        output: A .png, .gif, .mp4 or .jpg, or a folder.
        progress: Is told how far the work is.
    """
    options = ConvertOptions.from_keywords("quantize_files", keywords)
    output = Path(output)
    if options.color_model:
        read_count_model(options.color_model)
    if options.use_palette is not None:
        options = replace(
            options, use_palette=tuple(map(hex_color, fixed_palette(options.use_palette)))
        )
    if options.dither and options.style == Style.POSTER:
        raise UsageError("a poster has flat colours; --dither is for --style plain")
    options = replace(options.with_absolute_paths(), palette=options.palette)
    given = as_paths(paths)
    files = files_among(given, _MEDIA, output)
    wanted = _wanted_format(output, options)
    clips = set()
    results = {}
    for source in files:
        try:
            if not pictures.is_still(source):
                clips.add(source)
        except SourceError as error:
            results[source] = Converted(source, error=str(error))
    if clips and wanted not in (None, Format.GIF, Format.MP4):
        raise UsageError(f"{min(clips)} is a clip, and a clip is saved as .gif or .mp4")
    if wanted == Format.MP4 and not clips and not results:
        raise UsageError(f"{min(files)} is a picture, and only a clip is saved as .mp4")
    for_pictures = "png" if wanted in (None, Format.MP4) else wanted
    suffixes = {path: f".{(wanted or 'gif') if path in clips else for_pictures}" for path in files}
    outputs = output_paths(output, suffixes, SUFFIXES, options.force, given)
    palettes = _palette_paths(options.palette, outputs)
    check_targets(palettes.values(), options.force, files)
    tasks = {
        ConvertTask(
            path.absolute(), path in clips, outputs[path].absolute(), palettes.get(path), options
        ): path
        for path in files
        if path not in results
    }
    alone = len(tasks) == 1 and not (options.jobs or options.scheduler)
    with progress("Quantizing", len(tasks)) as advance, open_workers(options, alone) as workers:
        for task, outcome in workers.run(convert, tasks):
            path = tasks[task]
            if isinstance(outcome, LivecamError):
                results[path] = Converted(
                    path, error=str(outcome).replace(str(task.file), str(path))
                )
            else:
                results[path] = replace(outcome, file=path, output=outputs[path])
            advance(1)
    return [results[path] for path in files]


def _wanted_format(output: Path, options: ConvertOptions) -> str | None:
    format = options.format
    suffix = "" if output.is_dir() else output.suffix.lower()
    if suffix in _MEDIA:
        if suffix not in SUFFIXES:
            raise UsageError(
                f"cannot save as {output}: use .png, .gif, .mp4, a folder, or .jpg with --pca"
            )
        named = suffix[1:].replace("jpeg", "jpg")
        if format not in (None, named):
            raise UsageError(f"--format {format} and {output} disagree")
        format = named
    if format == Format.JPG and (options.pca is None or options.palette is not None):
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
        raise UsageError(
            "--palette takes hex, json or gpl, or, for one input, a file name with such an ending"
        )
    return dict.fromkeys(outputs, Path(palette).absolute())
