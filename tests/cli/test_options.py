"""Properties of the parsers behind the options' text."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from livecam import UsageError
from livecam.cli.options import color_count, seconds, side_or_size, width_and_height

SIDES = st.integers(2, 8192)


@given(st.integers(0, 99), st.integers(0, 59), st.integers(0, 59_999))
def test_a_time_means_the_same_in_each_of_its_forms(hours, minutes, milliseconds):
    rest = milliseconds / 1000
    total = 3600 * hours + 60 * minutes + rest
    for text in (
        f"{hours}:{minutes:02}:{rest:06.3f}",
        f"{60 * hours + minutes}:{rest}",
        f"{total:f}",
    ):
        assert seconds("--start", text) == approx(total)


@given(SIDES, SIDES, st.sampled_from("xX×"))
def test_a_size_is_read_as_it_was_written(width, height, mark):
    text = f"{width}{mark}{height}"
    assert width_and_height("--size", text) == side_or_size("--size", text) == (width, height)
    assert side_or_size("--size", str(width)) == width


@given(st.integers(-300, 300))
def test_a_count_of_colours_is_taken_only_within_its_range(count):
    if 2 <= count <= 256:
        assert color_count("-k", str(count)) == count
    else:
        with pytest.raises(UsageError, match="from 2 to 256"):
            color_count("-k", str(count))


@pytest.mark.parametrize("parse", [seconds, width_and_height, side_or_size, color_count])
@given(text=st.text() | st.text("0123456789:.x-+e²٣ ", max_size=12))
def test_any_text_gives_a_usable_value_or_a_usage_error(parse, text):
    with suppress(UsageError):
        value = parse("--flag", text)
        assert all(part >= 0 for part in (value if isinstance(value, tuple) else [value]))
