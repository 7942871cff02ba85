"""From each frame's machines to track records."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from livecam import Frame
from livecam.machines.tracking.recorder import PATH_ERROR_SHARE, PathBuilder, TrackRecorder
from livecam.machines.tracking.records import boxes_along
from tests.machines.tracking.made_up import FRAME, box_at, machine

TEXTURE = (
    np.random.default_rng(0).integers(0, 256, (10, 10, 3), np.uint8).repeat(15, 0).repeat(20, 1)
)


def recorded(timeline):
    """Takes pairs of a time and the machines that are then in view."""
    recorder = TrackRecorder()
    for time, machines in timeline:
        image = np.full((*FRAME[::-1], 3), 120, np.uint8)
        for one in machines:
            left, top, right, bottom = one.box
            image[top:bottom, left:right] = TEXTURE
        recorder.add(Frame(image, time, duration=0.2), machines)
    recorder.close(time + 0.2)
    return recorder


def test_a_machine_that_drives_has_moved_and_one_that_stands_has_not():
    timeline = [(n / 5, [machine(1, 50 + 25 * n), machine(2, 1000)]) for n in range(20)]
    driving, standing = recorded(timeline).tracks
    assert (driving.moved, standing.moved) == (True, False)
    assert (driving.start, driving.end) == approx((0, 4))


def test_a_track_that_lingers_unfound_adds_no_time():
    timeline = [(n / 5, [machine(1, 500, missed=n >= 10)] if n < 15 else []) for n in range(20)]
    (track,) = recorded(timeline).tracks
    assert track.end == approx(2)


def test_an_outage_is_noted_and_ends_what_moves():
    timeline = [(n / 5 + (60 if n >= 10 else 0), [machine(1, 50 + 25 * n)]) for n in range(20)]
    recorder = recorded(timeline)
    assert recorder.outages == [approx((2, 62))]
    assert [(track.start, track.end) for track in recorder.tracks] == [
        approx((0, 2)),
        approx((62, 64)),
    ]


@settings(max_examples=40)
@given(st.lists(st.integers(-30, 30), min_size=1, max_size=30))
def test_a_path_stays_near_every_box_that_it_was_given(steps):
    lefts = 500 + np.cumsum([0, *steps])
    path = PathBuilder(0, box_at(lefts[0]))
    for time, left in enumerate(lefts):
        path.add(time, box_at(left))
    drawn = boxes_along(path.points(), range(len(lefts)))[:, 0]
    assert np.abs(drawn - lefts).max() <= PATH_ERROR_SHARE * 200 + 1e-6


def test_a_steady_drive_is_two_points():
    path = PathBuilder(0, box_at(0))
    for time in range(500):
        path.add(time, box_at(2 * time))
    assert len(path.points()) == 2
