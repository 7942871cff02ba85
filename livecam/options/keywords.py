"""The options as keyword arguments, for type checkers and editors.

Python cannot derive these from the dataclasses, so a test keeps the two in step.
"""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import TypedDict

from livecam.options import PathLike
from livecam.options.points import NamedPoints, Points


class QuantizerKeywords(TypedDict, total=False):
    method: str
    restarts: int | None
    tolerance: float
    max_iter: int
    fuzziness: float
    cutoff: float
    quality: float
    color_model: PathLike | None
    style: str | None
    use_palette: PathLike | Sequence[str] | None


class FitKeywords(QuantizerKeywords, total=False):
    seed: int
    work_size: int | None


class PaletteKeywords(FitKeywords, total=False):
    colors: int | str


class DetectorKeywords(TypedDict, total=False):
    brands: Iterable[str]
    model: PathLike | None
    liveries: PathLike | None
    weights: PathLike | None


class TrayKeywords(TypedDict, total=False):
    tray_model: PathLike | None
    scale: float | None
    coin: float | None
    same_camera: bool


class AreaKeywords(TypedDict, total=False):
    ignore: Iterable[Points]
    zones: NamedPoints
    lines: NamedPoints


class PipelineKeywords(AreaKeywords, PaletteKeywords, DetectorKeywords, TrayKeywords, total=False):
    pca: int | None
    detector: str
    effects: Iterable[str]


class SourceKeywords(TypedDict, total=False):
    start: float
    duration: float | None
    size: tuple[int, int] | None
    fps: float | None
    trust: str | None


class ProcessKeywords(PipelineKeywords, SourceKeywords):
    pass


class _Force(TypedDict, total=False):
    force: bool


class _WorkerKeywords(TypedDict, total=False):
    jobs: int | None
    scheduler: str | None


class _SizeKeyword(TypedDict, total=False):
    output_size: tuple[int, int] | int | None


class OutputKeywords(_SizeKeyword, _Force, total=False):
    crf: int


class DrawKeywords(_SizeKeyword, total=False):
    view: str
    mirror: bool
    hud: Iterable[str] | bool | None
    no_hud: bool


class _ClipKeywords(DrawKeywords, OutputKeywords, total=False):
    colors: int | str
    style: str | None
    use_palette: PathLike | Sequence[str] | None
    pca: int | None


class ScanKeywords(DetectorKeywords, AreaKeywords, _ClipKeywords, _WorkerKeywords, total=False):
    clips: bool
    no_areas: bool


class ReelKeywords(_ClipKeywords, total=False):
    brands: Iterable[str]
    since: str | date | None
    until: str | date | None


class ConvertKeywords(PaletteKeywords, OutputKeywords, _WorkerKeywords, total=False):
    pca: int | None
    dither: bool
    format: str | None
    palette: PathLike | None
    start: float
    duration: float | None
    fps: float


class StudyKeywords(PaletteKeywords, DetectorKeywords, _Force):
    pass


class TeachKeywords(_Force, total=False):
    only: bool
    weights: PathLike | None


class CountKeywords(TrayKeywords, _Force, total=False):
    profile: bool


class _SampleKeywords(TypedDict, total=False):
    features: Iterable[str] | None
    class_column: str | None
    scale: float | None
    coin: float | None


class GroupKeywords(_SampleKeywords, _Force, total=False):
    groups: int | None
    save_model: PathLike | None


class TrainKeywords(_SampleKeywords, _Force, total=False):
    learner: str
    folds: int


class EvaluateKeywords(_SampleKeywords, TrayKeywords, total=False):
    learner: str
    folds: int | None
