import pytest

from livecam.sources.skimming import GROWTH_SHARE, _have_grown

QUIET = [90_000] + [1000] * 49


@pytest.mark.parametrize(
    ("larger", "has_grown"),
    [([], False), ([20], False), ([20, 21], True), ([10, 40], True), ([49], True)],
)
def test_what_comes_and_goes_is_decoded_but_a_clock_that_ticks_is_not(larger, has_grown):
    sizes = [6000 if place in larger else size for place, size in enumerate(QUIET)]
    assert _have_grown(sizes, QUIET, GROWTH_SHARE) == has_grown
