"""The options' names, ranges and defaults. Light enough for `--help` to import."""

from dataclasses import dataclass
from enum import StrEnum
from numbers import Integral
from typing import TypeVar

from livecam.errors import UsageError

Choice = TypeVar("Choice", bound=StrEnum)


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


COLORS = Range("colors", 2, 256, 7)
WORK_SIZE = Range("work size", 8, 16_384, 480)
COMPONENTS = Range("PCA components", 1, 1024, 14)
CRF = Range("crf", 1, 51, 23)  # 0 is lossless, in a profile that browsers do not play.
SEED = Range("seed", 0, 2**32 - 1, 0)
JOBS = Range("jobs", 1, 1024, 1)
LOOK_INTERVAL = 0.2
"""Seconds between two looks of the detector."""


class DetectorKind(StrEnum):
    MODEL = "model"
    CLASSIC = "classic"
    OFF = "off"


class View(StrEnum):
    QUANTIZED = "quantized"
    SPLIT = "split"
    ORIGINAL = "original"


def checked_choice(name: str, value: object, choices: type[Choice]) -> Choice:
    if value not in tuple(choices):
        raise UsageError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return choices(str(value))
