"""`scan` on yard footage with known visits, with brand models that have not seen its machines."""

import os
import tempfile

import numpy as np

import livecam
from livecam.cli.console import print_table
from livecam.machines.training.evaluation import Rate
from livecam.machines.training.photos import FOLDS, UNLABELLED
from scripts.accuracy import held_out
from scripts.footage.yard import Crossing, Yard

# The even seeds are for development.
SEED = int(os.environ.get("LIVECAM_SEED", 1))
SIGHTINGS_PER_FOLD = 6
HEADER = ("Found", "Both edges within 1 s", "Named right", "Named wrong", "Extra")
# A title, the frames a second, the crossings' seconds, and the encoding.
FOOTAGE = (
    ("2 to 7 s", 15, (2, 7), "quality"),
    ("1 s", 15, (1, 1), "quality"),
    ("1 s", 15, (1, 1), "bit-rate"),
    ("4 to 7 s", 1, (4, 7), "bit-rate"),
)


def paired(crossings: list[Crossing], sightings: list[livecam.Sighting]) -> list:
    """For each crossing, the sighting that overlaps it most, or None."""
    left, partners = list(sightings), []
    for crossing in crossings:
        overlaps = [min(s.end, crossing.end) - max(s.start, crossing.start) for s in left]
        partners.append(left.pop(np.argmax(overlaps)) if max(overlaps, default=0) > 0 else None)
    return partners


def judged(runs: list[tuple[list[Crossing], list[livecam.Sighting]]]) -> tuple:
    errors, names, extra = [], [], 0
    for crossings, sightings in runs:
        partners = paired(crossings, sightings)
        for crossing, best in zip(crossings, partners, strict=True):
            edges = best and (abs(best.start - crossing.start), abs(best.end - crossing.end))
            errors.append(max(edges) if edges else np.inf)
            if crossing.brand != UNLABELLED:
                names.append((best and best.brand, crossing.brand))
        extra += len(sightings) - sum(map(bool, partners))
    return (
        Rate.of(error < np.inf for error in errors),
        Rate.of(error <= 1 for error in errors),
        Rate.of(shown == true for shown, true in names),
        Rate.of(shown not in (None, true) for shown, true in names),
        extra,
    )


def _run(yard: Yard, encoding: str) -> tuple[list[Crossing], list[livecam.Sighting]]:
    cast = yard.cast(SIGHTINGS_PER_FOLD)
    path, crossings = yard.film("visit", cast, 2 * len(cast), 2, encoding)
    with (
        tempfile.TemporaryDirectory() as folder,
        held_out.as_built_in(held_out.knowledge_without(yard.fold)),
    ):
        return crossings, livecam.scan(path, folder, jobs=2).sightings


def measure() -> None:
    rows = []
    for title, rate, seconds, encoding in FOOTAGE:
        yards = [Yard(fold, SEED, (960, 540), rate, seconds) for fold in range(FOLDS)]
        rows.append((title, rate, encoding, *judged([_run(yard, encoding) for yard in yards])))
    print_table("Staged visits", ("Crossings", "Frames a second", "Constant", *HEADER), rows)
