"""Tray models: arrays and text in a safetensors file, and the arithmetic that applies them."""

import logging
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from livecam.errors import ModelError
from livecam.files.models import read_stored, stored_bytes
from livecam.imaging.images import Doubles
from livecam.tray.measure.descriptors import as_features
from livecam.tray.tally import UNKNOWN

FORMAT_VERSION = 1
_KEY = "livecam-tray-model"
_ROWS_AT_ONCE = 1024
_UNITS = {"px": "pixels of one camera", "mm": "millimetres", "table": "a table's own units"}

log = logging.getLogger(__name__)


def squared_distances(first: Doubles, second: Doubles) -> Doubles:
    squares = np.square(first).sum(axis=1)[:, None] + np.square(second).sum(axis=1)
    return np.asarray(np.maximum(squares - 2 * first @ second.T, 0))


@dataclass(frozen=True, eq=False)
class Classifier:
    kind: str
    """`svm`, `network` or `centroids`."""
    names: list[str]
    classes: list[str]
    arrays: dict[str, NDArray[Any]]
    """`mean` and `scale` standardise; `projection` leads from there to the learner's own arrays.
    An object is known if it is within the `reach` of one of the `exemplars`."""

    def labels(self, values: Doubles) -> list[str]:
        chosen, known = self.judge(values)
        return [self.classes[i] if sure else UNKNOWN for i, sure in zip(chosen, known, strict=True)]

    def judge(self, values: Doubles) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        """Each row's likeliest class, and whether it resembles any at all."""
        own = self.arrays
        standard = (as_features(self.names, values) - own["mean"]) / own["scale"]
        parts = np.array_split(standard, 1 + len(values) // _ROWS_AT_ONCE)
        chosen = [self._scores(part @ own["projection"]).argmax(axis=1) for part in parts]
        near = [squared_distances(part, own["exemplars"]) <= own["reach"] ** 2 for part in parts]
        return np.concatenate(chosen), np.concatenate([part.any(axis=1) for part in near])

    def _scores(self, inputs: Doubles) -> Doubles:
        own = self.arrays
        if self.kind == "centroids":
            return -squared_distances(inputs, own["centroids"])
        if self.kind == "svm":  # Each pair of classes votes.
            kernel = np.exp(-own["gamma"] * squared_distances(inputs, own["supports"]))
            first_wins = kernel @ own["duals"] + own["offsets"] > 0
            first, second = (
                np.eye(len(self.classes))[i] for i in np.triu_indices(len(self.classes), 1)
            )
            return np.asarray(first_wins @ first + ~first_wins @ second)
        for layer in range(sum(name.startswith("weights") for name in own)):
            active = np.maximum(inputs, 0) if layer else inputs
            inputs = active @ own[f"weights{layer}"] + own[f"biases{layer}"]
        return inputs


@dataclass(frozen=True, eq=False)
class TrayModel:
    unit: str
    sized: Classifier | None
    """It uses sizes, in `unit`."""
    unsized: Classifier | None
    name: str = "the model"

    def classifier_for(self, unit: str, same_camera: bool, available: Container[str]) -> Classifier:
        """Sizes are compared only where they are known to mean the same."""
        comparable = unit == self.unit and (unit == "mm" or same_camera)
        classifier = self.sized if self.sized and comparable else self.unsized
        if self.sized and not comparable:
            why = f"{self.name} has sizes in {_UNITS[self.unit]}; {self._remedy(unit)}"
            if classifier is None:
                raise ModelError(f"{why}. It has no other measures")
            log.warning("Sizes are left out: %s", why)
        assert classifier is not None
        if missing := [name for name in classifier.names if name not in available]:
            raise ModelError(
                f"{self.name} needs measures that are not there: {', '.join(missing[:5])}"
            )
        return classifier

    def _remedy(self, unit: str) -> str:
        if self.unit == "mm":
            return "give --scale to compare them"
        return "add --same-camera if these are too" if unit == self.unit else "these are not"

    def to_bytes(self) -> bytes:
        header: dict[str, Any] = {"unit": self.unit}
        arrays: dict[str, NDArray[Any]] = {}
        for part in ("sized", "unsized"):
            if one := getattr(self, part):
                header[part] = {"kind": one.kind, "names": one.names, "classes": one.classes}
                arrays |= {f"{part}.{name}": array for name, array in one.arrays.items()}
        return stored_bytes(_KEY, FORMAT_VERSION, header, arrays)


def read_tray_model(path: Path) -> TrayModel:
    def assembled(header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> TrayModel:
        parts: list[Classifier | None] = [None, None]
        for index, part in enumerate(("sized", "unsized")):
            own = {k.partition(".")[2]: v for k, v in arrays.items() if k.startswith(f"{part}.")}
            if own:
                if not (own["scale"] > 0).all():
                    raise ValueError("it is damaged")
                classifier = Classifier(**header[part], arrays=own)
                # This fails if the arrays do not match.
                classifier.labels(np.ones((1, len(classifier.names))))
                parts[index] = classifier
        if not any(parts) or header["unit"] not in _UNITS:
            raise ValueError("it is empty")
        return TrayModel(header["unit"], parts[0], parts[1], str(path))

    return read_stored(path, _KEY, FORMAT_VERSION, "`livecam tray`", assembled)
