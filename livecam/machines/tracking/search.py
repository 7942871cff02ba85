"""One detection pass over a frame: where to search, and which finds are machines already known."""

from dataclasses import dataclass

from livecam import boxes, flow
from livecam.boxes import Box
from livecam.images import Colors, Image, Size, size_of
from livecam.machines import paint
from livecam.machines.brands.features import Crop
from livecam.machines.detector import Detector
from livecam.machines.network import finder
from livecam.machines.network.finder import Detection
from livecam.machines.tracking.track import STAY_CHANCE, Track

CROPS_PER_PASS = 3
# A new detection needs this score to begin a track; a known one is kept on any.
NEW_SCORE = 0.3
# A machine with less of the frame's area is looked for in a close-up around it.
_SMALL = 0.012
_CLOSE_UP = 5
# More changed areas than this, or one with more of the frame, point nowhere in particular.
_MOST_AREAS, _LARGEST_AREA = 3, 0.1
# Once a still scene has had all four tiles, every fifth pass takes one, so that they rotate.
_TILES, _TILE_EVERY = 4, 5


@dataclass(frozen=True)
class TrackState:
    """A track as it was when the pass began. A pass runs on another thread, and changes nothing."""

    track: Track
    box: Box
    wants_crop: bool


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
    glimpses: tuple[flow.Glimpse, flow.Glimpse]
    """At the pass before, and now."""


def detection_pass(
    detector: Detector, image: Image, known: list[TrackState], context: PassContext
) -> list[Observation]:
    network = detector.network
    if network is None:
        return []
    found = finder.find(network, image)
    for region in _regions(size_of(image), known, found, context):
        found = finder.merged(found, finder.find_small(network, image, region))
    observations, budget = [], CROPS_PER_PASS
    for state, detection in _matched(known, found):
        close_up = None
        if budget and (state.wants_crop if state else detection.score >= NEW_SCORE):
            crop = detector.crop(image, detection)
            close_up, budget = (crop, paint.swatches(crop.pixels)), budget - 1
        observations.append(Observation(state.track if state else None, detection, close_up))
    return observations


def _regions(
    size: Size, known: list[TrackState], found: list[Detection], context: PassContext
) -> list[Box]:
    """Where to look closer: around small machines that the whole frame did not show clearly,
    and in one tile."""
    clear = [detection.box for detection in found if detection.score > 0.5]
    lost = [
        state.box
        for state in known
        if boxes.area(state.box) < _SMALL * size[0] * size[1]
        and state.track.verdict.presence > STAY_CHANCE
        and not any(boxes.iou(box, state.box) > 0.4 for box in clear)
    ]
    close_ups = [boxes.square(box, _CLOSE_UP, size) for box in lost[:2]]
    return close_ups + (_tile(size, clear + lost, context) if len(close_ups) < 2 else [])


def _tile(size: Size, found: list[Box], context: PassContext) -> list[Box]:
    """Around a change that no machine explains; or the next in turn; or, in a still scene, none."""
    in_turn = [finder.tiles(size)[context.number % _TILES]]
    if context.number_in_scene < _TILES or context.number % _TILE_EVERY == 0:
        return in_turn
    areas = [
        area
        for area in flow.changed_areas(*context.glimpses)
        if not any(
            boxes.shared_area(area, boxes.grown(box, 1)) > boxes.area(area) / 2 for box in found
        )
    ]
    if len(areas) > _MOST_AREAS or any(
        boxes.area(a) > _LARGEST_AREA * size[0] * size[1] for a in areas
    ):
        return in_turn
    return [finder.tile_around(areas[context.number % len(areas)], size)] if areas else []


def _matched(
    known: list[TrackState], found: list[Detection]
) -> list[tuple[TrackState | None, Detection]]:
    """Detections with their tracks: first the new, then those longest without a crop."""

    def overlap(state: TrackState, box: Box) -> float:
        return boxes.iou(state.box, box) + 0.3 * boxes.containment(state.box, box)

    pairs = [(overlap(k, d.box), i, j) for i, k in enumerate(known) for j, d in enumerate(found)]
    owners: dict[int, int] = {}
    for value, track, index in sorted(pairs, key=lambda p: (not known[p[1]].track.shown, -p[0])):
        if value > 0.35 and index not in owners and track not in owners.values():
            owners[index] = track
    order = sorted(range(len(found)), key=lambda index: owners.get(index, -1))
    return [(known[owners[index]] if index in owners else None, found[index]) for index in order]
