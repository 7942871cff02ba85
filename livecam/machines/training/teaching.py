"""Teaching: from the user's photos to a model of their own names, and what to expect of it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from livecam import boxes
from livecam.errors import SourceError
from livecam.images import Image, fitted, resized, size_of
from livecam.machines.brands import fleet
from livecam.machines.brands.features import View
from livecam.machines.brands.fleet import Fleet, Lesson
from livecam.machines.brands.namer import NO_MACHINE, Namer
from livecam.machines.detector import Detector
from livecam.machines.network import finder
from livecam.machines.training.photos import UNLABELLED, Photo, digest, read_folder
from livecam.progress import Progress, logged_progress, tracked
from livecam.sinks.pictures import jpeg_bytes
from livecam.sources.folders import PathLike
from livecam.threads import in_order

LEAST_PHOTOS = 5
MOST_PHOTOS = 5000
# The user says that there is a machine, so a low chance by the small network will do.
_LEAST_CHANCE = 0.05
_CROP_SIZE, _CROP_MARGIN = (800, 800), 0.18
_MOST_FOLDS = 10


@dataclass(frozen=True)
class NameReport:
    """What each photo got when it was left out, with any others of its source."""

    name: str
    photos: int
    named: int
    wrong: int


@dataclass(frozen=True)
class TeachingReport:
    names: list[NameReport]
    without_machine: list[Path]
    unreadable: list[str]


def teach(
    folder: PathLike,
    output: PathLike,
    *,
    only: bool = False,
    force: bool = False,
    weights: PathLike | None = None,
    progress: Progress = logged_progress,
) -> TeachingReport:
    """Learn from one sub-folder of photos for each name, and save the model.

    With `only`, the taught names replace the built-in brands.
    """
    from livecam.sinks.target import Target

    photos = [photo for photo in read_folder(Path(folder)) if photo.name != UNLABELLED]
    if len(photos) > MOST_PHOTOS:
        raise SourceError(f"{folder} holds {len(photos)} photos, past the limit of {MOST_PHOTOS}")
    _check_counts(photos, photos, "")
    with Target(Path(output), force, [photo.path for photo in photos]) as target:
        detector = Detector.load(weights=weights, progress=progress, names_needed=True)
        outcomes = list(
            tracked(
                progress,
                "Finding",
                in_order(partial(lesson_from, detector=detector), photos),
                len(photos),
            )
        )
        lessons = [outcome for outcome in outcomes if isinstance(outcome, Lesson)]
        _check_counts(photos, lessons, " that show a machine")
        views = fleet.views_of(lessons, detector.view_of_machine, progress)
        namer = detector.namer
        taught = fleet.fit([lesson.name for lesson in lessons], views, namer)
        target.write(fleet.to_bytes(Fleet(lessons, only, namer.knowledge.fingerprint, taught)))
    names = _expectations(lessons, views, replace(namer, only_taught=only))
    pairs = zip(photos, outcomes, strict=True)
    empty = [photo.path for photo, found in pairs if found is None and photo.name != NO_MACHINE]
    return TeachingReport(names, empty, [o for o in outcomes if isinstance(o, str)])


def _check_counts(photos: Iterable[Photo], usable: Iterable[Photo | Lesson], which: str) -> None:
    counts = Counter(item.name for item in usable)
    names = [name for name in dict.fromkeys(photo.name for photo in photos) if name != NO_MACHINE]
    if not names:
        raise SourceError("there is no name to learn: `none` is for photos without a machine")
    for name in (name for name in names if counts[name] < LEAST_PHOTOS):
        raise SourceError(f"{name} needs {LEAST_PHOTOS} photos{which}, and has {counts[name]}")


def lesson_from(photo: Photo, detector: Detector) -> Lesson | str | None:
    """The photo's main machine; or why it cannot be read; or None if it shows no machine."""
    from livecam.sources.pictures import read_picture

    try:
        image = read_picture(photo.path)
    except SourceError as error:
        return str(error)
    assert detector.network is not None
    found = finder.find_all(detector.network, image)
    for detection in sorted(found, key=finder.prominence, reverse=True):
        if detector.screened(detector.crop(image, detection).screening) >= _LEAST_CHANCE:
            jpeg, box = _cut_out(image, detection.box)
            return Lesson(photo.name, photo.source, jpeg, box, digest(photo.path))
    return None


def _cut_out(image: Image, box: boxes.Box) -> tuple[bytes, list[float]]:
    left, top, right, bottom = boxes.pixel_box(boxes.grown(box, _CROP_MARGIN), size_of(image))
    crop = image[top:bottom, left:right]
    small = resized(crop, min(size_of(crop), fitted(size_of(crop), _CROP_SIZE)))
    inside = (box - (left, top, left, top)) * small.shape[1] / crop.shape[1]
    return jpeg_bytes(small, 92), inside.tolist()


def _expectations(
    lessons: Sequence[Lesson], views: Sequence[Sequence[View]], namer: Namer
) -> list[NameReport]:
    sources = dict.fromkeys(one.source for one in sorted(lessons, key=lambda one: one.name))
    fold_of = {source: index % _MOST_FOLDS for index, source in enumerate(sources)}
    photos, named, wrong = Counter[str](), Counter[str](), Counter[str]()
    for fold in set(fold_of.values()):
        left_out = [i for i, lesson in enumerate(lessons) if fold_of[lesson.source] == fold]
        rest = [i for i, lesson in enumerate(lessons) if fold_of[lesson.source] != fold]
        taught = fleet.fit([lessons[i].name for i in rest], [views[i] for i in rest], namer)
        judge = replace(namer, taught=taught)
        for index in left_out:
            name, verdict = lessons[index].name, judge.verdict(views[index][0])
            photos[name] += 1
            named[name] += verdict.brand == name
            # To fall back on its own make is no mistake.
            wrong[name] += verdict.brand not in (
                name,
                None,
                *(t.make for t in taught if t.name == name),
            )
    names = dict.fromkeys(lesson.name for lesson in lessons if lesson.name != NO_MACHINE)
    return [NameReport(name, photos[name], named[name], wrong[name]) for name in names]
