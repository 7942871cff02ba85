"""Nothing is lost, and nothing counts twice."""

import os
import shutil
from pathlib import Path

import pytest

import livecam
from tests.archive.footage import contents, crossing, film, listed, yard
from tests.support import cli

RECORD = "--no-window", "--record-sightings", "out"


def visit_of(brand, path, seconds=10):
    return film(path, yard(seconds, crossing(brand, 3, 7)))


def brands(*paths, **options):
    return sorted(str(one.brand) for one in livecam.scan(paths, "out", **options).sightings)


def media():
    return {path: x for path, x in contents("out").items() if path.suffix in (".jpg", ".mp4")}


@pytest.mark.parametrize("then", ["the next card", "an empty file", "a copy that broke off"])
def test_what_takes_a_videos_place_does_not_take_its_sightings(then):
    path = visit_of("john-deere", "card/00000.ts")
    brands("card", clips=True)
    before, times = media(), (path.stat().st_atime_ns, path.stat().st_mtime_ns)
    if then == "the next card":
        visit_of("claas", path)
    else:
        path.write_bytes(path.read_bytes()[: 0 if "empty" in then else path.stat().st_size // 2])
    os.utime(path, ns=times)
    assert brands("card") == (["claas"] if then == "the next card" else []) + ["john-deere"]
    assert before.items() <= media().items()
    assert next(row for row in listed() if row["id"] == 1)["clip"]


def test_other_settings_keep_the_clips_and_the_ids():
    visit_of("john-deere", "in/a.mp4")
    (before,) = livecam.scan("in", "out", clips=True).sightings
    (after,) = livecam.scan("in", "out", brands="claas").sightings
    assert (after.id, after.clip, after.label) == (before.id, before.clip, "Unknown")
    assert Path("out", after.clip).exists()


def test_a_copy_a_link_and_a_move_are_the_same_video():
    visit_of("fendt", "in/a.mp4")
    assert brands("in") == ["fendt"]
    shutil.copytree("in", "backup", copy_function=shutil.copyfile)
    os.symlink("in", "link")
    for paths in (["backup"], ["link"], ["in", "backup", "link"]):
        result = livecam.scan(paths, "out")
        assert ([one.file for one in result.sightings], result.unchanged) == (["a.mp4"], 1)
    shutil.rmtree("in")
    (sighting,) = livecam.scan("backup", "out", clips=True).sightings
    assert (sighting.id, bool(sighting.clip)) == (1, True)


def test_a_file_that_was_still_being_recorded_counts_once():
    path = film("in/a.ts", yard(24, crossing("fendt", 3, 7), crossing("claas", 16, 20)))
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    assert brands("in") == ["fendt"]
    path.write_bytes(whole)
    assert brands("in") == ["claas", "fendt"]


def test_runs_over_one_file_and_a_scan_of_it_count_once():
    video = visit_of("fendt", "a.mp4")
    for part in ((), (), ("--start", "4")):
        cli("run", video, *RECORD, *part)
        assert [(row["id"], row["brand"]) for row in listed()] == [(1, "fendt")]
    assert len(list(Path("out/clips").iterdir())) == 1
    (sighting,) = livecam.scan(video, "out").sightings
    assert (sighting.id, bool(sighting.clip)) == (1, True)


def test_our_own_clips_are_no_footage_but_a_users_folder_of_clips_is():
    video = visit_of("fendt", "season/clips/mine.mp4")
    cli("run", video, "--no-window", "-o", "season/annotated.mp4")
    for output in ("season", "season", "season/elsewhere"):
        result = livecam.scan("season", output, clips=True)
        assert ([one.file for one in result.sightings], result.videos) == (["clips/mine.mp4"], 1)
    assert livecam.scan("season/annotated.mp4", "out").videos == 1
