"""The pictures that are kept of a track: its still, and a few varied crops to teach from."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations

import cv2
import numpy as np

from livecam.frame import Frame
from livecam.imaging import boxes, change
from livecam.imaging.images import Image, grey_of, jpeg_bytes, resized, shrunk, size_of
from livecam.machines.brands.fleet import teaching_crop
from livecam.machines.machine import Machine
from livecam.machines.tracking.records import Picture, TrackRecord
from livecam.overlay.views import render_box

CROPS_PER_TRACK = 5
_STEP_SECONDS = 0.09
_FRUGAL_STILL_PIXELS = 480
# A machine that touches the frame's edge may be cut off, and counts for this much.
_CUT_OFF_SHARE = 0.25
# Crops whose thumbnails differ by fewer levels are one view.
_SAME_VIEW_LEVELS = 5


@dataclass(frozen=True)
class _Candidate:
    quality: float
    thumbnail: Image
    render: Callable[[], tuple[Image, list[float]]]

    @cached_property
    def encoded(self) -> tuple[Picture, bytes]:
        image, box = self.render()
        jpeg = jpeg_bytes(image)
        return Picture(self.quality, box, hashlib.sha256(jpeg).hexdigest()[:16]), jpeg


class Album:
    """Show it each frame before the track recorder, which calls `illustrated`."""

    def __init__(self, crops_per_track: int = CROPS_PER_TRACK) -> None:
        self.jpegs: dict[str, bytes] = {}
        self.is_frugal = False
        """For a disk that is nearly full: a small still, and no crops."""
        self._most_crops = crops_per_track
        self._stills: dict[int, _Candidate] = {}
        self._crops: dict[int, list[_Candidate]] = {}
        self._times: dict[int, float] = {}
        self._present: set[int] = set()

    def add(self, frame: Frame, machines: list[Machine]) -> None:
        for id in self._times.keys() - self._present:  # The recorder has ended these by now.
            del self._stills[id], self._crops[id], self._times[id]
        self._present = {machine.id for machine in machines}
        for machine in machines:
            since = frame.time - self._times.get(machine.id, -np.inf)
            fast = machine.track is not None and machine.track.time_lapse > 1
            if since == np.inf or (not machine.missed and (fast or since >= _STEP_SECONDS)):
                self._times[machine.id] = frame.time
                self._consider(frame.image, machine)

    def illustrated(self, track: TrackRecord) -> TrackRecord:
        id = track.machine.id
        candidates = [] if self.is_frugal else self._crops[id]
        encoded = [one.encoded for one in (self._stills[id], *candidates)]
        self.jpegs |= {picture.digest: jpeg for picture, jpeg in encoded}
        still, *crops = (picture for picture, _ in encoded)
        return replace(track, still=still, crops=crops)

    def jpegs_of(self, tracks: Iterable[TrackRecord]) -> dict[str, bytes]:
        pictures = (picture for track in tracks for picture in (track.still, *track.crops))
        return {one.digest: self.jpegs[one.digest] for one in pictures if one}

    def keep_only(self, tracks: Iterable[TrackRecord]) -> None:
        self.jpegs = self.jpegs_of(tracks)

    def _consider(self, image: Image, machine: Machine) -> None:
        box = np.array(machine.box, float)
        id = machine.id
        close_up = resized(boxes.cropped(image, box), (256, 192))
        quality = _quality(box, image, close_up)
        thumbnail = change.thumbnail(close_up)
        if id not in self._stills or quality > 1.05 * self._stills[id].quality:
            render = partial(_still, image, machine, self.is_frugal)
            self._stills[id] = _Candidate(quality, thumbnail, render)
        crops = self._crops.setdefault(id, [])
        # Cut out now, or each would hold on to a whole frame.
        cut, inside = teaching_crop(image, box)
        crop = np.array(cut), inside
        crops.append(_Candidate(quality, thumbnail, lambda: crop))
        worst = min(crops, key=lambda crop: crop.quality)
        if worst.quality < 2 * _CUT_OFF_SHARE * self._stills[id].quality and len(crops) > 1:
            crops[:] = [crop for crop in crops if crop is not worst]
        elif len(crops) > 1:
            pair = min(combinations(crops, 2), key=lambda pair: _distance(*pair))
            if len(crops) > self._most_crops or _distance(*pair) < _SAME_VIEW_LEVELS:
                worse = min(reversed(pair), key=lambda crop: crop.quality)
                crops[:] = [crop for crop in crops if crop is not worse]


def _still(image: Image, machine: Machine, small: bool) -> tuple[Image, list[float]]:
    marked = render_box(image, machine.box)
    if not small:
        return marked, list(machine.box)
    marked = shrunk(marked, _FRUGAL_STILL_PIXELS)
    return marked, [side * len(marked) / len(image) for side in machine.box]


def _distance(first: _Candidate, second: _Candidate) -> float:
    return change.difference(first.thumbnail, second.thumbnail)


def _quality(box: boxes.Box, image: Image, close_up: Image) -> float:
    """Large, whole and sharp. Blur takes more from fine detail than from contrast."""
    size = size_of(image)
    margin = boxes.grown(box, 0.05)
    whole = np.array_equal(margin, boxes.clipped(margin, size))
    grey = grey_of(close_up)
    detail = min(cv2.norm(cv2.Sobel(grey, cv2.CV_16S, *d, ksize=1)) for d in ((2, 0), (0, 2)))
    sharpness = detail / grey.size**0.5 / (grey.std() + 10)
    share = boxes.area(box) / (size[0] * size[1])
    return float((share * sharpness) ** 0.5 * (1 if whole else _CUT_OFF_SHARE))
