"""Reading a video for what happens in it: only frames that differ are converted, and between two
keyframes that are close together and alike, nothing is even decoded."""

import math
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from typing import Any, cast

import numpy as np

from livecam import change
from livecam.ffmpeg import av
from livecam.frame import Frame
from livecam.images import Image
from livecam.sources import decoding
from livecam.sources.source import TIME_SLACK
from livecam.sources.video import VideoReader

# A visit of two seconds shows in one of two keyframes this far apart. Closer ones are not all read.
LONGEST_SKIP, SHORTEST_SKIP = 2.1, 1.0
# Seconds between frames while things move, and between glances while they do not.
BUSY_STEP, QUIET_STEP = 0.1, 0.4
# Frames go on for this long after a change, so that a detector can make up its mind.
SETTLING = 1.7
_SEEK_LEAD = 1.0
_MOST_HELD = 1024


class Skimmer(VideoReader):
    """Each frame that it gives stands for the time until the next."""

    end = math.inf
    """Parts run from the first keyframe at or after their start to the first at or after this."""
    reached = 0.0
    """The time up to which the frames given so far stand."""
    problem: str | None = None
    on_packet: Callable[[], None] = staticmethod(lambda: None)
    """A chance to stop, since a quiet hour gives no frame."""
    _next_part: float | None = None

    def frames(self, start: float) -> Generator[Frame]:
        if not (start and self._seek(max(0.0, start - _SEEK_LEAD))):
            self._reopen()
        decoded = self._decoded(lambda packets: self._sifted(packets, start))
        make_image = decoding.ImageMaker(self._stream)
        watch, glanced, given, stirred = change.ChangeWatch(), -math.inf, -math.inf, -math.inf
        frame = None
        for frame, time, duration in self._timed(decoded):
            self._reached, self.reached = time, time + duration
            step = BUSY_STEP if time - stirred < QUIET_STEP else QUIET_STEP
            if _tick(time + duration - TIME_SLACK, step) > _tick(glanced, step):
                glanced = time
                if watch.update(_brightness(frame)).any():
                    given = stirred = time
                    yield Frame(make_image(frame), time, duration=duration)
            # A frame that a skip follows is given again in place of those that are left out.
            until = min(time + duration, stirred + SETTLING)
            while (due := max(time, given + QUIET_STEP)) < until:
                given = due
                yield Frame(make_image(frame), due, duration=QUIET_STEP)
        if frame is not None and given < self._reached:
            yield Frame(make_image(frame), self._reached, duration=self.reached - self._reached)

    def length(self) -> tuple[float, bool]:
        """How long it lasts, and whether a time names one place in it.

        A stream format's header cannot tell either: recordings may have been joined end to end.
        """
        flags = av.format.Flags(self._container.format.flags)
        if self.duration and av.format.Flags.ts_discont not in flags:
            return self.duration, self._stream.start_time is not None
        self._reopen()
        count, latest, steady = 0, 0.0, self._stream.start_time is not None
        for packet in self._packets():
            if packet.size:
                time = self._time_of(packet)
                steady &= time is not None and time > latest - LONGEST_SKIP
                count, latest = count + 1, max(latest, time or 0.0)
        return (latest if steady else count / (self.rate or 25)), steady

    def _last_duration(self, frame: av.VideoFrame, time: float) -> float:
        return self._next_part - time if self._next_part else super()._last_duration(frame, time)

    def _report(self, problem: str) -> None:
        self.problem = self.problem or f"{problem} near {self._reached:.0f} s"

    def _time_of(self, packet: Any) -> float | None:
        stamp = packet.dts if packet.pts is None else packet.pts
        return None if stamp is None else float(stamp * packet.time_base) - self._origin

    def _of_part(self, packets: Iterator[Any], start: float) -> Iterator[tuple[Any, float | None]]:
        """The part's packets and the keyframe after them, with the time of each keyframe."""
        begun = not start
        for packet in packets:
            self.on_packet()
            time = self._time_of(packet) if packet.is_keyframe else None
            begun |= time is not None and time >= start - TIME_SLACK
            if begun and packet.size:
                yield packet, time

    def _sifted(self, packets: Iterator[Any], start: float) -> Iterator[Any]:
        """Holds packets back from one keyframe until the next tells whether they matter."""
        probe, held = _KeyframeProbe(self._stream), list[Any]()
        began: float | None = None
        skipping = False
        for packet, time in self._of_part(packets, start):
            last = time is not None and time >= self.end - TIME_SLACK
            if time is not None and (last or began is None or not 0 < time - began < SHORTEST_SKIP):
                near = began is not None and 0 < time - began <= LONGEST_SKIP
                if near and probe.alike(held[0], packet):
                    if not skipping:
                        yield from (held[0], self._drain())
                        self._stream.codec_context.flush_buffers()
                    skipping = True
                else:
                    yield from held
                    skipping = False
                held, began = [], time
                if last:
                    self._next_part = time
                    break
            held.append(packet)
            overdue = began is None or (self._time_of(packet) or 0) > began + LONGEST_SKIP
            if overdue or len(held) > _MOST_HELD:
                yield from held
                held, began, skipping = [], None, False
        yield from (*held, self._drain())


def _tick(time: float, step: float) -> float:
    return (time + TIME_SLACK / 2) // step if time > -math.inf else time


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
        self._decoder.extradata, self._decoder.thread_count = like.extradata, 1
        self._decoder.width, self._decoder.height = like.width, like.height
        # Deblocking changes nothing at the scale of a relief.
        self._decoder.options = {**decoding.DECODER_OPTIONS, "skip_loop_filter": "all"}
        self._watch = change.ChangeWatch()
        self._latest: object = None

    def alike(self, first: Any, second: Any) -> bool:
        if first is not self._latest:
            self._watch = change.ChangeWatch()
            self._differs(first)
        self._latest = second
        return not self._differs(second)

    def _differs(self, packet: Any) -> bool:
        frames = []
        with suppress(av.FFmpegError):  # The main decoder reports damage.
            frames = [*self._decoder.decode(packet), *self._decoder.decode(None)]
        self._decoder.flush_buffers()
        if not frames:
            self._watch = change.ChangeWatch()
        return not frames or bool(self._watch.update(_brightness(frames[0])).any())
