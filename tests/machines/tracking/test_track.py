"""One track's rules: its motion, when it is shown, and when it is lost."""

import pytest
from pytest import approx

from livecam.machines.tracking.detection_pass import GATE_SURPRISE
from livecam.machines.tracking.motion import Motion
from livecam.machines.tracking.track import Track
from tests.machines.tracking.made_up import FRAME, box_at


def track(left=500, screening=0.0, crops=1, speed=0):
    made = Track(box_at(left), FRAME, 0.0, after_cut=False)
    made.screening, made.crops = screening, crops
    made.motion.state[4] = speed
    return made


@pytest.mark.parametrize("step", [0.04, 0.3, 1.0])
def test_the_speed_is_learnt_at_any_frame_rate(step):
    motion = Motion.starting(box_at(100), FRAME)
    for number in range(1, round(3 / step) + 1):
        motion = motion.predicted(step).corrected(box_at(100 + 150 * step * number))
    assert motion.velocity == approx([150, 0], abs=8)
    ahead = motion.predicted(1)
    assert ahead.surprise(box_at(700)) < 1
    assert ahead.surprise(box_at(100)) > GATE_SURPRISE


@pytest.mark.parametrize(
    ("screening", "crops", "can_name", "shown"),
    [
        (0.95, 1, True, True),
        (0.7, 3, True, False),
        (0.7, 1, False, False),
        (0.7, 3, False, True),
        (0.4, 3, False, False),
    ],
)
def test_a_box_is_shown_when_it_is_sure_enough(screening, crops, can_name, shown):
    new = track(screening=screening, crops=crops)
    new.decide_if_shown(can_name)
    assert new.shown == shown


def test_a_box_stays_at_a_chance_that_would_not_have_shown_it():
    known = track(screening=0.95, crops=3)
    for screening, shown in (0.95, True), (0.3, True), (0.1, False), (0.3, False):
        known.screening = screening
        known.decide_if_shown(can_name=False)
        assert known.shown == shown


@pytest.mark.parametrize(
    ("left", "misses", "lost"), [(500, 2, False), (500, 3, True), (1200, 0, False), (1200, 1, True)]
)
def test_it_is_lost_after_three_misses_or_after_one_at_the_edge(left, misses, lost):
    known = track(left)
    known.misses = misses
    assert known.is_lost == lost


@pytest.mark.parametrize(
    ("other", "towed"),
    [
        (track(290, 0.4, speed=100), True),
        (track(290, 0.9, speed=100), False),
        (track(290, 0.4, speed=0), False),
        (track(50, 0.4, speed=100), False),
    ],
)
def test_a_trailer_is_coupled_keeps_pace_and_looks_less_like_a_machine(other, towed):
    assert other.is_towed_by(track(500, 0.95, speed=100)) == towed
