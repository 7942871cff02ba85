"""Decide first, then draw: a file's machines, from detection that runs ahead on a second reader."""

import math
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from livecam.frame import Frame
from livecam.machines.detector import Detector
from livecam.machines.machine import Machine
from livecam.machines.tracking import records
from livecam.machines.tracking.recorder import TrackRecorder
from livecam.machines.tracking.records import TrackRecord
from livecam.machines.tracking.tracker import Tracker
from livecam.runtime import threads
from livecam.sources.skimming import Skimmer

HORIZON_SECONDS = 60.0
# More views would hardly change a name that is this sure, so it is drawn without waiting for them.
SURE_CONFIDENCE = 0.97
# A machine is shown, and its track dated back, at most about this long after it is first found.
_LEAD_SECONDS = 2.5
_REPORT_SECONDS = 0.5


def skimmed_machines(
    skimmer: Skimmer, start: float, detector: Detector
) -> Iterator[tuple[Frame, list[Machine]]]:
    """`scan` and the look-ahead both read a file like this, so that they agree."""
    with closing(Tracker(detector, hysteresis=False)) as tracker:
        for frame in skimmer.frames(start):
            yield frame, tracker.update(frame)


@dataclass(frozen=True)
class _Report:
    """The tracks as they were known when detection had got this far."""

    time: float
    tracks: list[TrackRecord]


class _Stopped(Exception):
    pass


class Lookahead:
    """Frames take reports only until they have what they need, so the answers do not depend on
    how far the thread has got. A `hurried` one makes do with the reports that are there."""

    def __init__(
        self, detector: Detector, open_skimmer: Callable[[], Skimmer], hurried: bool = False
    ) -> None:
        self._detector = detector
        self._open_skimmer = open_skimmer
        self._hurried = hurried
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()
        self._last_id = 0
        self._report = _Report(-math.inf, [])
        self._reports = queue.Queue[_Report | BaseException]()
        self._restarted_for: Frame | None = None

    def is_ready(self, frame: Frame, timeout: float | None) -> bool:
        """Whether `update` would not wait. `timeout` is how long to wait for that."""
        if self._thread is None or (frame.jumped and frame is not self._restarted_for):
            self._restart(frame)
        while not self._is_decided(frame.time):
            will_do = self._hurried and self._report.time > frame.time
            try:
                report = self._reports.get(not will_do, timeout)
            except queue.Empty:
                return will_do
            if isinstance(report, BaseException):
                self._thread = None
                raise report
            self._report = report
        return True

    def update(self, frame: Frame) -> list[Machine]:
        self.is_ready(frame, None)
        shown = []
        for track in self._report.tracks:
            if track.start < frame.time + 1e-3 < track.end + 1e-3:
                shown.append(replace(track, machine=self._as_drawn(track, frame.time)))
        return records.machines_at(frame.time, shown)

    def close(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()

    def _as_drawn(self, track: TrackRecord, time: float) -> Machine:
        """A name that has been drawn stays. One that comes from beyond the horizon is added."""
        machine = track.machine
        drawn = self._drawn.get(track.machine.id)
        if drawn is None:
            self._last_id += 1
            drawn = replace(machine, id=self._last_id)
        elif machine.brand and not drawn.brand:
            drawn = replace(machine, id=drawn.id, kind=drawn.kind)
        assert machine.track is not None
        facts = replace(machine.track, first_found=None, appearance=track.appearance)
        self._drawn[machine.id] = replace(drawn, track=replace(facts, detections=track.detections))
        return self._drawn[machine.id]

    def _is_decided(self, time: float) -> bool:
        ahead = self._report.time - time
        if ahead >= HORIZON_SECONDS:
            return True
        begun = (track for track in self._report.tracks if track.start <= time + 1e-3)
        return ahead >= _LEAD_SECONDS and all(self._is_settled(track, time) for track in begun)

    def _is_settled(self, track: TrackRecord, time: float) -> bool:
        over = self._report.time - track.end > records.LONGEST_GAP_SECONDS + _LEAD_SECONDS
        if over and not track.may_be_parked_unseen:
            return True
        drawn = self._drawn.get(track.machine.id)
        sure = track.machine.brand and track.machine.confidence >= SURE_CONFIDENCE
        return bool(sure or (drawn and drawn.brand)) and time + 1e-3 < track.end

    def _restart(self, frame: Frame) -> None:
        self.close()
        self._restarted_for = frame
        self._stop = threading.Event()
        self._report = _Report(-math.inf, [])
        self._drawn = dict[int, Machine]()
        most_reports = round(HORIZON_SECONDS / _REPORT_SECONDS)
        self._reports = queue.Queue(most_reports)
        self._thread = threading.Thread(
            target=self._run, args=(frame.time,), name="livecam-lookahead", daemon=True
        )
        self._thread.start()

    def _run(self, start: float) -> None:
        if self._hurried:  # Otherwise the frames mostly wait for this thread.
            threads.use_one_core()
        with suppress(_Stopped):
            try:
                self._detect(start)
            except Exception as error:  # It is raised again in the caller.
                self._send(error)

    def _detect(self, start: float) -> None:
        recorder = TrackRecorder()
        reported = start
        with closing(self._open_skimmer()) as skimmer:
            skimmer.on_packet = self._check_stop
            for frame, machines in skimmed_machines(skimmer, start, self._detector):
                recorder.add(frame, machines)
                if frame.time - reported >= _REPORT_SECONDS:
                    recorder.forget_before(reported - HORIZON_SECONDS)
                    self._send(_Report(frame.time, records.settled(recorder.so_far())))
                    reported = frame.time
            recorder.close(skimmer.reached)
        self._send(_Report(math.inf, records.settled(recorder.tracks)))

    def _send(self, report: _Report | BaseException) -> None:
        while True:
            self._check_stop()
            with suppress(queue.Full):
                return self._reports.put(report, timeout=0.05)

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise _Stopped
