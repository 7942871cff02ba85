"""The real clips: what `scan` lists, beside the visits that they show."""

import csv
import tempfile
from pathlib import Path

import livecam
from livecam.cli.console import print_table
from livecam.machines.training.photos import UNLABELLED
from scripts.accuracy.sightings import HEADER, judged
from scripts.footage.yard import Crossing
from scripts.reference import data_folder, farm_clips

# Model-labelled, from frames about a second apart: when half of a tractor, combine or other farm
# machine is in view. Gaps of up to five seconds are bridged, also across cuts.
VISITS = {
    "claas_combine_dusk": [(0, 38.7)],
    "claas_tractor_hay": [(0, 5.1), (12.7, 20.9), (29, 36)],
    "fendt_tractor_woods": [(0, 25.2)],
    "kubota_tractor_yard": [(0, 21.2)],
    "kubota_tractor_far": [(3.8, 47.2)],
    "tractor_tiny_from_drone": [(0, 33.5), (0, 19.5)],
    "tractor_far_on_soil": [(0, 6)],
    "tractor_on_green_field": [(0, 4.7)],
    "tractor_from_above": [(0, 7.6)],
    "swather_from_above": [(0, 7.6)],
    "tractor_loader_bale_trailer": [(0, 15)],
    "tractor_small_electric": [(0, 5)],
    "international_loader_woods": [(0, 4)],
    "combine_from_drone": [(0, 8.5), (10.2, 10.8)],
}


def reference_clips() -> dict[Path, str]:
    """Each with its brand."""
    clips = {data_folder() / clip["file"]: clip["brand"] for clip in farm_clips()}
    with (data_folder() / "video/expected.csv").open() as file:
        return clips | {data_folder() / "video" / r["file"]: "none" for r in csv.DictReader(file)}


def measure() -> None:
    rows, runs = [], []
    for path, brand in reference_clips().items():
        with tempfile.TemporaryDirectory() as folder:
            sightings = livecam.scan(path, folder).sightings
        visits = VISITS.get(path.stem, [])
        runs.append(([Crossing(start, end, brand) for start, end in visits], sightings))
        found = (f"{one.start:.1f}-{one.end:.1f} {one.label}" for one in sightings)
        spans = "; ".join(f"{start}-{end}" for start, end in visits)
        rows.append((path.stem, brand.replace(UNLABELLED, ""), spans, "; ".join(found)))
    print_table("Real clips", ("Clip", "Make", "Visits", "Sightings"), rows)
    print_table("Their visits", HEADER, [judged(runs)])
