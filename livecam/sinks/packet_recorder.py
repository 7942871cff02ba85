"""Clips from a camera's own packets. H.264 is copied, and anything else is encoded only while a
clip is wanted."""

import logging
import math
import os
import threading
from collections import deque
from datetime import datetime, timedelta
from typing import Any

from livecam.errors import reason
from livecam.files.targets import Target
from livecam.imaging.canvas import Canvas, draw_chips
from livecam.imaging.images import size_of
from livecam.options import OutputOptions
from livecam.result import FrameResult
from livecam.runtime.threads import SerialQueue
from livecam.sinks.encoder import TICKS_PER_SECOND, ClipFile, Encoder
from livecam.sources import decoding
from livecam.sources.receiver import Connection, Piece
from livecam.sources.sound import LiveSoundtrack

# A power cut takes what has not reached the disk.
_SYNC_SECONDS = 2.0
# Where keyframes are further apart, a clip begins at the next one.
_MOST_HELD_SECONDS = 30.0
_MOST_WAITING_BATCHES = 300

log = logging.getLogger(__name__)


class PacketRecorder:
    """It takes pieces from `passed` as the results reach their time. A clip that cannot be written
    is reported and given up, and nothing else is."""

    def __init__(self, passed: deque[Piece], lock: threading.Condition, seconds: float) -> None:
        self._passed = passed
        self._lock = lock
        self._seconds = seconds
        self._held = deque[Piece]()
        self._clip: _Clip | None = None
        self._connection: Connection | None = None
        self._zero = datetime.now()
        self._time = 0.0
        self._queue = SerialQueue("recorder", _MOST_WAITING_BATCHES)

    def write(self, result: FrameResult) -> bool:
        """A clip cannot go on after a reconnection, since the camera's settings may be others."""
        frame = result.frame
        assert frame.clock is not None
        self._zero = frame.clock - timedelta(seconds=frame.time)
        self._take(frame.time + frame.duration)
        keyframes = (piece.time for piece in reversed(self._held) if piece.is_keyframe)
        start = next((time for time in keyframes if time <= frame.time - self._seconds), -math.inf)
        while self._held and self._held[0].time < max(start, frame.time - _MOST_HELD_SECONDS):
            self._held.popleft()
        return not (self._clip and self._held) or self._held[-1].connection is self._connection

    def start(self, target: Target) -> float:
        self._connection = self._held[-1].connection if self._held else None
        own = [piece for piece in self._held if piece.connection is self._connection]
        start = next((piece.time for piece in own if piece.is_keyframe), self._time)
        self._clip = _Clip(target, self._zero, start)
        self._queue.send(self._clip.add, own)
        return start

    def stop(self, until: float, restart: bool) -> float:
        if self._clip:
            self._take(until)
            self._queue.send(self._clip.close)
            self._clip = None
        return self._time

    def finish(self, quietly: bool) -> None:
        self._queue.finish(lambda: None, quietly)

    def _take(self, until: float) -> None:
        pieces = []
        with self._lock:
            while self._passed and self._passed[0].time < until:
                pieces.append(self._passed.popleft())
        self._time = max(self._time, until)
        self._held += pieces
        if self._clip and pieces:
            self._queue.send(self._clip.add, pieces)


class _Clip:
    """It holds the pieces of one connection, from a keyframe on."""

    def __init__(self, target: Target, zero: datetime, start: float) -> None:
        self._target = target
        self._zero = zero
        self._start = self._synced = start
        self._first: Piece | None = None
        self._sound = LiveSoundtrack()
        self._file: ClipFile | None = None
        self._decoder: Any = None
        self._encoder: Encoder | None = None
        self._has_failed = False

    def add(self, pieces: list[Piece]) -> None:
        if self._has_failed:
            return
        try:
            for piece in pieces:
                self._first = self._first or (piece if piece.is_keyframe else None)
                if self._first and piece.connection is self._first.connection:
                    self._add(piece)
            if self._file and pieces and pieces[-1].time - self._synced >= _SYNC_SECONDS:
                self._synced = pieces[-1].time
                with self._target.path.open("ab") as file:
                    os.fsync(file.fileno())
        except Exception as error:
            self._fail(error)

    def close(self) -> None:
        try:
            with self._target:
                if self._file:
                    self._file.close(self._encoder.finish() if self._encoder else [])
        except Exception as error:
            self._fail(error)

    def _add(self, piece: Piece) -> None:
        connection = piece.connection
        if piece.sound is not None:
            self._sound.add(piece.time, piece.sound)
            return
        if connection.template:
            self._write(piece, connection.template, [piece.packet])
            return
        self._decoder = self._decoder or connection.codec.decoder()
        for frame in decoding.decode(piece.packet, lambda: None, self._decoder):
            time = frame.pts / TICKS_PER_SECOND
            canvas = Canvas(connection.to_image(frame))
            draw_chips(canvas, [f"{self._zero + timedelta(seconds=time):%Y-%m-%d %H:%M:%S}"], None)
            size = size_of(canvas.image)
            self._encoder = self._encoder or Encoder(size, connection.rate, OutputOptions.crf, True)
            packets = self._encoder.encode(canvas.image, time, 1 / connection.rate)
            self._write(piece, self._encoder.stream, packets)

    def _write(self, piece: Piece, template: Any, packets: list[Any]) -> None:
        if self._file is None:
            self._file = ClipFile(
                self._target,
                template,
                self._sound if piece.connection.has_sound else None,
                origin=round(self._start * TICKS_PER_SECOND),
                clock=self._zero + timedelta(seconds=self._start),
            )
        self._file.add(packets)
        self._file.add_sound(piece.time, -self._start)

    def _fail(self, error: Exception) -> None:
        if not self._has_failed:
            log.warning("The clip %s ends early: %s", self._target.path.name, reason(error))
        self._has_failed = True
