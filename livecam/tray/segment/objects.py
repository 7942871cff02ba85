"""From a picture to its objects, what is set aside, and whether the count can be trusted."""

from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from livecam.errors import SourceError
from livecam.imaging import boxes
from livecam.imaging.images import Doubles, Image, size_of
from livecam.tray.segment import drawings
from livecam.tray.segment.aside import are_within, rulers_and_labels, with_coins, without_marks
from livecam.tray.segment.blobs import Blob, usual_area
from livecam.tray.segment.doubts import Doubt, doubt_about
from livecam.tray.segment.instances import Instances, instances_in
from livecam.tray.segment.network import Maps, maps_of
from livecam.tray.segment.outlines import blobs_of
from livecam.tray.segment.pairs import with_pairs_parted
from livecam.tray.segment.silhouettes import cards_among, parted, silhouettes_in

LEAST_AREA_PIXELS = 12
MOST_OBJECTS = 20_000
# What has less than this part of the usual object's area is dust.
_DUST_SHARE = 0.06
_FIRST_SIDE_PIXELS = 768
# If nothing is found, the objects may be far larger or far smaller.
_OTHER_ZOOMS = 1 / 3, 1 / 8, 2.5
_LEAST_SIDE_PIXELS = 48
# The widths at which the network sees objects well, the best, and the least that will do.
_GOOD_WIDTH_PIXELS, _BEST_WIDTH_PIXELS, _LEAST_WIDTH_PIXELS = (15, 34), 23, 10
# What takes about half a second, and the most that is ever looked at.
_QUICK_PIXELS, _MOST_PIXELS, _MOST_ZOOM = 1_200_000, 12_000_000, 3.0


@dataclass(frozen=True, eq=False)
class Segmentation:
    blobs: list[Blob]
    """In reading order."""
    coins: list[Blob] = field(default_factory=list)
    others: list[Doubles] = field(default_factory=list)
    """The corners of each ruler, colour card or label."""
    doubt: Doubt | None = None


def segment(image: Image) -> Segmentation:
    silhouettes = silhouettes_in(image, LEAST_AREA_PIXELS)
    overview = instances_in(maps_of(image, min(1.0, _FIRST_SIDE_PIXELS / max(size_of(image)))))
    strokes = silhouettes or (drawings.strokes_on_paper(image) if _shows_ink(overview) else [])
    is_beside_seeds = np.count_nonzero(overview.scores > 0.7) > len(strokes) / 2 + 1
    if drawings.is_drawing(strokes) and not is_beside_seeds:
        return Segmentation(_tidied(drawings.drawn_shapes(strokes)))
    overview, is_coin = with_coins(without_marks(_from_further_away(image, overview)))
    others = rulers_and_labels(overview.maps)
    found = _closer_look(image, overview, ~is_coin & ~are_within(overview.places, others))
    if found.near_misses and np.prod(size_of(found.maps.seen)) < 1.2 * _QUICK_PIXELS:
        found = instances_in(found.maps.with_second_look())
    found = with_pairs_parted(without_marks(found))
    if len(found) > MOST_OBJECTS:
        raise SourceError(f"past the limit of {MOST_OBJECTS} objects")

    def are_aside(places: Doubles, maps: Maps) -> np.ndarray:
        """A rectangle may reach over a seed that lies next to its thing."""
        is_on_thing = are_within(places, others) & (maps.aside[maps.cells_at(places)] > 0)
        owners = overview.labels[overview.maps.cells_at(places)]
        return np.asarray(is_on_thing | np.append(False, is_coin)[owners])

    blobs = blobs_of(found, image)
    counts = ~are_aside(found.places, found.maps) & np.array(list(map(bool, blobs)), np.bool_)
    kept = list(filter(None, compress(blobs, counts)))
    doubt = doubt_about(found, counts)
    if silhouettes:
        places = np.array([np.add(one.centre, (one.left, one.top)) for one in silhouettes])
        cards = cards_among(silhouettes)
        others = cards + [one for one in others if not are_within(one.mean(axis=0)[None], cards)[0]]
        is_aside = are_aside(places, overview.maps) | are_within(places, cards)
        own = list(compress(silhouettes, ~is_aside))
        if not (own and kept):  # What lies alone is what there is to count.
            return Segmentation(_tidied(parted(silhouettes, [], [], image)))
        kept = parted(own, kept, found.scores[counts].tolist(), image)
        if len(kept) == len(own) and doubt != Doubt.BLUR:
            doubt = None
    outlined = blobs_of(overview, image) if is_coin.any() and found is not overview else blobs
    coins = [blob.convex() for blob in compress(outlined, is_coin) if blob]
    return Segmentation(_tidied(kept), coins, others, doubt)


def at_edge(blob: Blob, image: Image) -> bool:
    rows, columns = blob.window
    return 0 in (blob.left, blob.top) or any(np.equal((columns.stop, rows.stop), size_of(image)))


def _shows_ink(found: Instances) -> bool:
    maps = found.maps
    return bool(np.count_nonzero((maps.ink > 0) & (maps.busy < 0)) > found.areas.sum() / 4)


def _from_further_away(image: Image, found: Instances) -> Instances:
    """Until the objects look no larger than is good for the network."""
    first = found.maps.zoom
    least = _LEAST_SIDE_PIXELS / max(size_of(image))
    for zoom in dict.fromkeys(min(1.0, max(least, first * factor)) for factor in _OTHER_ZOOMS):
        if not len(found) and zoom != first and (found.maps.busy > 0).mean() < 0.5:
            again = instances_in(maps_of(image, zoom))
            found = again if len(again) else found
    for _ in range(3):  # An object that is too large is seen in parts, which look smaller.
        seeds = found.mean_of(found.maps.coin) < 0
        width = found.usual_width(seeds if seeds.any() else ~seeds)
        if found.maps.zoom * width <= _GOOD_WIDTH_PIXELS[1]:
            break
        again = instances_in(maps_of(image, max(least, _BEST_WIDTH_PIXELS / width)))
        found = again if len(again) else found
    return found


def _closer_look(image: Image, overview: Instances, chosen: np.ndarray) -> Instances:
    """At the size that suits small objects, and only where they are."""
    width = overview.usual_width(chosen)
    if not width or overview.maps.zoom * width >= _GOOD_WIDTH_PIXELS[0]:
        return overview
    places = overview.places[chosen]
    # Small objects may have been missed, so there is room around those that were found.
    margin = max(6 * overview.widths[chosen].max(), 0.1 * max(size_of(image)))
    reach = np.concatenate([places.min(axis=0) - margin, places.max(axis=0) + margin])
    window = boxes.pixel_box(reach, size_of(image))
    pixels = boxes.area(np.array(window, float))
    affordable = max((_QUICK_PIXELS / pixels) ** 0.5, _LEAST_WIDTH_PIXELS / width)
    chosen_zoom = min(
        _BEST_WIDTH_PIXELS / width, affordable, _MOST_ZOOM, (_MOST_PIXELS / pixels) ** 0.5
    )
    return instances_in(maps_of(image, chosen_zoom, window))


def _tidied(blobs: list[Blob]) -> list[Blob]:
    """Without dust, and in reading order."""
    least = max(LEAST_AREA_PIXELS, _DUST_SHARE * usual_area(blobs, 0.25))
    blobs = [blob for blob in blobs if blob.area >= least]
    band = max(1.0, float(np.median([len(blob.mask) for blob in blobs] or [1])))
    return sorted(blobs, key=lambda blob: ((blob.top + len(blob.mask) / 2) // band, blob.left))
