"""`livecam quantize`, `fit-colors` and `study`."""

import json
import logging
import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from livecam.cli import options
from livecam.cli.console import interrupted_by_signals, print_table, progress_bar
from livecam.cli.options import given, taking
from livecam.options import ConvertOptions, ForceOption, StudyOptions
from livecam.options.keywords import ConvertKeywords, StudyKeywords

if TYPE_CHECKING:
    from livecam.convert.task import Converted

app = typer.Typer()
log = logging.getLogger(__name__)


@app.command("quantize", cls=taking(ConvertOptions))
def quantize(
    context: typer.Context,
    files: Annotated[list[Path], typer.Argument(help="Pictures, videos, or folders of them.")],
    output: Annotated[Path, options.output("A .png, .gif, .mp4 or .jpg, or a folder.")],
    as_json: options.Json = False,
) -> int:
    """Save a picture or a video with fewer colours, as PNG, GIF or MP4."""
    from livecam.convert.files import quantize_files

    with interrupted_by_signals("Stopped"):
        results = quantize_files(
            files, output, progress=progress_bar, **given(context, ConvertKeywords)
        )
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
    if len(done) > 1:
        rows.append(row("In all", "", before, after, ""))
    return rows


@app.command("fit-colors", cls=taking(ForceOption))
def fit_colors(
    context: typer.Context,
    table: Annotated[Path, typer.Argument(help="A table with the columns file and colors.")],
    output: Annotated[Path, options.output("The file in which to save what was learnt.")],
) -> None:
    """Teach `-k auto` how many colours you like for which pictures."""
    from livecam.convert import counts

    report = counts.fit_colors(table, output, force=given(context, ForceOption).force)
    rows = list(zip(report.files, report.chosen, report.predicted, strict=True))
    print_table("Each picture, by a model fitted without it", ("File", "Chosen", "Predicted"), rows)
    log.info("Saved %s; use it with -k auto --color-model", output)


@app.command("study", cls=taking(StudyOptions))
def study(
    context: typer.Context,
    picture: Annotated[Path, typer.Argument(help="The picture to study.")],
    output: Annotated[Path, options.output("The page to write (.html).")],
) -> None:
    """Show on one page how a picture looks with fewer colours and less detail."""
    from livecam.studies.report import study

    with progress_bar("Studying", None):
        study(picture, output, **given(context, StudyKeywords))
    log.info("Saved %s", output)
