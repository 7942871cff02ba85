"""`livecam quantize` and `livecam fit-colors`."""

import json
import logging
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from livecam.cli import options
from livecam.cli.console import interrupted_by_signals, print_table, progress_bar
from livecam.options import FPS, Format

if TYPE_CHECKING:
    from livecam.converting.orders import Converted

log = logging.getLogger(__name__)


def _converting_group(
    pca: options.Pca = None,
    dither: options.Dither = False,
    format: Annotated[
        Format | None, typer.Option(help="For a folder; default png, and gif for clips.")
    ] = None,
    palette: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|hex|json|gpl",
            help="Export the palette: to a file that ends so, or beside each output.",
        ),
    ] = None,
    force: options.Force = False,
    output_size: options.OutputSize = None,
    start: options.Start = None,
    duration: options.Duration = None,
    fps: Annotated[
        float, typer.Option(metavar="N", help="At most this rate in a GIF.")
    ] = FPS.default,
) -> None:
    """What goes to `quantize_files` as it is."""


@options.taking(options.palette_group, _converting_group, options.worker_group)
def quantize(
    files: Annotated[list[Path], typer.Argument(help="Pictures, clips, and folders of them.")],
    output: Annotated[Path, options.output("A .png, .gif or .jpg, or a folder.")],
    as_json: options.Json = False,
    **given: Any,
) -> int:
    """Save pictures as indexed PNG or GIF, and clips as animated GIF."""
    from livecam.converting.files import quantize_files

    with interrupted_by_signals("Stopped"):
        results = quantize_files(files, output, progress=progress_bar, **given)
    done = [result for result in results if not result.error]
    for result in results:
        if as_json:
            lossless = {"psnr": None} if result.psnr == math.inf else {}
            print(json.dumps(vars(result) | lossless, default=str))
        if result.error:
            log.error("%s", result.error)
    if done and not as_json:
        print_table("", ("File", "Colours", "Before", "After", "PSNR", ""), _rows(done))
    return int(len(done) < len(results))


def _rows(done: "list[Converted]") -> list[tuple[object, ...]]:
    def row(name: object, colors: object, before: int, after: int, psnr: str) -> tuple[object, ...]:
        change = "larger than the input" if after > before else f"{1 - after / before:.0%} smaller"
        return name, colors, f"{before / 1000:,.1f} kB", f"{after / 1000:,.1f} kB", psnr, change

    rows = [
        row(
            one.output,
            len(one.palette) if one.palette else "",
            one.bytes_before,
            one.bytes_after,
            "no loss" if one.psnr == math.inf else f"{one.psnr:.1f} dB",
        )
        for one in done
    ]
    before, after = sum(one.bytes_before for one in done), sum(one.bytes_after for one in done)
    return rows + [row("In all", "", before, after, "")] * (len(done) > 1)


def fit_colors(
    table: Annotated[Path, typer.Argument(help="A table with the columns file and colors.")],
    output: Annotated[Path, options.output("The model file to write.")],
    force: options.Force = False,
) -> None:
    """Refit `-k auto` to pictures and the numbers of colours that you chose for them."""
    from livecam.converting import counts

    report = counts.fit_colors(table, output, force=force)
    rows = list(zip(report.files, report.chosen, report.predicted, strict=True))
    print_table("Each picture, by a model fitted without it", ("File", "Chosen", "Predicted"), rows)
    log.info("Saved %s; use it with -k auto --color-model", output)
