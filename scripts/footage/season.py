"""Made-up visits at a gate, many days of them in seconds. No network is run."""

import time
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from livecam.archive import listing, publishing
from livecam.archive.live import SightingSink
from livecam.archive.store import Store
from livecam.archive.videos import Part, Video
from livecam.frame import Frame
from livecam.imaging.images import jpeg_bytes
from livecam.machines import paint
from livecam.machines.areas import Areas
from livecam.machines.brands.makes import title_of
from livecam.machines.machine import Candidate, Machine, TrackFacts
from livecam.machines.tracking.records import Picture, TrackRecord
from livecam.machines.training.photos import MAIN_BRANDS
from livecam.options import PipelineOptions
from livecam.pipeline import Pipeline
from livecam.sinks.recorder import PrerollRecorder
from livecam.sources.source import Reader

SIZE = 320, 180
CAMERAS = "gate", "yard", "pit", "lane"
GATE = Areas(ignore=[(0, 0, 1, 0.3)], lines={"gate": (0.5, 0, 0.5, 1)})
_BRANDS = sorted(MAIN_BRANDS)
_CROSSING_SECONDS = 6


def _machine(number: int, box: tuple) -> Machine:
    brand = _BRANDS[number % len(_BRANDS)]
    random = np.random.default_rng(number % len(_BRANDS))
    looks = paint.Appearance(random.dirichlet(np.ones(paint.BINS)), random.normal(size=768))
    facts = TrackFacts(looks, 20, 1.0, None, 1.0, False)
    named = Machine(number, "tractor", brand, 0.99, [Candidate(brand, 0.99)], box, [], "")
    return replace(named, label=title_of(brand), make=brand, paint=["#2f7d2a"], track=facts)


def _box(number: int, share: float) -> tuple:
    left = round(250 * (share if number % 2 else 1 - share)) + 5
    return left, 80, left + 60, 140


def fill(folder: Path, sightings: int, each_hour: int = 5) -> None:
    """A folder as four cameras leave it, up to the present hour."""
    hours = -(-sightings // (each_hour * len(CAMERAS)))
    began = datetime.fromtimestamp(time.time() - 3600 * hours, UTC).isoformat()
    jpegs = {"still": jpeg_bytes(np.full((*SIZE[::-1], 3), 128, np.uint8))}
    numbers = iter(range(sightings))
    shares = np.linspace(0, 1, 12)
    with publishing.open_folder(folder, force=False) as store:
        store.save_areas(CAMERAS, GATE)
        with store.transaction():
            for hour, camera in ((hour, camera) for hour in range(hours) for camera in CAMERAS):
                key = f"{hour:04x}-{camera}"
                tracks = []
                for slot, number in zip(range(each_hour), numbers, strict=False):
                    start = 3600 * (hour + (slot + 0.5) / each_hour)
                    path = [[start + _CROSSING_SECONDS * x, *_box(number, x)] for x in shares]
                    machine = _machine(number, _box(number, 0.5))
                    still = Picture(1.0, list(machine.box), "still")
                    track = TrackRecord(np.array(path), SIZE, machine, machine.track.appearance, 20)
                    tracks.append(replace(track, still=still, moved=True))
                video = Video(key, camera, clock=began, scan=key, wanted_scan=key)
                store.save_part(video, 0, Part(tracks, [(3600 * hour, 3600 * (hour + 1))]), jpegs)
                store.save_video(video)
        listing.bring_up_to_date(store)


def frames(seconds: float, every: float) -> Iterator[tuple[Frame, list[Machine]]]:
    """As a live camera gives them: a visit `every` so many seconds, beside a parked machine
    whose box jitters."""
    random = np.random.default_rng(0)
    ground = random.integers(90, 130, (*SIZE[::-1], 3), np.uint8)
    zero, last = time.monotonic(), 0.0
    for number in range(1, int(seconds / every) + 1):
        moving = number * every + np.arange(0, _CROSSING_SECONDS + 1, 0.5)
        for now in [
            *np.arange((number - 1) * every + 20, moving[0], 60).tolist(),
            *moving.tolist(),
        ]:
            image = ground.copy()
            left, top = random.integers(0, 3, 2).tolist()
            machines = [_machine(0, (10 + left, 5 + top, 70 + left, 45 + top))]
            if 0 <= (share := (now - moving[0]) / _CROSSING_SECONDS) <= 1:
                machines.append(_machine(number, box := _box(number, share)))
                image[box[1] : box[3], box[0] : box[2]] = random.integers(0, 256, (60, 60, 1))
            still_for = max(0.0, now - last - 0.5)
            yield Frame(image, now, duration=0.5, still_for=still_for, arrived=zero + now), machines
            last = now


class Script:
    """Stands in for the detector: each frame shows the `machines` that were last set."""

    def __init__(self) -> None:
        self.machines: list[Machine] = []

    def is_ready(self, _frame: Frame, _timeout: float) -> bool:
        return True

    def update(self, _frame: Frame) -> list[Machine]:
        return self.machines

    def close(self) -> None:
        pass


class _Camera(Reader):
    name, live, rate = "gate", True, 2

    def frames(self, start: float):
        yield from ()


def record(store: Store, seconds: float, every: float) -> Iterator[SightingSink]:
    """Runs those frames into a folder, with clips. It yields after each."""
    script, options = Script(), PipelineOptions(style="plain")
    recorder = PrerollRecorder(_Camera(), lambda result, _: result.frame.image, 35, 3)

    def save(changes) -> None:
        changes.save(store)
        listing.bring_up_to_date(store)

    store.save_areas([_Camera.name], GATE)
    with (
        Pipeline.with_tracker(options, script) as pipeline,
        SightingSink(store, _Camera(), recorder, lambda: True, save) as sink,
    ):
        pipeline.use_areas(GATE)
        for frame, script.machines in frames(seconds, every):
            sink.write(pipeline.step(frame))
            yield sink
