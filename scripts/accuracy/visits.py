"""`scan` with held-out detectors: on yard footage with known visits, and on the real clips."""

import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

import livecam
from livecam.cli.console import print_table
from livecam.machines.detector import Detector
from livecam.machines.training.evaluation import Rate
from scripts.accuracy import held_out
from scripts.accuracy.clips import detector_for, reference_clips
from scripts.footage.yard import KEYFRAME_SECONDS, Crossing, Yard
from scripts.reference import data_folder

SMALL_YARDS = [Yard(fold, 3, 18, (960, 540), 15) for fold in range(5)]
FULL_HD_YARD = Yard(2, 0, 12)
HEADER = ("Found", "Both edges within 1 s", "Worst edge, s", "Named right", "Named wrong", "Extra")


def scanned(path: Path, detector: Detector) -> list[livecam.Sighting]:
    with tempfile.TemporaryDirectory() as folder, patch.object(Detector, "load") as load:
        load.return_value = detector
        return livecam.scan(path, folder, jobs=2).sightings


def judged(runs: list[tuple[list[Crossing], list[livecam.Sighting]]]) -> tuple:
    """Each crossing is paired with the sighting that overlaps it most."""
    errors, names, extra = [], [], 0
    for crossings, sightings in runs:
        left = list(sightings)
        for crossing in crossings:
            overlaps = [min(s.end, crossing.end) - max(s.start, crossing.start) for s in left]
            best = left.pop(np.argmax(overlaps)) if max(overlaps, default=0) > 0 else None
            edges = best and (abs(best.start - crossing.start), abs(best.end - crossing.end))
            errors.append(max(edges) if edges else np.inf)
            names.append((best and best.brand, crossing.brand))
        extra += len(left)
    return (
        Rate.of(error < np.inf for error in errors),
        Rate.of(error <= 1 for error in errors),
        f"{max(error for error in errors if error < np.inf):.1f}",
        Rate.of(shown == true for shown, true in names),
        Rate.of(shown not in (None, true) for shown, true in names),
        extra,
    )


def yard_row(yards: list[Yard], name: str, takes: int, every: int, keyframes: int) -> tuple:
    films = [(yard, *yard.film(name, takes, every, keyframes)) for yard in yards]
    runs = [(truth, scanned(path, held_out.of_fold(yard.fold))) for yard, path, truth in films]
    return (f"{yards[0].size[1]}p, {name}", keyframes, *judged(runs))


def _clip_row(clip: dict[str, str]) -> tuple:
    file, brand = clip["file"], clip["brand"]
    sightings = scanned(data_folder() / file, detector_for(clip))
    with livecam.open_source(data_folder() / file) as video:
        length = f"{video.end:.1f}"
    found = [
        f"{s.start:.1f}-{s.end:.1f} {s.label}{'' if s.moved else ' parked'}" for s in sightings
    ]
    return file.rpartition("/")[2], brand, length, "; ".join(found)


def measure() -> None:
    rows = [
        yard_row(yards, name, takes, every, keyframes)
        for yards, name, takes, every in (
            (SMALL_YARDS, "apart", 90, 5),
            (SMALL_YARDS, "busy", 18, 1),
            ([FULL_HD_YARD], "apart", 60, 5),
        )
        for keyframes in KEYFRAME_SECONDS
    ]
    print_table("Visits of 2 to 7 seconds", ("Footage", "Keyframes, s", *HEADER), rows)
    rows = [_clip_row(clip) for clip in reference_clips()]
    print_table("Real clips", ("Clip", "Brand", "Seconds", "Sightings"), rows)
