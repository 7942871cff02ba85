"""The real clips, frame by frame."""

import csv
from collections import Counter

import livecam
from livecam.cli.console import print_table
from livecam.machines.detector import Detector
from livecam.machines.machine import Machine
from livecam.machines.tracking.tracker import Tracker
from livecam.machines.training.evaluation import Rate
from livecam.threads import in_order
from scripts.accuracy import held_out
from scripts.reference import data_folder, farm_clips


def watch(frames, detector: Detector) -> list[list[Machine]]:
    tracker = Tracker(detector)
    return [tracker.update(frame) for frame in frames]


def _row(clip: dict[str, str]) -> tuple:
    with livecam.open_source(data_folder() / clip["file"]) as frames:
        seen = watch(frames, detector_for(clip))
    names = [{machine.brand for machine in machines} - {None} for machines in seen]
    known = clip["brand"] != "unlabelled"
    return (
        clip["file"].rpartition("/")[2],
        Rate.of(seen),
        Rate.of(clip["brand"] in frame for frame in names) if known else "",
        Rate.of(frame - {clip["brand"]} for frame in names) if known else "",
        len({machine.id for machines in seen for machine in machines}),
        dict(Counter(machine.label for machines in seen for machine in machines)),
    )


def reference_clips() -> list[dict[str, str]]:
    with (data_folder() / "video/expected.csv").open() as file:
        files = [f"video/{row['file']}" for row in csv.DictReader(file)]
    return [*farm_clips(), *({"file": file, "brand": "none", "source": ""} for file in files)]


def detector_for(clip: dict[str, str]) -> Detector:
    """The model that ships has not seen the source of any branded clip."""
    return held_out.without(clip["source"] if clip["brand"] == "unlabelled" else "")


def measure() -> None:
    header = "Clip", "Frames with a box", "Right name", "Wrong name", "Ids", "Labels"
    print_table("Clips", header, list(in_order(_row, reference_clips())))
