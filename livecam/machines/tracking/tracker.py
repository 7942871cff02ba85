"""Machines in video: a detection pass a few times a second, a few views of each, and tracks."""

import math
from collections import deque
from dataclasses import replace
from functools import partial
from itertools import count

import cv2
import numpy as np

from livecam.frame import Frame
from livecam.imaging import boxes, change, flow
from livecam.imaging.images import Image
from livecam.machines.detector import Detector, as_machine
from livecam.machines.machine import Machine
from livecam.machines.tracking.detection_pass import (
    Observation,
    PassContext,
    TrackState,
    detection_pass,
)
from livecam.machines.tracking.evidence import Evidence, with_view_of
from livecam.machines.tracking.track import Track
from livecam.runtime.threads import BackgroundJob, PeriodicJob
from livecam.sources.source import OutageDetector

# A machine that has been cropped this often needs it only in about every third pass.
SETTLED_CROPS, SETTLED_PASSES = 6, 2.75
LIVE_PASS_SECONDS, FILE_PASS_SECONDS = 0.2, 0.3
# Live frames that come sooner than this are not followed: the boxes just move on.
_LIVE_STEP_SECONDS = 0.045
# Half of what files get, to leave the frames their time and memory.
_LIVE_TEXT_AREA = 560 * 420
# Optical flow cannot follow a machine between frames that are further apart.
_LONGEST_FLOW_SECONDS = 0.25
# Where frame after frame leaps, each is taken to stand for at least this much of life.
_TIME_LAPSE_SECONDS = 1.0
# Lettering is read on this many frames together.
_STACKED_FRAMES = 3
_NEW_SHOT_SECONDS = 1.5
_PAUSE_PER_SECOND_BEHIND = 2.0


class Tracker:
    """On files, passes and views follow the timestamps, so a second run gives the same answers.

    Live, each has a thread of its own, and no frame waits for either.
    """

    def __init__(self, detector: Detector, live: bool = False, hysteresis: bool = True) -> None:
        """`hysteresis` steadies names that are shown as they come. A final one needs none."""
        self.behind_seconds = 0.0
        """How late the frames are. Machines that have had a view then wait longer for the next."""
        self._detector = detector
        self._hysteresis = hysteresis
        self._live = live
        self._detecting = PeriodicJob[list[Observation]](
            "detect", live, LIVE_PASS_SECONDS if live else FILE_PASS_SECONDS
        )
        self._naming = BackgroundJob[Evidence | None]("name", background=live, urgent=False)
        self._being_named: Track | None = None
        self._leapt = False
        self._tracks: list[Track] = []
        self._ids = count(1)
        self._passes = count()
        self._passes_in_scene = count()
        self._cuts, self._leaps = change.CutDetector(), change.LeapDetector()
        self._outages = OutageDetector()
        self._before: tuple[flow.SmallFrame, float] | None = None
        self._cut_time = -math.inf
        self._at_pass: flow.SmallFrame | None = None
        self._earlier = deque[Image](maxlen=_STACKED_FRAMES - 1)

    def update(self, frame: Frame) -> list[Machine]:
        ahead = frame.time - self._before[1] if self._before else math.inf
        if not (self._live and 0 < ahead < _LIVE_STEP_SECONDS):
            self._advance(frame)
            ahead = 0.0
        shown = [track for track in self._tracks if track.shown and not track.towed]
        shown.sort(key=lambda track: -boxes.area(track.box))
        return [self._as_machine(track, ahead) for track in shown]

    def is_ready(self, _frame: Frame, _timeout: float) -> bool:
        return True

    def close(self) -> None:
        self._detecting.close()
        self._naming.close()

    def _advance(self, frame: Frame) -> None:
        seconds = self._follow(frame)
        self._collect_pass()
        if self._detecting.is_due(frame.time) or (self._leapt and not self._detecting.busy):
            self._start_pass(frame)
            self._collect_pass()
        self._tracks = [track for track in self._tracks if not track.is_lost]
        self._earlier.append(frame.image)
        self._name(frame.time)
        for track in self._tracks:
            track.glide(seconds)

    def _as_machine(self, track: Track, seconds_ahead: float) -> Machine:
        track.id = track.id or next(self._ids)
        box = track.box + seconds_ahead * np.tile(track.motion.velocity, 2)
        machine = as_machine(track.id, track.verdict, box, track.swatches, track.motion.frame)
        facts = track.facts
        track.first_found = None
        return replace(machine, missed=track.misses > 0, track=facts)

    def _follow(self, frame: Frame) -> float:
        """Moves the tracks on to this frame, and returns the seconds that they had for it."""
        small = flow.SmallFrame.of(frame.image)
        before, then = self._before or (small, frame.time)
        self._before = small, frame.time
        seconds = max(frame.time - then - frame.still_for, 1e-3)
        leapt_before = self._leapt
        self._leapt = self._leaps.update(small.grey)
        cut = self._cuts.is_cut(np.median(cv2.absdiff(before.thumbnail(), small.thumbnail())))
        has_jumped = self._detecting.restarts_at(frame.jumped, frame.image.shape)
        if self._outages.before(frame) or cut or has_jumped:
            self._detecting.restart()
            self._tracks = []
            self._passes_in_scene = count()
            self._cut_time = frame.time if cut else -math.inf
            self._earlier.clear()
        elif seconds > _LONGEST_FLOW_SECONDS:
            for track in self._tracks:
                track.leap(seconds, 1.0)
        elif self._leapt and leapt_before:
            for track in self._tracks:
                track.leap(seconds, _TIME_LAPSE_SECONDS / seconds)
        else:
            self._tracks = [track for track in self._tracks if track.follow(before, small, seconds)]
        return seconds

    def _start_pass(self, frame: Frame) -> None:
        known = []
        for track in self._tracks:
            track.at_pass = track.motion.box
            settled = track.crops >= (SETTLED_CROPS if track.shown else 3) and not self._leapt
            overdue = (
                frame.time - track.cropped_at >= SETTLED_PASSES * self._detecting.interval_seconds
            )
            known.append(TrackState(track, track.motion, track.appearance, overdue or not settled))
        assert self._before is not None
        now = self._before[0]
        small_frames = (self._at_pass or now, now)
        self._at_pass = now
        numbers = next(self._passes), next(self._passes_in_scene)
        context = PassContext(*numbers, small_frames, list(self._earlier))
        work = partial(detection_pass, self._detector, frame.image, known, context)
        self._detecting.start_at(frame.time, work)

    def _collect_pass(self) -> None:
        observations = self._detecting.take()
        if observations is None:
            return
        for track in self._tracks:
            track.misses += 1
        for observation in observations:
            self._absorb(observation)
        self._drop_doubles()
        for track in self._tracks:
            track.towed = any(other.shown and track.is_towed_by(other) for other in self._tracks)

    def _absorb(self, observation: Observation) -> None:
        track = observation.track
        box = observation.detection.box
        if track:
            track.found_at(box)
        if observation.close_up is None:
            return
        if track is None:
            assert self._at_pass is not None
            after_cut = self._detecting.started - self._cut_time < _NEW_SHOT_SECONDS
            track = Track(box, self._at_pass.size, self._detecting.started, after_cut)
            self._tracks.append(track)
        crop, swatches = observation.close_up
        track.add_crop(
            crop, self._detector.screened(crop.screening), swatches, self._detecting.started
        )
        track.decide_if_shown(self._detector.can_name)

    def _name(self, time: float) -> None:
        """Views are taken in turn, beginning with the track that has waited longest."""
        while True:
            if (evidence := self._naming.take()) and self._being_named:
                self._being_named.add_evidence(evidence)
                self._being_named.decide_if_shown(can_name=True)
                self._drop_doubles()
            latest = time - _PAUSE_PER_SECOND_BEHIND * self.behind_seconds
            due = [x for x in self._tracks if x.wants_view(time) and x.schedule.viewed_at <= latest]
            if self._naming.busy or not due or not self._detector.can_name:
                return
            track = min(due, key=lambda t: (t.schedule.viewed_at, -boxes.area(t.box)))
            self._being_named = track
            crop = track.schedule.take(time)
            if self._live:
                crop = replace(crop, text_area=_LIVE_TEXT_AREA)
            self._naming.start(with_view_of, crop, track.evidence, self._detector, self._hysteresis)

    def _drop_doubles(self) -> None:
        """Of two tracks that lie on one machine, the better known stays."""
        kept: list[Track] = []
        for track in sorted(self._tracks, key=lambda t: (not t.shown, t.misses > 1, -t.crops)):
            limit = 0.6 if track.misses or track.crops < SETTLED_CROPS else 0.85
            rivals = (other for other in kept if other.shown)
            if not any(
                boxes.containment(track.motion.box, other.motion.box) > limit for other in rivals
            ):
                kept.append(track)
        self._tracks = kept
