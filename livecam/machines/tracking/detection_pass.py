"""One detection pass over a frame: where to search, and which finds are machines already known."""

from dataclasses import dataclass

import numpy as np

from livecam.imaging import boxes, flow
from livecam.imaging.boxes import Box
from livecam.imaging.images import Colors, Doubles, Image, Size, size_of
from livecam.machines import paint
from livecam.machines.brands.features import Crop
from livecam.machines.detector import Detector
from livecam.machines.network import finder
from livecam.machines.network.finder import Detection
from livecam.machines.paint import Appearance
from livecam.machines.tracking.motion import Motion
from livecam.machines.tracking.track import STAY_CHANCE, Track

# A new detection needs this score to begin a track; a known one is kept on any.
NEW_SCORE = 0.25
# A detection may continue a track up to this surprise, the chi-squared limit for one in 2,000.
GATE_SURPRISE = 10.0
# Below this surprise, it is plainly where the track is, and is not checked for its paint.
_PLAIN_SURPRISE = 1.0
# The finder may box a part of a machine, or take in its trailer. That passes the gate, just.
_PART_SHARE = 0.75
# A machine with less of the frame's area is looked for in a close-up around it.
_SMALL_SHARE = 0.012
_CLOSE_UP_FACTOR = 5
# More changed areas than this, or one with more of the frame, point nowhere in particular.
_MOST_AREAS, _LARGEST_AREA_SHARE = 3, 0.1
# Once a still scene has had all four tiles, every fifth pass takes one, so that they rotate.
_PASSES_PER_TILE = 5


@dataclass(frozen=True)
class TrackState:
    """A track as it was when the pass began. A pass runs on another thread, and changes nothing."""

    track: Track
    motion: Motion
    appearance: Appearance
    wants_crop: bool

    @property
    def box(self) -> Box:
        return self.motion.box


@dataclass(frozen=True)
class Observation:
    track: Track | None
    detection: Detection
    close_up: tuple[Crop, Colors] | None
    """The crop and its swatches."""


@dataclass(frozen=True)
class PassContext:
    number: int
    number_in_scene: int
    """Counts from the last cut."""
    small_frames: tuple[flow.SmallFrame, flow.SmallFrame]
    """At the pass before, and now."""
    earlier: list[Image]
    """The frames just before this one."""


def detection_pass(
    detector: Detector, image: Image, known: list[TrackState], context: PassContext
) -> list[Observation]:
    network = detector.network
    if network is None:
        return []
    found = finder.find(network, image)
    for region in _regions(size_of(image), known, found, context):
        found = finder.merged(found, finder.find_small(network, image, region))
    surprises = np.array([[_surprise(state, one.box) for state in known] for one in found])
    crops: list[Crop | None] = []
    for detection, row in zip(found, surprises, strict=True):
        plain = [state for state, x in zip(known, row, strict=True) if x < _PLAIN_SURPRISE]
        wanted = any(state.wants_crop for state in plain) or len(plain) != 1
        worth_it = detection.score >= NEW_SCORE or (row <= GATE_SURPRISE).any()
        is_cropped = wanted and worth_it
        crops.append(detector.crop(image, detection, context.earlier) if is_cropped else None)
    owners = _assigned(known, surprises, crops)
    return [
        Observation(
            owners.get(index), detection, (crop, paint.swatches(crop.pixels)) if crop else None
        )
        for index, (detection, crop) in enumerate(zip(found, crops, strict=True))
        if index in owners or detection.score >= NEW_SCORE
    ]


def _regions(
    size: Size, known: list[TrackState], found: list[Detection], context: PassContext
) -> list[Box]:
    """Where to look closer: around small machines that the whole frame did not show clearly,
    and in one tile."""
    clear = [detection.box for detection in found if detection.score > 0.5]
    lost = [
        state.box
        for state in known
        if boxes.area(state.box) < _SMALL_SHARE * size[0] * size[1]
        and state.track.verdict.presence > STAY_CHANCE
        and not any(boxes.iou(box, state.box) > 0.4 for box in clear)
    ]
    close_ups = [boxes.square(box, _CLOSE_UP_FACTOR, size) for box in lost[:2]]
    return close_ups + (_tile(size, clear + lost, context) if len(close_ups) < 2 else [])


def _tile(size: Size, found: list[Box], context: PassContext) -> list[Box]:
    """Around a change that no machine explains; or the next in turn; or, in a still scene, none."""
    tiles = finder.tiles(size)
    in_turn = [tiles[context.number % len(tiles)]]
    if context.number_in_scene < len(tiles) or context.number % _PASSES_PER_TILE == 0:
        return in_turn
    areas = [
        area
        for area in flow.changed_areas(*context.small_frames)
        if not any(
            boxes.shared_area(area, boxes.grown(box, 1)) > boxes.area(area) / 2 for box in found
        )
    ]
    if len(areas) > _MOST_AREAS or any(
        boxes.area(a) > _LARGEST_AREA_SHARE * size[0] * size[1] for a in areas
    ):
        return in_turn
    return [finder.tile_around(areas[context.number % len(areas)], size)] if areas else []


def _surprise(state: TrackState, box: Box) -> float:
    surprise = state.motion.surprise(box)
    is_part = boxes.containment(state.box, box) > _PART_SHARE and boxes.iou(state.box, box) > 0.15
    return min(surprise, 0.8 * GATE_SURPRISE) if is_part else surprise


def _assigned(
    known: list[TrackState], surprises: Doubles, crops: list[Crop | None]
) -> dict[int, Track]:
    """The track of each detection, so that the sum of the costs within the gate is least."""
    if not surprises.size:
        return {}
    # A track that is on screen goes before one that may be nothing.
    costs = surprises + [0 if state.track.shown else _PLAIN_SURPRISE for state in known]
    for row, crop in zip(costs, crops, strict=True):
        if crop:
            row -= [state.appearance.log_odds(Appearance(crop.colours)) for state in known]
    if min(costs.shape) == 1:  # SciPy takes a third of a second to import.
        pairs = [np.unravel_index(costs.argmin(), costs.shape)]
    else:
        from scipy.optimize import linear_sum_assignment

        pairs = list(zip(*linear_sum_assignment(np.minimum(costs, GATE_SURPRISE)), strict=True))
    return {
        int(row): known[column].track for row, column in pairs if costs[row, column] < GATE_SURPRISE
    }
