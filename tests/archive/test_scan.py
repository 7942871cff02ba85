"""What a scan finds, and what it leaves."""

from contextlib import closing
from datetime import datetime
from pathlib import Path

import cv2
import numpy as np
import pytest
from pytest import approx

import livecam
from livecam.sources.skimming import Skimmer
from tests.archive.footage import crossing, film, listed, table, yard
from tests.support import SAMPLES, cli, decoded, ffmpeg, probe, refusal

TWO_VISITS = crossing("john-deere", 5, 9), crossing("claas", 28, 32)


def found(*paths, **options):
    return livecam.scan(paths, "out", **options).sightings


def spans(sightings):
    return [(s.brand, approx(s.start, abs=1), approx(s.end, abs=1)) for s in sightings]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("two-second-keyframes.mp4", ""),
        ("ten-second-keyframes.mkv", "-g 100"),
        ("open-groups.mp4", "-preset veryfast -bf 3 -x264-params open-gop=1"),
        ("broadcast.ts", ""),
        ("every-frame-a-keyframe.avi", "-c:v mjpeg -q:v 5"),
        ("bare.h264", ""),
    ],
)
def test_visits_are_found_and_joined_across_the_seam(name, options):
    result = livecam.scan(film(name, yard(60, *TWO_VISITS), options), "out")
    assert spans(result.sightings) == [("john-deere", 5, 9), ("claas", 28, 32)]
    assert all(sighting.moved for sighting in result.sightings)
    assert not result.problems


def test_recordings_joined_end_to_end_keep_one_clock():
    halves = [film(f"{n}.ts", yard(20, TWO_VISITS[0])).read_bytes() for n in "ab"]
    Path("joined.ts").write_bytes(b"".join(halves))
    assert spans(found("joined.ts")) == [("john-deere", 5, 9), ("john-deere", 25, 29)]


def test_an_animated_gif_is_footage():
    ffmpeg(f"-i {film('a.mp4', yard(8, crossing('claas', 2, 6)))} a.gif")
    assert spans(found("a.gif")) == [("claas", 2, 6)]


def skimmed(path):
    """How many frames are given, and how many were decoded for them."""
    with closing(Skimmer.of_file(path)) as skimmer:
        timed, decoded_frames = skimmer._timed, []
        skimmer._timed = lambda frames: timed(decoded_frames.append(f) or f for f in frames)
        given = len(list(skimmer.frames(0)))
        assert skimmer.reached == approx(30)
    return given, len(decoded_frames)


def with_a_clock(images):
    for index, image in enumerate(images):
        yield cv2.putText(image.astype("u1"), str(index // 10), (9, 16), 0, 0.4, (255,) * 3)


def test_a_quiet_yard_is_hardly_decoded_though_its_clock_ticks():
    images = list(with_a_clock(yard(30)))
    given, decoded_frames = skimmed(film("quiet.mp4", images, "-preset superfast -crf 32"))
    assert given <= 18
    assert decoded_frames <= 90


def test_noise_and_changing_light_are_no_events():
    random, images = np.random.default_rng(0), []
    for index, image in enumerate(yard(30)):
        lit = image * (0.8 + 0.2 * np.sin(index / 60)) + random.normal(0, 3, (*image.shape[:2], 1))
        images.append(lit.clip(0, 255))
    given, _ = skimmed(film("quiet.mp4", list(with_a_clock(images)), "-preset superfast -crf 32"))
    assert given <= 18
    assert found("quiet.mp4") == []


def test_a_parked_machine_is_one_sighting_with_a_short_clip():
    (parked,) = found(film("a.mp4", yard(100, ("fendt", (0, 480), (100, 480)))), clips=True)
    assert (spans([parked]), parked.moved) == ([("fendt", 0, 100)], False)
    assert float(probe(f"out/{parked.clip}")["duration"]) == approx(30, abs=1)


def test_a_machine_that_stops_for_a_while_is_one_visit():
    way = (3, -240), (6, 480), (50, 480), (53, 1200)
    (visit,) = found(film("a.mp4", yard(60, ("john-deere", *way))))
    assert (spans([visit]), visit.moved) == ([("john-deere", 4, 52)], True)


def test_a_short_gap_is_bridged_but_a_convoy_is_not():
    hidden = ("claas", (2, 400), (6, 420)), ("claas", (8, 430), (12, 450))
    convoy = crossing("john-deere", 20, 24), crossing("john-deere", 27, 31)
    oncoming = "john-deere", (34, 1200), (40, -240)
    assert spans(found(film("a.mp4", yard(42, *hidden, *convoy, oncoming)))) == [
        ("claas", 2, 12),
        ("john-deere", 20, 24),
        ("john-deere", 27, 31),
        ("john-deere", 35, 39),
    ]


def test_a_machine_without_a_name_is_a_sighting():
    (sighting,) = found(film("night.mp4", yard(12, TWO_VISITS[0]), "-vf hue=s=0"))
    assert (sighting.brand, sighting.label, sighting.kind) == (None, "Unknown", "tractor")
    assert table()[0]["brand"] == ""


@pytest.mark.parametrize(
    ("first", "second", "mirrored", "visits"),
    [
        ("cam_20260814_235953.mp4", "cam_20260815_000000.mp4", False, 1),
        ("14/cam_20260814_235953.mp4", "15/cam_20260815_000000.mp4", False, 1),
        ("a7f_20260814_060000.mp4", "c03e_20260814_060007.mp4", False, 1),
        ("2026-08-14/06/00.00.mp4", "2026-08-14/06/00.07.mp4", False, 1),
        ("part9.mp4", "part10.mp4", False, 1),
        ("cam_20260814_060000.mp4", "cam_20260814_070000.mp4", False, 2),
        ("cam1_20260814_060000.mp4", "cam2_20260814_060007.mp4", True, 2),
        ("gate.mp4", "barn.mp4", False, 2),
    ],
)
def test_a_visit_joins_across_the_files_of_one_camera(first, second, mirrored, visits):
    images = yard(14, TWO_VISITS[0])
    film(f"in/{first}", images[:70])
    film(f"in/{second}", images[70:], "-vf hflip,eq=contrast=1.5" * mirrored)
    sightings = found("in", clips=visits == 1)
    assert len(sightings) == visits
    if visits == 1:
        assert spans(sightings) == [("john-deere", 5, 9)]
        assert (sightings[0].file, sightings[0].last_file) == (first, second)
        assert len(decoded(f"out/{sightings[0].clip}")) == approx(100, abs=12)


def test_the_command_leaves_tables_stills_and_clips_with_sound(monkeypatch):
    monkeypatch.setenv("TZ", "Etc/GMT-2")
    film("silent.mp4", yard(15, TWO_VISITS[0]))
    Path("in").mkdir()
    tagged = "-metadata creation_time=2026-08-14T04:30:00Z -c:v copy -shortest"
    ffmpeg(f"-i silent.mp4 -f lavfi -i sine {tagged} 'in/=Żniwa.mp4'")
    assert "John Deere" in cli("scan", "in", "-o", "out", "--clips").stdout
    (row,), (record,) = table(), listed()
    assert list(row)[:6] == ["file", "start", "end", "brand", "kind", "confidence"]
    assert (row["file"], record["file"]) == ("'=Żniwa.mp4", "=Żniwa.mp4")
    assert (row["moved"], row["time_zone"]) == ("true", "UTC+02:00")
    began = datetime.fromisoformat(row["clock_start"]) - datetime(2026, 8, 14, 6, 30)
    assert began.total_seconds() == round(float(row["start"]) + 1e-6)
    assert livecam.identify(f"out/{row['still']}")[0].brand == "john-deere"
    for stream in "va":
        length = float(probe(f"out/{row['clip']}", stream)["duration"])
        assert length == approx(record["duration"] + 6, abs=0.2)


def test_bad_files_are_listed_and_the_rest_go_on():
    whole = film("in/good.mkv", yard(20, TWO_VISITS[0])).read_bytes()
    Path("in/cut.mkv").write_bytes(whole[: len(whole) * 9 // 10])
    Path("in/empty.mp4").touch()
    Path("in/text.mp4").write_text("no video")
    messages = cli("scan", "in", "absent.mp4", "-o", "out", status=1).stderr
    assert [row["file"] for row in table()] == ["in/cut.mkv", "in/good.mkv"]
    for cause in ("cut short", "the file is empty", "not a video", "No such file"):
        assert cause in messages
        assert cause in Path("out/report.html").read_text()


def test_wrong_requests_are_refused_before_anything_is_written():
    video = SAMPLES / "field.mp4"
    assert "does not exist" in refusal("scan", "nowhere", "-o", "out")
    assert "not a known make" in refusal("scan", video, "-o", "out", "--brands", "x", status=2)
    assert not Path("out").exists()
    Path("sightings.csv").write_text("mine")
    assert "--force" in refusal("scan", video, "-o", ".")
    assert Path("sightings.csv").read_text() == "mine"


def test_the_report_filters_plays_and_keeps_names_as_text(browse):
    name = "<img src=x onerror=alert(1)> #1 100%.mp4"
    film(f"in/{name}", yard(36, *TWO_VISITS))
    Path("in/<script>alert(2).mp4").touch()
    for clips, starts_at in ((False, 26), (True, 0)):
        found("in", clips=clips)
        page = browse("out/report.html")
        assert name in page.inner_text(".video")
        assert "<script>alert(2).mp4" in page.inner_text("#problems")
        assert page.locator(".card:visible").count() == page.locator(".track a").count() == 2
        page.click("button:has-text('Claas')")
        assert (
            page.locator(".card:visible").count() == page.locator(".track a:visible").count() == 1
        )
        page.wait_for_function("document.querySelectorAll('.card img')[1].naturalWidth > 0")
        page.click(".play:visible")
        page.wait_for_function("document.querySelector('video').played.length > 0")
        assert page.evaluate("document.querySelector('video').played.start(0)") == approx(
            starts_at, abs=1
        )


def test_real_footage_without_a_machine_gives_no_sighting(data):
    assert found(data / "video") == []


def test_every_video_format_is_scanned(data):
    result = livecam.scan(data / "formats/video", "out")
    assert result.videos == len(list((data / "formats/video").iterdir()))
    assert not [problem for problem in result.problems if problem.failed]
