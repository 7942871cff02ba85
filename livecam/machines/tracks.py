"""One machine through time: its box between looks, and the evidence that adds up."""

import math
from dataclasses import replace

import numpy as np

from livecam import boxes, flow
from livecam.boxes import Box
from livecam.machines.detector import Observation
from livecam.machines.naming import Namer

# Older evidence fades to a third over this many equally good looks.
MEMORY_LOOKS = 10
# A look weighs e times as much for each 1/TELLING that its best brand scores higher.
TELLING = 6
# A track that no look has found for this many seconds is gone.
PATIENCE = 0.7
# The box glides onto a new look's over about this many seconds.
GLIDE = 0.12
# The colours within a box do not change this much between two frames of one machine.
SWAP_CHANGE = 6
# Log odds of being a machine: to be shown after one look, after several, and to stay shown.
AT_ONCE, AFTER_LOOKS, TO_STAY = 3.0, 0.0, -2.0
_REPAINT_DISTANCE = 45


class Track:
    def __init__(self, observation: Observation, time: float, namer: Namer) -> None:
        self.id = 0
        """Given when it is first shown."""
        self.box = self.target = observation.spot.box
        self.at_look = self.target
        """Where it was when the look under way began."""
        self.seen = self.examined = time
        self.misses = self.looks = 0
        self.shown = False
        self.evidence, self.swatches = observation.evidence, observation.swatches
        self.verdict = namer.verdict(self.evidence)
        self._weight, self._namer = 0.0, namer
        self._jolts = flow.Jolts(SWAP_CHANGE)
        self.add(observation, time)

    def follow(self, before: flow.Glimpse, after: flow.Glimpse, elapsed: float) -> bool:
        """Move with the picture. False if something else has taken the machine's place."""
        old = self.target
        moved = flow.followed(old, before, after)
        if moved is not None:
            self.target, self.box = moved, self.box + moved - old
        self.box = self.box + (self.target - self.box) * (1 - math.exp(-elapsed / GLIDE))
        inside = boxes.area(boxes.clipped(self.target, after.size)) > 0.15 * boxes.area(self.target)
        return inside and not self._jolts.between(before.colours(old), after.colours(self.target))

    def found_at(self, box: Box, time: float) -> None:
        """A look found it there; it has moved on while the look was made."""
        self.target = self.target + 0.7 * (box - self.at_look)
        self.seen, self.misses = time, 0

    def is_lost(self, time: float, look_interval: float) -> bool:
        return self.misses > 0 and time - self.seen > max(PATIENCE, 2.5 * look_interval)

    def add(self, observation: Observation, time: float) -> None:
        if self.verdict.brand and self._namer.verdict(observation.evidence).brand not in (
            None,
            self.verdict.brand,
        ):
            self._weight = 0.0  # It is another machine now, and the old evidence is not about it.
        # A large, clear, telling view outweighs several distant or doubtful ones.
        evidence = observation.evidence
        weight = (
            math.exp(evidence.detail + TELLING * evidence.brands.max()) * observation.spot.score**2
        )
        self._weight = self._weight * (1 - 1 / MEMORY_LOOKS) + weight
        self.evidence = self.evidence.mixed(evidence, weight / self._weight)
        self.looks, self.examined = self.looks + 1, time
        bar = TO_STAY if self.shown else AFTER_LOOKS if self.looks > 1 else AT_ONCE
        self.shown = self.evidence.presence > bar
        self.evidence = replace(self.evidence, averaged=1 - weight / self._weight)
        on_screen = self.verdict.brand if self.looks > 1 else None
        self.verdict = self._namer.verdict(self.evidence, tracked=True, shown=on_screen)
        self._repaint(observation)

    def _repaint(self, observation: Observation) -> None:
        """Swatches enter the palette, so they change only when they are plainly out of date."""
        distances = np.linalg.norm(self.swatches - observation.swatches[0].astype(float), axis=1)
        if distances.min() > _REPAINT_DISTANCE or len(observation.swatches) > len(self.swatches):
            self.swatches = observation.swatches
