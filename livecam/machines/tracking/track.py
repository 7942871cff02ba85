"""One machine through time: its motion, and what is known of it."""

import math

import numpy as np

from livecam.imaging import boxes, change, flow
from livecam.imaging.boxes import Box
from livecam.imaging.images import Colors, Size
from livecam.machines.brands.features import Crop
from livecam.machines.brands.namer import Verdict
from livecam.machines.machine import TrackFacts
from livecam.machines.paint import Appearance
from livecam.machines.tracking.evidence import Evidence, ViewSchedule
from livecam.machines.tracking.motion import Motion

# The screening and the colours are the mean over about this many of the latest crops.
REMEMBERED_CROPS = 5
# A track ends when this many passes in a row have missed it.
LOST_AFTER_MISSES = 3
# The box on screen glides onto a corrected one over about this long.
GLIDE_SECONDS = 0.12
# The colours within a box do not change by this many levels between two frames of one machine.
SWAP_LEVELS = 6
# Chances of being a machine: to be believed on one crop, to be shown, and to stay shown.
SURE_CHANCE, SHOW_CHANCE, STAY_CHANCE = 0.9, 0.5, 0.15
# The big models are not loaded for less than this chance, held over several crops.
VIEW_CHANCE = 0.25
# Or for a box that the finder keeps giving: a crop of a few pixels tells the screening little.
_REPEATED_CROPS, _REPEATED_SCORE = 3, 0.5
# A name that has held over this many views gains little from more of the same.
_CONFIRMING_VIEWS = 3
_TRAILER_CHANCE_GAP = 0.25
_LEAST_SHARE_IN_VIEW = 0.15
_LONGEST_BACKDATING_SECONDS = 1.5
_NEW_SWATCH_LEVELS = 45


class Track:
    def __init__(self, box: Box, frame: Size, time: float, after_cut: bool) -> None:
        self.after_cut = after_cut
        self.id = 0
        """Given when it is first shown."""
        self.motion = Motion.starting(box, frame)
        self.box = self.at_pass = box
        """On screen, and when the detection pass under way began."""
        self.first_found: tuple[float, Box] | None = time, box
        self.cropped_at = time
        self.misses = self.crops = 0
        self.detections = 1
        self.time_lapse = 1.0
        self.screening = 0.0
        """The small network's chance that it is a machine."""
        self.finder_score = 0.0
        self.shown = self.towed = False
        self.swatches: Colors = np.empty((0, 3), np.uint8)
        self.evidence: Evidence | None = None
        self.schedule = ViewSchedule()
        self._colours: np.ndarray = np.zeros(1, np.float32)
        self._swaps = change.CutDetector(SWAP_LEVELS)

    @property
    def verdict(self) -> Verdict:
        return self.evidence.verdict if self.evidence else Verdict(self.screening)

    @property
    def appearance(self) -> Appearance:
        return Appearance(self._colours, self.evidence.embedding if self.evidence else None)

    @property
    def facts(self) -> TrackFacts:
        return TrackFacts(
            self.appearance,
            self.detections,
            self.time_lapse,
            self.first_found,
            self.evidence.weight if self.evidence else 0.0,
            self.after_cut,
            self.evidence.best_crop if self.evidence else None,
        )

    @property
    def is_lost(self) -> bool:
        left = self.misses > 0 and self.motion.share_in_view < 1 / 2
        return left or self.misses >= LOST_AFTER_MISSES

    def is_towed_by(self, other: "Track") -> bool:
        """A trailer has wheels too, but looks less like a machine than what it moves with."""
        if self.verdict.brand or self.screening > other.screening - _TRAILER_CHANCE_GAP:
            return False
        coupled = boxes.shared_area(boxes.grown(self.box, 0.1), boxes.grown(other.box, 0.1)) > 0
        return coupled and (self.towed or self.motion.keeps_pace_with(other.motion))

    def follow(self, before: flow.SmallFrame, after: flow.SmallFrame, seconds: float) -> bool:
        """Move with the picture. False if it is gone, or something else has taken its place."""
        old = self.motion.box
        self.time_lapse = 1.0
        moved = flow.followed(old, before, after)
        if moved is None:
            self._move(self.motion.predicted(seconds))
        else:
            self._move(self.motion.shifted((moved - old)[:2], seconds))
        levels = change.difference(before.colors(old), after.colors(self.motion.box))
        swapped = self._swaps.is_cut(levels)
        return self.motion.share_in_view > _LEAST_SHARE_IN_VIEW and not swapped

    def leap(self, seconds: float, time_lapse: float) -> None:
        """For frames that are too far apart to follow anything between them."""
        if self.detections == 1 and time_lapse > self.time_lapse:
            self.motion = Motion.starting(self.motion.box, self.motion.frame, time_lapse)
        self.time_lapse = time_lapse
        self._move(self.motion.predicted(seconds, time_lapse))

    def glide(self, seconds: float) -> None:
        share = 1 - math.exp(-seconds * self.time_lapse / GLIDE_SECONDS)
        self.box = self.box + share * (self.motion.box - self.box)

    def found_at(self, box: Box) -> None:
        """A pass found it there; it has moved on while the pass was made."""
        self.motion = self.motion.corrected(box + self.motion.box - self.at_pass)
        self.detections = self.detections + 1
        self.misses = 0

    def add_crop(self, crop: Crop, screening: float, swatches: Colors, time: float) -> None:
        if self.first_found and time - self.first_found[0] > _LONGEST_BACKDATING_SECONDS:
            self.first_found = None
        self.crops = self.crops + 1
        self.cropped_at = time
        share = 1 / min(self.crops, REMEMBERED_CROPS)
        self.screening += share * (screening - self.screening)
        self.finder_score += share * (crop.screening["finder"] - self.finder_score)
        self._colours = self._colours + share * (crop.colours - self._colours)
        self.schedule.offer(crop)
        self._update_swatches(swatches)

    def add_evidence(self, evidence: Evidence) -> None:
        verdict = evidence.verdict
        is_confirmed = verdict.brand is not None and verdict.brand == self.verdict.brand
        is_confirmed &= len(evidence.views) >= _CONFIRMING_VIEWS
        is_sure = verdict.confidence > SURE_CHANCE or verdict.presence < STAY_CHANCE
        self.schedule.back_off(is_sure or is_confirmed)
        self.evidence = evidence

    def wants_view(self, time: float) -> bool:
        is_repeated = self.crops >= _REPEATED_CROPS and self.finder_score > _REPEATED_SCORE
        worth_it = self.shown or is_repeated or self._passes_screening(VIEW_CHANCE)
        return worth_it and not self.towed and self.schedule.is_due(time, self.time_lapse)

    def decide_if_shown(self, can_name: bool) -> None:
        """Where the big models will have their say, only a sure box is shown before that."""
        least = STAY_CHANCE if self.shown else SHOW_CHANCE
        if self.evidence:
            self.shown = self.verdict.presence > least
        else:
            self.shown = self._passes_screening(
                SURE_CHANCE if can_name and not self.shown else least
            )

    def _move(self, motion: Motion) -> None:
        self.box = self.box + motion.box - self.motion.box
        self.motion = motion

    def _passes_screening(self, least: float) -> bool:
        return self.screening > (least if self.crops > 1 else SURE_CHANCE)

    def _update_swatches(self, swatches: Colors) -> None:
        """Swatches enter the palette, so they change only when they are plainly out of date."""
        distances = np.linalg.norm(self.swatches - swatches[0].astype(float), axis=1)
        if len(swatches) > len(self.swatches) or distances.min() > _NEW_SWATCH_LEVELS:
            self.swatches = swatches
