"""What is in view but is not counted: coins, rulers, colour cards and labels."""

import cv2
import numpy as np
from numpy.typing import NDArray

from livecam.imaging.images import Doubles
from livecam.tray.segment.blobs import Blob, blobs_in
from livecam.tray.segment.instances import Instances
from livecam.tray.segment.network import Maps, chance

# More coins than this are what is to be counted.
MOST_COINS = 3
# A coin fills this much of the circle around it.
_DISC_SHARE = 0.8
# The odds of a coin rise by this much for each factor of e by which its area differs from the
# usual object's, counted from a difference that seeds of one kind seldom reach.
_ODDS_PER_LOG_AREA, _USUAL_LOG_AREA = 6.0, 0.5
_SURE_ODDS = 2.0
# An embossed mark is this many times as large as the objects, with this part of their contrast.
_MARK_AREA_FACTOR, _MARK_CONTRAST_SHARE = 2.0, 0.2
_LEAST_CELLS = 60
# A ruler or a card is nearly a rectangle, and the network is sure of most of it.
_RECTANGLE_SHARE, _LEAST_CHANCE, _EDGE_SHARE = 0.6, 0.85, 0.25


def with_coins(found: Instances) -> tuple[Instances, NDArray[np.bool_]]:
    """The objects, and which of them are coins to set aside. A large coin may be seen in parts."""
    is_like_metal = found.mean_of(found.maps.coin) > -2
    groups = np.arange(len(found), dtype=np.int32)
    for blob in blobs_in(np.append(False, is_like_metal)[found.labels].view(np.uint8)):
        if _is_disc(blob):
            parts = np.unique(found.labels[blob.window][blob.mask > 0]) - 1
            groups[parts] = parts[0]
    found = found.joined(groups)
    odds = found.mean_of(found.maps.coin)
    if len(found) < 2 or np.count_nonzero(odds > _SURE_ODDS) > MOST_COINS:
        return found, np.zeros(len(found), np.bool_)
    usual = np.median(found.areas[odds <= np.median(odds)])
    unlikeness = np.log(found.areas / usual).clip(-0.6, 1.0)
    odds -= max(0.0, np.quantile(odds, 0.4, method="lower"))  # Some seeds look like metal too.
    odds += _ODDS_PER_LOG_AREA * (np.abs(unlikeness) - _USUAL_LOG_AREA)
    is_coin = np.zeros(len(found), np.bool_)
    for index in np.argsort(-odds)[: min(MOST_COINS, len(found) // 2)]:
        is_coin[index] = odds[index] > 0 and _is_disc(Blob.cut(found.labels == index + 1))
    return found, is_coin


def without_marks(found: Instances) -> Instances:
    """A plate's embossed stamp has the colour of what is around it."""
    if len(found) < 3:
        return found
    maps = found.maps
    is_large = found.areas > _MARK_AREA_FACTOR * np.median(found.areas)
    if not is_large.any():
        return found
    ground = (maps.cover < 0).astype(np.float32)
    side = 2 * int(np.sqrt(found.areas.max())) + 1
    around = cv2.blur(maps.colors * ground[..., None], (side, side))
    around = around / (cv2.blur(ground, (side, side))[..., None] + 1e-6)
    contrast = found.mean_of(np.abs(maps.colors - around).max(axis=2))
    return found.only(~is_large | (contrast > _MARK_CONTRAST_SHARE * np.median(contrast)))


def rulers_and_labels(maps: Maps) -> list[Doubles]:
    """The corners of each, in the picture's pixels."""
    found = []
    for blob in blobs_in((maps.aside > 0).view(np.uint8), _LEAST_CELLS):
        # The network's word fades out around a thing, so its edge is well above even odds.
        odds = maps.aside[blob.window] * blob.mask
        pieces = blobs_in((odds > _EDGE_SHARE * odds.max()).view(np.uint8))
        core = max(pieces, key=lambda piece: piece.area)
        is_sure = chance(odds[core.window][core.mask > 0]).mean() > _LEAST_CHANCE
        blob = Blob(blob.left + core.left, blob.top + core.top, core.mask)
        rectangle = cv2.minAreaRect(blob.hull)
        if is_sure and blob.area > _RECTANGLE_SHARE * np.prod(rectangle[1]):
            corners = np.add(cv2.boxPoints(rectangle), (blob.left + 0.5, blob.top + 0.5))
            found.append(corners * maps.cell_size)
    return found


def are_within(points: Doubles, rectangles: list[Doubles]) -> NDArray[np.bool_]:
    within = np.zeros(len(points), np.bool_)
    for corners in rectangles:
        sides = corners[[1, 3]] - corners[0]
        shares = (points - corners[0]) @ sides.T / np.square(sides).sum(axis=1).clip(1e-9)
        within |= ((shares >= 0) & (shares <= 1)).all(axis=1)
    return within


def _is_disc(blob: Blob) -> bool:
    radius = cv2.minEnclosingCircle(blob.hull)[1] + 0.3
    return bool(blob.area > _DISC_SHARE * np.pi * radius**2)
