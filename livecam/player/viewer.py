"""A run in a window: files at their own speed, and keys."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from enum import StrEnum

import numpy as np

from livecam.errors import OutputError
from livecam.imaging.canvas import Canvas, covered_area
from livecam.machines.machine import classic_verdict
from livecam.options import (
    COLORS,
    COMPONENTS,
    DEFAULT_COMPONENTS,
    DetectorKind,
    Effect,
    Method,
    PipelineOptions,
    Style,
    View,
)
from livecam.options.declaring import Range
from livecam.overlay import hud
from livecam.overlay.panel import Panel, Slider, slider_tracks
from livecam.overlay.views import natural_size, render
from livecam.pipeline import POLL_SECONDS, Pipeline
from livecam.player.outputs import Outputs
from livecam.player.window import CLOSED, Pointer, Window
from livecam.result import FrameResult
from livecam.sources.source import Source

KEYS = (
    ("Q, Esc", "Quit"),
    ("Space", "Pause"),
    ("W", "Show why it has this name"),
    ("V", "Original, few colours, or both"),
    ("Y", "Poster or plain style"),
    ("N", "Next way of choosing colours"),
    ("+  −", "More or fewer colours"),
    ("P", "Blur with PCA, on or off"),
    ("]  [", "More or less detail in PCA"),
    ("E, C, F, T", "Mark edges, corners, faces, tray"),
    ("R", "Start or stop recording"),
    ("S", "Save this picture"),
    ("M", "Mirror the picture"),
    ("Left, Right", "Back or on 5 seconds"),
    ("Down, Up", "Back or on a minute"),
    ("H", "Show or hide this help"),
)
_SEEKS = {"left": -5, "right": 5, "down": -60, "up": 60}
_EFFECTS = {effect[0]: effect for effect in Effect}
# A file that falls further behind than this does not hurry to catch up.
_MOST_LAG_SECONDS = 0.25

log = logging.getLogger(__name__)


class Viewer:
    def __init__(
        self, source: Source, pipeline: Pipeline, outputs: Outputs, window: Window
    ) -> None:
        self._source = source
        self._reader = source.reader
        self._pipeline = pipeline
        self._outputs = outputs
        self._window = window
        self._results = pipeline.results(source)
        self._shown: FrameResult | None = None
        self._coming: FrameResult | None = None
        self._status: hud.Status | None = None
        self._zero: float | None = None
        """The moment at which the file's time 0 is due."""
        self._paused = self._ended = self._help = False
        self._components = pipeline.options.pca or DEFAULT_COMPONENTS
        self._why_no_names: str | None = None
        self._moments: deque[float] = deque(maxlen=30)
        self._rate = ""
        self._panel_at_left: bool | None = None
        """None while the panel is closed."""
        self._dragged: int | None = None
        self._notify("Press H for the keys, W to see why")

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            timeout = self._advance()
            if self._ended and not (self._reader.pictures and self._shown):
                return
            self._tell_why_no_names()
            key = self._window.key(timeout)
            if key == CLOSED and self._window.has_crashed():
                raise OutputError(self._window.failure())
            if key in ("q", "escape", CLOSED):
                return
            if isinstance(key, Pointer):
                self._slide(key)
            elif key and self._shown:
                self._press(key, self._shown)
            if key or self._current_status() != self._status:
                self._draw()

    def _advance(self) -> float:
        """Show the next frame if it is due. Returns how long there is to wait for a key."""
        held = self._paused and not self._reader.live  # A live recording goes on behind a pause.
        if self._ended or (held and self._zero is not None):
            return POLL_SECONDS
        if self._coming is None:
            try:
                self._coming = next(self._results)
            except StopIteration:
                self._ended = True
            if self._coming is None:
                self._preview()
                return 0
        if (early := self._earliness(self._coming)) > 0.002:
            return min(early, POLL_SECONDS)
        result = self._coming
        self._coming = None
        if held or not self._paused:
            self._shown = result
            self._count_frame()
            self._draw(result.frame.arrived)
        self._outputs.write(result)
        return 0

    def _preview(self) -> None:
        """The first picture, and that after a seek, does not wait for its names."""
        frame = self._pipeline.waiting
        if frame and (self._shown is None or (frame.jumped and self._shown.frame is not frame)):
            self._shown = self._pipeline.preview(frame)
            self._draw()

    def _tell_why_no_names(self) -> None:
        why = self._pipeline.why_no_names
        if why and why != self._why_no_names:
            self._notify(why, seconds=5)
        self._why_no_names = why

    def _notify(self, text: str, seconds: float = 2.5) -> None:
        self._notice = text, time.monotonic() + seconds

    def _earliness(self, result: FrameResult) -> float:
        now = time.monotonic()
        if (
            self._reader.live
            or self._zero is None
            or now - self._zero - result.time > _MOST_LAG_SECONDS
        ):
            self._zero = now - result.time
        return self._zero + result.time - now

    def _count_frame(self) -> None:
        now = time.monotonic()
        crossed = not self._moments or int(2 * now) != int(2 * self._moments[-1])
        self._moments.append(now)
        if crossed and len(self._moments) > 2:  # Twice a second is as fast as it can be read.
            self._rate = f"{(len(self._moments) - 1) / (now - self._moments[0]):.0f} fps"

    def _draw(self, arrived: float | None = None) -> None:
        self._status = self._current_status()
        options = self._outputs.renderer.options
        if self._shown:
            size = self._window.size_for(natural_size(self._shown, options))
            self._window.show(render(self._shown, options, size, self._status), arrived)
        elif self._status.notice:
            canvas = Canvas(np.zeros((*self._window.size_for((640, 360))[::-1], 3), np.uint8))
            hud.draw_notice(canvas, self._status.notice)
            self._window.show(canvas.image)

    def _current_status(self) -> hud.Status:
        picture = self._shown.frame.picture if self._shown else None
        facts = [picture.name if picture else self._rate, self._reader.mode]
        if self._source.dropped:
            facts.append(f"{self._source.dropped} dropped")
        if self._paused and not picture:
            facts.append("Paused")
        text, until = self._notice
        notice = text if self._shown and time.monotonic() < until else None
        seconds = self._outputs.seconds_recorded
        return hud.Status(
            [fact for fact in facts if fact],
            None if seconds is None else "REC {}:{:02}".format(*divmod(int(seconds), 60)),
            "Reconnecting…" if self._source.reconnecting else notice,
            KEYS if self._help else (),
            self._panel(),
        )

    def _panel(self) -> Panel | None:
        if self._panel_at_left is None or self._shown is None:
            return None
        options = self._pipeline.options
        why = "No machine was found in this frame."
        if options.detector != DetectorKind.MODEL:
            why = f"The detector is {options.detector}."
        return Panel(
            (
                Slider("Colours", COLORS, self._pipeline.colors),
                Slider(
                    "Components",
                    Range("components", 1, 256),
                    options.pca and min(options.pca, 256),
                    True,
                ),
            ),
            f"Y: style {options.style}     N: method {options.method}",
            classic_verdict(self._shown.palette),
            self._panel_at_left,
            self._pipeline.why_no_names or why,
        )

    def _toggle_panel(self, shown: FrameResult) -> None:
        """It opens on the side away from the machine, and then stays there."""
        if self._panel_at_left is not None:
            self._panel_at_left = None
            return
        left, _, right, _ = shown.machines[0].box if shown.machines else (0, 0, 0, 0)
        is_at_right = left + right > shown.image.shape[1]
        self._panel_at_left = is_at_right != self._outputs.renderer.options.mirror

    def _slide(self, pointer: Pointer) -> None:
        panel = self._panel()
        if panel is None or self._shown is None:
            return
        size = self._window.size_for(natural_size(self._shown, self._outputs.renderer.options))
        tracks = slider_tracks(panel, size)
        if pointer.pressed:
            near = pointer.x - 8, pointer.y, pointer.x + 8, pointer.y + 1
            hit = (index for index, track in enumerate(tracks) if covered_area(near, [track]))
            self._dragged = next(hit, None)
        if self._dragged is None:
            return
        slider = panel.sliders[self._dragged]
        left, _, right, _ = tracks[self._dragged]
        value = slider.value_at((pointer.x - left) / max(1, right - left))
        if value == slider.value:
            return
        if self._dragged == 0 and value:
            self._recolor(replace(self._pipeline.options, colors=value, use_palette=None))
        else:
            self._components = value or self._components
            self._recolor(replace(self._pipeline.options, pca=value))

    def _press(self, key: str, shown: FrameResult) -> None:
        options = self._pipeline.options
        renderer = self._outputs.renderer
        match key:
            case "space":
                self._paused = not self._paused
                self._zero = time.monotonic() - shown.time
                self._moments.clear()
            case "h" | "?":
                self._help = not self._help
            case "w":
                self._toggle_panel(shown)
            case "v":
                renderer.options = replace(
                    renderer.options, view=_after(View(renderer.options.view))
                )
            case "y":
                self._recolor(replace(options, style=_after(Style(str(options.style)))))
                self._notify(f"Style: {self._pipeline.options.style}")
            case "n":
                self._recolor(replace(options, method=_after(Method(options.method))))
                self._notify(f"Method: {self._pipeline.options.method}")
            case "m":
                renderer.options = replace(renderer.options, mirror=not renderer.options.mirror)
            case "+" | "=" | "-" | "_":
                colors = _stepped(self._pipeline.colors, key in "+=", COLORS)
                self._recolor(replace(options, colors=colors, use_palette=None))
            case "p":
                self._recolor(replace(options, pca=None if options.pca else self._components))
            case "]" | "[":
                self._components = _stepped(self._components, key == "]", COMPONENTS)
                self._recolor(replace(options, pca=self._components))
            case _ if key in _EFFECTS:
                self._pipeline.effects.toggle(_EFFECTS[key])
                self._reprocess()
            case "r":
                self._attempt(self._outputs.toggle_recording)
            case "s":
                self._attempt(lambda: self._outputs.snapshot(shown))
            case _ if key in _SEEKS and self._reader.seekable:
                self._seek(shown, _SEEKS[key])

    def _recolor(self, options: PipelineOptions) -> None:
        self._pipeline.change(options, self._paused or self._reader.pictures)
        self._reprocess()

    def _reprocess(self) -> None:
        if self._shown:
            self._shown = self._pipeline.colored(self._shown.frame, self._shown.machines)
        if self._coming:
            self._coming = self._pipeline.colored(self._coming.frame, self._coming.machines)

    def _attempt(self, action: Callable[[], str]) -> None:
        """A key that cannot save says so; it does not end a run that may be recording."""
        try:
            text = action()
            log.info("%s", text)
        except OutputError as error:
            text = str(error)
            log.error("%s", text)
        self._notify(text)

    def _seek(self, shown: FrameResult, seconds: float) -> None:
        target = shown.time + seconds
        if shown.frame.picture:
            files = self._reader.files
            self._paused = True
            position = files.index(shown.frame.picture)
            earlier = (
                i for i in reversed(range(position)) if files[i] not in self._reader.unreadable
            )
            target = (position + 1 if seconds > 0 else next(earlier, 0)) * shown.frame.duration
        if target < self._source.end - 1e-3:
            self._source.seek(target)
            self._results = self._pipeline.results(self._source)
            self._coming = None
            self._zero = None
            self._ended = False


def _stepped(value: int, up: bool, limits: Range[int]) -> int:
    """By one at first, and by about an eighth further on."""
    step = max(1, (value if up else value - 1) // 8)
    return limits.clamped(value + step if up else value - step)


def _after[Choice: StrEnum](choice: Choice) -> Choice:
    choices = list(type(choice))
    return choices[(choices.index(choice) + 1) % len(choices)]
