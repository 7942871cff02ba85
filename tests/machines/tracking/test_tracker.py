"""The detector on video."""

import os
import threading
from itertools import count, groupby
from pathlib import Path

import cv2
import numpy as np
import pytest

import livecam
from livecam import Frame
from livecam.machines.detector import Detector
from livecam.machines.network import finder
from livecam.machines.network.models import Models
from livecam.machines.network.siglip import Embedder
from livecam.machines.tracking.tracker import Tracker
from scripts.samples.__main__ import landscape, place, scene
from scripts.samples.machines import Livery, tractor
from tests.support import SAMPLES, encode, sample, wait_for

RATE = 20


def watch(images):
    tracker = Tracker(Detector.load())
    return [tracker.update(Frame(image, index / RATE)) for index, image in enumerate(images)]


def test_a_crossing_machine_keeps_its_id_and_name_and_its_box_follows_until_it_leaves():
    places = np.arange(300, 1500, 12)
    seen = watch(scene({"john-deere": float(x)}) for x in places)
    whole = [machines for x, machines in zip(places, seen, strict=True) if x < 740]
    assert {(m.id, m.brand) for (m,) in whole[RATE // 2 :]} == {(1, "john-deere")}
    steps = np.diff([(m.box[0] + m.box[2]) / 2 for (m,) in whole[RATE // 2 :]])
    assert steps == pytest.approx(12, abs=6)
    assert not any(seen[np.argmax(places > 960 + 200) + RATE :])


@pytest.mark.parametrize(
    "after", ["another scene", "the same field", "another machine in its place"]
)
def test_a_name_never_survives_a_cut(after):
    following = {
        "another scene": cv2.flip(scene({}), 0),
        "the same field": scene({}),
        "another machine in its place": sample("fendt"),
    }[after]
    names = [
        [m.brand for m in machines] for machines in watch([sample()] * 11 + [following] * RATE)
    ]
    assert names[10] == ["john-deere"]
    assert not any("john-deere" in frame for frame in names[11:])
    assert names[-1] == ["fendt"] * after.endswith("place")


def test_live_frames_do_not_wait_for_a_detection_pass(monkeypatch):
    release, find = threading.Event(), finder.find
    monkeypatch.setattr(finder, "find", lambda *job: release.wait(60) and find(*job))
    tracker, image, times = (
        Tracker(Detector.load(), live=True),
        sample(),
        iter(np.arange(0, 999, 0.05)),
    )
    assert [tracker.update(Frame(image, next(times))) for _ in range(10)] == [[]] * 10
    release.set()
    assert len(wait_for(lambda: tracker.update(Frame(image, next(times))))) == 1
    tracker.close()


def test_live_frames_and_boxes_do_not_wait_for_a_name(monkeypatch):
    release, embed = threading.Event(), Embedder.__call__
    monkeypatch.setattr(Embedder, "__call__", lambda *job: release.wait(60) and embed(*job))
    tracker, image, times = Tracker(Detector.load(), live=True), sample(), count(0, 0.05)
    assert wait_for(lambda: tracker.update(Frame(image, next(times))))[0].label == "Unknown"
    release.set()
    wait_for(lambda: tracker.update(Frame(image, next(times)))[0].brand == "john-deere")
    tracker.close()


@pytest.mark.parametrize("livery", [None, Livery("8a2be2", "303030", "e0e0e0", "303030")])
def test_a_parked_machine_is_viewed_a_few_times_whether_it_is_named_or_not(monkeypatch, livery):
    views, embed = [], Embedder.__call__
    monkeypatch.setattr(Embedder, "__call__", lambda *job: views.append(1) or embed(*job))
    still = place(landscape(), (tractor, livery, 0.5), 480) if livery else sample()
    noise = np.random.default_rng(0).normal(0, 3, (3, *still.shape))
    images, tracker = (still + noise).clip(0, 255).astype(np.uint8), Tracker(Detector.load())
    assert all(tracker.update(Frame(images[index % 3], index / 2)) for index in range(120))
    assert 1 <= len(views) <= 3


def test_the_big_models_are_not_loaded_without_a_machine():
    models = Models(Path(os.environ["LIVECAM_WEIGHTS"]))
    models.embedder = models.text_reader = pytest.fail
    tracker, image = Tracker(Detector(models, Detector.load().namer)), scene({})
    assert not any(tracker.update(Frame(image, index / 5)) for index in range(10))


def test_a_failed_pass_is_raised_in_the_caller(monkeypatch):
    monkeypatch.setattr(finder, "find", lambda *_: 1 / 0)
    tracker = Tracker(Detector.load(), live=True)
    with pytest.raises(ZeroDivisionError):
        wait_for(lambda: tracker.update(Frame(sample(), 0.0)))


def test_the_sample_clip_names_its_machines_in_order_and_the_same_twice():
    first, second = (
        [r.to_dict() for r in livecam.process(SAMPLES / "field.mp4")] for _ in range(2)
    )
    assert first == second
    named = [(m["id"], m["brand"]) for line in first for m in line["machines"] if m["brand"]]
    assert [brand for _, brand in dict.fromkeys(named)] == [
        "john-deere",
        "new-holland",
        "fendt",
        "claas",
    ]


def test_a_small_green_tractor_stays_green():
    image = cv2.resize(scene({}), (1920, 1080))
    image[640:910, 700:1180] = cv2.resize(sample(), (480, 270), interpolation=cv2.INTER_AREA)
    clip = encode([image] * 12, "small.mp4")

    def greens(**options):
        *_, result = livecam.process(clip, **options)
        blue, green, red = result.image[730:870, 830:1050].reshape(-1, 3).T.astype(int)
        assert len(result.palette) == 7
        return (green > 1.6 * np.maximum(red, blue)).mean()

    assert greens(detector="off") == 0
    assert greens() > 0.05


@pytest.mark.parametrize(
    ("clip", "make"),
    [
        ("clips/fendt_tractor_woods.mp4", "fendt"),
        ("clips/kubota_tractor_yard.mp4", "kubota"),
        ("wild/clips/international_loader_woods.gif", "international"),
    ],
)
def test_real_machines_are_named_and_never_misnamed(data, clip, make):
    results = livecam.process(data / "farm" / clip)
    names = [{machine.brand for machine in result.machines} - {None} for result in results]
    assert set().union(*names) == {make}
    assert np.mean([bool(frame) for frame in names]) > 0.8
    assert len(list(groupby(names))) <= 2


def test_a_first_guess_from_afar_gives_way_to_better_views(data):
    (sighting,) = livecam.scan(data / "farm/clips/kubota_tractor_far.mp4", "out").sightings
    assert sighting.brand in (None, "kubota")


def test_a_trailer_is_no_machine_of_its_own(data):
    clip = data / "farm/wild/clips/tractor_loader_bale_trailer.mp4"
    assert len(livecam.scan(clip, "out").sightings) == 1


@pytest.mark.parametrize(
    "name",
    ["bikes_scene_cuts.mp4", "dashcam_highway.mp4", "graffiti_1080p60.mp4", "signer_webcam.mkv"],
)
def test_real_clips_with_no_machine_get_no_name(data, name):
    assert not any(
        m.brand for result in livecam.process(data / "video" / name) for m in result.machines
    )
