"""Options, each declared once for all the commands that take it."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from livecam import options
from livecam.errors import UsageError
from livecam.options import DetectorKind, Range

_SIDES = range(2, 8193)


def _option(panel: str, *names: str, **details: Any) -> Any:
    return typer.Option(*names, rich_help_panel=panel, **details)


def _number(panel: str, limits: Range, *names: str, help: str) -> Any:
    def checked(value: int | None) -> int | None:
        return None if value is None else limits.checked(value)

    text = f"{help} From {limits.low} to {limits.high}."
    return _option(panel, *names, callback=checked, metavar="N", help=text)


def seconds(option: str, text: str | None) -> float | None:
    if text is None:
        return None
    if not re.fullmatch(r"(\d+:){0,2}(\d+\.?\d*|\.\d+)", text):
        raise UsageError(f"{option} takes seconds, MM:SS or HH:MM:SS, not {text!r}")
    return float(sum(float(part) * 60**i for i, part in enumerate(reversed(text.split(":")))))


def width_and_height(option: str, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,5})[xX×](\d{1,5})", text)
    if not match or not all(int(side) in _SIDES for side in match.groups()):
        raise UsageError(
            f"{option} takes a size such as 1280x720, with sides of 2 to 8192, not {text!r}"
        )
    return int(match[1]), int(match[2])


def clip_size(text: str | None) -> tuple[int, int] | int | None:
    if text and text.isdecimal() and len(text) < 6 and int(text) in _SIDES:
        return int(text)
    return width_and_height("--output-size", text)


Colors = Annotated[int, _number("Colours", options.COLORS, "-k", "--colors", help="Palette size.")]
WorkSize = Annotated[
    int,
    _number(
        "Colours",
        options.WORK_SIZE,
        help="Long side of the downsampled frame that the palette is fitted on.",
    ),
]
Pca = Annotated[
    int | None,
    _number(
        "Colours",
        options.COMPONENTS,
        help="Keep N principal components per channel, before clustering.",
    ),
]

Detector = Annotated[DetectorKind, _option("Machines", help="How machines are named.")]
Brands = Annotated[
    str,
    _option(
        "Machines", metavar="A,B", help="Only these brands are expected here.", show_default=False
    ),
]
Model = Annotated[
    Path | None, _option("Machines", metavar="FILE", help="A model from `livecam teach`.")
]
Liveries = Annotated[
    Path | None, _option("Machines", metavar="FILE", help="More brands and liveries, in TOML.")
]
Weights = Annotated[
    Path | None,
    _option(
        "Machines",
        metavar="FOLDER",
        help="Take the network's weights from here, and download nothing.",
    ),
]

View = Annotated[options.View, _option("Picture", help="What is shown and saved.")]
Mirror = Annotated[bool, _option("Picture", "--mirror", help="Flip the picture, but not the text.")]
NoHud = Annotated[bool, _option("Picture", "--no-hud", help="Draw no text, boxes or swatches.")]
NoWindow = Annotated[
    bool, _option("Picture", "--no-window", help="Open no window; files run flat out.")
]

Force = Annotated[
    bool, _option("Saving", "--force", help="Replace files that exist; never an input.")
]
OutputSize = Annotated[
    str | None,
    _option("Saving", metavar="N|WxH", help="Long side of what is saved, or its exact size."),
]
Crf = Annotated[
    int, _number("Saving", options.CRF, help="A clip's quality: lower is better and larger.")
]
Log = Annotated[
    Path | None,
    _option("Saving", metavar="FILE", help="One JSON line per frame; - is standard output."),
]
RecordSightings = Annotated[
    Path | None,
    _option("Saving", metavar="FOLDER", help="List visits here, and record machines that move."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]

Jobs = Annotated[
    int | None, _number("Workers", options.JOBS, "-j", "--jobs", help="Cores to use; default all.")
]
Scheduler = Annotated[
    str | None, _option("Workers", metavar="ADDRESS", help="Run the tasks on this Dask cluster.")
]

Start = Annotated[
    str | None, _option("Source", metavar="TIME", help="Begin here: seconds or MM:SS.")
]
Duration = Annotated[str | None, _option("Source", metavar="TIME", help="Stop after this long.")]
CameraSize = Annotated[
    str | None, _option("Source", metavar="WxH", help="Ask a camera for this size.")
]
Fps = Annotated[
    float | None,
    _option("Source", metavar="N", help="Ask a camera for this rate, or play a folder at it."),
]


def output(help: str) -> Any:
    return _option("Saving", "-o", "--output", metavar="PATH", help=help)
