"""A taught model: the crops that it keeps, fitting it from them, and its file."""

import hashlib
import logging
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from livecam.errors import ModelError, OutputError
from livecam.files.models import Arrays, read_stored, stored_bytes
from livecam.files.targets import write_whole
from livecam.imaging import boxes
from livecam.imaging.images import Image, decoded_jpeg, shrunk, size_of
from livecam.machines.brands import augment, features
from livecam.machines.brands.cues import features_of
from livecam.machines.brands.features import View
from livecam.machines.brands.lettering import Lettering
from livecam.machines.brands.makes import make_within
from livecam.machines.brands.namer import NO_MACHINE, Namer
from livecam.machines.brands.taught import Sample, TaughtName, fit_names
from livecam.machines.network.weights import cache_folder
from livecam.runtime.progress import Progress, logged_progress, tracked
from livecam.runtime.threads import parallel_map

FORMAT_VERSION = 2
_KEY = "livecam-brand-model"
ALTERED_VIEWS = 3
# A name with this many photos has variety enough, and each gets one altered view.
_MANY_PHOTOS = 30
_CROP_PIXELS = 640
_CROP_MARGIN_SHARE = 0.18

ViewMaker = Callable[[Image, bool], View]
"""Takes the crop of a machine, and whether to read its lettering."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Example:
    """One of the user's photos, kept so that the model can be fitted again on another network."""

    name: str
    source: str
    jpeg: bytes
    """The machine with a margin around it."""
    box: list[float]
    digest: str

    def image(self) -> Image:
        return decoded_jpeg(self.jpeg)


@dataclass(frozen=True, eq=False)
class Fleet:
    examples: list[Example]
    only_taught: bool
    fingerprint: str = ""
    """Of the built-in model that `fitted` goes with."""
    fitted: Sequence[TaughtName] = ()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(one.name for one in self.examples if one.name != NO_MACHINE))


def teaching_crop(image: Image, box: boxes.Box) -> tuple[Image, list[float]]:
    """The machine with a margin, and its box within that."""
    left, top, right, bottom = boxes.pixel_box(boxes.grown(box, _CROP_MARGIN_SHARE), size_of(image))
    crop = image[top:bottom, left:right]
    small = shrunk(crop, _CROP_PIXELS)
    inside = (box - (left, top, left, top)) * small.shape[1] / crop.shape[1]
    return small, inside.round(1).tolist()


def views_of(
    examples: Sequence[Example], view: ViewMaker, progress: Progress = logged_progress
) -> list[list[View]]:
    """For each example: the photo's own view, then altered ones."""
    counts = Counter(example.name for example in examples)

    def of_example(example: Example) -> list[View]:
        image = example.image()
        box = np.array(example.box)
        random = np.random.default_rng(zlib.crc32(example.jpeg))
        count = ALTERED_VIEWS if counts[example.name] < _MANY_PHOTOS else 1
        altered = [view(augment.as_footage(image, box, random), False) for _ in range(count)]
        return [view(features.cut_out(image, box), True), *altered]

    return list(tracked(progress, "Learning", parallel_map(of_example, examples), len(examples)))


def fit(
    examples: Sequence[Example], views: Sequence[Sequence[View]], namer: Namer
) -> list[TaughtName]:
    """`namer` knows the built-in makes alone."""
    names = [example.name for example in examples]
    samples = [
        Sample(
            one.name,
            one.source,
            np.array(list(map(features_of, own))),
            namer.posterior(own[0]).makes,
        )
        for one, own in zip(examples, views, strict=True)
    ]
    makes = {}
    for name in dict.fromkeys(name for name in names if name != NO_MACHINE):
        photos = [own[0] for other, own in zip(names, views, strict=True) if other == name]
        makes[name] = _make_of(name, photos, namer)
    return fit_names(samples, makes, namer.makes, namer.built_in.background) if makes else []


def _make_of(name: str, photos: Sequence[View], namer: Namer) -> str | None:
    """The name counts as lettering on the machine, as in "our old Ursus"."""
    if name in namer.makes:
        return name
    together = features.merged(photos, [1] * len(photos))
    named = replace(together, lettering=[*together.lettering, Lettering(name, 1.0, 1.0)])
    return namer.sure_make(named) or namer.sure_make(together) or make_within(name, namer.catalogue)


def up_to_date(fleet: Fleet, view: ViewMaker, namer: Namer) -> Sequence[TaughtName]:
    """A model from another release is refitted once, and kept in the cache. Its file stays."""
    fingerprint = namer.built_in.fingerprint
    if fleet.fingerprint == fingerprint:
        return fleet.fitted
    empty = replace(fleet, fingerprint=fingerprint, fitted=())
    kept = cache_folder() / f"{hashlib.sha256(to_bytes(empty)).hexdigest()[:16]}.model"
    try:
        return read_fleet(kept).fitted
    except ModelError:
        log.info("This model is from another release. Learning from its photos again, once")
    fitted = fit(fleet.examples, views_of(fleet.examples, view), namer)
    try:  # Without the user's photos, which have no business in a cache.
        write_whole(kept, to_bytes(replace(empty, examples=[], fitted=fitted)))
    except OutputError as error:
        log.warning("%s", error)
    return fitted


def to_bytes(fleet: Fleet) -> bytes:
    arrays: Arrays = {}
    examples, fitted = list(map(asdict, fleet.examples)), list(map(asdict, fleet.fitted))
    for index, example in enumerate(examples):
        arrays[f"crop-{index}"] = np.frombuffer(example.pop("jpeg"), np.uint8)
    for index, name in enumerate(fitted):
        arrays |= {f"{part}-{index}": name.pop(part) for part in ("weights", "paints")}
    header = {
        "lessons": examples,
        "only_taught": fleet.only_taught,
        "fingerprint": fleet.fingerprint,
        "fitted": fitted,
    }
    return stored_bytes(_KEY, FORMAT_VERSION, header, arrays)


def read_fleet(path: Path) -> Fleet:
    return read_stored(path, _KEY, FORMAT_VERSION, "`livecam teach`", _assembled)


def _assembled(header: dict[str, Any], arrays: Arrays) -> Fleet:
    """Of format 1, which has no `fitted`, only the examples are still of use."""
    examples = [
        Example(jpeg=arrays[f"crop-{index}"].tobytes(), **example)
        for index, example in enumerate(header["lessons"])
    ]
    fitted = [
        TaughtName(weights=arrays[f"weights-{index}"], paints=arrays[f"paints-{index}"], **name)
        for index, name in enumerate(header.get("fitted", []))
    ]
    return Fleet(examples, header["only_taught"], header.get("fingerprint", ""), fitted)
