"""One crossing is one visit, at any frame rate, and every output says the same of it."""

import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import livecam
from livecam.sources.skimming import Skimmer
from tests.archive.footage import crossing, film, yard
from tests.support import SAMPLES, ffmpeg

CONVOY = crossing("john-deere", 2, 6), crossing("new-holland", 8, 12), crossing("claas", 13, 17)
BRANDS = ["john-deere", "new-holland", "claas"]


def found(path, **options):
    return livecam.scan(path, "out", **options).sightings


@pytest.mark.parametrize("rate", [1, 2, 5, 60])
def test_one_crossing_is_one_visit_at_any_rate(rate):
    sightings = found(film("a.mp4", yard(20, *CONVOY, rate=rate), rate=rate))
    assert [(one.brand, one.moved) for one in sightings] == [(brand, True) for brand in BRANDS]
    assert [one.start for one in sightings] == approx([2, 8, 13], abs=1.1)


def test_and_in_a_time_lapse():
    sightings = found(film("a.mp4", yard(20, *CONVOY, rate=1), rate=25))
    assert [one.brand for one in sightings] == BRANDS


@pytest.mark.parametrize("hidden_by", ["the night", "a lorry"])
def test_a_parked_machine_is_one_visit_while_it_is_hidden(hidden_by):
    images = np.array(yard(70, ("fendt", (0, 480), (70, 480))))
    if hidden_by == "the night":
        light = np.interp(np.arange(700), [100, 150, 550, 600], [1, 0.02, 0.02, 1])
        images = (images * light[:, None, None, None].astype(np.float32)).astype(np.uint8)
    else:
        for step, image in enumerate(images[100:300]):
            image[60:250, max(0, 6 * step - 700) : 6 * step] = 215, 200, 190
    (visit,) = found(film("a.mp4", list(images)))
    assert (visit.brand, visit.moved, visit.duration) == ("fendt", False, approx(70, abs=1))


def test_a_place_that_was_seen_empty_ends_the_visit():
    stays = ("fendt", (0, 480), (4, 480)), ("fendt", (14, 480), (18, 480))
    assert [one.duration for one in found(film("a.mp4", yard(18, *stays)))] == approx(
        [4, 4], abs=0.5
    )


@pytest.mark.parametrize("gap", [30, 3600])
def test_time_without_frames_is_not_time_on_screen(gap):
    film("whole.mp4", yard(4, ("fendt", (0, 480), (4, 480))))
    ffmpeg(f"-i whole.mp4 -vf 'setpts=PTS+gte(T\\,2)*{gap}/TB' -vsync vfr -bf 0 a.mkv")
    sightings = found("a.mkv", clips=True)
    assert sum(one.duration for one in sightings) == approx(4, abs=0.5)
    assert "No picture from 0:02" in Path("out/report.html").read_text("utf-8")


def test_a_crossing_between_two_keyframes_is_not_lost():
    starts = [6.5 + 8.1 * number for number in range(5)]
    video = film("a.mp4", yard(44, *(crossing("john-deere", t, t + 0.8) for t in starts)))
    assert [one.start for one in found(video)] == approx(starts, abs=0.6)


def test_parts_meet_exactly():
    video = film("a.mp4", yard(12, crossing("claas", 2, 10)), "-x264-params intra-refresh=1")
    with closing(Skimmer.of_file(video)) as first, closing(Skimmer.of_file(video)) as second:
        first.end = 5.55
        assert max(frame.time for frame in first.frames(0)) == approx(5.5)
        assert next(second.frames(5.55)).time == approx(first.reached) == 5.6


def test_a_machine_has_one_name_and_no_gap_and_the_table_agrees():
    frames = {}
    for result in livecam.process(SAMPLES / "field.mp4"):
        for machine in result.machines:
            frames.setdefault((machine.id, machine.label, machine.kind), []).append(result)
    sightings = found(SAMPLES / "field.mp4")
    assert list(frames) == [(one.id, one.label, one.kind) for one in sightings]
    for own, sighting in zip(frames.values(), sightings, strict=True):
        assert np.diff([result.index for result in own]).max() == 1
        assert (own[0].time, own[-1].time) == approx((sighting.start, sighting.end), abs=0.15)


def test_no_box_outlives_its_machine():
    images = yard(16, *CONVOY[:2])
    empty = yard(0.1)[0]
    for image, result in zip(images, livecam.process(film("a.mp4", images)), strict=True):
        assert not (result.machines and np.array_equal(image, empty)), result.time


@pytest.mark.parametrize(
    "case", ["day_folder", "hour_folder", "dav_card", "chapters", "hex_names", "two_fps"]
)
def test_recorders_files_give_the_four_visits(data, case, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    time.tzset()
    sightings = found(data / "cases" / case)
    assert [one.brand for one in sightings] == ["john-deere", "new-holland", "fendt", "claas"]
    if case != "two_fps":
        assert {f"{one.clock_start:%Y-%m-%d %H:%M}" for one in sightings} == {"2024-05-03 14:30"}
        assert [one.clock_start.second for one in sightings] == approx([0, 4, 7, 10], abs=1)


@pytest.mark.parametrize(
    ("case", "starts"),
    [
        ("trail_camera", [0, 0]),
        ("intra_refresh", [20.5]),
        ("nas_videos", [0]),
        ("avi_local_time", [0]),
    ],
)
def test_other_recorders_files(data, case, starts):
    result = livecam.scan(data / "cases" / case, "out")
    assert [one.start for one in result.sightings] == approx(starts, abs=0.7)
    if case == "avi_local_time":
        assert str(result.sightings[0].clock_start) == "2024-05-03 14:30:00"


def test_a_clock_that_wraps_is_no_damage(data):
    assert livecam.scan(data / "cases/clock_wrap", "out").problems == []
