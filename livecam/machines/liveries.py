"""Which paint each brand uses, and whether a machine's paint agrees."""

import tomllib
from pathlib import Path
from typing import Any

import numpy as np

from livecam.errors import ModelError, reason
from livecam.images import Floats
from livecam.machines.network import DATA
from livecam.machines.paint import BINS, EARTH, HUES

KINDS = ("tractor", "combine", "other")
# A colour's share of the machine: absent below the first figure, present above the second.
_OF_MACHINE = (0.004, 0.02)
_GREY_OF_MACHINE = (0.08, 0.2)
_LEAST_COLOUR = 0.012
_COLOURED = slice(0, 2 * len(HUES))
# Dull orange and yellow are mostly soil and straw.
_TRUST = np.ones(BINS, np.float32)
_TRUST[len(HUES) + np.flatnonzero((EARTH[0] <= HUES) & (EARTH[1] >= HUES))] = 0.2
_GREYS = {"black": (1, 0, 0, 0), "grey": (0, 1, 1, 0), "white": (0, 0, 0.5, 1)}


def is_colourless(paint: Floats) -> bool:
    return bool(paint[_COLOURED].sum() < _LEAST_COLOUR)


class Liveries:
    """The built-in file, and perhaps a user's on top."""

    def __init__(self, extra: Path | None = None) -> None:
        self.names: dict[str, str] = {}
        self._liveries: dict[tuple[str, str], list[list[str]]] = {}
        self._colors = {name: np.pad(bins, (BINS - 4, 0)) for name, bins in _GREYS.items()}
        for path in filter(None, (DATA / "liveries.toml", extra)):
            try:
                self._add(tomllib.loads(path.read_text("utf-8-sig")))
            except (OSError, ValueError) as error:
                raise ModelError(f"cannot use the liveries in {path}: {reason(error)}") from error

    def seen(self, paint: Floats, of_colour: tuple[float, float]) -> dict[str, float]:
        """For each colour, from 0 to 1, how clearly a machine with this paint shows it.

        `of_colour` is the same range for its share of everything coloured on the machine.
        """
        paint = paint * _TRUST
        coloured = max(float(paint[_COLOURED].sum()), 1e-6)
        seen = {}
        for name, bins in self._colors.items():
            share = float(paint @ bins)
            seen[name] = (
                _ramp(share, *_GREY_OF_MACHINE)
                if name in _GREYS
                else min(_ramp(share, *_OF_MACHINE), _ramp(share / coloured, *of_colour))
            )
        return seen

    def agreement(self, brand: str, kind: str, seen: dict[str, float], trim: bool = False) -> float:
        """From 0 to 1, for the brand's best livery. Missing trim costs up to half."""
        return max(
            (
                seen[body] * (0.5 + 0.5 * min((seen[c] for c in rest if trim), default=1))
                for body, *rest in self._of(brand, kind)
            ),
            default=0.0,
        )

    def bodies(self, brand: str, kind: str) -> set[str]:
        return {livery[0] for livery in self._of(brand, kind)}

    def _of(self, brand: str, kind: str) -> list[list[str]]:
        kinds = KINDS if kind == "other" and (brand, kind) not in self._liveries else (kind,)
        return [livery for one in kinds for livery in self._liveries.get((brand, one), [])]

    def _add(self, document: dict[str, Any]) -> None:
        _check_keys("the file", document, ("colors", "brands"))
        for name, span in _table("colors", document.get("colors", {})).items():
            self._colors[name] = _hue_bins(name, span)
        for title, entry in _table("brands", document.get("brands", {})).items():
            _check_keys(title, _table(title, entry), ("name", *KINDS))
            brand = slug(title)
            self.names[brand] = str(entry.get("name") or self.names.get(brand, title))
            for kind in entry.keys() - {"name"}:
                checked = self._checked(f"{title}.{kind}", entry[kind])
                self._liveries.setdefault((brand, kind), []).extend(checked)

    def _checked(self, where: str, liveries: Any) -> list[list[str]]:
        if not isinstance(liveries, list) or not all(isinstance(x, list) and x for x in liveries):
            raise ValueError(f'{where} must be a list of liveries, such as [["red", "white"]]')
        checked = [[str(color).strip().lower() for color in livery] for livery in liveries]
        for color in (color for livery in checked for color in livery):
            if color not in self._colors:
                raise ValueError(
                    f"{where} has the colour {color!r}; known: {', '.join(self._colors)}"
                )
        return checked


def slug(name: str) -> str:
    """`John Deere` and `john_deere` are `john-deere`."""
    return "-".join(name.casefold().replace("_", " ").replace("-", " ").split())


def _ramp(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)


def _table(where: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{where} must be a table")
    return value


def _check_keys(where: str, table: dict[str, Any], allowed: tuple[str, ...]) -> None:
    for key in table.keys() - set(allowed):
        raise ValueError(f"{where} has the key {key!r}; known: {', '.join(allowed)}")


def _hue_bins(name: str, span: Any) -> Floats:
    """How much of each hue bin lies within a span of degrees."""
    if not (
        isinstance(span, list) and len(span) == 2 and all(type(x) in (int, float) for x in span)
    ):
        raise ValueError(f"the colour {name} must be two hues in degrees, such as [80, 185]")
    degrees = np.arange(360)
    inside = (degrees - span[0]) % 360 <= (span[1] - span[0]) % 360
    reach = np.array([np.interp(degrees, HUES, one, period=360) for one in np.eye(len(HUES))])
    covered = reach @ inside / reach.sum(axis=1)
    return np.concatenate([covered, covered, np.zeros(4)]).astype(np.float32)
