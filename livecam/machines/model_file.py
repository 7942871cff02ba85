"""Brand models on disk."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from livecam.machines.liveries import KINDS
from livecam.machines.model import BrandModel, Calibration, Exemplars, Space
from livecam.machines.network import DATA
from livecam.stored import read_stored, stored_bytes

BUILT_IN = DATA / "brands.safetensors"
FORMAT_VERSION = 1
_KEY = "livecam-brand-model"


@dataclass(frozen=True)
class Lesson:
    """One of the user's photos, kept so that the model can be fitted again on another network."""

    name: str
    source: str
    jpeg: bytes
    """The machine with a margin around it."""
    box: list[float]
    digest: str


@dataclass(frozen=True)
class StoredModel:
    model: BrandModel
    lessons: list[Lesson] = field(default_factory=list)
    only_taught: bool = False


def to_bytes(stored: StoredModel) -> bytes:
    model, exemplars = stored.model, stored.model.exemplars
    arrays: dict[str, NDArray[Any]] = {**vars(model.space), "weights": model.weights}
    arrays |= {"nuisance": model.space.nuisance.astype(np.float16), "codes": exemplars.codes}
    lessons = [dict(vars(lesson)) for lesson in stored.lessons]
    for index, lesson in enumerate(lessons):
        arrays[f"crop-{index}"] = np.frombuffer(lesson.pop("jpeg"), np.uint8)
    header = {
        **{
            name: getattr(model, name)
            for name in ("brands", "network", "tentative", "taught", "photos")
        },
        "exemplars": {name: getattr(exemplars, name) for name in ("names", "kinds", "sources")},
        "calibration": asdict(model.calibration),
        "lessons": lessons,
        "only_taught": stored.only_taught,
    }
    return stored_bytes(_KEY, FORMAT_VERSION, header, arrays)


def read_model(path: Path) -> StoredModel:
    return read_stored(path, _KEY, FORMAT_VERSION, "`livecam teach`", _assembled)


def _assembled(header: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> StoredModel:
    lessons = [
        Lesson(jpeg=arrays[f"crop-{index}"].tobytes(), **lesson)
        for index, lesson in enumerate(header.pop("lessons"))
    ]
    only_taught = header.pop("only_taught")
    parts = ("mean", "scale", "nuisance", "damping")
    model = BrandModel(
        Space(*(arrays[name].astype(np.float32) for name in parts)),
        Exemplars(arrays["codes"], **header.pop("exemplars")),
        arrays["weights"],
        calibration=Calibration(**header.pop("calibration")),
        **header,
    )
    if model.weights.shape != (len(model.exemplars.codes), len(model.brands) + len(KINDS) + 2):
        raise ValueError("the arrays do not match")
    return StoredModel(model, lessons, only_taught)
