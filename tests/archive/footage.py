"""Yard footage of the drawn machines, and reading what a scan leaves."""

import csv
import json
from functools import cache, lru_cache
from pathlib import Path

import cv2
import numpy as np

from scripts.samples.__main__ import MACHINES, landscape, place
from tests.support import encode

RATE, SIZE = 10, (480, 270)
AS_A_YARD_CAMERA = "-preset ultrafast -bf 0 -sc_threshold 0 -g 20"


def _small(image):
    return cv2.resize(image.astype(np.float32), SIZE, interpolation=cv2.INTER_AREA)


@cache
def _layers(brand):
    """What a machine in the middle adds to the ground, and how much of the ground it hides."""
    on_black, on_white = (
        _small(place(np.full_like(landscape(), level), MACHINES[brand], 480)) for level in (0, 255)
    )
    return on_black, 1 - (on_white - on_black) / 255


@lru_cache(8)
def _drawn(positions):
    image = _small(landscape())
    for brand, x in positions:
        shift = np.array([[1, 0, (x - 480) / 2], [0, 1, 0]])
        added, hidden = (cv2.warpAffine(layer, shift, SIZE) for layer in _layers(brand))
        image = image * (1 - hidden) + added
    return image.clip(0, 255).astype(np.uint8)


def yard(seconds, *moves, rate=RATE):
    """A move is a brand and points (time, x) on its way; x runs from 0 to 960 in view."""
    images = []
    for time in np.arange(round(seconds * rate)) / rate:
        positions = tuple(
            (brand, round(np.interp(time, *zip(*way, strict=True))))
            for brand, *way in moves
            if way[0][0] <= time < way[-1][0]
        )
        images.append(_drawn(positions))
    return images


def crossing(brand, start, end):
    """Half of it is in view from `start` to `end`."""
    lead = (end - start) / 4
    return brand, (start - lead, -240), (end + lead, 1200)


def film(path, images, options="", rate=RATE):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    return encode(images, path, f"{AS_A_YARD_CAMERA} {options}", rate)


def table(folder="out"):
    with open(Path(folder, "sightings.csv"), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def listed(folder="out"):
    return json.loads(Path(folder, "sightings.json").read_text())


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {p.relative_to(folder): p.read_bytes() for p in files if p.suffix != ".sqlite"}
