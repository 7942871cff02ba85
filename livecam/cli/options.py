"""Options, each declared once for all the commands that take it."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from livecam import options
from livecam.errors import UsageError
from livecam.options import DetectorKind, Interval, Range

_SIDES = range(2, 8193)


def _option(panel: str, *names: str, **details: Any) -> Any:
    return typer.Option(*names, rich_help_panel=panel, **details)


def number(panel: str, limits: Range | Interval, *names: str, help: str) -> Any:
    def checked(value: float | None) -> float | None:
        return None if value is None else limits.checked(value)

    text = f"{help} From {limits.low:g} to {limits.high:g}."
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


def _colors(text: str) -> int | str:
    return options.checked_colors(int(text) if re.fullmatch(r"[-+]?\d{1,9}", text) else text)


def clip_size(text: str | None) -> tuple[int, int] | int | None:
    if text and text.isdecimal() and len(text) < 6 and int(text) in _SIDES:
        return int(text)
    return width_and_height("--output-size", text)


Colors = Annotated[
    str,
    _option(
        "Colours",
        "-k",
        "--colors",
        callback=_colors,
        metavar="N|auto|silhouette",
        help="Palette size, from 2 to 256. auto aims at --quality.",
    ),
]
DEFAULT_COLORS = str(options.COLORS.default)
Quality = Annotated[
    float, number("Colours", options.QUALITY, help="The PSNR in dB that -k auto must reach.")
]
ColorModel = Annotated[
    Path | None,
    _option("Colours", metavar="FILE", help="For -k auto, a model from `livecam fit-colors`."),
]
Dither = Annotated[bool, _option("Colours", "--dither", help="Mix pixels to hide the banding.")]
WorkSize = Annotated[
    int | None,
    number(
        "Colours",
        options.WORK_SIZE,
        help="Long side of the downsampled frame that the palette is fitted on;"
        " default 480 in `run`, otherwise 1024.",
    ),
]
Pca = Annotated[
    int | None,
    number(
        "Colours",
        options.COMPONENTS,
        help="Keep N principal components per channel, before clustering.",
    ),
]

Method = Annotated[options.Method, _option("Method", help="How the palette is fitted.")]
Restarts = Annotated[
    int | None, number("Method", options.RESTARTS, help="Starts of k-means, or samples of CLARA.")
]
Tolerance = Annotated[
    float,
    number("Method", options.TOLERANCE, help="Stop when a step gains less of the error than this."),
]
MaxIter = Annotated[int, number("Method", options.MAX_ITER, help="Stop after this many steps.")]
Fuzziness = Annotated[
    float, number("Method", options.FUZZINESS, help="The exponent of fuzzy c-means.")
]
Cutoff = Annotated[
    float, number("Method", options.CUTOFF, help="Fuzzy memberships below this count as none.")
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
    Path | None,
    _option("Machines", metavar="FILE", help="More makes, series and liveries, in TOML."),
]
Weights = Annotated[
    Path | None,
    _option(
        "Machines",
        metavar="FOLDER",
        help="Take the models from this folder of `livecam weights`, and download nothing.",
    ),
]

View = Annotated[options.View, _option("Picture", help="What is shown and saved.")]
Effects = Annotated[
    list[options.Effect] | None,
    _option("Picture", "--effect", help="Mark these too; may be repeated."),
]
TrayModel = Annotated[
    Path | None,
    _option("Tray", metavar="FILE", help="A model from `livecam tray train` or `tray group`."),
]
Scale = Annotated[
    float | None, number("Tray", options.SCALE, help="Pixels to the millimetre, for true sizes.")
]
SameCamera = Annotated[
    bool,
    _option("Tray", "--same-camera", help="Camera and distance are as for the model: use sizes."),
]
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
    _option(
        "Saving",
        metavar="N|WxH",
        callback=clip_size,
        help="Long side of what is saved, or its exact size.",
    ),
]
Crf = Annotated[
    int, number("Saving", options.CRF, help="A clip's quality: lower is better and larger.")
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
    int | None, number("Workers", options.JOBS, "-j", "--jobs", help="Cores to use; default all.")
]
Scheduler = Annotated[
    str | None, _option("Workers", metavar="ADDRESS", help="Run the tasks on this Dask cluster.")
]

Start = Annotated[
    str | None,
    _option(
        "Source",
        metavar="TIME",
        callback=lambda text: seconds("--start", text) or 0.0,
        help="Begin here: seconds or MM:SS.",
    ),
]
Duration = Annotated[
    str | None,
    _option(
        "Source",
        metavar="TIME",
        callback=lambda text: seconds("--duration", text),
        help="Stop after this long.",
    ),
]
CameraSize = Annotated[
    str | None,
    _option(
        "Source",
        metavar="WxH",
        callback=lambda text: width_and_height("--size", text),
        help="Ask a camera for this size.",
    ),
]
Fps = Annotated[
    float | None,
    _option("Source", metavar="N", help="Ask a camera for this rate, or play a folder at it."),
]
Trust = Annotated[
    str | None,
    _option("Source", metavar="SHA256", help="Accept a camera's own certificate, by fingerprint."),
]


def output(help: str) -> Any:
    return _option("Saving", "-o", "--output", metavar="PATH", help=help)


def palette_group(
    colors: Colors = DEFAULT_COLORS,
    quality: Quality = options.QUALITY.default,
    color_model: ColorModel = None,
    work_size: WorkSize = None,
    method: Method = options.Method.KMEANS,
    restarts: Restarts = None,
    tolerance: Tolerance = options.TOLERANCE.default,
    max_iter: MaxIter = options.MAX_ITER.default,
    fuzziness: Fuzziness = options.FUZZINESS.default,
    cutoff: Cutoff = options.CUTOFF.default,
) -> None:
    """The fields of `Recipe`."""


def machine_group(
    brands: Brands = "", model: Model = None, liveries: Liveries = None, weights: Weights = None
) -> None:
    """The arguments of `Detector.load`."""


def tray_group(
    tray_model: TrayModel = None, scale: Scale = None, same_camera: SameCamera = False
) -> None:
    """The arguments of `tray.counting.Sorter`."""


def worker_group(jobs: Jobs = None, scheduler: Scheduler = None) -> None:
    """The arguments of `open_workers`."""


def taking[Command: Callable[..., Any]](
    *groups: Callable[..., Any],
) -> Callable[[Command], Command]:
    """Give a command the parameters of these functions too. They arrive in its `**` argument."""

    def extend(command: Any) -> Any:
        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for function in (*groups, command)
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind != parameter.VAR_KEYWORD
        ]
        command.__signature__ = inspect.Signature(parameters)
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return extend
