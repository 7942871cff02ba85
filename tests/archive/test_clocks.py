"""Clocks as recorders write them."""

import time
from datetime import date, datetime
from pathlib import PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from livecam.archive.clocks import clock_of, later
from livecam.sources.video import recorded_at


@pytest.fixture
def in_berlin(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("the time zone cannot be set")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


def read(path, **tags):
    began = clock_of(PurePosixPath(path), tags).began
    return began and began.isoformat()


@pytest.mark.parametrize(
    "path",
    [
        "VID_20240523_143005.mp4",
        "ch01 2024-05-23 14.30.05.mkv",
        "NVR_ch3_main_20240523143005_20240523150000.dav",
        "RecM02_20240523_143005_143009_6D28808_1A468F9.mp4",
        "20240523-143005-1500.mp4",
        "2024_0523_143005_012F.MP4",
        "VID_20240523_143005123.mp4",
        "Screen Recording 2024-05-23 at 2.30.05\u202fPM.mov",
        "Gate_05-23-2024_02-30-05PM.mp4",
        "23.05.2024 14-30-05.mp4",
        "yard-2024-05-23-14h30m05s.mp4",
        "Camera1/2024-05-23/14-30-05.mp4",
        "2024/05/23/gate/143005.mp4",
        "2024-05/23/gate_14-30-05.mp4",
        "2024-05-23/001/dav/14/14.30.05-14.30.15[M][0@0][0].dav",
        "2024-05-23/14/gate/30.05.mp4",
        "2024052314/30M05S.mp4",
        "2024Y05M23D14H/30M05S60.mp4",
        "export 2025-01-02/2024-05-23/14-30-05.mp4",
        "2025-01-02/cam_20240523_143005.mp4",
    ],
)
def test_a_local_time_in_the_path(path):
    assert read(path) == "2024-05-23T14:30:05"


@pytest.mark.parametrize(
    ("path", "clock"),
    [
        ("2024-05-23 12.05.00 AM.mp4", "2024-05-23T00:05:00"),
        ("2024-05-23 12.05.00 PM.mp4", "2024-05-23T12:05:00"),
        ("cam_2024-05-23_14-30.mp4", "2024-05-23T14:30:00"),
        ("202405231430.mp4", "2024-05-23T14:30:00"),
        ("20240523/14/30.mp4", "2024-05-23T14:30:00"),
        ("20240523T143005Z.mp4", "2024-05-23T14:30:05+00:00"),
        ("2024-05-23T14-30-05+0200.mp4", "2024-05-23T14:30:05+02:00"),
        ("2024-05-23T14:30:05-06:00.mp4", "2024-05-23T14:30:05-06:00"),
        ("PXL_20240523_143005123.mp4", "2024-05-23T14:30:05+00:00"),
        ("gate-1716474605.25-ab12.mp4", "2024-05-23T14:30:05+00:00"),
        ("1716474605123.mp4", "2024-05-23T14:30:05+00:00"),
        ("2024052316/30M05S_1716474605.mp4", "2024-05-23T16:30:05+02:00"),
        ("20269999_999999.mp4", None),
        ("VID-20240523-WA0012.mp4", None),
        ("20240523_0001.mp4", None),
        ("2024-05-23/DSC_1234.MOV", None),
        ("2024-05-23/GX010042.MP4", None),
        ("2024-05-23/00001.MTS", None),
        ("2024-05-23/000012.mp4", None),
    ],
)
def test_other_paths(path, clock):
    assert read(path) == clock


@pytest.mark.parametrize(
    ("tags", "clock"),
    [
        ({"creation_time": "2026-08-14T06:30:05.000000Z"}, "2026-08-14T06:30:05+00:00"),
        (
            {"com.apple.quicktime.creationdate": "2026-08-14T06:30:05+0200"},
            "2026-08-14T06:30:05+02:00",
        ),
        ({"creation_time": "2026-08-14 06:30:05"}, "2026-08-14T06:30:05"),
        ({"date": "2026:08:14 06:30:05"}, "2026-08-14T06:30:05"),
        ({"date": "2026-08-14"}, None),
        ({"creation_time": "1970-01-01T00:00:00Z"}, None),
        ({"creation_time": "soon"}, None),
    ],
)
def test_tags_count_where_the_path_says_nothing(tags, clock):
    assert read("a.mp4", **tags) == clock
    assert read("20240523_143005.mp4", **tags) == "2024-05-23T14:30:05"


@pytest.mark.parametrize("name", ["03-05-2024 14.30.00.mp4", "240503_143000.mp4"])
def test_an_ambiguous_name_gives_no_clock_and_says_why_unless_a_tag_settles_it(name):
    clock = clock_of(PurePosixPath(name), {})
    assert clock.began is None
    assert "03 May 2024" in clock.doubt
    assert read(name, creation_time="2024-05-03T12:31:00Z") == "2024-05-03T14:30:00"


@pytest.mark.usefixtures("in_berlin")
def test_summer_time_shifts_nothing():
    assert later(datetime(2024, 3, 31, 1, 59, 50), 20) == datetime(2024, 3, 31, 3, 0, 10)
    assert later(datetime(2024, 10, 27, 1, 59, 50), 2 * 3600) == datetime(2024, 10, 27, 2, 59, 50)
    assert "+0100" in clock_of(PurePosixPath("20241027_023000.mp4"), {}).doubt
    settled = read("20241027_023000.mp4", creation_time="2024-10-27T01:30:00Z")
    assert settled == "2024-10-27T02:30:00+01:00"


@given(
    st.datetimes(datetime(2005, 1, 1), datetime(2026, 1, 1)).map(
        lambda x: x.replace(microsecond=0)
    ),
    st.sampled_from(
        [
            "cam2_%Y%m%d_%H%M%SZ",
            "%Y-%m-%d/%H-%M-%SZ",
            "%Y/%m/%d/%H%M%SZ",
            "%Y-%m-%d %I.%M.%S %p UTC",
        ]
    ),
)
def test_what_is_written_is_read_back(moment, form):
    assert read(moment.strftime(form) + ".mp4") == moment.isoformat() + "+00:00"


@given(st.text("0123456789-_./ TZhmPM+:", max_size=40))
def test_no_name_is_an_error_or_gives_an_absurd_year(name):
    began = clock_of(PurePosixPath(f"a{name}.mp4"), {}).began
    assert began is None or 2000 <= began.year <= date.today().year + 1


def test_a_camcorders_time_is_read_from_the_first_frame():
    tags = bytes.fromhex("02 1802202405 1923140000 03") + b"\x01"
    packet = b"\0\0\1\6\5" + bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM" + tags
    assert recorded_at("mpegts", 1.4, packet) == datetime(2024, 5, 23, 14, 0, 0)
    assert recorded_at("mpegts", 1.4, packet[:-9]) is None
