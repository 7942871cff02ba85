"""The list of makes: their names, their series, how common they are, and their liveries."""

import tomllib
import unicodedata
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from livecam.errors import ModelError, reason
from livecam.imaging.images import Floats
from livecam.machines.network.mobilenet import DATA
from livecam.machines.paint import BINS, HUES

MAKES_FILE = DATA / "makes.toml"
KINDS = ("tractor", "combine", "other")
PREVALENCES = ("leading", "common", "regional", "rare")
_WORD_LISTS = ("spellings", "series", "models")
GREYS = {"black": (1, 0, 0, 0), "grey": (0, 1, 1, 0), "white": (0, 0, 0.5, 1)}


@dataclass
class Make:
    name: str
    prevalence: str = "rare"
    liveries: dict[str, list[list[str]]] = field(default_factory=dict)
    """For each kind of machine that it builds: lists of colours, the body's first."""
    spellings: list[str] = field(default_factory=list)
    series: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)

    def builds(self, kind: str) -> bool:
        return kind in self.liveries or not self.liveries

    def bodies(self, kind: str) -> set[str]:
        """Its body colours on this kind of machine or, if it builds none, on any."""
        liveries = self.liveries.get(kind) or chain.from_iterable(self.liveries.values())
        return {livery[0] for livery in liveries}


@dataclass
class Catalogue:
    makes: dict[str, Make] = field(default_factory=dict)
    """By slug."""
    colors: dict[str, Floats] = field(default_factory=dict)
    """How much of each of the paint's bins belongs to a colour."""

    def without(self, make: str) -> "Catalogue":
        return Catalogue(
            {key: kept for key, kept in self.makes.items() if key != make}, self.colors
        )


def read_catalogue(extra: Path | None = None) -> Catalogue:
    """The built-in file, and perhaps a user's on top."""
    greys = {
        name: np.pad(np.array(bins, np.float32), (BINS - len(bins), 0))
        for name, bins in GREYS.items()
    }
    catalogue = Catalogue(colors=greys)
    for path in filter(None, (MAKES_FILE, extra)):
        try:
            _add(tomllib.loads(path.read_text("utf-8-sig")), catalogue)
        except (OSError, ValueError) as error:
            raise ModelError(f"cannot use the liveries in {path}: {reason(error)}") from error
    return catalogue


@cache
def built_in_catalogue() -> Catalogue:
    return read_catalogue()


def title_of(name: str) -> str:
    """A built-in make's name from its slug; any other name as it is."""
    make = built_in_catalogue().makes.get(name)
    return make.name if make else name


def slug(name: str) -> str:
    """`John Deere` and `john_deere` are `john-deere`."""
    return "-".join(name.casefold().replace("_", " ").replace("-", " ").split())


def without_accents(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))


def make_within(name: str, catalogue: Catalogue) -> str | None:
    """The make in a name such as "our old Ursus"."""
    within = (key for key in catalogue.makes if f"-{key}-" in f"-{slug(name)}-")
    return max(within, key=len, default=None)


def find_make(name: str, catalogue: Catalogue) -> str | None:
    """The slug of the make that a user means: `Rába`, `raba` and `RABA` are one."""
    spellings = slug(name), slug(without_accents(name))
    return next((key for key in spellings if key in catalogue.makes), None)


def _add(document: dict[str, Any], catalogue: Catalogue) -> None:
    _check_keys("the file", document, ("colors", "brands"))
    for name, span in _table("colors", document.get("colors", {})).items():
        catalogue.colors[name.strip().lower()] = _hue_bins(name, span)
    for title, entry in _table("brands", document.get("brands", {})).items():
        _check_keys(title, _table(title, entry), ("name", "prevalence", *KINDS, *_WORD_LISTS))
        make = catalogue.makes.setdefault(find_make(title, catalogue) or slug(title), Make(title))
        make.name = str(entry.get("name") or make.name)
        make.prevalence = entry.get("prevalence", make.prevalence)
        if make.prevalence not in PREVALENCES:
            raise ValueError(f"{title}.prevalence must be one of {', '.join(PREVALENCES)}")
        for kind in (kind for kind in KINDS if kind in entry):
            liveries = _liveries(f"{title}.{kind}", entry[kind], catalogue)
            make.liveries.setdefault(kind, []).extend(liveries)
        for key in _WORD_LISTS:
            getattr(make, key).extend(_words(f"{title}.{key}", entry.get(key, [])))


def _liveries(where: str, liveries: Any, catalogue: Catalogue) -> list[list[str]]:
    if not isinstance(liveries, list) or not all(isinstance(x, list) and x for x in liveries):
        raise ValueError(f'{where} must be a list of liveries, such as [["red", "white"]]')
    checked = [[str(color).strip().lower() for color in livery] for livery in liveries]
    unknown = [color for livery in checked for color in livery if color not in catalogue.colors]
    if unknown:
        known = ", ".join(catalogue.colors)
        raise ValueError(f"{where} has the colour {unknown[0]!r}; known: {known}")
    return checked


def _words(where: str, words: Any) -> list[str]:
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise ValueError(f'{where} must be a list of words in quotes, such as ["Lexion"]')
    return words


def _table(where: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{where} must be a table")
    return value


def _check_keys(where: str, table: dict[str, Any], allowed: tuple[str, ...]) -> None:
    unknown = [key for key in table if key not in allowed]
    if unknown:
        raise ValueError(f"{where} has the key {unknown[0]!r}; known: {', '.join(allowed)}")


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
