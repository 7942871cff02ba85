"""Decide first, then draw: a file's machines, from detection that runs ahead on a second reader."""

import math
import queue
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from livecam import threads
from livecam.frame import Frame
from livecam.machines.detector import Detector
from livecam.machines.machine import Machine
from livecam.machines.tracking import visit as visits
from livecam.machines.tracking.logbook import Logbook
from livecam.machines.tracking.tracker import Tracker
from livecam.machines.tracking.visit import Visit
from livecam.sources.skimming import Skimmer

HORIZON_SECONDS = 60.0
# More views would hardly change a name that is this sure, so it is drawn without waiting for them.
SURE_CONFIDENCE = 0.97
# A machine is shown, and its visit dated back, at most about this long after it is first found.
_LEAD_SECONDS = 2.5
_REPORT_SECONDS = 0.5
_POLL_SECONDS = 0.05


def skimmed_machines(
    skimmer: Skimmer, start: float, detector: Detector
) -> Iterator[tuple[Frame, list[Machine]]]:
    """`scan` and the look-ahead both read a file like this, so that they agree."""
    with closing(Tracker(detector, hysteresis=False)) as tracker:
        for frame in skimmer.frames(start):
            yield frame, tracker.update(frame)


@dataclass(frozen=True)
class _Report:
    """The visits as they were known when detection had got this far."""

    time: float
    visits: list[Visit]


class _Stopped(Exception):
    pass


class Lookahead:
    """Frames take reports only until they have what they need, so the answers do not depend on
    how far the thread has got. A `hurried` one makes do with the reports that are there."""

    def __init__(
        self, detector: Detector, open_skimmer: Callable[[], Skimmer], hurried: bool = False
    ) -> None:
        self._detector, self._open_skimmer, self._hurried = detector, open_skimmer, hurried
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()
        self._last_id = 0
        self._report = _Report(-math.inf, [])
        self._reports = queue.Queue[_Report | BaseException]()
        self._restarted_for: Frame | None = None

    def is_ready(self, frame: Frame, patience: float | None) -> bool:
        """Whether `update` would not wait. `patience` is how long to wait for that."""
        if self._thread is None or (frame.jumped and frame is not self._restarted_for):
            self._restart(frame)
        while not self._is_decided(frame.time):
            will_do = self._hurried and self._report.time > frame.time
            try:
                report = self._reports.get(not will_do, patience)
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
        for visit in self._report.visits:
            if visit.start < frame.time + 1e-3 < visit.end + 1e-3:
                shown.append(replace(visit, machine=self._as_drawn(visit, frame.time)))
        return visits.machines_at(frame.time, shown)

    def close(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()

    def _as_drawn(self, visit: Visit, time: float) -> Machine:
        """A name that has been drawn stays. One that comes from beyond the horizon is added."""
        machine, drawn = visit.machine, self._drawn.get(visit.machine.id)
        if drawn is None:
            self._last_id += 1
            drawn = replace(machine, id=self._last_id)
        elif machine.brand and not drawn.brand:
            drawn = replace(machine, id=drawn.id, kind=drawn.kind)
        assert machine.track is not None
        facts = replace(machine.track, first_found=None, appearance=visit.appearance)
        self._drawn[machine.id] = replace(drawn, track=replace(facts, detections=visit.detections))
        return self._drawn[machine.id]

    def _is_decided(self, time: float) -> bool:
        ahead = self._report.time - time
        if ahead >= HORIZON_SECONDS:
            return True
        begun = (visit for visit in self._report.visits if visit.start <= time + 1e-3)
        return ahead >= _LEAD_SECONDS and all(self._is_settled(visit, time) for visit in begun)

    def _is_settled(self, visit: Visit, time: float) -> bool:
        over = self._report.time - visit.end > visits.LONGEST_GAP_SECONDS + _LEAD_SECONDS
        if over and not visit.may_be_parked_unseen:
            return True
        drawn = self._drawn.get(visit.machine.id)
        sure = visit.machine.brand and visit.machine.confidence >= SURE_CONFIDENCE
        return bool(sure or (drawn and drawn.brand)) and time + 1e-3 < visit.end

    def _restart(self, frame: Frame) -> None:
        self.close()
        self._restarted_for, self._stop = frame, threading.Event()
        self._report, self._drawn = _Report(-math.inf, []), dict[int, Machine]()
        most_reports = round(HORIZON_SECONDS / _REPORT_SECONDS)
        self._reports = queue.Queue(most_reports)
        self._thread = threading.Thread(
            target=self._run, args=(frame.time,), name="livecam-lookahead", daemon=True
        )
        self._thread.start()

    def _run(self, start: float) -> None:
        threads.confine()
        with suppress(_Stopped):
            try:
                self._detect(start)
            except Exception as error:  # It is raised again in the caller.
                self._send(error)

    def _detect(self, start: float) -> None:
        logbook, reported = Logbook(), start
        with closing(self._open_skimmer()) as skimmer:
            skimmer.on_packet = self._check_stop
            for frame, machines in skimmed_machines(skimmer, start, self._detector):
                logbook.add(frame, machines)
                if frame.time - reported >= _REPORT_SECONDS:
                    logbook.forget_before(reported - HORIZON_SECONDS)
                    self._send(_Report(frame.time, visits.settled(logbook.so_far())))
                    reported = frame.time
            logbook.close(skimmer.reached)
        self._send(_Report(math.inf, visits.settled(logbook.visits)))

    def _send(self, report: _Report | BaseException) -> None:
        while True:
            self._check_stop()
            with suppress(queue.Full):
                return self._reports.put(report, timeout=_POLL_SECONDS)

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise _Stopped
