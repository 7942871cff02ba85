"""The detector: the networks and the namer, put to work on pictures."""

import hashlib
import logging
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Unpack

from livecam.errors import WeightsError
from livecam.imaging import boxes
from livecam.imaging.images import Colors, Image, Size, hex_color, size_of
from livecam.machines import paint
from livecam.machines.brands import features
from livecam.machines.brands.features import Crop, View
from livecam.machines.brands.fleet import Fleet, read_fleet, up_to_date
from livecam.machines.brands.makes import MAKES_FILE, built_in_catalogue, read_catalogue, slug
from livecam.machines.brands.model import BUILT_IN, built_in_model, chance_from
from livecam.machines.brands.namer import Namer, Verdict, expected_brands
from livecam.machines.machine import Machine
from livecam.machines.network import finder
from livecam.machines.network.finder import Detection
from livecam.machines.network.mobilenet import FINDER, MobileNet
from livecam.machines.network.models import Models, shared_models
from livecam.machines.network.weights import MOBILENET, SIGLIP, TEXT_DETECTOR, TEXT_RECOGNIZER
from livecam.options import DetectorOptions, PathLike
from livecam.options.keywords import DetectorKeywords
from livecam.runtime.progress import Progress, logged_progress

# The big models are spared what the small network gives a lower chance of being a machine.
LEAST_SCREENING_CHANCE = 0.1
# The finder's usual score for a photo's main machine, for crops that come without one.
_USUAL_FINDER_SCORE = 0.75
# A box that has this much of itself within a clearer machine's is a part of that machine.
_PART_SHARE = 0.7


log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Examination:
    """What the networks make of one detection in a picture."""

    detection: Detection
    screening: dict[str, float]
    swatches: Colors
    view: View | None


class Detector:
    def __init__(self, models: Models, namer: Namer, fleet: Fleet | None = None) -> None:
        self.models = models
        self.fleet = fleet
        self._namer = namer
        self._namer_lock = threading.Lock()

    @classmethod
    def open(cls, options: DetectorOptions) -> "Detector":
        """Checks the options. It downloads and loads no network."""
        fleet = _read_fleet(Path(options.model)) if options.model else None
        catalogue = built_in_catalogue()
        if options.liveries:
            catalogue = read_catalogue(Path(options.liveries))
        expected = expected_brands(options.brands, catalogue, fleet.names if fleet else ())
        built_in = built_in_model()
        namer = Namer(built_in, built_in.model, catalogue, expected)
        return cls(shared_models(options.weights), namer, fleet)

    @classmethod
    def load(
        cls,
        options: DetectorOptions | None = None,
        progress: Progress = logged_progress,
        names_needed: bool = False,
    ) -> "Detector":
        """Waits for the downloads. It fails without the finder or, for names, without SigLIP."""
        detector = cls.open(options or DetectorOptions())
        detector.models.fetch(progress)
        detector.models.require(MOBILENET)
        if names_needed:
            detector.models.require(SIGLIP)
        detector.models.tell_what_is_missing()
        return detector

    @classmethod
    def load_if_possible(
        cls, options: DetectorOptions, progress: Progress = logged_progress
    ) -> "Detector | None":
        """For work that is of use without machines too."""
        try:
            return cls.load(options, progress)
        except WeightsError as error:
            log.warning("No machines will be found or named: %s", error)
            return None

    @property
    def network(self) -> MobileNet | None:
        return self.models.mobilenet()

    @property
    def can_name(self) -> bool:
        return self.models.has(SIGLIP)

    @property
    def namer(self) -> Namer:
        """A taught model may have to be refitted first, which needs the big models."""
        with self._namer_lock:
            reads = self.models.has(TEXT_DETECTOR, TEXT_RECOGNIZER)
            if reads != self._namer.reads_lettering:
                self._namer = replace(self._namer, reads_lettering=reads)
            if self.fleet and not self._namer.taught and self.can_name:
                plain = replace(self._namer, expected=frozenset())
                taught = up_to_date(self.fleet, self.view_of_machine, plain)
                only = self.fleet.only_taught
                self._namer = replace(self._namer, taught=taught, only_taught=only)
            return self._namer

    def crop(self, image: Image, detection: Detection, earlier: Iterable[Image] = ()) -> Crop:
        assert self.network is not None
        cut, *others = (features.cut_out(one, detection.box).copy() for one in (image, *earlier))
        return replace(features.crop_of(self.network, cut, detection.score), earlier=others)

    def screened(self, screening: dict[str, float]) -> float:
        """The small network's chance that a crop shows a machine."""
        return chance_from(screening, self._namer.model.calibration.screening)

    def view(self, crop: Crop, with_lettering: bool = True) -> View | None:
        """None without SigLIP."""
        embed = self.models.embedder()
        if embed is None:
            return None
        legible = with_lettering and features.is_legible(crop)
        read = self.models.text_reader() if legible else None
        if self.models.worker:
            return self.models.worker.submit(features.view_of, crop, embed, read).result()
        return features.view_of(crop, embed, read)

    def take_names_of(self, other: "Detector") -> None:
        """Go on with a model that has just been taught."""
        namer = other.namer
        with self._namer_lock:
            self.fleet = other.fleet
            self._namer = namer

    def view_of_machine(self, image: Image, with_lettering: bool) -> View:
        """For a picture that is already cut down to a machine."""
        self.models.require(SIGLIP)
        assert self.network is not None
        view = self.view(features.crop_of(self.network, image, _USUAL_FINDER_SCORE), with_lettering)
        assert view is not None
        return view

    def warm_up(self, image: Image) -> None:
        if self.network:
            paint.swatches(features.crop_of(self.network, image, 0.0).pixels)

    def examine(self, image: Image) -> list[Examination]:
        """All that may be a machine in a picture and its tiles, the most prominent first."""
        if self.network is None:
            return []
        found = sorted(finder.find_all(self.network, image), key=finder.prominence, reverse=True)
        crops = [(detection, self.crop(image, detection)) for detection in found]
        return [
            Examination(detection, crop.screening, paint.swatches(crop.pixels), self.view(crop))
            for detection, crop in crops
            if self.screened(crop.screening) >= LEAST_SCREENING_CHANCE
        ]

    def machines_among(self, examinations: Iterable[Examination], size: Size) -> list[Machine]:
        kept: list[tuple[boxes.Box, Verdict, Colors]] = []
        for one in examinations:
            box = one.detection.box
            screened = self.screened(one.screening)
            verdict = self.namer.verdict(one.view) if one.view else Verdict(screened)
            is_part = any(boxes.containment(box, other) > _PART_SHARE for other, _, _ in kept)
            if screened >= LEAST_SCREENING_CHANCE and verdict.presence > 0.5 and not is_part:
                kept.append((box, verdict, one.swatches))
        kept.sort(key=lambda machine: -boxes.area(machine[0]))
        return [
            as_machine(id, verdict, box, swatches, size)
            for id, (box, verdict, swatches) in enumerate(kept, 1)
        ]

    def identify(self, image: Image) -> list[Machine]:
        return self.machines_among(self.examine(image), size_of(image))


def options_digest(options: DetectorOptions) -> str:
    """Changes with anything that a detector's answers depend on."""
    reads = shared_models(options.weights).has(TEXT_DETECTOR, TEXT_RECOGNIZER)
    digest = hashlib.sha256(repr((sorted(map(slug, options.brands)), reads)).encode())
    for path in filter(None, (FINDER, BUILT_IN, MAKES_FILE, options.model, options.liveries)):
        digest.update(Path(path).read_bytes())
    return digest.hexdigest()[:16]


def as_machine(id: int, verdict: Verdict, box: boxes.Box, swatches: Colors, size: Size) -> Machine:
    return Machine(
        id,
        verdict.kind,
        verdict.brand,
        verdict.confidence,
        verdict.candidates,
        boxes.pixel_box(box, size),
        [hex_color(color) for color in swatches],
        verdict.label,
        make=verdict.make,
        series=verdict.series,
        lettering=verdict.lettering,
        reason=None if verdict.brand else verdict.reason,
    )


def _read_fleet(path: Path) -> Fleet:
    return _cached_fleet(path.absolute(), path.stat().st_mtime_ns if path.exists() else 0)


@lru_cache(4)
def _cached_fleet(path: Path, _stamp: int) -> Fleet:
    return read_fleet(path)


@DetectorOptions.documented
def identify(image: Image | PathLike, **keywords: Unpack[DetectorKeywords]) -> list[Machine]:
    """The machines in a picture, largest first.

    Args:
        image: Height x width x 3, uint8, BGR; or a picture's file.
    """
    from livecam.sources.pictures import as_image

    options = DetectorOptions.from_keywords("identify", keywords)
    pixels = as_image(image)
    return Detector.load(options).identify(pixels)
