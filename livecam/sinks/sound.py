"""The sound of a clip: copied where it can be, converted to AAC otherwise."""

from fractions import Fraction
from typing import Any

import numpy as np

from livecam.imaging.images import Floats
from livecam.sources.ffmpeg import av
from livecam.sources.sound import Soundtrack

SAMPLE_RATE = 48_000
# Sound that strays this far from its timestamps is padded or cut.
_DRIFT_SECONDS = 0.03
LONGEST_STEP_SECONDS = 7200
"""MP4 takes at most 2^31 ticks from one packet to the next, which is 6.6 hours of video. Through a
longer gap, the last frame and a moment of sound are repeated."""
# A longer silence is left out, since encoding it would hold up the recording.
_LONGEST_SILENCE_SECONDS = 60


class SoundWriter:
    def __init__(self, container: av.container.OutputContainer, track: Soundtrack) -> None:
        self._container = container
        self._track = track
        self._end = 0.0
        """The clip's time up to which there is sound."""
        self._exact = True
        self._resampler: tuple[object, av.AudioResampler] | None = None
        self._stream: Any
        if track.copyable:
            self._stream = container.add_stream_from_template(track.copyable)
        else:
            self._stream = container.add_stream(
                "aac", SAMPLE_RATE, layout="stereo", bit_rate=128_000
            )

    def jump(self, source_time: float) -> None:
        self._track.seek(source_time)
        self._exact = True

    def write_until(self, source_time: float, shift: float) -> None:
        """`shift` turns the source's times into the clip's."""
        for time, piece in self._track.until(source_time):
            if self._track.copyable:
                self._copy(piece, time + shift)
            else:
                self._convert(piece, time + shift)

    def finish(self) -> None:
        if not self._track.copyable:
            self._container.mux(self._stream.encode(None))

    def _copy(self, packet: Any, time: float) -> None:
        duration = float(packet.duration * packet.time_base)
        # The packet before the start primes the decoder; the clip's edit list hides it.
        earliest = self._end - duration / 2 if self._end else -2 * duration
        if time >= earliest:
            while time - self._end > LONGEST_STEP_SECONDS:
                repeat: Any = av.Packet(bytes(packet))
                repeat.duration = packet.duration
                repeat.time_base = packet.time_base
                self._end += LONGEST_STEP_SECONDS / 2
                self._mux(repeat, self._end)
            self._mux(packet, time)
            self._end = time + duration or 1e-9

    def _mux(self, packet: Any, time: float) -> None:
        packet.pts = packet.dts = round(time / float(packet.time_base))
        packet.stream = self._stream
        self._container.mux(packet)

    def _skip_silence(self, until: float) -> None:
        while until - self._end > _LONGEST_SILENCE_SECONDS:
            self._encode(np.zeros((2, SAMPLE_RATE), np.float32))
            self._end = min(self._end + LONGEST_STEP_SECONDS / 2, until - 1)

    def _convert(self, frame: av.AudioFrame, time: float) -> None:
        self._skip_silence(time)
        for converted in self._resampled(frame):
            samples: Floats = np.asarray(converted.to_ndarray(), np.float32)
            gap = round((time - self._end) * SAMPLE_RATE)
            time += samples.shape[1] / SAMPLE_RATE
            if self._exact or abs(gap) > _DRIFT_SECONDS * SAMPLE_RATE:
                samples = samples[:, max(0, -gap) :]
                for done in range(0, gap, SAMPLE_RATE):
                    self._encode(np.zeros((2, min(SAMPLE_RATE, gap - done)), np.float32))
            if samples.size:
                self._encode(samples)
                self._exact = False

    def _resampled(self, frame: av.AudioFrame) -> list[av.AudioFrame]:
        shape = frame.format.name, frame.layout.name, frame.sample_rate
        if self._resampler is None or self._resampler[0] != shape:
            self._resampler = shape, av.AudioResampler("fltp", "stereo", SAMPLE_RATE)
        return self._resampler[1].resample(frame)

    def _encode(self, samples: Floats) -> None:
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", "stereo")
        frame.sample_rate = SAMPLE_RATE
        frame.time_base = Fraction(1, SAMPLE_RATE)
        frame.pts = round(self._end * SAMPLE_RATE)
        self._container.mux(self._stream.encode(frame))
        self._end = (frame.pts + frame.samples) / SAMPLE_RATE
