"""A run in a window: files at their own speed, and keys."""

import logging
import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from livecam.errors import OutputError
from livecam.frame import FrameResult
from livecam.options import COLORS, COMPONENTS, Effect, Range, View
from livecam.overlay import hud
from livecam.overlay.canvas import Canvas
from livecam.overlay.views import render
from livecam.player.playback import POLL_SECONDS, Playback
from livecam.sinks.window import CLOSED, Window

KEYS = (
    ("Q, Esc", "Quit"),
    ("Space", "Pause"),
    ("V", "Change the view"),
    ("+  −", "More, fewer colours"),
    ("P", "PCA on or off"),
    ("]  [", "More, fewer components"),
    ("E, C, F, T", "Edges, corners, faces, tray"),
    ("R", "Start or stop recording"),
    ("S", "Save a snapshot"),
    ("M", "Mirror"),
    ("Left, Right", "5 seconds, or a picture"),
    ("Down, Up", "A minute"),
    ("H", "This help"),
)
_SEEKS = {"left": -5, "right": 5, "down": -60, "up": 60}
_EFFECTS = {effect[0]: effect for effect in Effect}
_NOTICE_SECONDS = 2.5
# A file that falls further behind than this does not hurry to catch up.
_MOST_LAG = 0.25

log = logging.getLogger(__name__)


class Viewer:
    def __init__(self, playback: Playback, window: Window) -> None:
        self._playback, self._window = playback, window
        self._source, self._pipeline = playback.source, playback.pipeline
        self._reader = playback.source.reader
        self._shown: FrameResult | None = None
        self._coming: FrameResult | None = None
        self._status: hud.Status | None = None
        self._zero: float | None = None
        """The moment at which the file's time 0 is due."""
        self._paused = self._ended = self._help = False
        self._components = self._pipeline.settings.pca or COMPONENTS.default
        self._notice = "Press H for the keys", time.monotonic() + _NOTICE_SECONDS
        self._hindrance: str | None = None
        self._moments: deque[float] = deque(maxlen=30)
        self._rate = ""

    def run(self) -> None:
        while not self._playback.stop.is_set():
            patience = self._advance()
            if self._ended and not (self._reader.pictures and self._shown):
                return
            self._tell_of_hindrance()
            key = self._window.key(patience)
            if key in ("q", "escape", CLOSED):
                return
            if key and self._shown:
                self._press(key)
            if key or self._current_status() != self._status:
                self._draw()

    def _advance(self) -> float:
        """Show the next frame if it is due. Returns how long there is to wait for a key."""
        held = self._paused and not self._reader.live  # A live recording goes on behind a pause.
        if self._ended or (held and self._zero is not None):
            return POLL_SECONDS
        if self._coming is None:
            try:
                self._coming = self._playback.next_result()
            except StopIteration:
                self._ended = True
            if self._coming is None:
                self._preview()
                return 0
        if (early := self._earliness(self._coming)) > 0.002:
            return min(early, POLL_SECONDS)
        result, self._coming = self._coming, None
        if held or not self._paused:
            self._shown = result
            self._count_frame()
            self._draw(result.frame.arrived)
        self._playback.save(result)
        return 0

    def _preview(self) -> None:
        """The first picture, and that after a seek, does not wait for its names."""
        frame = self._playback.waiting
        if frame and (self._shown is None or (frame.jumped and self._shown.frame is not frame)):
            self._shown = self._pipeline.preview(frame)
            self._draw()

    def _tell_of_hindrance(self) -> None:
        hindrance = self._pipeline.hindrance
        if hindrance and hindrance != self._hindrance:
            self._notice = hindrance, time.monotonic() + 2 * _NOTICE_SECONDS
        self._hindrance = hindrance

    def _earliness(self, result: FrameResult) -> float:
        now = time.monotonic()
        if self._reader.live or self._zero is None or now - self._zero - result.time > _MOST_LAG:
            self._zero = now - result.time
        return self._zero + result.time - now

    def _count_frame(self) -> None:
        now = time.monotonic()
        crossed = not self._moments or int(2 * now) != int(2 * self._moments[-1])
        self._moments.append(now)
        if crossed and len(self._moments) > 2:  # Twice a second is as fast as it can be read.
            self._rate = f"{(len(self._moments) - 1) / (now - self._moments[0]):.0f} fps"

    def _draw(self, arrived: float | None = None) -> None:
        self._status, look = self._current_status(), self._playback.look
        if self._shown:
            size = self._window.size_for(look.natural_size(self._shown))
            self._window.show(render(self._shown, look, size, self._status), arrived)
        elif self._status.notice:
            canvas = Canvas(np.zeros((*self._window.size_for((640, 360))[::-1], 3), np.uint8))
            hud.draw_notice(canvas, self._status.notice)
            self._window.show(canvas.image)

    def _current_status(self) -> hud.Status:
        picture = self._shown.frame.picture if self._shown else None
        facts = [picture.name if picture else self._rate, self._reader.mode]
        facts += [f"{self._source.dropped} dropped" * bool(self._source.dropped)]
        facts += ["Paused" * (self._paused and not picture)]
        text, until = self._notice
        notice = text if self._shown and time.monotonic() < until else None
        seconds = self._playback.outputs.seconds_recorded
        return hud.Status(
            [fact for fact in facts if fact],
            None if seconds is None else "REC {}:{:02}".format(*divmod(int(seconds), 60)),
            "Reconnecting…" if self._source.reconnecting else notice,
            KEYS if self._help else (),
        )

    def _press(self, key: str) -> None:
        assert self._shown is not None
        playback, settings, shown = self._playback, self._pipeline.settings, self._shown
        match key:
            case "space":
                self._paused, self._zero = not self._paused, time.monotonic() - shown.time
                self._moments.clear()
            case "h" | "?":
                self._help = not self._help
            case "v":
                views = list(View)
                view = views[(views.index(playback.look.view) + 1) % len(views)]
                playback.look = replace(playback.look, view=view)
            case "m":
                playback.look = replace(playback.look, mirror=not playback.look.mirror)
            case "+" | "=" | "-" | "_":
                self._recolour(_stepped(self._pipeline.colors, key in "+=", COLORS), settings.pca)
            case "p":
                self._recolour(settings.colors, None if settings.pca else self._components)
            case "]" | "[":
                self._components = _stepped(self._components, key == "]", COMPONENTS)
                self._recolour(settings.colors, self._components)
            case _ if key in _EFFECTS:
                self._pipeline.effects.toggle(_EFFECTS[key])
                self._repaint()
            case "r":
                self._attempt(playback.outputs.toggle_recording)
            case "s":
                self._attempt(lambda: playback.outputs.snapshot(shown, playback.look))
            case _ if key in _SEEKS and self._reader.seekable:
                self._seek(shown, _SEEKS[key])

    def _recolour(self, colors: int | str, pca: int | None) -> None:
        self._pipeline.change(colors, pca, self._paused or self._reader.pictures)
        self._repaint()

    def _repaint(self) -> None:
        self._shown, self._coming = (
            result and self._pipeline.colored(result.frame, result.machines)
            for result in (self._shown, self._coming)
        )

    def _attempt(self, action: Callable[[], str]) -> None:
        """A key that cannot save says so; it does not end a run that may be recording."""
        try:
            text = action()
            log.info("%s", text)
        except OutputError as error:
            text = str(error)
            log.error("%s", text)
        self._notice = text, time.monotonic() + _NOTICE_SECONDS

    def _seek(self, shown: FrameResult, seconds: float) -> None:
        target = shown.time + seconds
        if shown.frame.picture:
            files, self._paused = self._reader.files, True
            position = files.index(shown.frame.picture)
            earlier = (
                i for i in reversed(range(position)) if files[i] not in self._reader.unreadable
            )
            target = (position + 1 if seconds > 0 else next(earlier, 0)) * shown.frame.duration
        if target < self._source.end - 1e-3:
            self._playback.seek(target)
            self._coming, self._zero, self._ended = None, None, False


def _stepped(value: int, up: bool, limits: Range) -> int:
    """By one at first, and by about an eighth further on."""
    step = max(1, (value if up else value - 1) // 8)
    return limits.clamped(value + step if up else value - step)
