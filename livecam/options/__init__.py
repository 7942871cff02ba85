"""Every option, declared once. This is light enough for `--help` to import.

A group's docstring is the heading of its options in `--help`. Everyday options come before all.
"""

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cached_property
from pathlib import Path

from livecam.errors import UsageError
from livecam.options.declaring import OneOf, Options, Range, option
from livecam.options.points import NamedPoints, Points, ignored_areas, named_points

PathLike = str | os.PathLike[str]

COLORS = Range("colors", 2, 256)
COMPONENTS = Range("PCA components", 1, 1024)
QUALITY = Range("quality", 10.0, 60.0)

PASSWORD_VARIABLE = "LIVECAM_PASSWORD"
DEFAULT_COMPONENTS = 14
_USUAL_HUD = "names,palette,info,inset,areas"
POSTER_WORK_SIZE = 360
VIDEO_WORK_SIZE = 480
STILL_WORK_SIZE = 1024

# `--help` lists these options first, and then the others under these headings.
EVERYDAY = (
    *("output", "clips", "colors", "style", "view", "hud", "brands", "since", "until", "model"),
    *("groups", "only", "host", "port", "no_window", "force"),
)
HEADINGS = (
    *("Saving", "Pictures and GIFs", "Camera or video", "What is drawn", "Areas and lines"),
    *("Colours", "Naming machines", "Effects", "Clips", "Page", "Grouping", "Learning"),
    *("Seeds on a tray", "Measures", "Sharing the work", "How the colours are chosen (advanced)"),
)


class DetectorKind(StrEnum):
    MODEL = "model"
    CLASSIC = "classic"
    OFF = "off"


class Method(StrEnum):
    KMEANS = "kmeans"
    CLARA = "clara"
    FUZZY = "fuzzy"
    AGGLOMERATIVE = "agglomerative"
    DIVISIVE = "divisive"


class Style(StrEnum):
    POSTER = "poster"
    PLAIN = "plain"


class CountRule(StrEnum):
    AUTO = "auto"
    SILHOUETTE = "silhouette"


class Effect(StrEnum):
    EDGES = "edges"
    CORNERS = "corners"
    FACES = "faces"
    TRAY = "tray"


class Learner(StrEnum):
    BEST = "best"
    SVM = "svm"
    NETWORK = "network"


class Format(StrEnum):
    PNG = "png"
    GIF = "gif"
    JPG = "jpg"
    MP4 = "mp4"


class HudPart(StrEnum):
    NAMES = "names"
    PALETTE = "palette"
    INFO = "info"
    INSET = "inset"
    CLOCK = "clock"
    AREAS = "areas"


class View(StrEnum):
    QUANTIZED = "quantized"
    SPLIT = "split"
    ORIGINAL = "original"


def checked_colors(value: object) -> int | str:
    if isinstance(value, str) and value in CountRule:
        return value
    try:
        return COLORS(value)
    except UsageError:
        wanted = f"a whole number {COLORS}, auto or silhouette"
        raise UsageError(f"colors must be {wanted}, not {value!r}") from None


def _names(names: Iterable[str]) -> tuple[str, ...]:
    """From a list, or from one text with commas."""
    if isinstance(names, str):
        return tuple(name for name in names.split(",") if name.strip())
    return tuple(names)


def _effects(names: Iterable[str]) -> tuple[Effect, ...]:
    return tuple(map(OneOf("effect", Effect), _names(names)))


def _hud_parts(names: Iterable[str] | bool | None) -> tuple[HudPart, ...]:
    if not isinstance(names, Iterable):
        names = _USUAL_HUD if names else ()
    check = OneOf("a part of the HUD", HudPart)
    return tuple(check(name.strip().lower()) for name in _names(names))


def _start(seconds: float) -> float:
    if not 0 <= seconds < math.inf:
        raise UsageError(f"start must be 0 seconds or more, not {seconds}")
    return seconds


def _positive(name: str) -> Callable[[float], float]:
    def checked(value: float) -> float:
        if not 0 < value < math.inf:
            raise UsageError(f"{name} must be more than 0, not {value}")
        return value

    return checked


@dataclass(frozen=True, kw_only=True)
class MethodOptions(Options):
    """How the colours are chosen (advanced)"""

    method: str = option(Method.KMEANS, "The way of choosing the colours.", OneOf("method", Method))
    restarts: int | None = option(
        None,
        "How many tries kmeans or clara makes. The best one is kept.",
        Range("restarts", 1, 1000),
    )
    tolerance: float = option(
        1e-3,
        "Stop when a step lowers the error by less than this share.",
        Range("tolerance", 0.0, 1.0),
    )
    max_iter: int = option(100, "Stop after this many steps.", Range("max iter", 1, 10_000))
    fuzziness: float = option(
        2, "For the method fuzzy: how widely a pixel is shared.", Range("fuzziness", 1.05, 10.0)
    )
    cutoff: float = option(
        0,
        "For the method fuzzy: a pixel's share in a colour is ignored below this.",
        Range("cutoff", 0.0, 1.0),
    )
    seed: int = option(0, "Another number gives other random choices.", Range("seed", 0, 2**32 - 1))

    @property
    def warm_starts(self) -> bool:
        """k-means follows a video. Any other method is fitted afresh, now and then."""
        return self.method == Method.KMEANS

    @property
    def tunes_search(self) -> bool:
        search = self.restarts, self.tolerance, self.max_iter
        return search != (None, MethodOptions.tolerance, MethodOptions.max_iter)


@dataclass(frozen=True, kw_only=True)
class PaletteOptions(MethodOptions):
    """Colours"""

    colors: int | str = option(
        7,
        "The number of colours, from 2 to 256. auto takes as many as --quality needs, and"
        " silhouette as many as stand clearly apart.",
        checked_colors,
        "N|auto|silhouette",
        flags=("-k", "--colors"),
    )
    style: str | None = option(
        None,
        "poster has smooth shapes and keeps the machine's paint true. plain gives each pixel its"
        " nearest colour. The default is poster in `run`, `scan` and `reel`, and plain elsewhere.",
        OneOf("style", Style),
    )
    use_palette: PathLike | Sequence[str] | None = option(
        None, "Use your own colours, from this .hex, .json or .gpl file."
    )
    quality: float = option(
        30,
        "How close to the original -k auto must come, in decibels (PSNR). Higher is closer.",
        QUALITY,
    )
    color_model: PathLike | None = option(
        None, "Let -k auto follow your own taste, from `livecam fit-colors`."
    )
    work_size: int | None = option(
        None,
        "The colours are chosen on a small copy of the picture. This is its long side in pixels."
        f" The default is {POSTER_WORK_SIZE} for a poster, {VIDEO_WORK_SIZE} for other video"
        f" and {STILL_WORK_SIZE} for a picture.",
        Range("work size", 8, 16_384),
    )


@dataclass(frozen=True, kw_only=True)
class DetectorOptions(Options):
    """Naming machines"""

    brands: Iterable[str] = option(
        (), "The makes that you expect. No other make is named.", _names, "A,B"
    )
    model: PathLike | None = option(
        None, "Also know the machines that `livecam teach` saved in this file."
    )
    liveries: PathLike | None = option(
        None, "A TOML file with more makes and their usual paint colours."
    )
    weights: PathLike | None = option(
        None,
        "Download nothing, and use this folder, which `livecam weights` has filled.",
        metavar="FOLDER",
    )


@dataclass(frozen=True, kw_only=True)
class TrayOptions(Options):
    """Seeds on a tray"""

    tray_model: PathLike | None = option(
        None, "Sort the objects with this file from `livecam tray train` or `tray group`."
    )
    scale: float | None = option(
        None,
        "How many pixels make one millimetre. This gives true sizes.",
        Range("scale", 0.001, 100_000.0),
    )
    coin: float | None = option(
        None,
        "Get true sizes from a coin in the picture. Give its width in millimetres.",
        Range("coin", 5.0, 100.0),
    )
    same_camera: bool = option(
        False, "Also sort by size. The camera and its distance must be the same as in training."
    )


@dataclass(frozen=True, kw_only=True)
class AreaOptions(Options):
    """Areas and lines"""

    ignore: Iterable[Points] = option(
        (),
        "Leave out the machines that stand in this area. POINTS is x,y,x,y,... where 0,0 is the top"
        " left corner and 1,1 the bottom right. Two points make a rectangle. You can repeat it.",
        ignored_areas,
        "POINTS",
        repeats=True,
    )
    zones: NamedPoints = option(
        (),
        "Note which machines stand in this area. You can repeat it.",
        named_points("zone"),
        "NAME=POINTS",
        flags=("--zone",),
        repeats=True,
    )
    lines: NamedPoints = option(
        (),
        "Count the machines that cross this line. Give its top end first, and a machine that goes"
        " from left to right counts as in. You can repeat it.",
        named_points("line"),
        "NAME=POINTS",
        flags=("--line",),
        repeats=True,
    )


@dataclass(frozen=True, kw_only=True)
class PipelineOptions(AreaOptions, TrayOptions, DetectorOptions, PaletteOptions):
    """Effects"""

    pca: int | None = option(
        None,
        "First blur the picture by keeping only its N strongest patterns (the components of PCA).",
        COMPONENTS,
    )
    detector: str = option(
        DetectorKind.MODEL,
        "How machines are named. classic is a simple rule on the colours, and off is quickest.",
        OneOf("detector", DetectorKind),
    )
    effects: Iterable[str] = option(
        (),
        "Also mark these in the picture. You can repeat it.",
        _effects,
        "|".join(Effect),
        flags=("--effect",),
        repeats=True,
    )

    def __post_init__(self) -> None:
        """The classic rule, other methods and a chosen k all make promises of a plain palette."""
        super().__post_init__()
        if self.style is None:
            is_usual = self.warm_starts and isinstance(self.colors, int)
            is_poster = is_usual and self.detector != DetectorKind.CLASSIC
            object.__setattr__(self, "style", Style.POSTER if is_poster else Style.PLAIN)


@dataclass(frozen=True, kw_only=True)
class SourceOptions(Options):
    """Camera or video"""

    start: float = option(
        0.0, "Start at this time in the video, in seconds or as MM:SS.", _start, "TIME"
    )
    duration: float | None = option(None, "Stop after this long.", _positive("duration"), "TIME")
    size: tuple[int, int] | None = option(
        None, "Ask the camera for this size, such as 1280x720.", metavar="WxH"
    )
    fps: float | None = option(
        None,
        "Frames a second: ask the camera for this, or show a folder of pictures at it.",
        _positive("fps"),
    )
    trust: str | None = option(
        None,
        "Trust a camera that has made its own certificate. The error message gives the value.",
        metavar="SHA256",
    )


@dataclass(frozen=True, kw_only=True)
class RenderOptions(Options):
    """What is drawn"""

    view: str = option(
        View.QUANTIZED,
        "Show the picture in few colours (quantized), beside the original, or as it is.",
        OneOf("view", View),
    )
    mirror: bool = option(False, "Flip the picture like a mirror. Text stays readable.")
    hud: Iterable[str] | bool | None = option(
        _USUAL_HUD,
        f"What to draw over the picture. Choose from {', '.join(HudPart)}.",
        _hud_parts,
        "A,B",
    )
    no_hud: bool = option(False, "Draw no names or figures over the picture.")

    @cached_property
    def parts(self) -> tuple[HudPart, ...]:
        return () if self.no_hud else _hud_parts(self.hud)


@dataclass(frozen=True, kw_only=True)
class ForceOption(Options):
    """Saving"""

    force: bool = option(False, "Replace files that already exist. An input is never replaced.")


@dataclass(frozen=True, kw_only=True)
class OutputOptions(ForceOption):
    """Saving"""

    output_size: tuple[int, int] | int | None = option(
        None,
        "The size to save at: the long side in pixels, or a size such as 1280x720.",
        metavar="N|WxH",
    )
    # 0 is lossless, in a profile that browsers do not play.
    crf: int = option(
        23,
        "The quality of a saved video. A lower number gives a better and larger file.",
        Range("crf", 1, 51),
    )


@dataclass(frozen=True, kw_only=True)
class WorkerOptions(Options):
    """Sharing the work"""

    jobs: int | None = option(
        None,
        "How many processor cores to use. The default is all.",
        Range("jobs", 1, 1024),
        flags=("-j", "--jobs"),
    )
    scheduler: str | None = option(
        None,
        "Share the work between computers, through the Dask scheduler at this address.",
        metavar="ADDRESS",
    )


@dataclass(frozen=True, kw_only=True)
class ProcessOptions(SourceOptions, PipelineOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class RunOptions(WorkerOptions, OutputOptions, RenderOptions, ProcessOptions):
    """Saving"""

    output: Path | None = option(
        None,
        "Save the result as a video (.mp4), as a picture, or into a folder.",
        metavar="PATH",
        flags=("-o", "--output"),
    )
    log: Path | None = option(
        None, "Write one line of JSON for each frame into this file. With - it is printed."
    )
    record_sightings: Path | None = option(
        None, "List each machine in this folder, with a clip of it.", metavar="FOLDER"
    )
    no_window: bool = option(
        False, "Open no window. A video is then processed as fast as possible."
    )

    @property
    def saves(self) -> bool:
        return bool(self.output or self.log or self.record_sightings)


@dataclass(frozen=True, kw_only=True)
class ClipOptions(OutputOptions, RenderOptions):
    """Clips"""

    view: str = RenderOptions.shared("view", View.ORIGINAL)
    colors: int | str = PaletteOptions.shared("colors")
    style: str | None = PaletteOptions.shared("style")
    use_palette: PathLike | Sequence[str] | None = PaletteOptions.shared("use_palette")
    pca: int | None = PipelineOptions.shared("pca")


@dataclass(frozen=True, kw_only=True)
class ScanOptions(WorkerOptions, ClipOptions, AreaOptions, DetectorOptions):
    """Areas and lines"""

    clips: bool = option(
        False, "Also save a clip of each sighting, with the machine's name drawn in."
    )
    no_areas: bool = option(False, "Forget the areas and lines that the folder remembers.")


@dataclass(frozen=True, kw_only=True)
class ReelOptions(ClipOptions):
    brands: Iterable[str] = option(
        (), "Take only the sightings with these makes or names.", _names, "A,B"
    )
    since: str | date | None = option(
        None,
        "Start at this day (2026-08-01), moment (2026-08-01T14:30), time of day (14:30) or second"
        " of each video (90).",
        metavar="WHEN",
        flags=("--from",),
    )
    until: str | date | None = option(
        None,
        "End here. It is written like --from, and a day counts to its end.",
        metavar="WHEN",
        flags=("--to",),
    )


@dataclass(frozen=True, kw_only=True)
class PageOptions(Options):
    """Page"""

    host: str = option(
        "127.0.0.1",
        "Where the page can be opened. 0.0.0.0 lets phones in, and needs a password in the"
        f" environment variable {PASSWORD_VARIABLE}.",
        metavar="ADDRESS",
    )
    port: int = option(
        8750,
        "The number at the end of the page's address. 0 takes any free one.",
        Range("port", 0, 65_535),
    )
    hostnames: Iterable[str] = option(
        (), "Other names under which the page is opened, such as a proxy's.", _names, "A,B"
    )


@dataclass(frozen=True, kw_only=True)
class ServeOptions(PageOptions):
    """Naming machines"""

    weights: PathLike | None = DetectorOptions.shared("weights")


@dataclass(frozen=True, kw_only=True)
class DrawOptions(RenderOptions):
    output_size: tuple[int, int] | int | None = OutputOptions.shared("output_size")


@dataclass(frozen=True, kw_only=True)
class ConvertOptions(OutputOptions, WorkerOptions, PaletteOptions):
    """Pictures and GIFs"""

    pca: int | None = PipelineOptions.shared("pca")
    dither: bool = option(False, "Mix pixels of two colours, so that smooth areas show no stripes.")
    format: str | None = option(
        None,
        "The kind of file to save in a folder. The default is png, and gif for videos.",
        OneOf("format", Format),
    )
    palette: PathLike | None = option(
        None,
        "Also save the colours: in this file, or in a file of this kind beside each result.",
        metavar="FILE|hex|json|gpl",
    )

    start: float = SourceOptions.shared("start")
    duration: float | None = SourceOptions.shared("duration")
    fps: float = option(50, "The most frames a second that a GIF gets.", Range("fps", 0.01, 1000.0))


@dataclass(frozen=True, kw_only=True)
class StudyOptions(ForceOption, DetectorOptions, PaletteOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class IdentifyOptions(ForceOption, DetectorOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class TeachOptions(ForceOption):
    """Naming machines"""

    only: bool = option(False, "Know only these names, and none of the built-in makes.")
    weights: PathLike | None = DetectorOptions.shared("weights")


@dataclass(frozen=True, kw_only=True)
class CountOptions(ForceOption, TrayOptions):
    """Measures"""

    profile: bool = option(
        False, "Add 100 numbers to the table that describe each object's outline."
    )


@dataclass(frozen=True, kw_only=True)
class SampleOptions(Options):
    """Measures"""

    features: Iterable[str] | None = option(
        None,
        "What to compare: size, shape, color or profile. The default is the first three.",
        metavar="A,B",
    )
    class_column: str | None = option(
        None,
        "The column of the table that names each row's class. The default is Class.",
        metavar="NAME",
    )
    scale: float | None = TrayOptions.shared("scale")
    coin: float | None = TrayOptions.shared("coin")


@dataclass(frozen=True, kw_only=True)
class GroupOptions(ForceOption, SampleOptions):
    """Grouping"""

    groups: int | None = option(
        None,
        "How many groups to make. The default is as many as stand clearly apart.",
        Range("groups", 2, 100),
    )
    save_model: PathLike | None = option(
        None, "Save the groups in this file, for use with --tray-model."
    )


@dataclass(frozen=True, kw_only=True)
class TrainOptions(ForceOption, SampleOptions):
    """Learning"""

    learner: str = option(
        Learner.BEST,
        "The way of learning. best tries both, and keeps the better one.",
        OneOf("learner", Learner),
    )
    folds: int = option(
        5, "For testing, the examples are split into this many parts.", Range("folds", 2, 20)
    )


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(SampleOptions, TrayOptions):
    """Learning"""

    learner: str = TrainOptions.shared("learner")
    folds: int | None = TrainOptions.shared("folds", None)
