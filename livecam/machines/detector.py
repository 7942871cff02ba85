"""The detector: the network, a brand model and the liveries, put to work on pictures."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from livecam import boxes
from livecam.images import Colors, Image, Size, checked_image, hex_color, size_of
from livecam.machines import describing, locating, paint
from livecam.machines.liveries import Liveries, slug
from livecam.machines.locating import Spot
from livecam.machines.machine import Machine
from livecam.machines.model import BrandModel, Evidence
from livecam.machines.model_file import BUILT_IN
from livecam.machines.naming import Namer, Verdict
from livecam.machines.network import DATA, FINDER, Network, shared_network
from livecam.machines.teaching import load_model
from livecam.sources.folders import PathLike

# Fewer pixels than this along a side hold no machine that could be told from a smudge.
SMALLEST_SIDE = 10


@dataclass(frozen=True)
class Observation:
    """One look at one machine."""

    spot: Spot
    evidence: Evidence
    swatches: Colors


@dataclass(frozen=True)
class Detector:
    network: Network
    namer: Namer

    @classmethod
    def load(
        cls,
        model: PathLike | None = None,
        brands: Iterable[str] = (),
        liveries: PathLike | None = None,
        weights: PathLike | None = None,
    ) -> "Detector":
        network = shared_network(Path(weights) if weights else None)
        path = Path(model) if model else None
        stamp = path.stat().st_mtime_ns if path and path.exists() else 0
        colours = Liveries(Path(liveries)) if liveries else _built_in_liveries()
        return cls(network, Namer(_cached_model(path, stamp, network), colours, brand_list(brands)))

    def examine(self, image: Image, spot: Spot, mirror: bool = False) -> Observation:
        description = describing.describe(self.network, describing.crop_of(image, spot.box), mirror)
        evidence = self.namer.model.evidence(description, spot.score)
        return Observation(spot, evidence, paint.swatches(description.pixels))

    def warm_up(self, image: Image) -> None:
        self.examine(image, Spot(np.array([0.0, 0, *size_of(image)]), 0.0))

    def observations(self, image: Image) -> list[Observation]:
        """Everything that a picture can tell: all its tiles, each machine also in the mirror."""
        found: list[Observation] = []
        for spot in filter(is_large_enough, locating.find_all(self.network, image)):
            first = self.examine(image, spot)
            if first.evidence.presence > -2:  # Otherwise the mirror will not change the answer.
                evidence = first.evidence.mixed(
                    self.examine(image, spot, mirror=True).evidence, 0.5
                )
                found += [Observation(spot, evidence, first.swatches)] * (evidence.presence > 0)
        return sorted(found, key=lambda observation: -boxes.area(observation.spot.box))

    def identify(self, image: Image) -> list[Machine]:
        return [
            as_machine(id, self.namer.verdict(s.evidence), s.spot.box, s.swatches, size_of(image))
            for id, s in enumerate(self.observations(image), 1)
        ]


def brand_list(brands: Iterable[str]) -> list[str]:
    return [b for b in brands.split(",") if b.strip()] if isinstance(brands, str) else list(brands)


def settings_digest(
    model: PathLike | None, brands: Iterable[str], liveries: PathLike | None
) -> str:
    """Changes with anything that a detector's answers depend on."""
    digest = hashlib.sha256(repr(sorted(map(slug, brand_list(brands)))).encode())
    for path in filter(None, (FINDER, model or BUILT_IN, DATA / "liveries.toml", liveries)):
        digest.update(Path(path).read_bytes())
    return digest.hexdigest()[:16]


def is_large_enough(spot: Spot) -> bool:
    return bool(boxes.extent(spot.box).min() >= SMALLEST_SIDE)


def as_machine(
    id: int, verdict: Verdict, box: boxes.Box, swatches: Colors, size: Size, missed: bool = False
) -> Machine:
    return Machine(
        id,
        verdict.kind,
        verdict.brand,
        verdict.candidates[0].confidence if verdict.candidates else 0.0,
        verdict.candidates,
        boxes.pixel_box(box, size),
        [hex_color(color) for color in swatches],
        verdict.label,
        missed,
    )


@lru_cache(4)
def _cached_model(path: Path | None, _stamp: int, network: Network) -> BrandModel:
    return load_model(path, network)


@cache
def _built_in_liveries() -> Liveries:
    return Liveries()


def identify(
    image: Image | PathLike,
    *,
    model: PathLike | None = None,
    brands: Iterable[str] = (),
    liveries: PathLike | None = None,
    weights: PathLike | None = None,
) -> list[Machine]:
    """The machines in an image or a picture file, largest first."""
    if isinstance(image, str | os.PathLike):
        from livecam.sources.pictures import read_picture

        image = read_picture(Path(image))
    pixels = checked_image(image)
    return Detector.load(model, brands, liveries, weights).identify(pixels)
