from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

import livecam
from tests.archive.footage import crossing, film, yard
from tests.support import cli, decoded, ffmpeg, probe, refusal


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    """A silent day with a Claas, and a day with sound and a Fendt."""
    home = tmp_path_factory.mktemp("reel")
    (home / "in").mkdir()
    film(home / "in/a_2026-08-02_09-00-00.mp4", yard(14, crossing("claas", 5, 9)))
    film(home / "silent.mp4", yard(14, crossing("fendt", 5, 9)))
    ffmpeg(
        "-f lavfi -i sine -i",
        home / "silent.mp4",
        "-shortest",
        "-c:v",
        "copy",
        home / "in/b_2026-08-03_15-00-00.mp4",
    )
    livecam.scan(home / "in", home / "seen", clips=True, hud="names")
    return home / "seen"


def test_the_sightings_follow_each_other_with_names_and_sound(scanned):
    cli("reel", scanned, "-o", "reel.mp4", "--hud", "names,clock")
    seconds = float(probe("reel.mp4")["duration"])
    assert seconds == approx(20, abs=2)
    assert float(probe("reel.mp4", "a")["duration"]) == approx(seconds, abs=0.3)
    frames = decoded("reel.mp4")
    boxed = [((one[..., 2] > 235) & (one[..., 0] < 90)).sum() > 30 for one in frames]
    assert [shown for shown, _ in groupby(boxed)] == [False, True, False, True, False]


@pytest.mark.parametrize(
    ("selection", "brands"),
    [
        ({"brands": "Fendt"}, ["fendt"]),
        ({"until": "2026-08-02"}, ["claas"]),
        ({"since": "2026-08-02T09:00:20"}, ["fendt"]),
        ({"since": "8:00", "until": "12:00"}, ["claas"]),
    ],
)
def test_selection(scanned, selection, brands):
    result = livecam.reel(scanned, "reel.mp4", **selection)
    assert [one.brand for one in result.sightings] == brands
    assert float(probe("reel.mp4")["duration"]) == approx(result.seconds, abs=0.2)


def test_refusals_leave_no_file(scanned):
    assert "Claas, Fendt" in refusal("reel", scanned, "-o", "r.mp4", "--brands", "kubota")
    assert "--from takes" in refusal("reel", scanned, "-o", "r.mp4", "--from", "Monday", status=2)
    assert "not a folder of sightings" in refusal("reel", ".", "-o", "r.mp4")
    assert not list(Path().iterdir())


def test_a_clip_stands_in_for_a_video_that_is_gone(scanned):
    videos = scanned.with_name("in")
    away = videos.rename(scanned.with_name("away"))
    try:
        result = livecam.reel(scanned, "reel.mp4")
    finally:
        away.rename(videos)
    assert (len(result.sightings), result.missing) == (2, [])
    first, own = decoded("reel.mp4")[10], decoded(scanned / result.sightings[0].clip)[10]
    assert np.abs(first.astype(int) - own).mean() < 3
