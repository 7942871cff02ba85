"""When two tracks are of one machine, and what is left of them for users."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from livecam.machines.tracking.joining import joined
from livecam.machines.tracking.records import machines_at, merged_spans, settled
from tests.machines.tracking.made_up import RED, record

DRIVING = record(0, 3, 100, 400)
PARKED = record(0, 20, 500, 500)


@pytest.mark.parametrize(
    ("earlier", "later", "is_one"),
    [
        pytest.param(DRIVING, record(4, 7, 500, 800), True, id="where it was heading"),
        pytest.param(DRIVING, record(4, 7, 500, 800, RED), False, id="other paint"),
        pytest.param(DRIVING, record(4, 7, 1000, 700), False, id="coming the other way"),
        pytest.param(DRIVING, record(9, 10, 1000, 1070), False, id="after a long gap"),
        pytest.param(DRIVING, record(1, 3, 200, 400), True, id="in one place at one time"),
        pytest.param(DRIVING, record(1, 3, 800, 1000), False, id="in two places at one time"),
        pytest.param(PARKED, record(3600, 3620, 500, 500), True, id="parked through the night"),
        pytest.param(PARKED, record(3600, 3620, 900, 900), False, id="parked elsewhere"),
        pytest.param(
            record(0, 20, 500, 500, vacated=True),
            record(3600, 3620, 500, 500),
            False,
            id="its place was empty in between",
        ),
        pytest.param(
            record(0, 3, 100, 400, vanished=True),
            record(3, 6, 1000, 800, after_cut=True),
            True,
            id="alike across a cut",
        ),
        pytest.param(
            record(0, 20, 500, 500, make="fendt"),
            record(60, 80, 500, 500, make="john-deere"),
            False,
            id="another make",
        ),
    ],
)
def test_two_tracks(earlier, later, is_one):
    for order in (earlier, later), (later, earlier):
        assert len(joined(order)) == (1 if is_one else 2)


def test_a_sure_name_outweighs_a_better_view():
    sure = record(0, 3, 100, 400, make="fendt", confidence=0.95, view_weight=0.1)
    (whole,) = joined([sure, record(4, 7, 500, 800, view_weight=2.0)])
    assert (whole.machine.brand, whole.start, whole.end) == ("fendt", 0, 7)


@pytest.mark.parametrize(("vanished", "boxes"), [(False, [(450, 300, 650, 450)]), (True, [])])
def test_a_gap_is_drawn_through_unless_the_machine_is_known_to_have_gone(vanished, boxes):
    tracks = joined([record(0, 3, 100, 400, vanished=vanished), record(4, 7, 500, 800)])
    assert [machine.box for machine in machines_at(3.5, tracks)] == boxes


@settings(max_examples=25)
@given(st.lists(st.integers(1, 9), unique=True, max_size=4), st.randoms())
def test_a_track_is_whole_again_wherever_it_was_cut(cuts, random):
    times = [0, *sorted(cuts), 10]
    parts = [record(a, b, 100 + 80 * a, 100 + 80 * b) for a, b in pairwise(times)]
    random.shuffle(parts)
    assert [(track.start, track.end) for track in joined(parts)] == [(0, 10)]


@pytest.mark.parametrize(
    ("track", "is_kept"),
    [
        (record(0, 0.5, 500, 520, detections=2), False),
        (record(0, 0.5, 500, 520, detections=2, make="fendt"), True),
        (record(0, 1.0, 500, 520, detections=2), True),
        (record(0, 1.0, 0, 10), False),
    ],
)
def test_flickers_and_slivers_at_the_edge_are_dropped(track, is_kept):
    assert len(settled([track])) == is_kept


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 9))), st.integers(0, 5))
def test_merged_spans_cover_the_given_ones_and_stay_apart(starts_and_lengths, gap):
    spans = [(start, start + length) for start, length in starts_and_lengths]
    merged = merged_spans(spans, gap)
    assert all(any(a <= start and end <= b for a, b in merged) for start, end in spans)
    assert all(after[0] - before[1] > gap for before, after in pairwise(merged))


def test_a_machine_that_sets_off_briskly_is_the_one_that_stood_there():
    parked = record(0, 6, 500, 500)
    assert len(joined([parked, record(6, 7, 750, 1070)])) == 1
    assert len(joined([parked, record(6, 7, 1070, 750)])) == 2
