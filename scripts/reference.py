"""Where the scripts find the reference data, and where they keep what they derive from it."""

import csv
import os
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

from livecam.machines.training.photos import UNLABELLED, Photo, read_table, split_by_source

WORK = Path(os.environ.get("LIVECAM_WORK", "build/work"))
PHOTO_SETS = "farm/wild", "farm"
_SAME_SOURCE = {
    "kurnikarz/AgroStonkaPHP": "kurnikarz/AgroStonka",
    "bekadev/ms02": "bekadev/meridiansystems_steps_05",
}


def data_folder() -> Path:
    if "LIVECAM_DATA" not in os.environ:
        sys.exit("Set LIVECAM_DATA to the folder of reference data.")
    return Path(os.environ["LIVECAM_DATA"])


@cache
def farm_photos() -> list[Photo]:
    tables = (data_folder() / folder / "photos.csv" for folder in PHOTO_SETS)
    photos = [photo for table in tables for photo in read_table(table)]
    return [replace(photo, source=_SAME_SOURCE.get(photo.source, photo.source)) for photo in photos]


def key_of(photo: Photo) -> str:
    return photo.path.relative_to(data_folder()).as_posix()


def is_wild(photo: Photo) -> bool:
    return key_of(photo).startswith("farm/wild/")


@cache
def farm_clips() -> list[dict[str, str]]:
    clips = []
    for folder in PHOTO_SETS:
        with (data_folder() / folder / "clips.csv").open(encoding="utf-8") as file:
            clips += [{**clip, "file": f"{folder}/{clip['file']}"} for clip in csv.DictReader(file)]
    return clips


def is_for_fitting(photo: Photo) -> bool:
    """Nothing is fitted on the source of a branded clip, so the clips test the model that ships."""
    tested = (clip["source"] for clip in farm_clips() if clip["brand"] != UNLABELLED)
    return photo.source not in tested


@cache
def folds_by_source() -> dict[str, int]:
    pairs = zip(farm_photos(), split_by_source(farm_photos()), strict=True)
    return {photo.source: int(fold) for photo, fold in pairs}
