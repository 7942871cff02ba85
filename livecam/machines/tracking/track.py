"""One machine through time: its box between detection passes, and what is known of it."""

import math

import numpy as np

from livecam import boxes, flow
from livecam.boxes import Box
from livecam.images import Colors
from livecam.machines.brands.features import Crop
from livecam.machines.brands.namer import Verdict
from livecam.machines.tracking.evidence import Evidence, ViewSchedule

# The screening is the mean over about this many of the latest crops.
REMEMBERED_CROPS = 5
LOST_AFTER_SECONDS = 0.7
# The box glides onto a new detection over about this long.
GLIDE_SECONDS = 0.12
# The colours within a box do not change by this many levels between two frames of one machine.
SWAP_LEVELS = 6
# Chances of being a machine: to be believed on one crop, to be shown, and to stay shown.
SURE_CHANCE, SHOW_CHANCE, STAY_CHANCE = 0.9, 0.5, 0.15
# The big models are not loaded for less than this chance, held over several crops.
VIEW_CHANCE = 0.4
_REPAINT_DISTANCE = 45


class Track:
    def __init__(self, box: Box, time: float) -> None:
        self.id = 0
        """Given when it is first shown."""
        self.box = self.target = box
        self.at_pass = box
        """Where it was when the detection pass under way began."""
        self.seen_at = self.cropped_at = time
        self.misses = self.crops = 0
        self.screening = 0.0
        """The small network's chance that it is a machine."""
        self.shown = False
        self.swatches: Colors = np.empty((0, 3), np.uint8)
        self.evidence: Evidence | None = None
        self.schedule = ViewSchedule()
        self._jolts = flow.Jolts(SWAP_LEVELS)

    @property
    def verdict(self) -> Verdict:
        return self.evidence.verdict if self.evidence else Verdict(self.screening)

    def follow(self, before: flow.Glimpse, after: flow.Glimpse, elapsed: float) -> bool:
        """Move with the picture. False if something else has taken the machine's place."""
        old = self.target
        moved = flow.followed(old, before, after)
        if moved is not None:
            self.target, self.box = moved, self.box + moved - old
        self.box = self.box + (self.target - self.box) * (1 - math.exp(-elapsed / GLIDE_SECONDS))
        inside = boxes.area(boxes.clipped(self.target, after.size)) > 0.15 * boxes.area(self.target)
        return inside and not self._jolts.between(before.colours(old), after.colours(self.target))

    def found_at(self, box: Box, time: float) -> None:
        """A pass found it there; it has moved on while the pass was made."""
        self.target = self.target + 0.7 * (box - self.at_pass)
        self.seen_at, self.misses = time, 0

    def is_lost(self, time: float, pass_interval: float) -> bool:
        patience = max(LOST_AFTER_SECONDS, 2.5 * pass_interval)
        return self.misses > 0 and time - self.seen_at > patience

    def add_crop(self, crop: Crop, screening: float, swatches: Colors, time: float) -> None:
        self.crops, self.cropped_at = self.crops + 1, time
        self.screening += (screening - self.screening) / min(self.crops, REMEMBERED_CROPS)
        self.schedule.offer(crop)
        self._repaint(swatches)

    def add_evidence(self, evidence: Evidence) -> None:
        self.evidence, verdict = evidence, evidence.verdict
        self.schedule.back_off(bool(verdict.brand) or verdict.presence < STAY_CHANCE)

    def wants_view(self, time: float) -> bool:
        return (self.shown or self._passes_screening(VIEW_CHANCE)) and self.schedule.is_due(time)

    def decide_if_shown(self, can_name: bool) -> None:
        """Where the big models will have their say, only a sure box is shown before that."""
        bar = STAY_CHANCE if self.shown else SHOW_CHANCE
        if self.evidence:
            self.shown = self.verdict.presence > bar
        else:
            self.shown = self._passes_screening(SURE_CHANCE if can_name and not self.shown else bar)

    def _passes_screening(self, bar: float) -> bool:
        return self.screening > (bar if self.crops > 1 else SURE_CHANCE)

    def _repaint(self, swatches: Colors) -> None:
        """Swatches enter the palette, so they change only when they are plainly out of date."""
        distances = np.linalg.norm(self.swatches - swatches[0].astype(float), axis=1)
        if len(swatches) > len(self.swatches) or distances.min() > _REPAINT_DISTANCE:
            self.swatches = swatches
