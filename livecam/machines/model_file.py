"""Brand models on disk: safetensors, which holds arrays and text and nothing that runs."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from livecam.errors import ModelError, reason
from livecam.machines.liveries import KINDS
from livecam.machines.model import BrandModel, Calibration, Exemplars, Space
from livecam.machines.network import DATA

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
        "version": FORMAT_VERSION,
        **{
            name: getattr(model, name)
            for name in ("brands", "network", "tentative", "taught", "photos")
        },
        "exemplars": {name: getattr(exemplars, name) for name in ("names", "kinds", "sources")},
        "calibration": asdict(model.calibration),
        "lessons": lessons,
        "only_taught": stored.only_taught,
    }
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return bytes(safetensors.numpy.save(arrays, {_KEY: json.dumps(header)}))


def read_model(path: Path) -> StoredModel:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            version = header.pop("version")
            if version > FORMAT_VERSION:
                raise ModelError(f"{path} has format {version}; upgrade livecam to open it")
            return _assembled(header, {name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except OSError as error:
        cause = reason(error) if path.exists() else "No such file"
        raise ModelError(f"cannot open the model {path}: {cause}") from error
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is not a model from `livecam teach`, or is damaged") from error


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
