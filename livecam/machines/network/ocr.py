"""Reading the lettering in a picture with PP-OCRv6: one network finds lines, one reads them."""

import string
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from livecam.imaging.images import Floats, Image, size_of
from livecam.runtime.onnx import open_session

DETECTION_PIXELS = 800 * 600
"""The size at which lines are looked for, unless the caller has less time."""
MOST_LINES = 8
# A line with a lower score is read again from closer up, which finds 5% more names.
SURE_SCORE = 0.95
# The rest is the models' own configuration.
_STRIDE, _LINE_HEIGHT = 32, 48
_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_DEVIATION = np.array([0.229, 0.224, 0.225], np.float32) * 255
_PIXEL_SCORE = 0.2
_LINE_SCORE = 0.45
_UNCLIP_RATIO = 1.4
_WIDEST_LINE = 12 * _LINE_HEIGHT
# The recognizer's first classes: CTC's blank, then the Latin script. Its last class is a space.
_ALPHABET = [
    "",
    *string.punctuation + string.digits + string.ascii_uppercase + string.ascii_lowercase,
    *(chr(code) for code in range(0xA2, 0x17F) if code != 0xAD),
    " ",
]


@dataclass(frozen=True)
class TextLine:
    text: str
    score: float
    """The recognizer's mean confidence in its characters."""
    corners: Floats
    """Clockwise from the top left, in fractions of the picture."""


class TextReader:
    def __init__(self, detector: Path, recognizer: Path) -> None:
        self._detector = open_session(detector, keep_memory=False)
        self._recognizer = open_session(recognizer, keep_memory=False)

    def __call__(self, image: Image, area: int = DETECTION_PIXELS) -> list[TextLine]:
        lines = []
        for corners in self._find(image, area)[:MOST_LINES]:
            line = _straightened(image, corners * size_of(image))
            text, score = self._read(line)
            readings = {text: score}
            if score < SURE_SCORE:
                text, score = self._read(_closer(line))
                readings.setdefault(text, score)
            lines += [TextLine(text, score, corners) for text, score in readings.items() if text]
        return lines

    def _find(self, image: Image, area: int) -> list[Floats]:
        """The corners of each line, largest first."""
        scale = (area / (image.shape[0] * image.shape[1])) ** 0.5
        width, height = (max(1, round(side * scale / _STRIDE)) * _STRIDE for side in size_of(image))
        interpolation = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
        pixels = (
            cv2.resize(image, (width, height), interpolation=interpolation) - _MEAN
        ) / _DEVIATION
        scores = self._detector.run(None, {"x": pixels.transpose(2, 0, 1)[None]})[0][0, 0]
        inside = (scores > _PIXEL_SCORE).view(np.uint8)
        found: list[tuple[float, Floats]] = []
        for outline in cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            centre, (across, along), angle = cv2.minAreaRect(outline)
            if min(across, along) < 3 or _mean_within(scores, outline) < _LINE_SCORE:
                continue
            # The network marks a line's core, which is this much narrower on every side.
            margin = _UNCLIP_RATIO * across * along / (across + along)
            corners = _upright(cv2.boxPoints((centre, (across + margin, along + margin), angle)))
            found.append((across * along, np.asarray(corners / (width, height), np.float32)))
        return [corners for _, corners in sorted(found, key=lambda pair: -pair[0])]

    def _read(self, line: Image) -> tuple[str, float]:
        pixels = line.transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
        chances = self._recognizer.run(None, {"x": pixels})[0][0]
        chances = np.column_stack([chances[:, : len(_ALPHABET) - 1], chances[:, -1]])
        classes = chances.argmax(axis=1)
        begins = (classes != 0) & (np.diff(classes, prepend=0) != 0)
        text = "".join(_ALPHABET[index] for index in classes[begins]).strip()
        return text, float(chances.max(axis=1)[begins].mean()) if text else 0.0


def _mean_within(scores: Floats, outline: np.ndarray) -> float:
    left, top, width, height = cv2.boundingRect(outline)
    mask = np.zeros((height, width), np.uint8)
    cv2.fillPoly(mask, [outline - (left, top)], 1)
    return float(scores[top : top + height, left : left + width][mask > 0].mean())


def _upright(corners: np.ndarray) -> Floats:
    """A rectangle's clockwise corners, starting with the side that points most to the right."""
    sides = np.roll(corners, -1, axis=0) - corners
    first = (sides[:, 0] / np.linalg.norm(sides, axis=1)).argmax()
    return np.asarray(np.roll(corners, -first, axis=0), np.float32)


def _closer(line: Image) -> Image:
    """Without its margins, and wider: a bonnet's lettering is mostly seen at a slant."""
    margin = _LINE_HEIGHT // 10
    size = round(1.3 * line.shape[1]), _LINE_HEIGHT
    return np.asarray(cv2.resize(line[margin:-margin], size, interpolation=cv2.INTER_CUBIC))


def _straightened(image: Image, corners: np.ndarray) -> Image:
    length, height = np.linalg.norm(corners[[1, 3]] - corners[0], axis=1)
    width = int(np.clip(_LINE_HEIGHT * length / height, _LINE_HEIGHT / 2, _WIDEST_LINE))
    upright = np.array([[0, 0], [width, 0], [0, _LINE_HEIGHT]], np.float32)
    matrix = cv2.getAffineTransform(corners[[0, 1, 3]].astype(np.float32), upright)
    size = (width, _LINE_HEIGHT)
    border = cv2.BORDER_REPLICATE
    return np.asarray(cv2.warpAffine(image, matrix, size, None, cv2.INTER_CUBIC, border))
