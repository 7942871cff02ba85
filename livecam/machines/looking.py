"""One look at a frame of video: where to search, and which finds are machines already known."""

from dataclasses import dataclass

from livecam import boxes, flow
from livecam.boxes import Box
from livecam.images import Image, Size, size_of
from livecam.machines import locating
from livecam.machines.detector import Detector, Observation, is_large_enough
from livecam.machines.locating import Spot
from livecam.machines.tracks import Track

EXAMINED_PER_LOOK = 3
# A new spot needs this score to be examined; a known one is kept on any.
NEW_SCORE = 0.3
# A machine with less of the frame's area is looked for in a close-up around it.
_SMALL = 0.012
_CLOSE_UP = 5
# More changed areas than this, or one with more of the frame, point nowhere in particular.
_MOST_AREAS, _LARGEST_AREA = 3, 0.1
# Once a still scene has had all four tiles, every fifth look takes one, so that they rotate.
_TILES, _TILE_EVERY = 4, 5


@dataclass(frozen=True)
class Known:
    """What a look may know of a track. It runs on another thread, so it changes nothing."""

    track: Track
    box: Box
    due: bool


@dataclass(frozen=True)
class Finding:
    track: Track | None
    spot: Spot
    observation: Observation | None


@dataclass(frozen=True)
class Occasion:
    turn: int
    """Counts all looks."""
    in_scene: int
    """Counts the looks since the last cut."""
    glimpses: tuple[flow.Glimpse, flow.Glimpse]
    """At the look before, and now."""


def look(detector: Detector, image: Image, known: list[Known], when: Occasion) -> list[Finding]:
    spots = locating.find(detector.network, image)
    for region in _regions(size_of(image), known, spots, when):
        spots = locating.merged(spots, locating.find_small(detector.network, image, region))
    findings, budget = [], EXAMINED_PER_LOOK
    for match, spot in _matched(known, list(filter(is_large_enough, spots))):
        wanted = budget > 0 and (match.due if match else spot.score >= NEW_SCORE)
        observation = detector.examine(image, spot, mirror=bool(when.turn % 2)) if wanted else None
        findings.append(Finding(match.track if match else None, spot, observation))
        budget -= wanted
    return findings


def _regions(size: Size, known: list[Known], spots: list[Spot], when: Occasion) -> list[Box]:
    """Where to look closer: around small machines that the whole frame did not show clearly,
    and in one tile."""
    clear = [spot.box for spot in spots if spot.score > 0.5]
    lost = [
        item.box
        for item in known
        if boxes.area(item.box) < _SMALL * size[0] * size[1]
        and item.track.evidence.presence > -2
        and not any(boxes.iou(box, item.box) > 0.4 for box in clear)
    ]
    close_ups = [boxes.square(box, _CLOSE_UP, size) for box in lost[:2]]
    return close_ups + (_tile(size, clear + lost, when) if len(close_ups) < 2 else [])


def _tile(size: Size, found: list[Box], when: Occasion) -> list[Box]:
    """Around a change that no machine explains; or the next in turn; or, in a still scene, none."""
    in_turn = [locating.tiles(size)[when.turn % _TILES]]
    if when.in_scene < _TILES or when.turn % _TILE_EVERY == 0:
        return in_turn
    areas = [
        area
        for area in flow.changed_areas(*when.glimpses)
        if not any(
            boxes.shared_area(area, boxes.grown(box, 1)) > boxes.area(area) / 2 for box in found
        )
    ]
    if len(areas) > _MOST_AREAS or any(
        boxes.area(a) > _LARGEST_AREA * size[0] * size[1] for a in areas
    ):
        return in_turn
    return [locating.tile_around(areas[when.turn % len(areas)], size)] if areas else []


def _matched(known: list[Known], spots: list[Spot]) -> list[tuple[Known | None, Spot]]:
    """Spots with their tracks, new and longest unexamined first."""

    def overlap(item: Known, spot: Spot) -> float:
        return boxes.iou(item.box, spot.box) + 0.3 * boxes.containment(item.box, spot.box)

    pairs = [(overlap(k, s), i, j) for i, k in enumerate(known) for j, s in enumerate(spots)]
    owners: dict[int, int] = {}
    for value, track, spot in sorted(pairs, key=lambda p: (not known[p[1]].track.shown, -p[0])):
        if value > 0.35 and spot not in owners and track not in owners.values():
            owners[spot] = track
    order = sorted(range(len(spots)), key=lambda spot: owners.get(spot, -1))
    return [(known[owners[spot]] if spot in owners else None, spots[spot]) for spot in order]
