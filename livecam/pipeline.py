"""The one loop. `run`, `demo`, `process` and the clips of `scan` all go through a Pipeline."""

import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Protocol, Self, Unpack

import numpy as np

from livecam.color.pca import PcaCompressor
from livecam.color.video.quantizer import VideoQuantizer
from livecam.effects import Effects
from livecam.errors import UsageError
from livecam.frame import Frame
from livecam.imaging.images import Image, resized, size_of
from livecam.machines import paint
from livecam.machines.areas import Areas, AreaWatcher
from livecam.machines.machine import Machine, classic_verdict
from livecam.options import (
    DetectorKind,
    DetectorOptions,
    Method,
    PipelineOptions,
    ProcessOptions,
    Style,
)
from livecam.options.keywords import PipelineKeywords, ProcessKeywords
from livecam.result import FrameResult, PcaFigures
from livecam.runtime.progress import Advance, Progress, logged_progress
from livecam.sources import Location, source_at
from livecam.sources.iterables import FrameMaker, Given, IteratedFrames
from livecam.sources.skimming import Skimmer
from livecam.sources.source import Source

if TYPE_CHECKING:
    from livecam.machines.detector import Detector
    from livecam.sinks.results import Sink

POLL_SECONDS = 0.05
# What two cores can smooth or compress while they also decode and show. Above it, a live frame is
# worked on at half size and enlarged.
LIVE_PIXELS_PER_SECOND = 80e6


class MachineTracker(Protocol):
    """Tells which machines each frame of a video shows."""

    def is_ready(self, frame: Frame, timeout: float, /) -> bool:
        """Whether `update` would not wait."""

    def update(self, frame: Frame, /) -> list[Machine]: ...

    def close(self) -> None: ...


@PipelineOptions.documented
class Pipeline:
    """Quantizes the frames of one video, and tracks and names its machines from frame to frame.

    Args:
        live: No frame waits for the detector, so names come a moment later, as from a camera.
    """

    _tracker: MachineTracker | None

    def __init__(self, *, live: bool = False, **keywords: Unpack[PipelineKeywords]) -> None:
        options = PipelineOptions.from_keywords("Pipeline", keywords)
        self._set_up(options, real_time=live)
        self._start_detector(live)
        if self._detector:
            self._tracker = _tracker_for(self._detector, None, live, hurried=False)

    @classmethod
    def for_source(
        cls,
        options: PipelineOptions,
        source: Source | None,
        *,
        watched: bool = False,
        saved: bool = True,
        names_needed: bool = False,
        progress: Progress = logged_progress,
    ) -> Self:
        """Frames of a live source wait for no slow work. `watched` ones wait only for the
        detector, and unless they are `saved`, not for its final verdict. Without the models'
        weights nothing is named, which is an error if `names_needed`."""
        live = source is not None and source.reader.live
        pipeline = cls.with_tracker(options, None, real_time=live or watched)
        pipeline._start_detector(live, names_needed, progress)
        if pipeline._detector:
            hurried = watched and not saved
            pipeline._tracker = _tracker_for(pipeline._detector, source, live, hurried)
        return pipeline

    @classmethod
    def with_tracker(
        cls, options: PipelineOptions, tracker: MachineTracker | None, real_time: bool = False
    ) -> Self:
        """The tracker stands in for the detector."""
        pipeline = cls.__new__(cls)
        pipeline._set_up(options, real_time)
        pipeline._tracker = tracker
        return pipeline

    def _set_up(self, options: PipelineOptions, real_time: bool) -> None:
        self.options = options
        self.waiting: Frame | None = None
        """A frame whose machines are not decided yet."""
        self._real_time = real_time
        self._to_frame = FrameMaker()
        self.use_areas(Areas.of(options))
        self.effects = Effects(options, self._real_time)
        self._restart_colors()
        self._detector: Detector | None = None
        self._tracker = None

    def _start_detector(
        self, live: bool, names_needed: bool = False, progress: Progress = logged_progress
    ) -> None:
        if self.options.detector == DetectorKind.MODEL:
            self._detector = _detector_for(self.options, live, names_needed, progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._tracker:
            self._tracker.close()

    @property
    def colors(self) -> int:
        """The palette's size, also where it is chosen."""
        return self._quantizer.colors

    @property
    def why_no_names(self) -> str | None:
        """Why no machine can be named just now, in words for the screen."""
        if self.options.detector != DetectorKind.MODEL:
            return None
        if self._detector and self._detector.can_name:
            return None
        if self._detector and self._detector.models.is_fetching:
            return "Downloading the models for names"
        return "The models for names are missing: see the terminal"

    def results(self, source: Source | IteratedFrames) -> Iterator[FrameResult | None]:
        """Each frame's result. While there is none it gives None now and then, so that the caller
        can attend to keys and signals. After a seek, call it again."""
        while True:
            self.waiting = None
            while not source.wait(POLL_SECONDS):
                yield None
            frame = self.waiting = next(source, None)
            if frame is None:
                return
            while self._tracker and not self._tracker.is_ready(frame, POLL_SECONDS):
                yield None
            yield self.step(frame)

    def run(
        self,
        source: Source,
        sink: "Sink",
        should_stop: Callable[[], object],
        advance: Advance | None = None,
    ) -> None:
        """Write every result into the sink, as fast as they come."""
        for result in self.results(source):
            if result:
                sink.write(result)
                if advance:
                    advance(result.frame.duration)
            if should_stop():
                return

    def step(self, image: Image | Frame, seconds: float | None = None) -> FrameResult:
        """Take the next frame.

        Args:
            image: Height x width x 3, uint8, BGR; or a frame from `open_source`.
            seconds: Its time. By default frames are a 25th of a second apart. A time that goes
                back begins a new scene.
        """
        frame = self._to_frame(image, seconds)
        if frame.picture is None:
            machines = self._tracker.update(frame) if self._tracker else []
        else:
            self._restart_colors(background=False)
            machines = self._detector.identify(frame.image) if self._detector else []
        if self._areas:
            machines = self._areas.update(frame, machines)
        return self.colored(frame, machines)

    def colored(self, frame: Frame, machines: list[Machine]) -> FrameResult:
        """The colours and the effects, which a paused frame goes through again after a change."""
        image, boxes = frame.image, [one.box for one in machines]
        is_halved = self._is_too_much(frame)
        if is_halved:
            image = _halved(image)
            boxes = [(a // 2, b // 2, c // 2, d // 2) for a, b, c, d in boxes]
        figures = None
        if pca := self._pca:
            if is_halved and _pixel_rate(frame) > LIVE_PIXELS_PER_SECOND:
                # It blurs anyway, so halving again loses little.
                image = resized(pca.compress(_halved(image)), size_of(image))
            else:
                image = pca.compress(image)
            figures = PcaFigures(pca.components, pca.variance_kept, pca.ratio)
        reserved = paint.reserved_colors([one.paint for one in machines], self._reserved(frame))
        seconds = frame.duration or 0.04
        quantization = self._quantizer.quantize(image, reserved, machines=boxes, seconds=seconds)
        if is_halved:
            quantization = quantization.doubled()
        verdict = None
        if self.options.detector == DetectorKind.CLASSIC:
            verdict = classic_verdict(quantization.palette)
        marks = self.effects.find(frame)
        report = self._areas.report if self._areas else None
        return FrameResult(frame, quantization, machines, verdict, figures, marks, report)

    def preview(self, frame: Frame) -> FrameResult:
        """Something to show meanwhile. It leaves the palette of the frames to come alone."""
        quick = replace(self.options, colors=self.colors, method=Method.KMEANS)
        return FrameResult(frame, VideoQuantizer(quick).quantize(frame.image))

    def change(self, options: PipelineOptions, paused: bool = False) -> None:
        """Go on with other options for the colours."""
        self.options = options
        self._restart_colors(background=not paused)

    def use_areas(self, areas: Areas) -> None:
        """Go on with other areas. Their totals begin at zero."""
        self._areas = AreaWatcher(areas) if areas else None

    def warm_up(self) -> FrameResult:
        """Load the kernels on a made-up frame, so that a live source does not wait for them."""
        frame = Frame(np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8), 0.0)
        if self._detector:
            self._detector.warm_up(frame.image)
        self._restart_colors(background=False)
        self.colored(frame, [])
        result = self.colored(frame, [])
        result.quantization.doubled()

        self._restart_colors()
        return result

    def _is_too_much(self, frame: Frame) -> bool:
        width, height = size_of(frame.image)
        steps = (self.options.style == Style.POSTER) + (self._pca is not None)
        is_even = width % 2 == height % 2 == 0
        return is_even and steps * _pixel_rate(frame) > LIVE_PIXELS_PER_SECOND

    def _reserved(self, frame: Frame) -> int:
        """How many of the palette's colours are kept for the machines' paint."""
        # Other methods make promises about their colours, and `auto` about a picture's error.
        is_promised = frame.picture and isinstance(self.options.colors, str)
        if is_promised or not self.options.warm_starts or self.options.use_palette is not None:
            return 0
        return min(2, self.colors // 3)

    def _restart_colors(self, background: bool = True) -> None:
        self._quantizer = VideoQuantizer(self.options, background and self._real_time)
        self._pca = None if self.options.pca is None else PcaCompressor(self.options.pca)


def _pixel_rate(frame: Frame) -> float:
    """Pixels a second, or 0 for a frame that can wait."""
    width, height = size_of(frame.image)
    return width * height / (frame.duration or 0.04) if frame.arrived else 0.0


def _halved(image: Image) -> Image:
    width, height = size_of(image)
    return resized(image, (max(1, width // 2), max(1, height // 2)))


def _detector_for(
    options: DetectorOptions, live: bool, names_needed: bool, progress: Progress
) -> "Detector | None":
    from livecam.machines.detector import Detector

    if names_needed:
        return Detector.load(options, progress, names_needed=True)
    if not live:
        return Detector.load_if_possible(options, progress)
    detector = Detector.open(options)  # A camera's picture does not wait for a download.
    detector.models.fetch_in_background()
    return detector


def _tracker_for(
    detector: "Detector", source: Source | None, live: bool, hurried: bool
) -> MachineTracker:
    from livecam.machines.tracking.lookahead import Lookahead
    from livecam.machines.tracking.tracker import Tracker

    if source is None or source.reader.address is None:
        return Tracker(detector, live)
    end = source.start + (source.duration or math.inf)
    return Lookahead(detector, partial(Skimmer.until, source.reader.address, end), hurried)


@ProcessOptions.documented
def process(
    source: Location | Source | Iterable[Given] = 0, **keywords: Unpack[ProcessKeywords]
) -> Iterator[FrameResult]:
    """Quantize each frame of a source and name its machines, as `livecam run` does.

    Args:
        source: Whatever `open_source` takes or gives; or any iterable of images, which are `fps`
            to the second, of pairs of an image and its time, of frames, or of pictures' files.
    """
    options = ProcessOptions.from_keywords("process", keywords)
    with ExitStack() as stack:
        frames: Source | IteratedFrames
        if isinstance(source, int | str | os.PathLike):
            frames = stack.enter_context(source_at(source, options))
        elif isinstance(source, Source) and not (options.start or options.duration):
            frames = source
        elif isinstance(source, np.ndarray) and source.ndim < 4:
            frames = IteratedFrames([source], options)
        elif isinstance(source, Iterable):
            frames = IteratedFrames(source, options)
        else:
            raise UsageError(f"a {type(source).__name__} is no source, and gives no images")
        pipeline = Pipeline.for_source(options, frames if isinstance(frames, Source) else None)
        yield from filter(None, stack.enter_context(pipeline).results(frames))
