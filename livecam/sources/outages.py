"""Time without a picture: a lost signal, or a recorder that waited for motion."""

from livecam.frame import Frame

# A step between frames is an outage if it lasts this long, and this many times as long as usual.
OUTAGE_SECONDS, _OUTAGE_STEPS = 2.5, 4


def is_outage(step: float, usual: float) -> bool:
    return step > max(OUTAGE_SECONDS, _OUTAGE_STEPS * usual)


class OutageWatch:
    def __init__(self) -> None:
        self._time: float | None = None
        self._step: float | None = None

    def before(self, frame: Frame) -> tuple[float, float] | None:
        last, self._time = self._time, frame.time
        if last is None or frame.jumped:
            return None
        step, usual = frame.time - last - frame.still_for, self._step or frame.duration
        if is_outage(step, min(usual, frame.duration or usual)):
            return frame.time - step + min(usual, OUTAGE_SECONDS), frame.time
        self._step = step
        return None
