"""Scenes put together from the reference photos, with the boxes of their machines."""

import json
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from livecam.imaging import boxes
from livecam.imaging.boxes import Box
from livecam.imaging.images import Image, Size, resized, scaled, size_of
from livecam.machines.training.photos import NO_MACHINE, Photo
from scripts.reference import WORK, farm_photos, folds_by_source, key_of

UNKNOWN = 128
"""In a mask, between 0 for background and 255 for machine."""


@dataclass
class Piece:
    """A reference photo, ready to be pasted."""

    photo: Photo
    fold: int
    image: Image
    box: Box | None = None
    others: list[Box] = field(default_factory=list)
    """Further vehicles, which may or may not be machines."""
    cutout: Image | None = None
    """The machine's outline, where the photo has a white background."""

    def with_machine(self, box: Box) -> "Piece":
        return replace(self, box=box, cutout=_cutout(self.image))


@dataclass
class Scene:
    image: Image
    mask: Image
    machines: list[tuple[Box, Piece]] = field(default_factory=list)
    unsure: list[Box] = field(default_factory=list)

    @classmethod
    def on(cls, background: Image) -> "Scene":
        return cls(background.copy(), np.zeros(background.shape[:2], np.uint8))

    def paste(self, piece: Piece, matrix: np.ndarray, alpha: Image) -> None:
        """Blend in a piece under a 3 x 3 transform, and note where its machine lands."""
        size = size_of(self.image)
        layers = np.dstack([piece.image, alpha]), _known_mask(piece)
        shrink = min(1.0, 1.3 * np.sqrt(abs(np.linalg.det(matrix[:2, :2] / matrix[2, 2]))))
        small = scaled(size_of(piece.image), shrink)  # Warping alone would alias.
        undo = np.diag([*np.divide(size_of(piece.image), small), 1])
        layer, mask = (cv2.warpPerspective(resized(x, small), matrix @ undo, size) for x in layers)
        weight = layer[..., 3].astype(np.float32) / 255
        self.image = cv2.blendLinear(layer[..., :3].copy(), self.image, weight, 1 - weight)
        self.mask = np.where(weight > 0.5, mask, self.mask)
        self.unsure += [moved(box, matrix) for box in piece.others]
        if piece.box is not None:
            box = moved(piece.box, matrix)
            visible = boxes.clipped(box, size)
            if boxes.area(visible) > 0.3 * boxes.area(box):
                self.machines.append((visible, piece))
            else:
                self.unsure.append(visible)

    def is_free(self, box: Box, overlap: float = 0.0) -> bool:
        return all(boxes.containment(box, taken) <= overlap for taken, _ in self.machines)


def piece_of(photo: Photo) -> Piece:
    return Piece(photo, folds_by_source()[photo.source], cv2.imread(str(photo.path)))


def load_pieces() -> list[Piece]:
    """With their model-labelled boxes."""
    labels, pieces = json.loads((WORK / "boxes.json").read_text()), []
    for piece in map(piece_of, farm_photos()):
        if piece.photo.name != NO_MACHINE:
            label = labels[key_of(piece.photo)]
            piece = piece.with_machine(np.array(label["main"]))
            piece.others = [np.array(box) for box in label["others"]]
        pieces.append(piece)
    return pieces


def moved(box: Box, matrix: np.ndarray) -> Box:
    """Machines are rounder than their boxes, so follow the middles of the sides."""
    left, top, right, bottom = box
    x, y = (left + right) / 2, (top + bottom) / 2
    points = np.array([[[left, y], [x, top], [right, y], [x, bottom]]])
    points = cv2.perspectiveTransform(points, matrix)[0]
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def placement(box: Box, centre, scale: float, degrees: float = 0, mirror: bool = False):
    """The transform that puts a box's centre at `centre`."""
    turn = cv2.getRotationMatrix2D((0, 0), degrees, scale)[:, :2] @ np.diag([1 - 2 * mirror, 1])
    matrix = np.eye(3)
    matrix[:2, :2], matrix[:2, 2] = turn, centre - turn @ (box[:2] + box[2:]) / 2
    return matrix


def soft_alpha(piece: Piece, box: Box, margin: float) -> Image:
    """The cutout if there is one; otherwise the box and a margin that fades away."""
    if piece.cutout is not None:
        return piece.cutout
    ramps = []
    for axis, length in enumerate(size_of(piece.image)):
        low, high = box[axis], box[axis + 2]
        reach = margin * (high - low) + 1
        stops = max(low - reach, -1), max(low, 2), min(high, length - 3), min(high + reach, length)
        ramps.append(np.interp(np.arange(length), stops, (0, 1, 1, 0)))
    return (255 * np.outer(ramps[1], ramps[0])).astype(np.uint8)


def backdrop(
    piece: Piece, size: Size, random: np.random.Generator, least_share: float = 0.6
) -> Image:
    """A random part of a photo, at `size`."""
    width, height = size_of(piece.image)
    part = scaled(size, min(width / size[0], height / size[1]) * random.uniform(least_share, 1))
    left, top = (random.integers(max(0, room) + 1) for room in (width - part[0], height - part[1]))
    return resized(piece.image[top : top + part[1], left : left + part[0]], size)


def _cutout(image: Image) -> Image | None:
    white = (image.min(axis=2) > 238).astype(np.uint8)
    if np.concatenate([white[0], white[-1], white[:, 0], white[:, -1]]).mean() < 0.85:
        return None
    # Open the white first, so that highlights on the machine stay part of it.
    outside = cv2.morphologyEx(white, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    return cv2.blur(cv2.erode(255 - 255 * outside, None), (3, 3))


def _known_mask(piece: Piece) -> Image:
    if piece.cutout is not None:
        return np.where(piece.cutout > UNKNOWN, 255, 0).astype(np.uint8)
    mask = np.zeros(piece.image.shape[:2], np.uint8)
    if piece.box is not None:
        for box in (piece.box, *piece.others):
            boxes.cropped(mask, box)[:] = UNKNOWN
        boxes.cropped(mask, piece.box + boxes.extent(piece.box) * (0.35, 0.42, -0.35, -0.3))[:] = (
            255
        )
    return mask
