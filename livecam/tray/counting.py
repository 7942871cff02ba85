"""Counting, and sorting by a model."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from livecam.images import Image, checked_image, shrunk
from livecam.options import SCALE
from livecam.sources.folders import PathLike
from livecam.tray import describing
from livecam.tray.measuring import MEASURES
from livecam.tray.model import Classifier, read_tray_model
from livecam.tray.segmenting import at_edge, segment
from livecam.tray.tally import Tally, TrayObject

LONGEST_SIDE = 2600


class Sorter:
    """Counts picture after picture. `scale` is in pixels to the millimetre."""

    def __init__(
        self,
        tray_model: PathLike | None = None,
        scale: float | None = None,
        same_camera: bool = False,
    ) -> None:
        self._scale = None if scale is None else SCALE.checked(scale)
        self._unit = "px" if scale is None else "mm"
        self._classifier: Classifier | None = None
        if tray_model:
            model = read_tray_model(Path(tray_model))
            self._classifier = model.classifier_for(self._unit, same_camera, describing.FAMILY_OF)

    def count(self, image: Image) -> Tally:
        small = shrunk(image, LONGEST_SIDE)
        zoom, blobs = image.shape[1] / small.shape[1], segment(small)
        unit, classifier = zoom / (self._scale or 1), self._classifier
        labels: list[Any] = [None] * len(blobs)
        if classifier and blobs:
            families = {
                describing.FAMILY_OF[name] for name in classifier.names if name not in MEASURES
            }
            rows = [describing.describe(small[blob.window], blob, unit, families) for blob in blobs]
            labels = classifier.labels(
                np.array([[row[n] for n in classifier.names] for row in rows])
            )
        objects = [
            TrayObject(id, label, at_edge(blob, small), blob, small[blob.window].copy(), zoom, unit)
            for id, (blob, label) in enumerate(zip(blobs, labels, strict=True), 1)
        ]
        return Tally(objects, self._unit, classifier.classes if classifier else [])


def count(
    image: Image | PathLike,
    *,
    tray_model: PathLike | None = None,
    scale: float | None = None,
    same_camera: bool = False,
) -> Tally:
    """The objects in an image or a picture file."""
    if isinstance(image, str | os.PathLike):
        from livecam.sources.pictures import read_picture

        image = read_picture(Path(image))
    return Sorter(tray_model, scale, same_camera).count(checked_image(image))
