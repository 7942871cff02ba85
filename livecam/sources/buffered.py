"""A camera that is read without losing what happens, and that costs little while nothing does.

Its packets wait in a backlog, so a busy moment delays the frames rather than drops them. As in a
scan, only what differs is decoded and given.
"""

import math
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import chain, groupby
from time import monotonic
from typing import Any

from livecam.frame import Frame
from livecam.imaging.images import Image
from livecam.runtime.threads import use_one_core
from livecam.sources import decoding
from livecam.sources.ffmpeg import av
from livecam.sources.receiver import Connection, Piece, Receiver
from livecam.sources.skimming import BUSY_STEP_SECONDS, FramePicker, PacketSkipper
from livecam.sources.source import Reader

# A quiet scene gives a frame this often, so that a parked machine's time is saved; and an empty
# one this often.
_QUIET_STEP_SECONDS, _EMPTY_STEP_SECONDS = 4.0, 16.0
# For each second that it is behind, frames are given this much further apart, up to a limit at
# which machines can still be followed.
_STEP_PER_SECOND_BEHIND, _LONGEST_STEP_SECONDS = 0.1, 0.5
_KEPT_SECONDS = 30.0


class BufferedReader(Reader):
    live = True
    seekable = False
    drops_frames = False

    def __init__(self, receiver: Receiver) -> None:
        self.name = receiver.name
        self.passed = deque[Piece]()
        """The pieces that have left the backlog, for a recorder to take."""
        self.behind_seconds = 0.0
        self.is_empty = False
        """Whoever takes the frames has nothing in view."""
        self.watched_until = -math.inf
        """Until this time of `monotonic`, every frame is decoded."""
        self._receiver = receiver
        self._picker = FramePicker(_QUIET_STEP_SECONDS, compared_step=BUSY_STEP_SECONDS)
        self._latest: tuple[av.VideoFrame, Connection] | None = None
        self._time: float | None = None

    def frames(self, start: float) -> Generator[Frame]:
        use_one_core()
        for connection, pieces in groupby(self._receiver.pieces(), lambda piece: piece.connection):
            self.rate = connection.rate
            packets = self._video_packets(pieces)
            for frame in self._frames_of(connection, packets):
                arrived = self._receiver.zero + frame.time
                clock = datetime.now().astimezone() - timedelta(seconds=monotonic() - arrived)
                yield replace(frame, arrived=arrived, clock=clock)

    def quiet_picture(self) -> Image | None:
        """The latest, while the scene is so quiet that few frames are given."""
        latest = self._latest
        return latest[1].to_image(latest[0]) if latest and self._picker.is_quiet else None

    def close(self) -> None:
        self._receiver.close()

    def _video_packets(self, pieces: Iterator[Piece]) -> Iterator[Any]:
        for piece in pieces:
            if piece.is_end:
                return
            with self._receiver.lock:
                self.passed.append(piece)
                while self.passed[0].time < piece.time - _KEPT_SECONDS:
                    self.passed.popleft()
            if piece.packet is not None:
                self.behind_seconds = monotonic() - piece.arrived
                yield piece.packet

    def _frames_of(self, connection: Connection, packets: Iterator[Any]) -> Iterator[Frame]:
        picker = self._picker
        skipper = PacketSkipper(
            connection.codec, _time_of, self._may_skip, _QUIET_STEP_SECONDS, is_live=True
        )
        usual = 1 / connection.rate
        decoded = _decoded(connection.decoder, chain(skipper.worth_decoding(packets), [None]))
        for frame in decoding.deinterlaced(decoded):
            time = frame.time
            if time is None or (self._time is not None and time <= self._time):
                continue
            step = (
                usual if self._time is None else skipper.without_skipped(time - self._time, usual)
            )
            self._time = time
            self._latest = frame, connection
            slowed = _STEP_PER_SECOND_BEHIND * self.behind_seconds
            picker.busy_step = min(max(BUSY_STEP_SECONDS, slowed), _LONGEST_STEP_SECONDS)
            picker.quiet_step = _EMPTY_STEP_SECONDS if self.is_empty else _QUIET_STEP_SECONDS
            if picked := picker.pick(connection.to_image, frame, time, usual, step):
                yield picked
        yield from picker.last()

    def _may_skip(self) -> bool:
        return self._picker.is_quiet and monotonic() > self.watched_until


def _time_of(packet: Any) -> float:
    return float(packet.pts * packet.time_base)


def _decoded(decoder: Any, packets: Iterator[Any]) -> Iterator[av.VideoFrame]:
    for packet in packets:
        for frame in decoding.decode(packet or av.Packet(), lambda: None, decoder):
            frame.time_base = decoding.TICK
            yield frame
        if packet is None:
            decoder.flush_buffers()
