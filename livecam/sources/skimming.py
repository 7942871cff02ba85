"""Reading a video for what happens in it. Only frames that differ are converted. Between two
keyframes that are alike, and whose packets have not grown, nothing is even decoded."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, cast

import numpy as np

from livecam.frame import Frame
from livecam.imaging import change
from livecam.imaging.images import Image, shrunk
from livecam.sources import decoding
from livecam.sources.decoding import Codec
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
# A camera is spared its noise too. This can miss only what is small, and gone within two seconds.
LIVE_GROWTH_SHARE = 0.015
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
        self._picker = picker = FramePicker(QUIET_STEP_SECONDS)
        to_image = decoding.FrameConverter(self._stream)
        for timed in self._in_part(start):
            if picked := picker.pick(to_image, *timed):
                yield picked
        yield from picker.last()

    def _in_part(self, start: float) -> Iterator[tuple[av.VideoFrame, float, float, float]]:
        """Decoded frames with their time, their length, and the step from the picture before."""
        self._unread = None
        step = usual = 1 / (self.rate or 25)
        for frame, time, until_next in self._from(start, self._worth_decoding):
            self._reached = time
            if time >= self.end - TIME_SLACK_SECONDS:
                if step < OUTAGE_SECONDS:
                    self.reached = min(time, self.end + usual)
                return
            own = self._skipper.without_skipped(until_next, usual)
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
        def noticed() -> Iterator[Any]:
            for packet in packets:
                self.on_packet()
                if packet.size:
                    yield packet

        codec = Codec.of(self._stream)
        self._skipper = PacketSkipper(
            codec, self._time_of, lambda: self._picker.is_quiet, QUIET_STEP_SECONDS, self.end
        )
        for packet in self._skipper.worth_decoding(noticed()):
            yield self._drain() if packet is None else packet
            if packet is None:
                self._decoder.flush_buffers()
        yield self._drain()


class FramePicker:
    """Of decoded frames, it converts and gives many while things move, and few otherwise."""

    def __init__(self, quiet_step: float, compared_step: float = 1 / 30) -> None:
        self.is_quiet = False
        self.busy_step = BUSY_STEP_SECONDS
        self.quiet_step = quiet_step
        self._compared_step = compared_step
        self._changes, self._leaps = change.ChangeDetector(), change.LeapDetector()
        self._compared = self._given = self._last_change = -math.inf
        self._held: Callable[[], Frame] | None = None

    def pick(
        self,
        to_image: Callable[[av.VideoFrame], Image],
        frame: av.VideoFrame,
        time: float,
        duration: float,
        step: float,
    ) -> Frame | None:
        """`step` is the time from the picture before, whether or not that was decoded."""
        urgent = step > OUTAGE_SECONDS
        if time - self._compared >= self._compared_step - _ROUNDING_SECONDS:
            self._compared = time
            grey = shrunk(_brightness(frame), change.GRID_CELLS)
            urgent |= self._leaps.update(grey) and self.busy_step == BUSY_STEP_SECONDS
            if self._changes.update(grey).any() or urgent:
                self._last_change = time
        self.is_quiet = time - self._last_change >= SETTLING_SECONDS
        settling_step = max(SETTLING_STEP_SECONDS, self.busy_step)
        pause = self.quiet_step if self.is_quiet else settling_step
        if self._last_change > self._given:
            pause = self.busy_step
        since = time - self._given
        still_for = max(since - step, 0.0) if 2 * settling_step < since < math.inf else 0.0
        self._held = lambda: Frame(to_image(frame), time, duration=duration, still_for=still_for)
        if not urgent and since < pause - _ROUNDING_SECONDS:
            return None
        self._given = time
        return next(self.last())

    def last(self) -> Iterator[Frame]:
        """The latest frame, unless it has been given."""
        held = self._held
        self._held = None
        if held:
            yield held()


class PacketSkipper:
    """Holds packets back from one keyframe until the next tells whether they matter. Of the
    keyframes that it skips, it gives one every `shown_step` seconds. If it `is_live`, it lets
    packets go as soon as they have grown, or the scene is not quiet."""

    def __init__(
        self,
        codec: Codec,
        time_of: Callable[[Any], float | None],
        is_quiet: Callable[[], bool],
        shown_step: float,
        end: float = math.inf,
        is_live: bool = False,
    ) -> None:
        self._probe = _KeyframeProbe(codec)
        self._shown_step = shown_step
        self._time_of = time_of
        self._is_quiet = is_quiet
        self._end = end
        self._is_live = is_live
        self._skipped = 0.0

    def without_skipped(self, seconds: float, usual: float) -> float:
        """The time between two decoded frames, as if those between them had been decoded."""
        skipped = min(self._skipped, max(0.0, seconds - usual))
        self._skipped -= skipped
        return seconds - skipped

    def worth_decoding(self, packets: Iterator[Any]) -> Iterator[Any]:
        """None asks for the decoder to be drained and reset."""
        held, sizes, sizes_before = list[Any](), list[int](), list[int]()
        began: float | None = None
        shown = -math.inf
        for packet in packets:
            time = self._time_of(packet) if packet.is_keyframe else None
            if time is not None and (began is None or not 0 < time - began < SHORTEST_SKIP_SECONDS):
                is_near = began is not None and 0 < time - began <= LONGEST_SKIP_SECONDS
                is_calm = (
                    held and is_near and time < self._end and self._is_calm(sizes, sizes_before)
                )
                if is_calm and began is not None and self._probe.alike(held[0], packet):
                    self._skipped += time - began
                    if began - shown >= self._shown_step - _ROUNDING_SECONDS:
                        shown = began
                        self._skipped -= (time - began) / len(held)
                        yield from (held[0], None)
                else:
                    shown = -math.inf
                    yield from held
                held, sizes, sizes_before = [], [], sizes
                began = time
            held.append(packet)
            sizes.append(packet.size)
            is_overdue = (
                began is None or (self._time_of(packet) or 0) > began + LONGEST_SKIP_SECONDS
            )
            if is_overdue or len(sizes) > _MOST_HELD_PACKETS:
                began = None
                sizes, sizes_before = [], []
            is_released = len(held) < len(sizes) or began is None
            if is_released or (self._is_live and not self._is_calm(sizes, sizes_before)):
                yield from held
                held = []
                shown = -math.inf
        yield from held

    def _is_calm(self, sizes: list[int], before: list[int]) -> bool:
        share = LIVE_GROWTH_SHARE if self._is_live else GROWTH_SHARE
        return self._is_quiet() and not _have_grown(sizes, before, share)


def _have_grown(sizes: list[int], before: list[int], share: float) -> bool:
    """What comes and goes between two keyframes costs more bytes than the quiet before it did."""
    if len(sizes) == 1:
        return False
    if len(before) < 2:
        return True
    count = max(1, round(max(len(sizes), len(before)) * 0.15))  # Sizes are averaged over this many.
    if len(sizes) <= count:
        return sum(sizes[1:]) - sum(before[1 : len(sizes)]) > count * share * sizes[0]
    window = np.ones(count) / count
    now, then = np.array(sizes[1:], float), np.convolve(before[1:], window, "same")
    usual = np.interp(np.arange(len(now)), np.arange(len(then)), then)
    # One large packet is a change that stays, such as a clock's digits. The keyframe will show it.
    if len(now) > 1:
        largest = (now - usual)[:-1].argmax()
        now[largest] = min(now[largest], usual[largest])
    return bool((np.convolve(now, window, "same") > usual + share * sizes[0]).any())


def _brightness(frame: av.VideoFrame) -> Image:
    if frame.format.name not in ("yuv420p", "yuvj420p"):
        frame = frame.reformat(format="gray", threads=1)
    luma = frame.planes[0]
    rows = np.frombuffer(cast(bytes, luma), np.uint8, luma.line_size * luma.height)
    return rows.reshape(luma.height, -1)[:, : luma.width]


class _KeyframeProbe:
    """Decodes keyframes alone, in a decoder of its own."""

    def __init__(self, codec: Codec) -> None:
        # Deblocking changes nothing at the scale at which frames are compared.
        self._decoder = codec.decoder(skip_loop_filter="all")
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
