"""Whatever the time, the usual ways to write it into a path are read back."""

from datetime import UTC, datetime, timedelta, timezone
from pathlib import PurePath

from hypothesis import given
from hypothesis import strategies as st

from livecam.archive.clocks import clock_of, later

# From 4 o'clock on, since a change of summer time makes some earlier times ambiguous.
TIMES = st.builds(
    datetime.combine,
    st.dates(datetime(2012, 1, 1).date(), datetime(2026, 12, 31).date()),
    st.times(datetime(2000, 1, 1, 4).time()).map(lambda time: time.replace(microsecond=0)),
)
PATTERNS = st.sampled_from(
    [
        "%Y%m%d_%H%M%S.mp4",
        "gate_%Y-%m-%d_%H-%M-%S.mkv",
        "VID%Y%m%d%H%M%S.mp4",
        "Yard %Y.%m.%d at %I.%M.%S %p.mov",
        "%Y-%m-%d/%H/%M.%S.mp4",
        "%Y/%m/%d/%H%M%S.mp4",
    ]
)


@given(TIMES, PATTERNS)
def test_a_time_in_a_path_is_read_back(time, pattern):
    assert clock_of(PurePath("/farm", time.strftime(pattern)), {}).began == time


@given(TIMES, st.integers(-11, 14))
def test_a_zone_or_a_unix_time_gives_the_same_instant(time, hours):
    instant = time.replace(tzinfo=timezone(timedelta(hours=hours)))
    for name in f"{instant:%Y%m%dT%H%M%S%z}", f"{instant.timestamp():.0f}":
        assert clock_of(PurePath(f"cam_{name}.mp4"), {}).began == instant


@given(st.text("0123456789-_.:/ TZ+apm", max_size=30), st.text("0123456789-:TZ ", max_size=22))
def test_no_path_or_tag_gives_an_error_or_a_time_out_of_range(name, tag):
    began = clock_of(PurePath(f"20{name}.mp4"), {"creation_time": f"20{tag}"}).began
    assert began is None or 2000 <= began.year <= datetime.now().year + 1


@given(TIMES, st.integers(0, 10**7))
def test_a_later_time_is_that_many_seconds_later(time, seconds):
    began = time.replace(tzinfo=UTC)
    assert later(began, seconds).timestamp() == began.timestamp() + seconds
