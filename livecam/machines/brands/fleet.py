"""A taught model: the crops that it keeps, fitting it from them, and its file."""

import hashlib
import logging
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from livecam import boxes
from livecam.errors import ModelError, OutputError
from livecam.images import Image, fitted, resized, size_of
from livecam.machines import augment
from livecam.machines.brands import features
from livecam.machines.brands.cues import features_of
from livecam.machines.brands.features import View
from livecam.machines.brands.lettering import Lettering
from livecam.machines.brands.makes import make_within
from livecam.machines.brands.namer import NO_MACHINE, Namer
from livecam.machines.brands.taught import Sample, TaughtName, fit_names
from livecam.machines.network.weights import cache_folder
from livecam.progress import Progress, logged_progress, tracked
from livecam.sinks.target import write_whole
from livecam.stored import Arrays, read_stored, stored_bytes
from livecam.threads import in_order

FORMAT_VERSION = 2
_KEY = "livecam-brand-model"
ALTERED_VIEWS = 3
# A name with this many photos has variety enough, and each gets one altered view.
_MANY_PHOTOS = 30
_CROP_SIZE, _CROP_MARGIN = (640, 640), 0.18

Viewer = Callable[[Image, bool], View]
"""Takes the crop of a machine, and whether to read its lettering."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Lesson:
    """One of the user's photos, kept so that the model can be fitted again on another network."""

    name: str
    source: str
    jpeg: bytes
    """The machine with a margin around it."""
    box: list[float]
    digest: str

    def image(self) -> Image:
        decoded = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)
        if decoded is None:
            raise ModelError(f"the model's photos of {self.name} are damaged")
        return np.asarray(decoded, np.uint8)


@dataclass(frozen=True, eq=False)
class Fleet:
    lessons: list[Lesson]
    only_taught: bool
    fingerprint: str = ""
    """Of the built-in model that `fitted` goes with."""
    fitted: Sequence[TaughtName] = ()

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(one.name for one in self.lessons if one.name != NO_MACHINE))


def lesson_crop(image: Image, box: boxes.Box) -> tuple[Image, list[float]]:
    """The machine with a margin, and its box within that."""
    left, top, right, bottom = boxes.pixel_box(boxes.grown(box, _CROP_MARGIN), size_of(image))
    crop = image[top:bottom, left:right]
    small = resized(crop, min(size_of(crop), fitted(size_of(crop), _CROP_SIZE)))
    inside = (box - (left, top, left, top)) * small.shape[1] / crop.shape[1]
    return small, inside.round(1).tolist()


def views_of(
    lessons: Sequence[Lesson], view: Viewer, progress: Progress = logged_progress
) -> list[list[View]]:
    """For each lesson: the photo's own view, then altered ones."""
    counts = Counter(lesson.name for lesson in lessons)

    def of_lesson(lesson: Lesson) -> list[View]:
        image, box = lesson.image(), np.array(lesson.box)
        random = np.random.default_rng(zlib.crc32(lesson.jpeg))
        count = ALTERED_VIEWS if counts[lesson.name] < _MANY_PHOTOS else 1
        altered = [view(augment.as_footage(image, box, random), False) for _ in range(count)]
        return [view(features.cut_out(image, box), True), *altered]

    return list(tracked(progress, "Learning", in_order(of_lesson, lessons), len(lessons)))


def fit(
    lessons: Sequence[Lesson], views: Sequence[Sequence[View]], namer: Namer
) -> list[TaughtName]:
    """`namer` knows the built-in makes alone."""
    names = [lesson.name for lesson in lessons]
    samples = [
        Sample(
            one.name,
            one.source,
            np.array(list(map(features_of, own))),
            namer.posterior(own[0]).makes,
        )
        for one, own in zip(lessons, views, strict=True)
    ]
    makes = {}
    for name in dict.fromkeys(name for name in names if name != NO_MACHINE):
        photos = [own[0] for other, own in zip(names, views, strict=True) if other == name]
        makes[name] = _make_of(name, photos, namer)
    return fit_names(samples, makes, namer.makes, namer.knowledge.background) if makes else []


def _make_of(name: str, photos: Sequence[View], namer: Namer) -> str | None:
    """The name counts as lettering on the machine, as in "our old Ursus"."""
    if name in namer.makes:
        return name
    together = features.merged(photos, [1] * len(photos))
    named = replace(together, lettering=[*together.lettering, Lettering(name, 1.0, 1.0)])
    return namer.sure_make(named) or namer.sure_make(together) or make_within(name, namer.catalogue)


def up_to_date(fleet: Fleet, view: Viewer, namer: Namer) -> Sequence[TaughtName]:
    """A model from another release is refitted once, and kept in the cache. Its file stays."""
    fingerprint = namer.knowledge.fingerprint
    if fleet.fingerprint == fingerprint:
        return fleet.fitted
    empty = replace(fleet, fingerprint=fingerprint, fitted=())
    kept = cache_folder() / f"{hashlib.sha256(to_bytes(empty)).hexdigest()[:16]}.model"
    try:
        return read_fleet(kept).fitted
    except ModelError:
        log.info("The model was taught with another release: refitting it from its photos, once")
    fitted = fit(fleet.lessons, views_of(fleet.lessons, view), namer)
    try:  # Without the user's photos, which have no business in a cache.
        write_whole(kept, to_bytes(replace(empty, lessons=[], fitted=fitted)))
    except OutputError as error:
        log.warning("%s", error)
    return fitted


def to_bytes(fleet: Fleet) -> bytes:
    arrays: Arrays = {}
    lessons, fitted = list(map(asdict, fleet.lessons)), list(map(asdict, fleet.fitted))
    for index, lesson in enumerate(lessons):
        arrays[f"crop-{index}"] = np.frombuffer(lesson.pop("jpeg"), np.uint8)
    for index, name in enumerate(fitted):
        arrays |= {f"{part}-{index}": name.pop(part) for part in ("weights", "paints")}
    header = {
        "lessons": lessons,
        "only_taught": fleet.only_taught,
        "fingerprint": fleet.fingerprint,
        "fitted": fitted,
    }
    return stored_bytes(_KEY, FORMAT_VERSION, header, arrays)


def read_fleet(path: Path) -> Fleet:
    return read_stored(path, _KEY, FORMAT_VERSION, "`livecam teach`", _assembled)


def _assembled(header: dict[str, Any], arrays: Arrays) -> Fleet:
    """Of format 1, which has no `fitted`, only the lessons are still of use."""
    lessons = [
        Lesson(jpeg=arrays[f"crop-{index}"].tobytes(), **lesson)
        for index, lesson in enumerate(header["lessons"])
    ]
    fitted = [
        TaughtName(weights=arrays[f"weights-{index}"], paints=arrays[f"paints-{index}"], **name)
        for index, name in enumerate(header.get("fitted", []))
    ]
    return Fleet(lessons, header["only_taught"], header.get("fingerprint", ""), fitted)
