"""What the big models have seen of one track, and when another view is worth its cost."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from livecam.imaging import change
from livecam.imaging.images import Floats, Image, shrunk
from livecam.machines.brands import features
from livecam.machines.brands.features import Crop, View
from livecam.machines.brands.lettering import cross_checked
from livecam.machines.brands.namer import Verdict
from livecam.machines.detector import Detector
from livecam.machines.paint import cosine

MOST_VIEWS = 5
_SAME_MACHINE_COSINE = 0.8
# The pause after a view starts at the first figure, and grows by the factor up to the last.
FIRST_PAUSE_SECONDS = 0.35
UNNAMED_GROWTH_FACTOR, UNNAMED_PAUSE_SECONDS = 1.25, 3.0
SETTLED_GROWTH_FACTOR, SETTLED_PAUSE_SECONDS = 4.0, 60.0
# A crop this many times as good as any so far ends the pause, and so does one whose paint overlaps
# the last view's this little: it may be another machine.
BETTER_QUALITY_FACTOR, OTHER_PAINT_OVERLAP = 1.5, 0.75
# A crop whose thumbnail differs by fewer levels than this would give the same view again.
_SAME_PICTURE_LEVELS = 4
# The text detector's own size. A larger crop shows the models no more.
_FULL_QUALITY_PIXELS = 700


def quality_of(crop: Crop) -> float:
    across = math.sqrt(crop.image.shape[0] * crop.image.shape[1])
    return crop.screening["finder"] * min(1.0, across / _FULL_QUALITY_PIXELS)


@dataclass(frozen=True)
class Evidence:
    verdict: Verdict
    views: list[tuple[float, View]]
    """The best, each with its weight."""
    best_crop: Image

    @property
    def weight(self) -> float:
        return sum(weight for weight, _ in self.views)

    @cached_property
    def embedding(self) -> Floats:
        return np.asarray(sum(weight * view.embedding for weight, view in self.views), np.float32)


def with_view_of(
    crop: Crop, evidence: Evidence | None, detector: Detector, hysteresis: bool
) -> Evidence | None:
    """The costly step. It may run on another thread, so it changes nothing."""
    view = detector.view(crop)
    if view is None:
        return evidence
    alone = detector.namer.verdict(view)
    # To weigh views by how sure they are of a make would favour those that are wrongly sure.
    weighted = quality_of(crop) * (0.05 + alone.presence), view
    small = shrunk(crop.image, 256)
    if evidence is None or _is_another_machine(view, alone, evidence):
        return Evidence(alone, [weighted], small)
    best = sorted([*evidence.views, weighted], key=lambda pair: -pair[0])[:MOST_VIEWS]
    together = features.merged([view for _, view in best], [weight for weight, _ in best])
    lines = dict.fromkeys([*together.lettering, *view.lettering, *evidence.verdict.matched])
    together = replace(together, lettering=cross_checked(list(lines)))
    shown = evidence.verdict if hysteresis else None
    best_crop = small if best[0] is weighted else evidence.best_crop
    return Evidence(detector.namer.verdict(together, shown), best, best_crop)


def _is_another_machine(view: View, verdict: Verdict, evidence: Evidence) -> bool:
    """One view that misleads about the make does not undo the others."""
    makes = verdict.make, evidence.verdict.make
    unlike = cosine(view.embedding, evidence.embedding) < _SAME_MACHINE_COSINE
    return all(makes) and makes[0] != makes[1] and unlike


class ViewSchedule:
    """Keeps a track's best crop since its last view, and says when that is due for the next."""

    def __init__(self) -> None:
        self.viewed_at = -math.inf
        self._waiting: Crop | None = None
        self._last: tuple[Image, Floats] | None = None
        self._best_quality = 0.0
        self._pause = FIRST_PAUSE_SECONDS

    def offer(self, crop: Crop) -> None:
        if self._last and _overlap(crop.bands, self._last[1]) < OTHER_PAINT_OVERLAP:
            self._waiting = crop
            self._pause = FIRST_PAUSE_SECONDS
        elif self._is_new(crop) and (
            self._waiting is None or quality_of(crop) >= quality_of(self._waiting)
        ):
            self._waiting = crop
        if quality_of(crop) > BETTER_QUALITY_FACTOR * self._best_quality:
            self._pause = FIRST_PAUSE_SECONDS

    def is_due(self, time: float, time_lapse: float) -> bool:
        return self._waiting is not None and (time - self.viewed_at) * time_lapse >= self._pause

    def take(self, time: float) -> Crop:
        assert self._waiting is not None
        crop = self._waiting
        self._waiting = None
        self.viewed_at = time
        self._last = change.thumbnail(crop.image), crop.bands
        self._best_quality = max(self._best_quality, quality_of(crop))
        return crop

    def back_off(self, settled: bool) -> None:
        if settled:
            self._pause = min(SETTLED_GROWTH_FACTOR * self._pause, SETTLED_PAUSE_SECONDS)
        else:
            self._pause = min(UNNAMED_GROWTH_FACTOR * self._pause, UNNAMED_PAUSE_SECONDS)

    def _is_new(self, crop: Crop) -> bool:
        if self._last is None:
            return True
        return (
            change.difference(change.thumbnail(crop.image), self._last[0]) >= _SAME_PICTURE_LEVELS
        )


def _overlap(first: Floats, second: Floats) -> float:
    """The Bhattacharyya coefficient of two machines' bands of paint."""
    return float(np.sqrt(first * second).sum(axis=1).mean())
