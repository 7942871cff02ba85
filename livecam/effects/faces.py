"""Faces with their eyes, by OpenCV's Haar cascades."""

from pathlib import Path

import cv2
import numpy as np

from livecam.frame import Frame
from livecam.imaging import boxes, flow
from livecam.imaging.boxes import Box
from livecam.imaging.images import Image, grey_within, size_of
from livecam.result import Face
from livecam.runtime.threads import PeriodicJob

# A face that is turned away or covered for less than this stays marked.
LOST_AFTER_SECONDS = 1.0
_FACE_PIXELS = 120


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
    """Detects faces a few times a second, and follows them by optical flow in between."""

    def __init__(self, background: bool) -> None:
        self._faces = _cascade("frontalface_alt2")
        self._eyes = _cascade("eye")
        self._job = PeriodicJob[list[Box]]("faces", background, interval_seconds=0.3)
        self._known: list[tuple[Box, float]] = []
        """For each face its rows of boxes, its own first, and when it was last found."""
        self._before: flow.SmallFrame | None = None
        self._at_pass: flow.SmallFrame | None = None

    def update(self, frame: Frame) -> list[Face]:
        if frame.picture is not None:
            return [_as_face(rows, frame) for rows in self._find(frame.image, side=2000, step=1.1)]
        now = flow.SmallFrame.of(frame.image)
        if self._job.restarts_at(frame.jumped, frame.image.shape):
            self._known = []
        self._known = [
            (_moved(rows, self._before or now, now), seen)
            for rows, seen in self._known
            if frame.time - seen < LOST_AFTER_SECONDS
        ]
        self._before = now
        if self._job.is_due(frame.time):
            self._at_pass = now
            self._job.start_at(frame.time, lambda: self._find(frame.image, side=512, step=1.2))
        if (found := self._job.take()) is not None and self._at_pass:
            fresh = [_moved(rows, self._at_pass, now) for rows in found]
            self._known = [(rows, frame.time) for rows in fresh] + [
                (old, seen)
                for old, seen in self._known
                if not any(boxes.containment(old[0], rows[0]) > 0.3 for rows in fresh)
            ]
        return [_as_face(rows, frame) for rows, _ in self._known]

    def _find(self, image: Image, side: int, step: float) -> list[Box]:
        """Searches at this long side, with this step from one size of face to the next."""
        grey = grey_within(image, side)
        found = _corners(self._faces.detectMultiScale(grey, step, 3))
        faces = found * image.shape[1] / grey.shape[1]
        return [np.vstack([face, self._eyes_in(image, face)]) for face in faces]

    def _eyes_in(self, image: Image, face: Box) -> Box:
        """The surest one in each half of the upper face."""
        crop = cv2.resize(boxes.cropped(image, face), (_FACE_PIXELS, _FACE_PIXELS))
        upper = cv2.cvtColor(crop, cv2.COLOR_BGR2GRAY)[: _FACE_PIXELS * 3 // 5]
        found, votes = self._eyes.detectMultiScale2(upper, 1.1, 2, 0, (20, 20), (44, 44))
        eyes = _corners(found)[np.argsort(votes)[::-1]]
        sides = np.unique(eyes[:, 0] + eyes[:, 2] > _FACE_PIXELS, return_index=True)[1]
        return np.asarray(eyes[sides] * boxes.extent(face) / _FACE_PIXELS + np.tile(face[:2], 2))


def _corners(rectangles: object) -> Box:
    """From OpenCV's x, y, width and height."""
    rows = np.array(rectangles, float).reshape(-1, 4)
    rows[:, 2:] += rows[:, :2]
    return rows


def _moved(rows: Box, before: flow.SmallFrame, after: flow.SmallFrame) -> Box:
    box = None if before is after else flow.followed(rows[0], before, after)
    return rows if box is None else rows + box - rows[0]


def _as_face(rows: Box, frame: Frame) -> Face:
    box, *eyes = (boxes.pixel_box(row, size_of(frame.image)) for row in rows)
    return Face(box, eyes)
