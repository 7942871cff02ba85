"""Fitting and saving a taught model, and telling what to expect of it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from livecam.archive.videos import STORE_NAME
from livecam.files.targets import Target
from livecam.imaging import boxes
from livecam.imaging.canvas import GREY, WHITE, Canvas
from livecam.imaging.images import Image, jpeg_bytes, letterboxed
from livecam.machines.brands import fleet
from livecam.machines.brands.features import View
from livecam.machines.brands.fleet import Example, Fleet
from livecam.machines.brands.makes import built_in_catalogue
from livecam.machines.brands.namer import NO_MACHINE, Namer
from livecam.machines.detector import Detector
from livecam.options import DetectorOptions, PathLike, TeachOptions
from livecam.options.keywords import TeachKeywords
from livecam.runtime.progress import Progress, logged_progress, no_progress
from livecam.teaching.examples import from_files, from_sightings, labelled_files

_MOST_FOLDS = 10

_CELL_SIZE = (200, 150)
_COLUMNS = 6
_GAP_PIXELS = 8
_HEADING_PIXELS = 48
_MOST_CELLS = 600  # A JPEG cannot be much taller.
_BACKGROUND_LEVEL = 24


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


@TeachOptions.documented
def teach(
    folder: PathLike,
    output: PathLike,
    *,
    progress: Progress = logged_progress,
    **keywords: Unpack[TeachKeywords],
) -> TeachingReport:
    """Learn new brands, or your own machines, and report what to expect of the model.

    Args:
        folder: A sub-folder of photos or videos for each name, or corrected sightings.
        output: The model file to write.
        progress: Is told how far the work is.
    """
    options = TeachOptions.from_keywords("teach", keywords)
    home, path = Path(folder), Path(output)
    files = [] if (home / STORE_NAME).is_file() else labelled_files(home)
    with Target(path, options.force, [home / STORE_NAME, *(file.path for file in files)]) as target:
        detector = Detector.load(
            DetectorOptions(weights=options.weights), progress, names_needed=True
        )
        material = from_files(files, detector, progress) if files else from_sightings(home)
        examples = material.examples
        content, views = _fitted(examples, detector, options.only, progress)
        target.write(content)
    with _sheet_target(path, options.force) as sheet:
        sheet.write(jpeg_bytes(contact_sheet(examples)))
    names = _expectations(examples, views, replace(detector.namer, only_taught=options.only))
    return TeachingReport(names, material.without_machine, material.unreadable, sheet.path)


def add_corrections(folder: Path, model: Path, weights: PathLike | None) -> list[str]:
    """Teach a model the corrected sightings, beside all that it has learnt elsewhere. Returns its
    names."""
    old = fleet.read_fleet(model) if model.exists() else Fleet([], only_taught=False)
    examples = from_sightings(folder, old.examples).examples
    detector = Detector.load(DetectorOptions(weights=weights), names_needed=True)
    content, _ = _fitted(examples, detector, old.only_taught, no_progress)
    with Target(model, force=True) as target:
        target.write(content)
    return Fleet(examples, old.only_taught).names


def _fitted(
    examples: list[Example], detector: Detector, only: bool, progress: Progress
) -> tuple[bytes, list[list[View]]]:
    """The model's file, and the views of each example."""
    namer = detector.namer
    views = fleet.views_of(examples, detector.view_of_machine, progress)
    taught = fleet.fit(examples, views, namer)
    return fleet.to_bytes(Fleet(examples, only, namer.built_in.fingerprint, taught)), views


def _sheet_target(model: Path, force: bool) -> Target:
    path = model.with_name(f"{model.stem}-sheet.jpg")
    if path.exists() and not force:
        return Target.fresh(path.parent, path.suffix, path.stem)
    return Target(path, force)


def _expectations(
    examples: Sequence[Example], views: Sequence[Sequence[View]], namer: Namer
) -> list[NameReport]:
    sources = dict.fromkeys(one.source for one in sorted(examples, key=lambda one: one.name))
    fold_of = {source: index % _MOST_FOLDS for index, source in enumerate(sources)}
    photos, named, wrong = Counter[str](), Counter[str](), Counter[str]()
    for fold in set(fold_of.values()):
        left_out = [i for i, example in enumerate(examples) if fold_of[example.source] == fold]
        rest = [i for i, example in enumerate(examples) if fold_of[example.source] != fold]
        taught = fleet.fit([examples[i] for i in rest], [views[i] for i in rest], namer)
        judge = replace(namer, taught=taught)
        for index in left_out:
            name = examples[index].name
            verdict = judge.verdict(views[index][0])
            photos[name] += 1
            named[name] += verdict.brand == name
            # To fall back on its own make is no mistake.
            own_makes = [one.make for one in taught if one.name == name]
            wrong[name] += verdict.brand not in (name, None, *own_makes)
    names = dict.fromkeys(example.name for example in examples if example.name != NO_MACHINE)
    return [NameReport(name, photos[name], named[name], wrong[name]) for name in names]


def contact_sheet(examples: Sequence[Example]) -> Image:
    by_name = defaultdict(list)
    for example in examples:
        if example.name != NO_MACHINE:
            by_name[example.name].append(example)
    most = max(1, _MOST_CELLS // len(by_name) // _COLUMNS) * _COLUMNS
    blocks = [_block(name, own, most) for name, own in list(by_name.items())[: _MOST_CELLS // 2]]
    return np.concatenate(blocks)


def _block(name: str, examples: list[Example], most: int) -> Image:
    shown = examples
    if len(examples) > most:
        shown = [examples[index * len(examples) // most] for index in range(most)]
    across, down = (side + _GAP_PIXELS for side in _CELL_SIZE)
    height = _HEADING_PIXELS + down * -(-len(shown) // _COLUMNS)
    block = np.full((height, _GAP_PIXELS + _COLUMNS * across, 3), _BACKGROUND_LEVEL, np.uint8)
    for index, example in enumerate(shown):
        left, top = (
            _GAP_PIXELS + index % _COLUMNS * across,
            _HEADING_PIXELS + index // _COLUMNS * down,
        )
        crop = boxes.cropped(example.image(), boxes.grown(np.array(example.box), 0.06))
        block[top : top + _CELL_SIZE[1], left : left + _CELL_SIZE[0]] = letterboxed(
            crop, _CELL_SIZE, _BACKGROUND_LEVEL
        )
    canvas = Canvas(block[:_HEADING_PIXELS])
    make = built_in_catalogue().makes.get(name)
    title = canvas.shortened(make.name if make else name, canvas.width // 2, 22, bold=True)
    end = canvas.text(title, _GAP_PIXELS, _HEADING_PIXELS // 2, 22, WHITE, bold=True)
    sources = len({example.source for example in examples})
    facts = f"views: {len(examples)}, occasions: {sources}"
    canvas.text(facts, end + 2 * _GAP_PIXELS, _HEADING_PIXELS // 2, 16, GREY)
    return block
