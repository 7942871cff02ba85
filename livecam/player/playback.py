"""A run without a window: frames through the pipeline and into the outputs, flat out."""

import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from livecam.frame import Frame, FrameResult
from livecam.overlay.views import Look, render
from livecam.pipeline import Pipeline
from livecam.player.outputs import Outputs
from livecam.sinks.yuv import to_yuv420
from livecam.sources.source import Source

POLL_SECONDS = 0.05


@dataclass
class Playback:
    source: Source
    pipeline: Pipeline
    outputs: Outputs
    look: Look
    stop: threading.Event = field(default_factory=threading.Event)
    frames: int = 0
    names: Counter[str] = field(default_factory=Counter)
    """For each name shown, the number of frames that showed it."""
    waiting: Frame | None = None
    """A frame whose machines are not decided yet."""

    def warm_up(self) -> None:
        to_yuv420(render(self.pipeline.warm_up(), self.look, (320, 240)))

    def next_result(self) -> FrameResult | None:
        """None if there is none yet. Raises StopIteration at the end of the source."""
        if self.waiting is None and self.source.wait(POLL_SECONDS):
            self.waiting = next(self.source, None)
            if self.waiting is None:
                if self.outputs.recorder and self.source.duration is None:
                    self.outputs.recorder.keep_trailing_sound()
                raise StopIteration
        if self.waiting is None or not self.pipeline.is_ready(self.waiting, POLL_SECONDS):
            return None
        frame, self.waiting = self.waiting, None
        return self.pipeline.step(frame)

    def seek(self, seconds: float) -> None:
        self.source.seek(seconds)
        self.waiting = None

    def save(self, result: FrameResult) -> None:
        self.outputs.write(result, self.look)
        self.frames += 1
        self.names.update({machine.label for machine in result.machines if machine.brand})

    def run(self, on_frame: Callable[[Frame], None]) -> None:
        with suppress(StopIteration):
            while not self.stop.is_set():
                if result := self.next_result():
                    self.save(result)
                    on_frame(result.frame)
