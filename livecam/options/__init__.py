"""Every option, declared once. This is light enough for `--help` to import.

A group's docstring is the heading of its options in `--help`.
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
    """Method"""

    method: str = option(Method.KMEANS, "How the palette is fitted.", OneOf("method", Method))
    restarts: int | None = option(
        None, "Starts of k-means, or samples of CLARA.", Range("restarts", 1, 1000)
    )
    tolerance: float = option(
        1e-3, "Stop when a step gains less of the error than this.", Range("tolerance", 0.0, 1.0)
    )
    max_iter: int = option(100, "Stop after this many steps.", Range("max iter", 1, 10_000))
    fuzziness: float = option(2, "The exponent of fuzzy c-means.", Range("fuzziness", 1.05, 10.0))
    cutoff: float = option(
        0, "Fuzzy memberships below this count as none.", Range("cutoff", 0.0, 1.0)
    )
    seed: int = option(0, "Another seed gives other random starts.", Range("seed", 0, 2**32 - 1))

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
        "Palette size, from 2 to 256. auto aims at --quality.",
        checked_colors,
        "N|auto|silhouette",
        flags=("-k", "--colors"),
    )
    style: str | None = option(
        None,
        "poster has smooth shapes and favours the machine's paint; plain gives each pixel its"
        " nearest colour. Default: poster in `run`, `scan` and `reel`, otherwise plain.",
        OneOf("style", Style),
    )
    use_palette: PathLike | Sequence[str] | None = option(
        None, "Use the colours of this .hex, .json or .gpl file, and fit none."
    )
    quality: float = option(30, "The PSNR in dB that -k auto must reach.", QUALITY)
    color_model: PathLike | None = option(None, "For -k auto, a model from `livecam fit-colors`.")
    work_size: int | None = option(
        None,
        "Long side of the downsampled frame that the palette is fitted on;"
        f" default {POSTER_WORK_SIZE} for a poster, {VIDEO_WORK_SIZE} for video,"
        f" otherwise {STILL_WORK_SIZE}.",
        Range("work size", 8, 16_384),
    )


@dataclass(frozen=True, kw_only=True)
class DetectorOptions(Options):
    """Machines"""

    brands: Iterable[str] = option((), "Only these brands are expected here.", _names, "A,B")
    model: PathLike | None = option(None, "A model from `livecam teach`.")
    liveries: PathLike | None = option(None, "More makes, series and liveries, in TOML.")
    weights: PathLike | None = option(
        None,
        "Take the models from this folder of `livecam weights`, and download nothing.",
        metavar="FOLDER",
    )


@dataclass(frozen=True, kw_only=True)
class TrayOptions(Options):
    """Tray"""

    tray_model: PathLike | None = option(None, "A model from `livecam tray train` or `tray group`.")
    scale: float | None = option(
        None, "Pixels to the millimetre, for true sizes.", Range("scale", 0.001, 100_000.0)
    )
    coin: float | None = option(
        None,
        "The diameter in millimetres of a coin that lies in the picture, in place of --scale.",
        Range("coin", 5.0, 100.0),
    )
    same_camera: bool = option(False, "Camera and distance are as for the model: use sizes.")


@dataclass(frozen=True, kw_only=True)
class AreaOptions(Options):
    """Areas"""

    ignore: Iterable[Points] = option(
        (),
        "Machines that stand in this area do not count; may be repeated. POINTS is x,y,x,y,... in"
        " fractions of the frame: a rectangle's two corners, or a polygon's.",
        ignored_areas,
        "POINTS",
        repeats=True,
    )
    zones: NamedPoints = option(
        (),
        "Note which machines stand in this area; may be repeated.",
        named_points("zone"),
        "NAME=POINTS",
        flags=("--zone",),
        repeats=True,
    )
    lines: NamedPoints = option(
        (),
        "Count the machines that cross this line; may be repeated. If it is drawn from top to"
        " bottom, left to right is in.",
        named_points("line"),
        "NAME=POINTS",
        flags=("--line",),
        repeats=True,
    )


@dataclass(frozen=True, kw_only=True)
class PipelineOptions(AreaOptions, TrayOptions, DetectorOptions, PaletteOptions):
    """Processing"""

    pca: int | None = option(
        None, "Keep N principal components per channel, before clustering.", COMPONENTS
    )
    detector: str = option(
        DetectorKind.MODEL, "How machines are named.", OneOf("detector", DetectorKind)
    )
    effects: Iterable[str] = option(
        (),
        "Mark these too; may be repeated.",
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
    """Source"""

    start: float = option(0.0, "Begin here: seconds or MM:SS.", _start, "TIME")
    duration: float | None = option(None, "Stop after this long.", _positive("duration"), "TIME")
    size: tuple[int, int] | None = option(None, "Ask a camera for this size.", metavar="WxH")
    fps: float | None = option(
        None, "Ask a camera for this rate, or play a folder at it.", _positive("fps")
    )
    trust: str | None = option(
        None, "Accept a camera's own certificate, by fingerprint.", metavar="SHA256"
    )


@dataclass(frozen=True, kw_only=True)
class RenderOptions(Options):
    """Picture"""

    view: str = option(View.QUANTIZED, "What is shown and saved.", OneOf("view", View))
    mirror: bool = option(False, "Flip the picture, but not the text.")
    hud: Iterable[str] | bool | None = option(
        _USUAL_HUD,
        f"The parts to draw, of {', '.join(HudPart)}.",
        _hud_parts,
        "A,B",
    )
    no_hud: bool = option(False, "Draw none of them.")

    @cached_property
    def parts(self) -> tuple[HudPart, ...]:
        return () if self.no_hud else _hud_parts(self.hud)


@dataclass(frozen=True, kw_only=True)
class ForceOption(Options):
    """Saving"""

    force: bool = option(False, "Replace files that exist; never an input.")


@dataclass(frozen=True, kw_only=True)
class OutputOptions(ForceOption):
    """Saving"""

    output_size: tuple[int, int] | int | None = option(
        None, "Long side of what is saved, or its exact size.", metavar="N|WxH"
    )
    # 0 is lossless, in a profile that browsers do not play.
    crf: int = option(23, "A clip's quality: lower is better and larger.", Range("crf", 1, 51))


@dataclass(frozen=True, kw_only=True)
class WorkerOptions(Options):
    """Workers"""

    jobs: int | None = option(
        None, "Cores to use; default all.", Range("jobs", 1, 1024), flags=("-j", "--jobs")
    )
    scheduler: str | None = option(None, "Run the tasks on this Dask cluster.", metavar="ADDRESS")


@dataclass(frozen=True, kw_only=True)
class ProcessOptions(SourceOptions, PipelineOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class RunOptions(WorkerOptions, OutputOptions, RenderOptions, ProcessOptions):
    """Outputs"""

    output: Path | None = option(
        None,
        "Save as a clip (.mp4) or a picture, or into a folder.",
        metavar="PATH",
        flags=("-o", "--output"),
    )
    log: Path | None = option(None, "One JSON line per frame; - is standard output.")
    record_sightings: Path | None = option(
        None, "List sightings here, and record machines that move.", metavar="FOLDER"
    )
    no_window: bool = option(False, "Open no window; files run flat out.")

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
    """Scanning"""

    clips: bool = option(False, "Also cut an annotated clip of each sighting.")
    no_areas: bool = option(False, "Forget the areas and lines that the folder remembers.")


@dataclass(frozen=True, kw_only=True)
class ReelOptions(ClipOptions):
    """Selection"""

    brands: Iterable[str] = option((), "Only sightings of these makes or names.", _names, "A,B")
    since: str | date | None = option(
        None,
        "From this day (2026-08-01), moment (2026-08-01T14:30), time of day (14:30) or second of"
        " each video (90).",
        metavar="WHEN",
        flags=("--from",),
    )
    until: str | date | None = option(
        None, "Up to this one; a day counts whole.", metavar="WHEN", flags=("--to",)
    )


@dataclass(frozen=True, kw_only=True)
class PageOptions(Options):
    """Page"""

    host: str = option(
        "127.0.0.1",
        "The address to listen on. 0.0.0.0 lets phones in, and needs a password in the environment"
        f" variable {PASSWORD_VARIABLE}.",
        metavar="ADDRESS",
    )
    port: int = option(8750, "0 takes any that is free.", Range("port", 0, 65_535))
    hostnames: Iterable[str] = option(
        (), "Other names under which the page is opened, such as a proxy's.", _names, "A,B"
    )


@dataclass(frozen=True, kw_only=True)
class ServeOptions(PageOptions):
    """Teaching"""

    weights: PathLike | None = DetectorOptions.shared("weights")


@dataclass(frozen=True, kw_only=True)
class DrawOptions(RenderOptions):
    output_size: tuple[int, int] | int | None = OutputOptions.shared("output_size")


@dataclass(frozen=True, kw_only=True)
class ConvertOptions(OutputOptions, WorkerOptions, PaletteOptions):
    """Converting"""

    pca: int | None = PipelineOptions.shared("pca")
    dither: bool = option(False, "Mix pixels to hide the banding.")
    format: str | None = option(
        None, "For a folder; default png, and gif for clips.", OneOf("format", Format)
    )
    palette: PathLike | None = option(
        None,
        "Export the palette: to a file that ends so, or beside each output.",
        metavar="FILE|hex|json|gpl",
    )

    start: float = SourceOptions.shared("start")
    duration: float | None = SourceOptions.shared("duration")
    fps: float = option(50, "At most this rate in a GIF.", Range("fps", 0.01, 1000.0))


@dataclass(frozen=True, kw_only=True)
class StudyOptions(ForceOption, DetectorOptions, PaletteOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class IdentifyOptions(ForceOption, DetectorOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class TeachOptions(ForceOption):
    """Teaching"""

    only: bool = option(False, "Use these names instead of the built-in brands.")
    weights: PathLike | None = DetectorOptions.shared("weights")


@dataclass(frozen=True, kw_only=True)
class CountOptions(ForceOption, TrayOptions):
    """Saving"""

    profile: bool = option(False, "Add each 100-number profile.")


@dataclass(frozen=True, kw_only=True)
class SampleOptions(Options):
    """Samples"""

    features: Iterable[str] | None = option(
        None, "Of size, shape, color and profile; default all but the last.", metavar="A,B"
    )
    class_column: str | None = option(
        None, "A table's column of classes; default Class.", metavar="NAME"
    )
    scale: float | None = TrayOptions.shared("scale")
    coin: float | None = TrayOptions.shared("coin")


@dataclass(frozen=True, kw_only=True)
class GroupOptions(ForceOption, SampleOptions):
    """Grouping"""

    groups: int | None = option(
        None, "How many; by default the best silhouette.", Range("groups", 2, 100)
    )
    save_model: PathLike | None = option(None, "Save the centroids, for --tray-model.")


@dataclass(frozen=True, kw_only=True)
class TrainOptions(ForceOption, SampleOptions):
    """Learning"""

    learner: str = option(
        Learner.BEST, "By default, whichever validates better.", OneOf("learner", Learner)
    )
    folds: int = option(5, "Folds of the cross-validation.", Range("folds", 2, 20))


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(SampleOptions, TrayOptions):
    """Learning"""

    learner: str = TrainOptions.shared("learner")
    folds: int | None = TrainOptions.shared("folds", None)
