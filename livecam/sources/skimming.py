"""Reading a video for what happens in it. Only frames that differ are converted. Between two
keyframes that are alike, and whose packets have not grown, nothing is even decoded."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from livecam.frame import Frame
from livecam.imaging import change
from livecam.imaging.images import Image
from livecam.sources import decoding
from livecam.sources.ffmpeg import av
from livecam.sources.source import OUTAGE_SECONDS, TIME_SLACK_SECONDS, is_outage
from livecam.sources.video import VideoReader
from livecam.urls import Url

# Packets are skipped between keyframes that are this far apart. Closer ones are not all read.
SHORTEST_SKIP_SECONDS, LONGEST_SKIP_SECONDS = 1.0, 2.1
# Between the frames that are given: while things move, just after that, and in a quiet scene.
BUSY_STEP_SECONDS, SETTLING_STEP_SECONDS, QUIET_STEP_SECONDS = 0.1, 0.15, 10.0
# Frames go on for this long after a change, so that a detector can make up its mind.
SETTLING_SECONDS = 1.7
# Packets have grown when they exceed those before by this share of a keyframe, which is about what
# a small machine costs. Where a constant bit rate is spent on noise, they always have, since their
# sizes then tell nothing.
GROWTH_SHARE = 0.004
_ROUNDING_SECONDS = 2e-3
_MOST_HELD_PACKETS = 1024


class Skimmer(VideoReader):
    end = math.inf
    reached = 0.0
    """The time up to which the frames given so far stand."""
    problem: str | None = None
    on_packet: Callable[[], None] = staticmethod(lambda: None)
    """A chance to stop."""

    @classmethod
    def until(cls, address: Path | Url, end: float) -> Self:
        skimmer = cls(address)
        skimmer.end = end
        return skimmer

    def frames(self, start: float) -> Generator[Frame]:
        changes, leaps = change.ChangeDetector(), change.LeapDetector()
        to_image = decoding.FrameConverter(self._stream)
        compared = given = last_change = -math.inf
        held: Callable[[], Frame] | None = None

        def as_frame(frame: av.VideoFrame, time: float, duration: float, step: float) -> Frame:
            still_for = (
                time - given - step if 2 * SETTLING_STEP_SECONDS < time - given < math.inf else 0.0
            )
            return Frame(to_image(frame), time, duration=duration, still_for=max(still_for, 0.0))

        for frame, time, duration, step in self._in_part(start):
            urgent = step > OUTAGE_SECONDS
            if time - compared >= 1 / 30 - _ROUNDING_SECONDS:
                compared = time
                grey = _brightness(frame)
                urgent |= leaps.update(grey)
                if changes.update(grey).any() or urgent:
                    last_change = time
            self._is_quiet = time - last_change >= SETTLING_SECONDS
            pause = QUIET_STEP_SECONDS if self._is_quiet else SETTLING_STEP_SECONDS
            if last_change > given:
                pause = BUSY_STEP_SECONDS
            held = partial(as_frame, frame, time, duration, step)
            if urgent or time - given >= pause - _ROUNDING_SECONDS:
                yield held()
                given = time
                held = None
        if held:
            yield held()

    def _in_part(self, start: float) -> Iterator[tuple[av.VideoFrame, float, float, float]]:
        """Decoded frames with their time, their length, and the step from the picture before."""
        self._unread = None
        self._is_quiet = False
        self._skipped = 0.0
        step = usual = 1 / (self.rate or 25)
        for frame, time, until_next in self._from(start, self._worth_decoding):
            self._reached = time
            if time >= self.end - TIME_SLACK_SECONDS:
                if step < OUTAGE_SECONDS:
                    self.reached = min(time, self.end + usual)
                return
            skipped = min(self._skipped, max(0.0, until_next - usual))
            self._skipped -= skipped
            own = until_next - skipped
            if time >= start - TIME_SLACK_SECONDS:
                duration = usual if is_outage(own, step) else own
                self.reached = time + duration
                yield frame, time, duration, step
            step = own

    def length(self) -> tuple[float, bool]:
        """How long it lasts, and whether a time names one place in it.

        A stream format's header cannot tell either: recordings may have been joined end to end.
        """
        flags = av.format.Flags(self._container.format.flags)
        if self.duration and av.format.Flags.ts_discont not in flags:
            return self.duration, self._stream.start_time is not None
        self._reopen()
        count = 0
        latest = 0.0
        steady = self._stream.start_time is not None
        for packet in self._packets():
            if packet.size:
                time = self._time_of(packet)
                steady &= time is not None and time > latest - LONGEST_SKIP_SECONDS
                count = count + 1
                latest = max(latest, time or 0.0)
        return (latest if steady else count / (self.rate or 25)), steady

    def _report(self, problem: str) -> None:
        self.problem = self.problem or f"{problem} near {self._reached:.0f} s"

    def _time_of(self, packet: Any) -> float | None:
        stamp = packet.dts if packet.pts is None else packet.pts
        return None if stamp is None else float(stamp * packet.time_base) - self._origin

    def _worth_decoding(self, packets: Iterator[Any]) -> Iterator[Any]:
        """Holds packets back from one keyframe until the next tells whether they matter."""
        probe = _KeyframeProbe(self._stream)
        held = list[Any]()
        sizes_before = list[int]()
        began: float | None = None
        shown = -math.inf
        for packet in packets:
            self.on_packet()
            if not packet.size:
                continue
            time = self._time_of(packet) if packet.is_keyframe else None
            if time is not None and (began is None or not 0 < time - began < SHORTEST_SKIP_SECONDS):
                sizes = [one.size for one in held]
                near = (
                    began is not None
                    and 0 < time - began <= LONGEST_SKIP_SECONDS
                    and time < self.end
                )
                calm = near and self._is_quiet and not _have_grown(sizes, sizes_before)
                if calm and began is not None and probe.alike(held[0], packet):
                    self._skipped += time - began
                    if began - shown >= QUIET_STEP_SECONDS:
                        shown = began
                        self._skipped = self._skipped - 1 / (self.rate or 25)
                        yield from (held[0], self._drain())
                        self._decoder.flush_buffers()
                else:
                    shown = -math.inf
                    yield from held
                held = []
                began = time
                sizes_before = sizes
            held.append(packet)
            overdue = began is None or (self._time_of(packet) or 0) > began + LONGEST_SKIP_SECONDS
            if overdue or len(held) > _MOST_HELD_PACKETS:
                yield from held
                held = []
                began = None
                shown = -math.inf
                sizes_before = []
        yield from (*held, self._drain())


def _have_grown(sizes: list[int], before: list[int]) -> bool:
    """What comes and goes between two keyframes costs more bytes than the quiet before it did."""
    if len(sizes) == 1:
        return False
    if len(before) < 2:
        return True
    count = max(1, round(len(sizes) * 0.15))  # Sizes are averaged over this many.
    now, then = (np.convolve(one[1:], np.ones(count) / count, "same") for one in (sizes, before))
    usual = np.interp(np.arange(len(now)), np.arange(len(then)), then)
    return bool((now > usual + GROWTH_SHARE * sizes[0]).any())


def _brightness(frame: av.VideoFrame) -> Image:
    if frame.format.name not in ("yuv420p", "yuvj420p"):
        frame = frame.reformat(format="gray", threads=1)
    luma = frame.planes[0]
    rows = np.frombuffer(cast(bytes, luma), np.uint8, luma.line_size * luma.height)
    return rows.reshape(luma.height, -1)[:, : luma.width]


class _KeyframeProbe:
    """Decodes keyframes alone, in a decoder of its own."""

    def __init__(self, stream: av.VideoStream) -> None:
        like: Any = stream.codec_context
        self._decoder: Any = av.CodecContext.create(like.name, "r")
        self._decoder.extradata = like.extradata
        self._decoder.thread_count = 1
        self._decoder.width, self._decoder.height = like.width, like.height
        # Deblocking changes nothing at the scale at which frames are compared.
        self._decoder.options = {**decoding.DECODER_OPTIONS, "skip_loop_filter": "all"}
        self._changes = change.ChangeDetector()
        self._latest: object = None

    def alike(self, first: Any, second: Any) -> bool:
        if first is not self._latest:
            self._changes = change.ChangeDetector()
            self._differs(first)
        self._latest = second
        return not self._differs(second)

    def _differs(self, packet: Any) -> bool:
        frames = []
        with suppress(av.FFmpegError):  # The main decoder reports damage.
            frames = [*self._decoder.decode(packet), *self._decoder.decode(None)]
        self._decoder.flush_buffers()
        if not frames:
            self._changes = change.ChangeDetector()
        return not frames or bool(self._changes.update(_brightness(frames[0])).any())
