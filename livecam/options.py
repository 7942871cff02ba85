"""The options' names, ranges and defaults. Light enough for `--help` to import."""

from dataclasses import dataclass, fields
from enum import StrEnum
from numbers import Integral, Real
from typing import Any

from livecam.errors import UsageError


@dataclass(frozen=True)
class Range:
    name: str
    low: int
    high: int
    default: int

    def checked(self, value: object) -> int:
        if not isinstance(value, Integral) or not self.low <= int(value) <= self.high:
            wanted = f"a whole number from {self.low} to {self.high}"
            raise UsageError(f"{self.name} must be {wanted}, not {value!r}")
        return int(value)

    def clamped(self, value: int) -> int:
        return min(max(value, self.low), self.high)


@dataclass(frozen=True)
class Interval:
    name: str
    low: float
    high: float
    default: float

    def checked(self, value: object) -> float:
        if not isinstance(value, Real) or not self.low <= float(value) <= self.high:
            wanted = f"a number from {self.low:g} to {self.high:g}"
            raise UsageError(f"{self.name} must be {wanted}, not {value!r}")
        return float(value)


COLORS = Range("colors", 2, 256, 7)
WORK_SIZE = Range("work size", 8, 16_384, 480)
COMPONENTS = Range("PCA components", 1, 1024, 14)
CRF = Range("crf", 1, 51, 23)  # 0 is lossless, in a profile that browsers do not play.
SEED = Range("seed", 0, 2**32 - 1, 0)
STILL_WORK_SIZE = 1024
RESTARTS = Range("restarts", 1, 1000, 1)
MAX_ITER = Range("max iter", 1, 10_000, 100)
TOLERANCE = Interval("tolerance", 0, 1, 1e-3)
FUZZINESS = Interval("fuzziness", 1.05, 10, 2)
CUTOFF = Interval("cutoff", 0, 1, 0)
QUALITY = Interval("quality", 10, 60, 30)
FPS = Interval("fps", 0.01, 1000, 50)
SCALE = Interval("scale", 0.001, 100_000, 1)
GROUPS = Range("groups", 2, 100, 2)
FOLDS = Range("folds", 2, 20, 5)
JOBS = Range("jobs", 1, 1024, 1)
"""Seconds between two looks of the detector."""


class DetectorKind(StrEnum):
    MODEL = "model"
    CLASSIC = "classic"
    OFF = "off"


class Method(StrEnum):
    KMEANS = "kmeans"
    CLARA = "clara"
    FUZZY = "fuzzy"
    AGGLOMERATIVE = "agglomerative"
    DIVISIVE = "divisive"


class Choosing(StrEnum):
    AUTO = "auto"
    SILHOUETTE = "silhouette"


class Effect(StrEnum):
    EDGES = "edges"
    CORNERS = "corners"
    FACES = "faces"
    TRAY = "tray"


class Learner(StrEnum):
    BEST = "best"
    SVM = "svm"
    NETWORK = "network"


class Format(StrEnum):
    PNG = "png"
    GIF = "gif"
    JPG = "jpg"


class View(StrEnum):
    QUANTIZED = "quantized"
    SPLIT = "split"
    ORIGINAL = "original"


def checked_choice[Choice: StrEnum](name: str, value: object, choices: type[Choice]) -> Choice:
    if value not in tuple(choices):
        raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return choices(str(value))


def checked_colors(value: object) -> int | str:
    if isinstance(value, str) and value in tuple(Choosing):
        return value
    try:
        return COLORS.checked(value)
    except UsageError:
        wanted = f"a whole number from {COLORS.low} to {COLORS.high}, auto or silhouette"
        raise UsageError(f"colors must be {wanted}, not {value!r}") from None


def from_options[Options](kind: type[Options], caller: str, options: dict[str, Any]) -> Options:
    """A dataclass of settings, from a function's keyword arguments."""
    for name in options.keys() - picked(kind, options).keys():
        raise UsageError(f"{caller}() has no option {name!r}")
    return kind(**options)


def picked(kind: Any, values: dict[str, Any]) -> dict[str, Any]:
    """Those of the values that are fields of a dataclass."""
    return {field.name: values[field.name] for field in fields(kind) if field.name in values}
