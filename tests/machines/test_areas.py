from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from livecam import UsageError
from livecam.archive.counting import counted_in
from livecam.machines.areas import Areas, CrossingCounter
from livecam.options import AreaOptions
from tests.machines.tracking.made_up import FRAME, box_at, record

GATE = "gate=0.5,0,0.5,1"
ON_THE_LINE = 540


def areas(**given):
    return Areas.of(AreaOptions(**given))


def directions(lefts, **given):
    counter = CrossingCounter(areas(**given), FRAME)
    steps = (counter.update(time, box_at(left)) for time, left in enumerate(lefts))
    return " ".join(one.direction for found in steps for one in found)


@pytest.mark.parametrize(
    ("lefts", "given", "expected"),
    [
        ([100, 900], {"lines": GATE}, "in"),
        ([900, 100], {"lines": GATE}, "out"),
        ([100, 900], {"lines": "gate=0.5,1,0.5,0"}, "out"),
        ([100, 700, 100], {"lines": GATE}, "in out"),
        ([100, 550, 530, 560, 520, 900], {"lines": GATE}, "in"),
        ([100, 550, 530, 560, 100], {"lines": GATE}, ""),
        ([100, 900], {"lines": "gate=0.5,0,0.5,0.5"}, ""),
        ([100, 900], {"lines": {"slant": [0.2, 1, 0.8, 0.2]}}, "out"),
        ([100, 900], {"lines": GATE, "ignore": [0.4, 0.5, 0.6, 0.7]}, ""),
        ([100, 900], {"lines": [GATE, "back=0.6,1,0.6,0"]}, "in out"),
    ],
)
def test_crossings(lefts, given, expected):
    assert directions(lefts, **given) == expected


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from([100, ON_THE_LINE, 980]), max_size=8),
    st.integers(2, 30),
    st.integers(0, 99),
)
def test_any_drive_is_counted_right_at_any_rate_and_with_jitter(stops, rate, seed):
    stops = [100, *stops]
    lefts = np.concatenate([[100.0], *(np.linspace(a, b, 2 * rate) for a, b in pairwise(stops))])
    lefts += np.random.default_rng(seed).uniform(-40, 40, len(lefts))
    sides = [stop for stop in stops if stop != ON_THE_LINE]
    expected = ["in" if b > a else "out" for a, b in pairwise(sides) if a != b]
    assert directions(lefts, lines=GATE).split() == expected


def test_a_stored_path_gives_the_time_the_zones_and_what_is_not_ignored():
    given = areas(
        lines=GATE, ignore="0,0,0.25,1", zones=["sky=0,0,1,0.2", "pit=0.6,1,0.7,0.3,0.8,1"]
    )
    found = counted_in(record(0, 10, 20, 1020), given)
    assert [one.time for one in found.crossings] == approx([5.2])
    assert (found.track.start, found.track.end) == approx((2, 10), abs=0.15)
    assert found.zones == ["pit"]
    assert counted_in(record(0, 10, 20, 225), given) is None


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"lines": "0.5,0,0.5,1"}, "needs a name"),
        ({"lines": "gate=0,0,1,1,0,1"}, "two points"),
        ({"lines": "gate=640,0,640,720"}, "fractions"),
        ({"lines": "gate=nan,0,1,1"}, "fractions"),
        ({"lines": "gate=0.5,0.5,0.5,0.5"}, "no length"),
        ({"lines": [GATE, GATE]}, "two lines called gate"),
        ({"zones": "yard=0,0,0,1"}, "no area"),
        ({"ignore": "0,0,1"}, "2 to 200 points"),
        ({"ignore": "road"}, "2 to 200 points"),
    ],
)
def test_bad_points_are_refused(given, why):
    with pytest.raises(UsageError, match=why):
        AreaOptions(**given)
