"""Fitting and saving a taught model, and telling what to expect of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from livecam.archive.videos import STORE_NAME
from livecam.machines.brands import fleet
from livecam.machines.brands.features import View
from livecam.machines.brands.fleet import Fleet, Lesson
from livecam.machines.brands.namer import NO_MACHINE, Namer
from livecam.machines.detector import Detector
from livecam.progress import Progress, logged_progress
from livecam.sinks.pictures import jpeg_bytes
from livecam.sinks.target import Target
from livecam.sources.folders import PathLike
from livecam.teaching.lessons import from_files, from_sightings, labelled_files
from livecam.teaching.sheet import contact_sheet

_MOST_FOLDS = 10


@dataclass(frozen=True)
class NameReport:
    """What each view got when it was left out, with all others of its video or occasion."""

    name: str
    photos: int
    named: int
    wrong: int


@dataclass(frozen=True)
class TeachingReport:
    names: list[NameReport]
    without_machine: list[Path]
    unreadable: list[str]
    sheet: Path
    """A contact sheet of what was learnt."""


def teach(
    folder: PathLike,
    output: PathLike,
    *,
    only: bool = False,
    force: bool = False,
    weights: PathLike | None = None,
    progress: Progress = logged_progress,
) -> TeachingReport:
    """Learn from a sub-folder of photos or videos for each name, or from corrected sightings.

    With `only`, the taught names replace the built-in brands.
    """
    home, path = Path(folder), Path(output)
    files = [] if (home / STORE_NAME).is_file() else labelled_files(home)
    with Target(path, force, [home / STORE_NAME, *(file.path for file in files)]) as target:
        detector = Detector.load(weights=weights, progress=progress, names_needed=True)
        material = from_files(files, detector, progress) if files else from_sightings(home)
        lessons, namer = material.lessons, detector.namer
        views = fleet.views_of(lessons, detector.view_of_machine, progress)
        taught = fleet.fit(lessons, views, namer)
        target.write(fleet.to_bytes(Fleet(lessons, only, namer.knowledge.fingerprint, taught)))
    with _sheet_target(path, force) as sheet:
        sheet.write(jpeg_bytes(contact_sheet(lessons)))
    names = _expectations(lessons, views, replace(namer, only_taught=only))
    return TeachingReport(names, material.without_machine, material.unreadable, sheet.path)


def _sheet_target(model: Path, force: bool) -> Target:
    path = model.with_name(f"{model.stem}-sheet.jpg")
    if path.exists() and not force:
        return Target.fresh(path.parent, path.suffix, path.stem)
    return Target(path, force)


def _expectations(
    lessons: Sequence[Lesson], views: Sequence[Sequence[View]], namer: Namer
) -> list[NameReport]:
    sources = dict.fromkeys(one.source for one in sorted(lessons, key=lambda one: one.name))
    fold_of = {source: index % _MOST_FOLDS for index, source in enumerate(sources)}
    photos, named, wrong = Counter[str](), Counter[str](), Counter[str]()
    for fold in set(fold_of.values()):
        left_out = [i for i, lesson in enumerate(lessons) if fold_of[lesson.source] == fold]
        rest = [i for i, lesson in enumerate(lessons) if fold_of[lesson.source] != fold]
        taught = fleet.fit([lessons[i] for i in rest], [views[i] for i in rest], namer)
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
