"""Faces with their eyes, by OpenCV's Haar cascades."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from livecam import boxes, flow
from livecam.boxes import Box
from livecam.frame import Frame
from livecam.images import Image, grey_within, size_of
from livecam.threads import Sideline

Rectangle = tuple[int, int, int, int]

LOOK_INTERVAL = 0.3
# A face that is turned away or covered for less than this stays marked.
PATIENCE = 1.0
# The long side that is searched, and the step from one size of face to the next.
_IN_PICTURES, _IN_VIDEO = (2000, 1.1), (512, 1.2)
_FACE_SIDE = 120


@dataclass(frozen=True)
class Face:
    box: Rectangle
    eyes: list[Rectangle]


def _cascade(name: str) -> cv2.CascadeClassifier:
    """Read from memory, since OpenCV opens no path with other than ASCII in it on Windows."""
    text = (
        Path(cv2.__file__).with_name("data").joinpath(f"haarcascade_{name}.xml").read_text("utf-8")
    )
    storage = cv2.FileStorage(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    cascade = cv2.CascadeClassifier()
    cascade.read(storage.getFirstTopLevelNode())
    return cascade


class FaceFollower:
    """Looks a few times a second, and follows the faces by optical flow in between."""

    def __init__(self, background: bool) -> None:
        self._faces, self._eyes = _cascade("frontalface_alt2"), _cascade("eye")
        self._sideline = Sideline[list[Box]]("faces", background)
        self._known: list[tuple[Box, float]] = []
        """For each face its rows of boxes, its own first, and when it was last found."""
        self._glimpse: flow.Glimpse | None = None
        self._at_look: flow.Glimpse | None = None
        self._looked = -math.inf

    def update(self, frame: Frame) -> list[Face]:
        if frame.picture is not None:
            return [_as_face(rows, frame) for rows in self._find(frame.image, *_IN_PICTURES)]
        glimpse = flow.Glimpse.of(frame.image)
        before, self._glimpse = self._glimpse or glimpse, glimpse
        if frame.jumped or before.size != glimpse.size:
            self._known, self._looked, self._at_look = [], -math.inf, None
            self._sideline.discard()
        self._known = [
            (_moved(rows, before, glimpse), seen)
            for rows, seen in self._known
            if frame.time - seen < PATIENCE
        ]
        if not self._sideline.busy and frame.time - self._looked >= LOOK_INTERVAL:
            self._looked, self._at_look = frame.time, glimpse
            self._sideline.start(self._find, frame.image, *_IN_VIDEO)
        if (found := self._sideline.take()) is not None and self._at_look:
            fresh = [_moved(rows, self._at_look, glimpse) for rows in found]
            self._known = [(rows, frame.time) for rows in fresh] + [
                (old, seen)
                for old, seen in self._known
                if not any(boxes.containment(old[0], rows[0]) > 0.3 for rows in fresh)
            ]
        return [_as_face(rows, frame) for rows, _ in self._known]

    def _find(self, image: Image, side: int, step: float) -> list[Box]:
        grey = grey_within(image, side)
        found = _corners(self._faces.detectMultiScale(grey, step, 3))
        faces = found * image.shape[1] / grey.shape[1]
        return [np.vstack([face, self._eyes_in(image, face)]) for face in faces]

    def _eyes_in(self, image: Image, face: Box) -> Box:
        """The surest one in each half of the upper face."""
        crop = cv2.resize(boxes.cropped(image, face), (_FACE_SIDE, _FACE_SIDE))
        upper = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY)[: _FACE_SIDE * 3 // 5]
        found, votes = self._eyes.detectMultiScale2(upper, 1.1, 2, 0, (20, 20), (44, 44))
        eyes = _corners(found)[np.argsort(votes)[::-1]]
        sides = np.unique(eyes[:, 0] + eyes[:, 2] > _FACE_SIDE, return_index=True)[1]
        return np.asarray(eyes[sides] * boxes.extent(face) / _FACE_SIDE + np.tile(face[:2], 2))


def _corners(rectangles: object) -> Box:
    """From OpenCV's x, y, width and height."""
    rows = np.array(rectangles, float).reshape(-1, 4)
    rows[:, 2:] += rows[:, :2]
    return rows


def _moved(rows: Box, before: flow.Glimpse, after: flow.Glimpse) -> Box:
    box = None if before is after else flow.followed(rows[0], before, after)
    return rows if box is None else rows + box - rows[0]


def _as_face(rows: Box, frame: Frame) -> Face:
    box, *eyes = (boxes.pixel_box(row, size_of(frame.image)) for row in rows)
    return Face(box, eyes)
