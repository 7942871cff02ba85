"""The one loop. `run`, `demo`, `scan` and `process` all send their frames through a Pipeline."""

import logging
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from livecam.color.pca import PcaCompressor
from livecam.color.quantizer import Quantizer
from livecam.color.recipe import Recipe
from livecam.effects import Effects
from livecam.errors import UsageError, WeightsError
from livecam.frame import Frame, FrameResult, PcaFigures
from livecam.images import Colors, Size, bgr_color
from livecam.machines import paint
from livecam.machines.classic import classic_verdict
from livecam.machines.machine import Machine
from livecam.options import (
    WORK_SIZE,
    DetectorKind,
    checked_choice,
    from_options,
    picked,
)
from livecam.progress import Progress, logged_progress
from livecam.sources import Location, open_source
from livecam.sources.skimming import Skimmer
from livecam.sources.source import Source

if TYPE_CHECKING:
    from livecam.machines.detector import Detector
    from livecam.machines.tracking.lookahead import Lookahead
    from livecam.machines.tracking.tracker import Tracker

MOST_RESERVED = 2
# Paints closer than this share one place in the palette.
_SAME_PAINT = 40

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Settings(Recipe):
    pca: int | None = None
    detector: str = DetectorKind.MODEL
    brands: Iterable[str] = ()
    model: str | os.PathLike[str] | None = None
    liveries: str | os.PathLike[str] | None = None
    weights: str | os.PathLike[str] | None = None
    effects: Iterable[str] = ()
    tray_model: str | os.PathLike[str] | None = None
    scale: float | None = None
    same_camera: bool = False


class Pipeline:
    def __init__(
        self,
        settings: Settings,
        source: Source | None = None,
        *,
        watched: bool = False,
        saved: bool = True,
        names_needed: bool = False,
        progress: Progress = logged_progress,
    ) -> None:
        """Frames of a live `source` wait for no slow work. `watched` ones wait only for the
        detector, and unless they are `saved`, not for its last word. Without the models' weights
        nothing is named, which is an error if `names_needed`."""
        live = source is not None and source.reader.live
        checked_choice("detector", settings.detector, DetectorKind)
        self.settings, self._hurried = settings, live or watched
        tray = {name: getattr(settings, name) for name in ("tray_model", "scale", "same_camera")}
        self.effects = Effects(settings.effects, tray, self._hurried)
        self._start_colors()
        self._detector: Detector | None = None
        self._tracker: Tracker | Lookahead | None = None
        if settings.detector == DetectorKind.MODEL:
            self._detector = _detector_for(settings, live, names_needed, progress)
            if self._detector:
                self._tracker = _tracker_for(self._detector, source, watched and not saved)
        elif names_needed:
            raise UsageError(f"sightings need the detector `model`, not `{settings.detector}`")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._tracker:
            self._tracker.close()

    @property
    def hindrance(self) -> str | None:
        """Why no machine can be named just now, in words for the screen."""
        if self.settings.detector != DetectorKind.MODEL or (
            self._detector and self._detector.can_name
        ):
            return None
        if self._detector and self._detector.models.is_fetching:
            return "Downloading the models for names"
        return "No weights, so no names: see the terminal"

    def warm_up(self) -> FrameResult:
        """Load the kernels on a made-up frame, so that a live source does not wait for them."""
        frame = Frame(np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8), 0.0)
        if self._detector:
            self._detector.warm_up(frame.image)
        self._start_colors(background=False)
        self.colored(frame, [])
        result = self.colored(frame, [])
        self._start_colors()
        return result

    def is_ready(self, frame: Frame, patience: float) -> bool:
        """Whether `step` would not wait for a file's detection, which runs ahead of it."""
        return self._tracker is None or self._tracker.is_ready(frame, patience)

    def preview(self, frame: Frame) -> FrameResult:
        """Something to show meanwhile. It leaves the palette of the frames to come alone."""
        return FrameResult(frame, Quantizer(self.colors).quantize(frame.image))

    def step(self, frame: Frame) -> FrameResult:
        if frame.picture is not None:
            self._start_colors(background=False)
        return self.colored(frame, self.machines(frame))

    def machines(self, frame: Frame) -> list[Machine]:
        if frame.picture is not None:
            return self._detector.identify(frame.image) if self._detector else []
        return self._tracker.update(frame) if self._tracker else []

    @property
    def colors(self) -> int:
        """The palette's size, also where it is chosen."""
        return self._quantizer.colors

    def change(self, colors: int | str, pca: int | None, paused: bool = False) -> None:
        self.settings = replace(self.settings, colors=colors, pca=pca)
        self._start_colors(background=not paused)

    def colored(self, frame: Frame, machines: list[Machine]) -> FrameResult:
        """The colours and the effects, which a paused frame goes through again after a change."""
        image, figures = frame.image, None
        if pca := self._pca:
            image = pca.compress(image)
            figures = PcaFigures(pca.components, pca.variance_kept, pca.ratio)
        # Other methods make promises about their colours, and `auto` about a picture's error.
        promised = frame.picture is not None and isinstance(self.settings.colors, str)
        places = min(MOST_RESERVED, self.colors // 3) * (self.settings.warm_starts and not promised)
        quantization = self._quantizer.quantize(image, reserved_paints(machines, places))
        classic = self.settings.detector == DetectorKind.CLASSIC
        verdict = classic_verdict(quantization.palette) if classic else None
        return FrameResult(
            frame, quantization, machines, verdict, figures, self.effects.find(frame)
        )

    def _start_colors(self, background: bool = True) -> None:
        recipe = picked(Recipe, vars(self.settings))
        recipe["work_size"] = self.settings.work_size or WORK_SIZE.default
        self._quantizer = Quantizer(**recipe, background=background and self._hurried)
        self._pca = None if self.settings.pca is None else PcaCompressor(self.settings.pca)


def _detector_for(
    settings: Settings, live: bool, needed: bool, progress: Progress
) -> "Detector | None":
    from livecam.machines.detector import Detector

    chosen = settings.model, settings.brands, settings.liveries, settings.weights
    if live and not needed:  # A camera's picture does not wait for a download.
        detector = Detector.open(*chosen)
        detector.models.fetch_in_background()
        return detector
    try:
        return Detector.load(*chosen, progress, names_needed=needed)
    except WeightsError as error:
        if needed:
            raise
        log.warning("No machines will be found or named: %s", error)
        return None


def _tracker_for(
    detector: "Detector", source: Source | None, hurried: bool
) -> "Tracker | Lookahead":
    from livecam.machines.tracking.lookahead import Lookahead
    from livecam.machines.tracking.tracker import Tracker

    if source is None or source.reader.address is None:
        return Tracker(detector, live=source is not None and source.reader.live)
    end = source.start + (source.duration or math.inf)
    return Lookahead(detector, partial(Skimmer.until, source.reader.address, end), hurried)


def reserved_paints(machines: list[Machine], places: int) -> Colors:
    """Each machine's body before any machine's trim. Greys find a place by themselves."""
    ranked = sorted(
        (rank, order, bgr_color(color))
        for order, machine in enumerate(machines)
        for rank, color in enumerate(machine.paint)
    )
    chosen = np.empty((0, 3), np.uint8)
    for *_, bgr in ranked:
        color = np.array([bgr], np.uint8)
        new = (np.linalg.norm(chosen - color.astype(float), axis=1) > _SAME_PAINT).all()
        if len(chosen) < places and new and paint.is_paint(color)[0]:
            chosen = np.concatenate([chosen, color])
    return chosen


def process(
    source: Location = 0,
    *,
    start: float = 0.0,
    duration: float | None = None,
    size: Size | None = None,
    fps: float | None = None,
    trust: str | None = None,
    **settings: Any,
) -> Iterator[FrameResult]:
    """The whole pipeline as a generator. `settings` are the fields of `Settings`."""
    given = from_options(Settings, "process", settings)
    with (
        open_source(
            source, start=start, duration=duration, size=size, fps=fps, trust=trust
        ) as frames,
        Pipeline(given, frames) as pipeline,
    ):
        yield from map(pipeline.step, frames)
