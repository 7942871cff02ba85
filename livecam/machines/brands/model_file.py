"""The built-in brand model on disk."""

import hashlib
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from livecam.images import Floats
from livecam.machines.brands.cues import Prompts
from livecam.machines.brands.model import BrandModel, Calibration, Correction
from livecam.machines.network.mobilenet import DATA
from livecam.stored import Arrays, read_stored, stored_bytes

BUILT_IN = DATA / "brands.safetensors"
_KEY, _FORMAT_VERSION = "livecam-built-in-brands", 1


@dataclass(frozen=True, eq=False)
class Knowledge:
    """All that was learnt from the prompts and the reference photos."""

    prompts: Prompts
    model: BrandModel
    held_out: list[BrandModel]
    """For each fold, a model that has not seen its sources."""
    folds: dict[str, int]
    """By a short digest of each photo."""
    background_levels: NDArray[np.int8]
    background_scales: Floats
    fingerprint: str = ""

    @property
    def background(self) -> Floats:
        """The features of every machine in the photos: what a taught one is told apart from."""
        return np.asarray(self.background_levels * self.background_scales)


def to_bytes(knowledge: Knowledge) -> bytes:
    arrays: Arrays = {
        "prompts": knowledge.prompts.directions.astype(np.float16),
        "background_levels": knowledge.background_levels,
        "background_scales": knowledge.background_scales,
    }
    models = []
    for index, model in enumerate([knowledge.model, *knowledge.held_out]):
        correction = asdict(model.correction)
        for name in ("of_makes", "of_categories"):
            arrays[f"{name}-{index}"] = correction.pop(name).astype(np.float16)
        models.append({"correction": correction, "calibration": asdict(model.calibration)})
    header = {"meanings": knowledge.prompts.meanings, "models": models, "folds": knowledge.folds}
    return stored_bytes(_KEY, _FORMAT_VERSION, header, arrays)


@cache
def built_in_knowledge(path: Path = BUILT_IN) -> Knowledge:
    def assembled(header: dict[str, Any], arrays: Arrays) -> Knowledge:
        model, *held_out = (
            BrandModel(
                Correction(
                    of_makes=arrays[f"of_makes-{index}"].astype(np.float32),
                    of_categories=arrays[f"of_categories-{index}"].astype(np.float32),
                    **entry["correction"],
                ),
                Calibration(**entry["calibration"]),
            )
            for index, entry in enumerate(header["models"])
        )
        return Knowledge(
            Prompts(arrays["prompts"].astype(np.float32), header["meanings"]),
            model,
            held_out,
            header["folds"],
            arrays["background_levels"],
            arrays["background_scales"],
            hashlib.sha256(path.read_bytes()).hexdigest()[:16],
        )

    return read_stored(path, _KEY, _FORMAT_VERSION, "livecam's training scripts", assembled)
