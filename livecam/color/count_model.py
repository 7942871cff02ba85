"""The regression from a picture's colour statistics to the number of colours that it needs."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from livecam.color.methods.hierarchy import cell_codes
from livecam.color.palettes import sampled
from livecam.errors import ModelError, reason
from livecam.imaging.images import Doubles, Image
from livecam.options import COLORS, QUALITY, PaletteOptions

BUILT_IN = Path(__file__).with_name("count_model.json")
FORMAT, FORMAT_VERSION = "livecam-color-count-model", 1
STATISTICS = 10
_SAMPLE_PIXELS = 8192
# Sides of histogram cells, in units of the error that is aimed at.
_CELL_SIDES = 2.5, 5, 10


def statistics(image: Image, quality: float) -> Doubles:
    """How far the colours spread and how many cells they fill, both against the error allowed."""
    pixels = sampled(image, PaletteOptions(), _SAMPLE_PIXELS).T
    error = 255 / 10 ** (quality / 20)
    spreads = np.linalg.eigvalsh(np.cov(pixels.T, bias=True)).clip(0)
    values = [1.0, *np.log1p(spreads / error**2)]
    for side in _CELL_SIDES:
        shares = np.unique(cell_codes(pixels, side * error), return_counts=True)[1] / len(pixels)
        # The best palette is as dense as the colours to the power 3/5 (Zador).
        values += [-shares @ np.log(shares), np.log((shares**0.6).sum())]
    return np.array(values)


@dataclass(frozen=True)
class CountModel:
    weights: Sequence[float]
    quality: float = PaletteOptions.quality
    """The quality at which a user's model takes its statistics."""

    def predict(self, image: Image, quality: float) -> int:
        return self.count_for(statistics(image, quality))

    def count_for(self, values: Doubles) -> int:
        return COLORS.clamped(round(float(np.exp(np.clip(values @ self.weights, 0, 6)))))

    def refitted(self, rows: Doubles, counts: Doubles, penalty_weight: float) -> "CountModel":
        """Ridge regression on the logarithm, drawn towards this model. Only the level is free."""
        penalty = np.diag([1e-9, *[penalty_weight] * (STATISTICS - 1)])
        misses = np.log(counts) - rows @ self.weights
        step = np.linalg.solve(rows.T @ rows + penalty, rows.T @ misses)
        return CountModel((self.weights + step).round(6).tolist(), self.quality)

    def to_bytes(self) -> bytes:
        record = {"format": FORMAT, "version": FORMAT_VERSION, **vars(self)}
        return json.dumps(record, indent=1).encode() + b"\n"


@cache
def built_in() -> CountModel:
    return read_count_model(BUILT_IN)


def read_count_model(path: str | os.PathLike[str]) -> CountModel:
    try:
        record = json.loads(Path(path).read_bytes())
        if record["format"] == FORMAT and record["version"] > FORMAT_VERSION:
            raise ModelError(f"{path} has format {record['version']}; upgrade livecam to open it")
        weights = np.asarray_chkfinite(record["weights"], float).reshape(STATISTICS)
        return CountModel(weights.tolist(), QUALITY(record["quality"]))
    except OSError as error:
        raise ModelError(f"cannot open the model {path}: {reason(error)}") from error
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(f"{path} is not a model from `livecam fit-colors`") from error
