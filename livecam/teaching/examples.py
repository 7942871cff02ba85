"""The crops to learn from, out of photos, videos, or a folder of corrected sightings."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from livecam.archive import listing, publishing
from livecam.archive.parts import tracks_in
from livecam.archive.sightings import Archive, StoredSighting
from livecam.archive.store import Store
from livecam.errors import SourceError
from livecam.imaging import boxes
from livecam.imaging.images import decoded_jpeg, jpeg_bytes
from livecam.machines.brands.fleet import Example, teaching_crop
from livecam.machines.brands.namer import NO_MACHINE
from livecam.machines.detector import Detector
from livecam.machines.network import finder
from livecam.machines.tracking.records import TrackRecord, settled
from livecam.machines.training.photos import UNLABELLED, Photo, digest, read_folder
from livecam.runtime.progress import Progress, tracked
from livecam.runtime.threads import parallel_map
from livecam.sources import pictures, video

LEAST_PHOTOS = 5
MOST_FILES = 5000
VIEWS_PER_VIDEO = 10
# The user says that there is a machine, so a low chance by the small network will do.
_LEAST_CHANCE = 0.05
# Sightings of other makes show what the yard looks like without the taught machines.
_MOST_STRANGERS = 40
_JPEG_QUALITY = 92


@dataclass
class Material:
    examples: list[Example] = field(default_factory=list)
    without_machine: list[Path] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def labelled_files(folder: Path) -> list[Photo]:
    listed = read_folder(folder, pictures.SUFFIXES | video.SUFFIXES)
    files = [file for file in listed if file.name != UNLABELLED]
    if len(files) > MOST_FILES:
        raise SourceError(f"{folder} holds {len(files)} files, past the limit of {MOST_FILES}")
    _check_counts(files, files, "")
    return files


def from_files(files: Sequence[Photo], detector: Detector, progress: Progress) -> Material:
    material = Material()
    usable = []
    outcomes = parallel_map(partial(_from_file, detector=detector), files)
    for file, outcome in zip(
        files, tracked(progress, "Finding", outcomes, len(files)), strict=True
    ):
        if isinstance(outcome, str):
            material.unreadable.append(outcome)
        elif outcome:
            material.examples += outcome
            usable.append(file)
        elif file.name != NO_MACHINE:
            material.without_machine.append(file.path)
    _check_counts(files, usable, " that show a machine")
    return material


def from_sightings(folder: Path, base: Sequence[Example] = ()) -> Material:
    """Each corrected sighting teaches its name, and is one source. Those of `base` that come from
    elsewhere are kept."""
    with publishing.open_existing(folder) as store:
        rows = (one.row for batch in listing.in_table_order(store) for one in batch)
        named = [(row.id, row.make, row.corrected) for row in rows if row.brand]
        corrected = Archive(store, (id for id, _, is_corrected in named if is_corrected)).sightings
        taught = [stored for stored in corrected if stored.name]
        if not taught:
            raise SourceError(f"no sighting in {folder} has been renamed; see `livecam correct`")
        examples = [one for stored in taught for one in _of_sighting(stored, store)]
        makes = {stored.machine.make for stored in taught}
        if None not in makes:
            ids = [
                id
                for id, make, is_corrected in named
                if not is_corrected and make not in {None, *makes}
            ]
            for stored in Archive(store, ids[-_MOST_STRANGERS:]).sightings:
                examples += islice(_of_sighting(stored, store, NO_MACHINE), 1)
        if base:
            own = {digest for (digest,) in store.run("SELECT digest FROM stills")}
            examples += (one for one in base if one.digest not in own)
    return Material(examples)


def _of_sighting(
    stored: StoredSighting, store: Store, name: str | None = None
) -> Iterator[Example]:
    name = name or stored.machine.brand
    source = f"sighting {stored.identity.id}"
    assert name is not None
    crops = [crop for member in stored.members for crop in member.track.crops]
    for crop in sorted(crops, key=lambda crop: -crop.quality)[:VIEWS_PER_VIDEO]:
        if jpeg := store.jpeg(crop.digest):
            yield Example(name, source, jpeg, crop.box, crop.digest)
    still = stored.still
    if not crops and (jpeg := store.jpeg(still.digest)):  # Format 1 kept only the still.
        small, box = teaching_crop(decoded_jpeg(jpeg), np.array(still.box, float))
        yield Example(name, source, jpeg_bytes(small, _JPEG_QUALITY), box, still.digest)


def _is_video(file: Photo) -> bool:
    return file.path.suffix.lower() in video.SUFFIXES


def _check_counts(files: Iterable[Photo], usable: Sequence[Photo], which: str) -> None:
    counts = Counter(file.name for file in usable)
    filmed = {file.name for file in usable if _is_video(file)}
    names = [name for name in dict.fromkeys(file.name for file in files) if name != NO_MACHINE]
    if not names:
        raise SourceError("there is no name to learn: `none` is for photos without a machine")
    for name in names:
        if counts[name] < LEAST_PHOTOS and name not in filmed:
            needs = f"{name} needs {LEAST_PHOTOS} photos{which}, and has {counts[name]}"
            raise SourceError(f"{needs}; a video will do as well")


def _from_file(file: Photo, detector: Detector) -> list[Example] | str:
    """Its main machine, if it shows one; or why it cannot be read."""
    try:
        if _is_video(file):
            return _from_video(file, detector)
        return _from_photo(file, detector)
    except SourceError as error:
        return str(error)
    except OSError as error:
        return f"cannot open {file.path}: {error.strerror}"


def _from_photo(photo: Photo, detector: Detector) -> list[Example]:
    image = pictures.read_picture(photo.path)
    assert detector.network is not None
    found = finder.find_all(detector.network, image)
    for detection in sorted(found, key=finder.prominence, reverse=True):
        if detector.screened(detector.crop(image, detection).screening) >= _LEAST_CHANCE:
            crop, box = teaching_crop(image, detection.box)
            jpeg = jpeg_bytes(crop, _JPEG_QUALITY)
            return [Example(photo.name, photo.source, jpeg, box, digest(photo.path))]
    return []


def _from_video(file: Photo, detector: Detector) -> list[Example]:
    part, jpegs = tracks_in(file.path, 0.0, math.inf, detector, VIEWS_PER_VIDEO)
    tracks = settled(part.tracks)
    crops = max(tracks, key=_prominence).crops if tracks else []
    return [Example(file.name, file.source, jpegs[c.digest], c.box, c.digest) for c in crops]


def _prominence(track: TrackRecord) -> float:
    """The machine that a video is of is large for long."""
    areas = [boxes.area(box) for box in track.path[:, 1:]]
    return float(np.trapezoid(areas, track.path[:, 0]))
