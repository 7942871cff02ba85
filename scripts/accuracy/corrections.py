"""Teaching from two corrected visits of a machine: who gets its name afterwards."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import livecam
from livecam.cli.console import print_table
from livecam.machines.brands.model import BuiltInModel
from livecam.machines.detector import Detector
from livecam.machines.network.finder import Detection
from livecam.machines.training.evaluation import Rate
from livecam.machines.training.photos import FOLDS
from scripts.accuracy import held_out
from scripts.accuracy.sightings import SEED, paired
from scripts.footage.yard import Yard, stage
from scripts.training.scenes import Piece

OWN_MACHINES, CORRECTED_VISITS, LATER_VISITS = 3, 2, 4
# For each machine of the farm.
OF_ITS_MAKE, OF_OTHER_MAKES = 4, 1
_SAME_PHOTO_COSINE = 0.93


def _cast(fold: int) -> tuple[list[Piece], list[Piece]]:
    """The farm's own machines, each of another make, and visitors from other sources."""
    random = np.random.default_rng([fold, SEED])
    pool = list(random.permutation(stage().machines[SEED % 2 :: 2]))
    by_make = {piece.photo.name: piece for piece in pool if piece.fold == fold}
    own, visitors = list(by_make.values())[:OWN_MACHINES], []
    for photo in (piece.photo for piece in own):
        elsewhere = [piece for piece in pool if piece.photo.source != photo.source]
        visitors += [piece for piece in elsewhere if piece.photo.name == photo.name][:OF_ITS_MAKE]
    makes = {piece.photo.name for piece in own}
    others = [piece for piece in pool if piece.photo.name not in makes]
    return own, visitors + others[: OF_OTHER_MAKES * len(own)]


def _knowledge(fold: int, cast: list[Piece]) -> BuiltInModel:
    """Taught names are fitted against the reference photos, so the cast must leave those."""
    built_in, detector = held_out.knowledge_without(fold), Detector.load()
    crops = (detector.crop(piece.image, Detection(piece.box, 1.0)) for piece in cast)
    seen = np.array([detector.view(crop, with_lettering=False).embedding for crop in crops])
    cosines = built_in.background[:, : seen.shape[1]] @ seen.T
    unseen = cosines.max(axis=1) < _SAME_PHOTO_COSINE
    return replace(built_in, background_levels=built_in.background_levels[unseen])


def _scanned(fold: int, name: str, cast: list[Piece], folder: Path, **options) -> list:
    yard = Yard(fold, SEED, (960, 540), 15, both_ways=True)
    path, crossings = yard.film(name, cast, len(cast), 1, "bit-rate")
    return paired(crossings, livecam.scan(path, folder, jobs=2, **options).sightings)


def _trial(fold: int) -> list[tuple[str, bool]]:
    own, visitors = _cast(fold)
    names = [f"Ours {number}" for number in range(len(own))]
    with (
        tempfile.TemporaryDirectory() as home,
        held_out.as_built_in(_knowledge(fold, own + visitors)),
    ):
        first, later, model = (Path(home, name) for name in ("first", "later", "fleet.model"))
        sightings = _scanned(fold, "first", own * CORRECTED_VISITS, first)
        for name, sighting in zip(names * CORRECTED_VISITS, sightings, strict=True):
            if sighting:
                livecam.correct(first, sighting.id, name=name)
        livecam.teach(first, model)
        found = _scanned(fold, "later", own * LATER_VISITS + visitors, later, model=model)
    labels, makes = [one and one.label for one in found], {piece.photo.name for piece in own}
    outcomes = []
    for name, label in zip(names * LATER_VISITS, labels, strict=False):
        outcomes.append(("A later visit gets its name", label == name))
        outcomes.append(("It gets another taught name", label in names and label != name))
    for piece, label in zip(visitors, labels[-len(visitors) :], strict=True):
        which = "the same" if piece.photo.name in makes else "another"
        outcomes.append((f"A visitor of {which} make gets a taught name", label in names))
    return outcomes


def measure() -> None:
    outcomes = [outcome for fold in range(FOLDS) for outcome in _trial(fold)]
    titles = dict.fromkeys(title for title, _ in outcomes)
    rows = [(title, Rate.of(x for key, x in outcomes if key == title)) for title in titles]
    print_table("After two corrected visits", ("", "Visits"), rows)
